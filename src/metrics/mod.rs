//! PSNR and SSIM, with the meanings that FFmpeg's `psnr` and `ssim` filters give them.
//!
//! These measure one frame against another. [`compare`](crate::compare) measures whole videos.

mod measure;
mod samples;

use measure::PlaneScore;
use samples::FrameSamples;

use crate::Result;
use crate::frame::{ColorModel, Component, PixelFormat, VideoFormat, VideoFrame};

/// How close a frame is to its reference, or the average of that over many.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Score {
    frames: u64,
    /// Summed over the frames.
    luma: PlaneScore,
    /// Each plane weighted by its share of the samples, and summed over the frames.
    all_planes: PlaneScore,
}

impl Score {
    /// The frames that it covers. With none, the figures are not numbers.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// The PSNR of luma in dB, from the mean squared error over all frames. Infinite where they are
    /// identical.
    pub fn psnr_y(&self) -> f64 {
        self.decibels(self.luma.squared_error)
    }

    /// The PSNR of all planes but alpha, each weighted by its number of samples.
    pub fn psnr(&self) -> f64 {
        self.decibels(self.all_planes.squared_error)
    }

    /// The mean SSIM of luma; 1 where the frames are identical.
    pub fn ssim_y(&self) -> f64 {
        self.luma.ssim / self.frames as f64
    }

    /// The mean SSIM of all planes but alpha, each weighted by its number of samples.
    pub fn ssim(&self) -> f64 {
        self.all_planes.ssim / self.frames as f64
    }

    fn decibels(&self, summed_squared_error: f64) -> f64 {
        -10.0 * (summed_squared_error / self.frames as f64).log10()
    }
}

impl std::ops::AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.frames += other.frames;
        self.luma += other.luma;
        self.all_planes += other.all_planes;
    }
}

/// What [`score`] does to a frame of this format before measuring it, in words; empty if nothing.
pub fn conversions(reference: &VideoFormat, other: &VideoFormat) -> Vec<String> {
    let mut steps = Vec::new();
    if reference.orientation != other.orientation {
        steps.push("turned upright".to_owned());
    }

    let from_size = other.upright_size();
    let to_size = reference.upright_size();
    if from_size != to_size {
        steps.push(format!("scaled from {from_size} to {to_size} (bicubic)"));
    }

    let from = other.pixels;
    let to = reference.pixels;
    let is_same_model = from.model() == to.model();
    if !is_same_model {
        steps.push(format!("converted from {:?} to {:?}", from.model(), to.model()).to_lowercase());
    } else if from.subsampling(1) != to.subsampling(1) {
        steps.push("chroma resampled (bicubic)".to_owned());
    }
    if from.bits() != to.bits() {
        steps.push(format!(
            "converted from {} to {} bits",
            from.bits(),
            to.bits()
        ));
    }
    if is_same_model && reference.color.range != other.color.range {
        steps.push("converted to the reference's range".to_owned());
    }

    let are_both_yuv = is_same_model && to.model() == ColorModel::Yuv;
    if (are_both_yuv && reference.color.matrix != other.color.matrix)
        || reference.color.transfer != other.color.transfer
        || reference.color.primaries != other.color.primaries
    {
        steps.push("colour space differs, and is not converted".to_owned());
    }
    steps
}

/// Measures a frame against its reference, in the reference's size and pixel format.
///
/// [`conversions`] says what that takes.
pub fn score(reference: &VideoFrame, other: &VideoFrame) -> Result<Score> {
    let reference = &reference.to_host()?;
    let other = &other.to_host()?;
    let format = reference.format();
    let mut reference_samples = FrameSamples::read(reference);
    let mut other_samples = FrameSamples::read(other);
    // Frames that are turned alike can be measured as they are stored.
    if format.orientation != other.format().orientation {
        reference_samples.turn_upright();
        other_samples.turn_upright();
    }
    let measure = |target, component| {
        measure_component(&reference_samples, &other_samples, target, component)
    };

    let model = format.pixels.model();
    let component_count = if model == ColorModel::Gray { 1 } else { 3 };
    let mut luma = PlaneScore::default();
    let mut all_planes = PlaneScore::default();
    let mut total_area = 0.0;
    for component in 0..component_count {
        let plane = measure(*format, component)?;
        let area = reference_samples.size(component).area() as f64;
        all_planes.squared_error += area * plane.squared_error;
        all_planes.ssim += area * plane.ssim;
        total_area += area;
        if component == 0 {
            luma = plane;
        }
    }
    all_planes.squared_error /= total_area;
    all_planes.ssim /= total_area;

    // The first component of RGB is not luma, so there luma is measured on a grey copy.
    if model == ColorModel::Rgb {
        luma = measure(gray_version(format)?, 0)?;
    }
    Ok(Score {
        frames: 1,
        luma,
        all_planes,
    })
}

/// Measures one component of two frames, both in the `target` format and the reference's size.
fn measure_component(
    reference: &FrameSamples,
    other: &FrameSamples,
    target: VideoFormat,
    component: usize,
) -> Result<PlaneScore> {
    let size = reference.size(component);
    let reference = reference.convert(&target, component, size)?;
    let other = other.convert(&target, component, size)?;
    let bits = target.pixels.bits();
    Ok(measure::score_plane(&reference, &other, size, bits))
}

/// A grey format with the depth and the colour tags of this one.
fn gray_version(format: &VideoFormat) -> Result<VideoFormat> {
    // No picture is stored in this format, so any layout with room for 16 bits will do.
    let luma = Component {
        plane: 0,
        offset: 0,
        step: 2,
    };
    let pixels = PixelFormat::new(ColorModel::Gray, &[luma], (0, 0), format.pixels.bits(), 0)?;
    Ok(VideoFormat { pixels, ..*format })
}
