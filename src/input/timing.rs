//! Time bases, and the frame rate that a track's timestamps show.

use ffmpeg_next::Rational;

use crate::{Rate, Time};

/// The length of a tick, as a fraction of a second.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TimeBase {
    numerator: u32,
    denominator: u32,
}

impl TimeBase {
    pub const NANOSECOND: Self = Self {
        numerator: 1,
        denominator: 1_000_000_000,
    };

    pub fn new(ratio: Rational) -> Self {
        // A damaged header can state zero or less for either.
        Self {
            numerator: ratio.numerator().max(1) as u32,
            denominator: ratio.denominator().max(1) as u32,
        }
    }

    pub fn time(self, ticks: i64) -> Time {
        Time::from_ticks(ticks, self.numerator, self.denominator)
    }

    /// The nearest number of ticks.
    pub fn ticks(self, time: Time) -> i64 {
        let ticks = time.as_secs_f64() * f64::from(self.denominator) / f64::from(self.numerator);
        ticks.round() as i64
    }
}

/// The highest rate that is believed without steady timestamps to bear it out. What a track
/// declares above this is usually its time base.
const MAX_GUESSED_RATE: f64 = 120.0;
/// The highest rate that is taken from steady timestamps alone.
const MAX_MEASURED_RATE: f64 = 1000.0;
/// From this rate up a measurement is rounded to whole frames a second, and below it to whole
/// milliseconds a frame.
const MIN_WHOLE_RATE: f64 = 5.0;
const MAX_INTERVAL_MILLIS: f64 = 1e9;

/// An ordinary gap between frames differs from the median by at most this share of it.
const GAP_TOLERANCE: f64 = 0.3;
/// The coarsest usual time base. Rounding to it moves a gap by up to this much.
const COARSE_TICK_SECONDS: f64 = 0.001;
/// A little more than that tick, so that a gap which is only rounded is always ordinary.
const MIN_GAP_TOLERANCE_SECONDS: f64 = 0.00101;
/// The share by which the measured rate may differ from a declared one that it bears out.
const DECLARED_RATE_TOLERANCE: f64 = 0.01;
/// The share by which the measured rate may differ from a common one that it is taken for.
const COMMON_RATE_TOLERANCE: f64 = 0.03;

/// As numerator and denominator.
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

/// The rate that a track declares, unless the ratio is no rate, as 0/0 is not.
pub(crate) fn declared_rate(ratio: Rational) -> Option<Rate> {
    let numerator = ratio.numerator().max(0) as u32;
    let denominator = ratio.denominator().max(0) as u32;
    Rate::new(numerator, denominator).ok()
}

/// The seconds between neighbouring times that differ, shortest first.
pub(crate) fn sorted_gaps(times: &[Time]) -> Vec<f64> {
    let mut gaps: Vec<f64> = times
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).as_secs_f64())
        .filter(|&gap| gap > 0.0)
        .collect();
    gaps.sort_by(f64::total_cmp);
    gaps
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct UsualRate {
    pub rate: Rate,
    /// Whether some frames stray from that rate.
    pub is_variable: bool,
}

/// The usual rate of frames at these times, which are in order.
///
/// The first of the `declared` rates that the times bear out is taken. Failing that, it is the
/// common rate that they are near, or their own rate rounded.
pub(crate) fn usual_rate(times: &[Time], declared: &[Rate]) -> UsualRate {
    let mut declared = declared.iter().copied();
    let Some(measured) = GapMeasurement::of(times) else {
        let plausible = declared.find(|rate| rate.as_f64() <= MAX_GUESSED_RATE);
        return UsualRate {
            rate: plausible.unwrap_or_default(),
            is_variable: false,
        };
    };

    let rate = declared
        .find(|&rate| measured.bears_out(rate))
        .or_else(|| measured.near_common_rate())
        .or_else(|| measured.rounded());
    UsualRate {
        rate: rate.unwrap_or_default(),
        is_variable: measured.is_variable(),
    }
}

/// The rate that some times show, leaving out the gaps that are unusually long or short.
struct GapMeasurement {
    per_second: f64,
    gap_count: usize,
    ordinary_gap_count: usize,
}

impl GapMeasurement {
    /// `None` if no two of the times differ.
    fn of(times: &[Time]) -> Option<Self> {
        let mut gaps = sorted_gaps(times);
        let gap_count = gaps.len();
        let median = *gaps.get(gap_count.saturating_sub(1) / 2)?;

        // Averaging the ordinary gaps undoes the rounding of a coarse time base.
        let tolerance = (GAP_TOLERANCE * median).max(MIN_GAP_TOLERANCE_SECONDS);
        gaps.retain(|gap| (gap - median).abs() <= tolerance);
        Some(Self {
            per_second: gaps.len() as f64 / gaps.iter().sum::<f64>(),
            gap_count,
            ordinary_gap_count: gaps.len(),
        })
    }

    fn is_variable(&self) -> bool {
        self.ordinary_gap_count < self.gap_count
    }

    fn relative_error(&self, rate: Rate) -> f64 {
        (rate.as_f64() / self.per_second - 1.0).abs()
    }

    fn bears_out(&self, rate: Rate) -> bool {
        // The measured stretch may be a tick too long or short, which matters if it is brief.
        let rounding = COARSE_TICK_SECONDS * self.per_second / self.ordinary_gap_count as f64;
        let is_close = self.relative_error(rate) <= DECLARED_RATE_TOLERANCE + rounding;

        let is_mostly_steady = 2 * self.ordinary_gap_count > self.gap_count;
        is_close && (is_mostly_steady || rate.as_f64() <= MAX_GUESSED_RATE)
    }

    fn near_common_rate(&self) -> Option<Rate> {
        let common_rates = COMMON_RATES
            .into_iter()
            .filter_map(|(numerator, denominator)| Rate::new(numerator, denominator).ok());
        let nearest = common_rates.min_by(|&one, &other| {
            f64::total_cmp(&self.relative_error(one), &self.relative_error(other))
        })?;
        (self.relative_error(nearest) <= COMMON_RATE_TOLERANCE).then_some(nearest)
    }

    fn rounded(&self) -> Option<Rate> {
        let highest = if self.is_variable() {
            MAX_GUESSED_RATE
        } else {
            MAX_MEASURED_RATE
        };
        let per_second = self.per_second.min(highest);
        if per_second >= MIN_WHOLE_RATE {
            return Rate::new(per_second.round() as u32, 1).ok();
        }

        let interval_millis = (1000.0 / per_second).round().min(MAX_INTERVAL_MILLIS);
        Rate::new(1000, interval_millis as u32).ok()
    }
}

#[cfg(test)]
mod tests {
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
        // Bursts of frames a tenth of a millisecond apart get the highest guess.
        let bursts = [0.0, 0.1, 0.2, 0.3, 500.0, 900.0, 900.1];
        assert_eq!(measure(&bursts, &["57600"]), variable("120"));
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
}
