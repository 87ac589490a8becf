//! Any set at once, on the caller's own thread.
//!
//! Pairing needs only stamps. So on opening, the synchronizer is run over the inputs' indexes, and
//! its choices are kept as a [`Plan`]. A request then reads just the frames that the plan names.

mod opening;
mod plan;

use std::fmt;

pub(super) use self::opening::open;
use self::plan::Plan;
use super::open_input::Choice;
use super::{Frame, FrameSet, SavedIndex, Session};
use crate::input::InputInfo;
use crate::input::deadline::{Cancel, Deadline};
use crate::sync::{Rules, Set, Slot};
use crate::{ClockMap, Error, Result, Time, Workload};

/// Open inputs that give any of their sets, equal to those of a [`Session`] with the same settings.
///
/// Sets are counted by their *position* in that session's run, from 0. That is also their number,
/// unless the rules leave sets out.
///
/// It starts no thread, and decodes only the frames that an answer depends on. Frames that are
/// asked for together, or one after another, share their decoding. Where a session would warn of a
/// damaged frame and go on, the request fails. Later requests are not affected by any failure.
///
/// ```
/// use syncview::Session;
///
/// let inputs = Session::builder().input("media/left.mp4").input("media/right.mp4");
/// let mut recording = inputs.open_recording()?;
/// let last = recording.get(recording.len() - 1)?;
/// println!("the last set is at {}", last.time);
/// # Ok::<(), syncview::Error>(())
/// ```
///
/// Methods that take an input's number panic if there is no such input, as indexing does.
pub struct Recording {
    /// Its inputs are read directly, and its synchronizer only holds the rules.
    session: Session,
    plan: Plan,
    is_cancelled: Box<dyn Fn() -> bool + Send>,
}

impl<F: Fn() -> bool> Cancel for F {
    fn is_cancelled(&self) -> bool {
        self()
    }
}

impl Recording {
    fn new(session: Session, first_wanted: u64) -> Result<Self> {
        let plan = Plan::new(&session, first_wanted)?;
        log::debug!("the recording has {} sets", plan.len());
        Ok(Self {
            session,
            plan,
            is_cancelled: Box::new(|| false),
        })
    }

    /// How many sets there are.
    pub fn len(&self) -> usize {
        self.plan.len()
    }

    /// Whether there is no set.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The inputs, in order.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &InputInfo> + Clone {
        self.session.inputs()
    }

    /// The rules in force, with every default filled in.
    pub fn rules(&self) -> &Rules {
        self.session.rules()
    }

    /// An input's offset and drift.
    pub fn clock(&self, input: usize) -> ClockMap {
        self.session.clock(input)
    }

    /// As [`Session::workload`].
    pub fn workload(&self) -> Workload {
        self.session.workload()
    }

    /// As [`Session::tensor_shape`].
    pub fn tensor_shape(&self, input: usize) -> Option<Vec<usize>> {
        self.session.tensor_shape(input)
    }

    /// As [`Session::saved_index`].
    pub fn saved_index(&self) -> SavedIndex {
        self.session.saved_index()
    }

    /// Has requests ask this function now and then, and fail as
    /// [`Interrupted`](crate::ErrorKind::Interrupted) if it returns true. It is for callers that
    /// have no other thread to set [the flag](super::SessionBuilder::interrupt) from.
    pub fn interrupt_when(&mut self, is_cancelled: impl Fn() -> bool + Send + 'static) {
        self.is_cancelled = Box::new(is_cancelled);
    }

    /// The position of the set with this number, if there is one.
    pub fn position_of(&self, number: u64) -> Option<usize> {
        self.plan.position_of(number)
    }

    /// The position of the last set at or before `time`, if there is one.
    pub fn position_at(&self, time: Time) -> Option<usize> {
        self.plan.position_at(time)
    }

    /// A set without its contents: which frames it has, and in what states. Nothing is read.
    pub fn outline(&self, position: usize) -> Result<Set<()>> {
        self.check(position)?;
        let inputs = 0..self.session.inputs.len();
        let slots = inputs.map(|input| self.slot(position, input, Some(())));
        Ok(self.plan.set(position, slots.collect()))
    }

    /// The set at this position.
    pub fn get(&mut self, position: usize) -> Result<FrameSet> {
        let mut sets = self.get_many(&[position])?;
        Ok(sets.remove(0))
    }

    /// The sets at these positions, which may come in any order and be repeated.
    pub fn get_many(&mut self, positions: &[usize]) -> Result<Vec<FrameSet>> {
        let mut slots_by_input = Vec::new();
        for input in 0..self.session.inputs.len() {
            slots_by_input.push(self.slots(input, positions)?.into_iter());
        }
        let mut sets = Vec::new();
        for &position in positions {
            let slots = slots_by_input.iter_mut().filter_map(Iterator::next);
            sets.push(self.plan.set(position, slots.collect()));
        }
        Ok(sets)
    }

    /// One input's part of the sets at these positions. The other inputs are not read.
    pub fn slots(&mut self, input: usize, positions: &[usize]) -> Result<Vec<Slot<Frame>>> {
        let mut in_order = positions.to_vec();
        in_order.sort_unstable();
        in_order.dedup();
        if let Some(&last) = in_order.last() {
            self.check(last)?;
        }
        in_order.retain(|&position| self.plan.choice(position, input).is_some());

        let choice_at = |&position: &usize| self.plan.choice(position, input);
        let choices: Vec<Choice> = in_order.iter().filter_map(choice_at).collect();
        let interrupt = &self.session.interrupt;
        let is_cancelled = || interrupt.is_cancelled() || (self.is_cancelled)();
        let frames = self.session.inputs[input].pick(&choices, Deadline::never(&is_cancelled))?;

        let mut slots = Vec::new();
        for &position in positions {
            let place = in_order.binary_search(&position).ok();
            slots.push(self.slot(position, input, place.map(|place| frames[place].clone())));
        }
        Ok(slots)
    }

    fn slot<T>(&self, position: usize, input: usize, value: Option<T>) -> Slot<T> {
        let placement = &self.session.inputs[input].details.placement;
        self.plan.slot(position, input, placement, value)
    }

    fn check(&self, position: usize) -> Result<()> {
        let count = self.len();
        if position >= count {
            return Err(Error::usage(format!(
                "there is no set at position {position}; the recording has {count}, counted from 0"
            )));
        }
        Ok(())
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording")
            .field("session", &self.session)
            .field("sets", &self.len())
            .finish()
    }
}
