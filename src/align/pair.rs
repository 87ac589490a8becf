//! What comparing two recordings gives, and the rule by which an answer is the only one.

use super::signal::highest;

/// The [`OffsetMatch::strength`] that is just clear of chance.
pub(super) const MIN_STRENGTH: f64 = 1.0;

/// The most confidence that an answer has if something speaks against it.
pub(super) const DOUBTFUL_CONFIDENCE: f64 = 0.5;

/// A rival is as good as the best match if it has both this share of its similarity...
const RIVAL_SIMILARITY_SHARE: f64 = 0.75;
/// ...and this share of its evidence.
const RIVAL_EVIDENCE_SHARE: f64 = 0.5;

/// The most values of a curve that are kept for plotting.
const MAX_CURVE_VALUES: usize = 4096;

/// How two recordings' clocks relate: the second's time `t` is the first's `offset + t * stretch`.
///
/// All times are in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct ClockLine {
    pub offset: f64,
    /// 1 plus the drift.
    pub stretch: f64,
}

impl ClockLine {
    pub fn without_drift(offset: f64) -> Self {
        Self {
            offset,
            stretch: 1.0,
        }
    }

    /// The first recording's time at a time of the second.
    pub fn at(self, time: f64) -> f64 {
        self.offset + time * self.stretch
    }

    /// The first recording's time minus the second's, at a time of the second.
    pub fn offset_at(self, time: f64) -> f64 {
        self.at(time) - time
    }

    /// The same with the recordings swapped.
    pub fn inverse(self) -> Self {
        Self {
            offset: -self.offset / self.stretch,
            stretch: self.stretch.recip(),
        }
    }

    /// The line that applies this one and then `next`.
    pub fn then(self, next: Self) -> Self {
        Self {
            offset: next.at(self.offset),
            stretch: self.stretch * next.stretch,
        }
    }
}

/// One way in which two recordings agree.
#[derive(Debug, Clone, Copy)]
pub(super) struct OffsetMatch {
    pub line: ClockLine,
    /// The middle of the overlap, in the second recording's time.
    pub middle_secs: f64,
    /// How far it may disagree with what other pairs imply.
    pub tolerance_secs: f64,
    /// How alike the recordings are where they overlap.
    pub similarity: f64,
    /// The similarity, weighted by how much they overlap.
    pub evidence: f64,
    /// How far it stands above chance. [`MIN_STRENGTH`] is just enough.
    pub strength: f64,
    /// Whether it holds for a while where the best match does not, as on the other side of a cut.
    pub suggests_cut: bool,
}

impl OffsetMatch {
    /// How close this comes to the best match. From 1 on, it is as good.
    ///
    /// Where a signal repeats exactly, a repeat with a shorter overlap has less evidence and is
    /// still just as likely to be right. So it is similarity that makes a rival. Evidence only
    /// rules out one whose overlap is very short.
    fn rivalry(&self, best: &Self) -> f64 {
        if self.suggests_cut {
            return f64::INFINITY;
        }
        let by_similarity = self.similarity / best.similarity / RIVAL_SIMILARITY_SHARE;
        let by_evidence = self.evidence / best.evidence / RIVAL_EVIDENCE_SHARE;
        by_similarity.min(by_evidence)
    }
}

/// What speaks against a match that is the best there is.
#[derive(Debug, Clone, Copy)]
pub(super) enum Doubt {
    /// Between these times of the second recording, the offset is greater by `by_secs`.
    Slip {
        from_secs: f64,
        to_secs: f64,
        by_secs: f64,
    },
    /// A small part of the picture matches, and the action in the rest does not.
    Overlay,
    /// All that matches is one brief turn.
    OneTurn,
    /// A picture turns a little more smoothly than it should.
    Smoothed,
}

impl Doubt {
    /// The warning for the recordings with these names.
    pub fn describe(self, first: &str, second: &str) -> String {
        match self {
            Self::Slip {
                from_secs,
                to_secs,
                by_secs,
            } => format!(
                "no one offset fits {second} to {first}: from about {from_secs:.1} s to \
                 {to_secs:.1} s of {second}, it is off by {by_secs:+.3} s; one of them has lost or \
                 repeated a part, or drifts"
            ),
            Self::Overlay => format!(
                "{second} matches {first} only in a small part of the picture, which may be an \
                 overlay on unrelated takes; check the offset by eye"
            ),
            Self::Smoothed => format!(
                "of {first} and {second}, one turns more smoothly; if its picture is stabilised, \
                 the offset may be some frames off"
            ),
            Self::OneTurn => format!(
                "{second} matches {first} only in one brief turn, which may be alike by chance; \
                 check the offset by eye"
            ),
        }
    }
}

/// Whether two recordings line up in exactly one way.
#[derive(Debug, Clone)]
pub(super) enum Verdict {
    Found {
        best: OffsetMatch,
        confidence: f64,
        doubt: Option<Doubt>,
    },
    Ambiguous {
        best_secs: f64,
        rival_secs: f64,
    },
    Unrelated,
    TooShort,
    /// One of them does not turn.
    TooLittleTurning {
        of_first: bool,
    },
    /// They turn alike, but so plainly that unrelated recordings might too.
    TooSmooth,
    /// Both turn, but not alike.
    TurnsOtherwise,
    /// A picture follows the other's turning, but smoothed.
    Stabilised,
}

impl Verdict {
    /// Takes the match with the most evidence, unless it is weak or another is nearly as good.
    pub fn of(mut matches: Vec<OffsetMatch>) -> Self {
        matches.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        let (best, others) = match matches.split_first() {
            Some((&best, others)) if best.strength >= MIN_STRENGTH => (best, others),
            _ => return Self::Unrelated,
        };

        // Each of the two confidences is 0.5 where the match is only just accepted. The fourth
        // power takes it close to 1 soon after.
        let against_chance = 1.0 - 0.5 * best.strength.powi(-4);
        let mut against_rivals = 1.0;
        let by_rivalry =
            |a: &&OffsetMatch, b: &&OffsetMatch| a.rivalry(&best).total_cmp(&b.rivalry(&best));
        if let Some(rival) = others.iter().max_by(by_rivalry) {
            let rivalry = rival.rivalry(&best);
            if rivalry >= 1.0 {
                return Self::Ambiguous {
                    best_secs: best.line.offset,
                    rival_secs: rival.line.offset,
                };
            }
            against_rivals = 1.0 - 0.5 * rivalry.max(0.0).powi(4);
        }

        Self::Found {
            best,
            confidence: f64::min(against_rivals, against_chance),
            doubt: None,
        }
    }

    /// If a match has been found, looks for what speaks against it.
    pub fn doubted(mut self, find: impl FnOnce(&mut OffsetMatch) -> Option<Doubt>) -> Self {
        if let Self::Found {
            best,
            confidence,
            doubt,
        } = &mut self
        {
            *doubt = find(best);
            if doubt.is_some() {
                log::debug!("the best match is in doubt: {doubt:?}");
                *confidence = confidence.min(DOUBTFUL_CONFIDENCE);
            }
        }
        self
    }

    pub fn is_found(&self) -> bool {
        matches!(self, Self::Found { .. })
    }
}

/// How well two recordings agree at each offset.
#[derive(Debug, Clone, Default)]
pub(super) struct ScoreCurve {
    /// The offset of the first value.
    pub start_secs: f64,
    /// The step in offset from one value to the next.
    pub step_secs: f64,
    pub values: Vec<f32>,
}

impl ScoreCurve {
    /// Few enough values to keep. Each is the highest of those it replaces, so no peak is lost.
    pub fn downsampled(self) -> Self {
        let factor = self.values.len().div_ceil(MAX_CURVE_VALUES).max(1);
        let groups = self.values.chunks(factor);
        Self {
            start_secs: self.start_secs + self.step_secs * (factor - 1) as f64 / 2.0,
            step_secs: self.step_secs * factor as f64,
            values: groups.map(|group| highest(group, f32::MIN)).collect(),
        }
    }
}

/// What a method makes of two recordings.
#[derive(Debug)]
pub(super) struct PairOutcome {
    pub verdict: Verdict,
    pub curve: ScoreCurve,
}

impl PairOutcome {
    pub fn unrelated() -> Self {
        Self {
            verdict: Verdict::Unrelated,
            curve: ScoreCurve::default(),
        }
    }

    pub fn too_short() -> Self {
        Self {
            verdict: Verdict::TooShort,
            curve: ScoreCurve::default(),
        }
    }
}

/// Two inputs by number, with the result of comparing them.
#[derive(Debug, Clone)]
pub(super) struct ComparedPair {
    pub first: usize,
    pub second: usize,
    pub verdict: Verdict,
    pub curve: ScoreCurve,
}

impl ComparedPair {
    /// The verdict in a few words, for the plot and the log.
    pub fn describe(&self) -> String {
        let verdict = match self.verdict {
            Verdict::Found {
                best, confidence, ..
            } => {
                format!("{:+.4} s, confidence {confidence:.2}", best.line.offset)
            }
            Verdict::Ambiguous {
                best_secs,
                rival_secs,
            } => format!("as good at {best_secs:+.3} s as at {rival_secs:+.3} s"),
            Verdict::Unrelated | Verdict::TurnsOtherwise => "no match".to_owned(),
            Verdict::TooLittleTurning { .. } | Verdict::TooSmooth => {
                "too little turning".to_owned()
            }
            Verdict::Stabilised => "stabilised".to_owned(),
            Verdict::TooShort => "too short".to_owned(),
        };
        format!("input {} against {}: {verdict}", self.second, self.first)
    }
}
