//! Files that enter a dataset together or not at all.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::input::folder_of;
use crate::output::atomic::{copy_permissions, sync_folder};
use crate::output::errors::{create_error, output_error, write_error};

/// It is inside the dataset, so as to be on the same disk. LeRobot does not look into it.
const FOLDER_NAME: &str = ".syncview-episode";

/// A hidden folder in a dataset that no other process is writing to. Dropping it removes it.
pub(super) struct Staging {
    root: PathBuf,
    folder: PathBuf,
    /// In the order in which they are to enter the dataset.
    files: Vec<StagedFile>,
    /// The outermost first. They are removed again unless something has come into them.
    made_folders: Vec<PathBuf>,
    lock: Option<File>,
}

struct StagedFile {
    staged: PathBuf,
    target: PathBuf,
}

impl StagedFile {
    /// Where the file that it replaces is kept until all are in place.
    fn backup(&self) -> PathBuf {
        self.staged.with_extension("old")
    }
}

impl Staging {
    pub fn begin(root: &Path) -> Result<Self> {
        if root.exists() && !root.is_dir() {
            return Err(output_error(root, "is no folder; choose another name"));
        }
        let mut staging = Self {
            root: root.to_owned(),
            folder: root.join(FOLDER_NAME),
            files: Vec::new(),
            made_folders: Vec::new(),
            lock: None,
        };
        let failed = |error| create_error(root, error);
        make_folders(root, &mut staging.made_folders).map_err(failed)?;
        let lock = File::open(root).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                let cause = "another process is adding an episode; run again when it has ended";
                return Err(output_error(root, cause));
            }
            Err(error) => log::debug!("the dataset cannot be locked on this disk: {error}"),
        }
        staging.lock = Some(lock);

        if staging.folder.exists() {
            log::debug!("removing what a killed run has left");
            fs::remove_dir_all(&staging.folder).map_err(failed)?;
        }
        fs::create_dir(&staging.folder).map_err(failed)?;
        Ok(staging)
    }

    /// Whether the dataset's folder has nothing else in it.
    pub fn is_folder_empty(&self) -> Result<bool> {
        let entries = self.root.read_dir();
        let entries = entries.map_err(|error| create_error(&self.root, error))?;
        Ok(entries.flatten().all(|it| it.file_name() == FOLDER_NAME))
    }

    /// Where to write what is to be a new file of the dataset.
    pub fn path_for(&mut self, name: &Path) -> Result<PathBuf> {
        let target = self.root.join(name);
        if target.symlink_metadata().is_ok() {
            let cause = "is in the way, and is no listed episode's; move it away";
            return Err(output_error(&target, cause));
        }
        Ok(self.path_replacing(name))
    }

    /// The same for a file that may be there already.
    pub fn path_replacing(&mut self, name: &Path) -> PathBuf {
        let staged = self.folder.join(self.files.len().to_string());
        let staged = staged.with_extension(name.extension().unwrap_or_default());
        self.files.push(StagedFile {
            staged: staged.clone(),
            target: self.root.join(name),
        });
        staged
    }

    pub fn commit(mut self) -> Result<()> {
        // All that is slow or may run out of room comes first, so that only renaming is left.
        for file in &self.files {
            let prepared = prepare(file, &mut self.made_folders);
            prepared.map_err(|error| write_error(&file.target, error))?;
        }
        for (moved, file) in self.files.iter().enumerate() {
            if let Err(error) = fs::rename(&file.staged, &file.target) {
                self.files[..moved].iter().rev().for_each(take_back);
                return Err(write_error(&file.target, error));
            }
        }
        for file in &self.files {
            sync_folder(folder_of(&file.target));
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // Without the lock, the folder is another process's.
        if self.lock.is_some() {
            let _ = fs::remove_dir_all(&self.folder);
        }
        for folder in self.made_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}

fn make_folders(path: &Path, made: &mut Vec<PathBuf>) -> io::Result<()> {
    let is_absent = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
    let absent = Vec::from_iter(path.ancestors().take_while(is_absent));
    made.extend(absent.into_iter().rev().map(Path::to_owned));
    fs::create_dir_all(path)
}

fn prepare(file: &StagedFile, made_folders: &mut Vec<PathBuf>) -> io::Result<()> {
    File::open(&file.staged)?.sync_all()?;
    if file.target.exists() {
        copy_permissions(&file.target, &file.staged);
        fs::copy(&file.target, file.backup())?;
    }
    make_folders(folder_of(&file.target), made_folders)
}

fn take_back(file: &StagedFile) {
    let outcome = match file.backup().exists() {
        true => fs::rename(file.backup(), &file.target),
        false => fs::remove_file(&file.target),
    };
    if let Err(error) = outcome {
        log::warn!(
            "{} cannot be put back as it was: {error}",
            file.target.display()
        );
    }
}
