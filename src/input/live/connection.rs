//! One connection's packets, a frame's worth at a time, with their arrival and capture times.

use std::time::{Duration, Instant};

use ffmpeg_next::{Packet, codec};

use super::rtp::{self, FrameAssembler};
use crate::ffmpeg::{self, AvError};
use crate::input::location::Location;
use crate::input::video::container::Container;
use crate::input::video::container_track::MAX_READ_FAILURES;
use crate::input::video::description::TrackDescription;
use crate::input::{Source, TrackKind, VideoInfo, info};
use crate::{Error, Rate, Result, Time};

/// The formats that are bare JPEG pictures, for which FFmpeg makes timestamps up.
const UNSTAMPED_FORMATS: [&str; 3] = ["mpjpeg", "mjpeg", "jpeg_pipe"];
/// A stream that declares more frames a second than this is declaring its time base.
const MAX_DECLARED_RATE: f64 = 240.0;
/// A packet that is read faster than this was waiting in a buffer.
const MAX_BUFFERED_READ_TIME: Duration = Duration::from_millis(2);
/// The most packets that are taken to have piled up while a stream was being opened.
const MAX_BACKLOG_PACKETS: u32 = 100;
/// How long to wait before asking again, when a device has no packet yet.
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// The packet of one frame.
pub(super) struct ReceivedPacket {
    pub packet: Packet,
    /// When its last part arrived.
    pub arrival: Instant,
    /// When it was known to be whole, which may be only when the next frame began.
    pub completed: Instant,
    /// When it was taken, since 1970, according to RTCP's sender reports.
    pub capture: Option<Time>,
}

/// What the decoding thread has to know of a connection.
pub(super) struct StreamDescription {
    pub track: TrackDescription,
    /// The rate that it declares, if that can be believed.
    pub rate: Option<Rate>,
    /// If it has no timestamps, frames are stamped with their arrival, counted from this moment.
    pub arrival_epoch: Option<Instant>,
    /// Whether any capture times that come with its packets belong to those very frames.
    pub has_capture_times: bool,
    /// Whether seconds of it arrive at once, and so have to be played out by their stamps.
    pub comes_in_bursts: bool,
    /// All that is known before a frame has been decoded.
    pub info: VideoInfo,
    /// The track that sound is kept of.
    pub sound_track: Option<usize>,
}

pub(super) struct Connection {
    container: Container,
    track: usize,
    /// The track whose packets go to the source's live sound.
    sound_track: Option<usize>,
    /// It is there if the demuxer gives RTP's payloads, and not whole frames.
    assembler: Option<FrameAssembler>,
    is_unstamped: bool,
    /// How many more packets may be dropped for having piled up during opening.
    backlog_allowance: u32,
}

impl Connection {
    pub fn open(source: &Source) -> Result<Self> {
        let mut container = Container::open_live(source)?;
        let track = container.video_track()?;
        let sound_track = container.default_track(TrackKind::Audio);
        let sound = source.live_sound.as_ref().zip(sound_track);
        if let Some((sound, track)) = sound {
            sound.connect(TrackDescription::of_stream(&container.stream(track)));
        }
        let sound_track = sound.map(|(_, track)| track);
        for other in 0..container.tracks().len() {
            if other != track && Some(other) != sound_track {
                container.demuxer.discard(other);
            }
        }

        let codec = container.stream(track).parameters().id();
        let needs_assembling = container.demuxer.is_parsing_disabled();
        let is_unstamped = UNSTAMPED_FORMATS.contains(&container.demuxer.format_name())
            && matches!(container.location, Location::Url(_))
            && !container.is_remote_file();
        Ok(Self {
            container,
            track,
            sound_track,
            assembler: needs_assembling.then(|| FrameAssembler::new(codec)),
            is_unstamped,
            backlog_allowance: if is_unstamped { MAX_BACKLOG_PACKETS } else { 0 },
        })
    }

    /// Whether it has turned out to be a file on a web server.
    pub fn is_file(&self) -> bool {
        self.container.is_remote_file()
    }

    pub fn is_playlist(&self) -> bool {
        self.container.is_playlist()
    }

    /// What a failure of [`next`](Self::next) means.
    pub fn error(&self, cause: AvError) -> Error {
        self.container.network_error(cause)
    }

    pub fn describe(&self) -> StreamDescription {
        let track = TrackDescription::of_stream(&self.container.stream(self.track));
        let declared = [track.average_rate, track.base_rate];
        let rate = declared
            .into_iter()
            .flatten()
            .find(|rate| rate.as_f64() <= MAX_DECLARED_RATE && !self.is_unstamped);

        // FFmpeg's parser would give each frame the capture time of the next. These codecs come
        // out of RTP as whole frames, so no parser holds them back.
        let comes_whole = matches!(
            track.parameters.id(),
            codec::Id::MJPEG | codec::Id::VP8 | codec::Id::VP9
        );
        let has_capture_times =
            self.assembler.is_some() || (comes_whole && self.container.is_rtp());
        let comes_in_bursts = self.container.is_playlist() || self.is_file();
        log::debug!(
            "{}: connected (stamped on arrival: {}, may have capture times: {has_capture_times}, \
             comes in bursts: {comes_in_bursts})",
            self.container.source.name(),
            self.is_unstamped
        );

        StreamDescription {
            track,
            rate,
            arrival_epoch: self.is_unstamped.then(Instant::now),
            has_capture_times,
            comes_in_bursts,
            sound_track: self.sound_track,
            info: VideoInfo {
                container: self.container.demuxer.format_name().to_owned(),
                track: self.track,
                tracks: self.container.tracks(),
                ..info::unseen()
            },
        }
    }

    /// The next frame's packet, or why there are no more.
    pub fn next(&mut self) -> Result<ReceivedPacket, AvError> {
        loop {
            let asked = Instant::now();
            let packet = self.read()?;
            let arrival = Instant::now();
            if self.is_backlog(arrival - asked) {
                continue;
            }

            let received = ReceivedPacket {
                capture: rtp::capture_time(&packet),
                packet,
                arrival,
                completed: arrival,
            };
            let Some(assembler) = &mut self.assembler else {
                return Ok(received);
            };
            if let Some(whole) = assembler.push(&received) {
                return Ok(whole);
            }
        }
    }

    /// Whether a packet that took this long to read is one that piled up during opening.
    ///
    /// Those come all at once. Where frames are stamped on arrival, that would pass for the rate.
    fn is_backlog(&mut self, read_time: Duration) -> bool {
        self.backlog_allowance = if read_time < MAX_BUFFERED_READ_TIME {
            self.backlog_allowance.saturating_sub(1)
        } else {
            0
        };
        self.backlog_allowance > 0
    }

    /// The track's next packet as the demuxer gives it.
    fn read(&mut self) -> Result<Packet, AvError> {
        self.container.restart_timeout();
        let mut failures = 0;
        loop {
            let outcome = self.container.demuxer.read();
            if self.container.is_interrupted() {
                return Err(AvError::Exit);
            }
            match outcome {
                Ok(packet) if Some(packet.stream()) == self.sound_track && packet.size() > 0 => {
                    if let Some(sound) = &self.container.source.live_sound {
                        sound.push(packet);
                    }
                }
                Ok(packet) if packet.stream() != self.track || packet.size() == 0 => {}
                // A camera's packets are the driver's own buffers, which go when it is closed. A
                // clone is a copy.
                Ok(packet) if self.container.location == Location::Camera => {
                    return Ok(packet.clone());
                }
                Ok(packet) => return Ok(packet),
                Err(AvError::InvalidData) if failures < MAX_READ_FAILURES => failures += 1,
                Err(ffmpeg::AGAIN) => std::thread::sleep(POLL_INTERVAL),
                Err(error) => return Err(error),
            }
        }
    }
}
