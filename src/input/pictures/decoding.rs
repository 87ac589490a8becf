//! One picture's file to a frame.

use std::io;
use std::path::Path;

use ffmpeg_next::codec::{self, Id};
use ffmpeg_next::{Packet, Rational, decoder, frame, media, packet};

use crate::Result;
use crate::ffmpeg::{AvError, pixel_format};
use crate::frame::VideoFrame;
use crate::input::Source;
use crate::input::table::has_extension;
use crate::input::video::converter::Converter;
use crate::input::video::description::TrackDescription;

pub(super) const EXTENSIONS: [&str; 15] = [
    "png", "jpg", "jpeg", "bmp", "tif", "tiff", "webp", "pbm", "pgm", "ppm", "pnm", "pam", "pfm",
    "exr", "jp2",
];

/// How each format begins. Pictures are often saved under the extension of another.
const SIGNATURES: [(&[u8], Id); 12] = [
    (b"\x89PNG", Id::PNG),
    (b"\xff\xd8", Id::MJPEG),
    (b"BM", Id::BMP),
    (b"II*\0", Id::TIFF),
    (b"MM\0*", Id::TIFF),
    (b"RIFF", Id::WEBP),
    (b"v/1\x01", Id::EXR),
    (b"\0\0\0\x0cjP", Id::JPEG2000),
    (b"PF", Id::PFM),
    (b"Pf", Id::PFM),
    (b"P7", Id::PAM),
    // One decoder reads all the other Netpbm formats.
    (b"P", Id::PPM),
];

/// FFmpeg's packets hold less than twice this.
const MAX_FILE_BYTES: u64 = 1 << 30;

pub(super) fn is_picture(path: &Path) -> bool {
    has_extension(path, &EXTENSIONS)
}

pub(super) struct DecodedPicture {
    pub frame: VideoFrame,
    pub codec: Id,
    /// FFmpeg's name for it.
    pub pixel_format: String,
}

struct OpenCodec {
    id: Id,
    decoder: decoder::Opened,
    converter: Converter,
}

pub(super) struct PictureDecoder {
    /// Its path is that of the picture at hand, so that errors name it.
    source: Source,
    /// That of the last picture.
    codec: Option<OpenCodec>,
}

impl PictureDecoder {
    pub fn new(source: &Source) -> Self {
        Self {
            source: source.clone(),
            codec: None,
        }
    }

    pub fn decode(&mut self, path: &Path) -> Result<DecodedPicture> {
        path.clone_into(&mut self.source.path);
        let source = &self.source;
        let bytes = read(path).map_err(|error| source.error_from("cannot be read", error))?;
        let damaged = || source.error("is no picture, or is damaged; replace or remove it");
        let signature = SIGNATURES.iter().find(|(it, _)| bytes.starts_with(it));
        let &(_, id) = signature.ok_or_else(damaged)?;

        // A decoder that has failed is not put back.
        let mut codec = match self.codec.take() {
            Some(codec) if codec.id == id => codec,
            _ => OpenCodec::new(id, source)?,
        };
        let decoded = codec.decode(&bytes);
        let frame = decoded.map_err(|error| damaged().with_source(error))?;
        let picture = DecodedPicture {
            codec: id,
            pixel_format: pixel_format::name_on_host(&frame),
            frame: codec.converter.convert(frame, source)?,
        };
        self.codec = Some(codec);
        Ok(picture)
    }
}

impl OpenCodec {
    fn new(id: Id, source: &Source) -> Result<Self> {
        let mut parameters = codec::Parameters::new();
        parameters.set_medium(media::Type::Video);
        parameters.set_id(id);
        let track = TrackDescription::new(parameters, Rational::new(1, 1));
        Ok(Self {
            id,
            decoder: track.open_picture_decoder(source)?,
            converter: Converter::new(&track),
        })
    }

    fn decode(&mut self, bytes: &[u8]) -> Result<frame::Video, AvError> {
        // A PNG that is no keyframe would be added to the one before.
        let mut packet = Packet::copy(bytes);
        packet.set_flags(packet::Flags::KEY);
        self.decoder.send_packet(&packet)?;
        let mut frame = frame::Video::empty();
        self.decoder.receive_frame(&mut frame)?;
        Ok(frame)
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("a picture is a file of at most 1 GiB"));
    }
    std::fs::read(path)
}
