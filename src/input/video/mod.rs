//! Video files, numbered images and pipes.
//!
//! Timestamps here are *stamps*: ticks of the track's own time base. The session places them on
//! the timeline.

pub(crate) mod container;
mod damage;
pub(crate) mod decoder;
mod index;
mod kind;
pub(crate) mod network;
pub(crate) mod packets;
pub(crate) mod pixels;
mod reader;
mod side_times;
mod truncation;

pub(crate) use damage::DamageCount;
pub(crate) use index::Index;
pub(crate) use kind::recognise;
pub use network::RtspTransport;
pub(crate) use reader::Reader;
