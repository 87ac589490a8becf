//! Pipelines whose frames carry their own numbers, so that the output shows what was paired.
//!
//! By convention the element under test is named `e`, and its sinks `out_0` and `out_1`.

use std::collections::BTreeMap;
use std::sync::{Once, mpsc};
use std::time::{Duration, Instant};

use gst::prelude::*;
use gst::{ClockTime, SeekFlags, SeekType, glib};

/// Only keeps a fault from hanging the tests.
pub const TIMEOUT: ClockTime = ClockTime::from_seconds(60);
/// The usual rate of the inputs, and the length of a frame at that rate.
pub const RATE: &str = "25/1";
pub const FRAME_MILLIS: u64 = 40;

/// The width and height of a numbered frame, which is RGBx.
const FRAME_SIDE: usize = 16;
const PIXEL_BYTES: usize = 4;

pub fn init() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        glib::log_set_always_fatal(
            glib::LogLevels::LEVEL_WARNING | glib::LogLevels::LEVEL_CRITICAL,
        );
        gst::init().unwrap();
        gstsyncview::register().unwrap();
    });
}

pub fn millis(count: u64) -> ClockTime {
    ClockTime::from_mseconds(count)
}

/// The timestamp of a frame at the usual rate.
pub fn frame_time(number: impl Into<u64>) -> ClockTime {
    millis(FRAME_MILLIS * number.into())
}

/// Returns whether the condition came true before the timeout.
pub fn wait_until(mut condition: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !condition() {
        if began.elapsed() > TIMEOUT.into() {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    true
}

/// The element under test.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Subject {
    CpuCompositor,
    GpuCompositor,
    Align,
    Tensor,
    /// It has yet to be given a model.
    Infer,
}

/// Those whose output is pictures.
pub const VIDEO_SUBJECTS: [Subject; 3] = [
    Subject::CpuCompositor,
    Subject::GpuCompositor,
    Subject::Align,
];

impl Subject {
    /// A compositor shows its inputs side by side.
    pub fn description(self) -> &'static str {
        match self {
            Self::CpuCompositor => "synccompositor name=e layout=row background=black backend=cpu",
            Self::GpuCompositor => "synccompositor name=e layout=row background=black backend=gpu",
            Self::Align => "syncalign name=e",
            Self::Tensor => "synctensor name=e",
            Self::Infer => "syncinfer name=e",
        }
    }
}

/// The caps of numbered frames.
pub fn frame_caps(rate: &str) -> String {
    format!("video/x-raw,format=RGBx,width={FRAME_SIDE},height={FRAME_SIDE},framerate={rate}")
}

/// A frame's red is its number. Its green is full, which tells it from a black background.
fn paint_number(pixels: &mut [u8], number: u64) {
    for pixel in pixels.chunks_mut(PIXEL_BYTES) {
        pixel.copy_from_slice(&[number as u8, 255, 0, 255]);
    }
}

/// The number of the frame in one of the tiles that a picture has side by side; `None` for
/// background.
fn read_number(sample: &gst::Sample, tile: usize, tile_count: usize) -> Option<u8> {
    let tile_width = video_info(sample).width() as usize / tile_count;
    let centre_x = tile * tile_width + tile_width / 2;
    let pixels = bytes(sample);
    let red = pixels[PIXEL_BYTES * centre_x];
    let green = pixels[PIXEL_BYTES * centre_x + 1];
    (green > 128).then_some(red)
}

pub fn numbered_frame(number: u64, pts: ClockTime) -> gst::Buffer {
    let mut pixels = vec![0; PIXEL_BYTES * FRAME_SIDE * FRAME_SIDE];
    paint_number(&mut pixels, number);
    buffer_at(pts, pixels)
}

pub fn buffer_at(pts: ClockTime, bytes: Vec<u8>) -> gst::Buffer {
    let mut buffer = gst::Buffer::from_mut_slice(bytes);
    buffer.make_mut().set_pts(pts);
    buffer
}

/// A seekable source, whose frames are numbered if [`TestPipeline::launch`] makes the pipeline.
pub fn source_with(input: usize, rate: &str, options: &str) -> String {
    let caps = frame_caps(rate);
    format!("videotestsrc {options} ! capsfilter name=numbered_{input} caps={caps} ! queue")
}

/// A source of this many numbered frames at the usual rate.
pub fn source(input: usize, frame_count: u32) -> String {
    source_with(input, RATE, &format!("num-buffers={frame_count}"))
}

pub fn endless_source(input: usize) -> String {
    source_with(input, RATE, "")
}

/// Links two sources to the element's first two pads.
pub fn link_inputs([first, second]: [String; 2]) -> String {
    format!("{first} ! e.sink_0 {second} ! e.sink_1")
}

pub fn bytes(sample: &gst::Sample) -> Vec<u8> {
    sample.buffer().unwrap().map_readable().unwrap().to_vec()
}

pub fn video_info(sample: &gst::Sample) -> gst_video::VideoInfo {
    gst_video::VideoInfo::from_caps(sample.caps().unwrap()).unwrap()
}

/// The formats in one of an element's pad templates.
pub fn template_formats(factory: &str, template: &str) -> Vec<String> {
    init();
    let element = gst::ElementFactory::make(factory).build().unwrap();
    let template = element.pad_template(template).unwrap();
    let formats: gst::List = template.caps().structure(0).unwrap().get("format").unwrap();
    formats.iter().map(|name| name.get().unwrap()).collect()
}

pub fn record(buffer: &gst::BufferRef) -> gst::Structure {
    let meta = gst::meta::CustomMeta::from_buffer(buffer, "GstSyncviewSetMeta").unwrap();
    meta.structure().to_owned()
}

/// The `inputs` of a record or of `stats`.
pub fn inputs(fields: &gst::StructureRef) -> Vec<gst::Structure> {
    let inputs = fields.get::<gst::Array>("inputs").unwrap();
    inputs.iter().map(|input| input.get().unwrap()).collect()
}

/// Each input's state in a buffer's record.
pub fn states(buffer: &gst::BufferRef) -> Vec<String> {
    let state = |input: &gst::Structure| input.get("state").unwrap();
    inputs(&record(buffer)).iter().map(state).collect()
}

/// A set of two inputs as it came out.
#[derive(Debug, PartialEq)]
pub struct ShownSet {
    /// Rounded to the nearest.
    pub pts_millis: u64,
    /// Each input's frame number, unless it was not shown.
    pub frames: [Option<u8>; 2],
}

/// The sets with these numbers at the usual rate. `frames` says what each shows.
pub fn expected_sets(
    numbers: impl Iterator<Item = u8>,
    frames: impl Fn(u8) -> [Option<u8>; 2],
) -> Vec<ShownSet> {
    let set = |number: u8| ShownSet {
        pts_millis: frame_time(number).mseconds(),
        frames: frames(number),
    };
    numbers.map(set).collect()
}

pub struct TestPipeline {
    pub pipeline: gst::Pipeline,
}

impl TestPipeline {
    pub fn launch(description: &str) -> Self {
        init();
        let parsed = gst::parse::launch(description)
            .unwrap_or_else(|error| panic!("{description}: {error}"));
        let this = Self {
            pipeline: parsed.downcast().unwrap(),
        };

        for filter in this.elements_named("numbered_") {
            let pad = filter.static_pad("src").unwrap();
            pad.add_probe(gst::PadProbeType::BUFFER, |_, info| {
                // `videotestsrc` gives a frame's number as its offset, also after a seek.
                let buffer = info.buffer_mut().unwrap().make_mut();
                let number = buffer.offset();
                paint_number(&mut buffer.map_writable().unwrap(), number);
                gst::PadProbeReturn::Ok
            });
        }
        this
    }

    /// Two sources into the element, and each of its outputs into an `appsink`.
    pub fn with_two_inputs(subject: Subject, options: &str, sources: [String; 2]) -> Self {
        let outputs = match subject {
            Subject::Align => {
                "e.src_0 ! appsink name=out_0 sync=false e.src_1 ! appsink name=out_1 sync=false"
            }
            _ => "e. ! video/x-raw,format=RGBx ! appsink name=out_0 sync=false",
        };
        let element = subject.description();
        let inputs = link_inputs(sources);
        Self::launch(&format!("{element} {options} {inputs} {outputs}"))
    }

    pub fn element(&self, name: &str) -> gst::Element {
        self.pipeline.by_name(name).unwrap()
    }

    fn elements_named(&self, prefix: &str) -> Vec<gst::Element> {
        let mut elements = self.pipeline.children();
        elements.retain(|element| element.name().starts_with(prefix));
        elements
    }

    pub fn bus(&self) -> gst::Bus {
        self.pipeline.bus().unwrap()
    }

    /// Gives the text of each warning that is posted from now on.
    pub fn watch_warnings(&self) -> mpsc::Receiver<String> {
        let (sender, receiver) = mpsc::channel();
        self.bus().set_sync_handler(move |_, message| {
            if let gst::MessageView::Warning(warning) = message.view() {
                // The test may have finished with them.
                let _ = sender.send(warning.error().to_string());
            }
            gst::BusSyncReply::Pass
        });
        receiver
    }

    pub fn stats(&self) -> gst::Structure {
        self.element("e").property("stats")
    }

    /// Changes the state, and waits until that is done.
    pub fn set_state(&self, state: gst::State) {
        self.pipeline.set_state(state).unwrap();
        self.wait_for_state();
    }

    fn wait_for_state(&self) {
        use gst::StateChangeSuccess::{NoPreroll, Success};

        let (result, _current, _pending) = self.pipeline.state(TIMEOUT);
        assert!(
            matches!(result, Ok(Success | NoPreroll)),
            "{result:?}: {:?}",
            self.bus().pop_filtered(&[gst::MessageType::Error])
        );
    }

    /// Sends a seek to a range in milliseconds.
    pub fn send_seek(&self, rate: f64, flags: SeekFlags, range: std::ops::Range<u64>) {
        let set = SeekType::Set;
        let result = self.pipeline.seek(
            rate,
            flags,
            set,
            millis(range.start),
            set,
            millis(range.end),
        );
        result.unwrap();
    }

    /// Seeks as a player does, to a keyframe and with a flush, and waits for the preroll.
    pub fn seek(&self, rate: f64, range: std::ops::Range<u64>) {
        self.send_seek(rate, SeekFlags::FLUSH | SeekFlags::KEY_UNIT, range);
        self.wait_for_state();
    }

    /// Gives the `appsrc` of this name its whole stream.
    pub fn feed(&self, name: &str, buffers: impl IntoIterator<Item = gst::Buffer>) {
        // It takes buffers only once it has been started.
        self.pipeline.set_state(gst::State::Paused).unwrap();
        let appsrc = self.element(name).downcast::<gst_app::AppSrc>().unwrap();
        for buffer in buffers {
            appsrc.push_buffer(buffer).unwrap();
        }
        appsrc.end_of_stream().unwrap();
    }

    /// Plays until the sinks have everything, or else returns the error that stopped it.
    pub fn play(&self) -> Result<(), String> {
        // If this fails, the reason is on the bus.
        let _ = self.pipeline.set_state(gst::State::Playing);
        // The samples are only pulled afterwards.
        for sink in self.elements_named("out_") {
            sink.set_property("wait-on-eos", false);
        }

        let endings = [gst::MessageType::Eos, gst::MessageType::Error];
        let message = self.bus().timed_pop_filtered(TIMEOUT, &endings);
        match message.expect("the pipeline hangs").view() {
            gst::MessageView::Error(error) => Err(error.error().to_string()),
            _ => Ok(()),
        }
    }

    /// Takes what has reached the sink `out_N`.
    pub fn pull_samples(&self, output: usize) -> Vec<gst::Sample> {
        let sink = self.element(&format!("out_{output}"));
        let sink = sink.downcast::<gst_app::AppSink>().unwrap();
        std::iter::from_fn(|| sink.try_pull_sample(ClockTime::ZERO)).collect()
    }

    /// Plays to the end, and returns what the first output gave.
    pub fn play_samples(&self) -> Vec<gst::Sample> {
        self.play().unwrap();
        self.pull_samples(0)
    }

    /// Plays a pipeline [with two inputs](Self::with_two_inputs) to the end, and returns its sets
    /// in the order in which they showed.
    pub fn play_sets(&self) -> Vec<ShownSet> {
        self.play().unwrap();

        // A compositor has both inputs on one output. `syncalign` has an output for each, and
        // there the buffers with the same running time make a set.
        let output_count = self.elements_named("out_").len();
        let tile_count = 2 / output_count;
        let mut sets = BTreeMap::new();
        for output in 0..output_count {
            for sample in self.pull_samples(output) {
                let pts = sample.buffer().unwrap().pts().unwrap();
                let segment = sample
                    .segment()
                    .unwrap()
                    .downcast_ref::<ClockTime>()
                    .unwrap();
                let running_time = segment.to_running_time(pts).unwrap();

                let set = sets.entry(running_time).or_insert(ShownSet {
                    pts_millis: (pts.useconds() + 500) / 1000,
                    frames: [None; 2],
                });
                for tile in 0..tile_count {
                    set.frames[output + tile] = read_number(&sample, tile, tile_count);
                }
            }
        }
        sets.into_values().collect()
    }
}

impl Drop for TestPipeline {
    fn drop(&mut self) {
        self.pipeline.set_state(gst::State::Null).unwrap();
    }
}
