//! The exact offset and drift near a rough offset.

use super::MIN_STEPS;
use super::linear::{LeastSquares, Vector, difference, dot, energy, median};
use super::turning::Turning;
use crate::align::pair::ClockLine;

/// The offset is found to a step halved this many times.
const HALVINGS: usize = 9;

/// Drift is found from the offsets of some windows, each between these lengths.
const MIN_WINDOW_SECS: f64 = 5.0;
const MAX_WINDOW_SECS: f64 = 20.0;
const MIN_WINDOWS: usize = 4;
const MAX_WINDOWS: usize = 16;
/// A window in which less than this share is explained has no say.
const MIN_WINDOW_SHARE: f64 = 0.5;

const MAX_DRIFT: f64 = 2000e-6;
/// The farthest that a window's offset is looked for from the whole's.
const MAX_REACH_SECS: f64 = 3.0;
/// A drift must add up to this share of a step, and leave no more than that of what is unexplained.
const MIN_DRIFT_STEPS: f64 = 0.05;
const MAX_REST_WITH_DRIFT: f64 = 0.97;

/// A part of the target, and the recording that is to explain it.
pub(super) struct Stretch<'a> {
    target: &'a Turning,
    other: &'a Turning,
    times: &'a [f64],
    pub step_secs: f64,
    /// The target's, from each of the times to the next.
    pub rates: Vec<Vector>,
}

/// What the other recording makes of a stretch.
pub(super) struct Fit {
    /// From the other's time to the target's.
    pub line: ClockLine,
    /// The other's rates, brought to the target's axes and unit.
    pub predicted: Vec<Vector>,
    /// The share of the target's energy that they leave unexplained.
    pub rest: f64,
}

impl<'a> Stretch<'a> {
    /// Those of the target's `times` at which the other runs too, if they are enough.
    pub fn overlap(
        [target, other]: [&'a Turning; 2],
        times: &'a [f64],
        step_secs: f64,
        offset_secs: f64,
    ) -> Option<Self> {
        // The offset is only known to half a step.
        let start_secs = other.start_secs() + offset_secs - step_secs / 2.0;
        let end_secs = other.end_secs() + offset_secs + step_secs / 2.0;
        let times = &times[times.partition_point(|&time| time < start_secs)..];
        let times = &times[..times.partition_point(|&time| time <= end_secs)];
        (times.len() > MIN_STEPS).then(|| Self {
            target,
            other,
            times,
            step_secs,
            rates: target.rates(times, step_secs),
        })
    }

    pub fn length_secs(&self) -> f64 {
        self.times[self.times.len() - 1] - self.times[0]
    }

    /// In the target's time.
    pub fn middle_secs(&self) -> f64 {
        self.times[0] + self.length_secs() / 2.0
    }

    /// What a fit leaves of the target's rates.
    pub fn unexplained(&self, predicted: &[Vector]) -> Vec<Vector> {
        let pairs = self.rates.iter().zip(predicted);
        pairs.map(|(own, other)| difference(own, other)).collect()
    }

    /// The best fit near an offset, with a drift if that is clearly better.
    pub fn best_fit(&self, offset_secs: f64) -> Fit {
        let steady = self.refine(ClockLine::without_drift(offset_secs), self.step_secs);
        let Some(line) = self.drifting_line(steady.line) else {
            return steady;
        };
        let drifting = self.refine(line, 0.0);
        if drifting.rest < MAX_REST_WITH_DRIFT * steady.rest {
            return drifting;
        }
        log::debug!("gyro: {line:?} fits no better than no drift does");
        steady
    }

    fn fit(&self, line: ClockLine) -> Fit {
        let to_other = line.inverse();
        let times: Vec<f64> = self.times.iter().map(|&time| to_other.at(time)).collect();
        let given = self.other.rates(&times, self.step_secs);

        let weights_for = |axis: usize| {
            let mut fit = LeastSquares::EMPTY;
            for (inputs, own) in given.iter().zip(&self.rates) {
                fit.add(inputs, own[axis], 1.0);
            }
            fit.solve()
        };
        let mounting = [0, 1, 2].map(weights_for);
        let mounted = |rate: &Vector| mounting.map(|weights| dot(&weights, rate));
        let predicted: Vec<Vector> = given.iter().map(mounted).collect();
        let rest = energy(&self.unexplained(&predicted)) / energy(&self.rates);
        Fit {
            line,
            predicted,
            // Where nothing turns it is not a number, and then this gives 1.
            rest: rest.min(1.0),
        }
    }

    /// Tries offsets in steps as far as `reach_secs`, and then ever closer around the best.
    fn refine(&self, line: ClockLine, reach_secs: f64) -> Fit {
        let better = |best: Fit, offset: f64| {
            let fit = self.fit(ClockLine { offset, ..line });
            if fit.rest < best.rest { fit } else { best }
        };
        let mut best = self.fit(line);
        for steps in 1..=(reach_secs / self.step_secs).round() as usize {
            let distance = steps as f64 * self.step_secs;
            best = better(best, line.offset - distance);
            best = better(best, line.offset + distance);
        }

        let mut distance = self.step_secs;
        for _ in 0..HALVINGS {
            distance /= 2.0;
            let middle = best.line.offset;
            best = better(best, middle - distance);
            best = better(best, middle + distance);
        }
        best
    }

    /// The line through the offsets of some windows, by medians, so that a few may be wrong.
    fn drifting_line(&self, steady: ClockLine) -> Option<ClockLine> {
        let points = self.window_offsets(steady);
        if points.len() < MIN_WINDOWS {
            return None;
        }
        let mut slopes = Vec::new();
        for (place, [time, offset]) in points.iter().enumerate() {
            let slope_to = |later: &[f64; 2]| (later[1] - offset) / (later[0] - time);
            slopes.extend(points[place + 1..].iter().map(slope_to));
        }
        let drift = median(&mut slopes)?;
        let at_start = points.iter().map(|[time, offset]| offset - drift * time);
        let line = ClockLine {
            offset: median(&mut Vec::from_iter(at_start))?,
            stretch: 1.0 + drift,
        };
        let matters = drift.abs() * self.length_secs() >= MIN_DRIFT_STEPS * self.step_secs;
        (matters && drift.abs() <= MAX_DRIFT).then_some(line)
    }

    /// For each window that matches, its middle in the other's time, and the offset there.
    fn window_offsets(&self, steady: ClockLine) -> Vec<[f64; 2]> {
        let count = ((self.length_secs() / MIN_WINDOW_SECS) as usize).min(MAX_WINDOWS);
        let spacing = self.times.len() / count.max(1);
        if count < MIN_WINDOWS || spacing <= MIN_STEPS {
            return Vec::new();
        }
        let length = ((MAX_WINDOW_SECS / self.step_secs) as usize).clamp(MIN_STEPS, spacing);
        let reach_secs = (MAX_DRIFT * self.length_secs()).min(MAX_REACH_SECS);

        let mut points = Vec::new();
        for part in self.times.chunks_exact(spacing) {
            let times = &part[..length];
            let window = Stretch {
                times,
                rates: self.target.rates(times, self.step_secs),
                ..*self
            };
            let fit = window.refine(steady, reach_secs);
            if 1.0 - fit.rest >= MIN_WINDOW_SHARE {
                points.push([window.middle_secs() - fit.line.offset, fit.line.offset]);
            }
        }
        points
    }
}
