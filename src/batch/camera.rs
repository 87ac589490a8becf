//! Settings that one camera can have for itself.

use super::{BatchOptions, Channels, DataType, Fit, Quantization};
use crate::Size;
use crate::frame::PixelFormat;

/// What one camera's batches have otherwise than the rest. Each field is as in [`BatchOptions`].
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct CameraOptions {
    /// Its pictures' size in the batch.
    pub size: Option<Size>,
    /// How a picture of another shape goes in.
    pub fit: Option<Fit>,
    /// The type of the numbers.
    pub data_type: Option<DataType>,
    /// The channels, and their order.
    pub channels: Option<Channels>,
    /// What is subtracted.
    pub mean: Option<[f32; 3]>,
    /// What the values are then divided by.
    pub std: Option<[f32; 3]>,
    /// How they then become integers.
    pub quantization: Option<Quantization>,
}

impl CameraOptions {
    /// The options for a camera that has these of its own, and pictures of this format.
    ///
    /// A [depth picture](PixelFormat::is_depth) as `u16` is [`Channels::Depth`], unless it is asked
    /// for as grey. Depth beside colour takes only the size, the fit and the order from `shared`,
    /// since the rest is meant for values from 0 to 1. By default it has the type that it was
    /// stored in.
    pub fn over(&self, shared: BatchOptions, pixels: PixelFormat) -> BatchOptions {
        let is_16_bit = self.data_type.unwrap_or(shared.data_type) == DataType::U16;
        let channels = match self.channels {
            Some(channels) => channels,
            None if is_16_bit && pixels.is_depth() && shared.channels != Channels::Gray => {
                Channels::Depth
            }
            None => shared.channels,
        };

        let mut base = shared;
        if channels == Channels::Depth && shared.channels != Channels::Depth {
            let is_normalised = self.mean.is_some() || self.std.is_some();
            let needs_floats = pixels.is_float_depth() || is_normalised;
            base = BatchOptions {
                fit: shared.fit,
                order: shared.order,
                data_type: if needs_floats {
                    DataType::F32
                } else {
                    DataType::U16
                },
                ..BatchOptions::new(shared.size)
            };
        }

        BatchOptions {
            size: self.size.unwrap_or(base.size),
            fit: self.fit.unwrap_or(base.fit),
            data_type: self.data_type.unwrap_or(base.data_type),
            channels,
            mean: self.mean.unwrap_or(base.mean),
            std: self.std.unwrap_or(base.std),
            quantization: self.quantization.or(base.quantization),
            ..base
        }
    }
}
