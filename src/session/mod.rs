//! Files in, sets of frames out: a decoding thread for each input, feeding one synchronizer.

mod builder;
mod composer;
mod feed;
mod placement;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use builder::{Align, Input, MOST_INPUTS, SessionBuilder};
pub use composer::Composer;
use feed::{Event, Feed};
pub use placement::{Extent, FrameIndex};

use crate::frame::VideoFrame;
use crate::source::{InputInfo, SoundTrack, Source};
use crate::sync::{Cadence, Poll, Rules, Sample, Set, Synchronizer, Tally};
use crate::{ClockMap, Error, ErrorKind, Result, Time};

/// What one input gives to a set. Clones share the pixels.
#[derive(Debug, Clone)]
pub struct Frame {
    pts: Time,
    elapsed: Time,
    video: VideoFrame,
}

impl Frame {
    /// The frame's own timestamp.
    pub fn pts(&self) -> Time {
        self.pts
    }

    /// The time since its input's first frame, by that input's clock.
    pub fn elapsed(&self) -> Time {
        self.elapsed
    }

    /// The picture, if the input is a video.
    pub fn video(&self) -> Option<&VideoFrame> {
        Some(&self.video)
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
/// Methods that take an input's number panic if there is no such input, as indexing does.
pub struct Session {
    _stop: StopOnDrop,
    feeds: Vec<Feed>,
    sync: Synchronizer<Frame>,
    interrupt: Arc<AtomicBool>,
    failed: bool,
}

impl Session {
    /// Begins choosing inputs and rules.
    pub fn builder() -> SessionBuilder {
        SessionBuilder::default()
    }

    /// The inputs, in order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &InputInfo> + Clone {
        self.feeds.iter().map(|feed| &feed.info)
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
        self.feeds[input].damage.get()
    }

    /// An input's offset and drift.
    pub fn clock(&self, input: usize) -> ClockMap {
        self.feeds[input].placement.map
    }

    /// Changes an input's offset and drift. [`seek`](Self::seek) before asking for more sets.
    pub fn set_clock(&mut self, input: usize, clock: ClockMap) {
        self.feeds[input].placement.map = clock;
    }

    /// Where an input's first frame is on the timeline.
    pub fn start_of(&self, input: usize) -> Time {
        let Feed { placement, info, .. } = &self.feeds[input];
        placement.map.place(info.first_pts - placement.origin())
    }

    /// Where an input's frames are on the timeline; `None` for a pipe.
    pub fn index(&self, input: usize) -> Option<FrameIndex> {
        self.feeds[input].index()
    }

    /// An input's sound, if it has any that can be read.
    pub fn sound(&self, input: usize) -> Option<SoundTrack> {
        let feed = &self.feeds[input];
        let source = Source { stop: Arc::default(), ..feed.source().clone() };
        Some(SoundTrack { source, track: feed.info.sound?, origin: feed.placement.origin(), map: feed.placement.map })
    }

    /// Goes on from the first set at or after `time`: the very set, states and frame numbers included, that playing
    /// from the start gives there. A pipe can only go forwards.
    pub fn seek(&mut self, time: Time) -> Result<()> {
        let time = time.max(Time::ZERO);
        // The synchronizer works out the set before, too.
        let resume = match self.rules().cadence {
            _ if time == Time::ZERO => time,
            Cadence::Rate(rate) => rate.time_of(rate.first_from(time) - 1),
            Cadence::Lead { input, .. } => match self.index(input) {
                Some(index) => index.at_or_before(time - Time::NANOSECOND)?.unwrap_or(time),
                None => self.sync.pending().unwrap_or(Time::ZERO).min(time),
            },
        };
        let cadence = self.rules().cadence;
        for (number, feed) in self.feeds.iter_mut().enumerate() {
            // Of frames that share a time, all lead a set.
            let leads = matches!(cadence, Cadence::Lead { input, .. } if input == number);
            feed.seek(feed.placement.stamp_at(resume.max(Time::ZERO) - Time::from_nanos(leads.into())));
        }
        self.sync.restart(time);
        self.failed = false;
        Ok(())
    }

    fn next_set(&mut self) -> Result<Option<FrameSet>> {
        loop {
            if self.interrupt.load(Ordering::Relaxed) {
                return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
            }
            let input = match self.sync.poll() {
                Poll::Set(set) => return Ok(Some(set)),
                Poll::End => return Ok(None),
                Poll::Waiting { input, .. } => input,
            };
            let feed = &self.feeds[input];
            let placement = &feed.placement;
            match feed.receive(&self.interrupt)? {
                Event::End(stamp) => self.sync.finish(input, placement.place(stamp)),
                Event::Frame(decoded) => {
                    let stamp = decoded.stamp;
                    let frame =
                        Frame { pts: placement.pts(stamp), elapsed: placement.elapsed(stamp), video: decoded.frame };
                    self.sync.push(input, Sample::new(decoded.number, placement.place(stamp), frame));
                }
            }
        }
    }
}

impl Iterator for Session {
    type Item = Result<FrameSet>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        self.next_set().inspect_err(|error| self.failed = error.kind() != ErrorKind::Interrupted).transpose()
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let paths: Vec<_> = self.inputs().map(|input| &input.path).collect();
        f.debug_struct("Session").field("inputs", &paths).field("rules", self.rules()).finish()
    }
}
