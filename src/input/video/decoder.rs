//! Packets to numbered frames.
//!
//! A frame's number is its stamp's rank among the stamps of the track's packets. The index can work that out without
//! decoding, so a frame has the same number whether it was played to or sought, also after a damaged stretch.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::{BuildHasher, RandomState};

use ffmpeg_next::{Discard, Rational, Stream, codec, decoder, frame, packet, picture};

use super::damage::Damage;
use super::index::{Index, Key};
use super::packets::{Marked, Packets};
use super::pixels::{self, Converter};
use crate::ffmpeg::hardware::{self, Hardware};
use crate::ffmpeg::{self, AvError};
use crate::frame::VideoFrame;
use crate::input::Source;
use crate::input::timing::Stamping;
use crate::{Result, Size};

#[derive(Debug, Clone)]
pub(crate) struct Decoded {
    pub frame: VideoFrame,
    pub number: u64,
    pub stamp: i64,
}

/// What a decoder is opened with.
pub(crate) struct Parameters {
    codec: codec::Parameters,
    time_base: Rational,
    /// Only libvpx decodes the alpha that WebM carries beside each packet.
    has_alpha: bool,
}

impl Parameters {
    pub fn of(stream: &Stream<'_>, has_alpha: bool) -> Self {
        // A clone is a copy that does not depend on the container.
        Self {
            codec: stream.parameters().clone(),
            time_base: stream.time_base(),
            has_alpha,
        }
    }

    pub fn open(
        &self,
        source: &Source,
        threads: usize,
        hardware: Option<&Hardware>,
    ) -> Result<decoder::Opened> {
        let id = self.codec.id();
        let preferred = match id {
            _ if hardware.is_some() => hardware
                .filter(|_| !self.has_alpha)
                .and_then(|hardware| hardware.decoder(id)),
            codec::Id::VP8 if self.has_alpha => decoder::find_by_name("libvpx"),
            codec::Id::VP9 if self.has_alpha => decoder::find_by_name("libvpx-vp9"),
            _ => None,
        };
        source.check_hardware(hardware, preferred.is_some())?;
        let lacking = || {
            source.error(format!(
                "this FFmpeg has no decoder for {}; install a build that has",
                id.name()
            ))
        };
        let codec = preferred
            .or_else(|| decoder::find(id))
            .ok_or_else(lacking)?;
        let failed = |error| {
            source.error(format!(
                "its {} track cannot be decoded: {error}",
                id.name()
            ))
        };
        let mut context = codec::Context::new_with_codec(codec);
        context.set_parameters(self.codec.clone()).map_err(failed)?;
        // SAFETY: the context is valid and not open yet.
        let settings = unsafe { &mut *context.as_mut_ptr() };
        settings.thread_count = if hardware.is_some() {
            1
        } else {
            threads as i32
        };
        settings.hw_device_ctx = hardware.map_or(std::ptr::null_mut(), Hardware::share);
        settings.pkt_timebase = self.time_base.into();
        settings.max_pixels = i64::from(Size::LONGEST_SIDE + 64).pow(2);
        context.decoder().open_as(codec).map_err(failed)
    }
}

pub(crate) fn open_codec(
    packets: &Packets,
    threads: usize,
    hardware: Option<&Hardware>,
) -> Result<decoder::Opened> {
    let additional = |data: packet::SideData<'_>| {
        data.kind() == packet::side_data::Type::MatroskaBlockAdditional
    };
    let has_alpha = packets
        .ahead
        .front()
        .is_some_and(|first| first.packet.side_data().any(additional));
    Parameters::of(&packets.stream(), has_alpha).open(&packets.container.source, threads, hardware)
}

/// How a track's stamps are read.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scheme {
    pub stamping: Stamping,
    /// The usual ticks from frame to frame.
    pub step: i64,
    /// Packets and frames may not pair up, so frames are numbered by counting them from the start.
    pub counted: bool,
}

/// What the first frame shows about a track.
#[derive(Debug, Clone)]
pub(crate) struct Opening {
    pub pixel_format: String,
    pub interlaced: bool,
    pub on_device: bool,
    /// The packets before the first frame's stamp, and how many of those came before any keyframe.
    pub before: (usize, usize),
}

pub(crate) struct Decoder {
    pub packets: Packets,
    pub damage: Damage,
    pub opening: Option<Opening>,
    /// Frames before this stamp are left undecoded, where no other depends on them.
    pub wanted_from: i64,
    codec: decoder::Opened,
    /// Makes of a timestamp a number that no other decoder's packets have.
    tickets: RandomState,
    converter: Converter,
    scheme: Scheme,
    /// The first frame's stamp.
    origin: Option<i64>,
    /// Where decoding resumed, until a frame has come of it; `None` at the start of the track.
    resumed: Option<(Index, i64)>,
    /// The stamps of packets sent, whose frames have not come out.
    sent: BinaryHeap<Reverse<i64>>,
    first_key: Option<i64>,
    /// The number and stamp of the last frame.
    last: Option<(u64, i64)>,
    /// The highest stamp sent, and its packet's duration.
    highest: (i64, i64),
    /// Misordered packets before an edit list's start, less the frames dropped for them.
    unshown: usize,
    draining: bool,
}

impl Decoder {
    pub fn new(
        packets: Packets,
        scheme: Scheme,
        threads: usize,
        hardware: Option<&Hardware>,
    ) -> Result<Self> {
        Ok(Self {
            damage: Damage::new(crate::error::shown(&packets.container.source.path)),
            opening: None,
            wanted_from: i64::MIN,
            codec: open_codec(&packets, threads, hardware)?,
            tickets: RandomState::new(),
            converter: Converter::new(&packets.stream()),
            packets,
            scheme,
            origin: None,
            resumed: None,
            sent: BinaryHeap::new(),
            first_key: None,
            last: None,
            highest: (i64::MIN, 0),
            unshown: 0,
            draining: false,
        })
    }

    /// Resumes at a keyframe.
    pub fn jump(&mut self, key: Key, index: &Index) -> Result<()> {
        self.packets.go_to(key.mark)?;
        self.codec.flush();
        self.sent.clear();
        self.resumed = (key.mark.ordinal > 0).then(|| (index.clone(), key.stamp));
        (self.last, self.unshown, self.draining) = (None, 0, false);
        Ok(())
    }

    /// The stamp at which a last frame stops showing.
    pub fn end_after(&self, stamp: i64) -> i64 {
        stamp.saturating_add(self.scheme.step.max(if self.highest.0 == stamp {
            self.highest.1
        } else {
            0
        }))
    }

    pub fn next(&mut self) -> Result<Option<Decoded>> {
        let mut failures = 0;
        loop {
            let mut frame = frame::Video::empty();
            match self.codec.receive_frame(&mut frame) {
                Ok(()) => match self.number(&frame)? {
                    Some((number, stamp)) => return self.finish(frame, number, stamp).map(Some),
                    None => continue,
                },
                Err(ffmpeg::AGAIN) if !self.draining => {}
                Err(AvError::Eof | ffmpeg::AGAIN) => break,
                Err(error) => {
                    self.failed(error)?;
                    failures += 1;
                    match (self.draining, failures) {
                        (true, 1000..) => break,
                        (true, _) | (false, ..8) => continue,
                        (false, _) => failures = 0,
                    }
                }
            }
            match self.packets.next()? {
                Some(marked) => self.send(marked)?,
                None => {
                    self.draining = true;
                    self.codec.send_eof().or_else(|error| self.failed(error))?;
                }
            }
        }
        if self
            .sent
            .drain()
            .any(|stamp| self.last.is_some_and(|(_, last)| stamp.0 > last))
            && !self.scheme.counted
        {
            self.note_damage();
        }
        Ok(None)
    }

    fn send(
        &mut self,
        Marked {
            mut packet,
            damaged,
            shown,
            ..
        }: Marked,
    ) -> Result<()> {
        let stamp = self.scheme.stamping.stamp(&packet);
        if let Some(stamp) = stamp.filter(|_| shown) {
            self.sent.push(Reverse(stamp));
            self.highest = self.highest.max((stamp, packet.duration()));
        }
        if packet.is_key() && self.first_key.is_none() {
            self.first_key = stamp;
        }
        if damaged {
            self.note_damage();
        }
        if self.scheme.stamping == Stamping::Misordered {
            packet.set_dts(stamp);
            // An edit list marks packets by their stamps, which here belong to other frames. Those are dropped instead.
            packet.set_flags(packet.flags() & (packet::Flags::KEY | packet::Flags::CORRUPT));
            self.unshown += usize::from(!shown);
        }
        if self.can_leave_out() {
            // The track's first frame is always decoded, since the others count from it.
            let unwanted = (self.last.is_some() || self.resumed.is_some())
                && stamp.is_some_and(|it| it < self.wanted_from);
            self.codec.skip_frame(if unwanted {
                Discard::NonReference
            } else {
                Discard::Default
            });
        }
        ffmpeg::set_ticket(
            &mut self.codec,
            self.tickets.hash_one(packet.pts()) as usize,
        );
        self.codec
            .send_packet(&packet)
            .or_else(|error| self.failed(error))
    }

    /// Only H.264 marks the frames that nothing depends on. HEVC's mark leaves higher temporal layers out of account.
    fn can_leave_out(&self) -> bool {
        self.packets.codec == codec::Id::H264
            && self.scheme.stamping == Stamping::Presentation
            && !self.scheme.counted
    }

    fn failed(&mut self, error: AvError) -> Result<()> {
        if error
            == (AvError::Other {
                errno: ffmpeg_next::error::ENOMEM,
            })
        {
            return Err(self
                .packets
                .container
                .source
                .error("out of memory while decoding"));
        }
        self.note_damage();
        Ok(())
    }

    /// Failures before the first frame are not damage: those packets lack what came before them.
    fn note_damage(&mut self) {
        if let Some(((_, stamp), origin)) = self.last.zip(self.origin) {
            self.damage
                .note(self.packets.base.time(stamp.saturating_sub(origin)));
        }
    }

    /// Forgets the stamps up to a frame's, and returns those before it.
    fn settle(&mut self, stamp: i64) -> Vec<i64> {
        let mut before = Vec::new();
        while let Some(&Reverse(sent)) = self.sent.peek().filter(|sent| sent.0 <= stamp) {
            self.sent.pop();
            if sent == stamp {
                break;
            }
            before.push(sent);
        }
        before
    }

    /// A frame's number and stamp; `None` for one that only comes of having resumed in mid-stream.
    fn number(&mut self, frame: &frame::Video) -> Result<Option<(u64, i64)>> {
        let own = self.scheme.stamping == Stamping::Presentation;
        let stamp = if own {
            frame.pts()
        } else {
            Some(pixels::raw(frame).pkt_dts).filter(|&dts| dts != i64::MIN)
        };
        let concealed = ffmpeg::take_concealed(self.tickets.hash_one(frame.pts()) as usize);
        if let Some((number, last)) = self.last {
            let stamp = stamp.map_or(last.saturating_add(self.scheme.step), |stamp| {
                stamp.max(last)
            });
            let mut lost = self.settle(stamp);
            lost.retain(|&sent| sent > last && !self.scheme.counted);
            let marked = frame.is_corrupt() || frame.has_decode_errors();
            if concealed || marked || lost.iter().any(|&sent| sent >= self.wanted_from) {
                self.note_damage();
            }
            return Ok(Some((number + 1 + lost.len() as u64, stamp)));
        }
        if let Some((index, key)) = &self.resumed {
            let sound = |&stamp: &i64| stamp >= *key && Some(stamp) >= self.origin;
            let Some(stamp) = stamp
                .filter(sound)
                .filter(|_| own || frame.kind() == picture::Type::I)
            else {
                return Ok(None);
            };
            let number = index.rank(stamp)?;
            self.settle(stamp);
            return Ok(Some((number, stamp)));
        }
        if self.unshown > 0
            && stamp.is_some_and(|stamp| self.sent.peek().is_none_or(|first| stamp < first.0))
        {
            self.unshown -= 1;
            return Ok(None);
        }
        let stamp = stamp.or(self.sent.peek().map(|sent| sent.0)).unwrap_or(0);
        let before = self.settle(stamp);
        let keyless = before
            .iter()
            .filter(|&&sent| self.first_key.is_some_and(|key| sent < key))
            .count();
        let (pixel_format, interlaced) = (pixels::format_name(frame), frame.is_interlaced());
        self.opening = Some(Opening {
            pixel_format,
            interlaced,
            on_device: hardware::is_on_device(frame),
            before: (before.len() + self.unshown, keyless),
        });
        self.origin = Some(stamp);
        Ok(Some((0, stamp)))
    }

    fn finish(&mut self, frame: frame::Video, number: u64, stamp: i64) -> Result<Decoded> {
        self.last = Some((number, stamp));
        let frame = pixels::on_host(frame, &self.packets.container.source)?;
        let frame = self
            .converter
            .convert(frame)
            .map_err(|error| self.packets.container.source.error(error))?;
        if number == 0 {
            // A stream that carries its orientation in the bitstream may say it only now and then.
            self.converter.orientation = frame.format().orientation;
        }
        Ok(Decoded {
            frame,
            number,
            stamp,
        })
    }
}
