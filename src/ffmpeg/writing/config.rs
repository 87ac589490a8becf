//! Finding an encoder, and giving it options.

use ffmpeg_next::format::Pixel;
use ffmpeg_next::{Codec, Dictionary, encoder};

use super::EncoderPixels;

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

    /// The formats that can be sent to the encoder, if it says.
    pub fn pixel_formats(&self) -> Option<Vec<EncoderPixels>> {
        let formats: Vec<Pixel> = if self.needs_vaapi_surfaces() {
            vec![Pixel::NV12, Pixel::P010LE]
        } else {
            self.codec.video().ok()?.formats()?.collect()
        };
        let described = formats.into_iter().map(|it| EncoderPixels::new(it.into()));
        Some(described.flatten().collect())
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
