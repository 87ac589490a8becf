//! Whether a file is as long as it says. FFmpeg takes most cuts for the end of the file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::mp4_boxes::BoxReader;

/// Enough of a file to recognise it by, and to hold Matroska's first two headers.
const HEAD_BYTES: u64 = 256;
/// A shorter file is not recognised as anything.
const MIN_HEAD_BYTES: usize = 12;

/// The identifiers of the two elements that a Matroska file consists of.
const EBML_HEADER_ID: &[u8] = &[0x1a, 0x45, 0xdf, 0xa3];
const SEGMENT_ID: &[u8] = &[0x18, 0x53, 0x80, 0x67];

/// A chunk of an AVI file begins with its type and its size, of four bytes each. A chunk of chunks
/// has four more bytes that say what it holds.
const CHUNK_HEADER_BYTES: usize = 8;
const LIST_HEADER_BYTES: usize = 12;
/// The most of an AVI file's start that is searched for its tracks' indexes.
const MAX_AVI_HEADER_BYTES: u64 = 1 << 18;
/// Such an index has this much before its entries, and entries of this size.
const INDEX_HEADER_BYTES: usize = 24;
const INDEX_ENTRY_BYTES: usize = 16;
/// How it begins if its entries point at other indexes.
const INDEX_OF_INDEXES: &[u8] = &[4, 0, 0, 0];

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
        avi_length(&mut file)
    } else if head[4..].starts_with(b"ftyp") {
        mp4_length(path)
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
fn mp4_length(path: &Path) -> Option<u64> {
    let mut file = BoxReader::open(path)?;
    let mut media_end = None;
    for found in file.boxes_in(0..u64::MAX) {
        match &found.kind {
            // Each fragment plays by itself, and a recording that was killed ends in the middle of
            // one, so a fragmented file never counts as truncated.
            b"moof" => return None,
            b"mdat" | b"moov" => media_end = Some(found.body.end),
            _ => {}
        }
    }
    media_end
}

/// An AVI file of more than a gigabyte is a chain of parts, each of which states only its own size.
/// Whether whole parts are missing shows in the indexes at its start.
fn avi_length(file: &mut File) -> Option<u64> {
    let mut head = Vec::new();
    file.rewind().ok()?;
    let mut start = file.by_ref().take(MAX_AVI_HEADER_BYTES);
    start.read_to_end(&mut head).ok()?;
    let indexed = indexed_length(&head[LIST_HEADER_BYTES.min(head.len())..]);

    let mut position = 0;
    let mut stated = None;
    let mut header = [0; CHUNK_HEADER_BYTES];
    while file.seek(SeekFrom::Start(position)).is_ok() && file.read_exact(&mut header).is_ok() {
        // A writer that cannot go back to fill the size in leaves all its bits set.
        let size = little_endian(&header[4..]);
        if !header.starts_with(b"RIFF") || size == u64::from(u32::MAX) {
            break;
        }
        // The header is not counted, because some writers include it in the size.
        stated = Some(position + size);
        position += CHUNK_HEADER_BYTES as u64 + size.next_multiple_of(2);
    }
    stated.map(|stated| stated.max(indexed))
}

/// Where the last index begins that the headers among these chunks of an AVI file point at.
fn indexed_length(mut chunks: &[u8]) -> u64 {
    let mut length = 0;
    while let Some((header, rest)) = chunks.split_at_checked(CHUNK_HEADER_BYTES) {
        let size = little_endian(&header[4..]);
        let holds_headers = rest.starts_with(b"hdrl") || rest.starts_with(b"strl");
        if header.starts_with(b"LIST") && holds_headers {
            chunks = &chunks[LIST_HEADER_BYTES..];
            continue;
        }
        let Some((body, rest)) = rest.split_at_checked(size.next_multiple_of(2) as usize) else {
            break;
        };
        if header.starts_with(b"indx")
            && body.starts_with(INDEX_OF_INDEXES)
            && let Some(entries) = body.get(INDEX_HEADER_BYTES..)
        {
            let count = little_endian(&body[4..8]) as usize;
            for entry in entries.chunks_exact(INDEX_ENTRY_BYTES).take(count) {
                length = length.max(little_endian(&entry[..8]));
            }
        }
        chunks = rest;
    }
    length
}

fn little_endian(bytes: &[u8]) -> u64 {
    let add = |number, &byte| number << 8 | u64::from(byte);
    bytes.iter().rev().fold(0, add)
}
