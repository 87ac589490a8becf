//! One packet, and what it takes to find it again.

use ffmpeg_next::{Packet, packet};
use serde::{Deserialize, Serialize};

use crate::input::video::clock_repair::ClockRepair;
use crate::input::video::sample_table::TableEntry;

/// What it takes to find a packet again, and to read on from it as if from the start.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct PacketBookmark {
    /// How many packets of the track come before it.
    pub number: u64,
    /// Its position in the file, which is negative if that is unknown.
    pub(super) byte: i64,
    pub(super) size: usize,
    /// Its stamps before any repair.
    pub(super) pts: Option<i64>,
    pub(super) dts: Option<i64>,
    /// The state of that repair just before it.
    pub(super) clock: ClockRepair,
}

impl PacketBookmark {
    /// Whether the packet came with any stamp. Those of a raw stream do not.
    pub fn has_stamp(&self) -> bool {
        self.pts.is_some() || self.dts.is_some()
    }

    /// Whether this packet, fresh from its source, is the one that was bookmarked.
    pub(super) fn matches(&self, packet: &Packet) -> bool {
        // After a seek a demuxer may work out another decoding stamp than before, so that counts
        // only where there is no other stamp.
        packet.position() as i64 == self.byte
            && packet.size() == self.size
            && packet.pts() == self.pts
            && (self.pts.is_some() || packet.dts() == self.dts)
    }
}

/// A packet whose stamps have been repaired.
pub(crate) struct TrackPacket {
    /// It is empty if it only stands for one that is lost, and must then not go to a decoder.
    pub packet: Packet,
    pub bookmark: PacketBookmark,
    /// Whether it is flagged as corrupt, or something was skipped since the packet before.
    pub is_damaged: bool,
    /// Whether its source has noticed a break before it, which may or may not be damage.
    pub follows_break: bool,
    /// False if it is decoded only for the sake of others, as before the start of an edit list.
    pub is_shown: bool,
}

impl TrackPacket {
    /// One that has no data, as a container's table lists it. `shift` is the constant that the
    /// table's offsets lack.
    pub(in crate::input::video) fn listed(number: usize, entry: &TableEntry, shift: i64) -> Self {
        let pts = entry.dts.saturating_add(entry.offset).saturating_add(shift);
        let mut packet = Packet::empty();
        packet.set_pts(Some(pts));
        packet.set_dts(Some(entry.dts));
        if entry.is_key {
            packet.set_flags(packet::Flags::KEY);
        }
        let bookmark = PacketBookmark {
            number: number as u64,
            byte: entry.byte,
            size: entry.size,
            pts: Some(pts),
            dts: Some(entry.dts),
            clock: ClockRepair::default(),
        };
        Self {
            packet,
            bookmark,
            is_damaged: false,
            follows_break: false,
            is_shown: entry.is_shown,
        }
    }

    /// Whether this listed packet stands for one that has been read.
    pub(in crate::input::video) fn foretells(&self, read: &Self) -> bool {
        self.bookmark.matches(&read.packet)
            && self.is_shown == read.is_shown
            && (read.packet.is_key() || !self.packet.is_key())
    }
}
