//! A time that is written out: a date, a clock, or both.

use super::dates::WrittenDate;
use super::{DAY, HOUR, TimeUnit};
use crate::Time;

/// Nothing longer is a time.
const MAX_BYTES: usize = 100;

/// The digits of `yyyymmdd`, and of that with `hhmmss`.
const DATE_DIGITS: usize = 8;
const DATE_AND_CLOCK_DIGITS: usize = 14;

const NOON: Time = Time::from_millis(12 * 3_600_000);

/// What a clock shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::input::table) enum Face {
    /// There is only a date.
    None,
    /// Hours, and whatever comes after them.
    Hours,
    /// Minutes, and seconds with a fraction.
    Minutes,
    /// `08:15`, which may be hours and minutes or minutes and seconds.
    TwoParts,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::input::table) struct Written {
    pub date: Option<WrittenDate>,
    /// The time since midnight in UTC. Two parts are taken for minutes and seconds.
    pub clock: Time,
    pub face: Face,
}

impl Written {
    /// Reads a time, which is in UTC unless it says otherwise.
    pub fn parse(cell: &str) -> Option<Self> {
        if cell.len() > MAX_BYTES {
            return None;
        }
        // Logs put their times in brackets.
        let inside = cell
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        let cell = inside.unwrap_or(cell);
        Self::iso_8601(cell)
            .or_else(|| Self::with_colons(cell))
            .or_else(|| Self::with_days(cell))
            .or_else(|| Self::packed(cell))
            .or_else(|| Self::date_alone(cell))
    }

    /// The clock's two parts as hours and minutes.
    pub fn as_hours(self) -> Time {
        Time::from_nanos(self.clock.as_nanos().saturating_mul(60))
    }

    /// Whether it gives a day and no time in it. Spreadsheets write that as the day's midnight.
    pub fn is_only_date(self) -> bool {
        self.date.is_some() && self.clock == Time::ZERO
    }

    pub fn iso_8601(cell: &str) -> Option<Self> {
        let has_date = matches!(cell.as_bytes(), [_, _, _, _, b'-', ..]) || cell.contains('T');
        if !has_date || cell.len() <= "yyyy-mm-dd".len() {
            return None;
        }
        let timestamp = cell.parse::<jiff::Timestamp>().or_else(|_| {
            let without_zone = cell.trim_end_matches("UTC").trim();
            format!("{without_zone}Z").parse()
        });
        let nanos = i64::try_from(timestamp.ok()?.as_nanosecond()).ok()?;

        let clock = Time::from_nanos(nanos.rem_euclid(DAY.as_nanos()));
        Some(Self {
            date: Some(WrittenDate::Known(Time::from_nanos(nanos) - clock)),
            clock,
            face: Face::Hours,
        })
    }

    /// Reads a clock with colons, with any date before it and any `PM`, zone or year after it.
    fn with_colons(cell: &str) -> Option<Self> {
        let (before, clock, after) = split_at_clock(cell)?;
        let suffix = Suffix::parse(after)?;

        let is_negative = before == "-";
        let date = match (before, suffix.year) {
            ("" | "-" | "+", None) => None,
            (_, Some(year)) => Some(WrittenDate::parse(&format!("{before} {year}"))?),
            (_, None) => {
                let date = before.trim_end_matches(['T', ' ', '_', '-', ',']);
                Some(WrittenDate::parse(date)?)
            }
        };

        let (time, face) = read_clock(clock)?;
        let clock = if is_negative { -time } else { time };
        let mut written = Self { date, clock, face };

        let is_time_of_day = date.is_some() || suffix.is_pm.is_some() || suffix.offset.is_some();
        if is_time_of_day {
            written.clock = match face {
                Face::TwoParts => written.as_hours(),
                Face::Minutes => return None,
                _ => clock,
            };
            written.face = Face::Hours;
        }
        if let Some(is_pm) = suffix.is_pm {
            // On such a clock, 12 comes before 1.
            let in_half_day = Time::from_nanos(written.clock.as_nanos() % NOON.as_nanos());
            written.clock = in_half_day + if is_pm { NOON } else { Time::ZERO };
        }
        written.clock = written.clock - suffix.offset.unwrap_or_default();
        Some(written)
    }

    /// Reads a length of time as Python and pandas write it: `0 days 00:00:01.25`.
    fn with_days(cell: &str) -> Option<Self> {
        let (days, rest) = cell.split_once(" day")?;
        let clock = rest.trim_start_matches(['s', ',', ' ', '+']);
        Some(Self {
            date: None,
            clock: TimeUnit::Days.read(days)? + read_clock(clock)?.0,
            face: Face::Hours,
        })
    }

    /// Reads the digits from the year down, with or without anything between the fields, as in
    /// `20250619081557.25` and `2025-06-19_08-15-57`.
    fn packed(cell: &str) -> Option<Self> {
        let mut digits = String::new();
        for character in cell.chars() {
            let is_between_fields = (4..=DATE_AND_CLOCK_DIGITS).contains(&digits.len())
                && digits.len().is_multiple_of(2);
            if character.is_ascii_digit() {
                digits.push(character);
            } else if !is_between_fields || !"-_./ T".contains(character) {
                return None;
            }
        }

        let (whole, fraction) = digits.split_at_checked(DATE_AND_CLOCK_DIGITS)?;
        let (date, clock) = whole.split_at(DATE_DIGITS);
        Some(Self {
            date: Some(WrittenDate::parse(date)?),
            clock: TimeUnit::PackedClock.read(&format!("{clock}.{fraction}"))?,
            face: Face::Hours,
        })
    }

    fn date_alone(cell: &str) -> Option<Self> {
        Some(Self {
            date: Some(WrittenDate::parse(cell)?),
            clock: Time::ZERO,
            face: Face::None,
        })
    }
}

/// What stands before a cell's clock, the clock, and what stands after it.
fn split_at_clock(cell: &str) -> Option<(&str, &str, &str)> {
    // Cameras write the date with colons too: `2025:06:19 08:15:57`.
    let date_end = match cell.as_bytes() {
        [_, _, _, _, b':', _, _, b':', _, _, b' ', ..] => 10,
        _ => 0,
    };
    let colon = date_end + cell[date_end..].find(':')?;
    let before = cell[..colon].trim_end_matches(|character: char| character.is_ascii_digit());
    // A comma with no space after it parts two cells.
    if before.ends_with(',') {
        return None;
    }

    let rest = &cell[before.len()..];
    let is_in_clock = |character: char| character.is_ascii_digit() || ":.,".contains(character);
    let after = rest.trim_start_matches(is_in_clock);
    Some((before, &rest[..rest.len() - after.len()], after))
}

fn read_clock(clock: &str) -> Option<(Time, Face)> {
    let mut clock = clock.replace(',', ".");
    let face = match clock.matches(':').count() {
        1 if clock.contains('.') => Face::Minutes,
        1 => Face::TwoParts,
        2 => Face::Hours,
        // Some loggers put a colon before the fraction. Two digits would be a timecode's frames.
        3 => {
            let (whole, fraction) = clock.rsplit_once(':')?;
            if fraction.len() < 3 {
                return None;
            }
            clock = format!("{whole}.{fraction}");
            Face::Hours
        }
        _ => return None,
    };
    Some((clock.parse().ok()?, face))
}

/// What follows a clock.
#[derive(Default)]
struct Suffix {
    is_pm: Option<bool>,
    /// How far the clock is ahead of UTC.
    offset: Option<Time>,
    /// C's `ctime` writes the year last.
    year: Option<u16>,
}

impl Suffix {
    fn parse(text: &str) -> Option<Self> {
        let mut suffix = Self::default();
        // JavaScript ends with the zone's name in brackets.
        let text = text.split(" (").next()?.to_lowercase();
        for word in text.split_whitespace() {
            let offset = word.trim_start_matches("utc").trim_start_matches("gmt");
            match word {
                "am" | "a.m." => suffix.is_pm = Some(false),
                "pm" | "p.m." => suffix.is_pm = Some(true),
                "z" | "utc" | "gmt" => _ = suffix.offset.get_or_insert(Time::ZERO),
                _ if offset.starts_with(['+', '-']) => suffix.offset = Some(read_offset(offset)?),
                _ if word.len() == 4 && word.parse::<u16>().is_ok() => {
                    suffix.year = word.parse().ok();
                }
                // A name such as CST stands for several zones, so it passes only beside an offset.
                _ if suffix.offset.is_some() && word.chars().all(char::is_alphabetic) => {}
                _ => return None,
            }
        }
        Some(suffix)
    }
}

/// Reads `+2`, `+0200` or `-03:30`.
fn read_offset(text: &str) -> Option<Time> {
    let mut digits = text[1..].replace(':', "");
    if digits.len() <= 2 {
        digits.push_str("00");
    }
    let packed: u16 = digits.parse().ok()?;
    let offset = TimeUnit::PackedClock.read(&format!("{packed}00"))?;
    let is_a_zone = offset <= NOON + HOUR + HOUR;
    is_a_zone.then_some(if text.starts_with('-') {
        -offset
    } else {
        offset
    })
}
