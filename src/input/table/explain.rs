//! Telling the user that what failed as a video is a table.

use super::lines::Lines;
use super::records::Sample;
use super::shape::TableGrid;
use super::{TableFile, cells, has_extension};
use crate::{Error, ErrorKind, Setting};

/// Tables that are not text, and so are not read.
const OTHER_TABLES: [&str; 14] = [
    "xlsx", "xlsm", "xls", "ods", "numbers", "parquet", "feather", "arrow", "mat", "h5", "hdf5",
    "npz", "pkl", "c3d",
];

/// A better error than `error` for a file that could not be opened as a video, if it is a table.
pub(crate) fn explain_if_table(file: &TableFile, error: Error) -> Error {
    let is_about_file = error.path() == Some(&file.path) && error.line().is_none();
    if error.kind() == ErrorKind::Interrupted || !is_about_file || !file.path.is_file() {
        return error;
    }

    if has_extension(&file.path, &OTHER_TABLES) {
        return file.error("is a kind of table that is not read; save it as CSV or as .npy");
    }
    if !holds_rows(file) {
        return error;
    }
    file.error("holds a table, and no video").with_cure(
        "end its name in .csv, or name its column of times with {}",
        &[Setting::TimeColumn],
    )
}

fn holds_rows(file: &TableFile) -> bool {
    let Ok(sample) = Lines::open(file).and_then(|mut lines| Sample::read(&mut lines)) else {
        return false;
    };
    let is_object = |line: &str| line.starts_with('{') && line.trim_end().ends_with('}');
    if sample.lines.len() > 1 && sample.lines.iter().all(|line| is_object(&line.text)) {
        return true;
    }
    let Some(grid) = TableGrid::detect(&sample.lines) else {
        return false;
    };

    // Lists of clips and playlists have numbers too, but in only every other line.
    let is_row = |line: &str| {
        let cells = cells::split(line, grid.delimiter).unwrap_or_default();
        cells.len() == grid.width && cells.iter().any(|cell| cells::is_data(cell))
    };
    let lines = &sample.lines[grid.first_row..];
    let row_count = lines.iter().filter(|line| is_row(&line.text)).count();
    row_count > 1 && 4 * row_count >= 3 * lines.len()
}
