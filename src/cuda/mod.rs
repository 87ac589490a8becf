//! Batches made by a CUDA kernel, which stay on the device for your own kernels or runtime.
//!
//! Only NVIDIA's driver is needed, and it is not loaded until a [`Device`] is opened or [`devices`] is called. Devices
//! are numbered as the driver numbers them, so `CUDA_VISIBLE_DEVICES` applies. Everything here works from any thread,
//! and leaves its device's primary context current on that thread.
//!
//! ```no_run
//! use syncview::Size;
//! use syncview::batch::BatchOptions;
//! use syncview::cuda::{Device, DeviceBatcher};
//! # let (left, right): (syncview::frame::VideoFrame, syncview::frame::VideoFrame) = unreachable!();
//!
//! let mut batcher = DeviceBatcher::new(&Device::open(0)?, BatchOptions::new(Size::new(640, 640)))?;
//! let mut batch = batcher.batch(2)?;
//! batcher.fill(&mut batch, [Some(&left), Some(&right)])?;
//! println!("{:?} at {:#x}, for work queued on {:?}", batch.shape(), batch.pointer(), batch.stream());
//! # Ok::<(), syncview::Error>(())
//! ```

mod batcher;
mod device;
mod layout;
mod memory;

pub use batcher::{DeviceBatch, DeviceBatcher};
pub use device::{Backend, Device, devices};
