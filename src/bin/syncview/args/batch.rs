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
    /// Each camera's size in the batch [default: the first camera's own, unless a model says
    /// otherwise]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// How a picture of another shape goes in
    #[arg(long, value_parser = choice::<Fit>(), default_value = "letterbox")]
    fit: Fit,
    /// antialias is as Pillow and torchvision; bilinear is as OpenCV
    #[arg(long, value_parser = choice::<Resize>(), default_value = "antialias")]
    resize: Resize,
    /// Floats run from 0 to 1 before normalising; bytes from 0 to 255 [default: f32, unless a model
    /// says otherwise]
    #[arg(long, value_parser = choice::<DataType>())]
    dtype: Option<DataType>,
    /// Channels before rows and columns, or after [default: nchw, unless a model says otherwise]
    #[arg(long, value_parser = choice::<Order>())]
    order: Option<Order>,
    /// Red first, or blue
    #[arg(long, value_parser = choice::<Channels>(), default_value = "rgb")]
    channels: Channels,
    /// Taken from red, green and blue
    #[arg(
        long,
        value_name = "R,G,B",
        value_parser = parse_rgb,
        default_value = "0,0,0",
        allow_hyphen_values = true
    )]
    mean: [f32; 3],
    /// What they are then divided by
    #[arg(long, value_name = "R,G,B", value_parser = parse_rgb, default_value = "1,1,1")]
    std: [f32; 3],
    /// What makes the batches; auto is CUDA where the frames or the model are on a GPU, or the
    /// frames are HDR, else the CPU
    #[arg(long, value_parser = choice::<Backend>(), default_value = "auto")]
    pub backend: Backend,
}

impl Batching {
    /// The options for batches of this session's cameras.
    pub fn options(&self, session: &Session) -> BatchOptions {
        let first_camera = session.inputs().find_map(|input| input.video.as_ref());
        let own_size = first_camera.map(|video| video.format.display_size());
        // Without a camera no batch is made, so any size will do.
        let size = self.size.or(own_size).unwrap_or(Size::new(1, 1));

        let mut options = BatchOptions::new(size);
        options.data_type = self.dtype.unwrap_or_default();
        options.order = self.order.unwrap_or_default();
        options.fit = self.fit;
        options.resize = self.resize;
        options.channels = self.channels;
        options.mean = self.mean;
        options.std = self.std;
        options
    }

    /// Sets the same for a model, which fills in by itself what the user has left open.
    pub fn for_model(&self, options: &mut ModelOptions) {
        options.size = self.size;
        options.data_type = self.dtype;
        options.order = self.order;
        options.fit = self.fit;
        options.resize = self.resize;
        options.channels = self.channels;
        options.mean = self.mean;
        options.std = self.std;
        options.backend = self.backend;
    }
}
