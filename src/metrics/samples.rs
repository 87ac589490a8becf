//! A frame's components as plain arrays, in another frame's size and format.

use std::borrow::Cow;

use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame;
use ffmpeg_next::software::scaling::{Context, Flags};

use crate::frame::affine::{self, Affine};
use crate::frame::{ColorModel, VideoFormat, VideoFrame};
use crate::simd::whole;
use crate::{Error, ErrorKind, Result, Size};

pub(super) struct Samples {
    format: VideoFormat,
    components: Vec<(Size, Vec<u16>)>,
}

impl Samples {
    /// Every component but alpha, upright if `turn` is true and otherwise as stored.
    pub fn of(frame: &VideoFrame, turn: bool) -> Self {
        let (format, pixels) = (*frame.format(), frame.format().pixels);
        let component = |index: usize| {
            let (component, size) = (
                pixels.components[index]?,
                pixels.component_size(index, format.size),
            );
            let (plane, step, offset) = (
                frame.plane(component.plane.into()),
                component.step.into(),
                component.offset.into(),
            );
            let mut values = Vec::with_capacity(size.area() as usize);
            for row in plane.data.chunks(plane.stride).take(size.height as usize) {
                let row = &row[..size.width as usize * step];
                match step {
                    1 => values.extend(row.iter().map(|&value| u16::from(value))),
                    _ => values.extend(
                        row.chunks_exact(step)
                            .map(|pixel| pixels.read(&pixel[offset..])),
                    ),
                }
            }
            if !turn {
                return Some((size, values));
            }
            let sides = format.orientation.turn([size.width, size.height]);
            let stored = (0..sides[1])
                .flat_map(|y| (0..sides[0]).map(move |x| format.orientation.stored([x, y], sides)));
            Some((
                Size::new(sides[0], sides[1]),
                stored
                    .map(|[x, y]| values[(y * size.width + x) as usize])
                    .collect(),
            ))
        };
        Self {
            format,
            components: (0..3).map_while(component).collect(),
        }
    }

    pub fn size(&self, component: usize) -> Size {
        self.components[component].0
    }

    /// One channel of the target format at this size. Between two YUV formats the matrix is left alone, since a tag that
    /// differs is more often a missing tag than a real conversion.
    pub fn convert(
        &self,
        target: &VideoFormat,
        channel: usize,
        size: Size,
    ) -> Result<Cow<'_, [u16]>> {
        let mut format = self.format;
        if target.pixels.model() == ColorModel::Yuv {
            format.color.matrix = target.color.matrix;
        }
        let unit = |format: &VideoFormat| f64::from(1 << (format.pixels.bits() - 8));
        let map = affine::decode(&format)
            .then(affine::encode(target))
            .then(Affine::gain(unit(target)));
        if Affine::gain(unit(&format).recip()).then(map).keeps(channel)
            && self.size(channel) == size
        {
            return Ok(Cow::Borrowed(&self.components[channel].1));
        }
        let row = Affine::gain(1.0 / 256.0).then(map).single()[channel];
        let mut sums = vec![row[3]; size.area() as usize];
        for input in (0..self.components.len()).filter(|&input| map.uses(channel, input)) {
            let values = self.resized(input, size).map_err(|error| {
                Error::new(
                    ErrorKind::Input,
                    format!(
                        "a picture cannot be scaled from {} to {size}: {error}",
                        self.size(input)
                    ),
                )
            })?;
            sums.iter_mut()
                .zip(values)
                .for_each(|(sum, value)| *sum += row[input] * f32::from(value));
        }
        let peak = ((1_u32 << target.pixels.bits()) - 1) as f32;
        Ok(sums
            .into_iter()
            .map(|sum| whole(sum.clamp(0.0, peak)))
            .collect())
    }

    /// A component at 16 bits.
    fn resized(&self, component: usize, to: Size) -> Result<Vec<u16>, ffmpeg_next::Error> {
        let (from, values) = &self.components[component];
        let widened = |&value: &u16| value << (16 - self.format.pixels.bits());
        if *from == to {
            return Ok(values.iter().map(widened).collect());
        }
        crate::ffmpeg::init();
        let (mut source, mut scaled) = (
            frame::Video::new(Pixel::GRAY16LE, from.width, from.height),
            frame::Video::empty(),
        );
        let stride = source.stride(0);
        for (bytes, row) in source
            .data_mut(0)
            .chunks_mut(stride)
            .zip(values.chunks(from.width as usize))
        {
            bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(row)
                .for_each(|(bytes, value)| *bytes = widened(value).to_le_bytes());
        }
        Context::get(
            Pixel::GRAY16LE,
            from.width,
            from.height,
            Pixel::GRAY16LE,
            to.width,
            to.height,
            Flags::BICUBIC,
        )?
        .run(&source, &mut scaled)?;
        let rows = scaled
            .data(0)
            .chunks(scaled.stride(0))
            .map(|row| &row.as_chunks().0[..to.width as usize]);
        Ok(rows
            .flatten()
            .map(|&bytes| u16::from_le_bytes(bytes))
            .collect())
    }
}
