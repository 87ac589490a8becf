//! Drawing one layer on one grid of the canvas, by the cheapest steps that will do.

use super::deep;
use super::fixed::{AlphaGain, MAX_SAMPLE, MatrixRow};
use super::kernels::{self, CacheUse};
use super::light;
use super::plan::Filter;
use super::source::{Resampling, Source, SourceMemory};
use super::target::{Channels, Target, color_rows, resize_rows};
use super::{verbatim, x86};
use crate::frame::affine::{self, Affine, Light};
use crate::frame::{ALPHA, VideoFormat};
use crate::render::Layer;
use crate::render::sampling::Grid;
use crate::render::scene::Placed;

/// A canvas of more bytes than this is out of the CPU's cache by the time that it is read.
const MAX_CACHED_BYTES: u64 = 6 << 20;

/// Draws layers. It holds the memory that this takes, so that the next layer can use it again.
#[derive(Default)]
pub(super) struct LayerPainter {
    source_memory: SourceMemory,
    /// For the second picture of a difference.
    other_memory: SourceMemory,
    /// The row that is being drawn, in the canvas's values.
    rows: Channels,
    /// The row of the canvas that lies under it.
    under: Channels,
}

/// What takes a picture's values to the canvas's.
#[derive(Clone, Copy)]
enum Conversion {
    /// They are the same already.
    Unchanged,
    /// One matrix, with a row for each channel.
    Matrix([MatrixRow; 3]),
    /// One matrix, applied finely enough for a canvas of more than 8 bits.
    DeepMatrix(Affine),
    /// They are decoded to R'G'B' in floating point, and then encoded by this map.
    ThroughRgb(Affine),
}

impl Conversion {
    fn choose(layer: &Layer, canvas: &VideoFormat, grid: &Grid) -> Self {
        match layer.direct_map(canvas) {
            Some(map) if grid.channels().all(|channel| map.keeps(channel)) => Self::Unchanged,
            Some(map) if canvas.pixels.bits() > 8 => Self::DeepMatrix(map),
            Some(map) => Self::Matrix(map.0.map(MatrixRow::new)),
            None => Self::ThroughRgb(affine::encode(canvas)),
        }
    }
}

impl LayerPainter {
    pub fn draw(&mut self, layer: &Layer, filter: Filter, target: &mut Target<'_, '_>) {
        let canvas = target.canvas.format;
        let grid = target.grid;
        let conversion = Conversion::choose(layer, &canvas, grid);
        let is_opaque = layer.is_opaque(&canvas);
        if is_opaque
            && matches!(conversion, Conversion::Unchanged)
            && verbatim::copy(&layer.source, target)
        {
            return;
        }

        let light_of = |placed: &Placed| Light::onto(placed.frame.format(), &canvas);
        let resampling = Resampling {
            grid,
            samples: target.samples,
            components: layer.components_needed(&canvas, grid),
            filter,
        };
        let light = light_of(&layer.source);
        let mut source = Source::new(&layer.source, resampling, light, &mut self.source_memory);

        // Video on an RGB canvas is common enough to have a loop that also stores.
        if is_opaque
            && let Conversion::Matrix(matrix) = conversion
            && let Some(matrix) = target.packed_matrix(matrix)
        {
            return draw_packed(&mut source, matrix, target);
        }

        let mut subtracted = layer.difference.as_ref().map(|difference| {
            let light = light_of(&difference.other);
            let other = Source::new(&difference.other, resampling, light, &mut self.other_memory);
            (other, difference.gain)
        });
        let opacity = Opacity::of(layer);
        let rows = &mut self.rows;
        resize_rows(rows, target.width());
        resize_rows(&mut self.under, target.width());
        rows[ALPHA].fill(MAX_SAMPLE);

        for y in 0..target.height() {
            let mut copied = [false; 3];
            match conversion {
                Conversion::Unchanged => {
                    for channel in grid.channels() {
                        copied[channel] = is_opaque && copy_row(&source, channel, y, target);
                        if !copied[channel] {
                            source.read_component(channel, y, &mut rows[channel]);
                        }
                    }
                }
                Conversion::Matrix(matrix) => {
                    source.read_colors(y);
                    let colors = color_rows(source.rows);
                    for channel in grid.channels() {
                        kernels::apply_matrix(colors, matrix[channel], &mut rows[channel]);
                    }
                }
                Conversion::DeepMatrix(map) => {
                    source.read_colors(y);
                    let colors = color_rows(source.rows);
                    for channel in grid.channels() {
                        deep::apply_matrix(colors, map, channel, &mut rows[channel]);
                    }
                }
                Conversion::ThroughRgb(encode) => {
                    source.read_rgb(y);
                    if let Some((other, gain)) = &mut subtracted {
                        other.read_rgb(y);
                        light::subtract(source.rgb, other.rgb, *gain);
                    }
                    for channel in grid.channels() {
                        light::encode(source.rgb, encode, channel, &mut rows[channel]);
                    }
                }
            }

            if !is_opaque {
                opacity.read_alpha(&mut source, y, &mut rows[ALPHA]);
                target.blend(y, rows, &mut self.under, layer.blend);
            }
            target.store(y, rows, copied);
        }
    }
}

/// Draws an opaque picture on a canvas of four bytes a pixel. `matrix` has a row for each byte.
fn draw_packed(source: &mut Source<'_>, matrix: [MatrixRow; 4], target: &mut Target<'_, '_>) {
    let canvas_bytes = 4 * target.canvas.format.size.area();
    let mut draw_rows = |cache: CacheUse| {
        for y in 0..target.height() {
            source.read_packed(y, matrix, cache, target.packed_row(y));
        }
    };
    if canvas_bytes > MAX_CACHED_BYTES {
        x86::write_past_cache(draw_rows);
    } else {
        draw_rows(CacheUse::Keep);
    }
}

/// Copies a row of a channel byte for byte, if that is possible, and returns whether it was.
fn copy_row(source: &Source<'_>, channel: usize, y: usize, target: &mut Target<'_, '_>) -> bool {
    match source.stored_row(channel, y) {
        Some(row) => target.copy_row(channel, y, row),
        None => false,
    }
}

/// A layer's opacity, in the forms that the row loop needs.
struct Opacity {
    /// The alpha of a picture that has none of its own, as a sample.
    flat: u16,
    /// What a picture's own alpha is multiplied by.
    gain: AlphaGain,
}

impl Opacity {
    fn of(layer: &Layer) -> Self {
        Self {
            flat: (layer.opacity * f32::from(MAX_SAMPLE)) as u16,
            gain: AlphaGain::new(layer.source.frame.format(), layer.opacity),
        }
    }

    /// Writes the layer's alpha along row `y`.
    fn read_alpha(&self, source: &mut Source<'_>, y: usize, out: &mut [u16]) {
        if !source.has_alpha() {
            out.fill(self.flat);
            return;
        }
        source.read_component(ALPHA, y, out);
        self.gain.apply(out);
    }
}
