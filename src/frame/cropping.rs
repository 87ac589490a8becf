//! A part of a frame, which shares the frame's pixels wherever it can.

use std::sync::Arc;

use super::storage::{DevicePixels, Storage};
use super::{Component, DevicePlane, Picture, PixelFormat, Plane, Planes, VideoFormat, VideoFrame};
use crate::{Rect, Result, Size};

/// Interpolation counts in eighths of a sample, which holds every position of chroma exactly.
const WEIGHT_SUM: u32 = 8;

/// For each plane, the bytes before a part's first sample.
type Starts = Vec<usize>;

struct HostPart {
    whole: Arc<dyn Planes>,
    starts: Starts,
}

impl Planes for HostPart {
    fn plane(&self, index: usize) -> Plane<'_> {
        let Plane { data, stride } = self.whole.plane(index);
        let data = &data[self.starts[index]..];
        Plane { data, stride }
    }
}

struct DevicePart {
    whole: Arc<dyn DevicePixels>,
    starts: Starts,
    planes: Vec<DevicePlane>,
}

impl DevicePart {
    fn new(whole: Arc<dyn DevicePixels>, starts: Starts) -> Self {
        let mut planes = whole.planes().to_vec();
        for (plane, &start) in planes.iter_mut().zip(&starts) {
            plane.address += start as u64;
        }
        Self {
            whole,
            starts,
            planes,
        }
    }
}

impl DevicePixels for DevicePart {
    fn device(&self) -> usize {
        self.whole.device()
    }

    fn planes(&self) -> &[DevicePlane] {
        &self.planes
    }

    fn download(&self) -> Result<Arc<dyn Planes>> {
        Ok(Arc::new(HostPart {
            whole: self.whole.download()?,
            starts: self.starts.clone(),
        }))
    }

    fn read(&self, plane: usize, start: usize, bytes: &mut [u8]) -> Result<()> {
        self.whole.read(plane, self.starts[plane] + start, bytes)
    }
}

/// The two samples that a pixel lies between along one axis.
#[derive(Clone, Copy)]
struct Neighbours {
    places: [usize; 2],
    weights: [u32; 2],
}

impl VideoFormat {
    /// Where a part of the upright picture is stored. It must lie within the picture.
    fn stored_part(&self, upright: Rect) -> Rect {
        let Size { width, height } = self.upright_size();
        let stored = |x: i32, y: i32| {
            let pixel = [x as u32, y as u32];
            self.orientation.stored(pixel, [width, height])
        };
        let one_corner = stored(upright.x, upright.y);
        let other_corner = stored(upright.right() - 1, upright.bottom() - 1);
        let [x, y] = [0, 1].map(|axis| one_corner[axis].min(other_corner[axis]) as i32);
        let [width, height] = self.orientation.turn([upright.width, upright.height]);
        Rect::new(x, y, width, height)
    }

    /// Whether a part of the upright picture begins among pixels that share a sample of chroma.
    pub(crate) fn splits_chroma(&self, upright: Rect) -> bool {
        let part = self.stored_part(upright);
        let [across, down] = self.pixels.subsampling(1);
        !(part.x as u32).is_multiple_of(across) || !(part.y as u32).is_multiple_of(down)
    }

    /// Where the pixels of a stored part lie among a component's samples, along one axis.
    fn neighbours(&self, component: usize, part: Rect, axis: usize) -> Vec<Neighbours> {
        let pitch = self.pixels.subsampling(component)[axis];
        let first_centre = self.color.siting.sample_centre(pitch, axis);
        let last_place = [self.size.width, self.size.height][axis].div_ceil(pitch) - 1;
        let around = |pixel: i32| {
            let position = (f64::from(pixel) + 0.5 - first_centre) / f64::from(pitch);
            let position = position.clamp(0.0, last_place.into());
            let later_weight = (position.fract() * f64::from(WEIGHT_SUM)) as u32;
            Neighbours {
                places: [position.floor() as usize, position.ceil() as usize],
                weights: [WEIGHT_SUM - later_weight, later_weight],
            }
        };
        let pixels = [part.x..part.right(), part.y..part.bottom()];
        pixels[axis].clone().map(around).collect()
    }
}

impl VideoFrame {
    /// A part of the upright picture, which must lie within it.
    ///
    /// No pixel is touched, unless it [splits chroma](VideoFormat::splits_chroma). Such a part is
    /// made in host memory, with chroma for every pixel.
    pub(crate) fn cropped(&self, upright: Rect) -> Result<Self> {
        let part = self.format.stored_part(upright);
        let mut cropped = if self.format.splits_chroma(upright) {
            self.to_host()?.part_with_full_chroma(part)?
        } else {
            self.shared_part(part)
        };
        cropped.is_top_field_first = self.is_top_field_first;
        Ok(cropped)
    }

    fn shared_part(&self, part: Rect) -> Self {
        let pixels = self.format.pixels;
        let start_of = |plane| {
            let margins = Size::new(part.x as u32, part.y as u32);
            let (left_bytes, top_rows) = pixels.plane_shape(plane, margins);
            top_rows * self.stride(plane) + left_bytes
        };
        let starts = (0..pixels.planes()).map(start_of).collect();
        let storage = match self.storage.clone() {
            Storage::Host(whole) => Storage::Host(Arc::new(HostPart { whole, starts })),
            Storage::Device { pixels, .. } => Storage::Device {
                pixels: Arc::new(DevicePart::new(pixels, starts)),
                host_copy: Arc::default(),
            },
        };
        let format = VideoFormat {
            size: part.size(),
            ..self.format
        };
        let floats = self.floats.as_ref();
        Self {
            floats: floats.map(|floats| Arc::new(floats.shared_part(part))),
            ..Self::with_storage(format, storage)
        }
    }

    /// Interpolates chroma as the renderers do, so the part looks as it did within the whole.
    fn part_with_full_chroma(&self, part: Rect) -> Result<Self> {
        let stored = self.format.pixels;
        let components: Vec<Component> = stored.components.into_iter().flatten().collect();
        let sample_bytes = stored.sample_bytes();
        let in_own_plane = |plane| Component {
            plane,
            offset: 0,
            step: sample_bytes as u8,
        };
        let planar: Vec<Component> = (0..components.len() as u8).map(in_own_plane).collect();
        let mut picture = Picture::new(VideoFormat {
            size: part.size(),
            pixels: PixelFormat::new(stored.model(), &planar, (0, 0), stored.bits(), 0)?,
            ..self.format
        })?;

        for (index, target) in picture.canvas().planes.into_iter().enumerate() {
            let component = components[index];
            let Plane { data, stride } = self.plane(component.plane.into());
            let data = &data[component.offset.into()..];
            let step = usize::from(component.step);
            let [columns, rows] = [0, 1].map(|axis| self.format.neighbours(index, part, axis));

            for (bytes, row) in target.data.chunks_mut(target.stride).zip(rows) {
                for (sample, column) in bytes.chunks_mut(sample_bytes).zip(&columns) {
                    let at = |x, y| u32::from(stored.read(&data[y * stride + x * step..]));
                    let sum = row.blend(|y| column.blend(|x| at(x, y)));
                    let value = (sum + WEIGHT_SUM.pow(2) / 2) / WEIGHT_SUM.pow(2);
                    sample.copy_from_slice(&value.to_le_bytes()[..sample_bytes]);
                }
            }
        }
        Ok(picture.into())
    }
}

impl Neighbours {
    /// The weighted sum of the values at the two places.
    fn blend(self, value_at: impl Fn(usize) -> u32) -> u32 {
        self.weights[0] * value_at(self.places[0]) + self.weights[1] * value_at(self.places[1])
    }
}
