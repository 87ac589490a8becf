//! The elements in real pipelines, with GLib's warnings fatal.

mod cuda;
mod debug_log;
#[path = "../../../../tests/cuda/driver.rs"]
mod driver;
mod drop_in;
mod flow;
mod formats;
mod infer;
mod installed;
mod live;
mod manual;
mod pairing;
mod pictures;
mod properties;
mod seeking;
mod stress;
mod support;
mod tensor;
#[allow(dead_code)]
#[path = "../../../../tests/support/tools.rs"]
mod tools;
