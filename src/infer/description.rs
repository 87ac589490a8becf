//! What a model says of its outputs, and what its user has added.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use ort::session::Session;

use super::graph::Graph;
use super::port::Port;
use super::{Head, Scores, Task, model_error, names};
use crate::{Result, Setting};

/// The metadata of Ultralytics' exports. Each value there is written as Python prints it.
#[derive(Debug, Clone, Default)]
pub(super) struct Metadata {
    /// Such as `detect`, `pose` or `classify`.
    pub task: Option<String>,
    pub class_names: Vec<String>,
    /// Whether the model chooses among its boxes itself.
    pub is_end_to_end: bool,
    pub is_rt_detr: bool,
    /// How many keypoints an object has, and how many numbers each of those.
    pub keypoint_shape: Option<[usize; 2]>,
}

impl Metadata {
    fn new(value_of: impl Fn(&str) -> Option<String>) -> Self {
        let text = |key| value_of(key).unwrap_or_default();
        let keypoint_shape: Vec<usize> = text("kpt_shape")
            .split(|character: char| !character.is_ascii_digit())
            .filter_map(|digits| digits.parse::<u16>().ok().map(usize::from))
            .collect();
        let has_nms = text("args").contains("'nms': True");
        Self {
            task: value_of("task").filter(|task| !task.is_empty()),
            class_names: names::from_metadata(&text("names")),
            is_end_to_end: text("end2end").eq_ignore_ascii_case("true") || has_nms,
            is_rt_detr: text("head") == "RTDETRDecoder",
            keypoint_shape: keypoint_shape.try_into().ok(),
        }
    }

    /// How many classes it names, unless none.
    pub fn class_count(&self) -> Option<usize> {
        Some(self.class_names.len()).filter(|&count| count > 0)
    }

    /// The task, if it is a detector's.
    pub fn detector_task(&self) -> Option<Task> {
        self.task.as_ref()?.parse().ok()
    }
}

/// What the graph says of one output.
#[derive(Debug, Clone, Default)]
pub(super) struct OutputFacts {
    /// The operator that computed its numbers.
    pub last_operator: String,
    /// The axes whose length depends on what the model sees, as that of a list of objects does.
    pub varying_axes: Vec<usize>,
}

/// All that is known of how to read a model's outputs.
#[derive(Debug, Clone, Default)]
pub(super) struct Description {
    pub metadata: Metadata,
    outputs: HashMap<String, OutputFacts>,
    /// The user's names for the classes.
    pub given_names: Option<Vec<String>>,
    /// The output that the user says holds the classes.
    pub class_output: Option<String>,
    /// What the model's first numbers showed, where nothing else told. It holds for all later sets.
    pub shown_scores: OnceLock<Scores>,
    pub shown_head: OnceLock<Head>,
}

impl Description {
    pub fn read(session: &Session, path: &Path, inputs: &[Port], outputs: &[Port]) -> Self {
        let metadata = Metadata::new(|key| session.metadata().ok()?.custom(key));
        // ONNX Runtime also loads a format of its own, which is no protocol buffer.
        let graph = Graph::read(path).unwrap_or_else(|error| {
            log::debug!("the model's graph says nothing, since it cannot be read: {error}");
            Graph::default()
        });

        let last_operators = graph.last_operators();
        let varying = graph.varying_tensors(inputs.iter().map(|port| port.name.as_str()));
        // An axis that is the batch's, or that an input has too, keeps its length.
        let is_steady = |name: &String| {
            let is_an_inputs = inputs.iter().any(|port| port.axis_names.contains(name));
            !name.is_empty() && (is_an_inputs || name.to_lowercase().starts_with("batch"))
        };
        let facts_of = |port: &Port| {
            let may_vary = |&axis: &usize| {
                varying.contains(port.name.as_str())
                    && port.shape[axis].is_none()
                    && !port.axis_names.get(axis).is_some_and(is_steady)
            };
            let last_operator = last_operators.get(port.name.as_str());
            let facts = OutputFacts {
                last_operator: last_operator.copied().unwrap_or_default().to_owned(),
                varying_axes: (0..port.rank()).filter(may_vary).collect(),
            };
            log::debug!("the model's output {:?}: {facts:?}", port.name);
            (port.name.clone(), facts)
        };

        log::debug!(
            "the model names {} classes; task {:?}, end to end {}, keypoints {:?}",
            metadata.class_names.len(),
            metadata.task,
            metadata.is_end_to_end,
            metadata.keypoint_shape
        );
        Self {
            metadata,
            outputs: outputs.iter().map(facts_of).collect(),
            ..Self::default()
        }
    }

    /// The facts of one of the model's outputs.
    pub fn output(&self, name: &str) -> &OutputFacts {
        &self.outputs[name]
    }

    /// The user's names for the classes, or else the model's. There may be none.
    pub fn class_names(&self) -> &[String] {
        let given = self.given_names.as_deref();
        given.unwrap_or(&self.metadata.class_names)
    }

    /// How many classes have names, unless none has.
    pub fn name_count(&self) -> Option<usize> {
        Some(self.class_names().len()).filter(|&count| count > 0)
    }

    /// A class's name, if it has one.
    pub fn label(&self, class: usize) -> Option<String> {
        let name = self.class_names().get(class)?;
        (!name.is_empty()).then(|| name.clone())
    }

    /// Fails if the user gave names for another number of classes.
    pub fn check_given_names(&self, class_count: usize) -> Result<()> {
        match &self.given_names {
            Some(names) if !names.is_empty() && names.len() != class_count => {
                let classes = format!("the model has {class_count} classes");
                Err(self.wrong_names(&classes))
            }
            _ => Ok(()),
        }
    }

    /// The error for names that do not go with this `fact` about the model's classes.
    pub fn wrong_names(&self, fact: &str) -> crate::Error {
        let count = self.class_names().len();
        model_error(format!("{fact}, but there are {count} class names")).with_cure(
            "give {} a name for each class from 0, a background class included",
            &[Setting::ClassNames],
        )
    }
}
