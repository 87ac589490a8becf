//! A detector's outputs as boxes in the frames' own pixels.

use super::classes::{sigmoid, softmax};
use super::prediction::Subject;
use super::{Output, Prediction, unfit};
use crate::choice::named_choices;
use crate::{Result, Size};

/// Heads that choose their boxes themselves have no more rows than this, and heads with anchors have more.
const MAX_QUERIES: usize = 1000;
/// The best candidates of a picture that overlaps are looked for among.
const MAX_CANDIDATES: usize = 10_000;

/// How a detector lays out its outputs. `N` counts cameras and `C` classes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Head {
    /// Told from the outputs' shapes, and between the two DETRs from the logits.
    #[default]
    Auto,
    /// `[N, 4 + C, anchors]`: centre, size and scores, as from YOLOv8 on.
    Yolo,
    /// `[N, anchors, 5 + C]`: centre, size, objectness and scores, as in YOLOv5 and YOLOv7.
    YoloV5,
    /// `[N, boxes, 6]`: corners, score and class, as in YOLOv10 and exports that suppress overlaps themselves.
    YoloEndToEnd,
    /// Logits `[N, queries, C + 1]` whose last class is no object, and centres and sizes `[N, queries, 4]` from 0 to 1.
    Detr,
    /// The same with a sigmoid on each of `C` logits, as in Deformable DETR and RT-DETR. Or one output
    /// `[N, queries, 4 + C]` of such boxes and their scores.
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

/// Which of a detector's boxes to keep.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct DetectOptions {
    /// How the outputs are laid out.
    pub head: Head,
    /// The lowest score to keep; 0.5 by default.
    pub threshold: f32,
    /// From heads with anchors, a box is dropped if its intersection over union with a better one of its class is above
    /// this; 0.45 by default.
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

/// A box in the batch's pixels.
struct Candidate {
    class: usize,
    score: f32,
    edges: [f32; 4],
}

impl Candidate {
    /// With its best class. `place` is the centre and the size, in units of `scale` pixels.
    fn new(place: &[f32], [across, down]: [f32; 2], scores: impl Iterator<Item = f32>) -> Self {
        let (class, score) = best(scores);
        let (x, y, width, height) = (
            place[0] * across,
            place[1] * down,
            place[2] * across,
            place[3] * down,
        );
        Self {
            class,
            score,
            edges: [
                x - width / 2.0,
                y - height / 2.0,
                x + width / 2.0,
                y + height / 2.0,
            ],
        }
    }

    fn overlap(&self, other: &Self) -> f32 {
        let area = |[left, top, right, bottom]: [f32; 4]| {
            (right - left).max(0.0) * (bottom - top).max(0.0)
        };
        let (a, b) = (self.edges, other.edges);
        let shared = area([
            a[0].max(b[0]),
            a[1].max(b[1]),
            a[2].min(b[2]),
            a[3].min(b[3]),
        ]);
        shared / (area(a) + area(b) - shared)
    }
}

fn best(scores: impl Iterator<Item = f32>) -> (usize, f32) {
    scores.enumerate().fold(
        (0, f32::MIN),
        |best, next| if next.1 > best.1 { next } else { best },
    )
}

/// The outputs that a head reads.
enum Layout<'a> {
    One(Head, &'a Output),
    /// Logits, then boxes.
    Two(Head, &'a Output, &'a Output),
}

impl<'a> Layout<'a> {
    fn find(head: Head, outputs: impl Iterator<Item = &'a Output> + Clone) -> Option<Self> {
        let outputs = outputs.filter(|output| output.shape.len() == 3);
        // With four classes, only the name tells boxes from logits.
        let boxes = outputs
            .clone()
            .filter(|it| it.shape[2] == 4)
            .max_by_key(|it| it.name.contains("box"));
        let beside = |boxes: &Output| {
            outputs
                .clone()
                .find(|it| it.name != boxes.name && it.shape[1] == boxes.shape[1])
        };
        if let (Head::Auto | Head::Detr | Head::DetrSigmoid, Some(boxes)) = (head, boxes)
            && let Some(logits) = beside(boxes).filter(|logits| logits.shape[2] > 0)
        {
            return Some(Self::Two(head, logits, boxes));
        }
        outputs.clone().find_map(|output| {
            let (rows, columns) = (output.shape[1], output.shape[2]);
            let head = match head {
                Head::Auto if columns == 6 && rows <= MAX_QUERIES => Head::YoloEndToEnd,
                Head::Auto if rows < columns => Head::Yolo,
                Head::Auto if rows <= MAX_QUERIES => Head::DetrSigmoid,
                Head::Auto => Head::YoloV5,
                head => head,
            };
            let fits = match head {
                Head::Yolo => rows > 4,
                Head::YoloV5 => columns > 5,
                Head::YoloEndToEnd => columns == 6,
                Head::DetrSigmoid => columns > 4,
                _ => false,
            };
            fits.then_some(Self::One(head, output))
        })
    }

    fn candidates(&self, camera: usize, size: Size) -> Vec<Candidate> {
        let whole = [size.width as f32, size.height as f32];
        let (Self::One(head, output) | Self::Two(head, output, _)) = *self;
        let (mut numbers, columns) = (output.row(camera), output.shape[2]);
        if let Self::Two(.., boxes) = self {
            // Most queries find nothing: the first DETR says so with its last class, the others with negative logits.
            let is_negative =
                |row: &&[f32]| matches!(best(row.iter().copied()), (n, ..0.0) if n + 1 < columns);
            let negative = numbers.chunks(columns).filter(is_negative).count();
            let independent = head == Head::DetrSigmoid
                || (head == Head::Auto && (columns == 1 || 2 * negative > output.shape[1]));
            let query = |(logits, place): (&mut [f32], &[f32])| {
                if independent {
                    return Candidate::new(place, whole, logits.iter().copied().map(sigmoid));
                }
                softmax(logits);
                Candidate::new(place, whole, logits[..columns - 1].iter().copied())
            };
            return numbers
                .chunks_mut(columns)
                .zip(boxes.row(camera).chunks(4))
                .map(query)
                .collect();
        }
        if head == Head::Yolo {
            let anchor = |n: usize| {
                let scores = numbers[4 * columns + n..].iter().step_by(columns).copied();
                Candidate::new(
                    &[0, 1, 2, 3].map(|row| numbers[row * columns + n]),
                    [1.0; 2],
                    scores,
                )
            };
            return (0..columns).map(anchor).collect();
        }
        let row = |row: &[f32]| match head {
            Head::YoloV5 => {
                Candidate::new(row, [1.0; 2], row[5..].iter().map(|score| score * row[4]))
            }
            Head::DetrSigmoid => Candidate::new(row, whole, row[4..].iter().copied()),
            _ => Candidate {
                class: row[5] as usize,
                score: row[4],
                edges: [row[0], row[1], row[2], row[3]],
            },
        };
        numbers.chunks(columns).map(row).collect()
    }
}

impl Prediction {
    /// The objects in each camera's picture, best first. Fails if the outputs are not those of such a detector.
    pub fn detections(&self, options: &DetectOptions) -> Result<Vec<Detection>> {
        let layout = Layout::find(options.head, self.batched()).ok_or_else(|| {
            let wanted = "[cameras, 4 + classes, anchors], [cameras, anchors, 5 + classes], [cameras, boxes, 6], \
                          or logits with boxes of [cameras, queries, 4]";
            unfit(format!("detections need {wanted}, as the head has it, but the model gives {}", self.shapes()))
        })?;
        let mut detections = Vec::new();
        for (camera, subject) in self.subjects.iter().enumerate() {
            let (input, mapping) = match *subject {
                Subject::Camera(input, Some(mapping)) => (input, mapping),
                Subject::Camera(_, None) => continue,
                Subject::Set => {
                    return Err(unfit(
                        "detections need a model that answers for each camera on its own",
                    ));
                }
            };
            let mut candidates = layout.candidates(camera, self.size);
            candidates.retain(|it| {
                it.score >= options.threshold && it.edges.iter().all(|edge| edge.is_finite())
            });
            candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
            let (mut kept, has_anchors) = (
                Vec::new(),
                matches!(layout, Layout::One(Head::Yolo | Head::YoloV5, _)),
            );
            for candidate in candidates.into_iter().take(MAX_CANDIDATES) {
                let hides = |it: &Candidate| {
                    it.class == candidate.class && it.overlap(&candidate) > options.overlap
                };
                if !(has_anchors && kept.iter().any(hides)) {
                    kept.push(candidate);
                }
            }
            let inside = |corner: [f32; 2]| {
                let ([x, y], Size { width, height }) = (mapping.to_source(corner), mapping.source);
                [x.clamp(0.0, width as f32), y.clamp(0.0, height as f32)]
            };
            for Candidate {
                class,
                score,
                edges,
            } in kept
            {
                let ([left, top], [right, bottom]) =
                    (inside([edges[0], edges[1]]), inside([edges[2], edges[3]]));
                if left < right && top < bottom {
                    let (label, edges) = (self.label(class), [left, top, right, bottom]);
                    detections.push(Detection {
                        input,
                        class,
                        label,
                        score,
                        edges,
                    });
                }
            }
        }
        Ok(detections)
    }
}
