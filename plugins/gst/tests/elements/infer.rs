//! `syncinfer`.

use gst::ClockTime;
use gst::prelude::*;

use crate::rig::{self, Rig, source};
use crate::tools;

fn launch(graph: &str, options: &str, inputs: &str) -> (Rig, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("m.onnx");
    tools::model(&model, graph);
    let element = format!("syncinfer name=e model={} {options}", model.display());
    (
        Rig::launch(&format!(
            "{element} ! appsink name=out_0 sync=false {inputs}"
        )),
        folder,
    )
}

fn cameras() -> String {
    format!(
        "{} ! e.sink_0 {} ! e.sink_1",
        source(0, "25/1", "num-buffers=4"),
        source(1, "25/1", "num-buffers=3")
    )
}

#[test]
fn outputs_leave_as_tensors_with_the_sets_time_and_record() {
    // The brightest of each camera's channels, and twice the sensor.
    let graph = "(uint8[n,4,4,3] x, float[1,2] imu) => (uint8[n,3] colours, float[1,2] twice)
                 { colours = ReduceMax<axes=[1,2], keepdims=0>(x) twice = Add(imu, imu) }";
    let sensor = "appsrc name=in format=time caps=other/tensors,format=static,num_tensors=1,dimensions=(string)2:1:1,types=int16";
    let (rig, _folder) = launch(
        graph,
        "bind=5=imu sink_1::ts-offset=40000000",
        &format!("{} {sensor} ! e.sink_5", cameras()),
    );
    let appsrc = rig.element("in").downcast::<gst_app::AppSrc>().unwrap();
    rig.pipeline.set_state(gst::State::Paused).unwrap();
    for n in 0..4_i16 {
        let mut buffer = gst::Buffer::from_mut_slice([n, -7].map(i16::to_ne_bytes).concat());
        buffer
            .make_mut()
            .set_pts(ClockTime::from_mseconds(40 * n as u64));
        appsrc.push_buffer(buffer).unwrap();
    }
    appsrc.end_of_stream().unwrap();
    rig.play().unwrap();

    let samples = rig.samples(0);
    let caps = "other/tensors,format=static,num_tensors=2,dimensions=(string)3:2.2:1,types=uint8.float32,framerate=25/1";
    assert_eq!(
        (samples.len(), samples[0].caps_owned()),
        (4, caps.parse().ok())
    );
    for (n, buffer) in (0_u8..).zip(samples.iter().map(|sample| sample.buffer().unwrap())) {
        let [colours, twice] =
            [0, 1].map(|tensor| buffer.peek_memory(tensor).map_readable().unwrap().to_vec());
        assert_eq!(
            colours,
            if n == 0 {
                [0, 255, 0, 0, 0, 0]
            } else {
                [n, 255, 0, n - 1, 255, 0]
            }
        );
        assert_eq!(
            twice,
            [f32::from(2 * n), -14.0].map(f32::to_ne_bytes).concat()
        );
        assert_eq!(
            buffer.pts(),
            Some(ClockTime::from_mseconds(40 * u64::from(n)))
        );
    }
    assert_eq!(
        rig::states(samples[0].buffer().unwrap()),
        ["fresh", "missing", "fresh"]
    );
    assert_eq!(
        rig.element("e").property::<String>("provider"),
        "CPUExecutionProvider"
    );
}

#[test]
fn a_set_that_fails_is_left_out_and_a_model_that_does_not_fit_is_an_error() {
    // Red is the frame's number, which is looked up by way of an index that is out of range for 2.
    let graph = "(uint8[1,3,2,2] x) => (int64[1] y) { m = ReduceMax<axes=[2,3], keepdims=0>(x) zero = Constant<value=int64 {0}>()
        red = Gather<axis=1>(m, zero) i = Cast<to=7>(red) t = Constant<value=int64[4] {0, 1, 99, 3}>() j = Gather(t, i) y = Gather(t, j) }";
    let (rig, _folder) = launch(
        graph,
        "",
        &format!("{} ! e.sink_0", source(0, "25/1", "num-buffers=4")),
    );
    rig.play().unwrap();
    let firsts: Vec<_> = rig
        .samples(0)
        .iter()
        .map(|sample| sample.buffer().unwrap().map_readable().unwrap().to_vec())
        .collect();
    assert_eq!(firsts, [0_i64, 1, 3].map(i64::to_ne_bytes));

    for (options, expected) in [
        ("size=5x5", "[1, 3, 5, 5]"),
        ("bind=7=x", "names no pad"),
        ("model=none", "no such file"),
    ] {
        let error = launch(graph, options, &cameras()).0.play().unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
