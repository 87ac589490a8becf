//! The properties that `syncinfer` adds.
//!
//! Setting a property cannot fail, so they stay text until there is a set to refuse.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::str::FromStr;

use gst::glib;
use gst::prelude::*;
use syncview::batch::{CameraOptions, parse_rgb};
use syncview::infer::ModelOptions;
use syncview::{Error, ErrorKind, Result};

use super::input::SetPart;
use super::settings::parse_property;
use crate::properties::typed;

/// The names and descriptions of those that are text.
const TEXT_PROPERTIES: [(&str, &str); 10] = [
    ("model", "The ONNX file"),
    (
        "bind",
        "Which pad feeds which of the model's inputs, as 1=imu,2=gps",
    ),
    (
        "steps",
        "The sets that give a pad's axis of time, as 0=-4,-2,0;1=0..16",
    ),
    (
        "present",
        "Which of the model's inputs marks a pad's real steps, as 1=mask",
    ),
    (
        "padding",
        "Which of the model's inputs marks a pad's padded steps, as 1=mask",
    ),
    (
        "clip-order",
        "tchw or cthw, where the model's shape does not tell",
    ),
    (
        "cameras",
        "What a pad's pictures have of their own, as 1.size=64x64;1.std=1000",
    ),
    (
        "constants",
        "What some of the model's inputs always get, as sizes=640,480;k=[[1,0],[0,1]]",
    ),
    (
        "feed-back",
        "Which output each next set gets at which input, as h_out=h_in,c_out=c_in",
    ),
    (
        "keep",
        "The outputs to keep, as logits,boxes (default: all)",
    ),
];
const BATCH_SETS: &str = "batch-sets";

#[derive(Debug, Clone, Default)]
pub struct ModelSettings {
    /// By the properties' names.
    texts: BTreeMap<&'static str, String>,
    batch_sets: Option<NonZeroUsize>,
}

impl ModelSettings {
    /// These include `provider`, which the element answers itself.
    pub fn properties() -> Vec<glib::ParamSpec> {
        let text = |(name, blurb)| glib::ParamSpecString::builder(name).blurb(blurb).build();
        let mut properties = TEXT_PROPERTIES.map(text).to_vec();
        properties.push(
            glib::ParamSpecUInt::builder(BATCH_SETS)
                .blurb("How many sets share one batch; each waits until that is full")
                .minimum(1)
                .default_value(1)
                .build(),
        );
        properties.push(
            glib::ParamSpecString::builder("provider")
                .blurb("ONNX Runtime's provider that runs the model, once it has been loaded")
                .read_only()
                .build(),
        );
        properties
    }

    pub fn set(&mut self, property: &glib::ParamSpec, value: &glib::Value) {
        let name = property.name();
        if name == BATCH_SETS {
            self.batch_sets = NonZeroUsize::new(typed::<u32>(value) as usize);
        } else if let Some(text) = typed(value) {
            self.texts.insert(name, text);
        } else {
            self.texts.remove(name);
        }
    }

    pub fn get(&self, property: &glib::ParamSpec) -> glib::Value {
        match property.name() {
            BATCH_SETS => (self.batch_sets.map_or(1, usize::from) as u32).to_value(),
            name => self.text(name).to_value(),
        }
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.texts.get(name).map(String::as_str)
    }

    /// The options for a set of these parts, but for those that `synctensor` has too.
    pub fn options(&self, parts: &[SetPart]) -> Result<ModelOptions> {
        let Some(path) = self.text("model") else {
            return Err(refusal("there is no model to run; set model=FILE.onnx"));
        };
        let mut options = ModelOptions::new(path);
        options.batch_sets = self.batch_sets;
        options.bindings = self.names_for_pads("bind", parts)?;
        options.present_masks = self.names_for_pads("present", parts)?;
        options.padding_masks = self.names_for_pads("padding", parts)?;
        options.clip_order = parse_property("clip-order", self.text("clip-order"), str::parse)?;
        options.outputs = self.entries("keep", ',').map(str::to_owned).collect();

        for entry in self.entries("feed-back", ',') {
            let (output, input) = split_entry("feed-back", entry)?;
            options.feedback.insert(input.to_owned(), output.to_owned());
        }
        for entry in self.entries("constants", ';') {
            let (name, values) = split_entry("constants", entry)?;
            let constant = parse_value("constants", values)?;
            options.constants.insert(name.to_owned(), constant);
        }
        for entry in self.entries("steps", ';') {
            let (pad, steps) = split_entry("steps", entry)?;
            for part in parts_of_pad("steps", pad, parts)? {
                options.steps.insert(part, parse_value("steps", steps)?);
            }
        }
        for entry in self.entries("cameras", ';') {
            let (key, value) = split_entry("cameras", entry)?;
            let (pad, name) = key.split_once('.').unwrap_or((key, ""));
            for part in parts_of_pad("cameras", pad, parts)? {
                set_for_camera(options.cameras.entry(part).or_default(), name, value)?;
            }
        }
        Ok(options)
    }

    fn entries(&self, name: &str, separator: char) -> impl Iterator<Item = &str> {
        let entries = self.text(name).unwrap_or_default().split(separator);
        entries.filter(|entry| !entry.trim().is_empty())
    }

    /// Reads a property such as `1=imu,2=gps`. A pad that is named again gives its next tensor.
    fn names_for_pads(&self, property: &str, parts: &[SetPart]) -> Result<Vec<(usize, String)>> {
        let mut named: Vec<(usize, String)> = Vec::new();
        for entry in self.entries(property, ',') {
            let (pad, model_input) = entry.split_once('=').unwrap_or_default();
            let own_parts = parts_of_pad(property, pad, parts).unwrap_or_default();
            let is_free = |part: &usize| named.iter().all(|(taken, _)| taken != part);
            let Some(part) = own_parts.into_iter().find(is_free) else {
                return Err(refusal(format!(
                    "{property}: {entry:?} names no pad; \
                     write a pad's number and the model's name for it, as in 1=imu,2=gps"
                )));
            };
            named.push((part, model_input.to_owned()));
        }
        Ok(named)
    }
}

fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Usage, message)
}

fn split_entry<'a>(property: &str, entry: &'a str) -> Result<(&'a str, &'a str)> {
    let halves = entry.split_once('=');
    let (key, value) = halves.ok_or_else(|| {
        refusal(format!(
            "{property}: {entry:?} has no =; write both sides, with that between them"
        ))
    })?;
    Ok((key.trim(), value.trim()))
}

fn parse_value<T: FromStr<Err = Error>>(property: &str, text: &str) -> Result<T> {
    let value = parse_property(property, Some(text), str::parse)?;
    Ok(value.expect("there was text to parse"))
}

/// The indices of the parts that the pad of this number gives, which are not none.
fn parts_of_pad(property: &str, pad: &str, parts: &[SetPart]) -> Result<Vec<usize>> {
    let number = pad.trim().parse().ok();
    let is_its = |&index: &usize| Some(parts[index].pad_number) == number;
    let found: Vec<usize> = (0..parts.len()).filter(is_its).collect();
    if found.is_empty() {
        let message = format!("{property}: {pad:?} is not the number of a pad");
        return Err(refusal(message));
    }
    Ok(found)
}

fn set_for_camera(camera: &mut CameraOptions, name: &str, text: &str) -> Result<()> {
    const PROPERTY: &str = "cameras";
    let text = Some(text);
    match name {
        "size" => camera.size = parse_property(PROPERTY, text, str::parse)?,
        "fit" => camera.fit = parse_property(PROPERTY, text, str::parse)?,
        "dtype" => camera.data_type = parse_property(PROPERTY, text, str::parse)?,
        "channels" => camera.channels = parse_property(PROPERTY, text, str::parse)?,
        "mean" => camera.mean = parse_property(PROPERTY, text, parse_rgb)?,
        "std" => camera.std = parse_property(PROPERTY, text, parse_rgb)?,
        "quantize" => camera.quantization = parse_property(PROPERTY, text, str::parse)?,
        _ => {
            return Err(refusal(format!(
                "{PROPERTY}: a camera has no {name:?}; write a pad's number, a point, and size, \
                 fit, dtype, channels, mean, std or quantize"
            )));
        }
    }
    Ok(())
}
