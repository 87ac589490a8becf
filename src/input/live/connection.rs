//! One connection's packets, a frame's worth at a time, with their arrival and capture times.

use std::time::{Duration, Instant};

use ffmpeg_next::packet::side_data::Type;
use ffmpeg_next::{Packet, codec};

use super::decoding::Setup;
use crate::ffmpeg::{self, AvError};
use crate::input::Source;
use crate::input::TimeBase;
use crate::input::info;
use crate::input::location::Location;
use crate::input::timing;
use crate::input::video::container::Container;
use crate::input::video::decoder::Parameters;
use crate::input::video::network;
use crate::input::video::pixels::Converter;
use crate::{Result, Time};

/// The most bytes in one frame, and the most bad packets in a row.
const MOST: (usize, u32) = (64 << 20, 1000);
/// Packets that are read faster than this were there already, up to so many.
const RUSH: (Duration, u32) = (Duration::from_millis(2), 100);

pub(super) struct Unit {
    pub packet: Packet,
    pub arrival: Instant,
    /// When it was known to be whole, which may be only when the next frame began.
    pub ready: Instant,
    pub capture: Option<Time>,
}

/// The RTP payloads of a frame so far.
struct Partial {
    bytes: Vec<u8>,
    pts: Option<i64>,
    arrival: Instant,
    capture: Option<Time>,
}

pub(super) struct Connection {
    container: Container,
    track: usize,
    codec: codec::Id,
    partial: Option<Partial>,
    /// Whether it is bare JPEG pictures, whose timestamps FFmpeg makes up, and how many more may be left out at the start.
    unstamped: bool,
    rushing: u32,
}

/// The time that RTCP's sender reports give for a packet, since 1970.
fn capture_of(packet: &Packet) -> Option<Time> {
    let reference = packet.side_data().find(|data| data.kind() == Type::PRFT)?;
    Some(Time::from_ticks(
        i64::from_ne_bytes(*reference.data().first_chunk()?),
        1,
        1_000_000,
    ))
}

/// Whether a frame of H.264 or HEVC with start codes needs none before it.
fn is_key(bytes: &[u8], codec: codec::Id) -> bool {
    let mut headers = bytes
        .windows(4)
        .filter(|it| it[..3] == [0, 0, 1])
        .map(|it| it[3]);
    let first_slice = match codec {
        codec::Id::H264 => {
            headers.find_map(|it| (1..=5).contains(&(it & 31)).then_some(it & 31 == 5))
        }
        _ => headers.find_map(|it| (it >> 1 < 32).then_some(it >> 1 >= 16)),
    };
    first_slice.unwrap_or(false)
}

impl Connection {
    pub fn open(source: &Source) -> Result<Self> {
        let mut container = Container::open_live(source)?;
        let track = container.video_track()?;
        container.keep_only(track);
        let codec = container
            .input
            .stream(track)
            .map_or(codec::Id::None, |stream| stream.parameters().id());
        let unstamped = ["mpjpeg", "mjpeg", "jpeg_pipe"].contains(&container.input.format().name())
            && matches!(container.location, Location::Url(_))
            && !container.is_remote_file();
        Ok(Self {
            container,
            track,
            codec,
            partial: None,
            unstamped,
            rushing: if unstamped { RUSH.1 } else { 0 },
        })
    }

    pub fn is_file(&self) -> bool {
        self.container.is_remote_file()
    }

    pub fn setup(&self) -> Setup {
        let stream = self
            .container
            .input
            .stream(self.track)
            .expect("demuxers never remove a track");
        let declared = [stream.avg_frame_rate(), stream.rate()].map(timing::declared);
        let (container, track) = (self.container.input.format().name().to_owned(), self.track);
        let unparsed = [codec::Id::MJPEG, codec::Id::VP8, codec::Id::VP9].contains(&self.codec);
        Setup {
            parameters: Parameters::of(&stream, false),
            converter: Converter::new(&stream),
            base: TimeBase::new(stream.time_base()),
            rate: declared
                .into_iter()
                .flatten()
                .find(|rate| rate.as_f64() <= 240.0 && !self.unstamped),
            stamped_from: self.unstamped.then(Instant::now),
            has_reports: self.container.is_unparsed() || (unparsed && self.container.is_rtp()),
            comes_in_bursts: self.container.is_playlist() || self.is_file(),
            info: crate::VideoInfo {
                container,
                track,
                tracks: info::tracks(&self.container),
                ..info::unseen()
            },
        }
    }

    fn read(&mut self) -> Result<Packet, String> {
        let mut failures = 0;
        self.container.expect_news();
        loop {
            let mut packet = Packet::empty();
            match packet.read(&mut self.container.input) {
                _ if self.container.has_given_up() => return Err(network::explain(AvError::Exit)),
                Ok(()) if packet.stream() == self.track && packet.size() > 0 => {
                    // A camera's packets are the driver's own buffers, which go when it is closed. A clone is a copy.
                    return Ok(if self.container.location == Location::Camera {
                        packet.clone()
                    } else {
                        packet
                    });
                }
                Ok(()) => {}
                Err(AvError::InvalidData) if failures < MOST.1 => failures += 1,
                Err(ffmpeg::AGAIN) => std::thread::sleep(Duration::from_millis(2)),
                Err(error) => return Err(network::explain(error)),
            }
        }
    }

    /// The next frame's packet, or why there are no more.
    pub fn next(&mut self) -> Result<Unit, String> {
        loop {
            let (asked, packet) = (Instant::now(), self.read()?);
            let (arrival, capture, pts) = (Instant::now(), capture_of(&packet), packet.pts());
            // What was read while opening comes in a rush, which would pass for the rate.
            self.rushing = if arrival - asked < RUSH.0 {
                self.rushing.saturating_sub(1)
            } else {
                0
            };
            if self.rushing > 0 {
                continue;
            } else if !self.container.is_unparsed() {
                return Ok(Unit {
                    packet,
                    arrival,
                    ready: arrival,
                    capture,
                });
            }
            // A frame is whole when the next begins.
            let whole = self
                .partial
                .take_if(|it| (pts.is_some() && pts != it.pts) || it.bytes.len() > MOST.0);
            let partial = self.partial.get_or_insert(Partial {
                bytes: Vec::new(),
                pts,
                arrival,
                capture,
            });
            partial.bytes.extend(packet.data().unwrap_or_default());
            partial.arrival = arrival;
            if let Some(Partial {
                bytes,
                pts,
                arrival,
                capture,
            }) = whole
            {
                let mut packet = Packet::copy(&bytes);
                packet.set_pts(pts);
                if is_key(&bytes, self.codec) {
                    packet.set_flags(ffmpeg_next::packet::Flags::KEY);
                }
                return Ok(Unit {
                    packet,
                    arrival,
                    ready: Instant::now(),
                    capture,
                });
            }
        }
    }
}
