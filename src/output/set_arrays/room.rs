//! Whether the disk has room for the arrays.

use std::path::Path;

use crate::error::shown;
use crate::output::errors::output_error;
use crate::sync::Cadence;
use crate::{FrameIndex, Rate, Result, Session, Setting, Time};

/// The part of a set by which a span may pass a whole number of sets and still count as that
/// number. Its ends are rounded to nanoseconds, so it is seldom exact.
const ROUNDING_ALLOWANCE: f64 = 0.1;

/// About how many sets there will be, or a few more; unknown if an input can be read only once.
pub(super) fn expected_sets(session: &Session) -> Result<Option<u64>> {
    let Some((mut start, mut end)) = session.span()? else {
        return Ok(None);
    };
    let rules = session.rules();
    // Complete sets are only where every input has begun, and is within the tolerance.
    if rules.complete {
        for input in 0..session.inputs().len() {
            let Some(index) = session.index(input) else {
                continue;
            };
            let runs = index.span_up_to(rules.end)?;
            start = start.max(runs.start - rules.tolerance.unwrap_or_default());
            end = end.min(runs.end + rules.tolerance.unwrap_or(Time::MAX));
        }
    }

    let set_count = match rules.cadence {
        Cadence::Rate(rate) => {
            let periods = (end - start).as_secs_f64() * rate.as_f64();
            let all_sets = (periods - ROUNDING_ALLOWANCE).ceil() as u64;
            all_sets.min(most_complete_sets(session, rate)?)
        }
        Cadence::Lead { input, .. } => frames_between(session, input, start, end)?,
        // No frame is used twice, so the input with the fewest frames is the limit.
        Cadence::Unique { .. } => {
            let mut fewest = u64::MAX;
            for input in 0..session.inputs().len() {
                fewest = fewest.min(frames_between(session, input, start, end)?);
            }
            fewest
        }
    };
    Ok(Some(set_count))
}

/// The most sets that can be complete. With a tolerance, each frame is good for only a few of them,
/// however long the pauses are.
fn most_complete_sets(session: &Session, rate: Rate) -> Result<u64> {
    let rules = session.rules();
    let Some(tolerance) = rules.tolerance.filter(|_| rules.complete) else {
        return Ok(u64::MAX);
    };
    let sets_per_frame = (2.0 * tolerance.as_secs_f64() * rate.as_f64() + 1.0) as u64;

    let mut fewest_frames = u64::MAX;
    for (input, info) in session.inputs().enumerate() {
        // A label is good for as many sets as it covers.
        if let Some(index) = session.index(input).filter(|_| !info.is_labels()) {
            fewest_frames = fewest_frames.min(frames_before(&index, rules.end + tolerance)?);
        }
    }
    Ok(fewest_frames.saturating_mul(sets_per_frame))
}

/// How many frames an input has between two times.
fn frames_between(session: &Session, input: usize, start: Time, end: Time) -> Result<u64> {
    let Some(index) = session.index(input) else {
        return Ok(0);
    };
    Ok(frames_before(&index, end)?.saturating_sub(frames_before(&index, start)?))
}

/// How many frames an input has before `time`. It is read no further than that.
fn frames_before(index: &FrameIndex, time: Time) -> Result<u64> {
    // A container may know its count without listing the frames.
    if time < Time::MAX
        && let Some(count) = index.frames_before(time)?
    {
        return Ok(count);
    }
    Ok(index.extent()?.frames)
}

/// Fails if the disk of `folder` is known to have too little room for so many sets.
pub(super) fn check(folder: &Path, set_count: u64, bytes_per_set: u64) -> Result<()> {
    let needed_bytes = bytes_per_set.saturating_mul(set_count);
    let nearest_folder = folder.ancestors().find(|ancestor| ancestor.is_dir());
    let free_bytes = match fs4::available_space(nearest_folder.unwrap_or(Path::new("."))) {
        Ok(bytes) => bytes,
        Err(error) => {
            log::debug!("{}: the free space is unknown: {error}", shown(folder));
            return Ok(());
        }
    };
    if needed_bytes <= free_bytes {
        return Ok(());
    }

    let sets_need = if set_count == 1 {
        "set needs"
    } else {
        "sets need"
    };
    let message = format!(
        "{set_count} {sets_need} {}, but only {} is free",
        in_binary_units(needed_bytes),
        in_binary_units(free_bytes)
    );
    Err(output_error(folder, message).with_cure(
        "choose a smaller {}, {}, {} or {}, or another disk",
        &[
            Setting::Size,
            Setting::DataType,
            Setting::Rate,
            Setting::Duration,
        ],
    ))
}

/// A size as people read it, such as `1.50 GiB`.
fn in_binary_units(bytes: u64) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    const STEP: u64 = 1024;

    if bytes < STEP {
        return format!("{bytes} B");
    }
    let power = bytes.ilog(STEP);
    let amount = bytes as f64 / STEP.pow(power) as f64;
    format!("{amount:.2} {}", UNITS[power as usize])
}
