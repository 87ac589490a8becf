//! The renderer for machines without a GPU.
//!
//! A layer is drawn a row at a time, so its intermediate results stay in the cache. It passes through RGB only if
//! its light has to be converted, or for a difference; a picture already in the canvas's format and size is copied.

mod avx2;
mod kernels;
mod light;
mod resample;
mod target;

use kernels::{FULL, First};
pub(crate) use resample::Filter;
use resample::{Resampler, Rows, Workspace};
use target::{Channels, Target};

use super::sampling::{self, Grid};
use super::scene::Placed;
use super::{Layer, Scene};
use crate::Rect;
use crate::frame::affine::{self, Affine, Light};
use crate::frame::{ALPHA, Canvas, VideoFrame};

/// The memory that reading one picture works in.
#[derive(Default)]
struct SourceMemory {
    components: [(Workspace, Vec<u8>); 4],
    rows: Channels,
    rgb: light::Rgb,
}

/// A picture, resampled to a rectangle of one grid.
struct Source<'a> {
    components: [Option<Resampler<'a>>; 4],
    rows: &'a mut Channels,
    rgb: &'a mut light::Rgb,
    decode: Affine,
    light: Option<Light>,
}

impl<'a> Source<'a> {
    fn new(
        placed: &'a Placed,
        wanted: [bool; 4],
        (grid, samples): (&Grid, Rect),
        filter: Filter,
        memory: &'a mut SourceMemory,
    ) -> Self {
        let width = samples.width as usize;
        make_room(&mut memory.rows, width);
        make_room(&mut memory.rgb, width);
        let mut index = 0..;
        let components = memory.components.each_mut().map(|(work, transposed)| {
            let index = index.next().filter(|&index| wanted[index])?;
            let axes = sampling::axes(placed, index, grid, samples);
            Some(Resampler::new(Rows::of(&placed.frame, index, transposed)?, axes, width, filter, work))
        });
        let format = placed.frame.format();
        let (decode, light) = (affine::decode(format), Light::of(format));
        Self { components, rows: &mut memory.rows, rgb: &mut memory.rgb, decode, light }
    }

    fn read(&mut self, y: usize) {
        for (component, row) in self.components[..ALPHA].iter_mut().zip(self.rows.iter_mut()) {
            if let Some(component) = component {
                component.row(y, row);
            }
        }
    }

    /// Converts row `y` straight to pixels of four bytes.
    fn weigh_into(&mut self, y: usize, quads: [[i16; 4]; 4], out: &mut [u8]) {
        let bytes = self.components[0].as_ref().and_then(|first| first.verbatim(y));
        let unread = self.components[..ALPHA].iter_mut().zip(self.rows.iter_mut()).skip(bytes.is_some().into());
        unread.for_each(|(component, row)| component.iter_mut().for_each(|component| component.row(y, row)));
        let [first, second, third] = Self::colors(self.rows);
        kernels::weigh_quads(bytes.map_or(First::Samples(first), First::Bytes), [second, third], quads, out);
    }

    fn colors(rows: &Channels) -> [&[u16]; 3] {
        [&rows[0], &rows[1], &rows[2]]
    }

    fn read_rgb(&mut self, y: usize) {
        self.read(y);
        light::decode(Self::colors(self.rows), self.decode, self.rgb);
        if let Some(light) = self.light {
            light::to_sdr(self.rgb, light);
        }
    }
}

/// Reads frames as rows of SDR R'G'B' from 0 to 1, upright and resized.
#[derive(Default)]
pub(crate) struct RgbReader(SourceMemory);

impl RgbReader {
    /// Stretches a frame over `rect`, and gives each row of it within `area`, which is not empty, with its y.
    pub fn read(
        &mut self,
        frame: &VideoFrame,
        rect: Rect,
        area: Rect,
        filter: Filter,
        mut take: impl FnMut(usize, [&[f32]; 3]),
    ) {
        let placed = Placed { frame: frame.clone(), rect };
        let mut source = Source::new(&placed, [true, true, true, false], (&Grid::PIXELS, area), filter, &mut self.0);
        for y in 0..area.height as usize {
            source.read_rgb(y);
            take(area.y as usize + y, source.rgb.each_ref().map(|row| &row[..area.width as usize]));
        }
    }
}

fn make_room<T: Default + Clone>(rows: &mut [Vec<T>], width: usize) {
    rows.iter_mut().for_each(|row| row.resize(width.next_multiple_of(2), T::default()));
}

#[derive(Default)]
pub(super) struct CpuRenderer {
    sources: [SourceMemory; 2],
    rows: Channels,
    under: Channels,
}

impl CpuRenderer {
    pub fn draw(&mut self, scene: &Scene, canvas: &mut Canvas<'_>) {
        let format = canvas.format;
        let background = affine::background(scene.background, &format);
        let bare = Rect::from(format.size).uncovered(scene.covers(&format).into_iter().map(|(_, cover)| cover));
        for grid in &Grid::all(&format).collect::<Vec<_>>() {
            for &area in &bare {
                Target::new(canvas, grid, area).iter_mut().for_each(|target| target.fill(background));
            }
            for (layer, area) in scene.visible(&format) {
                if let Some(target) = Target::new(canvas, grid, area) {
                    self.draw_layer(layer, if scene.sharp { Filter::Sharp } else { Filter::Smooth }, target);
                }
            }
        }
    }

    fn draw_layer(&mut self, layer: &Layer, filter: Filter, mut target: Target<'_, '_>) {
        let Self { sources: [first, second], rows, under } = self;
        let (format, canvas) = (layer.source.frame.format(), target.canvas.format);
        let channels = target.grid.channels.clone();
        let encode = affine::encode(&canvas);
        let direct = layer.direct_map(&canvas);
        let unchanged = direct.is_some_and(|map| channels.clone().all(|channel| map.keeps(channel)));
        let opaque = layer.is_opaque(&canvas);

        let wanted = layer.components_needed(&canvas, target.grid);
        let mut source = Source::new(&layer.source, wanted, (target.grid, target.samples), filter, first);
        let mut minus = (layer.minus.as_ref())
            .map(|(other, gain)| (Source::new(other, wanted, (target.grid, target.samples), filter, second), *gain));
        let weights = direct.map(|map| map.0.map(fixed_point));
        if let Some(quads) = weights.filter(|_| opaque && !unchanged).and_then(|weights| target.quad_rows(weights)) {
            return (0..target.samples.height as usize).for_each(|y| source.weigh_into(y, quads, target.quads(y)));
        }
        let alpha_gain = (f64::from(layer.opacity) * 255.0 / affine::full_scale(format) * 32768.0).round() as u32;
        make_room(rows, target.samples.width as usize);
        make_room(under, target.samples.width as usize);
        rows[ALPHA].fill(FULL);

        for y in 0..target.samples.height as usize {
            let mut copied = [false; 3];
            if unchanged {
                for channel in channels.clone() {
                    let Some(component) = &mut source.components[channel] else { continue };
                    copied[channel] = opaque && component.verbatim(y).is_some_and(|row| target.copy(channel, y, row));
                    if !copied[channel] {
                        component.row(y, &mut rows[channel]);
                    }
                }
            } else if let Some(weights) = weights {
                source.read(y);
                channels.clone().for_each(|n| kernels::weigh(Source::colors(source.rows), weights[n], &mut rows[n]));
            } else {
                source.read_rgb(y);
                if let Some((other, gain)) = &mut minus {
                    other.read_rgb(y);
                    light::subtract(source.rgb, other.rgb, *gain);
                }
                channels.clone().for_each(|channel| light::encode(source.rgb, encode, channel, &mut rows[channel]));
            }
            if !opaque {
                match &mut source.components[ALPHA] {
                    Some(alpha) => {
                        alpha.row(y, &mut rows[ALPHA]);
                        let scaled = |alpha: u16| ((u32::from(alpha) * alpha_gain) >> 15).min(FULL.into()) as u16;
                        rows[ALPHA].iter_mut().for_each(|alpha| *alpha = scaled(*alpha));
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
    [weights[0], weights[1], weights[2], (constant * 8.0 + rounding).round() as i16]
}
