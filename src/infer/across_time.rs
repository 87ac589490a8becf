//! Running several sets in one batch, since a GPU is idle on a batch of two.

use std::ops::Range;

use super::plan::{FeedingPlan, PortBinding, PortSupply};
use super::port::Port;
use super::{Output, model_error};
use crate::{Result, Setting};

/// The most sets that a caller may ask for.
const MAX_SETS_PER_RUN: usize = 1024;

/// Fails unless the model's declared shapes let it take so many sets at once.
pub(super) fn check(plan: &FeedingPlan, outputs: &[Port], sets_per_run: usize) -> Result<()> {
    let refusal = match most_sets(plan, outputs) {
        _ if sets_per_run == 1 => return Ok(()),
        Ok(most) if sets_per_run <= most => None,
        Ok(most) => Some(format!("it has room for {most}")),
        Err(reason) => Some(reason),
    };
    if let Some(reason) = refusal {
        let error = model_error(format!(
            "it cannot take {sets_per_run} sets at once: {reason}"
        ));
        return Err(error.with_cure("leave out {}", &[Setting::BatchSets]));
    }

    for supply in plan.picture_supplies() {
        let picture_count = sets_per_run * supply.cameras.len() * supply.step_count;
        supply.options().bytes(picture_count)?;
    }
    Ok(())
}

/// How many sets the declared shapes have room for, or why sets cannot share a run.
pub(super) fn most_sets(plan: &FeedingPlan, outputs: &[Port]) -> Result<usize, String> {
    if !plan.feedback.is_empty() {
        return Err("each needs the outputs of the one before".to_owned());
    }
    let layout = plan.layout;
    let has_batch_axis = |port: &Port| match port.shape.first() {
        Some(None) => layout.is_open,
        Some(Some(rows)) => !layout.is_open && *rows == layout.rows,
        None => false,
    };

    let mut batch_names = Vec::new();
    for PortBinding {
        port,
        has_rows,
        supply,
        ..
    } in &plan.bindings
    {
        let is_steady = matches!(supply, PortSupply::Constant(parts) if parts.len() == 1);
        if *has_rows && has_batch_axis(port) {
            batch_names.push(&port.axis_names[0]);
        } else if !is_steady {
            return Err(format!("its input {port} has no axis for them"));
        }
    }
    // An axis of any length that has another name may count something else, such as boxes.
    let is_batched =
        |port: &&Port| has_batch_axis(port) && batch_names.contains(&&port.axis_names[0]);
    if let Some(port) = outputs.iter().find(|port| !is_batched(port)) {
        return Err(format!("its output {port} has no axis for them"));
    }

    Ok(match layout.is_open {
        true => MAX_SETS_PER_RUN,
        false => (layout.rows / layout.rows_per_set).max(1),
    })
}

/// Some rows of the output for a batch of `row_count`. Fails if it lacks the batch's axis.
pub(super) fn part_of(output: &Output, row_count: usize, rows: &Range<usize>) -> Result<Output> {
    let Output { name, shape, .. } = output;
    if shape.first() != Some(&row_count) {
        let cause = format!("its output {name:?} is {shape:?} for a batch of {row_count}");
        let cure = "give it one set at a time with {}";
        return Err(model_error(cause).with_cure(cure, &[Setting::BatchSets]));
    }
    let row_bytes = output.bytes.len() / row_count;
    Ok(Output {
        name: name.clone(),
        shape: [&[rows.len()], &shape[1..]].concat(),
        number: output.number,
        bytes: output.bytes[rows.start * row_bytes..rows.end * row_bytes].to_vec(),
    })
}
