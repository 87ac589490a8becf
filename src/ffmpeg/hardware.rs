//! Decoding and encoding on a GPU or a media engine, through FFmpeg's device contexts.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::{Mutex, PoisonError};
use std::{fmt, ptr};

use ffmpeg_next::{Codec, codec, decoder, frame};

use super::ffi::AVHWDeviceType::{self, AV_HWDEVICE_TYPE_CUDA, AV_HWDEVICE_TYPE_NONE};
use super::{AvError, check, cropping, ffi, fields, nvdec, text};
use crate::cuda::Device;
use crate::{Error, ErrorKind, Result, Setting};

/// What [`Hwaccel::Auto`] tries, in order.
const AUTO_CANDIDATES: [&str; 4] = ["videotoolbox", "d3d11va", "cuda", "vaapi"];

/// What decodes video. Parses from `none`, `auto`, or a device's name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hwaccel {
    /// Software.
    #[default]
    None,
    /// For each input, the first hardware that gives a frame of it, else software.
    Auto,
    /// This hardware or an error. It is FFmpeg's name, such as `cuda` or `vaapi`, and may go on
    /// with a colon and the device, as in `cuda:1` or `vaapi:/dev/dri/renderD129`.
    Named(String),
}

impl std::str::FromStr for Hwaccel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "none" => Ok(Self::None),
            "auto" => Ok(Self::Auto),
            name => {
                device_type(name)?;
                Ok(Self::Named(name.to_owned()))
            }
        }
    }
}

impl fmt::Display for Hwaccel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Auto => "auto",
            Self::Named(name) => name,
        })
    }
}

impl Hwaccel {
    /// The names of the hardware that this FFmpeg was built for, whether or not it is there.
    pub fn names() -> Vec<String> {
        let mut names = Vec::new();
        let mut kind = AV_HWDEVICE_TYPE_NONE;
        loop {
            // SAFETY: this only steps through a static table.
            kind = unsafe { ffi::av_hwdevice_iterate_types(kind) };
            if kind == AV_HWDEVICE_TYPE_NONE {
                return names;
            }
            // SAFETY: a type's name is null or a static C string.
            names.push(unsafe { text(ffi::av_hwdevice_get_type_name(kind)) });
        }
    }

    /// The number of the CUDA device that it names, as `cuda:1` does.
    pub fn device(&self) -> Option<usize> {
        let Self::Named(name) = self else {
            return None;
        };
        name.strip_prefix("cuda:")?.parse().ok()
    }

    /// What to try decoding with, in order. `None` stands for software.
    ///
    /// CUDA takes `cuda_device`, unless the name has a number of its own.
    pub(crate) fn choices(&self, cuda_device: usize) -> Result<Vec<Option<Hardware>>> {
        let open = |name: &str| match device_type(name)? {
            AV_HWDEVICE_TYPE_CUDA => Hardware::on_cuda(name, self.device().unwrap_or(cuda_device)),
            _ => Hardware::open(name),
        };
        match self {
            Self::None => Ok(vec![None]),
            Self::Named(name) => Ok(vec![Some(open(name)?)]),
            Self::Auto => {
                let mut choices = Vec::new();
                for name in AUTO_CANDIDATES {
                    match open(name) {
                        Ok(hardware) => choices.push(Some(hardware)),
                        Err(error) => log::debug!("not decoding with {name}: {error}"),
                    }
                }
                choices.push(None);
                Ok(choices)
            }
        }
    }
}

/// The type of device that a name such as `cuda` or `cuda:1` stands for.
fn device_type(name: &str) -> Result<AVHWDeviceType> {
    let type_name = match name.split(':').next().unwrap_or(name) {
        "d3d11" => "d3d11va",
        type_name => type_name,
    };
    let type_name = CString::new(type_name).unwrap_or_default();

    // SAFETY: the name is a C string, which is looked up in a static table.
    let kind = unsafe { ffi::av_hwdevice_find_type_by_name(type_name.as_ptr()) };
    if kind == AV_HWDEVICE_TYPE_NONE {
        let known = Hwaccel::names().join(", ");
        return Err(Error::usage(format!(
            "{name:?} is no hardware that FFmpeg knows; write auto, none, {known}"
        )));
    }
    Ok(kind)
}

/// An open device.
#[derive(Debug, Clone)]
pub(crate) struct Hardware {
    pub name: String,
    kind: AVHWDeviceType,
    context: DeviceContext,
}

#[derive(Debug, Clone)]
enum DeviceContext {
    /// FFmpeg's own, which all users share. It stays open until the process ends.
    Shared(*mut ffi::AVBufferRef),
    /// Each decoder gets one of its own, on this device.
    Cuda(Device),
}

// SAFETY: a device context may be used from any thread, and this reference to it is only copied.
unsafe impl Send for Hardware {}

impl Hardware {
    fn on_cuda(name: &str, number: usize) -> Result<Self> {
        let device = Device::open(number).map_err(|error| {
            let message =
                format!("no {name} device can be opened: {error}; or choose auto or none");
            Error::new(error.kind(), message).with_source(error)
        })?;
        Ok(Self {
            name: name.to_owned(),
            kind: AV_HWDEVICE_TYPE_CUDA,
            context: DeviceContext::Cuda(device),
        })
    }

    /// The device of this name, which is not CUDA's. Each is tried once, and all later calls get
    /// the same answer.
    pub fn open(name: &str) -> Result<Self> {
        static TRIED: Mutex<BTreeMap<String, Result<Hardware>>> = Mutex::new(BTreeMap::new());

        let kind = device_type(name)?;
        let mut tried = TRIED.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = tried
            .entry(name.to_owned())
            .or_insert_with(|| Self::create(name, kind));
        outcome.clone()
    }

    fn create(name: &str, kind: AVHWDeviceType) -> Result<Self> {
        super::init();
        // Where the name has nothing after a colon, FFmpeg takes its default device of the type.
        let device_name = name
            .split_once(':')
            .and_then(|(_, device_name)| CString::new(device_name).ok());
        let device_name = device_name.as_deref().map_or(ptr::null(), CStr::as_ptr);

        let mut device = ptr::null_mut();
        // SAFETY: the device's name is null or a C string, and the options may be null.
        let code = unsafe {
            ffi::av_hwdevice_ctx_create(&mut device, kind, device_name, ptr::null_mut(), 0)
        };
        check(code).map_err(|error| {
            let message =
                format!("no {name} device can be opened; check its driver, or choose auto or none");
            Error::new(ErrorKind::Gpu, message).with_source(error)
        })?;

        log::debug!("opened the {name} device");
        Ok(Self {
            name: name.to_owned(),
            kind,
            context: DeviceContext::Shared(device),
        })
    }

    /// A decoder for a codec that can use this device.
    pub fn decoder(&self, id: codec::Id) -> Option<Codec> {
        // FFmpeg's first choice may be an outside library that uses no hardware, as it is for AV1.
        // Its own decoder has the codec's name.
        let candidates = [decoder::find(id), decoder::find_by_name(id.name())];
        candidates
            .into_iter()
            .flatten()
            .find(|&codec| self.is_supported_by(codec))
    }

    fn is_supported_by(&self, codec: Codec) -> bool {
        let mut configurations = (0..).map_while(|index| {
            // SAFETY: the result is an entry of a static table, or null after the last.
            unsafe { ffi::avcodec_get_hw_config(codec.as_ptr(), index).as_ref() }
        });
        configurations.any(|configuration| configuration.device_type == self.kind)
    }

    /// A device context, for a codec or a pool to take a reference to.
    pub fn context(&self) -> Result<DeviceReference> {
        match &self.context {
            DeviceContext::Shared(device) => {
                // SAFETY: the device is never closed.
                DeviceReference::owning(unsafe { ffi::av_buffer_ref(*device) })
            }
            DeviceContext::Cuda(device) => nvdec::device_context(device),
        }
    }

    /// The error to end decoding with, if a decoder's failure is the hardware's and not the data's.
    pub fn failure(&self, error: AvError) -> Option<Error> {
        // FFmpeg gives the first where CUDA's driver has refused a call, and the second where that of
        // VA-API or VDPAU has. Other hardware's failures look just like damage.
        const IO_ERROR: AvError = AvError::Other {
            errno: ffmpeg_next::error::EIO,
        };
        if error != AvError::External && error != IO_ERROR {
            return None;
        }

        // FFmpeg does not pass the driver's code on, but a lasting fault shows in any later call.
        if let DeviceContext::Cuda(device) = &self.context
            && let Err(fault) = device.synchronize()
        {
            return Some(fault);
        }
        let message = format!("the {} decoder failed", self.name);
        let failure = Error::new(ErrorKind::Gpu, message).with_source(error);
        Some(failure.with_cure(
            "decode in software, with {} set to none",
            &[Setting::Hwaccel],
        ))
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.context {
            DeviceContext::Shared(_) => f.write_str(&self.name),
            DeviceContext::Cuda(device) => device.fmt(f),
        }
    }
}

/// A reference to one of FFmpeg's device contexts.
pub(crate) struct DeviceReference(*mut ffi::AVBufferRef);

impl DeviceReference {
    /// Takes over a new reference, which is null if FFmpeg could not allocate it.
    pub(super) fn owning(reference: *mut ffi::AVBufferRef) -> Result<Self> {
        if reference.is_null() {
            let message = "FFmpeg has no memory left for a device context";
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        Ok(Self(reference))
    }

    pub(super) fn as_ptr(&self) -> *mut ffi::AVBufferRef {
        self.0
    }
}

impl Drop for DeviceReference {
    fn drop(&mut self) {
        // SAFETY: the reference is ours to give up.
        unsafe { ffi::av_buffer_unref(&mut self.0) };
    }
}

/// The pool of a device's frames that a frame is from, unless it is in host memory.
pub(super) fn pool_of(frame: &frame::Video) -> Option<&ffi::AVHWFramesContext> {
    // SAFETY: the field is null, or a reference that the frame holds.
    let reference = unsafe { fields::of_frame(frame).hw_frames_ctx.as_ref() }?;
    // SAFETY: that reference is always to a frames context.
    Some(unsafe { &*reference.data.cast() })
}

/// Whether a frame's pixels are in a device's memory.
pub(crate) fn is_on_device(frame: &frame::Video) -> bool {
    pool_of(frame).is_some()
}

/// Copies a frame from its device to host memory. It keeps the device's format, such as NV12.
pub(crate) fn download(frame: &frame::Video) -> Result<frame::Video, AvError> {
    let mut copy = frame::Video::empty();
    // SAFETY: both frames are valid, and FFmpeg allocates the empty one's planes.
    check(unsafe { ffi::av_hwframe_transfer_data(copy.as_mut_ptr(), frame.as_ptr(), 0) })?;
    // SAFETY: both frames are valid.
    check(unsafe { ffi::av_frame_copy_props(copy.as_mut_ptr(), frame.as_ptr()) })?;

    // On the device, FFmpeg could not crop the left and the top.
    cropping::apply_noted(&mut copy)?;
    Ok(copy)
}
