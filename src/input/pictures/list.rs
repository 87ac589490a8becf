//! Tables that name pictures, as EuRoC's `data.csv` and TUM's `rgb.txt` do.

use std::path::{Path, PathBuf};

use super::decoding::{EXTENSIONS, is_picture};
use crate::input::location::folder_of;
use crate::input::table::{TableFile, TimeUnit, has_extension};
use crate::{Result, Time};

const LIST_EXTENSIONS: [&str; 3] = ["csv", "tsv", "txt"];
/// A list names a picture within this many lines, of which some may be a title and a header.
const LINES_TO_JUDGE: usize = 16;
/// A column that has no number in this many rows is taken to be empty.
const ROWS_TO_JUDGE: usize = 400;

/// What a table says of pictures.
#[derive(Default)]
pub(super) struct Listed {
    /// Empty if it has only times.
    pub names: Vec<String>,
    /// Empty if it has only names.
    pub times: Vec<Time>,
    /// Whether it has other numbers besides.
    has_values: bool,
}

impl Listed {
    /// A table with times, and perhaps with names.
    pub fn of_table(file: &TableFile, limit: usize) -> Result<Self> {
        let (mut rows, _) = file.times()?;
        let mut listed = Self::default();
        let mut column = None;
        while listed.times.len() < limit
            && let Some(mut row) = rows.next()?
        {
            if listed.times.is_empty() {
                column = row.labels.iter().position(|it| is_picture(Path::new(it)));
            }
            listed.times.push(row.time);
            listed.has_values |= row.values.iter().any(|value| !value.is_nan());
            let name = column.map(|column| row.labels.swap_remove(column));
            listed.names.extend(name);
        }
        Ok(listed)
    }

    /// The first rows of a list, which may also be one name a line and nothing else.
    pub fn of_list(file: &TableFile, limit: usize) -> Result<Self> {
        let first_line = file.text_lines()?.next().transpose()?.unwrap_or_default();
        if folder_with(&file.path, first_line.trim()).is_none() {
            // A table that has times refuses a rate, and one that has only a count needs it.
            let without_rate = TableFile {
                rate: None,
                ..file.clone()
            };
            return Self::of_table(&without_rate, limit).or_else(|_| Self::of_table(file, limit));
        }
        let lines = file.text_lines()?.take(limit);
        let names = lines.map(|line| Ok(line?.trim().to_owned()));
        Ok(Self {
            names: names.collect::<Result<_>>()?,
            ..Self::default()
        })
    }

    /// Where the pictures are. It is empty unless the first is there.
    pub fn paths(&self, list: &Path) -> Vec<PathBuf> {
        let Some(folder) = self.names.first().and_then(|it| folder_with(list, it)) else {
            return Vec::new();
        };
        self.names.iter().map(|name| folder.join(name)).collect()
    }
}

/// The folder that a picture's name counts from: the list's own, or as for `data.csv` the one that
/// is named like the list.
fn folder_with(list: &Path, name: &str) -> Option<PathBuf> {
    let folders = [folder_of(list).to_owned(), list.with_extension("")];
    let has_picture = |folder: &PathBuf| is_picture(Path::new(name)) && folder.join(name).is_file();
    folders.into_iter().find(has_picture)
}

/// Whether a file names pictures that are there, and has no values beside their times.
pub(super) fn is_list(file: &TableFile) -> bool {
    if !has_extension(&file.path, &LIST_EXTENSIONS) || !file.path.is_file() {
        return false;
    }
    // Nearly all tables are told from lists by this look, and so are not parsed twice.
    let mentions_picture = |line: String| {
        let line = line.to_lowercase();
        let mut endings = line.split('.').skip(1);
        endings.any(|ending| EXTENSIONS.iter().any(|it| ending.starts_with(it)))
    };
    let lines = file.text_lines().into_iter().flatten();
    if !lines.take(LINES_TO_JUDGE).flatten().any(mentions_picture) {
        return false;
    }

    // A bad row is reported when the list is read.
    let listed = Listed::of_list(file, ROWS_TO_JUDGE).or_else(|_| Listed::of_list(file, 1));
    let Ok(listed) = listed else {
        return false;
    };
    let is_list = !listed.paths(&file.path).is_empty() && !listed.has_values;
    log::debug!("{}: is a list of pictures: {is_list}", file.path.display());
    is_list
}

/// The pictures that a file lists, if it is a list.
pub(super) fn pictures_in(path: &Path) -> Vec<PathBuf> {
    // The caller may know a unit that the file leaves open. Any will do for finding the names.
    let mut files = [None, Some(TimeUnit::Nanos)]
        .into_iter()
        .map(|time_unit| TableFile {
            path: path.to_owned(),
            time_unit,
            ..TableFile::default()
        });
    let listed = files
        .find(is_list)
        .map(|it| Listed::of_list(&it, usize::MAX));
    match listed {
        Some(Ok(listed)) => listed.paths(path),
        _ => Vec::new(),
    }
}
