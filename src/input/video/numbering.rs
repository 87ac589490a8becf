//! Giving each decoded frame its number and its stamp.
//!
//! A frame's number is its stamp's rank among the stamps of the track's packets. The index can work
//! that out without decoding. So a frame has the same number whether it was played to or sought,
//! even after a damaged stretch.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ffmpeg_next::{frame, picture};

use super::index::{Index, Keyframe};
use super::packets::TrackPacket;
use super::stamping::{StampRules, Stamping};
use crate::Result;
use crate::ffmpeg::fields;

/// Where a frame is in its track.
#[derive(Clone, Copy)]
pub(super) struct FramePlace {
    pub number: u64,
    pub stamp: i64,
    /// The highest stamp since the previous frame whose packet has given no frame.
    pub highest_lost: Option<i64>,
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

/// Where decoding began, if not at the start of the track.
struct ResumePoint {
    index: Index,
    keyframe_stamp: i64,
}

/// Is shown each packet that goes into a decoder, and each frame that comes out.
pub(super) struct Numbering {
    rules: StampRules,
    /// The stamps of the packets that have been sent and whose frames have not come out.
    pending: BinaryHeap<Reverse<i64>>,
    /// The latest frame since decoding began or resumed.
    previous: Option<FramePlace>,
    resumed_at: Option<ResumePoint>,
    /// The stamp of the track's first frame.
    first_stamp: Option<i64>,
    first_keyframe_stamp: Option<i64>,
    leading: LeadingPackets,
    /// The packet with the highest stamp so far.
    highest_sent: PacketTiming,
    /// How many frames have yet to be dropped because an edit list starts after them. The decoder
    /// does that itself unless the stamps are [misordered](Stamping::Misordered).
    frames_to_drop: usize,
}

impl Numbering {
    pub fn new(rules: StampRules) -> Self {
        Self {
            rules,
            pending: BinaryHeap::new(),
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
        }
    }

    /// Prepares for decoding to begin again at a keyframe.
    pub fn resume_at(&mut self, keyframe: Keyframe, index: &Index) {
        self.pending.clear();
        self.previous = None;
        self.frames_to_drop = 0;
        self.resumed_at = (!keyframe.is_track_start()).then(|| ResumePoint {
            index: index.clone(),
            keyframe_stamp: keyframe.stamp,
        });
    }

    /// Whether the next frame will be the track's first.
    pub fn is_at_track_start(&self) -> bool {
        self.previous.is_none() && self.resumed_at.is_none()
    }

    /// It is known once the first frame has been placed.
    pub fn leading_packets(&self) -> LeadingPackets {
        self.leading
    }

    /// The ticks from the first frame to the latest; `None` if none has come since decoding began.
    pub fn elapsed_ticks(&self) -> Option<i64> {
        Some(self.previous?.stamp.saturating_sub(self.first_stamp?))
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
            self.pending.push(Reverse(stamp));
            let duration = sent.packet.duration();
            self.highest_sent = self.highest_sent.max(PacketTiming { stamp, duration });
        }
        if sent.packet.is_key() && self.first_keyframe_stamp.is_none() {
            self.first_keyframe_stamp = stamp;
        }
        if !sent.is_shown && self.rules.stamping == Stamping::Misordered {
            self.frames_to_drop += 1;
        }
    }

    /// To be called when the decoder is empty. Returns whether frames were lost after the latest.
    pub fn finish(&mut self) -> bool {
        let highest_pending = self.pending.drain().map(|Reverse(stamp)| stamp).max();
        match (highest_pending, self.previous) {
            (Some(pending), Some(last)) => pending > last.stamp && !self.rules.counts_frames,
            _ => false,
        }
    }

    /// Places the decoder's next frame. `None` means that the frame is to be dropped.
    pub fn place(&mut self, frame: &frame::Video) -> Result<Option<FramePlace>> {
        let stamp = if self.rules.has_own_stamps() {
            frame.pts()
        } else {
            fields::packet_dts(frame)
        };

        let place = if let Some(previous) = self.previous {
            Some(self.place_after(previous, stamp))
        } else if self.resumed_at.is_some() {
            self.place_after_resuming(frame, stamp)?
        } else {
            self.place_first(stamp)
        };
        self.previous = place;
        Ok(place)
    }

    fn place_after(&mut self, previous: FramePlace, stamp: Option<i64>) -> FramePlace {
        let stamp = match stamp {
            Some(stamp) => stamp.max(previous.stamp),
            None => previous.stamp.saturating_add(self.rules.frame_ticks),
        };

        // A lost frame keeps its number, because the index counts its packet.
        let mut lost = self.take_pending_before(stamp);
        lost.retain(|&lost| lost > previous.stamp && !self.rules.counts_frames);
        FramePlace {
            number: previous.number + 1 + lost.len() as u64,
            stamp,
            highest_lost: lost.last().copied(),
        }
    }

    /// Finds the first frame that can be trusted after a jump, and asks the index for its number.
    fn place_after_resuming(
        &mut self,
        frame: &frame::Video,
        stamp: Option<i64>,
    ) -> Result<Option<FramePlace>> {
        let (Some(resumed_at), Some(stamp)) = (&self.resumed_at, stamp) else {
            return Ok(None);
        };
        // Frames before the keyframe may refer to others that were not decoded.
        let is_too_early = stamp < resumed_at.keyframe_stamp || Some(stamp) < self.first_stamp;
        // A borrowed stamp does not show whether a frame is before the keyframe, so then all are
        // dropped until the keyframe itself comes out.
        let is_certain = self.rules.has_own_stamps() || frame.kind() == picture::Type::I;
        if is_too_early || !is_certain {
            return Ok(None);
        }

        let number = resumed_at.index.number_of(stamp)?;
        self.take_pending_before(stamp);
        Ok(Some(FramePlace {
            number,
            stamp,
            highest_lost: None,
        }))
    }

    fn place_first(&mut self, stamp: Option<i64>) -> Option<FramePlace> {
        let lowest_pending = self.pending.peek().map(|&Reverse(lowest)| lowest);
        let is_before_edit_list =
            stamp.is_some_and(|stamp| lowest_pending.is_none_or(|lowest| stamp < lowest));
        if self.frames_to_drop > 0 && is_before_edit_list {
            self.frames_to_drop -= 1;
            return None;
        }

        let stamp = stamp.or(lowest_pending).unwrap_or(0);
        let earlier = self.take_pending_before(stamp);
        let before_keyframe = match self.first_keyframe_stamp {
            Some(keyframe) => earlier.partition_point(|&earlier| earlier < keyframe),
            None => 0,
        };
        self.leading = LeadingPackets {
            count: earlier.len() + self.frames_to_drop,
            before_keyframe,
        };
        self.first_stamp = Some(stamp);
        Some(FramePlace {
            number: 0,
            stamp,
            highest_lost: None,
        })
    }

    /// Forgets a frame's stamp and those before it, and returns the latter in order.
    fn take_pending_before(&mut self, stamp: i64) -> Vec<i64> {
        let mut earlier = Vec::new();
        while let Some(&Reverse(lowest)) = self.pending.peek()
            && lowest <= stamp
        {
            self.pending.pop();
            // Another packet with the same stamp is left for the next frame.
            if lowest == stamp {
                break;
            }
            earlier.push(lowest);
        }
        earlier
    }
}
