//! The fine search. Short windows are correlated by phase alone (GCC-PHAT), which takes out the colouring of microphones
//! and rooms. The answer is the line through time and delay along which those correlations add up highest.

use std::ops::Range;

use realfft::num_complex::Complex32;

use super::envelope::{Hint, best_time, hann};
use super::{RATE, SHORTEST, Track};
use crate::align::correlate::{Fft, add, rms, vertex};
use crate::align::pair::{Line, Match};

/// A window's samples and seconds, and the least seconds from one to the next.
const WINDOW: usize = 4096;
const SECONDS: f64 = WINDOW as f64 / RATE as f64;
const HOP: f64 = 0.75 * SECONDS;
const MAX_WINDOWS: usize = 48;
/// The bins that count: 100 to 3700 Hz.
const BAND: Range<usize> = 100 * WINDOW / RATE..3700 * WINDOW / RATE;
/// Correlations have a value for each third of a sample, and this many on either side of the delay expected.
const STEPS: f64 = 3.0 * RATE as f64;
const REACH: usize = 3000;
/// A little more than the 1000 ppm between 30 and 29.97 frames a second.
const MAX_DRIFT: f64 = 1100e-6;
/// The standard deviations above chance that make a match.
const CERTAIN: f64 = 8.0;

/// One window's correlation, around the delay that a line gives at its time.
struct Look {
    time: f64,
    /// The first recording's time less the second's, at value `REACH`.
    delay: f64,
    values: Vec<f32>,
}

impl Look {
    fn place(&self, line: Line) -> f64 {
        (line.at(self.time) - self.time - self.delay) * STEPS + REACH as f64
    }

    /// Its standard deviations above chance on a line.
    fn height(&self, line: Line) -> f64 {
        self.on(line)[0] / f64::from(rms(&self.values).max(1e-9))
    }

    /// Its value on a line, with the first and second derivatives by steps.
    fn on(&self, line: Line) -> [f64; 3] {
        let place = self.place(line).clamp(1.0, self.values.len() as f64 - 2.0);
        let (at, off) = (place.round() as usize, place - place.round());
        let [before, middle, after] = [at - 1, at, at + 1].map(|at| f64::from(self.values[at]));
        let (slope, bend) = ((after - before) / 2.0, after + before - 2.0 * middle);
        [
            middle + off * (slope + off * bend / 2.0),
            slope + off * bend,
            bend,
        ]
    }
}

/// A line moved by `delay` at a time, and made steeper about it.
fn tilted(line: Line, pivot: f64, delay: f64, drift: f64) -> Line {
    Line {
        offset: line.offset + delay - drift * pivot,
        stretch: line.stretch + drift,
    }
}

/// The middle of the windows' times, and the farthest that one is from it.
fn spread(looks: &[Look]) -> (f64, f64) {
    let (first, last) = (looks[0].time, looks[looks.len() - 1].time);
    (first.midpoint(last), ((last - first) / 2.0).max(HOP))
}

/// The best line within some steps of delay and some drift of `line`.
fn search(looks: &[Look], line: Line, reach: usize, drift: f64) -> Line {
    let (pivot, half) = spread(looks);
    let step = 2.0 / STEPS / half;
    let (mut best, mut sums, tilts) = (
        (f32::MIN, line),
        vec![0.0; 2 * reach + 1],
        (drift / step).ceil() as i32,
    );
    for tilt in
        (0..=2 * tilts).map(|n| f64::from(if n % 2 == 0 { n / 2 } else { -n / 2 - 1 }) * step)
    {
        sums.fill(0.0);
        for look in looks {
            let start = look.place(tilted(line, pivot, 0.0, tilt)).round() as usize;
            add(
                &mut sums,
                look.values
                    .get(start.wrapping_sub(reach)..)
                    .unwrap_or_default(),
            );
        }
        let top = sums
            .iter()
            .copied()
            .fold(f32::MIN, |top, sum| if sum > top { sum } else { top });
        if let Some(at) = sums
            .iter()
            .position(|&sum| sum == top)
            .filter(|_| top > best.0)
        {
            let between = vertex([
                sums[at.saturating_sub(1)],
                top,
                sums[(at + 1).min(2 * reach)],
            ]);
            best = (
                top,
                tilted(
                    line,
                    pivot,
                    (at as f64 + between - reach as f64) / STEPS,
                    tilt,
                ),
            );
        }
    }
    best.1
}

/// Climbs to the top of the nearest peak, and gives the standard error of its drift too.
fn polish(looks: &[Look], mut line: Line, may_drift: bool) -> (Line, f64) {
    let mut error = f64::INFINITY;
    for _ in 0..4 {
        let seen: Vec<_> = looks
            .iter()
            .map(|look| (look.time, look.on(line)))
            .collect();
        let sum = |term: &dyn Fn(f64, f64, f64) -> f64| {
            seen.iter()
                .map(|&(t, [_, g, h])| term(t, g, -h))
                .sum::<f64>()
        };
        let sharpness = sum(&|_, _, bend| bend);
        let pivot = sum(&|time, _, bend| time * bend) / sharpness;
        let leverage = sum(&|time, _, bend| (time - pivot).powi(2) * bend);
        if !(sharpness > 0.0 && leverage > 0.0) {
            break;
        }
        let (delay, most) = (
            (sum(&|_, slope, _| slope) / sharpness).clamp(-1.0, 1.0),
            spread(looks).1.recip(),
        );
        let drift = if may_drift {
            sum(&|time, slope, _| (time - pivot) * slope) / leverage
        } else {
            0.0
        };
        line = tilted(line, pivot, delay / STEPS, drift.clamp(-most, most) / STEPS);
        error = sum(&|time, slope, _| ((time - pivot) * slope).powi(2)).sqrt() / leverage / STEPS;
    }
    (line, error)
}

/// The mean correlation on a line, and its standard deviations above chance. A line can be put through any two clicks,
/// so the windows that agree best are not counted as more than the next.
fn judge(looks: &[Look], line: Line) -> (f64, f64) {
    let mut heights: Vec<_> = looks.iter().map(|look| look.height(line)).collect();
    heights.sort_by(|a, b| b.total_cmp(a));
    let cap = heights[3.min(heights.len() - 1)];
    let sum: f64 = heights.iter().map(|height| height.min(cap)).sum();
    (
        looks.iter().map(|look| look.on(line)[0]).sum::<f64>() / looks.len() as f64,
        sum / (looks.len() as f64).sqrt(),
    )
}

pub(super) struct Matcher<'a> {
    first: &'a Track,
    second: &'a Track,
    taper: Vec<f32>,
    forward: Fft,
    inverse: Fft,
}

impl<'a> Matcher<'a> {
    pub fn new(first: &'a Track, second: &'a Track) -> Self {
        Self {
            first,
            second,
            taper: hann(WINDOW),
            forward: Fft::new(WINDOW),
            inverse: Fft::new(3 * WINDOW),
        }
    }

    /// The times of the second recording at which a window is inside both.
    fn overlap(&self, line: Line) -> Range<f64> {
        let [start, end] = [0.0, self.first.seconds()].map(|time| line.inverse().at(time));
        start.max(0.0) + SECONDS / 2.0..end.min(self.second.seconds()) - SECONDS / 2.0
    }

    fn look(&mut self, line: Line, time: f64) -> Look {
        let start = |time: f64| (((time - SECONDS / 2.0) * RATE as f64).round() as i64).max(0);
        let starts = [start(line.at(time)), start(time)];
        let [one, other] =
            [(self.first, starts[0]), (self.second, starts[1])].map(|(track, start)| {
                let (samples, mut spectrum) = (
                    track.samples.get(start as usize..).unwrap_or_default(),
                    self.forward.silence(),
                );
                self.forward.forward(
                    samples
                        .iter()
                        .zip(&self.taper)
                        .map(|(it, weight)| it.to_f32() * weight),
                    &mut spectrum,
                );
                spectrum
            });
        let mut cross = self.inverse.silence();
        // Far below the loudest, a bin holds only what the window's edges leak, which is alike in any two windows.
        let floor = [&one, &other].map(|it| {
            it[BAND]
                .iter()
                .map(Complex32::norm_sqr)
                .fold(1e-12, f32::max)
                * 1e-7
        });
        for bin in BAND {
            let size =
                (one[bin].norm_sqr() + floor[0]).sqrt() * (other[bin].norm_sqr() + floor[1]).sqrt();
            cross[bin] = one[bin] * other[bin].conj() / (size * 2.0 * BAND.len() as f32);
        }
        let values = self.inverse.inverse(&mut cross);
        let values = [&values[values.len() - REACH..], &values[..=REACH]].concat();
        Look {
            time,
            delay: (starts[0] - starts[1]) as f64 / RATE as f64,
            values,
        }
    }

    /// Windows spread over the overlap within `half` of a time, each where its part agrees best.
    fn looks(&mut self, line: Line, around: f64, half: f64) -> Option<Vec<Look>> {
        let overlap = self.overlap(line);
        let start = (around - half)
            .min(overlap.end - 2.0 * half)
            .max(overlap.start);
        let length = (overlap.end - start).min(2.0 * half);
        let count = ((length / HOP) as usize + 1).min(MAX_WINDOWS);
        let slack = (length - (count - 1) as f64 * HOP) / count as f64;
        let look = |part: usize| {
            let from = start + part as f64 * (HOP + slack);
            self.look(
                line,
                best_time(
                    &self.first.bands,
                    &self.second.bands,
                    line,
                    from..from + slack,
                    SECONDS,
                ),
            )
        };
        (length + SECONDS >= SHORTEST - 0.2).then(|| (0..count).map(look).collect())
    }

    /// Tries a hint on the seconds that speak most for it, then follows it over the whole overlap.
    pub fn confirm(
        &mut self,
        Hint {
            offset,
            time,
            reach,
        }: Hint,
    ) -> Option<Match> {
        let (mut line, mut half) = (Line::shift(offset), 8.0);
        let anchor = best_time(
            &self.first.bands,
            &self.second.bands,
            line,
            time - reach..time + reach,
            2.0 * half,
        );
        let mut looks = self.looks(line, anchor, half)?;
        line = polish(&looks, search(&looks, line, REACH - 300, MAX_DRIFT), true).0;
        let mut certainty = judge(&looks, line).1;
        if certainty < 0.8 * CERTAIN {
            return None;
        }
        loop {
            // The windows are now placed by the line, so they are nearly on top of each other.
            looks = self.looks(line, anchor, half)?;
            let reach = 0.003 * STEPS;
            line = polish(
                &looks,
                search(
                    &looks,
                    line,
                    reach as usize,
                    reach / STEPS / spread(&looks).1,
                ),
                true,
            )
            .0;
            certainty = certainty.max(judge(&looks, line).1);
            if 2.0 * half >= self.overlap(line).end - self.overlap(line).start {
                break;
            }
            half *= 4.0;
        }
        // Drift that cannot be told from none, or that moves nothing by a tenth of a sample, is none.
        let ((middle, half), drift) = (spread(&looks), line.stretch - 1.0);
        if drift.abs() < 2.5 * polish(&looks, line, true).1.min(4e-6)
            || drift.abs() * half < 0.1 / RATE as f64
        {
            line = polish(&looks, tilted(line, middle, 0.0, -drift), false).0;
        }
        let likeness = judge(&looks, line).0.max(1e-6);
        log::debug!(
            "sound: {line:?} has likeness {likeness:.3} and certainty {certainty:.1} over {:.0} s",
            2.0 * half
        );
        let (evidence, strength) = (
            likeness * (2.0 * half + SECONDS).sqrt(),
            certainty / CERTAIN,
        );
        // Sound takes 60 ms to cross twenty metres, so sources and microphones in different places need not agree better.
        Some(Match {
            line,
            middle,
            slack: 0.06,
            likeness,
            evidence,
            strength,
            takes_over: false,
        })
    }

    /// Whether `other` clearly holds for some seconds in which `best` could hold too, and does not.
    pub fn takes_over(&mut self, other: Line, best: Line) -> bool {
        let (within, mut seconds) = (self.overlap(best), 0.0);
        let anchor = best_time(
            &self.first.bands,
            &self.second.bands,
            other,
            self.overlap(other),
            8.0,
        );
        for look in self
            .looks(other, anchor, 8.0)
            .unwrap_or_default()
            .iter()
            .filter(|it| it.height(other) > 6.0)
        {
            // That moment of either recording will do.
            let times = [look.time, best.inverse().at(other.at(look.time))];
            let Some(time) = times.into_iter().find(|time| within.contains(time)) else {
                continue;
            };
            // A source that has moved a little still counts for the best.
            let top = self.look(best, time).values.into_iter().fold(0.0, f32::max);
            seconds += if f64::from(top) < 0.5 * look.on(other)[0] {
                HOP
            } else {
                0.0
            };
        }
        seconds >= SHORTEST
    }
}
