//! Pipelines whose frames carry their own numbers.

use std::sync::Once;

use gst::ClockTime;
use gst::glib;
use gst::prelude::*;

/// Only keeps a fault from hanging the tests.
pub const PATIENCE: ClockTime = ClockTime::from_seconds(60);
pub const SIDE: usize = 16;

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

/// The ways to align two streams.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Cpu,
    Gpu,
    Align,
    Tensor,
}

/// Those whose output is pictures.
pub const KINDS: [Kind; 3] = [Kind::Cpu, Kind::Gpu, Kind::Align];

impl Kind {
    /// The element, named `e`, showing its inputs side by side if it composites.
    pub fn element(self) -> String {
        match self {
            Self::Align => "syncalign name=e".to_owned(),
            Self::Tensor => "synctensor name=e".to_owned(),
            _ => format!(
                "synccompositor name=e layout=row background=black backend={}",
                format!("{self:?}").to_lowercase()
            ),
        }
    }
}

pub fn caps(rate: &str) -> String {
    format!("video/x-raw,format=RGBx,width={SIDE},height={SIDE},framerate={rate}")
}

/// A frame's red is its number, and its green is full.
pub fn paint(pixels: &mut [u8], number: u64) {
    pixels
        .chunks_mut(4)
        .for_each(|pixel| pixel.copy_from_slice(&[number as u8, 255, 0, 255]));
}

/// The number in each of the tiles that a frame's top row crosses; `None` for background.
pub fn numbers(buffer: &gst::BufferRef, width: usize, tiles: usize) -> Vec<Option<u8>> {
    let pixels = buffer.map_readable().unwrap();
    let pixel = |tile: usize| &pixels[4 * (width * (2 * tile + 1) / (2 * tiles))..][..2];
    (0..tiles)
        .map(|tile| (pixel(tile)[1] > 128).then(|| pixel(tile)[0]))
        .collect()
}

/// A seekable source of numbered frames, if the pipeline is made by [`Rig::launch`].
pub fn source(input: usize, rate: &str, options: &str) -> String {
    format!(
        "videotestsrc {options} ! capsfilter name=numbered_{input} caps={} ! queue",
        caps(rate)
    )
}

/// Each member's state in a buffer's record.
pub fn states(buffer: &gst::BufferRef) -> Vec<String> {
    let meta = gst::meta::CustomMeta::from_buffer(buffer, "GstSyncviewSetMeta").unwrap();
    inputs(meta.structure())
        .iter()
        .map(|input| input.get("state").unwrap())
        .collect()
}

pub fn inputs(record: &gst::StructureRef) -> Vec<gst::Structure> {
    record
        .get::<gst::Array>("inputs")
        .unwrap()
        .iter()
        .map(|input| input.get().unwrap())
        .collect()
}

/// A set as it came out: its timestamp in milliseconds, and each input's frame.
pub type Shown = (u64, [Option<u8>; 2]);

pub struct Rig {
    pub pipeline: gst::Pipeline,
}

impl Rig {
    pub fn launch(description: &str) -> Self {
        init();
        let pipeline: gst::Pipeline = gst::parse::launch(description)
            .unwrap_or_else(|error| panic!("{description}: {error}"))
            .downcast()
            .unwrap();
        for filter in pipeline
            .children()
            .iter()
            .filter(|element| element.name().starts_with("numbered"))
        {
            filter
                .static_pad("src")
                .unwrap()
                .add_probe(gst::PadProbeType::BUFFER, |_, info| {
                    let buffer = info.buffer_mut().unwrap().make_mut();
                    let number = buffer.offset();
                    paint(&mut buffer.map_writable().unwrap(), number);
                    gst::PadProbeReturn::Ok
                });
        }
        Self { pipeline }
    }

    /// Two sources into the element, and each output into an `appsink`.
    pub fn pair(kind: Kind, options: &str, [first, second]: [String; 2]) -> Self {
        let sink = |output: usize| format!("appsink name=out_{output} sync=false");
        let outputs = match kind {
            Kind::Align => format!("e.src_0 ! {} e.src_1 ! {}", sink(0), sink(1)),
            _ => format!("e. ! video/x-raw,format=RGBx ! {}", sink(0)),
        };
        Self::launch(&format!(
            "{} {options} {first} ! e.sink_0 {second} ! e.sink_1 {outputs}",
            kind.element()
        ))
    }

    pub fn element(&self, name: &str) -> gst::Element {
        self.pipeline.by_name(name).unwrap()
    }

    pub fn set_state(&self, state: gst::State) {
        self.pipeline.set_state(state).unwrap();
        self.settle();
    }

    pub fn settle(&self) {
        let outcome = self.pipeline.state(PATIENCE).0;
        assert!(
            matches!(
                outcome,
                Ok(gst::StateChangeSuccess::Success | gst::StateChangeSuccess::NoPreroll)
            ),
            "{outcome:?}: {:?}",
            self.error()
        );
    }

    fn error(&self) -> Option<gst::Message> {
        self.pipeline
            .bus()
            .unwrap()
            .pop_filtered(&[gst::MessageType::Error])
    }

    /// Plays until the sinks have everything, and returns the error that stopped it, if any.
    pub fn play(&self) -> Result<(), String> {
        let _ = self.pipeline.set_state(gst::State::Playing);
        self.pipeline
            .children()
            .iter()
            .filter(|element| element.name().starts_with("out_"))
            .for_each(|sink| sink.set_property("wait-on-eos", false));
        let message = self
            .pipeline
            .bus()
            .unwrap()
            .timed_pop_filtered(PATIENCE, &[gst::MessageType::Eos, gst::MessageType::Error]);
        match message.expect("the pipeline hangs").view() {
            gst::MessageView::Error(error) => Err(error.error().to_string()),
            _ => Ok(()),
        }
    }

    pub fn samples(&self, output: usize) -> Vec<gst::Sample> {
        let sink = self
            .pipeline
            .by_name(&format!("out_{output}"))
            .map(|sink| sink.downcast::<gst_app::AppSink>().unwrap());
        std::iter::from_fn(|| sink.as_ref()?.try_pull_sample(ClockTime::ZERO)).collect()
    }

    /// Plays to the end. From `syncalign`, buffers with the same timestamp make a set.
    pub fn shown(&self) -> Vec<Shown> {
        self.play().unwrap();
        let tiles = if self.pipeline.by_name("out_1").is_some() {
            1
        } else {
            2
        };
        let mut sets = std::collections::BTreeMap::<_, Shown>::new();
        for output in 0..2 {
            for sample in self.samples(output) {
                let (buffer, width) = (
                    sample.buffer().unwrap(),
                    gst_video::VideoInfo::from_caps(sample.caps().unwrap())
                        .unwrap()
                        .width(),
                );
                let running = sample
                    .segment()
                    .unwrap()
                    .downcast_ref::<ClockTime>()
                    .unwrap()
                    .to_running_time(buffer.pts());
                let (_, frames) = sets
                    .entry(running.unwrap())
                    .or_insert(((buffer.pts().unwrap().useconds() + 500) / 1000, [None; 2]));
                frames[output..][..tiles].copy_from_slice(&numbers(buffer, width as usize, tiles));
            }
        }
        sets.into_values().collect()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.pipeline.set_state(gst::State::Null).unwrap();
    }
}

/// Sets at 25 a second.
pub fn expect(
    sets: impl Iterator<Item = u8>,
    frames: impl Fn(u8) -> [Option<u8>; 2],
) -> Vec<Shown> {
    sets.map(|n| (40 * u64::from(n), frames(n))).collect()
}
