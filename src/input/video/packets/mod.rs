//! One track's packets, on a clock that never jumps back, from any packet that has been seen.

mod seeking;
mod track_packet;

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use ffmpeg_next::{Packet, codec, decoder, packet};

pub(crate) use self::track_packet::{PacketBookmark, TrackPacket};
use super::clock_repair::{self, ClockRepair};
use super::description::TrackDescription;
use super::field_pairs::FieldPairs;
use super::listing::Listing;
use super::packet_source::{InputSummary, PacketOpener, PacketSource, SourcePacket};
use super::sample_table::TableEntry;
use crate::Result;
use crate::ffmpeg::hardware::Hardware;
use crate::ffmpeg::{fields, logging};
use crate::input::{Source, TimeBase};

/// It takes two packets to tell a still picture from a video, however large they are.
const MIN_PACKETS_AHEAD: usize = 2;
/// The bit of a VP8 frame's first byte that is clear if the frame is only there for reference.
const VP8_SHOW_FRAME: u8 = 0x10;

pub(crate) struct Packets {
    opener: PacketOpener,
    packet_source: Box<dyn PacketSource>,
    listing: Listing,
    field_pairs: FieldPairs,
    time_base: TimeBase,
    codec: codec::Id,
    /// The steps between packets that are no restart, if the clock can restart at all.
    continuous_steps: Option<RangeInclusive<i64>>,
    clock: ClockRepair,
    /// What has been taken from the source early, to see how its clock goes on.
    upcoming: VecDeque<SourcePacket>,
    /// The packets that have been read and not yet handed out.
    ahead: VecDeque<TrackPacket>,
    /// The number of the next packet to be read from the source.
    next_number: u64,
    /// Whether the source has once failed to seek to a packet.
    has_missed_seek: bool,
    met_damage_on_opening: bool,
    ends_in_damage: bool,
    /// The first packet's presentation stamp, for as long as the packets after it repeat that.
    repeated_first_pts: Option<i64>,
}

impl Packets {
    /// Begins at the start of the track.
    pub fn open(opener: &PacketOpener) -> Result<Self> {
        let breaks_before = logging::demuxer_break_count();
        let packet_source = opener.open()?;
        let met_damage_on_opening = logging::demuxer_break_count() > breaks_before;
        let description = packet_source.description();
        let time_base = TimeBase::new(description.time_base);
        let continuous_steps = packet_source
            .clock_may_restart()
            .then(|| clock_repair::continuous_steps(time_base, packet_source.clock_may_leap()));
        Ok(Self {
            opener: opener.clone(),
            listing: Listing::new(&*packet_source),
            field_pairs: FieldPairs::new(&description.parameters, continuous_steps.is_some()),
            packet_source,
            time_base,
            codec: description.parameters.id(),
            continuous_steps,
            clock: ClockRepair::default(),
            upcoming: VecDeque::new(),
            ahead: VecDeque::new(),
            next_number: 0,
            has_missed_seek: false,
            met_damage_on_opening,
            ends_in_damage: false,
            repeated_first_pts: None,
        })
    }

    pub fn opener(&self) -> &PacketOpener {
        &self.opener
    }

    pub fn source(&self) -> &Source {
        &self.opener.source
    }

    pub fn time_base(&self) -> TimeBase {
        self.time_base
    }

    pub fn codec(&self) -> codec::Id {
        self.codec
    }

    pub fn clock_may_restart(&self) -> bool {
        self.continuous_steps.is_some()
    }

    pub fn summary(&self) -> InputSummary {
        self.packet_source.summary()
    }

    /// See [`PacketSource::table`].
    pub(super) fn table(&self) -> Option<Vec<TableEntry>> {
        self.packet_source.table()
    }

    pub fn is_matroska(&self) -> bool {
        self.summary().container.starts_with("matroska")
    }

    /// Where the last packet is that the source [lists](PacketSource::listed_packets).
    pub fn last_listed_byte(&self) -> Option<i64> {
        self.listing.last_byte()
    }

    /// Whether something may have been skipped among the first packets, with no sign of where.
    pub fn met_damage_on_opening(&self) -> bool {
        self.met_damage_on_opening
    }

    /// Whether something unreadable was skipped after the last packet, once that has been read.
    pub fn ends_in_damage(&self) -> bool {
        self.ends_in_damage
    }

    pub fn description(&self) -> TrackDescription {
        let mut description = self.packet_source.description();
        // That a track has alpha shows only in its packets.
        if let Some(first) = self.ahead.front() {
            let mut side_data = first.packet.side_data();
            description.has_side_alpha |= side_data
                .any(|data| data.kind() == packet::side_data::Type::MatroskaBlockAdditional);
        }
        description
    }

    /// Opens a decoder for these packets that uses `hardware`, or else this many threads.
    pub fn open_decoder(
        &self,
        threads: usize,
        hardware: Option<&Hardware>,
    ) -> Result<decoder::Opened> {
        self.description()
            .open_decoder(self.source(), threads, hardware)
    }

    pub fn next(&mut self) -> Result<Option<TrackPacket>> {
        match self.ahead.pop_front() {
            Some(packet) => Ok(Some(packet)),
            None => self.read(),
        }
    }

    /// The packet that [`next`](Self::next) will give.
    pub fn peek(&mut self) -> Result<Option<&TrackPacket>> {
        if self.ahead.is_empty() {
            let next = self.read()?;
            self.ahead.extend(next);
        }
        Ok(self.ahead.front())
    }

    /// Reads ahead until either limit is reached. Returns whether the track ended before that.
    pub fn read_ahead(&mut self, max_packets: usize, max_bytes: usize) -> Result<bool> {
        let mut bytes: usize = self.ahead.iter().map(|ahead| ahead.packet.size()).sum();
        loop {
            let is_full = self.ahead.len() >= max_packets || bytes >= max_bytes;
            if is_full && self.ahead.len() >= MIN_PACKETS_AHEAD {
                return Ok(false);
            }
            let Some(next) = self.read()? else {
                return Ok(true);
            };
            bytes += next.packet.size();
            self.ahead.push_back(next);
        }
    }

    /// The packets that have been read ahead, which [`next`](Self::next) will give first.
    pub fn ahead(&self) -> &VecDeque<TrackPacket> {
        &self.ahead
    }

    fn read(&mut self) -> Result<Option<TrackPacket>> {
        let logged_before = logging::demuxer_error_count();
        let breaks_before = logging::demuxer_break_count();
        let Some(read) = self.next_unrepaired()? else {
            self.ends_in_damage |= logging::demuxer_error_count() > logged_before;
            return Ok(None);
        };
        let mut packet = self.admit(read.packet)?;
        packet.is_damaged = read.follows_damage || packet.packet.is_corrupt();
        packet.follows_break = logging::demuxer_break_count() > breaks_before;
        Ok(Some(packet))
    }

    /// The source's packet for the next frame.
    fn read_source(&mut self) -> Result<Option<SourcePacket>> {
        let read_listed = || self.listing.read(&mut *self.packet_source);
        self.field_pairs.read(read_listed)
    }

    fn next_unrepaired(&mut self) -> Result<Option<SourcePacket>> {
        match self.upcoming.pop_front() {
            Some(early) => Ok(Some(early)),
            None => self.read_source(),
        }
    }

    /// Numbers the source's next packet and repairs its stamps.
    fn admit(&mut self, mut packet: Packet) -> Result<TrackPacket> {
        let bookmark = PacketBookmark {
            number: self.next_number,
            byte: packet.position() as i64,
            size: packet.size(),
            pts: packet.pts(),
            dts: packet.dts(),
            clock: self.clock,
        };
        self.next_number += 1;
        self.remove_invented_stamp(&mut packet, bookmark.number);

        if let Some(continuous) = self.continuous_steps_to(bookmark.byte)
            && self.clock.is_near_restart(&packet, &continuous)
        {
            log::debug!(
                "{}: its clock restarts near packet {}, which is joined to those before",
                self.source().name(),
                bookmark.number
            );
            if let Some((stamp, step)) = self.clock.restart_at(&packet, &continuous) {
                let [pts, step] = [stamp, step].map(|ticks| self.time_base.time(ticks));
                self.source().inspection.report_jump(pts, step);
            }
            while self.upcoming.len() < clock_repair::MAX_REORDERED_PACKETS
                && let Some(early) = self.read_source()?
            {
                self.upcoming.push_back(early);
            }
            let upcoming: Vec<&Packet> = self.upcoming.iter().map(|it| &it.packet).collect();
            self.clock
                .follow_restart(&mut packet, &upcoming, &continuous);
        }
        self.clock.apply(&mut packet);

        let is_shown = !fields::is_discarded(&packet) && !self.is_hidden_vp8(&packet);
        Ok(TrackPacket {
            packet,
            bookmark,
            is_damaged: false,
            follows_break: false,
            is_shown,
        })
    }

    /// The steps to the packet at this byte that are no restart, if the clock can restart at all.
    fn continuous_steps_to(&self, byte: i64) -> Option<RangeInclusive<i64>> {
        let steps = self.continuous_steps.clone()?;
        // From one recording to the next, even a small step back is no slip.
        if self.packet_source.begins_recording(byte) {
            return Some(1..=*steps.end());
        }
        Some(steps)
    }

    /// After a cut in an open group, some frames are stored after the first and belong before it.
    /// FFmpeg reads their negative stamps from Matroska as none, and for MPEG-2 and MPEG-4 gives
    /// them the first frame's instead.
    fn remove_invented_stamp(&mut self, packet: &mut Packet, number: u64) {
        if number == 0 {
            let parameters = self.packet_source.description().parameters;
            let may_be_cut = self.is_matroska() && fields::reorders_frames(&parameters);
            self.repeated_first_pts = packet.pts().filter(|_| may_be_cut);
        } else if packet.pts() == self.repeated_first_pts {
            packet.set_pts(None);
        } else {
            self.repeated_first_pts = None;
        }
    }

    fn is_hidden_vp8(&self, packet: &Packet) -> bool {
        if self.codec != codec::Id::VP8 {
            return false;
        }
        let first_byte = packet.data().and_then(|data| data.first());
        first_byte.is_some_and(|byte| byte & VP8_SHOW_FRAME == 0)
    }
}
