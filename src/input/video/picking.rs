//! Decoding some frames, and no others but those that they are made from.
//!
//! A decoder holds frames back until it has had later packets. To do without those, it is drained
//! after the last packet that is needed. It then has to begin again at a keyframe, so where
//! requests follow one another it is left running instead.

use super::decoder::{Decoded, Step};
use super::index::{Index, Keyframe};
use super::reader::Reader;
use crate::Result;
use crate::input::deadline::Deadline;

/// A frame as the index knows it.
#[derive(Clone, Copy)]
pub(super) struct WantedFrame {
    pub number: u64,
    pub stamp: i64,
}

/// How to decode up to some frames.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Approach {
    /// From where the decoder is.
    GoOn,
    /// From the keyframe, and so that it can go on afterwards.
    BeginRun,
    /// From the keyframe, and no further than these frames need.
    Exact,
}

/// What one request leaves for the next.
#[derive(Default)]
pub(super) struct Picker {
    /// Its frames, in order. Windows that slide ask for most of them again.
    latest: Vec<Decoded>,
    /// Whether it failed, after which the source's own state cannot be trusted.
    has_failed: bool,
}

impl Picker {
    /// Gives these frames, whose numbers must rise.
    pub fn pick(
        &mut self,
        reader: &mut Reader,
        wanted: &[WantedFrame],
        deadline: Deadline<'_>,
    ) -> Result<&[Decoded]> {
        let index = reader
            .index
            .clone()
            .expect("frames are chosen by the index");
        if self.has_failed {
            reader.start_afresh()?;
        }
        let previous_stamp = self.latest.last().map(|last| last.stamp);
        let mut frames = std::mem::take(&mut self.latest);
        frames.retain(|frame| has_number(wanted, frame.number));
        let is_kept = |frame: &WantedFrame| {
            let place = frames.binary_search_by_key(&frame.number, |kept| kept.number);
            place.is_ok()
        };
        let missing: Vec<WantedFrame> = wanted.iter().copied().filter(|it| !is_kept(it)).collect();

        self.has_failed = true;
        let mut rest = &missing[..];
        while let Some(first) = rest.first() {
            let keyframe = index.keyframe(first.stamp, 0)?;
            let group;
            (group, rest) = rest.split_at(frames_of_keyframe(&index, keyframe, rest)?);

            let is_follow_up =
                previous_stamp.is_some_and(|stamp| (keyframe.stamp..first.stamp).contains(&stamp));
            let approach = if reader.decoder.can_go_on_to(first.stamp, keyframe) {
                Approach::GoOn
            } else if is_follow_up {
                Approach::BeginRun
            } else {
                Approach::Exact
            };
            frames.extend(decode_group(reader, keyframe, group, approach, deadline)?);
        }
        self.has_failed = false;

        frames.sort_by_key(|frame| frame.number);
        self.latest = frames;
        Ok(&self.latest)
    }
}

fn has_number(frames: &[WantedFrame], number: u64) -> bool {
    frames.binary_search_by_key(&number, |it| it.number).is_ok()
}

/// How many of the frames, from the first on, are decoded from this keyframe.
fn frames_of_keyframe(index: &Index, keyframe: Keyframe, frames: &[WantedFrame]) -> Result<usize> {
    for (place, frame) in frames.iter().enumerate().skip(1) {
        if index.keyframe(frame.stamp, 0)?.stamp != keyframe.stamp {
            return Ok(place);
        }
    }
    Ok(frames.len())
}

/// Frames that have one keyframe, by ever more careful ways until one gives them whole.
fn decode_group(
    reader: &mut Reader,
    keyframe: Keyframe,
    group: &[WantedFrame],
    approach: Approach,
    deadline: Deadline<'_>,
) -> Result<Vec<Decoded>> {
    if let Some(frames) = decode_directly(reader, keyframe, group, approach, deadline)? {
        return Ok(frames);
    }

    // The fault may lie in a packet that only some of them need, or none.
    let mut frames = Vec::new();
    for wanted in group {
        let alone = std::slice::from_ref(wanted);
        match decode_directly(reader, keyframe, alone, Approach::Exact, deadline)? {
            Some(frame) => frames.extend(frame),
            None => frames.push(seek_frame(reader, keyframe, *wanted, deadline)?),
        }
    }
    Ok(frames)
}

/// Whether each of these frames has a stamp that its packet has too, and no other.
fn are_known_by_stamps(reader: &Reader, group: &[WantedFrame]) -> bool {
    let Some(index) = &reader.index else {
        return false;
    };
    let is_alone = |frame: &WantedFrame| {
        // A number that no frame has gives a stamp that none has.
        let number = frame.number as usize;
        let neighbours = [number.wrapping_sub(1), number + 1];
        neighbours
            .iter()
            .all(|&it| index.stamp_of(it) != frame.stamp)
    };
    reader.decoder.rules().has_own_stamps() && group.iter().all(is_alone)
}

/// `None` if a frame did not come, or there was damage on the way.
fn decode_directly(
    reader: &mut Reader,
    keyframe: Keyframe,
    group: &[WantedFrame],
    approach: Approach,
    deadline: Deadline<'_>,
) -> Result<Option<Vec<Decoded>>> {
    if !are_known_by_stamps(reader, group) {
        return Ok(None);
    }
    log::trace!("picking {} frames: {approach:?}", group.len());
    reader.forget_history();
    let decoder = &mut reader.decoder;
    if approach != Approach::GoOn {
        decoder.jump(keyframe)?;
    }
    decoder.set_first_wanted(Some(group[0].stamp));
    if approach == Approach::Exact {
        decoder.select(group.iter().map(|frame| frame.stamp).collect());
    }

    let last_stamp = group[group.len() - 1].stamp;
    let mut frames = Vec::new();
    while let Step::Frame(mut frame) = decoder.next()? {
        deadline.check()?;
        let is_enough = frame.stamp >= last_stamp;
        if let Some(wanted) = group.get(frames.len())
            && wanted.stamp == frame.stamp
        {
            // The decoder cannot count the frames whose packets it has not had.
            frame.number = wanted.number;
            frames.push(frame);
        }
        // What is left in a drained decoder has been decoded already, and may turn out damaged.
        if is_enough && !decoder.has_stopped_early() {
            break;
        }
    }
    decoder.want_all();

    let are_all_there = frames.len() == group.len();
    Ok((are_all_there && !decoder.has_met_damage_since(keyframe)).then_some(frames))
}

/// A frame by an ordinary seek, which copes with keyframes that are not what they claim.
fn seek_frame(
    reader: &mut Reader,
    keyframe: Keyframe,
    wanted: WantedFrame,
    deadline: Deadline<'_>,
) -> Result<Decoded> {
    // Several frames can have one stamp, and a seek to that would find the last.
    reader.seek(wanted.stamp.saturating_sub(1), || deadline.is_cancelled())?;
    deadline.check()?;
    let mut found = reader.next()?;
    while found.as_ref().is_some_and(|it| it.number < wanted.number) {
        found = reader.next()?;
    }

    match found {
        Some(frame)
            if frame.number == wanted.number && !reader.decoder.has_met_damage_since(keyframe) =>
        {
            Ok(frame)
        }
        _ => Err(reader.source().error(format!(
            "frame {} cannot be decoded, since it or a frame that it is made from is damaged; \
             leave out its sets, or replace the file",
            wanted.number
        ))),
    }
}
