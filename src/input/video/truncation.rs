//! Whether a file is as long as it says. FFmpeg takes most cuts for the end of the file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

/// Enough of a file to recognise it by, and to hold Matroska's first two headers.
const HEAD_BYTES: u64 = 256;
/// A shorter file is not recognised as anything.
const MIN_HEAD_BYTES: usize = 12;

/// The identifiers of the two elements that a Matroska file consists of.
const EBML_HEADER_ID: &[u8] = &[0x1a, 0x45, 0xdf, 0xa3];
const SEGMENT_ID: &[u8] = &[0x18, 0x53, 0x80, 0x67];

/// An MP4 box begins with its size and its type, of four bytes each.
const BOX_HEADER_BYTES: usize = 8;
/// The size of a box whose real size follows its type, in eight bytes.
const LARGE_BOX_SIZE: u64 = 1;

/// The fewest bytes that an MP4, Matroska or AVI file must have, going by its own headers.
///
/// Recordings that were never finalised state no length, and other formats are not looked at.
pub(super) fn stated_length(path: &Path) -> Option<u64> {
    let mut file = File::open(path).ok()?;
    let mut head = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    if head.len() < MIN_HEAD_BYTES {
        return None;
    }

    if head.starts_with(EBML_HEADER_ID) {
        matroska_length(&head)
    } else if head.starts_with(b"RIFF") && head[8..].starts_with(b"AVI ") {
        let size = u32::from_le_bytes(*head[4..].first_chunk()?);
        // A writer that cannot go back to fill the size in leaves all its bits set.
        (size != u32::MAX).then_some(size.into())
    } else if head[4..].starts_with(b"ftyp") {
        mp4_length(&mut file)
    } else {
        None
    }
}

/// Where the segment ends, which follows the header and holds everything else.
fn matroska_length(head: &[u8]) -> Option<u64> {
    let header_length = element_length(head, EBML_HEADER_ID)?;
    let segment = head.get(usize::try_from(header_length).ok()?..)?;
    Some(header_length + element_length(segment, SEGMENT_ID)?)
}

/// The whole length of the Matroska element that `bytes` begin with, if it has this identifier and
/// states its size.
fn element_length(bytes: &[u8], id: &[u8]) -> Option<u64> {
    let size_bytes = bytes.strip_prefix(id)?;

    // The size takes one byte, and one more for each leading zero. The first set bit ends those
    // zeros, and is no part of the value.
    let width = size_bytes.first()?.leading_zeros() as usize + 1;
    if width > size_of::<u64>() {
        return None;
    }
    let value_mask = (1 << (7 * width)) - 1;
    let mut size = 0;
    for &byte in size_bytes.get(..width)? {
        size = size << 8 | u64::from(byte);
    }
    size &= value_mask;

    let is_unknown = size == value_mask;
    (!is_unknown).then_some((id.len() + width) as u64 + size)
}

/// Where the last box that holds media or its index ends.
///
/// Cameras append other things, which do not count.
fn mp4_length(file: &mut File) -> Option<u64> {
    let mut position: u64 = 0;
    let mut media_end = None;
    let mut header = [0; BOX_HEADER_BYTES];
    while file.seek(SeekFrom::Start(position)).is_ok() && file.read_exact(&mut header).is_ok() {
        let (size, box_type) = header.split_first_chunk::<4>()?;
        let mut size = u64::from(u32::from_be_bytes(*size));
        let mut large_size = [0; 8];
        if size == LARGE_BOX_SIZE && file.read_exact(&mut large_size).is_ok() {
            size = u64::from_be_bytes(large_size);
        }
        // A size of 0 means "to the end of the file", and the other small ones are not valid.
        if size < BOX_HEADER_BYTES as u64 {
            break;
        }

        position = position.saturating_add(size);
        match box_type {
            // Each fragment plays by itself, and a recording that was killed ends in the middle of
            // one, so a fragmented file never counts as truncated.
            b"moof" => return None,
            b"mdat" | b"moov" => media_end = Some(position),
            _ => {}
        }
    }
    media_end
}
