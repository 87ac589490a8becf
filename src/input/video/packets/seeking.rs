//! Going back, or ahead, to a packet that has been seen.

use super::{PacketBookmark, Packets};
use crate::Result;
use crate::input::video::clock_repair::ClockRepair;
use crate::input::video::packet_source::{SeekPosition, SourcePacket};

impl Packets {
    /// Whether the bookmarked packet is still to be handed out.
    pub fn is_before(&self, bookmark: PacketBookmark) -> bool {
        self.handed_out() <= bookmark.number
    }

    /// Whether going to the bookmarked packet would pass over any others.
    pub fn would_skip_to(&self, bookmark: PacketBookmark) -> bool {
        self.handed_out() < bookmark.number
    }

    fn handed_out(&self) -> u64 {
        self.next_number - self.ahead.len() as u64
    }

    /// Makes the bookmarked packet the next.
    ///
    /// The source's seeking is trusted only when it finds that very packet. Otherwise the track is
    /// read again from its start, which is slow but needs no decoding.
    pub fn go_to(&mut self, bookmark: PacketBookmark) -> Result<()> {
        let needs_no_reading = bookmark.number <= self.next_number;
        if self.is_before(bookmark) && (needs_no_reading || self.has_missed_seek) {
            return self.read_on_to(bookmark);
        }
        if self.seek_exactly(bookmark)? {
            return Ok(());
        }

        log::debug!(
            "{}: seeking did not find packet {}, so it is read again from its start",
            self.source().name(),
            bookmark.number
        );
        self.reopen()?;
        self.has_missed_seek = true;
        self.read_on_to(bookmark)
    }

    /// Returns whether the bookmarked packet is now the next. If not, the position is undefined.
    pub(in crate::input::video) fn seek_exactly(
        &mut self,
        bookmark: PacketBookmark,
    ) -> Result<bool> {
        self.ahead.clear();
        // Where the clock may restart, a stamp names no single place in the file.
        if self.clock_may_restart() && bookmark.byte >= 0 {
            return self.find_from(SeekPosition::Byte(bookmark.byte), bookmark);
        }
        // Demuxers differ in which stamp they seek by. The lower one is safe, but takes most of them
        // to the keyframe before.
        let other_stamp = bookmark.dts.filter(|&dts| Some(dts) != bookmark.pts);
        for stamp in bookmark.pts.into_iter().chain(other_stamp) {
            if self.find_from(SeekPosition::Stamp(stamp), bookmark)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Seeks to `target`, and reads on until the bookmarked packet is the next or has been passed.
    fn find_from(&mut self, target: SeekPosition, bookmark: PacketBookmark) -> Result<bool> {
        if !self.seek(target) {
            return Ok(false);
        }

        while let Some(SourcePacket { packet, .. }) = self.next_unrepaired()? {
            if packet.position() as i64 > bookmark.byte {
                break;
            }
            if bookmark.matches(&packet) {
                self.clock = bookmark.clock;
                self.next_number = bookmark.number;
                let found = self.admit(packet)?;
                self.ahead.push_back(found);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read_on_to(&mut self, bookmark: PacketBookmark) -> Result<()> {
        self.ahead
            .retain(|ahead| ahead.bookmark.number >= bookmark.number);
        while self.next_number < bookmark.number {
            if self.read()?.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Goes back to the start of the track.
    pub fn reopen(&mut self) -> Result<()> {
        *self = Self::open(&self.opener)?;
        Ok(())
    }

    /// Asks the source to go to about this place, and returns whether it has moved.
    ///
    /// The packets that follow have no meaningful numbers, so their bookmarks cannot be used.
    pub fn seek(&mut self, target: SeekPosition) -> bool {
        self.ahead.clear();
        self.upcoming.clear();
        self.clock = ClockRepair::default();
        self.listing.forget_position();
        self.field_pairs.forget_position();
        self.packet_source.seek(target)
    }
}
