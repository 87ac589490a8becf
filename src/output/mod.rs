//! Files that are written from sets: videos, arrays and lists, whole or as long jobs.
//!
//! A [`Job`] says where an output goes, and whether it is a shard or is resumed. [`SetList`] and
//! [`SetArrays`] write a session's sets to it, [`JobWriter`] writes lines that you make, and
//! [`Merge`] joins the outputs of shards.

mod atomic;
mod description;
mod destination;
mod errors;
#[cfg(feature = "infer")]
mod findings;
mod job;
mod json;
mod late_cuts;
mod lerobot;
#[cfg(feature = "infer")]
mod model_results;
mod npy;
pub mod report;
#[cfg(feature = "infer")]
mod results_folder;
mod set_arrays;
mod set_list;
mod timeline;
pub(crate) mod video;

pub use destination::Destination;
pub use job::{
    Job, JobEvent, JobReport, JobWriter, LastSet, Merge, Repeatability, RunReport, SetEntry, Shard,
};
pub use lerobot::{LeRobotEpisode, WrittenEpisode};
#[cfg(feature = "infer")]
pub use model_results::ModelResults;
#[cfg(feature = "infer")]
pub use results_folder::ResultsFolder;
pub use set_arrays::{ArrayOptions, SetArrays};
pub use set_list::{ListFormat, SetList};
pub use timeline::{TimelineFormat, write_timeline};
pub use video::{Audio, ExportSummary, Exporter, ExporterBuilder, Trim, Trimmed, write_still};
