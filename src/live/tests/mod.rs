//! Drift, jitter and dropouts in simulated time.
//!
//! Each frame carries the moment at which it was truly taken, so a set shows how well it was made.
//! Most tests allow the first few seconds for the clocks to be measured.

mod simulation;

use fastrand::Rng;
use simulation::{Camera, CameraFrame, FRAME, LATENCY, RATE, Simulation};

use super::{LiveClock, MAX_BACKLOG};
use crate::sync::{Set, State};

/// How far from the set's time an input's frame was truly taken.
#[track_caller]
fn true_skew(set: &Set<f64>, input: usize) -> f64 {
    let Some(taken) = set.slots[input].value() else {
        panic!("input {input} is missing from {set:?}");
    };
    (taken - set.time.as_secs_f64()).abs()
}

/// How long after its time a set was handed out, if that was just now.
fn waited(simulation: &Simulation, set: &Set<f64>) -> f64 {
    simulation.now() - set.time.as_secs_f64()
}

#[test]
fn a_day_of_drift_and_jitter_keeps_skew_under_a_frame_with_bounded_queues() {
    const DAY: u32 = 86_400;

    let slow = Camera::drifting(1, 200.0, 0.03);
    let fast = Camera::drifting(2, -200.0, 0.03);
    let mut simulation = Simulation::new(vec![slow, fast], DAY.into());

    let mut set_count = 0;
    while let Some(set) = simulation.next_set() {
        set_count += 1;
        assert!(waited(&simulation, &set) < 3.0 * FRAME, "{set:?}");
        if simulation.now() > 5.0 {
            assert!(true_skew(&set, 0) < 0.7 * FRAME, "{set:?}");
            assert!(true_skew(&set, 1) < 0.7 * FRAME, "{set:?}");
        }
    }

    assert_eq!(set_count, RATE * DAY);
    assert_eq!(simulation.live.lost, 0);
    assert!(simulation.max_kept <= 6, "{}", simulation.max_kept);
}

#[test]
fn a_camera_that_stamps_25_and_delivers_21_or_changes_its_pace_stays_aligned() {
    // Both end up at a pace of 25 / 21. The second slows down after a minute, as at dusk.
    const PACE: f64 = 1.19;
    let always_slow = Camera::drifting(2, 190_476.0, 0.02);
    let slowing = Camera::steady(3, 0.02).with(|frame| {
        frame.taken += (frame.taken - 60.0).max(0.0) * (PACE - 1.0);
    });
    let cameras = vec![Camera::steady(1, 0.02), always_slow, slowing];
    let mut simulation = Simulation::new(cameras, 180.0);

    while let Some(set) = simulation.next_set() {
        let now = simulation.now();
        if now >= 4.0 {
            let is_adapting = (60.0..66.0).contains(&now);
            let max_skew = if is_adapting { 0.35 } else { FRAME };
            assert!(true_skew(&set, 1) < FRAME, "{set:?}");
            assert!(true_skew(&set, 2) < max_skew, "{set:?}");
        }
    }

    for input in [1, 2] {
        assert!((simulation.live.clocks.pace(input) - PACE).abs() < 0.002);
    }
}

#[test]
fn a_camera_that_is_several_times_slower_than_it_stamps_for_a_while_is_followed() {
    for pace in [1.67, 2.5, 5.0] {
        // It is slow for the first 30 seconds.
        let slow = Camera::steady(2, 0.02).with(move |frame| {
            frame.taken += frame.taken.min(30.0 / pace) * (pace - 1.0);
        });
        let mut simulation = Simulation::new(vec![Camera::steady(1, 0.02), slow], 70.0);

        while let Some(set) = simulation.next_set() {
            let now = simulation.now();
            let has_adapted = (10.0..29.0).contains(&now) || now > 55.0;
            if has_adapted {
                assert!(true_skew(&set, 1) < pace * FRAME, "{pace}: {set:?}");
            }
        }
        let last_pace = simulation.live.clocks.pace(1);
        assert!((last_pace - 1.0).abs() < 0.01, "{pace}: {last_pace}");
    }
}

#[test]
fn a_clock_that_jumps_either_way_is_followed_at_once() {
    // Every ten seconds, its stamps take the next of these errors.
    const ERRORS: [f64; 4] = [0.0, -500.0, 90_000.0, 90_000.5];
    let jumping = Camera::drifting(2, 50.0, 0.01).with(|frame| {
        frame.stamp += ERRORS[frame.taken as usize / 10 % ERRORS.len()];
    });
    let mut simulation = Simulation::new(vec![Camera::steady(1, 0.01), jumping], 50.0);

    while let Some(set) = simulation.next_set() {
        if simulation.now() >= 1.0 {
            assert!(true_skew(&set, 1) < FRAME, "{set:?}");
        }
    }
    assert!(simulation.now() > 49.0);
}

#[test]
fn a_silent_camera_is_held_then_missing_and_delays_no_set_past_its_deadline() {
    let unreliable = Camera::steady(2, 0.01).with(|frame| {
        let is_working = (3.0..10.0).contains(&frame.taken) || frame.taken > 20.0;
        if !is_working {
            frame.delay = None;
        }
    });
    let mut simulation = Simulation::new(vec![Camera::steady(1, 0.01), unreliable], 30.0);

    let mut states = Vec::new();
    while let Some(set) = simulation.next_set() {
        let time = set.time.as_secs_f64();
        states.push((set.slots[1].state, time.round()));

        // Once it is missing, it is not waited for.
        let is_missing = (12.0..19.0).contains(&time);
        let max_wait = if is_missing {
            2.0 * FRAME
        } else {
            LATENCY + 1e-6
        };
        assert!(waited(&simulation, &set) < max_wait, "{set:?}");
        if time >= 0.1 {
            assert_ne!(set.slots[0].state, State::Missing, "{set:?}");
        }
    }

    // Each state, and the second at which it begins.
    states.dedup_by_key(|(state, _)| *state);
    let expected = [
        (State::Missing, 0.0),
        (State::Fresh, 3.0),
        (State::Held, 10.0),
        (State::Missing, 11.0),
        (State::Fresh, 20.0),
    ];
    assert_eq!(states, expected);
}

#[test]
fn a_hold_up_on_the_way_does_not_move_the_clock() {
    // The frames of two seconds all arrive at the end of them.
    let held_up = Camera::steady(2, 0.01).with(|frame| {
        if (10.0..12.0).contains(&frame.taken) {
            frame.delay = Some(12.0 - frame.taken);
        }
    });
    let mut simulation = Simulation::new(vec![Camera::steady(1, 0.01), held_up], 40.0);

    while let Some(set) = simulation.next_set() {
        let now = simulation.now();
        if now >= 1.0 && !(10.0..12.5).contains(&now) {
            assert!(true_skew(&set, 1) < 0.7 * FRAME, "{set:?}");
        }
    }
    assert!(simulation.now() > 39.0);
}

/// One of several cameras that are triggered together, by a clock that runs 100 ppm fast of this
/// machine's. Its capture times are off that clock by `clock_error`.
fn triggered_camera(seed: u64, least_delay: f64, clock_error: f64) -> Camera {
    const TIME_OF_DAY: f64 = 1.7e6;
    let mut rng = Rng::with_seed(seed);
    Camera::new(move |number| CameraFrame {
        taken: number * FRAME * 0.9999,
        stamp: number * FRAME,
        delay: Some(least_delay + 0.02 * rng.f64()),
        capture: Some(TIME_OF_DAY + clock_error + number * FRAME),
    })
}

#[test]
fn capture_times_pair_exactly_whatever_the_delay_and_a_clock_that_disagrees_is_not_used() {
    let far = triggered_camera(1, 0.15, 0.0);
    let near = triggered_camera(2, 0.0, 0.0);
    let wrong_clock = triggered_camera(3, 0.0, 40.0);
    let mut simulation = Simulation::new(vec![far, near, wrong_clock], 3600.0);

    while let Some(set) = simulation.next_set() {
        if simulation.now() >= 4.0 {
            assert_eq!(set.slots[0].value(), set.slots[1].value(), "{set:?}");
            assert!(true_skew(&set, 1) < 2.0 * FRAME, "{set:?}");
            assert!(true_skew(&set, 2) < FRAME, "{set:?}");
        }
    }

    assert_eq!(
        [0, 1, 2].map(|input| simulation.live.clocks.clock(input)),
        [LiveClock::Capture, LiveClock::Capture, LiveClock::Arrival]
    );
}

#[test]
fn a_slow_consumer_loses_the_oldest_sets_counted_and_nothing_piles_up() {
    const DURATION: u32 = 600;
    let max_wait = LATENCY + MAX_BACKLOG.as_secs_f64() + 0.001;
    let cameras = vec![Camera::steady(1, 0.01), Camera::steady(2, 0.01)];
    let mut simulation = Simulation::new(cameras, DURATION.into());

    let mut taken = 0;
    while let Some(set) = simulation.next_set() {
        taken += 1;
        assert!(waited(&simulation, &set) < max_wait, "{set:?}");
        if simulation.now() >= 1.0 {
            assert!(true_skew(&set, 1) < FRAME, "{set:?}");
        }

        // The consumer takes ten sets a second, and once stops for half a minute.
        simulation.be_busy(if taken == 100 { 30.0 } else { 0.1 });
    }

    assert!(taken < 10 * u64::from(DURATION), "{taken}");
    assert_eq!(taken + simulation.live.lost, u64::from(RATE * DURATION));
    assert!(simulation.max_kept < 25, "{}", simulation.max_kept);
}
