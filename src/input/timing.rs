//! Which timestamps of a track can be believed, and what rate they show.

use ffmpeg_next::{Packet, Rational};

use crate::{Rate, Time};

/// The length of a tick, in seconds.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TimeBase(u32, u32);

impl TimeBase {
    pub const NANOSECOND: Self = Self(1, 1_000_000_000);

    pub(crate) fn new(ratio: Rational) -> Self {
        Self(
            ratio.numerator().max(1) as u32,
            ratio.denominator().max(1) as u32,
        )
    }

    pub fn time(self, ticks: i64) -> Time {
        Time::from_ticks(ticks, self.0, self.1)
    }

    /// The nearest number of ticks.
    pub fn ticks(self, time: Time) -> i64 {
        (time.as_secs_f64() * f64::from(self.1) / f64::from(self.0)).round() as i64
    }
}

/// Where a track's frames get their stamps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stamping {
    /// Each frame has its own.
    Presentation,
    /// Some frames have none, as in AVI, so each takes the decoding stamp of the packet that pushes it out.
    Decoding,
    /// The same, where the presentation stamps are really in decoding order, as after copying a raw stream.
    Misordered,
}

impl Stamping {
    /// The stamp that some frame will get because of this packet.
    pub fn stamp(self, packet: &Packet) -> Option<i64> {
        if self == Self::Decoding {
            packet.dts()
        } else {
            packet.pts()
        }
    }
}

/// The rate that a track declares, if it is one.
pub(crate) fn declared(ratio: Rational) -> Option<Rate> {
    Rate::new(ratio.0.max(0) as u32, ratio.1.max(0) as u32).ok()
}

/// The highest rate given to a track whose timestamps fit no declared rate.
const HIGHEST_GUESS: f64 = 120.0;
const COMMON_RATES: [(u32, u32); 11] = [
    (24_000, 1001),
    (24, 1),
    (25, 1),
    (30_000, 1001),
    (30, 1),
    (48, 1),
    (50, 1),
    (60_000, 1001),
    (60, 1),
    (100, 1),
    (120, 1),
];

/// The seconds between neighbouring times that differ, shortest first.
pub(crate) fn sorted_gaps(times: &[Time]) -> Vec<f64> {
    let mut gaps: Vec<_> = times
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).as_secs_f64())
        .filter(|&gap| gap > 0.0)
        .collect();
    gaps.sort_by(f64::total_cmp);
    gaps
}

/// The usual rate of frames at these times, which are in order, and whether they stray from it. A declared rate is
/// taken only if the times bear it out.
pub(crate) fn usual_rate(times: &[Time], declared: &[Rate]) -> (Rate, bool) {
    let gaps = sorted_gaps(times);
    let Some(&median) = gaps.get(gaps.len().saturating_sub(1) / 2) else {
        return (
            declared
                .iter()
                .copied()
                .find(|rate| rate.as_f64() <= HIGHEST_GUESS)
                .unwrap_or_default(),
            false,
        );
    };
    // Averaging the ordinary gaps undoes a coarse time base.
    let is_ordinary = |gap: f64| (gap - median).abs() <= (0.3 * median).max(0.00101);
    let ordinary: Vec<_> = gaps
        .iter()
        .copied()
        .filter(|&gap| is_ordinary(gap))
        .collect();
    let measured = ordinary.len() as f64 / ordinary.iter().sum::<f64>();
    let variable = ordinary.len() < gaps.len();

    let error = |rate: &Rate| (rate.as_f64() / measured - 1.0).abs();
    let allowed = 0.01 + 0.001 * measured / ordinary.len() as f64;
    let steady = 2 * ordinary.len() > gaps.len();
    let borne_out =
        |rate: &Rate| error(rate) <= allowed && (steady || rate.as_f64() <= HIGHEST_GUESS);
    let common = COMMON_RATES
        .into_iter()
        .filter_map(|(over, under)| Rate::new(over, under).ok());
    let rate = declared.iter().copied().find(borne_out).or_else(|| {
        let nearest = common
            .min_by(|a, b| error(a).total_cmp(&error(b)))
            .filter(|rate| error(rate) <= 0.03);
        nearest.or_else(
            || match measured.min(if variable { HIGHEST_GUESS } else { 1000.0 }) {
                rate if rate >= 5.0 => Rate::new(rate.round() as u32, 1).ok(),
                rate => Rate::new(1000, (1000.0 / rate).round().min(1e9) as u32).ok(),
            },
        )
    });
    (rate.unwrap_or_default(), variable)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(millis: impl IntoIterator<Item = f64>, declared: &[&str]) -> (String, bool) {
        let times: Vec<_> = millis
            .into_iter()
            .map(|millis| Time::from_secs_f64(millis / 1e3))
            .collect();
        let (rate, variable) = usual_rate(
            &times,
            &declared
                .iter()
                .map(|rate| rate.parse().unwrap())
                .collect::<Vec<_>>(),
        );
        (rate.to_string(), variable)
    }

    fn steady(rate: f64) -> impl Iterator<Item = f64> {
        (0..60).map(move |n| (f64::from(n) * 1e3 / rate).round())
    }

    #[test]
    fn a_declared_rate_is_taken_when_the_times_bear_it_out() {
        assert_eq!(
            rate(steady(23.976), &["24000/1001"]),
            ("24000/1001".into(), false)
        );
        assert_eq!(rate(steady(240.0), &["240"]), ("240".into(), false));
        assert_eq!(rate(steady(25.0), &["50", "25"]), ("25".into(), false));
    }

    #[test]
    fn a_time_base_is_never_taken_for_the_rate() {
        assert_eq!(rate(steady(30.0), &["90000", "1000"]), ("30".into(), false));
        assert_eq!(rate([0.0], &["90000"]), ("25".into(), false));
        assert_eq!(
            rate([0.0, 0.1, 0.2, 0.3, 500.0, 900.0, 900.1], &["57600"]),
            ("120".into(), true)
        );
    }

    #[test]
    fn a_long_hold_does_not_lower_the_rate() {
        let held = steady(30.0).filter(|&millis| !(350.0..1300.0).contains(&millis));
        assert_eq!(rate(held, &["31/2"]), ("30".into(), true));
    }

    #[test]
    fn a_time_lapse_keeps_its_slow_rate() {
        assert_eq!(rate(steady(0.2), &["1000"]), ("1/5".into(), false));
    }
}
