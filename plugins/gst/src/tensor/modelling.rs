//! A set as `syncinfer` gives it: the outputs of a model.

use syncview::infer::{Feed, Model, ModelOptions, Value};
use syncview::{Error, ErrorKind, Result};

use super::caps::Tensor;
use super::settings::Settings;
use super::stream::Part;

pub struct Modelling {
    opened_for: (ModelOptions, Vec<Feed>),
    pub model: Model,
}

fn feeds(parts: &[(u32, Part)], size: Option<syncview::Size>) -> Vec<Feed> {
    let feed = |(pad, part): &(u32, Part)| match part {
        Part::Camera(own, _) => Feed::video(format!("sink_{pad}"), size.unwrap_or(*own)),
        Part::Tensor(tensor, _) => Feed::tensor(format!("sink_{pad}"), &tensor.shape()),
    };
    parts.iter().map(feed).collect()
}

/// Reads `1=imu,2=gps`. A pad that is named again gives its next tensor.
fn bindings(text: &str, parts: &[(u32, Part)]) -> Result<Vec<(usize, String)>> {
    let mut bindings: Vec<(usize, String)> = Vec::new();
    for entry in text.split(',').filter(|entry| !entry.trim().is_empty()) {
        let free = |pad: u32| {
            (0..parts.len()).find(|&n| parts[n].0 == pad && bindings.iter().all(|it| it.0 != n))
        };
        let found = entry
            .split_once('=')
            .and_then(|(pad, name)| Some((free(pad.trim().parse().ok()?)?, name.into())));
        let cure = "write a pad's number and the model's name for it, as in 1=imu,2=gps";
        bindings.push(found.ok_or_else(|| {
            Error::new(
                ErrorKind::Usage,
                format!("bind: {entry:?} names no pad; {cure}"),
            )
        })?);
    }
    Ok(bindings)
}

impl Modelling {
    /// The model for these parts, which is `kept` unless they or the settings have changed. Returns whether it is new.
    pub fn open<'a>(
        kept: &'a mut Option<Self>,
        parts: &[(u32, Part)],
        settings: &Settings,
    ) -> Result<(&'a mut Self, bool)> {
        let mut options = settings.model_options()?;
        options.bindings = bindings(settings.bind.as_deref().unwrap_or_default(), parts)?;
        // A camera that changes its size goes on into the batch that the model has.
        let feeds_at = |this: &Self| feeds(parts, Some(this.model.batch_options().size));
        if let Some(old) = kept
            .take()
            .filter(|old| (&old.opened_for.0, &old.opened_for.1) == (&options, &feeds_at(old)))
        {
            return Ok((kept.insert(old), false));
        }
        let model = Model::open_for(&options, &feeds(parts, None))?;
        let opened_for = (options, feeds(parts, Some(model.batch_options().size)));
        Ok((kept.insert(Self { opened_for, model }), true))
    }

    pub fn run(&mut self, parts: &[(u32, Part)]) -> Result<Vec<(Tensor, gst::Memory)>> {
        let numbers = |(_, part): &(u32, Part)| {
            let Part::Tensor(tensor, memory) = part else {
                return None;
            };
            Some(
                tensor
                    .number
                    .read(&memory.as_ref()?.map_readable().ok()?)
                    .collect::<Vec<_>>(),
            )
        };
        let numbers: Vec<_> = parts.iter().map(numbers).collect();
        let values = parts
            .iter()
            .zip(&numbers)
            .map(|((_, part), numbers)| match part {
                Part::Camera(_, Some(frame)) => Value::Video(frame),
                _ => numbers.as_deref().map_or(Value::Missing, Value::Tensor),
            });
        let outputs = self
            .model
            .predict_from(&values.collect::<Vec<_>>())?
            .into_outputs()
            .into_iter();
        Ok(outputs
            .map(|it| {
                (
                    Tensor::of(&it.shape, it.number),
                    gst::Memory::from_mut_slice(it.bytes),
                )
            })
            .collect())
    }
}
