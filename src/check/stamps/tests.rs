//! Stamps of made-up sensors and cameras, clean and with faults put in.

use fastrand::Rng;

use super::{Findings, Sample, Stamps};
use crate::check::FindingKind::{self, Backwards, Gap, RepeatedStamp};
use crate::{Rate, Time};

fn judge(sample: Sample, seconds: &[f64]) -> (Stamps, Vec<(FindingKind, f64)>) {
    let mut stamps = Stamps::new(sample);
    let mut findings = Findings::default();
    for (number, &time) in (0..).zip(seconds) {
        stamps.push(number, Time::from_secs_f64(time), &mut findings);
    }
    stamps.finish(&mut findings);
    let list = findings.into_list(0, Time::ZERO);
    let found = list.iter().map(|it| (it.kind, it.time.as_secs_f64()));
    (stamps, found.collect())
}

fn kinds(sample: Sample, seconds: &[f64]) -> Vec<FindingKind> {
    let (_, found) = judge(sample, seconds);
    found.into_iter().map(|(kind, _)| kind).collect()
}

/// Each stamp is up to `jitter` periods off its place.
fn sensor(rate: f64, count: u32, jitter: f64, rng: &mut Rng) -> Vec<f64> {
    let stamp = |number| (f64::from(number) + jitter * (2.0 * rng.f64() - 1.0)) / rate;
    (0..count).map(stamp).collect()
}

fn from_steps(steps: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut time = 0.0;
    let add = |step| {
        time += step;
        time
    };
    steps.into_iter().map(add).collect()
}

fn in_millis(seconds: Vec<f64>) -> Vec<f64> {
    let round = |time: f64| (time * 1e3).round() / 1e3;
    seconds.into_iter().map(round).collect()
}

#[test]
fn jitter_and_rounding_are_no_faults() {
    let mut rng = Rng::with_seed(1);
    for rate in [
        10.0, 29.97, 120.0, 400.0, 500.0, 700.0, 950.0, 1000.0, 1100.0, 4000.0,
    ] {
        for jitter in [0.0, 0.05, 0.2, 0.3, 0.45] {
            let exact = sensor(rate, 3000, jitter, &mut rng);
            assert_eq!(kinds(Sample::Row, &exact), [], "{rate} {jitter}");
            let rounded = in_millis(exact);
            assert_eq!(kinds(Sample::Row, &rounded), [], "{rate} {jitter}, rounded");
        }
    }
}

#[test]
fn one_fault_anywhere_is_one_finding_at_its_time() {
    type Spoil = fn(&mut Vec<f64>, usize);
    let faults: [(FindingKind, Spoil); 7] = [
        (Gap, |times, at| _ = times.remove(at)),
        (Gap, |times, at| _ = times.drain(at..at + 40)),
        (RepeatedStamp, |times, at| times[at] = times[at - 1]),
        (RepeatedStamp, |times, at| times.insert(at, times[at])),
        (Backwards, |times, at| times.swap(at, at + 1)),
        (Backwards, |times, at| times[at] -= 100.0),
        (Backwards, |times, at| times[at] += 100.0),
    ];
    let mut rng = Rng::with_seed(2);
    for (number, (kind, spoil)) in faults.into_iter().enumerate() {
        // Those around 1,007 are where one stretch ends and the next begins.
        for at in [2, 500, 1005, 1006, 1007, 1008, 1023, 1024, 2450] {
            let mut times = sensor(100.0, 2500, 0.1, &mut rng);
            spoil(&mut times, at);
            let (_, found) = judge(Sample::Row, &times);
            let is_right = |&(it, time): &_| it == kind && f64::abs(time * 100.0 - at as f64) < 2.0;
            let is_all = found.len() == 1 && is_right(&found[0]);
            assert!(is_all, "fault {number} at {at}: {found:?}");
        }
    }
}

#[test]
fn any_frame_of_a_short_clip_is_missed_but_the_last_two() {
    for dropped in 1..30 {
        let mut times = in_millis(sensor(30.0, 30, 0.0, &mut Rng::new()));
        times.remove(dropped);
        let expected = Vec::from_iter((dropped < 28).then_some(Gap));
        assert_eq!(kinds(Sample::Frame, &times), expected, "frame {dropped}");
    }
}

#[test]
fn a_sample_that_is_only_late_is_no_gap_but_a_stall_is() {
    let mut times = sensor(100.0, 300, 0.0, &mut Rng::new());
    times[100] += 0.009;
    assert_eq!(kinds(Sample::Row, &times), []);

    for (late, time) in (0..).zip(&mut times[200..230]) {
        *time = 2.29 + f64::from(late) * 1e-5;
    }
    assert_eq!(kinds(Sample::Row, &times), [Gap]);
}

#[test]
fn events_and_bursts_are_no_faults() {
    let mut rng = Rng::with_seed(3);
    for count in [1, 2, 5, 9, 20, 50, 200, 3000] {
        for _ in 0..10 {
            let events = from_steps((0..count).map(|_| -rng.f64().ln()));
            assert_eq!(kinds(Sample::Row, &events), [], "{count} events");
        }
    }
    for length in [4, 10, 50] {
        let step = |number| if number % length == 0 { 0.5 } else { 1e-4 };
        assert_eq!(kinds(Sample::Row, &from_steps((0..900).map(step))), []);
    }
    let three_rows_a_frame: Vec<f64> = (0..300).map(|row| f64::from(row / 3) / 30.0).collect();
    assert_eq!(kinds(Sample::Row, &three_rows_a_frame), []);
}

#[test]
fn messages_that_often_pause_are_events_but_a_sensor_that_does_has_gaps() {
    let step = |number| if number % 40 == 20 { 0.5 } else { 0.03 };
    let keys_held = from_steps((0..120).map(step));
    assert_eq!(kinds(Sample::Message, &keys_held), []);
    assert_eq!(kinds(Sample::Message, &keys_held[..50]), [Gap]);
    assert_eq!(kinds(Sample::Row, &keys_held), [Gap; 3]);
}

#[test]
fn a_camera_may_change_its_rate_and_still_drop_a_frame() {
    let stretches = [(60, 30.0), (20, 15.0), (40, 24.0), (90, 30.0)];
    let steps = stretches
        .iter()
        .flat_map(|&(count, rate)| vec![1.0 / rate; count]);
    let mut times = in_millis(from_steps(steps));
    assert_eq!(kinds(Sample::Frame, &times), []);
    times.remove(170);
    assert_eq!(kinds(Sample::Frame, &times), [Gap]);
}

#[test]
fn many_faults_are_few_findings() {
    let kept = (0..20_000).filter(|row| row % 200 != 100);
    let times: Vec<f64> = kept.map(|row| f64::from(row) / 100.0).collect();
    assert_eq!(kinds(Sample::Row, &times), [Gap; 10]);
}

#[test]
fn a_gap_does_not_change_the_rate() {
    let mut times = sensor(100.0, 500, 0.1, &mut Rng::with_seed(4));
    times.drain(100..200);
    let (stamps, _) = judge(Sample::Row, &times);
    let differs = |rate| {
        stamps
            .difference_from(Rate::new(rate, 1).unwrap())
            .is_some()
    };
    assert_eq!([50, 99, 100, 104].map(differs), [true, false, false, true]);
}
