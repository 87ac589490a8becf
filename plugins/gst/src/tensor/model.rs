//! A set as `syncinfer` gives it: the outputs of a model.

use std::collections::VecDeque;
use std::sync::Arc;

use syncview::infer::{Feed, Model, ModelOptions, Prediction, SetPreparer, Value};
use syncview::{Result, Size};

use super::caps::{OutputTensor, TensorInfo};
use super::findings::{FindingReader, FindingSettings};
use super::input::{PartContent, SetPart};
use super::job::Job;
use super::output::SetStamp;
use crate::pads::sink_name;

/// A model, and what it was opened for.
pub struct LoadedModel {
    pub provider: &'static str,
    /// What feeds each of its inputs, for people.
    pub description: String,
    preparer: SetPreparer,
    /// Those of the sets that wait for later ones, in order.
    waiting: VecDeque<SetStamp>,
    reader: Arc<FindingReader>,
    options: ModelOptions,
    findings: FindingSettings,
    /// The size of each camera in its batch.
    batch_size: Size,
    /// With every camera at that size.
    feeds: Vec<Feed>,
}

impl LoadedModel {
    pub fn open(
        options: ModelOptions,
        findings: &FindingSettings,
        parts: &[SetPart],
    ) -> Result<Self> {
        let mut model = Model::open_for(&options, &feeds(parts, None))?;
        let pad_numbers = parts.iter().map(|part| part.pad_number).collect();
        let reader = findings.reader_for(&mut model, pad_numbers)?;
        let batch_size = model.batch_options().size;
        Ok(Self {
            provider: model.provider(),
            description: model.to_string(),
            preparer: model.into_preparer(),
            waiting: VecDeque::new(),
            reader: Arc::new(reader),
            options,
            findings: findings.clone(),
            batch_size,
            feeds: feeds(parts, Some(batch_size)),
        })
    }

    /// Whether the model can go on with these options and parts.
    ///
    /// A camera that changes its size is no reason to load the model again, because its pictures
    /// are resized into the batch that the model has.
    pub fn fits(
        &self,
        options: &ModelOptions,
        findings: &FindingSettings,
        parts: &[SetPart],
    ) -> bool {
        self.options == *options
            && self.findings == *findings
            && self.feeds == feeds(parts, Some(self.batch_size))
    }

    /// Adds a set, and gives the jobs that were waiting only for it.
    pub fn push(&mut self, parts: &[SetPart], stamp: SetStamp) -> Result<Vec<Job>> {
        // The values only borrow the numbers, so those are all read first.
        let numbers: Vec<Option<Vec<f64>>> = parts.iter().map(read_numbers).collect();
        let mut values = Vec::with_capacity(parts.len());
        for (part, numbers) in parts.iter().zip(&numbers) {
            values.push(match &part.content {
                PartContent::Video { frame, .. } => {
                    frame.as_ref().map_or(Value::Missing, Value::Video)
                }
                PartContent::Tensor { .. } => {
                    numbers.as_deref().map_or(Value::Missing, Value::Tensor)
                }
            });
        }
        self.preparer.push(&values)?;
        self.waiting.push_back(stamp);
        Ok(self.ready_jobs())
    }

    /// Gives the jobs of all sets that are waiting. The next set has no past.
    pub fn finish(&mut self) -> Vec<Job> {
        self.preparer.finish();
        self.ready_jobs()
    }

    fn ready_jobs(&mut self) -> Vec<Job> {
        let mut jobs = Vec::new();
        while let Some(inputs) = self.preparer.next_ready() {
            let stamp = self.waiting.pop_front().expect("each set came with one");
            let reader = self.reader.clone();
            jobs.push(Job {
                stamp,
                inputs,
                reader,
            });
        }
        jobs
    }
}

/// A model's outputs as the tensors of a buffer.
pub fn tensors_of(prediction: Prediction) -> Vec<OutputTensor> {
    let outputs = prediction.into_outputs();
    let tensors = outputs.into_iter().map(|output| OutputTensor {
        info: TensorInfo::new(&output.shape, output.number),
        memory: gst::Memory::from_mut_slice(output.bytes),
    });
    tensors.collect()
}

/// The parts as a model knows them. `camera_size` replaces each camera's own size.
fn feeds(parts: &[SetPart], camera_size: Option<Size>) -> Vec<Feed> {
    let to_feed = |part: &SetPart| {
        let name = sink_name(part.pad_number);
        match &part.content {
            PartContent::Video {
                display_size,
                pixels,
                is_on_device,
                ..
            } => Feed::video(name, camera_size.unwrap_or(*display_size))
                .pixels(*pixels)
                .on_device(*is_on_device),
            PartContent::Tensor { info, .. } => Feed::tensor(name, &info.shape()),
        }
    };
    parts.iter().map(to_feed).collect()
}

/// `None` for a picture, and for a tensor that is missing.
fn read_numbers(part: &SetPart) -> Option<Vec<f64>> {
    let PartContent::Tensor { info, memory } = &part.content else {
        return None;
    };
    let bytes = memory.as_ref()?.map_readable().ok()?;
    Some(info.number.read(&bytes).collect())
}
