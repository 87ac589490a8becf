//! The renderer for machines without a GPU.
//!
//! A layer is drawn a row at a time, so its intermediate results stay in the cache. It passes through RGB only if
//! its light has to be converted, or for a difference; a picture already in the canvas's format and size is copied.

mod exact;
mod held;
mod kernels;
mod light;
mod plan;
mod resample;
mod source;
mod target;
#[cfg(test)]
mod tests;
mod x86;

use held::Held;
use kernels::FULL;
pub(crate) use plan::Filter;
pub(crate) use source::RgbReader;
use source::{Source, SourceMemory, make_room};
use target::{Channels, Target};

use super::sampling::Grid;
use super::{Layer, Scene};
use crate::Rect;
use crate::frame::{ALPHA, Canvas, affine};

/// A canvas of more bytes than this is out of the cache by the time that it is read.
const CACHED: u64 = 6 << 20;

#[derive(Default)]
pub(super) struct CpuRenderer {
    brush: Brush,
    held: Held,
}

/// The memory that drawing a layer works in.
#[derive(Default)]
struct Brush {
    sources: [SourceMemory; 2],
    rows: Channels,
    under: Channels,
}

impl CpuRenderer {
    pub fn draw(&mut self, scene: &Scene, canvas: &mut Canvas<'_>) {
        let format = canvas.format;
        let background = affine::background(scene.background, &format);
        let bare = Rect::from(format.size)
            .uncovered(scene.covers(&format).into_iter().map(|(_, cover)| cover));
        let filter = if scene.sharp {
            Filter::Sharp
        } else {
            Filter::Smooth
        };
        self.held.begin(format, scene.sharp);
        for grid in &Grid::all(&format).collect::<Vec<_>>() {
            for &area in &bare {
                Target::new(canvas, grid, area)
                    .iter_mut()
                    .for_each(|target| target.fill(background));
            }
            for (layer, area) in scene.visible(&format) {
                if let Some(mut target) = Target::new(canvas, grid, area) {
                    self.held.draw(layer, &mut target, |target| {
                        self.brush.draw(layer, filter, target)
                    });
                }
            }
        }
    }
}

impl Brush {
    fn draw(&mut self, layer: &Layer, filter: Filter, target: &mut Target<'_, '_>) {
        let Self {
            sources: [first, second],
            rows,
            under,
        } = self;
        let (format, canvas) = (layer.source.frame.format(), target.canvas.format);
        let channels = target.grid.channels.clone();
        let encode = affine::encode(&canvas);
        let direct = layer.direct_map(&canvas);
        let unchanged =
            direct.is_some_and(|map| channels.clone().all(|channel| map.keeps(channel)));
        let opaque = layer.is_opaque(&canvas);

        let wanted = layer.components_needed(&canvas, target.grid);
        let mut source = Source::new(
            &layer.source,
            wanted,
            (target.grid, target.samples),
            filter,
            first,
        );
        let mut minus = (layer.minus.as_ref()).map(|(other, gain)| {
            (
                Source::new(other, wanted, (target.grid, target.samples), filter, second),
                *gain,
            )
        });
        let weights = direct.map(|map| map.0.map(fixed_point));
        if let Some(quads) = weights
            .filter(|_| opaque && !unchanged)
            .and_then(|weights| target.quad_rows(weights))
        {
            let large = 4 * canvas.size.area() > CACHED;
            return (0..target.samples.height as usize)
                .for_each(|y| source.weigh_into(y, quads, large, target.quads(y)));
        }
        let alpha_gain = (f64::from(layer.opacity) * 255.0 / affine::full_scale(format) * 32768.0)
            .round() as u32;
        make_room(rows, target.samples.width as usize);
        make_room(under, target.samples.width as usize);
        rows[ALPHA].fill(FULL);

        for y in 0..target.samples.height as usize {
            let mut copied = [false; 3];
            if unchanged {
                for channel in channels.clone() {
                    let Some(component) = &mut source.components[channel] else {
                        continue;
                    };
                    copied[channel] = opaque
                        && component
                            .verbatim(y)
                            .is_some_and(|row| target.copy(channel, y, row));
                    if !copied[channel] {
                        component.row(y, &mut rows[channel]);
                    }
                }
            } else if let Some(weights) = weights {
                source.read(y);
                channels.clone().for_each(|n| {
                    kernels::weigh(Source::colors(source.rows), weights[n], &mut rows[n])
                });
            } else {
                source.read_rgb(y);
                if let Some((other, gain)) = &mut minus {
                    other.read_rgb(y);
                    light::subtract(source.rgb, other.rgb, *gain);
                }
                channels.clone().for_each(|channel| {
                    light::encode(source.rgb, encode, channel, &mut rows[channel])
                });
            }
            if !opaque {
                match &mut source.components[ALPHA] {
                    Some(alpha) => {
                        alpha.row(y, &mut rows[ALPHA]);
                        let scaled = |alpha: u16| {
                            ((u32::from(alpha) * alpha_gain) >> 15).min(FULL.into()) as u16
                        };
                        rows[ALPHA]
                            .iter_mut()
                            .for_each(|alpha| *alpha = scaled(*alpha));
                    }
                    None => rows[ALPHA].fill((layer.opacity * f32::from(FULL)) as u16),
                }
                target.blend(y, rows, under, layer.blend);
            }
            target.store(y, rows, copied);
        }
    }
}

/// A matrix row as [`kernels::weigh`] takes it. The constant makes up for each product being rounded down.
fn fixed_point([a, b, c, constant]: [f64; 4]) -> [i16; 4] {
    let weights = [a, b, c].map(|weight| (weight * 4096.0).round() as i16);
    let rounding = 0.5 * weights.iter().filter(|&&weight| weight != 0).count() as f64;
    [
        weights[0],
        weights[1],
        weights[2],
        (constant * 8.0 + rounding).round() as i16,
    ]
}
