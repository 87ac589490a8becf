//! Turning and mirroring a frame, which only changes what is said of its pixels.

use std::sync::Arc;

use super::{Orientation, Siting, VideoFormat, VideoFrame};

impl Orientation {
    /// What doing this and then `next` comes to.
    pub(crate) fn then(self, next: Self) -> Self {
        let earlier = next.turn(self.reverses());
        let [reverses_x, reverses_y] = [0, 1].map(|axis| earlier[axis] != next.reverses()[axis]);
        let transposes = self.transposes() != next.transposes();
        match (transposes, reverses_x, reverses_y) {
            (false, false, false) => Self::Upright,
            (false, true, false) => Self::FlipHorizontal,
            (false, false, true) => Self::FlipVertical,
            (false, true, true) => Self::Rotate180,
            (true, false, false) => Self::Transpose,
            (true, true, false) => Self::Rotate90,
            (true, false, true) => Self::Rotate270,
            (true, true, true) => Self::Transverse,
        }
    }
}

impl VideoFrame {
    /// The same pixels, whose chroma is said to sit where no turn moves it.
    pub(crate) fn with_centred_chroma(&self) -> Self {
        let mut format = self.format;
        format.color.siting = Siting::Center;
        Self::with_storage(format, self.storage.clone())
    }

    /// The same pixels, with this done to the upright picture.
    pub(crate) fn turned(&self, turn: Orientation) -> Self {
        let format = VideoFormat {
            orientation: self.format.orientation.then(turn),
            ..self.format
        };
        let floats = self.floats.as_ref();
        Self {
            floats: floats.map(|floats| Arc::new(floats.turned(turn))),
            is_top_field_first: self.is_top_field_first,
            ..Self::with_storage(format, self.storage.clone())
        }
    }
}
