//! The synchronizer against an oracle that sees every sample at once, and in simulated time.

mod oracle;
mod scenario;
mod unique;

use std::rc::Rc;

use fastrand::Rng;
use scenario::{Arrival, Scenario, TestInput};

use super::{Cadence, Match, Poll, Rules, Sample, Span, State, Synchronizer, Tally};
use crate::{Rate, Time};

fn ms(millis: i64) -> Time {
    Time::from_millis(millis)
}

/// The default rules, with this many sets a second.
fn at_rate(rate: u32) -> Rules {
    Rules::new(Cadence::Rate(Rate::new(rate, 1).unwrap()))
}

#[test]
fn sets_are_the_oracles_in_every_arrival_order() {
    let mut set_count = 0;
    for seed in 0..5000 {
        let mut rng = Rng::with_seed(seed);
        let scenario = Scenario::random(&mut rng);
        let expected = oracle::sets(&scenario);
        set_count += expected.len();

        let on_demand = scenario.run(Arrival::OnDemand, &mut rng);
        assert_eq!(on_demand, expected, "seed {seed}, on demand");
        for _ in 0..3 {
            let shuffled = scenario.run(Arrival::Shuffled, &mut rng);
            assert_eq!(shuffled, expected, "seed {seed}, shuffled");
        }
    }
    assert!(set_count > 30_000, "there were only {set_count} sets");
}

#[test]
fn the_modules_example_has_the_states_that_it_says() {
    let example = TestInput::new([70, 205, 390], 460);
    let longer = TestInput::new([0], 600);
    let scenario = Scenario {
        inputs: vec![example, longer],
        rules: at_rate(10),
    };

    let sets = scenario.run(Arrival::OnDemand, &mut Rng::with_seed(0));
    let slots: Vec<_> = sets.iter().map(|set| set.slots[0]).collect();
    let expected = [
        (State::Missing, None),
        (State::Fresh, Some(0)),
        (State::Fresh, Some(1)),
        (State::Held, Some(1)),
        (State::Fresh, Some(2)),
        (State::Ended, Some(2)),
    ];
    assert_eq!(slots, expected);
}

#[test]
fn n_frames_give_n_sets_however_the_container_rounds() {
    for rate in ["24000/1001", "30", "60000/1001", "144"] {
        for frame_count in 1..80 {
            for round in [f64::floor, f64::round, f64::ceil] {
                assert_each_frame_is_used_once(rate.parse().unwrap(), frame_count, round);
            }
        }
    }
}

/// Makes sets at a video's own rate, from timestamps that were rounded to milliseconds.
fn assert_each_frame_is_used_once(rate: Rate, frame_count: i64, round: fn(f64) -> f64) {
    let millis = |frame| round(rate.time_of(frame).as_secs_f64() * 1e3) as i64;
    let end = millis(frame_count - 1) + millis(1);
    let scenario = Scenario {
        inputs: vec![TestInput::new((0..frame_count).map(millis), end)],
        rules: Rules::new(Cadence::Rate(rate)),
    };

    let sets = scenario.run(Arrival::OnDemand, &mut Rng::with_seed(0));
    let slots: Vec<_> = sets.iter().map(|set| set.slots[0]).collect();
    let fresh = |frame| (State::Fresh, Some(frame));
    let expected: Vec<_> = (0..frame_count as usize).map(fresh).collect();
    assert_eq!(slots, expected, "{frame_count} frames at {rate}");
}

#[test]
fn sets_that_are_left_out_take_no_time_however_many_they_are() {
    // In milliseconds, a date on a clock that counts from 1970.
    const LATE: i64 = 1_700_000_000_000;
    let early = TestInput::new([0, 100], 200);
    let late = TestInput::new([LATE, LATE + 100], LATE + 200);
    let pausing = TestInput::new([0, LATE], LATE + 100);

    let complete = Rules {
        complete: true,
        ..at_rate(10)
    };
    let strict = Rules {
        tolerance: Some(ms(10)),
        ..complete
    };
    let overlap = Rules {
        span: Span::Overlap,
        ..at_rate(10)
    };

    for (inputs, rules, expected_millis) in [
        ([&early, &late], complete, vec![LATE, LATE + 100]),
        ([&early, &late], strict, vec![]),
        ([&early, &pausing], strict, vec![0]),
        ([&pausing, &pausing], strict, vec![0, LATE]),
        ([&late, &late], overlap, vec![LATE, LATE + 100]),
    ] {
        for matching in [Match::Display, Match::Nearest, Match::Previous] {
            let scenario = Scenario {
                inputs: inputs.map(TestInput::clone).to_vec(),
                rules: Rules { matching, ..rules },
            };
            let sets = scenario.run(Arrival::OnDemand, &mut Rng::with_seed(0));
            let millis = sets.iter().map(|set| set.time.as_nanos() / 1_000_000);
            assert_eq!(Vec::from_iter(millis), expected_millis, "{rules:?}");
        }
    }
}

#[test]
fn feeding_on_demand_keeps_two_samples_an_input() {
    // Every sample shares this value, so its count of references says how many are kept.
    let value = Rc::new(());
    let mut sync = Synchronizer::new(2, at_rate(1));

    // Both inputs have 200 samples a set, and the second begins an hour late.
    let mut next_millis = [0, 3_600_000];
    for _ in 0..20_000 {
        if let Poll::Waiting { input, .. } = sync.poll() {
            sync.push(input, Sample::new(0, ms(next_millis[input]), value.clone()));
            next_millis[input] += 5;
        }
        let kept = Rc::strong_count(&value) - 1;
        assert!(kept <= 2 * 2);
    }
    assert!(sync.tally(0).fresh > 90);
}

#[test]
fn a_late_input_is_held_at_the_deadline_then_missing_then_taken_back() {
    use State::{Fresh, Held, Missing};

    let latency = ms(30);
    let rules = Rules {
        latency: Some(latency),
        tolerance: Some(ms(150)),
        ..at_rate(10)
    };
    let mut sync = Synchronizer::new(2, rules);

    // Both inputs have a sample at each set, except that input 1 is silent for sets 1 to 3.
    let mut states = Vec::new();
    for number in 0..6 {
        let time = ms(100 * number as i64);
        let mut deliver = |input| {
            sync.push(input, Sample::new(number, time, ()));
            sync.advance(input, time + ms(50));
        };
        deliver(0);

        if (1..=3).contains(&number) {
            let deadline = time + latency;
            sync.timeout(deadline - Time::NANOSECOND);
            let waiting = Poll::Waiting {
                input: 1,
                deadline: Some(deadline),
            };
            assert_eq!(sync.poll(), waiting);
            sync.timeout(deadline);
        } else {
            deliver(1);
        }

        let Poll::Set(set) = sync.poll() else {
            panic!("set {number} was not handed out");
        };
        assert_eq!(set.slots[0].state, Fresh);
        states.push(set.slots[1].state);
    }

    // Its last sample is within the tolerance for one more set.
    assert_eq!(states, [Fresh, Held, Missing, Missing, Fresh, Fresh]);
}

#[test]
fn tallies_count_states_skips_and_the_worst_skew() {
    // There are five sets. Input 0 has two samples for each, and input 1 has one in all.
    let mut sync = Synchronizer::new(2, at_rate(10));
    for index in 0..10 {
        sync.push(0, Sample::new(index, ms(50 * index as i64), ()));
    }
    sync.finish(0, ms(500));
    sync.push(1, Sample::new(0, ms(110), ()));
    sync.finish(1, ms(310));

    while matches!(sync.poll(), Poll::Set(_)) {}

    let every_other = Tally {
        fresh: 5,
        skipped: 4,
        ..Tally::default()
    };
    assert_eq!(sync.tally(0), every_other);

    // The worst skew is that of the set at 200 ms, which holds the sample.
    let single = Tally {
        missing: 1,
        fresh: 1,
        held: 1,
        ended: 2,
        skipped: 0,
        worst_skew: ms(-90),
    };
    assert_eq!(sync.tally(1), single);
}
