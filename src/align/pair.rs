//! What comparing two recordings gives, and the rule by which an answer is the only one.

/// The second recording's time `t` is the first one's `offset + t * stretch`, in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Line {
    pub offset: f64,
    pub stretch: f64,
}

impl Line {
    pub fn shift(offset: f64) -> Self {
        Self {
            offset,
            stretch: 1.0,
        }
    }

    pub fn at(self, time: f64) -> f64 {
        self.offset + time * self.stretch
    }

    /// The same with the recordings swapped.
    pub fn inverse(self) -> Self {
        Self {
            offset: -self.offset / self.stretch,
            stretch: self.stretch.recip(),
        }
    }

    /// This line followed by `next`.
    pub fn then(self, next: Self) -> Self {
        Self {
            offset: next.at(self.offset),
            stretch: self.stretch * next.stretch,
        }
    }
}

/// One way in which two recordings agree.
#[derive(Debug, Clone, Copy)]
pub(super) struct Match {
    pub line: Line,
    /// The middle of the overlap, in the second recording's time.
    pub middle: f64,
    /// The seconds by which it may disagree with what other pairs imply.
    pub slack: f64,
    /// How alike they are where they overlap, and the same weighted by how much they do.
    pub likeness: f64,
    pub evidence: f64,
    /// How far it stands above chance: 1 is just enough.
    pub strength: f64,
    /// Whether it holds for a while where the best match does not, as on the other side of a cut.
    pub takes_over: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Verdict {
    /// With its confidence.
    Found(Match, f64),
    Ambiguous([f64; 2]),
    Unrelated,
    TooShort,
}

impl Verdict {
    /// The match with the most evidence, unless another is nearly as good. One with a shorter overlap has less evidence
    /// even if the signal repeats exactly, so it is likeness that makes a rival, provided that it is not a mere scrap.
    pub fn of(mut matches: Vec<Match>) -> Self {
        matches.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        let Some((&best, others)) = matches
            .split_first()
            .filter(|(best, _)| best.strength >= 1.0)
        else {
            return Self::Unrelated;
        };
        // From 1 on, it is as good.
        let threat = |other: &Match| match other.takes_over {
            true => f64::INFINITY,
            false => {
                (other.likeness / best.likeness / 0.75).min(other.evidence / best.evidence / 0.5)
            }
        };
        match others
            .iter()
            .map(|other| (threat(other), other))
            .max_by(|a, b| a.0.total_cmp(&b.0))
        {
            Some((1.0.., rival)) => Self::Ambiguous([best.line.offset, rival.line.offset]),
            rival => {
                let clear = rival.map_or(1.0, |(threat, _)| 1.0 - 0.5 * threat.max(0.0).powi(4));
                Self::Found(best, clear.min(1.0 - 0.5 * best.strength.powi(-4)))
            }
        }
    }
}

/// How well two recordings agree at each offset.
#[derive(Debug, Clone, Default)]
pub(super) struct Curve {
    /// The first value's offset, and the step to the next.
    pub start: f64,
    pub step: f64,
    pub values: Vec<f32>,
}

impl Curve {
    /// The highest of each run of values, so that few are left.
    pub fn thinned(self) -> Self {
        let run = self.values.len().div_ceil(4096).max(1);
        let values = self
            .values
            .chunks(run)
            .map(|run| run.iter().copied().fold(f32::MIN, f32::max))
            .collect();
        Self {
            start: self.start + self.step * (run - 1) as f64 / 2.0,
            step: self.step * run as f64,
            values,
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Pair {
    pub inputs: [usize; 2],
    pub verdict: Verdict,
    pub curve: Curve,
}
