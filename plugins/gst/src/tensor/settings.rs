//! The properties of the batch.

use gst::glib;
use gst::prelude::*;
use syncview::batch::{self, BatchOptions, Channels, DataType, Fit, Order, Quantization, Resize};
use syncview::cuda::Backend;
use syncview::infer::ModelOptions;
use syncview::{Error, Result, Setting, Size};

use super::findings::FindingSettings;
use super::input::SetPart;
use super::model_settings::ModelSettings;
use crate::errors;
use crate::properties::{choice, choice_value, typed};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewFit")]
enum FitProperty {
    #[default]
    Letterbox,
    Stretch,
    Crop,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewResize")]
enum ResizeProperty {
    #[default]
    Antialias,
    Bilinear,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewDataType")]
enum DataTypeProperty {
    #[default]
    F32,
    F16,
    U8,
    I8,
    U16,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewOrder")]
enum OrderProperty {
    #[default]
    Nchw,
    Nhwc,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewChannels")]
enum ChannelsProperty {
    #[default]
    Rgb,
    Bgr,
    Gray,
    Depth,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewBatchBackend")]
enum BatchBackendProperty {
    #[default]
    Auto,
    Cuda,
    Cpu,
}

/// A library error, with a property for each setting that its cure names.
pub fn worded(error: &Error) -> String {
    let properties = [
        (Setting::Size, "size"),
        (Setting::DataType, "dtype"),
        (Setting::Bindings, "bind"),
        (Setting::Backend, "backend"),
        (Setting::Channels, "channels"),
        (Setting::Quantization, "quantize"),
        (Setting::Steps, "steps"),
        (Setting::ClipOrder, "clip-order"),
        (Setting::CameraMean, "cameras"),
        (Setting::Constant, "constants"),
        (Setting::FeedBack, "feed-back"),
        (Setting::StepMask, "present"),
        (Setting::Outputs, "keep"),
        (Setting::BatchSets, "batch-sets"),
        (Setting::Results, "results"),
        (Setting::ClassNames, "class-names"),
        (Setting::ClassOutput, "class-output"),
        (Setting::Scores, "scores"),
        (Setting::Head, "head"),
        (Setting::Task, "task"),
    ];
    errors::worded(error, &properties)
}

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub batch: BatchSettings,
    /// Whether the element is `syncinfer`. Only that has the model's properties.
    pub runs_model: bool,
    pub model: ModelSettings,
    pub findings: FindingSettings,
    /// The rate of the sets, if it is not the highest input's. It is variable where a pad leads.
    pub framerate: Option<gst::Fraction>,
}

impl Settings {
    /// The options of the model, for a set of these parts.
    pub fn model_options(&self, device: usize, parts: &[SetPart]) -> Result<ModelOptions> {
        let mut options = self.model.options(parts)?;
        options.device = device;

        let batch = &self.batch;
        options.backend = batch.backend;
        options.size = batch.size()?;
        options.mean = batch.mean()?.unwrap_or(options.mean);
        options.std = batch.std()?.unwrap_or(options.std);
        options.fit = batch.fit;
        options.resize = batch.resize;
        options.channels = batch.channels;
        options.data_type = batch.data_type;
        options.order = batch.order;
        options.quantization = batch.quantization()?;
        Ok(options)
    }
}

/// `synctensor`'s own properties. Those that are `None` are left to the cameras or the model.
#[derive(Debug, Clone, Default)]
pub struct BatchSettings {
    // Setting a property cannot fail, so these four stay text until there is a set to refuse.
    size: Option<String>,
    mean: Option<String>,
    std: Option<String>,
    quantize: Option<String>,
    fit: Fit,
    resize: Resize,
    data_type: Option<DataType>,
    order: Option<Order>,
    channels: Channels,
    pub backend: Backend,
}

impl BatchSettings {
    pub fn properties() -> Vec<glib::ParamSpec> {
        vec![
            glib::ParamSpecString::builder("size")
                .blurb(
                    "Each camera's size in the batch, as 640x640 \
                     (default: the first camera's own)",
                )
                .build(),
            glib::ParamSpecString::builder("mean")
                .blurb("Taken from red, green and blue, as 0.485,0.456,0.406")
                .build(),
            glib::ParamSpecString::builder("std")
                .blurb("What they are then divided by")
                .build(),
            glib::ParamSpecString::builder("quantize")
                .blurb("The scale and the zero point that then make integers, as 0.0186,-14")
                .build(),
            glib::ParamSpecEnum::builder::<FitProperty>("fit")
                .blurb("How a picture of another shape goes in")
                .build(),
            glib::ParamSpecEnum::builder::<ResizeProperty>("resize")
                .blurb("As Pillow, or as OpenCV")
                .build(),
            glib::ParamSpecEnum::builder::<DataTypeProperty>("dtype")
                .blurb("The type of the batch's numbers")
                .build(),
            glib::ParamSpecEnum::builder::<OrderProperty>("order")
                .blurb("The order of the batch's axes")
                .build(),
            glib::ParamSpecEnum::builder::<ChannelsProperty>("channels")
                .blurb("Red first, or blue; or one channel, of brightness or of stored values")
                .build(),
            glib::ParamSpecEnum::builder::<BatchBackendProperty>("backend")
                .blurb("What makes the batches")
                .build(),
        ]
    }

    pub fn set(&mut self, property: &glib::ParamSpec, value: &glib::Value) {
        match property.name() {
            "size" => self.size = typed(value),
            "mean" => self.mean = typed(value),
            "std" => self.std = typed(value),
            "quantize" => self.quantize = typed(value),
            "fit" => self.fit = choice(value),
            "resize" => self.resize = choice(value),
            "dtype" => self.data_type = Some(choice(value)),
            "order" => self.order = Some(choice(value)),
            "channels" => self.channels = choice(value),
            "backend" => self.backend = choice(value),
            name => unreachable!("there is no property {name} to set"),
        }
    }

    pub fn get(&self, property: &glib::ParamSpec) -> glib::Value {
        match property.name() {
            "size" => self.size.to_value(),
            "mean" => self.mean.to_value(),
            "std" => self.std.to_value(),
            "quantize" => self.quantize.to_value(),
            "fit" => choice_value(property, self.fit),
            "resize" => choice_value(property, self.resize),
            "dtype" => choice_value(property, self.data_type.unwrap_or_default()),
            "order" => choice_value(property, self.order.unwrap_or_default()),
            "channels" => choice_value(property, self.channels),
            "backend" => choice_value(property, self.backend),
            name => unreachable!("there is no property {name} to get"),
        }
    }

    /// The options for batches that no model takes.
    pub fn batch_options(&self, default_size: Size) -> Result<BatchOptions> {
        let mut options = BatchOptions::new(self.size()?.unwrap_or(default_size));
        options.mean = self.mean()?.unwrap_or(options.mean);
        options.std = self.std()?.unwrap_or(options.std);
        options.fit = self.fit;
        options.resize = self.resize;
        options.channels = self.channels;
        options.data_type = self.data_type.unwrap_or_default();
        options.order = self.order.unwrap_or_default();
        options.quantization = self.quantization()?;
        Ok(options)
    }

    fn size(&self) -> Result<Option<Size>> {
        parse_property("size", self.size.as_deref(), str::parse)
    }

    fn mean(&self) -> Result<Option<[f32; 3]>> {
        parse_property("mean", self.mean.as_deref(), batch::parse_rgb)
    }

    fn quantization(&self) -> Result<Option<Quantization>> {
        parse_property("quantize", self.quantize.as_deref(), str::parse)
    }

    fn std(&self) -> Result<Option<[f32; 3]>> {
        parse_property("std", self.std.as_deref(), batch::parse_rgb)
    }
}

/// Parses a string property if it is set. An error begins with the property's name.
pub fn parse_property<T>(
    name: &str,
    text: Option<&str>,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    text.map(parse).transpose().map_err(|error| {
        let message = format!("{name}: {}", worded(&error));
        Error::new(error.kind(), message).with_source(error)
    })
}
