//! What any camera sees of the same action: how much changes, which way it moves, and how the light varies.

use super::clip::{Clip, NOISE, SIDE};
use crate::align::correlate::{correlate, dot, rms, smoothed};

/// The amount of change, motion down, the change in brightness, and motion across; each quick, then slow.
pub(super) struct Activity([[Vec<f32>; 2]; 4]);

/// Brings cuts and flashes down to a few times the usual size.
pub(super) fn compress(values: &mut [f32], usual: f32) {
    values
        .iter_mut()
        .for_each(|value| *value = (*value / usual.max(0.01)).asinh());
}

pub(super) fn less(values: &[f32], other: &[f32]) -> Vec<f32> {
    values
        .iter()
        .zip(other)
        .map(|(value, other)| value - other)
        .collect()
}

impl Activity {
    pub fn of(clip: &Clip, rate: f64) -> Self {
        let (mut signals, mut before) = ([const { Vec::new() }; 4], clip.at(0.0));
        for now in (1..clip.frames(rate)).map(|frame| clip.at(frame as f64 / rate)) {
            let (mut sums, mut texture) = ([0.0_f32; 4], [1.0_f32; 2]);
            for at in (1..SIDE - 1).flat_map(|y| y * SIDE + 1..(y + 1) * SIDE - 1) {
                let change = now[at] - before[at];
                let change = change - change.clamp(-NOISE, NOISE);
                let slope = [SIDE, 1].map(|step| {
                    (now[at + step] + before[at + step] - now[at - step] - before[at - step]) / 4.0
                });
                sums = [
                    sums[0] + change.abs(),
                    sums[1] + change * slope[0],
                    sums[2] + change,
                    sums[3] + change * slope[1],
                ];
                texture = [0, 1].map(|axis| texture[axis] + slope[axis] * slope[axis]);
            }
            let pixels = (SIDE * SIDE) as f32;
            let [down, across] = texture.map(|texture| (texture * pixels).sqrt());
            let values = [
                (sums[0] / pixels).sqrt(),
                sums[1] / down,
                sums[2] / pixels,
                sums[3] / across,
            ];
            signals
                .iter_mut()
                .zip(values)
                .for_each(|(signal, value)| signal.push(value));
            before = now;
        }
        for signal in &mut signals[1..] {
            let usual = 0.3 * rms(signal);
            compress(signal, usual);
        }
        let (blur, slow) = (
            |signal: &[f32], reach| smoothed(&smoothed(signal, reach), reach),
            (rate / 2.0).max(6.0),
        );
        Self(signals.map(|signal| {
            let quick = blur(&signal, 1);
            [
                less(&signal, &quick),
                less(&quick, &blur(&quick, slow as usize)),
            ]
        }))
    }

    /// For each shift, as [`correlate`] orders them, how many standard deviations from chance the two agree.
    pub fn agreement(&self, other: &Self) -> Vec<f32> {
        let scores = |signal: usize| {
            [0, 1].map(|band| standard_scores(&self.0[signal][band], &other.0[signal][band]))
        };
        let ([amount, down, light], across) = ([0, 1, 2].map(scores), scores(3));
        let total = |n: usize| {
            let sum = |bands: &[Vec<f32>; 2], sign: f32| {
                bands
                    .iter()
                    .map(|it| (sign * it[n]).max(0.0).powi(2))
                    .sum::<f32>()
            };
            // Left and right are swapped from the other side, or in a mirror.
            (sum(&amount, 1.0)
                + sum(&down, 1.0)
                + sum(&light, 1.0)
                + sum(&across, 1.0).max(sum(&across, -1.0)))
            .sqrt()
        };
        (0..amount[0].len()).map(total).collect()
    }
}

/// Each sum of products over its own standard error, so that one large event counts no more than one small one.
fn standard_scores(first: &[f32], second: &[f32]) -> Vec<f32> {
    let memory =
        |it: &[f32], lag: usize| dot(it, it.get(lag..).unwrap_or_default()) / dot(it, it).max(1e-9);
    // Neighbouring frames are alike, so this many count as one (Bartlett's formula).
    let alike = (1.0
        + 2.0
            * (1..=60)
                .map(|lag| memory(first, lag) * memory(second, lag))
                .sum::<f32>())
    .max(1.0);
    let squares = |signal: &[f32]| [signal.iter().map(|value| value * value).collect()];
    let variances = correlate(&squares(first), &squares(second));
    let floor = 0.01 * variances.iter().copied().fold(1e-9, f32::max);
    let sums = correlate(&[first.to_vec()], &[second.to_vec()]);
    sums.iter()
        .zip(variances)
        .map(|(sum, variance)| sum / ((variance.max(0.0) + floor) * alike).sqrt())
        .collect()
}
