//! What decides whether a GPU is worth using.

use crate::frame::VideoFormat;
use crate::frame::affine::Light;

/// Where a job's frames are and where its result goes, by which `auto` back ends choose.
///
/// Sending a frame to a GPU and fetching the result takes longer than the CPU needs for the whole
/// work. So a GPU is chosen only if one of the two is there already, or the work is heavy.
/// The default is light work from host memory to host memory.
///
/// ```
/// use syncview::Workload;
/// use syncview::render::{Backend, Renderer};
///
/// let renderer = Renderer::open_for(Backend::Auto, &Workload::default())?;
/// assert_eq!(renderer.describe(), "cpu");
/// # Ok::<(), syncview::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workload {
    /// The number of the CUDA device whose card is to do the work. Without one, batches are made
    /// on device 0, and shaders run on the best adapter.
    pub device: Option<usize>,
    /// Whether any of the frames are on a device.
    pub frames_on_device: bool,
    /// Whether the result is wanted on the device.
    pub result_on_device: bool,
    /// Whether any of the frames are HDR or have a wide gamut, which is heavy work to convert.
    pub converts_light: bool,
}

impl Workload {
    /// Takes in an input whose frames have this format.
    pub fn add_format(&mut self, format: &VideoFormat) {
        self.converts_light |= Light::of(format).is_some();
    }

    /// Whether `auto` should try a GPU. It logs why, where `task` is a verb such as "draw".
    pub(crate) fn suits_gpu(&self, task: &str) -> bool {
        let reason = if self.frames_on_device {
            "the frames are on one"
        } else if self.result_on_device {
            "the result is wanted on one"
        } else if self.converts_light {
            "HDR or a wide gamut has to be converted"
        } else {
            log::debug!(
                "auto chooses the CPU to {task}, since the frames and the result are in host memory"
            );
            return false;
        };
        log::debug!("auto prefers a GPU to {task}, since {reason}");
        true
    }
}
