//! Decoding pictures that are each whole.

use bytes::Bytes;
use ffmpeg_next::{Packet, codec, decoder, frame, packet};

use super::description_for;
use crate::Result;
use crate::ffmpeg::pixel_format;
use crate::frame::VideoFrame;
use crate::input::bag::topic::Topic;
use crate::input::message::{CodedPicture, RawLayout};
use crate::input::video::converter::Converter;

/// A topic's size or encoding may change, and its decoder is then opened anew.
#[derive(Default)]
pub(super) struct PictureDecoder {
    open: Option<OpenDecoder>,
    /// FFmpeg's name for the pixel format of the latest picture.
    pub pixel_format: String,
}

struct OpenDecoder {
    codec: codec::Id,
    raw: Option<RawLayout>,
    decoder: decoder::Opened,
    converter: Converter,
}

impl PictureDecoder {
    pub fn decode(&mut self, topic: &Topic, message: &Bytes) -> Result<VideoFrame> {
        let source = &topic.source;
        let picture = topic.message_type.picture(message)?;
        let fits = |open: &OpenDecoder| open.codec == picture.codec && open.raw == picture.raw;
        // A decoder that fails is not put back, since it may be left in any state.
        let mut open = match self.open.take().filter(fits) {
            Some(open) => open,
            None => OpenDecoder::new(topic, &picture)?,
        };

        let mut packet = Packet::copy(&picture.data);
        // FFmpeg adds a PNG picture that is no keyframe to the one before.
        packet.set_flags(packet::Flags::KEY);
        let mut frame = frame::Video::empty();
        let sent = open.decoder.send_packet(&packet);
        let received = sent.and_then(|()| open.decoder.receive_frame(&mut frame));
        received.map_err(|error| source.error_from("its picture cannot be decoded", error))?;

        self.pixel_format = pixel_format::name_on_host(&frame);
        let frame = open.converter.convert(frame, source);
        self.open = Some(open);
        frame
    }
}

impl OpenDecoder {
    fn new(topic: &Topic, picture: &CodedPicture) -> Result<Self> {
        let description = description_for(picture);
        Ok(Self {
            codec: picture.codec,
            raw: picture.raw,
            decoder: description.open_picture_decoder(&topic.source)?,
            converter: Converter::new(&description),
        })
    }
}
