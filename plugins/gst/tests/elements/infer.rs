//! `syncinfer`.

use std::path::PathBuf;

use gst::meta::CustomMeta;
use gst::prelude::*;

use crate::live::{LiveInputs, push_frame};
use crate::support::{
    self, Subject, TestPipeline, endless_source, frame_time, link_inputs, source,
};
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

/// Gives the mean of each camera's channels.
pub const MEANS: &str = "(float[n,3,4,4] x) => (float[n,3] y) {
    y = ReduceMean<axes=[2,3], keepdims=0>(x)
}";

/// Gives the brightest value of each camera's channels. The first is its frame's number.
const COLOURS: &str = "(uint8[n,4,4,3] x) => (uint8[n,3] y) {
    y = ReduceMax<axes=[1,2], keepdims=0>(x)
}";

pub struct ModelFile {
    folder: tempfile::TempDir,
}

impl ModelFile {
    const NAME: &str = "model.onnx";

    pub fn new(graph: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        tools::model(&folder.path().join(Self::NAME), graph);
        Self { folder }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join(Self::NAME)
    }

    fn pipeline(&self, options: &str, inputs: &str) -> TestPipeline {
        let path = self.path();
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
    let warnings = pipeline.watch_warnings();
    let outputs: Vec<_> = pipeline.play_samples().iter().map(support::bytes).collect();
    assert_eq!(outputs, [0_i64, 1, 3].map(i64::to_ne_bytes));
    assert!(warnings.try_recv().unwrap().starts_with("set 2 failed"));
}

#[test]
fn a_stream_whose_every_set_fails_still_ends() {
    let model = ModelFile::new(FAILS_ON_FRAME_2);
    let caps = support::frame_caps(support::RATE);
    let pipeline = model.pipeline("", &format!("appsrc name=in format=time caps={caps} ! e."));
    pipeline.feed("in", [support::numbered_frame(2, frame_time(0_u8))]);
    assert!(pipeline.play_samples().is_empty());
}

#[test]
fn sets_that_wait_for_the_model_do_not_outlive_a_seek() {
    let model = ModelFile::new(COLOURS);
    let pipeline = model.pipeline("", &link_inputs([0, 1].map(endless_source)));
    pipeline.set_state(gst::State::Paused);
    pipeline.seek(1.0, 2000..2400);

    let samples = pipeline.play_samples();
    let numbers: Vec<u8> = samples.iter().map(|it| support::bytes(it)[0]).collect();
    assert_eq!(numbers, Vec::from_iter(50..60));
    for (number, sample) in numbers.into_iter().zip(&samples) {
        assert_eq!(sample.buffer().unwrap().pts(), Some(frame_time(number)));
        let segment = sample.segment().unwrap();
        assert_eq!(segment.start(), frame_time(50_u8).into());
    }
}

#[test]
fn a_change_of_properties_loses_no_set_and_keeps_their_order() {
    let model = ModelFile::new(COLOURS);
    let pipeline = model.pipeline("", &format!("{} ! e.sink_0", source(0, 10)));
    pipeline.set_state(gst::State::Paused);
    pipeline
        .element("e")
        .set_property_from_str("channels", "bgr");

    let outputs: Vec<_> = pipeline.play_samples().iter().map(support::bytes).collect();
    assert_eq!(outputs[0], [0, 255, 0]);
    assert_eq!(outputs[9], [0, 255, 9]);
    let numbers: Vec<u8> = outputs.iter().map(|it| it[0].max(it[2])).collect();
    assert_eq!(numbers, Vec::from_iter(0..10));
}

#[test]
fn a_live_result_does_not_wait_for_the_next_set() {
    let model = ModelFile::new(COLOURS);
    let options = format!("model={}", model.path().display());
    let mut inputs = LiveInputs::new(Subject::Infer, &options);
    for number in 0..3 {
        push_frame(&mut inputs.first, number);
        push_frame(&mut inputs.second, number);
        let result = inputs.first.pull().unwrap();
        assert_eq!(result.pts(), Some(frame_time(number)));
    }
    // That is one set's interval, as for `synctensor`.
    assert_eq!(inputs.first.query_latency(), Some(frame_time(1_u8)));
}

/// Gives the number of each frame of a clip, and then whether each is real.
const CLIP_NUMBERS: &str = "
    (uint8[n,t,2,2,3] x, uint8[n,t] x_present) => (uint8[n,6] y) {
        colours = ReduceMax<axes=[2,3], keepdims=0>(x)
        zero = Constant<value=int64 {0}>()
        numbers = Gather<axis=2>(colours, zero)
        y = Concat<axis=1>(numbers, x_present)
    }";

#[test]
fn steps_reach_into_the_past_and_the_future_however_many_sets_share_a_batch() {
    let model = ModelFile::new(CLIP_NUMBERS);
    for batch_sets in [1, 3] {
        let options = format!("steps=0=-1,0,2 batch-sets={batch_sets}");
        let pipeline = model.pipeline(&options, &format!("{} ! e.sink_0", source(0, 4)));
        let samples = pipeline.play_samples();

        let outputs: Vec<_> = samples.iter().map(support::bytes).collect();
        let expected = [
            [0, 0, 2, 0, 1, 1],
            [0, 1, 3, 1, 1, 1],
            [1, 2, 3, 1, 1, 0],
            [2, 3, 3, 1, 1, 0],
        ];
        assert_eq!(outputs, expected);
        assert_eq!(samples[1].buffer().unwrap().pts(), Some(frame_time(1_u8)));
    }
}

#[test]
fn a_seek_forgets_the_past_and_what_was_fed_back() {
    let adds_up = "(uint8[1,2,2,2,3] x, int32[1] before, int32[1] gain)
        => (int32[1] sum, int32[1] gained) {
        wide = Cast<to=6>(x)
        colours = ReduceMin<axes=[1,2,3], keepdims=0>(wide)
        zero = Constant<value=int64 {0}>()
        earliest = Gather<axis=1>(colours, zero)
        sum = Add(before, earliest)
        gained = Mul(sum, gain)
    }";
    let model = ModelFile::new(adds_up);
    let options = "steps=0=-1,0 feed-back=sum=before constants=gain=2 keep=gained";
    let pipeline = model.pipeline(options, &format!("{} ! e.sink_0", endless_source(0)));
    pipeline.set_state(gst::State::Paused);
    pipeline.seek(1.0, 2000..2120);

    let outputs: Vec<_> = pipeline.play_samples().iter().map(support::bytes).collect();
    let sums: [i32; 3] = [50, 50 + 50, 50 + 50 + 51];
    assert_eq!(outputs, sums.map(|sum| (2 * sum).to_ne_bytes()));
}

#[test]
fn classes_and_detections_are_added_to_the_record() {
    let first_found = |graph: &str, options: &str, field: &str| {
        let model = ModelFile::new(graph);
        let pipeline = model.pipeline(options, &format!("{} ! e.sink_3", source(0, 1)));
        let samples = pipeline.play_samples();
        let meta = CustomMeta::from_buffer(samples[0].buffer().unwrap(), "GstSyncviewSetMeta");
        let found: gst::Array = meta.unwrap().structure().get(field).unwrap();
        assert_eq!(found.len(), 1);
        found[0].get::<gst::Structure>().unwrap()
    };

    // The first frame is green.
    let class = first_found(MEANS, "results=classes top=1 scores=as-is", "classes");
    assert_eq!(class.get::<u64>("class"), Ok(1));
    assert_eq!(class.get::<&str>("pad"), Ok("sink_3"));

    // Frames are twice as large as the model's pictures.
    let one_box = "(float[1,3,8,8] x) => (float[1,1,6] y)
        { y = Constant<value=float[1,1,6] {1, 2, 4, 6, 0.9, 7}>() }";
    let options = "results=detections head=yolo-end2end";
    let detection = first_found(one_box, options, "detections");
    let edges: gst::Array = detection.get("box").unwrap();
    let edges: Vec<f32> = edges.iter().map(|edge| edge.get().unwrap()).collect();
    assert_eq!(edges, [2.0, 4.0, 8.0, 12.0]);
    assert_eq!(detection.get::<u64>("class"), Ok(7));
}

#[test]
fn a_model_that_does_not_fit_is_an_error() {
    let model = ModelFile::new(FAILS_ON_FRAME_2);
    for (options, expected) in [
        ("size=5x5", "[1, 3, 5, 5]"),
        ("bind=7=x", "names no pad"),
        ("steps=7=0..2", "not the number of a pad"),
        ("cameras=1.size=5x5", "[1, 3, 5, 5]"),
        ("model=none", "no such file"),
    ] {
        let error = model.pipeline(options, &two_cameras()).play().unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
