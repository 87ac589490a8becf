//! The speed of the kernel and the shaders for NV12 frames of 1080p, beside a plain copy on the
//! device, the CPU back end and PyTorch.

use std::process::Command;
use std::time::Instant;

use cudarc::driver::{CudaContext, DevicePtr};
use syncview::Size;
use syncview::batch::{BatchOptions, Batcher, Fit};
use syncview::cuda::{Device, DeviceBatcher, DeviceCanvas};
use syncview::frame::{DevicePlane, Picture, PixelFormat, VideoFormat, VideoFrame};
use syncview::layout::{Layout, View};
use syncview::render::{Backend, Layer, Renderer, Scene};

use crate::options::Options;
use crate::report::{self, Absent, Row, Verdict, with_inputs};
use crate::{Result, frames, machine, process};

pub const FULL_HD: Size = Size::new(1920, 1080);
const FRAME_BYTES: usize = 1920 * 1080 * 3 / 2;
/// The share of a plain copy's bandwidth that the kernel and the shaders should reach.
const TARGET_SHARE: f64 = 0.7;
/// A copy that is to measure memory must be far larger than the cache, as many inputs are.
const COPY_BYTES_AN_INPUT: usize = 8 << 20;

/// The steps before measuring, in which buffers are made and shaders compiled.
const WARM_UP_STEPS: usize = 2;
const BURSTS: usize = 5;
/// Long enough that the wait at a burst's end counts for little.
const BURST_MILLIS: f64 = 50.0;

/// preprocess.py does the same.
pub fn batch_options() -> BatchOptions {
    let mut options = BatchOptions::new(Size::new(640, 640));
    options.fit = Fit::Stretch;
    options.mean = [0.485, 0.456, 0.406];
    options.std = [0.229, 0.224, 0.225];
    options
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// The time of a step that only queues its work: the median over bursts that end with `wait`.
///
/// The step is told which of two sets to take, in turn, so that its frames are new each time.
fn queued_millis(
    mut step: impl FnMut(usize) -> Result<()>,
    wait: impl Fn() -> Result<()>,
) -> Result<f64> {
    let mut turn = 0;
    let mut burst = |steps: usize| -> Result<f64> {
        let start = Instant::now();
        for _ in 0..steps {
            step(turn % 2)?;
            turn += 1;
        }
        wait()?;
        Ok(start.elapsed().as_secs_f64() * 1e3 / steps as f64)
    };

    burst(WARM_UP_STEPS)?;
    let steps = (BURST_MILLIS / burst(1)?).ceil() as usize;
    let times = (0..BURSTS).map(|_| burst(steps));
    Ok(median(times.collect::<Result<_>>()?))
}

/// The same for a step that finishes its work.
fn millis(step: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    queued_millis(step, || Ok(()))
}

fn gigabytes_a_second(bytes: usize, millis: f64) -> f64 {
    bytes as f64 / millis / 1e6
}

type TwoSets = [Vec<VideoFrame>; 2];

fn sets_on_host(inputs: usize) -> TwoSets {
    let frame = |_| frames::make(&frames::NV12, FULL_HD, 0);
    std::array::from_fn(|_| (0..inputs).map(frame).collect())
}

fn uploaded(sets: &TwoSets, device: &Device) -> Result<TwoSets> {
    let upload = |set: &[VideoFrame]| -> syncview::Result<_> {
        set.iter().map(|frame| device.upload(frame)).collect()
    };
    Ok([upload(&sets[0])?, upload(&sets[1])?])
}

/// What the device's memory can do, to judge the other figures by.
struct PlainCopy {
    /// In GB/s, counting the bytes that are read and those that are written.
    bandwidth: f64,
    /// The number of inputs that the target is for.
    inputs: usize,
}

impl PlainCopy {
    /// Measures it, and prints its row.
    fn measure(device: &Device, options: &Options) -> Result<Self> {
        let inputs = options.most_inputs();
        let bytes = inputs * COPY_BYTES_AN_INPUT;
        let stream = CudaContext::new(device.number())?.new_stream()?;
        // Some cards compress memory that is all alike.
        let noise: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..))
            .take(bytes)
            .collect();
        let source = stream.clone_htod(&noise)?;
        let mut destination = stream.alloc_zeros::<u8>(bytes)?;

        let millis = queued_millis(
            |_| Ok(stream.memcpy_dtod(&source, &mut destination)?),
            || Ok(stream.synchronize()?),
        )?;
        let bandwidth = gigabytes_a_second(2 * bytes, millis);
        let details = format!("{} MiB in {millis:.3} ms: {bandwidth:.1} GB/s", bytes >> 20);
        Row::new("A plain copy on the device", Verdict::None, details).print();
        Ok(Self { bandwidth, inputs })
    }

    /// The share of its bandwidth that work reaches which reads this many frames and writes this
    /// many bytes, and the figures in words.
    fn beside(&self, inputs: usize, bytes_written: usize, millis: f64) -> (f64, String) {
        let bandwidth = gigabytes_a_second(inputs * FRAME_BYTES + bytes_written, millis);
        let share = bandwidth / self.bandwidth;
        let percent = share * 100.0;
        let details = format!("{millis:.3} ms: {bandwidth:.1} GB/s, {percent:.1}% of a copy's");
        (share, details)
    }

    /// Prints the row of such work, with a verdict if the target is for this many inputs.
    fn judge(&self, work: &str, inputs: usize, bytes_written: usize, millis: f64) {
        let (share, mut details) = self.beside(inputs, bytes_written, millis);
        let mut verdict = Verdict::None;
        if inputs == self.inputs {
            details += &format!(" (target {:.0}%)", TARGET_SHARE * 100.0);
            verdict = Verdict::of_target(share >= TARGET_SHARE);
        }
        Row::new(with_inputs(work, inputs), verdict, details).print();
    }
}

/// Prints what it costs to use the GPU where both the frames and the result are on the host.
fn print_round_trip(work: &str, inputs: usize, on_gpu: f64, on_cpu: f64) {
    let subject = with_inputs(&format!("{work} from the host and back"), inputs);
    let details = format!("{on_gpu:.3} ms; the CPU back end takes {on_cpu:.3} ms");
    Row::new(subject, Verdict::None, details).print();
}

pub fn kernel(options: &Options) -> Result<()> {
    let device = machine::cuda(options)?;
    let copy = PlainCopy::measure(&device, options)?;
    let mut kernel_millis = 0.0;
    for &inputs in options.input_counts() {
        let host_sets = sets_on_host(inputs);
        let device_sets = uploaded(&host_sets, &device)?;
        let mut batcher = DeviceBatcher::new(&device, batch_options())?;
        let mut batch = batcher.batch(inputs)?;
        let mut cpu = Batcher::new(batch_options())?;
        let mut on_host = cpu.batch(inputs)?;

        kernel_millis = queued_millis(
            |set| Ok(batcher.fill(&mut batch, device_sets[set].iter().map(Some))?),
            || Ok(device.synchronize()?),
        )?;
        copy.judge("The kernel", inputs, on_host.bytes().len(), kernel_millis);

        let round_trip = millis(|set| {
            batcher.fill(&mut batch, host_sets[set].iter().map(Some))?;
            Ok(batch.download(&mut on_host)?)
        })?;
        let on_cpu = millis(|set| Ok(cpu.fill(&mut on_host, host_sets[set].iter().map(Some))?))?;
        print_round_trip("The kernel", inputs, round_trip, on_cpu);
    }

    let subject = with_inputs("PyTorch's preprocessing", options.most_inputs());
    report::print_outcome(subject, pytorch(options, kernel_millis));
    Ok(())
}

/// Times the kernel's work for the most inputs as PyTorch does it.
fn pytorch(options: &Options, kernel_millis: f64) -> Result<(Verdict, String)> {
    let mut python = Command::new("python3");
    python
        .args(["-c", include_str!("preprocess.py")])
        .arg(format!("cuda:{}", options.device))
        .arg(options.most_inputs().to_string());
    // Whatever goes wrong there is no fault of syncview's.
    let ended = process::run(&mut python, options.time_left()).map_err(Absent::error)?;
    if let Err(error) = ended.check() {
        // The last line of a traceback has the cause.
        let cause = ended.stderr.lines().last();
        return Err(cause.map_or(Absent::error(error), Absent::error));
    }

    let last_line = ended.stdout.lines().last().unwrap_or_default();
    let (millis, version) = last_line.split_once(' ').ok_or("it printed no time")?;
    let millis: f64 = millis.parse()?;
    let ratio = millis / kernel_millis;
    let details = format!("{millis:.3} ms in version {version}: {ratio:.1} times the kernel's");
    Ok((Verdict::None, details))
}

fn grid_format() -> VideoFormat {
    VideoFormat::new(FULL_HD, PixelFormat::NV12)
}

fn grids(sets: &TwoSets) -> [Scene; 2] {
    let tiles = View::new(Layout::Grid).tiles(FULL_HD, &vec![FULL_HD; sets[0].len()]);
    sets.each_ref().map(|set| {
        Scene::from_tiles(&tiles, |input, rect| {
            Some(Layer::new(set[input].clone(), rect))
        })
    })
}

/// Draws new frames from the device onto the device, and then the same frames again and again.
fn shaders_on_device(gpu: &mut Renderer, options: &Options) -> Result<()> {
    let device = machine::cuda(options)?;
    let copy = PlainCopy::measure(&device, options)?;

    let stream = CudaContext::new(device.number())?.new_stream()?;
    let memory = stream.alloc_zeros::<u8>(FRAME_BYTES)?;
    stream.synchronize()?;
    let (start, _use) = memory.device_ptr(&stream);
    let stride = FULL_HD.width as usize;
    let luma_bytes = u64::from(FULL_HD.width * FULL_HD.height);
    let planes = [start, start + luma_bytes].map(|address| DevicePlane { address, stride });
    // SAFETY: the two planes of NV12 fill that memory, which outlives the canvas and has no other
    // use.
    let mut canvas = unsafe { DeviceCanvas::new(&device, grid_format(), &planes) }?;

    for &inputs in options.input_counts() {
        let scenes = grids(&uploaded(&sets_on_host(inputs), &device)?);
        let mut draw = |scene: Scene| Ok(gpu.render_on_device(scene, &mut canvas)?);
        let with_new_frames = millis(|set| draw(scenes[set].clone()))?;
        copy.judge("The shaders", inputs, FRAME_BYTES, with_new_frames);

        // Another background has everything drawn again, from frames that Vulkan already holds.
        let with_held_frames = millis(|set| {
            let mut scene = scenes[0].clone();
            scene.background[0] = set as u8;
            draw(scene)
        })?;
        let subject = with_inputs("The shaders on held frames", inputs);
        let details = copy.beside(inputs, FRAME_BYTES, with_held_frames).1;
        Row::new(subject, Verdict::None, details).print();
    }
    Ok(())
}

pub fn shaders(options: &Options) -> Result<()> {
    let mut gpu = machine::vulkan(options)?;
    let mut cpu = Renderer::new(Backend::Cpu)?;
    let mut picture = Picture::new(grid_format())?;
    for &inputs in options.input_counts() {
        let scenes = grids(&sets_on_host(inputs));
        let mut time = |renderer: &mut Renderer| {
            millis(|set| Ok(renderer.render(scenes[set].clone(), &mut picture.canvas())?))
        };
        print_round_trip("The shaders", inputs, time(&mut gpu)?, time(&mut cpu)?);
    }
    shaders_on_device(&mut gpu, options)
}
