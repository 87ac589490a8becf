//! Following a picture or a sound from one track to the next.
//!
//! Where a broadcast moves its video to another PID, or two recordings have been joined, FFmpeg
//! ends one track and begins another. It gives a track's last packets only at the end of the file,
//! or when that track goes on. So the successor is found first, and reading then goes back for it.

use std::collections::BTreeMap;

use ffmpeg_next::{Packet, media};

use crate::ffmpeg::demuxer::Demuxer;

/// The formats in which that happens, by FFmpeg's names.
const FORMATS: [&str; 3] = ["mpegts", "mpeg", "flv"];
/// A track with fewer packets than this has hardly begun, so another that appears runs beside it.
const MIN_OWN_PACKETS: u64 = 2;
/// Another track has stood in for a while if it has this many packets with none of ours between.
const MIN_STAND_IN_PACKETS: u64 = 12;

/// A stretch of the file in which one track is read.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub track: usize,
    pub first_byte: i64,
}

/// The packets of another track since the latest of ours.
struct Run {
    first_byte: i64,
    packets: u64,
    /// Whether ours was under way when it began.
    began_late: bool,
}

pub(super) struct Succession {
    /// The track that is being read.
    track: usize,
    /// `None` if no other track can take over.
    medium: Option<media::Type>,
    own_packets: u64,
    /// By track.
    runs: BTreeMap<usize, Run>,
    /// How many tracks of its kind come before the first one and run beside it. Where all of them
    /// move at once, that says which successor is ours.
    rank: usize,
    /// The track that is known to be read from each of these bytes on.
    known_parts: BTreeMap<i64, usize>,
}

impl Succession {
    /// Begins with this track, and spares the demuxer all that cannot take over from it.
    pub fn new(demuxer: &mut Demuxer, track: usize) -> Self {
        let may_move = FORMATS.contains(&demuxer.format_name());
        let succession = Self {
            track,
            medium: medium_of(demuxer, track).filter(|_| may_move),
            own_packets: 0,
            runs: BTreeMap::new(),
            rank: 0,
            known_parts: BTreeMap::from([(0, track)]),
        };
        for other in 0..demuxer.streams().count() {
            if other != track && medium_of(demuxer, other) != succession.medium {
                demuxer.discard(other);
            }
        }
        succession
    }

    pub fn track(&self) -> usize {
        self.track
    }

    /// Takes note of a packet of any track. Returns the part that belongs before it, if it is ours
    /// and another track has stood in.
    pub fn record(&mut self, demuxer: &mut Demuxer, packet: &Packet) -> Option<Part> {
        let byte = packet.position() as i64;
        if self.medium.is_none() || byte < 0 {
            return None;
        }
        if packet.stream() != self.track {
            self.record_other(demuxer, packet.stream(), byte);
            return None;
        }
        self.own_packets += 1;

        let has_stood_in = |run: &Run| {
            run.first_byte < byte && run.began_late && run.packets >= MIN_STAND_IN_PACKETS
        };
        if let Some(stand_in) = self.choose(has_stood_in) {
            return Some(stand_in);
        }
        for (beside, _) in self.runs.extract_if(.., |_, run| run.first_byte < byte) {
            // Packets that probing has read still come after this.
            if demuxer.discard(beside) && beside < self.track && self.known_parts.len() == 1 {
                self.rank += 1;
            }
        }
        None
    }

    fn record_other(&mut self, demuxer: &mut Demuxer, track: usize, byte: i64) {
        if medium_of(demuxer, track) != self.medium {
            demuxer.discard(track);
        } else if !demuxer.is_discarded(track) {
            let run = self.runs.entry(track).or_insert(Run {
                first_byte: byte,
                packets: 0,
                began_late: self.own_packets >= MIN_OWN_PACKETS,
            });
            run.packets += 1;
        }
    }

    /// The part that goes on after our last packet. To be asked at the end of the file.
    pub fn successor(&self) -> Option<Part> {
        self.choose(|_| self.own_packets >= MIN_OWN_PACKETS)
    }

    fn choose(&self, is_candidate: impl Fn(&Run) -> bool) -> Option<Part> {
        let candidates = self.runs.iter().filter(|(_, run)| is_candidate(run));
        let (&track, run) = candidates.take(self.rank + 1).last()?;
        Some(Part {
            track,
            first_byte: run.first_byte,
        })
    }

    /// To be called when the demuxer has gone to the start of this part.
    pub fn enter(&mut self, part: Part) {
        self.known_parts.insert(part.first_byte, part.track);
        self.resume_at(part.first_byte);
    }

    /// To be called when the demuxer has gone to this byte.
    ///
    /// In a part that is not yet known the track is the wrong one, until its successor is found.
    pub fn resume_at(&mut self, byte: i64) {
        if let Some((_, &track)) = self.known_parts.range(..=byte).next_back() {
            self.track = track;
        }
        self.forget_runs();
    }

    /// Whether a part that has been entered begins at this byte.
    pub fn begins_part(&self, byte: i64) -> bool {
        self.known_parts.contains_key(&byte)
    }

    pub fn forget_runs(&mut self) {
        self.runs.clear();
    }
}

fn medium_of(demuxer: &Demuxer, track: usize) -> Option<media::Type> {
    Some(demuxer.stream(track)?.parameters().medium())
}
