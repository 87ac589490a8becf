//! The documented rules, spelled out with no thought for cost.

use std::collections::HashSet;

use super::scenario::{Scenario, SetSummary, TestInput};
use crate::Time;
use crate::sync::{Cadence, Match, Rules, Span, State};

/// At any rate, the random inputs are over before this many sets.
const MAX_SETS: i64 = 400;

/// The sets that a synchronizer has to make of a scenario.
pub fn sets(Scenario { inputs, rules }: &Scenario) -> Vec<SetSummary> {
    let set_times: Vec<Time> = match rules.cadence {
        Cadence::Rate(rate) => (0..MAX_SETS).map(|number| rate.time_of(number)).collect(),
        Cadence::Lead { input, .. } => inputs[input].times.clone(),
        Cadence::Unique { .. } => unreachable!("it has its own tests"),
    };

    let mut used = HashSet::new();
    let mut sets = Vec::new();
    for (number, time) in set_times.into_iter().enumerate() {
        let matched_index = |input: usize| match rules.cadence {
            Cadence::Lead { input: leader, .. } if leader == input => Some(number),
            _ => best_match(&inputs[input], time, rules),
        };
        let matches: Vec<Option<usize>> = (0..inputs.len()).map(matched_index).collect();

        let is_running = |input: &TestInput| runs_until(input, time, rules);
        let is_in_span = match rules.span {
            Span::All => inputs.iter().any(is_running),
            Span::Overlap => inputs.iter().all(is_running) && !matches.contains(&None),
        };
        if time < Time::ZERO || !is_in_span {
            continue;
        }

        let mut slots = Vec::new();
        for (input, index) in matches.into_iter().enumerate() {
            let is_in_tolerance = |index: &usize| {
                let distance = (inputs[input].times[*index] - time).abs();
                rules.tolerance.is_none_or(|limit| distance <= limit)
            };
            let index = index.filter(is_in_tolerance);
            let state = match index {
                None => State::Missing,
                Some(_) if !is_running(&inputs[input]) => State::Ended,
                Some(index) if used.insert((input, index)) => State::Fresh,
                Some(_) => State::Held,
            };
            slots.push((state, index));
        }

        // A set that is left out has used its samples all the same.
        let is_complete = !slots.contains(&(State::Missing, None));
        if (rules.start..rules.end).contains(&time) && (is_complete || !rules.complete) {
            sets.push(SetSummary {
                number: number as u64,
                time,
                slots,
            });
        }
    }
    sets
}

fn half_interval(rules: &Rules) -> Time {
    rules.cadence.rate().interval().half()
}

/// The index of the sample that the match rule gives a set at `time`.
fn best_match(input: &TestInput, time: Time, rules: &Rules) -> Option<usize> {
    let before = input.times.iter().rposition(|&sample| sample <= time);
    let Some(after) = input.times.iter().position(|&sample| sample > time) else {
        return before;
    };

    let ahead = input.times[after] - time;
    let is_closer = before.is_none_or(|before| ahead < time - input.times[before]);
    let is_imminent = ahead < half_interval(rules);
    let is_in_tolerance = rules.tolerance.is_some_and(|limit| ahead <= limit);
    let takes_after = match rules.matching {
        Match::Previous => false,
        Match::Display => is_closer && is_imminent,
        Match::Nearest => is_closer && (before.is_some() || is_imminent || is_in_tolerance),
    };
    if takes_after { Some(after) } else { before }
}

/// Whether an input has samples, and is not yet over at `time`.
fn runs_until(input: &TestInput, time: Time, rules: &Rules) -> bool {
    let Some(&last) = input.times.last() else {
        return false;
    };
    let margin = half_interval(rules).min((input.end - last).half());
    time <= input.end - margin
}
