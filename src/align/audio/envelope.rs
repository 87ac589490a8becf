//! The coarse search, on how loudness changes in bands. Gain, microphone and room barely touch that.

use std::ops::Range;

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::{NEAR, RATE, SHORTEST};
use crate::align::correlate::{Fft, add, add_product, dot, peaks, rms, smoothed};
use crate::align::pair::{Curve, Line};

/// Frames a second, and the samples in each.
pub(super) const FRAMES: usize = 50;
const FRAME: usize = 256;
/// The bands' edges, in bins of 31.25 Hz.
const EDGES: [usize; 17] = [
    3, 6, 9, 12, 16, 20, 25, 30, 36, 43, 51, 60, 70, 81, 93, 106, 120,
];
/// The frames that are searched for at once. Drift moves their ends by a frame or so.
const CHUNK: usize = 2048;

/// Each band's log energy less its local mean, at unit variance.
pub(super) struct Bands(Vec<Vec<f32>>);

pub(super) fn hann(length: usize) -> Vec<f32> {
    (0..length)
        .map(|n| {
            (std::f32::consts::PI * (n as f32 + 0.5) / length as f32)
                .sin()
                .powi(2)
        })
        .collect()
}

impl Bands {
    pub fn of(samples: &[f16]) -> Self {
        let (mut fft, taper, mut frame) = (Fft::new(FRAME), hann(FRAME), [0.0; FRAME]);
        let (mut spectrum, mut bands) = (fft.silence(), vec![Vec::new(); EDGES.len() - 1]);
        for window in samples.windows(FRAME).step_by(RATE / FRAMES) {
            window.convert_to_f32_slice(&mut frame);
            fft.forward(
                frame
                    .iter()
                    .zip(&taper)
                    .map(|(sample, weight)| sample * weight),
                &mut spectrum,
            );
            for (band, edges) in bands.iter_mut().zip(EDGES.windows(2)) {
                band.push(
                    spectrum[edges[0]..edges[1]]
                        .iter()
                        .map(|bin| bin.norm_sqr())
                        .sum::<f32>(),
                );
            }
        }
        for band in &mut bands {
            // The floor follows the sound, so that digital silence counts as a pause like any other.
            let floors = smoothed(band, FRAMES);
            band.iter_mut().zip(floors).for_each(|(energy, floor)| {
                *energy = (*energy + 0.003 * floor.max(0.0) + 1e-9).ln()
            });
            let means = smoothed(band, 6);
            band.iter_mut()
                .zip(means)
                .for_each(|(level, mean)| *level -= mean);
        }
        // What all bands do at once is one piece of evidence, not sixteen.
        let mut common = vec![0.0; bands[0].len()];
        bands.iter().for_each(|band| add(&mut common, band));
        for band in &mut bands {
            band.iter_mut()
                .zip(&common)
                .for_each(|(level, all)| *level -= 0.6 * all / (EDGES.len() - 1) as f32);
            let spread = rms(band).max(0.05);
            band.iter_mut()
                .for_each(|level| *level = (*level / spread).clamp(-3.0, 3.0));
        }
        Self(bands)
    }

    fn frames(&self) -> usize {
        self.0[0].len()
    }
}

/// How much some of the second recording's frames agree with the first's `shift` frames later.
fn agreement(first: &Bands, second: &Bands, shift: i64, frames: Range<usize>) -> f32 {
    let from = frames.start.max(shift.min(0).unsigned_abs() as usize);
    let product = |(first, second): (&Vec<f32>, &Vec<f32>)| {
        Some(dot(
            first.get((from as i64 + shift) as usize..)?,
            second.get(from..frames.end.min(second.len()))?,
        ))
    };
    first.0.iter().zip(&second.0).filter_map(product).sum()
}

/// The time in a stretch of the second recording around which the `seconds` agree best along a line.
pub(super) fn best_time(
    first: &Bands,
    second: &Bands,
    line: Line,
    times: Range<f64>,
    seconds: f64,
) -> f64 {
    let score = |time: f64| {
        let frame = |time: f64| (time * FRAMES as f64) as usize;
        let shift = ((line.at(time) - time) * FRAMES as f64).round() as i64;
        agreement(
            first,
            second,
            shift,
            frame(time - seconds / 2.0)..frame(time + seconds / 2.0),
        )
    };
    let steps = ((times.end - times.start) / seconds * 4.0) as usize + 1;
    let times = (0..steps)
        .map(|step| times.start + (times.end - times.start) * (step as f64 + 0.5) / steps as f64);
    times
        .map(|time| (score(time), time))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(0.0, |(_, time)| time)
}

/// An offset that may hold near a time of the second recording.
#[derive(Debug, Clone, Copy)]
pub(super) struct Hint {
    pub offset: f64,
    pub time: f64,
    /// How far from that time the evidence for it may lie.
    pub reach: f64,
}

/// Searches the whole of the first recording for each chunk of the second. The hints come best first.
pub(super) fn suggest(first: &Bands, second: &Bands) -> (Vec<Hint>, Curve) {
    let mut fft = Fft::new(2 * CHUNK);
    let spectra = |fft: &mut Fft, bands: &Bands, chunk: usize| {
        let spectrum = |band: &Vec<f32>| {
            let mut spectrum = fft.silence();
            fft.forward(
                band[chunk * CHUNK..].iter().copied().take(CHUNK),
                &mut spectrum,
            );
            spectrum
        };
        bands.0.iter().map(spectrum).collect::<Vec<_>>()
    };
    let blocks: Vec<_> = (0..first.frames().div_ceil(CHUNK))
        .map(|block| spectra(&mut fft, first, block))
        .collect();
    let (mut hints, mut sum, rate) = (Vec::new(), fft.silence(), FRAMES as f64);
    let mut highest = vec![0.0_f32; first.frames() + second.frames()];
    for chunk in 0..second.frames().div_ceil(CHUNK) {
        let (own, length) = (
            spectra(&mut fft, second, chunk),
            CHUNK.min(second.frames() - chunk * CHUNK),
        );
        // Score `n` has the chunk's start at the first recording's frame `n - CHUNK`.
        let mut scores = vec![0.0; (blocks.len() + 1) * CHUNK];
        for (block, bands) in blocks.iter().enumerate() {
            bands
                .iter()
                .zip(&own)
                .for_each(|(band, own)| add_product(&mut sum, band, own));
            let (ahead, behind) = fft.inverse(&mut sum).split_at(CHUNK);
            add(&mut scores[block * CHUNK..], behind);
            add(&mut scores[(block + 1) * CHUNK..], ahead);
        }
        let shared = |n: usize| {
            CHUNK.saturating_sub(n)..length.min((first.frames() + CHUNK).saturating_sub(n))
        };
        for (n, score) in scores.iter_mut().enumerate() {
            let (frames, place) = (
                shared(n).len(),
                (n + second.frames()).wrapping_sub((chunk + 1) * CHUNK),
            );
            let enough = frames as f64 >= (SHORTEST - 0.1) * rate;
            *score = if enough {
                *score / (2 * CHUNK) as f32 / ((frames * own.len()) as f32).sqrt()
            } else {
                0.0
            };
            highest
                .get_mut(place)
                .into_iter()
                .for_each(|highest| *highest = highest.max(*score));
        }
        let mut places = peaks(&scores, (NEAR * rate) as usize, 24);
        // Sound that repeats more often than that has one ridge and no second peak, so a place along it is tried too.
        let aside = (0..scores.len())
            .filter(|n| places.first().is_some_and(|top| top.abs_diff(*n) > FRAMES));
        let aside = aside.max_by(|&a, &b| scores[a].total_cmp(&scores[b]));
        places.extend(aside.filter(|n| scores[*n] > 0.0 && !places.contains(n)));
        for n in places {
            let (frames, start) = (shared(n), (chunk * CHUNK) as f64);
            let (offset, reach) = (
                (n as f64 - CHUNK as f64 - start) / rate,
                frames.len() as f64 / 2.0 / rate,
            );
            hints.push((
                scores[n],
                Hint {
                    offset,
                    time: (start + frames.start as f64) / rate + reach,
                    reach,
                },
            ));
        }
    }
    hints.sort_by(|a, b| b.0.total_cmp(&a.0));
    let curve = Curve {
        start: -(second.frames() as f64) / rate,
        step: rate.recip(),
        values: highest,
    };
    (hints.into_iter().map(|(_, hint)| hint).collect(), curve)
}
