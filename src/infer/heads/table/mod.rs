//! Heads with one output, which has the same fields for each box: its place, its scores, and then
//! whatever the task adds.

mod evidence;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use super::{BOX_LENGTH, Candidate, Head, ONE_PIXEL, Task, best_class, edges_around, keypoint};
use crate::Size;
use crate::batch::Mapping;
use crate::infer::description::Description;
use crate::infer::mask::MaskGrid;
use crate::infer::prediction::OutputPart;
use crate::infer::{Keypoint, Mask};

/// The fields of a head that has chosen each box's class.
const SCORE_FIELD: usize = BOX_LENGTH;
const CLASS_FIELD: usize = BOX_LENGTH + 1;

/// What is known of a model before its outputs are looked at.
#[derive(Clone, Copy)]
pub(in crate::infer) struct Expected<'a> {
    pub description: &'a Description,
    pub task: Task,
    pub picture_size: Size,
}

impl Expected<'_> {
    /// Whether so many boxes are one for each cell of a YOLO's grids. Those have cells of 8, 16 and
    /// 32 pixels, and in some models also of 4 or 64.
    fn is_cell_count(&self, count: usize) -> bool {
        let Size { width, height } = self.picture_size;
        let cells = |side: &u32| width.div_ceil(*side) as usize * height.div_ceil(*side) as usize;
        let grids: [&[u32]; 3] = [&[8, 16, 32], &[8, 16, 32, 64], &[4, 8, 16, 32]];
        grids
            .iter()
            .any(|sides| sides.iter().map(cells).sum::<usize>() == count)
    }

    /// How many of the `rest` of the fields, after a box's place, are the task's.
    fn task_field_count(
        &self,
        head: Head,
        rest: usize,
        prototypes: Option<usize>,
    ) -> Option<usize> {
        let metadata = &self.description.metadata;
        let class_count = metadata.class_count().or(self.description.name_count());
        let after_scores = |class_count: usize| match head {
            Head::YoloEndToEnd => rest.checked_sub(2),
            Head::YoloV5 => rest.checked_sub(1 + class_count),
            _ => rest.checked_sub(class_count),
        };
        match (self.task, metadata.keypoint_shape) {
            (Task::Detect, _) => Some(0),
            _ if matches!(head, Head::DetrSigmoid | Head::DetrEndToEnd) => None,
            (Task::OrientedBoxes, _) => Some(1),
            (Task::Segment, _) => prototypes.or_else(|| after_scores(class_count?)),
            (Task::Pose, Some([count, length @ (2 | 3)])) => Some(count * length),
            (Task::Pose, _) => after_scores(class_count.unwrap_or(1)).filter(|rest| rest % 3 == 0),
        }
    }
}

/// An output's numbers, which are converted only for a head that is tried on them.
struct Floats<'a> {
    output: OutputPart<'a>,
    converted: OnceCell<Cow<'a, [f32]>>,
}

impl<'a> Floats<'a> {
    fn of(output: &OutputPart<'a>) -> Self {
        Self {
            output: *output,
            converted: OnceCell::new(),
        }
    }

    fn get(&self) -> &[f32] {
        self.converted.get_or_init(|| self.output.floats())
    }
}

pub(in crate::infer) struct Table<'a> {
    pub head: Head,
    task: Task,
    numbers: Floats<'a>,
    box_count: usize,
    /// Whether each box is a column of the output, and not a row.
    has_columns: bool,
    /// The fields between the box's place and the task's own.
    score_fields: Range<usize>,
    task_fields: Range<usize>,
    keypoint_length: usize,
    /// The grids whose weighted sums are the masks, and their cells across and down.
    prototypes: Option<(Floats<'a>, [usize; 2])>,
    picture_size: Size,
}

impl<'a> Table<'a> {
    /// Reads `output` as this head's, unless its shape rules that out.
    pub(super) fn new(
        head: Head,
        output: &OutputPart<'a>,
        parts: &[OutputPart<'a>],
        expected: Expected,
    ) -> Option<Self> {
        let &[rows, columns] = output.shape else {
            return None;
        };
        // Some converters turn a YOLO's output around.
        let is_turned =
            rows > columns && expected.is_cell_count(rows) && !expected.is_cell_count(columns);
        let has_columns = head == Head::Yolo && !is_turned;
        let (box_count, field_count) = if has_columns {
            (columns, rows)
        } else {
            (rows, columns)
        };

        let is_grid_stack = |part: &&OutputPart| part.shape.len() == 3;
        let prototypes = parts
            .iter()
            .find(is_grid_stack)
            .filter(|_| expected.task == Task::Segment);
        let rest = field_count.checked_sub(BOX_LENGTH)?;
        let task_count = expected.task_field_count(head, rest, prototypes.map(|it| it.shape[0]))?;
        let score_count = rest.checked_sub(task_count)?;
        let has_room = match head {
            Head::YoloEndToEnd | Head::DetrEndToEnd => score_count == 2,
            Head::YoloV5 => score_count > 1,
            _ => score_count > 0,
        };
        let keypoint_shape = expected.description.metadata.keypoint_shape;
        has_room.then(|| Self {
            head,
            task: expected.task,
            numbers: Floats::of(output),
            box_count,
            has_columns,
            score_fields: BOX_LENGTH..BOX_LENGTH + score_count,
            task_fields: BOX_LENGTH + score_count..field_count,
            keypoint_length: if matches!(keypoint_shape, Some([_, 2])) {
                2
            } else {
                3
            },
            prototypes: prototypes.map(|part| (Floats::of(part), [part.shape[2], part.shape[1]])),
            picture_size: expected.picture_size,
        })
    }

    /// How many classes there are, if the shape shows it.
    pub fn class_count(&self) -> Option<usize> {
        match self.head {
            Head::YoloEndToEnd | Head::DetrEndToEnd => None,
            Head::YoloV5 => Some(self.score_fields.len() - 1),
            _ => Some(self.score_fields.len()),
        }
    }

    fn get(&self, index: usize, field: usize) -> f32 {
        if self.has_columns {
            self.numbers.get()[field * self.box_count + index]
        } else {
            self.numbers.get()[index * self.task_fields.end + field]
        }
    }

    /// Some fields of one box.
    fn fields(&self, index: usize, fields: Range<usize>) -> impl Iterator<Item = f32> {
        fields.map(move |field| self.get(index, field))
    }

    /// Some fields of every box.
    fn of_all(&self, fields: Range<usize>) -> impl Iterator<Item = f32> {
        (0..self.box_count).flat_map(move |index| self.fields(index, fields.clone()))
    }

    fn place(&self, index: usize) -> [f32; 4] {
        std::array::from_fn(|field| self.get(index, field))
    }

    /// For each box, the highest of its score fields.
    fn highest_scores(&self) -> Vec<f32> {
        if !self.has_columns {
            let highest = |index| best_class(self.fields(index, self.score_fields.clone())).1;
            return (0..self.box_count).map(highest).collect();
        }
        // Going along the rows lets the compiler compare many boxes at once.
        let mut highest = vec![f32::MIN; self.box_count];
        for field in self.score_fields.clone() {
            let scores = &self.numbers.get()[field * self.box_count..];
            for (highest, &score) in highest.iter_mut().zip(scores) {
                *highest = if score > *highest { score } else { *highest };
            }
        }
        highest
    }

    pub fn candidates(&self, threshold: f32) -> Vec<Candidate> {
        let bounds = match self.head {
            Head::Yolo | Head::DetrSigmoid => self.highest_scores(),
            // This is the score, or the objectness, which no score is above.
            _ => self.of_all(SCORE_FIELD..CLASS_FIELD).collect(),
        };
        let hopeful = (0..self.box_count).filter(|&index| bounds[index] >= threshold);
        let candidates = hopeful.map(|index| self.candidate(index));
        candidates
            .filter(|candidate| candidate.score >= threshold)
            .collect()
    }

    fn candidate(&self, index: usize) -> Candidate {
        let mut scores = self.fields(index, self.score_fields.clone());
        let (class, score) = match self.head {
            Head::YoloEndToEnd | Head::DetrEndToEnd => (
                self.get(index, CLASS_FIELD) as usize,
                self.get(index, SCORE_FIELD),
            ),
            Head::YoloV5 => {
                let objectness = scores.next().unwrap_or_default();
                best_class(scores.map(|score| score * objectness))
            }
            _ => best_class(scores),
        };

        let is_oriented = self.task == Task::OrientedBoxes;
        let place = self.place(index);
        let edges = match self.head {
            Head::YoloEndToEnd if !is_oriented => place,
            Head::DetrSigmoid | Head::DetrEndToEnd => edges_around(place, self.picture_size),
            _ => edges_around(place, ONE_PIXEL),
        };
        Candidate {
            index,
            class,
            score,
            edges,
            angle: is_oriented.then(|| self.get(index, self.task_fields.start)),
        }
    }

    pub fn keypoints(&self, index: usize) -> Vec<Keypoint> {
        if self.task != Task::Pose {
            return Vec::new();
        }
        let numbers: Vec<f32> = self.fields(index, self.task_fields.clone()).collect();
        numbers
            .chunks_exact(self.keypoint_length)
            .map(keypoint)
            .collect()
    }

    pub fn mask(&self, index: usize, edges: [f32; 4], mapping: Mapping) -> Option<Mask> {
        let (prototypes, cells) = self.prototypes.as_ref()?;
        let grid = MaskGrid {
            cells: *cells,
            picture_size: self.picture_size,
            mapping,
        };
        let weights: Vec<f32> = self.fields(index, self.task_fields.clone()).collect();
        Some(grid.trace(edges, |cell, values| {
            for (weight, prototype) in weights
                .iter()
                .zip(prototypes.get().chunks(cells[0] * cells[1]))
            {
                for (value, term) in values.iter_mut().zip(&prototype[cell..]) {
                    *value += weight * term;
                }
            }
        }))
    }
}
