//! Measuring one input's frames against the reference's, pair after pair.

use super::framing::Framing;
use super::measure::{self, PlaneScore};
use super::plane::PlanePair;
use super::samples::{FrameSamples, MAX_COMPONENTS, component_count, target_like};
use super::vmaf::VmafSeries;
use super::{Score, VmafModel};
use crate::Result;
use crate::ffmpeg::scaling::PlaneScaler;
use crate::frame::{ColorModel, Matrix, Range, VideoFormat, VideoFrame};

/// For each component, a scaler for the reference and one for the other frame.
type Scalers = [[PlaneScaler; 2]; MAX_COMPONENTS];

/// Keeps what one pair of frames can leave to the next.
#[derive(Default)]
pub(crate) struct Meter {
    scalers: Scalers,
    /// For a second format, where luma or VMAF needs one.
    spare_scalers: Scalers,
    vmaf: Option<VmafSeries>,
}

impl Meter {
    /// Fails if the model cannot be used.
    pub fn new(vmaf: Option<&VmafModel>) -> Result<Self> {
        Ok(Self {
            vmaf: vmaf.map(VmafSeries::new).transpose()?,
            ..Self::default()
        })
    }

    /// The PSNR and SSIM of two frames in host memory, or of the parts that `framing` names. Their
    /// VMAF comes later, from [`take_vmaf`](Self::take_vmaf).
    pub fn measure(
        &mut self,
        reference: &VideoFrame,
        other: &VideoFrame,
        framing: Option<Framing>,
    ) -> Result<Score> {
        let format = reference.format();
        let mut frames = [reference, other].map(FrameSamples::read);
        // PSNR and SSIM of whole frames that are turned alike can be measured as they are stored.
        let are_turned_alike = format.orientation == other.format().orientation;
        if !are_turned_alike || framing.is_some() || self.vmaf.is_some() {
            frames.iter_mut().for_each(FrameSamples::turn_upright);
        }
        if let Some(framing) = framing {
            frames[0].crop(framing.reference);
            frames[1].crop(framing.other);
        }

        let planes = planes_in(format, &frames, &mut self.scalers)?;
        let mut score = score_planes(&planes);
        // The first component of RGB is not luma, so there luma is measured on a grey copy.
        if format.pixels.model() == ColorModel::Rgb {
            let gray = target_like(format, ColorModel::Gray, format.pixels.bits())?;
            score.luma = score_planes(&planes_in(&gray, &frames, &mut self.spare_scalers)?).luma;
        }

        if let Some(vmaf) = &mut self.vmaf {
            match format_for_vmaf(format, other.format())? {
                Some(target) => vmaf.add(&planes_in(&target, &frames, &mut self.spare_scalers)?)?,
                None => vmaf.add(&planes)?,
            }
        }
        Ok(score)
    }

    /// Says that no more pairs will come, so that the last ones' VMAF can be taken.
    pub fn finish(&mut self) -> Result<()> {
        self.vmaf.as_mut().map_or(Ok(()), VmafSeries::finish)
    }

    /// The VMAF of the earliest pair that has not had it, once that is known.
    pub fn take_vmaf(&mut self) -> Option<f64> {
        self.vmaf.as_mut()?.take()
    }

    pub fn has_vmaf(&self) -> bool {
        self.vmaf.is_some()
    }
}

/// Each component of two frames, in the `target` format and the first frame's size.
fn planes_in<'a>(
    target: &VideoFormat,
    [reference, other]: &'a [FrameSamples<'_>; 2],
    scalers: &'a mut Scalers,
) -> Result<Vec<PlanePair<'a>>> {
    let mut planes = Vec::new();
    let components = 0..component_count(target.pixels.model());
    for (component, [reference_scaler, other_scaler]) in components.zip(scalers) {
        let size = reference.size(component);
        planes.push(PlanePair {
            reference: reference.convert(target, component, size, reference_scaler)?,
            other: other.convert(target, component, size, other_scaler)?,
        });
    }
    Ok(planes)
}

/// The first plane counts as luma.
fn score_planes(planes: &[PlanePair<'_>]) -> Score {
    let mut luma = None;
    let mut all_planes = PlaneScore::default();
    let mut total_area = 0.0;
    for pair in planes {
        let plane = measure::score_plane(pair);
        let area = pair.reference.size.area() as f64;
        all_planes.squared_error += area * plane.squared_error;
        all_planes.ssim += area * plane.ssim;
        total_area += area;
        luma.get_or_insert(plane);
    }
    all_planes.squared_error /= total_area;
    all_planes.ssim /= total_area;
    Score {
        frames: 1,
        luma: luma.unwrap_or_default(),
        all_planes,
        vmaf: None,
    }
}

/// The format that VMAF is measured in, unless it is the reference's.
///
/// It has the greater depth of the two. For RGB and grey, it is the luma that FFmpeg would make.
fn format_for_vmaf(reference: &VideoFormat, other: &VideoFormat) -> Result<Option<VideoFormat>> {
    // These are the depths that libvmaf knows.
    let bits = match reference.pixels.bits().max(other.pixels.bits()) {
        ..=8 => 8,
        9..=10 => 10,
        11..=12 => 12,
        _ => 16,
    };
    if reference.pixels.model() != ColorModel::Yuv {
        let mut luma = target_like(reference, ColorModel::Gray, bits)?;
        luma.color.matrix = Matrix::Bt601;
        luma.color.range = Range::Limited;
        return Ok(Some(luma));
    }
    if bits > reference.pixels.bits() {
        return target_like(reference, ColorModel::Yuv, bits).map(Some);
    }
    Ok(None)
}
