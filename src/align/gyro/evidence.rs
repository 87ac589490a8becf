//! How much a fit proves.
//!
//! That one recording explains most of another is not enough: any two slow swings look alike at
//! some offset. But slow swings are also foretold by their own past. So what counts is how much
//! less *surprising* the target becomes once the other's part is taken from it.

use super::fit::{Fit, Stretch};
use super::linear::{LeastSquares, Vector, dot, energy, smoothed};

/// Each rate is foretold from this many before it.
const PAST_STEPS: usize = 4;
/// Surprises are compared as their means within this time on either side.
const SURPRISE_SECS: f64 = 0.15;
/// Moments with less than this share of the mean surprise, or of the mean motion, count for little.
const QUIET_SHARE: f64 = 0.1;

/// A stabiliser is looked for as an echo this long before and after.
const ECHO_SECS: f64 = 0.15;
/// A picture is clearly smoothed if echoes explain this share of the whole, and that of what the
/// fit left.
const CLEAR_ECHO_SHARE: f64 = 0.01;
const CLEAR_ECHO_SHARE_OF_REST: f64 = 0.4;
/// It is slightly so if they explain this share of what was left, and spread each turn over longer
/// than that, and than so many steps, which no exposure does.
const SLIGHT_ECHO_SHARE_OF_REST: f64 = 0.1;
const MIN_SPREAD_SECS: f64 = 0.025;
const MIN_SPREAD_STEPS: f64 = 0.5;

/// How much a picture's turning is a smoothed copy of the true one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Smoothing {
    None,
    Slight,
    Clear,
}

/// The logarithm of how much less surprising the fit makes each step, summed.
pub(super) fn gain(stretch: &Stretch<'_>, fit: &Fit) -> f64 {
    let radius = (SURPRISE_SECS / stretch.step_secs).round() as usize;
    let before = surprises(&stretch.rates);
    let after = surprises(&stretch.unexplained(&fit.predicted));
    let motion = stretch.rates[PAST_STEPS..].iter().map(|it| dot(it, it));

    // All are in units of their means, so that any unit of rate fits in 32 bits.
    let usual_surprise = before.iter().sum::<f64>() / before.len() as f64;
    let usual_motion = energy(&stretch.rates) / stretch.rates.len() as f64;
    let before = smoothed(before.iter().map(|it| it / usual_surprise), radius);
    let after = smoothed(after.iter().map(|it| it / usual_surprise), radius);
    let motion = smoothed(motion.map(|it| it / usual_motion), radius);

    let gain_at = |step: usize| {
        let importance = motion[step] / (motion[step] + QUIET_SHARE);
        importance * ((before[step] + QUIET_SHARE) / (after[step] + QUIET_SHARE)).ln()
    };
    // Where nothing turns the sum is not a number, and then this gives 0.
    (0..motion.len()).map(gain_at).sum::<f64>().max(0.0)
}

/// The square of how far each rate is from what those before it foretell.
fn surprises(rates: &[Vector]) -> Vec<f64> {
    let mut surprises = vec![0.0; rates.len() - PAST_STEPS];
    for axis in 0..3 {
        let cases = rates.windows(PAST_STEPS + 1).map(|steps| {
            let past: [f64; PAST_STEPS] = std::array::from_fn(|step| steps[step][axis]);
            (past, steps[PAST_STEPS][axis])
        });
        let mut fit = LeastSquares::EMPTY;
        for (past, next) in cases.clone() {
            fit.add(&past, next, 1.0);
        }
        let weights = fit.solve();
        for (surprise, (past, next)) in surprises.iter_mut().zip(cases) {
            *surprise += (next - dot(&weights, &past)).powi(2);
        }
    }
    surprises
}

/// How long the target would have to turn evenly to turn as it does.
pub(super) fn active_secs(stretch: &Stretch<'_>) -> f64 {
    let squares = stretch.rates.iter().map(|it| dot(it, it).powi(2));
    let steps = energy(&stretch.rates).powi(2) / squares.sum::<f64>().max(f64::MIN_POSITIVE);
    steps * stretch.step_secs
}

/// A stabilised picture is a smoothed copy of its gyroscope, which can fit well, but late. It fits
/// better with echoes added, which a true copy does not.
pub(super) fn smoothing(stretch: &Stretch<'_>, fit: &Fit) -> Smoothing {
    let delay = ((ECHO_SECS / stretch.step_secs).round() as usize).max(1);
    let mut plain = LeastSquares::EMPTY;
    let mut echoed = LeastSquares::EMPTY;
    let mut whole = 0.0;
    let arounds = fit.predicted.windows(2 * delay + 1);
    for (around, own) in arounds.zip(stretch.rates.iter().skip(delay)) {
        for axis in 0..3 {
            let inputs = [0, delay, 2 * delay].map(|step| around[step][axis]);
            plain.add(&[inputs[1]], own[axis], 1.0);
            echoed.add(&inputs, own[axis], 1.0);
        }
        whole += dot(own, own);
    }

    let by_plain = dot(&plain.solve(), &plain.with_output) / whole;
    let weights @ [early, _, late] = echoed.solve();
    let by_echoes = dot(&weights, &echoed.with_output) / whole - by_plain;
    let share_of_rest = by_echoes / (1.0 - by_plain);
    let echo_weight = (early + late) / weights.iter().sum::<f64>();
    let spread_secs = echo_weight.max(0.0).sqrt() * delay as f64 * stretch.step_secs;
    log::debug!(
        "gyro: echoes explain {by_echoes:.4} more than {by_plain:.4}, over {spread_secs:.3} s"
    );

    let is_spread = spread_secs > MIN_SPREAD_SECS.max(MIN_SPREAD_STEPS * stretch.step_secs);
    if by_echoes > CLEAR_ECHO_SHARE && share_of_rest > CLEAR_ECHO_SHARE_OF_REST {
        Smoothing::Clear
    } else if is_spread && share_of_rest > SLIGHT_ECHO_SHARE_OF_REST {
        Smoothing::Slight
    } else {
        Smoothing::None
    }
}
