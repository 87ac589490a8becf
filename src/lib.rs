//! Frame-exact synchronization and compositing of video streams.
//!
//! Each input is decoded on its own thread, and one synchronizer decides from timestamps alone which frames belong
//! together. No pixel is touched until a set is drawn.
//!
//! ```
//! # #[cfg(feature = "ffmpeg")] {
//! use syncview::{Input, Session, Time};
//!
//! let late = Input::new("media/right.mp4").offset(Time::from_millis(500));
//! for set in Session::builder().input("media/left.mp4").input(late).open()? {
//!     let set = set?;
//!     let frames: Vec<_> = set.slots.iter().map(|slot| slot.sample.as_ref().map(|sample| sample.index)).collect();
//!     println!("at {}: frames {frames:?}", set.time);
//! }
//! # }
//! # Ok::<(), syncview::Error>(())
//! ```
//!
//! [`sync`], [`frame`], [`layout`], [`render`] and [`batch`] need no FFmpeg, and are all that is left without default
//! features. Nor do `cuda` and `infer`, which have features of those names.
//!
//! Opening media replaces FFmpeg's log callback for the whole process. What matters of its messages comes back as errors,
//! and as warnings through the `log` crate.

#[cfg(feature = "ffmpeg")]
pub mod align;
pub mod batch;
#[cfg(feature = "ffmpeg")]
mod chart;
mod choice;
#[cfg(feature = "ffmpeg")]
pub mod compare;
#[cfg(feature = "ffmpeg")]
mod compose;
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
#[cfg(feature = "ffmpeg")]
pub mod metrics;
#[cfg(feature = "ffmpeg")]
pub mod output;
pub mod render;
mod secret;
#[cfg(feature = "ffmpeg")]
mod session;
mod simd;
pub mod sync;
#[cfg(any(feature = "ffmpeg", feature = "infer"))]
mod text;
mod time;

pub use choice::Choice;
pub use error::{Error, ErrorKind, Result, Setting};
pub use geometry::{Rect, Size};
pub use secret::redact;
pub use time::{ClockMap, Length, Rate, Time};
#[cfg(feature = "ffmpeg")]
pub use {
    compose::Composer,
    ffmpeg::{ffmpeg_version, has_decoder},
    input::table::{RowSender, TableInfo, TimeUnit},
    input::{
        Hwaccel, InputInfo, RtspTransport, SoundReader, SoundTrack, Track, TrackKind, VideoInfo,
    },
    live::LiveClock,
    output::Destination,
    output::video::{FileType, Writer, WriterOptions},
    session::{
        Align, Extent, Frame, FrameIndex, FrameSet, Input, Link, Sampling, Session, SessionBuilder,
        Tensor,
    },
};

/// Runs the README's example as a test.
#[cfg(all(doctest, feature = "ffmpeg"))]
#[doc = include_str!("../README.md")]
struct Readme;
