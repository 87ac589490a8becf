//! Files that are written from sets: videos, arrays and lists, whole or as long jobs.

mod destination;
pub mod video;

pub use destination::Destination;
