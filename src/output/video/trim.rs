//! A file for each input, all beginning at one instant and equally long.

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use super::wave::WaveFile;
use super::{Exporter, ExporterBuilder, FileType};
use crate::input::streams;
use crate::output::errors::create_error;
use crate::output::set_list::CsvLines;
use crate::{Destination, Error, ErrorKind, FrameSet, InputInfo, Result, Session, Setting, Time};

/// File systems take 255 bytes, and a name also has a number and an extension.
const MAX_NAME_BYTES: usize = 200;

/// Writes each of a session's inputs into a file of its own, in which frame `k` is that of the
/// session's `k`th set.
///
/// A video keeps its size and its sound, sound alone becomes a WAV file, and a table becomes CSV
/// with a row for each set. For files that only cover what all inputs share, give the session the
/// [span](crate::sync::Span::Overlap) of their overlap.
#[derive(Debug, Clone)]
#[must_use]
pub struct Trim {
    folder: PathBuf,
    overwrite: bool,
    video: ExporterBuilder,
}

/// What a [`Trim`] has written.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trimmed {
    /// One for each input.
    pub files: Vec<PathBuf>,
    /// The sets in each.
    pub sets: u64,
    /// Where they begin on the timeline.
    pub start: Time,
}

impl Trim {
    /// Into this folder, which is made if it is not there.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            overwrite: false,
            video: Exporter::builder(),
        }
    }

    /// Replaces files that exist, unless they are inputs.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// Takes the videos' encoder and its settings from an export's.
    pub fn video(mut self, settings: ExporterBuilder) -> Self {
        self.video = settings;
        self
    }

    /// Writes the session's remaining sets, and gives `on_progress` the time of each. No file that
    /// one of `inputs` reads is replaced.
    ///
    /// The files get their names together, once all are whole. A failure or an interruption leaves
    /// none.
    pub fn write(
        &self,
        session: &mut Session,
        inputs: &[&Path],
        on_progress: impl FnMut(Time),
    ) -> Result<Trimmed> {
        if session.is_live() {
            return Err(Error::usage(
                "live inputs cannot be trimmed; record them first",
            ));
        }
        let is_new = !self.folder.exists();
        std::fs::create_dir_all(&self.folder).map_err(|error| create_error(&self.folder, error))?;
        let outcome = self.write_files(session, inputs, on_progress);
        if outcome.is_err() && is_new {
            // This fails if something else has been put there meanwhile, which has to stay.
            let _ = std::fs::remove_dir(&self.folder);
        }
        outcome
    }

    fn write_files(
        &self,
        session: &mut Session,
        inputs: &[&Path],
        mut on_progress: impl FnMut(Time),
    ) -> Result<Trimmed> {
        let mut paths = Vec::new();
        let mut files = Vec::new();
        for (input, info) in session.inputs().enumerate() {
            let path = self.folder.join(self.file_name(input, info));
            let destination = Destination::new(&path, self.overwrite, inputs.iter().copied())?;
            files.push(self.open_file(session, input, info, destination)?);
            paths.push(path);
        }

        let interval = session.rules().cadence.rate().interval();
        let mut first_time = None;
        let mut sets = 0;
        while let Some(set) = session.next().transpose()? {
            let start = *first_time.get_or_insert(set.time);
            for file in &mut files {
                file.add(&set, sets == 0, set.time - start + interval)?;
            }
            sets += 1;
            on_progress(set.time);
        }
        let Some(start) = first_time else {
            let error = Error::new(
                ErrorKind::Input,
                "the inputs never all run at the same time",
            );
            let settings = &[Setting::Offset, Setting::Start, Setting::Duration];
            return Err(error.with_cure(
                "check {}, and that {} and {} cover some of their overlap",
                settings,
            ));
        };

        let closed = files.into_iter().map(InputFile::close);
        for destination in closed.collect::<Result<Vec<_>>>()? {
            destination.finish()?;
        }
        Ok(Trimmed {
            files: paths,
            sets,
            start,
        })
    }

    /// `<N>-<name>`, with the input's own extension if that is a type that can be written.
    fn file_name(&self, input: usize, info: &InputInfo) -> OsString {
        let own_name = streams::without_folders(&info.path);
        let own_extension = Path::new(&own_name).extension().and_then(|it| it.to_str());
        let is_one_file = info.path.is_file();
        let own_extension = own_extension.filter(|_| is_one_file);
        let stem = match (&info.label, own_extension) {
            (Some(label), _) => label,
            (None, Some(extension)) => &own_name[..own_name.len() - extension.len() - 1],
            (None, None) => &own_name,
        };

        let wanted = match &info.video {
            Some(_) => self
                .video
                .extension_in_place_of(FileType::of(&info.path).ok()),
            None if info.is_sound() => "wav",
            None => "csv",
        };
        let extension = own_extension.filter(|own| own.eq_ignore_ascii_case(wanted));
        let is_unsafe = |it: char| it.is_control() || r#"/\:*?"<>|#%"#.contains(it);
        let stem = stem[..stem.floor_char_boundary(MAX_NAME_BYTES)].replace(is_unsafe, "_");
        format!("{input}-{stem}.{}", extension.unwrap_or(wanted)).into()
    }

    fn open_file(
        &self,
        session: &Session,
        input: usize,
        info: &InputInfo,
        destination: Destination,
    ) -> Result<InputFile> {
        if info.video.is_some() {
            let exporter = self.video.clone().only(input).open(session, destination)?;
            return Ok(InputFile::Video(Box::new(exporter)));
        }
        if let Some(sound) = session.sound(input) {
            let file = WaveFile::open(destination, &sound)?;
            return Ok(InputFile::Sound(Box::new(file)));
        }
        let mut file = TableFile {
            writer: BufWriter::new(destination.writer()?),
            destination,
            lines: CsvLines::of_input(session, input),
            line: Vec::new(),
        };
        file.lines.write_header(&mut file.line);
        Ok(InputFile::Table(Box::new(file)))
    }
}

struct TableFile {
    writer: BufWriter<Box<dyn Write + Send>>,
    destination: Destination,
    lines: CsvLines,
    /// What has yet to go to the writer.
    line: Vec<u8>,
}

enum InputFile {
    Video(Box<Exporter>),
    Sound(Box<WaveFile>),
    Table(Box<TableFile>),
}

impl InputFile {
    /// Adds a set, after which the file is to have this `length`.
    fn add(&mut self, set: &FrameSet, is_first: bool, length: Time) -> Result<()> {
        match self {
            Self::Video(exporter) => exporter.draw(set),
            Self::Sound(file) => {
                if is_first {
                    file.begin_at(set.time)?;
                }
                file.write_up_to(length)
            }
            Self::Table(file) => {
                file.lines.write_line(&mut file.line, set);
                let written = file.writer.write_all(&file.line);
                file.line.clear();
                written.map_err(|error| file.destination.failed(&error))
            }
        }
    }

    /// Completes the file, which has yet to get its name.
    fn close(self) -> Result<Destination> {
        match self {
            Self::Video(exporter) => Ok(exporter.close()?.expect("it was given a destination")),
            Self::Sound(file) => file.close(),
            Self::Table(mut file) => match file.writer.flush() {
                Ok(()) => Ok(file.destination),
                Err(error) => Err(file.destination.failed(&error)),
            },
        }
    }
}
