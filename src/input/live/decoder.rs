//! One connection's packets as frames, without ever falling far behind them.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ffmpeg_next::{decoder, frame};

use super::connection::{ReceivedPacket, StreamDescription};
use super::{LiveEvent, ReportEvent, sleep_until};
use crate::ffmpeg::hardware::{self, Hardware};
use crate::ffmpeg::{AvError, pixel_format};
use crate::frame::VideoFrame;
use crate::input::correction::{self, Corrector, TimedFrame};
use crate::input::source::try_hardware_in_order;
use crate::input::video::converter::Converter;
use crate::input::{Source, TimeBase, VideoInfo};
use crate::{Result, Time};

/// A packet that has waited longer than this is dropped, and so are the next up to a keyframe.
const MAX_PACKET_AGE: Duration = Duration::from_millis(1000);
/// Decoding resumes after this many packets without a keyframe, since some streams have none.
const MAX_DROPPED_PACKETS: u32 = 600;
/// How many earlier packets are remembered while their frames have not come. Some never do.
const MAX_PENDING_PACKETS: usize = 64;

/// Each frame thread holds a frame back. So there are at most two, and only one up to this rate, at
/// which a frame is a long wait.
const MAX_THREADS: usize = 2;
const MAX_SINGLE_THREADED_RATE: f64 = 16.0;

/// A frame that is due this long ago, or this far ahead, is played at once and sets a new pace.
const MAX_PLAYOUT_LATENESS: Duration = Duration::from_millis(200);
const MAX_PLAYOUT_WAIT: Duration = Duration::from_secs(5);

/// The times of a packet that is in the decoder.
struct PendingPacket {
    pts: Option<i64>,
    arrival: Instant,
    capture: Option<Time>,
}

/// A frame of a stream that comes in bursts, and when it was played out.
#[derive(Clone, Copy)]
struct PlayedFrame {
    stamp: Time,
    played: Instant,
}

pub(super) struct LiveDecoder<'a> {
    source: &'a Source,
    stream: Box<StreamDescription>,
    codec: decoder::Opened,
    hardware: Option<Hardware>,
    converter: Converter,
    corrector: Corrector<PendingPacket>,
    pending: VecDeque<PendingPacket>,
    last_stamp: Option<Time>,
    last_played: Option<PlayedFrame>,
    /// How many packets have been dropped since one was last decoded.
    dropped_packets: u32,
}

impl<'a> LiveDecoder<'a> {
    /// Opens the first of `choices` that has a decoder for the stream, on up to this many threads.
    pub fn open(
        source: &'a Source,
        stream: Box<StreamDescription>,
        choices: &[Option<Hardware>],
        threads: usize,
    ) -> Result<Self> {
        let threads = match stream.rate {
            Some(rate) if rate.as_f64() > MAX_SINGLE_THREADED_RATE => threads.min(MAX_THREADS),
            _ => threads.min(1),
        };
        let (codec, hardware) = try_hardware_in_order(choices, |hardware| {
            let codec = stream.track.open_decoder(source, threads, hardware)?;
            Ok((codec, hardware.cloned()))
        })?;
        Ok(Self {
            source,
            converter: Converter::new(&stream.track),
            corrector: Corrector::new(source, stream.rate.unwrap_or_default()),
            stream,
            codec,
            hardware,
            pending: VecDeque::new(),
            last_stamp: None,
            last_played: None,
            dropped_packets: 0,
        })
    }

    pub fn uses_hardware(&self) -> bool {
        self.hardware.is_some()
    }

    pub fn is_dropping_packets(&self) -> bool {
        self.dropped_packets > 0
    }

    pub fn into_stream(self) -> Box<StreamDescription> {
        self.stream
    }

    /// Decodes a packet, or drops it in order to catch up.
    pub fn send(&mut self, received: &ReceivedPacket) -> Result<()> {
        // The packets of a burst are meant to wait.
        let is_stale =
            !self.stream.comes_in_bursts && received.completed.elapsed() > MAX_PACKET_AGE;
        let awaits_keyframe = (1..MAX_DROPPED_PACKETS).contains(&self.dropped_packets);
        if is_stale || (awaits_keyframe && !received.packet.is_key()) {
            self.dropped_packets += 1;
            return Ok(());
        }
        if self.is_dropping_packets() {
            log::debug!(
                "{}: decoding resumes after {} dropped packets",
                self.source.name(),
                self.dropped_packets
            );
            self.dropped_packets = 0;
        }

        let excess = self.pending.len().saturating_sub(MAX_PENDING_PACKETS);
        self.pending.drain(..excess);
        self.pending.push_back(PendingPacket {
            pts: received.packet.pts(),
            arrival: received.arrival,
            capture: received.capture,
        });
        let sent = self.codec.send_packet(&received.packet);
        sent.or_else(|error| self.tolerate(error))
    }

    /// Errors are to be expected, since a live stream is joined in the middle and loses packets.
    /// Only those of the hardware count.
    fn tolerate(&self, error: AvError) -> Result<()> {
        self.source.check_hardware(self.hardware.as_ref(), error)
    }

    /// Reports every frame that is ready.
    pub fn report_frames(&mut self, report: ReportEvent<'_>) -> Result<()> {
        loop {
            let mut decoded = frame::Video::empty();
            if let Err(error) = self.codec.receive_frame(&mut decoded) {
                return self.tolerate(error);
            }
            self.report_frame(decoded, report)?;
        }
    }

    /// Reports the frames that the decoder was holding back, once the connection has closed.
    pub fn finish(mut self, report: ReportEvent<'_>) -> Result<()> {
        if self.codec.send_eof().is_ok() {
            self.report_frames(report)?;
        }
        for corrected in self.corrector.finish()? {
            self.report_corrected(corrected, report)?;
        }
        Ok(())
    }

    fn report_frame(&mut self, decoded: frame::Video, report: ReportEvent<'_>) -> Result<()> {
        let packet = self.take_pending(decoded.pts());
        let stamp = self.stamp_of(&packet);
        let frame = match self.last_stamp {
            Some(_) => self.converter.convert(decoded, self.source)?,
            None => self.convert_first(decoded, stamp, report)?,
        };
        self.last_stamp = Some(stamp);

        let decoded = TimedFrame {
            picture: frame,
            time: stamp,
            tag: packet,
        };
        for corrected in self.corrector.push(decoded)? {
            self.report_corrected(corrected, report)?;
        }
        Ok(())
    }

    fn report_corrected(
        &mut self,
        corrected: TimedFrame<PendingPacket>,
        report: ReportEvent<'_>,
    ) -> Result<()> {
        let TimedFrame {
            picture: frame,
            time: stamp,
            tag: packet,
        } = corrected;
        let arrival = if self.stream.comes_in_bursts {
            self.wait_until_due(stamp)?
        } else {
            packet.arrival
        };
        report(LiveEvent::Frame {
            frame,
            stamp,
            arrival,
            capture: packet.capture.filter(|_| self.stream.has_capture_times),
        });
        Ok(())
    }

    /// Converts the connection's first frame, and reports what it shows about the video.
    fn convert_first(
        &mut self,
        decoded: frame::Video,
        stamp: Time,
        report: ReportEvent<'_>,
    ) -> Result<VideoFrame> {
        // FFmpeg falls back to software in silence.
        if let Some(hardware) = &self.hardware
            && !hardware::is_on_device(&decoded)
        {
            return Err(self.source.hardware_error(hardware));
        }

        let pixel_format = pixel_format::name_on_host(&decoded);
        let interlaced = decoded.is_interlaced();
        let frame = self.converter.convert(decoded, self.source)?;
        let mut info = VideoInfo {
            format: *frame.format(),
            pixel_format,
            interlaced,
            color_tags: None,
            hardware: self.hardware.as_ref().map(|hardware| hardware.name.clone()),
            device: frame.device(),
            first_pts: stamp,
            ..self.stream.info.clone()
        };
        correction::try_out(self.source, self.stream.rate.unwrap_or_default(), &mut info)?;
        report(LiveEvent::Connected {
            video: Box::new(info),
            sound_track: self.stream.sound_track,
            stated_rate: self.stream.rate,
            may_have_capture_times: self.stream.has_capture_times,
        });
        Ok(frame)
    }

    /// The times of a frame's packet. One that is not remembered counts as having just arrived.
    fn take_pending(&mut self, pts: Option<i64>) -> PendingPacket {
        let position = self.pending.iter().position(|packet| packet.pts == pts);
        let remembered = position.and_then(|position| self.pending.remove(position));
        remembered.unwrap_or_else(|| PendingPacket {
            pts,
            arrival: Instant::now(),
            capture: None,
        })
    }

    fn stamp_of(&self, packet: &PendingPacket) -> Time {
        if let Some(epoch) = self.stream.arrival_epoch {
            return Time::from_nanos((packet.arrival - epoch).as_nanos() as i64);
        }
        match (packet.pts, self.last_stamp) {
            (Some(pts), _) => TimeBase::new(self.stream.track.time_base).time(pts),
            (None, Some(last)) => last + self.stream.rate.unwrap_or_default().interval(),
            (None, None) => Time::ZERO,
        }
    }

    /// Spaces the frames of a burst as their stamps are spaced. Returns when this one was due.
    fn wait_until_due(&mut self, stamp: Time) -> Result<Instant> {
        let now = Instant::now();
        let mut due = now;
        if let Some(last) = self.last_played
            && let Ok(gap_nanos) = u64::try_from((stamp - last.stamp).as_nanos())
        {
            let paced = last.played + Duration::from_nanos(gap_nanos);
            if paced + MAX_PLAYOUT_LATENESS > now && paced < now + MAX_PLAYOUT_WAIT {
                due = paced;
            }
        }

        self.last_played = Some(PlayedFrame { stamp, played: due });
        sleep_until(due, self.source)?;
        Ok(due)
    }
}
