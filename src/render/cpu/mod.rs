//! The renderer for machines without a GPU.
//!
//! A layer is drawn a row at a time, so its intermediate results stay in the cache. Each row goes
//! through these steps, in the integer formats that [`fixed`] describes:
//!
//! 1. Each component is resampled to the canvas's resolution: [`source`] and [`resample`].
//! 2. The values are converted to the canvas's, if they differ. One matrix does that, unless the
//!    light has to be converted or a difference is drawn; then the row passes through RGB in
//!    floating point: [`light`].
//! 3. The row is blended with the canvas, if it is not opaque, and stored: [`target`], with
//!    [`deep`] for a canvas of more than 8 bits.
//!
//! [`painter`] chooses among these steps. A picture already in the canvas's format and size is just
//! copied. The inner loops are in [`kernels`], and hand-written versions of some are in [`x86`].

mod component;
mod deep;
mod exact;
mod fixed;
mod kernels;
mod light;
mod painter;
mod plan;
mod resample;
mod single_pass;
mod source;
mod target;
#[cfg(test)]
mod tests;
mod tile_cache;
mod verbatim;
mod x86;

pub(crate) use exact::DepthReader;
use painter::LayerPainter;
pub(crate) use plan::Filter;
pub(crate) use source::RgbReader;
use target::Target;
use tile_cache::TileCache;
pub(super) use x86::InstructionSet;

use super::Scene;
use super::sampling::Grid;
use crate::frame::{Canvas, affine};

#[derive(Default)]
pub(super) struct CpuRenderer {
    painter: LayerPainter,
    tiles: TileCache,
}

impl CpuRenderer {
    pub fn draw(&mut self, scene: &Scene, canvas: &mut Canvas<'_>) {
        let format = canvas.format;
        let background = affine::background(scene.background, &format);
        let background_areas = scene.background_areas(&format);
        let filter = if scene.sharp {
            Filter::Sharp
        } else {
            Filter::Smooth
        };
        self.tiles.begin_scene(format, filter);

        for grid in Grid::all(&format) {
            for &area in &background_areas {
                if let Some(mut target) = Target::new(canvas, &grid, area) {
                    target.fill(background);
                }
            }
            for (layer, area) in scene.visible(&format) {
                if let Some(mut target) = Target::new(canvas, &grid, area) {
                    self.tiles.copy_or_draw(layer, &mut target, |target| {
                        self.painter.draw(layer, filter, target);
                    });
                }
            }
        }
    }
}
