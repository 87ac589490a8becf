//! What a table's first lines show of its layout.
//!
//! [`TableGrid`] finds the delimiter, the header and the first row of a delimited file, and
//! [`Notes`] what the lines above say of its clock. [`Columns`] then finds which cells of a row are
//! the time, which are numbers and which are text.
//!
//! The clock is found in steps, each of which asks where it is in doubt: `choosing` finds the
//! column, `parts` the columns that go with it, and `form` how they are read. `timing` leads them,
//! and turns to a counter and a rate where there is no such column. `spans` takes their place
//! where rows have a start and an end.

mod choosing;
mod columns;
mod first_rows;
mod form;
mod grid;
mod notes;
mod parts;
mod spans;
mod timing;

pub(super) use columns::Columns;
pub(super) use first_rows::FirstRows;
pub(super) use grid::TableGrid;
pub(super) use notes::Notes;
pub(super) use spans::EndClock;
pub(super) use timing::find_clock;
