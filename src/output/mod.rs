//! Files that are written from sets: videos, arrays and lists, whole or as long jobs.

mod atomic;
mod destination;
mod errors;
pub mod video;

pub use destination::Destination;
