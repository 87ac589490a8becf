//! Stamping packets by their container's own list of them.
//!
//! An AVI file has no stamps, so FFmpeg counts the packets that it finds. After damage has hidden
//! some, all others would come too early. The file's index still says which is which.

use std::collections::VecDeque;

use ffmpeg_next::{Packet, codec, media, packet};

use super::packet_source::{ListedPacket, PacketSource, SourcePacket};
use crate::Result;
use crate::ffmpeg::demuxer::Demuxer;
use crate::ffmpeg::ffi;

/// An AVI index points at a chunk's header, and its packet at the data after that.
pub(super) const CHUNK_HEADER_BYTES: i64 = 8;

/// What an AVI file's index lists of a video track. It is empty for any other track.
pub(super) fn of_avi(demuxer: &Demuxer, track: usize) -> Vec<ListedPacket> {
    let Some(stream) = demuxer.stream(track) else {
        return Vec::new();
    };
    let parameters = stream.parameters();
    // Where DV holds its own sound, newer versions of FFmpeg stamp it in other units than frames.
    let has_other_units = parameters.id() == codec::Id::DVVIDEO
        && stream.time_base().invert() != stream.avg_frame_rate();
    let is_video = parameters.medium() == media::Type::Video;
    let is_indexed_avi = demuxer.format_name() == "avi" && demuxer.has_own_index();
    if !is_indexed_avi || !is_video || has_other_units {
        return Vec::new();
    }
    let listed = |entry: ffi::AVIndexEntry| ListedPacket {
        byte: entry.pos.saturating_add(CHUNK_HEADER_BYTES),
        dts: entry.timestamp,
        is_key: entry.flags() & ffi::AVINDEX_KEYFRAME != 0,
    };
    let entries = demuxer.index_entries(track);
    entries.into_iter().map(listed).collect()
}

pub(super) struct Listing {
    /// In the order in which they are read. It is empty if the source has no list.
    listed: Vec<ListedPacket>,
    /// The place in `listed` of the packet that is due, if that is known.
    due: Option<usize>,
    /// Whether a packet has been found in the list. Some writers list false positions.
    has_matched: bool,
    /// By how much the source's stamps have fallen behind.
    shift: i64,
    /// Stand-ins for the packets that were passed over, and then the one that was found.
    ready: VecDeque<SourcePacket>,
}

impl Listing {
    /// For a source that is at the start of its track.
    pub fn new(source: &dyn PacketSource) -> Self {
        Self {
            listed: source.listed_packets(),
            due: Some(0),
            has_matched: false,
            shift: 0,
            ready: VecDeque::new(),
        }
    }

    /// Where the last packet of the list is.
    pub fn last_byte(&self) -> Option<i64> {
        self.listed.last().map(|last| last.byte)
    }

    /// To be called when the source has moved.
    pub fn forget_position(&mut self) {
        self.due = None;
        self.shift = 0;
        self.ready.clear();
    }

    /// The source's next packet with its true stamps, or an empty one for a packet that is lost.
    pub fn read(&mut self, source: &mut dyn PacketSource) -> Result<Option<SourcePacket>> {
        if self.listed.is_empty() {
            return source.read();
        }
        if self.ready.is_empty() {
            match source.read()? {
                Some(read) => self.take(read),
                None => self.stand_in_up_to(self.listed.len()),
            }
        }
        Ok(self.ready.pop_front())
    }

    fn take(&mut self, mut read: SourcePacket) {
        let packet = &mut read.packet;
        let byte = packet.position() as i64;
        if let Some(place) = self.find(byte) {
            self.stand_in_up_to(place);
            self.due = Some(place + 1);
            self.has_matched = true;
            self.measure_shift(packet, self.listed[place]);
        } else {
            // The list of a recording that was cut off ends early, which is no damage.
            let is_past_list = Some(byte) > self.last_byte();
            read.follows_damage |= self.has_matched && byte >= 0 && !is_past_list;
            self.due = None;
        }

        packet.set_pts(packet.pts().map(|pts| pts.saturating_add(self.shift)));
        packet.set_dts(packet.dts().map(|dts| dts.saturating_add(self.shift)));
        self.ready.push_back(read);
    }

    /// The place in the list of the packet at this byte.
    fn find(&self, byte: i64) -> Option<usize> {
        let is_at_byte = |&due: &usize| self.listed.get(due).is_some_and(|due| due.byte == byte);
        let search = || self.listed.binary_search_by_key(&byte, |it| it.byte).ok();
        self.due.filter(is_at_byte).or_else(search)
    }

    fn measure_shift(&mut self, packet: &mut Packet, listed: ListedPacket) {
        let Some(dts) = packet.dts() else {
            return;
        };
        // Damage makes either count too low, so the higher one is right.
        self.shift = listed.dts.saturating_sub(dts).max(0);
        if self.shift > 0 {
            // The source has looked this flag up under the wrong stamp.
            let mut flags = packet.flags();
            flags.set(packet::Flags::KEY, listed.is_key);
            packet.set_flags(flags);
        }
    }

    /// Gives up on the packets from the one that is due to this place.
    fn stand_in_up_to(&mut self, place: usize) {
        let Some(due) = self.due.take() else {
            return;
        };
        for lost in self.listed.get(due..place).unwrap_or_default() {
            let mut packet = Packet::empty();
            packet.set_position(lost.byte as isize);
            packet.set_pts(Some(lost.dts));
            packet.set_dts(Some(lost.dts));
            self.ready.push_back(SourcePacket {
                packet,
                follows_damage: true,
            });
        }
    }
}
