//! The properties of the batch and of the model.

use gst::glib;
use gst::prelude::*;
use syncview::batch::{self, BatchOptions};
use syncview::infer::ModelOptions;
use syncview::{Error, ErrorKind, Size, cuda};

use crate::pairing::typed;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewFit")]
enum Fit {
    #[default]
    Letterbox,
    Stretch,
    Crop,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewResize")]
enum Resize {
    #[default]
    Antialias,
    Bilinear,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewDataType")]
enum DataType {
    #[default]
    F32,
    F16,
    U8,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewOrder")]
enum Order {
    #[default]
    Nchw,
    Nhwc,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewChannels")]
enum Channels {
    #[default]
    Rgb,
    Bgr,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewBatchBackend")]
enum Backend {
    #[default]
    Auto,
    Cuda,
    Cpu,
}

/// Converts each of these to the library's enumeration of the same name.
macro_rules! same_as_the_librarys {
    ($($module:ident::$name:ident: $($value:ident)*;)*) => {$(
        impl From<$name> for $module::$name {
            fn from(choice: $name) -> Self {
                match choice {
                    $($name::$value => Self::$value),*
                }
            }
        }
    )*};
}

same_as_the_librarys! {
    batch::Fit: Letterbox Stretch Crop;
    batch::Resize: Antialias Bilinear;
    batch::DataType: F32 F16 U8;
    batch::Order: Nchw Nhwc;
    batch::Channels: Rgb Bgr;
    cuda::Backend: Auto Cuda Cpu;
}

#[derive(Debug, Clone, Default)]
pub struct Settings {
    size: Option<String>,
    mean: Option<String>,
    std: Option<String>,
    fit: Fit,
    resize: Resize,
    /// These two are left to a model until they are set.
    dtype: Option<DataType>,
    order: Option<Order>,
    channels: Channels,
    /// Whether the element is `syncinfer`, whose properties the rest are.
    pub infers: bool,
    model: Option<String>,
    pub bind: Option<String>,
    backend: Backend,
    device: u32,
    pub provider: Option<&'static str>,
}

impl Settings {
    pub fn properties() -> Vec<glib::ParamSpec> {
        let text = |name, blurb| glib::ParamSpecString::builder(name).blurb(blurb).build();
        vec![
            text(
                "size",
                "Each camera's size in the batch, as 640x640 (default: the first camera's own)",
            ),
            text(
                "mean",
                "Taken from red, green and blue, as 0.485,0.456,0.406",
            ),
            text("std", "What they are then divided by"),
            glib::ParamSpecEnum::builder::<Fit>("fit")
                .blurb("How a picture of another shape goes in")
                .build(),
            glib::ParamSpecEnum::builder::<Resize>("resize")
                .blurb("As Pillow, or as OpenCV")
                .build(),
            glib::ParamSpecEnum::builder::<DataType>("dtype")
                .blurb("The type of the batch's numbers")
                .build(),
            glib::ParamSpecEnum::builder::<Order>("order")
                .blurb("The order of the batch's axes")
                .build(),
            glib::ParamSpecEnum::builder::<Channels>("channels")
                .blurb("Red first, or blue")
                .build(),
        ]
    }

    pub fn model_properties() -> Vec<glib::ParamSpec> {
        let text = |name, blurb| glib::ParamSpecString::builder(name).blurb(blurb);
        vec![
            text("model", "The ONNX file").build(),
            text(
                "bind",
                "Which pad feeds which of the model's inputs, as 1=imu,2=gps",
            )
            .build(),
            text(
                "provider",
                "ONNX Runtime's provider that runs the model, once it has been loaded",
            )
            .read_only()
            .build(),
            glib::ParamSpecEnum::builder::<Backend>("backend")
                .blurb("What makes the batches")
                .build(),
            glib::ParamSpecUInt::builder("device")
                .blurb("The number of the CUDA device")
                .build(),
        ]
    }

    pub fn set(&mut self, name: &str, value: &glib::Value) {
        match name {
            "size" => self.size = typed(value),
            "mean" => self.mean = typed(value),
            "std" => self.std = typed(value),
            "fit" => self.fit = typed(value),
            "resize" => self.resize = typed(value),
            "dtype" => self.dtype = Some(typed(value)),
            "order" => self.order = Some(typed(value)),
            "model" => self.model = typed(value),
            "bind" => self.bind = typed(value),
            "backend" => self.backend = typed(value),
            "device" => self.device = typed(value),
            _ => self.channels = typed(value),
        }
    }

    pub fn get(&self, name: &str) -> glib::Value {
        match name {
            "size" => self.size.to_value(),
            "mean" => self.mean.to_value(),
            "std" => self.std.to_value(),
            "fit" => self.fit.to_value(),
            "resize" => self.resize.to_value(),
            "dtype" => self.dtype.unwrap_or_default().to_value(),
            "order" => self.order.unwrap_or_default().to_value(),
            "model" => self.model.to_value(),
            "bind" => self.bind.to_value(),
            "backend" => self.backend.to_value(),
            "device" => self.device.to_value(),
            "provider" => self.provider.to_value(),
            _ => self.channels.to_value(),
        }
    }

    /// `own` is the size where none has been set.
    pub fn options(&self, own: Size) -> syncview::Result<BatchOptions> {
        let mut options = BatchOptions::new(self.size.as_deref().map_or(Ok(own), str::parse)?);
        options.mean = self
            .mean
            .as_deref()
            .map_or(Ok(options.mean), batch::parse_rgb)?;
        options.std = self
            .std
            .as_deref()
            .map_or(Ok(options.std), batch::parse_rgb)?;
        (options.fit, options.resize, options.channels) =
            (self.fit.into(), self.resize.into(), self.channels.into());
        (options.data_type, options.order) = (
            self.dtype.unwrap_or_default().into(),
            self.order.unwrap_or_default().into(),
        );
        Ok(options)
    }

    pub fn model_options(&self) -> syncview::Result<ModelOptions> {
        let unset = || {
            Error::new(
                ErrorKind::Usage,
                "there is no model to run; set model=FILE.onnx",
            )
        };
        let (mut options, batch) = (
            ModelOptions::new(self.model.as_ref().ok_or_else(unset)?),
            self.options(Size::default())?,
        );
        (options.size, options.mean, options.std) = (
            self.size.as_ref().map(|_| batch.size),
            batch.mean,
            batch.std,
        );
        (options.fit, options.resize, options.channels) = (batch.fit, batch.resize, batch.channels);
        (options.data_type, options.order) =
            (self.dtype.map(Into::into), self.order.map(Into::into));
        (options.backend, options.device) = (self.backend.into(), self.device as usize);
        Ok(options)
    }
}
