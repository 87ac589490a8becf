//! From the inputs of some sets to their predictions.

use super::assemble::{PortBuffer, PortMemory, RunSources};
use super::gather::{GatheredOutputs, row_subjects};
use super::plan::{CameraLayout, FeedingPlan};
use super::port::Port;
use super::prepare::SetInputs;
use super::runner::ModelRunner;
use super::{Output, Prediction, across_time, comma_separated, ort_errors};
use crate::{Error, ErrorKind, Result};

/// What a runner keeps from one set to the next.
#[derive(Default)]
pub(super) struct RunState {
    /// For each of the model's inputs.
    buffers: Vec<PortBuffer>,
    /// For each run of the last set that succeeded, the outputs that are fed back.
    fed_back: Vec<Vec<Output>>,
}

impl ModelRunner {
    /// Runs the model once, only to see whether it can.
    pub fn try_out(&mut self, plan: &FeedingPlan, inputs: &SetInputs) -> Result<()> {
        let memory = self.assemble(plan, &[inputs], 0, 1)?;
        // SAFETY: the memory was assembled for these inputs, and the set and the buffers outlive it.
        match unsafe { self.run_on(&memory, std::iter::empty()) } {
            Ok(_) => Ok(()),
            Err(error) => Err(ort_errors::trial_failure(error, self.device.as_ref())),
        }
    }

    /// Gives the outcome of each of up to `sets_per_run` sets, which share a batch. A set that has
    /// no inputs fails with their error, and none fails because of another.
    pub fn run(
        &mut self,
        plan: &FeedingPlan,
        sets: &[Result<SetInputs>],
        sets_per_run: usize,
    ) -> Vec<Result<Prediction>> {
        let sound_sets: Vec<&SetInputs> = sets.iter().flatten().collect();
        let mut outcomes = self.run_sound(plan, &sound_sets, sets_per_run).into_iter();
        let outcome_of = |set: &Result<SetInputs>| match set {
            Ok(_) => outcomes.next().expect("each sound set has an outcome"),
            Err(error) => Err(error.clone()),
        };
        sets.iter().map(outcome_of).collect()
    }

    fn run_sound(
        &mut self,
        plan: &FeedingPlan,
        sets: &[&SetInputs],
        sets_per_run: usize,
    ) -> Vec<Result<Prediction>> {
        if sets.is_empty() {
            return Vec::new();
        }
        match self.run_together(plan, sets, sets_per_run) {
            Ok(predictions) => predictions.into_iter().map(Ok).collect(),
            Err(error) if sets.len() == 1 || error.kind() == ErrorKind::DeviceFault => {
                vec![Err(error); sets.len()]
            }
            Err(error) => {
                log::debug!("running {} sets one by one, since {error}", sets.len());
                let run_alone = |&set| self.run_sound(plan, &[set], sets_per_run);
                sets.iter().flat_map(run_alone).collect()
            }
        }
    }

    /// Runs the model as often as these sets take, which are not none.
    pub fn run_together(
        &mut self,
        plan: &FeedingPlan,
        sets: &[&SetInputs],
        sets_per_run: usize,
    ) -> Result<Vec<Prediction>> {
        if sets[0].is_first {
            self.state.fed_back.clear();
        }

        let mut runs_of_each_port = vec![Vec::new(); self.output_ports.len()];
        let mut fed_back = Vec::new();
        for run in 0..plan.layout.runs {
            let memory = self.assemble(plan, sets, run, sets_per_run)?;
            let fed_back_ports = plan.feedback.iter().map(|feedback| &feedback.output);
            // SAFETY: the memory was assembled for these inputs, and the sets and the buffers
            // outlive it.
            let outputs = unsafe { self.run_on(&memory, fed_back_ports) };
            let mut outputs = outputs.map_err(|error| self.run_failure(&memory, error))?;

            fed_back.push(outputs.split_off(self.output_ports.len()));
            for (runs, output) in runs_of_each_port.iter_mut().zip(outputs) {
                runs.push(output);
            }
        }
        self.state.fed_back = fed_back;

        if sets_per_run == 1 {
            let prediction = self.prediction(plan, plan.layout, sets[0], runs_of_each_port);
            return Ok(vec![prediction]);
        }
        let outputs: Vec<Output> = runs_of_each_port.into_iter().flatten().collect();
        self.predictions_of_batch(plan, sets, sets_per_run, &outputs)
    }

    /// Divides the outputs of one run among its sets.
    fn predictions_of_batch(
        &self,
        plan: &FeedingPlan,
        sets: &[&SetInputs],
        sets_per_run: usize,
        outputs: &[Output],
    ) -> Result<Vec<Prediction>> {
        let rows = plan.layout.rows_for(sets_per_run);
        let set_layout = CameraLayout {
            rows: plan.layout.rows_per_set,
            ..plan.layout
        };
        let mut predictions = Vec::new();
        for (index, set) in sets.iter().enumerate() {
            let own_rows = index * set_layout.rows..(index + 1) * set_layout.rows;
            let mut runs_of_each_port = Vec::new();
            for output in outputs {
                runs_of_each_port.push(vec![across_time::part_of(output, rows, &own_rows)?]);
            }
            predictions.push(self.prediction(plan, set_layout, set, runs_of_each_port));
        }
        Ok(predictions)
    }

    /// The memory of each input for one run. It is valid until the next call, while the sets live.
    fn assemble(
        &mut self,
        plan: &FeedingPlan,
        sets: &[&SetInputs],
        run: usize,
        sets_per_run: usize,
    ) -> Result<Vec<PortMemory>> {
        let sources = RunSources {
            plan,
            sets,
            rows: plan.layout.row_sources(run, sets.len(), sets_per_run),
        };
        let RunState {
            buffers, fed_back, ..
        } = &mut self.state;
        buffers.resize_with(plan.bindings.len(), PortBuffer::default);

        let mut memory = Vec::new();
        for (input, (binding, buffer)) in plan.bindings.iter().zip(buffers).enumerate() {
            let feedback = plan.feedback.iter().position(|it| it.input == input);
            memory.push(match feedback.zip(fed_back.get(run)) {
                Some((index, outputs)) => buffer.fill_from(binding, &outputs[index])?,
                None => buffer.fill(binding, &sources, self.device.as_ref())?,
            });
        }
        Ok(memory)
    }

    fn prediction(
        &self,
        plan: &FeedingPlan,
        layout: CameraLayout,
        set: &SetInputs,
        runs_of_each_port: Vec<Vec<Output>>,
    ) -> Prediction {
        let subjects = row_subjects(plan, set);
        let mut gathered = GatheredOutputs::new(&self.description);
        for (port, runs) in self.output_ports.iter().zip(runs_of_each_port) {
            gathered.add(layout, port, runs, subjects.len());
        }

        let log_level = if set.is_first {
            log::Level::Debug
        } else {
            log::Level::Trace
        };
        gathered.into_prediction(plan, subjects, log_level)
    }

    fn run_failure(&self, memory: &[PortMemory], error: ort::Error) -> Error {
        let describe = |(port, it): (&Port, &PortMemory)| format!("{:?} {:?}", port.name, it.shape);
        let shapes = comma_separated(self.input_ports.iter().zip(memory).map(describe));
        let what_failed = format!("the model failed on {shapes}");
        ort_errors::model_failure(&what_failed, error, self.device.as_ref())
    }
}
