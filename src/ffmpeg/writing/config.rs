//! Finding an encoder, and giving it options.

use ffmpeg_next::format::Pixel;
use ffmpeg_next::{Codec, Dictionary, encoder};

use crate::frame::PixelFormat;

/// An encoder that this FFmpeg has, with the options to open it with.
#[derive(Clone)]
pub(crate) struct EncoderConfig {
    pub(super) codec: Codec,
    pub(super) options: Dictionary<'static>,
}

impl EncoderConfig {
    /// The encoder of this name with no options, if FFmpeg was built with it.
    pub fn find(name: &str) -> Option<Self> {
        crate::ffmpeg::init();
        // The bindings panic on a name that cannot be a C string.
        if name.contains('\0') {
            return None;
        }
        Some(Self {
            codec: encoder::find_by_name(name)?,
            options: Dictionary::new(),
        })
    }

    pub fn name(&self) -> &str {
        self.codec.name()
    }

    pub fn is_video(&self) -> bool {
        self.codec.is_video()
    }

    pub fn set_option(&mut self, name: &str, value: &str) {
        self.options.set(name, value);
    }

    /// The layout of 8-bit 4:2:0 pictures that can be sent to the encoder, if there is one.
    pub fn yuv420_format(&self) -> Option<PixelFormat> {
        // An encoder that lists no formats may take any, and shows whether it does when it opens.
        let lists_none = self.codec.video().is_ok_and(|it| it.formats().is_none());
        if lists_none || self.accepts(Pixel::YUV420P) {
            Some(PixelFormat::I420)
        } else if self.accepts(Pixel::NV12) || self.needs_vaapi_surfaces() {
            Some(PixelFormat::NV12)
        } else {
            None
        }
    }

    /// Whether pictures have to be uploaded to a VA-API device first.
    pub fn needs_vaapi_surfaces(&self) -> bool {
        self.accepts(Pixel::VAAPI)
    }

    fn accepts(&self, pixels: Pixel) -> bool {
        let Ok(video) = self.codec.video() else {
            return false;
        };
        let Some(mut formats) = video.formats() else {
            return false;
        };
        formats.any(|format| format == pixels)
    }
}
