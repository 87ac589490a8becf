//! Giving each decoded frame its number and its stamp.
//!
//! A frame's number is its stamp's rank among the stamps of the track's packets. The index can work
//! that out without decoding. So a frame has the same number whether it was played to or sought,
//! even after a damaged stretch.

use std::collections::VecDeque;

use ffmpeg_next::{codec, frame, picture};

use super::index::{Index, Keyframe};
use super::packets::TrackPacket;
use super::pending::PendingStamps;
use super::stamping::{MAX_FRAMES_REORDERED, StampRules, Stamping};
use crate::Result;
use crate::ffmpeg::fields;

/// At a steady rate, a frame is at most this many intervals after the one before.
const MAX_USUAL_STEP_FRAMES: i64 = 2;

/// A decoder never has more frames under way than this.
const MAX_HIDDEN_UNDER_WAY: usize = 64;

/// Where a frame is in its track.
#[derive(Clone, Copy)]
pub(super) struct FramePlace {
    pub number: u64,
    pub stamp: i64,
}

/// A frame that has come out of the decoder, and those that should have come just before it.
pub(super) struct Placed {
    pub place: FramePlace,
    /// The stamps since the previous frame whose packets have given none, in order.
    pub absent: Vec<i64>,
}

/// The packets that came before a track's first frame and gave none themselves.
#[derive(Clone, Copy, Default)]
pub(super) struct LeadingPackets {
    pub count: usize,
    /// How many of them came before any keyframe.
    pub before_keyframe: usize,
}

/// The stamp that a packet gives, and the duration that it states. These order by stamp first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PacketTiming {
    stamp: i64,
    duration: i64,
}

/// Is shown each packet that goes into a decoder, and each frame that comes out.
pub(super) struct Numbering {
    rules: StampRules,
    codec: codec::Id,
    /// `None` until the first frame has come, and for a track that can be read only once.
    index: Option<Index>,
    pending: PendingStamps,
    /// The latest frame since decoding began or resumed.
    previous: Option<FramePlace>,
    /// The stamp of the keyframe that decoding began at, if not at the start of the track.
    resumed_at: Option<i64>,
    /// Whether there has been damage, or a packet with no stamp. Counting may then differ from the
    /// index, so that is asked for every number.
    has_lost_count: bool,
    /// How many of the latest frames came with no stamp, and have used up a pending one.
    borrowed_stamps: usize,
    /// The stamp of the track's first frame.
    first_stamp: Option<i64>,
    first_keyframe_stamp: Option<i64>,
    leading: LeadingPackets,
    /// How many packets with no stamp were sent before the track's first frame came.
    leading_unstamped: usize,
    /// The packet with the highest stamp so far.
    highest_sent: PacketTiming,
    /// How many frames have yet to be dropped because an edit list starts after them. The decoder
    /// does that itself unless the stamps are [misordered](Stamping::Misordered).
    frames_to_drop: usize,
    /// The stamps of the latest packets that are not to be shown. Some decoders, such as dav1d,
    /// give their frames all the same.
    hidden: VecDeque<i64>,
}

impl Numbering {
    pub fn new(rules: StampRules, codec: codec::Id) -> Self {
        Self {
            rules,
            codec,
            index: None,
            pending: PendingStamps::default(),
            has_lost_count: false,
            borrowed_stamps: 0,
            leading_unstamped: 0,
            previous: None,
            resumed_at: None,
            first_stamp: None,
            first_keyframe_stamp: None,
            leading: LeadingPackets::default(),
            highest_sent: PacketTiming {
                stamp: i64::MIN,
                duration: 0,
            },
            frames_to_drop: 0,
            hidden: VecDeque::new(),
        }
    }

    /// To be called before decoding begins anywhere but at the start of the track.
    pub fn use_index(&mut self, index: Index) {
        self.index = Some(index);
    }

    /// After damage a frame may come out before the packets of earlier ones have been counted.
    pub fn note_damage(&mut self) {
        self.has_lost_count = true;
    }

    /// Prepares for decoding to begin again at a keyframe.
    pub fn resume_at(&mut self, keyframe: Keyframe) {
        self.pending = PendingStamps::default();
        self.borrowed_stamps = 0;
        self.previous = None;
        self.frames_to_drop = 0;
        self.resumed_at = (!keyframe.is_track_start()).then_some(keyframe.stamp);
    }

    /// Whether the next frame will be the track's first.
    pub fn is_at_track_start(&self) -> bool {
        self.previous.is_none() && self.resumed_at.is_none()
    }

    /// It is known once the first frame has been placed.
    pub fn leading_packets(&self) -> LeadingPackets {
        self.leading
    }

    /// The latest frame; `None` if none has come since decoding began.
    pub fn previous(&self) -> Option<FramePlace> {
        self.previous
    }

    /// Whether a frame that `is_wanted` may yet come, and belong before this one.
    pub fn may_be_early(&self, frame: &frame::Video, is_wanted: impl Fn(i64) -> bool) -> bool {
        let own_stamp = frame.pts().filter(|_| self.rules.has_own_stamps());
        let (Some(previous), Some(stamp)) = (self.previous, own_stamp) else {
            return false;
        };
        let passed = previous.stamp.saturating_add(1)..stamp;
        let is_passed = |pending| passed.contains(&pending) && is_wanted(pending);
        // A spoilt stamp that was believed would hold up all frames until its time.
        let usual_reach = self.rules.frame_ticks.saturating_mul(MAX_USUAL_STEP_FRAMES);
        let leaps = stamp.saturating_sub(previous.stamp) > usual_reach
            && self.rules.steady_rate.is_some()
            && is_wanted(stamp);
        leaps || self.pending.iter().any(is_passed)
    }

    /// The stamp at which the last frame stops showing, given its own.
    pub fn end_after(&self, last_stamp: i64) -> i64 {
        let mut duration = self.rules.frame_ticks;
        if self.highest_sent.stamp == last_stamp {
            duration = duration.max(self.highest_sent.duration);
        }
        last_stamp.saturating_add(duration)
    }

    pub fn record_packet(&mut self, sent: &TrackPacket) {
        let stamp = self.rules.stamping.stamp(&sent.packet);
        if sent.is_shown
            && let Some(stamp) = stamp
        {
            self.pending.push(stamp);
            let duration = sent.packet.duration();
            self.highest_sent = self.highest_sent.max(PacketTiming { stamp, duration });
        }
        if self.first_stamp.is_none() {
            self.leading_unstamped += usize::from(stamp.is_none() && self.rules.has_own_stamps());
        } else if sent.is_shown {
            self.has_lost_count |= stamp.is_none();
        }
        if sent.packet.is_key() && self.first_keyframe_stamp.is_none() {
            self.first_keyframe_stamp = stamp;
        }
        if !sent.is_shown && self.rules.stamping == Stamping::Misordered {
            self.frames_to_drop += 1;
        }
        if !sent.is_shown
            && self.rules.has_own_stamps()
            && let Some(stamp) = stamp
        {
            self.hidden.truncate(MAX_HIDDEN_UNDER_WAY - 1);
            self.hidden.push_front(stamp);
        }
    }

    /// A packet that is shown may have the same stamp as one that is not.
    fn is_hidden(&self, stamp: i64) -> bool {
        self.hidden.contains(&stamp) && self.pending.iter().all(|pending| pending != stamp)
    }

    /// To be called when the decoder is empty. Returns the stamps of the last frames, if absent.
    pub fn finish(&mut self) -> Vec<i64> {
        let mut stamps = self.pending.take_before(i64::MAX);
        let Some(last) = self.previous else {
            return Vec::new();
        };
        stamps.retain(|&stamp| stamp > last.stamp);

        // The frames that the decoder held back come after the last packet, so the stamps that they
        // have used up were those of others.
        let mut highest = stamps.last().copied().unwrap_or(last.stamp);
        for _ in 0..std::mem::take(&mut self.borrowed_stamps) {
            highest = highest.saturating_add(self.rules.frame_ticks);
            stamps.push(highest);
        }
        stamps
    }

    /// Places the decoder's next frame. `None` means that the frame is to be dropped.
    ///
    /// Frames before `first_wanted` may have been left out on purpose.
    pub fn place(
        &mut self,
        frame: &frame::Video,
        first_wanted: Option<i64>,
    ) -> Result<Option<Placed>> {
        let stamp = if self.rules.has_own_stamps() {
            frame.pts()
        } else {
            fields::packet_dts(frame)
        };

        if stamp.is_some_and(|stamp| self.is_hidden(stamp)) {
            return Ok(None);
        }

        let Some(previous) = self.previous else {
            self.previous = match self.resumed_at {
                Some(keyframe_stamp) => self.place_after_resuming(frame, stamp, keyframe_stamp)?,
                None => self.place_first(stamp),
            };
            let absent = Vec::new();
            return Ok(self.previous.map(|place| Placed { place, absent }));
        };

        let stamp = match stamp {
            Some(stamp) => self.usable_stamp(previous, stamp),
            None => self.free_stamp(previous, first_wanted),
        };
        let Some(stamp) = stamp else {
            return Ok(None);
        };
        let placed = self.place_after(previous, stamp)?;
        self.previous = Some(placed.place);
        Ok(Some(placed))
    }

    /// After damage a frame can come so late that its number has gone by. It then has no stamp.
    fn usable_stamp(&mut self, previous: FramePlace, stamp: i64) -> Option<i64> {
        self.borrowed_stamps = 0;
        let lateness = previous.stamp.saturating_sub(stamp);
        let reorder_ticks = self.rules.frame_ticks.saturating_mul(MAX_FRAMES_REORDERED);
        let is_counted_by_index =
            self.has_lost_count && self.index.is_some() && lateness <= reorder_ticks;
        let is_too_late =
            lateness > 0 && (self.pending.take_given_up(stamp) || is_counted_by_index);
        (!is_too_late).then_some(stamp.max(previous.stamp))
    }

    /// The next place that is free, for a frame that has no stamp.
    fn free_stamp(&mut self, previous: FramePlace, first_wanted: Option<i64>) -> Option<i64> {
        let frame_ticks = self.rules.frame_ticks;
        let mut stamp = previous.stamp.saturating_add(frame_ticks);
        if !self.rules.has_own_stamps() {
            let is_borrowed = self.pending.near(stamp, frame_ticks) == Some(stamp);
            self.borrowed_stamps += usize::from(is_borrowed);
            return Some(stamp);
        }

        while let Some(taken) = self.pending.near(stamp, frame_ticks) {
            // If that place is for a frame that is still to come, then this one is debris.
            if first_wanted.is_none_or(|first| taken >= first) || taken == i64::MAX {
                return None;
            }
            stamp = taken.saturating_add(frame_ticks);
        }
        Some(stamp)
    }

    fn place_after(&mut self, previous: FramePlace, stamp: i64) -> Result<Placed> {
        let mut absent = self.pending.take_before(stamp);
        let is_unsure = self.has_lost_count || !absent.is_empty();
        absent.retain(|&absent| absent > previous.stamp);
        let number = match &self.index {
            Some(index) if is_unsure => index.number_of(stamp)?.max(previous.number + 1),
            // A lost frame keeps its number, because the index counts its packet.
            _ => previous.number + 1 + absent.len() as u64,
        };
        let place = FramePlace { number, stamp };
        Ok(Placed { place, absent })
    }

    /// Finds the first frame that can be trusted after a jump, and asks the index for its number.
    fn place_after_resuming(
        &mut self,
        frame: &frame::Video,
        stamp: Option<i64>,
        keyframe_stamp: i64,
    ) -> Result<Option<FramePlace>> {
        let (Some(index), Some(stamp)) = (&self.index, stamp) else {
            return Ok(None);
        };
        // Frames before the keyframe may refer to others that were not decoded.
        let is_too_early = stamp < keyframe_stamp || Some(stamp) < self.first_stamp;
        let is_certain = if self.rules.has_own_stamps() {
            // Of the frames after a keyframe that is lost or only begins a refresh, FFmpeg
            // withholds the spoilt ones only in H.264.
            self.codec == codec::Id::H264 || stamp == keyframe_stamp || frame.is_key()
        } else {
            // A borrowed stamp does not show whether a frame is before the keyframe, so all are
            // dropped until the keyframe itself comes out.
            frame.kind() == picture::Type::I
        };
        if is_too_early || !is_certain {
            return Ok(None);
        }

        let number = index.number_of(stamp)?;
        self.pending.take_before(stamp);
        Ok(Some(FramePlace { number, stamp }))
    }

    fn place_first(&mut self, stamp: Option<i64>) -> Option<FramePlace> {
        if stamp.is_none() && self.leading_unstamped > 0 {
            return None;
        }
        let lowest_pending = self.pending.lowest();
        let is_before_edit_list =
            stamp.is_some_and(|stamp| lowest_pending.is_none_or(|lowest| stamp < lowest));
        if self.frames_to_drop > 0 && is_before_edit_list {
            self.frames_to_drop -= 1;
            return None;
        }

        let stamp = stamp.or(lowest_pending).unwrap_or(0);
        let earlier = self.pending.take_before(stamp);
        let before_keyframe = match self.first_keyframe_stamp {
            Some(keyframe) => earlier.partition_point(|&earlier| earlier < keyframe),
            None => 0,
        };
        self.leading = LeadingPackets {
            count: earlier.len() + self.frames_to_drop + self.leading_unstamped,
            before_keyframe,
        };
        self.first_stamp = Some(stamp);
        Some(FramePlace { number: 0, stamp })
    }
}
