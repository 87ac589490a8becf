//! Rates measured on times that are known by construction.

use super::*;

fn rate(text: &str) -> Rate {
    text.parse().unwrap()
}

fn steady(text: &str) -> UsualRate {
    UsualRate {
        rate: rate(text),
        is_variable: false,
    }
}

fn variable(text: &str) -> UsualRate {
    UsualRate {
        rate: rate(text),
        is_variable: true,
    }
}

/// What is made of frames at these milliseconds, in a track that declares these rates.
fn measure(millis: &[f64], declared: &[&str]) -> UsualRate {
    let times: Vec<Time> = millis
        .iter()
        .map(|millis| Time::from_secs_f64(millis / 1e3))
        .collect();
    let declared: Vec<Rate> = declared.iter().map(|text| rate(text)).collect();
    usual_rate(&times, &declared)
}

/// The times of 60 frames at this rate, rounded to milliseconds as Matroska stores them.
fn frames_at(per_second: f64) -> Vec<f64> {
    (0..60)
        .map(|number| (f64::from(number) * 1e3 / per_second).round())
        .collect()
}

#[test]
fn a_declared_rate_is_taken_when_the_times_bear_it_out() {
    let film = "24000/1001";
    assert_eq!(measure(&frames_at(23.976), &[film]), steady(film));
    assert_eq!(measure(&frames_at(240.0), &["240"]), steady("240"));
    // Interlaced video declares its fields a second first.
    assert_eq!(measure(&frames_at(25.0), &["50", "25"]), steady("25"));
}

#[test]
fn a_time_base_is_never_taken_for_the_rate() {
    assert_eq!(measure(&frames_at(30.0), &["90000", "1000"]), steady("30"));
    // One frame shows no rate, so it gets the default.
    assert_eq!(measure(&[0.0], &["90000"]), steady("25"));
    // One burst of frames a tenth of a millisecond apart gets the highest guess.
    let burst = [0.0, 0.1, 0.2, 0.3, 500.0, 500.1];
    assert_eq!(measure(&burst, &["57600"]), variable("120"));
}

#[test]
fn a_long_hold_does_not_lower_the_rate() {
    // Half of the frames are left out, and the track declares the average that results.
    let mut millis = frames_at(30.0);
    millis.retain(|millis| !(350.0..1300.0).contains(millis));
    assert_eq!(measure(&millis, &["31/2"]), variable("30"));
}

#[test]
fn a_time_lapse_keeps_its_slow_rate() {
    assert_eq!(measure(&frames_at(0.2), &["1000"]), steady("1/5"));
}

#[test]
fn a_steady_rate_is_not_rounded_whatever_is_declared() {
    for text in [
        "3/2", "3", "25/4", "15/2", "25/2", "49/2", "151/5", "61", "125/2",
    ] {
        let millis = frames_at(rate(text).as_f64());
        assert_eq!(measure(&millis, &["25", "30"]), steady(text));
    }
    let every_fourth = frames_at(7500.0 / 1001.0);
    assert_eq!(measure(&every_fourth, &["29.97"]), steady("7500/1001"));
    let every_33_ms = frames_at(1000.0 / 33.0);
    assert_eq!(measure(&every_33_ms, &["30"]), steady("1000/33"));

    let mut one_lost = frames_at(12.5);
    one_lost.remove(20);
    assert_eq!(measure(&one_lost, &["25"]), variable("25/2"));
}

#[test]
fn a_camera_that_wavers_keeps_its_nominal_rate() {
    let waver = |per_second| -> Vec<f64> {
        let mut rng = fastrand::Rng::with_seed(1);
        let late = |millis| millis + 6.0 * rng.f64();
        frames_at(per_second).into_iter().map(late).collect()
    };
    assert_eq!(measure(&waver(29.8), &["30"]), steady("30"));
    assert_eq!(measure(&waver(14.8), &[]), steady("15"));
    assert_eq!(measure(&waver(12.5), &["25"]), steady("25/2"));
    // A clock that is a little off is no other rate either.
    assert_eq!(measure(&frames_at(60.06), &["60"]), steady("60"));
}

#[test]
fn frames_that_come_in_bursts_have_their_average_rate() {
    for (burst_length, spacing) in [(2, 1.0), (3, 1.0), (5, 0.5), (10, 2.0), (30, 1.0)] {
        let time_of = |number: u32| {
            let in_burst = number % burst_length;
            let burst_start = f64::from(number - in_burst) * 1e3 / 30.0;
            (burst_start + f64::from(in_burst) * spacing).round()
        };
        let millis: Vec<f64> = (1..120).map(time_of).collect();
        assert_eq!(
            measure(&millis, &["1000"]),
            variable("30"),
            "{burst_length}"
        );
    }

    // A pause in a fast recording makes no burst of it.
    let mut paused = frames_at(240.0);
    paused.extend(frames_at(240.0).iter().map(|millis| millis + 5000.0));
    assert_eq!(measure(&paused, &["240"]), variable("240"));
}
