//! Time bases, and the frame rate that a track's timestamps show.

#[cfg(test)]
mod tests;

use ffmpeg_next::Rational;

use crate::{Rate, Time};

/// The length of a tick, as a fraction of a second.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TimeBase {
    numerator: u32,
    denominator: u32,
}

impl TimeBase {
    pub const NANOSECOND: Self = Self::per_second(1_000_000_000);

    pub const fn per_second(ticks: u32) -> Self {
        Self {
            numerator: 1,
            denominator: ticks,
        }
    }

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
/// A measured rate is a fraction with at most this denominator, or else whole milliseconds a frame.
const MAX_DENOMINATOR: u32 = 100;
/// A rate is taken for a part of the declared one if at least one frame in this many is left.
const MAX_THINNING: u32 = 30;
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
/// The same for a whole number, and for a fraction.
const WHOLE_RATE_TOLERANCE: f64 = 0.02;
const FRACTION_TOLERANCE: f64 = 0.01;
/// An interval that is this near to whole milliseconds was written so.
const WHOLE_MILLIS_TOLERANCE: f64 = 1e-9;
/// Times that keep exactly to their rate are allowed no more than a fast or slow clock explains.
const CLOCK_TOLERANCE: f64 = 0.002;

/// Frames are in one burst if they are closer than any guessed rate has them, and than this share
/// of the average gap.
const MAX_GAP_IN_BURST: f64 = 0.25;
/// A track comes in bursts if at least this share of its gaps are so short.
const MIN_SHARE_IN_BURSTS: f64 = 0.25;
/// Longer bursts than this are stretches of a fast recording, with pauses between them.
const MAX_BURST_FRAMES: usize = 40;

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

/// The seconds from each time to the next.
fn gaps(times: &[Time]) -> impl Iterator<Item = f64> {
    times
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).as_secs_f64())
}

/// The seconds between neighbouring times that differ, shortest first.
pub(crate) fn sorted_gaps(times: &[Time]) -> Vec<f64> {
    let mut gaps: Vec<f64> = gaps(times).filter(|&gap| gap > 0.0).collect();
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
/// common rate that they are near, or the simplest one that fits them.
pub(crate) fn usual_rate(times: &[Time], declared: &[Rate]) -> UsualRate {
    let declared = || declared.iter().copied();
    let Some(measured) = GapMeasurement::of_bursts(times).or_else(|| GapMeasurement::of(times))
    else {
        let plausible = declared().find(|rate| rate.as_f64() <= MAX_GUESSED_RATE);
        return UsualRate {
            rate: plausible.unwrap_or_default(),
            is_variable: false,
        };
    };

    let rate = declared()
        .find(|&rate| measured.bears_out(rate))
        .or_else(|| measured.near_common_rate())
        .or_else(|| declared().find_map(|rate| measured.thinned(rate)))
        .or_else(|| measured.simplest_rate());
    UsualRate {
        rate: rate.unwrap_or_default(),
        is_variable: measured.is_variable,
    }
}

/// The rate that some times show, leaving out the gaps that are unusually long or short.
struct GapMeasurement {
    per_second: f64,
    gap_count: usize,
    ordinary_gap_count: usize,
    is_variable: bool,
    /// Whether the ordinary gaps differ by no more than rounding.
    is_exact: bool,
}

impl GapMeasurement {
    /// `None` if no two of the times differ.
    fn of(times: &[Time]) -> Option<Self> {
        let sorted = sorted_gaps(times);
        let gap_count = sorted.len();
        let median = *sorted.get(gap_count.saturating_sub(1) / 2)?;

        // Averaging the ordinary gaps undoes the rounding of a coarse time base.
        let tolerance = (GAP_TOLERANCE * median).max(MIN_GAP_TOLERANCE_SECONDS);
        let is_ordinary = |gap: &f64| *gap > 0.0 && (gap - median).abs() <= tolerance;
        let ordinary: Vec<f64> = gaps(times).filter(is_ordinary).collect();
        let mean = ordinary.iter().sum::<f64>() / ordinary.len() as f64;

        let mut lag = 0.0;
        let keeps_pace = ordinary.iter().all(|gap| {
            lag += gap - mean;
            lag.abs() <= MIN_GAP_TOLERANCE_SECONDS
        });
        let unusual_count = gap_count - ordinary.len();
        Some(Self {
            per_second: mean.recip(),
            gap_count,
            ordinary_gap_count: ordinary.len(),
            is_variable: unusual_count > 0,
            is_exact: keeps_pace && 2 * unusual_count < gap_count,
        })
    }

    /// The average rate, if the frames come in bursts, as when they were stamped on arrival.
    fn of_bursts(times: &[Time]) -> Option<Self> {
        let gaps: Vec<f64> = gaps(times).collect();
        let mean = gaps.iter().sum::<f64>() / gaps.len() as f64;
        let longest_in_burst = (MAX_GAP_IN_BURST * mean).min(MAX_GUESSED_RATE.recip());
        let is_pause = |gap: &f64| *gap >= longest_in_burst;
        let pause_count = gaps.iter().filter(|gap| is_pause(gap)).count();

        // Times that are only repeated are one frame as far as sets go.
        let has_bursts = gaps.iter().any(|gap| *gap > 0.0 && !is_pause(gap))
            && (gaps.len() - pause_count) as f64 >= MIN_SHARE_IN_BURSTS * gaps.len() as f64
            && gaps.len() <= MAX_BURST_FRAMES * pause_count;
        // The first burst and the last may be incomplete, so they are left out.
        let first_pause = gaps.iter().position(is_pause)?;
        let last_pause = gaps.iter().rposition(is_pause)?;
        let measured = &gaps[first_pause + 1..=last_pause];
        (has_bursts && !measured.is_empty()).then(|| Self {
            per_second: measured.len() as f64 / measured.iter().sum::<f64>(),
            gap_count: measured.len(),
            ordinary_gap_count: measured.len(),
            is_variable: true,
            is_exact: false,
        })
    }

    /// The share by which the rate may be off because the times are rounded.
    fn rounding(&self) -> f64 {
        // Each unbroken stretch may be a tick too long or short, which matters if they are brief.
        let stretches = 1 + self.gap_count - self.ordinary_gap_count;
        let error = COARSE_TICK_SECONDS * (stretches as f64).sqrt();
        error * self.per_second / self.ordinary_gap_count as f64
    }

    /// Whether the times can be taken for this rate. Unless they are exact, they are allowed to be
    /// off by this share.
    fn is_near(&self, rate: Rate, tolerance: f64) -> bool {
        let tolerance = if self.is_exact {
            tolerance.min(CLOCK_TOLERANCE + self.rounding())
        } else {
            tolerance
        };
        self.relative_error(rate) <= tolerance
    }

    fn relative_error(&self, rate: Rate) -> f64 {
        (rate.as_f64() / self.per_second - 1.0).abs()
    }

    fn bears_out(&self, rate: Rate) -> bool {
        let is_close = self.is_near(rate, DECLARED_RATE_TOLERANCE + self.rounding());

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
        self.is_near(nearest, COMMON_RATE_TOLERANCE)
            .then_some(nearest)
    }

    /// The declared rate divided by a whole number, if just every so many frames have been kept.
    fn thinned(&self, declared: Rate) -> Option<Rate> {
        let every = (declared.as_f64() / self.per_second).round() as u32;
        let denominator = declared.denominator().checked_mul(every)?;
        let rate = Rate::new(declared.numerator(), denominator).ok()?;
        let fits = self.is_exact && self.relative_error(rate) <= self.rounding();
        // Some division of a time base, or a long one of any rate, fits whatever was measured.
        let is_telling = declared.as_f64() <= MAX_GUESSED_RATE && every <= MAX_THINNING;
        (fits && is_telling).then_some(rate)
    }

    fn simplest_rate(&self) -> Option<Rate> {
        // A few close frames between pauses say too little to bear out a high rate.
        let is_steady =
            !self.is_variable || (self.is_exact && self.rounding() < FRACTION_TOLERANCE);
        let highest = if is_steady {
            MAX_MEASURED_RATE
        } else {
            MAX_GUESSED_RATE
        };
        if self.per_second >= highest {
            return Rate::new(highest as u32, 1).ok();
        }
        let with_denominator = |denominator: u32| {
            let numerator = (self.per_second * f64::from(denominator)).round();
            Rate::new(numerator as u32, denominator).ok()
        };
        let whole = with_denominator(1).filter(|&it| self.is_near(it, WHOLE_RATE_TOLERANCE));

        let interval_millis = (1000.0 / self.per_second).round().min(MAX_INTERVAL_MILLIS);
        let in_millis = Rate::new(1000, interval_millis as u32).ok();
        let has_whole_millis = |&rate: &Rate| self.relative_error(rate) < WHOLE_MILLIS_TOLERANCE;

        let tolerance = if self.is_exact {
            self.rounding()
        } else {
            FRACTION_TOLERANCE
        };
        let mut fractions = (1..=MAX_DENOMINATOR).filter_map(with_denominator);
        whole
            .or(in_millis.filter(has_whole_millis))
            .or_else(|| fractions.find(|&rate| self.relative_error(rate) <= tolerance))
            .or(in_millis)
    }
}
