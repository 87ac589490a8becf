//! Telling a model how its outputs are to be read, and checking that before any set.

use std::sync::Arc;

use super::gather::GatheredOutputs;
use super::heads::Detector;
use super::prediction::RowSubject;
use super::{ClassOptions, DetectOptions, Model, Output, Prediction};
use crate::Result;

impl Model {
    /// Names the classes in the order of their numbers, in place of any names that the model
    /// carries. There must be one for each class, though it may be empty.
    pub fn name_classes(&mut self, names: Vec<String>) {
        Arc::make_mut(&mut self.runner.description).given_names = Some(names);
    }

    /// Says which output holds the classes, where the model leaves doubt.
    pub fn take_classes_from(&mut self, output: impl Into<String>) {
        Arc::make_mut(&mut self.runner.description).class_output = Some(output.into());
    }

    /// Fails if the shapes that the model declares show that [`Prediction::classes`] would.
    pub fn check_classes(&self, options: &ClassOptions) -> Result<()> {
        match self.outline() {
            Some(outline) => outline.class_output(options).map(drop),
            None => Ok(()),
        }
    }

    /// Fails if the shapes that the model declares show that [`Prediction::detections`] would.
    pub fn check_detections(&self, options: &DetectOptions) -> Result<()> {
        match self.outline() {
            Some(outline) => Detector::fitting(&outline, 0, options).map(drop),
            None => Ok(()),
        }
    }

    /// A prediction with the declared shapes and no numbers. `None` if the model leaves open more
    /// than the length of its batch.
    fn outline(&self) -> Option<Prediction> {
        let layout = self.plan.layout;
        let mut gathered = GatheredOutputs::new(&self.runner.description);
        for port in &self.runner.output_ports {
            let mut shape = port.shape.clone();
            if !layout.is_unbatched
                && let [rows, _, ..] = shape.as_mut_slice()
            {
                rows.get_or_insert(layout.rows);
            }
            let varies = !self
                .runner
                .description
                .output(&port.name)
                .varying_axes
                .is_empty();
            if varies || shape.is_empty() || shape.contains(&None) {
                log::debug!(
                    "the shape of {:?} is left for the first set to show",
                    port.name
                );
                return None;
            }

            let output = Output {
                name: port.name.clone(),
                shape: shape.into_iter().flatten().collect(),
                number: port.number,
                bytes: Vec::new(),
            };
            gathered.add(layout, port, vec![output; layout.runs], layout.rows);
        }
        let subjects = vec![RowSubject::MissingCamera; layout.rows];
        Some(gathered.into_prediction(&self.plan, subjects, log::Level::Debug))
    }
}
