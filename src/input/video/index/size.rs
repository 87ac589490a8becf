//! How many bytes a track's packets have.

use super::Index;
use crate::Result;
use crate::input::video::packets::Packets;

impl Index {
    /// Makes a pass over the track, unless its container has a table of the packets.
    pub(super) fn count_bytes(&self) -> Result<u64> {
        let opener = self.lock().opener.clone();
        let mut packets = Packets::open(&opener)?;
        if let Some(table) = packets.table() {
            return Ok(table.iter().map(|entry| entry.size as u64).sum());
        }

        log::debug!("{}: reading its packets' sizes", opener.source.name());
        let mut bytes = 0;
        while let Some(next) = packets.next()? {
            bytes += next.packet.size() as u64;
        }
        Ok(bytes)
    }
}
