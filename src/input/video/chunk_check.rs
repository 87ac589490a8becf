//! Looking at an AVI file's own bytes, to find damage where it has no index.
//!
//! FFmpeg passes over whatever is no chunk, in silence.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use ffmpeg_next::Packet;

use super::listing::CHUNK_HEADER_BYTES;
use super::packet_source::Reopening;
use super::packets::Packets;

/// The chunks in a list follow its header and its type.
const LIST_TYPE_BYTES: i64 = 4;
/// Only headers are read, so more would be wasted.
const BUFFER_BYTES: usize = 256;
/// A recording may be cut off in a chunk that is this many times the largest packet, or this large.
const MAX_LAST_CHUNK_FACTOR: i64 = 16;
const MAX_SMALL_CHUNK_BYTES: i64 = 1 << 20;

pub(super) struct ChunkCheck {
    file: BufReader<File>,
    /// The packets up to this byte are in the index, which shows what is lost among them.
    listed_up_to: i64,
    /// Where the latest packet's chunk ends, if it is past those.
    previous_end: Option<i64>,
    largest_packet: i64,
}

impl ChunkCheck {
    /// `None` unless the packets are from an AVI file on a disk.
    pub fn new(packets: &Packets) -> Option<Self> {
        let is_on_disk = packets.opener().reopening == Reopening::Cheap;
        if !is_on_disk || packets.summary().container != "avi" {
            return None;
        }
        let file = File::open(&packets.source().path).ok()?;
        Some(Self {
            file: BufReader::with_capacity(BUFFER_BYTES, file),
            listed_up_to: packets.last_listed_byte().unwrap_or(0),
            previous_end: None,
            largest_packet: 0,
        })
    }

    /// To be called when reading has moved.
    pub fn forget_position(&mut self) {
        self.previous_end = None;
    }

    /// Whether the bytes between the packet before and this one are anything but chunks.
    pub fn is_broken_before(&mut self, packet: &Packet) -> bool {
        self.largest_packet = self.largest_packet.max(packet.size() as i64);
        let byte = packet.position() as i64;
        let end = (byte > self.listed_up_to).then(|| byte + padded(packet.size() as i64));
        let previous_end = std::mem::replace(&mut self.previous_end, end);
        previous_end.is_some_and(|start| self.is_broken(start, byte - CHUNK_HEADER_BYTES))
    }

    /// The same for the bytes after the latest packet. It is for the end of the track.
    pub fn is_rest_broken(&mut self) -> bool {
        self.previous_end
            .is_some_and(|start| self.is_broken(start, i64::MAX))
    }

    fn is_broken(&mut self, start: i64, end: i64) -> bool {
        let plausible_step = MAX_SMALL_CHUNK_BYTES.max(MAX_LAST_CHUNK_FACTOR * self.largest_packet);
        let mut byte = start;
        let mut last_step = 0;
        while byte < end {
            match self.step_at(byte) {
                Ok(Some(step)) => last_step = step,
                Ok(None) => return true,
                // The file has ended, which a spoilt size leads to as well as a cut does.
                Err(_) => return end < i64::MAX || last_step > plausible_step,
            }
            byte += last_step;
        }
        start < end && byte > end
    }

    /// How far it is from the chunk at this byte to the next; `None` if there is no chunk.
    fn step_at(&mut self, byte: i64) -> io::Result<Option<i64>> {
        let (mut name, mut size) = ([0; 4], [0; 4]);
        self.file.seek(SeekFrom::Start(byte as u64))?;
        self.file.read_exact(&mut name)?;
        self.file.read_exact(&mut size)?;

        let is_name = |letter: &u8| letter.is_ascii_alphanumeric() || *letter == b' ';
        let content_bytes = match &name {
            b"RIFF" | b"LIST" => LIST_TYPE_BYTES,
            _ if name.iter().all(is_name) => padded(u32::from_le_bytes(size).into()),
            _ => return Ok(None),
        };
        Ok(Some(CHUNK_HEADER_BYTES + content_bytes))
    }
}

/// Chunks begin at even bytes.
fn padded(size: i64) -> i64 {
    size + size % 2
}
