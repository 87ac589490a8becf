//! What the caller asks to be read, and where it goes on the timeline.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::correction::Corrections;
use super::inspection::Inspection;
use super::table::{self, DateOrder, Pushed, RowSender, Sampling, TimeUnit};
use super::video::SavedTrack;
use super::{ClipPlace, Hwaccel, MessageClock, RawFormat, RtspTransport};
use crate::error::shown;
use crate::ffmpeg::tls::Trust;
use crate::{Length, Rate, Time};

/// A video or a tensor stream, and where it goes on the timeline.
#[derive(Clone)]
pub struct Input {
    pub(crate) path: PathBuf,
    pub(crate) label: Option<String>,
    /// Further files of the same camera, and where those of its clips go that have been told.
    pub(crate) appended: Vec<PathBuf>,
    pub(crate) places: BTreeMap<usize, ClipPlace>,
    pub(crate) offset: Length,
    pub(crate) drift_ppm: f64,
    pub(crate) track: Option<usize>,
    pub(crate) rate: Option<Rate>,
    pub(crate) raw: Option<RawFormat>,
    pub(crate) corrections: Corrections,
    pub(crate) sampling: Sampling,
    pub(crate) hwaccel: Hwaccel,
    /// These three are the session's settings. It hands them to its inputs when it opens.
    pub(crate) device: Option<usize>,
    pub(crate) keeps_device_frames: bool,
    pub(crate) keeps_live_sound: bool,
    pub(crate) transport: RtspTransport,
    pub(crate) trust: Trust,
    pub(crate) timestamps: Option<PathBuf>,
    pub(crate) time_column: Option<String>,
    pub(crate) time_unit: Option<TimeUnit>,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) clock: MessageClock,
    /// Whether the session places its inputs by their own timestamps.
    pub(crate) shares_clock: bool,
    /// False if only the numbers and times of its frames are used, so that any picture will do.
    pub(crate) needs_pixels: bool,
    /// What the session's saved index has of it.
    pub(crate) saved_track: Option<Arc<SavedTrack>>,
    /// It is on if the input is being checked.
    pub(crate) inspection: Inspection,
    /// Set if the rows come from the caller. The path is then only a name.
    pub(crate) pushed: Option<Arc<Pushed>>,
}

impl Input {
    /// An input that is read from a path or an address. That can be:
    ///
    /// - a video file, or a pattern of numbered images such as `frame%04d.png`;
    /// - a folder of one camera's [clips](Self::clips);
    /// - a folder of pictures, or a table that lists pictures and their times;
    /// - a stream of a recording, as in `run.mcap#/cam/left`, or [all its cameras](Self::expand);
    /// - a named pipe, or `-` for standard input;
    /// - a URL, an `.sdp` file or a V4L2 device;
    /// - a table (`.csv`, `.tsv`, `.txt`, `.jsonl`, `.parquet`) or an array (`.npy`);
    /// - [labels over time](crate::TableInfo::has_ends): a table with starts and ends, an `.srt` or
    ///   `.vtt` file, or a video's subtitles as in `movie.mkv#subtitles`;
    /// - a file of sound, or a video's sound as in `clip.mp4#sound`. It is
    ///   [heard](crate::InputInfo::is_sound), unless each set takes a [window](Sampling::Window).
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            label: None,
            appended: Vec::new(),
            places: BTreeMap::new(),
            offset: Time::ZERO.into(),
            drift_ppm: 0.0,
            track: None,
            rate: None,
            raw: None,
            corrections: Corrections::default(),
            sampling: Sampling::Hold,
            hwaccel: Hwaccel::None,
            device: None,
            keeps_device_frames: false,
            keeps_live_sound: false,
            transport: RtspTransport::Auto,
            trust: Trust::default(),
            timestamps: None,
            time_column: None,
            time_unit: None,
            date_order: None,
            columns: None,
            clock: MessageClock::default(),
            shares_clock: false,
            needs_pixels: true,
            saved_track: None,
            inspection: Inspection::default(),
            pushed: None,
        }
    }

    /// The path or the address that it is read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its name in labels, reports and timelines, in place of that of its file.
    #[must_use]
    pub fn label(mut self, text: impl Into<String>) -> Self {
        self.label = Some(text.into());
        self
    }

    /// Which time of its messages is used, if it is a topic of a recording.
    #[must_use]
    pub fn clock(mut self, clock: MessageClock) -> Self {
        self.clock = clock;
        self
    }

    /// A tensor stream with rows of this shape, which another thread provides.
    ///
    /// Opening a session waits for its first two rows, and each set waits for the row after it.
    pub fn pushed(name: &str, shape: &[usize]) -> (Self, RowSender) {
        let (pushed, sender) = table::channel(shape);
        let mut input = Self::new(name);
        input.pushed = Some(pushed);
        (input, sender)
    }

    /// Delays the input. A negative offset cuts off its head. An offset in frames counts this
    /// input's own frames.
    pub fn offset(mut self, offset: impl Into<Length>) -> Self {
        self.offset = offset.into();
        self
    }

    /// Stretches the input's clock by this many parts per million.
    pub fn drift(mut self, drift_ppm: f64) -> Self {
        self.drift_ppm = drift_ppm;
        self
    }

    /// Reads this track instead of the default video track. Tracks of all kinds count, from 0.
    pub fn track(mut self, track: usize) -> Self {
        self.track = Some(track);
        self
    }

    /// The frame rate of numbered images or of a raw stream, which is otherwise the one that the
    /// stream states, or 25. Or the samples a second of an array, or of a table that has only a
    /// counter or no times at all.
    pub fn rate(mut self, rate: Rate) -> Self {
        self.rate = Some(rate);
        self
    }

    /// Reads a file or a pipe as video without headers, at the input's [rate](Self::rate).
    #[must_use]
    pub fn raw(mut self, format: RawFormat) -> Self {
        self.raw = Some(format);
        self
    }

    /// What decodes a video.
    pub fn hwaccel(mut self, hwaccel: Hwaccel) -> Self {
        self.hwaccel = hwaccel;
        self
    }

    /// How the packets of an RTSP camera travel.
    pub fn rtsp_transport(mut self, transport: RtspTransport) -> Self {
        self.transport = transport;
        self
    }

    /// Whether the certificate of every TLS connection is checked, as it is by default. Without
    /// that, anyone on the way to the server can read the password and replace the video.
    pub fn tls_verify(mut self, verify: bool) -> Self {
        self.trust.accepts_any = !verify;
        self
    }

    /// Trusts the certificates in this PEM file in place of the system's. They may be authorities,
    /// or a camera's own.
    pub fn tls_ca(mut self, file: impl Into<PathBuf>) -> Self {
        self.trust.authorities = Some(file.into());
        self
    }

    /// The name that a server's certificate must have, where that is not the host in the address.
    pub fn tls_name(mut self, name: impl Into<String>) -> Self {
        self.trust.name = Some(name.into());
        self
    }

    /// Takes the times of a video's frames, or of an array's rows, from another file. That is a
    /// table or a one-dimensional array, with one row for each frame.
    pub fn timestamps(mut self, file: impl Into<PathBuf>) -> Self {
        self.timestamps = Some(file.into());
        self
    }

    /// The name, or the number from 0, of the time column of a table or of the timestamps.
    ///
    /// A table that is given one is never [labels over time](crate::TableInfo::has_ends).
    pub fn time_column(mut self, name: impl Into<String>) -> Self {
        self.time_column = Some(name.into());
        self
    }

    /// The unit of the time column.
    pub fn time_unit(mut self, unit: TimeUnit) -> Self {
        self.time_unit = Some(unit);
        self
    }

    /// Which number is the day in the time column's dates, such as `03/04/2025`.
    pub fn date_order(mut self, order: DateOrder) -> Self {
        self.date_order = Some(order);
        self
    }

    /// Takes only these columns of a table or an array, in this order.
    ///
    /// Each is a column's name, or a prefix for all under it, as `pose` is for `pose.x` and
    /// `pose[0]`, or else its number in the file, from 0.
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// What a set takes of a tensor stream.
    pub fn sample(mut self, sampling: Sampling) -> Self {
        self.sampling = sampling;
        self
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
