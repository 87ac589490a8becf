//! One component of a picture, read where it lies if that can be done.

use std::borrow::Cow;

use crate::ffmpeg::scaling::{PlaneScaler, PlaneShape};
use crate::frame::{Orientation, Plane, VideoFrame};
use crate::{Error, ErrorKind, Rect, Result, Size};

/// Rows of samples. One of more than 8 bits takes two bytes, the low one first.
pub(super) struct Samples<'a> {
    pub size: Size,
    pub bits: u8,
    bytes: Cow<'a, [u8]>,
    /// The place of the first sample among the bytes.
    start: usize,
    stride: usize,
}

impl<'a> Samples<'a> {
    /// A component as it is stored, if the frame has one with this index.
    pub fn of(frame: &'a VideoFrame, index: usize) -> Option<Self> {
        let pixels = frame.format().pixels;
        let component = pixels.components[index]?;
        let size = pixels.component_size(index, frame.format().size);
        let plane = frame.plane(component.plane.into());
        let step = usize::from(component.step);
        if step == pixels.sample_bytes() && pixels.shift() == 0 {
            return Some(Self::in_plane(plane, size, pixels.bits()));
        }

        let offset = usize::from(component.offset);
        let mut values = Vec::with_capacity(size.area() as usize);
        for padded_row in plane.data.chunks(plane.stride).take(size.height as usize) {
            let row_pixels = padded_row[..size.width as usize * step].chunks_exact(step);
            values.extend(row_pixels.map(|pixel| pixels.read(&pixel[offset..])));
        }
        Some(Self::from_values(&values, size, pixels.bits()))
    }

    fn in_plane(plane: Plane<'a>, size: Size, bits: u8) -> Self {
        Self {
            size,
            bits,
            bytes: Cow::Borrowed(plane.data),
            start: 0,
            stride: plane.stride,
        }
    }

    /// `values` are in rows without padding.
    pub fn from_values(values: &[u16], size: Size, bits: u8) -> Self {
        let bytes: Vec<u8> = if bits > 8 {
            let pairs: Vec<[u8; 2]> = values.iter().map(|value| value.to_le_bytes()).collect();
            pairs.into_flattened()
        } else {
            values.iter().map(|&value| value as u8).collect()
        };
        Self {
            size,
            bits,
            start: 0,
            stride: bytes.len() / size.height as usize,
            bytes: Cow::Owned(bytes),
        }
    }

    pub fn sample_bytes(&self) -> usize {
        if self.bits > 8 { 2 } else { 1 }
    }

    /// The bytes of a row, without padding.
    pub fn row(&self, y: usize) -> &[u8] {
        let length = self.size.width as usize * self.sample_bytes();
        &self.bytes[self.start + y * self.stride..][..length]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.size.height as usize).map(|y| self.row(y))
    }

    pub fn at(&self, x: u32, y: u32) -> u16 {
        let row = self.row(y as usize);
        match self.sample_bytes() {
            1 => row[x as usize].into(),
            _ => u16::from_le_bytes(row.as_chunks().0[x as usize]),
        }
    }

    /// The samples in rows without padding.
    pub fn values(&self) -> Vec<u16> {
        let mut values = Vec::with_capacity(self.size.area() as usize);
        for row in self.rows() {
            if self.sample_bytes() == 1 {
                values.extend(row.iter().copied().map(u16::from));
            } else {
                values.extend(row.as_chunks().0.iter().copied().map(u16::from_le_bytes));
            }
        }
        values
    }

    pub fn borrowed(&self) -> Samples<'_> {
        Samples {
            bytes: Cow::Borrowed(&self.bytes),
            ..*self
        }
    }

    pub fn copied(&self) -> Samples<'static> {
        Samples {
            bytes: Cow::Owned(self.bytes.to_vec()),
            ..*self
        }
    }

    /// Keeps only `part`, which must lie within.
    pub fn crop(&mut self, part: Rect) {
        self.start += part.y as usize * self.stride + part.x as usize * self.sample_bytes();
        self.size = part.size();
    }

    pub fn upright(&self, orientation: Orientation) -> Self {
        let sides = orientation.turn([self.size.width, self.size.height]);
        let size = Size::new(sides[0], sides[1]);

        let mut values = Vec::with_capacity(size.area() as usize);
        for y in 0..size.height {
            for x in 0..size.width {
                let [stored_x, stored_y] = orientation.stored([x, y], sides);
                values.push(self.at(stored_x, stored_y));
            }
        }
        Self::from_values(&values, size, self.bits)
    }

    /// The plane at another size. Both depths must be ones that the scaler takes.
    pub fn scaled<'s>(
        &self,
        size: Size,
        bits: u8,
        scaler: &'s mut PlaneScaler,
    ) -> Result<Samples<'s>> {
        let from = PlaneShape {
            size: self.size,
            bits: self.bits,
        };
        let scaled = scaler.scale(self.rows(), from, PlaneShape { size, bits });
        let plane = scaled.map_err(|error| {
            let from = self.size;
            let message = format!("a picture cannot be scaled from {from} to {size}: {error}");
            Error::new(ErrorKind::Input, message).with_source(error)
        })?;
        Ok(Samples::in_plane(plane, size, bits))
    }
}

/// One component of two pictures, in the same size and depth.
pub(super) struct PlanePair<'a> {
    pub reference: Samples<'a>,
    pub other: Samples<'a>,
}

impl PlanePair<'_> {
    pub fn copied(&self) -> PlanePair<'static> {
        PlanePair {
            reference: self.reference.copied(),
            other: self.other.copied(),
        }
    }
}
