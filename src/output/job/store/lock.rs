//! Keeping two runs from writing the same output.

use std::fs::{self, File, TryLockError};
use std::io;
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
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if began.elapsed() > MAX_WAIT => {
                return Err(paths.error(
                    "another run is writing it; wait for that, or put {shard} in the name",
                ));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(RETRY_INTERVAL),
            // Some network file systems have no locks.
            Err(TryLockError::Error(error)) => {
                log::debug!("{}: going on with no lock: {error}", shown(&paths.output));
                return Ok(file);
            }
        }
    }
}

fn create_lock_file(paths: &JobPaths) -> io::Result<File> {
    let folder = paths.work_folder();
    // An output that is a folder is made with its parents. One that is a file needs its folder.
    let created = match paths.kind {
        OutputKind::Folder => fs::create_dir_all(&folder),
        OutputKind::File => fs::create_dir(&folder),
    };
    if !folder.is_dir() {
        created?;
    }
    File::create(paths.lock())
}
