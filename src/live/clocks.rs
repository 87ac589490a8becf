//! Live inputs' frames on this machine's clock: by capture time among those whose clocks agree, else by arrival.

use super::LiveClock;
use super::tracker::Tracker;
use crate::Time;

/// When a frame was stamped, arrived and was captured, each by its own clock.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Timing {
    pub stamp: Time,
    pub arrival: Time,
    pub capture: Option<Time>,
}

/// Inputs whose capture clocks agree, and what takes those to this machine's.
#[derive(Debug, Clone, Copy)]
struct Group {
    shift: Time,
    /// A capture time and the shift from then on. Changes are announced ahead, so that all members make them alike.
    next: Option<(Time, Time)>,
}

#[derive(Debug, Clone, Default)]
struct Member {
    tracker: Tracker,
    group: Option<usize>,
    /// Its last frame's place by arrival, and that less its capture time.
    seen: Time,
    lag: Time,
}

#[derive(Debug)]
pub(crate) struct Clocks {
    members: Vec<Member>,
    groups: Vec<Group>,
    /// Capture clocks are taken to agree if their lags are closer than this.
    reach: Time,
    /// Shifts change in steps of this, so that frames keep their place between sets.
    pub step: Time,
}

impl Clocks {
    pub fn new(inputs: usize, latency: Time) -> Self {
        let groups = vec![
            Group {
                shift: Time::ZERO,
                next: None
            };
            inputs
        ];
        let (reach, step) = (latency + Time::from_millis(1000), Time::from_millis(40));
        Self {
            members: vec![Member::default(); inputs],
            groups,
            reach,
            step,
        }
    }

    fn others_in(&self, group: usize, input: usize) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .enumerate()
            .filter(move |(other, it)| *other != input && it.group == Some(group))
            .map(|it| it.1)
    }

    /// A capture clock that disagrees with the other inputs' is no better than none.
    pub fn clock(&self, input: usize) -> LiveClock {
        let others_have_one = self
            .members
            .iter()
            .filter(|member| member.group.is_some())
            .count()
            > 1;
        match self.members[input].group {
            Some(group) if !others_have_one || self.others_in(group, input).next().is_some() => {
                LiveClock::Capture
            }
            _ => LiveClock::Arrival,
        }
    }

    /// The seconds that pass here for each that the source stamps.
    pub fn pace(&self, input: usize) -> f64 {
        self.members[input].tracker.pace()
    }

    pub fn place(
        &mut self,
        input: usize,
        Timing {
            stamp,
            arrival,
            capture,
        }: Timing,
    ) -> Time {
        let member = &mut self.members[input];
        member.seen = Time::from_secs_f64(
            member
                .tracker
                .place(stamp.as_secs_f64(), arrival.as_secs_f64()),
        );
        // Between two sender reports, capture times are the stamps, so they are only as good as those.
        let allowed = if member.group.is_some() { 0.05 } else { 0.02 };
        let Some(capture) = capture.filter(|_| (member.tracker.pace() - 1.0).abs() < allowed)
        else {
            member.group = None;
            return member.seen;
        };
        member.lag = member.seen - capture;
        let (seen, lag, own) = (member.seen, member.lag, member.group);
        let agrees = |&group: &usize| (self.groups[group].shift - lag).abs() < self.reach;
        let has_others = |&group: &usize| self.others_in(group, input).next().is_some();
        let joined = (0..self.groups.len())
            .filter(agrees)
            .find(has_others)
            .or(own.filter(agrees));
        let number = joined
            .or((0..self.groups.len()).find(|group| !has_others(group)))
            .unwrap_or(input);
        self.members[input].group = Some(number);

        let running = self
            .others_in(number, input)
            .filter(|other| seen - other.seen < self.reach);
        let least = running.map(|other| other.lag).fold(lag, Time::min);
        let group = &mut self.groups[number];
        if joined.is_none() {
            *group = Group {
                shift: lag,
                next: None,
            };
        }
        if let Some((_, shift)) = group.next.take_if(|(from, _)| capture > *from + self.reach) {
            group.shift = shift;
        }
        let steps = (least - group.shift).as_nanos() / self.step.as_nanos();
        if steps != 0 && group.next.is_none() {
            group.next = Some((
                seen - least + self.step,
                group.shift + Time::from_nanos(steps * self.step.as_nanos()),
            ));
        }
        let shift = group
            .next
            .filter(|(from, _)| capture >= *from)
            .map_or(group.shift, |(_, shift)| shift);
        if self.clock(input) == LiveClock::Capture {
            capture + shift
        } else {
            seen
        }
    }
}
