//! Files that are written from sets: videos, arrays and lists, whole or as long jobs.

mod atomic;
mod destination;
mod errors;
pub(crate) mod video;

pub use destination::Destination;
pub use video::{Audio, ExportSummary, Exporter, ExporterBuilder, write_still};
