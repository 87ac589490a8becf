//! A detector's outputs as boxes in the frames' own pixels.

use super::heads::{Candidate, Detector, Head, Task};
use super::prediction::RowSubject;
use super::suppress::suppress_overlaps;
use super::{Mask, Prediction, model_error};
use crate::batch::Mapping;
use crate::{Result, Setting};

/// Only this many of a picture's best boxes are kept. Looking for overlaps among them takes time in
/// the square of their number.
const MAX_CANDIDATES: usize = 10_000;

/// Which of a detector's boxes to keep.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct DetectOptions {
    /// How the outputs are laid out.
    pub head: Head,
    /// What a YOLO gives besides boxes. By default its metadata says.
    pub task: Option<Task>,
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
            task: None,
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
    /// The corners of an oriented box in the frame's pixels, in order around it. They may lie
    /// outside the frame.
    pub corners: Option<[[f32; 2]; 4]>,
    /// Its pose, in the model's order of keypoints. Empty if the model gives none.
    pub keypoints: Vec<Keypoint>,
    /// The pixels that it covers, if the model gives masks.
    pub mask: Option<Mask>,
    /// Whether any of the model's classes has a name.
    pub(crate) has_names: bool,
}

/// One point of a pose.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Keypoint {
    /// Across and down, in the pixels of the upright frame and inside it.
    pub position: [f32; 2],
    /// How sure the model is that it shows, from 0 to 1. It is 1 if the model does not say.
    pub score: f32,
}

impl Prediction {
    /// The objects in each camera's picture, best first.
    ///
    /// Fails if the outputs are not those of a known detector, or could be those of several. Such
    /// an error names the [settings](crate::Error::settings) that settle it.
    pub fn detections(&self, options: &DetectOptions) -> Result<Vec<Detection>> {
        let mut detections = Vec::new();
        for (camera, subject) in self.subjects.iter().enumerate() {
            let (input, mapping) = match *subject {
                RowSubject::Camera { input, mapping } => (input, mapping),
                RowSubject::MissingCamera => continue,
                RowSubject::WholeSet => {
                    let message = "detections need a model that answers for each camera on its own";
                    let error = model_error(message);
                    return Err(error.with_cure("set {} to classes or raw", &[Setting::Results]));
                }
            };
            let Some(detector) = Detector::choose(self, camera, options)? else {
                continue;
            };

            let mut candidates = detector.candidates(options.threshold);
            self.undo_target_size(camera, &mut candidates);
            keep_best(&mut candidates);
            if detector.has_anchors() {
                candidates = suppress_overlaps(candidates, options.overlap);
            }
            for candidate in candidates {
                detector.check_score(candidate.score)?;
                self.check_class(candidate.class)?;
                detections.extend(self.detection(&detector, &candidate, input, mapping));
            }
        }
        Ok(detections)
    }

    /// Brings boxes that the model has scaled to a size that it was given into the batch's pixels.
    fn undo_target_size(&self, camera: usize, candidates: &mut [Candidate]) {
        let Some(&[width, height]) = self.target_sizes.get(camera).or(self.target_sizes.first())
        else {
            return;
        };
        let across = self.picture_size.width as f32 / width;
        let down = self.picture_size.height as f32 / height;
        for candidate in candidates {
            let [left, top, right, bottom] = candidate.edges;
            candidate.edges = [left * across, top * down, right * across, bottom * down];
        }
    }

    /// A head that gives each box's class as a number shows only now that names are too few.
    fn check_class(&self, class: usize) -> Result<()> {
        let description = &self.description;
        let is_past_the_names = description.name_count().is_some_and(|count| class >= count);
        if is_past_the_names && description.given_names.is_some() {
            return Err(description.wrong_names(&format!("the model gives class {class}")));
        }
        Ok(())
    }

    /// Takes a box to the frame's pixels. Gives `None` if it lies outside, as in the padding.
    fn detection(
        &self,
        detector: &Detector,
        candidate: &Candidate,
        input: usize,
        mapping: Mapping,
    ) -> Option<Detection> {
        let corners = candidate.corners();
        let [left, top] = in_frame(extreme(corners, f32::min), mapping);
        let [right, bottom] = in_frame(extreme(corners, f32::max), mapping);
        if left >= right || top >= bottom {
            return None;
        }
        let edges = [left, top, right, bottom];

        let mut keypoints = detector.keypoints(candidate);
        for keypoint in &mut keypoints {
            keypoint.position = in_frame(keypoint.position, mapping);
        }
        let is_oriented = candidate.angle.is_some();
        Some(Detection {
            input,
            class: candidate.class,
            label: self.description.label(candidate.class),
            score: candidate.score,
            edges,
            corners: is_oriented.then(|| corners.map(|corner| mapping.to_source(corner))),
            keypoints,
            mask: detector.mask(candidate, edges, mapping),
            has_names: self.description.name_count().is_some(),
        })
    }
}

/// Puts the best boxes first, and drops any that are not numbers.
fn keep_best(candidates: &mut Vec<Candidate>) {
    candidates.retain(|candidate| {
        let mut place = candidate.edges.iter().chain(&candidate.angle);
        place.all(|number| number.is_finite()) && candidate.area() > 0.0
    });
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    candidates.truncate(MAX_CANDIDATES);
}

/// The lowest or highest position on each axis.
fn extreme(corners: [[f32; 2]; 4], pick: fn(f32, f32) -> f32) -> [f32; 2] {
    let pick_both = |[x, y]: [f32; 2], other: [f32; 2]| [pick(x, other[0]), pick(y, other[1])];
    corners.into_iter().fold(corners[0], pick_both)
}

/// Takes a point from the batch's pixels to the nearest in the frame.
fn in_frame(point: [f32; 2], mapping: Mapping) -> [f32; 2] {
    let [x, y] = mapping.to_source(point);
    // Unlike `clamp`, this takes NaN to 0.
    let limit = |position: f32, length: u32| position.max(0.0).min(length as f32);
    [
        limit(x, mapping.source.width),
        limit(y, mapping.source.height),
    ]
}
