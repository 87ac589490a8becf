//! Whether a file is as long as it says. FFmpeg takes most cuts for the end of the file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

/// The least length that an MP4, Matroska or AVI file's own headers call for. Recordings that were never finalised
/// state none.
pub(crate) fn stated_length(path: &Path) -> Option<u64> {
    let mut file = File::open(path).ok()?;
    let mut head = Vec::new();
    file.by_ref().take(256).read_to_end(&mut head).ok()?;
    match *head.first_chunk::<12>()? {
        [0x1a, 0x45, 0xdf, 0xa3, ..] => matroska(&head),
        [b'R', b'I', b'F', b'F', a, b, c, d, b'A', b'V', b'I', b' '] => {
            Some(u32::from_le_bytes([a, b, c, d]))
                .filter(|&size| size != u32::MAX)
                .map(u64::from)
        }
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => boxes(&mut file),
        _ => None,
    }
}

/// A variable-length integer and its width; `None` for the value that means unknown.
fn ebml_size(bytes: &[u8]) -> Option<(u64, usize)> {
    let width = Some(bytes.first()?.leading_zeros() as usize + 1).filter(|&width| width <= 8)?;
    let mask = (1 << (7 * width)) - 1;
    let value = bytes
        .get(..width)?
        .iter()
        .fold(0, |value, &byte| value << 8 | u64::from(byte))
        & mask;
    (value != mask).then_some((value, width))
}

fn matroska(head: &[u8]) -> Option<u64> {
    let (size, width) = ebml_size(&head[4..])?;
    let segment = usize::try_from(size).ok()?.checked_add(4 + width)?;
    let (size, width) = ebml_size(
        head.get(segment..)?
            .strip_prefix(&[0x18, 0x53, 0x80, 0x67])?,
    )?;
    Some((segment + 4 + width) as u64 + size)
}

/// The end of the last box that holds media or its index. Cameras append other things, which do not count.
fn boxes(file: &mut File) -> Option<u64> {
    let (mut start, mut end) = (0_u64, None);
    let mut header = [0; 8];
    while file.seek(SeekFrom::Start(start)).is_ok() && file.read_exact(&mut header).is_ok() {
        let (size, kind) = header.split_first_chunk::<4>()?;
        let mut size = u64::from(u32::from_be_bytes(*size));
        let mut large = [0; 8];
        if size == 1 && file.read_exact(&mut large).is_ok() {
            size = u64::from_be_bytes(large);
        }
        if size < 8 {
            break;
        }
        start = start.saturating_add(size);
        match kind {
            // Each fragment plays by itself, and a recording that was killed ends in the middle of one.
            b"moof" => return None,
            b"mdat" | b"moov" => end = Some(start),
            _ => {}
        }
    }
    end
}
