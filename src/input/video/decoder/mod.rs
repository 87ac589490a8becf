//! Packets to numbered frames.

mod feeding;

use std::hash::RandomState;

use ffmpeg_next::{decoder, frame};

use super::converter::Converter;
use super::damage::DamageCount;
use super::damage_watch::DamageWatch;
use super::index::{Index, Keyframe};
use super::numbering::{FramePlace, LeadingPackets, Numbering, Placed};
use super::packets::Packets;
use super::progress::Progress;
use super::stamping::StampRules;
use crate::Result;
use crate::ffmpeg::color_tags::ColorTags;
use crate::ffmpeg::h264_parser::H264Parser;
use crate::ffmpeg::hardware::{self, Hardware};
use crate::ffmpeg::logging::{self, DamageSign};
use crate::ffmpeg::{fields, pixel_format};
use crate::frame::VideoFrame;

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
    pub color_tags: ColorTags,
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
    index: Option<Index>,
    /// For looking at keyframes. `None` for other codecs.
    h264_parser: Option<H264Parser>,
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
    /// With a selection, how many of its packets are still to be sent.
    packets_to_go: Option<usize>,
    /// Whether draining began after those, and not at the end of the track.
    has_stopped_early: bool,
    /// That of the packet that was sent last.
    sent_stamp: Option<i64>,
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
            index: None,
            h264_parser: H264Parser::new(&packets.description().parameters),
            progress: Progress::default(),
            numbering: Numbering::new(rules, packets.codec()),
            packets,
            rules,
            packet_id_hasher: RandomState::new(),
            first_frame: None,
            is_draining: false,
            packets_to_go: None,
            has_stopped_early: false,
            sent_stamp: None,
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

    /// Just after a jump, asks only for the frames with these rising stamps. Once their packets
    /// have been sent, the frames end as soon as the codec would need another.
    pub fn select(&mut self, stamps: Vec<i64>) {
        self.packets_to_go = Some(stamps.len());
        self.progress.selected = Some(stamps);
    }

    /// Has every further frame decoded.
    pub fn want_all(&mut self) {
        self.packets_to_go = None;
        self.progress.selected = None;
        self.progress.first_wanted = None;
    }

    pub fn has_stopped_early(&self) -> bool {
        self.has_stopped_early
    }

    /// Whether the frame with this stamp is still to come, and no sooner from its own keyframe.
    pub fn can_go_on_to(&self, stamp: i64, keyframe: Keyframe) -> bool {
        let is_ahead = self.progress.given.is_some_and(|given| given.stamp < stamp);
        is_ahead
            && !self.has_stopped_early
            && self.progress.last_left_out < Some(stamp)
            && !self.packets.would_skip_to(keyframe.bookmark)
    }

    /// Whether anything from this keyframe on was damaged, of what has been decoded since a jump.
    pub fn has_met_damage_since(&self, keyframe: Keyframe) -> bool {
        self.progress.last_damaged >= Some(keyframe.stamp)
    }

    /// For work on the packets that leaves them anywhere. A jump has to come before the next frame.
    pub fn lend_packets(&mut self) -> &mut Packets {
        self.want_all();
        self.progress.given = None;
        &mut self.packets
    }

    /// To be called before any jump.
    pub fn use_index(&mut self, index: Index) {
        self.numbering.use_index(index.clone());
        self.index = Some(index);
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

    /// Whether the next packet, which is flagged as a keyframe, only begins an intra refresh.
    fn is_at_refresh(&mut self) -> Result<bool> {
        let (Some(parser), Some(next)) = (&mut self.h264_parser, self.packets.peek()?) else {
            return Ok(false);
        };
        Ok(parser.is_predicted(&next.packet))
    }

    fn restart(&mut self, mut keyframe: Keyframe) -> Result<()> {
        self.packets.go_to(keyframe.bookmark)?;
        if !keyframe.is_track_start()
            && self.is_at_refresh()?
            && let Some(index) = &self.index
        {
            // The refresh before this one has to be whole. FFmpeg can spoil the first that it
            // meets, and still give its frames as good ones, so decoding begins before that too.
            keyframe.bookmark = index.keyframe(keyframe.stamp, 2)?.bookmark;
            log::debug!("an intra refresh takes packet {}", keyframe.bookmark.number);
            self.packets.go_to(keyframe.bookmark)?;
        }
        self.codec.flush();
        self.numbering.resume_at(keyframe);
        self.progress.restart(keyframe.is_track_start());
        self.damage.forget_position();
        self.waiting = None;
        self.is_waiting_early = false;
        self.is_draining = false;
        self.has_stopped_early = false;
        Ok(())
    }

    pub fn next(&mut self) -> Result<Step> {
        while let Some(frame) = self.receive_in_order()? {
            if let Some(step) = self.accept(frame)? {
                return Ok(step);
            }
        }

        if self.has_stopped_early {
            return Ok(Step::End);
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

    /// Numbers a frame and records what is wrong with it. `None` means that it is one to drop.
    fn accept(&mut self, frame: frame::Video) -> Result<Option<Step>> {
        let sign = logging::take_sign(&self.codec, self.packet_id(frame.pts()));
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

        // Frames whose packets were not sent would look like a gap.
        if !self.has_stopped_early {
            self.progress
                .record_losses(&absent, Some(place.stamp), &mut self.damage);
        }
        let is_flagged = frame.is_corrupt() || frame.has_decode_errors();
        if is_flagged || sign == Some(DamageSign::Concealed) {
            self.damage.fault(given.unwrap_or(place).stamp);
            self.progress.note_damaged(Some(place.stamp));
        } else if sign.is_some() && self.progress.is_settled() {
            self.damage.miss_reference(place.stamp);
        } else if sign.is_some() {
            self.damage.suspect(place.stamp);
        }
        if let Some(stored) = frame.pts().filter(|_| self.rules.has_own_stamps()) {
            let ticks = place.stamp.saturating_sub(stored);
            let delay = self.packets.time_base().time(ticks);
            self.packets.source().inspection.note_delay(delay);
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
                color_tags: ColorTags::of(&frame),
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

    /// Records damage near the latest frame.
    fn record_damage(&mut self) {
        self.progress.note_damaged(self.sent_stamp);
        // Failures before any frame has come are no damage: those packets only lack the ones that
        // came before them.
        if let Some(previous) = self.numbering.previous() {
            self.damage.fault(previous.stamp);
            self.numbering.note_damage();
            self.progress.note_damage();
        }
    }
}
