//! The synchronizer against an oracle that sees every sample at once, and in simulated time.

use super::*;
use crate::Rate;

fn ms(millis: i64) -> Time {
    Time::from_millis(millis)
}

fn at_rate(rate: u32) -> Rules {
    Rules::new(Cadence::Rate(Rate::new(rate, 1).unwrap()))
}

#[derive(Debug, Clone)]
struct Stream {
    times: Vec<i64>,
    end: i64,
}

/// A set's number, time, and each input's state and sample index.
type Row = (u64, i64, Vec<(State, Option<u64>)>);

fn row(set: &Set<()>) -> Row {
    let slots = set
        .slots
        .iter()
        .map(|slot| (slot.state, slot.sample.as_ref().map(|sample| sample.index)));
    (set.number, set.time.as_nanos(), slots.collect())
}

/// The documented rules, spelled out with no thought for cost.
fn oracle(streams: &[Stream], rules: &Rules) -> Vec<Row> {
    let half = rules.cadence.rate().interval().as_nanos() / 2;
    let tolerance = rules.tolerance.map(Time::as_nanos);
    let (lead, ticks): (_, Vec<i64>) = match rules.cadence {
        Cadence::Rate(rate) => (None, (0..400).map(|n| rate.time_of(n).as_nanos()).collect()),
        Cadence::Lead { input, .. } => (Some(input), streams[input].times.clone()),
        Cadence::Unique { .. } => unreachable!("it has its own test"),
    };
    let mut used = std::collections::HashSet::new();
    let mut rows = Vec::new();
    for (number, &t) in ticks.iter().enumerate() {
        let pick = |(input, Stream { times, .. }): (usize, &Stream)| {
            let before = times.iter().rposition(|&time| time <= t);
            let Some(after) = times.iter().position(|&time| time > t) else {
                return if lead == Some(input) {
                    Some(number)
                } else {
                    before
                };
            };
            let ahead = times[after] - t;
            let closer = before.is_none_or(|before| ahead < t - times[before]);
            let early = match rules.matching {
                _ if lead == Some(input) => return Some(number),
                Match::Previous => false,
                Match::Display => closer && ahead < half,
                Match::Nearest => {
                    closer && (before.is_some() || ahead < half || Some(ahead) <= tolerance)
                }
            };
            if early { Some(after) } else { before }
        };
        let runs = |s: &Stream| {
            s.times
                .last()
                .is_some_and(|&last| t <= s.end - half.min((s.end - last) / 2))
        };
        let picks: Vec<_> = streams.iter().enumerate().map(pick).collect();
        let in_span = match rules.span {
            Span::All => streams.iter().any(runs),
            Span::Overlap => streams.iter().all(runs) && picks.iter().all(Option::is_some),
        };
        if t < 0 || !in_span {
            continue;
        }
        let slot = |(input, pick): (usize, Option<usize>)| {
            let near = |&n: &usize| {
                tolerance.is_none_or(|limit| (streams[input].times[n] - t).abs() <= limit)
            };
            match pick.filter(near) {
                None => (State::Missing, None),
                Some(n) if !runs(&streams[input]) => (State::Ended, Some(n as u64)),
                Some(n) => (
                    if used.insert((input, n)) {
                        State::Fresh
                    } else {
                        State::Held
                    },
                    Some(n as u64),
                ),
            }
        };
        let slots: Vec<_> = picks.into_iter().enumerate().map(slot).collect();
        let wanted = (rules.start.as_nanos()..rules.end.as_nanos()).contains(&t);
        if wanted && !(rules.complete && slots.iter().any(|slot| slot.1.is_none())) {
            rows.push((number as u64, t, slots));
        }
    }
    rows
}

/// Times are multiples of 5 ms, so ties and exact hits are common.
fn scenario(rng: &mut fastrand::Rng) -> (Vec<Stream>, Rules) {
    let step = |rng: &mut fastrand::Rng, range: std::ops::Range<i64>| rng.i64(range) * 5_000_000;
    let streams: Vec<_> = (0..rng.usize(1..5))
        .map(|_| {
            let (mut time, pace) = (step(rng, -30..40), rng.i64(2..16));
            let mut times = Vec::new();
            for _ in 0..rng.usize(0..25) {
                time += if rng.u8(..12) == 0 {
                    step(rng, 0..40)
                } else {
                    step(rng, 0..pace)
                };
                times.push(time);
            }
            Stream {
                times,
                end: time + step(rng, 0..12),
            }
        })
        .collect();
    let rate = Rate::new([10, 20, 25, 30, 50][rng.usize(..5)], 1).unwrap();
    let lead = Cadence::Lead {
        input: rng.usize(..streams.len()),
        rate,
    };
    let mut rules = Rules::new(if rng.bool() {
        Cadence::Rate(rate)
    } else {
        lead
    });
    rules.matching = [Match::Display, Match::Nearest, Match::Previous][rng.usize(..3)];
    rules.tolerance = (rng.u8(..3) == 0).then(|| ms(rng.i64(0..12) * 5));
    rules.complete = rng.u8(..4) == 0;
    rules.span = if rng.u8(..4) == 0 {
        Span::Overlap
    } else {
        Span::All
    };
    if rng.bool() {
        rules.start = ms(rng.i64(0..100) * 5);
        rules.end = rules.start + ms(rng.i64(0..600));
    }
    (streams, rules)
}

/// Feeds the streams in the order that `next` picks, with true watermarks now and then.
fn drive(
    streams: &[Stream],
    rules: Rules,
    rng: &mut fastrand::Rng,
    mut next: impl FnMut(&mut fastrand::Rng, usize) -> usize,
) -> Vec<Row> {
    let mut sync = Synchronizer::new(streams.len(), rules);
    let mut fed = vec![0; streams.len()];
    let mut rows = Vec::new();
    loop {
        match sync.poll() {
            Poll::Set(set) => rows.push(row(&set)),
            Poll::End => return rows,
            Poll::Waiting { input: needed, .. } => {
                assert!(
                    sync.needs(needed) && fed[needed] <= streams[needed].times.len(),
                    "waits for an ended input"
                );
                let input = next(rng, needed);
                match streams[input]
                    .times
                    .get(fed[input])
                    .map(|&time| Time::from_nanos(time))
                {
                    Some(time) if rng.u8(..3) == 0 => {
                        sync.advance(input, time - ms(rng.i64(0..3) * 5));
                        continue;
                    }
                    Some(time) => sync.push(input, Sample::new(fed[input] as u64, time, ())),
                    None => sync.finish(input, Time::from_nanos(streams[input].end)),
                }
                fed[input] += 1;
            }
        }
    }
}

#[test]
fn sets_are_the_oracles_in_every_arrival_order() {
    let mut sets = 0;
    for seed in 0..5000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (streams, rules) = scenario(&mut rng);
        let expected = oracle(&streams, &rules);
        sets += expected.len();
        assert_eq!(
            drive(&streams, rules, &mut rng, |_, needed| needed),
            expected,
            "seed {seed}, on demand"
        );
        for _ in 0..3 {
            let shuffled = drive(&streams, rules, &mut rng, |rng, _| {
                rng.usize(..streams.len())
            });
            assert_eq!(shuffled, expected, "seed {seed}, shuffled");
        }
    }
    assert!(sets > 30_000, "the scenarios made only {sets} sets");
}

#[test]
fn n_frames_give_n_sets_however_the_container_rounds() {
    for (over, under) in [(24_000, 1001), (30, 1), (60_000, 1001), (144, 1)] {
        let rate = Rate::new(over, under).unwrap();
        for count in 1..80 {
            for round in [f64::floor, f64::round, f64::ceil] {
                let stamp = |n| round(rate.time_of(n).as_secs_f64() * 1e3) as i64 * 1_000_000;
                let stream = Stream {
                    times: (0..count).map(stamp).collect(),
                    end: stamp(count - 1) + stamp(1),
                };
                let rules = Rules::new(Cadence::Rate(rate));
                let rows = drive(
                    &[stream],
                    rules,
                    &mut fastrand::Rng::with_seed(0),
                    |_, needed| needed,
                );
                let frames: Vec<_> = rows.into_iter().map(|row| row.2[0]).collect();
                assert_eq!(
                    frames,
                    (0..count as u64)
                        .map(|n| (State::Fresh, Some(n)))
                        .collect::<Vec<_>>()
                );
            }
        }
    }
}

#[test]
fn feeding_on_demand_keeps_two_samples_an_input() {
    let value = std::rc::Rc::new(());
    let mut sync = Synchronizer::new(2, at_rate(1));
    let mut next = [0, 3_600_000];
    for _ in 0..20_000 {
        if let Poll::Waiting { input, .. } = sync.poll() {
            sync.push(input, Sample::new(0, ms(next[input]), value.clone()));
            next[input] += 5;
        }
        assert!(std::rc::Rc::strong_count(&value) <= 1 + 2 * 2);
    }
    assert!(sync.tally(0).fresh > 90);
}

#[test]
fn a_late_input_is_held_at_the_deadline_then_missing_then_taken_back() {
    let mut sync = Synchronizer::new(
        2,
        Rules {
            latency: Some(ms(30)),
            tolerance: Some(ms(150)),
            ..at_rate(10)
        },
    );
    let mut states = Vec::new();
    for n in 0..6 {
        let alive = !(1..4).contains(&n);
        for input in 0..1 + usize::from(alive) {
            sync.push(input, Sample::new(n, ms(100 * n as i64), ()));
            sync.advance(input, ms(100 * n as i64 + 50));
        }
        if !alive {
            let deadline = ms(100 * n as i64 + 30);
            sync.timeout(deadline - Time::NANOSECOND);
            assert_eq!(
                sync.poll(),
                Poll::Waiting {
                    input: 1,
                    deadline: Some(deadline)
                }
            );
            sync.timeout(deadline);
        }
        let Poll::Set(set) = sync.poll() else {
            panic!("set {n} did not leave")
        };
        assert_eq!(set.slots[0].state, State::Fresh);
        states.push(set.slots[1].state);
    }
    assert_eq!(
        states,
        [
            State::Fresh,
            State::Held,
            State::Missing,
            State::Missing,
            State::Fresh,
            State::Fresh
        ]
    );
}

#[test]
fn tallies_count_states_skips_and_the_worst_skew() {
    let mut sync = Synchronizer::new(2, at_rate(10));
    (0..10).for_each(|n| sync.push(0, Sample::new(n, ms(50 * n as i64), ())));
    sync.finish(0, ms(500));
    sync.push(1, Sample::new(0, ms(110), ()));
    sync.finish(1, ms(310));
    while matches!(sync.poll(), Poll::Set(_)) {}
    assert_eq!(
        sync.tally(0),
        Tally {
            fresh: 5,
            skipped: 4,
            ..Tally::default()
        }
    );
    assert_eq!(
        sync.tally(1),
        Tally {
            fresh: 1,
            held: 1,
            ended: 2,
            missing: 1,
            skipped: 0,
            worst_skew: ms(-90)
        }
    );
}

#[test]
fn unique_sets_use_no_sample_twice_never_cross_and_are_the_tightest() {
    let mut sets = 0;
    for seed in 0..3000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut streams, rules) = scenario(&mut rng);
        streams.iter_mut().for_each(|stream| stream.times.dedup());
        let rules = Rules {
            tolerance: rules.tolerance,
            ..Rules::new(Cadence::Unique {
                rate: Rate::default(),
            })
        };
        let rows = drive(&streams, rules, &mut rng, |_, needed| needed);
        assert_eq!(
            drive(&streams, rules, &mut rng, |rng, _| rng
                .usize(..streams.len())),
            rows,
            "seed {seed}"
        );
        sets += rows.len();

        let mut unused: Vec<_> = streams
            .iter()
            .map(|stream| stream.times.partition_point(|&time| time < 0))
            .collect();
        for (_, time, slots) in rows {
            let chosen: Vec<_> = slots.iter().map(|slot| slot.1.unwrap() as usize).collect();
            assert!(
                chosen
                    .iter()
                    .zip(&unused)
                    .all(|(chosen, unused)| chosen >= unused),
                "seed {seed}"
            );
            let times = || {
                streams
                    .iter()
                    .zip(&chosen)
                    .map(|(stream, &n)| stream.times[n])
            };
            let spread = time - times().min().unwrap();
            assert!(
                times().max() == Some(time)
                    && rules
                        .tolerance
                        .is_none_or(|limit| spread <= limit.as_nanos()),
                "seed {seed}"
            );

            // No group that begins by the latest of the first unused samples is tighter.
            let left = || {
                streams
                    .iter()
                    .zip(&unused)
                    .map(|(stream, &first)| &stream.times[first..])
            };
            let pivot = left().map(|times| times[0]).max().unwrap();
            for &start in left().flatten().filter(|&&start| start <= pivot) {
                let ends: Option<Vec<_>> = left()
                    .map(|times| times.iter().find(|&&time| time >= start))
                    .collect();
                assert!(
                    ends.is_none_or(|ends| **ends.iter().max().unwrap() - start >= spread),
                    "seed {seed}"
                );
            }
            unused = chosen.iter().map(|chosen| chosen + 1).collect();
        }
    }
    assert!(sets > 8000, "the scenarios made only {sets} sets");
}

#[test]
fn unique_takes_the_nearest_of_a_faster_input_and_skips_what_has_no_partner() {
    let stream = |millis: &[i64]| Stream {
        times: millis.iter().map(|time| time * 1_000_000).collect(),
        end: 0,
    };
    let streams = [
        stream(&[10, 43, 500, 910]),
        stream(&[0, 9, 20, 30, 40, 50, 900, 911]),
    ];
    let rules = Rules {
        tolerance: Some(ms(20)),
        ..Rules::new(Cadence::Unique {
            rate: Rate::default(),
        })
    };
    let rows = drive(
        &streams,
        rules,
        &mut fastrand::Rng::with_seed(0),
        |_, needed| needed,
    );
    let groups: Vec<_> = rows
        .iter()
        .map(|(set, time, slots)| {
            (
                *set,
                time / 1_000_000,
                slots[0].1.unwrap(),
                slots[1].1.unwrap(),
            )
        })
        .collect();
    assert_eq!(groups, [(0, 10, 0, 1), (1, 43, 1, 4), (2, 911, 3, 7)]);
}
