//! RTP's capture times, and joining its H.264 and HEVC payloads into frames.
//!
//! FFmpeg's parser could do the joining, but it gives each frame the capture time of the next.

use std::time::Instant;

use ffmpeg_next::{Packet, codec, packet};

use super::connection::ReceivedPacket;
use crate::Time;

/// A frame is passed on once it is larger than this, in case its timestamp never changes.
const MAX_FRAME_BYTES: usize = 64 << 20;

/// What comes before each NAL unit. The byte after it holds the unit's type.
const START_CODE: [u8; 3] = [0, 0, 1];
const H264_TYPE_MASK: u8 = 0x1f;
/// H.264's slices have the types from 1 up to this, which is that of a keyframe.
const H264_IDR_SLICE: u8 = 5;
/// HEVC's slices have the types up to the last of these. Those from the first on begin keyframes.
const HEVC_FIRST_KEY_SLICE: u8 = 16;
const HEVC_LAST_SLICE: u8 = 31;

/// The time since 1970 that RTCP's sender reports give for a packet.
pub(super) fn capture_time(packet: &Packet) -> Option<Time> {
    // FFmpeg attaches a "producer reference time", which begins with microseconds.
    let reference = packet
        .side_data()
        .find(|data| data.kind() == packet::side_data::Type::PRFT)?;
    let microseconds = i64::from_ne_bytes(*reference.data().first_chunk()?);
    Some(Time::from_ticks(microseconds, 1, 1_000_000))
}

/// The payloads of a frame so far.
struct PartialFrame {
    bytes: Vec<u8>,
    pts: Option<i64>,
    /// That of the latest payload.
    arrival: Instant,
    /// That of the first payload.
    capture: Option<Time>,
}

pub(super) struct FrameAssembler {
    codec: codec::Id,
    partial: Option<PartialFrame>,
}

impl FrameAssembler {
    pub fn new(codec: codec::Id) -> Self {
        Self {
            codec,
            partial: None,
        }
    }

    /// Adds a payload. If it begins a frame, the frame before is whole and is returned.
    pub fn push(&mut self, payload: &ReceivedPacket) -> Option<ReceivedPacket> {
        let pts = payload.packet.pts();
        let whole = self.partial.take_if(|partial| {
            let begins_frame = pts.is_some() && pts != partial.pts;
            begins_frame || partial.bytes.len() > MAX_FRAME_BYTES
        });

        let partial = self.partial.get_or_insert(PartialFrame {
            bytes: Vec::new(),
            pts,
            arrival: payload.arrival,
            capture: payload.capture,
        });
        let bytes = payload.packet.data().unwrap_or_default();
        partial.bytes.extend_from_slice(bytes);
        partial.arrival = payload.arrival;

        whole.map(|whole| self.to_packet(&whole))
    }

    fn to_packet(&self, frame: &PartialFrame) -> ReceivedPacket {
        let mut packet = Packet::copy(&frame.bytes);
        packet.set_pts(frame.pts);
        if self.is_keyframe(&frame.bytes) {
            packet.set_flags(packet::Flags::KEY);
        }
        ReceivedPacket {
            packet,
            arrival: frame.arrival,
            completed: Instant::now(),
            capture: frame.capture,
        }
    }

    /// Whether a frame needs none before it, as the type of its first slice shows.
    fn is_keyframe(&self, bytes: &[u8]) -> bool {
        let headers = bytes
            .windows(START_CODE.len() + 1)
            .filter(|window| window.starts_with(&START_CODE))
            .map(|window| window[START_CODE.len()]);

        if self.codec == codec::Id::H264 {
            let mut types = headers.map(|header| header & H264_TYPE_MASK);
            let first_slice = types.find(|kind| (1..=H264_IDR_SLICE).contains(kind));
            first_slice == Some(H264_IDR_SLICE)
        } else {
            let mut types = headers.map(|header| header >> 1);
            let first_slice = types.find(|&kind| kind <= HEVC_LAST_SLICE);
            first_slice.is_some_and(|kind| kind >= HEVC_FIRST_KEY_SLICE)
        }
    }
}
