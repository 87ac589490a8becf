//! Reading a picture a row at a time, at the size at which it is drawn.

use super::component::ComponentRows;
use super::exact::ExactReader;
use super::fixed::MatrixRow;
use super::kernels::{self, CacheUse, FirstRow};
use super::light;
use super::plan::Filter;
use super::resample::{Resampler, ResamplerMemory};
use super::single_pass::DoubledRow;
use super::target::{Channels, color_rows, resize_rows};
use super::x86;
use crate::Rect;
use crate::frame::affine::{self, Light};
use crate::frame::{ALPHA, VideoFrame};
use crate::render::sampling::{self, Grid};
use crate::render::scene::Placed;

/// What a [`Source`] is to make of its picture.
#[derive(Clone, Copy)]
pub(super) struct Resampling<'a> {
    pub grid: &'a Grid,
    /// The samples of that grid. There is at least one.
    pub samples: Rect,
    /// Which of the picture's components are wanted, alpha last.
    pub components: [bool; 4],
    pub filter: Filter,
}

/// The memory that reading one picture works in.
#[derive(Default)]
pub(super) struct SourceMemory {
    components: [ComponentMemory; 4],
    rows: Channels,
    rgb: light::RgbRows,
}

#[derive(Default)]
struct ComponentMemory {
    resampler: ResamplerMemory,
    /// A copy of the component, if the picture is stored on its side.
    transposed: Vec<u8>,
}

/// A picture, resampled to a rectangle of one grid.
pub(super) struct Source<'a> {
    /// `None` for a component that is absent or not wanted.
    components: [Option<Resampler<'a>>; 4],
    /// What [`read_colors`](Self::read_colors) read last.
    pub rows: &'a mut Channels,
    /// What [`read_rgb`](Self::read_rgb) read last.
    pub rgb: &'a mut light::RgbRows,
    decoding_matrix: [[f32; 4]; 3],
    light: Option<Light>,
}

impl<'a> Source<'a> {
    pub fn new(
        placed: &'a Placed,
        resampling: Resampling<'_>,
        light: Option<Light>,
        memory: &'a mut SourceMemory,
    ) -> Self {
        let size = resampling.samples.size();
        resize_rows(&mut memory.rows, size.width as usize);
        resize_rows(&mut memory.rgb, size.width as usize);

        let mut components = [const { None }; 4];
        for (index, memory) in memory.components.iter_mut().enumerate() {
            if resampling.components[index]
                && let Some(rows) = ComponentRows::of(&placed.frame, index, &mut memory.transposed)
            {
                let axes = sampling::axes(placed, index, resampling.grid, resampling.samples);
                let filter = resampling.filter;
                let resampler = Resampler::new(rows, axes, size, filter, &mut memory.resampler);
                components[index] = Some(resampler);
            }
        }

        let format = placed.frame.format();
        Self {
            components,
            rows: &mut memory.rows,
            rgb: &mut memory.rgb,
            decoding_matrix: light::decoding_matrix(affine::decode(format)),
            light,
        }
    }

    /// Whether the picture has alpha, and it is wanted.
    pub fn has_alpha(&self) -> bool {
        self.components[ALPHA].is_some()
    }

    /// Row `y` of a component as it lies in the frame, if resampling would not change a byte.
    pub fn stored_row(&self, component: usize, y: usize) -> Option<&'a [u8]> {
        self.components[component].as_ref()?.stored_row(y)
    }

    /// Writes row `y` of a component, unless that is absent or not wanted.
    pub fn read_component(&mut self, component: usize, y: usize, out: &mut [u16]) {
        if let Some(resampler) = &mut self.components[component] {
            resampler.read_row(y, out);
        }
    }

    /// Reads row `y` of the colour components into [`rows`](Self::rows).
    pub fn read_colors(&mut self, y: usize) {
        self.read_colors_from(0, y);
    }

    fn read_colors_from(&mut self, first_component: usize, y: usize) {
        for component in first_component..ALPHA {
            if let Some(resampler) = &mut self.components[component] {
                resampler.read_row(y, &mut self.rows[component]);
            }
        }
    }

    /// Reads row `y` as R'G'B' in the wanted light into [`rgb`](Self::rgb).
    pub fn read_rgb(&mut self, y: usize) {
        self.read_colors(y);
        light::decode(color_rows(self.rows), &self.decoding_matrix, self.rgb);
        self.convert_light();
    }

    /// The same for a row of this width, without passing through the resampler.
    fn read_exact_rgb(&mut self, exact: &ExactReader<'_>, y: usize, width: usize) {
        exact.read_row(y, self.rgb.each_mut().map(|row| &mut row[..width]));
        self.convert_light();
    }

    fn convert_light(&mut self) {
        if let Some(light) = self.light {
            light::convert(self.rgb, light);
        }
    }

    /// Row `y` of the second and third components, if both are doublings of the frame's bytes.
    fn doubled_chroma(&self, y: usize) -> Option<[DoubledRow<'_>; 2]> {
        let [_, Some(second), Some(third), _] = &self.components else {
            return None;
        };
        Some([second.doubled_row(y)?, third.doubled_row(y)?])
    }

    /// Converts row `y` straight to pixels of four bytes. `matrix` has a row for each byte.
    pub fn read_packed(
        &mut self,
        y: usize,
        matrix: [MatrixRow; 4],
        cache: CacheUse,
        out: &mut [u8],
    ) {
        // Luma at its own size is read by the kernel from where it lies, which saves a pass.
        let first = match self.stored_row(0, y) {
            Some(bytes) => {
                if let Some(chroma) = self.doubled_chroma(y)
                    && x86::double_to_packed(bytes, chroma, matrix, cache, out) > 0
                {
                    return;
                }
                self.read_colors_from(1, y);
                FirstRow::Bytes(bytes)
            }
            None => {
                self.read_colors(y);
                FirstRow::Samples(&self.rows[0])
            }
        };
        kernels::convert_to_packed(first, [&self.rows[1], &self.rows[2]], matrix, cache, out);
    }
}

/// Reads frames as rows of SDR R'G'B' from 0 to 1, upright and resized.
#[derive(Default)]
pub(crate) struct RgbReader(SourceMemory);

impl RgbReader {
    /// Stretches a frame over `rect`, and calls `take_row` with the y and the red, green and blue
    /// of each row within `area`, which must not be empty.
    pub fn read(
        &mut self,
        frame: &VideoFrame,
        rect: Rect,
        area: Rect,
        filter: Filter,
        mut take_row: impl FnMut(usize, [&[f32]; 3]),
    ) {
        let placed = Placed {
            frame: frame.clone(),
            rect,
        };
        let exact = ExactReader::new(frame, rect, area);
        let is_resampled = exact.is_none();
        let resampling = Resampling {
            grid: &Grid::PIXELS,
            samples: area,
            components: [is_resampled, is_resampled, is_resampled, false],
            filter,
        };
        let light = Light::of(frame.format());
        let mut source = Source::new(&placed, resampling, light, &mut self.0);

        for y in 0..area.height as usize {
            match &exact {
                Some(exact) => source.read_exact_rgb(exact, y, area.width as usize),
                None => source.read_rgb(y),
            }
            let rgb = source.rgb.each_ref().map(|row| &row[..area.width as usize]);
            take_row(area.y as usize + y, rgb);
        }
    }
}
