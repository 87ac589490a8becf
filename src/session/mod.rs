//! Files in, sets of frames out: a decoding thread for each input, feeding one synchronizer.

mod aligning;
mod builder;
mod feed;
mod hub;
mod input;
mod lane;
mod seeking;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::input::deadline::Deadline;
pub use crate::input::placement::{Extent, FrameIndex};
pub use crate::input::table::stream::{Sampling, Tensor};
pub use aligning::Align;
pub use builder::SessionBuilder;
pub(crate) use hub::Hub;
pub use hub::Link;
pub use input::Input;
use lane::{Kind, Lane};

use crate::frame::VideoFrame;
use crate::input::{InputInfo, SoundTrack, Source};
use crate::render::Mark;
use crate::sync::{Poll, Rules, Set, Synchronizer, Tally};
use crate::{ClockMap, Error, ErrorKind, Result, Time};

/// What one input gives to a set. Clones share the pixels.
#[derive(Debug, Clone)]
pub struct Frame {
    pts: Time,
    elapsed: Time,
    content: Content,
    pub(crate) marks: Option<Arc<[Mark]>>,
}

#[derive(Debug, Clone)]
enum Content {
    Video(VideoFrame),
    Tensor(Tensor),
}

impl Frame {
    /// The frame's own timestamp; from a live input that tells when it was captured, that time since 1970.
    pub fn pts(&self) -> Time {
        self.pts
    }

    /// The time since its input's first frame, by that input's clock; from a live input, its place on the timeline.
    pub fn elapsed(&self) -> Time {
        self.elapsed
    }

    /// The picture, if the input is a video.
    pub fn video(&self) -> Option<&VideoFrame> {
        if let Content::Video(video) = &self.content {
            Some(video)
        } else {
            None
        }
    }

    /// Sets the boxes that a [`Composer`](crate::Composer) draws on the picture.
    pub fn set_marks(&mut self, marks: impl IntoIterator<Item = Mark>) {
        self.marks = Some(marks.into_iter().collect());
    }

    /// The numbers, if the input is a tensor stream.
    pub fn tensor(&self) -> Option<&Tensor> {
        if let Content::Tensor(tensor) = &self.content {
            Some(tensor)
        } else {
            None
        }
    }
}

/// The frames that belong together at one time.
pub type FrameSet = Set<Frame>;

/// Ends the reads of a session's threads, which then find their channels closed.
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Open inputs, and an iterator over their [`FrameSet`]s.
///
/// Decoding runs a few frames ahead and then waits, so memory stays the same however long the inputs are. After an
/// input has failed, iteration is over until the next [`seek`](Self::seek). Damage that can be skipped, and an input
/// that stalls, are reported through the `log` crate as warnings.
///
/// With [live](InputInfo::live) inputs, the timeline begins when the first set is asked for and runs by the clock. A set
/// comes as soon as it is decided or its latency is over, and a consumer that falls behind [loses](Self::lost) the oldest.
///
/// Methods that take an input's number panic if there is no such input, as indexing does.
pub struct Session {
    _stop: StopOnDrop,
    lanes: Vec<Lane>,
    /// `None` if no input is live.
    pub(crate) hub: Option<Arc<Hub>>,
    sync: Synchronizer<Frame>,
    interrupt: Arc<AtomicBool>,
    failed: bool,
    /// The last set's time, unless a clock has changed since.
    reached: Option<Time>,
}

impl Session {
    /// Begins choosing inputs and rules.
    pub fn builder() -> SessionBuilder {
        SessionBuilder::default()
    }

    /// The inputs, in order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &InputInfo> + Clone {
        self.lanes.iter().map(|lane| &lane.info)
    }

    /// The rules in force, with every default filled in. Their start is that of the last seek.
    pub fn rules(&self) -> &Rules {
        self.sync.rules()
    }

    /// What became of an input over the sets handed out so far.
    pub fn tally(&self, input: usize) -> Tally {
        self.sync.tally(input)
    }

    /// The damaged stretches met in an input so far.
    pub fn damaged_stretches(&self, input: usize) -> u64 {
        if let Kind::Video(feed, _) = &self.lanes[input].kind {
            feed.damage.get()
        } else {
            0
        }
    }

    /// Whether any input is live.
    pub fn is_live(&self) -> bool {
        self.hub.is_some()
    }

    /// How an input is doing, if it is live.
    pub fn link(&self, input: usize) -> Option<Link> {
        self.hub.as_ref()?.link(input)
    }

    /// The sets of live inputs that were given up because they were not taken in time.
    pub fn lost(&self) -> u64 {
        self.hub.as_ref().map_or(0, |hub| hub.lost())
    }

    /// An input's offset and drift.
    pub fn clock(&self, input: usize) -> ClockMap {
        self.lanes[input].placement.map
    }

    /// Changes an input's offset and drift. [`seek`](Self::seek) before asking for more sets. In a live session it
    /// applies to the frames still to come, and a live input takes no drift.
    pub fn set_clock(&mut self, input: usize, clock: ClockMap) {
        self.hub
            .iter()
            .for_each(|hub| hub.set_offset(input, clock.offset()));
        if std::mem::replace(&mut self.lanes[input].placement.map, clock) != clock {
            self.reached = None;
        }
    }

    /// Where an input's first frame is on the timeline.
    pub fn start_of(&self, input: usize) -> Time {
        let Lane {
            placement, info, ..
        } = &self.lanes[input];
        placement.map.place(info.first_pts - placement.origin())
    }

    /// Where an input's frames are on the timeline; `None` for a pipe, a pushed input or a live one.
    pub fn index(&self, input: usize) -> Option<FrameIndex> {
        self.lanes[input].index()
    }

    /// An input's sound, if it has any that can be read.
    pub fn sound(&self, input: usize) -> Option<SoundTrack> {
        let Lane {
            kind: Kind::Video(feed, _),
            info,
            placement,
            ..
        } = &self.lanes[input]
        else {
            return None;
        };
        let source = Source {
            stop: Arc::default(),
            ..feed.source().clone()
        };
        // The sound keeps its place against the first frame, wherever that frame's time comes from.
        let origin = info.video.as_ref()?.first_pts - (info.first_pts - placement.origin());
        Some(SoundTrack {
            source,
            track: info.sound?,
            origin,
            map: placement.map,
        })
    }

    /// What a set takes of an input: the shape of its tensors, if it is a tensor stream.
    pub fn tensor_shape(&self, input: usize) -> Option<Vec<usize>> {
        let Lane {
            kind: Kind::Table(stream),
            info,
            ..
        } = &self.lanes[input]
        else {
            return None;
        };
        Some(stream.sampling.shape(&info.table.as_ref()?.shape))
    }

    /// Refuses a shared clock on which inputs are years apart, as a file's own clock is from the epoch.
    fn check_clocks(&self) -> Result<()> {
        const YEAR: Time = Time::from_millis(365 * 86_400_000);
        let apart = |&input: &usize| {
            self.lanes[input].placement.shared_origin.is_some() && self.start_of(input) > YEAR
        };
        let Some(input) = (0..self.lanes.len()).find(apart) else {
            return Ok(());
        };
        let name = crate::error::shown(&self.lanes[input].info.path);
        let cure = "align by their starts, or give the other inputs' true times with --timestamps";
        Err(Error::new(
            ErrorKind::Input,
            format!(
                "{name}: begins more than a year after another input, so they share no clock; {cure}"
            ),
        ))
    }

    fn next_set(&mut self) -> Result<Option<FrameSet>> {
        let (mut deadline, mut is_late) = (Deadline::never(&self.interrupt), false);
        let mut set = loop {
            deadline.check()?;
            let poll;
            (poll, deadline.until) = match &self.hub {
                Some(hub) => hub.poll(&mut self.sync, is_late, &self.interrupt)?,
                None => (self.sync.poll(), None),
            };
            match poll {
                Poll::Set(set) => break set,
                Poll::End => return Ok(None),
                Poll::Waiting { input, .. } => {
                    match self.lanes[input].deliver(input, &mut self.sync, deadline) {
                        Err(error)
                            if error.kind() == ErrorKind::Interrupted
                                && deadline.until.is_some() =>
                        {
                            is_late = true
                        }
                        delivered => delivered?,
                    }
                }
            }
        };
        for (slot, _) in set
            .slots
            .iter_mut()
            .zip(&self.lanes)
            .filter(|(_, lane)| lane.info.live)
        {
            slot.sample
                .iter_mut()
                .for_each(|sample| sample.value.elapsed = sample.time);
        }
        self.reached = Some(set.time);
        for (lane, sample) in self
            .lanes
            .iter_mut()
            .zip(set.slots.iter_mut().map(|slot| slot.sample.as_mut()))
        {
            if let (Kind::Table(stream), Some(sample)) = (&mut lane.kind, sample)
                && let Content::Tensor(tensor) = &mut sample.value.content
            {
                stream.sample(tensor, sample.index, set.time, &lane.placement)?;
            }
        }
        Ok(Some(set))
    }
}

impl Iterator for Session {
    type Item = Result<FrameSet>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        self.next_set()
            .inspect_err(|error| self.failed = error.kind() != ErrorKind::Interrupted)
            .transpose()
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let paths: Vec<_> = self.inputs().map(|input| &input.path).collect();
        f.debug_struct("Session")
            .field("inputs", &paths)
            .field("rules", self.rules())
            .finish()
    }
}
