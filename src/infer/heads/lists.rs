//! Heads with an output each for the corners, classes and scores of their boxes.

use std::borrow::Cow;

use super::{BOX_LENGTH, Candidate, keypoint};
use crate::Size;
use crate::batch::Mapping;
use crate::infer::mask::MaskGrid;
use crate::infer::prediction::OutputPart;
use crate::infer::{Keypoint, Mask};

/// A pixel is the object's if its probability is above this.
const MASK_THRESHOLD: f32 = 0.5;
/// Across, down, and whether it shows.
const KEYPOINT_LENGTH: usize = 3;

pub(in crate::infer) struct Lists<'a> {
    boxes: OutputPart<'a>,
    labels: OutputPart<'a>,
    scores: OutputPart<'a>,
    keypoints: Option<Cow<'a, [f32]>>,
    /// For each box, probabilities on a grid of so many cells across and down.
    masks: Option<(Cow<'a, [f32]>, [usize; 2])>,
    picture_size: Size,
}

impl<'a> Lists<'a> {
    /// Finds the outputs by torchvision's names for them.
    ///
    /// If the user has said that this is the head, the first of the right form will do too. Other
    /// families have such outputs with other meanings, as TensorFlow's detectors do.
    pub fn find(parts: &[OutputPart<'a>], is_asked_for: bool, picture_size: Size) -> Option<Self> {
        let named = |name: &str| parts.iter().find(|part| part.name == name);
        let find = |name: &str, has_form: &dyn Fn(&OutputPart) -> bool| {
            let by_form = || parts.iter().find(|part| is_asked_for && has_form(part));
            named(name).or_else(by_form).copied()
        };

        let boxes = find("boxes", &|part| part.shape.last() == Some(&BOX_LENGTH))?;
        let count = boxes.count() / BOX_LENGTH;
        let is_list = |part: &OutputPart| part.shape.len() < boxes.shape.len();
        let labels = find("labels", &|part| is_list(part) && !part.is_float())?;
        let scores = find("scores", &|part| is_list(part) && part.is_float())?;
        if boxes.count() != count * BOX_LENGTH || labels.count() != count || scores.count() != count
        {
            return None;
        }

        let keypoints = find("keypoints", &|part| {
            matches!(part.shape, [_, _, KEYPOINT_LENGTH])
        })
        .filter(|part| part.shape.last() == Some(&KEYPOINT_LENGTH));
        let masks = find("masks", &|part| matches!(part.shape, [_, 1, _, _])).and_then(|part| {
            let &[height, width] = part.shape.last_chunk()?;
            (part.count() == count * height * width).then(|| (part.floats(), [width, height]))
        });
        Some(Self {
            boxes,
            labels,
            scores,
            keypoints: keypoints.map(|part| part.floats()),
            masks,
            picture_size,
        })
    }

    pub fn candidates(&self, threshold: f32) -> Vec<Candidate> {
        let (boxes, labels) = (self.boxes.floats(), self.labels.floats());
        let (boxes, _) = boxes.as_chunks();
        let mut candidates = Vec::new();
        for (index, &score) in self.scores.floats().iter().enumerate() {
            // A list of fixed length may be filled up with the class -1.
            if score >= threshold && labels[index] >= 0.0 {
                candidates.push(Candidate {
                    index,
                    class: labels[index] as usize,
                    score,
                    edges: boxes[index],
                    angle: None,
                });
            }
        }
        candidates
    }

    pub fn keypoints(&self, index: usize) -> Vec<Keypoint> {
        let all = self.keypoints.as_deref().unwrap_or_default();
        let length = all.len() / self.scores.count();
        let own = all[index * length..][..length].chunks_exact(KEYPOINT_LENGTH);
        own.map(keypoint).collect()
    }

    pub fn mask(&self, index: usize, mapping: Mapping) -> Option<Mask> {
        let (all, cells) = self.masks.as_ref()?;
        let probabilities = &all[index * cells[0] * cells[1]..];
        let grid = MaskGrid {
            cells: *cells,
            picture_size: self.picture_size,
            mapping,
        };

        // These masks may reach outside their boxes. A cropped frame reaches outside the picture.
        let picture = [self.picture_size.width, self.picture_size.height];
        let [left, top] = mapping.to_source([0.0; 2]);
        let [right, bottom] = mapping.to_source(picture.map(|length| length as f32));
        let right = right.min(mapping.source.width as f32);
        let bottom = bottom.min(mapping.source.height as f32);
        Some(grid.trace([left, top, right, bottom], |cell, values| {
            for (value, probability) in values.iter_mut().zip(&probabilities[cell..]) {
                *value = probability - MASK_THRESHOLD;
            }
        }))
    }
}
