//! Finding the files that an ffconcat list or an HLS playlist names.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::error::shown;
use crate::input::folder_of;

/// What the two kinds of list begin with. The one for playlists is the shorter.
const CONCAT_MARK: &[u8] = b"ffconcat";
const PLAYLIST_MARK: &[u8] = b"#EXTM3U";
/// No more of a list is read.
const MAX_LIST_BYTES: u64 = 64 << 20;

/// The files on this machine that a list names, and those of any lists among them. A file that is
/// no list has none.
pub(super) fn listed_files(path: &Path) -> Vec<PathBuf> {
    let mut files = directly_listed(path);
    // A master playlist names a playlist for each variant, and those name no further ones.
    let is_list = |file: &&PathBuf| file.extension() == path.extension();
    let inner_lists = files.iter().filter(is_list);
    let inner: Vec<PathBuf> = inner_lists.flat_map(|it| directly_listed(it)).collect();
    files.extend(inner);
    files
}

fn directly_listed(path: &Path) -> Vec<PathBuf> {
    let names = read_names(path).unwrap_or_else(|error| {
        log::debug!("{}: is not taken for a list: {error}", shown(path));
        Vec::new()
    });
    let paths = names.iter().map(|name| folder_of(path).join(name));
    paths.filter(|path| path.is_file()).collect()
}

fn read_names(path: &Path) -> io::Result<Vec<String>> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    let mark_length = CONCAT_MARK.len() as u64;
    (&mut file).take(mark_length).read_to_end(&mut bytes)?;

    let name_in_line = if bytes.starts_with(CONCAT_MARK) {
        name_in_concat_line
    } else if bytes.starts_with(PLAYLIST_MARK) {
        name_in_playlist_line
    } else {
        return Ok(Vec::new());
    };
    file.take(MAX_LIST_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().map(str::trim);
    Ok(lines.filter_map(name_in_line).collect())
}

fn name_in_playlist_line(line: &str) -> Option<String> {
    (!line.starts_with('#')).then(|| line.to_owned())
}

/// The word after `file`. Within it, apostrophes quote, and outside of those a backslash does.
fn name_in_concat_line(line: &str) -> Option<String> {
    let ("file", rest) = line.split_once(char::is_whitespace)? else {
        return None;
    };
    let mut name = String::new();
    let mut is_quoted = false;
    let mut characters = rest.trim_start().chars();
    while let Some(character) = characters.next() {
        match character {
            '\'' => is_quoted = !is_quoted,
            '\\' if !is_quoted => name.extend(characters.next()),
            ' ' | '\t' if !is_quoted => break,
            _ => name.push(character),
        }
    }
    Some(name)
}

#[cfg(test)]
mod tests {
    use super::name_in_concat_line;

    #[test]
    fn names_are_unquoted_as_by_ffmpeg() {
        for (line, name) in [
            ("file a.mp4", Some("a.mp4")),
            ("file\t 'day one.mp4' # first", Some("day one.mp4")),
            (r"file 'it'\''s'\ late.mp4", Some("it's late.mp4")),
            ("duration 2", None),
            ("file_packet_meta a b", None),
        ] {
            assert_eq!(name_in_concat_line(line).as_deref(), name, "{line}");
        }
    }
}
