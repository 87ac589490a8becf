//! Finding damage to the structure of a fragmented MP4 file.
//!
//! FFmpeg passes over a fragment whose header is spoilt, and takes one whose size is spoilt for the
//! end of the file. It gives no sign of either.

use std::path::Path;

use super::mp4_boxes::{BoxReader, HEADER_BYTES, Mp4Box};

/// The boxes that may come just before the media. Any other is a header that has lost its name.
const BEFORE_MEDIA: [&[u8; 4]; 14] = [
    b"moof", b"mdat", b"moov", b"ftyp", b"styp", b"free", b"skip", b"wide", b"sidx", b"emsg",
    b"prft", b"uuid", b"udta", b"meta",
];
/// How much is read at a time in search of the next fragment.
const SEARCH_BYTES: u64 = 1 << 16;

/// The bytes at which the file is whole again after damage, in order.
///
/// `None` if it is not fragmented. A broken end does not count, since a recording that was killed
/// has one.
pub(super) fn ends_of_damage(path: &Path) -> Option<Vec<u64>> {
    let mut file = BoxReader::open(path)?;
    let mut previous = fragmented_movie(&mut file)?;

    let mut ends = Vec::new();
    while previous.body.end < file.file_length {
        let next = file.box_at(previous.body.end);
        match next.filter(|next| next.body.end <= file.file_length) {
            Some(next) => {
                if &next.kind == b"moof" && !is_whole_header(&mut file, &next) {
                    ends.push(next.body.end);
                } else if &next.kind == b"mdat" && !BEFORE_MEDIA.contains(&&previous.kind) {
                    ends.push(next.body.start);
                }
                previous = next;
            }
            None => {
                // It may be the size of the box before that is wrong, and has led past others.
                let Some(found) = find_fragment(&mut file, previous.body.start) else {
                    break;
                };
                // FFmpeg needs no header of the media, so it may have read up to the list.
                let is_closing_list = &found.kind == b"mfra";
                let slack = if is_closing_list { HEADER_BYTES + 1 } else { 0 };
                ends.push(found.body.start - slack as u64);
                previous = found;
            }
        }
    }
    ends.sort_unstable();
    Some(ends)
}

/// The box that describes the tracks, if it says that fragments follow.
fn fragmented_movie(file: &mut BoxReader) -> Option<Mp4Box> {
    let whole = 0..file.file_length;
    let movie = file.boxes_in(whole).find(|it| &it.kind == b"moov")?;
    let mut parts = file.boxes_in(movie.body.clone());
    parts.any(|it| &it.kind == b"mvex").then_some(movie)
}

/// Whether a fragment's header, or its part for one track, is filled by boxes that have names.
fn is_whole_header(file: &mut BoxReader, header: &Mp4Box) -> bool {
    let parts: Vec<Mp4Box> = file.boxes_in(header.body.clone()).collect();
    let end = parts.last().map(|last| last.body.end);
    let is_whole = |part: &Mp4Box| match (&header.kind, &part.kind) {
        (b"moof", b"traf") => is_whole_header(file, part),
        (_, name) => name.iter().all(|&byte| (b' '..=b'~').contains(&byte)),
    };
    end == Some(header.body.end) && parts.iter().all(is_whole)
}

/// The first header of a fragment, box of media or closing list of fragments, from this position.
fn find_fragment(file: &mut BoxReader, mut position: u64) -> Option<Mp4Box> {
    loop {
        let length = file.file_length.checked_sub(position)?.min(SEARCH_BYTES);
        let mut bytes = vec![0; length as usize];
        file.read_at(position, &mut bytes)?;

        let headers = bytes.windows(HEADER_BYTES);
        let header_count = headers.len() as u64;
        for (start, header) in (position..).zip(headers) {
            // Media can spell these names by chance, but hardly with a size that fits too.
            if matches!(&header[4..], b"moof" | b"mdat" | b"mfra")
                && let Some(found) = file.box_at(start)
                && found.body.end <= file.file_length
            {
                return Some(found);
            }
        }
        if length < SEARCH_BYTES {
            return None;
        }
        position += header_count;
    }
}
