//! Inputs that are streams of a recording, named as in `run.mcap#/cam/left`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::collection::{self, Collection};
use super::kind::{Kind, Request};
use super::location::file_of_track;
use super::{Input, StreamInfo};
use crate::Result;
use crate::error::shown;

/// Splits `run.mcap#/cam/left` into a path that exists and what follows its `#`.
///
/// Either part may hold a `#`. The longest path wins, so a file with the whole name is not split.
pub(crate) fn split(name: &Path) -> Option<(&Path, &str)> {
    let bytes = name.as_os_str().as_encoded_bytes();
    if !bytes.contains(&b'#') || name.exists() {
        return None;
    }
    let mut marks = (0..bytes.len()).rev().filter(|&at| bytes[at] == b'#');
    marks.find_map(|at| {
        let path = path_of(&bytes[..at])?;
        let stream = str::from_utf8(&bytes[at + 1..]).ok()?;
        path.exists().then_some((path, stream))
    })
}

#[cfg(unix)]
fn path_of(bytes: &[u8]) -> Option<&Path> {
    use std::os::unix::ffi::OsStrExt;
    Some(Path::new(std::ffi::OsStr::from_bytes(bytes)))
}

#[cfg(not(unix))]
fn path_of(bytes: &[u8]) -> Option<&Path> {
    str::from_utf8(bytes).ok().map(Path::new)
}

/// The name of a recording's stream.
pub(crate) fn join(recording: &Path, stream: &str) -> PathBuf {
    let mut name = recording.as_os_str().to_owned();
    name.push("#");
    name.push(stream);
    name.into()
}

/// An input's name without the folders that its file is in.
pub(crate) fn without_folders(name: &Path) -> String {
    if let Some((recording, stream)) = split(name) {
        return format!("{}#{stream}", without_folders(recording));
    }
    let own_name = name.file_name().unwrap_or(name.as_os_str());
    own_name.to_string_lossy().into_owned()
}

/// An input's name that points at a recording, or into one.
pub(crate) struct Address<'a> {
    pub recording: &'a Path,
    /// What follows `#`.
    pub stream: Option<&'a str>,
    pub collection: Box<dyn Collection>,
}

impl<'a> Address<'a> {
    fn of(name: &'a Path) -> Result<Option<Self>> {
        let (recording, stream) = match split(name) {
            Some((recording, stream)) => (recording, Some(stream)),
            None => (name, None),
        };
        // A look at the start of a pipe would use that up.
        if !recording.is_file() && !recording.is_dir() {
            return Ok(None);
        }
        let Some(collection) = collection::open(recording)? else {
            return Ok(None);
        };

        // A video with telemetry still has its sound and subtitles, even if that is damaged.
        if file_of_track(name).is_some() {
            let streams = collection.streams().unwrap_or_default();
            if !streams.iter().any(|it| Some(it.name.as_str()) == stream) {
                return Ok(None);
            }
        }
        Ok(Some(Self {
            recording,
            stream,
            collection,
        }))
    }

    /// `None` also for a recording that cannot be opened. Opening it as an input says why.
    pub fn if_readable(name: &'a Path) -> Option<Self> {
        Self::of(name).ok().flatten()
    }

    /// The streams that the name stands for.
    pub fn selected(&self) -> Result<Vec<String>> {
        self.collection.select(self.stream)
    }

    /// The files that are read for it.
    pub fn files(&self) -> Vec<PathBuf> {
        self.collection.files(self.stream)
    }

    /// Which of the recording's clocks it is on.
    pub fn clock_name(&self) -> String {
        self.collection.clock_name(self.stream.unwrap_or_default())
    }

    /// The stream of this name and those under it, or all for a bare path.
    pub fn streams(&self) -> Result<Vec<StreamInfo>> {
        let mut streams = self.collection.streams()?;
        if let Some(name) = self.stream {
            let prefix = format!("{}/", name.trim_end_matches('/'));
            // A format may know a stream by more than one spelling.
            let selected = self.selected().unwrap_or_default();
            streams.retain(|it| {
                it.name == name || it.name.starts_with(&prefix) || selected.contains(&it.name)
            });
        }
        Ok(streams)
    }
}

impl Input {
    /// The streams of the recording that this names, in the order of their names. After a `#`, only
    /// the stream of that name and those under it. Any other input has none.
    ///
    /// ```no_run
    /// for stream in syncview::Input::new("run.mcap").streams()? {
    ///     println!("run.mcap#{} has {} of {}", stream.name, stream.count, stream.type_name);
    /// }
    /// # Ok::<(), syncview::Error>(())
    /// ```
    pub fn streams(&self) -> Result<Vec<StreamInfo>> {
        match Address::of(&self.path)? {
            Some(address) if self.pushed.is_none() => address.streams(),
            _ => Ok(Vec::new()),
        }
    }

    /// The inputs that this stands for, each with its options: all cameras of a bare `run.mcap` or
    /// of `dataset#3`.
    ///
    /// Any other input stands for itself. So does a recording that has no camera or cannot be
    /// read, which opening it then reports.
    pub fn expand(self) -> Vec<Self> {
        let address = Address::if_readable(&self.path).filter(|_| self.pushed.is_none());
        let may_be_several =
            |it: &Address<'_>| it.stream.is_none() || !it.collection.names_single_streams();
        let Some(address) = address.filter(may_be_several) else {
            return vec![self];
        };
        let streams = address.selected().unwrap_or_default();
        if streams.is_empty() {
            return vec![self];
        }
        log::debug!("{} stands for {streams:?}", shown(&self.path));
        let input_of = |stream: &String| Self {
            path: join(address.recording, stream),
            ..self.clone()
        };
        streams.iter().map(input_of).collect()
    }
}

/// The recordings that a session's inputs name. Streams that come from one collection can share
/// the work of reading it.
#[derive(Default)]
pub(crate) struct Recordings(HashMap<PathBuf, Box<dyn Collection>>);

impl Recordings {
    /// Claims a name that stands for one stream of a recording.
    pub fn recognise(&mut self, request: &Request<'_>) -> Result<Option<Box<dyn Kind>>> {
        if request.input.pushed.is_some() {
            return Ok(None);
        }
        let claimed = self.claim(request);
        claimed.map_err(|error| error.with_input(request.number))
    }

    fn claim(&mut self, request: &Request<'_>) -> Result<Option<Box<dyn Kind>>> {
        let Some(address) = Address::of(&request.input.path)? else {
            return Ok(None);
        };
        let known = self.0.entry(address.recording.to_owned());
        let collection = known.or_insert(address.collection);
        match collection.select(address.stream)?.as_slice() {
            [] => Ok(None),
            [stream] => collection.kind(stream, request).map(Some),
            several => Err(request.refusal(&format!(
                "stands for several streams; name one of {}",
                several.join(", ")
            ))),
        }
    }
}
