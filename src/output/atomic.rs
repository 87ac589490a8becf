//! The one way to write a file so that nobody ever finds half of it under its name.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use crate::input::folder_of;

/// What to do if the target's name is taken when the file is committed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum IfExists {
    Replace,
    Fail,
}

/// A file that is written under a temporary name, and removed unless it is committed.
#[derive(Debug)]
pub(super) struct AtomicFile {
    temporary: NamedTempFile,
    target: PathBuf,
    _listed: Option<HiddenFile>,
}

/// The hidden files that this process is writing.
pub(super) fn hidden_files() -> MutexGuard<'static, Vec<PathBuf>> {
    static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a path among the [`hidden_files`] until it is dropped.
#[derive(Debug)]
struct HiddenFile(PathBuf);

impl Drop for HiddenFile {
    fn drop(&mut self) {
        hidden_files().retain(|path| *path != self.0);
    }
}

impl AtomicFile {
    /// Begins a file under a hidden, random name in the folder of `target`.
    ///
    /// It has the permissions of the file that it will replace, if there is one.
    pub fn beside(target: PathBuf) -> io::Result<Self> {
        // `tempfile` would make the file private to its owner. Opening it here gives it the
        // permissions of any other new file.
        let create = |path: &Path| File::options().write(true).create_new(true).open(path);
        // The list is locked first, so that whoever reads it finds every file that there is.
        let mut listed = hidden_files();
        let temporary = tempfile::Builder::new()
            .prefix(".syncview-")
            .suffix(".part")
            .make_in(folder_of(&target), create)?;
        listed.push(temporary.path().to_owned());
        drop(listed);

        copy_permissions(&target, temporary.path());
        Ok(Self {
            _listed: Some(HiddenFile(temporary.path().to_owned())),
            temporary,
            target,
        })
    }

    /// Begins a file at `scratch`, which must be in the file system of `target`.
    ///
    /// This is for a process that has `scratch` to itself and may be killed. Whatever it leaves
    /// there is written over the next time, whereas files with random names would pile up.
    pub fn by_way_of(scratch: &Path, target: PathBuf) -> io::Result<Self> {
        let temporary = tempfile::Builder::new()
            .prefix(scratch.file_name().unwrap_or_default())
            .rand_bytes(0)
            .make_in(folder_of(scratch), |path| File::create(path))?;
        Ok(Self {
            temporary,
            target,
            _listed: None,
        })
    }

    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    /// The path that it has until it is committed.
    pub fn temporary_path(&self) -> &Path {
        self.temporary.path()
    }

    /// Gives the file its name. Handles that are open on it stay valid.
    pub fn commit(self, if_exists: IfExists) -> io::Result<()> {
        // Without this, a power cut could leave the new name on a file with no contents.
        self.file().sync_all()?;

        match if_exists {
            IfExists::Replace => self.temporary.persist(&self.target)?,
            IfExists::Fail => self.temporary.persist_noclobber(&self.target)?,
        };
        sync_folder(folder_of(&self.target));
        Ok(())
    }
}

/// Gives `new` the permissions of `old`, if that exists.
pub(super) fn copy_permissions(old: &Path, new: &Path) {
    if let Ok(metadata) = old.metadata() {
        // Some file systems have no permissions to keep.
        let _ = std::fs::set_permissions(new, metadata.permissions());
    }
}

/// Makes the names in a folder outlast a power cut, on the file systems that can.
pub(super) fn sync_folder(folder: &Path) {
    if let Ok(folder) = File::open(folder) {
        let _ = folder.sync_all();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::{self, Permissions};
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn begin(target: &Path, text: &str) -> AtomicFile {
        let atomic = AtomicFile::beside(target.to_owned()).unwrap();
        atomic.file().write_all(text.as_bytes()).unwrap();
        atomic
    }

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_new_file_has_ordinary_permissions_and_a_replacement_keeps_the_old_ones() {
        let folder = tempfile::tempdir().unwrap();
        let ordinary = folder.path().join("ordinary");
        let target = folder.path().join("target");
        fs::write(&ordinary, "").unwrap();

        begin(&target, "first").commit(IfExists::Fail).unwrap();
        assert_eq!(mode(&target), mode(&ordinary));

        fs::set_permissions(&target, Permissions::from_mode(0o604)).unwrap();
        begin(&target, "second").commit(IfExists::Replace).unwrap();
        assert_eq!(mode(&target), 0o604);
        assert_eq!(fs::read_to_string(&target).unwrap(), "second");
    }

    #[test]
    fn a_file_that_is_dropped_or_refused_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("target");
        fs::write(&target, "precious").unwrap();

        drop(begin(&target, "dropped"));
        let refusal = begin(&target, "refused").commit(IfExists::Fail);

        assert_eq!(refusal.unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read_to_string(&target).unwrap(), "precious");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
