//! PSNR and SSIM, with the meanings that FFmpeg's `psnr` and `ssim` filters give them.

mod measure;
mod samples;

use samples::Samples;

use crate::frame::{ColorModel, Component, PixelFormat, VideoFormat, VideoFrame};
use crate::{Error, Result};

/// How close a frame is to its reference, or the average of that over many.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Score {
    frames: u64,
    /// Luma, then all planes by their share of the samples. Sums over the frames, with full scale at 1.
    squared_error: [f64; 2],
    similarity: [f64; 2],
}

impl Score {
    /// The frames that it covers. With none, the figures are not numbers.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    fn decibels(&self, which: usize) -> f64 {
        -10.0 * (self.squared_error[which] / self.frames as f64).log10()
    }

    /// The PSNR of luma in dB, from the mean squared error over all frames. Infinite where they are identical.
    pub fn psnr_y(&self) -> f64 {
        self.decibels(0)
    }

    /// The same over all planes but alpha, each weighted by its number of samples.
    pub fn psnr(&self) -> f64 {
        self.decibels(1)
    }

    /// The mean SSIM of luma; 1 where the frames are identical.
    pub fn ssim_y(&self) -> f64 {
        self.similarity[0] / self.frames as f64
    }

    /// The same over all planes but alpha, each weighted by its number of samples.
    pub fn ssim(&self) -> f64 {
        self.similarity[1] / self.frames as f64
    }
}

impl std::ops::AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.frames += other.frames;
        for which in 0..2 {
            self.squared_error[which] += other.squared_error[which];
            self.similarity[which] += other.similarity[which];
        }
    }
}

/// What [`score`] does to a frame of this format before measuring it, in words; empty if nothing.
pub fn conversions(reference: &VideoFormat, other: &VideoFormat) -> Vec<String> {
    let (ours, theirs) = (reference.pixels, other.pixels);
    let (to, from) = (reference.upright_size(), other.upright_size());
    let same_model = ours.model() == theirs.model();
    let light = |format: &VideoFormat| (format.color.transfer, format.color.primaries);
    let other_matrix = same_model
        && ours.model() == ColorModel::Yuv
        && reference.color.matrix != other.color.matrix;
    let steps = [
        (
            reference.orientation != other.orientation,
            "turned upright".to_owned(),
        ),
        (from != to, format!("scaled from {from} to {to} (bicubic)")),
        (
            !same_model,
            format!("converted from {:?} to {:?}", theirs.model(), ours.model()).to_lowercase(),
        ),
        (
            same_model && ours.subsampling(1) != theirs.subsampling(1),
            "chroma resampled (bicubic)".to_owned(),
        ),
        (
            ours.bits() != theirs.bits(),
            format!("converted from {} to {} bits", theirs.bits(), ours.bits()),
        ),
        (
            same_model && reference.color.range != other.color.range,
            "converted to the reference's range".to_owned(),
        ),
        (
            other_matrix || light(reference) != light(other),
            "colour space differs, and is not converted".to_owned(),
        ),
    ];
    steps
        .into_iter()
        .filter_map(|(done, step)| done.then_some(step))
        .collect()
}

/// Measures a frame against its reference, in the reference's size and pixel format. See [`conversions`].
pub fn score(reference: &VideoFrame, other: &VideoFrame) -> Result<Score> {
    let format = reference.format();
    let turn = format.orientation != other.format().orientation;
    let (ours, theirs) = (Samples::of(reference, turn), Samples::of(other, turn));
    let measure = |target: &VideoFormat, channel: usize| {
        let size = ours.size(channel);
        let (ours, theirs) = (
            ours.convert(target, channel, size)?,
            theirs.convert(target, channel, size)?,
        );
        Ok::<_, Error>((
            size.area() as f64,
            measure::plane(&ours, &theirs, size, format.pixels.bits()),
        ))
    };
    let channels = if format.pixels.model() == ColorModel::Gray {
        1
    } else {
        3
    };
    let planes: Vec<_> = (0..channels)
        .map(|channel| measure(format, channel))
        .collect::<Result<_>>()?;
    let (_, luma) = match format.pixels.model() {
        ColorModel::Rgb => {
            let gray = PixelFormat::new(
                ColorModel::Gray,
                &[Component {
                    plane: 0,
                    offset: 0,
                    step: 2,
                }],
                (0, 0),
                format.pixels.bits(),
                0,
            )?;
            measure(
                &VideoFormat {
                    pixels: gray,
                    ..*format
                },
                0,
            )?
        }
        _ => planes[0],
    };
    let samples: f64 = planes.iter().map(|(area, _)| area).sum();
    let all = |figure: usize| {
        planes
            .iter()
            .map(|(area, figures)| area * figures[figure])
            .sum::<f64>()
            / samples
    };
    Ok(Score {
        frames: 1,
        squared_error: [luma[0], all(0)],
        similarity: [luma[1], all(1)],
    })
}
