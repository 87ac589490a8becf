//! Video files, numbered images and pipes.
//!
//! From the bottom up:
//!
//! - A [`PacketSource`](packet_source::PacketSource) gives one track's packets. A container that
//!   FFmpeg demuxes is one.
//! - [`Packets`](packets::Packets) makes one packet of each frame, repairs their timestamps, and
//!   can go back to any of them.
//! - The [`Decoder`](decoder::Decoder) makes numbered frames of them, and tells its
//!   [`DamageWatch`](damage_watch::DamageWatch) what is lost.
//! - The [`Index`] reads the same packets a second time, without decoding, to list the frames.
//! - The [`Reader`] uses both to give frames in order from any point.
//! - The [`Picker`](picking::Picker) has it decode only some frames.
//!
//! Timestamps here are *stamps*: ticks of the track's own time base. The session places them on
//! the timeline.

mod chunk_check;
mod clock_repair;
mod color;
mod completeness;
pub(crate) mod container;
pub(crate) mod container_track;
pub(crate) mod converter;
mod damage;
mod damage_watch;
mod decoder;
mod demuxer_setup;
pub(crate) mod description;
mod field_pairs;
mod fragments;
mod index;
pub(crate) mod kind;
mod listing;
mod lists;
mod mp4_boxes;
pub(crate) mod network;
mod numbering;
mod opening;
pub(crate) mod packet_source;
pub(crate) mod packets;
mod pending;
mod picking;
mod progress;
pub(crate) mod raw;
mod reader;
mod remote;
mod restamping;
pub(crate) mod sample_table;
mod side_times;
mod stamping;
mod succession;
#[cfg(test)]
mod tests;
mod transport_check;
mod truncation;

pub(crate) use damage::DamageCount;
pub(crate) use index::{Index, SavedTrack};
pub(crate) use kind::recognise;
pub use network::RtspTransport;
pub use raw::RawFormat;
pub(crate) use reader::Reader;
