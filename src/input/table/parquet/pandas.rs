//! What pandas adds to the files that it writes.

use parquet::file::reader::FileReader;
use serde_json::Value;

use super::FlatTable;

/// Whether a column is only the numbering that a data frame's rows had.
pub(super) fn is_index(name: &str) -> bool {
    name.starts_with("__index_level_")
}

/// The columns' names, with its unit after that of each duration, as in `time [us]`. Parquet itself
/// has no type for those.
pub(super) fn names_with_units(table: &FlatTable) -> Vec<String> {
    let metadata = table.file.reader.metadata().file_metadata();
    let mut entries = metadata.key_value_metadata().into_iter().flatten();
    let entry = entries.find(|entry| entry.key == "pandas");
    let json = entry.and_then(|entry| serde_json::from_str(entry.value.as_ref()?).ok());
    let json: Value = json.unwrap_or_default();

    let mut names = table.names.clone();
    for column in json["columns"].as_array().into_iter().flatten() {
        let data_type = column["numpy_type"].as_str().unwrap_or_default();
        if let Some(unit) = data_type.strip_prefix("timedelta64")
            && let Some(name) = names.iter_mut().find(|it| column["field_name"] == **it)
        {
            *name = format!("{name} {unit}");
        }
    }
    names
}
