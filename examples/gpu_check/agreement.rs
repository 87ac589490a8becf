//! The kernel and the shaders beside the CPU back end.

use syncview::batch::{Batch, BatchOptions, Batcher, Channels, DataType, Fit, Order, Resize};
use syncview::cuda::{Device, DeviceBatcher};
use syncview::frame::{Picture, PixelFormat, Primaries, VideoFormat, VideoFrame};
use syncview::render::{Backend, Layer, Renderer, Scene};
use syncview::{Rect, Result, Size};

use crate::frames::{LAYOUTS, frame};

/// Shrunk and enlarged by odd ratios, halved, kept, and down to one pixel.
const SIZES: [Size; 5] = [
    Size::new(37, 29),
    Size::new(141, 90),
    Size::new(47, 31),
    Size::new(94, 62),
    Size::new(1, 1),
];

/// Differences in 255ths.
#[derive(Debug, Default)]
pub struct Worst {
    pub pictures: usize,
    /// The largest, where no light is converted.
    pub plain: f32,
    /// The sum of squares and the count, where it is. The CPU converts it through tables, and at the edge of the gamut
    /// the output's steep curve turns one step of those into many levels, so the largest says little.
    mapped: (f64, f64),
}

impl Worst {
    fn note(&mut self, frame: Option<&VideoFrame>, differences: impl Iterator<Item = f32>) {
        let differences = differences.map(|it| if it.is_nan() { f32::INFINITY } else { it.abs() });
        match frame.is_some_and(|frame| frame.format().color.primaries != Primaries::Bt709) {
            true => {
                self.mapped = differences.fold(self.mapped, |(sum, n), it| {
                    (sum + f64::from(it * it), n + 1.0)
                })
            }
            false => self.plain = differences.fold(self.plain, f32::max),
        }
        self.pictures += 1;
    }

    /// The root mean square where light is converted.
    pub fn mapped(&self) -> f32 {
        (self.mapped.0 / self.mapped.1.max(1.0)).sqrt() as f32
    }
}

/// A frame in each format, and one of another size.
fn frames(round: usize) -> Vec<VideoFrame> {
    let all = LAYOUTS
        .iter()
        .enumerate()
        .map(|(n, layout)| frame(layout, Size::new(94, 62), round * (n + 1)));
    all.chain([frame(
        &LAYOUTS[round % LAYOUTS.len()],
        Size::new(1 + 50 * (round % 7) as u32, 33),
        round,
    )])
    .collect()
}

/// A batch's numbers in 255ths of the range from black to white.
fn levels(batch: &Batch, options: &BatchOptions) -> Vec<f32> {
    let floats = batch
        .as_f32()
        .map(|it| it.to_owned())
        .or(batch.as_f16().map(|it| it.mapv(f32::from)));
    let scale = 255.0 * options.std.into_iter().fold(1.0, f32::min);
    floats.map_or_else(
        || batch.bytes().iter().map(|&byte| byte.into()).collect(),
        |it| it.iter().map(|n| n * scale).collect(),
    )
}

/// Every format, type, order, fit and filter, with cameras that change, are held and go missing between fills.
pub fn kernel(device: &Device, rounds: usize) -> Result<Worst> {
    let mut worst = Worst::default();
    for round in 0..rounds {
        let mut options = BatchOptions::new(SIZES[round % 5]);
        options.data_type = [DataType::F32, DataType::F16, DataType::U8][round % 3];
        options.order = [Order::Nchw, Order::Nhwc][round % 2];
        options.channels = [Channels::Rgb, Channels::Bgr][round / 2 % 2];
        options.fit = [Fit::Stretch, Fit::Letterbox, Fit::Crop][(round + round / 3) % 3];
        options.resize = [Resize::Antialias, Resize::Bilinear][round / 4 % 2];
        if options.data_type != DataType::U8 && round > 0 {
            (options.mean, options.std) = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]);
        }
        let (first, later) = (frames(round), frames(round + 1));
        let cameras = first.len();
        let turn = |turn: usize| {
            (0..cameras)
                .map(|n| [Some(&first[n]), Some(&later[n]), None][turn * n / 2 % 3])
                .collect()
        };
        let turns: [Vec<_>; 4] = [0, 1, 2, 3].map(turn);

        // All fills are queued before any is read, so that each reuses memory while those before are under way.
        let (mut batcher, mut batches) = (DeviceBatcher::new(device, options)?, Vec::new());
        for frames in &turns {
            batches.push(batcher.batch(cameras)?);
            batches
                .last_mut()
                .into_iter()
                .try_for_each(|batch| batcher.fill(batch, frames.iter().copied()))?;
        }
        let mut cpu = Batcher::new(options)?;
        let (mut expected, mut got) = (cpu.batch(cameras)?, cpu.batch(cameras)?);
        for (frames, batch) in turns.iter().zip(&batches) {
            cpu.fill(&mut expected, frames.iter().copied())
                .and_then(|()| batch.download(&mut got))?;
            let [expected, got] = [&expected, &got].map(|batch| levels(batch, &options));
            let each = got.len() / cameras;
            for (frame, (got, expected)) in frames
                .iter()
                .zip(got.chunks(each).zip(expected.chunks(each)))
            {
                worst.note(
                    *frame,
                    got.iter()
                        .zip(expected)
                        .map(|(got, expected)| got - expected),
                );
            }
        }
    }
    Ok(worst)
}

/// Every format onto every kind of canvas.
pub fn shaders(gpu: &mut Renderer, rounds: usize) -> Result<Worst> {
    let (mut cpu, mut worst) = (Renderer::new(Backend::Cpu)?, Worst::default());
    for round in 0..rounds {
        let (size, pixels) = (
            SIZES[round % 5],
            [PixelFormat::I420, PixelFormat::BGRA, PixelFormat::NV12][round % 3],
        );
        let mut pictures = [
            Picture::new(VideoFormat::new(size, pixels))?,
            Picture::new(VideoFormat::new(size, pixels))?,
        ];
        for frame in frames(round) {
            let mut scene = Scene::default();
            scene
                .layers
                .push(Layer::new(frame.clone(), Rect::from(size)));
            cpu.render(scene.clone(), &mut pictures[0].canvas())?;
            gpu.render(scene, &mut pictures[1].canvas())?;
            let pairs = pictures[0].data().iter().zip(pictures[1].data());
            worst.note(
                Some(&frame),
                pairs.map(|(expected, got)| expected.abs_diff(*got).into()),
            );
        }
    }
    Ok(worst)
}
