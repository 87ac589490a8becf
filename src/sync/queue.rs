//! What the synchronizer knows about one input.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Rules, Sample, Slot, State, Tally};
use crate::Time;

/// Before any other time.
const EARLIEST: Time = Time::from_nanos(i64::MIN);

/// Whether a set at `time` comes after a last sample that is `shown` for these times.
///
/// The end of N frames is just where set N would be, so rounded timestamps could put it on either
/// side. To neither add a set nor lose one, half the last sample is taken off the end, or half a
/// set interval if that is less.
fn is_past(shown: Range<Time>, time: Time, half_interval: Time) -> bool {
    let margin = (shown.end - shown.start).half().min(half_interval);
    time > shown.start.max(shown.end - margin)
}

/// The samples of one input that a set may still take.
///
/// A set at some time chooses between just two of them: the latest at or before that time, and the
/// one after it. [`prune`](Self::prune) drops all that are older, so these are the first two.
///
/// A sample's *position* counts the samples that were pushed before it. Unlike its index, which is
/// the caller's to choose, the position is sure to tell two samples apart.
#[derive(Debug)]
pub(super) struct SampleQueue<T> {
    /// In time order.
    samples: VecDeque<Sample<T>>,
    /// The position of the first of them.
    first_position: u64,
    /// The position of the sample that a set last took, whether or not that set was handed out.
    last_taken: Option<u64>,
    /// The position of the sample that was last handed out.
    last_handed_out: Option<u64>,
    /// No further sample will come before this time.
    watermark: Time,
    /// Until when the last sample lasts, once the input has finished.
    end: Option<Time>,
    tally: Tally,
    /// Whether each sample is for just the sets from its time up to its own end, whatever the match
    /// rule and the tolerance.
    pub holds_labels: bool,
}

impl<T> SampleQueue<T> {
    pub fn new() -> Self {
        Self {
            samples: VecDeque::new(),
            first_position: 0,
            last_taken: None,
            last_handed_out: None,
            watermark: EARLIEST,
            end: None,
            tally: Tally::default(),
            holds_labels: false,
        }
    }

    /// Forgets everything but the tally, and what kind of samples it holds.
    pub fn clear(&mut self) {
        *self = Self {
            tally: self.tally,
            holds_labels: self.holds_labels,
            ..Self::new()
        };
    }

    pub fn push(&mut self, mut sample: Sample<T>) {
        // Every rule relies on the order, so a sample that breaks it is moved up.
        sample.time = sample.time.max(self.last_time());
        self.samples.push_back(sample);
        self.end = None;
    }

    /// Counts samples that were never pushed as if they had been pushed and dropped.
    #[cfg(feature = "ffmpeg")]
    pub fn pass_over(&mut self, count: u64) {
        self.first_position += count;
    }

    pub fn advance(&mut self, watermark: Time) {
        self.watermark = self.watermark.max(watermark);
    }

    pub fn finish(&mut self, end: Time) {
        self.end = Some(end);
    }

    /// Whether the last sample has been pushed. Sets may not have reached it yet.
    pub fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    #[cfg(feature = "ffmpeg")]
    pub fn len(&self) -> usize {
        self.samples.len()
    }

    pub fn time_at(&self, index: usize) -> Option<Time> {
        self.samples.get(index).map(|sample| sample.time)
    }

    fn last_time(&self) -> Time {
        self.samples.back().map_or(EARLIEST, |sample| sample.time)
    }

    pub fn drop_first(&mut self) {
        self.samples.pop_front();
        self.first_position += 1;
    }

    /// Drops the samples that no set at or after `time` can take. Afterwards only the first can be
    /// at or before `time`.
    pub fn prune(&mut self, time: Time) {
        while self.time_at(1).is_some_and(|second| second <= time) {
            self.drop_first();
        }
    }

    /// For a leading input: brings the first sample that has not led a set yet to the front.
    pub fn next_to_lead(&mut self) -> Option<&Sample<T>> {
        while self.last_taken >= Some(self.first_position) {
            // The last sample stays, since the next is put in order by its time.
            if self.samples.len() < 2 {
                return None;
            }
            self.drop_first();
        }
        self.samples.front()
    }

    /// For a leading input: moves past the first sample, whose set would be before the span.
    pub fn skip_lead(&mut self) {
        self.last_taken = Some(self.first_position);
    }

    /// How long before `time` the latest sample at or before it is, if there is one.
    fn age_at(&self, time: Time) -> Option<Time> {
        let first = self.samples.front()?;
        (first.time <= time).then(|| time - first.time)
    }

    /// Whether nothing that may still arrive can change this input's slot at `time`.
    pub fn is_settled(&self, time: Time, rules: &Rules, half_interval: Time) -> bool {
        if self.has_ended() || self.last_time() > time {
            return true;
        }
        // The next sample comes at the watermark at the earliest, which may be too late to go in.
        self.watermark > time
            && self.watermark - time >= rules.look_ahead(self.age_at(time), half_interval)
    }

    /// Whether the input is over at `time`.
    pub fn is_over(&self, time: Time, half_interval: Time) -> bool {
        let Some(end) = self.end else {
            return false;
        };
        // A watermark promised that the input runs until then, and sets may have relied on that.
        if self.watermark > time {
            return false;
        }
        if self.samples.is_empty() {
            return true;
        }
        if self.holds_labels {
            return time >= end;
        }

        is_past(self.last_time()..end, time, half_interval)
    }

    /// Whether the input is between two clips at `time`. The queue must have been pruned for that.
    pub fn is_pausing(&self, time: Time, half_interval: Time) -> bool {
        let shown = |first: &Sample<T>| Some(first.time..first.end?);
        let shown = self.samples.front().and_then(shown);
        shown.is_some_and(|shown| is_past(shown, time, half_interval))
    }

    /// The index of the sample for a set at `time`, or `None` if the input has not begun or
    /// pauses. The queue must have been pruned for that time.
    pub fn choose(&self, time: Time, rules: &Rules, half_interval: Time) -> Option<usize> {
        if self.holds_labels {
            let first = self.samples.front()?;
            return (first.time <= time && Some(time) < first.end).then_some(0);
        }
        let age = self.age_at(time);
        let next_index = if age.is_some() { 1 } else { 0 };
        // After a pause, an input begins as it does at first.
        let age = age.filter(|_| !self.is_pausing(time, half_interval));

        if let Some(next_time) = self.time_at(next_index)
            && next_time - time < rules.look_ahead(age, half_interval)
        {
            return Some(next_index);
        }
        age.is_some().then_some(0)
    }

    /// For an input that has no sample for the set at `time`: the earliest time at which it may
    /// have one, which is [`Time::MAX`] if it never will. The queue must be pruned and settled.
    ///
    /// `tolerance` is the farthest that a sample may be ahead of a set and still count.
    pub fn missing_until(
        &self,
        time: Time,
        rules: &Rules,
        half_interval: Time,
        tolerance: Option<Time>,
    ) -> Time {
        // An earlier sample only grows older, so it takes the next one to end the gap.
        let has_begun = self.age_at(time).is_some();
        let next_time = match self.time_at(usize::from(has_begun)) {
            Some(next_time) => next_time,
            None if self.has_ended() => return Time::MAX,
            None => self.watermark,
        };
        if self.holds_labels {
            return next_time;
        }
        let greatest_age = has_begun.then_some(Time::MAX);
        let look_ahead = rules.look_ahead(greatest_age, half_interval);
        next_time - look_ahead.min(tolerance.unwrap_or(Time::MAX))
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }

    /// Adds the slot that was taken last to the tally.
    pub fn add_to_tally(&mut self, slot: &Slot<T>) {
        let tally = &mut self.tally;
        match slot.state {
            State::Fresh => tally.fresh += 1,
            State::Held => tally.held += 1,
            State::Ended => tally.ended += 1,
            State::Missing => {
                tally.missing += 1;
                return;
            }
        }

        // Past the end, the skew only says how long ago that was. So it does of a label's start.
        let is_error = slot.state != State::Ended && !self.holds_labels;
        if is_error && slot.skew.abs() > tally.worst_skew.abs() {
            tally.worst_skew = slot.skew;
        }

        if let (Some(position), Some(previous)) = (self.last_taken, self.last_handed_out) {
            tally.skipped += position.saturating_sub(previous + 1);
        }
        self.last_handed_out = self.last_taken;
    }
}

impl<T: Clone> SampleQueue<T> {
    /// The slot that the sample at `index` fills in a set at `time`. The sample stays in the queue,
    /// since the next set may hold it.
    pub fn take(
        &mut self,
        index: usize,
        time: Time,
        rules: &Rules,
        half_interval: Time,
    ) -> Slot<T> {
        let sample = &self.samples[index];
        let skew = sample.time - time;
        if !self.holds_labels && rules.tolerance.is_some_and(|limit| skew.abs() > limit) {
            return Slot::MISSING;
        }

        let state = if self.is_over(time, half_interval) {
            State::Ended
        } else {
            self.fresh_or_held(index)
        };
        self.last_taken = Some(self.first_position + index as u64);
        Slot {
            state,
            sample: Some(sample.clone()),
            skew,
        }
    }

    /// The slot that the first sample fills in a set at `time`. No other set can take that sample.
    pub fn take_first_once(&mut self, time: Time) -> Slot<T> {
        let sample = self.samples[0].clone();
        let state = self.fresh_or_held(0);
        self.last_taken = Some(self.first_position);
        self.drop_first();
        Slot {
            state,
            skew: sample.time - time,
            sample: Some(sample),
        }
    }

    fn fresh_or_held(&self, index: usize) -> State {
        if self.last_taken == Some(self.first_position + index as u64) {
            State::Held
        } else {
            State::Fresh
        }
    }
}
