//! Live inputs, from real servers on loopback.
//!
//! A busy machine makes frames late and loses sets, and the program is right to go on regardless.
//! So these tests wait for what has to happen, and never count on how much happens in a given time.
//! The timing itself is tested in simulated time, in `src/live`.

#![cfg(all(target_os = "linux", feature = "cli"))]

mod cameras;
mod certificates;
mod hardware;
mod passwords;
mod protocols;
mod recording;
mod run;
mod servers;
mod sound;
#[path = "../support/mod.rs"]
mod support;
mod web;
