//! SMPTE timecode, as a time since midnight.
//!
//! Timecode numbers frames as `HH:MM:SS:FF` at a whole, nominal rate. NTSC video runs slower than
//! that by 1000/1001, so its timecode falls behind the time of day. Drop-frame timecode keeps up by
//! leaving out some frame numbers; no frames are dropped.

use super::stamps::StatedStart;
use crate::Rate;

/// Any of these, in place of the last colon, marks drop-frame timecode.
const DROP_FRAME_SEPARATORS: [char; 3] = [';', '.', ','];

const MAX_NOMINAL_RATE: f64 = 1000.0;
const MINUTES_A_DAY: i64 = 24 * 60;

/// Whether a timecode has the mark of one that skips numbers.
pub(crate) fn is_marked_drop_frame(text: &str) -> bool {
    text.contains(DROP_FRAME_SEPARATORS)
}

/// Reads the timecode of a video that has `frame_rate` frames a second.
pub(super) fn parse(text: &str, frame_rate: f64) -> Option<StatedStart> {
    let is_separator = |character| character == ':' || DROP_FRAME_SEPARATORS.contains(&character);
    let mut fields = Vec::new();
    for field in text.trim().split(is_separator) {
        fields.push(i64::from(field.parse::<u16>().ok()?));
    }
    let &[hours, minutes, seconds, frames] = fields.as_slice() else {
        return None;
    };

    let nominal_rate = frame_rate.round().clamp(1.0, MAX_NOMINAL_RATE) as i64;
    if hours >= 24 || minutes >= 60 || seconds >= 60 || frames >= nominal_rate {
        return None;
    }

    // The rate that a file declares may be rounded, so the exact one is worked out.
    let is_drop_frame = is_marked_drop_frame(text) && nominal_rate % 30 == 0;
    let distance_from_ntsc = (frame_rate * 1.001 - nominal_rate as f64).abs();
    let distance_from_nominal = (frame_rate - nominal_rate as f64).abs();
    let is_ntsc = is_drop_frame || distance_from_ntsc < distance_from_nominal;
    let denominator = if is_ntsc { 1001 } else { 1000 };
    let rate = Rate::new(nominal_rate as u32 * 1000, denominator).ok()?;

    // Drop-frame counting leaves out the first numbers of every minute but each tenth: two at a
    // nominal 30 frames a second, and four at 60.
    let skipped_a_minute = if is_drop_frame { nominal_rate / 15 } else { 0 };
    let frames_in =
        |minutes: i64| minutes * 60 * nominal_rate - skipped_a_minute * (minutes - minutes / 10);
    let frame_number = frames_in(hours * 60 + minutes) + seconds * nominal_rate + frames;
    Some(StatedStart {
        time: rate.time_of(frame_number),
        resolution: rate.interval(),
        wraps_at: Some(rate.time_of(frames_in(MINUTES_A_DAY))),
    })
}

#[cfg(test)]
mod tests {
    use super::parse;
    use crate::align::stamps::unwrap_midnight;

    const NTSC: f64 = 30_000.0 / 1001.0;

    /// The frames from one timecode to another, to a thousandth.
    fn frames_between(from: &str, to: &str, rate: f64) -> f64 {
        let starts = [from, to].map(|text| parse(text, rate).unwrap());
        let times = unwrap_midnight(&starts);
        let frames = (times[1] - times[0]).as_secs_f64() * rate;
        (frames * 1e3).round() / 1e3
    }

    #[test]
    fn plain_timecode_uses_every_number() {
        assert_eq!(frames_between("01:00:00:00", "01:00:02:05", 25.0), 55.0);
        assert_eq!(frames_between("00:00:59:29", "00:01:00:02", NTSC), 3.0);
    }

    #[test]
    fn drop_frame_timecode_skips_numbers_in_nine_minutes_of_ten() {
        assert_eq!(frames_between("00:00:59;29", "00:01:00;02", NTSC), 1.0);
        assert_eq!(frames_between("00:09:59;29", "00:10:00;00", NTSC), 1.0);
        let at_double_rate = frames_between("00:00:59;59", "00:01:00;04", 2.0 * NTSC);
        assert_eq!(at_double_rate, 1.0);
        // An hour has 108,000 numbers, of which 54 minutes skip two each.
        let in_an_hour = frames_between("00:00:00;00", "01:00:00.00", NTSC);
        assert_eq!(in_an_hour, 107_892.0);
    }

    #[test]
    fn midnight_is_passed_in_either_direction() {
        assert_eq!(frames_between("23:59:59;29", "00:00:00;00", NTSC), 1.0);
        assert_eq!(frames_between("00:00:01:00", "23:59:59:00", NTSC), -60.0);
    }

    #[test]
    fn what_is_not_a_timecode_is_refused() {
        for text in ["", "1:2:3", "24:00:00:00", "00:00:00:25", "-0:00:00:01"] {
            assert_eq!(parse(text, 25.0), None, "{text}");
        }
    }
}
