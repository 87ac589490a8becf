//! Reading a picture a row at a time, at the size at which it is drawn.

use super::kernels::{self, First};
use super::light;
use super::plan::Filter;
use super::resample::{Resampler, Rows, Workspace};
use super::target::Channels;
use crate::frame::affine::{self, Affine, Light};
use crate::frame::{ALPHA, VideoFrame};
use crate::render::sampling::{self, Grid};
use crate::render::scene::Placed;
use crate::{Rect, Size};

/// The memory that reading one picture works in.
#[derive(Default)]
pub(super) struct SourceMemory {
    components: [(Workspace, Vec<u8>); 4],
    rows: Channels,
    rgb: light::Rgb,
}

/// A picture, resampled to a rectangle of one grid.
pub(super) struct Source<'a> {
    pub components: [Option<Resampler<'a>>; 4],
    pub rows: &'a mut Channels,
    pub rgb: &'a mut light::Rgb,
    decode: Affine,
    light: Option<Light>,
}

impl<'a> Source<'a> {
    pub fn new(
        placed: &'a Placed,
        wanted: [bool; 4],
        (grid, samples): (&Grid, Rect),
        filter: Filter,
        memory: &'a mut SourceMemory,
    ) -> Self {
        let (size, width) = (
            Size::new(samples.width, samples.height),
            samples.width as usize,
        );
        make_room(&mut memory.rows, width);
        make_room(&mut memory.rgb, width);
        let mut index = 0..;
        let components = memory.components.each_mut().map(|(work, transposed)| {
            let index = index.next().filter(|&index| wanted[index])?;
            let axes = sampling::axes(placed, index, grid, samples);
            Some(Resampler::new(
                Rows::of(&placed.frame, index, transposed)?,
                axes,
                size,
                filter,
                work,
            ))
        });
        let format = placed.frame.format();
        let (decode, light) = (affine::decode(format), Light::of(format));
        Self {
            components,
            rows: &mut memory.rows,
            rgb: &mut memory.rgb,
            decode,
            light,
        }
    }

    pub fn read(&mut self, y: usize) {
        for (component, row) in self.components[..ALPHA]
            .iter_mut()
            .zip(self.rows.iter_mut())
        {
            if let Some(component) = component {
                component.row(y, row);
            }
        }
    }

    /// Converts row `y` straight to pixels of four bytes.
    pub fn weigh_into(&mut self, y: usize, quads: [[i16; 4]; 4], large: bool, out: &mut [u8]) {
        let bytes = self.components[0]
            .as_ref()
            .and_then(|first| first.verbatim(y));
        let unread = self.components[..ALPHA]
            .iter_mut()
            .zip(self.rows.iter_mut())
            .skip(bytes.is_some().into());
        unread.for_each(|(component, row)| {
            component
                .iter_mut()
                .for_each(|component| component.row(y, row))
        });
        let [first, second, third] = Self::colors(self.rows);
        kernels::weigh_quads(
            bytes.map_or(First::Samples(first), First::Bytes),
            [second, third],
            quads,
            large,
            out,
        );
    }

    pub fn colors(rows: &Channels) -> [&[u16]; 3] {
        [&rows[0], &rows[1], &rows[2]]
    }

    pub fn read_rgb(&mut self, y: usize) {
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
        let placed = Placed {
            frame: frame.clone(),
            rect,
        };
        let mut source = Source::new(
            &placed,
            [true, true, true, false],
            (&Grid::PIXELS, area),
            filter,
            &mut self.0,
        );
        for y in 0..area.height as usize {
            source.read_rgb(y);
            take(
                area.y as usize + y,
                source.rgb.each_ref().map(|row| &row[..area.width as usize]),
            );
        }
    }
}

pub(super) fn make_room<T: Default + Clone>(rows: &mut [Vec<T>], width: usize) {
    rows.iter_mut()
        .for_each(|row| row.resize(width.next_multiple_of(2), T::default()));
}
