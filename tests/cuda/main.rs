//! The real launch code and the real kernels, through the stand-in driver in `driver.cpp`.

#![cfg(all(target_os = "linux", feature = "cli"))]

mod library;
mod models;
mod programs;
#[path = "../support/mod.rs"]
mod support;
