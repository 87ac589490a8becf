//! The boxes that an MP4 file is made of.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::ops::Range;
use std::path::Path;

/// A box begins with its size and its type, of four bytes each.
pub(super) const HEADER_BYTES: usize = 8;
/// The size of a box whose real size follows its type, in eight bytes.
const LARGE_BOX_SIZE: u64 = 1;

#[derive(Clone)]
pub(super) struct Mp4Box {
    pub kind: [u8; 4],
    /// Where its content is in the file, going by its header.
    pub body: Range<u64>,
}

pub(super) struct BoxReader {
    file: BufReader<File>,
    pub file_length: u64,
}

impl BoxReader {
    pub fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        Some(Self {
            file_length: file.metadata().ok()?.len(),
            file: BufReader::new(file),
        })
    }

    /// Fills `bytes` from this position.
    pub fn read_at(&mut self, position: u64, bytes: &mut [u8]) -> Option<()> {
        // Unlike other seeks, this one keeps what is in the buffer.
        let current = self.file.stream_position().ok()?;
        let distance = position.checked_signed_diff(current)?;
        self.file.seek_relative(distance).ok()?;
        self.file.read_exact(bytes).ok()
    }

    /// The box that begins at this position, if there is a header that states a size.
    pub fn box_at(&mut self, position: u64) -> Option<Mp4Box> {
        let mut header = [0; HEADER_BYTES];
        self.read_at(position, &mut header)?;
        let (size, kind) = header.split_first_chunk::<4>()?;
        let mut size = u64::from(u32::from_be_bytes(*size));
        let mut start = position + HEADER_BYTES as u64;
        if size == LARGE_BOX_SIZE {
            let mut large_size = [0; 8];
            self.read_at(start, &mut large_size)?;
            size = u64::from_be_bytes(large_size);
            start += large_size.len() as u64;
        }

        // A size of 0 means "to the end of the file", and the other small ones are not valid.
        let end = position.saturating_add(size);
        (end >= start).then_some(Mp4Box {
            kind: *kind.first_chunk()?,
            body: start..end,
        })
    }

    /// The boxes that follow each other from the start of a stretch, for as far as they are valid.
    pub fn boxes_in(&mut self, stretch: Range<u64>) -> impl Iterator<Item = Mp4Box> {
        let mut position = stretch.start;
        std::iter::from_fn(move || {
            let next = stretch
                .contains(&position)
                .then(|| self.box_at(position))??;
            position = next.body.end;
            Some(next)
        })
    }
}
