//! Gathering the outputs of a set's runs into one list.
//!
//! A model with a fixed batch may take several runs for a set, and the last may be filled up with
//! black pictures. The caller should see neither: just one row for each camera.

use std::sync::Arc;

use super::description::Description;
use super::plan::{CameraLayout, FeedingPlan};
use super::port::Port;
use super::prediction::{OutputParts, RowSubject};
use super::prepare::SetInputs;
use super::{Output, Prediction};

/// A set's outputs.
pub(super) struct GatheredOutputs {
    description: Arc<Description>,
    outputs: Vec<Output>,
    parts: Vec<OutputParts>,
}

impl GatheredOutputs {
    pub fn new(description: &Arc<Description>) -> Self {
        Self {
            description: description.clone(),
            outputs: Vec::new(),
            parts: Vec::new(),
        }
    }

    /// Adds what one output port gave in each run. Only the first `row_count` rows are wanted.
    pub fn add(
        &mut self,
        layout: CameraLayout,
        port: &Port,
        mut runs: Vec<Output>,
        row_count: usize,
    ) {
        // A model with no batch axis is run once for each camera, so its outputs are given one.
        // That would not do for an output whose shape can differ from run to run.
        if layout.is_unbatched && port.shape.iter().all(Option::is_some) {
            for output in &mut runs {
                output.shape.insert(0, 1);
            }
        }

        // An axis that varies can have the batch's length by chance, or the same length in every
        // run. Going by that would give some sets other keys than the rest.
        let varying_axes = &self.description.output(&port.name).varying_axes;
        let has_batch_axis = !varying_axes.contains(&0)
            && runs
                .iter()
                .all(|output| output.shape.first() == Some(&layout.rows));
        let runs_agree = runs.len() == 1
            || (varying_axes.is_empty() && runs.iter().all(|output| output.shape == runs[0].shape));

        let parts = |rows| OutputParts {
            name: port.name.clone(),
            first: self.outputs.len(),
            rows,
        };
        if has_batch_axis && runs_agree {
            self.parts.push(parts(Some(row_count)));
            self.outputs.push(concatenate(runs, row_count));
            return;
        }
        if has_batch_axis || layout.rows == 1 {
            self.parts
                .push(parts(has_batch_axis.then_some(layout.rows)));
        }

        for (run, mut output) in runs.into_iter().enumerate() {
            if layout.runs > 1 {
                output.name = format!("{}.{run}", output.name);
            }
            self.outputs.push(output);
        }
    }

    /// `subjects` are what the rows are about, and `log_level` is for how they are read.
    pub fn into_prediction(
        self,
        plan: &FeedingPlan,
        subjects: Vec<RowSubject>,
        log_level: log::Level,
    ) -> Prediction {
        Prediction {
            outputs: self.outputs,
            parts: self.parts,
            subjects,
            picture_size: plan.batch_options.size,
            target_sizes: plan.target_sizes(),
            description: self.description,
            log_level,
        }
    }
}

/// What each row of the gathered outputs is about.
pub(super) fn row_subjects(plan: &FeedingPlan, inputs: &SetInputs) -> Vec<RowSubject> {
    let Some(feeds) = plan.row_feeds() else {
        return vec![RowSubject::WholeSet];
    };
    let subject = |input| match inputs.mapping(plan, input) {
        Some(mapping) => RowSubject::Camera { input, mapping },
        None => RowSubject::MissingCamera,
    };
    feeds.into_iter().map(subject).collect()
}

/// Joins the runs' outputs along the batch axis, and cuts them to `row_count` rows.
fn concatenate(mut runs: Vec<Output>, row_count: usize) -> Output {
    let mut whole = runs.remove(0);
    let row_bytes = whole.bytes.len() / whole.shape[0];
    for output in &runs {
        whole.bytes.extend_from_slice(&output.bytes);
    }

    whole.bytes.truncate(row_count * row_bytes);
    whole.shape[0] = row_count;
    whole
}
