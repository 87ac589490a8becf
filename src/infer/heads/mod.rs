//! Reading boxes, poses and masks from the outputs of each family of detector.
//!
//! Heads with *anchors*, as in most YOLOs, propose a box at each of thousands of places, so each
//! object gets several. Heads with *queries*, as in DETR, have a few hundred boxes and learn to
//! give each object one.

mod choose;
mod lists;
mod queries;
mod table;

use lists::Lists;
use queries::Queries;
use table::Table;

use super::{Keypoint, Mask};
use crate::Size;
use crate::batch::Mapping;
use crate::choice::named_choices;

/// The numbers that place a box: its centre and size, or its corners.
const BOX_LENGTH: usize = 4;

/// A box's numbers stay below this if they are shares of the picture. In pixels, some pass it.
const MAX_SHARE: f32 = 2.0;

/// The unit of boxes that are given in the batch's pixels.
const ONE_PIXEL: Size = Size::new(1, 1);

/// How a detector lays out its outputs. `N` counts cameras and `C` classes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Head {
    /// The one head that fits the model's metadata, and its outputs' names, shapes and numbers.
    #[default]
    Auto,
    /// `[N, 4 + C, anchors]`: centre, size and scores, as from YOLOv8 on.
    Yolo,
    /// `[N, anchors, 5 + C]`: centre, size, objectness and scores, as in YOLOv5 and YOLOv7.
    YoloV5,
    /// `[N, boxes, 6]`: corners, score and class, as in YOLOv10 and exports that suppress overlaps
    /// themselves.
    YoloEndToEnd,
    /// Logits `[N, queries, C + 1]` whose last class is no object, and centres and sizes
    /// `[N, queries, 4]` from 0 to 1.
    Detr,
    /// The same with a sigmoid on each of `C` logits, as in Deformable DETR and RT-DETR. Or one
    /// output `[N, queries, 4 + C]` of such boxes and their scores.
    DetrSigmoid,
    /// `[N, boxes, 6]`: centre and size from 0 to 1, score and class, as in Ultralytics' later
    /// exports of RT-DETR.
    DetrEndToEnd,
    /// Three outputs, with the corners, the class and the score of each box, as from torchvision
    /// and from RT-DETR's authors.
    Lists,
}

named_choices!(Head, "kind of detector head", {
    "auto" => Head::Auto,
    "yolo" => Head::Yolo,
    "yolov5" => Head::YoloV5,
    "yolo-end2end" => Head::YoloEndToEnd,
    "detr" => Head::Detr,
    "detr-sigmoid" => Head::DetrSigmoid,
    "detr-end2end" => Head::DetrEndToEnd,
    "lists" => Head::Lists,
});

/// What a YOLO gives for each object, after its box and scores.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// Nothing.
    Detect,
    /// Keypoints.
    Pose,
    /// A weight for each of the prototypes in a second output, whose sum is the mask.
    Segment,
    /// The box's angle.
    OrientedBoxes,
}

named_choices!(Task, "detector's task", {
    "detect" => Task::Detect,
    "pose" => Task::Pose,
    "segment" => Task::Segment,
    "obb" => Task::OrientedBoxes,
});

/// A box that a detector proposes.
pub(super) struct Candidate {
    /// Its place among the head's boxes.
    index: usize,
    pub class: usize,
    pub score: f32,
    /// Left, top, right and bottom in the batch's pixels, before it is turned.
    pub edges: [f32; 4],
    /// How far it is turned about its centre, in radians and clockwise.
    pub angle: Option<f32>,
}

impl Candidate {
    pub fn centre(&self) -> [f32; 2] {
        let [left, top, right, bottom] = self.edges;
        [left.midpoint(right), top.midpoint(bottom)]
    }

    pub fn size(&self) -> [f32; 2] {
        let [left, top, right, bottom] = self.edges;
        [(right - left).max(0.0), (bottom - top).max(0.0)]
    }

    pub fn area(&self) -> f32 {
        self.size().iter().product()
    }

    /// Its corners, clockwise from what is the top left before it is turned.
    pub fn corners(&self) -> [[f32; 2]; 4] {
        let [left, top, right, bottom] = self.edges;
        let corners = [[left, top], [right, top], [right, bottom], [left, bottom]];
        let Some(angle) = self.angle else {
            return corners;
        };

        let (sin, cos) = angle.sin_cos();
        let [centre_x, centre_y] = self.centre();
        corners.map(|[x, y]| {
            let (x, y) = (x - centre_x, y - centre_y);
            [centre_x + x * cos - y * sin, centre_y + x * sin + y * cos]
        })
    }
}

/// The edges of a box whose centre and size are in multiples of `unit`.
fn edges_around([x, y, width, height]: [f32; 4], unit: Size) -> [f32; 4] {
    let (across, down) = (unit.width as f32, unit.height as f32);
    let (x, y) = (x * across, y * down);
    let (half_width, half_height) = (width * across / 2.0, height * down / 2.0);
    [
        x - half_width,
        y - half_height,
        x + half_width,
        y + half_height,
    ]
}

/// The class with the highest score, and that score.
fn best_class(scores: impl Iterator<Item = f32>) -> (usize, f32) {
    let better = |best: (usize, f32), next: (usize, f32)| if next.1 > best.1 { next } else { best };
    scores.enumerate().fold((0, f32::MIN), better)
}

/// One camera's part of a detector's outputs, and how to read it.
pub(super) enum Detector<'a> {
    Table(Table<'a>),
    Queries(Queries<'a>),
    Lists(Lists<'a>),
}

impl Detector<'_> {
    fn head(&self) -> Head {
        match self {
            Self::Table(table) => table.head,
            Self::Queries(queries) => queries.head,
            Self::Lists(_) => Head::Lists,
        }
    }

    /// Whether the head gives several boxes for one object.
    pub fn has_anchors(&self) -> bool {
        matches!(self.head(), Head::Yolo | Head::YoloV5)
    }

    /// The boxes whose score reaches the threshold.
    pub fn candidates(&self, threshold: f32) -> Vec<Candidate> {
        match self {
            Self::Table(table) => table.candidates(threshold),
            Self::Queries(queries) => queries.candidates(threshold),
            Self::Lists(lists) => lists.candidates(threshold),
        }
    }

    /// A box's keypoints, in the batch's pixels.
    pub fn keypoints(&self, candidate: &Candidate) -> Vec<Keypoint> {
        match self {
            Self::Table(table) => table.keypoints(candidate.index),
            Self::Queries(_) => Vec::new(),
            Self::Lists(lists) => lists.keypoints(candidate.index),
        }
    }

    /// The mask of a box that has these `edges` in the frame.
    pub fn mask(&self, candidate: &Candidate, edges: [f32; 4], mapping: Mapping) -> Option<Mask> {
        match self {
            Self::Table(table) => table.mask(candidate.index, edges, mapping),
            Self::Queries(_) => None,
            Self::Lists(lists) => lists.mask(candidate.index, mapping),
        }
    }
}

/// A keypoint from its position and, if there is a third number, its score.
fn keypoint(numbers: &[f32]) -> Keypoint {
    Keypoint {
        position: [numbers[0], numbers[1]],
        score: numbers.get(2).copied().unwrap_or(1.0),
    }
}

/// Whether a number is from 0 to 1, but for rounding.
fn is_score(number: f32) -> bool {
    (-0.001..=1.001).contains(&number)
}
