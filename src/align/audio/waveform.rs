//! The fine search, which tries a suggested offset on the waveforms.
//!
//! Short windows are [correlated by phase](super::phase), and a [line is fitted](super::fit)
//! through them. The search starts on a few seconds, where drift cannot matter much, and widens in
//! stages to the whole overlap. Each stage's line says where to look in the next.

use std::ops::Range;

use super::envelope::{self, OffsetHint};
use super::fit::{DriftMode, Extremes, WindowSeries, adjusted};
use super::phase::{HOP_SECS, PhaseCorrelator, RADIUS_STEPS, STEPS_A_SECOND, WINDOW_SECS};
use super::{MIN_OVERLAP_SECS, MonoSound, SAMPLE_RATE};
use crate::align::pair::{ClockLine, OffsetMatch};
use crate::align::signal::highest;

/// The most windows in one stage.
const MAX_WINDOWS: usize = 48;
/// A little under the least overlap, because a suggested offset is only rough.
const MIN_COVERED_SECS: f64 = MIN_OVERLAP_SECS - 0.2;

/// The first stage takes windows this far on either side of the clearest moment.
const FIRST_RADIUS_SECS: f64 = 8.0;
/// Each later stage reaches this many times as far.
const GROWTH: f64 = 4.0;
/// The delays that the first stage searches. The steps left over are room for drift.
const FIRST_SEARCH_STEPS: usize = RADIUS_STEPS - 300;
/// The delays that later stages search: 3 ms on either side.
const LATER_SEARCH_STEPS: f64 = 0.003 * STEPS_A_SECOND;
/// A little more than the 1000 ppm between 30 and 29.97 frames a second.
const MAX_DRIFT: f64 = 1100e-6;

/// The standard deviations above chance that make a match.
const MATCH_SIGMAS: f64 = 8.0;
/// A hint that has less than this in the first stage is given up.
const PROMISING_SIGMAS: f64 = 0.8 * MATCH_SIGMAS;
/// Keeps the similarity positive, since those of rivals are divided by it.
const MIN_SIMILARITY: f64 = 1e-6;
/// Sound takes 60 ms to cross twenty metres, so sources and microphones in different places need
/// not agree any better.
pub(super) const TOLERANCE_SECS: f64 = 0.06;

/// Drift within this many standard errors of zero is taken as none.
const DRIFT_SIGMAS: f64 = 2.5;
/// The standard error counts as no more than this, so that drift of 10 ppm or more is never
/// dismissed as chance.
const MAX_DRIFT_ERROR: f64 = 4e-6;
/// Drift that moves nothing by this much, a tenth of a sample, is taken as none too.
const NEGLIGIBLE_SECS: f64 = 0.1 / SAMPLE_RATE as f64;

/// In looking for a cut, a window clearly holds if it is this many standard deviations above
/// chance...
const CLEAR_WINDOW_SIGMAS: f64 = 6.0;
/// ...and the best match fails there if it has less than this share of that correlation.
const FAILING_SHARE: f64 = 0.5;

/// One recording is taken as inverted if the deepest trough is this many times the highest peak.
/// Filters turn phases too, so a peak has troughs beside it that are nearly as large.
const INVERTED_RATIO: f32 = 1.25;

/// Tries offsets on the waveforms of two recordings.
pub(super) struct WaveformMatcher<'a> {
    first: &'a MonoSound,
    second: &'a MonoSound,
    correlator: PhaseCorrelator<'a>,
    /// Over the first stages of all hints so far.
    extremes: Extremes,
}

impl<'a> WaveformMatcher<'a> {
    pub fn new(first: &'a MonoSound, second: &'a MonoSound) -> Self {
        Self {
            first,
            second,
            correlator: PhaseCorrelator::new(first, second),
            extremes: Extremes::default(),
        }
    }

    /// Turns one waveform upside down, if the hints so far would have fitted clearly better so.
    /// A microphone or a cable may do that. Returns whether it has.
    pub fn invert_if_better(&mut self) -> bool {
        let Extremes { peak, trough } = self.extremes;
        let is_better = -trough > INVERTED_RATIO * peak;
        if is_better {
            log::debug!("sound: inverting one recording, for {trough:.2} against {peak:.2}");
            self.correlator.invert();
        }
        is_better
    }

    /// Tries a hint on the seconds that speak most for it, then follows it over the whole overlap.
    pub fn confirm(&mut self, hint: &OffsetHint) -> Option<OffsetMatch> {
        let mut line = ClockLine::without_drift(hint.offset);
        let mut radius_secs = FIRST_RADIUS_SECS;
        let hinted_times = hint.time - hint.radius..hint.time + hint.radius;
        let anchor = self.best_time(line, hinted_times, 2.0 * radius_secs);

        let mut windows = self.windows_around(line, anchor, radius_secs)?;
        let extremes;
        (line, extremes) = windows.best_line_near(line, FIRST_SEARCH_STEPS, MAX_DRIFT);
        self.extremes = self.extremes.with(extremes);
        let mut sigmas = windows.sigmas_on(line);
        if sigmas < PROMISING_SIGMAS {
            log::trace!("sound: {hint:?} is only {sigmas:.1} deviations above chance");
            return None;
        }

        loop {
            // These windows are paired by a fitted line, so a narrow search is enough.
            windows = self.windows_around(line, anchor, radius_secs)?;
            let max_drift = LATER_SEARCH_STEPS / STEPS_A_SECOND / windows.radius_secs();
            (line, _) = windows.best_line_near(line, LATER_SEARCH_STEPS as usize, max_drift);
            sigmas = sigmas.max(windows.sigmas_on(line));

            let overlap = self.overlap(line);
            if 2.0 * radius_secs >= overlap.end - overlap.start {
                break;
            }
            radius_secs *= GROWTH;
        }

        let line = without_insignificant_drift(&windows, line);
        let similarity = windows.mean_on(line).max(MIN_SIMILARITY);
        let covered_secs = 2.0 * windows.radius_secs() + WINDOW_SECS;
        log::debug!(
            "sound: {line:?} has a similarity of {similarity:.3} over {covered_secs:.0} s, \
             {sigmas:.1} deviations above chance"
        );
        Some(OffsetMatch {
            line,
            middle_secs: windows.middle_secs(),
            tolerance_secs: TOLERANCE_SECS,
            similarity,
            evidence: similarity * covered_secs.sqrt(),
            strength: sigmas / MATCH_SIGMAS,
            suggests_cut: false,
        })
    }

    /// Some seconds in which `other` clearly holds, while `best` could hold too and does not.
    ///
    /// That tells a cut from a passage that merely comes twice, during which both hold.
    pub fn find_cut(&mut self, other: ClockLine, best: ClockLine) -> Option<Range<f64>> {
        let anchor = self.best_time(other, self.overlap(other), FIRST_RADIUS_SECS);
        let windows = self.windows_around(other, anchor, FIRST_RADIUS_SECS)?;

        let best_overlap = self.overlap(best);
        let mut failing_times = Vec::new();
        for window in &windows.0 {
            let clearly_holds = window.sigmas_on(other) > CLEAR_WINDOW_SIGMAS;
            if !clearly_holds {
                continue;
            }

            // The window is a moment of each recording. The best match is tried at whichever of
            // the two it covers.
            let moments = [window.time, best.inverse().at(other.at(window.time))];
            let Some(time) = moments.into_iter().find(|time| best_overlap.contains(time)) else {
                continue;
            };

            // Any delay nearby counts for the best match, since the source may have moved a little.
            let best_value = highest(&self.correlator.correlate(best, time).values, 0.0);
            if f64::from(best_value) < FAILING_SHARE * window.point_on(other).value {
                failing_times.push(window.time);
            }
        }
        let times = *failing_times.first()?..*failing_times.last()?;
        (failing_times.len() as f64 * HOP_SECS >= MIN_OVERLAP_SECS).then_some(times)
    }

    /// Correlates windows that are spread over the whole overlap.
    pub fn windows_along(&mut self, line: ClockLine) -> Option<WindowSeries> {
        let overlap = self.overlap(line);
        self.windows_around(line, overlap.start, overlap.end - overlap.start)
    }

    /// The times around which a whole window lies inside both recordings.
    fn overlap(&self, line: ClockLine) -> Range<f64> {
        let first_start = line.inverse().at(0.0);
        let first_end = line.inverse().at(self.first.duration_secs());
        let start = first_start.max(0.0);
        let end = first_end.min(self.second.duration_secs());
        start + WINDOW_SECS / 2.0..end - WINDOW_SECS / 2.0
    }

    fn best_time(&self, line: ClockLine, times: Range<f64>, window_secs: f64) -> f64 {
        let first = &self.first.envelopes;
        let second = &self.second.envelopes;
        envelope::best_time(first, second, line, times, window_secs)
    }

    /// Correlates windows that are spread over the overlap within `radius_secs` of `anchor`.
    /// Gives `None` if the overlap is too short.
    fn windows_around(
        &mut self,
        line: ClockLine,
        anchor: f64,
        radius_secs: f64,
    ) -> Option<WindowSeries> {
        // Near an end of the overlap, the stretch is moved inwards to keep its length.
        let overlap = self.overlap(line);
        let latest_start = overlap.end - 2.0 * radius_secs;
        let start = (anchor - radius_secs).min(latest_start).max(overlap.start);
        let length_secs = (overlap.end - start).min(2.0 * radius_secs);
        let is_long_enough = length_secs + WINDOW_SECS >= MIN_COVERED_SECS;
        if !is_long_enough {
            return None;
        }

        // The time that the hops leave over is shared out. Within its share, each window goes
        // where the envelopes agree best, so that few fall on pauses.
        let window_count = ((length_secs / HOP_SECS) as usize + 1).min(MAX_WINDOWS);
        let spare_secs = length_secs - (window_count - 1) as f64 * HOP_SECS;
        let share_secs = spare_secs / window_count as f64;
        let mut windows = Vec::with_capacity(window_count);
        for index in 0..window_count {
            let earliest = start + index as f64 * (HOP_SECS + share_secs);
            let time = self.best_time(line, earliest..earliest + share_secs, WINDOW_SECS);
            windows.push(self.correlator.correlate(line, time));
        }
        Some(WindowSeries(windows))
    }
}

/// Fits a line again without drift, if that cannot be told from none or is too small to matter.
fn without_insignificant_drift(windows: &WindowSeries, line: ClockLine) -> ClockLine {
    let drift = line.stretch - 1.0;
    let drift_error = windows.climb(line, DriftMode::Free).drift_error;
    let may_be_chance = drift.abs() < DRIFT_SIGMAS * drift_error.min(MAX_DRIFT_ERROR);
    let is_negligible = drift.abs() * windows.radius_secs() < NEGLIGIBLE_SECS;
    if !may_be_chance && !is_negligible {
        return line;
    }

    log::debug!("sound: a drift of {:.2} ppm is taken as none", drift * 1e6);
    let level = adjusted(line, windows.middle_secs(), 0.0, -drift);
    windows.climb(level, DriftMode::Fixed).line
}
