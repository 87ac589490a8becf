//! What an input's name stands for.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::input::Source;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Location {
    File {
        bytes: u64,
    },
    /// Numbered images, named by a pattern such as `frame%04d.png`.
    Sequence {
        first: u32,
    },
    Stdin,
    /// A named pipe or a device, which can be read only once.
    Stream,
    /// With its scheme, or `sdp` for a file that describes an RTP stream.
    Url(&'static str),
    /// A V4L2 device.
    Camera,
}

impl Location {
    pub fn of(source: &Source) -> Result<Self> {
        if source.path == Path::new("-") {
            return Ok(Self::Stdin);
        }
        if let Some(scheme) = crate::input::video::network::scheme(&source.path) {
            return Ok(Self::Url(scheme));
        }
        // A camera is named as one even while it is unplugged.
        let target = source
            .path
            .canonicalize()
            .unwrap_or_else(|_| source.path.clone());
        if target
            .to_str()
            .is_some_and(|path| path.starts_with("/dev/video") || path.starts_with("/dev/v4l/"))
        {
            return Ok(Self::Camera);
        }
        let metadata = match std::fs::metadata(&source.path) {
            Ok(metadata) => metadata,
            Err(error) if error.kind() == ErrorKind::NotFound => return sequence(source),
            Err(error) => return Err(source.error(format!("cannot be opened: {error}"))),
        };
        match metadata.len() {
            _ if metadata.is_dir() => {
                Err(source.error("is a folder; name a file, or its images as in frame%04d.png"))
            }
            _ if !metadata.is_file() => Ok(Self::Stream),
            0 => {
                Err(source.error("the file is empty; check that it was written or copied in full"))
            }
            _ if source
                .path
                .extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("sdp")) =>
            {
                Ok(Self::Url("sdp"))
            }
            bytes => Ok(Self::File { bytes }),
        }
    }

    /// A web address that is read this way has been found not to be live.
    pub fn can_reopen(self) -> bool {
        matches!(
            self,
            Self::File { .. } | Self::Sequence { .. } | Self::Url("http" | "https")
        )
    }
}

/// The numbers and paths of the files that a name such as `frame%04d.png` stands for; `None` if it is no pattern.
fn images(pattern: &Path) -> Option<Vec<(u32, PathBuf)>> {
    let name = pattern.file_name()?.to_string_lossy();
    let (head, rest) = name.split_once('%')?;
    let (width, tail) = rest.split_once('d')?;
    let width = if width.is_empty() {
        0
    } else {
        usize::from(width.parse::<u8>().ok()?)
    };
    let number = |name: &str| {
        let digits = name.strip_prefix(head)?.strip_suffix(tail)?;
        digits
            .parse::<u32>()
            .ok()
            .filter(|number| format!("{number:0width$}") == digits)
    };
    let entries = std::fs::read_dir(folder_of(pattern))
        .into_iter()
        .flatten()
        .flatten();
    let mut images: Vec<_> = entries
        .filter_map(|entry| Some((number(&entry.file_name().to_string_lossy())?, entry.path())))
        .collect();
    images.sort_unstable();
    Some(images)
}

fn sequence(source: &Source) -> Result<Location> {
    let images =
        images(&source.path).ok_or_else(|| source.error("no such file; check the path"))?;
    // FFmpeg would take a gap for the end.
    if let Some(pair) = images.windows(2).find(|pair| pair[1].0 != pair[0].0 + 1) {
        return Err(source.error(format!(
            "image {} is missing; number the images without gaps",
            pair[0].0 + 1
        )));
    }
    let first = images
        .first()
        .ok_or_else(|| source.error("no file matches this pattern; check the path"))?;
    Ok(Location::Sequence { first: first.0 })
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Whether reading `input` reads the regular file `file`, under whatever name.
pub(crate) fn reads(input: &Path, file: &Path) -> bool {
    let same = |path: &Path| path.is_file() && same_file::is_same_file(path, file).unwrap_or(false);
    match input == Path::new("-") {
        true => same(Path::new("/dev/stdin")),
        false => {
            same(input)
                || images(input)
                    .into_iter()
                    .flatten()
                    .any(|(_, image)| same(&image))
        }
    }
}
