//! What to read, and where it goes on the timeline.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::error::shown;
use crate::input::table::stream::Sampling;
use crate::input::table::{self, Origin, Pushed, RowSender, TableFile, TimeUnit, has_extension};
use crate::input::{Hwaccel, RtspTransport, Source};
use crate::{Error, Length, Rate, Result, Time};

/// A video or a tensor stream, and where it goes on the timeline.
#[derive(Clone)]
pub struct Input {
    pub(super) path: PathBuf,
    pub(super) offset: Length,
    pub(super) drift_ppm: f64,
    pub(super) track: Option<usize>,
    pub(super) rate: Option<Rate>,
    pub(super) sampling: Sampling,
    hwaccel: Hwaccel,
    transport: RtspTransport,
    timestamps: Option<PathBuf>,
    time_column: Option<String>,
    time_unit: Option<TimeUnit>,
    pushed: Option<Arc<Pushed>>,
}

impl Input {
    /// A video file, a pattern of numbered images such as `frame%04d.png`, a named pipe, `-` for standard input, a
    /// URL, an `.sdp` file, a V4L2 device, a table (`.csv`, `.tsv`, `.txt`, `.jsonl`) or an array (`.npy`).
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            offset: Time::ZERO.into(),
            drift_ppm: 0.0,
            track: None,
            rate: None,
            sampling: Sampling::Hold,
            hwaccel: Hwaccel::None,
            transport: RtspTransport::Auto,
            timestamps: None,
            time_column: None,
            time_unit: None,
            pushed: None,
        }
    }

    /// A tensor stream with rows of this shape, which another thread provides. Opening a session waits for its first
    /// two rows, and each set waits for the row after it.
    pub fn pushed(name: &str, shape: &[usize]) -> (Self, RowSender) {
        let (pushed, sender) = table::channel(shape);
        (
            Self {
                pushed: Some(pushed),
                ..Self::new(name)
            },
            sender,
        )
    }

    /// Delays the input. A negative offset cuts off its head. Frames are the input's own.
    pub fn offset(self, offset: impl Into<Length>) -> Self {
        Self {
            offset: offset.into(),
            ..self
        }
    }

    /// Stretches the input's clock by this many parts per million.
    pub fn drift(self, drift_ppm: f64) -> Self {
        Self { drift_ppm, ..self }
    }

    /// Reads this track, counting all kinds of track from 0, instead of the default video track.
    pub fn track(self, track: usize) -> Self {
        Self {
            track: Some(track),
            ..self
        }
    }

    /// The frame rate of numbered images or of a raw stream, which is otherwise 25.
    pub fn rate(self, rate: Rate) -> Self {
        Self {
            rate: Some(rate),
            ..self
        }
    }

    /// What decodes a video.
    pub fn hwaccel(self, hwaccel: Hwaccel) -> Self {
        Self { hwaccel, ..self }
    }

    /// How the packets of an RTSP camera travel.
    pub fn rtsp_transport(self, transport: RtspTransport) -> Self {
        Self { transport, ..self }
    }

    /// Takes the times of a video's frames or an array's rows from a table or a one-dimensional array, one row each.
    pub fn timestamps(self, file: impl Into<PathBuf>) -> Self {
        Self {
            timestamps: Some(file.into()),
            ..self
        }
    }

    /// The name, or the number from 0, of the time column of a table or of the timestamps.
    pub fn time_column(self, name: impl Into<String>) -> Self {
        Self {
            time_column: Some(name.into()),
            ..self
        }
    }

    /// The unit of that column.
    pub fn time_unit(self, unit: TimeUnit) -> Self {
        Self {
            time_unit: Some(unit),
            ..self
        }
    }

    /// What a set takes of a tensor stream.
    pub fn sample(self, sampling: Sampling) -> Self {
        Self { sampling, ..self }
    }

    pub(super) fn source(&self, stop: &Arc<AtomicBool>) -> Source {
        Source {
            path: self.path.clone(),
            track: self.track,
            rate: self.rate,
            hwaccel: self.hwaccel.clone(),
            transport: self.transport,
            stop: stop.clone(),
        }
    }

    fn table_file(&self, path: &std::path::Path, input: usize) -> TableFile {
        TableFile {
            path: path.to_owned(),
            time_column: self.time_column.clone(),
            time_unit: self.time_unit,
            input,
        }
    }

    pub(super) fn timestamp_file(&self, number: usize) -> Option<TableFile> {
        self.timestamps
            .as_ref()
            .map(|path| self.table_file(path, number))
    }

    /// Where its rows come from; `None` for a video. Fails if it has an option that its kind does not take.
    pub(super) fn origin(&self, number: usize) -> Result<Option<Origin>> {
        let refuse = |cause: &str| {
            Err(Error::usage(format!(
                "input {number} ({}) {cause}",
                shown(&self.path)
            )))
        };
        let (own, names_time) = (
            self.table_file(&self.path, number),
            self.time_column.is_some() || self.time_unit.is_some(),
        );
        let is_text = has_extension(&self.path, table::TEXT_EXTENSIONS)
            || (self.time_column.is_some() && self.timestamps.is_none());
        let origin = match (&self.pushed, self.timestamp_file(number)) {
            (Some(pushed), _) => Origin::Pushed(pushed.clone()),
            (None, Some(times)) if has_extension(&self.path, &["npy"]) => Origin::Array(own, times),
            (None, None) if has_extension(&self.path, &["npy"]) => {
                return Err(Error::usage("is an array, which has no times")
                    .with_path(&self.path)
                    .with_input(number)
                    .with_cure("give them with {}", &[crate::Setting::Timestamps]));
            }
            (None, Some(_)) if is_text => {
                return refuse("is a table, which has its own times and takes no others");
            }
            (None, None) if is_text => Origin::Table(own),
            (None, None) if names_time => {
                return refuse(
                    "is not a table and has no timestamps file, so it takes no time unit",
                );
            }
            _ if self.sampling != Sampling::Hold => {
                return refuse("is a video, and only tensor streams are sampled");
            }
            _ => return Ok(None),
        };
        if self.track.is_some() || self.rate.is_some() {
            return refuse("is a tensor stream, so it takes no track or input rate");
        }
        Ok(Some(origin))
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input")
            .field("path", &shown(&self.path))
            .field("offset", &self.offset)
            .finish_non_exhaustive()
    }
}

impl<P: Into<PathBuf>> From<P> for Input {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}
