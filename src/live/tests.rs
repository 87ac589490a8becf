//! Cameras and networks in simulated time. Each frame carries the moment at which it was truly taken.

use super::*;
use crate::Rate;
use crate::sync::{Set, State};

const LATENCY: f64 = 0.3;
const FRAME: f64 = 0.04;

fn seconds(seconds: f64) -> Time {
    Time::from_secs_f64(seconds)
}

/// What becomes of a camera's frame of some number: when it is taken, its stamp, its delay on the way unless it is
/// lost, and its capture time.
type Camera = Box<dyn FnMut(f64) -> (f64, f64, Option<f64>, Option<f64>)>;

/// One whose crystal is off by `ppm`, with up to `jitter` seconds of delay.
fn camera(seed: u64, ppm: f64, jitter: f64) -> Camera {
    let mut random = fastrand::Rng::with_seed(seed);
    let phase = random.f64() * FRAME;
    Box::new(move |n| {
        (
            phase + n * FRAME * (1.0 + ppm / 1e6),
            1000.0 * phase + n * FRAME,
            Some(jitter * random.f64()),
            None,
        )
    })
}

fn changed(
    mut camera: Camera,
    change: impl Fn(&mut (f64, f64, Option<f64>, Option<f64>)) + 'static,
) -> Camera {
    Box::new(move |n| {
        let mut frame = camera(n);
        change(&mut frame);
        frame
    })
}

struct Run {
    live: Live<f64>,
    /// The most frames of one input that were kept at once.
    most_kept: usize,
}

/// Calls `take` with each set and the time at which it left. It returns how long the consumer is then busy.
fn simulate(
    mut cameras: Vec<Camera>,
    until: f64,
    mut take: impl FnMut(&Set<f64>, f64) -> f64,
) -> Run {
    let mut rules = Rules::new(Cadence::Rate(Rate::new(25, 1).unwrap()));
    (rules.latency, rules.end) = (Some(seconds(LATENCY)), seconds(until));
    let (mut sync, mut live) = (
        Synchronizer::new(cameras.len(), rules),
        Live::new(&vec![true; cameras.len()], seconds(LATENCY)),
    );
    // Frames keep their order on the way.
    let mut next = |input: usize, (mut n, before): (f64, f64)| loop {
        n += 1.0;
        if let (taken, stamp, Some(delay), capture) = cameras[input](n) {
            let timing = Timing {
                stamp: seconds(stamp),
                arrival: seconds(before.max(taken + delay)),
                capture: capture.map(seconds),
            };
            return (n, timing, taken);
        }
    };
    let mut coming: Vec<_> = (0..live.queues.len())
        .map(|input| next(input, (-1.0, 0.0)))
        .collect();
    let (mut now, mut most_kept) = (Time::ZERO, 0);
    loop {
        while let Some(input) = (0..coming.len())
            .filter(|&it| coming[it].1.arrival <= now)
            .min_by_key(|&it| coming[it].1.arrival)
        {
            let (n, timing, taken) = coming[input];
            live.arrive(input, timing, taken);
            most_kept = most_kept
                .max(live.queues[input].as_ref().unwrap().waiting.len() + sync.held(input));
            coming[input] = next(input, (n, timing.arrival.as_secs_f64()));
        }
        match live.poll(&mut sync, now, false) {
            Poll::Set(set) => now = now + seconds(take(&set, now.as_secs_f64())),
            Poll::Waiting { deadline, .. } => {
                now = coming
                    .iter()
                    .map(|it| it.1.arrival)
                    .chain(deadline)
                    .min()
                    .unwrap()
            }
            Poll::End => return Run { live, most_kept },
        }
    }
}

/// How long before the set's time an input's frame was truly taken.
fn age(set: &Set<f64>, input: usize) -> f64 {
    set.time.as_secs_f64()
        - set.slots[input]
            .value()
            .unwrap_or_else(|| panic!("{set:?}"))
}

#[test]
fn a_day_of_drift_and_jitter_keeps_skew_under_a_frame_with_bounded_queues() {
    let (mut sets, mut worst, mut longest) = (0, 0.0_f64, 0.0_f64);
    let run = simulate(
        vec![camera(1, 200.0, 0.03), camera(2, -200.0, 0.03)],
        86_400.0,
        |set, now| {
            sets += 1;
            longest = longest.max(now - set.time.as_secs_f64());
            worst = if now > 5.0 {
                worst.max(age(set, 0).abs()).max(age(set, 1).abs())
            } else {
                0.0
            };
            0.0
        },
    );
    assert_eq!((sets, run.live.lost), (25 * 86_400, 0));
    assert!(
        worst < 0.7 * FRAME && longest < 0.12 && run.most_kept <= 6,
        "{worst} {longest} {}",
        run.most_kept
    );
}

#[test]
fn a_camera_that_stamps_25_and_delivers_21_or_changes_its_pace_stays_aligned() {
    let slow = camera(2, 190_476.0, 0.02);
    let at_dusk = changed(camera(3, 0.0, 0.02), |frame| {
        frame.0 += (frame.0 - 60.0).max(0.0) * 0.19
    });
    let run = simulate(
        vec![camera(1, 0.0, 0.02), slow, at_dusk],
        180.0,
        |set, now| {
            assert!(now < 4.0 || age(set, 1).abs() < FRAME, "{set:?}");
            assert!(
                now < 4.0
                    || age(set, 2).abs()
                        < if (60.0..66.0).contains(&now) {
                            0.35
                        } else {
                            FRAME
                        },
                "{set:?}"
            );
            0.0
        },
    );
    assert!((1..3).all(|input| (run.live.clocks.pace(input) - 1.19).abs() < 0.002));
}

#[test]
fn a_camera_that_is_several_times_slower_than_it_stamps_for_a_while_is_followed() {
    for pace in [1.67, 2.5, 5.0] {
        let slow = changed(camera(2, 0.0, 0.02), move |frame| {
            frame.0 += frame.0.min(30.0 / pace) * (pace - 1.0)
        });
        let run = simulate(vec![camera(1, 0.0, 0.02), slow], 70.0, |set, now| {
            let is_settled = (10.0..29.0).contains(&now) || now > 55.0;
            assert!(
                !is_settled || age(set, 1).abs() < pace * FRAME,
                "{pace}: {set:?}"
            );
            0.0
        });
        assert!((run.live.clocks.pace(1) - 1.0).abs() < 0.01, "{pace}");
    }
}

#[test]
fn a_clock_that_jumps_either_way_is_followed_at_once() {
    let jumping = changed(camera(2, 50.0, 0.01), |frame| {
        frame.1 += [0.0, -500.0, 90_000.0, 90_000.5][frame.0 as usize / 10 % 4]
    });
    simulate(vec![camera(1, 0.0, 0.01), jumping], 50.0, |set, now| {
        assert!(now < 1.0 || age(set, 1).abs() < FRAME, "{set:?}");
        0.0
    });
}

#[test]
fn a_silent_camera_is_held_then_missing_and_delays_no_set_past_its_deadline() {
    let dying = changed(camera(2, 0.0, 0.01), |frame| {
        frame.2 = frame
            .2
            .filter(|_| (3.0..10.0).contains(&frame.0) || frame.0 > 20.0)
    });
    let mut states = Vec::new();
    simulate(vec![camera(1, 0.0, 0.01), dying], 30.0, |set, now| {
        let (time, state) = (set.time.as_secs_f64(), set.slots[1].state);
        assert!(
            now - time < LATENCY + 1e-6 && (time < 0.1 || set.slots[0].state != State::Missing),
            "{set:?} at {now}"
        );
        // Once it is missing, it is not waited for.
        assert!(
            !(12.0..19.0).contains(&time) || now - time < 0.08,
            "{set:?} at {now}"
        );
        states.push((state, time.round()));
        0.0
    });
    states.dedup_by_key(|(state, _)| *state);
    assert_eq!(
        states,
        [
            (State::Missing, 0.0),
            (State::Fresh, 3.0),
            (State::Held, 10.0),
            (State::Missing, 11.0),
            (State::Fresh, 20.0)
        ]
    );
}

#[test]
fn a_hold_up_on_the_way_does_not_move_the_clock() {
    let held_up = changed(camera(2, 0.0, 0.01), |frame| {
        frame.2 = frame.2.map(|it| {
            if (10.0..12.0).contains(&frame.0) {
                12.0 - frame.0
            } else {
                it
            }
        })
    });
    simulate(vec![camera(1, 0.0, 0.01), held_up], 40.0, |set, now| {
        assert!(
            now < 1.0 || (10.0..12.5).contains(&now) || age(set, 1).abs() < 0.7 * FRAME,
            "{set:?}"
        );
        0.0
    });
}

#[test]
fn capture_times_pair_exactly_whatever_the_delay_and_a_clock_that_disagrees_is_not_used() {
    // The cameras' common clock runs 100 ppm fast of this machine's.
    let synced = |seed: u64, delay: f64, error: f64| -> Camera {
        let mut random = fastrand::Rng::with_seed(seed);
        Box::new(move |n| {
            (
                n * FRAME * 0.9999,
                n * FRAME,
                Some(delay + 0.02 * random.f64()),
                Some(1.7e6 + error + n * FRAME),
            )
        })
    };
    let run = simulate(
        vec![
            synced(1, 0.15, 0.0),
            synced(2, 0.0, 0.0),
            synced(3, 0.0, 40.0),
        ],
        3600.0,
        |set, now| {
            assert!(
                now < 4.0
                    || (age(set, 0) == age(set, 1)
                        && age(set, 1).abs() < 2.0 * FRAME
                        && age(set, 2).abs() < FRAME),
                "{set:?}"
            );
            0.0
        },
    );
    assert_eq!(
        [0, 1, 2].map(|input| run.live.clocks.clock(input)),
        [LiveClock::Capture, LiveClock::Capture, LiveClock::Arrival]
    );
}

#[test]
fn a_slow_consumer_loses_the_oldest_sets_counted_and_nothing_piles_up() {
    let mut taken = 0;
    let run = simulate(
        vec![camera(1, 0.0, 0.01), camera(2, 0.0, 0.01)],
        600.0,
        |set, now| {
            taken += 1;
            assert!(
                now - set.time.as_secs_f64() < LATENCY + 0.501
                    && (now < 1.0 || age(set, 1).abs() < FRAME),
                "{set:?} at {now}"
            );
            if taken == 100 { 30.0 } else { 0.1 }
        },
    );
    assert!(
        taken + run.live.lost == 25 * 600 && taken < 6000 && run.most_kept < 25,
        "{taken} {} {}",
        run.live.lost,
        run.most_kept
    );
}
