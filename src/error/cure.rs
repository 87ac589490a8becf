//! Cures that name settings, which each front end has its own words for.

use std::fmt;

/// Something that a caller can set, and that an error's cure may name.
///
/// The same setting is a flag in a program, a property in an element and a method in Rust, so the
/// library leaves its name to [`Error::worded`](crate::Error::worded).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// The file that gives an input's times.
    Timestamps,
    /// Which column of a table gives the time.
    TimeColumn,
    /// That column's unit.
    TimeUnit,
    /// What a set takes of a tensor stream.
    Sampling,
    /// An input's delay.
    Offset,
    /// The time of the first set.
    Start,
    /// How long sets go on for.
    Duration,
    /// Which part of the timeline has sets.
    Span,
    /// Whether sets with a missing input are left out.
    Complete,
    /// The sets a second.
    Rate,
    /// The size of a canvas, or of the pictures in a batch.
    Size,
    /// The type of a batch's numbers.
    DataType,
    /// What draws, or what makes batches.
    Backend,
    /// Which of a model's inputs each stream feeds.
    Bindings,
    /// What encodes video.
    Encoder,
    /// Whose sound goes with the pictures.
    Audio,
    /// Whether an output may replace one that exists.
    Overwrite,
    /// Whether a job goes on from an earlier run.
    Resume,
    /// Which part of a job is done.
    Shard,
    /// What decodes video.
    Hwaccel,
    /// Whether the certificates of an input's servers are checked.
    TlsVerify,
    /// The certificates that an input trusts.
    TlsCa,
    /// The name that those servers' certificates must have.
    TlsName,
    /// The rate of an input that has no times of its own.
    InputRate,
    /// Which number of a table's dates is the day.
    DateOrder,
    /// Which columns of a table are taken.
    Columns,
    /// Which kind of results a model's outputs are read as.
    Results,
    /// The names of a model's classes.
    ClassNames,
    /// Which of a model's outputs holds the classes.
    ClassOutput,
    /// What a classifier's numbers are.
    Scores,
    /// How a detector lays out its outputs.
    Head,
    /// What a detector gives besides boxes.
    Task,
    /// The sets, counted from the current one, that give an input's axis of time.
    Steps,
    /// Whether a clip's axis of time comes before its channels.
    ClipOrder,
    /// Which channels a batch has.
    Channels,
    /// What is subtracted from one camera's values.
    CameraMean,
    /// The scale and the zero point of a batch of integers.
    Quantization,
    /// A model's input that never changes.
    Constant,
    /// A model's output that is its next input.
    FeedBack,
    /// A model's input that says which steps are real.
    StepMask,
    /// Which of a model's outputs are kept.
    Outputs,
    /// How many sets a model is given at once.
    BatchSets,
    /// Which of a message's two times is used.
    Clock,
    /// An input's key in a LeRobot dataset.
    Feature,
    /// Whether an episode is added to a dataset that is there.
    Add,
    /// The part of an input's picture that is kept.
    Crop,
    /// Where one of a camera's clips goes.
    Place,
    /// How fast an export runs.
    Speed,
    /// By how much an input's picture is turned.
    Rotate,
    /// Whether an input's fields are made into whole pictures.
    Deinterlace,
    /// The size and pixel format of a video without headers.
    Raw,
    /// An export's pixel format.
    PixelFormat,
    /// An export's quality.
    Crf,
    /// The profile of an export's encoder.
    Profile,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Timestamps => "timestamps",
            Self::TimeColumn => "time column",
            Self::TimeUnit => "time unit",
            Self::Sampling => "sampling",
            Self::Offset => "offset",
            Self::Start => "start",
            Self::Duration => "duration",
            Self::Span => "span",
            Self::Feature => "features",
            Self::Add => "adding",
            Self::Complete => "complete sets",
            Self::Rate => "rate",
            Self::Size => "size",
            Self::DataType => "data type",
            Self::Backend => "back end",
            Self::Bindings => "bindings",
            Self::Results => "results",
            Self::ClassNames => "class names",
            Self::ClassOutput => "class output",
            Self::Scores => "scores",
            Self::Head => "head",
            Self::Task => "task",
            Self::Encoder => "encoder",
            Self::PixelFormat => "pixel format",
            Self::Crf => "CRF",
            Self::Profile => "profile",
            Self::Audio => "audio",
            Self::Overwrite => "overwrite",
            Self::Resume => "resume",
            Self::Shard => "shard",
            Self::Hwaccel => "hwaccel",
            Self::TlsVerify => "TLS verification",
            Self::TlsCa => "TLS CA",
            Self::TlsName => "TLS name",
            Self::InputRate => "input rate",
            Self::DateOrder => "date order",
            Self::Columns => "columns",
            Self::Steps => "steps",
            Self::ClipOrder => "clip order",
            Self::Channels => "channels",
            Self::CameraMean => "camera's mean",
            Self::Quantization => "quantization",
            Self::Constant => "constants",
            Self::FeedBack => "feedback",
            Self::StepMask => "step masks",
            Self::Outputs => "outputs",
            Self::BatchSets => "batch sets",
            Self::Clock => "clock",
            Self::Crop => "crop",
            Self::Place => "place",
            Self::Speed => "speed",
            Self::Rotate => "rotate",
            Self::Deinterlace => "deinterlace",
            Self::Raw => "raw",
        };
        write!(f, "the {name} option")
    }
}

const PLACEHOLDER: &str = "{}";

/// Advice with a placeholder for each setting that it names.
///
/// The text is static, so that a user's own text can never be taken for a placeholder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Cure {
    text: &'static str,
    settings: &'static [Setting],
}

impl Cure {
    pub fn new(text: &'static str, settings: &'static [Setting]) -> Self {
        debug_assert_eq!(text.matches(PLACEHOLDER).count(), settings.len(), "{text}");
        Self { text, settings }
    }

    pub fn settings(&self) -> &'static [Setting] {
        self.settings
    }

    pub fn worded(&self, name_of: impl Fn(Setting) -> Option<String>) -> String {
        let mut worded = String::new();
        let mut settings = self.settings.iter();
        for piece in self.text.split(PLACEHOLDER) {
            worded.push_str(piece);
            if let Some(&setting) = settings.next() {
                let name = name_of(setting).unwrap_or_else(|| setting.to_string());
                worded.push_str(&name);
            }
        }
        worded
    }
}
