//! A CUDA kernel of your own on a stereo pair, which reads the batch where it lies:
//! `stereo LEFT RIGHT`.

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use syncview::batch::BatchOptions;
use syncview::cuda::{Device, DeviceBatcher};
use syncview::{Hwaccel, Input, Session, Size};

const SIZE: Size = Size::new(320, 180);
/// The largest disparity that is searched for, in pixels.
const MAX_SHIFT: u32 = 24;
const BLOCK_WIDTH: u32 = 64;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [left, right] = arguments.as_slice() else {
        return Err("usage: stereo LEFT RIGHT".into());
    };
    // Where NVDEC can decode the files, no pixel leaves the device.
    let session = Session::builder()
        .input(Input::new(left).hwaccel(Hwaccel::Auto))
        .input(Input::new(right).hwaccel(Hwaccel::Auto))
        .device_frames(true)
        .complete(true)
        .open()?;
    let device = Device::open(0)?;
    let mut batcher = DeviceBatcher::new(&device, BatchOptions::new(SIZE))?;
    let mut batch = batcher.batch(2)?;

    // Any CUDA library will do from here on, since the batch is in the device's primary context.
    let context = CudaContext::new(device.number())?;
    // SAFETY: the stream belongs to that context, and `device` outlives this handle.
    let stream = unsafe { context.wrap_borrowed_stream(batch.stream().cast()) };
    let kernel = context
        .load_module(include_str!("stereo.ptx").into())?
        .load_function("disparity")?;
    let mut shifts = stream.alloc_zeros::<u8>((SIZE.width * SIZE.height) as usize)?;
    let config = LaunchConfig {
        grid_dim: (SIZE.width.div_ceil(BLOCK_WIDTH), SIZE.height, 1),
        block_dim: (BLOCK_WIDTH, 1, 1),
        shared_mem_bytes: 0,
    };

    for set in session {
        let set = set?;
        let pictures = set.slots.iter().map(|slot| slot.value()?.video());
        batcher.fill(&mut batch, pictures)?;

        // The kernel is on the batch's own stream, so it runs once the batch is filled.
        let pair = batch.pointer();
        let mut launch = stream.launch_builder(&kernel);
        launch.arg(&pair).arg(&mut shifts);
        launch.arg(&SIZE.width).arg(&SIZE.height).arg(&MAX_SHIFT);
        // SAFETY: these are the kernel's parameters, and it stays inside both buffers.
        unsafe { launch.launch(config) }?;

        let mut found = stream.clone_dtoh(&shifts)?;
        stream.synchronize()?;
        found.sort_unstable();
        let median = found[found.len() / 2];
        println!("set {}: median disparity {median}", set.number);
    }
    Ok(())
}
