//! One track's packets, on a clock that never jumps back, from any packet seen before.

use std::collections::VecDeque;

use ffmpeg_next::{Packet, Stream, codec};

use super::container::Container;
use crate::ffmpeg::{self, AvError, ffi};
use crate::input::TimeBase;
use crate::{Result, Time};

/// In containers whose clock may restart, a step outside these is a restart, and neither a slip nor a gap.
const STEPS: [Time; 2] = [Time::from_millis(-200), Time::from_millis(60_000)];
/// Reading gives up after this many failures in a row.
const MAX_FAILURES: u32 = 1000;

/// Mends a track's timestamps as its packets go by.
#[derive(Debug, Clone, Copy, Default)]
struct Clock {
    shift: i64,
    last_dts: Option<i64>,
    highest_pts: Option<i64>,
    step: i64,
}

impl Clock {
    fn mend(&mut self, packet: &mut Packet, steps: Option<[i64; 2]>) {
        let step = self.step.max(1);
        if let (Some([back, ahead]), Some(last), Some(dts)) = (steps, self.last_dts, packet.dts()) {
            let leap = dts.saturating_add(self.shift).saturating_sub(last);
            if !(back..=ahead).contains(&leap) {
                let shown = self
                    .highest_pts
                    .filter(|&highest| highest >= last)
                    .zip(packet.pts());
                let (before, now) = shown.unwrap_or((last, dts));
                self.shift = before.saturating_add(step).saturating_sub(now);
            }
        }
        let [pts, mut dts] =
            [packet.pts(), packet.dts()].map(|stamp| Some(stamp?.saturating_add(self.shift)));
        if pts.is_none() && dts.is_none() {
            dts = Some(self.last_dts.map_or(0, |last| last.saturating_add(step)));
        }
        packet.set_pts(pts);
        packet.set_dts(dts);
        if packet.duration() > 0 {
            self.step = packet.duration();
        } else if let Some((dts, last)) = dts.zip(self.last_dts) {
            self.step = dts.saturating_sub(last);
        }
        (self.last_dts, self.highest_pts) = (dts.or(self.last_dts), pts.max(self.highest_pts));
    }
}

/// What it takes to find a packet again.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mark {
    /// The packets before it in its track.
    pub ordinal: u64,
    position: i64,
    size: usize,
    /// As the demuxer gave them.
    pts: Option<i64>,
    dts: Option<i64>,
    clock: Clock,
}

#[derive(Clone)]
pub(crate) struct Marked {
    pub packet: Packet,
    pub mark: Mark,
    /// The demuxer skipped or flagged something since the packet before.
    pub damaged: bool,
    /// False for one that is decoded only for the sake of others, as before the start of an edit list.
    pub shown: bool,
}

pub(crate) struct Packets {
    pub container: Container,
    pub track: usize,
    pub base: TimeBase,
    pub codec: codec::Id,
    /// Read and not yet handed out.
    pub ahead: VecDeque<Marked>,
    clock: Clock,
    ordinal: u64,
    /// Whether the demuxer has once failed to find a packet.
    seeks_astray: bool,
}

impl Packets {
    pub fn new(mut container: Container, track: usize) -> Result<Self> {
        container.keep_only(track);
        let stream = container
            .input
            .stream(track)
            .ok_or_else(|| container.source.error("changed while being read"))?;
        let (base, codec) = (TimeBase::new(stream.time_base()), stream.parameters().id());
        Ok(Self {
            container,
            track,
            base,
            ahead: VecDeque::new(),
            clock: Clock::default(),
            ordinal: 0,
            codec,
            seeks_astray: false,
        })
    }

    pub fn stream(&self) -> Stream<'_> {
        self.container
            .input
            .stream(self.track)
            .expect("demuxers never remove a track")
    }

    pub fn next(&mut self) -> Result<Option<Marked>> {
        self.ahead
            .pop_front()
            .map_or_else(|| self.read(), |marked| Ok(Some(marked)))
    }

    /// Reads ahead up to this many packets or bytes. Returns whether that is the whole track.
    pub fn look_ahead(&mut self, packets: usize, bytes: usize) -> Result<bool> {
        let held =
            |ahead: &VecDeque<Marked>| ahead.iter().map(|marked| marked.mark.size).sum::<usize>();
        while self.ahead.len() < 2 || (self.ahead.len() < packets && held(&self.ahead) < bytes) {
            let Some(marked) = self.read()? else {
                return Ok(true);
            };
            self.ahead.push_back(marked);
        }
        Ok(false)
    }

    fn read(&mut self) -> Result<Option<Marked>> {
        let complaints = ffmpeg::complaints();
        let Some((packet, failed)) = self.demux()? else {
            return Ok(None);
        };
        let damaged = failed || packet.is_corrupt() || ffmpeg::complaints() > complaints;
        Ok(Some(Marked {
            damaged,
            ..self.mark(packet)
        }))
    }

    /// The track's next packet, and whether reading failed on the way to it.
    fn demux(&mut self) -> Result<Option<(Packet, bool)>> {
        let mut failures = 0;
        loop {
            let mut packet = Packet::empty();
            self.container.expect_news();
            let outcome = packet.read(&mut self.container.input);
            match self.container.io_error().map_or(outcome, Err) {
                Ok(()) if packet.stream() == self.track && packet.size() > 0 => {
                    return Ok(Some((packet, failures > 0)));
                }
                Ok(()) => {}
                Err(AvError::Eof) => return Ok(None),
                Err(AvError::InvalidData | ffmpeg::AGAIN) if failures < MAX_FAILURES => {
                    failures += 1
                }
                Err(error) => {
                    return Err(self
                        .container
                        .source
                        .error(format!("reading failed: {error}")));
                }
            }
        }
    }

    fn mark(&mut self, mut packet: Packet) -> Marked {
        let (position, size, pts, dts) = (
            packet.position() as i64,
            packet.size(),
            packet.pts(),
            packet.dts(),
        );
        let mark = Mark {
            ordinal: self.ordinal,
            position,
            size,
            pts,
            dts,
            clock: self.clock,
        };
        self.ordinal += 1;
        let steps = self
            .may_restart()
            .then(|| STEPS.map(|step| self.base.ticks(step)));
        self.clock.mend(&mut packet, steps);
        // SAFETY: the packet is valid. The wrapper's flags leave this one out.
        let discarded = unsafe { (*ffmpeg_next::packet::Ref::as_ptr(&packet)).flags }
            & ffi::AV_PKT_FLAG_DISCARD
            != 0;
        let hidden =
            self.codec == codec::Id::VP8 && packet.data().is_some_and(|data| data[0] & 0x10 == 0);
        Marked {
            packet,
            mark,
            damaged: false,
            shown: !discarded && !hidden,
        }
    }

    pub fn may_restart(&self) -> bool {
        self.container.flags() & ffi::AVFMT_TS_DISCONT != 0
    }

    /// Whether the marked packet is still to be handed out.
    pub fn is_before(&self, mark: Mark) -> bool {
        self.ordinal - self.ahead.len() as u64 <= mark.ordinal
    }

    /// Makes the marked packet the next. The demuxer's seeking is only trusted when it finds that very packet;
    /// otherwise the file is read again from its start, which is slow but needs no decoding.
    pub fn go_to(&mut self, mark: Mark) -> Result<()> {
        if self.is_before(mark) && (self.seeks_astray || mark.ordinal <= self.ordinal) {
            return self.read_on_to(mark);
        }
        self.ahead.clear();
        let by_position = self.may_restart() && mark.position >= 0;
        let target = if by_position {
            Some(mark.position)
        } else {
            mark.dts.or(mark.pts)
        };
        if target.is_some_and(|target| self.seek(target, by_position)) {
            while let Some((packet, _)) = self
                .demux()?
                .filter(|(packet, _)| packet.position() as i64 <= mark.position)
            {
                if (packet.position() as i64, packet.size(), packet.pts())
                    == (mark.position, mark.size, mark.pts)
                    && (mark.pts.is_some() || packet.dts() == mark.dts)
                {
                    (self.clock, self.ordinal) = (mark.clock, mark.ordinal);
                    let marked = self.mark(packet);
                    self.ahead.push_back(marked);
                    return Ok(());
                }
            }
        }
        self.reopen()?;
        self.seeks_astray = true;
        self.read_on_to(mark)
    }

    fn read_on_to(&mut self, mark: Mark) -> Result<()> {
        self.ahead
            .retain(|marked| marked.mark.ordinal >= mark.ordinal);
        while self.ordinal < mark.ordinal && self.read()?.is_some() {}
        Ok(())
    }

    pub fn reopen(&mut self) -> Result<()> {
        *self = Self::new(Container::open(&self.container.source)?, self.track)?;
        Ok(())
    }

    /// Asks the demuxer for a keyframe at or before a stamp, or for a byte position.
    pub fn seek(&mut self, target: i64, by_position: bool) -> bool {
        self.ahead.clear();
        self.clock = Clock::default();
        let flags = if by_position {
            ffi::AVSEEK_FLAG_BYTE
        } else {
            ffi::AVSEEK_FLAG_BACKWARD
        };
        // SAFETY: the context is open and has this track.
        unsafe {
            ffi::av_seek_frame(
                self.container.input.as_mut_ptr(),
                self.track as i32,
                target,
                flags,
            ) >= 0
        }
    }
}
