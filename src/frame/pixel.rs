//! How samples lie in memory.

use crate::{Error, Result, Size};

/// What a picture's components mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorModel {
    /// Luma and two colour differences.
    Yuv,
    /// Red, green and blue.
    Rgb,
    /// Luma alone.
    Gray,
}

/// Where one component's samples are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Component {
    /// The plane that holds them.
    pub plane: u8,
    /// The bytes before the first one in a row.
    pub offset: u8,
    /// The bytes from one to the next.
    pub step: u8,
}

const fn at(plane: u8, offset: u8, step: u8) -> Option<Component> {
    Some(Component {
        plane,
        offset,
        step,
    })
}

/// The index of alpha among a format's components.
pub(crate) const ALPHA: usize = 3;

/// A pixel format: any planar, semi-planar or packed arrangement of one-byte or little-endian two-byte samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct PixelFormat {
    model: ColorModel,
    /// Y, U, V or R, G, B, then alpha.
    pub(crate) components: [Option<Component>; 4],
    chroma_shift: (u8, u8),
    bits: u8,
    shift: u8,
}

impl PixelFormat {
    /// Planar 8-bit 4:2:0.
    pub const I420: Self = Self::bytes(
        ColorModel::Yuv,
        [at(0, 0, 1), at(1, 0, 1), at(2, 0, 1), None],
        (1, 1),
    );
    /// Planar 8-bit 4:4:4.
    pub const I444: Self = Self {
        chroma_shift: (0, 0),
        ..Self::I420
    };
    /// 8-bit 4:2:0 with U and V interleaved.
    pub const NV12: Self = Self::bytes(
        ColorModel::Yuv,
        [at(0, 0, 1), at(1, 0, 2), at(1, 1, 2), None],
        (1, 1),
    );
    /// Packed 8-bit red, green, blue and straight alpha.
    pub const RGBA: Self = Self::bytes(
        ColorModel::Rgb,
        [at(0, 0, 4), at(0, 1, 4), at(0, 2, 4), at(0, 3, 4)],
        (0, 0),
    );
    /// Packed 8-bit blue, green, red and straight alpha.
    pub const BGRA: Self = Self::bytes(
        ColorModel::Rgb,
        [at(0, 2, 4), at(0, 1, 4), at(0, 0, 4), at(0, 3, 4)],
        (0, 0),
    );
    /// 8-bit luma.
    pub const GRAY: Self = Self::bytes(ColorModel::Gray, [at(0, 0, 1), None, None, None], (0, 0));
    #[cfg(feature = "ffmpeg")]
    pub(crate) const RGBX: Self = Self::bytes(
        ColorModel::Rgb,
        [at(0, 0, 4), at(0, 1, 4), at(0, 2, 4), None],
        (0, 0),
    );
    pub(crate) const GRAY_ALPHA: Self = Self::bytes(
        ColorModel::Gray,
        [at(0, 0, 1), None, None, at(1, 0, 1)],
        (0, 0),
    );

    const fn bytes(
        model: ColorModel,
        components: [Option<Component>; 4],
        chroma_shift: (u8, u8),
    ) -> Self {
        Self {
            model,
            components,
            chroma_shift,
            bits: 8,
            shift: 0,
        }
    }

    /// Describes any other format.
    ///
    /// `components` are the model's own in order, then straight alpha if there is any. U and V have `1 << chroma_shift`
    /// times fewer samples across and down. A sample has 8 to 16 `bits`, with `shift` unused bits below them.
    pub fn new(
        model: ColorModel,
        components: &[Component],
        chroma_shift: (u8, u8),
        bits: u8,
        shift: u8,
    ) -> Result<Self> {
        let slots = match (model, components) {
            (ColorModel::Gray, &[y]) => Some([Some(y), None, None, None]),
            (ColorModel::Gray, &[y, a]) => Some([Some(y), None, None, Some(a)]),
            (ColorModel::Yuv | ColorModel::Rgb, [_, _, _] | [_, _, _, _]) => {
                Some([0, 1, 2, 3].map(|n| components.get(n).copied()))
            }
            _ => None,
        };
        let width = if bits > 8 { 2 } else { 1 };
        let placed = |c: &Component| {
            c.plane < 4
                && c.offset < c.step
                && c.step <= 4 * width
                && c.offset.is_multiple_of(width)
                && c.step.is_multiple_of(width)
        };
        let most_subsampled = if model == ColorModel::Yuv { 2 } else { 0 };
        let sound = bits >= 8
            && bits.saturating_add(shift) <= 8 * width
            && chroma_shift.0.max(chroma_shift.1) <= most_subsampled
            && components.iter().all(placed);
        match slots {
            Some(components) if sound => Ok(Self {
                model,
                components,
                chroma_shift,
                bits,
                shift,
            }),
            _ => Err(Error::usage(
                "this pixel format is not made of whole one-byte or two-byte samples",
            )),
        }
    }

    /// What the components mean.
    pub fn model(self) -> ColorModel {
        self.model
    }

    /// The bits of each sample.
    pub fn bits(self) -> u8 {
        self.bits
    }

    /// Whether there is an alpha component.
    pub fn has_alpha(self) -> bool {
        self.components[ALPHA].is_some()
    }

    /// The number of planes.
    pub fn planes(self) -> usize {
        self.components
            .iter()
            .flatten()
            .map(|component| usize::from(component.plane) + 1)
            .max()
            .unwrap_or(0)
    }

    /// The bytes of one sample.
    pub(crate) fn sample_bytes(self) -> usize {
        usize::from(self.bits.div_ceil(8))
    }

    /// The position of a stored sample's highest bit, counting from 1.
    pub(crate) fn top_bit(self) -> u32 {
        u32::from(self.bits + self.shift)
    }

    /// The value of the sample that these bytes begin with.
    pub(crate) fn read(self, bytes: &[u8]) -> u16 {
        match self.bits {
            8 => bytes[0].into(),
            _ => {
                u16::from_le_bytes([bytes[0], bytes[1]]) << (16 - self.top_bit())
                    >> (16 - self.bits)
            }
        }
    }

    /// How many pixels across and down share one sample of a component.
    pub(crate) fn subsampling(self, component: usize) -> [u32; 2] {
        match component {
            1 | 2 => [1 << self.chroma_shift.0, 1 << self.chroma_shift.1],
            _ => [1, 1],
        }
    }

    /// The samples across and down that a component has in a picture of `size`.
    pub(crate) fn component_size(self, component: usize, size: Size) -> Size {
        let [across, down] = self.subsampling(component);
        Size::new(size.width.div_ceil(across), size.height.div_ceil(down))
    }

    /// For an 8-bit format: the first component in a plane, and the component of each byte of a pixel there. A byte
    /// that holds none counts as alpha.
    pub(crate) fn byte_order(self, plane: usize) -> Option<(usize, [usize; 4])> {
        let find = |wanted: &dyn Fn(Component) -> bool| {
            self.components
                .iter()
                .position(|slot| slot.is_some_and(|c| usize::from(c.plane) == plane && wanted(c)))
        };
        Some((
            find(&|_| true)?,
            [0, 1, 2, 3].map(|byte| find(&|c| c.offset == byte).unwrap_or(ALPHA)),
        ))
    }

    /// The bytes in a row, without padding, and the rows that a plane has in a picture of `size`.
    pub fn plane_shape(self, plane: usize, size: Size) -> (usize, usize) {
        let mut shape = (0, 0);
        for (index, component) in self.components.iter().enumerate() {
            if let Some(component) =
                component.filter(|component| usize::from(component.plane) == plane)
            {
                let size = self.component_size(index, size);
                let bytes = size.width as usize * usize::from(component.step);
                shape = (shape.0.max(bytes), shape.1.max(size.height as usize));
            }
        }
        shape
    }
}
