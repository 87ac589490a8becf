//! When a stream's samples were taken. GPMF times only whole payloads.

use crate::Time;

/// A stream's own stamps are trusted while they stay this close to their payloads' times. In a
/// time lapse, or in files that were joined, they do not.
const MAX_STAMP_ERROR_SECS: f64 = 1.0;
/// Samples that are followed by none for this many times their payload's length end at a gap.
const GAP_LENGTHS: f64 = 1.5;
/// The last payload's samples may run this many times the length of a payload.
const MAX_OVERRUN: f64 = 1.1;

/// What is known of the time of a payload's samples of one stream.
#[derive(Debug, Clone, Copy)]
pub(super) struct Batch {
    /// The payload's place in the track.
    pub payload: usize,
    /// The payload's time and length on the video's clock.
    pub start_secs: f64,
    pub length_secs: f64,
    /// At least 1.
    pub count: usize,
    /// `TSMP`: the samples since recording began, with these.
    pub total: Option<f64>,
    /// `STMP`: the first sample's time on the camera's own clock.
    pub stamp_secs: Option<f64>,
}

/// The times of a batch's samples.
#[derive(Debug, Clone, Copy)]
pub(super) struct Spacing {
    pub payload: usize,
    start_secs: f64,
    step_secs: f64,
}

impl Spacing {
    pub fn time_of(&self, sample: usize) -> Time {
        Time::from_secs_f64(self.start_secs + sample as f64 * self.step_secs)
    }
}

/// Spreads each batch's samples evenly. The camera's clock reads `camera_lead_secs` more than the
/// video's, if that is known.
pub(super) fn spacings(batches: &[Batch], camera_lead_secs: Option<f64>) -> Vec<Spacing> {
    let stamped = camera_lead_secs.and_then(|lead| stamped_starts(batches, lead));
    let is_stamped = stamped.is_some();
    let starts = stamped.unwrap_or_else(|| batches.iter().map(|it| it.start_secs).collect());

    let mut spacings: Vec<Spacing> = Vec::new();
    for (place, batch) in batches.iter().enumerate() {
        let count = batch.count as f64;
        let filling_step = batch.length_secs / count;
        let step_secs = if let Some(next) = batches.get(place + 1) {
            let span = starts[place + 1] - starts[place];
            let lost = lost_between(batch, next);
            let reaches_next = is_stamped && span <= GAP_LENGTHS * batch.length_secs;
            if lost > 0.0 || reaches_next {
                span / (count + lost)
            } else {
                filling_step.min(span / count)
            }
        } else if let Some(before) = spacings.last() {
            // The last payload can be short and yet claim a full length, so it keeps the rate.
            let usual_length = batch.length_secs.max(batches[place - 1].length_secs);
            let fits = before.step_secs * count <= MAX_OVERRUN * usual_length;
            if fits { before.step_secs } else { filling_step }
        } else {
            filling_step
        };
        spacings.push(Spacing {
            payload: batch.payload,
            start_secs: starts[place],
            step_secs: step_secs.max(0.0),
        });
    }
    spacings
}

/// The batches' own stamps on the video's clock, if all have one that can be trusted.
fn stamped_starts(batches: &[Batch], camera_lead_secs: f64) -> Option<Vec<f64>> {
    let start_of = |batch: &Batch| {
        let start = batch.stamp_secs? - camera_lead_secs;
        let error = (start - batch.start_secs).abs();
        (error <= MAX_STAMP_ERROR_SECS.max(batch.length_secs)).then_some(start)
    };
    let starts: Option<Vec<f64>> = batches.iter().map(start_of).collect();
    let starts = starts.filter(|starts| starts.is_sorted_by(|earlier, later| earlier < later));
    if starts.is_none() {
        log::debug!("telemetry: a stream has no stamps that fit, so its payloads' times are used");
    }
    starts
}

/// The samples that the camera counted between two batches, and that are in neither.
fn lost_between(batch: &Batch, next: &Batch) -> f64 {
    match (batch.total, next.total) {
        (Some(before), Some(after)) => (after - before - next.count as f64).max(0.0),
        _ => 0.0,
    }
}
