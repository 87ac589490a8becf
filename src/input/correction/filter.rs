//! A graph of FFmpeg's filters that is held to one frame out for each frame in.

use std::collections::VecDeque;
use std::fmt::Display;

use ffmpeg_next::{Rational, codec, frame};

use super::TimedFrame;
use crate::ffmpeg::filter_graph::{FilterGraph, Step};
use crate::ffmpeg::filter_input;
use crate::frame::{HostFallback, Orientation, VideoFormat, VideoFrame};
use crate::input::Source;
use crate::input::video::converter::Converter;
use crate::input::video::description::TrackDescription;
use crate::{Error, Rate, Result, Time};

/// The most frames that a graph may take before it gives the first of them back.
const MAX_HELD_FRAMES: usize = 32;
/// How far a graph may move a frame's time by rounding it.
const TIME_TOLERANCE: Time = Time::from_millis(1);
/// The same for the rate, as a fraction of it.
const RATE_TOLERANCE: f64 = 1e-4;
/// It makes a frame from no more than that frame and the two beside it, so seeking can be exact.
const DEINTERLACER: &str = "yadif=mode=send_frame:parity=auto:deint=all";

/// What a graph is there for.
pub(super) enum Purpose {
    /// It sees the picture as it is stored, since that is where the fields are rows.
    Deinterlacing,
    /// The caller's own text, which sees the upright picture.
    Given(String),
}

/// What has to stay the same for a graph to go on.
#[derive(Clone, Copy, PartialEq)]
struct Shape {
    format: VideoFormat,
    is_top_field_first: Option<bool>,
}

pub(super) struct Filter<T> {
    purpose: Purpose,
    source: Source,
    rate: Rate,
    /// It is made for the first frame, and again whenever the frames change.
    running: Option<(FilterGraph, Shape)>,
    /// The times and tags of the frames that are in the graph.
    held: VecDeque<(Time, T)>,
    converter: Converter,
    host: HostFallback,
}

impl<T> Filter<T> {
    pub fn new(purpose: Purpose, source: &Source, rate: Rate) -> Self {
        let no_track = TrackDescription::new(codec::Parameters::new(), Rational(1, 1));
        Self {
            purpose,
            source: source.clone(),
            rate,
            running: None,
            held: VecDeque::new(),
            converter: Converter::new(&no_track),
            host: HostFallback::default(),
        }
    }

    /// Forgets all frames that it has had.
    pub fn reset(&mut self) {
        self.running = None;
        self.held.clear();
    }

    /// Takes a frame, and gives those that are ready.
    pub fn push(&mut self, frame: TimedFrame<T>) -> Result<Vec<TimedFrame<T>>> {
        let shape = self.shape_of(&frame.picture);
        let has_changed = self.running.as_ref().is_some_and(|(_, old)| *old != shape);
        let mut ready = if has_changed {
            self.finish()?
        } else {
            Vec::new()
        };

        let picture = self.host.fetch(&frame.picture, "filters run on the CPU")?;
        let copy = filter_input::copy_of(&picture).map_err(|error| self.failure(error))?;
        let mut graph = match self.running.take() {
            Some((graph, _)) => graph,
            None => self.start(&copy, shape)?,
        };
        let pushed = graph.push(copy, frame.time);
        pushed.map_err(|reason| self.failure(reason))?;
        self.held.push_back((frame.time, frame.tag));
        ready.extend(self.take_ready(&mut graph, shape)?);
        self.running = Some((graph, shape));

        if self.held.len() > MAX_HELD_FRAMES {
            let fault = format!("drops frames, or holds back more than {MAX_HELD_FRAMES}");
            return Err(self.refusal(fault));
        }
        Ok(ready)
    }

    /// Gives the frames that it has held back. The next frame begins afresh.
    pub fn finish(&mut self) -> Result<Vec<TimedFrame<T>>> {
        let running = self.running.take();
        let (Some((mut graph, shape)), Some(&(last_time, _))) = (running, self.held.back()) else {
            return Ok(Vec::new());
        };
        let closed = graph.close(last_time + self.rate.interval());
        closed.map_err(|reason| self.failure(reason))?;
        let ready = self.take_ready(&mut graph, shape)?;
        if !self.held.is_empty() {
            return Err(self.refusal("drops frames"));
        }
        Ok(ready)
    }

    fn shape_of(&self, picture: &VideoFrame) -> Shape {
        let stated = picture.is_top_field_first;
        Shape {
            format: *picture.format(),
            is_top_field_first: match self.purpose {
                // This is what FFmpeg assumes, and it lets one graph take frames of both kinds.
                Purpose::Deinterlacing => stated.or(Some(true)),
                Purpose::Given(_) => stated,
            },
        }
    }

    fn start(&self, first: &frame::Video, shape: Shape) -> Result<FilterGraph> {
        let mut steps: Vec<Step> = match shape.is_top_field_first {
            Some(true) => vec![("setfield", "tff")],
            Some(false) => vec![("setfield", "bff")],
            None => Vec::new(),
        };
        let text = match &self.purpose {
            Purpose::Deinterlacing => DEINTERLACER,
            Purpose::Given(text) => {
                steps.extend(steps_to_stand(shape.format.orientation));
                text
            }
        };
        log::debug!(
            "{}: filtering by {steps:?} and {text:?}",
            self.source.name()
        );
        let graph = FilterGraph::new(first, self.rate, &steps, text);
        let mut graph = graph.map_err(|reason| self.failure(reason))?;

        let rate = self.rate.as_f64();
        match graph.output_rate() {
            Some(new_rate) if (new_rate / rate - 1.0).abs() > RATE_TOLERANCE => {
                Err(self.refusal(format!("makes {new_rate:.2} frames a second of {rate:.2}")))
            }
            _ => Ok(graph),
        }
    }

    fn take_ready(&mut self, graph: &mut FilterGraph, shape: Shape) -> Result<Vec<TimedFrame<T>>> {
        let mut ready = Vec::new();
        while let Some((frame, new_time)) = graph.pull().map_err(|reason| self.failure(reason))? {
            let Some((time, tag)) = self.held.pop_front() else {
                return Err(self.refusal("adds frames"));
            };
            // Only its time shows which frame this has been made from.
            if new_time.is_none_or(|new_time| (new_time - time).abs() > TIME_TOLERANCE) {
                return Err(self.refusal("drops or adds frames, or changes their times"));
            }
            let picture = self.convert(frame, shape)?;
            ready.push(TimedFrame { picture, time, tag });
        }
        Ok(ready)
    }

    fn convert(&mut self, mut frame: frame::Video, shape: Shape) -> Result<VideoFrame> {
        filter_input::complete_tags(&mut frame, &shape.format);
        let picture = self.converter.convert(frame, &self.source)?;
        Ok(match self.purpose {
            Purpose::Deinterlacing => picture.turned(shape.format.orientation),
            Purpose::Given(_) => picture,
        })
    }

    fn failure(&self, reason: impl Display) -> Error {
        self.source.usage_error(match &self.purpose {
            Purpose::Deinterlacing => format!("cannot be deinterlaced: {reason}"),
            Purpose::Given(text) => format!("the filter {text:?} cannot be used: {reason}"),
        })
    }

    fn refusal(&self, fault: impl Display) -> Error {
        self.failure(format_args!(
            "it {fault}; use one that gives one frame for each frame, at the same time"
        ))
    }
}

/// The filters that stand a picture upright.
fn steps_to_stand(orientation: Orientation) -> impl Iterator<Item = Step> {
    let [reverses_x, reverses_y] = orientation.reverses();
    let steps = [
        orientation
            .transposes()
            .then_some(("transpose", "cclock_flip")),
        reverses_x.then_some(("hflip", "")),
        reverses_y.then_some(("vflip", "")),
    ];
    steps.into_iter().flatten()
}
