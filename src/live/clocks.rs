//! Giving live inputs' frames their times on this machine's clock.
//!
//! Any frame can be placed by when it arrived, once a [`ClockTracker`] has taken the jitter out.
//! That leaves each input late by its own delay on the way, which cannot be seen from here.
//!
//! Some sources also say when each frame was captured. If their clocks agree, as they do under
//! NTP, capture times pair their frames exactly whatever the delays are. Such inputs form a
//! *group*, and one *shift* takes all their capture times to this machine's clock. The shift
//! follows the member that is delayed least, and so keeps up as the two clocks drift apart.

use super::LiveClock;
use super::tracker::ClockTracker;
use crate::Time;

/// How much more than the latency two inputs' lags may differ by if their clocks are to agree.
const AGREEMENT_MARGIN: Time = Time::from_millis(1000);
const DEFAULT_STEP: Time = Time::from_millis(40);

/// How far from 1 a source's pace may be for its capture times to come into use, and to stay in
/// use. The gap between the two keeps it from going back and forth.
const MAX_PACE_ERROR_TO_JOIN: f64 = 0.02;
const MAX_PACE_ERROR_TO_STAY: f64 = 0.05;

/// The times of one frame, each by its own clock.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FrameTimes {
    /// Its timestamp in the stream.
    pub stamp: Time,
    /// When it arrived, by this machine's clock.
    pub arrival: Time,
    /// When it was captured, by the source's time of day.
    pub capture: Option<Time>,
}

/// What is known of one input's clock.
#[derive(Debug, Clone, Default)]
struct InputClock {
    tracker: ClockTracker,
    /// The number of its group, if it has capture times that can be used.
    group: Option<usize>,
    /// Its last frame's time by arrival.
    last_arrival: Time,
    /// That time less the frame's capture time: its delay, plus the difference between the clocks.
    lag: Time,
}

/// Inputs whose capture clocks agree.
#[derive(Debug, Clone, Copy, Default)]
struct ClockGroup {
    /// What is added to a capture time to reach this machine's clock.
    shift: Time,
    change: Option<ShiftChange>,
}

/// A new shift. It is announced ahead, so that every member changes at the same frame however late
/// that arrives.
#[derive(Debug, Clone, Copy)]
struct ShiftChange {
    from_capture: Time,
    shift: Time,
}

impl ClockGroup {
    fn shift_at(&self, capture: Time) -> Time {
        match self.change {
            Some(change) if capture >= change.from_capture => change.shift,
            _ => self.shift,
        }
    }
}

/// The clocks of all inputs.
#[derive(Debug)]
pub(crate) struct Clocks {
    inputs: Vec<InputClock>,
    /// As many as there are inputs, so that there is always a free one for an input that is alone.
    groups: Vec<ClockGroup>,
    /// Capture clocks are taken to agree if their lags are closer than this.
    max_lag_difference: Time,
    /// Shifts change in steps of this, so that frames keep their place between sets.
    pub step: Time,
}

impl Clocks {
    pub fn new(input_count: usize, latency: Time) -> Self {
        Self {
            inputs: vec![InputClock::default(); input_count],
            groups: vec![ClockGroup::default(); input_count],
            max_lag_difference: latency + AGREEMENT_MARGIN,
            step: DEFAULT_STEP,
        }
    }

    /// What places an input's frames.
    pub fn clock(&self, input: usize) -> LiveClock {
        let Some(group) = self.inputs[input].group else {
            return LiveClock::Arrival;
        };

        // A capture clock that disagrees with all the other inputs' is no better than none.
        let with_capture_times = self.inputs.iter().filter(|clock| clock.group.is_some());
        if with_capture_times.count() == 1 || self.has_others(group, input) {
            LiveClock::Capture
        } else {
            LiveClock::Arrival
        }
    }

    /// The seconds that pass here for each that the source stamps.
    pub fn pace(&self, input: usize) -> f64 {
        self.inputs[input].tracker.pace()
    }

    /// The time on this machine's clock of an input's next frame.
    pub fn place(&mut self, input: usize, times: FrameTimes) -> Time {
        let clock = &mut self.inputs[input];
        let arrival_seconds = clock
            .tracker
            .place(times.stamp.as_secs_f64(), times.arrival.as_secs_f64());
        let arrival = Time::from_secs_f64(arrival_seconds);
        clock.last_arrival = arrival;

        // Between two sender reports, capture times are worked out from the stamps. So they are of
        // no use if the stamps run at the wrong pace.
        let max_pace_error = match clock.group {
            Some(_) => MAX_PACE_ERROR_TO_STAY,
            None => MAX_PACE_ERROR_TO_JOIN,
        };
        let pace = clock.tracker.pace();
        let has_true_pace = (pace - 1.0).abs() < max_pace_error;
        let Some(capture) = times.capture.filter(|_| has_true_pace) else {
            if clock.group.take().is_some() {
                log::debug!("input {input} has no usable capture times; its pace is {pace:.3}");
            }
            return arrival;
        };
        clock.lag = arrival - capture;

        let group = self.join_group(input);
        self.follow_least_lag(group, input, capture);
        match self.clock(input) {
            LiveClock::Capture => capture + self.groups[group].shift_at(capture),
            LiveClock::Arrival => arrival,
        }
    }

    /// The members of a group, apart from `input`.
    fn others_in(&self, group: usize, input: usize) -> impl Iterator<Item = &InputClock> {
        let numbered = self.inputs.iter().enumerate();
        numbered
            .filter(move |(other, clock)| *other != input && clock.group == Some(group))
            .map(|(_, clock)| clock)
    }

    fn has_others(&self, group: usize, input: usize) -> bool {
        self.others_in(group, input).next().is_some()
    }

    /// Puts an input in the group that its lag agrees with, and returns that group's number.
    fn join_group(&mut self, input: usize) -> usize {
        let InputClock { lag, group, .. } = self.inputs[input];
        let agrees =
            |group: &usize| (self.groups[*group].shift - lag).abs() < self.max_lag_difference;
        let has_others = |group: &usize| self.has_others(*group, input);
        let groups = 0..self.groups.len();

        // A group with other members comes before one in which it is alone.
        let shared = groups.clone().filter(agrees).find(has_others);
        let joined = match shared.or(group.filter(agrees)) {
            Some(joined) => joined,
            None => {
                let free = groups.clone().find(|group| !has_others(group));
                let free = free.unwrap_or(input);
                self.groups[free] = ClockGroup {
                    shift: lag,
                    change: None,
                };
                free
            }
        };

        if group != Some(joined) {
            log::debug!("input {input}'s capture times lag by {lag}, so it is in group {joined}");
        }
        self.inputs[input].group = Some(joined);
        joined
    }

    /// Moves a group's shift, by whole steps, towards the least lag among its members. `input` is
    /// the member whose frame has just arrived, and `capture` is that frame's capture time.
    fn follow_least_lag(&mut self, group: usize, input: usize, capture: Time) {
        let arrival = self.inputs[input].last_arrival;
        let mut least_lag = self.inputs[input].lag;
        for other in self.others_in(group, input) {
            // The lag of a member that has fallen silent is out of date.
            if arrival - other.last_arrival < self.max_lag_difference {
                least_lag = least_lag.min(other.lag);
            }
        }

        // A change is done with once even the latest member must be past it.
        let group = &mut self.groups[group];
        if let Some(change) = group.change
            && capture > change.from_capture + self.max_lag_difference
        {
            group.shift = change.shift;
            group.change = None;
        }

        let steps = (least_lag - group.shift).as_nanos() / self.step.as_nanos();
        if steps != 0 && group.change.is_none() {
            // No member has a frame from later than the one with the least lag has by now.
            let latest_capture = arrival - least_lag;
            log::debug!("the shift of input {input}'s capture times changes by {steps} steps");
            group.change = Some(ShiftChange {
                from_capture: latest_capture + self.step,
                shift: group.shift + Time::from_nanos(steps * self.step.as_nanos()),
            });
        }
    }
}
