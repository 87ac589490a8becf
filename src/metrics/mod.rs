//! PSNR and SSIM, with the meanings that FFmpeg's `psnr` and `ssim` filters give them, and VMAF
//! by Netflix's libvmaf.
//!
//! These measure one frame against another. [`compare`](crate::compare) measures whole videos.

mod framing;
mod measure;
mod meter;
mod plane;
mod samples;
mod vmaf;

pub(crate) use framing::{Framer, Framing, SharedParts};
use measure::PlaneScore;
pub(crate) use meter::Meter;
pub use vmaf::VmafModel;

use crate::Result;
use crate::choice::named_choices;
use crate::frame::{ColorModel, VideoFormat, VideoFrame};

/// One of the figures of a [`Score`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// See [`Score::psnr_y`].
    PsnrY,
    /// See [`Score::psnr`].
    Psnr,
    /// See [`Score::ssim_y`].
    SsimY,
    /// See [`Score::ssim`].
    Ssim,
    /// See [`Score::vmaf`].
    Vmaf,
}

named_choices!(Metric, "score", {
    "psnr_y" => Metric::PsnrY,
    "psnr" => Metric::Psnr,
    "ssim_y" => Metric::SsimY,
    "ssim" => Metric::Ssim,
    "vmaf" => Metric::Vmaf,
});

/// How close a frame is to its reference, or the average of that over many.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Score {
    frames: u64,
    /// Summed over the frames.
    luma: PlaneScore,
    /// Each plane weighted by its share of the samples, and summed over the frames.
    all_planes: PlaneScore,
    /// Summed over the frames.
    vmaf: Option<f64>,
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

    /// The mean VMAF, if a [comparison](crate::compare::ComparisonBuilder::vmaf) was asked for it.
    pub fn vmaf(&self) -> Option<f64> {
        Some(self.vmaf? / self.frames as f64)
    }

    /// Any of the figures, if it was measured.
    pub fn get(&self, metric: Metric) -> Option<f64> {
        match metric {
            Metric::PsnrY => Some(self.psnr_y()),
            Metric::Psnr => Some(self.psnr()),
            Metric::SsimY => Some(self.ssim_y()),
            Metric::Ssim => Some(self.ssim()),
            Metric::Vmaf => self.vmaf(),
        }
    }

    /// Completes the score of a single frame.
    pub(crate) fn set_vmaf(&mut self, vmaf: f64) {
        self.vmaf = Some(vmaf);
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
        if let Some(vmaf) = other.vmaf {
            *self.vmaf.get_or_insert(0.0) += vmaf;
        }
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
    Meter::default().measure(&reference.to_host()?, &other.to_host()?, None)
}
