//! Compressed video, with a frame in each message.
//!
//! Its messages are taken as they are stored, since that is the order of decoding. With B-frames,
//! neither of their times need be in that order.

use std::collections::VecDeque;
use std::sync::Arc;

use ffmpeg_next::{Packet, codec, packet};

use super::{description_of, tracks_of};
use crate::ffmpeg::fields;
use crate::input::MessageClock;
use crate::input::bag::contents::{TopicBlock, WHOLE};
use crate::input::bag::storage::Message;
use crate::input::bag::topic::{Reading, Topic};
use crate::input::deadline::Deadline;
use crate::input::kind::{Access, Kind, OpenOptions, Opened, Request};
use crate::input::video::SavedTrack;
use crate::input::video::description::TrackDescription;
use crate::input::video::kind::open_packets;
use crate::input::video::packet_source::{
    InputSummary, PacketOpener, PacketSource, Reopening, SeekPosition, SourcePacket,
};
use crate::{Result, Time};

/// No frame is stored further than this from where it is shown.
const MAX_FRAMES_REORDERED: usize = 16;
/// A block that begins this much before the one stored before it is out of order. Reordered frames
/// explain a smaller step back.
const MAX_STEP_BACK: Time = Time::from_millis(500);

pub(super) fn kind(topic: Arc<Topic>, codec: codec::Id, request: &Request<'_>) -> Box<dyn Kind> {
    let stored = &topic.entry().blocks;
    let follows = |a: &TopicBlock, b: &TopicBlock| {
        a.start.saturating_sub(b.start) <= MAX_STEP_BACK.as_nanos()
    };
    let blocks = if stored.is_sorted_by(follows) {
        stored
    } else {
        log::debug!("{}: its chunks are out of order", topic.source.name());
        &topic.blocks
    };
    Box::new(Video {
        blocks: blocks[..].into(),
        reading: topic.subscribe(WHOLE),
        topic,
        codec,
        saved: request.input.saved_track.clone(),
    })
}

#[derive(Clone)]
struct Video {
    topic: Arc<Topic>,
    codec: codec::Id,
    /// In the order of decoding.
    blocks: Arc<[TopicBlock]>,
    reading: Reading,
    saved: Option<Arc<SavedTrack>>,
}

impl Kind for Video {
    fn decodes(&self) -> bool {
        true
    }

    fn open(mut self: Box<Self>, options: OpenOptions, _: Deadline<'_>) -> Result<Opened> {
        if options.access == Access::Random {
            self.reading = Reading::Alone(WHOLE);
        }
        let source = self.topic.source.clone();
        let saved = self.saved.take();
        // A second pass would unpack every chunk again, so only a seek is worth one.
        let opener = PacketOpener::new(&source, Reopening::Costly, move |_| {
            Ok(Box::new(Packets::new(&self, 0)))
        });
        open_packets(&opener, None, saved.as_deref(), options)
    }
}

struct Packets {
    video: Video,
    /// The place of the next block to read.
    next_block: usize,
    /// How many messages the index lists before that block.
    next_number: u64,
    ahead: VecDeque<SourcePacket>,
    /// Whether the block that was read last lacked messages.
    has_lost_messages: bool,
    last_dts: i64,
}

impl Packets {
    /// From the block at this place on.
    fn new(video: &Video, block: usize) -> Self {
        Self {
            video: video.clone(),
            next_block: block,
            next_number: video.blocks[..block].iter().map(|it| it.count).sum(),
            ahead: VecDeque::new(),
            has_lost_messages: false,
            last_dts: i64::MIN,
        }
    }

    fn read_block(&mut self, block: TopicBlock) -> Result<()> {
        let messages = self.video.topic.read(block.number, self.video.reading)?;
        for (number, message) in (self.next_number..).zip(&messages) {
            let mut packet = self.packet_of(message);
            // A seek knows a packet by its position, which only has to rise.
            packet.set_position(number as isize);
            self.ahead.push_back(SourcePacket {
                packet,
                follows_damage: std::mem::take(&mut self.has_lost_messages),
            });
        }
        self.has_lost_messages = (messages.len() as u64) < block.count;
        self.next_number += block.count;
        self.next_block += 1;
        Ok(())
    }

    fn packet_of(&self, message: &Message) -> Packet {
        let topic = &self.video.topic;
        let mut packet = Packet::empty();
        match topic.message_type.picture(&message.data) {
            Ok(picture) => {
                packet = Packet::copy(&picture.data);
                if picture.is_key {
                    packet.set_flags(packet::Flags::KEY);
                }
            }
            Err(error) => log::debug!("{}: a frame is lost: {error}", topic.source.name()),
        }
        packet.set_pts(Some(topic.stamp_of(message)));
        packet
    }
}

impl PacketSource for Packets {
    fn description(&self) -> TrackDescription {
        let mut description = description_of(self.video.codec);
        // Stamps that only rise may be those of decoding. This has that tried out.
        if matches!(self.video.codec, codec::Id::H264 | codec::Id::HEVC) {
            fields::allow_reordering(&mut description.parameters);
        }
        description
    }

    fn summary(&self) -> InputSummary {
        InputSummary {
            container: self.video.topic.contents.format.name().to_owned(),
            tracks: tracks_of(self.video.codec),
            track: 0,
            sound: None,
            stated_duration: None,
        }
    }

    fn read(&mut self) -> Result<Option<SourcePacket>> {
        while self.ahead.len() <= MAX_FRAMES_REORDERED
            && let Some(&block) = self.video.blocks.get(self.next_block)
        {
            self.read_block(block)?;
        }
        // Messages have no decoding stamps. The lowest stamp to come serves as one.
        let coming = self.ahead.iter().take(MAX_FRAMES_REORDERED + 1);
        let dts = coming.filter_map(|it| it.packet.pts()).min();
        let (Some(dts), Some(mut next)) = (dts, self.ahead.pop_front()) else {
            return Ok(None);
        };

        let topic = &self.video.topic;
        let has_cure = topic.clock == MessageClock::Header && !topic.source.inspection.is_on();
        if dts < self.last_dts && has_cure {
            return Err(topic.disorder(next.packet.position() as u64 + MAX_FRAMES_REORDERED as u64));
        }
        if dts < self.last_dts {
            let [time, step] = [self.last_dts, dts.saturating_sub(self.last_dts)];
            let inspection = &topic.source.inspection;
            inspection.report_jump(Time::from_nanos(time), Time::from_nanos(step));
        }
        self.last_dts = dts;
        next.packet.set_dts(Some(dts));
        Ok(Some(next))
    }

    fn seek(&mut self, target: SeekPosition) -> bool {
        let SeekPosition::Stamp(stamp) = target else {
            return false;
        };
        let blocks = &self.video.blocks;
        let Ok(mut block) = self.video.topic.block_near(blocks, stamp) else {
            return false;
        };
        // Frames that are shown before a keyframe may be stored after it.
        let mut passed = 0;
        while block > 0 && passed < MAX_FRAMES_REORDERED as u64 {
            block -= 1;
            passed += blocks[block].count;
        }
        *self = Self::new(&self.video, block);
        true
    }
}
