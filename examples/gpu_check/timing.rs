//! Where the time goes, for NV12 frames of 1080p. Each figure is the median of waiting for that
//! step alone, in milliseconds.

use std::time::{Duration, Instant};

use cudarc::driver::CudaContext;
use syncview::Size;
use syncview::batch::{BatchOptions, Batcher};
use syncview::cuda::{Device, DeviceBatcher};
use syncview::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};
use syncview::layout::{Layout, View};
use syncview::render::{self, Backend, GpuRenderer, Layer, Renderer, Scene, wgpu};

use crate::{Result, frames};

const FULL_HD: Size = Size::new(1920, 1080);
const FRAME_BYTES: f64 = 1920.0 * 1080.0 * 1.5;
/// The runs before measuring, in which a step makes its buffers.
const WARM_UP_RUNS: usize = 4;
const MIN_RUNS: usize = 3;
const MIN_MEASURING_TIME: Duration = Duration::from_millis(500);

/// The median time of a step. The step is told which of two sets to take, in turn, so that its
/// frames can be new each time.
fn median_millis(mut step: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    for run in 0..WARM_UP_RUNS {
        step(run % 2)?;
    }
    let began = Instant::now();
    let mut times = Vec::new();
    while times.len() < MIN_RUNS || began.elapsed() < MIN_MEASURING_TIME {
        let start = Instant::now();
        step(times.len() % 2)?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}

fn two_sets(inputs: usize) -> [Vec<VideoFrame>; 2] {
    let frame = |_| frames::make(&frames::NV12, FULL_HD, 0);
    std::array::from_fn(|_| (0..inputs).map(frame).collect())
}

fn with_rate(millis: f64, bytes: f64) -> String {
    format!("{millis:.3} ({:.1} GB/s)", bytes / millis / 1e6)
}

fn print_heading(work: &str, total: &str) {
    println!();
    println!(
        "| Inputs | Upload, ms | {work}, ms | Readback, ms | {total}, ms | CPU back end, ms |"
    );
    println!("| --: | --: | --: | --: | --: | --: |");
}

/// What the bus and the device's memory can do, to judge the other figures by.
fn print_plain_copies(device: &Device) -> Result<()> {
    const BYTES: usize = 64 << 20;
    let context = CudaContext::new(device.number())?;
    let stream = context.new_stream()?;
    // SAFETY: the bytes are written before they are read.
    let mut pinned = unsafe { context.alloc_pinned::<u8>(BYTES) }?;
    pinned.as_mut_slice()?.fill(1);
    let mut first = stream.alloc_zeros::<u8>(BYTES)?;
    let mut second = stream.alloc_zeros::<u8>(BYTES)?;

    let up = median_millis(|_| {
        stream.memcpy_htod(&pinned, &mut first)?;
        Ok(stream.synchronize()?)
    })?;
    let within = median_millis(|_| {
        stream.memcpy_dtod(&first, &mut second)?;
        Ok(stream.synchronize()?)
    })?;
    let down = median_millis(|_| {
        stream.memcpy_dtoh(&second, &mut pinned)?;
        Ok(stream.synchronize()?)
    })?;
    println!(
        "A plain copy of 64 MiB, in ms: up from pinned memory {}, on the device {}, down {}",
        with_rate(up, BYTES as f64),
        with_rate(within, BYTES as f64),
        with_rate(down, BYTES as f64)
    );
    Ok(())
}

pub fn kernel(device: &Device, input_counts: &[usize]) -> Result<()> {
    print_plain_copies(device)?;
    print_heading("Kernel to 640x640 floats", "Upload and kernel, overlapped");
    let options = BatchOptions::new(Size::new(640, 640));
    for &inputs in input_counts {
        let sets = two_sets(inputs);
        let mut batcher = DeviceBatcher::new(device, options)?;
        let mut batch = batcher.batch(inputs)?;
        let mut cpu = Batcher::new(options)?;
        let mut on_host = cpu.batch(inputs)?;

        // A held frame is not uploaded again, so the same set over and over times the kernel alone.
        let mut fill = |set: usize| batcher.fill(&mut batch, sets[set].iter().map(Some));
        let kernel_alone = median_millis(|_| {
            fill(0)?;
            Ok(device.synchronize()?)
        })?;
        let with_upload = median_millis(|set| {
            fill(set)?;
            Ok(device.synchronize()?)
        })?;
        let overlapped = median_millis(|set| Ok(fill(set)?))?;
        let readback = median_millis(|_| Ok(batch.download(&mut on_host)?))?;
        let on_cpu = median_millis(|set| Ok(cpu.fill(&mut on_host, sets[set].iter().map(Some))?))?;

        let input_bytes = FRAME_BYTES * inputs as f64;
        let batch_bytes = on_host.bytes().len() as f64;
        println!(
            "| {inputs} | {} | {} | {} | {overlapped:.3} | {on_cpu:.3} |",
            with_rate(with_upload - kernel_alone, input_bytes),
            with_rate(kernel_alone, input_bytes + batch_bytes),
            with_rate(readback, batch_bytes)
        );
    }
    Ok(())
}

/// A renderer that draws into a texture, so that drawing can be timed without reading back.
fn texture_renderer() -> Result<(GpuRenderer, wgpu::TextureView)> {
    let request = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        ..Default::default()
    };
    let adapter = pollster::block_on(render::instance().request_adapter(&request))?;
    let renderer = GpuRenderer::new(&adapter)?;
    let texture = renderer.device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: FULL_HD.width,
            height: FULL_HD.height,
            depth_or_array_layers: 1,
        },
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        dimension: wgpu::TextureDimension::D2,
        mip_level_count: 1,
        sample_count: 1,
        view_formats: &[],
    });
    Ok((renderer, texture.create_view(&Default::default())))
}

pub fn shaders(renderer: &mut Renderer, input_counts: &[usize]) -> Result<()> {
    let (mut to_texture, texture) = texture_renderer()?;
    let mut cpu = Renderer::new(Backend::Cpu)?;
    let mut picture = Picture::new(VideoFormat::new(FULL_HD, PixelFormat::RGBA))?;
    print_heading("Shaders to a 1080p RGBA grid", "All three");

    for &inputs in input_counts {
        let tiles = View::new(Layout::Grid).tiles(FULL_HD, &vec![FULL_HD; inputs]);
        let scenes = two_sets(inputs).map(|set| {
            Scene::from_tiles(&tiles, |input, rect| {
                Some(Layer::new(set[input].clone(), rect))
            })
        });

        let mut draw = |set: usize| {
            to_texture.draw(&scenes[set], &texture)?;
            to_texture
                .device()
                .poll(wgpu::PollType::wait_indefinitely())?;
            Ok(())
        };
        let shaders_alone = median_millis(|_| draw(0))?;
        let with_upload = median_millis(&mut draw)?;
        let mut to_picture = |renderer: &mut Renderer| {
            median_millis(|set| Ok(renderer.render(scenes[set].clone(), &mut picture.canvas())?))
        };
        let with_readback = to_picture(renderer)?;
        let on_cpu = to_picture(&mut cpu)?;

        println!(
            "| {inputs} | {} | {shaders_alone:.3} | {:.3} | {with_readback:.3} | {on_cpu:.3} |",
            with_rate(with_upload - shaders_alone, FRAME_BYTES * inputs as f64),
            with_readback - with_upload
        );
    }
    Ok(())
}
