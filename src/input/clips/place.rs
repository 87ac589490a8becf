//! Where a clip goes among the others of its camera.

use std::path::PathBuf;

use crate::{InputInfo, Time};

/// Where a clip goes on its camera's own clock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClipPlace {
    /// Where the clip before it ends.
    #[default]
    Next,
    /// This long after the camera's first frame. One that is put within half a frame or 20 ms of
    /// the end of another follows on directly.
    At(Time),
    /// Nowhere. It is not read.
    LeftOut,
}

/// One of the files of a camera that has several.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ClipInfo {
    /// Its file.
    pub path: PathBuf,
    /// What would put it where it is.
    pub place: ClipPlace,
    /// How long after the camera's first frame it begins, unless it is left out.
    pub start: Option<Time>,
    /// How long it lasts; zero if it is left out.
    pub duration: Time,
    /// The number that its first frame has in the camera.
    pub first_frame: u64,
    /// What is known of it as an input by itself, unless it is left out.
    pub(crate) info: Option<Box<InputInfo>>,
}
