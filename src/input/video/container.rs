//! Opening a file, a URL or a camera, and choosing its tracks.

use std::time::Duration;

use ffmpeg_next::format::stream::Disposition;
use ffmpeg_next::{Dictionary, Stream, codec, media};

use super::{demuxer_setup, network, raw, remote};
use crate::ffmpeg::demuxer::Demuxer;
use crate::ffmpeg::interrupter::Interrupter;
use crate::ffmpeg::{self, AvError, fields, logging};
use crate::input::location::Location;
use crate::input::{Source, TimeBase, Track, TrackKind};
use crate::{Error, Result, Time};

/// The most of a live stream that is read to find out what it is.
const LIVE_PROBE_LENGTH: Duration = Duration::from_millis(300);

/// How much of an input may be read to find out what its headers do not say.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Probing {
    Thorough,
    /// As little as will do, because whatever is read of a live stream delays it.
    Brief,
    /// Nothing, for a track that is not decoded.
    Never,
}

pub(crate) struct Container {
    pub demuxer: Demuxer,
    pub source: Source,
    pub location: Location,
    /// How long a read may take. Files and pipes may take any time.
    read_timeout: Option<Duration>,
}

impl Container {
    pub fn open(source: &Source) -> Result<Self> {
        Self::open_with(source, Probing::Thorough)
    }

    /// Opens it with as little reading as will do.
    pub fn open_live(source: &Source) -> Result<Self> {
        Self::open_with(source, Probing::Brief)
    }

    /// Opens it without looking into any track.
    pub fn open_headers(source: &Source) -> Result<Self> {
        Self::open_with(source, Probing::Never)
    }

    fn open_with(source: &Source, probing: Probing) -> Result<Self> {
        ffmpeg::init();
        let location = Location::of(source)?;
        demuxer_setup::check_before_opening(source, location)?;

        let name = source.path.to_string_lossy();
        let has_password = crate::redact(&name) != name;
        if has_password {
            logging::silence();
        }

        let is_remote = matches!(location, Location::Url(_) | Location::Camera);
        let failed_locally = |error| demuxer_setup::local_open_error(source, error);
        let mut options = demuxer_setup::options(source, location);
        let demuxer = if is_remote {
            remote::open(source, location, &mut options)?
        } else {
            let url = demuxer_setup::url(source, location).map_err(failed_locally)?;
            let interrupter = Interrupter::new(source.stop.clone());
            let format = demuxer_setup::required_format(source, location)?;
            Demuxer::open(&url, format, &mut options, interrupter, None).map_err(failed_locally)?
        };
        log::debug!(
            "{}: opened as {} ({location:?})",
            source.name(),
            demuxer.format_name()
        );

        let mut container = Self {
            demuxer,
            source: source.clone(),
            location,
            read_timeout: None,
        };
        if is_remote {
            container.read_timeout = Some(container.longest_silence());
        }
        container.restart_timeout();
        match container.probe(probing) {
            Ok(()) => {}
            Err(error) if is_remote => return Err(container.network_error(error)),
            Err(error) => return Err(failed_locally(error)),
        }
        container.check_after_opening(&options)?;
        Ok(container)
    }

    /// Has FFmpeg find out what the headers do not say.
    fn probe(&mut self, probing: Probing) -> Result<(), AvError> {
        let name = || self.source.name();
        let is_lone_h26x = self.demuxer.streams().count() == 1 && is_h26x(&self.stream(0));
        if probing == Probing::Brief && self.is_rtp() && is_lone_h26x {
            // FFmpeg's parser would give each frame the capture time of the next.
            log::debug!("{}: not parsed, to keep its capture times", name());
            self.demuxer.disable_parsing();
            return Ok(());
        }
        if probing == Probing::Never || self.headers_suffice() {
            log::debug!("{}: not probed, since its headers suffice", name());
            return Ok(());
        }

        if probing == Probing::Brief {
            self.demuxer.limit_probing(LIVE_PROBE_LENGTH);
        }
        self.demuxer.probe()
    }

    /// Whether probing, which decodes a frame of every track, can be spared.
    ///
    /// An MP4 file's headers have all that it would find, except how far H.264 or HEVC frames are
    /// reordered if the file does not say that they are.
    fn headers_suffice(&self) -> bool {
        let states_reordering =
            |stream: Stream<'_>| is_h26x(&stream) && fields::reorders_frames(&stream.parameters());
        let streams = self.demuxer.streams();
        let mut videos =
            streams.filter(|stream| stream.parameters().medium() == media::Type::Video);
        self.is_mp4() && videos.all(states_reordering)
    }

    fn check_after_opening(&self, unused_options: &Dictionary<'_>) -> Result<()> {
        // FFmpeg takes a `.raw` file for a picture whose size it has yet to be told.
        if self.demuxer.format_name() == "image2"
            && self.stream(0).parameters().id() == codec::Id::RAWVIDEO
            && let Some(error) = raw::lacks_format(&self.source)
        {
            return Err(error);
        }
        // Only the demuxers of inputs without timestamps know this option.
        if unused_options.get(demuxer_setup::RATE_OPTION).is_some() {
            let cause = "has its own timestamps, so it takes no input rate; use a drift";
            return Err(self.source.usage_error(cause));
        }
        // FFmpeg draws text files as ANSI art.
        if matches!(self.demuxer.format_name(), "tty" | "bin" | "xbin") {
            let cause = "not a video file: it holds text or raw data";
            return Err(self.source.error(cause));
        }
        Ok(())
    }

    fn longest_silence(&self) -> Duration {
        if self.is_playlist() {
            network::PLAYLIST_TIMEOUT
        } else {
            network::TIMEOUT
        }
    }

    /// Gives a URL or a camera its full time to answer the next read in.
    pub fn restart_timeout(&self) {
        if let Some(timeout) = self.read_timeout {
            self.demuxer.interrupter().set_timeout(timeout);
        }
    }

    /// Whether it has been stopped, or has been silent for too long.
    pub fn is_interrupted(&self) -> bool {
        self.demuxer.interrupter().is_interrupted()
    }

    /// The error for a URL or a camera that cannot be read.
    pub fn network_error(&self, cause: AvError) -> Error {
        network::error(&self.source, self.demuxer.interrupter(), cause)
    }

    /// The error for a read that has failed.
    pub fn read_error(&self, cause: AvError) -> Error {
        match self.demuxer.interrupter().failure() {
            Some(_) => self.network_error(cause),
            None => self.source.error_from("reading failed", cause),
        }
    }

    pub fn is_mp4(&self) -> bool {
        self.demuxer.format_name().starts_with("mov,")
    }

    /// Whether it is an ffconcat list of other files.
    pub fn is_list(&self) -> bool {
        self.demuxer.format_name() == "concat"
    }

    pub fn is_rtp(&self) -> bool {
        matches!(self.demuxer.format_name(), "rtsp" | "sdp")
    }

    pub fn is_playlist(&self) -> bool {
        matches!(self.demuxer.format_name(), "hls" | "dash")
    }

    /// Whether it is at a web address and has an end.
    pub fn is_remote_file(&self) -> bool {
        if !self.location.is_web() {
            return false;
        }
        // A live playlist has a size too, which is that of the list.
        if self.is_playlist() {
            self.demuxer.duration().is_some()
        } else {
            self.demuxer.size().is_some_and(|bytes| bytes > 0)
        }
    }

    /// The length that it states, or else that of its longest track.
    ///
    /// Newer versions of FFmpeg give only the latter unless the file is probed.
    pub fn duration(&self) -> Option<Time> {
        let streams = self.demuxer.streams();
        let longest_track = streams.filter_map(|stream| track_duration(&stream)).max();
        self.demuxer.duration().or(longest_track)
    }

    /// The stream of a track that this container is known to have had.
    pub fn stream(&self, track: usize) -> Stream<'_> {
        let stream = self.demuxer.stream(track);
        stream.expect("demuxers never remove a track")
    }

    pub fn tracks(&self) -> Vec<Track> {
        let describe = |stream: Stream<'_>| Track {
            kind: kind_of(&stream),
            codec: stream.parameters().id().name().to_owned(),
        };
        self.demuxer.streams().map(describe).collect()
    }

    fn streams_of(&self, kind: TrackKind) -> impl Iterator<Item = Stream<'_>> {
        let streams = self.demuxer.streams();
        streams.filter(move |stream| kind_of(stream) == kind)
    }

    /// The first track of a kind that is flagged as the default, or else the first of the kind.
    pub fn default_track(&self, kind: TrackKind) -> Option<usize> {
        let flagged = self.streams_of(kind).find(is_flagged_default);
        let stream = flagged.or_else(|| self.streams_of(kind).next())?;
        Some(stream.index())
    }

    /// The video track that the source asks for, or else the default one.
    pub fn video_track(&self) -> Result<usize> {
        let name = || self.source.name();
        let Some(default) = self.default_track(TrackKind::Video) else {
            if self.default_track(TrackKind::Audio).is_some() {
                let cause = "has only sound, which is read only from a file; save it to one";
                return Err(self.source.error(cause));
            }
            return Err(self.source.error("has no video track; name a video file"));
        };
        let Some(wanted) = self.source.track else {
            let reason = if is_flagged_default(&self.stream(default)) {
                "it is flagged as the default"
            } else {
                "it is the first video track"
            };
            log::debug!("{}: reading track {default}, since {reason}", name());
            return Ok(default);
        };

        let videos = self.streams_of(TrackKind::Video);
        let tracks: Vec<usize> = videos.map(|stream| stream.index()).collect();
        if !tracks.contains(&wanted) {
            let tracks: Vec<String> = tracks.iter().map(usize::to_string).collect();
            let tracks = tracks.join(", ");
            return Err(self.source.usage_error(format!(
                "has no video track {wanted}; its video tracks are: {tracks}"
            )));
        }
        log::debug!("{}: reading track {wanted}, as asked", name());
        Ok(wanted)
    }
}

/// The length that a track states for itself.
pub(super) fn track_duration(stream: &Stream<'_>) -> Option<Time> {
    let duration = TimeBase::new(stream.time_base()).time(stream.duration());
    (duration > Time::ZERO).then_some(duration)
}

fn kind_of(stream: &Stream<'_>) -> TrackKind {
    let is_attached = stream.disposition().contains(Disposition::ATTACHED_PIC);
    match stream.parameters().medium() {
        media::Type::Video if is_attached => TrackKind::CoverArt,
        media::Type::Video => TrackKind::Video,
        media::Type::Audio => TrackKind::Audio,
        media::Type::Subtitle => TrackKind::Subtitle,
        _ => TrackKind::Data,
    }
}

fn is_flagged_default(stream: &Stream<'_>) -> bool {
    stream.disposition().contains(Disposition::DEFAULT)
}

/// Whether it is H.264 or HEVC, which is also called H.265.
fn is_h26x(stream: &Stream<'_>) -> bool {
    matches!(stream.parameters().id(), codec::Id::H264 | codec::Id::HEVC)
}
