//! A track's frame stamps and keyframes, read from its packets without decoding.
//!
//! The index makes its own pass over the track, and reads only as far as anyone has asked. It needs
//! no such pass if the container has a table that can be trusted, or if it has been saved before.

mod saved;
mod size;
mod table;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ffmpeg_next::codec;
use serde::{Deserialize, Serialize};

pub(crate) use self::saved::SavedTrack;
use super::packet_source::PacketOpener;
use super::packets::{PacketBookmark, Packets, TrackPacket};
use super::stamping::StampRules;
use crate::Result;
use crate::input::index::{StampIndex, Stamps, Totals};

/// A long read lets go of the lock after this many packets, for those who need less of the track.
const PACKETS_PER_LOCK: usize = 256;
/// A frame is shown at most this many frames after it is decoded.
const MAX_FRAMES_DELAYED: i64 = 32;

/// A place that decoding can begin at.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Keyframe {
    /// The first stamp whose frame can be trusted after beginning here.
    pub stamp: i64,
    /// The first packet to decode.
    pub bookmark: PacketBookmark,
    /// Whether frames that follow it may refer to frames before it.
    is_open: bool,
}

impl Keyframe {
    pub fn is_track_start(self) -> bool {
        self.bookmark.number == 0
    }
}

/// How a track begins, as decoding its first frame has shown.
#[derive(Clone, Copy)]
pub(super) struct TrackStart {
    pub first_packet: PacketBookmark,
    pub first_stamp: i64,
    /// How many packets a frame lags behind, where frames take their stamps from later packets.
    /// That many frames come out after the last packet, with no stamp to take.
    pub frame_lag: usize,
}

/// Clones share what has been read, and can be used on any thread.
#[derive(Clone)]
pub(crate) struct Index(Arc<Mutex<IndexState>>);

struct IndexState {
    opener: PacketOpener,
    rules: StampRules,
    is_h264: bool,
    start: TrackStart,
    /// Opened when it is first needed, and closed at the end of the track.
    packets: Option<Packets>,
    /// Each frame's stamp, in order.
    stamps: Vec<i64>,
    /// The decoding stamps of the packets that have no other, and have no place in `stamps` yet.
    unstamped: VecDeque<i64>,
    /// In the order of their packets. The first stands for the start of the track.
    keyframes: Vec<Keyframe>,
    /// No stamp below this one is still to come.
    final_up_to: i64,
    last_dts: i64,
    /// The duration that the last frame's packet states.
    last_duration: i64,
    is_complete: bool,
    /// Whether most of it has come from the container's table.
    is_from_table: bool,
}

impl Index {
    /// An index of the same track as `packets`. Nothing is read yet.
    pub(super) fn new(packets: &Packets, rules: StampRules, start: TrackStart) -> Self {
        let track_start = Keyframe {
            stamp: i64::MIN,
            bookmark: start.first_packet,
            is_open: false,
        };
        let state = IndexState {
            opener: packets.opener().clone(),
            rules,
            is_h264: packets.codec() == codec::Id::H264,
            start,
            packets: None,
            stamps: Vec::new(),
            unstamped: VecDeque::new(),
            keyframes: vec![track_start],
            final_up_to: i64::MIN,
            last_dts: i64::MIN,
            last_duration: 0,
            is_complete: false,
            is_from_table: false,
        };
        Self(Arc::new(Mutex::new(state)))
    }

    fn lock(&self) -> MutexGuard<'_, IndexState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads on until the frames up to `stamp`, and the one after, are known.
    fn read_past(&self, stamp: i64) -> Result<MutexGuard<'_, IndexState>> {
        loop {
            let mut state = self.lock();
            for _ in 0..PACKETS_PER_LOCK {
                if state.is_known_past(stamp) {
                    return Ok(state);
                }
                state.read_packet()?;
            }
            drop(state);
            std::thread::yield_now();
        }
    }

    /// The number of the frame with this stamp.
    pub(super) fn number_of(&self, stamp: i64) -> Result<u64> {
        let state = self.read_past(stamp)?;
        let earlier_frames = state.stamps.partition_point(|&other| other < stamp);
        Ok(earlier_frames as u64)
    }

    /// The stamp of a frame that the index has been read past, and `i64::MAX` for any other.
    pub fn stamp_of(&self, number: usize) -> i64 {
        self.lock().stamps.get(number).copied().unwrap_or(i64::MAX)
    }

    /// The last keyframe at or before `stamp`, or the one that is `steps_back` before that.
    ///
    /// Where there are not that many, it is the start of the track.
    pub(super) fn keyframe(&self, stamp: i64, steps_back: usize) -> Result<Keyframe> {
        let state = self.read_past(stamp)?;
        let keyframes = &state.keyframes;
        let up_to_stamp = keyframes.partition_point(|keyframe| keyframe.stamp <= stamp);
        let chosen = up_to_stamp.saturating_sub(1).saturating_sub(steps_back);

        let mut keyframe = keyframes[chosen];
        // FFmpeg can lose a frame soon after beginning H.264 at an open keyframe, so decoding
        // begins at the one before.
        if state.is_h264 && keyframe.is_open {
            keyframe.bookmark = keyframes[chosen.saturating_sub(1)].bookmark;
        }
        Ok(keyframe)
    }
}

impl StampIndex for Index {
    fn stamps(&self) -> Result<Stamps> {
        let index = self.clone();
        let mut previous = i64::MIN;
        let stamps = (0..).map_while(move |number: usize| match index.read_past(previous) {
            Ok(state) => {
                previous = *state.stamps.get(number)?;
                Some(Ok(previous))
            }
            Err(error) => Some(Err(error)),
        });
        Ok(Box::new(stamps))
    }

    fn at_or_before(&self, stamp: i64) -> Result<Option<i64>> {
        let state = self.read_past(stamp)?;
        let number = state.frames_up_to(stamp).checked_sub(1);
        Ok(number.map(|number| state.stamps[number]))
    }

    fn bytes(&self) -> Result<Option<u64>> {
        self.count_bytes().map(Some)
    }

    fn totals(&self) -> Result<Totals> {
        let state = self.read_past(i64::MAX)?;
        let last_stamp = *state.stamps.last().unwrap_or(&state.start.first_stamp);
        let duration = state.last_duration.max(state.rules.frame_ticks);
        Ok(Totals {
            frames: state.stamps.len() as u64,
            last_stamp,
            end_stamp: last_stamp.saturating_add(duration),
        })
    }
}

impl IndexState {
    /// How many of the known frames are at or before `stamp`.
    fn frames_up_to(&self, stamp: i64) -> usize {
        self.stamps.partition_point(|&other| other <= stamp)
    }

    fn is_known_past(&self, stamp: i64) -> bool {
        if self.is_complete {
            return true;
        }
        let next = self.stamps.get(self.frames_up_to(stamp));
        next.is_some_and(|&next| next <= self.final_up_to)
    }

    fn read_packet(&mut self) -> Result<()> {
        let Some(packets) = &mut self.packets else {
            log::debug!("{}: reading its index", self.opener.source.name());
            let mut packets = Packets::open(&self.opener)?;
            self.take_table(&mut packets)?;
            self.packets = Some(packets);
            return Ok(());
        };
        match packets.next()? {
            Some(next) => self.take(&next),
            None => self.finish(),
        }
        Ok(())
    }

    fn take(&mut self, next: &TrackPacket) {
        if let Some(stamp) = self.rules.stamping.stamp(&next.packet) {
            self.update_keyframes(next, stamp);
            if next.is_shown && stamp >= self.start.first_stamp {
                self.add_frame(next, stamp);
            }
        } else if self.rules.has_own_stamps() && next.is_shown && self.stamps.len() > 1 {
            // Those that directly follow the first frame belong before it, and are not shown.
            self.unstamped.extend(next.packet.dts());
        }
        self.place_unstamped();
    }

    /// Puts frames that have no stamp where the others leave room, as playing them does.
    fn place_unstamped(&mut self) {
        let frame_ticks = self.rules.frame_ticks;
        while let Some(&dts) = self.unstamped.front() {
            let stamp = self.first_room_from(dts);
            if stamp.saturating_sub(dts) > frame_ticks.saturating_mul(MAX_FRAMES_DELAYED) {
                log::debug!("the packet at stamp {dts} is no frame, since none is missing there");
            } else if stamp.saturating_add(frame_ticks / 2) < self.final_up_to {
                self.stamps.insert(self.frames_up_to(stamp), stamp);
            } else {
                return;
            }
            self.unstamped.pop_front();
        }
    }

    /// The first stamp from about `from` on that is one frame after a known one, and is free.
    fn first_room_from(&self, from: i64) -> i64 {
        let frame_ticks = self.rules.frame_ticks;
        let earlier = self.frames_up_to(from.saturating_sub(frame_ticks / 2 + 1));
        let mut room = from;
        for (place, &taken) in self.stamps[earlier.saturating_sub(1)..].iter().enumerate() {
            if place > 0 && taken.saturating_sub(room) > frame_ticks / 2 {
                break;
            }
            room = taken.saturating_add(frame_ticks);
        }
        room
    }

    fn update_keyframes(&mut self, next: &TrackPacket, stamp: i64) {
        // The first packet is listed from the outset. Only damage makes a keyframe seem to be shown
        // no later than a frame that is stored before it, and beginning there would miss that one.
        let is_overtaken = next.is_shown && self.stamps.last() >= Some(&stamp);
        if next.packet.is_key() && next.bookmark.number > 0 && !is_overtaken {
            self.keyframes.push(Keyframe {
                stamp,
                bookmark: next.bookmark,
                // Without true stamps the test below cannot tell, so the worse case is assumed.
                is_open: !self.rules.has_own_stamps(),
            });
        } else if let Some(keyframe) = self.keyframes.last_mut() {
            // A frame that is stored after a keyframe and shown before it may refer further back.
            keyframe.is_open |= stamp < keyframe.stamp;
        }
    }

    fn add_frame(&mut self, next: &TrackPacket, stamp: i64) {
        let number = self.frames_up_to(stamp);
        if number == self.stamps.len() {
            self.last_duration = next.packet.duration();
        }
        self.stamps.insert(number, stamp);

        if !self.rules.has_own_stamps() {
            // These stamps come in order.
            self.final_up_to = stamp;
        } else if let Some(dts) = next.packet.dts() {
            // No frame is shown before it is decoded, and later packets are decoded later.
            // Any one stamp may be spoilt, so it is believed only as far as the next bears it out.
            self.final_up_to = dts.min(std::mem::replace(&mut self.last_dts, dts));
        }
    }

    /// Adds the frames that come out after the last packet, at the usual rate.
    fn finish(&mut self) {
        self.final_up_to = i64::MAX;
        self.place_unstamped();
        for _ in 0..self.start.frame_lag {
            let stamp = match self.stamps.last() {
                Some(last) => last.saturating_add(self.rules.frame_ticks),
                None => self.start.first_stamp,
            };
            self.stamps.push(stamp);
            self.last_duration = 0;
        }
        self.packets = None;
        self.is_complete = true;
        log::debug!(
            "{}: its index is complete, with {} frames and {} places to begin decoding",
            self.opener.source.name(),
            self.stamps.len(),
            self.keyframes.len()
        );
    }
}
