//! From pairs of recordings to one answer for all.

use std::sync::atomic::Ordering;

use super::pair::{Curve, Line, Match, Pair, Verdict};
use super::{Estimate, in_parallel, refusal};
use crate::error::shown;
use crate::input::Recording;
use crate::{ClockMap, Error, Result, Time};

/// Up to this many inputs, every pair is compared and checked against the others.
const ALL_PAIRS: usize = 8;

/// An input's line to input 0, the confidence of the weakest link on the way, and the input that it hangs from.
type Place = (Line, f64, usize);

pub(super) struct Graph {
    names: Vec<String>,
    pub pairs: Vec<Pair>,
}

impl Graph {
    /// Compares pairs until every input is linked to input 0, or none is left to try.
    pub fn explore(
        recordings: &[Recording],
        compare: impl Fn(usize, usize) -> (Verdict, Curve) + Sync,
    ) -> Result<Self> {
        let (count, names) = (
            recordings.len(),
            recordings.iter().map(|it| shown(&it.source.path)).collect(),
        );
        let mut this = Self {
            names,
            pairs: Vec::new(),
        };
        loop {
            let places = this.places();
            let is_new = |inputs: &[usize; 2]| this.pairs.iter().all(|pair| pair.inputs != *inputs);
            let links =
                |&[first, second]: &[usize; 2]| places[first].is_some() != places[second].is_some();
            let all =
                (0..count).flat_map(|first| (first + 1..count).map(move |second| [first, second]));
            let wanted: Vec<_> = all
                .filter(is_new)
                .filter(|inputs| count <= ALL_PAIRS || links(inputs))
                .collect();
            if wanted.is_empty() {
                return Ok(this);
            }
            this.pairs.extend(in_parallel(&wanted, |&inputs| {
                if recordings[0].source.stop.load(Ordering::Relaxed) {
                    return Err(Error::interrupted());
                }
                let (verdict, curve) = compare(inputs[0], inputs[1]);
                Ok(Pair {
                    inputs,
                    verdict,
                    curve: curve.thinned(),
                })
            })?);
        }
    }

    fn matches(&self) -> impl Iterator<Item = ([usize; 2], Match, f64)> {
        self.pairs.iter().filter_map(|pair| match pair.verdict {
            Verdict::Found(found, confidence) => Some((pair.inputs, found, confidence)),
            _ => None,
        })
    }

    /// Grows a tree from input 0, by the surest match each time. Among those that are sure, it takes the longest.
    fn places(&self) -> Vec<Option<Place>> {
        let mut places = vec![None; self.names.len()];
        places[0] = Some((Line::shift(0.0), 1.0, 0));
        loop {
            let links = self.matches().filter(|([first, second], ..)| {
                places[*first].is_some() != places[*second].is_some()
            });
            let rank = |link: &(_, Match, f64)| (link.2.min(0.95), link.1.evidence);
            let surest = links.max_by(|a, b| {
                rank(a)
                    .partial_cmp(&rank(b))
                    .unwrap_or(std::cmp::Ordering::Equal)
            });
            let Some(([first, second], found, confidence)) = surest else {
                return places;
            };
            let (known, new, line) = if places[first].is_some() {
                (first, second, found.line)
            } else {
                (second, first, found.line.inverse())
            };
            places[new] =
                places[known].map(|(base, sure, _)| (line.then(base), confidence.min(sure), known));
        }
    }

    /// Why an input has no place.
    fn explain(&self, places: &[Option<Place>]) -> String {
        let bridges = self
            .pairs
            .iter()
            .filter(|pair| places[pair.inputs[0]].is_some() != places[pair.inputs[1]].is_some());
        let telling = bridges.min_by_key(|pair| !matches!(pair.verdict, Verdict::Ambiguous(_)));
        let Some(Pair {
            inputs, verdict, ..
        }) = telling
        else {
            return "nothing links the inputs".to_owned();
        };
        let [first, second] = inputs.map(|input| &self.names[input]);
        let lost = if places[inputs[0]].is_some() {
            second
        } else {
            first
        };
        match verdict {
            Verdict::Ambiguous([one, other]) => format!(
                "{second} matches {first} both at {one:.3} s and at {other:.3} s, so they repeat or were edited"
            ),
            Verdict::TooShort => format!("{first} and {second} are too short to compare"),
            _ if places.iter().flatten().count() > 1 => {
                format!("{lost} has too little in common with the other inputs")
            }
            _ => format!(
                "{first} and {second} have too little in common: they are unrelated, or overlap too briefly"
            ),
        }
    }

    /// Fails if an input has no place, or a match outside the tree disagrees with it.
    pub fn solve(&self) -> Result<Vec<Estimate>> {
        let places = self.places();
        let places: Vec<_> = places
            .iter()
            .copied()
            .collect::<Option<_>>()
            .ok_or_else(|| refusal(self.explain(&places)))?;
        for (
            [first, second],
            Match {
                line,
                middle,
                slack,
                ..
            },
            _,
        ) in self.matches()
        {
            let apart = (line.then(places[first].0).at(middle) - places[second].0.at(middle)).abs();
            if apart > slack {
                let (first, second) = (&self.names[first], &self.names[second]);
                return Err(refusal(format!(
                    "the match of {first} with {second} is {apart:.3} s from what the other inputs imply"
                )));
            }
        }
        let estimate = |(line, confidence, against): Place| {
            // Rounded as they are printed, so that passing them as options gives the same timeline.
            let drift_ppm = ((line.stretch - 1.0) * 1e9).round() / 1e3 + 0.0;
            Ok(Estimate {
                clock: ClockMap::new(Time::from_secs_f64(line.offset), drift_ppm)?,
                confidence,
                against,
            })
        };
        places.into_iter().map(estimate).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(matches: &[([usize; 2], f64, f64, f64)]) -> Graph {
        let pair = |&(inputs, offset, stretch, confidence)| {
            let line = Line { offset, stretch };
            let found = Match {
                line,
                middle: 5.0,
                slack: 0.03,
                likeness: 1.0,
                evidence: 1.0,
                strength: 2.0,
                takes_over: false,
            };
            Pair {
                inputs,
                verdict: Verdict::Found(found, confidence),
                curve: Curve::default(),
            }
        };
        Graph {
            names: ["a", "b", "c"].map(String::from).into(),
            pairs: matches.iter().map(pair).collect(),
        }
    }

    #[test]
    fn an_input_is_placed_through_another_with_the_weaker_confidence() {
        // c's time t is a's 100 + 1.0002 t and b's t - 50, so b's 0 is c's 50.
        let estimates = graph(&[([0, 2], 100.0, 1.0002, 0.7), ([1, 2], -50.0, 1.0, 0.9)])
            .solve()
            .unwrap();
        let Estimate {
            clock,
            confidence,
            against,
        } = estimates[1];
        assert_eq!(
            (clock.offset(), clock.drift_ppm(), confidence, against),
            (Time::from_millis(150_010), 200.0, 0.7, 2)
        );
    }

    #[test]
    fn a_triangle_that_does_not_close_is_refused() {
        let triangle = |third| {
            graph(&[
                ([0, 1], 1.0, 1.0, 0.9),
                ([0, 2], 3.0, 1.0, 0.9),
                ([1, 2], third, 1.0, 0.6),
            ])
        };
        assert!(triangle(2.02).solve().is_ok());
        assert!(
            triangle(2.5)
                .solve()
                .unwrap_err()
                .to_string()
                .contains("b with c is 0.500 s")
        );
    }
}
