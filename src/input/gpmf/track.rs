//! The payloads of a file's telemetry track.

use ffmpeg_next::Packet;

use crate::Result;
use crate::ffmpeg::AvError;
use crate::input::video::container::Container;
use crate::input::{Source, TimeBase};

/// A camera's payloads have some tens of kilobytes.
const MAX_PAYLOAD_BYTES: i32 = 4 << 20;

pub(super) struct Payload {
    /// Its place in the track.
    pub number: usize,
    pub start_secs: f64,
    pub length_secs: f64,
    packet: Packet,
}

impl Payload {
    pub fn bytes(&self) -> &[u8] {
        self.packet.data().unwrap_or_default()
    }
}

pub(super) struct Payloads {
    container: Container,
    track: usize,
    time_base: TimeBase,
    read_count: usize,
}

impl Payloads {
    /// Opens the track that has this identifier in the file.
    pub fn open(source: &Source, track_id: u32) -> Result<Self> {
        let mut container = Container::open_headers(source)?;
        let stream = container
            .demuxer
            .streams()
            .find(|it| it.id() as u32 == track_id);
        let Some((track, time_base)) = stream.map(|it| (it.index(), it.time_base())) else {
            return Err(source.error("has a telemetry track that cannot be read"));
        };

        let entries = container.demuxer.index_entries(track);
        if entries.iter().any(|it| it.size() > MAX_PAYLOAD_BYTES) {
            let cause = "has damaged telemetry: a payload claims more than 4 MiB";
            return Err(source.error(cause));
        }
        container.demuxer.keep_only(track);
        Ok(Self {
            container,
            track,
            time_base: TimeBase::new(time_base),
            read_count: 0,
        })
    }

    pub fn next(&mut self) -> Result<Option<Payload>> {
        loop {
            let packet = match self.container.demuxer.read() {
                Ok(packet) => packet,
                // The tables of a file that was cut off point beyond its end.
                Err(AvError::Eof | AvError::InvalidData) => {
                    return match self.container.demuxer.io_error() {
                        Some(error) => Err(self.container.read_error(error)),
                        None => Ok(None),
                    };
                }
                Err(error) => return Err(self.container.read_error(error)),
            };
            let Some(pts) = packet.pts().filter(|_| packet.stream() == self.track) else {
                continue;
            };
            self.read_count += 1;
            return Ok(Some(Payload {
                number: self.read_count - 1,
                start_secs: self.time_base.time(pts).as_secs_f64(),
                length_secs: self.time_base.time(packet.duration()).as_secs_f64(),
                packet,
            }));
        }
    }
}
