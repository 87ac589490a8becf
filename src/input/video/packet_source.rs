//! Where a decoder's packets come from.
//!
//! To read video out of a new kind of storage, implement [`PacketSource`] for it and give
//! [`open_packets`](super::kind::open_packets) a [`PacketOpener`]. Numbering, seeking,
//! the index and hardware decoding then work as they do for a file.

use std::sync::Arc;

use ffmpeg_next::Packet;

use super::description::TrackDescription;
use super::sample_table::TableEntry;
use crate::input::{Source, Track};
use crate::{Result, Time};

/// One pass over one track's packets, in decoding order.
///
/// Every pass over a track must give the same packets, because frames are numbered by them.
pub(crate) trait PacketSource: Send {
    /// What it takes to decode the track, as far as the packets read so far have shown.
    fn description(&self) -> TrackDescription;

    /// What is reported of the input that the track is part of.
    fn summary(&self) -> InputSummary;

    /// The next packet, or `None` after the last.
    fn read(&mut self) -> Result<Option<SourcePacket>>;

    /// Tries to go on reading from a keyframe at or before `target`. Returns whether it has moved.
    ///
    /// It need not be exact or even possible. A caller that does not find the packet it wants
    /// begins a new pass instead.
    fn seek(&mut self, target: SeekPosition) -> bool;

    /// Whether another recording begins with the packet that has been read from this byte.
    fn begins_recording(&self, _byte: i64) -> bool {
        false
    }

    /// Whether a clock that may restart may do so far ahead. If not, that is a frame being held.
    fn clock_may_leap(&self) -> bool {
        true
    }

    /// Whether the stamps may start again in mid-track, so that a stamp names no single place.
    fn clock_may_restart(&self) -> bool {
        false
    }

    /// The container's own list of the track's packets, if the source stamps them by counting.
    fn listed_packets(&self) -> Vec<ListedPacket> {
        Vec::new()
    }

    /// All the track's packets, if the container has a table of them that needs none to be read.
    fn table(&self) -> Option<Vec<TableEntry>> {
        None
    }
}

/// What a container's index says of one packet.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ListedPacket {
    pub byte: i64,
    pub dts: i64,
    pub is_key: bool,
}

pub(crate) struct SourcePacket {
    /// It is flagged as a keyframe if decoding can begin at it. Its byte position may be left
    /// unset; if set, it rises through the track. An empty one stands for a frame that is lost.
    pub packet: Packet,
    /// Whether something unreadable was skipped since the packet before.
    pub follows_damage: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum SeekPosition {
    Stamp(i64),
    /// A packet's byte position. It is asked only of a source whose clock may restart.
    Byte(i64),
}

/// The facts about an input that its packets do not show.
pub(crate) struct InputSummary {
    /// The name of its format.
    pub container: String,
    pub tracks: Vec<Track>,
    /// Which of those is read.
    pub track: usize,
    /// The one that sound would be taken from.
    pub sound: Option<usize>,
    pub stated_duration: Option<Time>,
}

/// What it costs to begin another pass over a track.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reopening {
    /// There is only one pass, as through a pipe.
    Impossible,
    /// It is worth it only when a seek demands it, as on a web server.
    Costly,
    /// It is worth it whenever it saves decoding, as on a disk.
    Cheap,
}

/// Begins passes over one track. A reader and its index each make their own.
#[derive(Clone)]
pub(crate) struct PacketOpener {
    /// What errors are reported against, with the options for decoding.
    pub source: Source,
    pub reopening: Reopening,
    open: Arc<OpenFn>,
}

type OpenFn = dyn Fn(&Source) -> Result<Box<dyn PacketSource>> + Send + Sync;

impl PacketOpener {
    pub fn new(
        source: &Source,
        reopening: Reopening,
        open: impl Fn(&Source) -> Result<Box<dyn PacketSource>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            source: source.clone(),
            reopening,
            open: Arc::new(open),
        }
    }

    /// A new pass, from the start of the track.
    pub fn open(&self) -> Result<Box<dyn PacketSource>> {
        (self.open)(&self.source)
    }

    pub fn can_reopen(&self) -> bool {
        self.reopening != Reopening::Impossible
    }
}
