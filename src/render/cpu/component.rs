//! Finding the rows of one component in a frame's memory.

use std::array::from_fn;

use super::kernels::SampleShifts;
use crate::Size;
use crate::frame::VideoFrame;

/// Calls a function whose first constant is the bytes from one sample to the next.
///
/// The compiler can vectorise a loop over a row only if it knows that step. These are all the
/// steps that a pixel format can have.
macro_rules! with_constant_step {
    ($step:expr, $function:ident($($argument:expr),*)) => {
        match $step {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            3 => $function::<3>($($argument),*),
            4 => $function::<4>($($argument),*),
            6 => $function::<6>($($argument),*),
            _ => $function::<8>($($argument),*),
        }
    };
}
pub(super) use with_constant_step;

/// Rows of pixels that hold a component. The pixels may hold other components as well.
#[derive(Clone, Copy)]
pub(super) struct ComponentRows<'a> {
    data: &'a [u8],
    /// The bytes from one row to the next.
    stride: usize,
    /// The bytes from one pixel to the next.
    pub step: usize,
    pub shifts: SampleShifts,
}

impl<'a> ComponentRows<'a> {
    /// A frame's component, or `None` if its format has no such component.
    ///
    /// If the frame is stored on its side, the component is copied into `scratch` with rows and
    /// columns swapped, so that resampling can always read along rows.
    pub fn of(frame: &'a VideoFrame, index: usize, scratch: &'a mut Vec<u8>) -> Option<Self> {
        let format = frame.format();
        let component = format.pixels.components[index]?;
        let plane = frame.plane(component.plane.into());
        let stored = Self {
            data: plane.data,
            stride: plane.stride,
            step: component.step.into(),
            shifts: SampleShifts::new(component, format.pixels),
        };
        if !format.orientation.transposes() {
            return Some(stored);
        }

        let size = format.pixels.component_size(index, format.size);
        scratch.resize(size.area() as usize * stored.step, 0);
        with_constant_step!(stored.step, transpose(stored, size, scratch));
        Some(Self {
            data: scratch,
            stride: size.height as usize * stored.step,
            ..stored
        })
    }

    /// The bytes from the pixel at `x` and `y` to the picture's end.
    pub fn pixels_from(&self, x: usize, y: usize) -> &'a [u8] {
        &self.data[y * self.stride + x * self.step..]
    }

    /// Whether a sample is a byte.
    pub fn is_8_bit(&self) -> bool {
        self.shifts.up == 8
    }

    /// The bytes from the first sample of row `y` to the picture's end.
    pub fn samples_from(&self, y: usize) -> &'a [u8] {
        let offset = self.shifts.down as usize / 8;
        &self.pixels_from(0, y)[offset..]
    }
}

fn transpose<const STEP: usize>(source: ComponentRows<'_>, size: Size, out: &mut [u8]) {
    // Working in bands of rows keeps both sides within the cache.
    const BAND_ROWS: usize = 32;

    let width = size.width as usize;
    let height = size.height as usize;
    let out = out.as_chunks_mut::<STEP>().0;
    for top in (0..height).step_by(BAND_ROWS) {
        // The last band is filled up with repeats of the last row, which are never copied.
        let band: [_; BAND_ROWS] = from_fn(|row| {
            let y = (top + row).min(height - 1);
            &source.pixels_from(0, y).as_chunks().0[..width]
        });
        for (x, column) in out.chunks_exact_mut(height).enumerate() {
            let pairs = column[top..].iter_mut().zip(&band);
            pairs.for_each(|(pixel, row)| *pixel = row[x]);
        }
    }
}
