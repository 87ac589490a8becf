//! Aligning by the start times that files state: timecodes and creation times.

use super::{Estimate, Method, Survey, timecode, unsuitable};
use crate::error::shown;
use crate::input::Recording;
use crate::{ClockMap, Result, Time};

const MILLISECOND: Time = Time::from_millis(1);
const SECOND: Time = Time::from_millis(1000);
const DAY: Time = Time::from_millis(86_400_000);

/// The tags that may hold a creation time, best first. Apple's own keeps the time of recording
/// when a file is exported.
const CREATION_TAGS: [&str; 2] = ["com.apple.quicktime.creationdate", "creation_time"];

/// Timecode is set on purpose, whereas creation times come from clocks that nobody compared.
const TIMECODE_CONFIDENCE: f64 = 1.0;
const CREATION_TIME_CONFIDENCE: f64 = 0.5;
/// The confidence of either, if it leaves a gap in which no recording runs.
const NO_OVERLAP_CONFIDENCE: f64 = 0.2;

/// When a file says that its recording begins.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct StatedStart {
    pub time: Time,
    /// The step in which the time is stated.
    pub resolution: Time,
    /// When its clock goes back to zero, if it does.
    pub wraps_at: Option<Time>,
}

/// A stretch of time in which no recording runs.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct RecordingGap {
    /// Zero or negative where there is no gap.
    length: Time,
    /// The input that begins at its end.
    next_input: usize,
}

/// Aligns by timecode or by creation time. Fails if the files do not state them.
pub(super) fn survey(method: Method, recordings: &[Recording]) -> Result<Survey> {
    let starts = stated_starts(method, recordings)?;
    let times = unwrap_midnight(&starts);
    let confidence = confidence(method, recordings, &times)?;
    if method == Method::Created {
        warn_of_android(recordings);
    }

    let estimate = |(input, &time): (usize, &Time)| Estimate {
        clock: ClockMap::default().delayed(time - times[0]),
        confidence: if input == 0 { 1.0 } else { confidence },
        against: 0,
        is_placed: true,
        duration: recordings[input].duration.unwrap_or_default(),
    };
    Ok(Survey {
        method,
        estimates: Ok(times.iter().enumerate().map(estimate).collect()),
        resolution: starts.iter().map(|start| start.resolution).max(),
        clips: Vec::new(),
        rest: None,
        pairs: Vec::new(),
    })
}

/// Whether every recording has a timecode, and they seem to come from one clock.
pub(super) fn timecodes_share_a_clock(recordings: &[Recording]) -> bool {
    let starts: Option<Vec<StatedStart>> = recordings.iter().map(starting_timecode).collect();
    let Some(starts) = starts else {
        return false;
    };

    // Cameras that were given no timecode all count from the same round number.
    let times = unwrap_midnight(&starts);
    let all_equal = times.iter().all(|&time| time == times[0]);
    !all_equal && longest_gap(recordings, &times).length <= Time::ZERO
}

/// How long after the first recording the second begins, if both have timecodes and those differ.
///
/// Equal ones say nothing: cameras count from a round number, and a cut keeps its source's.
pub(super) fn timecode_offset(first: &Recording, second: &Recording) -> Option<Time> {
    let times = unwrap_midnight(&[starting_timecode(first)?, starting_timecode(second)?]);
    Some(times[1] - times[0]).filter(|&offset| offset != Time::ZERO)
}

fn stated_starts(method: Method, recordings: &[Recording]) -> Result<Vec<StatedStart>> {
    let mut starts = Vec::new();
    for recording in recordings {
        let start = if method == Method::Timecode {
            starting_timecode(recording).ok_or_else(|| unsuitable(recording, "has no timecode"))?
        } else {
            creation_time(recording).ok_or_else(|| unsuitable(recording, "has no creation time"))?
        };
        log::debug!(
            "{} starts at {} by {method}, in steps of {}",
            shown(&recording.source.path),
            start.time,
            start.resolution
        );
        starts.push(start);
    }
    Ok(starts)
}

/// How far these start times can be trusted. Fails if they are too far apart to be of one event.
fn confidence(method: Method, recordings: &[Recording], times: &[Time]) -> Result<f64> {
    let gap = longest_gap(recordings, times);
    let late = &recordings[gap.next_input];
    if gap.length > DAY {
        let days = gap.length.as_secs_f64() / DAY.as_secs_f64();
        let problem = format!("was made {days:.0} days after the inputs before it had ended");
        return Err(unsuitable(late, &problem));
    }
    // In a shoot, all cameras may well have stopped between two takes.
    if gap.length > Time::ZERO && !late.is_of_shoot {
        log::warn!(
            "{} begins {} after the inputs before it have ended, so their clocks may not agree",
            shown(&late.source.path),
            gap.length
        );
        return Ok(NO_OVERLAP_CONFIDENCE);
    }

    Ok(match method {
        Method::Timecode => TIMECODE_CONFIDENCE,
        _ => CREATION_TIME_CONFIDENCE,
    })
}

fn warn_of_android(recordings: &[Recording]) {
    for recording in recordings {
        if recording.tag("com.android.version").is_some() {
            let name = shown(&recording.source.path);
            log::warn!("{name} is from Android, which may state when recording ended");
        }
    }
}

/// The time since midnight at which a recording says that it begins.
pub(crate) fn stated_timecode(recording: &Recording) -> Option<Time> {
    starting_timecode(recording).map(|start| start.time)
}

fn starting_timecode(recording: &Recording) -> Option<StatedStart> {
    if let Some(stated) = &recording.timecode
        && let Some(start) = timecode::parse(&stated.text, stated.frame_rate)
    {
        return Some(start);
    }
    broadcast_wave_start(recording)
}

/// Broadcast WAVE's form of timecode, which counts samples since midnight.
fn broadcast_wave_start(recording: &Recording) -> Option<StatedStart> {
    let samples = recording.tag("time_reference")?.parse().ok()?;
    let sample_rate = recording.sound.as_ref()?.sample_rate.max(1);

    let time = Time::from_ticks(samples, 1, sample_rate);
    (Time::ZERO..DAY).contains(&time).then_some(StatedStart {
        time,
        resolution: Time::from_ticks(1, 1, sample_rate),
        wraps_at: Some(DAY),
    })
}

/// When a file says that it was made, counted from 1970.
pub(super) fn creation_time(recording: &Recording) -> Option<StatedStart> {
    let from_tag = |name| parse_creation_time(recording.tag(name)?);
    CREATION_TAGS.into_iter().find_map(from_tag)
}

fn parse_creation_time(text: &str) -> Option<StatedStart> {
    // A time that names no zone is taken as UTC.
    let parsed = text.parse().or_else(|_| format!("{text}Z").parse());
    let timestamp: jiff::Timestamp = parsed.ok()?;
    let time = Time::from_nanos(timestamp.as_nanosecond().try_into().ok()?);

    // A clock that was never set gives 1970, or earlier.
    if time <= DAY {
        return None;
    }

    let is_whole_second = timestamp.subsec_nanosecond() == 0;
    Some(StatedStart {
        time,
        resolution: if is_whole_second { SECOND } else { MILLISECOND },
        wraps_at: None,
    })
}

/// Each start's time. Midnight is taken to fall among them if that brings them closer together.
pub(super) fn unwrap_midnight(starts: &[StatedStart]) -> Vec<Time> {
    // Each is tried as the earliest. Those that state an earlier time are then on the next day.
    let times_from = |earliest: &StatedStart| -> Vec<Time> {
        let time_of = |start: &StatedStart| match start.wraps_at {
            Some(day) if start.time < earliest.time => start.time + day,
            _ => start.time,
        };
        starts.iter().map(time_of).collect()
    };
    let span = |times: &Vec<Time>| Some(*times.iter().max()? - *times.iter().min()?);

    let candidates = starts.iter().map(times_from);
    candidates.min_by_key(span).unwrap_or_default()
}

fn longest_gap(recordings: &[Recording], starts: &[Time]) -> RecordingGap {
    // A recording of unknown length gets the benefit of the doubt.
    let end_of = |input: usize| starts[input] + recordings[input].duration.unwrap_or(DAY);
    let gap_before = |input: usize| {
        let earlier = (0..starts.len()).filter(|&other| starts[other] < starts[input]);
        let last_end = earlier.map(end_of).max();
        RecordingGap {
            length: last_end.map_or(Time::ZERO, |end| starts[input] - end),
            next_input: input,
        }
    };
    (0..starts.len()).map(gap_before).max().unwrap_or_default()
}
