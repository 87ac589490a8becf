//! Filling the index from a container's own table of its packets.
//!
//! The table is believed only if it foretells the packets at both ends of the track. Those from the
//! last keyframe on are read as ever, since how a track ends is up to the demuxer.

use super::{Index, IndexState};
use crate::Result;
use crate::input::video::packets::{Packets, TrackPacket};
use crate::input::video::sample_table::TableEntry;

/// How many of the first packets are compared with the table, and how much may be read for that.
const PACKETS_COMPARED: usize = 32;
const MAX_BYTES_COMPARED: usize = 2 << 20;

impl Index {
    /// Completes an index that has read nothing yet, if there is a table. The packets must be near
    /// their start, and are left anywhere.
    pub(in crate::input::video) fn complete_from_table(&self, packets: &mut Packets) -> Result<()> {
        let mut state = self.lock();
        if state.is_complete || state.packets.is_some() || !state.take_table(packets)? {
            return Ok(());
        }
        while let Some(next) = packets.next()? {
            state.take(&next);
        }
        state.finish();
        Ok(())
    }
}

impl IndexState {
    /// Takes what the table lists before the last keyframe, and makes that the next packet. If it
    /// returns false, packets that were at their start are there still.
    pub(super) fn take_table(&mut self, packets: &mut Packets) -> Result<bool> {
        if !self.rules.has_own_stamps() {
            return Ok(false);
        }
        let Some(table) = packets.table() else {
            return Ok(false);
        };
        let name = self.opener.source.name();
        packets.read_ahead(PACKETS_COMPARED, MAX_BYTES_COMPARED)?;
        let Some(shift) = shift_that_fits(&table, packets) else {
            log::debug!("{name}: its table does not foretell its first packets");
            return Ok(false);
        };

        let listed = |number: usize| TrackPacket::listed(number, &table[number], shift);
        let last_keyframe = table.iter().rposition(|entry| entry.is_key).unwrap_or(0);
        if !packets.seek_exactly(listed(last_keyframe).bookmark)? {
            log::debug!("{name}: its table does not foretell its last keyframe");
            packets.reopen()?;
            return Ok(false);
        }

        log::debug!("{name}: its table lists {} packets", table.len());
        for number in 0..last_keyframe {
            self.take(&listed(number));
        }
        self.is_from_table = true;
        Ok(true)
    }
}

/// The constant that makes the table's offsets those of the packets that have been read ahead.
fn shift_that_fits(table: &[TableEntry], packets: &Packets) -> Option<i64> {
    let first = packets.ahead().front()?;
    let entry = table.get(first.bookmark.number as usize)?;
    let unshifted = entry.dts.checked_add(entry.offset)?;
    let shift = first.packet.pts()?.checked_sub(unshifted)?;

    for read in packets.ahead() {
        let number = read.bookmark.number as usize;
        if !TrackPacket::listed(number, table.get(number)?, shift).foretells(read) {
            return None;
        }
    }
    Some(shift)
}
