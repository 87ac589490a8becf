//! `synctensor`.

use crate::support::{self, TestPipeline, endless_source, frame_time, link_inputs, millis, source};

/// One tensor of a buffer, which has a memory for each.
fn floats(buffer: &gst::BufferRef, tensor: usize) -> Vec<f32> {
    let bytes = buffer.peek_memory(tensor).map_readable().unwrap();
    let (numbers, _rest) = bytes.as_chunks();
    numbers.iter().copied().map(f32::from_ne_bytes).collect()
}

/// The red, green and blue of two cameras in a set, where the second is one frame late.
///
/// Red is a frame's number and green is full. A missing camera is black.
pub fn colours_in_set(number: u8) -> [u8; 6] {
    match number {
        0 => [0, 255, 0, 0, 0, 0],
        _ => [number, 255, 0, number - 1, 255, 0],
    }
}

#[test]
fn cameras_become_one_batch_and_tensors_follow_it_a_memory_each() {
    const PLANE_LENGTH: usize = 8 * 4;

    // The sensor's pad lies between the cameras', and it has two tensors in each buffer.
    let pipeline = TestPipeline::launch(&format!(
        "synctensor name=e size=8x4 fit=stretch sink_2::ts-offset=40000000 \
             ! appsink name=out_0 sync=false \
         {} ! e.sink_0 {} ! e.sink_2 \
         appsrc name=in format=time caps=other/tensors,format=static,num_tensors=2,\
             dimensions=(string)2:1.1,types=float32.float32 ! e.sink_1",
        source(0, 4),
        source(1, 3)
    ));
    // It has a reading every 10 ms, which holds its own number, and begins too late for set 0.
    let readings = (3..16_u8).map(|number| {
        let bytes = [number.into(), 0.5, -1.0].map(f32::to_ne_bytes).concat();
        support::buffer_at(millis(10 * u64::from(number)), bytes)
    });
    pipeline.feed("in", readings);

    let samples = pipeline.play_samples();
    let caps = "other/tensors,format=static,num_tensors=3,dimensions=(string)8:4:3:2.2:1.1,\
                types=float32.float32.float32,framerate=25/1";
    assert_eq!(samples.len(), 4);
    assert_eq!(samples[0].caps_owned(), Some(caps.parse().unwrap()));
    assert_eq!(
        support::states(samples[0].buffer().unwrap()),
        ["fresh", "missing", "missing"]
    );

    for (number, sample) in (0_u8..).zip(&samples) {
        let buffer = sample.buffer().unwrap();
        assert_eq!(buffer.pts(), Some(frame_time(number)));

        let first_of_each_plane = floats(buffer, 0).into_iter().step_by(PLANE_LENGTH);
        let colours = first_of_each_plane.map(|value| (value * 255.0).round() as u8);
        assert_eq!(colours.collect::<Vec<_>>(), colours_in_set(number));

        let sensor = [floats(buffer, 1), floats(buffer, 2)];
        match number {
            0 => assert_eq!(sensor, [vec![0.0, 0.0], vec![0.0]]),
            _ => assert_eq!(sensor, [vec![f32::from(4 * number), 0.5], vec![-1.0]]),
        }
    }
}

/// Two endless cameras, of which the second is two frames late.
fn two_cameras(options: &str) -> TestPipeline {
    let inputs = link_inputs([0, 1].map(endless_source));
    TestPipeline::launch(&format!(
        "synctensor name=e {options} sink_1::ts-offset=80000000 \
         ! appsink name=out_0 sync=false {inputs}"
    ))
}

#[test]
fn it_seeks() {
    // Each camera becomes one pixel, whose last byte is the frame's number.
    let pipeline = two_cameras("size=1x1 dtype=u8 order=nhwc channels=bgr");
    pipeline.set_state(gst::State::Paused);
    pipeline.seek(1.0, 2000..2080);

    let batches: Vec<_> = pipeline.play_samples().iter().map(support::bytes).collect();
    assert_eq!(
        batches,
        [[0, 255, 50, 0, 255, 48], [0, 255, 51, 0, 255, 49]]
    );
}

#[test]
fn an_error_names_the_property_that_cannot_be_read() {
    let error = two_cameras("size=big").play().unwrap_err();
    assert!(
        error.starts_with("size: ") && error.contains("is not a size"),
        "{error}"
    );

    let error = two_cameras("std=wide").play().unwrap_err();
    assert!(error.starts_with("std: "), "{error}");
}

#[test]
fn a_streams_orientation_does_not_pass_to_the_next_stream() {
    const PLANE_LENGTH: usize = 24 * 24;

    // Two streams of one frame follow each other, and only the first passes through the filter.
    let batches_with = |filter: &str| -> Vec<Vec<u8>> {
        let source = "videotestsrc num-buffers=1 \
                      ! video/x-raw,format=RGBA,width=24,height=24,framerate=25/1";
        let pipeline = TestPipeline::launch(&format!(
            "concat name=c ! synctensor size=24x24 dtype=u8 ! appsink name=out_0 sync=false \
             {source} ! {filter} ! c. {source} ! c."
        ));
        pipeline.play_samples().iter().map(support::bytes).collect()
    };

    // Half a turn reverses each plane.
    let mut expected = batches_with("identity");
    for plane in expected[0].chunks_mut(PLANE_LENGTH) {
        plane.reverse();
    }
    assert!(
        expected[0] != expected[1],
        "the picture does not show a turn"
    );
    assert!(batches_with("taginject tags=image-orientation=rotate-180") == expected);
}
