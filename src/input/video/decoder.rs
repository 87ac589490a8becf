//! Packets to numbered frames.

use std::hash::{BuildHasher, RandomState};

use ffmpeg_next::{Discard, Packet, codec, decoder, frame, packet};

use super::converter::Converter;
use super::damage::{DamageCount, DamageLog};
use super::index::{Index, Keyframe};
use super::numbering::{LeadingPackets, Numbering};
use super::packets::{Packets, TrackPacket};
use super::stamping::{StampRules, Stamping};
use crate::Result;
use crate::ffmpeg::hardware::{self, Hardware};
use crate::ffmpeg::logging::{self, PacketId};
use crate::ffmpeg::{self, AvError, pixel_format};
use crate::frame::VideoFrame;

/// A decoder that fails this often in a row is sent the next packet, in case that is what it needs.
const MAX_FAILURES_PER_PACKET: u32 = 8;
/// After the last packet, a decoder that fails this often in a row is taken to be empty.
const MAX_FAILURES_AT_END: u32 = 1000;

const OUT_OF_MEMORY: AvError = AvError::Other {
    errno: ffmpeg_next::error::ENOMEM,
};

#[derive(Debug, Clone)]
pub(crate) struct Decoded {
    pub frame: VideoFrame,
    pub number: u64,
    pub stamp: i64,
}

/// What a track's first frame showed as it came out of the decoder.
#[derive(Clone)]
pub(super) struct FirstFrameFacts {
    pub pixel_format: String,
    pub is_interlaced: bool,
    pub is_from_hardware: bool,
    pub leading_packets: LeadingPackets,
}

pub(super) struct Decoder {
    packets: Packets,
    codec: decoder::Opened,
    hardware: Option<Hardware>,
    converter: Converter,
    rules: StampRules,
    numbering: Numbering,
    damage: DamageLog,
    /// Each decoder hashes differently, so that the same stamp gives each a different identifier.
    packet_id_hasher: RandomState,
    first_frame: Option<FirstFrameFacts>,
    /// Frames before this stamp may be left undecoded, if no other depends on them.
    first_wanted: Option<i64>,
    /// Whether the last packet has been sent.
    is_draining: bool,
}

impl Decoder {
    pub fn new(
        packets: Packets,
        rules: StampRules,
        threads: usize,
        hardware: Option<&Hardware>,
    ) -> Result<Self> {
        Ok(Self {
            codec: packets.open_decoder(threads, hardware)?,
            hardware: hardware.cloned(),
            converter: Converter::new(&packets.description()),
            damage: DamageLog::new(packets.source().name()),
            packets,
            rules,
            numbering: Numbering::new(rules),
            packet_id_hasher: RandomState::new(),
            first_frame: None,
            first_wanted: None,
            is_draining: false,
        })
    }

    pub fn packets(&self) -> &Packets {
        &self.packets
    }

    pub fn rules(&self) -> StampRules {
        self.rules
    }

    pub fn damage_count(&self) -> DamageCount {
        self.damage.count()
    }

    /// `None` until a frame has been decoded.
    pub fn first_frame(&self) -> Option<&FirstFrameFacts> {
        self.first_frame.as_ref()
    }

    /// The stamp at which the last frame stops showing, given its own.
    pub fn end_after(&self, last_stamp: i64) -> i64 {
        self.numbering.end_after(last_stamp)
    }

    /// Lets frames before this stamp be left out. With `None`, every frame is decoded.
    pub fn set_first_wanted(&mut self, stamp: Option<i64>) {
        self.first_wanted = stamp;
    }

    fn is_wanted(&self, stamp: i64) -> bool {
        self.first_wanted.is_none_or(|first| stamp >= first)
    }

    /// Has decoding begin again at a keyframe.
    pub fn jump(&mut self, keyframe: Keyframe, index: &Index) -> Result<()> {
        self.packets.go_to(keyframe.bookmark)?;
        self.codec.flush();
        self.numbering.resume_at(keyframe, index);
        self.is_draining = false;
        Ok(())
    }

    pub fn next(&mut self) -> Result<Option<Decoded>> {
        while let Some(frame) = self.receive_frame()? {
            if let Some(decoded) = self.accept(frame)? {
                return Ok(Some(decoded));
            }
        }

        let has_lost_frames = self.numbering.finish();
        if has_lost_frames {
            self.record_damage();
        }
        Ok(None)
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
        let outcome = match self.packets.next()? {
            Some(next) => {
                let packet = self.prepare(next);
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
        if next.is_damaged {
            self.record_damage();
        }

        let mut packet = next.packet;
        let stamp = self.rules.stamping.stamp(&packet);
        if self.rules.stamping == Stamping::Misordered {
            packet.set_dts(stamp);
            // An edit list flags packets for discarding by their stamps, which here belong to other
            // frames. So that flag is cleared, and the numbering drops the right frames instead.
            packet.set_flags(packet.flags() & (packet::Flags::KEY | packet::Flags::CORRUPT));
        }

        if self.can_leave_frames_out() {
            // The track's first frame is always decoded, since the others count from it.
            let is_needed = self.numbering.is_at_track_start()
                || stamp.is_none_or(|stamp| self.is_wanted(stamp));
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
        self.packets.codec() == codec::Id::H264
            && self.rules.has_own_stamps()
            && !self.rules.counts_frames
    }

    /// A frame has its packet's presentation stamp, so both give the same identifier.
    fn packet_id(&self, pts: Option<i64>) -> PacketId {
        PacketId(self.packet_id_hasher.hash_one(pts) as usize)
    }

    /// Numbers and converts a frame, unless it is one to drop.
    fn accept(&mut self, frame: frame::Video) -> Result<Option<Decoded>> {
        let was_concealed = logging::take_concealed(self.packet_id(frame.pts()));
        let previous_ticks = self.numbering.elapsed_ticks();
        let Some(place) = self.numbering.place(&frame)? else {
            return Ok(None);
        };

        // A frame that was left out on purpose is no damage.
        let follows_loss = place.highest_lost.is_some_and(|lost| self.is_wanted(lost));
        let is_flagged = frame.is_corrupt() || frame.has_decode_errors();
        if was_concealed || is_flagged || follows_loss {
            self.record_damage_at(previous_ticks);
        }

        if self.first_frame.is_none() {
            self.first_frame = Some(FirstFrameFacts {
                pixel_format: pixel_format::name_on_host(&frame),
                is_interlaced: frame.is_interlaced(),
                is_from_hardware: hardware::is_on_device(&frame),
                leading_packets: self.numbering.leading_packets(),
            });
        }

        let frame = self.converter.convert(frame, self.packets.source())?;
        if place.number == 0 {
            // A stream that carries its orientation in the bitstream may say it only now and then.
            let orientation = frame.format().orientation;
            self.converter.set_default_orientation(orientation);
        }
        Ok(Some(Decoded {
            frame,
            number: place.number,
            stamp: place.stamp,
        }))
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

    /// Records damage near the latest frame.
    fn record_damage(&mut self) {
        self.record_damage_at(self.numbering.elapsed_ticks());
    }

    fn record_damage_at(&mut self, elapsed_ticks: Option<i64>) {
        // Failures before any frame has come are no damage: those packets only lack the ones that
        // came before them.
        if let Some(ticks) = elapsed_ticks {
            self.damage.record(self.packets.time_base().time(ticks));
        }
    }
}
