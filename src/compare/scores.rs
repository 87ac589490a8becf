//! What a comparison finds, for a pair and for an input.

use std::collections::BTreeSet;

use super::{Shortfall, Slip, Statistic, Threshold};
use crate::Time;
use crate::metrics::{Metric, Score};

/// How many of an input's worst pairs are kept.
const MAX_WORST_PAIRS: usize = 3;

/// One frame of an input, measured against the reference's frame in the same set.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct PairScore {
    /// The set's number.
    pub set: u64,
    /// The set's time.
    pub time: Time,
    /// The input's number.
    pub input: usize,
    /// The number of the reference's frame.
    pub reference_frame: u64,
    /// The number of the input's frame.
    pub frame: u64,
    /// How close the two frames are.
    pub score: Score,
}

/// One input, measured against the reference.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct InputScore {
    /// The input's number.
    pub input: usize,
    /// The score over all pairs. Each distinct pair counts once.
    pub total: Score,
    /// Up to three pairs, lowest PSNR first. Pairs of identical frames are not among them.
    pub worst: Vec<PairScore>,
    /// What was done to its frames before measuring. See [`crate::metrics::conversions`].
    pub conversions: BTreeSet<String>,
    /// The sets in which it or the reference had not begun, had ended or was out of tolerance.
    pub left_out: u64,
    /// Where it is out of step with the reference, in the order in which it shows that.
    pub slips: Vec<Slip>,
    /// The size of its whole video track, without the container. Pipes, live inputs and separate
    /// pictures have none.
    pub bytes: Option<u64>,
    /// The bits a second of that.
    pub bitrate: Option<f64>,
    /// Its figures that are below their [thresholds](super::ComparisonBuilder::fail_under).
    pub shortfalls: Vec<Shortfall>,
    /// Each pair's time and score, which percentiles and plots need.
    history: Vec<(Time, Score)>,
}

impl InputScore {
    pub(super) fn new(input: usize) -> Self {
        Self {
            input,
            total: Score::default(),
            worst: Vec::new(),
            conversions: BTreeSet::new(),
            left_out: 0,
            slips: Vec::new(),
            bytes: None,
            bitrate: None,
            shortfalls: Vec::new(),
            history: Vec::new(),
        }
    }

    /// One figure for how a score is spread over the pairs, if that score was measured.
    pub fn statistic(&self, metric: Metric, statistic: Statistic) -> Option<f64> {
        statistic.of(self.curve(metric).map(|(_, value)| value).collect())
    }

    /// Each pair's time and its value of one score.
    pub(super) fn curve(&self, metric: Metric) -> impl Iterator<Item = (Time, f64)> {
        let pairs = self.history.iter();
        pairs.filter_map(move |(time, score)| Some((*time, score.get(metric)?)))
    }

    pub(super) fn add(&mut self, pair: PairScore) {
        self.total += pair.score;
        self.history.push((pair.time, pair.score));
        self.keep_if_among_worst(pair);
    }

    /// Notes the figure that `threshold` names if it is too low.
    pub(super) fn hold_to(&mut self, threshold: Threshold) {
        let value = match threshold.statistic {
            Some(statistic) => self.statistic(threshold.metric, statistic),
            None => self.total.get(threshold.metric),
        };
        if let Some(value) = value.filter(|&value| value < threshold.limit) {
            self.shortfalls.push(Shortfall { threshold, value });
        }
    }

    fn keep_if_among_worst(&mut self, pair: PairScore) {
        let psnr = pair.score.psnr();
        if !psnr.is_finite() {
            return;
        }
        // Of pairs that are equally bad, the earlier comes first.
        let rank = self.worst.partition_point(|kept| kept.score.psnr() <= psnr);
        self.worst.insert(rank, pair);
        self.worst.truncate(MAX_WORST_PAIRS);
    }
}
