//! One track of a container, as a source of packets.

use std::sync::Arc;

use ffmpeg_next::Packet;

use super::completeness::{Completeness, Expectation};
use super::container::{self, Container};
use super::description::TrackDescription;
use super::listing;
use super::packet_source::{
    InputSummary, ListedPacket, PacketOpener, PacketSource, Reopening, SeekPosition, SourcePacket,
};
use super::restamping::Restamping;
use super::sample_table::{self, TableEntry};
use super::succession::{Part, Succession};
use crate::ffmpeg::{self, AvError, logging};
use crate::input::location::Location;
use crate::input::{Source, TimeBase, TrackKind};
use crate::{Error, Result};

/// Reading gives up after this many failures without a packet.
pub(crate) const MAX_READ_FAILURES: u32 = 1000;

/// Which of a container's tracks to read.
#[derive(Clone, Copy)]
pub(crate) enum WantedTrack {
    /// The video track that the source asks for, or else the default one.
    Video,
    /// One that an earlier look at the container has found.
    Number(usize),
}

pub(crate) struct ContainerTrack {
    container: Container,
    /// The track that it begins in.
    track: usize,
    succession: Succession,
    restamping: Restamping,
    completeness: Completeness,
}

impl ContainerTrack {
    pub fn opener(source: &Source, wanted: WantedTrack) -> Result<PacketOpener> {
        let location = Location::of(source)?;
        let reopening = if location.is_local() {
            Reopening::Cheap
        } else if location.can_reopen() {
            Reopening::Costly
        } else {
            Reopening::Impossible
        };
        let expectation = Expectation::new(location);
        Ok(PacketOpener::new(source, reopening, move |source| {
            Ok(Box::new(Self::open(source, wanted, expectation.clone())?))
        }))
    }

    fn open(source: &Source, wanted: WantedTrack, expectation: Arc<Expectation>) -> Result<Self> {
        let mut container = Container::open(source)?;
        let track = match wanted {
            WantedTrack::Video => container.video_track()?,
            WantedTrack::Number(track) => track,
        };
        if container.demuxer.stream(track).is_none() {
            return Err(source.error("changed while being read"));
        }
        let restamping = Restamping::choose(&container, track);
        let mut description = TrackDescription::of_stream(&container.stream(track));
        restamping.describe(&mut description);
        let time_base = TimeBase::new(description.time_base);
        Ok(Self {
            succession: Succession::new(&mut container.demuxer, track),
            restamping,
            completeness: Completeness::new(expectation, &container, time_base),
            container,
            track,
        })
    }

    fn read_any_track(&mut self) -> Result<Packet, AvError> {
        self.container.restart_timeout();
        let outcome = self.container.demuxer.read();
        // A demuxer may pass a failed read off as the end of the file.
        match self.container.demuxer.io_error() {
            Some(error) => Err(error),
            None => outcome,
        }
    }

    /// Goes on in another track, and returns true. Where that cannot be done, it warns.
    fn follow(&mut self, part: Part) -> bool {
        let Part { track, first_byte } = part;
        let codec_of = |track| self.container.stream(track).parameters().id();
        let codec = codec_of(track);
        let obstacle = if codec != codec_of(self.track) {
            format!("it is {}; cut the file in two at that byte", codec.name())
        } else if !self.container.location.can_reopen()
            || self
                .container
                .demuxer
                .seek_to_byte(track, first_byte)
                .is_err()
        {
            "that takes going back; save it to a file".to_owned()
        } else {
            let name = self.container.source.name();
            log::debug!("{name}: going on in track {track}, from byte {first_byte}");
            self.succession.enter(part);
            return true;
        };

        self.succession.forget_runs();
        self.completeness
            .warn_once(&self.container.source.error(format!(
                "track {track} takes over from track {} at byte {first_byte}, and is not read, \
             since {obstacle}",
                self.succession.track()
            )));
        false
    }

    fn read_error(&self, error: AvError) -> Error {
        if let Err(shrunk) = self.completeness.check_size(&self.container) {
            return shrunk;
        }
        let source = &self.container.source;
        if self.container.is_list() {
            let cause = "a file that it lists is missing, empty or damaged; check the list";
            return source.error(cause).with_source(error);
        }
        self.container.read_error(error)
    }
}

impl PacketSource for ContainerTrack {
    fn description(&self) -> TrackDescription {
        let mut description = TrackDescription::of_stream(&self.container.stream(self.track));
        self.restamping.describe(&mut description);
        description
    }

    fn summary(&self) -> InputSummary {
        let track_duration = container::track_duration(&self.container.stream(self.track));
        let is_at_own_rate = !matches!(self.restamping, Restamping::Counted(_));
        let stated_duration = track_duration.or(self.container.duration());
        InputSummary {
            container: self.container.demuxer.format_name().to_owned(),
            tracks: self.container.tracks(),
            track: self.track,
            sound: self.container.default_track(TrackKind::Audio),
            stated_duration: stated_duration.filter(|_| is_at_own_rate),
        }
    }

    fn read(&mut self) -> Result<Option<SourcePacket>> {
        let demuxer_errors_before = logging::demuxer_error_count();
        let mut logged_before = logging::error_count();
        let mut failures = 0;
        let mut has_refused = false;
        loop {
            let mut packet = match self.read_any_track() {
                Ok(packet) => packet,
                Err(AvError::Eof) => {
                    self.completeness.check_end(&self.container)?;
                    self.completeness.check_tail(&self.container, has_refused);
                    match self.succession.successor() {
                        Some(part) if self.follow(part) => continue,
                        _ => return Ok(None),
                    }
                }
                // Most demuxers find their way again after damage.
                Err(error @ (AvError::InvalidData | ffmpeg::AGAIN))
                    if failures < MAX_READ_FAILURES =>
                {
                    failures += 1;
                    has_refused |= error == AvError::InvalidData;
                    continue;
                }
                Err(error) => return Err(self.read_error(error)),
            };

            let stand_in = self.succession.record(&mut self.container.demuxer, &packet);
            if stand_in.is_some_and(|part| self.follow(part)) {
                continue;
            }
            if packet.stream() != self.succession.track() {
                // What another track's parser has complained of is no damage to ours.
                logged_before = logging::error_count();
                continue;
            }
            if packet.size() == 0 {
                continue;
            }

            let source = &self.container.source;
            if let Some(raw) = &source.raw
                && (packet.size() as u64) < raw.frame_bytes()
            {
                self.completeness.warn_once(&source.error(format!(
                    "ends within a frame of {raw}; check the size and the pixel format"
                )));
                continue;
            }

            self.restamping.apply(&mut packet);
            let follows_lost_fragment = self.completeness.record(&self.container.source, &packet);
            let has_logged_error = logging::error_count() > logged_before
                || logging::demuxer_error_count() > demuxer_errors_before;
            return Ok(Some(SourcePacket {
                packet,
                follows_damage: failures > 0 || has_logged_error || follows_lost_fragment,
            }));
        }
    }

    fn seek(&mut self, target: SeekPosition) -> bool {
        let demuxer = &mut self.container.demuxer;
        let place = match (&self.container.source.raw, target) {
            // The demuxer would read all the frames on the way.
            (Some(raw), SeekPosition::Stamp(number)) => {
                SeekPosition::Byte(number.max(0).saturating_mul(raw.frame_bytes() as i64))
            }
            _ => self.restamping.for_demuxer(target),
        };
        let outcome = match place {
            SeekPosition::Stamp(stamp) => demuxer.seek_to_stamp(self.track, stamp),
            SeekPosition::Byte(byte) => demuxer.seek_to_byte(self.track, byte),
        };
        if let Err(error) = outcome {
            let source = &self.container.source;
            log::debug!("{}: cannot seek to {target:?}: {error}", source.name());
            return false;
        }

        match target {
            SeekPosition::Stamp(_) => self.succession.forget_runs(),
            SeekPosition::Byte(byte) => self.succession.resume_at(byte),
        }
        self.restamping.forget_position();
        self.completeness.forget_position();
        true
    }

    fn begins_recording(&self, byte: i64) -> bool {
        self.succession.begins_part(byte)
    }

    fn clock_may_leap(&self) -> bool {
        // Ogg counts frames from 0 in each link of a chain, so it restarts only backwards.
        self.container.demuxer.format_name() != "ogg"
    }

    fn table(&self) -> Option<Vec<TableEntry>> {
        let container = &self.container;
        if let (Some(raw), Location::File { bytes }) = (&container.source.raw, container.location) {
            return Some(raw.table(bytes));
        }
        if !container.is_mp4() || !matches!(container.location, Location::File { .. }) {
            return None;
        }
        sample_table::read(&container.source.path, &container.demuxer, self.track)
    }

    fn clock_may_restart(&self) -> bool {
        self.container.demuxer.clock_may_restart()
    }

    fn listed_packets(&self) -> Vec<ListedPacket> {
        listing::of_avi(&self.container.demuxer, self.track)
    }
}
