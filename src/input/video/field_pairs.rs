//! Joining the two fields of an H.264 frame, where each has a packet of its own.
//!
//! Camcorders and broadcasters write interlaced video so. Once they are joined a packet is a frame,
//! which is what numbering and seeking count on.

use ffmpeg_next::{Packet, codec};

use super::packet_source::SourcePacket;
use crate::Result;
use crate::ffmpeg::h264_parser::{H264Parser, Picture};

/// A track that has shown no interlacing in this many packets is taken to have none.
const PACKETS_ON_TRIAL: u32 = 32;

pub(super) struct FieldPairs {
    /// `None` if the track has no fields.
    parser: Option<H264Parser>,
    /// How many more packets may show no interlacing before they are no longer looked at.
    trial_left: Option<u32>,
    /// What was read in the hope of a second field, and was none.
    unmatched: Option<(SourcePacket, Picture)>,
}

impl FieldPairs {
    /// `may_change` says that the track may turn interlaced at any point, as a broadcast can.
    pub fn new(parameters: &codec::Parameters, may_change: bool) -> Self {
        Self {
            parser: H264Parser::new(parameters),
            trial_left: (!may_change).then_some(PACKETS_ON_TRIAL),
            unmatched: None,
        }
    }

    /// To be called when the source has moved.
    pub fn forget_position(&mut self) {
        self.unmatched = None;
    }

    /// The next frame's packet, made of those that `read_source` gives.
    pub fn read(
        &mut self,
        mut read_source: impl FnMut() -> Result<Option<SourcePacket>>,
    ) -> Result<Option<SourcePacket>> {
        let next = match self.unmatched.take() {
            Some(unmatched) => Some(unmatched),
            None => read_source()?.map(|read| self.classify(read)),
        };
        let Some((mut first, picture)) = next else {
            return Ok(None);
        };
        // A first field can match the second of the frame before, so either kind may begin a frame.
        if matches!(picture, Picture::Field | Picture::MatchingField) {
            match read_source()?.map(|read| self.classify(read)) {
                // A keyframe begins a frame, which puts the pairs in step again after a lost field.
                Some((second, Picture::MatchingField))
                    if first.packet.is_key() || !second.packet.is_key() =>
                {
                    first.follows_damage |= second.follows_damage || second.packet.is_corrupt();
                    append(&mut first.packet, &second.packet);
                }
                other => self.unmatched = other,
            }
        }
        Ok(Some(first))
    }

    fn classify(&mut self, read: SourcePacket) -> (SourcePacket, Picture) {
        let Some(parser) = &mut self.parser else {
            return (read, Picture::Progressive);
        };
        let picture = parser.picture(&read.packet);
        match &mut self.trial_left {
            Some(_) if picture != Picture::Progressive => self.trial_left = None,
            Some(0) => self.parser = None,
            Some(left) => *left -= 1,
            None => {}
        }
        (read, picture)
    }
}

/// Adds a second field to the first, whose stamps and flags stand for both.
fn append(first: &mut Packet, second: &Packet) {
    let first_size = first.size();
    first.grow(second.size());
    // If it could not grow, the decoder makes do with one field.
    if first.size() > first_size
        && let (Some(joined), Some(added)) = (first.data_mut(), second.data())
    {
        joined[first_size..].copy_from_slice(added);
    }
    // Some containers state a whole frame's duration for each field.
    let duration = match (first.pts(), second.pts()) {
        (Some(start), Some(middle)) => middle.saturating_sub(start).saturating_mul(2),
        _ => first.duration().saturating_add(second.duration()),
    };
    first.set_duration(duration.max(0));
}
