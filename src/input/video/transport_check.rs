//! Looking at an MPEG-TS file's own bytes, to tell damage from a pause in the recording.
//!
//! FFmpeg passes over overwritten bytes in silence. It sees that packets are missing only by their
//! counter, which has four bits, so it misses one loss in sixteen.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use ffmpeg_next::Packet;

use super::packet_source::Reopening;
use super::packets::Packets;

const SYNC_BYTE: u8 = 0x47;
const PLAIN_SIZE: usize = 188;
/// Camcorders add a time to each transport packet, and tuners may add bytes for error correction.
const SIZES: [usize; 3] = [PLAIN_SIZE, 192, 204];
/// The most that is looked at for one gap.
const MAX_BYTES: u64 = 16 << 20;

pub(super) struct TransportCheck {
    path: PathBuf,
    /// The longest step from one decoding stamp to the next that leaves no room for a frame.
    longest_step: i64,
    previous: Option<Position>,
}

#[derive(Clone, Copy)]
struct Position {
    byte: u64,
    dts: i64,
}

impl TransportCheck {
    /// `None` unless the packets are from a transport stream on a disk.
    pub fn new(packets: &Packets, frame_ticks: i64) -> Option<Self> {
        let is_on_disk = packets.opener().reopening == Reopening::Cheap;
        let applies = is_on_disk && packets.summary().container == "mpegts";
        applies.then(|| Self {
            path: packets.source().path.clone(),
            longest_step: frame_ticks.saturating_add(frame_ticks / 2),
            previous: None,
        })
    }

    /// To be called when reading has moved.
    pub fn forget_position(&mut self) {
        self.previous = None;
    }

    /// Whether this packet comes late, and the bytes since the one before are spoilt.
    pub fn is_broken_before(&mut self, packet: &Packet) -> bool {
        let (Ok(byte), Some(dts)) = (u64::try_from(packet.position()), packet.dts()) else {
            return false;
        };
        let Some(previous) = self.previous.replace(Position { byte, dts }) else {
            return false;
        };
        let is_late = dts.saturating_sub(previous.dts) > self.longest_step;
        is_late && self.is_broken(previous.byte, byte)
    }

    /// Whether the bytes after the latest packet's start are spoilt. It is for the end of the track.
    pub fn is_rest_broken(&self) -> bool {
        self.previous
            .is_some_and(|last| self.is_broken(last.byte, u64::MAX))
    }

    fn is_broken(&self, start: u64, end: u64) -> bool {
        match self.read(start, end.saturating_sub(start).min(MAX_BYTES)) {
            Ok(bytes) => !SIZES.iter().any(|&size| holds_packets(&bytes, size)),
            Err(error) => {
                log::debug!("cannot look for damage at byte {start}: {error}");
                false
            }
        }
    }

    fn read(&self, start: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        file.take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Whether these are transport packets of this size. The last may be cut short.
fn holds_packets(bytes: &[u8], size: usize) -> bool {
    let has_sync_at = |offset: usize| {
        let mut packets = bytes.chunks_exact(size);
        packets.all(|packet| packet[offset] == SYNC_BYTE)
    };
    // The position that FFmpeg gives may be that of the added bytes.
    has_sync_at(0) || has_sync_at(size - PLAIN_SIZE)
}
