//! Which head a detector has.
//!
//! Heads are ruled out by the model's metadata, by its outputs' names and shapes, and by the number
//! of class names. Unless that settles it, the first outputs' numbers rule out more. If other than
//! one head is left, the model is refused.

use super::table::Expected;
use super::{Detector, Head, Lists, Queries, Table, Task, is_score};
use crate::infer::prediction::OutputPart;
use crate::infer::{DetectOptions, Prediction, comma_separated, model_error};
use crate::{Error, Result, Setting};

const TABLE_HEADS: [Head; 5] = [
    Head::Yolo,
    Head::YoloV5,
    Head::YoloEndToEnd,
    Head::DetrSigmoid,
    Head::DetrEndToEnd,
];

impl<'a> Detector<'a> {
    /// How to read one camera's outputs. `None` if they are blank, and so show no head yet.
    pub fn choose(
        prediction: &'a Prediction,
        camera: usize,
        options: &DetectOptions,
    ) -> Result<Option<Self>> {
        let description = &prediction.description;
        let mut fitting = Self::fitting(prediction, camera, options)?;
        let is_declared = options.head != Head::Auto || description.metadata.task.is_some();
        if let [only] = &fitting[..]
            && (is_declared || only.head() == Head::Lists)
        {
            return Ok(fitting.pop());
        }

        if let Some(&head) = description.shown_head.get()
            && options.head == Head::Auto
            && let Some(index) = fitting.iter().position(|it| it.head() == head)
        {
            return Ok(Some(fitting.swap_remove(index)));
        }
        if fitting
            .iter()
            .all(|it| matches!(it, Self::Table(table) if table.is_blank()))
        {
            return Ok(None);
        }

        let by_shape = comma_separated(fitting.iter().map(Self::head));
        let is_alone = fitting.len() == 1;
        let expected = expected(prediction, options);
        fitting.retain(|detector| match detector {
            Self::Table(table) => table.is_borne_out(expected),
            Self::Queries(queries) if is_alone => queries.has_boxes_in_range(),
            Self::Queries(queries) => queries.is_borne_out(),
            Self::Lists(_) => true,
        });
        let [only] = &fitting[..] else {
            let outputs = prediction.describe_outputs();
            return Err(doubt(format!(
                "the model does not say what kind of detector it is, and its numbers do not show \
                 it: by their shapes, {outputs} could be read as {by_shape}"
            )));
        };

        let head = only.head();
        if description.shown_head.set(head).is_ok() && !is_declared {
            // Two DETRs are told apart by what most queries do, which is likely but not certain.
            let is_likely = matches!(only, Self::Queries(_)) && !is_alone;
            let level = if is_likely {
                log::Level::Warn
            } else {
                log::Level::Info
            };
            log::log!(
                level,
                "the model names no head, and is read as {head}, which its first numbers fit; \
                 {} overrides that",
                Setting::Head
            );
        }
        Ok(fitting.pop())
    }

    /// The ways to read one camera's outputs that are left without looking at their numbers. Fails
    /// if there is none.
    pub fn fitting(
        prediction: &'a Prediction,
        camera: usize,
        options: &DetectOptions,
    ) -> Result<Vec<Self>> {
        let description = &prediction.description;
        let metadata = &description.metadata;
        let is_automatic = options.head == Head::Auto;
        if let Some(task @ ("classify" | "semantic" | "depth")) = metadata.task.as_deref() {
            let error = model_error(format!("the model is no detector: its task is {task}"));
            return Err(error.with_cure("set {} to classes or raw", &[Setting::Results]));
        }

        let parts = prediction.parts_of(camera);
        let mut fitting = Self::by_shape(&parts, options.head, expected(prediction, options));
        let Some(first) = fitting.first() else {
            return Err(doubt(format!(
                "detections need [cameras, 4 + classes, anchors], [cameras, anchors, 5 + classes], \
                 [cameras, boxes, 6], logits with boxes of [cameras, queries, 4], or boxes, labels \
                 and scores, as the head and its task have it, but the model gives {}",
                prediction.describe_outputs()
            )));
        };

        let first_count = first.class_count().unwrap_or_default();
        let own_names = &metadata.class_names;
        if is_automatic && !own_names.is_empty() {
            // The model's own names are of all its classes, so further fields are something else.
            fitting.retain(|detector| detector.can_have_classes(own_names));
            if fitting.is_empty() {
                return Err(doubt(format!(
                    "the model names {} classes, which does not account for {}",
                    own_names.len(),
                    prediction.describe_outputs()
                )));
            }
            description.check_given_names(own_names.len())?;
        } else if description.given_names.is_some() && description.name_count().is_some() {
            fitting.retain(|detector| detector.can_have_classes(description.class_names()));
            if fitting.is_empty() {
                let fact = format!("the model has {first_count} classes");
                return Err(description.wrong_names(&fact));
            }
        }
        log::log!(
            prediction.log_level,
            "detections: the outputs' shapes fit {} (asked for {})",
            comma_separated(fitting.iter().map(Self::head)),
            options.head
        );
        Ok(fitting)
    }

    /// Fails if a head with anchors gives what can be no score, such as a keypoint.
    pub fn check_score(&self, score: f32) -> Result<()> {
        if self.has_anchors() && score.is_finite() && !is_score(score) {
            let head = self.head();
            return Err(doubt(format!(
                "read as {head}, the model gives a score of {score}"
            )));
        }
        Ok(())
    }

    fn by_shape(parts: &[OutputPart<'a>], asked: Head, expected: Expected) -> Vec<Self> {
        let metadata = &expected.description.metadata;
        let is_allowed = |head: &Head| match (asked, head) {
            (Head::Auto, Head::DetrSigmoid | Head::DetrEndToEnd) if metadata.is_rt_detr => true,
            (Head::Auto, _) if metadata.is_rt_detr => false,
            (Head::Auto, _) if metadata.is_end_to_end => *head == Head::YoloEndToEnd,
            (Head::Auto, _) => true,
            _ => *head == asked,
        };
        let size = expected.picture_size;

        if is_allowed(&Head::Lists)
            && let Some(lists) = Lists::find(parts, asked == Head::Lists, size)
        {
            return vec![Self::Lists(lists)];
        }

        let detrs = [Head::DetrSigmoid, Head::Detr]
            .into_iter()
            .filter(is_allowed);
        let queries = detrs.filter_map(|head| Queries::find(head, parts, size));
        let mut fitting: Vec<Self> = queries.map(Self::Queries).collect();
        if !fitting.is_empty() {
            return fitting;
        }

        // Any outputs after the first that fits are taken for a head's working, such as its grids.
        for output in parts {
            let heads = TABLE_HEADS.into_iter().filter(is_allowed);
            let tables = heads.filter_map(|head| Table::new(head, output, parts, expected));
            let likely = tables.filter(|table| {
                let is_declared = match table.head {
                    Head::YoloEndToEnd => metadata.is_end_to_end,
                    _ => metadata.class_count().is_some(),
                };
                asked != Head::Auto || is_declared || table.has_likely_shape(expected)
            });
            fitting.extend(likely.map(Self::Table));
            if !fitting.is_empty() {
                break;
            }
        }
        fitting
    }

    /// How many classes there are, if the shapes show it.
    fn class_count(&self) -> Option<usize> {
        match self {
            Self::Table(table) => table.class_count(),
            Self::Queries(queries) => Some(queries.class_count()),
            Self::Lists(_) => None,
        }
    }

    fn can_have_classes(&self, names: &[String]) -> bool {
        // A list for the first DETR may end with a name for no object.
        let last = names
            .last()
            .map(|name| name.to_lowercase())
            .unwrap_or_default();
        let has_extra = self.head() == Head::Detr
            && ["object", "background", "n/a"]
                .iter()
                .any(|word| last.contains(word));
        let count = self.class_count();
        count.is_none_or(|count| count == names.len() || (has_extra && count + 1 == names.len()))
    }
}

fn expected<'a>(prediction: &'a Prediction, options: &DetectOptions) -> Expected<'a> {
    let metadata = &prediction.description.metadata;
    let by_keypoints = metadata.keypoint_shape.map(|_| Task::Pose);
    let task = options.task.or(metadata.detector_task()).or(by_keypoints);
    Expected {
        description: &prediction.description,
        task: task.unwrap_or(Task::Detect),
        picture_size: prediction.picture_size,
    }
}

fn doubt(message: String) -> Error {
    model_error(message).with_cure(
        "name its layout with {}, and a YOLO's poses, masks or oriented boxes with {}",
        &[Setting::Head, Setting::Task],
    )
}
