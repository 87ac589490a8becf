//! What a table's first lines show of its layout.
//!
//! [`TableGrid`] finds the delimiter, the header and the first row of a delimited file. [`Columns`]
//! then finds which cells of a row are the time, which are numbers and which are text.

mod columns;
mod grid;

pub(super) use columns::Columns;
pub(super) use grid::TableGrid;
