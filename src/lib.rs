//! Frame-exact synchronization and compositing of video streams.
//!
//! Each video is decoded on its own thread, and one synchronizer decides from timestamps alone
//! which frames belong together. No pixel is touched until a set is drawn.
//!
//! ```
//! # #[cfg(feature = "ffmpeg")] {
//! use syncview::{Input, Session, Time};
//!
//! let late = Input::new("media/right.mp4").offset(Time::from_millis(500));
//! for set in Session::builder().input("media/left.mp4").input(late).open()? {
//!     let set = set?;
//!     for (input, slot) in set.slots.iter().enumerate() {
//!         if let Some(sample) = &slot.sample {
//!             println!("at {}: frame {} of input {input}", set.time, sample.index);
//!         }
//!     }
//! }
//! # }
//! # Ok::<(), syncview::Error>(())
//! ```
//!
//! [`sync`], [`frame`], [`layout`], [`render`] and [`batch`] need no FFmpeg, and are all that is
//! left without default features. Nor do `cuda` and `infer`, which have features of those names.
//!
//! The library reports through the `log` crate: damage and stalls as warnings, fallbacks as
//! information, and each choice of track, seek and device at the debug level.
//!
//! Opening media replaces FFmpeg's log callback for the whole process. What matters of its messages
//! comes back as errors and warnings.

#[cfg(feature = "ffmpeg")]
pub mod align;
pub mod batch;
#[cfg(feature = "ffmpeg")]
mod chart;
#[cfg(feature = "ffmpeg")]
pub mod check;
mod choice;
#[cfg(feature = "ffmpeg")]
pub mod compare;
#[cfg(feature = "ffmpeg")]
mod compose;
mod cores;
#[cfg(feature = "cuda")]
pub mod cuda;
mod error;
#[cfg(feature = "ffmpeg")]
mod ffmpeg;
pub mod frame;
mod geometry;
#[cfg(feature = "infer")]
pub mod infer;
#[cfg(feature = "ffmpeg")]
mod input;
pub mod layout;
#[cfg(feature = "ffmpeg")]
mod live;
mod memory;
#[cfg(feature = "ffmpeg")]
pub mod metrics;
#[cfg(feature = "ffmpeg")]
pub mod output;
pub mod render;
mod secret;
#[cfg(feature = "ffmpeg")]
mod session;
mod simd;
#[cfg(any(feature = "ffmpeg", feature = "infer"))]
mod steps;
pub mod sync;
#[cfg(any(feature = "ffmpeg", feature = "infer"))]
mod text;
mod time;
mod workload;

pub use choice::Choice;
pub use cores::limit_cores;
pub use error::{Error, ErrorKind, Result, Setting};
pub use geometry::{Rect, Size};
pub use secret::redact;
#[cfg(any(feature = "ffmpeg", feature = "infer"))]
pub use steps::Steps;
pub use time::{ClockMap, Length, Rate, Time};
pub use workload::Workload;
#[cfg(feature = "ffmpeg")]
pub use {
    compose::Composer,
    ffmpeg::{ffmpeg_version, has_decoder},
    input::index::{Extent, FrameIndex},
    input::table::{DateOrder, RowSender, Sampling, TableInfo, Tensor, TimeUnit, ValueType},
    input::{
        ClipInfo, ClipPlace, Crop, Flip, Hwaccel, Input, InputInfo, MessageClock, RawFormat,
        Rotation, RtspTransport, SoundReader, SoundTrack, StreamInfo, StreamKind, Track, TrackKind,
        VideoInfo,
    },
    live::LiveClock,
    output::Destination,
    output::video::{FileType, Writer, WriterOptions},
    session::{
        Align, Frame, FrameSet, Link, Probe, ProbedInput, ProbedRecording, Recording, SavedIndex,
        Session, SessionBuilder,
    },
};

/// Runs the README's example as a test.
#[cfg(all(doctest, feature = "ffmpeg"))]
#[doc = include_str!("../README.md")]
struct Readme;
