//! A topic as a video.
//!
//! Compressed video is a source of `packets`, as any other is. Pictures that are each whole are
//! read by `stills`, which can number them by the file's index, and need not decode all of them.

mod decoding;
mod index;
mod packets;
mod stills;

use std::sync::Arc;

use ffmpeg_next::{Rational, codec, media};

use super::contents::WHOLE;
use super::topic::{Reading, Topic};
use crate::Result;
use crate::ffmpeg::fields;
use crate::input::kind::{Kind, Request};
use crate::input::message::CodedPicture;
use crate::input::table::Sampling;
use crate::input::video::description::TrackDescription;
use crate::input::{Track, TrackKind};

/// How many blocks are looked at for a message that holds a picture.
const BLOCKS_FOR_FIRST_PICTURE: usize = 16;

pub(super) fn kind(topic: Arc<Topic>, request: &Request<'_>) -> Result<Box<dyn Kind>> {
    if request.input.sampling != Sampling::Hold {
        return Err(request.refusal("is a video, and only tensor streams are sampled"));
    }
    if request.input.columns.is_some() {
        return Err(request.refusal("is a video, and only tables have columns"));
    }

    let codec = first_codec(&topic)?;
    log::debug!("{}: its pictures are {}", topic.source.name(), codec.name());
    if is_video(codec) {
        return Ok(packets::kind(topic, codec, request));
    }
    Ok(stills::kind(topic, codec, request.input.needs_pixels))
}

fn first_codec(topic: &Topic) -> Result<codec::Id> {
    let mut first_cause = None;
    for block in topic.blocks.iter().take(BLOCKS_FOR_FIRST_PICTURE) {
        for message in topic.read(block.number, Reading::Alone(WHOLE))? {
            match topic.message_type.picture(&message.data) {
                Ok(picture) => return Ok(picture.codec),
                Err(error) => first_cause.get_or_insert(error.without_subject()),
            };
        }
    }
    let cause = first_cause.as_deref().unwrap_or("holds no whole message");
    Err(topic.source.error(cause))
}

/// Whether its frames are made from one another.
fn is_video(codec: codec::Id) -> bool {
    use codec::Id::{AV1, H264, HEVC, VP8, VP9};
    matches!(codec, H264 | HEVC | VP8 | VP9 | AV1)
}

/// A track of this codec whose stamps are nanoseconds.
fn description_of(codec: codec::Id) -> TrackDescription {
    let mut parameters = codec::Parameters::new();
    parameters.set_medium(media::Type::Video);
    parameters.set_id(codec);
    TrackDescription::new(parameters, Rational::new(1, 1_000_000_000))
}

/// The same for a picture, which has to be told its size if it is raw.
fn description_for(picture: &CodedPicture) -> TrackDescription {
    let mut description = description_of(picture.codec);
    if let Some(raw) = &picture.raw {
        fields::set_raw_layout(&mut description.parameters, raw.size, raw.pixel_format);
    }
    description
}

fn tracks_of(codec: codec::Id) -> Vec<Track> {
    vec![Track {
        kind: TrackKind::Video,
        codec: codec.name().to_owned(),
    }]
}
