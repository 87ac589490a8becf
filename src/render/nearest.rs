//! Which stored pixel stands behind each pixel of a picture that is scaled without blending.
//!
//! It is the one under the new pixel's centre, as in Pillow's `NEAREST` and PyTorch's
//! `nearest-exact`. Positions are integers, so that the CPU and the CUDA kernel choose alike even
//! where a centre falls on an edge.

use crate::Rect;
use crate::frame::VideoFormat;

/// The bits of a position that are a fraction of a pixel. `shaders/cuda/batch.cu` has it too.
const FRACTION_BITS: u32 = 32;

/// Along one axis, pixel `n` is taken from the stored position `first + step * n`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct NearestAxis {
    pub first: i64,
    /// Never 0, and negative when mirroring.
    pub step: i64,
}

impl NearestAxis {
    /// The maps across and down `area`, which is part of a picture that is stretched over `rect`.
    ///
    /// For a transposing orientation, the first runs down the stored picture and the second across.
    pub fn both(format: &VideoFormat, rect: Rect, area: Rect) -> [Self; 2] {
        let upright = format.upright_size();
        let across = Self::new(upright.width, rect.width, area.x.abs_diff(rect.x));
        let down = Self::new(upright.height, rect.height, area.y.abs_diff(rect.y));
        let [reverses_across, reverses_down] = format.orientation.reverses();
        [
            across.mirrored_if(reverses_across, upright.width),
            down.mirrored_if(reverses_down, upright.height),
        ]
    }

    /// For `stored` pixels that become `scaled` pixels, of which the first `cut` are left out.
    fn new(stored: u32, scaled: u32, cut: u32) -> Self {
        let length = u128::from(stored) << FRACTION_BITS;
        let half_pixels = 2 * u128::from(scaled);
        // Rounding up keeps a centre that is exactly on an edge from slipping back over it.
        let position = |halves: u128| (length * halves).div_ceil(half_pixels) as i64;
        Self {
            first: position(2 * u128::from(cut) + 1),
            step: position(2),
        }
    }

    fn mirrored_if(self, is_mirrored: bool, stored: u32) -> Self {
        if !is_mirrored {
            return self;
        }
        let last_position = (i64::from(stored) << FRACTION_BITS) - 1;
        Self {
            first: last_position - self.first,
            step: -self.step,
        }
    }

    /// The number of the stored pixel behind pixel `n`.
    pub fn stored(self, n: usize) -> usize {
        ((self.first + self.step * n as i64) >> FRACTION_BITS) as usize
    }
}
