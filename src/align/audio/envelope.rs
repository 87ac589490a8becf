//! The coarse search, on how loudness changes in sixteen bands of frequency.
//!
//! An *envelope* is one band's loudness over time. Only its quick changes are kept, on a
//! logarithmic scale, and those are barely touched by gain, microphone or room. A *frame* here is
//! one value of an envelope.

use std::ops::Range;

use half::f16;
use half::slice::HalfFloatSliceExt;
use realfft::num_complex::Complex32;

use super::{MIN_OVERLAP_SECS, SAME_OFFSET_SECS, SAMPLE_RATE};
use crate::align::pair::{ClockLine, ScoreCurve};
use crate::align::signal::{
    Fft, add, add_cross_spectrum, dot, hann_window, moving_average, peaks, rms,
};

const FRAMES_A_SECOND: usize = 50;
const FRAME_RATE: f64 = FRAMES_A_SECOND as f64;
/// The samples whose spectrum gives one frame: 32 ms.
const FRAME_SAMPLES: usize = 256;

const BAND_COUNT: usize = 16;
/// The bands' edges, in bins of 31.25 Hz. They run from 94 to 3750 Hz, and widen as they rise.
const BAND_EDGES: [usize; BAND_COUNT + 1] = [
    3, 6, 9, 12, 16, 20, 25, 30, 36, 43, 51, 60, 70, 81, 93, 106, 120,
];

/// A band counts as no quieter than this share of its mean energy nearby, which is 25 dB down.
const FLOOR_SHARE: f32 = 0.003;
/// Keeps the logarithm finite where all is silent.
const MIN_ENERGY: f32 = 1e-9;
/// A level is taken relative to its mean over this many frames on either side.
const LOCAL_MEAN_RADIUS: usize = 6;
/// How much of what all bands do at once is taken out of each.
const COMMON_SHARE: f32 = 0.6;
/// A band that varies less than this is not scaled up any further, since it holds only noise.
const MIN_DEVIATION: f32 = 0.05;
/// Levels are limited to this many standard deviations, so that no single bang decides.
const MAX_LEVEL: f32 = 3.0;

/// The frames that are searched for at once, about 41 s. Drift moves their ends by a frame or so,
/// whereas over a whole recording it would smear the peak away.
const CHUNK_FRAMES: usize = 2048;
/// A chunk is padded to twice its length, so that its correlation does not wrap round.
const CHUNK_FFT_LENGTH: usize = 2 * CHUNK_FRAMES;
const MAX_PEAKS_A_CHUNK: usize = 24;
/// A little under the least overlap, because framing loses some sound at the ends.
const MIN_SHARED_FRAMES: f64 = (MIN_OVERLAP_SECS - 0.1) * FRAME_RATE;

/// How many times [`best_time`] tries in each length of its window.
const TRIES_A_WINDOW: f64 = 4.0;

/// Each band's log energy minus its local mean, at unit variance.
pub(super) struct Envelopes {
    bands: Vec<Vec<f32>>,
}

impl Envelopes {
    pub fn of(samples: &[f16]) -> Self {
        let mut bands = band_energies(samples);
        for band in &mut bands {
            to_relative_levels(band);
        }

        // What all bands do at once is one piece of evidence, not sixteen.
        let mut totals = vec![0.0; bands[0].len()];
        for band in &bands {
            add(&mut totals, band);
        }
        for band in &mut bands {
            for (level, total) in band.iter_mut().zip(&totals) {
                *level -= COMMON_SHARE * total / BAND_COUNT as f32;
            }
            standardise(band);
        }
        Self { bands }
    }

    fn frame_count(&self) -> usize {
        self.bands[0].len()
    }

    fn chunk_count(&self) -> usize {
        self.frame_count().div_ceil(CHUNK_FRAMES)
    }

    fn chunk_spectra(&self, fft: &mut Fft, chunk: usize) -> ChunkSpectra {
        let spectrum_of = |band: &Vec<f32>| {
            let levels = band[chunk * CHUNK_FRAMES..].iter().take(CHUNK_FRAMES);
            let mut spectrum = fft.zero_spectrum();
            fft.forward(levels.copied(), &mut spectrum);
            spectrum
        };
        self.bands.iter().map(spectrum_of).collect()
    }
}

/// The spectrum of each band's envelope over one chunk.
type ChunkSpectra = Vec<Vec<Complex32>>;

/// Each band's energy in each frame.
fn band_energies(samples: &[f16]) -> Vec<Vec<f32>> {
    let weights = hann_window(FRAME_SAMPLES);
    let mut fft = Fft::new(FRAME_SAMPLES);
    let mut frame = [0.0; FRAME_SAMPLES];
    let mut spectrum = fft.zero_spectrum();
    let mut bands = vec![Vec::new(); BAND_COUNT];

    let hop = SAMPLE_RATE / FRAMES_A_SECOND;
    for window in samples.windows(FRAME_SAMPLES).step_by(hop) {
        window.convert_to_f32_slice(&mut frame);
        let pairs = frame.iter().zip(&weights);
        fft.forward(pairs.map(|(sample, weight)| sample * weight), &mut spectrum);

        for (band, edges) in bands.iter_mut().zip(BAND_EDGES.windows(2)) {
            let bins = &spectrum[edges[0]..edges[1]];
            band.push(bins.iter().map(Complex32::norm_sqr).sum::<f32>());
        }
    }
    bands
}

/// Turns energies into logarithms minus their local mean. A gain is a constant on that scale, so
/// it drops out.
fn to_relative_levels(band: &mut [f32]) {
    // The floor follows the sound, so that digital silence counts as a pause like any other.
    let nearby_energies = moving_average(band, FRAMES_A_SECOND);
    for (energy, nearby) in band.iter_mut().zip(nearby_energies) {
        *energy = (*energy + FLOOR_SHARE * nearby.max(0.0) + MIN_ENERGY).ln();
    }

    let local_means = moving_average(band, LOCAL_MEAN_RADIUS);
    for (level, mean) in band.iter_mut().zip(local_means) {
        *level -= mean;
    }
}

/// Scales levels to unit variance, so that every band counts the same.
fn standardise(band: &mut [f32]) {
    let deviation = rms(band).max(MIN_DEVIATION);
    for level in band {
        *level = (*level / deviation).clamp(-MAX_LEVEL, MAX_LEVEL);
    }
}

/// How well some of the second recording's frames agree with the first's `shift` frames later.
fn agreement(first: &Envelopes, second: &Envelopes, shift: i64, frames: Range<usize>) -> f32 {
    // Frames that would lie before the first recording's start are left out.
    let second_start = frames.start.max(shift.min(0).unsigned_abs() as usize);
    let first_start = (second_start as i64 + shift) as usize;

    let band_agreement = |(first, second): (&Vec<f32>, &Vec<f32>)| {
        let first = first.get(first_start..)?;
        let second = second.get(second_start..frames.end.min(second.len()))?;
        Some(dot(first, second))
    };
    let band_pairs = first.bands.iter().zip(&second.bands);
    band_pairs.filter_map(band_agreement).sum()
}

/// The time among `times` around which a window of `window_secs` agrees best along a line.
///
/// That is where the shared sound is clearest, and so where to compare the waveforms.
pub(super) fn best_time(
    first: &Envelopes,
    second: &Envelopes,
    line: ClockLine,
    times: Range<f64>,
    window_secs: f64,
) -> f64 {
    let frame_at = |time: f64| (time * FRAME_RATE) as usize;
    let span = times.end - times.start;
    let try_count = (span / window_secs * TRIES_A_WINDOW) as usize + 1;

    let mut best_score = f32::NEG_INFINITY;
    let mut best_time = 0.0;
    for index in 0..try_count {
        let time = times.start + span * (index as f64 + 0.5) / try_count as f64;
        let shift = (line.offset_at(time) * FRAME_RATE).round() as i64;
        let frames = frame_at(time - window_secs / 2.0)..frame_at(time + window_secs / 2.0);
        let score = agreement(first, second, shift, frames);
        if score.total_cmp(&best_score).is_ge() {
            best_score = score;
            best_time = time;
        }
    }
    best_time
}

/// An offset that may hold near a time of the second recording. All are in seconds.
#[derive(Debug, Clone, Copy)]
pub(super) struct OffsetHint {
    pub offset: f64,
    pub time: f64,
    /// How far from that time the evidence for it may lie.
    pub radius: f64,
    score: f32,
}

/// What the coarse search finds.
pub(super) struct OffsetSuggestions {
    /// Best first.
    pub hints: Vec<OffsetHint>,
    /// The best score of any chunk at each offset.
    pub curve: ScoreCurve,
}

/// Searches the whole of the first recording for each chunk of the second.
pub(super) fn suggest_offsets(first: &Envelopes, second: &Envelopes) -> OffsetSuggestions {
    let mut fft = Fft::new(CHUNK_FFT_LENGTH);
    let first_spectra: Vec<ChunkSpectra> = (0..first.chunk_count())
        .map(|chunk| first.chunk_spectra(&mut fft, chunk))
        .collect();

    let mut hints = Vec::new();
    // Value 0 is for the second recording ending where the first begins.
    let mut best_scores = vec![0.0_f32; first.frame_count() + second.frame_count()];
    for chunk in 0..second.chunk_count() {
        let start = chunk * CHUNK_FRAMES;
        let search = ChunkSearch {
            start,
            length: CHUNK_FRAMES.min(second.frame_count() - start),
            first_length: first.frame_count(),
        };
        let spectra = second.chunk_spectra(&mut fft, chunk);
        let mut scores = correlate_chunk(&mut fft, &first_spectra, &spectra);
        search.normalise(&mut scores);

        for (position, &score) in scores.iter().enumerate() {
            // A position before the curve's start wraps round to far beyond its end.
            let index = (position + second.frame_count()).wrapping_sub(start + CHUNK_FRAMES);
            if let Some(best) = best_scores.get_mut(index) {
                *best = best.max(score);
            }
        }
        for position in promising_positions(&scores) {
            hints.push(search.hint(position, scores[position]));
        }
    }

    hints.sort_by(|a, b| b.score.total_cmp(&a.score));
    let curve = ScoreCurve {
        start_secs: -(second.frame_count() as f64) / FRAME_RATE,
        step_secs: FRAME_RATE.recip(),
        values: best_scores,
    };
    OffsetSuggestions { hints, curve }
}

/// The sums of products of one chunk with the whole first recording, at each *position*.
///
/// At position `n`, the chunk starts at the first recording's frame `n - CHUNK_FRAMES`.
fn correlate_chunk(fft: &mut Fft, first: &[ChunkSpectra], chunk: &ChunkSpectra) -> Vec<f32> {
    let mut sums = vec![0.0; (first.len() + 1) * CHUNK_FRAMES];
    let mut cross_spectrum = fft.zero_spectrum();

    // The chunk is correlated with each of the first recording's chunks in turn, and the results
    // are added up where they overlap.
    for (index, first_chunk) in first.iter().enumerate() {
        for (first_band, band) in first_chunk.iter().zip(chunk) {
            add_cross_spectrum(&mut cross_spectrum, first_band, band);
        }
        let circular = fft.inverse(&mut cross_spectrum);
        let (positive_shifts, negative_shifts) = circular.split_at(CHUNK_FRAMES);
        add(&mut sums[index * CHUNK_FRAMES..], negative_shifts);
        add(&mut sums[(index + 1) * CHUNK_FRAMES..], positive_shifts);
    }
    sums
}

/// One chunk of the second recording, as it slides along the first. All are counted in frames.
struct ChunkSearch {
    /// Where the chunk starts in the second recording.
    start: usize,
    length: usize,
    first_length: usize,
}

impl ChunkSearch {
    /// The chunk's frames that lie within the first recording at a position.
    fn shared_frames(&self, position: usize) -> Range<usize> {
        let start = CHUNK_FRAMES.saturating_sub(position);
        let end = (self.first_length + CHUNK_FRAMES).saturating_sub(position);
        start..end.min(self.length)
    }

    /// Turns sums of products into scores that compare fairly between short and long overlaps.
    fn normalise(&self, sums: &mut [f32]) {
        for (position, sum) in sums.iter_mut().enumerate() {
            let frame_count = self.shared_frames(position).len();
            if frame_count as f64 >= MIN_SHARED_FRAMES {
                // By chance alone, a sum grows with the root of the number of its terms.
                let chance = ((frame_count * BAND_COUNT) as f32).sqrt();
                *sum = *sum / CHUNK_FFT_LENGTH as f32 / chance;
            } else {
                *sum = 0.0;
            }
        }
    }

    fn hint(&self, position: usize, score: f32) -> OffsetHint {
        let shared = self.shared_frames(position);
        let chunk_start = self.start as f64;
        let radius = shared.len() as f64 / 2.0 / FRAME_RATE;
        OffsetHint {
            offset: (position as f64 - CHUNK_FRAMES as f64 - chunk_start) / FRAME_RATE,
            time: (chunk_start + shared.start as f64) / FRAME_RATE + radius,
            radius,
            score,
        }
    }
}

/// The positions of a chunk that are worth trying on the waveforms.
fn promising_positions(scores: &[f32]) -> Vec<usize> {
    let peak_radius = (SAME_OFFSET_SECS * FRAME_RATE) as usize;
    let mut positions = peaks(scores, peak_radius, MAX_PEAKS_A_CHUNK);
    let Some(&top) = positions.first() else {
        return positions;
    };

    // Sound that repeats within the peaks' radius, such as a steady tone, gives one long ridge and
    // no second peak. It would pass for unambiguous, so the best position more than a second from
    // the top is tried too.
    let far_from_top =
        (0..scores.len()).filter(|position| top.abs_diff(*position) > FRAMES_A_SECOND);
    if let Some(rival) = far_from_top.max_by(|&a, &b| scores[a].total_cmp(&scores[b]))
        && scores[rival] > 0.0
        && !positions.contains(&rival)
    {
        positions.push(rival);
    }
    positions
}
