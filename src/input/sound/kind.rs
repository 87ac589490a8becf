//! Sound as a kind of input: one that is heard, or a tensor stream of which each set takes a
//! window.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::samples::Samples;
use super::ticks::{TickReader, Ticks};
use super::windows::Windows;
use super::{FileSound, SoundPart};
use crate::error::without_password;
use crate::input::deadline::Deadline;
use crate::input::inspection::Inspection;
use crate::input::kind::{Details, Kind, OpenOptions, Opened, Request};
use crate::input::location::{Location, file_of_sound};
use crate::input::placement::Placement;
use crate::input::reader::{Content, InputReader};
use crate::input::table::{MAX_VALUES, Sampling, TableFile, TableInfo, explain_if_table};
use crate::input::video::container::Container;
use crate::input::{Hwaccel, InputInfo, Reader, Source, TrackKind};
use crate::{Error, Result, Setting, Time, ValueType};

/// Claims a name that ends in `#sound`, and any file that is to be sampled and is no table.
///
/// Any other file of sound is first tried as a video.
pub(crate) fn recognise(request: &Request<'_>) -> Result<Option<Box<dyn Kind>>> {
    let input = request.input;
    let named_file = file_of_sound(&input.path);
    let is_sampled_file = input.sampling != Sampling::Hold && input.path.is_file();
    if named_file.is_none() && !is_sampled_file {
        return Ok(None);
    }

    let file = named_file.as_ref().unwrap_or(&input.path);
    Ok(Some(Box::new(Sound::new(request, file))))
}

/// Adds to an error about sound the way to read it.
pub(crate) fn with_window_cure(error: Error) -> Error {
    let cure = "give each set a window of its samples with {}, as in window:1600";
    error.with_cure(cure, &[Setting::Sampling])
}

pub(crate) struct Sound {
    /// As it was given, with any `#sound`.
    name: PathBuf,
    source: Source,
    /// The sound track to read, unless it is the default one.
    track: Option<usize>,
    sampling: Sampling,
    may_have_video: bool,
    has_table_options: bool,
    /// The same file, in case it turns out to be a table.
    as_table: TableFile,
}

/// What a file's headers say.
struct Contents {
    sound_track: usize,
    has_video: bool,
}

impl Sound {
    /// The sound of the `file` that a request names.
    pub fn new(request: &Request<'_>, file: &Path) -> Self {
        let input = request.input;
        let has_table_options = input.columns.is_some()
            || input.rate.is_some()
            || input.timestamps.is_some()
            || input.time_unit.is_some()
            || input.date_order.is_some();
        Self {
            name: without_password(&input.path),
            // Only the first picture is decoded, for its time.
            source: Source {
                track: None,
                rate: None,
                hwaccel: Hwaccel::None,
                ..request.source(file)
            },
            track: input.track,
            sampling: input.sampling,
            may_have_video: file != input.path,
            has_table_options,
            as_table: request.table_file(file),
        }
    }

    /// Whether it is a file that has sound and no video.
    pub fn is_all_there_is(&self) -> bool {
        let has_only_sound = |file: Container| {
            let has = |kind| file.default_track(kind).is_some();
            has(TrackKind::Audio) && !has(TrackKind::Video)
        };
        let is_file = matches!(Location::of(&self.source), Ok(Location::File { .. }));
        is_file
            && self.source.raw.is_none()
            && Container::open(&self.source).is_ok_and(has_only_sound)
    }

    fn contents(&self) -> Result<Contents> {
        let source = &self.source;
        let once_only = "is a pipe or is live, so its sound cannot be read; save it to a file";
        if !Location::of(source)?.can_reopen() {
            return Err(source.usage_error(once_only));
        }
        let container = Container::open(source)?;
        if container.location.is_web() && !container.is_remote_file() {
            return Err(source.usage_error(once_only));
        }

        let has_video = container.default_track(TrackKind::Video).is_some();
        let default_track = container.default_track(TrackKind::Audio);
        if has_video && !self.may_have_video {
            let cause = "is a video, and only tensor streams are sampled";
            return Err(source.usage_error(match default_track {
                Some(_) => format!("{cause}; add #sound to its name for its sound"),
                None => cause.to_owned(),
            }));
        }
        let Some(default_track) = default_track else {
            return Err(source.error("has no sound; name a file that has"));
        };

        let sound_track = self.track.unwrap_or(default_track);
        let kind = container.tracks().get(sound_track).map(|track| track.kind);
        if kind != Some(TrackKind::Audio) {
            return Err(source.usage_error(format!(
                "has no sound track {sound_track}; choose another, such as {default_track}"
            )));
        }
        Ok(Contents {
            sound_track,
            has_video,
        })
    }

    /// How many samples a set takes, unless it is only heard. Fails if the options do not suit
    /// sound.
    fn window_length(&self) -> Result<Option<usize>> {
        if self.has_table_options {
            let cause = "is sound, so it takes no rate, timestamps, time unit, date order or \
                         columns; leave those out";
            return Err(self.source.usage_error(cause));
        }
        match self.sampling {
            Sampling::Hold => Ok(None),
            Sampling::Window(length @ 1..) => Ok(Some(length)),
            _ => {
                let error = Error::usage("is sound, which has no rows to sample");
                Err(with_window_cure(error.with_path(&self.name)))
            }
        }
    }
}

impl Kind for Sound {
    fn decodes(&self) -> bool {
        false
    }

    /// An address has none, since it would be tried as a live video.
    fn source(&self) -> Option<&Source> {
        self.source.path.is_file().then_some(&self.source)
    }

    fn open(self: Box<Self>, _: OpenOptions, deadline: Deadline<'_>) -> Result<Opened> {
        let explain = |error| explain_if_table(&self.as_table, error);
        let contents = self.contents().map_err(explain)?;
        let length = self.window_length()?;

        let first_picture = if contents.has_video {
            // What a check would learn of the pictures is nothing to do with the sound.
            let mut pictures = self.source.clone();
            pictures.inspection = Inspection::default();
            Some(Reader::open(&pictures, 1, 0)?.1.first_pts)
        } else {
            None
        };
        let origin = first_picture.unwrap_or(Time::ZERO);
        let track = FileSound::new(&self.source, contents.sound_track, origin);
        let samples = Samples::open(track, deadline)?;
        let format = samples.format();
        let max_length = MAX_VALUES / format.channels;
        if length > Some(max_length) {
            let cause = format!("cannot give a window of more than {max_length} samples");
            return Err(with_window_cure(self.source.usage_error(cause)));
        }

        // Beginning with the first picture keeps the sound in its place against that.
        let span = samples.span();
        let first_position = first_picture.map_or(span.start, |_| 0);
        let first_pts = origin + format.time_of(first_position);
        let duration = format.time_of(span.end.saturating_sub(first_position));
        let ticks = Ticks::new(first_pts, duration);
        log::debug!(
            "{}: its sound lasts {duration} from {first_pts}, and a set takes {length:?} samples",
            self.source.name()
        );

        let table = TableInfo {
            shape: vec![format.channels],
            clock: format!("{} samples a second", format.rate),
            single_precision: true,
            value_type: ValueType::F32,
            ..TableInfo::default()
        };
        let info = InputInfo {
            path: self.name,
            label: None,
            clips: Vec::new(),
            video: None,
            table: length.map(|_| table),
            sound: length.is_none().then_some(contents.sound_track),
            rate: Ticks::rate(),
            variable_rate: false,
            still: false,
            live: false,
            first_pts,
            stated_duration: Some(duration),
        };
        let mut details = Details::new(info, Placement::in_nanoseconds(first_pts));
        details.index = Some(Arc::new(ticks));
        let reader: Box<dyn InputReader> = if let Some(length) = length {
            details.tensor_shape = Some(vec![length, format.channels]);
            Box::new(Windows::new(samples, first_position, ticks, length))
        } else {
            let part = SoundPart::of_file(&self.source, contents.sound_track, first_pts, duration);
            details.sounds.push(part);
            Box::new(TickReader::new(ticks, Content::Sound))
        };
        Ok(Opened { reader, details })
    }
}
