//! A set as `syncinfer` gives it: the outputs of a model.

use syncview::infer::{Feed, Model, ModelOptions, PreparedSet, SetPreparer, Value};
use syncview::{Error, ErrorKind, Result, Size};

use super::caps::{OutputTensor, TensorInfo};
use super::input::{PartContent, SetPart};
use crate::pads::sink_name;

/// A model, and what it was opened for.
pub struct LoadedModel {
    pub provider: &'static str,
    /// What feeds each of its inputs, for people.
    pub description: String,
    preparer: SetPreparer,
    options: ModelOptions,
    /// The size of each camera in its batch.
    batch_size: Size,
    /// With every camera at that size.
    feeds: Vec<Feed>,
}

impl LoadedModel {
    pub fn open(options: ModelOptions, parts: &[SetPart]) -> Result<Self> {
        let model = Model::open_for(&options, &feeds(parts, None))?;
        let batch_size = model.batch_options().size;
        Ok(Self {
            provider: model.provider(),
            description: model.to_string(),
            preparer: model.into_preparer(),
            options,
            batch_size,
            feeds: feeds(parts, Some(batch_size)),
        })
    }

    /// Whether the model can go on with these options and parts.
    ///
    /// A camera that changes its size is no reason to load the model again, because its pictures
    /// are resized into the batch that the model has.
    pub fn fits(&self, options: &ModelOptions, parts: &[SetPart]) -> bool {
        self.options == *options && self.feeds == feeds(parts, Some(self.batch_size))
    }

    pub fn prepare(&mut self, parts: &[SetPart]) -> Result<PreparedSet> {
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
        self.preparer.prepare(&values)
    }
}

/// Runs a set's model.
pub fn run(inputs: PreparedSet) -> Result<Vec<OutputTensor>> {
    let outputs = inputs.predict()?.into_outputs();
    let tensors = outputs.into_iter().map(|output| OutputTensor {
        info: TensorInfo::new(&output.shape, output.number),
        memory: gst::Memory::from_mut_slice(output.bytes),
    });
    Ok(tensors.collect())
}

/// The parts as a model knows them. `camera_size` replaces each camera's own size.
fn feeds(parts: &[SetPart], camera_size: Option<Size>) -> Vec<Feed> {
    let to_feed = |part: &SetPart| {
        let name = sink_name(part.pad_number);
        match &part.content {
            PartContent::Video {
                display_size,
                is_on_device,
                ..
            } => Feed::video(name, camera_size.unwrap_or(*display_size)).on_device(*is_on_device),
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

/// Reads the `bind` property, as in `1=imu,2=gps`, into [`ModelOptions::bindings`].
///
/// A pad that is named again gives its next tensor.
pub fn parse_bindings(text: &str, parts: &[SetPart]) -> Result<Vec<(usize, String)>> {
    let mut bindings = Vec::new();
    for entry in text.split(',') {
        if entry.trim().is_empty() {
            continue;
        }
        let Some(binding) = parse_binding(entry, parts, &bindings) else {
            let message = format!(
                "bind: {entry:?} names no pad; \
                 write a pad's number and the model's name for it, as in 1=imu,2=gps"
            );
            return Err(Error::new(ErrorKind::Usage, message));
        };
        bindings.push(binding);
    }
    Ok(bindings)
}

/// The index of the pad's first part that no earlier binding has taken, and the name for it.
fn parse_binding(
    entry: &str,
    parts: &[SetPart],
    earlier: &[(usize, String)],
) -> Option<(usize, String)> {
    let (pad_number, model_input) = entry.split_once('=')?;
    let pad_number: u32 = pad_number.trim().parse().ok()?;

    let is_bound = |index: usize| earlier.iter().any(|(bound, _)| *bound == index);
    let index = (0..parts.len())
        .find(|&index| parts[index].pad_number == pad_number && !is_bound(index))?;
    Some((index, model_input.to_owned()))
}
