//! One live input's frames on their way to the synchronizer.

use std::collections::VecDeque;

use crate::Time;
use crate::sync::{Sample, Synchronizer};

/// The time between frames until that has been measured.
const DEFAULT_INTERVAL: Time = Time::from_millis(40);
/// The least time for which a silent input's last frame is held.
const MIN_HOLD: Time = Time::from_millis(1000);
/// The most frames that wait, whatever their times are.
const MAX_WAITING: usize = 1024;

/// The frames of a live input that have arrived, and what is known of those to come.
#[derive(Debug)]
pub(crate) struct LiveQueue<T> {
    /// The frames that the synchronizer does not have yet, with their times on this machine's
    /// clock.
    pub waiting: VecDeque<Sample<T>>,
    /// The usual time between frames.
    pub interval: Time,
    /// The input's offset, which is added to its frames' times on the timeline.
    pub shift: Time,
    /// Whether frames can be expected.
    pub connected: bool,
    /// Whether there will never be more.
    pub ended: bool,
    next_index: u64,
    /// The time on the timeline of the last frame that the synchronizer was given and still holds.
    last_fed: Option<Time>,
}

impl<T: Clone> LiveQueue<T> {
    pub(super) fn new() -> Self {
        Self {
            waiting: VecDeque::new(),
            interval: DEFAULT_INTERVAL,
            shift: Time::ZERO,
            connected: false,
            ended: false,
            next_index: 0,
            last_fed: None,
        }
    }

    /// How much longer its frames have to be kept because of the offset.
    pub(super) fn delay(&self) -> Time {
        self.shift.max(Time::ZERO)
    }

    /// Whether it is disconnected, has been silent for long, or has not begun.
    pub(super) fn is_away(&self) -> bool {
        !self.connected || self.last_fed.is_none()
    }

    pub(super) fn push(&mut self, time: Time, value: T) {
        let sample = Sample::new(self.next_index, time, value);
        self.waiting.push_back(sample);
        self.next_index += 1;
        self.connected = true;
    }

    /// Drops the frames before `time`, but for the last of them, which a set at `time` may show.
    pub(super) fn drop_older_than(&mut self, time: Time) {
        while self.waiting.get(1).is_some_and(|second| second.time < time)
            || self.waiting.len() > MAX_WAITING
        {
            self.waiting.pop_front();
        }
    }

    /// Pushes the frames that the pending set can use, and returns whether there were any. `zero`
    /// is this machine's time at 0 on the timeline.
    pub(super) fn feed(&mut self, sync: &mut Synchronizer<T>, input: usize, zero: Time) -> bool {
        let shift = self.shift;
        let on_timeline = |sample: &Sample<T>| sample.time - zero + shift;
        // A frame that the set does not wait for may still be newer than the one that it has.
        let is_wanted = |sync: &Synchronizer<T>, sample: &Sample<T>| {
            sync.needs(input) || sync.pending() >= Some(on_timeline(sample))
        };

        let mut has_fed = false;
        while let Some(mut sample) = self.waiting.pop_front_if(|next| is_wanted(sync, next)) {
            sample.time = on_timeline(&sample);

            // The next frame is not expected more than a quarter of an interval early. Promising
            // that saves a set from waiting to see it.
            let quarter_interval = self.interval.half().half();
            sync.advance(input, sample.time + self.interval - quarter_interval);

            self.last_fed = Some(sample.time);
            sync.push(input, sample);
            has_fed = true;
        }
        has_fed
    }

    /// Tells the synchronizer that the input ends an interval after its last frame.
    pub(super) fn finish(&self, sync: &mut Synchronizer<T>, input: usize) {
        sync.finish(input, self.last_fed.unwrap_or_default() + self.interval);
    }

    /// Takes the last frame back once it has been held for too long, so that the input shows as
    /// missing and not as frozen.
    pub(super) fn forget_if_silent(&mut self, sync: &mut Synchronizer<T>, input: usize) {
        let (Some(last_fed), Some(pending)) = (self.last_fed, sync.pending()) else {
            return;
        };

        // A slow camera may skip a frame or two, and a tolerance allows frames of that age.
        let three_intervals = self.interval + self.interval + self.interval;
        let tolerance = sync.rules().tolerance.unwrap_or_default();
        let max_hold = MIN_HOLD.max(three_intervals).max(tolerance);

        if pending - last_fed > max_hold {
            log::debug!("input {input} has had no frame since {last_fed}, and counts as missing");
            self.last_fed = None;
            sync.clear_input(input);
        }
    }
}
