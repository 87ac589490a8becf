//! A classifier's best classes.

use super::prediction::{Number, Subject};
use super::{Output, Prediction, unfit};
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
    /// Logits, unless all of a row are from 0 to 1. That can misjudge a model with one or two classes.
    #[default]
    Auto,
    /// They go through a softmax, or a lone one through a sigmoid.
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

pub(super) fn softmax(scores: &mut [f32]) {
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    scores
        .iter_mut()
        .for_each(|score| *score = (*score - highest).exp());
    let sum: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= sum);
}

pub(super) fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

impl Prediction {
    /// The likeliest classes of each camera that is not missing, best first, from the first output that is a row of
    /// floats for each.
    pub fn classes(&self, options: &ClassOptions) -> Result<Vec<Class>> {
        let is_scores = |output: &&Output| {
            matches!(output.number, Number::F16 | Number::F32 | Number::F64)
                && output.shape[1..].iter().filter(|&&side| side != 1).count() <= 1
        };
        let output = self.batched().find(is_scores).ok_or_else(|| {
            let (rows, found) = (self.subjects.len(), self.shapes());
            unfit(format!(
                "classes need an output of [{rows}, classes], but the model gives {found}"
            ))
        })?;
        let mut classes = Vec::new();
        for (row, subject) in self.subjects.iter().enumerate() {
            let input = match *subject {
                Subject::Camera(_, None) => continue,
                Subject::Camera(input, _) => Some(input),
                Subject::Set => None,
            };
            let mut scores = output.row(row);
            if scores.iter().any(|score| score.is_nan()) {
                return Err(unfit(format!(
                    "the model's output {} has values that are not numbers",
                    output.name
                )));
            }
            match (options.scores, scores.as_mut_slice()) {
                (Scores::AsIs, _) => {}
                (Scores::Auto, scores)
                    if scores.iter().all(|score| (0.0..=1.0).contains(score)) => {}
                (_, [lone]) => *lone = sigmoid(*lone),
                (_, logits) => softmax(logits),
            }
            let mut ranked: Vec<_> = scores.into_iter().enumerate().collect();
            ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
            let described = |(class, score)| Class {
                input,
                class,
                label: self.label(class),
                score,
            };
            classes.extend(ranked.into_iter().take(options.top).map(described));
        }
        Ok(classes)
    }
}
