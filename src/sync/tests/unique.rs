//! Sets in which no sample is used twice.

use fastrand::Rng;

use super::ms;
use super::scenario::{Arrival, Scenario, SetSummary, TestInput};
use crate::sync::{Cadence, Rules, State};
use crate::{Rate, Time};

fn unique_rules(tolerance: Option<Time>) -> Rules {
    let rate = Rate::default();
    Rules {
        tolerance,
        ..Rules::new(Cadence::Unique { rate })
    }
}

#[test]
fn sets_use_no_sample_twice_never_cross_and_are_the_tightest() {
    let mut set_count = 0;
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let mut scenario = Scenario::random(&mut rng);
        scenario.rules = unique_rules(scenario.rules.tolerance);
        for input in &mut scenario.inputs {
            input.times.dedup();
        }

        let sets = scenario.run(Arrival::OnDemand, &mut rng);
        let shuffled = scenario.run(Arrival::Shuffled, &mut rng);
        assert_eq!(shuffled, sets, "seed {seed}");

        assert_each_is_the_tightest(&scenario, &sets, seed);
        set_count += sets.len();
    }
    assert!(set_count > 8000, "there were only {set_count} sets");
}

fn assert_each_is_the_tightest(scenario: &Scenario, sets: &[SetSummary], seed: u64) {
    // The times of the samples that each input has left. Those before 0 are in no set.
    let mut unused: Vec<&[Time]> = Vec::new();
    for input in &scenario.inputs {
        let first = input.times.partition_point(|&time| time < Time::ZERO);
        unused.push(&input.times[first..]);
    }

    for set in sets {
        let least_spread = least_spread(&unused);

        let mut members = Vec::new();
        for (input, (_, index)) in set.slots.iter().enumerate() {
            let times = &scenario.inputs[input].times;
            let index = index.unwrap();
            assert!(unused[input].contains(&times[index]), "seed {seed}");
            members.push(times[index]);
            unused[input] = &times[index + 1..];
        }
        members.sort();
        assert_eq!(members.last(), Some(&set.time), "seed {seed}");

        let spread = set.time - members[0];
        let tolerance = scenario.rules.tolerance.unwrap_or(Time::MAX);
        assert!(spread <= tolerance, "seed {seed}");
        assert!(spread <= least_spread, "seed {seed}");
    }
}

/// The least spread of any group that begins by the pivot, the latest of the inputs' first samples.
fn least_spread(inputs: &[&[Time]]) -> Time {
    let pivot = inputs.iter().map(|times| times[0]).max().unwrap();

    let mut least = Time::MAX;
    for start in inputs.concat().into_iter().filter(|&start| start <= pivot) {
        let first_from_start = |times: &&[Time]| times.iter().copied().find(|&time| time >= start);
        let members: Option<Vec<Time>> = inputs.iter().map(first_from_start).collect();
        if let Some(members) = members {
            let end = members.into_iter().max().unwrap();
            least = least.min(end - start);
        }
    }
    least
}

#[test]
fn the_nearest_of_a_faster_input_is_taken_and_what_has_no_partner_is_skipped() {
    let slow = TestInput::new([10, 43, 500, 910], 0);
    let fast = TestInput::new([0, 9, 20, 30, 40, 50, 900, 911], 0);
    let scenario = Scenario {
        inputs: vec![slow, fast],
        rules: unique_rules(Some(ms(20))),
    };

    let sets = scenario.run(Arrival::OnDemand, &mut Rng::with_seed(0));

    // 10 goes with 9, 43 with 40 and 910 with 911. Nothing is within the tolerance of 500.
    let set = |number, millis, indexes: [usize; 2]| SetSummary {
        number,
        time: ms(millis),
        slots: indexes.map(|index| (State::Fresh, Some(index))).to_vec(),
    };
    let expected = [set(0, 10, [0, 1]), set(1, 43, [1, 4]), set(2, 911, [3, 7])];
    assert_eq!(sets, expected);
}
