//! Gathering the outputs of a set's runs into one list.
//!
//! A model with a fixed batch may take several runs for a set, and the last may be filled up with
//! black pictures. The caller should see neither: just one row for each camera.

use super::Output;
use super::plan::FeedingPlan;
use super::port::Port;
use super::prediction::RowSubject;
use super::prepare::PreparedInputs;

/// A set's outputs.
#[derive(Default)]
pub(super) struct GatheredOutputs {
    pub outputs: Vec<Output>,
    /// The indices of those that have a row for each subject.
    pub batched: Vec<usize>,
}

impl GatheredOutputs {
    /// Adds what one output port gave in each run. Only the first `row_count` rows are wanted.
    pub fn add(
        &mut self,
        plan: &FeedingPlan,
        port: &Port,
        mut runs: Vec<Output>,
        row_count: usize,
    ) {
        let layout = plan.layout;

        // A model with no batch axis is run once for each camera, so its outputs are given one.
        // That would not do for an output whose shape can differ from run to run.
        if layout.is_unbatched && port.shape.iter().all(Option::is_some) {
            for output in &mut runs {
                output.shape.insert(0, 1);
            }
        }

        let has_batch_axis = runs[0].shape.first() == Some(&layout.rows);
        if has_batch_axis && runs.iter().all(|output| output.shape == runs[0].shape) {
            self.batched.push(self.outputs.len());
            self.outputs.push(concatenate(runs, row_count));
            return;
        }

        for (run, mut output) in runs.into_iter().enumerate() {
            if layout.runs > 1 {
                output.name = format!("{}.{run}", output.name);
            }
            self.outputs.push(output);
        }
    }
}

/// What each row of the gathered outputs is about.
pub(super) fn row_subjects(plan: &FeedingPlan, inputs: &PreparedInputs) -> Vec<RowSubject> {
    if !plan.layout.has_row_per_camera {
        return vec![RowSubject::WholeSet];
    }

    // The pictures that only fill up the batch come last, and are left out.
    let feeds = plan.cameras.iter().flatten();
    let subject = |(camera, &input)| match inputs.mapping(camera) {
        Some(mapping) => RowSubject::Camera { input, mapping },
        None => RowSubject::MissingCamera,
    };
    feeds.enumerate().map(subject).collect()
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
