//! The options of batches.

use clap::Args;
use syncview::batch::{BatchOptions, Channels, DataType, Fit, Order, Resize, parse_rgb};
use syncview::{Session, Size};

use crate::names::Named;

#[derive(Debug, Args)]
#[command(next_help_heading = "Batches")]
pub struct Batching {
    /// Each camera's size in the batch [default: the first camera's own]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// How a picture of another shape goes in
    #[arg(long, value_parser = Fit::parser(), default_value = "letterbox")]
    fit: Fit,
    /// antialias is as Pillow and torchvision; bilinear is as OpenCV
    #[arg(long, value_parser = Resize::parser(), default_value = "antialias")]
    resize: Resize,
    /// Floats run from 0 to 1 before normalising; bytes from 0 to 255
    #[arg(long, value_parser = DataType::parser(), default_value = "f32")]
    dtype: DataType,
    /// Channels before rows and columns, or after
    #[arg(long, value_parser = Order::parser(), default_value = "nchw")]
    order: Order,
    /// Red first, or blue
    #[arg(long, value_parser = Channels::parser(), default_value = "rgb")]
    channels: Channels,
    /// Taken from red, green and blue
    #[arg(long, value_name = "R,G,B", value_parser = parse_rgb, default_value = "0,0,0", allow_hyphen_values = true)]
    mean: [f32; 3],
    /// What they are then divided by
    #[arg(long, value_name = "R,G,B", value_parser = parse_rgb, default_value = "1,1,1")]
    std: [f32; 3],
    /// What makes the batches; both mean the CPU
    #[arg(long, value_parser = ["auto", "cpu"], default_value = "auto")]
    backend: String,
}

impl Batching {
    pub fn options(&self, session: &Session) -> BatchOptions {
        let own = session.inputs().find_map(|input| Some(input.video.as_ref()?.format.display_size()));
        let mut options = BatchOptions::new(self.size.or(own).unwrap_or(Size::new(1, 1)));
        (options.fit, options.resize, options.data_type) = (self.fit, self.resize, self.dtype);
        (options.order, options.channels, options.mean, options.std) = (self.order, self.channels, self.mean, self.std);
        options
    }
}
