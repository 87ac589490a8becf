//! The properties of the batch.

use gst::glib;
use gst::prelude::*;
use syncview::Size;
use syncview::batch::{self, BatchOptions};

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

/// Converts each of these to the library's enumeration of the same name.
macro_rules! same_as_the_librarys {
    ($($name:ident: $($value:ident)*;)*) => {$(
        impl From<$name> for batch::$name {
            fn from(choice: $name) -> Self {
                match choice {
                    $($name::$value => Self::$value),*
                }
            }
        }
    )*};
}

same_as_the_librarys! {
    Fit: Letterbox Stretch Crop;
    Resize: Antialias Bilinear;
    DataType: F32 F16 U8;
    Order: Nchw Nhwc;
    Channels: Rgb Bgr;
}

#[derive(Debug, Clone, Default)]
pub struct Settings {
    size: Option<String>,
    mean: Option<String>,
    std: Option<String>,
    fit: Fit,
    resize: Resize,
    dtype: DataType,
    order: Order,
    channels: Channels,
}

impl Settings {
    pub fn properties() -> Vec<glib::ParamSpec> {
        let text = |name, blurb| glib::ParamSpecString::builder(name).blurb(blurb).build();
        vec![
            text("size", "Each camera's size in the batch, as 640x640 (default: the first camera's own)"),
            text("mean", "Taken from red, green and blue, as 0.485,0.456,0.406"),
            text("std", "What they are then divided by"),
            glib::ParamSpecEnum::builder::<Fit>("fit").blurb("How a picture of another shape goes in").build(),
            glib::ParamSpecEnum::builder::<Resize>("resize").blurb("As Pillow, or as OpenCV").build(),
            glib::ParamSpecEnum::builder::<DataType>("dtype").blurb("The type of the batch's numbers").build(),
            glib::ParamSpecEnum::builder::<Order>("order").blurb("The order of the batch's axes").build(),
            glib::ParamSpecEnum::builder::<Channels>("channels").blurb("Red first, or blue").build(),
        ]
    }

    pub fn set(&mut self, name: &str, value: &glib::Value) {
        match name {
            "size" => self.size = typed(value),
            "mean" => self.mean = typed(value),
            "std" => self.std = typed(value),
            "fit" => self.fit = typed(value),
            "resize" => self.resize = typed(value),
            "dtype" => self.dtype = typed(value),
            "order" => self.order = typed(value),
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
            "dtype" => self.dtype.to_value(),
            "order" => self.order.to_value(),
            _ => self.channels.to_value(),
        }
    }

    /// `own` is the size where none has been set.
    pub fn options(&self, own: Size) -> syncview::Result<BatchOptions> {
        let mut options = BatchOptions::new(self.size.as_deref().map_or(Ok(own), str::parse)?);
        options.mean = self.mean.as_deref().map_or(Ok(options.mean), batch::parse_rgb)?;
        options.std = self.std.as_deref().map_or(Ok(options.std), batch::parse_rgb)?;
        (options.fit, options.resize, options.data_type) = (self.fit.into(), self.resize.into(), self.dtype.into());
        (options.order, options.channels) = (self.order.into(), self.channels.into());
        Ok(options)
    }
}
