//! What an input's name stands for.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::input::clips::clips_in;
use crate::input::image_pattern::ImagePattern;
use crate::input::streams::Address;
use crate::input::video::network;
use crate::input::{Source, pictures};

/// The name that stands for standard input.
const STDIN_NAME: &str = "-";
/// What follows a file's name to stand for its sound.
const SOUND_SUFFIX: &str = "#sound";
const SUBTITLES_SUFFIX: &str = "#subtitles";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Location {
    File {
        bytes: u64,
    },
    /// Numbered images, named by a pattern such as `frame%04d.png`.
    Sequence {
        first: u32,
        count: u32,
    },
    Stdin,
    /// A named pipe or a device, which can be read only once.
    Stream,
    /// An address with this scheme, or with `sdp` a file that describes an RTP stream.
    Url(&'static str),
    /// A V4L2 device.
    Camera,
}

impl Location {
    /// Looks at the name and at the file system, without opening anything.
    pub fn of(source: &Source) -> Result<Self> {
        let path = &source.path;
        if path == Path::new(STDIN_NAME) {
            return Ok(Self::Stdin);
        }
        if let Some(scheme) = network::scheme(path) {
            return Ok(Self::Url(scheme));
        }
        if is_camera(path) {
            return Ok(Self::Camera);
        }

        let metadata = match std::fs::metadata(path) {
            Ok(metadata) => metadata,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let Some(pattern) = ImagePattern::parse(path) else {
                    let missing = source.error("no such file; check the path");
                    return Err(missing.with_source(error));
                };
                return Self::of_sequence(source, &pattern);
            }
            Err(error) => return Err(source.error_from("cannot be opened", error)),
        };
        if metadata.is_dir() {
            return Err(source.error("is a folder; name a file"));
        }
        if !metadata.is_file() {
            return Ok(Self::Stream);
        }

        let bytes = metadata.len();
        if bytes == 0 {
            let cause = "the file is empty; check that it was written or copied in full";
            return Err(source.error(cause));
        }
        let extension = path.extension().unwrap_or_default();
        if extension.eq_ignore_ascii_case("sdp") {
            return Ok(Self::Url("sdp"));
        }
        Ok(Self::File { bytes })
    }

    fn of_sequence(source: &Source, pattern: &ImagePattern<'_>) -> Result<Self> {
        let images = pattern.images();
        let Some(first) = images.first() else {
            return Err(source.error("no file matches this pattern; check the path"));
        };

        // FFmpeg would take a gap for the end.
        for pair in images.windows(2) {
            let expected = pair[0].number + 1;
            if pair[1].number != expected {
                return Err(source.error(format!(
                    "image {expected} is missing; number the images without gaps"
                )));
            }
        }
        Ok(Self::Sequence {
            first: first.number,
            count: images.len() as u32,
        })
    }

    /// Whether it is on a disk, where reading it a second time is cheap.
    pub fn is_local(self) -> bool {
        matches!(self, Self::File { .. } | Self::Sequence { .. })
    }

    /// Whether it is a web address, which may have a file or a live stream behind it.
    pub fn is_web(self) -> bool {
        matches!(self, Self::Url("http" | "https"))
    }

    /// Whether opening it again gives the same from the start.
    ///
    /// That holds for a web address only once it has been found not to be live.
    pub fn can_reopen(self) -> bool {
        self.is_local() || self.is_web()
    }
}

/// Judges by the name, so that a camera is known as one even while it is unplugged.
fn is_camera(path: &Path) -> bool {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    target
        .to_str()
        .is_some_and(|name| name.starts_with("/dev/video") || name.starts_with("/dev/v4l/"))
}

/// The files that a pattern of numbered images stands for, in order. Any other name has none.
fn numbered_images(path: &Path) -> Vec<PathBuf> {
    let images = ImagePattern::parse(path).map(|pattern| pattern.images());
    images.into_iter().flatten().map(|it| it.path).collect()
}

/// The file whose sound a name such as `clip.mp4#sound` stands for. A file that has the whole name
/// stands for itself.
pub(crate) fn file_of_sound(path: &Path) -> Option<PathBuf> {
    file_before(path, SOUND_SUFFIX)
}

/// The same for `movie.mkv#subtitles`.
pub(crate) fn file_of_subtitles(path: &Path) -> Option<PathBuf> {
    file_before(path, SUBTITLES_SUFFIX)
}

/// The same for either.
pub(crate) fn file_of_track(path: &Path) -> Option<PathBuf> {
    file_of_sound(path).or_else(|| file_of_subtitles(path))
}

fn file_before(path: &Path, suffix: &str) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?.strip_suffix(suffix)?;
    (!path.exists()).then(|| path.with_file_name(name))
}

/// The folder that a file is in, which is `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// Whether reading `input` reads the regular file `file`, under whatever name.
pub(crate) fn reads(input: &Path, file: &Path) -> bool {
    let is_the_file =
        |path: &Path| path.is_file() && same_file::is_same_file(path, file).unwrap_or(false);

    if input == Path::new(STDIN_NAME) {
        return is_the_file(Path::new("/dev/stdin"));
    }
    is_the_file(input) || files_behind(input).iter().any(|path| is_the_file(path))
}

/// The files that an input's name leads to, other than a file of that very name.
pub(crate) fn files_behind(input: &Path) -> Vec<PathBuf> {
    let mut files = if let Some(address) = Address::if_readable(input) {
        address.files()
    } else if let Some(file) = file_of_track(input) {
        vec![file]
    } else if let clips @ [_, ..] = clips_in(input).as_slice() {
        clips.to_vec()
    } else if input.exists() {
        pictures::files(input)
    } else {
        numbered_images(input)
    };
    files.retain(|file| file != input);
    files
}
