//! Choosing a session's inputs and rules.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::rules::{Pace, RuleOptions};
use super::{Align, Recording, SavedIndex, Session, aligning, opening, recording};
use crate::align::{Links, Method, Survey};
use crate::input::Input;
use crate::sync::{Match, Span};
use crate::{ClockMap, Error, Length, Rate, Result, Time};

/// The most inputs that a session takes.
const MAX_INPUTS: usize = 64;

/// One of some equally long parts of the timeline.
#[derive(Debug, Clone, Copy)]
pub(super) struct TimelinePart {
    pub index: usize,
    pub count: usize,
}

/// The last set that an earlier session gave.
#[derive(Debug, Clone, Copy)]
pub(super) struct EarlierSet {
    pub number: u64,
    pub time: Time,
}

/// The settings of a [`Session`].
///
/// A length in frames counts sets, except for an input's offset, which counts its own frames.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct SessionBuilder {
    pub(super) inputs: Vec<Input>,
    pub(super) align: Align,
    pub(super) has_chosen_align: bool,
    pub(super) rules: RuleOptions,
    pub(super) shard: Option<TimelinePart>,
    pub(super) after: Option<EarlierSet>,
    pub(super) cache_bytes: usize,
    pub(super) traces: bool,
    pub(super) saved_index: SavedIndex,
    pub(super) in_pairs: bool,
    pub(super) device: Option<usize>,
    device_frames: bool,
    live_sound: bool,
    pub(super) allows_unplaced: bool,
    ignores_pixels: bool,
    /// The alignment's clocks, if they had to be found before the inputs could be opened.
    pub(super) found_clocks: Option<Vec<ClockMap>>,
    pub(super) interrupt: Arc<AtomicBool>,
}

impl SessionBuilder {
    /// Adds a path or an [`Input`]. Inputs are numbered from 0 in the order they are added, and
    /// there may be 64. A recording adds [all its cameras](Input::expand).
    pub fn input(mut self, input: impl Into<Input>) -> Self {
        self.inputs.extend(input.into().expand());
        self
    }

    pub(crate) fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// Whether the caller has chosen when sets are made.
    pub(crate) fn has_cadence(&self) -> bool {
        self.rules.pace != Pace::FastestRate
    }

    /// Aligns and pairs each input with input 0 as if there were no others. The sets then come from
    /// [`Session::next_pair_sets`] alone.
    pub(crate) fn in_pairs(mut self) -> Self {
        self.in_pairs = true;
        self
    }

    /// Lets an input give any picture for a frame, if that saves it work.
    pub(crate) fn ignoring_pixels(mut self) -> Self {
        self.ignores_pixels = true;
        self
    }

    /// What is at 0 on the timeline.
    ///
    /// Without this call, inputs that seem to share a clock of dates are warned of.
    pub fn align(mut self, align: Align) -> Self {
        self.align = align;
        self.has_chosen_align = true;
        self
    }

    /// Makes sets at this rate.
    ///
    /// By default they come at the highest rate among the videos, or at each row of input 0 if
    /// there is no video.
    pub fn fps(mut self, rate: Rate) -> Self {
        self.rules.pace = Pace::Rate(rate);
        self
    }

    /// Makes sets at the whole rate that is nearest to the default one, such as 30 for 29.97.
    pub fn whole_rate(mut self) -> Self {
        self.rules.pace = Pace::WholeRate;
        self
    }

    /// Makes a set at each frame of this input, instead of at a rate.
    pub fn lead(mut self, input: usize) -> Self {
        self.rules.pace = Pace::Lead(input);
        self
    }

    /// Makes a set at each frame of the first video that has the highest rate.
    pub fn lead_fastest(mut self) -> Self {
        self.rules.pace = Pace::LeadFastest;
        self
    }

    /// Makes a set at each frame of the video, if there is only one.
    pub(crate) fn lead_only_video(mut self) -> Self {
        self.rules.pace = Pace::LeadOnlyVideo;
        self
    }

    /// Makes a set whenever one unused frame of every input groups most tightly. See
    /// [`Cadence::Unique`](crate::sync::Cadence::Unique).
    ///
    /// Each set depends on all before it, so seeking reads the inputs' timestamps from their start.
    pub fn unique(mut self) -> Self {
        self.rules.pace = Pace::Unique;
        self
    }

    /// Keeps the seconds around each set of every tensor stream, which a
    /// [`Composer`](crate::Composer) needs to plot them.
    pub fn plots(mut self, plots: bool) -> Self {
        self.traces = plots;
        self
    }

    /// Which frame of each input goes into a set.
    pub fn matching(mut self, matching: Match) -> Self {
        self.rules.matching = matching;
        self
    }

    /// A frame farther than this from the set's time counts as missing.
    pub fn tolerance(mut self, tolerance: impl Into<Length>) -> Self {
        self.rules.tolerance = Some(tolerance.into());
        self
    }

    /// Leaves out sets in which an input is missing.
    pub fn complete(mut self, complete: bool) -> Self {
        self.rules.complete = complete;
        self
    }

    /// Which part of the timeline has sets.
    pub fn span(mut self, span: Span) -> Self {
        self.rules.span = span;
        self
    }

    /// Begins with the first set at or after this time.
    pub fn start(mut self, start: impl Into<Length>) -> Self {
        self.rules.start = Some(start.into());
        self
    }

    /// Ends this long after the start.
    pub fn duration(mut self, duration: impl Into<Length>) -> Self {
        self.rules.duration = Some(duration.into());
        self
    }

    /// Takes only part `index`, from 0, of `count` equally long parts.
    ///
    /// The parts' sets, one after another, are exactly those of the whole. Little is decoded
    /// outside the part.
    pub fn shard(mut self, index: usize, count: usize) -> Self {
        self.shard = Some(TimelinePart { index, count });
        self
    }

    /// Begins just after the set that had this number and time in an earlier session with the same
    /// settings.
    pub fn after(mut self, number: u64, time: Time) -> Self {
        self.after = Some(EarlierSet { number, time });
        self
    }

    /// How long a set waits for a live input that is late: 300 ms by default, and up to 30 seconds.
    ///
    /// Setting it makes pipes live, as they are beside any other live input.
    pub fn latency(mut self, latency: Time) -> Self {
        self.rules.latency = Some(latency);
        self
    }

    /// Keeps this many bytes of recent frames, over all inputs, so that short seeks back need no
    /// decoding.
    pub fn cache(mut self, bytes: usize) -> Self {
        self.cache_bytes = bytes;
        self
    }

    /// Takes from an [earlier opening](Session::saved_index) what would otherwise have to be read
    /// or estimated again.
    pub fn saved_index(mut self, index: SavedIndex) -> Self {
        self.saved_index = index;
        self
    }

    /// The CUDA device for the session's work, instead of device 0.
    ///
    /// It decodes the inputs whose [hardware](Input::hwaccel) is CUDA, unless they name another.
    /// It is also that of the session's [`workload`](Session::workload).
    pub fn device(mut self, number: usize) -> Self {
        self.device = Some(number);
        self
    }

    /// Leaves frames that a CUDA device has decoded [on it](crate::frame::VideoFrame::device), for
    /// a batcher, a model, a renderer or a kernel of your own to read there.
    ///
    /// Other frames are in host memory as ever, and so are these while the device is full.
    ///
    /// ```
    /// use syncview::{Hwaccel, Input, Session};
    ///
    /// let camera = Input::new("media/left.mp4").hwaccel(Hwaccel::Auto);
    /// let session = Session::builder().input(camera).device_frames(true).open()?;
    /// if session.workload().frames_on_device {
    ///     println!("NVDEC decodes it, and its frames stay on the card");
    /// }
    /// # Ok::<(), syncview::Error>(())
    /// ```
    pub fn device_frames(mut self, device_frames: bool) -> Self {
        self.device_frames = device_frames;
        self
    }

    /// Lets [aligning](Self::align) go on without an input that matches no other, which is then
    /// named in a warning and left at 0. It always does where a camera has several clips.
    pub fn allow_unplaced(mut self, allow: bool) -> Self {
        self.allows_unplaced = allow;
        self
    }

    /// Keeps the latest sound of live inputs, so that they have [sound](Session::sound) too.
    pub fn live_sound(mut self, live_sound: bool) -> Self {
        self.live_sound = live_sound;
        self
    }

    /// While this flag is set, opening and iterating give
    /// [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted) instead of waiting. Iteration can
    /// go on once it is cleared.
    pub fn interrupt(mut self, flag: Arc<AtomicBool>) -> Self {
        self.interrupt = flag;
        self
    }

    /// Estimates how the inputs line up, without opening a session.
    ///
    /// Files of sound alone will do. With no method, it takes the best that the inputs allow. Their
    /// own offsets and drifts play no part.
    ///
    /// A refusal is an error of kind [`Unaligned`](crate::ErrorKind::Unaligned). It is in the
    /// survey's estimates if the inputs could be compared, so that the comparison can still be
    /// plotted.
    pub fn survey(&self, method: Option<Method>) -> Result<Survey> {
        self.check()?;
        aligning::survey(self, method, Links::Any)
    }

    /// Opens every input, each video on a thread of its own, and reads its first frame.
    ///
    /// A live input that does not answer is left to join later, unless no input runs.
    pub fn open(self) -> Result<Session> {
        self.check()?;
        opening::open(aligning::with_clips_placed(self)?)
    }

    /// Opens every input on this thread, and lists its frames, so that any set can be asked for.
    ///
    /// MP4 and QuickTime files list their own. Others are read through once, without decoding,
    /// unless there is a [saved index](Self::saved_index). Pipes and live inputs are refused.
    pub fn open_recording(self) -> Result<Recording> {
        self.check()?;
        recording::open(&aligning::with_clips_placed(self)?)
    }

    /// The inputs, for work that reads their frames on the host.
    pub(super) fn inputs_for_host(&self) -> Vec<Input> {
        let mut inputs = self.inputs.clone();
        for input in &mut inputs {
            input.device = self.device;
            input.shares_clock = self.align == Align::Timestamps;
        }
        inputs
    }

    /// The inputs, for the session's own sets.
    pub(super) fn inputs_for_sets(&self) -> Vec<Input> {
        let mut inputs = self.inputs_for_host();
        for input in &mut inputs {
            input.keeps_device_frames = self.device_frames;
            input.keeps_live_sound = self.live_sound;
            input.needs_pixels = !self.ignores_pixels;
        }
        inputs
    }

    /// Refuses what is wrong whatever the inputs hold.
    fn check(&self) -> Result<()> {
        let count = self.inputs.len();
        if !(1..=MAX_INPUTS).contains(&count) {
            return Err(Error::usage(format!(
                "there must be from 1 to {MAX_INPUTS} inputs, not {count}"
            )));
        }
        self.rules.check(count)?;

        if let Some(TimelinePart { index, count }) = self.shard
            && index >= count
        {
            return Err(Error::usage(format!(
                "there is no shard {index} of {count}; they are numbered from 0"
            )));
        }
        for (number, input) in self.inputs.iter().enumerate() {
            let is_no_name = |label: &String| label.is_empty() || label.contains(char::is_control);
            if input.label.as_ref().is_some_and(is_no_name) {
                let cause = "its label must be one line of text, and not empty";
                return Err(Error::usage(cause).with_input(number));
            }
            if self.rules.pace == Pace::Unique && input.sampling.interpolates() {
                return Err(Error::usage(
                    "unique sets are made of real rows, so they cannot be interpolated; \
                     choose a rate or a lead",
                ));
            }
            // A clock map refuses a drift that is out of range.
            ClockMap::new(Time::ZERO, input.drift_ppm)?;
        }
        Ok(())
    }
}
