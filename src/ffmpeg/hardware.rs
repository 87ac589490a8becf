//! Decoding and encoding on a GPU or a media engine, through FFmpeg's device contexts.

use std::ffi::CString;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use ffmpeg_next::{Codec, codec, decoder, frame};

use crate::ffmpeg::{self, AvError, ffi};
use crate::{Error, ErrorKind, Result};

/// What `auto` tries, in order.
const AUTOMATIC: [&str; 4] = ["videotoolbox", "d3d11va", "cuda", "vaapi"];

/// What decodes video. Parses from `none`, `auto`, or a device's name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hwaccel {
    /// Software.
    #[default]
    None,
    /// For each input, the first hardware that gives a frame of it, else software.
    Auto,
    /// This hardware or an error. It is FFmpeg's name, such as `cuda` or `vaapi`, and may go on with a colon and the
    /// device, as in `cuda:1` or `vaapi:/dev/dri/renderD129`.
    Named(String),
}

impl std::str::FromStr for Hwaccel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "none" => Ok(Self::None),
            "auto" => Ok(Self::Auto),
            name => kind_of(name).map(|_| Self::Named(name.to_owned())),
        }
    }
}

impl std::fmt::Display for Hwaccel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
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
        const NONE: ffi::AVHWDeviceType = ffi::AVHWDeviceType::AV_HWDEVICE_TYPE_NONE;
        let kinds = std::iter::successors(Some(NONE), |&kind| {
            // SAFETY: lookups in static tables.
            Some(unsafe { ffi::av_hwdevice_iterate_types(kind) })
        });
        // SAFETY: as above.
        kinds
            .skip(1)
            .take_while(|&kind| kind != NONE)
            .map(|kind| unsafe { ffmpeg::text(ffi::av_hwdevice_get_type_name(kind)) })
            .collect()
    }

    /// What to try, in order; `None` is software.
    pub(crate) fn choices(&self) -> Result<Vec<Option<Hardware>>> {
        match self {
            Self::None => Ok(vec![None]),
            Self::Auto => Ok(AUTOMATIC
                .iter()
                .filter_map(|name| Hardware::open(name).ok())
                .map(Some)
                .chain([None])
                .collect()),
            Self::Named(name) => Ok(vec![Some(Hardware::open(name)?)]),
        }
    }
}

fn kind_of(name: &str) -> Result<ffi::AVHWDeviceType> {
    let kind = name.split(':').next().unwrap_or(name);
    let kind = CString::new(if kind == "d3d11" { "d3d11va" } else { kind }).unwrap_or_default();
    // SAFETY: a lookup in a static table.
    match unsafe { ffi::av_hwdevice_find_type_by_name(kind.as_ptr()) } {
        ffi::AVHWDeviceType::AV_HWDEVICE_TYPE_NONE => Err(Error::usage(format!(
            "{name:?} is no hardware that FFmpeg knows; write auto, none, {}",
            Hwaccel::names().join(", ")
        ))),
        kind => Ok(kind),
    }
}

/// A device, which stays open until the process ends.
#[derive(Debug, Clone)]
pub(crate) struct Hardware {
    pub name: String,
    kind: ffi::AVHWDeviceType,
    device: *mut ffi::AVBufferRef,
}

// SAFETY: a device context may be used from any thread, and this reference to it is only ever copied.
unsafe impl Send for Hardware {}

impl Hardware {
    pub fn open(name: &str) -> Result<Self> {
        static OPENED: Mutex<Vec<(String, Result<Hardware>)>> = Mutex::new(Vec::new());
        let (kind, mut opened) = (
            kind_of(name)?,
            OPENED.lock().unwrap_or_else(PoisonError::into_inner),
        );
        if let Some((_, known)) = opened.iter().find(|(own, _)| own == name) {
            return known.clone();
        }
        ffmpeg::init();
        let (which, mut device) = (
            name.split_once(':')
                .and_then(|(_, which)| CString::new(which).ok()),
            ptr::null_mut(),
        );
        let which = which.as_deref().map_or(ptr::null(), |which| which.as_ptr());
        // SAFETY: the device's name is null or a C string.
        let created = ffmpeg::check(unsafe {
            ffi::av_hwdevice_ctx_create(&mut device, kind, which, ptr::null_mut(), 0)
        });
        let cause =
            format!("no {name} device can be opened; check its driver, or choose auto or none");
        let hardware = created
            .map(|()| Self {
                name: name.to_owned(),
                kind,
                device,
            })
            .or(Err(Error::new(ErrorKind::Gpu, cause)));
        opened.push_mut((name.to_owned(), hardware)).1.clone()
    }

    /// A decoder of a codec that can use it. FFmpeg's first choice may be one that cannot, as for AV1.
    pub fn decoder(&self, id: codec::Id) -> Option<Codec> {
        let configs = |codec: Codec| {
            // SAFETY: a lookup in a static table.
            (0..).map_while(move |n| unsafe {
                ffi::avcodec_get_hw_config(codec.as_ptr(), n).as_ref()
            })
        };
        let can_use = |codec: &Codec| configs(*codec).any(|config| config.device_type == self.kind);
        [decoder::find(id), decoder::find_by_name(id.name())]
            .into_iter()
            .flatten()
            .find(can_use)
    }

    /// A new reference to the device, for a context to own.
    pub fn share(&self) -> *mut ffi::AVBufferRef {
        // SAFETY: the device is never closed.
        unsafe { ffi::av_buffer_ref(self.device) }
    }
}

/// A frame that is on a device in host memory, in the device's own format, such as NV12 or P010.
pub(crate) fn download(frame: &frame::Video) -> Result<frame::Video, AvError> {
    let mut copy = frame::Video::empty();
    // SAFETY: both frames are valid, and FFmpeg allocates the empty one's planes.
    unsafe {
        ffmpeg::check(ffi::av_hwframe_transfer_data(
            copy.as_mut_ptr(),
            frame.as_ptr(),
            0,
        ))?;
        ffmpeg::check(ffi::av_frame_copy_props(copy.as_mut_ptr(), frame.as_ptr()))?;
    }
    Ok(copy)
}

pub(crate) fn is_on_device(frame: &frame::Video) -> bool {
    !crate::input::video::pixels::raw(frame)
        .hw_frames_ctx
        .is_null()
}
