//! Inputs that are known in full, and a driver that feeds them to a synchronizer.

use std::ops::Range;

use fastrand::Rng;

use super::ms;
use crate::sync::{Cadence, Match, Poll, Rules, Sample, Set, Span, State, Synchronizer};
use crate::{Rate, Time};

#[derive(Debug, Clone)]
pub struct TestInput {
    pub times: Vec<Time>,
    pub end: Time,
}

impl TestInput {
    pub fn new(millis: impl IntoIterator<Item = i64>, end_millis: i64) -> Self {
        Self {
            times: millis.into_iter().map(ms).collect(),
            end: ms(end_millis),
        }
    }

    /// It may be empty, begin before 0, repeat a time or pause.
    fn random(rng: &mut Rng) -> Self {
        let mut time = random_time(rng, -30..40);
        let usual_limit = rng.i64(2..16);

        let mut times = Vec::new();
        for _ in 0..rng.usize(0..25) {
            let limit = if one_in(rng, 12) { 40 } else { usual_limit };
            time = time + random_time(rng, 0..limit);
            times.push(time);
        }
        Self {
            times,
            end: time + random_time(rng, 0..12),
        }
    }
}

/// A whole number of steps of 5 ms, so that ties and exact hits are common.
fn random_time(rng: &mut Rng, steps: Range<i64>) -> Time {
    ms(5 * rng.i64(steps))
}

fn one_in(rng: &mut Rng, chances: u8) -> bool {
    rng.u8(..chances) == 0
}

/// What the tests compare of a set.
#[derive(Debug, PartialEq)]
pub struct SetSummary {
    pub number: u64,
    pub time: Time,
    /// Each input's state, and the index of its sample.
    pub slots: Vec<(State, Option<usize>)>,
}

impl SetSummary {
    fn of(set: &Set<()>) -> Self {
        let mut slots = Vec::new();
        for slot in &set.slots {
            let index = slot.sample.as_ref().map(|sample| sample.index as usize);
            slots.push((slot.state, index));
        }
        Self {
            number: set.number,
            time: set.time,
            slots,
        }
    }
}

/// Which input is fed when the synchronizer waits.
#[derive(Clone, Copy)]
pub enum Arrival {
    /// The one that it asks for.
    OnDemand,
    /// Any.
    Shuffled,
}

pub struct Scenario {
    pub inputs: Vec<TestInput>,
    pub rules: Rules,
}

impl Scenario {
    /// Up to four inputs, at a fixed rate or led by one of them, under any rules but a latency.
    pub fn random(rng: &mut Rng) -> Self {
        let input_count = rng.usize(1..5);
        let inputs = (0..input_count).map(|_| TestInput::random(rng)).collect();

        let rate = Rate::new(rng.choice([10, 20, 25, 30, 50]).unwrap(), 1).unwrap();
        let input = rng.usize(..input_count);
        let cadences = [Cadence::Rate(rate), Cadence::Lead { input, rate }];
        let match_rules = [Match::Display, Match::Nearest, Match::Previous];

        let mut rules = Rules::new(rng.choice(cadences).unwrap());
        rules.matching = rng.choice(match_rules).unwrap();
        rules.complete = one_in(rng, 4);
        if one_in(rng, 3) {
            rules.tolerance = Some(random_time(rng, 0..12));
        }
        if one_in(rng, 4) {
            rules.span = Span::Overlap;
        }
        if one_in(rng, 2) {
            rules.start = random_time(rng, 0..100);
            rules.end = rules.start + ms(rng.i64(0..600));
        }
        Self { inputs, rules }
    }

    /// Feeds the inputs to a synchronizer, with true watermarks now and then, and gives its sets.
    pub fn run(&self, arrival: Arrival, rng: &mut Rng) -> Vec<SetSummary> {
        let mut sync = Synchronizer::new(self.inputs.len(), self.rules);
        // An input's end counts as one more after its samples.
        let mut fed_counts = vec![0; self.inputs.len()];
        let mut sets = Vec::new();

        loop {
            let needed = match sync.poll() {
                Poll::Waiting { input, .. } => input,
                Poll::End => return sets,
                Poll::Set(set) => {
                    sets.push(SetSummary::of(&set));
                    continue;
                }
            };
            assert!(sync.needs(needed));
            let has_ended = fed_counts[needed] > self.inputs[needed].times.len();
            assert!(!has_ended, "it waits for an input that has ended");

            let input = match arrival {
                Arrival::OnDemand => needed,
                Arrival::Shuffled => rng.usize(..self.inputs.len()),
            };
            let index = fed_counts[input];
            match self.inputs[input].times.get(index) {
                Some(&time) if one_in(rng, 3) => {
                    sync.advance(input, time - random_time(rng, 0..3));
                    continue;
                }
                Some(&time) => sync.push(input, Sample::new(index as u64, time, ())),
                None => sync.finish(input, self.inputs[input].end),
            }
            fed_counts[input] += 1;
        }
    }
}
