//! What the synchronizer knows about one input.

use std::collections::VecDeque;

use super::{Rules, Sample, Slot, State, Tally};
use crate::Time;

const NEVER: Time = Time::from_nanos(i64::MIN);

#[derive(Debug)]
pub(super) struct Lane<T> {
    /// In time order. Only the first can be at or before the pending set, once [`Lane::prune`] has run.
    queue: VecDeque<Sample<T>>,
    /// The queue's position among all samples pushed, which tells samples apart whatever their indexes are.
    pub retired: u64,
    /// The position of the sample that a set last chose.
    chosen: Option<u64>,
    /// The position of the sample that was last handed out.
    counted: Option<u64>,
    /// No sample will come before this time.
    watermark: Time,
    end: Option<Time>,
    pub tally: Tally,
}

impl<T> Lane<T> {
    pub fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            retired: 0,
            chosen: None,
            counted: None,
            watermark: NEVER,
            end: None,
            tally: Tally::default(),
        }
    }

    /// Forgets everything but the tally.
    pub fn clear(&mut self) {
        *self = Self {
            tally: self.tally,
            ..Self::new()
        };
    }

    pub fn push(&mut self, mut sample: Sample<T>) {
        sample.time = sample.time.max(self.last_time());
        self.queue.push_back(sample);
        self.end = None;
    }

    pub fn advance(&mut self, watermark: Time) {
        self.watermark = self.watermark.max(watermark);
    }

    pub fn finish(&mut self, end: Time) {
        self.end = Some(end);
    }

    pub fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    fn last_time(&self) -> Time {
        self.queue.back().map_or(NEVER, |sample| sample.time)
    }

    /// Drops the samples that no set at or after `time` can take.
    pub fn prune(&mut self, time: Time) {
        while self.queue.get(1).is_some_and(|next| next.time <= time) {
            self.retire();
        }
    }

    pub fn time_at(&self, at: usize) -> Option<Time> {
        self.queue.get(at).map(|sample| sample.time)
    }

    #[cfg(any(test, feature = "ffmpeg"))]
    pub fn held(&self) -> usize {
        self.queue.len()
    }

    pub fn retire(&mut self) {
        self.queue.pop_front();
        self.retired += 1;
    }

    /// The first sample that has not led a set yet.
    pub fn next_to_lead(&mut self) -> Option<&Sample<T>> {
        while self.chosen.is_some_and(|chosen| chosen >= self.retired) {
            if self.queue.len() < 2 {
                return None;
            }
            self.retire();
        }
        self.queue.front()
    }

    fn behind(&self, time: Time) -> Option<Time> {
        self.queue
            .front()
            .filter(|first| first.time <= time)
            .map(|first| time - first.time)
    }

    /// Whether nothing that may still arrive can change this input's slot at `time`.
    pub fn is_settled(&self, time: Time, rules: &Rules, half_interval: Time) -> bool {
        self.has_ended()
            || self.last_time() > time
            || (self.watermark > time
                && self.watermark - time >= rules.reach(self.behind(time), half_interval))
    }

    /// Whether the input is over at `time`. Up to half a sample, or half a set interval if that is less, is taken off
    /// its end, so that rounded timestamps neither add a set nor lose one.
    pub fn is_over(&self, time: Time, half_interval: Time) -> bool {
        let Some(end) = self.end else { return false };
        if self.watermark > time {
            return false;
        }
        let last = self.last_time();
        self.queue.is_empty() || time > last.max(end - (end - last).half().min(half_interval))
    }

    /// Where in the queue the sample for a set at `time` is, unless the input has not begun.
    pub fn choose(&self, time: Time, rules: &Rules, half_interval: Time) -> Option<usize> {
        let behind = self.behind(time);
        let next = usize::from(behind.is_some());
        let ahead = self
            .queue
            .get(next)
            .is_some_and(|next| next.time - time < rules.reach(behind, half_interval));
        if ahead { Some(next) } else { behind.map(|_| 0) }
    }

    /// Puts the sample at `at` in the queue into a set at `time`.
    pub fn take(
        &mut self,
        at: Option<usize>,
        time: Time,
        over: bool,
        tolerance: Option<Time>,
    ) -> Slot<T>
    where
        T: Clone,
    {
        let Some(at) = at else { return Slot::MISSING };
        let sample = &self.queue[at];
        let skew = sample.time - time;
        if tolerance.is_some_and(|tolerance| skew.abs() > tolerance) {
            return Slot::MISSING;
        }
        let position = Some(self.retired + at as u64);
        let state = match (over, self.chosen == position) {
            (true, _) => State::Ended,
            (false, true) => State::Held,
            (false, false) => State::Fresh,
        };
        self.chosen = position;
        Slot {
            state,
            sample: Some(sample.clone()),
            skew,
        }
    }

    /// Moves past the sample that would have led a set outside the span.
    pub fn pass_lead(&mut self) {
        self.chosen = Some(self.retired);
    }

    /// Adds the slot last taken to the tally.
    pub fn count(&mut self, slot: &Slot<T>) {
        let tally = &mut self.tally;
        *match slot.state {
            State::Fresh => &mut tally.fresh,
            State::Held => &mut tally.held,
            State::Ended => &mut tally.ended,
            State::Missing => &mut tally.missing,
        } += 1;
        if slot.state == State::Missing {
            return;
        }
        if slot.state != State::Ended && slot.skew.abs() > tally.worst_skew.abs() {
            tally.worst_skew = slot.skew;
        }
        if let (Some(now), Some(before)) = (self.chosen, self.counted) {
            tally.skipped += now.saturating_sub(before + 1);
        }
        self.counted = self.chosen;
    }
}
