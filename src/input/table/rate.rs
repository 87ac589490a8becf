//! The rate that a list of times shows.

use crate::input::{sorted_gaps, usual_rate};
use crate::{Rate, Time};

/// The rows that a rate is measured on.
pub(super) const MEASURED_ROWS: usize = 120;
/// Up to here a rate is matched to the common ones of video. Sensors' higher rates are rounded.
const MAX_VIDEO_RATE: f64 = 120.0;
const MAX_SENSOR_RATE: f64 = 100_000.0;
/// Between a row for every sample and a row for every other one.
const MIN_SHARE_OF_EXACT_RATE: f64 = 0.75;

/// A rate, as the first rows show it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct MeasuredRate {
    pub usual: Rate,
    /// Whether the rows stray from that rate.
    pub varies: bool,
}

impl MeasuredRate {
    pub fn of(times: &[Time]) -> Self {
        let times = &times[..times.len().min(MEASURED_ROWS)];
        let as_video = usual_rate(times, &[]);
        Self {
            usual: sensor_rate(times).unwrap_or(as_video.rate),
            varies: as_video.is_variable,
        }
    }

    /// Takes a rate that is known exactly in place of the measured one, unless the rows hold only
    /// some of the samples.
    pub(super) fn prefer(&mut self, exact: Rate) {
        if self.usual.as_f64() > MIN_SHARE_OF_EXACT_RATE * exact.as_f64() {
            self.usual = exact;
        }
    }
}

/// The rate in whole rows a second, if it is higher than a video's.
fn sensor_rate(times: &[Time]) -> Option<Rate> {
    let gaps = sorted_gaps(times);
    let median_gap = gaps.get(gaps.len() / 2)?;
    let per_second = median_gap.recip().round().min(MAX_SENSOR_RATE);
    if per_second <= MAX_VIDEO_RATE {
        return None;
    }
    Rate::new(per_second as u32, 1).ok()
}
