//! One suite for both renderers. Expected pictures are functions of position, or come from FFmpeg.

#![cfg(all(unix, feature = "cli"))]

mod changes;
mod colour;
mod deep;
mod formats;
mod geometry;
mod harness;
mod layers;
mod loss;
#[path = "../support/mod.rs"]
mod support;
mod traffic;
