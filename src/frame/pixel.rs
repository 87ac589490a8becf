//! How samples lie in memory.

use std::array::from_fn;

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

impl Component {
    /// Whether a pixel is up to four whole samples of this many bytes, and this is one of them.
    fn is_valid(self, sample_bytes: u8) -> bool {
        self.plane < MAX_PLANES
            && self.offset < self.step
            && self.step <= 4 * sample_bytes
            && self.offset.is_multiple_of(sample_bytes)
            && self.step.is_multiple_of(sample_bytes)
    }
}

/// A component that a format has, in the form that [`PixelFormat::components`] holds.
const fn at(plane: u8, offset: u8, step: u8) -> Option<Component> {
    Some(Component {
        plane,
        offset,
        step,
    })
}

/// The index of alpha among a format's components.
pub(crate) const ALPHA: usize = 3;

const MAX_PLANES: u8 = 4;

/// At most four pixels each way share a chroma sample.
const MAX_CHROMA_SHIFT: u8 = 2;
const CHROMA_420: (u8, u8) = (1, 1);
const NOT_SUBSAMPLED: (u8, u8) = (0, 0);

/// What one plane of a canvas holds.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PlaneLayout {
    /// The plane's index.
    pub plane: usize,
    /// The bytes of one pixel.
    pub step: usize,
    /// The samples of one pixel.
    pub samples: usize,
    /// The lowest index among the components that are in the plane.
    pub first_component: usize,
    /// The component of each sample of a pixel. A sample that is unused counts as alpha.
    pub sample_order: [usize; 4],
}

/// A pixel format: any planar, semi-planar or packed arrangement of one-byte or little-endian
/// two-byte samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct PixelFormat {
    model: ColorModel,
    /// Y, U, V or R, G, B, then alpha.
    pub(crate) components: [Option<Component>; 4],
    /// How many times the resolution of U and V is halved, across and down.
    chroma_shift: (u8, u8),
    /// The bits of a sample that hold its value.
    bits: u8,
    /// The unused bits below those.
    shift: u8,
    /// Whether the samples only show a picture of floats, which its frame holds beside them.
    shows_floats: bool,
}

impl PixelFormat {
    /// Planar 8-bit 4:2:0.
    pub const I420: Self = Self::eight_bit(
        ColorModel::Yuv,
        [at(0, 0, 1), at(1, 0, 1), at(2, 0, 1), None],
        CHROMA_420,
    );
    /// Planar 8-bit 4:4:4.
    pub const I444: Self = Self {
        chroma_shift: NOT_SUBSAMPLED,
        ..Self::I420
    };
    /// 8-bit 4:2:0 with U and V interleaved.
    pub const NV12: Self = Self::eight_bit(
        ColorModel::Yuv,
        [at(0, 0, 1), at(1, 0, 2), at(1, 1, 2), None],
        CHROMA_420,
    );
    /// Planar 10-bit 4:2:0, with each value in the low bits of two little-endian bytes.
    pub const I420_10: Self = Self {
        components: [at(0, 0, 2), at(1, 0, 2), at(2, 0, 2), None],
        bits: 10,
        ..Self::I420
    };
    /// Packed 8-bit red, green, blue and straight alpha.
    pub const RGBA: Self = Self::eight_bit(
        ColorModel::Rgb,
        [at(0, 0, 4), at(0, 1, 4), at(0, 2, 4), at(0, 3, 4)],
        NOT_SUBSAMPLED,
    );
    /// Packed 8-bit blue, green, red and straight alpha.
    pub const BGRA: Self = Self::eight_bit(
        ColorModel::Rgb,
        [at(0, 2, 4), at(0, 1, 4), at(0, 0, 4), at(0, 3, 4)],
        NOT_SUBSAMPLED,
    );
    /// 8-bit luma.
    pub const GRAY: Self = Self::eight_bit(
        ColorModel::Gray,
        [at(0, 0, 1), None, None, None],
        NOT_SUBSAMPLED,
    );
    /// Packed 8-bit red, green, blue and an unused byte.
    #[cfg(feature = "ffmpeg")]
    pub(crate) const RGBX: Self = Self::eight_bit(
        ColorModel::Rgb,
        [at(0, 0, 4), at(0, 1, 4), at(0, 2, 4), None],
        NOT_SUBSAMPLED,
    );
    /// Planar 8-bit luma and straight alpha.
    pub(crate) const GRAY_ALPHA: Self = Self::eight_bit(
        ColorModel::Gray,
        [at(0, 0, 1), None, None, at(1, 0, 1)],
        NOT_SUBSAMPLED,
    );

    const fn eight_bit(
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
            shows_floats: false,
        }
    }

    /// Describes any other format.
    ///
    /// `components` are the model's own in order, then straight alpha if there is any. U and V
    /// have `1 << chroma_shift` times fewer samples across and down. A sample has 8 to 16 `bits`,
    /// with `shift` unused bits below them.
    pub fn new(
        model: ColorModel,
        components: &[Component],
        chroma_shift: (u8, u8),
        bits: u8,
        shift: u8,
    ) -> Result<Self> {
        let unsupported =
            || Error::usage("this pixel format is not made of whole one-byte or two-byte samples");

        let sample_bytes = if bits > 8 { 2 } else { 1 };
        let max_chroma_shift = match model {
            ColorModel::Yuv => MAX_CHROMA_SHIFT,
            ColorModel::Rgb | ColorModel::Gray => 0,
        };
        let bits_fit = bits >= 8 && bits.saturating_add(shift) <= 8 * sample_bytes;
        let chroma_fits = chroma_shift.0.max(chroma_shift.1) <= max_chroma_shift;
        let components_fit = components
            .iter()
            .all(|component| component.is_valid(sample_bytes));
        if !(bits_fit && chroma_fits && components_fit) {
            return Err(unsupported());
        }

        // Alpha has the last slot, however many colours there are.
        let components = match (model, components) {
            (ColorModel::Gray, &[luma]) => [Some(luma), None, None, None],
            (ColorModel::Gray, &[luma, alpha]) => [Some(luma), None, None, Some(alpha)],
            (ColorModel::Yuv | ColorModel::Rgb, [_, _, _] | [_, _, _, _]) => {
                from_fn(|index| components.get(index).copied())
            }
            _ => return Err(unsupported()),
        };
        Ok(Self {
            model,
            components,
            chroma_shift,
            bits,
            shift,
            shows_floats: false,
        })
    }

    /// What the components mean.
    pub fn model(self) -> ColorModel {
        self.model
    }

    /// The bits of each sample.
    pub fn bits(self) -> u8 {
        self.bits
    }

    /// Whether it is grey with more than 8 bits, as depth cameras give. Batches scale such pictures
    /// by nearest neighbour, so that they hold no value that was not measured.
    pub fn is_depth(self) -> bool {
        self.model == ColorModel::Gray && self.bits > 8
    }

    /// Whether it is depth that was stored as 32-bit floats. Its samples are those floats clipped
    /// to 0..1, and a batch of [depth](crate::batch::Channels::Depth) has them as they were.
    pub fn is_float_depth(self) -> bool {
        self.shows_floats
    }

    #[cfg(feature = "ffmpeg")]
    pub(super) fn showing_floats(self) -> Self {
        Self {
            shows_floats: true,
            ..self
        }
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

    /// The highest value of a sample.
    pub(crate) fn max_value(self) -> u16 {
        u16::MAX >> (16 - self.bits)
    }

    /// The unused bits below a sample's value.
    pub(crate) fn shift(self) -> u32 {
        self.shift.into()
    }

    /// How many of a sample's steps make one step of an 8-bit sample.
    pub(crate) fn steps_per_8_bit_step(self) -> f64 {
        f64::from(1_u32 << (self.bits - 8))
    }

    /// The value of the sample that these bytes begin with.
    pub(crate) fn read(self, bytes: &[u8]) -> u16 {
        if self.bits == 8 {
            return bytes[0].into();
        }
        // Shifting up drops the unused bits above the value, and shifting down those below it.
        let stored = u16::from_le_bytes([bytes[0], bytes[1]]);
        let top_aligned = stored << (16 - self.top_bit());
        top_aligned >> (16 - self.bits)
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

    /// The components that are in a plane, each with its index.
    fn components_in(self, plane: usize) -> impl Iterator<Item = (usize, Component)> {
        (0..self.components.len()).filter_map(move |index| {
            let component = self.components[index]?;
            (usize::from(component.plane) == plane).then_some((index, component))
        })
    }

    /// What a plane of a canvas holds, or `None` if it holds nothing.
    pub(crate) fn plane_layout(self, plane: usize) -> Option<PlaneLayout> {
        let (first_component, first) = self.components_in(plane).next()?;
        let sample_bytes = self.sample_bytes();
        let sample_order = [0, 1, 2, 3].map(|sample| {
            self.components_in(plane)
                .find(|(_, component)| usize::from(component.offset) == sample * sample_bytes)
                .map_or(ALPHA, |(index, _)| index)
        });
        Some(PlaneLayout {
            plane,
            step: first.step.into(),
            samples: usize::from(first.step) / sample_bytes,
            first_component,
            sample_order,
        })
    }

    /// The bytes in a row, without padding, and the rows that a plane has in a picture of `size`.
    pub fn plane_shape(self, plane: usize, size: Size) -> (usize, usize) {
        let mut row_bytes = 0;
        let mut rows = 0;
        for (index, component) in self.components_in(plane) {
            let samples = self.component_size(index, size);
            row_bytes = row_bytes.max(samples.width as usize * usize::from(component.step));
            rows = rows.max(samples.height as usize);
        }
        (row_bytes, rows)
    }
}
