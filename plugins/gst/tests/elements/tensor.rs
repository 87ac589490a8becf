//! `synctensor`.

use gst::prelude::*;
use gst::{ClockTime, SeekFlags, SeekType};

use crate::rig::{self, Rig, source};

fn floats(buffer: &gst::BufferRef, tensor: usize) -> Vec<f32> {
    buffer
        .peek_memory(tensor)
        .map_readable()
        .unwrap()
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f32::from_ne_bytes(bytes))
        .collect()
}

#[test]
fn cameras_become_one_batch_and_tensors_follow_it_a_memory_each() {
    let sensor = "appsrc name=in format=time caps=other/tensors,format=static,num_tensors=2,dimensions=(string)2:1.1,types=float32.float32";
    let cameras = format!(
        "{} ! e.sink_0 {} ! e.sink_2",
        source(0, "25/1", "num-buffers=4"),
        source(1, "25/1", "num-buffers=3")
    );
    let rig = Rig::launch(&format!(
        "synctensor name=e size=8x4 fit=stretch sink_2::ts-offset=40000000 ! appsink name=out_0 sync=false {cameras} {sensor} ! e.sink_1"
    ));
    let appsrc = rig.element("in").downcast::<gst_app::AppSrc>().unwrap();
    rig.pipeline.set_state(gst::State::Paused).unwrap();
    for n in 3..16_u8 {
        let mut buffer =
            gst::Buffer::from_mut_slice([n.into(), 0.5, -1.0].map(f32::to_ne_bytes).concat());
        buffer
            .make_mut()
            .set_pts(ClockTime::from_mseconds(10 * u64::from(n)));
        appsrc.push_buffer(buffer).unwrap();
    }
    appsrc.end_of_stream().unwrap();
    rig.play().unwrap();

    let samples = rig.samples(0);
    let caps = "other/tensors,format=static,num_tensors=3,dimensions=(string)8:4:3:2.2:1.1,types=float32.float32.float32,framerate=25/1";
    assert_eq!(
        (samples.len(), samples[0].caps_owned()),
        (4, caps.parse().ok())
    );
    for (n, sample) in (0_u8..).zip(&samples) {
        let buffer = sample.buffer().unwrap();
        // The first number of each plane: red is the frame's number and green is full.
        let planes: Vec<_> = floats(buffer, 0)
            .iter()
            .step_by(8 * 4)
            .map(|value| (value * 255.0).round() as u8)
            .collect();
        assert_eq!(
            planes,
            if n == 0 {
                [0, 255, 0, 0, 0, 0]
            } else {
                [n, 255, 0, n - 1, 255, 0]
            }
        );
        let reading = if n == 0 {
            (vec![0.0, 0.0], vec![0.0])
        } else {
            (vec![f32::from(4 * n), 0.5], vec![-1.0])
        };
        assert_eq!(
            ((floats(buffer, 1), floats(buffer, 2)), buffer.pts()),
            (reading, Some(ClockTime::from_mseconds(40 * u64::from(n))))
        );
    }
    assert_eq!(
        rig::states(samples[0].buffer().unwrap()),
        ["fresh", "missing", "missing"]
    );
}

#[test]
fn it_seeks_and_says_what_is_wrong_with_its_settings() {
    let pipeline = |options: &str| {
        let inputs = format!(
            "{} ! e.sink_0 {} ! e.sink_1",
            source(0, "25/1", ""),
            source(1, "25/1", "")
        );
        Rig::launch(&format!(
            "synctensor name=e {options} sink_1::ts-offset=80000000 ! appsink name=out_0 sync=false {inputs}"
        ))
    };
    let rig = pipeline("size=1x1 dtype=u8 order=nhwc channels=bgr");
    rig.set_state(gst::State::Paused);
    let [start, stop] = [2000, 2080].map(ClockTime::from_mseconds);
    rig.pipeline
        .seek(
            1.0,
            SeekFlags::FLUSH,
            SeekType::Set,
            start,
            SeekType::Set,
            stop,
        )
        .unwrap();
    rig.settle();
    rig.play().unwrap();
    let bytes: Vec<_> = rig
        .samples(0)
        .iter()
        .map(|sample| sample.buffer().unwrap().map_readable().unwrap().to_vec())
        .collect();
    assert_eq!(bytes, [[0, 255, 50, 0, 255, 48], [0, 255, 51, 0, 255, 49]]);
    assert!(
        pipeline("size=big")
            .play()
            .unwrap_err()
            .contains("is not a size")
    );
}

#[test]
fn a_streams_orientation_does_not_pass_to_the_next_stream() {
    let pictures = |turn: &str| {
        let source = "videotestsrc num-buffers=1 ! video/x-raw,format=RGBA,width=24,height=24,framerate=25/1";
        let rig = Rig::launch(&format!(
            "concat name=c ! synctensor size=24x24 dtype=u8 ! appsink name=out_0 sync=false {source} ! {turn} ! c. {source} ! c."
        ));
        rig.play().unwrap();
        rig.samples(0)
            .iter()
            .map(|sample| sample.buffer().unwrap().map_readable().unwrap().to_vec())
            .collect::<Vec<_>>()
    };
    let mut expected = pictures("identity");
    expected[0].chunks_mut(24 * 24).for_each(<[u8]>::reverse);
    assert!(
        expected[0] != expected[1]
            && expected == pictures("taginject tags=image-orientation=rotate-180")
    );
}
