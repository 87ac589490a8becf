//! A detector's outputs as boxes in the frames' own pixels.

use super::heads::{CandidateBox, Head, HeadOutputs};
use super::prediction::RowSubject;
use super::{Prediction, model_error};
use crate::Result;
use crate::batch::Mapping;

/// Only this many of a picture's best boxes are kept. Looking for overlaps among them takes time in
/// the square of their number.
const MAX_CANDIDATES: usize = 10_000;

/// Which of a detector's boxes to keep.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct DetectOptions {
    /// How the outputs are laid out.
    pub head: Head,
    /// The lowest score to keep; 0.5 by default.
    pub threshold: f32,
    /// From heads with anchors, a box is dropped if its intersection over union with a better one
    /// of its class is above this; 0.45 by default.
    pub overlap: f32,
}

impl Default for DetectOptions {
    fn default() -> Self {
        Self {
            head: Head::Auto,
            threshold: 0.5,
            overlap: 0.45,
        }
    }
}

/// An object in a picture.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Detection {
    /// The input whose picture it is in.
    pub input: usize,
    /// The class's number.
    pub class: usize,
    /// Its name, if the model has names.
    pub label: Option<String>,
    /// From 0 to 1.
    pub score: f32,
    /// Left, top, right and bottom, in the pixels of the upright frame and inside it.
    pub edges: [f32; 4],
}

impl Prediction {
    /// The objects in each camera's picture, best first. Fails if the outputs are not those of such
    /// a detector.
    pub fn detections(&self, options: &DetectOptions) -> Result<Vec<Detection>> {
        let outputs = self.head_outputs(options.head)?;

        let mut detections = Vec::new();
        for (camera, subject) in self.subjects.iter().enumerate() {
            let (input, mapping) = match *subject {
                RowSubject::Camera { input, mapping } => (input, mapping),
                RowSubject::MissingCamera => continue,
                RowSubject::WholeSet => {
                    return Err(model_error(
                        "detections need a model that answers for each camera on its own",
                    ));
                }
            };

            let mut candidates = outputs.candidates(camera, self.picture_size);
            keep_best(&mut candidates, options.threshold);
            if outputs.has_anchors() {
                candidates = suppress_overlaps(candidates, options.overlap);
            }

            for candidate in candidates {
                if let Some(edges) = edges_in_frame(candidate.edges, mapping) {
                    detections.push(Detection {
                        input,
                        class: candidate.class,
                        label: self.label(candidate.class),
                        score: candidate.score,
                        edges,
                    });
                }
            }
        }
        Ok(detections)
    }

    fn head_outputs(&self, head: Head) -> Result<HeadOutputs<'_>> {
        let Some(outputs) = HeadOutputs::find(head, self.batched_outputs()) else {
            return Err(model_error(format!(
                "detections need [cameras, 4 + classes, anchors], [cameras, anchors, 5 + classes], \
                 [cameras, boxes, 6], or logits with boxes of [cameras, queries, 4], as the head \
                 has it, but the model gives {}",
                self.describe_outputs()
            )));
        };
        log::log!(
            self.log_level,
            "detections: reading {outputs} (asked for {head})"
        );
        Ok(outputs)
    }
}

/// Keeps the boxes that reach the threshold, best first.
fn keep_best(candidates: &mut Vec<CandidateBox>, threshold: f32) {
    candidates.retain(|candidate| {
        candidate.score >= threshold && candidate.edges.iter().all(|edge| edge.is_finite())
    });
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    candidates.truncate(MAX_CANDIDATES);
}

/// Non-maximum suppression: drops each box that overlaps a better one of its class too much.
/// The boxes must come best first.
fn suppress_overlaps(candidates: Vec<CandidateBox>, max_overlap: f32) -> Vec<CandidateBox> {
    let mut kept: Vec<CandidateBox> = Vec::new();
    for candidate in candidates {
        let is_duplicate = kept.iter().any(|better| {
            better.class == candidate.class
                && intersection_over_union(better.edges, candidate.edges) > max_overlap
        });
        if !is_duplicate {
            kept.push(candidate);
        }
    }
    kept
}

fn intersection_over_union(first: [f32; 4], second: [f32; 4]) -> f32 {
    let left = first[0].max(second[0]);
    let top = first[1].max(second[1]);
    let right = first[2].min(second[2]);
    let bottom = first[3].min(second[3]);

    let intersection = area([left, top, right, bottom]);
    intersection / (area(first) + area(second) - intersection)
}

fn area([left, top, right, bottom]: [f32; 4]) -> f32 {
    (right - left).max(0.0) * (bottom - top).max(0.0)
}

/// Takes a box from the batch's pixels to the frame's, and cuts it to the frame. Gives `None` if
/// nothing is left, as of a box in the padding.
fn edges_in_frame([left, top, right, bottom]: [f32; 4], mapping: Mapping) -> Option<[f32; 4]> {
    let in_frame = |corner: [f32; 2]| {
        let [x, y] = mapping.to_source(corner);
        [
            x.clamp(0.0, mapping.source.width as f32),
            y.clamp(0.0, mapping.source.height as f32),
        ]
    };
    let [left, top] = in_frame([left, top]);
    let [right, bottom] = in_frame([right, bottom]);
    (left < right && top < bottom).then_some([left, top, right, bottom])
}
