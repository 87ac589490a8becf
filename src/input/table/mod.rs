//! Tensor streams: tables, `.npy` arrays, and rows pushed by the caller.
//!
//! Each of those is a [`RowSource`]. One reader, in `stream`, serves them all, a row at a time.

mod cells;
pub(crate) mod chosen_columns;
mod clock;
mod explain;
mod file;
mod indexing;
mod json;
pub(crate) mod kind;
pub(crate) mod labels;
mod lines;
mod name_times;
mod npy;
pub(crate) mod parquet;
mod positioned;
mod pushed;
mod rate;
mod records;
mod rows;
mod sampling;
mod shape;
mod spool;
mod stream;
mod tensor;
#[cfg(test)]
mod tests;
mod text;
mod value_type;

use std::path::Path;

pub(crate) use clock::is_date;
pub use clock::{DateOrder, TimeUnit};
pub(crate) use explain::explain_if_table;
pub(crate) use file::TableFile;
pub(crate) use kind::recognise;
pub(crate) use name_times::times_in_names;
#[cfg(feature = "infer")]
pub(crate) use npy::read_whole_array;
pub(crate) use positioned::read_exact_at;
pub use pushed::RowSender;
pub(crate) use pushed::{Pushed, channel};
pub(crate) use rate::MeasuredRate;
pub use rows::TableInfo;
pub(crate) use rows::{MAX_VALUES, Row, RowIndex, RowSource, Rows};
pub use sampling::Sampling;
pub use tensor::Tensor;
pub(crate) use tensor::{TRACE_FUTURE, TRACE_PAST};
pub use value_type::ValueType;

/// Whether the file's name ends in one of these, in either case.
pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let Some(own) = path.extension() else {
        return false;
    };
    extensions
        .iter()
        .any(|other| own.eq_ignore_ascii_case(other))
}
