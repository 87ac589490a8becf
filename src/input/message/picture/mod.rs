//! Messages that hold pictures, as packets for FFmpeg's decoders.

mod bitstream;
mod depth;
mod raw;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use bytes::Bytes;
use ffmpeg_next::codec;
use ffmpeg_next::format::Pixel;

use super::ros::short_name;
use super::visitor::{Value, Visitor};
use super::{MessageType, fault};
use crate::{Result, Size};

/// One packet for FFmpeg's decoder of `codec`.
#[derive(Debug, Clone)]
pub(crate) struct CodedPicture {
    pub codec: codec::Id,
    /// What the decoder of raw video must be told.
    pub raw: Option<RawLayout>,
    pub data: Bytes,
    /// Whether decoding can begin at it.
    pub is_key: bool,
}

/// The layout of pixels whose rows have no padding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct RawLayout {
    pub size: Size,
    pub pixel_format: Pixel,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum PictureType {
    Raw,
    /// A still or a frame of video. Either comes under the other's name.
    Compressed,
}

impl PictureType {
    pub fn named(type_name: &str) -> Option<Self> {
        let name = short_name(type_name);
        match name.split_once('/')? {
            ("sensor_msgs", "Image") | ("foxglove" | "foxglove_msgs", "RawImage") => {
                Some(Self::Raw)
            }
            ("sensor_msgs", "CompressedImage")
            | ("foxglove" | "foxglove_msgs", "CompressedImage" | "CompressedVideo")
            | (_, "FFMPEGPacket") => Some(Self::Compressed),
            _ => None,
        }
    }
}

pub(super) fn read(message_type: &MessageType, message: &Bytes) -> Result<CodedPicture> {
    let Some(picture_type) = message_type.picture_type else {
        return Err(fault(format!(
            "holds {}, which is no picture",
            message_type.name
        )));
    };
    let mut fields = Fields::default();
    message_type.walk(message, &mut fields, Part::Message)?;

    let data = match fields.data.take() {
        Some(Value::Bytes(bytes)) => message.slice_ref(bytes),
        Some(Value::Text(text)) => from_base64(&text)?,
        _ => std::mem::take(&mut fields.listed_bytes).into(),
    };
    match picture_type {
        PictureType::Raw => raw::picture(&fields, data),
        PictureType::Compressed => compressed(&fields.format, data),
    }
}

pub(super) fn foreign_encoding(message_type: &MessageType, message: &[u8]) -> Option<String> {
    let mut fields = Fields::default();
    message_type
        .walk(message, &mut fields, Part::Message)
        .ok()?;
    let encoding = fields.format;
    (!encoding.is_empty() && !raw::is_supported(&encoding)).then_some(encoding)
}

fn from_base64(text: &str) -> Result<Bytes> {
    let unbroken = text.replace(['\n', '\r'], "");
    let decoded = STANDARD_NO_PAD.decode(unbroken.trim_end_matches('='));
    let refusal = |error| fault(format!("has a picture that is not in base64: {error}"));
    decoded.map(Bytes::from).map_err(refusal)
}

/// What the data begins with counts for more than its stated `format`, which is often wrong.
fn compressed(format: &str, data: Bytes) -> Result<CodedPicture> {
    let lower_case = format.to_ascii_lowercase();
    let (codec, is_key) = if let Some(codec) = still_codec(&data) {
        (codec, true)
    } else if let Some(picture) = depth::picture(&lower_case, &data) {
        return picture;
    } else if let Some(codec) = bitstream::codec(&lower_case, &data) {
        (codec, bitstream::is_key(codec, &data))
    } else {
        return Err(fault(format!(
            "has a picture of {} bytes, said to be {format:?}, that is none of JPEG, PNG, WebP, \
             TIFF, BMP, compressedDepth, H.264, H.265, VP8, VP9 and AV1",
            data.len()
        )));
    };
    Ok(CodedPicture {
        codec,
        raw: None,
        data,
        is_key,
    })
}

fn still_codec(data: &[u8]) -> Option<codec::Id> {
    Some(match data {
        [0xff, 0xd8, 0xff, ..] => codec::Id::MJPEG,
        [0x89, b'P', b'N', b'G', ..] => codec::Id::PNG,
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'E',
            b'B',
            b'P',
            ..,
        ] => codec::Id::WEBP,
        [b'I', b'I', 42, 0, ..] | [b'M', b'M', 0, 42, ..] => codec::Id::TIFF,
        [b'B', b'M', _, _, _, _, 0, 0, 0, 0, ..] => codec::Id::BMP,
        _ => return None,
    })
}

/// What the types of pictures have between them.
#[derive(Default)]
struct Fields<'a> {
    width: u32,
    height: u32,
    /// The bytes from one row to the next.
    step: u32,
    is_big_endian: bool,
    format: String,
    data: Option<Value<'a>>,
    /// The data, if JSON has it as a list of numbers.
    listed_bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Message,
    Width,
    Height,
    Step,
    ByteOrder,
    Format,
    Data,
    Byte,
}

impl<'a> Visitor<'a> for Fields<'a> {
    type Place = Part;

    fn field(&mut self, parent: Part, _index: usize, name: &str) -> Option<Part> {
        let part = match name {
            "width" => Part::Width,
            "height" => Part::Height,
            "step" => Part::Step,
            "is_bigendian" => Part::ByteOrder,
            "encoding" | "format" => Part::Format,
            "data" => Part::Data,
            _ => return None,
        };
        (parent == Part::Message).then_some(part)
    }

    fn item(&mut self, list: Part, _index: usize) -> Option<Part> {
        (list == Part::Data).then_some(Part::Byte)
    }

    fn value(&mut self, part: Part, value: Value<'a>) {
        let number = match value {
            Value::Integer(integer) => integer.try_into().unwrap_or(u32::MAX),
            Value::Float(float) => float as u32,
            _ => 0,
        };
        match (part, value) {
            (Part::Width, _) => self.width = number,
            (Part::Height, _) => self.height = number,
            (Part::Step, _) => self.step = number,
            (Part::ByteOrder, _) => self.is_big_endian = number != 0,
            (Part::Format, Value::Text(text)) => self.format = text.into_owned(),
            (Part::Data, value) => self.data = Some(value),
            (Part::Byte, _) => self.listed_bytes.push(number as u8),
            _ => {}
        }
    }

    /// RealSense's bags have a field after the data that some of their messages lack.
    fn is_done(&self) -> bool {
        let is_described = self.width > 0 && self.height > 0 && self.step > 0;
        is_described && !self.format.is_empty() && matches!(self.data, Some(Value::Bytes(_)))
    }
}
