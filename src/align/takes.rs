//! A shoot in which all cameras stopped between takes.
//!
//! A *take* is some clips that matches link to each other. Nothing says how far apart two takes
//! are, but the order of a camera's clips says which came first.

use std::collections::BTreeMap;

use super::graph::LinkedInput;
use super::pair::ClockLine;
use crate::input::Recording;

/// The pause that is put between two takes.
const PAUSE_SECS: f64 = 1.0;
/// Cameras that all go on within this much of each other have only begun new chapters.
const MAX_CHAPTER_ERROR_SECS: f64 = 0.1;

/// Each clip of a take, by its number among the recordings.
pub(super) type Take = BTreeMap<usize, LinkedInput>;

/// Puts on one clock the largest take, and all that cameras connect with it.
pub(super) fn lay_out(takes: Vec<Take>, recordings: &[Recording]) -> Take {
    let mut in_order: Vec<Take> = Vec::new();
    for take in on_one_pace(takes, recordings) {
        let follows = |other: &Take| precedes(&take, other, recordings);
        let place = in_order.iter().position(follows);
        in_order.insert(place.unwrap_or(in_order.len()), take);
    }

    let mut whole = Take::new();
    for mut take in in_order {
        if !whole.is_empty() {
            let shift = ClockLine::without_drift(shift_after(&whole, &take, recordings));
            for clip in take.values_mut() {
                clip.line = clip.line.then(shift);
            }
        }
        whole.extend(take);
    }
    whole
}

fn length_secs(recording: &Recording) -> f64 {
    recording.duration.unwrap_or_default().as_secs_f64()
}

/// The takes that are connected, each stretched so that a camera has one drift in all.
fn on_one_pace(mut takes: Vec<Take>, recordings: &[Recording]) -> Vec<Take> {
    takes.sort_by_key(|take| std::cmp::Reverse(take.len()));
    let first_clip = takes.first().and_then(|take| take.keys().next());
    let mut stretches = BTreeMap::from_iter(first_clip.map(|&it| (recordings[it].camera, 1.0)));

    let mut connected = Vec::new();
    loop {
        let is_known = |clip: &usize| stretches.contains_key(&recordings[*clip].camera);
        let Some(next) = takes.iter().position(|take| take.keys().any(is_known)) else {
            return connected;
        };
        let mut take = takes.remove(next);

        // The longer a clip, the surer its drift.
        let mut clips: Vec<usize> = take.keys().copied().collect();
        clips.sort_by_key(|&clip| std::cmp::Reverse(recordings[clip].duration));
        let known = clips.iter().copied().find(is_known).expect("one was found");
        let correction = ClockLine {
            offset: 0.0,
            stretch: stretches[&recordings[known].camera] / take[&known].line.stretch,
        };
        for clip in take.values_mut() {
            clip.line = clip.line.then(correction);
        }
        for clip in clips {
            let stretch = take[&clip].line.stretch;
            stretches.entry(recordings[clip].camera).or_insert(stretch);
        }
        connected.push(take);
    }
}

/// Whether a camera has a clip in `take` before one in `other`.
fn precedes(take: &Take, other: &Take, recordings: &[Recording]) -> bool {
    take.keys().any(|&clip| {
        let mut later = other.range(clip..);
        later.any(|(&it, _)| recordings[it].camera == recordings[clip].camera)
    })
}

/// The seconds by which a take is to be moved, to come after all that is `earlier`.
fn shift_after(earlier: &Take, take: &Take, recordings: &[Recording]) -> f64 {
    // With a camera, it is the shift that joins that camera's clips.
    let joining_shift = |camera: Option<usize>| {
        let counts = |clip: &usize| camera.is_none_or(|it| it == recordings[*clip].camera);
        let ends = earlier.iter().filter(|(clip, _)| counts(clip));
        let ends = ends.map(|(&clip, it)| it.line.at(length_secs(&recordings[clip])));
        let starts = take.iter().filter(|(clip, _)| counts(clip));
        let starts = starts.map(|(_, it)| it.line.offset);
        Some(ends.reduce(f64::max)? - starts.reduce(f64::min)?)
    };

    let mut cameras: Vec<usize> = take.keys().map(|&it| recordings[it].camera).collect();
    cameras.dedup();
    let shifts = cameras.iter().filter_map(|&it| joining_shift(Some(it)));
    let shifts: Vec<f64> = shifts.collect();
    let least = shifts.iter().copied().fold(f64::INFINITY, f64::min);
    let is_near = |shift: &f64| shift - least <= MAX_CHAPTER_ERROR_SECS;
    if shifts.len() > 1 && shifts.iter().all(is_near) {
        log::debug!("several cameras go on with no pause, so they have begun new chapters");
        return least;
    }

    let names = take.keys().map(|&clip| recordings[clip].source.name());
    log::info!(
        "{} match each other and nothing earlier, so they are put {PAUSE_SECS} s after all that",
        Vec::from_iter(names).join(", ")
    );
    joining_shift(None).unwrap_or(0.0) + PAUSE_SECS
}
