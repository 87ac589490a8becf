//! The options of batches.

use clap::Args;
use syncview::batch::{BatchOptions, Channels, DataType, Fit, Order, Resize, parse_rgb};
use syncview::cuda::Backend;
use syncview::infer::ModelOptions;
use syncview::{Session, Size};

use crate::names::choice;

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Batches")]
pub struct Batching {
    /// Each camera's size in the batch [default: the first camera's own, unless a model says otherwise]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// How a picture of another shape goes in
    #[arg(long, value_parser = choice::<Fit>(), default_value = "letterbox")]
    fit: Fit,
    /// antialias is as Pillow and torchvision; bilinear is as OpenCV
    #[arg(long, value_parser = choice::<Resize>(), default_value = "antialias")]
    resize: Resize,
    /// Floats run from 0 to 1 before normalising; bytes from 0 to 255 [default: f32, unless a model says otherwise]
    #[arg(long, value_parser = choice::<DataType>())]
    dtype: Option<DataType>,
    /// Channels before rows and columns, or after [default: nchw, unless a model says otherwise]
    #[arg(long, value_parser = choice::<Order>())]
    order: Option<Order>,
    /// Red first, or blue
    #[arg(long, value_parser = choice::<Channels>(), default_value = "rgb")]
    channels: Channels,
    /// Taken from red, green and blue
    #[arg(long, value_name = "R,G,B", value_parser = parse_rgb, default_value = "0,0,0", allow_hyphen_values = true)]
    mean: [f32; 3],
    /// What they are then divided by
    #[arg(long, value_name = "R,G,B", value_parser = parse_rgb, default_value = "1,1,1")]
    std: [f32; 3],
    /// What makes the batches; auto is CUDA where that works, else the CPU
    #[arg(long, value_parser = choice::<Backend>(), default_value = "auto")]
    pub backend: Backend,
    /// The CUDA device, among those that CUDA_VISIBLE_DEVICES shows [default: 0]
    #[arg(long, value_name = "N")]
    pub device: Option<usize>,
}

impl Batching {
    pub fn options(&self, session: &Session) -> BatchOptions {
        let own = session
            .inputs()
            .find_map(|input| Some(input.video.as_ref()?.format.display_size()));
        let mut options = BatchOptions::new(self.size.or(own).unwrap_or(Size::new(1, 1)));
        (options.data_type, options.order) = (
            self.dtype.unwrap_or_default(),
            self.order.unwrap_or_default(),
        );
        (options.fit, options.resize, options.channels) = (self.fit, self.resize, self.channels);
        (options.mean, options.std) = (self.mean, self.std);
        options
    }

    pub fn for_model(&self, options: &mut ModelOptions) {
        (options.size, options.data_type, options.order) = (self.size, self.dtype, self.order);
        (options.fit, options.resize, options.channels) = (self.fit, self.resize, self.channels);
        (options.mean, options.std) = (self.mean, self.std);
        (options.backend, options.device) = (self.backend, self.device.unwrap_or(0));
    }
}
