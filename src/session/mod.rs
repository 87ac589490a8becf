//! Inputs in, sets of frames out: a reader for each input, feeding one synchronizer.

mod aligning;
mod builder;
mod clip_places;
mod frame;
mod gyroscopes;
mod hub;
mod lookahead;
mod lost_frames;
mod one_by_one;
mod open_input;
mod opening;
mod origins;
mod pairs;
mod probe;
mod recording;
mod rules;
mod saved_index;
mod seeking;
mod shared_clocks;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use aligning::Align;
pub use builder::SessionBuilder;
pub use frame::{Frame, FrameSet};
pub(crate) use hub::Hub;
pub use hub::Link;
use hub::Polled;
use lookahead::Narrowing;
pub(crate) use lookahead::{Lookahead, SetRole};
use one_by_one::Watcher;
use open_input::OpenInput;
use pairs::InputPair;
pub(crate) use pairs::{PairSet, PairTimeline};
pub use probe::{Probe, ProbedInput, ProbedRecording};
pub use recording::Recording;
use saved_index::Provenance;
pub use saved_index::SavedIndex;

use crate::input::deadline::Deadline;
use crate::input::index::FrameIndex;
use crate::input::thread_watch::ThreadWatch;
use crate::input::{DamageCount, InputInfo, SoundTrack};
use crate::sync::{Poll, Rules, Synchronizer, Tally};
use crate::{ClockMap, ErrorKind, Result, Time, Workload};

/// Ends the reads of a session's threads, which then find their channels closed.
#[derive(Default)]
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Open inputs, and an iterator over their [`FrameSet`]s.
///
/// Decoding runs a few frames ahead and then waits, so memory stays the same however long the
/// inputs are. After an input has failed, iteration is over until the next [`seek`](Self::seek).
/// Damage that can be skipped, and an input that stalls, are reported through the `log` crate as
/// warnings.
///
/// With [live](InputInfo::live) inputs, the timeline begins when the first set is asked for, and
/// runs by the clock. A set comes as soon as it is decided or its latency is over. A consumer that
/// falls behind [loses](Self::lost) the oldest.
///
/// Dropping a session waits until its hardware decoders are closed, for two seconds at most.
///
/// Methods that take an input's number panic if there is no such input, as indexing does.
pub struct Session {
    _stop: StopOnDrop,
    inputs: Vec<OpenInput>,
    /// `None` if no input is live.
    pub(crate) hub: Option<Arc<Hub>>,
    sync: Synchronizer<Frame>,
    /// If there are any, they make the sets instead of `sync`.
    pairs: Vec<InputPair>,
    /// The CUDA device that the caller has chosen.
    device: Option<usize>,
    interrupt: Arc<AtomicBool>,
    provenance: Provenance,
    /// `None` unless it was opened for a shard or after a set, and has not been moved since.
    narrowing: Option<Narrowing>,
    /// Set while the inputs are not known to be in step: after an error, and during a seek.
    needs_seek: bool,
    /// The last set's time, unless there has been a seek or a change of a clock since.
    reached: Option<Time>,
    /// Declared last, so that it waits once the threads have been told to end.
    _hardware_threads: ThreadWatch,
}

impl Session {
    /// Begins choosing inputs and rules.
    pub fn builder() -> SessionBuilder {
        SessionBuilder::default()
    }

    /// The inputs, in order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &InputInfo> + Clone {
        self.inputs.iter().map(|input| &input.details.info)
    }

    /// What a batcher or a renderer needs to know of the frames in order to choose its back end.
    ///
    /// Its device is [the chosen one](SessionBuilder::device), or else the first that holds frames.
    pub fn workload(&self) -> Workload {
        let mut workload = Workload {
            device: self.device,
            ..Workload::default()
        };
        for video in self.inputs().filter_map(|info| info.video.as_ref()) {
            workload.add_format(&video.format);
            workload.frames_on_device |= video.device.is_some();
            workload.device = workload.device.or(video.device);
        }
        workload
    }

    /// The rules in force, with every default filled in. Their start is that of the last seek.
    pub fn rules(&self) -> &Rules {
        self.sync.rules()
    }

    /// What became of an input over the sets handed out so far.
    pub fn tally(&self, input: usize) -> Tally {
        self.tally_in_pair(input)
            .unwrap_or_else(|| self.sync.tally(input))
    }

    /// The damaged stretches met in an input so far.
    pub fn damaged_stretches(&self, input: usize) -> u64 {
        let damage = &self.inputs[input].details.damage;
        damage.as_ref().map_or(0, DamageCount::stretches)
    }

    /// The frames of a video that have so far been found to be lost, each counted once.
    ///
    /// These are the frames that cannot be decoded, and those whose place is empty beside damage in
    /// a video with a steady rate. Decoding runs a few frames ahead of the sets, and what a seek
    /// passes over is not looked at.
    pub fn lost_frames(&self, input: usize) -> u64 {
        let damage = &self.inputs[input].details.damage;
        damage.as_ref().map_or(0, DamageCount::lost_frames)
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
        self.inputs[input].details.placement.map
    }

    /// Changes an input's offset and drift. [`seek`](Self::seek) before asking for more sets.
    ///
    /// In a live session it applies to the frames still to come, and a live input takes no drift.
    pub fn set_clock(&mut self, input: usize, clock: ClockMap) {
        if let Some(hub) = &self.hub {
            hub.set_offset(input, clock.offset());
        }
        if self.clock(input) != clock {
            self.inputs[input].details.placement.map = clock;
            self.reached = None;
        }
    }

    /// Where an input's first frame is on the timeline.
    pub fn start_of(&self, input: usize) -> Time {
        self.inputs[input].start()
    }

    /// Where an input's frames are on the timeline; `None` for a pipe, a pushed input or a live
    /// one.
    pub fn index(&self, input: usize) -> Option<FrameIndex> {
        self.inputs[input].index()
    }

    /// An input's sound, if it has any that can be read.
    pub fn sound(&self, input: usize) -> Option<SoundTrack> {
        self.inputs[input].sound()
    }

    /// What a set takes of an input: the shape of its tensors, if it is a tensor stream.
    pub fn tensor_shape(&self, input: usize) -> Option<Vec<usize>> {
        self.inputs[input].details.tensor_shape.clone()
    }

    /// Whether an input has a say in which part of the timeline has sets. Labels over time have
    /// none, unless they lead or all inputs are labels.
    pub fn bounds_span(&self, input: usize) -> bool {
        self.sync.bounds_span(input)
    }

    /// What iterating gives, with a watcher for the frames that are read for it.
    fn next_watched(&mut self, watcher: Option<&mut Watcher<'_>>) -> Result<Option<FrameSet>> {
        if self.needs_seek {
            return Ok(None);
        }
        let next = self.next_set(watcher);
        if let Err(error) = &next {
            // An interruption loses nothing, so iteration can go on after it.
            self.needs_seek = error.kind() != ErrorKind::Interrupted;
        }
        next
    }

    fn next_set(&mut self, watcher: Option<&mut Watcher<'_>>) -> Result<Option<FrameSet>> {
        let Some(mut set) = self.wait_for_set(watcher)? else {
            return Ok(None);
        };
        self.reached = Some(set.time);
        for (input, slot) in self.inputs.iter_mut().zip(&mut set.slots) {
            if let Some(sample) = &mut slot.sample {
                input.complete(sample, set.time)?;
            }
        }
        Ok(Some(set))
    }

    /// Feeds the synchronizer from whichever input it asks for, until it has a set or has ended.
    fn wait_for_set(&mut self, mut watcher: Option<&mut Watcher<'_>>) -> Result<Option<FrameSet>> {
        let mut files_are_late = false;
        loop {
            Deadline::never(&*self.interrupt).check()?;
            let Polled { poll, due } = match &self.hub {
                Some(hub) => hub.poll(&mut self.sync, files_are_late, &self.interrupt)?,
                None => Polled {
                    poll: self.sync.poll(),
                    due: None,
                },
            };
            let wanted = match poll {
                Poll::Set(set) => return Ok(Some(set)),
                Poll::End => return Ok(None),
                Poll::Waiting { input, .. } => input,
            };

            let deadline = Deadline::new(&*self.interrupt, due);
            match self.inputs[wanted].deliver(&mut self.sync, deadline, watcher.as_deref_mut()) {
                Ok(()) => {}
                // Beside live inputs, a set that is due goes without the input that is late.
                Err(error) if error.kind() == ErrorKind::Interrupted && due.is_some() => {
                    files_are_late = true;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

impl Iterator for Session {
    type Item = Result<FrameSet>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_watched(None).transpose()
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
