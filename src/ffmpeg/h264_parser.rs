//! What the headers of an H.264 packet say of its picture, without decoding it.

use std::ffi::c_int;
use std::ptr::{self, NonNull};

use ffmpeg_next::{Packet, codec};

use super::ffi;

/// The first picture in a packet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Picture {
    /// A frame with no sign of interlacing, or nothing that can be read.
    Progressive,
    /// A frame that is coded whole, and whose fields are shown one after the other.
    Interlaced,
    /// A field that does not go with the packet before.
    Field,
    /// A field with the other parity than the packet before, and with its `frame_num`.
    MatchingField,
}

pub(crate) struct H264Parser {
    parser: NonNull<ffi::AVCodecParserContext>,
    /// Holds the track's parameter sets. It is never opened.
    context: codec::Context,
}

// SAFETY: a parser belongs to no thread, and is reached only through `&mut self`.
unsafe impl Send for H264Parser {}

impl H264Parser {
    /// `None` if the track is not H.264, or this FFmpeg has no parser for that.
    pub fn new(parameters: &codec::Parameters) -> Option<Self> {
        if parameters.id() != codec::Id::H264 {
            return None;
        }
        // Until then, what the parser logs would be printed.
        super::init();
        let context = codec::Context::from_parameters(parameters.clone()).ok()?;
        // SAFETY: any number may be asked for, and the result is null or a new parser.
        let parser = unsafe { ffi::av_parser_init(ffi::AVCodecID::AV_CODEC_ID_H264 as _) };
        let mut parser = NonNull::new(parser)?;
        // SAFETY: the parser is valid, and nothing else refers to it.
        unsafe { parser.as_mut().flags |= ffi::PARSER_FLAG_COMPLETE_FRAMES as c_int };
        Some(Self { parser, context })
    }

    /// Whether the packet's first picture is made from earlier ones.
    pub fn is_predicted(&mut self, packet: &Packet) -> bool {
        let has_data = packet.size() > 0;
        self.picture(packet);
        // SAFETY: the parser is valid.
        let kind = unsafe { self.parser.as_ref().pict_type };
        has_data && kind == ffi::AVPictureType::AV_PICTURE_TYPE_P as c_int
    }

    /// To be called for each packet in turn.
    pub fn picture(&mut self, packet: &Packet) -> Picture {
        use ffi::AVFieldOrder::{AV_FIELD_BB, AV_FIELD_TT};
        use ffi::AVPictureStructure::{
            AV_PICTURE_STRUCTURE_BOTTOM_FIELD, AV_PICTURE_STRUCTURE_FRAME,
            AV_PICTURE_STRUCTURE_TOP_FIELD,
        };

        let Some(data) = packet.data().filter(|data| !data.is_empty()) else {
            return Picture::Progressive;
        };
        let mut output = ptr::null_mut();
        let mut output_size = 0;
        // SAFETY: the parser and the context are valid, and are for H.264. A packet's data has the
        // padding that parsers need. The output points into that data, and is not used.
        let parsed = unsafe {
            ffi::av_parser_parse2(
                self.parser.as_ptr(),
                self.context.as_mut_ptr(),
                &mut output,
                &mut output_size,
                data.as_ptr(),
                data.len() as c_int,
                ffi::AV_NOPTS_VALUE,
                ffi::AV_NOPTS_VALUE,
                -1,
            );
            self.parser.as_ref()
        };

        // Of a field, the parser knows the order only if it matches the one before.
        let has_field_order = matches!(parsed.field_order, AV_FIELD_TT | AV_FIELD_BB);
        let is_field = matches!(
            parsed.picture_structure,
            AV_PICTURE_STRUCTURE_TOP_FIELD | AV_PICTURE_STRUCTURE_BOTTOM_FIELD
        );
        if is_field && has_field_order {
            Picture::MatchingField
        } else if is_field {
            Picture::Field
        } else if parsed.picture_structure == AV_PICTURE_STRUCTURE_FRAME && has_field_order {
            Picture::Interlaced
        } else {
            Picture::Progressive
        }
    }
}

impl Drop for H264Parser {
    fn drop(&mut self) {
        // SAFETY: the parser is valid, and is not used again.
        unsafe { ffi::av_parser_close(self.parser.as_ptr()) };
    }
}
