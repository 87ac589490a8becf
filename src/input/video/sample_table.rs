//! An MP4 or QuickTime track's packets, as the file's own tables list them.
//!
//! FFmpeg's index has all that is needed but for how long after its decoding each frame is shown.
//! Those offsets are read here.

use std::path::Path;

use super::mp4_boxes::{BoxReader, Mp4Box};
use crate::ffmpeg::demuxer::Demuxer;
use crate::ffmpeg::ffi;

/// The most bytes in one table, which is over a week at 60 frames a second.
const MAX_TABLE_BYTES: u64 = 1 << 29;
/// This many packets' sizes in a row show where FFmpeg's index begins in the file's.
const SIZES_TO_FIND: usize = 64;

/// What a container's table says of one packet.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TableEntry {
    pub byte: i64,
    pub size: usize,
    pub dts: i64,
    /// The packet's presentation stamp less its decoding stamp, but for a constant of the track.
    pub offset: i64,
    pub is_key: bool,
    pub is_shown: bool,
}

/// `None` unless the tables are complete, and can be matched with FFmpeg's index one to one.
pub(super) fn read(path: &Path, demuxer: &Demuxer, track: usize) -> Option<Vec<TableEntry>> {
    let entries = demuxer.index_entries(track);
    // An edit list can repeat packets or put them in another order.
    let is_in_order = entries.is_sorted_by(|earlier, later| earlier.pos < later.pos);
    if entries.is_empty() || !is_in_order || entries.iter().any(|entry| entry.size() <= 0) {
        return None;
    }

    let mut file = BoxReader::open(path)?;
    let tables = find_tables(&mut file, demuxer.stream(track)?.id())?;
    let offsets = match child(&mut file, &tables, b"ctts") {
        Some(runs) => {
            let first = place_of_first(&mut file, &tables, &entries)?;
            expand_runs(&words(&mut file, &runs)?, first, entries.len())?
        }
        None => vec![0; entries.len()],
    };

    let table_entry = |(entry, offset): (&ffi::AVIndexEntry, i32)| TableEntry {
        byte: entry.pos,
        size: entry.size() as usize,
        dts: entry.timestamp,
        offset: offset.into(),
        is_key: entry.flags() & ffi::AVINDEX_KEYFRAME != 0,
        is_shown: entry.flags() & ffi::AVINDEX_DISCARD_FRAME == 0,
    };
    Some(entries.iter().zip(offsets).map(table_entry).collect())
}

fn child(file: &mut BoxReader, parent: &Mp4Box, kind: &[u8; 4]) -> Option<Mp4Box> {
    let mut children = file.boxes_in(parent.body.clone());
    children.find(|child| child.kind == *kind)
}

/// The `stbl` box of the track with this identifier.
fn find_tables(file: &mut BoxReader, track_id: i32) -> Option<Mp4Box> {
    let children = movie_boxes(file)?;
    // That announces fragments, which have tables of their own.
    if children.iter().any(|child| child.kind == *b"mvex") {
        return None;
    }

    let mut tracks = children.iter().filter(|child| child.kind == *b"trak");
    let track = tracks.find(|track| id_of(file, track) == Some(track_id as u32))?;
    tables_of(file, track)
}

fn tables_of(file: &mut BoxReader, track: &Mp4Box) -> Option<Mp4Box> {
    let media = child(file, track, b"mdia")?;
    let information = child(file, &media, b"minf")?;
    child(file, &information, b"stbl")
}

/// The identifier of the first track whose samples have this format. Reads only boxes' headers.
pub(crate) fn track_of_format(path: &Path, format: &[u8; 4]) -> Option<u32> {
    let mut file = BoxReader::open(path)?;
    let children = movie_boxes(&mut file)?;
    let mut tracks = children.iter().filter(|child| child.kind == *b"trak");
    let track = tracks.find(|track| format_of(&mut file, track).as_ref() == Some(format))?;
    id_of(&mut file, track)
}

fn format_of(file: &mut BoxReader, track: &Mp4Box) -> Option<[u8; 4]> {
    let tables = tables_of(file, track)?;
    let descriptions = child(file, &tables, b"stsd")?;
    // The first comes after the box's flags and their count.
    Some(file.box_at(descriptions.body.start + 8)?.kind)
}

/// What is in the file's `moov` box.
fn movie_boxes(file: &mut BoxReader) -> Option<Vec<Mp4Box>> {
    let whole_file = 0..file.file_length;
    let movie = file.boxes_in(whole_file).find(|it| it.kind == *b"moov")?;
    Some(file.boxes_in(movie.body).collect())
}

fn id_of(file: &mut BoxReader, track: &Mp4Box) -> Option<u32> {
    let header = child(file, track, b"tkhd")?;
    let words = words(file, &header)?;
    // It comes after two dates, which have 64 bits in version 1.
    let version = words.first()? >> 24;
    words.get(if version == 1 { 5 } else { 3 }).copied()
}

/// A box's content as 32-bit numbers. The first holds its version and its flags.
fn words(file: &mut BoxReader, of: &Mp4Box) -> Option<Vec<u32>> {
    let length = of.body.end - of.body.start;
    if length > MAX_TABLE_BYTES || of.body.end > file.file_length {
        return None;
    }
    let mut bytes = vec![0; length as usize];
    file.read_at(of.body.start, &mut bytes)?;
    let (words, _) = bytes.as_chunks();
    Some(words.iter().copied().map(u32::from_be_bytes).collect())
}

/// How many of the file's packets come before FFmpeg's first, which leaves out those that an edit
/// list does not need.
fn place_of_first(
    file: &mut BoxReader,
    tables: &Mp4Box,
    entries: &[ffi::AVIndexEntry],
) -> Option<usize> {
    // Its flags, a size for all packets or else 0, and their count come before their own sizes.
    const HEADER_WORDS: usize = 3;
    let size_table = child(file, tables, b"stsz")?;
    let mut count = [0; 4];
    file.read_at(size_table.body.start + 8, &mut count)?;
    if u32::from_be_bytes(count) as usize == entries.len() {
        return Some(0);
    }

    let words = words(file, &size_table)?;
    let listed = words.get(HEADER_WORDS..)?;
    let wanted: Vec<u32> = entries.iter().map(|entry| entry.size() as u32).collect();
    let beginning = &wanted[..wanted.len().min(SIZES_TO_FIND)];
    let first = listed
        .windows(beginning.len())
        .position(|sizes| sizes == beginning)?;
    listed[first..].starts_with(&wanted).then_some(first)
}

/// The offsets of `count` packets from the `first` on, given the content of a `ctts` box.
fn expand_runs(words: &[u32], first: usize, count: usize) -> Option<Vec<i32>> {
    // After its flags and its length come pairs: how many packets in a row, and their offset.
    let (runs, _) = words.get(2..)?.as_chunks();
    let repeated =
        |&[length, offset]: &[u32; 2]| std::iter::repeat_n(offset as i32, length as usize);
    let offsets: Vec<i32> = runs
        .iter()
        .flat_map(repeated)
        .skip(first)
        .take(count)
        .collect();
    (offsets.len() == count).then_some(offsets)
}
