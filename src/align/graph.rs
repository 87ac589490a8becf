//! From pairs of recordings to one answer for all.
//!
//! The inputs are the nodes of a graph, and each pair that matched is an edge. A spanning tree from
//! input 0 gives each input its clock, so an input need not overlap input 0 itself. The edges
//! outside the tree are a check on it.

use std::cmp::Ordering;
use std::sync::atomic;

use super::pair::{ClockLine, ComparedPair, Doubt, OffsetMatch, PairOutcome, Verdict};
use super::parallel::map_in_parallel;
use super::{Estimate, unaligned};
use crate::error::shown;
use crate::input::Recording;
use crate::{ClockMap, Error, Result, Time};

/// Up to this many inputs, every pair is compared and checked against the others.
const MAX_INPUTS_FOR_ALL_PAIRS: usize = 8;

/// Matches with at least this confidence are all taken as certain, and ranked by their evidence.
const CERTAIN_CONFIDENCE: f64 = 0.95;

/// Which recordings may be matched with each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Links {
    Any,
    /// Each only with the first, so that its estimate does not depend on the others.
    ToFirst,
}

/// The recordings, and the pairs of them that have been compared.
pub(super) struct MatchGraph {
    /// Each input's file, for messages.
    names: Vec<String>,
    pairs: Vec<ComparedPair>,
}

/// A pair of inputs that matched.
#[derive(Clone, Copy)]
struct MatchEdge {
    first: usize,
    second: usize,
    best: OffsetMatch,
    confidence: f64,
    doubt: Option<Doubt>,
}

impl MatchEdge {
    /// Orders edges from the least to the most trustworthy.
    fn compare_trust(&self, other: &Self) -> Ordering {
        let trust = |edge: &Self| (edge.confidence.min(CERTAIN_CONFIDENCE), edge.best.evidence);
        let order = trust(self).partial_cmp(&trust(other));
        order.unwrap_or(Ordering::Equal)
    }
}

/// An input that a chain of matches links to input 0.
#[derive(Clone, Copy)]
struct LinkedInput {
    /// From its own time to that of input 0.
    line: ClockLine,
    /// That of the weakest match in the chain.
    confidence: f64,
    /// The input before it in the chain.
    parent: usize,
}

impl LinkedInput {
    fn estimate(self) -> Result<Estimate> {
        // The drift is rounded as it is printed, so that passing it as an option gives the same
        // timeline. Adding zero turns -0 into 0.
        let drift_ppb = ((self.line.stretch - 1.0) * 1e9).round();
        let drift_ppm = drift_ppb / 1e3 + 0.0;
        Ok(Estimate {
            clock: ClockMap::new(Time::from_secs_f64(self.line.offset), drift_ppm)?,
            confidence: self.confidence,
            against: self.parent,
        })
    }
}

/// Each input's link to input 0, if it has one.
struct SpanningTree(Vec<Option<LinkedInput>>);

impl SpanningTree {
    fn contains(&self, input: usize) -> bool {
        self.0[input].is_some()
    }

    /// Whether a match of these two inputs would add one of them to the tree.
    fn would_grow(&self, first: usize, second: usize) -> bool {
        self.contains(first) != self.contains(second)
    }

    /// Adds whichever of an edge's inputs is not in the tree yet.
    fn grow(&mut self, edge: MatchEdge) {
        if self.contains(edge.first) {
            self.link(edge.second, edge.first, edge.best.line, edge.confidence);
        } else {
            let line = edge.best.line.inverse();
            self.link(edge.first, edge.second, line, edge.confidence);
        }
    }

    fn link(&mut self, child: usize, parent: usize, to_parent: ClockLine, confidence: f64) {
        self.0[child] = self.0[parent].map(|linked| LinkedInput {
            line: to_parent.then(linked.line),
            confidence: confidence.min(linked.confidence),
            parent,
        });
    }
}

impl MatchGraph {
    /// Compares pairs until every input is linked to input 0, or no pair is left to try.
    pub fn build(
        recordings: &[Recording],
        links: Links,
        compare: impl Fn(usize, usize) -> PairOutcome + Sync,
    ) -> Result<Self> {
        Self::build_on(Vec::new(), recordings, links, compare)
    }

    /// The same again, which keeps the matches so far and compares only the other pairs anew.
    pub fn retry(
        &self,
        recordings: &[Recording],
        links: Links,
        compare: impl Fn(usize, usize) -> PairOutcome + Sync,
    ) -> Result<Self> {
        let matched = self.pairs.iter().filter(|pair| pair.verdict.is_found());
        Self::build_on(matched.cloned().collect(), recordings, links, compare)
    }

    fn build_on(
        pairs: Vec<ComparedPair>,
        recordings: &[Recording],
        links: Links,
        compare: impl Fn(usize, usize) -> PairOutcome + Sync,
    ) -> Result<Self> {
        let name = |recording: &Recording| shown(&recording.source.path);
        let mut graph = Self {
            names: recordings.iter().map(name).collect(),
            pairs,
        };

        loop {
            let untried = graph.pairs_to_try(links);
            if untried.is_empty() {
                return Ok(graph);
            }

            let compared = map_in_parallel(&untried, |&[first, second]| {
                // All the sources share one flag.
                if recordings[0].source.stop.load(atomic::Ordering::Relaxed) {
                    return Err(Error::interrupted());
                }
                let outcome = compare(first, second);
                let pair = ComparedPair {
                    first,
                    second,
                    verdict: outcome.verdict,
                    curve: outcome.curve.downsampled(),
                };
                log::debug!("{}", pair.describe());
                Ok(pair)
            })?;
            graph.pairs.extend(compared);
        }
    }

    pub fn into_pairs(self) -> Vec<ComparedPair> {
        self.pairs
    }

    /// Each input's estimate. Fails if an input is not linked to input 0, or if a match outside the
    /// tree disagrees with it.
    pub fn solve(&self) -> Result<Vec<Estimate>> {
        let tree = self.spanning_tree();
        let inputs: Option<Vec<LinkedInput>> = tree.0.iter().copied().collect();
        let Some(inputs) = inputs else {
            return Err(unaligned(self.why_unlinked(&tree)));
        };

        for edge in self.edges() {
            // The middle of the overlap is taken to input 0's time by both routes.
            let middle = edge.best.middle_secs;
            let by_edge = edge.best.line.then(inputs[edge.first].line).at(middle);
            let by_tree = inputs[edge.second].line.at(middle);
            let apart_secs = (by_edge - by_tree).abs();
            if apart_secs > edge.best.tolerance_secs {
                let first = &self.names[edge.first];
                let second = &self.names[edge.second];
                return Err(unaligned(format!(
                    "the match of {first} with {second} is {apart_secs:.3} s from what the other \
                     inputs imply"
                )));
            }
        }

        inputs.into_iter().map(LinkedInput::estimate).collect()
    }

    /// Warns of what speaks against the matches that these estimates rest on.
    pub fn warn_of_doubts(&self, estimates: &[Estimate]) {
        for edge in self.edges() {
            let is_used = estimates[edge.second].against == edge.first
                || estimates[edge.first].against == edge.second;
            if let Some(doubt) = edge.doubt.filter(|_| is_used) {
                let first = &self.names[edge.first];
                log::warn!("{}", doubt.describe(first, &self.names[edge.second]));
            }
        }
    }

    /// The pairs to compare next. Their number grows with the square of the inputs', so with many
    /// inputs only those are taken that could link another to input 0.
    fn pairs_to_try(&self, links: Links) -> Vec<[usize; 2]> {
        let input_count = self.names.len();
        let wants_all = input_count <= MAX_INPUTS_FOR_ALL_PAIRS;
        let tree = self.spanning_tree();

        let firsts = match links {
            Links::Any => 0..input_count,
            Links::ToFirst => 0..1,
        };

        let mut untried = Vec::new();
        for first in firsts {
            for second in first + 1..input_count {
                let is_this = |pair: &ComparedPair| pair.first == first && pair.second == second;
                let is_wanted = wants_all || tree.would_grow(first, second);
                if is_wanted && !self.pairs.iter().any(is_this) {
                    untried.push([first, second]);
                }
            }
        }
        untried
    }

    fn edges(&self) -> impl Iterator<Item = MatchEdge> {
        self.pairs.iter().filter_map(|pair| match pair.verdict {
            Verdict::Found {
                best,
                confidence,
                doubt,
            } => Some(MatchEdge {
                first: pair.first,
                second: pair.second,
                best,
                confidence,
                doubt,
            }),
            _ => None,
        })
    }

    /// Grows a tree from input 0, by the most trustworthy match each time (Prim's algorithm).
    fn spanning_tree(&self) -> SpanningTree {
        let mut tree = SpanningTree(vec![None; self.names.len()]);
        tree.0[0] = Some(LinkedInput {
            line: ClockLine::without_drift(0.0),
            confidence: 1.0,
            parent: 0,
        });

        loop {
            let adds_an_input = |edge: &MatchEdge| tree.would_grow(edge.first, edge.second);
            let candidates = self.edges().filter(adds_an_input);
            match candidates.max_by(MatchEdge::compare_trust) {
                Some(edge) => tree.grow(edge),
                None => return tree,
            }
        }
    }

    /// Says why some input is not in the tree.
    fn why_unlinked(&self, tree: &SpanningTree) -> String {
        // Of the pairs that could have linked one, an ambiguous pair tells the user most.
        let could_link = |pair: &&ComparedPair| tree.would_grow(pair.first, pair.second);
        let is_ambiguous = |pair: &&ComparedPair| matches!(pair.verdict, Verdict::Ambiguous { .. });
        let mut failed = self.pairs.iter().filter(could_link);
        let Some(pair) = failed.clone().find(is_ambiguous).or(failed.next()) else {
            return "nothing links the inputs".to_owned();
        };

        let first = &self.names[pair.first];
        let second = &self.names[pair.second];
        let linked_count = tree.0.iter().flatten().count();
        match pair.verdict {
            Verdict::Ambiguous {
                best_secs,
                rival_secs,
            } => format!(
                "{second} matches {first} both at {best_secs:.3} s and at {rival_secs:.3} s, so \
                 they repeat or were edited"
            ),
            Verdict::TooShort => format!("{first} and {second} are too short to compare"),
            Verdict::TooLittleTurning { of_first } => {
                let still = if of_first { first } else { second };
                format!("{still} shows too little turning")
            }
            Verdict::TooSmooth => format!(
                "{first} and {second} share too little turning to rule out chance, which takes \
                 some seconds of uneven turns"
            ),
            Verdict::TurnsOtherwise => format!(
                "{first} and {second} do not turn alike: they are unrelated, overlap too briefly, \
                 or a picture is stabilised"
            ),
            Verdict::Stabilised => format!(
                "{first} and {second} turn alike only when smoothed, so a picture is stabilised \
                 and its offset cannot be told"
            ),
            // Where others did match, the fault lies with the one that is left over.
            _ if linked_count > 1 => {
                let unlinked = if tree.contains(pair.first) {
                    second
                } else {
                    first
                };
                format!("{unlinked} has too little in common with the other inputs")
            }
            _ => format!(
                "{first} and {second} have too little in common: they are unrelated, or overlap \
                 too briefly"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::align::pair::ScoreCurve;

    /// A pair that matched on this line, and may be 30 ms from what the others imply.
    fn matched([first, second]: [usize; 2], line: ClockLine, confidence: f64) -> ComparedPair {
        let best = OffsetMatch {
            line,
            middle_secs: 5.0,
            tolerance_secs: 0.03,
            similarity: 1.0,
            evidence: 1.0,
            strength: 2.0,
            suggests_cut: false,
        };
        ComparedPair {
            first,
            second,
            verdict: Verdict::Found {
                best,
                confidence,
                doubt: None,
            },
            curve: ScoreCurve::default(),
        }
    }

    /// Solves for three inputs named a, b and c.
    fn solve(pairs: Vec<ComparedPair>) -> Result<Vec<Estimate>> {
        let names = ["a", "b", "c"].map(String::from).into();
        MatchGraph { names, pairs }.solve()
    }

    #[test]
    fn an_input_is_placed_through_another_with_the_weaker_confidence() {
        // c's time t is a's 100 + 1.0002 t and b's t - 50. So b's 0 is c's 50, and a's 150.01.
        let drifting = ClockLine {
            offset: 100.0,
            stretch: 1.0002,
        };
        let pairs = vec![
            matched([0, 2], drifting, 0.7),
            matched([1, 2], ClockLine::without_drift(-50.0), 0.9),
        ];

        let estimate = solve(pairs).unwrap()[1];

        assert_eq!(estimate.clock.offset(), Time::from_millis(150_010));
        assert_eq!(estimate.clock.drift_ppm(), 200.0);
        assert_eq!(estimate.confidence, 0.7);
        assert_eq!(estimate.against, 2);
    }

    #[test]
    fn a_triangle_that_does_not_close_is_refused() {
        // b is 1 s after a and c is 3 s after a, so c should be 2 s after b.
        let solve_with = |c_after_b: f64| {
            solve(vec![
                matched([0, 1], ClockLine::without_drift(1.0), 0.9),
                matched([0, 2], ClockLine::without_drift(3.0), 0.9),
                matched([1, 2], ClockLine::without_drift(c_after_b), 0.6),
            ])
        };

        assert!(solve_with(2.02).is_ok());
        let message = solve_with(2.5).unwrap_err().to_string();
        assert!(message.contains("b with c is 0.500 s"), "{message}");
    }
}
