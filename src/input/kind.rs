//! The one place where kinds of input are recognised.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::clips::{self, Pause};
use super::deadline::Deadline;
use super::index::StampIndex;
use super::placement::Placement;
use super::reader::InputReader;
use super::sound::SoundPart;
use super::table::TableFile;
use super::table::labels::LabelTimes;
use super::{
    DamageCount, Input, InputInfo, Source, correction, pictures, sound, streams, subtitles, table,
    video,
};
use crate::{Error, Result};

/// Gives `None` for an input of another kind. Fails if the input is of its kind, but has an option
/// that the kind does not take.
type Recogniser = fn(&Request<'_>) -> Result<Option<Box<dyn Kind>>>;

/// The kinds that are known by a name or an option. The first to claim an input gets it.
const KINDS: &[Recogniser] = &[
    pictures::recognise,
    subtitles::recognise,
    table::recognise,
    sound::recognise,
];

/// Decides what kind each input is, with at most a look at it. `stop` will end their reads, once
/// set.
pub(crate) fn recognise_all(
    inputs: &[Input],
    stop: &Arc<AtomicBool>,
) -> Result<Vec<Box<dyn Kind>>> {
    let mut kinds = Vec::new();
    let mut recordings = streams::Recordings::default();
    for (number, input) in inputs.iter().enumerate() {
        let request = Request {
            input,
            number,
            stop,
        };
        if let Some(camera) = clips::recognise(&request)? {
            kinds.push(correction::corrected(camera, &request));
            continue;
        }
        let kind = match recordings.recognise(&request)? {
            Some(_) if input.raw.is_some() => {
                let error = video::raw::not_a_file(&request.source(&input.path));
                return Err(error.with_input(number));
            }
            Some(stream) => stream,
            None => recognise(&request)?,
        };
        kinds.push(correction::corrected(kind, &request));
    }
    Ok(kinds)
}

/// Opens one input outside any session, to be read forwards on the caller's thread.
pub(crate) fn open_alone(input: &Input, threads: usize, stop: &Arc<AtomicBool>) -> Result<Opened> {
    let kind = recognise_all(std::slice::from_ref(input), stop)?.remove(0);
    kind.open(OpenOptions::alone(threads), Deadline::never(&**stop))
}

/// Decides what kind one input is.
pub(crate) fn recognise(request: &Request<'_>) -> Result<Box<dyn Kind>> {
    if request.input.raw.is_some() {
        return video::recognise(request);
    }
    for recogniser in KINDS {
        if let Some(kind) = recogniser(request)? {
            return Ok(kind);
        }
    }
    // FFmpeg knows its formats by their content, so whatever is left is tried as a video.
    video::recognise(request)
}

/// An input whose kind is known, and which is ready to be opened on any thread.
pub(crate) trait Kind: Send {
    /// Whether it decodes pictures. That is slow enough to be given a thread and a share of the
    /// cores.
    fn decodes(&self) -> bool;

    /// Set if FFmpeg can open it by itself. Only such an input can be live, or be lined up by its
    /// sound.
    fn source(&self) -> Option<&Source> {
        None
    }

    /// Opens it, and reads as much as is needed to describe it. Starts no thread.
    fn open(self: Box<Self>, options: OpenOptions, deadline: Deadline<'_>) -> Result<Opened>;
}

/// What a session allows each input, and wants of it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct OpenOptions {
    pub decoder_threads: usize,
    /// For recent frames, so that short seeks back need no decoding.
    pub cache_bytes: usize,
    /// Whether each tensor comes with the rows around it.
    pub traces: bool,
    pub access: Access,
}

impl OpenOptions {
    /// For reading an input through once, outside any session.
    pub fn alone(decoder_threads: usize) -> Self {
        Self {
            decoder_threads,
            cache_bytes: 0,
            traces: false,
            access: Access::Forwards,
        }
    }
}

/// How an input will be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// In order, with a seek now and then.
    Forwards,
    /// Only through [`InputReader::pick`], after all its stamps have been listed.
    Random,
}

/// An open input.
pub(crate) struct Opened {
    pub reader: Box<dyn InputReader>,
    pub details: Details,
}

/// What is known of an open input. Its reader may be busy on another thread, so none of this asks
/// the reader.
#[derive(Clone)]
pub(crate) struct Details {
    pub info: InputInfo,
    pub placement: Placement,
    /// `None` if the input can be read only once.
    pub index: Option<Arc<dyn StampIndex>>,
    /// A video's index by its own stamps, which can be saved.
    pub track_index: Option<video::Index>,
    pub damage: Option<DamageCount>,
    /// The sound of each of its files, with 0 at its first frame.
    pub sounds: Vec<SoundPart>,
    /// Where it does not run between its clips, in order.
    pub pauses: Vec<Pause>,
    /// The shape of what a set takes, if it is a tensor stream.
    pub tensor_shape: Option<Vec<usize>>,
    /// Set if it is labels over time.
    pub labels: Option<Arc<LabelTimes>>,
}

impl Details {
    /// For an input that has none of the optional parts.
    pub fn new(info: InputInfo, placement: Placement) -> Self {
        Self {
            info,
            placement,
            index: None,
            track_index: None,
            damage: None,
            sounds: Vec::new(),
            pauses: Vec::new(),
            tensor_shape: None,
            labels: None,
        }
    }
}

/// One of a session's inputs, as a kind is asked about it.
pub(crate) struct Request<'a> {
    pub input: &'a Input,
    /// Its place among the session's inputs.
    pub number: usize,
    /// Ends every open and read of the input, once set.
    pub stop: &'a Arc<AtomicBool>,
}

impl Request<'_> {
    /// The error for an option that this input cannot take.
    pub fn refusal(&self, cause: &str) -> Error {
        Error::usage(cause)
            .with_path(&self.input.path)
            .with_input(self.number)
    }

    /// What is at `path`, to be read by FFmpeg with this input's options.
    pub fn source(&self, path: &Path) -> Source {
        let input = self.input;
        Source {
            path: path.to_owned(),
            track: input.track,
            rate: input.rate,
            raw: input.raw.clone(),
            corrections: input.corrections.clone(),
            hwaccel: input.hwaccel.clone(),
            device: input.device.unwrap_or(0),
            keeps_device_frames: input.keeps_device_frames,
            live_sound: input.keeps_live_sound.then(Arc::default),
            transport: input.transport,
            trust: input.trust.clone(),
            stop: self.stop.clone(),
            stands_for: None,
            inspection: input.inspection.clone(),
        }
    }

    /// The file at `path`, to be read with this input's options for a time column.
    pub fn table_file(&self, path: &Path) -> TableFile {
        TableFile {
            path: path.to_owned(),
            time_column: self.input.time_column.clone(),
            time_unit: self.input.time_unit,
            date_order: self.input.date_order,
            columns: self.input.columns.clone(),
            rate: self.input.rate,
            is_side_file: false,
            shares_clock: self.input.shares_clock,
            input: self.number,
            inspection: self.input.inspection.clone(),
        }
    }

    /// The file that gives this input's times, if there is one.
    pub fn timestamps(&self) -> Option<TableFile> {
        let path = self.input.timestamps.as_ref()?;
        Some(TableFile {
            columns: None,
            rate: None,
            is_side_file: true,
            ..self.table_file(path)
        })
    }
}
