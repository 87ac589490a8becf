//! A live input's packets as frames, without ever falling far behind them.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use ffmpeg_next::{decoder, frame};

use super::connection::Unit;
use super::{LiveEvent, Message, sleep_until};
use crate::error::shown;
use crate::ffmpeg::hardware::{self, Hardware};
use crate::input::Hwaccel;
use crate::input::Source;
use crate::input::TimeBase;
use crate::input::VideoInfo;
use crate::input::video::decoder::Parameters;
use crate::input::video::pixels::{self, Converter};
use crate::{Rate, Result, Time};

/// A packet that has waited this long is dropped, and those after it up to a keyframe.
const STALE: Duration = Duration::from_millis(1000);
/// Decoding resumes after this many packets without a keyframe, since some streams have none.
const MAX_DROPPED: u32 = 600;

/// What the decoder has to know of a connection.
pub(super) struct Setup {
    pub parameters: Parameters,
    pub converter: Converter,
    pub base: TimeBase,
    pub rate: Option<Rate>,
    /// Where it has no timestamps, the moment that arrivals count from instead.
    pub stamped_from: Option<Instant>,
    pub has_reports: bool,
    /// Whether seconds of it arrive at once, and so have to be played out by their stamps.
    pub comes_in_bursts: bool,
    pub info: VideoInfo,
}

struct Decoding<'a> {
    source: &'a Source,
    setup: Box<Setup>,
    codec: decoder::Opened,
    hardware: Option<Hardware>,
    /// The timestamp, arrival and capture time of the packets in the decoder.
    sent: VecDeque<(Option<i64>, Instant, Option<Time>)>,
    last: Option<Time>,
    /// The packets dropped since the decoder last kept up.
    dropped: u32,
    /// A stamp, and when it was played out.
    anchor: Option<(Time, Instant)>,
}

impl<'a> Decoding<'a> {
    fn new(
        source: &'a Source,
        setup: Box<Setup>,
        choices: &[Option<Hardware>],
        threads: usize,
    ) -> Result<Self> {
        // Each frame thread holds a frame back, which is long at a low rate.
        let threads = threads.min(if setup.rate.is_some_and(|rate| rate.as_f64() > 16.0) {
            2
        } else {
            1
        });
        let open = |hardware: &Option<Hardware>| {
            Ok((
                setup.parameters.open(source, threads, hardware.as_ref())?,
                hardware.clone(),
            ))
        };
        let (codec, hardware) = choices
            .iter()
            .map(open)
            .reduce(Result::or)
            .unwrap_or_else(|| open(&None))?;
        Ok(Self {
            source,
            setup,
            codec,
            hardware,
            sent: VecDeque::new(),
            last: None,
            dropped: 0,
            anchor: None,
        })
    }

    /// Returns whether it has begun to drop packets.
    fn send(
        &mut self,
        Unit {
            packet,
            arrival,
            ready,
            capture,
        }: Unit,
    ) -> bool {
        let is_stale = !self.setup.comes_in_bursts && ready.elapsed() > STALE;
        if is_stale || ((1..MAX_DROPPED).contains(&self.dropped) && !packet.is_key()) {
            self.dropped += 1;
            return self.dropped == 1;
        }
        self.dropped = 0;
        self.sent.drain(..self.sent.len().saturating_sub(64));
        self.sent.push_back((packet.pts(), arrival, capture));
        // A live stream is joined in the middle, and loses packets.
        let _ = self.codec.send_packet(&packet);
        false
    }

    /// When a frame of a stream that comes in bursts is due, which is waited for.
    fn play_out(&mut self, stamp: Time) -> Option<Instant> {
        let now = Instant::now();
        let due = self.anchor.and_then(|(first, at)| {
            Some(at + Duration::from_nanos((stamp - first).as_nanos().try_into().ok()?))
        });
        let due = due
            .filter(|&due| {
                due + Duration::from_millis(200) > now && due < now + Duration::from_secs(5)
            })
            .unwrap_or(now);
        self.anchor = Some((stamp, due));
        sleep_until(due, self.source).map(|()| due)
    }

    /// Tells of every frame that is ready.
    fn drain(&mut self, tell: &dyn Fn(LiveEvent) -> bool) -> Result<()> {
        let mut decoded = frame::Video::empty();
        while self.codec.receive_frame(&mut decoded).is_ok() {
            let decoded = std::mem::replace(&mut decoded, frame::Video::empty());
            let own = self
                .sent
                .iter()
                .position(|sent| sent.0 == decoded.pts())
                .and_then(|at| self.sent.remove(at));
            let (_, mut arrival, capture) = own.unwrap_or((None, Instant::now(), None));
            let after_last = self.last.map_or(Time::ZERO, |last| {
                last + self.setup.rate.unwrap_or_default().interval()
            });
            let stamp = match self.setup.stamped_from {
                Some(start) => Time::from_nanos((arrival - start).as_nanos() as i64),
                None => decoded
                    .pts()
                    .map_or(after_last, |pts| self.setup.base.time(pts)),
            };
            let on_device = self
                .hardware
                .as_ref()
                .filter(|_| hardware::is_on_device(&decoded))
                .map(|it| it.name.clone());
            let (interlaced, decoded) = (
                decoded.is_interlaced(),
                pixels::on_host(decoded, self.source)?,
            );
            let pixel_format = pixels::format_name(&decoded);
            let frame = self
                .setup
                .converter
                .convert(decoded)
                .map_err(|error| self.source.error(error))?;
            if self.last.replace(stamp).is_none() {
                self.source
                    .check_hardware(self.hardware.as_ref(), on_device.is_some())?;
                let (format, info) = (*frame.format(), self.setup.info.clone());
                let info = VideoInfo {
                    format,
                    pixel_format,
                    interlaced,
                    hardware: on_device,
                    first_pts: stamp,
                    ..info
                };
                tell(LiveEvent::Connected(
                    Box::new(info),
                    self.setup.rate,
                    self.setup.has_reports,
                ));
            }
            if self.setup.comes_in_bursts {
                arrival = self.play_out(stamp).ok_or_else(crate::Error::interrupted)?;
            }
            tell(LiveEvent::Frame {
                frame,
                stamp,
                arrival,
                capture: capture.filter(|_| self.setup.has_reports),
            });
        }
        Ok(())
    }
}

pub(super) fn serve(
    source: &Source,
    mut choices: Vec<Option<Hardware>>,
    threads: usize,
    messages: &Receiver<Message>,
    tell: &dyn Fn(LiveEvent) -> bool,
) {
    let (mut decoding, mut has_warned) = (None::<Decoding<'_>>, false);
    for message in messages {
        let outcome = match (message, &mut decoding) {
            (Message::Opened(setup), _) => {
                Decoding::new(source, setup, &choices, threads).map(|it| decoding = Some(it))
            }
            (Message::Unit(unit), Some(decoding)) => {
                if decoding.send(unit) && !std::mem::replace(&mut has_warned, true) {
                    let cure = "try --hwaccel auto, or the camera's smaller stream";
                    log::warn!(
                        "{}: decoding cannot keep up, so frames are skipped; {cure}",
                        shown(&source.path)
                    );
                }
                decoding.drain(tell)
            }
            (Message::Unit(_), None) => Ok(()),
            (Message::LiveEvent(news), _) => {
                let last = decoding.take().map_or(Ok(()), |mut it| {
                    it.codec.send_eof().map_or(Ok(()), |()| it.drain(tell))
                });
                last.map(|()| _ = tell(news))
            }
        };
        let Err(error) = outcome else { continue };
        match decoding
            .take()
            .filter(|it| it.hardware.is_some() && source.hwaccel == Hwaccel::Auto)
        {
            Some(failed) => {
                log::info!("{error}; decoding it in software");
                choices = vec![None];
                decoding = Decoding::new(source, failed.setup, &choices, threads).ok();
            }
            None => {
                tell(LiveEvent::Failed(error));
                return;
            }
        }
    }
}
