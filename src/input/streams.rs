//! Inputs that are streams of a recording, named as in `run.mcap#/cam/left`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::collection::{self, Collection};
use super::kind::{Kind, Request};
use super::location::file_of_track;
use crate::Result;

/// Splits `run.mcap#/cam/left` into a path that exists and what follows its `#`.
///
/// Either part may hold a `#`. The longest path wins, so a file with the whole name is not split.
pub(crate) fn split(name: &Path) -> Option<(&Path, &str)> {
    let bytes = name.as_os_str().as_bytes();
    if !bytes.contains(&b'#') || name.exists() {
        return None;
    }
    let mut marks = (0..bytes.len()).rev().filter(|&at| bytes[at] == b'#');
    marks.find_map(|at| {
        let path = Path::new(OsStr::from_bytes(&bytes[..at]));
        let stream = std::str::from_utf8(&bytes[at + 1..]).ok()?;
        path.exists().then_some((path, stream))
    })
}

/// An input's name that points at a recording, or into one.
struct Address<'a> {
    /// What follows `#`.
    stream: Option<&'a str>,
    collection: Box<dyn Collection>,
}

impl<'a> Address<'a> {
    fn of(name: &'a Path) -> Result<Option<Self>> {
        let (path, stream) = match split(name) {
            Some((path, stream)) => (path, Some(stream)),
            None => (name, None),
        };
        // A look at the start of a pipe would use that up.
        if !path.is_file() && !path.is_dir() {
            return Ok(None);
        }
        let Some(collection) = collection::open(path)? else {
            return Ok(None);
        };

        // A video with telemetry still has its sound and subtitles.
        if file_of_track(name).is_some() {
            let streams = collection.streams()?;
            if !streams.iter().any(|it| Some(it.name.as_str()) == stream) {
                return Ok(None);
            }
        }
        Ok(Some(Self { stream, collection }))
    }
}

/// Claims a name that stands for one stream of a recording.
pub(crate) fn recognise(request: &Request<'_>) -> Result<Option<Box<dyn Kind>>> {
    if request.input.pushed.is_some() {
        return Ok(None);
    }
    let Some(address) = Address::of(&request.input.path)? else {
        return Ok(None);
    };
    match address.collection.select(address.stream)?.as_slice() {
        [] => Ok(None),
        [stream] => address.collection.kind(stream, request).map(Some),
        several => Err(request.refusal(&format!(
            "stands for several streams; name one of {}",
            several.join(", ")
        ))),
    }
}
