//! Which columns the caller's names stand for.

use super::TableFile;
use crate::{Error, Result, Setting};

/// The most columns that an error lists.
const MAX_LISTED_NAMES: usize = 200;

/// The places among `names` of the columns that are `wanted`, each where it is first asked for.
///
/// A name stands for the column that has it, else for those under it, else for the column of that
/// number. Only an `offered` column is under a name, which leaves out those of the time.
pub(crate) fn by_name(
    file: &TableFile,
    wanted: &[String],
    names: &[String],
    offered: &[usize],
) -> Result<Vec<usize>> {
    let paths: Vec<String> = names.iter().map(|name| as_path(name)).collect();
    let mut chosen = Vec::new();
    for name in wanted {
        let path = as_path(name);
        let mut found = Vec::from_iter((0..paths.len()).filter(|&column| paths[column] == path));
        if found.is_empty() {
            let columns = offered.iter().copied();
            found.extend(columns.filter(|&column| is_under(&paths[column], &path)));
        }
        if found.is_empty() {
            found.extend(as_number(name, names.len()));
        }
        if found.is_empty() {
            return Err(unknown(file, name, &listed(names, offered)));
        }
        chosen.extend(found);
    }
    Ok(without_repeats(chosen))
}

/// The same for an array, whose columns have only numbers.
pub(super) fn by_number(
    file: &TableFile,
    wanted: &[String],
    row_shape: &[usize],
) -> Result<Vec<usize>> {
    let &[count @ 1..=usize::MAX] = row_shape else {
        let cause = format!("has rows of shape {row_shape:?}, and so no columns to choose from");
        return Err(refusal(file, cause).with_cure("leave out {}", &[Setting::Columns]));
    };
    let mut chosen = Vec::new();
    for name in wanted {
        let Some(column) = as_number(name, count) else {
            return Err(unknown(file, name, &format!("0 to {}", count - 1)));
        };
        chosen.push(column);
    }
    Ok(without_repeats(chosen))
}

/// A name with `position[0]` spelled as `position.0`.
pub(crate) fn as_path(name: &str) -> String {
    name.trim().replace('[', ".").replace(']', "")
}

fn is_under(path: &str, prefix: &str) -> bool {
    let rest = path.strip_prefix(prefix);
    !prefix.is_empty() && rest.is_some_and(|rest| rest.starts_with(['.', '/']))
}

fn as_number(name: &str, count: usize) -> Option<usize> {
    name.trim().parse().ok().filter(|&column| column < count)
}

fn without_repeats(mut columns: Vec<usize>) -> Vec<usize> {
    let mut seen = std::collections::HashSet::new();
    columns.retain(|&column| seen.insert(column));
    columns
}

fn listed(names: &[String], columns: &[usize]) -> String {
    let first = columns.iter().take(MAX_LISTED_NAMES);
    let list = Vec::from_iter(first.map(|&column| names[column].as_str())).join(", ");
    match columns.len() {
        0 => "only those of its time".to_owned(),
        1..=MAX_LISTED_NAMES => list,
        count => format!("{list} and {} more", count - MAX_LISTED_NAMES),
    }
}

fn unknown(file: &TableFile, name: &str, existing: &str) -> Error {
    let cause = format!("has no column {name:?}; its columns are {existing}");
    refusal(file, cause).with_cure("choose among them with {}", &[Setting::Columns])
}

fn refusal(file: &TableFile, cause: String) -> Error {
    let error = Error::usage(cause).with_path(&file.path);
    error.with_input(file.input)
}
