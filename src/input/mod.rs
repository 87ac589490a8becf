//! The kinds of input.

pub(crate) mod deadline;
pub(crate) mod info;
pub(crate) mod live;
pub(crate) mod location;
pub(crate) mod placement;
pub(crate) mod sound;
pub(crate) mod source;
pub(crate) mod table;
pub(crate) mod timing;
pub(crate) mod video;

pub(crate) use info::unseen;
pub use info::{InputInfo, Track, TrackKind, VideoInfo};
pub(crate) use location::{folder_of, reads};
pub(crate) use sound::Recording;
pub use sound::{SoundReader, SoundTrack};
pub(crate) use source::{Source, decoder_threads};
pub(crate) use timing::{TimeBase, sorted_gaps, usual_rate};
pub use video::RtspTransport;
pub(crate) use video::{DamageCount, Decoded, Index, Reader};

pub(crate) use crate::ffmpeg::hardware::Hardware;
pub use crate::ffmpeg::hardware::Hwaccel;
