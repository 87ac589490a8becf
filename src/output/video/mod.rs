//! Video files and stills.
//!
//! An [`Exporter`] lays out a session's sets and draws them. It hands the pictures to a [`Writer`],
//! which can also be used alone.

mod audio;
mod choice;
mod codecs;
mod encoded;
mod encoders;
mod export;
mod export_settings;
mod file_type;
mod frame_times;
mod sound_feed;
mod sources;
mod speed;
mod trim;
mod wave;
mod writer;
mod y4m;

pub use audio::Audio;
pub use export::{ExportSummary, Exporter, write_still};
pub use export_settings::ExporterBuilder;
pub use file_type::FileType;
pub use trim::{Trim, Trimmed};
pub use writer::{Writer, WriterOptions};
