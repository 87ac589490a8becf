//! Streams that begin late or end early against the others on their clock.

use std::path::Path;

use super::FindingKind;
use super::findings::{Findings, length_in_words};
use crate::Time;
use crate::error::shown;

/// Streams may be apart by this share of the longer one's length, within these seconds.
const TOLERANCE_SHARE: f64 = 0.05;
const MIN_TOLERANCE: f64 = 1.0;
const MAX_TOLERANCE: f64 = 3.0;
/// A stream may be off by this many of its own periods on top of that.
const TOLERATED_PERIODS: f64 = 2.0;

/// When a periodic stream runs.
#[derive(Debug, Clone, Copy)]
pub(super) struct Span {
    pub start: Time,
    /// Its last stamp.
    pub end: Time,
    pub period: Time,
}

impl Span {
    /// Holds it against all on its clock, each of which comes with its name.
    pub fn compare(&self, all: &[(&Path, Self)], findings: &mut Findings) {
        let others = all.iter().filter(|(_, other)| self.runs_with(other));

        if let Some((name, first)) = others.clone().min_by_key(|(_, other)| other.start)
            && let Some(length) = self.beyond_tolerance(self.start - first.start, first)
        {
            let message = format!("begins {length} after {}", shown(name));
            findings.add(FindingKind::LateStart, self.start, message);
        }
        if let Some((name, last)) = others.max_by_key(|(_, other)| other.end)
            && let Some(length) = self.beyond_tolerance(last.end - self.end, last)
        {
            let message = format!("ends {length} before {}", shown(name));
            findings.add(FindingKind::EarlyEnd, self.end, message);
        }
    }

    pub fn delayed(self, delay: Time) -> Self {
        Self {
            start: self.start + delay,
            end: self.end + delay,
            ..self
        }
    }

    fn length(&self) -> Time {
        self.end - self.start
    }

    /// Whether they share half of the shorter. If not, they are more likely two takes than one.
    pub fn runs_with(&self, other: &Self) -> bool {
        let shared = self.end.min(other.end) - self.start.max(other.start);
        shared >= self.length().min(other.length()).half()
    }

    /// The time by which it falls short of `other`, in words, if that is too much.
    fn beyond_tolerance(&self, shortfall: Time, other: &Self) -> Option<String> {
        let length = self.length().max(other.length());
        let share = TOLERANCE_SHARE * length.as_secs_f64();
        let periods = TOLERATED_PERIODS * self.period.as_secs_f64();
        let seconds = shortfall.as_secs_f64();
        let is_too_much = seconds > share.clamp(MIN_TOLERANCE, MAX_TOLERANCE) + periods;
        is_too_much.then(|| length_in_words(seconds))
    }
}
