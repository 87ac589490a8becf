//! Safe types over libvmaf's C interface.

use std::ffi::{CString, c_int};
use std::ops::Range;
use std::path::Path;
use std::{fs, io, ptr, slice};

use serde_json::Value;
use vmaf_head_sys as ffi;

use super::model::{ModelSource, VmafModel, unknown_model};
use crate::metrics::plane::{PlanePair, Samples};
use crate::{Error, ErrorKind, Result};

/// What a model's file must have. libvmaf would take one without them, and crash on it later.
const MODEL_KEYS: [&str; 5] = [
    "model",
    "model_type",
    "norm_type",
    "feature_names",
    "slopes",
];

/// libvmaf halves a picture again and again, and reads out of bounds where too little is left.
const MIN_SIDE: u32 = 40;
/// The same for the feature SpEED, which the models of version 1 have.
const MIN_SIDE_FOR_SPEED: u32 = 320;

/// The error for one of libvmaf's codes, which are those of the system, negated.
fn check(code: c_int, task: &str) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    let cause = io::Error::from_raw_os_error(code.saturating_abs());
    let kind = match cause.kind() {
        io::ErrorKind::OutOfMemory => ErrorKind::OutOfMemory,
        _ => ErrorKind::Model,
    };
    Err(Error::new(kind, format!("libvmaf cannot {task}: {cause}")))
}

pub(super) struct Model {
    raw: *mut ffi::VmafModel,
    has_speed: bool,
}

// SAFETY: the model is owned, and tied to no thread.
unsafe impl Send for Model {}

impl Model {
    pub fn load(wanted: &VmafModel) -> Result<Self> {
        // Only opening a pass silences libvmaf's log, so that comes before all else.
        drop(Pass::open()?);
        let model = match &wanted.0 {
            ModelSource::BuiltIn { version, for_phone } => {
                Self::built_in(version, *for_phone).ok_or_else(|| unknown_model(version))?
            }
            ModelSource::File(path) => Self::read(path).map_err(|error| error.with_path(path))?,
        };
        if Pass::new(&model).is_err() {
            return Err(Error::usage(format!(
                "the VMAF model {wanted} needs features that this libvmaf lacks, such as those in \
                 floating point; choose a model whose features are integer ones"
            )));
        }
        log::debug!("VMAF is scored by the model {wanted}");
        Ok(model)
    }

    /// The shortest side that a picture may have.
    pub fn min_side(&self) -> u32 {
        if self.has_speed {
            MIN_SIDE_FOR_SPEED
        } else {
            MIN_SIDE
        }
    }

    fn built_in(version: &str, for_phone: bool) -> Option<Self> {
        let has_speed = version.starts_with("vmaf_v1");
        let version = CString::new(version).ok()?;
        let mut config = Self::config(for_phone);
        let mut model = Self {
            raw: ptr::null_mut(),
            has_speed,
        };
        // SAFETY: the pointers are valid for the call, and the model that it makes is then owned.
        let code = unsafe { ffi::vmaf_model_load(&mut model.raw, &mut config, version.as_ptr()) };
        (code == 0).then_some(model)
    }

    fn read(path: &Path) -> Result<Self> {
        let unreadable = |error: io::Error| {
            let message = format!("cannot be read as a VMAF model: {error}");
            Error::new(ErrorKind::Input, message).with_source(error)
        };
        let invalid = || {
            let message = "is not a VMAF model; name the JSON file of a single model";
            Error::new(ErrorKind::Input, message)
        };
        let file = io::BufReader::new(fs::File::open(path).map_err(unreadable)?);
        let json: Value = serde_json::from_reader(file).map_err(|_| invalid())?;
        let has_key = |key: &&str| json["model_dict"].get(key).is_some();
        if !MODEL_KEYS.iter().all(has_key) {
            return Err(invalid());
        }

        let features = json["model_dict"]["feature_names"].to_string();
        let has_speed = features.contains("speed");
        let name = CString::new(path.as_os_str().as_encoded_bytes()).map_err(|_| invalid())?;
        let mut config = Self::config(false);
        let mut model = Self {
            raw: ptr::null_mut(),
            has_speed,
        };
        // SAFETY: the pointers are valid for the call, and the model that it makes is then owned.
        let code =
            unsafe { ffi::vmaf_model_load_from_path(&mut model.raw, &mut config, name.as_ptr()) };
        (code == 0).then_some(model).ok_or_else(invalid)
    }

    fn config(for_phone: bool) -> ffi::VmafModelConfig {
        let flags = if for_phone {
            ffi::VmafModelFlags_VMAF_MODEL_FLAG_ENABLE_TRANSFORM
        } else {
            ffi::VmafModelFlags_VMAF_MODEL_FLAGS_DEFAULT
        };
        ffi::VmafModelConfig {
            name: ptr::null(),
            flags: flags.into(),
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: the model is null or our own.
        unsafe { ffi::vmaf_model_destroy(self.raw) };
    }
}

/// One pass of libvmaf over some pairs, on the caller's thread. It must not outlive its model.
pub(super) struct Pass(*mut ffi::VmafContext);

// SAFETY: the context is owned, and has no threads.
unsafe impl Send for Pass {}

impl Pass {
    pub fn new(model: &Model) -> Result<Self> {
        let pass = Self::open()?;
        // SAFETY: both are open.
        let code = unsafe { ffi::vmaf_use_features_from_model(pass.0, model.raw) };
        check(code, "use this model")?;
        Ok(pass)
    }

    fn open() -> Result<Self> {
        let config = ffi::VmafConfiguration {
            log_level: ffi::VmafLogLevel_VMAF_LOG_LEVEL_NONE,
            n_threads: 0,
            n_subsample: 1,
            cpumask: 0,
            gpumask: 0,
        };
        let mut context = ptr::null_mut();
        // SAFETY: the pointer is valid for the call. A context is owned only if that succeeds.
        check(unsafe { ffi::vmaf_init(&mut context, config) }, "start")?;
        Ok(Self(context))
    }

    /// Measures a pair. Pairs are numbered from 0, and all have the same sizes and depth.
    pub fn read(&mut self, planes: &[PlanePair<'_>], number: u32) -> Result<()> {
        let references: Vec<_> = planes.iter().map(|plane| &plane.reference).collect();
        let others: Vec<_> = planes.iter().map(|plane| &plane.other).collect();
        let mut reference = Picture::new(&references)?;
        let mut other = Picture::new(&others)?;
        // SAFETY: the context is open. libvmaf empties the pictures that it takes over.
        let code =
            unsafe { ffi::vmaf_read_pictures(self.0, &mut reference.0, &mut other.0, number) };
        check(code, "measure these pictures by this model")
    }

    /// Ends the pass, and gives the scores of these pairs.
    pub fn scores(self, model: &Model, numbers: Range<u32>) -> Result<Vec<f64>> {
        // SAFETY: the context is open, and null pictures mark the end.
        let code = unsafe { ffi::vmaf_read_pictures(self.0, ptr::null_mut(), ptr::null_mut(), 0) };
        check(code, "finish")?;

        let score_of = |number| {
            let mut score = 0.0;
            // SAFETY: the context and the model are open, and the pointer is valid for the call.
            let code = unsafe { ffi::vmaf_score_at_index(self.0, model.raw, &mut score, number) };
            check(code, "give a score by this model").map(|()| score)
        };
        numbers.map(score_of).collect()
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        // SAFETY: the context is our own.
        unsafe { ffi::vmaf_close(self.0) };
    }
}

struct Picture(ffi::VmafPicture);

impl Picture {
    /// A copy of these planes. Chroma that is absent, or that libvmaf has no format for, is flat.
    fn new(planes: &[&Samples<'_>]) -> Result<Self> {
        let luma = planes[0].size;
        let subsampling = planes.get(1).map(|chroma| {
            let across = luma.width.div_ceil(chroma.size.width);
            [across, luma.height.div_ceil(chroma.size.height)]
        });
        let (format, planes) = match subsampling {
            Some([1, 1]) => (ffi::VmafPixelFormat_VMAF_PIX_FMT_YUV444P, planes),
            Some([2, 1]) => (ffi::VmafPixelFormat_VMAF_PIX_FMT_YUV422P, planes),
            Some([2, 2]) => (ffi::VmafPixelFormat_VMAF_PIX_FMT_YUV420P, planes),
            _ => (ffi::VmafPixelFormat_VMAF_PIX_FMT_YUV420P, &planes[..1]),
        };

        // SAFETY: all zeros is an empty picture.
        let mut picture: ffi::VmafPicture = unsafe { std::mem::zeroed() };
        let bits = planes[0].bits.into();
        // SAFETY: the pointer is valid for the call.
        let code =
            unsafe { ffi::vmaf_picture_alloc(&mut picture, format, bits, luma.width, luma.height) };
        check(code, "hold a picture")?;

        for (index, plane) in planes.iter().enumerate() {
            let stride = picture.stride[index] as usize;
            let length = stride * picture.h[index] as usize;
            // SAFETY: the plane has this many bytes, all zero, and nothing else has it yet.
            let bytes = unsafe { slice::from_raw_parts_mut(picture.data[index].cast(), length) };
            // libvmaf rounds the size of chroma down, so its rows may be a sample shorter.
            let row_bytes = picture.w[index] as usize * plane.sample_bytes();
            for (padded_row, row) in bytes.chunks_mut(stride).zip(plane.rows()) {
                padded_row[..row_bytes].copy_from_slice(&row[..row_bytes]);
            }
        }
        Ok(Self(picture))
    }
}

impl Drop for Picture {
    fn drop(&mut self) {
        // SAFETY: the picture is our own, or has been emptied, which this call allows.
        unsafe { ffi::vmaf_picture_unref(&mut self.0) };
    }
}
