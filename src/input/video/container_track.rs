//! One track of a container, as a source of packets.

use ffmpeg_next::Packet;

use super::container::{self, Container};
use super::description::TrackDescription;
use super::listing;
use super::packet_source::{
    InputSummary, ListedPacket, PacketOpener, PacketSource, Reopening, SeekPosition, SourcePacket,
};
use crate::Result;
use crate::ffmpeg::{self, AvError, logging};
use crate::input::location::Location;
use crate::input::{Source, TrackKind};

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
    track: usize,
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
        Ok(PacketOpener::new(source, reopening, move |source| {
            Ok(Box::new(Self::open(source, wanted)?))
        }))
    }

    fn open(source: &Source, wanted: WantedTrack) -> Result<Self> {
        let mut container = Container::open(source)?;
        let track = match wanted {
            WantedTrack::Video => container.video_track()?,
            WantedTrack::Number(track) => track,
        };
        if container.demuxer.stream(track).is_none() {
            return Err(source.error("changed while being read"));
        }
        container.demuxer.keep_only(track);
        Ok(Self { container, track })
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
}

impl PacketSource for ContainerTrack {
    fn description(&self) -> TrackDescription {
        TrackDescription::of_stream(&self.container.stream(self.track))
    }

    fn summary(&self) -> InputSummary {
        let track_duration = container::track_duration(&self.container.stream(self.track));
        InputSummary {
            container: self.container.demuxer.format_name().to_owned(),
            tracks: self.container.tracks(),
            track: self.track,
            sound: self.container.default_track(TrackKind::Audio),
            stated_duration: track_duration.or(self.container.duration()),
        }
    }

    fn read(&mut self) -> Result<Option<SourcePacket>> {
        let logged_before = logging::error_count();
        let mut failures = 0;
        loop {
            match self.read_any_track() {
                Ok(packet) if packet.stream() == self.track && packet.size() > 0 => {
                    let has_logged_error = logging::error_count() > logged_before;
                    return Ok(Some(SourcePacket {
                        packet,
                        follows_damage: failures > 0 || has_logged_error,
                    }));
                }
                Ok(_) => {}
                Err(AvError::Eof) => return Ok(None),
                // Most demuxers find their way again after damage.
                Err(AvError::InvalidData | ffmpeg::AGAIN) if failures < MAX_READ_FAILURES => {
                    failures += 1;
                }
                Err(error) => return Err(self.container.read_error(error)),
            }
        }
    }

    fn seek(&mut self, target: SeekPosition) -> bool {
        let demuxer = &mut self.container.demuxer;
        let outcome = match target {
            SeekPosition::Stamp(stamp) => demuxer.seek_to_stamp(self.track, stamp),
            SeekPosition::Byte(byte) => demuxer.seek_to_byte(self.track, byte),
        };
        if let Err(error) = outcome {
            let source = &self.container.source;
            log::debug!("{}: cannot seek to {target:?}: {error}", source.name());
        }
        outcome.is_ok()
    }

    fn clock_may_restart(&self) -> bool {
        self.container.demuxer.clock_may_restart()
    }

    fn met_damage_on_opening(&self) -> bool {
        self.container.demuxer.met_damage_in_probing()
    }

    fn listed_packets(&self) -> Vec<ListedPacket> {
        listing::of_avi(&self.container.demuxer, self.track)
    }
}
