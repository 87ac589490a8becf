//! Where the time goes, for NV12 frames of 1080p. Each figure is the median of waiting for that step alone.

use std::error::Error;
use std::time::{Duration, Instant};

use cudarc::driver::CudaContext;
use syncview::Size;
use syncview::batch::{BatchOptions, Batcher};
use syncview::cuda::{Device, DeviceBatcher};
use syncview::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};
use syncview::layout::{Layout, View};
use syncview::render::{self, Backend, GpuRenderer, Layer, Renderer, Scene, wgpu};

use crate::frames::{LAYOUTS, frame};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FULL_HD: Size = Size::new(1920, 1080);
const FRAME_BYTES: f64 = 1920.0 * 1080.0 * 1.5;

/// Milliseconds. A step is repeated for half a second, after four runs that make its buffers. It is given its count.
fn time(mut step: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    (0..4).try_for_each(&mut step)?;
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || began.elapsed() < Duration::from_millis(500) {
        let start = Instant::now();
        step(times.len())?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}

/// Two sets, so that frames can be new each time.
fn sets(inputs: usize) -> [Vec<VideoFrame>; 2] {
    [(); 2].map(|()| {
        (0..inputs)
            .map(|_| frame(&LAYOUTS[0], FULL_HD, 0))
            .collect()
    })
}

fn with_rate(millis: f64, bytes: f64) -> String {
    format!("{millis:.3} ({:.1} GB/s)", bytes / millis / 1e6)
}

fn heading(work: &str, last: &str) {
    println!(
        "\n| Inputs | Upload, ms | {work}, ms | Readback, ms | {last}, ms | CPU back end, ms |"
    );
    println!("| --: | --: | --: | --: | --: | --: |");
}

fn plain_copies(device: &Device) -> Result<()> {
    const BYTES: usize = 64 << 20;
    let context = CudaContext::new(device.number())?;
    let stream = context.new_stream()?;
    // SAFETY: the bytes are written before they are read.
    let mut pinned = unsafe { context.alloc_pinned::<u8>(BYTES) }?;
    pinned.as_mut_slice()?.fill(1);
    let (mut first, mut second) = (
        stream.alloc_zeros::<u8>(BYTES)?,
        stream.alloc_zeros::<u8>(BYTES)?,
    );
    let up = time(|_| {
        Ok(stream
            .memcpy_htod(&pinned, &mut first)
            .and_then(|()| stream.synchronize())?)
    })?;
    let within = time(|_| {
        Ok(stream
            .memcpy_dtod(&first, &mut second)
            .and_then(|()| stream.synchronize())?)
    })?;
    let down = time(|_| {
        Ok(stream
            .memcpy_dtoh(&second, &mut pinned)
            .and_then(|()| stream.synchronize())?)
    })?;
    let [up, within, down] = [up, within, down].map(|millis| with_rate(millis, BYTES as f64));
    println!(
        "A plain copy of 64 MiB, in ms: up from pinned memory {up}, on the device {within}, down {down}"
    );
    Ok(())
}

pub fn kernel(device: &Device, counts: &[usize]) -> Result<()> {
    plain_copies(device)?;
    heading("Kernel to 640x640 floats", "Upload and kernel, overlapped");
    let options = BatchOptions::new(Size::new(640, 640));
    for &inputs in counts {
        let (sets, mut batcher, mut cpu) = (
            sets(inputs),
            DeviceBatcher::new(device, options)?,
            Batcher::new(options)?,
        );
        let (mut batch, mut host) = (batcher.batch(inputs)?, cpu.batch(inputs)?);
        let mut fill = |set: usize| batcher.fill(&mut batch, sets[set % 2].iter().map(Some));
        let held = time(|_| Ok(fill(0).and_then(|()| device.synchronize())?))?;
        let fresh = time(|set| Ok(fill(set).and_then(|()| device.synchronize())?))?;
        let overlapped = time(|set| Ok(fill(set)?))?;
        let (readback, bytes) = (
            time(|_| Ok(batch.download(&mut host)?))?,
            host.bytes().len() as f64,
        );
        let on_cpu = time(|set| Ok(cpu.fill(&mut host, sets[set % 2].iter().map(Some))?))?;
        let read = FRAME_BYTES * inputs as f64;
        let steps = [
            with_rate(fresh - held, read),
            with_rate(held, read + bytes),
            with_rate(readback, bytes),
        ]
        .join(" | ");
        println!("| {inputs} | {steps} | {overlapped:.3} | {on_cpu:.3} |");
    }
    Ok(())
}

pub fn shaders(renderer: &mut Renderer, counts: &[usize]) -> Result<()> {
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let request = wgpu::RequestAdapterOptions {
        power_preference,
        ..Default::default()
    };
    let mut gpu = GpuRenderer::new(&pollster::block_on(
        render::instance().request_adapter(&request),
    )?)?;
    let texture = gpu.device().create_texture(&wgpu::TextureDescriptor {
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
    let (target, mut cpu) = (
        texture.create_view(&Default::default()),
        Renderer::new(Backend::Cpu)?,
    );
    let mut picture = Picture::new(VideoFormat::new(FULL_HD, PixelFormat::RGBA))?;
    heading("Shaders to a 1080p RGBA grid", "All three");
    for &inputs in counts {
        let tiles = View::new(Layout::Grid).tiles(FULL_HD, &vec![FULL_HD; inputs]);
        let scenes = sets(inputs)
            .map(|set| Scene::from_tiles(&tiles, |n, rect| Some(Layer::new(set[n].clone(), rect))));
        let mut draw = |set: usize| {
            gpu.draw(&scenes[set % 2], &target)?;
            Ok(gpu
                .device()
                .poll(wgpu::PollType::wait_indefinitely())
                .map(drop)?)
        };
        let (held, fresh) = (time(|_| draw(0))?, time(&mut draw)?);
        let mut whole = |renderer: &mut Renderer| {
            time(|set| Ok(renderer.render(scenes[set % 2].clone(), &mut picture.canvas())?))
        };
        let (all, on_cpu) = (whole(renderer)?, whole(&mut cpu)?);
        let upload = with_rate(fresh - held, FRAME_BYTES * inputs as f64);
        println!(
            "| {inputs} | {upload} | {held:.3} | {:.3} | {all:.3} | {on_cpu:.3} |",
            all - fresh
        );
    }
    Ok(())
}
