//! Packets to numbered frames.

use std::hash::{BuildHasher, RandomState};

use ffmpeg_next::{Discard, Packet, codec, decoder, frame, packet};

use super::converter::Converter;
use super::damage::DamageCount;
use super::damage_watch::DamageWatch;
use super::index::{Index, Keyframe};
use super::numbering::{FramePlace, LeadingPackets, Numbering, Placed};
use super::packets::{Packets, TrackPacket};
use super::progress::Progress;
use super::stamping::{StampRules, Stamping};
use crate::Result;
use crate::ffmpeg::hardware::{self, Hardware};
use crate::ffmpeg::logging::{self, DamageSign, PacketId};
use crate::ffmpeg::{self, AvError, fields, pixel_format};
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

/// What comes of asking a decoder for a frame.
pub(super) enum Step {
    Frame(Decoded),
    End,
    /// Frames are missing after this stamp, which may be the fault of a seek and not of the track.
    /// The decoder must be [retried](Decoder::retry_from) from further back.
    DoubtfulLoss {
        after: i64,
    },
}

/// What a track's first frame showed as it came out of the decoder.
#[derive(Clone)]
pub(super) struct FirstFrameFacts {
    pub pixel_format: String,
    pub is_interlaced: bool,
    pub is_from_hardware: bool,
    pub leading_packets: LeadingPackets,
    /// How many frames the decoder holds back.
    pub reorder_depth: usize,
}

pub(super) struct Decoder {
    packets: Packets,
    codec: decoder::Opened,
    hardware: Option<Hardware>,
    converter: Converter,
    rules: StampRules,
    numbering: Numbering,
    progress: Progress,
    damage: DamageWatch,
    /// A frame that has come out of the codec, and waits for its turn.
    waiting: Option<frame::Video>,
    /// Whether that frame has already had to let a later one go first.
    is_waiting_early: bool,
    /// Each decoder hashes differently, so that the same stamp gives each a different identifier.
    packet_id_hasher: RandomState,
    first_frame: Option<FirstFrameFacts>,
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
            damage: DamageWatch::new(&packets, rules),
            waiting: None,
            is_waiting_early: false,
            progress: Progress::default(),
            numbering: Numbering::new(rules, packets.codec()),
            packets,
            rules,
            packet_id_hasher: RandomState::new(),
            first_frame: None,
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
        self.progress.first_wanted = stamp;
    }

    /// To be called before any jump.
    pub fn use_index(&mut self, index: Index) {
        self.numbering.use_index(index);
    }

    /// Has decoding begin again at a keyframe.
    pub fn jump(&mut self, keyframe: Keyframe) -> Result<()> {
        self.progress.given = None;
        self.restart(keyframe)
    }

    /// Decodes everything from an earlier keyframe, to go on after the latest frame that was given.
    pub fn retry_from(&mut self, keyframe: Keyframe) -> Result<()> {
        self.progress.first_wanted = None;
        self.restart(keyframe)
    }

    fn restart(&mut self, keyframe: Keyframe) -> Result<()> {
        self.packets.go_to(keyframe.bookmark)?;
        self.codec.flush();
        self.numbering.resume_at(keyframe);
        self.progress.restart(keyframe.is_track_start());
        self.damage.forget_position();
        self.waiting = None;
        self.is_waiting_early = false;
        self.is_draining = false;
        Ok(())
    }

    pub fn next(&mut self) -> Result<Step> {
        while let Some(frame) = self.receive_in_order()? {
            if let Some(step) = self.accept(frame)? {
                return Ok(step);
            }
        }

        let absent = self.numbering.finish();
        let Some(given) = self.progress.given else {
            return Ok(Step::End);
        };
        if self.progress.is_in_doubt(&absent) {
            return Ok(Step::DoubtfulLoss { after: given.stamp });
        }
        self.progress.record_losses(&absent, None, &mut self.damage);
        let last_stamp = absent.last().unwrap_or(&given.stamp);
        self.damage.finish(&self.packets, *last_stamp);
        Ok(Step::End)
    }

    /// After damage a frame may come before its turn. It then waits for those that it overtook.
    fn receive_in_order(&mut self) -> Result<Option<frame::Video>> {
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
        let outcome = match self.packets.next()? {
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
        if self.damage.inspect(&next) {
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
                || stamp.is_none_or(|stamp| self.progress.is_wanted(stamp));
            if !is_needed {
                self.progress.note_leaving_out();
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
    fn packet_id(&self, pts: Option<i64>) -> PacketId {
        PacketId(self.packet_id_hasher.hash_one(pts) as usize)
    }

    /// Numbers a frame and records what is wrong with it. `None` means that it is one to drop.
    fn accept(&mut self, frame: frame::Video) -> Result<Option<Step>> {
        let sign = logging::take_sign(self.packet_id(frame.pts()));
        if sign == Some(DamageSign::MissingReference) && self.progress.is_settled() {
            self.numbering.note_damage();
        }
        let first_wanted = self.progress.first_wanted;
        let Some(Placed { place, absent }) = self.numbering.place(&frame, first_wanted)? else {
            return Ok(None);
        };
        let given = self.progress.given;
        if let Some(given) = given {
            if place.number <= given.number {
                self.progress.count_frame();
                return Ok(None);
            }
            if self.progress.is_in_doubt(&absent) {
                return Ok(Some(Step::DoubtfulLoss { after: given.stamp }));
            }
        }

        self.progress
            .record_losses(&absent, Some(place.stamp), &mut self.damage);
        let is_flagged = frame.is_corrupt() || frame.has_decode_errors();
        if is_flagged || sign == Some(DamageSign::Concealed) {
            self.damage.fault(given.unwrap_or(place).stamp);
        } else if sign.is_some() && self.progress.is_settled() {
            self.damage.miss_reference(place.stamp);
        } else if sign.is_some() {
            self.damage.suspect(place.stamp);
        }
        self.damage.reach(place.stamp);
        self.progress.given = Some(place);
        self.progress.count_frame();
        Ok(Some(Step::Frame(self.convert(frame, place)?)))
    }

    fn convert(&mut self, frame: frame::Video, place: FramePlace) -> Result<Decoded> {
        if self.first_frame.is_none() {
            self.first_frame = Some(FirstFrameFacts {
                pixel_format: pixel_format::name_on_host(&frame),
                is_interlaced: frame.is_interlaced(),
                is_from_hardware: hardware::is_on_device(&frame),
                leading_packets: self.numbering.leading_packets(),
                reorder_depth: fields::reorder_depth(&self.codec),
            });
        }

        let frame = self.converter.convert(frame, self.packets.source())?;
        if place.number == 0 {
            // A stream that carries its orientation in the bitstream may say it only now and then.
            let orientation = frame.format().orientation;
            self.converter.set_default_orientation(orientation);
        }
        Ok(Decoded {
            frame,
            number: place.number,
            stamp: place.stamp,
        })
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
        // Failures before any frame has come are no damage: those packets only lack the ones that
        // came before them.
        if let Some(previous) = self.numbering.previous() {
            self.damage.fault(previous.stamp);
            self.numbering.note_damage();
            self.progress.note_damage();
        }
    }
}
