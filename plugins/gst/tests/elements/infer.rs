//! `syncinfer`.

use gst::prelude::*;

use crate::support::{self, TestPipeline, frame_time, link_inputs, source};
use crate::tensor::colours_in_set;
use crate::tools;

/// Gives the brightest value of each camera's channels, and twice the sensor.
const COLOURS_AND_SENSOR: &str = "
    (uint8[n,4,4,3] x, float[1,2] imu) => (uint8[n,3] colours, float[1,2] twice) {
        colours = ReduceMax<axes=[1,2], keepdims=0>(x)
        twice = Add(imu, imu)
    }";

/// Gives one camera's red, which is its frame's number. It looks that up twice in a table, so that
/// the index is out of range for frame 2.
const FAILS_ON_FRAME_2: &str = "
    (uint8[1,3,2,2] x) => (int64[1] y) {
        colours = ReduceMax<axes=[2,3], keepdims=0>(x)
        zero = Constant<value=int64 {0}>()
        red = Gather<axis=1>(colours, zero)
        number = Cast<to=7>(red)
        table = Constant<value=int64[4] {0, 1, 99, 3}>()
        index = Gather(table, number)
        y = Gather(table, index)
    }";

struct ModelFile {
    folder: tempfile::TempDir,
}

impl ModelFile {
    const NAME: &str = "model.onnx";

    fn new(graph: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        tools::model(&folder.path().join(Self::NAME), graph);
        Self { folder }
    }

    fn pipeline(&self, options: &str, inputs: &str) -> TestPipeline {
        let path = self.folder.path().join(Self::NAME);
        TestPipeline::launch(&format!(
            "syncinfer name=e model={} {options} ! appsink name=out_0 sync=false {inputs}",
            path.display()
        ))
    }
}

fn two_cameras() -> String {
    link_inputs([source(0, 4), source(1, 3)])
}

#[test]
fn outputs_leave_as_tensors_with_the_sets_time_and_record() {
    let sensor = "appsrc name=in format=time caps=other/tensors,format=static,num_tensors=1,\
                  dimensions=(string)2:1:1,types=int16";
    let model = ModelFile::new(COLOURS_AND_SENSOR);
    let pipeline = model.pipeline(
        "bind=5=imu sink_1::ts-offset=40000000",
        &format!("{} {sensor} ! e.sink_5", two_cameras()),
    );
    let readings = (0..4_u8).map(|number| {
        let bytes = [number.into(), -7].map(i16::to_ne_bytes).concat();
        support::buffer_at(frame_time(number), bytes)
    });
    pipeline.feed("in", readings);

    let samples = pipeline.play_samples();
    let caps = "other/tensors,format=static,num_tensors=2,dimensions=(string)3:2.2:1,\
                types=uint8.float32,framerate=25/1";
    assert_eq!(samples.len(), 4);
    assert_eq!(samples[0].caps_owned(), Some(caps.parse().unwrap()));
    assert_eq!(
        support::states(samples[0].buffer().unwrap()),
        ["fresh", "missing", "fresh"]
    );
    assert_eq!(
        pipeline.element("e").property::<String>("provider"),
        "CPUExecutionProvider"
    );

    for (number, sample) in (0_u8..).zip(&samples) {
        let buffer = sample.buffer().unwrap();
        let tensor = |index| buffer.peek_memory(index).map_readable().unwrap().to_vec();
        let twice = [f32::from(2 * number), -14.0];
        assert_eq!(buffer.pts(), Some(frame_time(number)));
        assert_eq!(tensor(0), colours_in_set(number));
        assert_eq!(tensor(1), twice.map(f32::to_ne_bytes).concat());
    }
}

#[test]
fn a_set_that_fails_is_left_out() {
    let model = ModelFile::new(FAILS_ON_FRAME_2);
    let pipeline = model.pipeline("", &format!("{} ! e.sink_0", source(0, 4)));
    let outputs: Vec<_> = pipeline.play_samples().iter().map(support::bytes).collect();
    assert_eq!(outputs, [0_i64, 1, 3].map(i64::to_ne_bytes));
}

#[test]
fn a_model_that_does_not_fit_is_an_error() {
    let model = ModelFile::new(FAILS_ON_FRAME_2);
    for (options, expected) in [
        ("size=5x5", "[1, 3, 5, 5]"),
        ("bind=7=x", "names no pad"),
        ("model=none", "no such file"),
    ] {
        let error = model.pipeline(options, &two_cameras()).play().unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
