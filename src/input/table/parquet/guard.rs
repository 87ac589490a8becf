//! Calls into the `parquet` crate, which panics on some kinds of damage.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use crate::{Error, ErrorKind, Result};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Makes an error about the file of whatever goes wrong in `read`. The reader that it used must not
/// be used again after that.
pub(super) fn guarded<T>(
    path: &Path,
    read: impl FnOnce() -> parquet::errors::Result<T>,
) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(silence_guarded_panics);

    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    match outcome {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => Err(damaged(path, &error.to_string()).with_source(error)),
        Err(_) => Err(damaged(path, "its parts do not fit together")),
    }
}

/// A panic is printed before it is caught. Those from anywhere else still are.
fn silence_guarded_panics() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_GUARDED.get() {
            previous(panic);
        }
    }));
}

pub(super) fn damaged(path: &Path, reason: &str) -> Error {
    let message = format!(
        "cannot be read as Parquet ({reason}); it may be damaged or cut short, so copy or write \
         it again"
    );
    Error::new(ErrorKind::Input, message).with_path(path)
}
