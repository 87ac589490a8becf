//! Where pictures get their times from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::folder::{Folder, of_several_cameras};
use super::list::Listed;
use super::reader::Pictures;
use crate::error::shown;
use crate::input::inspection::FindingKind;
use crate::input::table::{TableFile, times_in_names};
use crate::{Error, ErrorKind, Rate, Result, Time};

/// The pictures a second where nothing tells, as for numbered images.
const DEFAULT_RATE: u32 = 25;

/// What the caller says about the times.
pub(super) struct TimeOptions {
    pub timestamps: Option<TableFile>,
    /// The input itself, with its rate and its options for reading times.
    pub as_table: TableFile,
}

impl TimeOptions {
    pub fn of_folder(&self, folder: Folder) -> Result<Pictures> {
        let files_of_times = folder.files_of_times();
        // A table of times may choose one camera's pictures by their names.
        let has_table = self.timestamps.is_some() || !files_of_times.is_empty();
        if !has_table && let Some([one, other]) = of_several_cameras(&folder.pictures) {
            return Err(self.error(format!(
                "has pictures of several cameras, such as {} and {}; move each camera's to a \
                 folder of its own, or give a .txt file that lists one camera's, a name a line",
                stem_of(one),
                stem_of(other)
            )));
        }
        self.of_pictures(folder.pictures, &files_of_times)
    }

    pub fn of_list(&self) -> Result<Pictures> {
        let list = &self.as_table;
        let listed = Listed::of_list(list, usize::MAX)?;
        let paths = listed.paths(&list.path);
        if paths.is_empty() {
            return Err(self.error("changed while being read".to_owned()));
        }
        if listed.times.is_empty() || self.timestamps.is_some() || list.rate.is_some() {
            return self.of_pictures(paths, &[]);
        }
        Ok(Pictures::at_times(paths, listed.times))
    }

    /// Takes the first of these that there is: timestamps, a rate, times in the names, one of
    /// `files_of_times`, and the default rate.
    ///
    /// A check holds the names' times against the rate, so there they come first.
    fn of_pictures(&self, paths: Vec<PathBuf>, files_of_times: &[PathBuf]) -> Result<Pictures> {
        if let Some(file) = &self.timestamps {
            return self.by_table(paths, file);
        }
        let rate = self.as_table.rate;
        if let Some(rate) = rate.filter(|_| !self.as_table.inspection.is_on()) {
            return Ok(Pictures::at_rate(paths, rate));
        }
        // Beside such a file the names are a count, and any unit is meant for the file.
        let mut for_names = self.as_table.clone();
        if !files_of_times.is_empty() {
            for_names.time_unit = None;
        }
        let stems: Vec<String> = paths.iter().map(|path| stem_of(path)).collect();
        if let Some(times) = times_in_names(&stems, &for_names) {
            return Ok(self.by_names(paths, times));
        }
        if let Some(rate) = rate {
            return Ok(Pictures::at_rate(paths, rate));
        }

        let name = shown(&self.as_table.path);
        if let Some(path) = files_of_times.first() {
            let file = TableFile {
                path: path.clone(),
                is_side_file: true,
                ..self.as_table.clone()
            };
            let pictures = self.by_table(paths, &file)?;
            log::info!("{name} takes its times from {}", shown(path));
            return Ok(pictures);
        }
        if paths.len() > 1 {
            log::warn!(
                "{name}: the names show no times, so the pictures come at {DEFAULT_RATE} a second; \
                 give an input rate or timestamps, or a time unit if the names are times"
            );
        }
        Ok(Pictures::at_rate(paths, Rate::new(DEFAULT_RATE, 1)?))
    }

    fn by_names(&self, paths: Vec<PathBuf>, times: Vec<Option<Time>>) -> Pictures {
        let mut timed = Vec::new();
        let mut strays = Vec::new();
        for (path, time) in paths.into_iter().zip(times) {
            match time {
                Some(time) => timed.push((path, time)),
                None => strays.push(path),
            }
        }
        if let Some(first) = strays.first() {
            log::warn!(
                "{}: pictures that are not named like the others are left out: {} of them, such \
                 as {}",
                shown(&self.as_table.path),
                strays.len(),
                shown(first)
            );
        }
        timed.sort_by_key(|(_, time)| *time);
        let (paths, times) = timed.into_iter().unzip();
        Pictures::at_times(paths, times)
    }

    /// A table that names the pictures chooses among them. Any other has a row for each.
    fn by_table(&self, paths: Vec<PathBuf>, file: &TableFile) -> Result<Pictures> {
        let listed = Listed::of_table(file, usize::MAX)?;
        let by_name: HashMap<_, _> = paths.iter().map(|it| (it.file_name(), it)).collect();
        let find = |name: &String| by_name.get(&Path::new(name).file_name()).copied().cloned();
        let named: Option<Vec<PathBuf>> = listed.names.iter().map(find).collect();
        if let Some(named) = named.filter(|named| !named.is_empty()) {
            log::debug!("{} names {} pictures", shown(&file.path), named.len());
            return Ok(Pictures::at_times(named, listed.times));
        }

        if listed.times.len() != paths.len() {
            let error = self.error(format!(
                "has {} pictures, but {} has {} timestamps; there must be one a picture",
                paths.len(),
                shown(&file.path),
                listed.times.len()
            ));
            file.inspection
                .report_error(FindingKind::Count, None, &error);
            return Err(error);
        }
        Ok(Pictures::at_times(paths, listed.times))
    }

    fn error(&self, cause: String) -> Error {
        Error::new(ErrorKind::Input, cause).with_path(&self.as_table.path)
    }
}

fn stem_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}
