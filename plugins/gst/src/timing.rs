//! Conversions between GStreamer's times and the library's, and the timestamps that sets leave
//! with.

use gst::ClockTime;
use syncview::{Rate, Time};

pub type TimeSegment = gst::FormattedSegment<ClockTime>;

/// How far rounding may move a time that has been converted to running time and back.
pub const ROUNDING_MARGIN: ClockTime = ClockTime::USECOND;

/// Playback speeds are rounded to multiples of one over this, to keep rates' terms small.
const SPEED_STEPS: u32 = 1000;

pub fn to_time(clock_time: ClockTime) -> Time {
    Time::from_nanos(clock_time.nseconds().try_into().unwrap_or(i64::MAX))
}

/// Negative times become zero.
pub fn to_clock_time(time: Time) -> ClockTime {
    ClockTime::from_nseconds(time.as_nanos().max(0) as u64)
}

pub fn signed_to_time(value: gst::Signed<ClockTime>) -> Time {
    let magnitude = to_time(value.abs());
    if value.is_negative() {
        -magnitude
    } else {
        magnitude
    }
}

/// The `framerate` of a stream whose rate varies or is not known.
pub fn variable_framerate() -> gst::Fraction {
    gst::Fraction::new(0, 1)
}

/// `None` for a [variable](variable_framerate) rate.
pub fn to_rate(fraction: gst::Fraction) -> Option<Rate> {
    let numerator = fraction.numer().try_into().ok()?;
    let denominator = fraction.denom().try_into().ok()?;
    Rate::new(numerator, denominator).ok()
}

/// The `framerate` in caps of any kind.
pub fn framerate(caps: &gst::CapsRef) -> Option<gst::Fraction> {
    caps.structure(0)?.get("framerate").ok()
}

/// The rate in running time of frames that play at this speed, forwards or backwards.
pub fn rate_at_speed(rate: Rate, speed: f64) -> Rate {
    let speed = speed.abs();
    if let Some(exact) = exact_rate_at_speed(rate, speed) {
        return exact;
    }
    let steps = rate.as_f64() * speed * f64::from(SPEED_STEPS);
    Rate::new(steps as u32, SPEED_STEPS).unwrap_or(rate)
}

/// `None` if the product's terms are too large, or if the speed rounds to zero.
fn exact_rate_at_speed(rate: Rate, speed: f64) -> Option<Rate> {
    let steps = f64::from(SPEED_STEPS);
    let speed = gst::Fraction::approximate_f64((speed * steps).round() / steps)?;
    let numerator = rate.numerator().checked_mul(speed.numer() as u32)?;
    let denominator = rate.denominator().checked_mul(speed.denom() as u32)?;
    Rate::new(numerator, denominator).ok()
}

pub fn is_backwards(segment: &TimeSegment) -> bool {
    segment.rate() < 0.0
}

/// Whether the segment comes from a segment seek. Another segment follows such a one, so its end
/// is not the end of the stream.
pub fn is_from_segment_seek(segment: &TimeSegment) -> bool {
    segment.flags().contains(gst::SegmentFlags::SEGMENT)
}

/// The position at which the segment begins to play.
pub fn first_position(segment: &TimeSegment) -> Option<ClockTime> {
    if is_backwards(segment) {
        segment.stop()
    } else {
        segment.start()
    }
}

/// The position at which the segment has been played.
pub fn last_position(segment: &TimeSegment) -> Option<ClockTime> {
    if is_backwards(segment) {
        segment.start()
    } else {
        segment.stop()
    }
}

/// When an input's buffer shows, in running time, and its own timestamp.
#[derive(Debug, Clone, Copy)]
pub struct BufferTiming {
    pub start: Time,
    /// The same as the start if the duration is not known.
    pub end: Time,
    pub pts: ClockTime,
}

/// The timestamp and duration that a set leaves with.
#[derive(Debug, Clone, Copy)]
pub struct OutputTiming {
    pub pts: ClockTime,
    pub duration: ClockTime,
}

impl OutputTiming {
    /// For what shows between two running times; `None` if that is past the segment's end.
    pub fn new(segment: &TimeSegment, start: Time, end: Time) -> Option<Self> {
        let from = clamped_position(segment, start)?;
        let to = clamped_position(segment, end)?;

        // Rounding may leave a sliver of a set before the end, which counts as past it.
        if last_position(segment).is_some_and(|last| from.absdiff(last) < ROUNDING_MARGIN) {
            return None;
        }
        Some(Self {
            pts: from.min(to),
            duration: from.absdiff(to),
        })
    }

    /// The output's position once the set has been played.
    pub fn position_after(self, segment: &TimeSegment) -> ClockTime {
        if is_backwards(segment) {
            self.pts
        } else {
            self.pts + self.duration
        }
    }
}

/// The position for a running time, kept within the segment.
fn clamped_position(segment: &TimeSegment, running_time: Time) -> Option<ClockTime> {
    let position = segment.position_from_running_time_full(to_clock_time(running_time))?;
    let position = to_clock_time(signed_to_time(position));
    let stop = segment.stop().unwrap_or(ClockTime::MAX);
    Some(position.max(segment.start()?).min(stop))
}
