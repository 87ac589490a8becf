//! A video's colour tags, as FFmpeg has them.
//!
//! The library's own [`Color`](crate::frame::Color) takes those that are shown alike for one. A
//! lossless copy has to tell them apart.

use ffmpeg_next::{color, frame};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ColorTags {
    space: color::Space,
    primaries: color::Primaries,
    curve: color::TransferCharacteristic,
}

impl ColorTags {
    pub fn of(frame: &frame::Video) -> Self {
        Self {
            space: frame.color_space(),
            primaries: frame.color_primaries(),
            curve: frame.color_transfer_characteristic(),
        }
    }

    /// Gives a frame those of them that say anything.
    pub fn apply_to(self, frame: &mut frame::Video) {
        use color::{Primaries, Space, TransferCharacteristic as Curve};

        // Converters leave the tag of RGB on the YUV that they have made from it.
        if !matches!(
            self.space,
            Space::Unspecified | Space::Reserved | Space::RGB
        ) {
            frame.set_color_space(self.space);
        }
        if self.primaries != Primaries::Unspecified {
            frame.set_color_primaries(self.primaries);
        }
        if self.curve != Curve::Unspecified {
            frame.set_color_transfer_characteristic(self.curve);
        }
    }
}
