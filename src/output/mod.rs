//! Files that are written from sets: videos, arrays and lists, whole or as long jobs.
//!
//! A [`Job`] says where an output goes, and whether it is a shard or is resumed. [`SetList`] and
//! [`SetArrays`] write a session's sets to it, [`JobWriter`] writes lines that you make, and
//! [`Merge`] joins the outputs of shards.

mod atomic;
mod destination;
mod errors;
#[cfg(feature = "infer")]
mod findings;
mod job;
mod json;
#[cfg(feature = "infer")]
mod model_results;
mod npy;
pub mod report;
mod set_arrays;
mod set_list;
pub(crate) mod video;

pub use destination::Destination;
pub use job::{
    Job, JobEvent, JobReport, JobWriter, LastSet, Merge, Repeatability, RunReport, SetEntry, Shard,
};
#[cfg(feature = "infer")]
pub use model_results::ModelResults;
pub use set_arrays::SetArrays;
pub use set_list::{ListFormat, SetList};
pub use video::{Audio, ExportSummary, Exporter, ExporterBuilder, write_still};
