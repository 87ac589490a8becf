//! Reading boxes from the outputs of each family of detector.
//!
//! Heads with *anchors*, as in most YOLOs, propose a box at each of thousands of places, so each
//! object gets several. Heads with *queries*, as in DETR, have a few hundred boxes and learn to
//! give each object one.

use std::fmt;

use super::Output;
use super::classes::{sigmoid, softmax};
use crate::Size;
use crate::choice::named_choices;

/// Heads that choose their boxes themselves have no more rows than this, and heads with anchors
/// have more.
const MAX_QUERIES: usize = 1000;

/// The numbers that place a box: its centre and size, or its corners.
const BOX_LENGTH: usize = 4;
/// The numbers of an end-to-end YOLO's box: corners, score and class.
const END_TO_END_LENGTH: usize = BOX_LENGTH + 2;

/// The unit of boxes that are given in the batch's pixels.
const ONE_PIXEL: Size = Size::new(1, 1);

/// How a detector lays out its outputs. `N` counts cameras and `C` classes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Head {
    /// Worked out from the outputs' shapes. The two kinds of DETR are told apart by their logits.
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
}

named_choices!(Head, "kind of detector head", {
    "auto" => Head::Auto,
    "yolo" => Head::Yolo,
    "yolov5" => Head::YoloV5,
    "yolo-end2end" => Head::YoloEndToEnd,
    "detr" => Head::Detr,
    "detr-sigmoid" => Head::DetrSigmoid,
});

/// A box that a detector proposes.
pub(super) struct CandidateBox {
    pub class: usize,
    pub score: f32,
    /// Left, top, right and bottom, in the batch's pixels.
    pub edges: [f32; 4],
}

impl CandidateBox {
    /// A box of its best class. `place` begins with its centre and size, in multiples of `unit`.
    fn new(place: &[f32], unit: Size, scores: impl Iterator<Item = f32>) -> Self {
        let x = place[0] * unit.width as f32;
        let y = place[1] * unit.height as f32;
        let half_width = place[2] * unit.width as f32 / 2.0;
        let half_height = place[3] * unit.height as f32 / 2.0;

        let BestClass { class, score } = BestClass::of(scores);
        Self {
            class,
            score,
            edges: [
                x - half_width,
                y - half_height,
                x + half_width,
                y + half_height,
            ],
        }
    }
}

struct BestClass {
    class: usize,
    score: f32,
}

impl BestClass {
    fn of(scores: impl Iterator<Item = f32>) -> Self {
        let mut best = Self {
            class: 0,
            score: f32::MIN,
        };
        for (class, score) in scores.enumerate() {
            if score > best.score {
                best = Self { class, score };
            }
        }
        best
    }
}

/// The outputs that hold a detector's boxes, and how to read them.
#[derive(Clone, Copy)]
pub(super) enum HeadOutputs<'a> {
    Yolo(&'a Output),
    YoloV5(&'a Output),
    YoloEndToEnd(&'a Output),
    /// Boxes with their scores.
    JoinedDetr(&'a Output),
    SplitDetr {
        /// Either kind of DETR, or [`Head::Auto`] to tell from the logits.
        head: Head,
        logits: &'a Output,
        boxes: &'a Output,
    },
}

impl<'a> HeadOutputs<'a> {
    /// Looks among a model's outputs for those of this head.
    pub fn find(head: Head, outputs: impl Iterator<Item = &'a Output> + Clone) -> Option<Self> {
        let mut outputs = outputs.filter(|output| output.shape.len() == 3);
        if matches!(head, Head::Auto | Head::Detr | Head::DetrSigmoid)
            && let Some(split) = Self::find_split(head, outputs.clone())
        {
            return Some(split);
        }
        outputs.find_map(|output| Self::from_one(head, output))
    }

    fn find_split(
        head: Head,
        mut outputs: impl Iterator<Item = &'a Output> + Clone,
    ) -> Option<Self> {
        // With four classes, only the name tells boxes from logits.
        let like_boxes = outputs
            .clone()
            .filter(|output| output.shape[2] == BOX_LENGTH);
        let boxes = like_boxes.max_by_key(|output| output.name.contains("box"))?;

        let query_count = boxes.shape[1];
        let logits =
            outputs.find(|output| output.name != boxes.name && output.shape[1] == query_count)?;
        let has_classes = logits.shape[2] > 0;
        has_classes.then_some(Self::SplitDetr {
            head,
            logits,
            boxes,
        })
    }

    fn from_one(head: Head, output: &'a Output) -> Option<Self> {
        let rows = output.shape[1];
        let columns = output.shape[2];
        let head = match head {
            Head::Auto if columns == END_TO_END_LENGTH && rows <= MAX_QUERIES => Head::YoloEndToEnd,
            // Only this head has its boxes along the last axis, and they outnumber its classes.
            Head::Auto if rows < columns => Head::Yolo,
            Head::Auto if rows <= MAX_QUERIES => Head::DetrSigmoid,
            Head::Auto => Head::YoloV5,
            named => named,
        };

        // There must be room for at least one class.
        match head {
            Head::Yolo if rows > BOX_LENGTH => Some(Self::Yolo(output)),
            Head::YoloV5 if columns > BOX_LENGTH + 1 => Some(Self::YoloV5(output)),
            Head::YoloEndToEnd if columns == END_TO_END_LENGTH => Some(Self::YoloEndToEnd(output)),
            Head::DetrSigmoid if columns > BOX_LENGTH => Some(Self::JoinedDetr(output)),
            _ => None,
        }
    }

    /// Whether the head gives several boxes for one object.
    pub fn has_anchors(self) -> bool {
        matches!(self, Self::Yolo(_) | Self::YoloV5(_))
    }

    /// Every box for one camera, whose picture in the batch has this size.
    pub fn candidates(self, camera: usize, picture_size: Size) -> Vec<CandidateBox> {
        match self {
            Self::Yolo(output) => yolo_boxes(output, camera),
            Self::YoloV5(output) => map_rows(output, camera, |row| {
                let objectness = row[BOX_LENGTH];
                let scores = row[BOX_LENGTH + 1..].iter().map(|score| score * objectness);
                CandidateBox::new(row, ONE_PIXEL, scores)
            }),
            Self::YoloEndToEnd(output) => map_rows(output, camera, |row| CandidateBox {
                edges: [row[0], row[1], row[2], row[3]],
                score: row[4],
                class: row[5] as usize,
            }),
            Self::JoinedDetr(output) => map_rows(output, camera, |row| {
                CandidateBox::new(row, picture_size, row[BOX_LENGTH..].iter().copied())
            }),
            Self::SplitDetr {
                head,
                logits,
                boxes,
            } => detr_boxes(head, logits, &boxes.row(camera), camera, picture_size),
        }
    }
}

/// The head and its outputs, for the log.
impl fmt::Display for HeadOutputs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (head, output) = match *self {
            Self::Yolo(output) => (Head::Yolo, output),
            Self::YoloV5(output) => (Head::YoloV5, output),
            Self::YoloEndToEnd(output) => (Head::YoloEndToEnd, output),
            Self::JoinedDetr(output) => (Head::DetrSigmoid, output),
            Self::SplitDetr { logits, boxes, .. } => {
                return write!(f, "{:?} and {:?} as a DETR's", logits.name, boxes.name);
            }
        };
        write!(f, "{:?} {:?} as {head}", output.name, output.shape)
    }
}

/// Reads an output that has a row for each box.
fn map_rows(
    output: &Output,
    camera: usize,
    read: impl Fn(&[f32]) -> CandidateBox,
) -> Vec<CandidateBox> {
    let row_length = output.shape[2];
    output.row(camera).chunks(row_length).map(read).collect()
}

/// Reads an output that has a column for each box.
fn yolo_boxes(output: &Output, camera: usize) -> Vec<CandidateBox> {
    let numbers = output.row(camera);
    let anchor_count = output.shape[2];
    let read_column = |anchor: usize| {
        let place = [0, 1, 2, 3].map(|row| numbers[row * anchor_count + anchor]);
        let from_first_score = &numbers[BOX_LENGTH * anchor_count + anchor..];
        let scores = from_first_score.iter().step_by(anchor_count).copied();
        CandidateBox::new(&place, ONE_PIXEL, scores)
    };
    (0..anchor_count).map(read_column).collect()
}

/// Reads one camera's logits, and puts them with its boxes' `places`.
fn detr_boxes(
    head: Head,
    logits: &Output,
    places: &[f32],
    camera: usize,
    picture_size: Size,
) -> Vec<CandidateBox> {
    let class_count = logits.shape[2];
    let mut logits = logits.row(camera);
    let head = match head {
        Head::Auto => guess_detr(&logits, class_count),
        named => named,
    };
    log::trace!("detections: reading the logits of camera {camera} as {head}");

    let read_query = |(logits, place): (&mut [f32], &[f32])| {
        if head == Head::DetrSigmoid {
            return CandidateBox::new(place, picture_size, logits.iter().copied().map(sigmoid));
        }
        // The last class, which is no object, takes its share and is then left out.
        softmax(logits);
        let objects = &logits[..class_count - 1];
        CandidateBox::new(place, picture_size, objects.iter().copied())
    };
    let queries = logits
        .chunks_mut(class_count)
        .zip(places.chunks(BOX_LENGTH));
    queries.map(read_query).collect()
}

/// Tells the two kinds of DETR apart, whose outputs have the same shape.
///
/// Most queries find nothing. The first DETR says so with its last class, and the others with
/// logits that are all negative.
fn guess_detr(logits: &[f32], class_count: usize) -> Head {
    let is_all_negative = |query: &&[f32]| {
        let best = BestClass::of(query.iter().copied());
        best.score < 0.0 && best.class + 1 < class_count
    };
    let queries = logits.chunks(class_count);
    let query_count = queries.len();
    let negative_count = queries.filter(is_all_negative).count();

    // A lone class cannot be the one for no object.
    if class_count == 1 || 2 * negative_count > query_count {
        Head::DetrSigmoid
    } else {
        Head::Detr
    }
}
