//! The elements in real pipelines, with GLib's warnings fatal.

mod citizenship;
mod drop_in;
mod infer;
mod live;
mod manual;
mod pairing;
mod pictures;
mod rig;
mod stress;
mod tensor;
#[allow(dead_code)]
#[path = "../../../../tests/support/tools.rs"]
mod tools;
