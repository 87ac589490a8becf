//! Which model turns VMAF's features into a score.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use crate::error::shown;
use crate::{Error, Result};

/// libvmaf's name for its default model, which is for a 1080p television.
const DEFAULT_VERSION: &str = "vmaf_v0.6.1";
/// The default model with the transform that it holds for a phone's screen.
const PHONE: &str = "phone";
/// Short names, each with libvmaf's name for the model.
const SHORT_NAMES: [(&str, &str); 5] = [
    ("default", DEFAULT_VERSION),
    ("4k", "vmaf_4k_v0.6.1"),
    ("neg", "vmaf_v0.6.1neg"),
    ("4k-neg", "vmaf_4k_v0.6.1neg"),
    (PHONE, DEFAULT_VERSION),
];

/// A model of VMAF.
///
/// It is parsed from `default`, `4k`, `neg`, `4k-neg` or `phone`, from libvmaf's name for a model
/// that it has built in, such as `vmaf_v0.6.1neg`, or from a path that ends in `.json`.
///
/// ```
/// use syncview::metrics::VmafModel;
///
/// assert_eq!("default".parse(), Ok(VmafModel::default()));
/// assert_eq!("mine.json".parse(), Ok(VmafModel::file("mine.json")));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VmafModel(pub(super) ModelSource);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum ModelSource {
    BuiltIn { version: String, for_phone: bool },
    File(PathBuf),
}

impl VmafModel {
    /// A model in libvmaf's JSON.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(ModelSource::File(path.into()))
    }

    fn built_in(version: &str, for_phone: bool) -> Self {
        let version = version.to_owned();
        Self(ModelSource::BuiltIn { version, for_phone })
    }
}

impl Default for VmafModel {
    fn default() -> Self {
        Self::built_in(DEFAULT_VERSION, false)
    }
}

impl FromStr for VmafModel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lowercase = text.to_lowercase();
        if let Some((name, version)) = SHORT_NAMES.iter().find(|(name, _)| *name == lowercase) {
            return Ok(Self::built_in(version, *name == PHONE));
        }
        if lowercase.ends_with(".json") || text.contains('/') {
            return Ok(Self::file(text));
        }
        if text.starts_with("vmaf_") {
            return Ok(Self::built_in(text, false));
        }
        Err(unknown_model(text))
    }
}

impl fmt::Display for VmafModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            ModelSource::BuiltIn { for_phone, .. } if *for_phone => f.pad(PHONE),
            ModelSource::BuiltIn { version, .. } => f.pad(version),
            ModelSource::File(path) => f.pad(&shown(path)),
        }
    }
}

pub(super) fn unknown_model(text: &str) -> Error {
    let names = SHORT_NAMES.map(|(name, _)| name).join(", ");
    Error::usage(format!(
        "{text:?} is not a VMAF model; write one of {names}, or name a .json file"
    ))
}
