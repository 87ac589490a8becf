//! A classifier's best classes.

use super::prediction::{OutputPart, RowSubject};
use super::{Number, Prediction, Scores, comma_separated, model_error};
use crate::{Result, Setting};

/// Words in the names of outputs that hold classes, and of those that hold something else.
const CLASS_WORDS: [&str; 5] = ["logit", "prob", "softmax", "class", "score"];
const OTHER_WORDS: [&str; 4] = ["embed", "feature", "hidden", "pooler"];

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
    /// Whether any of the model's classes has a name.
    pub(crate) has_names: bool,
}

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
    /// Fails if the model leaves doubt about which output holds them, or about what its numbers
    /// are. Such an error names the [settings](crate::Error::settings) that settle it.
    pub fn classes(&self, options: &ClassOptions) -> Result<Vec<Class>> {
        let output = self.class_output(options)?;
        let mut inputs = Vec::new();
        let mut parts = Vec::new();
        for (row, subject) in self.subjects.iter().enumerate() {
            inputs.push(match *subject {
                RowSubject::Camera { input, .. } => Some(input),
                RowSubject::MissingCamera => continue,
                RowSubject::WholeSet => None,
            });
            parts.push(self.parts_of(row)[output]);
        }

        let mut classes = Vec::new();
        for (input, scores) in inputs.into_iter().zip(self.scores(&parts, options.scores)?) {
            let mut ranked: Vec<(usize, f32)> = scores.into_iter().enumerate().collect();
            ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
            for (class, score) in ranked.into_iter().take(options.top) {
                classes.push(Class {
                    input,
                    class,
                    label: self.description.label(class),
                    score,
                    has_names: self.description.name_count().is_some(),
                });
            }
        }
        Ok(classes)
    }

    /// Which of a subject's parts holds the classes. This looks at no number.
    pub(super) fn class_output(&self, options: &ClassOptions) -> Result<usize> {
        let parts = self.parts_of(0);
        let index = self.choose_class_output(&parts)?;
        let output = parts[index];

        let class_count = output.count();
        if self
            .description
            .name_count()
            .is_some_and(|count| count != class_count)
        {
            let fact = format!(
                "the model's output {:?} has {class_count} classes",
                output.name
            );
            return Err(self.description.wrong_names(&fact));
        }
        if options.scores == Scores::Logits && !output.is_float() {
            let message = format!(
                "the model's output {:?} is {}, and logits of unknown scale give no probabilities",
                output.name, output.number
            );
            return Err(model_error(message).with_cure("set {} to as-is", &[Setting::Scores]));
        }
        Ok(index)
    }

    fn choose_class_output(&self, parts: &[OutputPart]) -> Result<usize> {
        let mut fitting: Vec<usize> = (0..parts.len()).collect();
        fitting.retain(|&index| holds_scores(&parts[index]));
        if fitting.is_empty() {
            let message = format!(
                "classes need an output of [{}, classes], but the model gives {}",
                self.subjects.len(),
                self.describe_outputs()
            );
            return Err(model_error(message).with_cure(
                "without an output of such floats or bytes, set {} to detections or raw",
                &[Setting::Results],
            ));
        }

        let names = comma_separated(fitting.iter().map(|&index| parts[index].name));
        let refuse = |cause: String| {
            model_error(format!("{cause} (those that could hold classes: {names})"))
                .with_cure("name one with {}", &[Setting::ClassOutput])
        };
        if let Some(name) = &self.description.class_output {
            let named = fitting.iter().find(|&&index| parts[index].name == name);
            let absent = || refuse(format!("the model has no output of scores named {name:?}"));
            return named.copied().ok_or_else(absent);
        }

        fitting.retain(|&index| !is_named(&parts[index], &OTHER_WORDS));
        narrow(&mut fitting, |index| is_named(&parts[index], &CLASS_WORDS));
        let name_count = self.description.name_count();
        narrow(&mut fitting, |index| {
            Some(parts[index].count()) == name_count
        });
        match fitting[..] {
            [only] => Ok(only),
            [first, second] if are_logits_and_probabilities(&parts[first], &parts[second]) => {
                Ok(first)
            }
            _ => Err(refuse(
                "the model does not say which output to rank".to_owned(),
            )),
        }
    }
}

/// Keeps the outputs that pass a test, unless none does.
fn narrow(indices: &mut Vec<usize>, passes: impl Fn(usize) -> bool) {
    if indices.iter().any(|&index| passes(index)) {
        indices.retain(|&index| passes(index));
    }
}

fn is_named(output: &OutputPart, words: &[&str]) -> bool {
    let name = output.name.to_lowercase();
    words.iter().any(|word| name.contains(word))
}

/// Whether two outputs are the same classes, before and after a softmax.
fn are_logits_and_probabilities(first: &OutputPart, second: &OutputPart) -> bool {
    let either_is = |word| is_named(first, &[word]) != is_named(second, &[word]);
    first.count() == second.count() && either_is("logit") && either_is("prob")
}

/// Whether an output is a list of floats or quantised bytes. Further axes of length 1 do no harm.
fn holds_scores(output: &OutputPart) -> bool {
    let is_quantised = matches!(output.number, Number::U8 | Number::I8);
    let long_axes = output.shape.iter().filter(|&&length| length != 1);
    (output.is_float() || is_quantised) && long_axes.count() <= 1
}
