//! From a buffer's timestamp to its place in running time, and from a set's place to the timestamp it leaves with.

use gst::ClockTime;
use syncview::{Rate, Time};

pub type Segment = gst::FormattedSegment<ClockTime>;

pub fn time(clock_time: ClockTime) -> Time {
    Time::from_nanos(clock_time.nseconds().try_into().unwrap_or(i64::MAX))
}

/// Negative times become zero.
pub fn clock_time(time: Time) -> ClockTime {
    ClockTime::from_nseconds(time.as_nanos().max(0) as u64)
}

fn signed(value: gst::Signed<ClockTime>) -> Time {
    if value.is_negative() {
        -time(value.abs())
    } else {
        time(value.abs())
    }
}

pub fn rate(fraction: gst::Fraction) -> Option<Rate> {
    Rate::new(
        fraction.numer().try_into().ok()?,
        fraction.denom().try_into().ok()?,
    )
    .ok()
}

/// The rate in running time of frames that play at this speed.
pub fn sped_up(rate: Rate, speed: f64) -> Rate {
    let exact = || {
        let speed = gst::Fraction::approximate_f64((speed.abs() * 1000.0).round() / 1000.0)?;
        Rate::new(
            rate.numerator().checked_mul(speed.numer() as u32)?,
            rate.denominator().checked_mul(speed.denom() as u32)?,
        )
        .ok()
    };
    exact()
        .or_else(|| Rate::new((rate.as_f64() * speed.abs() * 1000.0) as u32, 1000).ok())
        .unwrap_or(rate)
}

/// When a buffer shows, in running time, and its own timestamp.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    pub start: Time,
    /// The same as the start if the duration is not known.
    pub end: Time,
    pub pts: ClockTime,
}

/// What a flushing seek asked of one input.
#[derive(Debug, Clone)]
pub struct Sought {
    pub seqnum: gst::Seqnum,
    /// The stream time at which the output begins.
    pub output: Time,
    /// The one at which this input was asked to begin.
    pub own: Time,
    /// What all inputs were asked. Branches of one source all get whichever reached it first.
    pub all: Vec<Time>,
}

/// One sink pad's offset.
///
/// After a flushing seek, running time starts again from where the input was sent, which is already earlier by its
/// offset unless that would be before its start. Only the rest of the offset is then left to add.
#[derive(Debug, Default)]
pub struct PadClock {
    pub offset: Time,
    /// The part of the offset that the last seek has taken care of.
    sought: Time,
    /// A seek whose flush has not come yet, and one whose segment has not.
    expected: Option<Sought>,
    flushed: Option<Sought>,
}

impl PadClock {
    pub fn expect(&mut self, seek: Option<Sought>) {
        self.expected = seek;
    }

    /// One seek can bring several flushes, and not every source gives them its sequence number.
    pub fn flush(&mut self, seqnum: gst::Seqnum) {
        self.flushed = self.expected.take();
        self.expected = self.flushed.clone().filter(|seek| seek.seqnum == seqnum);
        self.sought = self
            .flushed
            .as_ref()
            .map_or(Time::ZERO, |seek| seek.output - seek.own);
    }

    pub fn new_segment(&mut self, segment: &Segment) {
        let first = if segment.rate() < 0.0 {
            segment.stop()
        } else {
            segment.start()
        };
        if let Some((seek, begins)) = self
            .flushed
            .take()
            .zip(segment.to_stream_time(first).map(time))
            && seek.all.contains(&begins)
        {
            self.sought = seek.output - begins;
        }
    }

    /// What is added to the input's running time.
    pub fn shift(&self, segment: &Segment) -> Time {
        let rest = self.offset - self.sought;
        if segment.rate() == 1.0 {
            rest
        } else {
            Time::from_secs_f64(rest.as_secs_f64() / segment.rate())
        }
    }

    pub fn place(
        &self,
        segment: &gst::Segment,
        pts: Option<ClockTime>,
        duration: Option<ClockTime>,
    ) -> Result<Timing, &'static str> {
        let segment = segment
            .downcast_ref::<ClockTime>()
            .ok_or("its segment is not in time; put a parser in front")?;
        let pts = pts.ok_or(
            "a buffer has no timestamp; put a parser in front, or set do-timestamp on the source",
        )?;
        let running = |position| {
            segment
                .to_running_time_full(position)
                .map(|running| signed(running) + self.shift(segment))
        };
        let ends = running(pts).zip(running(pts.saturating_add(duration.unwrap_or_default())));
        let (first, second) =
            ends.ok_or("it plays backwards from an unknown position; seek with a stop time")?;
        Ok(Timing {
            start: first.min(second),
            end: first.max(second),
            pts,
        })
    }
}

/// The timestamp and duration of what shows between these running times; `None` if that is past the segment's end.
pub fn stamp(segment: &Segment, start: Time, end: Time) -> Option<(ClockTime, ClockTime)> {
    let position = |running: Time| {
        let position = signed(segment.position_from_running_time_full(clock_time(running))?);
        Some(
            clock_time(position)
                .max(segment.start()?)
                .min(segment.stop().unwrap_or(ClockTime::MAX)),
        )
    };
    let (first, second) = (position(start)?, position(end)?);
    let last = if segment.rate() < 0.0 {
        segment.start()
    } else {
        segment.stop()
    };
    // Rounding may leave a sliver of a set before the end.
    let is_past = last.is_some_and(|last| first.absdiff(last) < ClockTime::USECOND);
    (!is_past).then(|| (first.min(second), first.absdiff(second)))
}
