//! A classifier's best classes.

use super::prediction::RowSubject;
use super::{Number, Output, Prediction, model_error};
use crate::Result;
use crate::choice::named_choices;

/// One of the likeliest classes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Class {
    /// The input whose picture it is in; `None` from a model that gives one answer for all.
    pub input: Option<usize>,
    /// The class's number.
    pub class: usize,
    /// Its name, if the model has names.
    pub label: Option<String>,
    /// Its probability.
    pub score: f32,
}

/// What a classifier's numbers are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scores {
    /// Logits, unless all of a row are from 0 to 1. That can misjudge a model with one or two
    /// classes.
    #[default]
    Auto,
    /// Logits, which a softmax turns into probabilities. A lone one goes through a sigmoid.
    Logits,
    /// They are given as they are.
    AsIs,
}

named_choices!(Scores, "kind of scores", {
    "auto" => Scores::Auto,
    "logits" => Scores::Logits,
    "as-is" => Scores::AsIs,
});

/// How a classifier's outputs are read.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ClassOptions {
    /// How many classes to give for each camera; 5 by default.
    pub top: usize,
    /// What the model's numbers are.
    pub scores: Scores,
}

impl Default for ClassOptions {
    fn default() -> Self {
        Self {
            top: 5,
            scores: Scores::Auto,
        }
    }
}

impl Prediction {
    /// The likeliest classes of each camera that is not missing, best first.
    ///
    /// They are read from the first output that has one row of floats for each camera.
    pub fn classes(&self, options: &ClassOptions) -> Result<Vec<Class>> {
        let Some(output) = self.batched_outputs().find(|output| holds_scores(output)) else {
            return Err(model_error(format!(
                "classes need an output of [{}, classes], but the model gives {}",
                self.subjects.len(),
                self.describe_outputs()
            )));
        };

        let mut classes = Vec::new();
        for (row, subject) in self.subjects.iter().enumerate() {
            let input = match *subject {
                RowSubject::Camera { input, .. } => Some(input),
                RowSubject::MissingCamera => continue,
                RowSubject::WholeSet => None,
            };

            let scores = self.class_scores(output, row, options.scores)?;
            let mut ranked: Vec<(usize, f32)> = scores.into_iter().enumerate().collect();
            ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
            for (class, score) in ranked.into_iter().take(options.top) {
                classes.push(Class {
                    input,
                    class,
                    label: self.label(class),
                    score,
                });
            }
        }
        Ok(classes)
    }

    /// One row of an output, with logits turned into probabilities.
    fn class_scores(&self, output: &Output, row: usize, kind: Scores) -> Result<Vec<f32>> {
        let mut scores = output.row(row);
        if scores.iter().any(|score| score.is_nan()) {
            return Err(model_error(format!(
                "the model's output {} has values that are not numbers",
                output.name
            )));
        }

        let are_logits = match kind {
            Scores::Auto => !scores.iter().all(|score| (0.0..=1.0).contains(score)),
            Scores::Logits => true,
            Scores::AsIs => false,
        };
        log::log!(
            self.log_level,
            "classes: reading row {row} of {:?} as {} (asked for {kind})",
            output.name,
            if are_logits { "logits" } else { "final scores" }
        );
        if are_logits {
            match scores.as_mut_slice() {
                [lone] => *lone = sigmoid(*lone),
                several => softmax(several),
            }
        }
        Ok(scores)
    }
}

/// Whether each row of an output is a list of floats. Further axes of length 1 do no harm.
fn holds_scores(output: &Output) -> bool {
    let is_float = matches!(output.number, Number::F16 | Number::F32 | Number::F64);
    let long_axes = output.shape[1..].iter().filter(|&&length| length != 1);
    is_float && long_axes.count() <= 1
}

/// Turns the logits of classes that exclude each other into probabilities that add up to 1.
pub(super) fn softmax(scores: &mut [f32]) {
    // Subtracting the highest changes nothing in the result, and keeps `exp` from overflowing.
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    for score in scores.iter_mut() {
        *score = (*score - highest).exp();
    }

    let sum: f32 = scores.iter().sum();
    for score in scores {
        *score /= sum;
    }
}

/// Turns the logit of a class that is judged on its own into a probability.
pub(super) fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}
