//! An array that is wanted all at once, and not as rows in time.

use std::path::Path;

use super::array::ArrayReader;
use crate::Result;
use crate::input::table::{MAX_VALUES, TableFile};

/// An array's shape, and its numbers in C order.
pub(crate) fn read_whole_array(path: &Path) -> Result<(Vec<usize>, Vec<f64>)> {
    let file = TableFile {
        path: path.to_owned(),
        ..TableFile::default()
    };
    let mut array = ArrayReader::open(&file)?;
    // Rows without numbers count too, since each takes time to read.
    let count = array
        .row_count
        .saturating_mul(array.row_length.max(1) as u64);
    if count > MAX_VALUES as u64 {
        return Err(file.error(format!("is past the limit of {MAX_VALUES} numbers")));
    }

    let shape = [&[array.row_count as usize], &array.row_shape[..]].concat();
    let item_type = array.item_type;
    let mut values = Vec::new();
    while let Some(items) = array.read_row(None)? {
        values.extend(items.map(|item| item_type.number(item)));
    }
    Ok((shape, values))
}
