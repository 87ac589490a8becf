//! Which time on each input's own clock is at 0 on the timeline, before any offset.

use std::ops::Range;

use super::open_input::OpenInput;
use super::{Align, SessionBuilder};
use crate::Time;
use crate::error::shown;
use crate::input::table::is_date;

/// Inputs whose dates are farther apart than this were not recorded together.
const MAX_GAP_IN_ONE_RECORDING: Time = Time::from_millis(86_400_000);

/// For each input its origin, or `None` where that is its own first frame.
///
/// `recording_starts` has, for an input that shares its recording's clock, where that begins.
pub(super) fn of(
    align: Align,
    inputs: &[OpenInput],
    recording_starts: &[Option<Time>],
) -> Vec<Option<Time>> {
    let first_pts = |input: &OpenInput| input.details.info.first_pts;
    // The first label need not be where its recording begins.
    let beginning_of_labels = |input: &OpenInput| {
        let labels = input.details.labels.as_ref()?;
        let has_dates = is_date(first_pts(input)) && !is_date(labels.origin);
        Some(match has_dates {
            true => first_pts(input),
            false => labels.origin,
        })
    };
    let recordings = || inputs.iter().filter(|it| it.details.labels.is_none());
    // A stream may begin later than its recording, and it is the recording that is at 0.
    let first_date = inputs
        .iter()
        .zip(recording_starts)
        .filter(|(input, _)| input.details.labels.is_none())
        .map(|(input, start)| start.unwrap_or(first_pts(input)))
        .find(|&start| is_date(start));
    let shared = match align {
        Align::Timestamps => {
            let of_labels = || inputs.iter().filter_map(beginning_of_labels).min();
            recordings().map(first_pts).min().or_else(of_labels)
        }
        Align::Start | Align::By(_) => None,
    };

    let origin_of = |(input, &recording_start): (&OpenInput, &Option<Time>)| {
        let shared = shared.or(recording_start);
        let Some(own) = beginning_of_labels(input) else {
            return shared;
        };
        Some(match is_date(own) {
            true => shared.or(first_date).unwrap_or(own),
            // Labels that count from 0 are on no clock of dates.
            false => shared.filter(|&shared| !is_date(shared)).unwrap_or(own),
        })
    };
    inputs.iter().zip(recording_starts).map(origin_of).collect()
}

/// Warns where inputs' dates are set aside only because the caller has chosen no alignment.
pub(super) fn warn_of_ignored_dates(settings: &SessionBuilder, inputs: &[OpenInput]) {
    // Whoever opens the inputs again has been told the first time.
    let is_reopened = settings.after.is_some() || !settings.saved_index.is_empty();
    if settings.has_chosen_align || is_reopened {
        return;
    }
    let has_dates = |input: &&OpenInput| {
        let info = &input.details.info;
        !info.live && is_date(info.first_pts)
    };
    let (labels, mut recordings): (Vec<_>, Vec<_>) = inputs
        .iter()
        .filter(has_dates)
        .partition(|input| input.details.labels.is_some());

    let has_recordings = inputs.iter().any(|input| input.details.labels.is_none());
    if let Some(labels) = labels.first()
        && recordings.is_empty()
        && has_recordings
    {
        log::warn!(
            "{} has dates and no recording has, so its first label is put at 0; give it an \
             offset, or give a video its timestamps",
            shown(&labels.details.info.path)
        );
    }

    // Streams of one recording keep their distances, so the earliest speaks for them all.
    recordings.retain(|it| it.details.info.first_pts == it.details.placement.origin());
    if let Some(Range { start, end }) = farthest_on_one_clock(&recordings) {
        let [early, late] = [start, end].map(|input| &input.details.info);
        log::warn!(
            "{} and {} seem to share a clock, by which the second begins {} s later, but each is \
             moved to begin at 0; set align to \"timestamps\" to pair them by that clock, or to \
             \"start\" if this is meant",
            shown(&early.path),
            shown(&late.path),
            (late.first_pts - early.first_pts).as_secs_f64()
        );
    }
}

/// The two inputs that begin farthest apart, among those that may have been recorded together.
fn farthest_on_one_clock<'a>(inputs: &[&'a OpenInput]) -> Option<Range<&'a OpenInput>> {
    let gap = |pair: &Range<&OpenInput>| {
        pair.end.details.info.first_pts - pair.start.details.info.first_pts
    };
    let pairs = inputs
        .iter()
        .flat_map(|&early| inputs.iter().map(move |&late| early..late));
    pairs
        .filter(|pair| (Time::NANOSECOND..=MAX_GAP_IN_ONE_RECORDING).contains(&gap(pair)))
        .max_by_key(gap)
}
