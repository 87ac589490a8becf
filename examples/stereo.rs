//! A CUDA kernel of your own on a stereo pair, which reads the batch where it lies: `stereo LEFT RIGHT`.

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use syncview::batch::BatchOptions;
use syncview::cuda::{Device, DeviceBatcher};
use syncview::{Session, Size};

const SIZE: Size = Size::new(320, 180);
const MAX_SHIFT: u32 = 24;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [left, right] =
        [1, 2].map(|n| std::env::args_os().nth(n).ok_or("usage: stereo LEFT RIGHT"));
    let session = Session::builder()
        .input(left?)
        .input(right?)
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
    let grid_dim = (SIZE.width.div_ceil(64), SIZE.height, 1);

    for set in session {
        let set = set?;
        batcher.fill(
            &mut batch,
            set.slots.iter().map(|slot| slot.value()?.video()),
        )?;
        let (pair, mut launch) = (batch.pointer(), stream.launch_builder(&kernel));
        launch
            .arg(&pair)
            .arg(&mut shifts)
            .arg(&SIZE.width)
            .arg(&SIZE.height)
            .arg(&MAX_SHIFT);
        // SAFETY: these are the kernel's parameters, and it stays inside both buffers.
        unsafe {
            launch.launch(LaunchConfig {
                grid_dim,
                block_dim: (64, 1, 1),
                shared_mem_bytes: 0,
            })
        }?;
        let mut found = stream.clone_dtoh(&shifts)?;
        stream.synchronize()?;
        found.sort_unstable();
        println!(
            "set {}: median disparity {}",
            set.number,
            found[found.len() / 2]
        );
    }
    Ok(())
}
