//! Turning a classifier's numbers into probabilities.

use super::prediction::OutputPart;
use super::{Number, Prediction, model_error};
use crate::choice::named_choices;
use crate::{Error, Result, Setting};

/// How far rounding may take a probability out of its range, or their sum from 1.
const ROUNDING: f32 = 0.002;

/// What a classifier's numbers are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scores {
    /// What the model's metadata, last operator or output's name says. Failing those, numbers
    /// outside 0 to 1 are logits, numbers that add up to 1 are probabilities, and others are
    /// refused.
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

impl Prediction {
    /// What the model says that an output holds. [`Scores::Auto`] if it says nothing.
    fn declared_scores(&self, output: &OutputPart) -> Scores {
        let name = output.name.to_lowercase();
        let is_ultralytics = self.description.metadata.task.as_deref() == Some("classify");
        match self.description.output(output.name).last_operator.as_str() {
            "Softmax" | "QLinearSoftmax" | "Sigmoid" | "QLinearSigmoid" => Scores::AsIs,
            "Gemm" | "LogSoftmax" => Scores::Logits,
            _ if is_ultralytics => Scores::AsIs,
            // This covers log probabilities, which a softmax also turns into probabilities.
            _ if name.contains("logit") || name.starts_with("log_") => Scores::Logits,
            _ if name.contains("prob") || name.contains("softmax") => Scores::AsIs,
            _ => Scores::Auto,
        }
    }

    /// The scores in each subject's part of one output.
    pub(super) fn scores(&self, parts: &[OutputPart], asked: Scores) -> Result<Vec<Vec<f32>>> {
        let Some(output) = parts.first() else {
            return Ok(Vec::new());
        };
        let mut rows: Vec<Vec<f32>> = parts.iter().map(|part| part.floats().into()).collect();
        if rows.iter().flatten().any(|score| score.is_nan()) {
            return Err(model_error(format!(
                "the model's output {} has values that are not numbers",
                output.name
            )));
        }

        let kind = match (asked, self.declared_scores(output)) {
            (Scores::Auto, declared) if !output.is_float() => {
                self.dequantise(output, declared, &mut rows);
                Scores::AsIs
            }
            (Scores::Auto, Scores::Auto) => self.shown_scores(output, &rows)?,
            (Scores::Auto, declared) => declared,
            (asked, _) => asked,
        };
        log::log!(
            self.log_level,
            "classes: reading {:?} as {kind} (asked for {asked})",
            output.name
        );
        if kind == Scores::Logits {
            for row in &mut rows {
                match row.as_mut_slice() {
                    [lone] => *lone = sigmoid(*lone),
                    several => softmax(several),
                }
            }
        }
        Ok(rows)
    }

    /// Turns bytes into shares of their range, which is how probabilities are quantised.
    fn dequantise(&self, output: &OutputPart, declared: Scores, rows: &mut [Vec<f32>]) {
        let lowest = match output.number {
            Number::I8 => f32::from(i8::MIN),
            _ => 0.0,
        };
        for score in rows.iter_mut().flatten() {
            *score = (*score - lowest) / f32::from(u8::MAX);
        }
        if declared != Scores::AsIs && self.description.shown_scores.set(Scores::AsIs).is_ok() {
            log::warn!(
                "the model does not say what its {} output {:?} stands for, so scores are shares \
                 of that type's range, and may not be probabilities",
                output.number,
                output.name
            );
        }
    }

    /// What the numbers themselves show. The first set's answer holds for the rest.
    fn shown_scores(&self, output: &OutputPart, rows: &[Vec<f32>]) -> Result<Scores> {
        let is_in_range = |score: &f32| (-ROUNDING..=1.0 + ROUNDING).contains(score);
        let adds_up =
            |row: &Vec<f32>| row.len() > 1 && (row.iter().sum::<f32>() - 1.0).abs() <= ROUNDING;
        let are_logits = !rows.iter().flatten().all(is_in_range);

        let shown = &self.description.shown_scores;
        match shown.get() {
            Some(Scores::AsIs) if are_logits => Err(doubt(output)),
            Some(&kind) => Ok(kind),
            None if are_logits => Ok(*shown.get_or_init(|| Scores::Logits)),
            None if rows.iter().all(adds_up) => Ok(*shown.get_or_init(|| Scores::AsIs)),
            None => Err(doubt(output)),
        }
    }
}

fn doubt(output: &OutputPart) -> Error {
    let message = format!(
        "neither the model nor its numbers say whether its output {:?} holds logits or final \
         scores",
        output.name
    );
    model_error(message).with_cure("set {} to logits or as-is", &[Setting::Scores])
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
