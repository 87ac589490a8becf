//! The options of batches.

use std::collections::BTreeMap;

use clap::Args;
use syncview::batch::{
    BatchOptions, CameraOptions, Channels, DataType, Fit, Order, Quantization, Resize, parse_rgb,
};
use syncview::cuda::Backend;
use syncview::frame::PixelFormat;
use syncview::infer::ModelOptions;
use syncview::output::ArrayOptions;
use syncview::{InputInfo, Result, Session, Size, Steps};

use super::inputs::numbered;
use super::per_camera::{PerCamera, per_camera, shared};
use crate::names::choice;
use crate::usage;

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Batches")]
pub struct Batching {
    /// Each camera's size in the batch, or with N= that of camera N [default: the first camera's
    /// own, unless a model says otherwise]
    #[arg(long, value_name = "[N=]WxH", value_parser = per_camera(str::parse::<Size>))]
    size: Vec<PerCamera<Size>>,
    /// How a picture of another shape goes in
    #[arg(long, value_name = "[N=]FIT", default_value = "letterbox")]
    #[arg(value_parser = per_camera(choice::<Fit>()))]
    fit: Vec<PerCamera<Fit>>,
    /// antialias is as Pillow and torchvision; bilinear is as OpenCV
    #[arg(long, value_parser = choice::<Resize>(), default_value = "antialias")]
    resize: Resize,
    /// Floats run from 0 to 1 before normalising, and integers over their whole range [default:
    /// f32, unless a model says otherwise]
    #[arg(long, value_name = "[N=]DTYPE", value_parser = per_camera(choice::<DataType>()))]
    dtype: Vec<PerCamera<DataType>>,
    /// Channels before rows and columns, or after [default: nchw, unless a model says otherwise]
    #[arg(long, value_parser = choice::<Order>())]
    order: Option<Order>,
    /// Red first, or blue; or one channel, of brightness or of a depth camera's stored values
    #[arg(long, value_name = "[N=]CHANNELS", default_value = "rgb")]
    #[arg(value_parser = per_camera(choice::<Channels>()))]
    channels: Vec<PerCamera<Channels>>,
    /// Taken from red, green and blue
    #[arg(long, value_name = "[N=]R,G,B", value_parser = per_camera(parse_rgb))]
    #[arg(default_value = "0,0,0", allow_hyphen_values = true)]
    mean: Vec<PerCamera<[f32; 3]>>,
    /// What they are then divided by
    #[arg(long, value_name = "[N=]R,G,B", value_parser = per_camera(parse_rgb))]
    #[arg(default_value = "1,1,1")]
    std: Vec<PerCamera<[f32; 3]>>,
    /// Makes integers of the normalised values, by dividing by SCALE and adding ZERO
    #[arg(long, value_name = "[N=]SCALE,ZERO")]
    #[arg(value_parser = per_camera(str::parse::<Quantization>))]
    quantize: Vec<PerCamera<Quantization>>,
    /// Gives input N an axis of time, with its samples in these sets, counted from the current one:
    /// -4,-2,0 or 0..16, which leaves out its end
    #[arg(long, value_name = "N=STEPS", value_parser = numbered::<Steps>)]
    steps: Vec<(usize, Steps)>,
    /// What makes the batches; auto is CUDA where the frames or the model are on a GPU, or the
    /// frames are HDR, else the CPU
    #[arg(long, value_parser = choice::<Backend>(), default_value = "auto")]
    pub backend: Backend,
}

impl Batching {
    /// Each input's steps. Fails if one is given them twice.
    pub fn steps(&self) -> Result<BTreeMap<usize, Steps>> {
        let mut all = BTreeMap::new();
        for (input, steps) in &self.steps {
            if all.insert(*input, steps.clone()).is_some() {
                return Err(usage(format!(
                    "--steps is given twice for input {input}; keep one"
                )));
            }
        }
        Ok(all)
    }

    /// What the cameras that are named by number have of their own. Fails if one is given an option
    /// twice.
    pub fn cameras(&self) -> Result<BTreeMap<usize, CameraOptions>> {
        let mut all = BTreeMap::new();
        give(&mut all, "--size", &self.size, |it| &mut it.size)?;
        give(&mut all, "--fit", &self.fit, |it| &mut it.fit)?;
        give(&mut all, "--dtype", &self.dtype, |it| &mut it.data_type)?;
        give(&mut all, "--channels", &self.channels, |it| {
            &mut it.channels
        })?;
        give(&mut all, "--mean", &self.mean, |it| &mut it.mean)?;
        give(&mut all, "--std", &self.std, |it| &mut it.std)?;
        give(&mut all, "--quantize", &self.quantize, |it| {
            &mut it.quantization
        })?;
        Ok(all)
    }

    /// The arrays for a session, some of whose inputs have these options and steps.
    pub fn arrays(
        &self,
        session: &Session,
        cameras: &BTreeMap<usize, CameraOptions>,
        steps: BTreeMap<usize, Steps>,
    ) -> ArrayOptions {
        let mut own_arrays = BTreeMap::new();
        let mut sharers = Vec::new();
        for (input, info) in session.inputs().enumerate() {
            let Some(video) = &info.video else { continue };
            if cameras.contains_key(&input) || steps.contains_key(&input) {
                let own = cameras.get(&input).copied().unwrap_or_default();
                let shared = self.shared_options(video.format.display_size());
                own_arrays.insert(input, own.over(shared, video.format.pixels));
            } else {
                sharers.push(video.format);
            }
        }

        // Without a camera no batch is made, so any size will do.
        let first_size = sharers.first().map(|format| format.display_size());
        let shared = self.shared_options(first_size.unwrap_or(Size::new(1, 1)));
        // One array is depth only if all its cameras are.
        let formats = sharers.iter().map(|format| format.pixels);
        let pixels = formats.min_by_key(|pixels| pixels.is_depth());
        let batch = CameraOptions::default().over(shared, pixels.unwrap_or(PixelFormat::I420));

        for (input, info) in session.inputs().enumerate() {
            warn_of_lost_depth(input, info, own_arrays.get(&input).unwrap_or(&batch));
        }

        let mut options = ArrayOptions::new(batch);
        // Inputs that are no cameras stay in the list, for the library to refuse.
        options.cameras = cameras.keys().map(|&input| (input, batch)).collect();
        options.cameras.extend(own_arrays);
        options.steps = steps;
        options
    }

    /// What is given for all cameras.
    fn shared_options(&self, default_size: Size) -> BatchOptions {
        let mut options = BatchOptions::new(shared(&self.size).unwrap_or(default_size));
        options.data_type = shared(&self.dtype).unwrap_or_default();
        options.order = self.order.unwrap_or_default();
        options.fit = shared(&self.fit).unwrap_or_default();
        options.resize = self.resize;
        options.channels = shared(&self.channels).unwrap_or_default();
        options.mean = shared(&self.mean).unwrap_or(options.mean);
        options.std = shared(&self.std).unwrap_or(options.std);
        options.quantization = shared(&self.quantize);
        options
    }

    /// Sets the same for a model, which fills in by itself what the user has left open.
    pub fn for_model(&self, options: &mut ModelOptions) -> Result<()> {
        options.size = shared(&self.size);
        options.data_type = shared(&self.dtype);
        options.order = self.order;
        options.fit = shared(&self.fit).unwrap_or_default();
        options.resize = self.resize;
        options.channels = shared(&self.channels).unwrap_or_default();
        options.mean = shared(&self.mean).unwrap_or(options.mean);
        options.std = shared(&self.std).unwrap_or(options.std);
        options.quantization = shared(&self.quantize);
        options.backend = self.backend;
        options.cameras = self.cameras()?;
        options.steps = self.steps()?;
        Ok(())
    }
}

/// Warns if an input is depth, and batches with these options cannot hold its values.
fn warn_of_lost_depth(input: usize, info: &InputInfo, options: &BatchOptions) {
    let pixels = match &info.video {
        Some(video) if options.channels != Channels::Depth => video.format.pixels,
        _ => return,
    };
    let loss = if pixels.is_float_depth() {
        "are clipped to between 0 and 1"
    } else if pixels.is_depth() && options.data_type.bytes() == 1 {
        "are cut to 8 bits"
    } else {
        return;
    };
    log::warn!(
        "{} is depth, whose values {loss}; --channels {input}=depth keeps them",
        info.path.display()
    );
}

/// Puts each of an option's values that names a camera into that camera's `field`.
fn give<T: Copy>(
    cameras: &mut BTreeMap<usize, CameraOptions>,
    option: &str,
    values: &[PerCamera<T>],
    field: fn(&mut CameraOptions) -> &mut Option<T>,
) -> Result<()> {
    for given in values {
        let Some(input) = given.input else { continue };
        let own = field(cameras.entry(input).or_default());
        if own.replace(given.value).is_some() {
            return Err(usage(format!(
                "{option} is given twice for input {input}; keep one"
            )));
        }
    }
    Ok(())
}
