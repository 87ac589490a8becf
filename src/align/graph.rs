//! From pairs of recordings to one answer for all.
//!
//! The inputs are the nodes of a graph, and each pair that matched is an edge. A spanning tree from
//! input 0 gives each input its clock, so an input need not overlap input 0 itself. The edges
//! outside the tree are a check on it. Inputs that no chain links to input 0 have trees of their
//! own, which are [`takes`].

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;
use std::sync::atomic;

use super::pair::{ClockLine, ComparedPair, Doubt, OffsetMatch, PairOutcome, Verdict};
use super::parallel::map_in_parallel;
use super::takes::{self, Take};
use super::{Estimate, unaligned};
use crate::error::shown;
use crate::input::Recording;
use crate::{ClockMap, Error, Result, Time};

/// Up to this many inputs, every pair is compared and checked against the others.
pub(super) const MAX_INPUTS_FOR_ALL_PAIRS: usize = 8;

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

/// An input that a chain of matches links to the root of its tree.
#[derive(Clone, Copy)]
pub(super) struct LinkedInput {
    /// From its own time to that of the root.
    pub line: ClockLine,
    /// That of the weakest match in the chain.
    confidence: f64,
    /// The input before it in the chain.
    parent: usize,
}

impl LinkedInput {
    fn estimate(self, duration: Time) -> Result<Estimate> {
        // The drift is rounded as it is printed, so that passing it as an option gives the same
        // timeline. Adding zero turns -0 into 0.
        let drift_ppb = ((self.line.stretch - 1.0) * 1e9).round();
        let drift_ppm = drift_ppb / 1e3 + 0.0;
        Ok(Estimate {
            clock: ClockMap::new(Time::from_secs_f64(self.line.offset), drift_ppm)?,
            confidence: self.confidence,
            against: self.parent,
            is_placed: true,
            duration,
        })
    }
}

/// Each input's link to one root, if it has one.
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
    /// Compares pairs until all inputs are linked, or no pair is left to try.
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

    /// The same, but only for the pairs of an input that would have no place. Those of a shoot may
    /// be of several takes, so each needs only one match.
    pub fn retry_unplaced(
        self,
        recordings: &[Recording],
        links: Links,
        compare: impl Fn(usize, usize) -> PairOutcome + Sync,
    ) -> Result<Self> {
        if !recordings[0].is_of_shoot {
            return self.retry(recordings, links, compare);
        }
        let linked = BTreeSet::from_iter(self.edges().flat_map(|edge| [edge.first, edge.second]));
        let mut pairs = self.pairs;
        pairs.retain(|pair| linked.contains(&pair.first) && linked.contains(&pair.second));
        Self::build_on(pairs, recordings, links, compare)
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
            let untried = graph.pairs_to_try(recordings, links);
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

    /// Each input's estimate. Fails if no two are linked, or if a match outside its tree disagrees
    /// with that.
    pub fn solve(&self, recordings: &[Recording]) -> Result<Vec<Estimate>> {
        let placed = takes::lay_out(self.checked_takes()?, recordings);
        let estimate = |(input, recording): (usize, &Recording)| {
            let duration = recording.duration.unwrap_or_default();
            match placed.get(&input) {
                Some(linked) => linked.estimate(duration),
                None => Ok(Estimate {
                    clock: ClockMap::default(),
                    confidence: 0.0,
                    against: input,
                    is_placed: false,
                    duration,
                }),
            }
        };
        recordings.iter().enumerate().map(estimate).collect()
    }

    /// How many inputs have a place in the answer.
    pub fn placed_count(&self, recordings: &[Recording]) -> usize {
        let takes = self.checked_takes().unwrap_or_default();
        let is_one_take = recordings.iter().all(|it| !it.is_of_shoot);
        match is_one_take {
            true => takes.iter().map(Take::len).max().unwrap_or(0),
            false => takes.iter().map(Take::len).sum(),
        }
    }

    /// Each tree of two or more inputs. There is at least one.
    fn checked_takes(&self) -> Result<Vec<Take>> {
        let mut takes = self.forest();
        takes.retain(|take| take.len() > 1);
        if takes.is_empty() {
            return Err(self.why_unlinked());
        }

        for edge in self.edges() {
            let take = takes.iter().find(|take| take.contains_key(&edge.first));
            let inputs = take.expect("a match links its inputs");
            // The middle of the overlap is taken to the root's time by both routes.
            let middle = edge.best.middle_secs;
            let by_edge = edge.best.line.then(inputs[&edge.first].line).at(middle);
            let by_tree = inputs[&edge.second].line.at(middle);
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
        Ok(takes)
    }

    /// Every input in just one tree, whose root is its first input.
    fn forest(&self) -> Vec<Take> {
        let mut trees: Vec<Take> = Vec::new();
        for root in 0..self.names.len() {
            if trees.iter().all(|tree| !tree.contains_key(&root)) {
                let inputs = self.spanning_tree(root).0.into_iter().enumerate();
                trees.push(
                    inputs
                        .filter_map(|(input, it)| Some((input, it?)))
                        .collect(),
                );
            }
        }
        trees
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

    /// The pairs to compare next.
    ///
    /// Their number grows with the square of the inputs'. So with many, one at a time is compared
    /// with those that it is not linked to. The longest goes first, as it overlaps the most.
    fn pairs_to_try(&self, recordings: &[Recording], links: Links) -> Vec<[usize; 2]> {
        let count = recordings.len();
        let tried = BTreeSet::from_iter(self.pairs.iter().map(|it| [it.first, it.second]));
        let is_open = |pair: &[usize; 2]| {
            let cameras = pair.map(|input| recordings[input].camera);
            let is_allowed = links == Links::Any || cameras[0] == recordings[0].camera;
            is_allowed && cameras[0] != cameras[1] && !tried.contains(pair)
        };
        let pairs_with = |input: usize| (0..count).map(move |it| [it.min(input), it.max(input)]);
        if count <= MAX_INPUTS_FOR_ALL_PAIRS {
            let pairs = BTreeSet::from_iter((0..count).flat_map(pairs_with));
            return pairs.into_iter().filter(is_open).collect();
        }

        let forest = self.forest();
        let are_apart = |[first, second]: &[usize; 2]| {
            let has_both = |tree: &Take| tree.contains_key(first) && tree.contains_key(second);
            !forest.iter().any(has_both)
        };
        let mut longest_first: Vec<usize> = (0..count).collect();
        longest_first.sort_by_key(|&input| Reverse(recordings[input].duration));
        let useful_pairs =
            |input| Vec::from_iter(pairs_with(input).filter(is_open).filter(are_apart));
        let mut rounds = longest_first.into_iter().map(useful_pairs);
        rounds.find(|pairs| !pairs.is_empty()).unwrap_or_default()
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

    /// Grows a tree from one input, by the most trustworthy match each time (Prim's algorithm).
    fn spanning_tree(&self, root: usize) -> SpanningTree {
        let mut tree = SpanningTree(vec![None; self.names.len()]);
        tree.0[root] = Some(LinkedInput {
            line: ClockLine::without_drift(0.0),
            confidence: 1.0,
            parent: root,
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

    /// Says why some input is not in the largest tree.
    pub fn why_unlinked(&self) -> Error {
        let forest = self.forest();
        let largest = forest.iter().min_by_key(|tree| Reverse(tree.len()));
        let root = largest.and_then(|tree| tree.keys().next());
        unaligned(self.why_outside(&self.spanning_tree(root.copied().unwrap_or(0))))
    }

    fn why_outside(&self, tree: &SpanningTree) -> String {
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
        let takes = MatchGraph { names, pairs }.checked_takes()?;
        takes[0]
            .values()
            .map(|it| it.estimate(Time::ZERO))
            .collect()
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
