//! Finding where a track's samples begin and end, and how to come back to any of them exactly.

use std::ops::Range;

use super::decoder::{Landmark, SoundDecoder};
use crate::input::deadline::Deadline;
use crate::{Result, Time};

/// Landmarks are this far apart. It is also the least that a codec is given to settle in.
const LANDMARK_SPACING: Time = Time::from_millis(300);
/// How much of a track's start has to bear its timestamps out, and how much of its end is read.
const PROBED_LENGTH: Time = Time::from_millis(1000);
/// The most that an encoder is taken to have added to fill its last frame.
const MAX_PADDING: Time = Time::from_millis(300);

pub(super) struct Survey {
    /// The positions that have samples.
    pub decoded: Range<i64>,
    /// Where the sound ends, without any padding that its container disowns.
    pub end: i64,
    /// `None` if timestamps are exact, so that none are needed.
    pub landmarks: Option<Vec<Landmark>>,
}

impl Survey {
    /// Gives `None` if the track has no samples.
    pub fn of(decoder: &mut SoundDecoder, deadline: Deadline<'_>) -> Result<Option<Self>> {
        // A check is to hear of faults anywhere in the track.
        if decoder.inspection().is_on() {
            return Self::by_counting(decoder, deadline);
        }
        match Self::by_seeking(decoder, deadline)? {
            Some(survey) => Ok(Some(survey)),
            None => Self::by_counting(decoder, deadline),
        }
    }

    /// Reads only the two ends. Gives `None` if the timestamps cannot be trusted to the sample.
    fn by_seeking(decoder: &mut SoundDecoder, deadline: Deadline<'_>) -> Result<Option<Self>> {
        let format = decoder.format();
        decoder.rewind()?;
        let Some(head) = pass_over(decoder, format.samples_in(PROBED_LENGTH), deadline)? else {
            return Ok(None);
        };
        let Some(length) = decoder.length_if_seeks_are_exact() else {
            return Ok(None);
        };

        let stated_end = head.start + format.samples_in(length);
        decoder.seek(format.time_of(stated_end) - PROBED_LENGTH, format)?;
        let Some(tail) = pass_over(decoder, i64::MAX, deadline)? else {
            return Ok(None);
        };
        let is_padded = (0..format.samples_in(MAX_PADDING)).contains(&(tail.end - stated_end));
        Ok(Some(Self {
            decoded: head.start..tail.end,
            end: if is_padded { stated_end } else { tail.end },
            landmarks: None,
        }))
    }

    /// Decodes the whole track. Rounded timestamps, such as Matroska's, leave no other way.
    fn by_counting(decoder: &mut SoundDecoder, deadline: Deadline<'_>) -> Result<Option<Self>> {
        let format = decoder.format();
        let spacing = format.samples_in(LANDMARK_SPACING);
        let mut landmarks: Vec<Landmark> = Vec::new();
        let mut previous_packet = None;
        let mut end = i64::MIN;

        decoder.rewind()?;
        while let Some(block) = decoder.next_block()? {
            deadline.check()?;
            end = end.max(block.end(format));
            let start = block.start;
            let is_due = landmarks
                .last()
                .is_none_or(|it| start - it.start >= spacing);
            // One packet can give several blocks, and is known by the first.
            if let Some(packet) = decoder.last_packet()
                && previous_packet.replace(packet.number) != Some(packet.number)
                && is_due
            {
                landmarks.push(Landmark { packet, start });
            }
        }

        let start = landmarks.first().map(|first| first.start);
        Ok(start.map(|start| Self {
            decoded: start..end,
            end,
            landmarks: Some(landmarks),
        }))
    }
}

/// Decodes at least `count` samples, or all that are left. Gives their positions, if there are any.
fn pass_over(
    decoder: &mut SoundDecoder,
    count: i64,
    deadline: Deadline<'_>,
) -> Result<Option<Range<i64>>> {
    let mut passed = None;
    while let Some(block) = decoder.next_block()? {
        deadline.check()?;
        let positions = passed.get_or_insert(block.start..block.start);
        positions.end = positions.end.max(block.end(decoder.format()));
        if positions.end - positions.start >= count {
            break;
        }
    }
    Ok(passed)
}
