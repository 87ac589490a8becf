//! Sending packets to FFmpeg's codec, and taking its frames.

use std::hash::BuildHasher;

use ffmpeg_next::{Discard, Packet, codec, frame, packet};

use super::Decoder;
use crate::Result;
use crate::ffmpeg::logging::{self, PacketId};
use crate::ffmpeg::{self, AvError};
use crate::input::video::packets::TrackPacket;
use crate::input::video::stamping::Stamping;

/// A decoder that fails this often in a row is sent the next packet, in case that is what it needs.
const MAX_FAILURES_PER_PACKET: u32 = 8;
/// After the last packet, a decoder that fails this often in a row is taken to be empty.
const MAX_FAILURES_AT_END: u32 = 1000;

const OUT_OF_MEMORY: AvError = AvError::Other {
    errno: ffmpeg_next::error::ENOMEM,
};

impl Decoder {
    /// After damage a frame may come before its turn. It then waits for those that it overtook.
    pub(super) fn receive_in_order(&mut self) -> Result<Option<frame::Video>> {
        let next = match self.waiting.take() {
            Some(waiting) => Some(waiting),
            None => self.receive_frame()?,
        };
        let Some(mut first) = next else {
            return Ok(None);
        };
        let is_wanted = |stamp| self.progress.is_wanted(stamp);
        let is_early = std::mem::take(&mut self.is_waiting_early)
            || self.numbering.may_be_early(&first, is_wanted);
        if is_early && let Some(mut second) = self.receive_frame()? {
            if second.pts().is_some() && second.pts() < first.pts() {
                std::mem::swap(&mut first, &mut second);
                self.is_waiting_early = true;
                self.record_damage();
            }
            self.waiting = Some(second);
        }
        Ok(Some(first))
    }

    /// FFmpeg's next frame. It is sent packets until it has one.
    fn receive_frame(&mut self) -> Result<Option<frame::Video>> {
        let mut frame = frame::Video::empty();
        let mut failures = 0;
        loop {
            match self.codec.receive_frame(&mut frame) {
                Ok(()) => return Ok(Some(frame)),
                Err(ffmpeg::AGAIN) if !self.is_draining => self.send_next_packet()?,
                Err(AvError::Eof | ffmpeg::AGAIN) => return Ok(None),
                // Good frames may be waiting behind a damaged one, so it is asked again.
                Err(error) => {
                    self.tolerate(error)?;
                    failures += 1;
                    if self.is_draining && failures >= MAX_FAILURES_AT_END {
                        return Ok(None);
                    }
                    if !self.is_draining && failures >= MAX_FAILURES_PER_PACKET {
                        failures = 0;
                        self.send_next_packet()?;
                    }
                }
            }
        }
    }

    fn send_next_packet(&mut self) -> Result<()> {
        self.has_stopped_early = self.packets_to_go == Some(0);
        let next = if self.has_stopped_early {
            None
        } else {
            self.packets.next()?
        };
        let outcome = match next {
            Some(next) => {
                let packet = self.prepare(next);
                // An empty packet stands for a lost one, and FFmpeg would take it for the end.
                if packet.size() == 0 {
                    return Ok(());
                }
                self.codec.send_packet(&packet)
            }
            None => {
                self.is_draining = true;
                self.codec.send_eof()
            }
        };
        outcome.or_else(|error| self.tolerate(error))
    }

    /// Does all that has to be done before a packet is sent.
    fn prepare(&mut self, next: TrackPacket) -> Packet {
        self.numbering.record_packet(&next);
        let stamp = self.rules.stamping.stamp(&next.packet);
        self.sent_stamp = stamp;
        if self.damage.inspect(&next) {
            self.record_damage();
        }
        if let Some(count) = &mut self.packets_to_go
            && stamp.is_some_and(|stamp| next.is_shown && self.progress.is_wanted(stamp))
        {
            *count = count.saturating_sub(1);
        }

        let mut packet = next.packet;
        if self.rules.stamping == Stamping::Misordered {
            packet.set_dts(stamp);
            // An edit list flags packets for discarding by their stamps, which here belong to other
            // frames. So that flag is cleared, and the numbering drops the right frames instead.
            packet.set_flags(packet.flags() & (packet::Flags::KEY | packet::Flags::CORRUPT));
        }

        if self.can_leave_frames_out() {
            // The track's first frame is always decoded, since the others count from it.
            let is_needed = self.numbering.is_at_track_start()
                || stamp.is_none_or(|stamp| self.progress.is_wanted(stamp));
            if !is_needed {
                self.progress.note_leaving_out(stamp);
            }
            self.codec.skip_frame(if is_needed {
                Discard::Default
            } else {
                Discard::NonReference
            });
        }

        let id = self.packet_id(packet.pts());
        logging::identify_next_packet(&mut self.codec, id);
        packet
    }

    /// Only H.264 flags the frames that nothing depends on. HEVC's flag does not take higher
    /// temporal layers into account.
    fn can_leave_frames_out(&self) -> bool {
        self.packets.codec() == codec::Id::H264 && self.rules.has_own_stamps()
    }

    /// A frame has its packet's presentation stamp, so both give the same identifier.
    pub(super) fn packet_id(&self, pts: Option<i64>) -> PacketId {
        PacketId(self.packet_id_hasher.hash_one(pts) as usize)
    }

    /// Counts a failure of the decoder as damage, unless decoding cannot go on after it.
    fn tolerate(&mut self, error: AvError) -> Result<()> {
        let source = self.packets.source();
        if error == OUT_OF_MEMORY {
            let failure = source.error("out of memory while decoding");
            return Err(failure.with_source(error));
        }
        source.check_hardware(self.hardware.as_ref(), error)?;
        log::trace!("{}: the decoder failed: {error}", source.name());
        self.record_damage();
        Ok(())
    }
}
