//! Several files as one camera: the chapters of one recording, or clips with pauses between them.
//!
//! Each clip is an input of its own, of any kind that gives video or sound. A [`Chain`] knows where
//! each begins, and its reader has one of them open at a time.

mod chain;
mod folder;
mod place;
mod reader;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use self::chain::Chain;
pub(crate) use self::chain::Pause;
pub(crate) use self::folder::{clips_in, would_join};
pub use self::place::{ClipInfo, ClipPlace};
use self::reader::ChainReader;
use super::Input;
use super::correction::Corrections;
use super::deadline::Deadline;
use super::kind::{Kind, OpenOptions, Opened, Request};
use crate::Result;

/// The most files of one camera.
const MAX_CLIPS: usize = 10_000;

impl Input {
    /// Adds a further file of the same camera or recorder, or a folder of them.
    ///
    /// It follows on directly, unless it is [placed](Self::place) or the session is
    /// [aligned](crate::SessionBuilder::align). Frame numbers count on.
    #[must_use]
    pub fn append(mut self, file: impl Into<PathBuf>) -> Self {
        self.appended.push(file.into());
        self
    }

    /// Says where one of its [clips](Self::clips) goes. They are numbered from 0.
    #[must_use]
    pub fn place(mut self, clip: usize, place: ClipPlace) -> Self {
        self.places.insert(clip, place);
        self
    }

    /// Its files in order, if it is a folder of videos or has files [appended](Self::append). Any
    /// other input has none.
    pub fn clips(&self) -> Vec<PathBuf> {
        let own = clips_in(&self.path);
        if own.is_empty() && self.appended.is_empty() {
            return Vec::new();
        }
        let or_itself = |clips: Vec<PathBuf>, path: &PathBuf| match clips.is_empty() {
            true => vec![path.clone()],
            false => clips,
        };
        let mut clips = or_itself(own, &self.path);
        for path in &self.appended {
            clips.extend(or_itself(clips_in(path), path));
        }
        clips
    }

    /// One of its clips as an input by itself, with the same options.
    pub(crate) fn clip(&self, path: PathBuf) -> Self {
        Self {
            path,
            appended: Vec::new(),
            places: Default::default(),
            saved_track: None,
            ..self.clone()
        }
    }
}

/// Claims a folder of videos or of sound, and any input that has files appended.
pub(crate) fn recognise(request: &Request<'_>) -> Result<Option<Box<dyn Kind>>> {
    let input = request.input;
    let paths = input.clips();
    if let Some((clip, _)) = input.places.range(paths.len()..).next() {
        return Err(request.refusal(&match paths.len() {
            0 => "is a single file, so it has no clips to place; give it an offset".to_owned(),
            count => format!("has no clip {clip}; they are numbered 0 to {}", count - 1),
        }));
    }
    if paths.is_empty() {
        return Ok(None);
    }
    if paths.len() > MAX_CLIPS {
        let cause = format!("has more than {MAX_CLIPS} clips; take some of them at a time");
        return Err(request.refusal(&cause));
    }
    if input.timestamps.is_some() {
        return Err(request.refusal("is several files, so it takes no timestamps; leave those out"));
    }

    let mut camera = input.clone();
    // These are applied to the camera as a whole.
    camera.corrections = Corrections::default();
    Ok(Some(Box::new(Clips {
        camera,
        paths,
        stop: request.stop.clone(),
    })))
}

struct Clips {
    camera: Input,
    paths: Vec<PathBuf>,
    stop: Arc<AtomicBool>,
}

impl Kind for Clips {
    fn decodes(&self) -> bool {
        true
    }

    fn open(self: Box<Self>, options: OpenOptions, deadline: Deadline<'_>) -> Result<Opened> {
        let chain = Arc::new(Chain::open(&self.camera, self.paths, self.stop, deadline)?);
        let details = chain.details();
        let reader = ChainReader::new(chain, options, details.damage.clone().unwrap_or_default());
        Ok(Opened {
            reader: Box::new(reader),
            details,
        })
    }
}
