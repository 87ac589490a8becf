//! Names such as `frame%04d.png`, which stand for numbered images.

use std::path::{Path, PathBuf};

use super::location::folder_of;

/// Only the file's own name has a number in it. Any other `%` stands for itself.
pub(crate) struct ImagePattern<'a> {
    folder: &'a Path,
    prefix: Vec<u8>,
    /// Shorter numbers are padded with zeros to this many digits.
    width: usize,
    suffix: Vec<u8>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NumberedImage {
    pub number: u32,
    pub path: PathBuf,
}

impl<'a> ImagePattern<'a> {
    /// `None` if the name is no pattern. Of several places for a number, the last is taken.
    pub fn parse(path: &'a Path) -> Option<Self> {
        let name = path.file_name()?.as_encoded_bytes();
        let mut percent_signs = (0..name.len()).rev().filter(|&at| name[at] == b'%');
        percent_signs.find_map(|at| {
            let rest = &name[at + 1..];
            let digit_count = rest.iter().take_while(|it| it.is_ascii_digit()).count();
            let (digits, rest) = rest.split_at(digit_count);
            let suffix = rest.strip_prefix(b"d")?;
            let width: u8 = match str::from_utf8(digits).ok()? {
                "" => 0,
                digits => digits.parse().ok()?,
            };
            Some(Self {
                folder: folder_of(path),
                prefix: unescaped(&name[..at]),
                width: width.into(),
                suffix: unescaped(suffix),
            })
        })
    }

    /// The whole path as FFmpeg wants it, which expands a `%` wherever that is.
    pub fn for_ffmpeg(&self) -> Vec<u8> {
        let folder = self.folder.join("");
        let number = format!("%0{}d", self.width);
        [
            escaped(folder.as_os_str().as_encoded_bytes()),
            escaped(&self.prefix),
            number.into_bytes(),
            escaped(&self.suffix),
        ]
        .concat()
    }

    /// The number for which the pattern gives this file name, if there is one.
    fn number_of(&self, name: &[u8]) -> Option<u32> {
        let digits = name.strip_prefix(self.prefix.as_slice())?;
        let digits = digits.strip_suffix(self.suffix.as_slice())?;
        let digits = str::from_utf8(digits).ok()?;
        let number: u32 = digits.parse().ok()?;
        // `frame7.png` is not one of `frame%04d.png`, because FFmpeg would never ask for it.
        let padded = format!("{number:0width$}", width = self.width);
        (padded == digits).then_some(number)
    }

    /// The files that match, in order. A folder that cannot be read has none.
    pub fn images(&self) -> Vec<NumberedImage> {
        let Ok(entries) = std::fs::read_dir(self.folder) else {
            return Vec::new();
        };
        let mut images = Vec::new();
        for entry in entries.flatten() {
            if let Some(number) = self.number_of(entry.file_name().as_encoded_bytes()) {
                let path = entry.path();
                images.push(NumberedImage { number, path });
            }
        }
        images.sort_unstable();
        images
    }
}

/// With each `%` doubled.
fn escaped(text: &[u8]) -> Vec<u8> {
    let pieces: Vec<&[u8]> = text.split(|&byte| byte == b'%').collect();
    pieces.join(b"%%".as_slice())
}

/// With one `%` for each `%%`, which is how users of FFmpeg write it.
fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    while let Some((&first, rest)) = text.split_first() {
        plain.push(first);
        text = text.strip_prefix(b"%%").unwrap_or(rest);
    }
    plain
}
