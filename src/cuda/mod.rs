//! Frames on a CUDA device, and batches that a kernel makes there for your own kernels or runtime.
//!
//! Only NVIDIA's driver is needed, and it is not loaded until a [`Device`] is opened or [`devices`]
//! is called. Devices are numbered as the driver numbers them, so `CUDA_VISIBLE_DEVICES` applies.
//! Everything here works from any thread, and leaves its device's primary context current on that
//! thread.
//!
//! ```no_run
//! use syncview::Size;
//! use syncview::batch::BatchOptions;
//! use syncview::cuda::{Device, DeviceBatcher};
//! # use syncview::frame::VideoFrame;
//! # let (left, right): (VideoFrame, VideoFrame) = unreachable!();
//!
//! let options = BatchOptions::new(Size::new(640, 640));
//! let mut batcher = DeviceBatcher::new(&Device::open(0)?, options)?;
//! let mut batch = batcher.batch(2)?;
//! batcher.fill(&mut batch, [Some(&left), Some(&right)])?;
//! println!("{:?} at {:#x}, on the stream {:?}", batch.shape(), batch.pointer(), batch.stream());
//! # Ok::<(), syncview::Error>(())
//! ```

mod batch;
mod batcher;
mod canvas;
mod device;
mod driver;
mod frames;
mod imported;
mod layout;
mod memory;
mod parameters;
#[cfg(feature = "ffmpeg")]
mod surfaces;

pub use batch::DeviceBatch;
pub use batcher::DeviceBatcher;
pub use canvas::DeviceCanvas;
pub(crate) use device::refuse_wrong_number;
pub use device::{Backend, Device};
pub use driver::devices;
pub(crate) use driver::{Uuid, number_with_uuid, uuid_of};
pub(crate) use imported::{FrameCopy, ImportedMemory};
#[cfg(feature = "ffmpeg")]
pub(crate) use surfaces::SurfaceCopier;
