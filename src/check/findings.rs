//! One input's findings, with runs of like ones merged.

use super::{Finding, FindingKind};
use crate::Time;

/// Faults of one kind that are at most this far apart are one finding.
const MAX_DISTANCE_IN_RUN: Time = Time::from_millis(1000);
/// An input has at most this many runs of each kind. The last takes in all that follow.
const MAX_RUNS_OF_A_KIND: usize = 10;

/// Faults of one kind, at times on their input's own clock.
struct Run {
    kind: FindingKind,
    first: Time,
    last: Time,
    count: u64,
    /// What the first of them is.
    message: String,
}

#[derive(Default)]
pub(super) struct Findings {
    runs: Vec<Run>,
}

impl Findings {
    /// Adds a fault, to the latest run of its kind if that is near.
    pub fn add(&mut self, kind: FindingKind, pts: Time, message: String) {
        let mut like = self.runs.iter_mut().filter(|run| run.kind == kind);
        let Some(latest) = like.next_back() else {
            return self.add_alone(kind, pts, message);
        };
        let is_full = like.count() + 1 >= MAX_RUNS_OF_A_KIND;
        if !is_full && (pts - latest.last).abs() > MAX_DISTANCE_IN_RUN {
            return self.add_alone(kind, pts, message);
        }
        latest.last = pts;
        latest.count += 1;
    }

    /// Adds a fault whose message must not be lost in a run.
    pub fn add_alone(&mut self, kind: FindingKind, pts: Time, message: String) {
        self.runs.push(Run {
            kind,
            first: pts,
            last: pts,
            count: 1,
            message,
        });
    }

    /// Whether a run begins with this very fault.
    pub fn has(&self, pts: Time, message: &str) -> bool {
        let is_same = |run: &Run| run.first == pts && run.message == message;
        self.runs.iter().any(is_same)
    }

    pub fn has_kind(&self, kind: FindingKind) -> bool {
        self.runs.iter().any(|run| run.kind == kind)
    }

    pub fn remove(&mut self, kind: FindingKind) {
        self.runs.retain(|run| run.kind != kind);
    }

    /// The findings in the order of their times, which count from `origin`.
    pub fn into_list(mut self, input: usize, origin: Time) -> Vec<Finding> {
        self.runs.sort_by_key(|run| run.first);
        let finding = |run: Run| {
            let message = match run.count - 1 {
                0 => run.message,
                more => {
                    let until = run.last - origin;
                    format!("{} (and {more} more, up to {until})", run.message)
                }
            };
            Finding {
                input,
                kind: run.kind,
                time: run.first - origin,
                pts: run.first,
                count: run.count,
                message,
            }
        };
        self.runs.into_iter().map(finding).collect()
    }
}

/// Some seconds, in the unit that suits them.
pub(super) fn length_in_words(seconds: f64) -> String {
    match seconds {
        ..0.001 => format!("{:.1} µs", seconds * 1e6),
        ..1.0 => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}
