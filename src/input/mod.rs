//! Everything that can be an input, behind one seam.
//!
//! An [`Input`] holds what the caller asked for. The `kind` module decides which [`Kind`] of input
//! that is. Opening the kind gives an [`InputReader`] of its frames, and a [`StampIndex`] of their
//! times. A session knows only those three traits.
//!
//! Each kind has a folder. To add one, implement [`Kind`] there and add its line to `KINDS` in
//! `kind.rs`. Most kinds need no reader of their own: video takes its packets from a packet
//! source, and a tensor stream takes its rows from a [`RowSource`](table::RowSource).
//!
//! Times here are *stamps*: ticks of an input's own clock. A [`Placement`](placement::Placement)
//! puts them on the timeline.
//!
//! [`Kind`]: kind::Kind
//! [`InputReader`]: reader::InputReader
//! [`StampIndex`]: index::StampIndex

mod bag;
pub(crate) mod clips;
pub(crate) mod collection;
pub(crate) mod correction;
pub(crate) mod deadline;
mod gpmf;
mod image_pattern;
pub(crate) mod index;
pub(crate) mod info;
pub(crate) mod inspection;
pub(crate) mod kind;
pub(crate) mod lerobot;
pub(crate) mod live;
pub(crate) mod location;
pub(crate) mod message;
mod options;
pub(crate) mod pictures;
pub(crate) mod placement;
pub(crate) mod reader;
pub(crate) mod sound;
pub(crate) mod source;
pub(crate) mod streams;
mod subtitles;
pub(crate) mod table;
pub(crate) mod thread_watch;
pub(crate) mod threaded;
pub(crate) mod timing;
pub(crate) mod video;

pub use clips::{ClipInfo, ClipPlace};
pub use collection::{MessageClock, StreamInfo, StreamKind};
pub use correction::{Crop, Flip, Rotation};
pub(crate) use info::unseen;
pub use info::{InputInfo, Track, TrackKind, VideoInfo};
pub(crate) use location::{folder_of, reads};
pub use options::Input;
pub(crate) use sound::Recording;
pub use sound::{SoundReader, SoundTrack};
pub(crate) use source::{Source, decoder_threads};
pub(crate) use timing::{TimeBase, sorted_gaps, usual_rate};
pub(crate) use video::{DamageCount, Reader};
pub use video::{RawFormat, RtspTransport};

pub use crate::ffmpeg::hardware::Hwaccel;
