//! Keeping two runs from writing the same output.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::Result;
use crate::error::shown;
use crate::output::job::paths::{JobPaths, OutputKind};

/// How long to wait for another run of the same job, which may be just dying.
const MAX_WAIT: Duration = Duration::from_secs(3);
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// Makes the working folder, and keeps other runs out of it while the file returned is open.
pub(super) fn lock_work_folder(paths: &JobPaths) -> Result<File> {
    let began = Instant::now();
    loop {
        // The other run removes the folder and the file as it ends, so each try makes them anew.
        let file = create_lock_file(paths).map_err(|error| paths.write_error(error))?;
        if let Some(file) = file
            && try_lock(&file, &paths.lock())
        {
            return Ok(file);
        }
        if began.elapsed() > MAX_WAIT {
            let message = "another run is writing it; wait for that, or put {shard} in the name";
            return Err(paths.error(message));
        }
        std::thread::sleep(RETRY_INTERVAL);
    }
}

/// `None` if another run has removed the folder in the meantime.
fn create_lock_file(paths: &JobPaths) -> io::Result<Option<File>> {
    let folder = paths.work_folder();
    // An output that is a folder is made with its parents. One that is a file needs its folder.
    let created = match paths.kind {
        OutputKind::Folder => fs::create_dir_all(&folder),
        OutputKind::File => fs::create_dir(&folder),
    };
    if let Err(error) = created
        && error.kind() != io::ErrorKind::AlreadyExists
        && !folder.is_dir()
    {
        return Err(error);
    }
    match File::create(paths.lock()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !folder.is_symlink() => Ok(None),
        file => file.map(Some),
    }
}

/// Whether this run may go on, with the file that it has opened at `path`.
fn try_lock(file: &File, path: &Path) -> bool {
    match file.try_lock() {
        // The last run may have removed the file since it was opened here. A lock on it would then
        // keep nobody out, since the next run makes another.
        Ok(()) => is_at(file, path),
        Err(TryLockError::WouldBlock) => false,
        // Some network file systems have no locks.
        Err(TryLockError::Error(error)) => {
            log::debug!("{}: going on with no lock: {error}", shown(path));
            true
        }
    }
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    // The path is not opened to compare the two. Where locks are emulated by those of POSIX,
    // closing any descriptor of a file may give up its lock.
    match (file.metadata(), path.metadata()) {
        (Ok(open), Ok(named)) => open.dev() == named.dev() && open.ino() == named.ino(),
        _ => false,
    }
}

#[cfg(not(unix))]
fn is_at(file: &File, path: &Path) -> bool {
    let open = file.try_clone().and_then(same_file::Handle::from_file);
    let named = same_file::Handle::from_path(path);
    matches!((open, named), (Ok(open), Ok(named)) if open == named)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_that_the_last_run_has_removed_lets_nobody_in() {
        let folder = tempfile::tempdir().unwrap();
        let paths = JobPaths::new(&folder.path().join("out"), OutputKind::File);

        // The second run opens the file just before the first one ends.
        let first = lock_work_folder(&paths).unwrap();
        let second = create_lock_file(&paths).unwrap().unwrap();
        assert!(!try_lock(&second, &paths.lock()));
        fs::remove_file(paths.lock()).unwrap();
        drop(first);
        assert!(!try_lock(&second, &paths.lock()));

        let _third = lock_work_folder(&paths).unwrap();
        assert!(!try_lock(&second, &paths.lock()));
    }
}
