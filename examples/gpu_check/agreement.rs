//! The kernel and the shaders beside the CPU back end. All differences are in 255ths.

use syncview::batch::{Batch, BatchOptions, Batcher, Channels, DataType, Fit, Order, Resize};
use syncview::cuda::DeviceBatcher;
use syncview::frame::{Picture, PixelFormat, Primaries, VideoFormat, VideoFrame};
use syncview::render::{Backend, Layer, Renderer, Scene};
use syncview::{Rect, Size};

use crate::frames::{self, FORMATS, cycle};
use crate::options::{Options, Part};
use crate::report::{Row, Verdict};
use crate::{Result, machine};

const FRAME_SIZE: Size = Size::new(94, 62);
/// Shrunk and enlarged by odd ratios, halved, kept, and down to one pixel.
const OUTPUT_SIZES: [Size; 5] = [
    Size::new(37, 29),
    Size::new(141, 90),
    Size::new(47, 31),
    FRAME_SIZE,
    Size::new(1, 1),
];
/// The fills that are queued before any is read. That reuses each of the batcher's buffers.
const QUEUED_FILLS: usize = 4;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub largest: f32,
    converted_rms: f32,
}

pub const KERNEL_LIMITS: Limits = Limits {
    largest: 1.0,
    converted_rms: 0.5,
};
pub const SHADER_LIMITS: Limits = Limits {
    largest: 4.0,
    converted_rms: 0.5,
};

/// A NaN counts as infinite, since `max` would pass over it.
pub fn size_of_difference(difference: f32) -> f32 {
    if difference.is_nan() {
        f32::INFINITY
    } else {
        difference.abs()
    }
}

/// How far the pictures so far are from the CPU's.
///
/// HDR and wide gamuts are converted to SDR, which the CPU does through tables. At the edge of the
/// gamut, the output's steep curve turns one step of those into many levels. So for such pictures
/// the largest difference says little, and the root mean square is taken.
#[derive(Debug, Default)]
struct Differences {
    pictures: usize,
    largest: f32,
    converted_squares: f64,
    converted_count: f64,
}

impl Differences {
    fn add(&mut self, frame: Option<&VideoFrame>, differences: impl Iterator<Item = f32>) {
        let is_converted = frame.is_some_and(|it| it.format().color.primaries != Primaries::Bt709);
        for size in differences.map(size_of_difference) {
            if is_converted {
                self.converted_squares += f64::from(size * size);
                self.converted_count += 1.0;
            } else {
                self.largest = self.largest.max(size);
            }
        }
        self.pictures += 1;
    }

    fn judge(&self, limits: Limits) -> (Verdict, String) {
        let rms = (self.converted_squares / self.converted_count.max(1.0)).sqrt() as f32;
        let details = format!(
            "{} pictures differ from the CPU's by at most {:.2}/255 (limit {}); \
             HDR and wide gamuts by {rms:.2}/255 RMS (limit {})",
            self.pictures, self.largest, limits.largest, limits.converted_rms
        );
        let is_right = self.largest <= limits.largest && rms <= limits.converted_rms;
        (Verdict::of_check(is_right), details)
    }
}

/// A frame in each format, and one of another size.
fn frames_of_round(round: usize) -> Vec<VideoFrame> {
    let mut all = Vec::new();
    for (place, format) in FORMATS.iter().enumerate() {
        all.push(frames::make(format, FRAME_SIZE, round * (place + 1)));
    }
    let other_size = Size::new(1 + 50 * (round % 7) as u32, 33);
    all.push(frames::make(&cycle(&FORMATS, round), other_size, round));
    all
}

/// Each option changes with its own period, so that the rounds go through their combinations.
fn options_of_round(round: usize) -> BatchOptions {
    let mut options = BatchOptions::new(cycle(&OUTPUT_SIZES, round));
    options.data_type = cycle(&[DataType::F32, DataType::F16, DataType::U8], round);
    options.order = cycle(&[Order::Nchw, Order::Nhwc], round);
    options.channels = cycle(&[Channels::Rgb, Channels::Bgr], round / 2);
    options.fit = cycle(
        &[Fit::Stretch, Fit::Letterbox, Fit::Crop],
        round + round / 3,
    );
    options.resize = cycle(&[Resize::Antialias, Resize::Bilinear], round / 4);
    if options.data_type != DataType::U8 && round > 0 {
        options.mean = [0.485, 0.456, 0.406];
        options.std = [0.229, 0.224, 0.225];
    }
    options
}

/// A batch's numbers in 255ths of the range from black to white.
fn levels(batch: &Batch, options: &BatchOptions) -> Vec<f32> {
    // Normalising has divided by `std`.
    let scale = 255.0 * options.std.into_iter().fold(1.0, f32::min);
    if let Some(floats) = batch.as_f32() {
        floats.iter().map(|value| value * scale).collect()
    } else if let Some(halves) = batch.as_f16() {
        halves.iter().map(|value| value.to_f32() * scale).collect()
    } else {
        batch.bytes().iter().copied().map(f32::from).collect()
    }
}

/// Every format, type, order, fit and filter, with cameras that change, are held and go missing
/// between fills.
pub fn kernel(check: &Options) -> Result<()> {
    let device = &machine::cuda(check)?;
    let mut differences = Differences::default();
    for round in check.turns(check.rounds.get().into()) {
        let options = options_of_round(round);
        let first = frames_of_round(round);
        let later = frames_of_round(round + 1);
        let cameras = first.len();
        let set_of_fill = |fill: usize| -> Vec<Option<&VideoFrame>> {
            let choose = |n: usize| cycle(&[Some(&first[n]), Some(&later[n]), None], fill * n / 2);
            (0..cameras).map(choose).collect()
        };

        let mut batcher = DeviceBatcher::new(device, options)?;
        let mut batches = Vec::new();
        for fill in 0..QUEUED_FILLS {
            let mut batch = batcher.batch(cameras)?;
            batcher.fill(&mut batch, set_of_fill(fill))?;
            batches.push(batch);
        }

        let mut cpu = Batcher::new(options)?;
        let mut on_host = cpu.batch(cameras)?;
        for (fill, batch) in batches.iter().enumerate() {
            let set = set_of_fill(fill);
            batch.download(&mut on_host)?;
            let got = levels(&on_host, &options);
            cpu.fill(&mut on_host, set.iter().copied())?;
            let expected = levels(&on_host, &options);

            let per_camera = got.len() / cameras;
            for (camera, frame) in set.into_iter().enumerate() {
                let places = camera * per_camera..(camera + 1) * per_camera;
                differences.add(frame, places.map(|place| got[place] - expected[place]));
            }
        }
    }
    let (verdict, details) = differences.judge(KERNEL_LIMITS);
    Row::new(Part::Cuda.subject(), verdict, details).print();
    Ok(())
}

/// Every format onto every kind of canvas.
pub fn shaders(check: &Options) -> Result<()> {
    let mut gpu = machine::vulkan(check)?;
    let mut cpu = Renderer::new(Backend::Cpu)?;
    let mut differences = Differences::default();
    for round in check.turns(check.rounds.get().into()) {
        let size = cycle(&OUTPUT_SIZES, round);
        let pixels = cycle(
            &[PixelFormat::I420, PixelFormat::BGRA, PixelFormat::NV12],
            round,
        );
        let mut expected = Picture::new(VideoFormat::new(size, pixels))?;
        let mut got = Picture::new(VideoFormat::new(size, pixels))?;

        for frame in frames_of_round(round) {
            let mut scene = Scene::default();
            scene
                .layers
                .push(Layer::new(frame.clone(), Rect::from(size)));
            cpu.render(scene.clone(), &mut expected.canvas())?;
            gpu.render(scene, &mut got.canvas())?;
            let pairs = expected.data().iter().zip(got.data());
            differences.add(Some(&frame), pairs.map(|(a, b)| a.abs_diff(*b).into()));
        }
    }
    let (verdict, details) = differences.judge(SHADER_LIMITS);
    let verdict = machine::verdict_on_card(verdict, &gpu);
    let details = format!("on the {}, {details}", gpu.describe());
    Row::new(Part::Shaders.subject(), verdict, details).print();
    Ok(())
}
