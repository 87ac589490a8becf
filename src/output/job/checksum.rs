//! Checksums of what a job has written, by which damage shows that leaves a file's length alone.
//!
//! A power cut, a copy that was broken off after its space was reserved, and an editor can all do
//! that. The checksums are stored in records, so they have to stay the same in every release.

use std::io::{self, Read};

use crc32fast::Hasher;

/// How much is read at once.
const BLOCK_BYTES: usize = 64 << 10;

/// The checksum of no bytes, and of no files.
pub(super) const EMPTY: u32 = 0;

/// The checksum of the bytes that had `checksum`, followed by these.
pub(super) fn extend(checksum: u32, bytes: &[u8]) -> u32 {
    let mut hasher = Hasher::new_with_initial(checksum);
    hasher.update(bytes);
    hasher.finalize()
}

/// The same, for all that a reader gives.
pub(super) fn extend_from(mut checksum: u32, mut reader: impl Read) -> io::Result<u32> {
    let mut block = vec![0; BLOCK_BYTES];
    loop {
        match reader.read(&mut block) {
            Ok(0) => return Ok(checksum),
            Ok(length) => checksum = extend(checksum, &block[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// The checksum of the files that had `checksum`, and one more. Their order does not matter.
pub(super) fn add_file(checksum: u32, name: &str, bytes: &[u8]) -> u32 {
    let of_name = extend(EMPTY, name.as_bytes());
    // With a plain sum of CRCs, which are linear, two files that swap contents could cancel out.
    let of_file = extend(of_name, bytes).wrapping_mul(of_name | 1);
    checksum.wrapping_add(of_file)
}
