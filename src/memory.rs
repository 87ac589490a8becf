//! Buffers so large that the system may refuse them, which has to be an error and no abort.

use std::fmt::Display;

use bytemuck::Zeroable;

use crate::{Error, ErrorKind, Result};

const MIB: usize = 1 << 20;

/// So many zeros, which take no memory until they are written. The error names them as `what`.
pub(crate) fn zeroed<T: Zeroable>(count: usize, what: impl Display) -> Result<Vec<T>> {
    let bytes = count.saturating_mul(size_of::<T>());
    bytemuck::allocation::try_zeroed_vec(count).map_err(|()| shortage(bytes, what))
}

/// The error for `what`, whose bytes the system has refused.
fn shortage(bytes: usize, what: impl Display) -> Error {
    let message = format!(
        "there is not enough memory for {what}, which takes {} MiB; allow the process more, or \
         choose a smaller size",
        bytes.div_ceil(MIB)
    );
    Error::new(ErrorKind::OutOfMemory, message)
}
