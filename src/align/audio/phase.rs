//! Correlating half a second of two waveforms by phase alone (GCC-PHAT).
//!
//! A delay turns the phase of each frequency and leaves its size as it is. Microphones and rooms
//! do change the sizes. So every frequency of the cross-spectrum is brought to the same size before
//! it is transformed back, which leaves a narrow peak at the delay however the sound was coloured.

use std::ops::Range;

use realfft::num_complex::Complex32;

use super::{MonoSound, SAMPLE_RATE};
use crate::align::pair::ClockLine;
use crate::align::signal::{Fft, hann_window, rms};

const WINDOW_SAMPLES: usize = 4096;
pub(super) const WINDOW_SECS: f64 = WINDOW_SAMPLES as f64 / SAMPLE_RATE as f64;
/// The least time from one window to the next.
pub(super) const HOP_SECS: f64 = 0.75 * WINDOW_SECS;

/// The bins of a window's spectrum that count: 100 to 3700 Hz.
const USED_BINS: Range<usize> = bin_of(100)..bin_of(3700);

/// A correlation has this many values for each sample of delay. Each is one *step*.
const STEPS_A_SAMPLE: usize = 3;
pub(super) const STEPS_A_SECOND: f64 = (STEPS_A_SAMPLE * SAMPLE_RATE) as f64;
/// The steps that are kept on either side of the delay expected: 125 ms.
pub(super) const RADIUS_STEPS: usize = 3000;

/// Bins whose power is below this share of the loudest's, 70 dB down, count for little.
const LEAKAGE_SHARE: f32 = 1e-7;
/// These keep silence from being divided by zero.
const MIN_POWER: f32 = 1e-12;
const MIN_DEVIATION: f32 = 1e-9;

const fn bin_of(hertz: usize) -> usize {
    hertz * WINDOW_SAMPLES / SAMPLE_RATE
}

/// One window's correlation against delay. It is 1 at the delay of an exact copy.
pub(super) struct WindowCorrelation {
    /// The middle of the window.
    pub time: f64,
    /// The first recording's time minus the second's at the middle value.
    centre_offset_secs: f64,
    /// One for each step, to [`RADIUS_STEPS`] on either side.
    pub values: Vec<f32>,
}

/// A correlation at one delay.
pub(super) struct CorrelationPoint {
    pub value: f64,
    /// The first derivative, by steps.
    pub slope: f64,
    /// The second derivative, negated so that it is positive on a peak.
    pub sharpness: f64,
}

impl WindowCorrelation {
    /// The index, with a fraction, of the delay that a line gives this window.
    pub fn index_of(&self, line: ClockLine) -> f64 {
        let from_centre_secs = line.offset_at(self.time) - self.centre_offset_secs;
        from_centre_secs * STEPS_A_SECOND + RADIUS_STEPS as f64
    }

    /// The correlation on a line, from the parabola through the three nearest values.
    pub fn point_on(&self, line: ClockLine) -> CorrelationPoint {
        let last_inner = self.values.len() as f64 - 2.0;
        let index = self.index_of(line).clamp(1.0, last_inner);
        let nearest = index.round() as usize;
        let fraction = index - index.round();

        let before = f64::from(self.values[nearest - 1]);
        let middle = f64::from(self.values[nearest]);
        let after = f64::from(self.values[nearest + 1]);
        let slope = (after - before) / 2.0;
        let curvature = after + before - 2.0 * middle;
        CorrelationPoint {
            value: middle + fraction * (slope + fraction * curvature / 2.0),
            slope: slope + fraction * curvature,
            sharpness: -curvature,
        }
    }

    /// The correlation on a line, in standard deviations above chance.
    ///
    /// Nearly all of the values are at wrong delays, so their spread is that of chance.
    pub fn sigmas_on(&self, line: ClockLine) -> f64 {
        self.point_on(line).value / f64::from(rms(&self.values).max(MIN_DEVIATION))
    }
}

/// Correlates windows of two recordings.
pub(super) struct PhaseCorrelator<'a> {
    first: &'a MonoSound,
    second: &'a MonoSound,
    weights: Vec<f32>,
    window_fft: Fft,
    /// Longer than a window, which interpolates the correlation between samples.
    steps_fft: Fft,
    /// -1 if one recording is turned upside down, and else 1.
    polarity: f32,
}

impl<'a> PhaseCorrelator<'a> {
    pub fn new(first: &'a MonoSound, second: &'a MonoSound) -> Self {
        Self {
            first,
            second,
            weights: hann_window(WINDOW_SAMPLES),
            window_fft: Fft::new(WINDOW_SAMPLES),
            steps_fft: Fft::new(STEPS_A_SAMPLE * WINDOW_SAMPLES),
            polarity: 1.0,
        }
    }

    /// Turns one of the recordings upside down.
    pub fn invert(&mut self) {
        self.polarity = -self.polarity;
    }

    /// Correlates the second recording's window around `time` with the one that `line` pairs it
    /// with in the first.
    pub fn correlate(&mut self, line: ClockLine, time: f64) -> WindowCorrelation {
        let first_start = window_start(line.at(time));
        let second_start = window_start(time);
        let first = self.spectrum(self.first, first_start);
        let second = self.spectrum(self.second, second_start);

        let first_floor = leakage_floor(&first);
        let second_floor = leakage_floor(&second);
        let mut cross_spectrum = self.steps_fft.zero_spectrum();
        for bin in USED_BINS {
            let first_size = (first[bin].norm_sqr() + first_floor).sqrt();
            let second_size = (second[bin].norm_sqr() + second_floor).sqrt();
            // The transform adds each bin twice, as a positive and a negative frequency.
            let divisor = first_size * second_size * 2.0 * USED_BINS.len() as f32;
            cross_spectrum[bin] = first[bin] * second[bin].conj() / (self.polarity * divisor);
        }

        let circular = self.steps_fft.inverse(&mut cross_spectrum);
        let negative_delays = &circular[circular.len() - RADIUS_STEPS..];
        let other_delays = &circular[..=RADIUS_STEPS];
        WindowCorrelation {
            time,
            centre_offset_secs: (first_start - second_start) as f64 / SAMPLE_RATE as f64,
            values: [negative_delays, other_delays].concat(),
        }
    }

    fn spectrum(&mut self, sound: &MonoSound, start: i64) -> Vec<Complex32> {
        let samples = sound.samples.get(start as usize..).unwrap_or_default();
        let pairs = samples.iter().zip(&self.weights);
        let faded = pairs.map(|(sample, weight)| sample.to_f32() * weight);

        let mut spectrum = self.window_fft.zero_spectrum();
        self.window_fft.forward(faded, &mut spectrum);
        spectrum
    }
}

/// The first sample of the window around a time.
fn window_start(time: f64) -> i64 {
    let sample = (time - WINDOW_SECS / 2.0) * SAMPLE_RATE as f64;
    (sample.round() as i64).max(0)
}

/// The power below which a bin is not brought up to full size.
///
/// Far below the loudest, a bin holds only what the window's edges leak. That is alike in any two
/// windows, and would make them seem to match.
fn leakage_floor(spectrum: &[Complex32]) -> f32 {
    let powers = spectrum[USED_BINS].iter().map(Complex32::norm_sqr);
    powers.fold(MIN_POWER, f32::max) * LEAKAGE_SHARE
}
