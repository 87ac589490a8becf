//! The folder that a file dialog shows.

use std::path::{Path, PathBuf};

pub struct Entry {
    pub name: String,
    pub path: PathBuf,
    pub is_folder: bool,
}

pub struct Browser {
    pub folder: PathBuf,
    /// Folders first, and nothing that is hidden.
    pub entries: Vec<Entry>,
    /// Why there are none, if the folder cannot be listed.
    pub problem: Option<String>,
    /// Places among the entries, in the order in which they were chosen.
    chosen: Vec<usize>,
}

impl Browser {
    pub fn new(folder: &Path) -> Self {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let listing = folder.read_dir();
        let problem = listing
            .as_ref()
            .err()
            .map(|it| format!("This folder cannot be read: {it}"));

        let mut entries = Vec::new();
        for entry in listing.into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') {
                let path = entry.path();
                let is_folder = path.is_dir();
                entries.push(Entry {
                    name,
                    path,
                    is_folder,
                });
            }
        }
        entries.sort_by_cached_key(|entry| (!entry.is_folder, entry.name.to_lowercase()));
        Self {
            folder,
            entries,
            problem,
            chosen: Vec::new(),
        }
    }

    pub fn enter(&mut self, folder: &Path) {
        *self = Self::new(folder);
    }

    /// What a typed name stands for.
    pub fn path_of(&self, typed: &str) -> PathBuf {
        match (Path::new(typed).strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.folder.join(typed),
        }
    }

    pub fn is_chosen(&self, entry: usize) -> bool {
        self.chosen.contains(&entry)
    }

    pub fn toggle(&mut self, entry: usize) {
        match self.is_chosen(entry) {
            true => self.chosen.retain(|&chosen| chosen != entry),
            false => self.chosen.push(entry),
        }
    }

    pub fn chosen(&self) -> Vec<PathBuf> {
        let path_of = |&entry: &usize| self.entries[entry].path.clone();
        self.chosen.iter().map(path_of).collect()
    }
}
