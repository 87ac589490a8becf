//! Sets in which no sample is used twice: the tightest groups, as ROS's ApproximateTime finds them with no age penalty.
//!
//! The first samples of all inputs make the first candidate, and the latest of them is the pivot, which the set has to
//! contain. The earliest sample is then passed over again and again. A tighter group replaces the candidate, and the
//! search ends when no later group with the pivot in it can be tighter.

use super::lane::Lane;
use crate::Time;

#[derive(Debug, Clone, Copy)]
struct Candidate {
    start: Time,
    end: Time,
    pivot: usize,
    pivot_time: Time,
}

/// The candidate's members are the first samples of the lanes.
#[derive(Debug, Default)]
pub(super) struct Search {
    /// How many samples of each lane have been passed over since the candidate was made.
    passed: Vec<usize>,
    candidate: Option<Candidate>,
    /// The input that was last needed. The next one needed is usually not before it.
    needed: usize,
}

pub(super) enum Outcome {
    /// The lanes' first samples are a set, whose latest is at this time.
    Found(Time),
    Needs(usize),
    End,
}

impl Search {
    pub fn needs<T>(&self, input: usize, lane: &Lane<T>) -> bool {
        !lane.has_ended()
            && lane
                .time_at(self.passed.get(input).copied().unwrap_or(0))
                .is_none()
    }

    pub fn run<T>(&mut self, lanes: &mut [Lane<T>], tolerance: Option<Time>) -> Outcome {
        self.passed.resize(lanes.len(), 0);
        if let Some(input) =
            (self.needed..lanes.len()).find(|&input| self.needs(input, &lanes[input]))
        {
            self.needed = input;
            return Outcome::Needs(input);
        }
        self.needed = 0;
        loop {
            let (mut start, mut end) = ((Time::MAX, 0), (-Time::MAX, 0));
            for (input, lane) in lanes.iter().enumerate() {
                match lane.time_at(self.passed[input]) {
                    Some(time) => (start, end) = (start.min((time, input)), end.max((time, input))),
                    None if !lane.has_ended() => return Outcome::Needs(input),
                    None => return self.settle(),
                }
            }
            let too_wide = self.candidate.is_none()
                && tolerance.is_some_and(|tolerance| end.0 - start.0 > tolerance);
            match lanes.get_mut(start.1) {
                None => return Outcome::End,
                Some(lane) if too_wide || start.0 < Time::ZERO => {
                    lane.retire();
                    continue;
                }
                Some(_) => {}
            }
            let first = Candidate {
                start: start.0,
                end: end.0,
                pivot: end.1,
                pivot_time: end.0,
            };
            let best = self.candidate.get_or_insert(first);
            if end.0 - start.0 < best.end - best.start {
                (best.start, best.end) = (start.0, end.0);
                for (lane, passed) in lanes.iter_mut().zip(&mut self.passed) {
                    (0..std::mem::take(passed)).for_each(|_| lane.retire());
                }
            }
            self.passed[start.1] += 1;
            if start.1 == best.pivot || end.0 - best.end >= best.pivot_time - best.start {
                return self.settle();
            }
        }
    }

    fn settle(&mut self) -> Outcome {
        self.passed.fill(0);
        self.candidate
            .take()
            .map_or(Outcome::End, |best| Outcome::Found(best.end))
    }
}
