//! Noticing that two recordings are a little farther apart in one stretch than in the rest, as when
//! one of them has lost some samples.

use super::fit::WindowSeries;
use super::phase::{STEPS_A_SECOND, WindowCorrelation};
use super::waveform::TOLERANCE_SECS;
use crate::align::pair::{ClockLine, Doubt};
use crate::align::signal::{highest, rms};

/// Delays that are closer than this are the same.
const SAME_DELAY_SECS: f64 = 0.004;
/// A window tells its delay if its peak is this many standard deviations above chance.
const CLEAR_PEAK_SIGMAS: f32 = 8.0;
/// The line fails in such a window if it has less than this share of the peak.
const FAILING_SHARE: f32 = 0.3;
/// Only copies of one recording correlate this well. Between two microphones the delay changes
/// whenever another source sounds, so there a small change is no slip.
const COPY_CORRELATION: f32 = 0.5;
/// The windows in a row that must have the same other delay.
const MIN_WINDOWS: usize = 4;

/// A window that clearly has this delay.
struct ClearWindow {
    time: f64,
    /// How far its delay is from the line's, which is 0 if the line holds there.
    slip_secs: f64,
}

impl ClearWindow {
    fn of(window: &WindowCorrelation, line: ClockLine) -> Option<Self> {
        let values = &window.values;
        let peak = highest(values, 0.0);
        if peak <= CLEAR_PEAK_SIGMAS * rms(values) {
            return None;
        }

        let on_line = window.index_of(line);
        let secs_from_line = |index: usize| (index as f64 - on_line) / STEPS_A_SECOND;
        let holds_at = |(index, &value): (usize, &f32)| {
            value >= FAILING_SHARE * peak && secs_from_line(index).abs() <= SAME_DELAY_SECS
        };
        let peak_secs = secs_from_line(values.iter().position(|&value| value == peak)?);
        let is_another_source = peak < COPY_CORRELATION && peak_secs.abs() <= TOLERANCE_SECS;
        let line_holds = is_another_source || values.iter().enumerate().any(holds_at);
        Some(Self {
            time: window.time,
            slip_secs: if line_holds { 0.0 } else { peak_secs },
        })
    }
}

/// The longest stretch of these windows in which one other delay holds, and the line does not.
pub(super) fn find(windows: &WindowSeries, line: ClockLine) -> Option<Doubt> {
    let clear_window = |window| ClearWindow::of(window, line);
    let clear: Vec<ClearWindow> = windows.0.iter().filter_map(clear_window).collect();

    let stretches = clear.chunk_by(|a, b| (a.slip_secs - b.slip_secs).abs() < SAME_DELAY_SECS);
    let slipped = stretches.filter(|it| it.len() >= MIN_WINDOWS && it[0].slip_secs != 0.0);
    let longest = slipped.max_by_key(|stretch| stretch.len())?;
    Some(Doubt::Slip {
        from_secs: longest.first()?.time,
        to_secs: longest.last()?.time,
        by_secs: longest[0].slip_secs,
    })
}
