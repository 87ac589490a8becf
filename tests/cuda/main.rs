//! The real launch code and the real kernels, through the stand-in driver in `stand_in`.

#![cfg(all(target_os = "linux", feature = "cli"))]

mod clients;
mod clips;
mod device_frames;
mod driver;
mod gpu_check;
mod library;
mod models;
mod nvdec;
mod programs;
mod sharing;
#[path = "../support/mod.rs"]
mod support;

use support::tools;
