//! Aligning by the start times that files state.

use super::{Estimate, Method, Survey, refusal, require};
use crate::error::shown;
use crate::input::Recording;
use crate::{ClockMap, Rate, Result, Time};

const SECOND: Time = Time::from_millis(1000);
const DAY: Time = Time::from_millis(86_400_000);

/// When a recording begins, and the step in which that is stated.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Start {
    time: Time,
    step: Time,
    /// When its clock goes back to zero, if it does.
    wraps_at: Option<Time>,
}

/// Reads `HH:MM:SS:FF`, with a semicolon, point or comma before the frames of drop-frame timecode.
fn parse_timecode(text: &str, rate: f64) -> Option<Start> {
    let fields: Vec<u16> = text
        .trim()
        .split([':', ';', '.', ','])
        .map(|field| field.parse().ok())
        .collect::<Option<_>>()?;
    let [hours, minutes, seconds, frames] = <[u16; 4]>::try_from(fields).ok()?.map(i64::from);
    let nominal = rate.round().clamp(1.0, 1000.0) as i64;
    let drops = text.contains([';', '.', ',']) && nominal % 30 == 0;
    let is_slow = drops || (rate * 1.001 - nominal as f64).abs() < (rate - nominal as f64).abs();
    let rate = Rate::new(nominal as u32 * 1000, if is_slow { 1001 } else { 1000 }).ok()?;
    // Drop-frame counting leaves out the first numbers of every minute but each tenth.
    let count = |minutes: i64| {
        minutes * 60 * nominal
            - if drops {
                nominal / 15 * (minutes - minutes / 10)
            } else {
                0
            }
    };
    (hours < 24 && minutes < 60 && seconds < 60 && frames < nominal).then(|| Start {
        time: rate.time_of(count(hours * 60 + minutes) + seconds * nominal + frames),
        step: rate.interval(),
        wraps_at: Some(rate.time_of(count(24 * 60))),
    })
}

fn timecode(recording: &Recording) -> Option<Start> {
    let of_video = recording
        .timecode
        .as_ref()
        .and_then(|(text, rate)| parse_timecode(text, *rate));
    // Broadcast WAVE counts samples since midnight.
    of_video.or_else(|| {
        let (samples, rate) = (
            recording.tag("time_reference")?.parse().ok()?,
            recording.sound?.1.max(1),
        );
        let [time, step] = [samples, 1].map(|samples| Time::from_ticks(samples, 1, rate));
        (Time::ZERO..DAY).contains(&time).then_some(Start {
            time,
            step,
            wraps_at: Some(DAY),
        })
    })
}

pub(super) fn created(recording: &Recording) -> Option<Start> {
    // Apple's own tag keeps the time of recording when a file is exported.
    ["com.apple.quicktime.creationdate", "creation_time"]
        .into_iter()
        .find_map(|name| {
            let text = recording.tag(name)?;
            let stamp: jiff::Timestamp =
                text.parse().or_else(|_| format!("{text}Z").parse()).ok()?;
            let step = if stamp.subsec_nanosecond() == 0 {
                SECOND
            } else {
                Time::from_millis(1)
            };
            // A clock that was never set gives 1970, or earlier.
            let time = Time::from_nanos(stamp.as_nanosecond().try_into().ok()?);
            (time > DAY).then_some(Start {
                time,
                step,
                wraps_at: None,
            })
        })
}

/// Each start's time. Midnight falls among them if that brings them closer together.
fn unwrapped(starts: &[Start]) -> Vec<Time> {
    let from = |first: &Start| {
        let place = |it: &Start| {
            it.time
                + it.wraps_at
                    .filter(|_| it.time < first.time)
                    .unwrap_or_default()
        };
        starts.iter().map(place).collect::<Vec<_>>()
    };
    let span = |times: &Vec<Time>| {
        times
            .iter()
            .max()
            .zip(times.iter().min())
            .map(|(last, first)| *last - *first)
    };
    starts.iter().map(from).min_by_key(span).unwrap_or_default()
}

/// The longest stretch in which no recording runs, and the input after it.
fn longest_gap(recordings: &[Recording], times: &[Time]) -> (Time, usize) {
    let gap_before = |input: usize| {
        let earlier = (0..times.len()).filter(|&other| times[other] < times[input]);
        let end = earlier
            .map(|other| times[other] + recordings[other].duration.unwrap_or(DAY))
            .max();
        (end.map_or(Time::ZERO, |end| times[input] - end), input)
    };
    (0..times.len()).map(gap_before).max().unwrap_or_default()
}

/// Whether the timecodes seem to come from one clock: cameras that have none all count from the same round number.
pub(super) fn look_synced(recordings: &[Recording]) -> bool {
    let Some(starts) = recordings.iter().map(timecode).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let times = unwrapped(&starts);
    times.iter().any(|&time| time != times[0]) && longest_gap(recordings, &times).0 <= Time::ZERO
}

pub(super) fn survey(method: Method, recordings: &[Recording]) -> Result<Survey> {
    let is_timecode = method == Method::Timecode;
    let starts: Vec<_> = recordings
        .iter()
        .map(if is_timecode { timecode } else { created })
        .collect();
    let lack = if is_timecode {
        "has no timecode"
    } else {
        "has no creation time"
    };
    require(recordings, lack, |input| starts[input].is_none())?;
    let starts: Vec<_> = starts.into_iter().flatten().collect();
    let (times, mut confidence) = (unwrapped(&starts), if is_timecode { 1.0 } else { 0.5 });
    let (gap, after) = longest_gap(recordings, &times);
    let name = shown(&recordings[after].source.path);
    if gap > DAY {
        let days = gap.as_secs_f64() / DAY.as_secs_f64();
        return Err(refusal(format!(
            "{name} was made {days:.0} days after the inputs before it had ended"
        )));
    } else if gap > Time::ZERO {
        log::warn!(
            "{name} begins {gap} after the inputs before it have ended, so their clocks may not agree"
        );
        confidence = 0.2;
    }
    for recording in recordings
        .iter()
        .filter(|it| !is_timecode && it.tag("com.android.version").is_some())
    {
        log::warn!(
            "{} is from Android, which may state when recording ended",
            shown(&recording.source.path)
        );
    }
    let estimate = |(input, &time): (usize, &Time)| {
        let confidence = if input == 0 { 1.0 } else { confidence };
        Estimate {
            clock: ClockMap::default().delayed(time - times[0]),
            confidence,
            against: 0,
        }
    };
    let estimates = Ok(times.iter().enumerate().map(estimate).collect());
    Ok(Survey {
        method,
        estimates,
        resolution: starts.iter().map(|start| start.step).max(),
        pairs: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The frames from the first timecode to the second.
    fn frames(rate: f64, codes: [&str; 2]) -> f64 {
        let times = unwrapped(&codes.map(|code| parse_timecode(code, rate).unwrap()));
        ((times[1] - times[0]).as_secs_f64() * rate * 1e3).round() / 1e3
    }

    #[test]
    fn timecode_counts_dropped_numbers_and_passes_midnight() {
        let ntsc = 30_000.0 / 1001.0;
        assert_eq!(frames(25.0, ["01:00:00:00", "01:00:02:05"]), 55.0);
        assert_eq!(frames(ntsc, ["00:00:59:29", "00:01:00:02"]), 3.0);
        assert_eq!(frames(ntsc, ["00:00:59;29", "00:01:00;02"]), 1.0);
        assert_eq!(frames(ntsc, ["00:09:59;29", "00:10:00;00"]), 1.0);
        assert_eq!(frames(ntsc, ["00:00:00;00", "01:00:00.00"]), 107_892.0);
        assert_eq!(frames(2.0 * ntsc, ["00:00:59;59", "00:01:00;04"]), 1.0);
        assert_eq!(frames(ntsc, ["23:59:59;29", "00:00:00;00"]), 1.0);
        assert_eq!(frames(ntsc, ["00:00:01:00", "23:59:59:00"]), -60.0);
        assert!(
            ["", "1:2:3", "24:00:00:00", "00:00:00:25", "-0:00:00:01"]
                .iter()
                .all(|it| parse_timecode(it, 25.0).is_none())
        );
    }
}
