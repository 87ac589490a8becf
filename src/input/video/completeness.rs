//! Whether a pass has read all of its input. FFmpeg reports many an early stop as the end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ffmpeg_next::Packet;

use super::container::Container;
use super::fragments;
use super::lists::{self, Seams};
use crate::error::shown;
use crate::ffmpeg::demuxer::Demuxer;
use crate::ffmpeg::fields;
use crate::input::inspection::{FindingKind, Inspection};
use crate::input::location::Location;
use crate::input::{Source, TimeBase};
use crate::{Error, Result};

/// After its last packet, a fragmented MP4 file may have a list of its fragments. That takes less
/// than this much for each packet, and this much more.
const MAX_TRAILER_BYTES_PER_PACKET: u64 = 64;
const MAX_TRAILER_BYTES: u64 = 4096;
/// A GIF file may end in a short comment.
const MAX_GIF_TRAILER_BYTES: u64 = 512;

/// What all passes over one track share.
pub(super) struct Expectation {
    /// What the input was before the first of them.
    location: Location,
    /// See [`fragments::ends_of_damage`].
    ends_of_damage: OnceLock<Option<Vec<u64>>>,
    has_warned: AtomicBool,
}

impl Expectation {
    pub fn new(location: Location) -> Arc<Self> {
        Arc::new(Self {
            location,
            ends_of_damage: OnceLock::new(),
            has_warned: AtomicBool::new(false),
        })
    }
}

/// Follows one pass.
pub(super) struct Completeness {
    expectation: Arc<Expectation>,
    /// Where the latest packet was, unless there has been a seek since.
    last_byte: Option<u64>,
    /// The byte after the latest packet.
    end_of_packets: u64,
    /// Whether there has been a packet that is not hidden, since the start or a seek.
    has_shown: bool,
    /// Of numbered images, how many come before the next.
    images_before: i64,
    /// `None` unless it is an ffconcat list.
    seams: Option<Seams>,
    inspection: Inspection,
}

impl Completeness {
    pub fn new(expectation: Arc<Expectation>, container: &Container, time_base: TimeBase) -> Self {
        let is_on_disk = matches!(container.location, Location::File { .. });
        if is_on_disk && container.is_mp4() {
            let find = || fragments::ends_of_damage(&container.source.path);
            expectation.ends_of_damage.get_or_init(find);
        }
        let completeness = Self {
            expectation,
            last_byte: Some(0),
            end_of_packets: 0,
            has_shown: false,
            images_before: 0,
            seams: container.is_list().then(|| Seams::new(time_base)),
            inspection: container.source.inspection.clone(),
        };

        if is_on_disk
            && container.demuxer.format_name() == "hls"
            && let Some(missing) = lists::missing_segment(&container.source.path)
        {
            let missing = shown(&missing);
            let cause = format!("{missing} is missing or empty, so its frames are left out");
            completeness.warn_once(&container.source.error(cause));
        }
        completeness
    }

    /// `None` unless it is a fragmented file on a disk.
    fn ends_of_damage(&self) -> Option<&[u64]> {
        self.expectation.ends_of_damage.get()?.as_deref()
    }

    /// To be called when the pass has moved.
    pub fn forget_position(&mut self) {
        self.last_byte = None;
        self.has_shown = false;
        if let Some(seams) = &mut self.seams {
            seams.forget_position();
        }
    }

    /// Takes note of the track's next packet. Returns whether it follows a damaged fragment.
    pub fn record(&mut self, source: &Source, packet: &Packet) -> bool {
        if let Some(fault) = self.seams.as_mut().and_then(|seams| seams.record(packet)) {
            self.warn_once(&source.error(fault));
        }
        if let Some(pts) = packet.pts() {
            self.images_before = pts.saturating_add(1);
        }
        let Ok(byte) = u64::try_from(packet.position()) else {
            return false;
        };
        let previous = self.last_byte.replace(byte).unwrap_or(byte);
        self.end_of_packets = byte + packet.size() as u64;
        // FFmpeg hides the frames of a fragment that is stamped before the one ahead of it.
        let is_hidden = fields::is_discarded(packet);
        let is_out_of_order = is_hidden && packet.is_key() && self.has_shown;
        self.has_shown |= !is_hidden;

        let follows_damage = self.ends_of_damage().is_some_and(|ends| {
            let ends_up_to = |byte| ends.partition_point(|&end| end <= byte);
            is_out_of_order || ends_up_to(byte) > ends_up_to(previous)
        });
        // Nothing else reports damage that comes before the first frame.
        if follows_damage && previous == 0 {
            let cause = "its start is damaged; the frames there are skipped";
            self.warn_once(&source.error(cause));
        }
        follows_damage
    }

    /// To be called when the demuxer says that there is no more. Fails if there should be.
    pub fn check_end(&self, container: &Container) -> Result<()> {
        match self.expectation.location {
            Location::File { .. } => {
                self.check_size(container)?;
                self.check_fragments(container)
            }
            Location::Sequence { first, count } => {
                self.check_images(&container.source, first, count)
            }
            _ => {
                self.check_streamed_fragments(container);
                Ok(())
            }
        }
    }

    /// To be called at the end too. Warns if the demuxer has come to it through data that it
    /// `has_refused`, or has given up in silence, as that for GIF does.
    pub fn check_tail(&self, container: &Container, has_refused: bool) {
        let demuxer = &container.demuxer;
        let has_long_tail = |size| size > self.end_of_packets + MAX_GIF_TRAILER_BYTES;
        let has_given_up =
            demuxer.format_name() == "gif" && demuxer.size().is_some_and(has_long_tail);
        if self.end_of_packets > 0 && (has_refused || has_given_up) {
            self.warn_once(&container.source.error(format!(
                "damaged after byte {}; the rest cannot be read",
                self.end_of_packets
            )));
        }
    }

    /// Fails if a file has become shorter. It may grow, as a recording does.
    pub fn check_size(&self, container: &Container) -> Result<()> {
        if let Location::File { bytes: before } = self.expectation.location
            && let Some(now) = container.demuxer.size()
            && now < before
        {
            return Err(container.source.error(format!(
                "the file was truncated while being read, from {before} to {now} bytes; \
                 run again once nothing else writes to it"
            )));
        }
        Ok(())
    }

    fn check_fragments(&self, container: &Container) -> Result<()> {
        let Some(&last_damage) = self.ends_of_damage().and_then(<[u64]>::last) else {
            return Ok(());
        };
        let reached = Indexed::by(&container.demuxer).end;
        match container.demuxer.size() {
            Some(size) if reached <= last_damage => Err(unread(&container.source, reached, size)),
            _ => Ok(()),
        }
    }

    /// A pipe or a web address cannot be looked into, so it is judged by the bytes left over.
    fn check_streamed_fragments(&self, container: &Container) {
        if !container.is_mp4() {
            return;
        }
        // A file's own header counts only the packets that are in no fragment.
        let demuxer = &container.demuxer;
        let stated: i64 = demuxer.streams().map(|stream| stream.frames()).sum();
        let indexed = Indexed::by(demuxer);
        let is_fragmented = indexed.packets.cast_signed() > stated;

        let reached = indexed.end;
        let stated_size = demuxer.size().filter(|&size| size > 0);
        let size = stated_size.unwrap_or(demuxer.bytes_read());
        let longest_trailer = MAX_TRAILER_BYTES + MAX_TRAILER_BYTES_PER_PACKET * indexed.packets;
        if is_fragmented && size.saturating_sub(reached) > longest_trailer {
            self.warn_once(&unread(&container.source, reached, size));
        }
    }

    fn check_images(&self, source: &Source, first: u32, count: u32) -> Result<()> {
        if self.images_before >= i64::from(count) {
            return Ok(());
        }
        let number = i64::from(first) + self.images_before;
        Err(source.error(format!(
            "image {number} is empty or cannot be read; replace it, with a copy of its neighbour \
             if need be"
        )))
    }

    /// Says that a part of the input is left out, unless another pass has said so.
    pub fn warn_once(&self, loss: &Error) {
        if !self.expectation.has_warned.swap(true, Ordering::Relaxed) {
            log::warn!("{loss}");
            self.inspection
                .report_error(FindingKind::Damage, None, loss);
        }
    }
}

/// The packets of all tracks that a demuxer has found.
#[derive(Default)]
struct Indexed {
    packets: u64,
    /// The byte after the last of them.
    end: u64,
}

impl Indexed {
    fn by(demuxer: &Demuxer) -> Self {
        let mut indexed = Self::default();
        let tracks = 0..demuxer.streams().count();
        for entry in tracks.flat_map(|track| demuxer.index_entries(track)) {
            let end = entry.pos.saturating_add(entry.size().into());
            indexed.packets += 1;
            indexed.end = indexed.end.max(end.max(0) as u64);
        }
        indexed
    }
}

fn unread(source: &Source, reached: u64, size: u64) -> Error {
    let percent = size
        .saturating_sub(reached)
        .saturating_mul(100)
        .div_ceil(size.max(1));
    source.error(format!(
        "a fragment after byte {reached} is damaged, so the last {percent}% of the file cannot be \
         read; copy it again (ffmpeg -i FILE -c copy rescues the part before)"
    ))
}
