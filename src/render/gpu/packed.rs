//! How a canvas lies in its buffer on the device: the planes one after another, with each row
//! padded to whole groups of samples.

use crate::frame::{Canvas, PixelFormat, PlaneLayout, VideoFormat};
use crate::render::sampling::Grid;

/// The samples that one invocation of the compute shader makes.
pub(super) const GROUP_SAMPLES: u32 = 4;

/// One plane of such a canvas.
pub(super) struct PackedPlane {
    /// That of the whole canvas.
    pub pixels: PixelFormat,
    pub layout: PlaneLayout,
    pub grid: Grid,
    /// The byte of the buffer at which it begins.
    pub start: usize,
    /// The bytes from one row to the next.
    pub stride: usize,
    row_bytes: usize,
    rows: usize,
}

impl PackedPlane {
    /// The samples in a row.
    pub fn width(&self) -> usize {
        self.row_bytes / self.layout.step
    }

    fn end(&self) -> usize {
        self.start + self.stride * self.rows
    }
}

pub(super) fn planes(format: &VideoFormat) -> Vec<PackedPlane> {
    let pixels = format.pixels;
    let mut planes: Vec<PackedPlane> = Vec::new();
    for layout in (0..pixels.planes()).filter_map(|plane| pixels.plane_layout(plane)) {
        let (row_bytes, rows) = pixels.plane_shape(layout.plane, format.size);
        planes.push(PackedPlane {
            pixels,
            layout,
            grid: Grid::of_plane(format, layout),
            start: planes.last().map_or(0, PackedPlane::end),
            stride: row_bytes.next_multiple_of(GROUP_SAMPLES as usize * layout.step),
            row_bytes,
            rows,
        });
    }
    planes
}

/// The length of the buffer.
pub(super) fn total_bytes(format: &VideoFormat) -> usize {
    planes(format).last().map_or(0, PackedPlane::end)
}

/// Copies a buffer onto a canvas of its format, and leaves the canvas's own padding alone.
pub(super) fn unpack(packed: &[u8], canvas: &mut Canvas<'_>) {
    for plane in planes(&canvas.format) {
        let target = &mut canvas.planes[plane.layout.plane];
        let canvas_rows = target.data.chunks_mut(target.stride);
        let packed_rows = packed[plane.start..plane.end()].chunks(plane.stride);
        for (canvas_row, packed_row) in canvas_rows.zip(packed_rows) {
            canvas_row[..plane.row_bytes].copy_from_slice(&packed_row[..plane.row_bytes]);
        }
    }
}
