//! How a stretch of stamps usually goes on, and which of its steps are gaps.

use super::{Sample, Step};

/// Fewer steps than this show no pattern.
const MIN_STEPS: usize = 7;

/// The jitter is what this share of the steps stay within.
const JITTER_SHARE: f64 = 0.9;
/// With no more jitter than this, in usual steps, stamps keep to a grid however many are missing.
const MAX_JITTER_ON_GRID: f64 = 0.2;
/// The most jitter that a periodic stream has, in usual steps. A few events can seem periodic by
/// chance, so it is the first number for few steps, and grows to the second.
const MAX_JITTER: [f64; 2] = [0.1, 0.6];
const MAX_JITTER_GROWTH_PER_STEP: f64 = 0.007;

/// A gap is longer than this many usual steps, and longer than one by this many times the jitter.
const MIN_GAP_STEPS: f64 = 1.6;
const MIN_GAP_JITTERS: f64 = 3.0;
/// A sample was only late if the steps near it make up for all but this much of a step.
const MIN_LOST_STEPS: f64 = 0.5;
/// Steps that are off by less than this share make up for nothing, or else a rate that is slightly
/// higher for a while would.
const MIN_CHANGE_OF_PACE: f64 = 0.2;
/// How many steps to either side are near.
pub(super) const NEAR_STEPS: usize = 16;
/// A step this many times the usual one is a gap even if it is made up for.
const MIN_STALL_STEPS: f64 = 10.0;

/// Without a period it takes this many steps to tell a gap, which is this many times as long as
/// this share of them.
const MIN_IRREGULAR_STEPS: usize = 100;
const MIN_IRREGULAR_GAP: f64 = 10.0;
const IRREGULAR_SHARE: f64 = 0.95;

/// A camera has changed its rate if this many steps in a row are this many times the usual one.
const MIN_SLOW_STEPS: usize = 4;
const MIN_SLOWING: f64 = 1.2;

/// Rows share their stamps by design if this share of the stamps have several, and this many.
const MIN_SHARED_SHARE: f64 = 0.2;
const MIN_SHARED_STAMPS: usize = 4;

const MILLISECOND: f64 = 0.001;
/// Rounding to that matters for steps up to this long, and counts as this much jitter.
const MAX_ROUNDED_STEP: f64 = 0.005;
const ROUNDING_JITTER: f64 = 0.0007;
/// Floats hold the seconds since 1970 to within this much.
const FLOAT_ERROR: f64 = 1e-6;
/// It is rounding, and no fault, if this many steps are a millisecond off.
const MIN_ROUNDED_STEPS: usize = 3;

/// Its lengths are seconds.
#[derive(Debug)]
pub(super) struct Pattern {
    /// The mean of the steps that are no gaps.
    pub usual: f64,
    pub jitter: f64,
    pub is_periodic: bool,
    /// Whether it is ordinary for samples to have one stamp.
    pub shares_stamps: bool,
    /// Longer steps than this may be gaps.
    longest: f64,
}

impl Pattern {
    pub fn of(steps: &[Step], sample: Sample) -> Option<Self> {
        let forwards = steps.iter().map(|step| step.length).filter(|&it| it > 0.0);
        let lengths = sorted(forwards);
        let count = lengths.len();
        if count < MIN_STEPS {
            return None;
        }
        let median = percentile(&lengths, 0.5);
        let mut jitter = jitter_of(&lengths, median);
        if sample == Sample::Frame {
            // A camera that changes its rate can still be even at each rate.
            let change = |pair: &[Step]| (pair[1].length - pair[0].length).abs();
            let unevenness = percentile(&sorted(steps.windows(2).map(change)), JITTER_SHARE);
            if unevenness <= MAX_JITTER_ON_GRID * median {
                jitter = jitter.min(unevenness);
            }
        }

        let [least, most] = MAX_JITTER;
        let max_jitter = (MAX_JITTER_GROWTH_PER_STEP * count as f64).clamp(least, most);
        let is_periodic = jitter <= max_jitter * median;
        let is_rounded = is_rounded_coarsely(steps, median, jitter);
        if is_rounded {
            jitter = jitter.max(ROUNDING_JITTER);
        }
        let longest = if is_periodic {
            (MIN_GAP_STEPS * median).max(median + MIN_GAP_JITTERS * jitter)
        } else if count >= MIN_IRREGULAR_STEPS {
            MIN_IRREGULAR_GAP * percentile(&lengths, IRREGULAR_SHARE)
        } else {
            f64::INFINITY
        };

        let ordinary = &lengths[..lengths.partition_point(|&length| length <= longest)];
        let shared = steps.iter().filter(|step| step.samples > 1).count();
        let often_shares =
            shared >= MIN_SHARED_STAMPS && shared as f64 >= MIN_SHARED_SHARE * count as f64;
        Some(Self {
            usual: ordinary.iter().sum::<f64>() / ordinary.len() as f64,
            jitter,
            is_periodic,
            shares_stamps: sample != Sample::Frame && (is_rounded || often_shares || !is_periodic),
            longest,
        })
    }

    /// Whether samples are missing in the step at this place.
    pub fn is_gap(&self, steps: &[Step], place: usize, sample: Sample) -> bool {
        let step = &steps[place];
        let excess = self.excess(step);
        if self.usual + excess <= self.longest {
            return false;
        }
        let before = &steps[place.saturating_sub(NEAR_STEPS)..place];
        let after = &steps[place + 1..steps.len().min(place + 1 + NEAR_STEPS)];
        if sample == Sample::Frame && self.is_change_of_rate(before, step, after) {
            return false;
        }
        // Topics of events often have a flurry at the start of a recording, or at its end.
        if !self.is_periodic && before.len().min(after.len()) < NEAR_STEPS {
            return false;
        }

        let made_up = f64::max(
            self.time_made_up(before.iter().rev()),
            self.time_made_up(after.iter()),
        );
        let is_in_order = before.iter().chain(after).all(|near| near.length >= 0.0);
        let is_stall = is_in_order && excess >= MIN_STALL_STEPS * self.usual;
        is_stall || excess - made_up >= MIN_LOST_STEPS * self.usual
    }

    /// How much longer a step is than its samples account for.
    pub fn excess(&self, step: &Step) -> f64 {
        let samples = if self.shares_stamps { 1 } else { step.samples };
        // A row that is written twice takes no time, whereas one with a stale stamp does.
        let taken = (samples as f64 * self.usual).min(step.length.max(self.usual));
        step.length - taken
    }

    /// The most that these steps, taken in turn, gain on the usual pace.
    fn time_made_up<'a>(&self, steps: impl Iterator<Item = &'a Step>) -> f64 {
        let mut gained = 0.0;
        let mut most: f64 = 0.0;
        for step in steps {
            let excess = self.excess(step);
            if excess.abs() >= MIN_CHANGE_OF_PACE * self.usual {
                gained -= excess;
            }
            most = most.max(gained);
        }
        most
    }

    /// Whether a step is one of several like it, as when a phone slows down in the dark.
    fn is_change_of_rate(&self, before: &[Step], step: &Step, after: &[Step]) -> bool {
        let is_slow = |near: &&Step| near.length >= MIN_SLOWING * self.usual;
        let slow_before = before.iter().rev().take_while(is_slow);
        let slow_after = after.iter().take_while(is_slow);
        let slow = slow_before.chain([step]).chain(slow_after);
        let lengths = sorted(slow.map(|it| it.length));
        lengths.len() >= MIN_SLOW_STEPS && step.length <= MIN_GAP_STEPS * percentile(&lengths, 0.5)
    }
}

fn jitter_of(lengths: &[f64], median: f64) -> f64 {
    let off_grid = |length: &f64| (length - (length / median).round().max(1.0) * median).abs();
    let on_grid = percentile(&sorted(lengths.iter().map(off_grid)), JITTER_SHARE);
    if on_grid <= MAX_JITTER_ON_GRID * median {
        return on_grid;
    }
    let off_median = lengths.iter().map(|length| (length - median).abs());
    percentile(&sorted(off_median), JITTER_SHARE)
}

/// Whether the stamps are whole milliseconds, and so close that rounding repeats or skips some.
fn is_rounded_coarsely(steps: &[Step], median: f64, jitter: f64) -> bool {
    let is_about = |one: f64, other: f64| (one - other).abs() <= FLOAT_ERROR;
    let is_whole = |step: &Step| {
        let rounded = (step.length / MILLISECOND).round() * MILLISECOND;
        is_about(step.length, rounded)
    };
    let is_off =
        |step: &&Step| step.samples > 1 || is_about((step.length - median).abs(), MILLISECOND);
    median <= MAX_ROUNDED_STEP
        && median - MIN_GAP_JITTERS * jitter <= MILLISECOND + FLOAT_ERROR
        && steps.iter().all(is_whole)
        && steps.iter().filter(is_off).count() >= MIN_ROUNDED_STEPS
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// The value that this share of some sorted ones do not exceed. There must be at least one.
fn percentile(sorted: &[f64], share: f64) -> f64 {
    sorted[((sorted.len() - 1) as f64 * share) as usize]
}
