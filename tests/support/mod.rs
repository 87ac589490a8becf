//! What the test programs share: scratch folders, clips whose frames show their own numbers, and
//! ways to run programs and to wait for them.

// Each test program uses its own part of this.
#![allow(dead_code, unused_imports)]

mod clips;
pub mod counter;
mod folder;
pub mod gpmf;
mod process;
pub mod rtsp;
pub mod tools;

pub use clips::{CLOCKWISE, H264, HEIGHT, Numbers, WIDTH, read_number};
pub use folder::Folder;
pub use process::{Running, eventually};

pub const SYNCVIEW: &str = env!("CARGO_BIN_EXE_syncview");

/// A model, in ONNX's text form, that gives each camera's mean level, rounded.
pub const MEANS: &str = "(float[n,3,6,8] x) => (int64[n] level) {
    mean = ReduceMean<axes=[1,2,3], keepdims=0>(x)
    white = Constant<value=float {255.0}>()
    scaled = Mul(mean, white)
    near = Round(scaled)
    level = Cast<to=7>(near)
}";
