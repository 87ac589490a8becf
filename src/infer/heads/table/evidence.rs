//! Whether a table's shape and numbers are as its head gives them.

use super::{CLASS_FIELD, Expected, SCORE_FIELD, Table};
use crate::infer::heads::{BOX_LENGTH, Head, MAX_SHARE, Task, is_score};

/// A box with a lower score than this may be any nonsense.
const MIN_SOUND_SCORE: f32 = 0.05;

impl Table<'_> {
    /// Whether there are as many boxes as such a head can have.
    pub fn has_likely_shape(&self, expected: Expected) -> bool {
        match self.head {
            Head::YoloEndToEnd | Head::DetrEndToEnd if self.task_fields.len() <= 1 => true,
            _ => self.box_count >= self.task_fields.end || expected.is_cell_count(self.box_count),
        }
    }

    /// Whether it has nothing but zeros, which any head may give for no object.
    pub fn is_blank(&self) -> bool {
        self.numbers
            .get()
            .iter()
            .all(|&number| number == 0.0 || number.is_nan())
    }

    /// Whether the numbers are as this head gives them.
    pub fn is_borne_out(&self, expected: Expected) -> bool {
        let are_scores = |fields| {
            !self
                .of_all(fields)
                .any(|it| it.is_finite() && !is_score(it))
        };
        let is_in_pixels = self.of_all(0..BOX_LENGTH).any(|number| number > MAX_SHARE);
        let last_scores = || self.of_all(self.score_fields.end - 1..self.score_fields.end);
        let has_classes = self.score_fields.len() == 2
            && are_scores(SCORE_FIELD..CLASS_FIELD)
            && last_scores().all(|class| class.fract() == 0.0);

        // A YOLOv5 with one class also has six fields, but no corners, and three boxes a cell.
        let has_corners = || {
            let is_in_order = |index: usize| {
                let [left, top, right, bottom] = self.place(index);
                (left <= right && top <= bottom) || self.get(index, SCORE_FIELD) < MIN_SOUND_SCORE
            };
            let is_of_yolov5 =
                self.box_count.is_multiple_of(3) && expected.is_cell_count(self.box_count / 3);
            let is_oriented = self.task == Task::OrientedBoxes;
            !is_of_yolov5 && (is_oriented || (0..self.box_count).all(is_in_order))
        };
        let is_end_to_end = !self.has_columns && has_classes && (!is_in_pixels || has_corners());

        match self.head {
            Head::YoloEndToEnd => is_end_to_end && is_in_pixels,
            // Without the model's word, these could as well be corners.
            Head::DetrEndToEnd => {
                is_end_to_end && !is_in_pixels && expected.description.metadata.task.is_some()
            }
            _ if is_end_to_end || !are_scores(self.score_fields.clone()) => false,
            Head::DetrSigmoid => !is_in_pixels,
            // An objectness of 1 for all, as in YOLOv6, cannot be the score of a class.
            Head::Yolo => {
                is_in_pixels
                    && !self
                        .of_all(SCORE_FIELD..CLASS_FIELD)
                        .all(|score| score == 1.0)
            }
            // YOLOX has this shape, but its boxes are still to be put in their cells.
            _ => {
                let longer_side = self.picture_size.width.max(self.picture_size.height) as f32;
                let is_placed = self
                    .of_all(0..2)
                    .any(|position| position > longer_side / 16.0);
                is_in_pixels && is_placed
            }
        }
    }
}
