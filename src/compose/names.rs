//! Short names for inputs, for labels and tables.

use std::path::{Path, PathBuf};

use crate::error::shown;
use crate::input::streams;

/// Each file's name with as many folders as it takes to tell it from the others, or its address.
/// A stream keeps its whole name after that of its recording.
pub(super) fn short_names(paths: &[&Path]) -> Vec<String> {
    let file_of = |&path| streams::split(path).map_or(path, |(recording, _)| recording);
    let files: Vec<&Path> = paths.iter().map(file_of).collect();
    let name_of = |path: &&Path| match streams::split(path) {
        Some((recording, stream)) => format!("{}#{stream}", short_name(recording, &files)),
        None => short_name(path, &files),
    };
    paths.iter().map(name_of).collect()
}

fn short_name(path: &Path, all_paths: &[&Path]) -> String {
    // Cameras differ by their hosts more than by their paths, so an address loses only its scheme
    // and its user.
    if let Some((_scheme, address)) = path.to_str().and_then(|text| text.split_once("://")) {
        return match address.rsplit_once('@') {
            Some((_user, host_and_path)) => host_and_path.to_owned(),
            None => address.to_owned(),
        };
    }

    for count in 1..path.components().count() {
        let ending = last_components(path, count);
        // Nothing can tell apart two inputs that are the same file.
        let mut others = all_paths.iter().filter(|&&other| other != path);
        if others.all(|other| last_components(other, count) != ending) {
            return shown(&ending);
        }
    }
    shown(path)
}

fn last_components(path: &Path, count: usize) -> PathBuf {
    let skipped = path.components().count().saturating_sub(count);
    path.components().skip(skipped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_only_the_folders_that_tell_them_apart() {
        let paths = [
            "/v/x264/out.mp4",
            "/v/av1/out.mp4",
            "/v/source.mov",
            "/v/source.mov",
        ];
        assert_eq!(
            short_names(&paths.map(Path::new)),
            ["x264/out.mp4", "av1/out.mp4", "source.mov", "source.mov"]
        );
    }

    #[test]
    fn an_address_keeps_its_host_and_loses_its_user() {
        let paths = ["rtsp://admin:secret@front/live", "rtsp://back/live"];
        assert_eq!(
            short_names(&paths.map(Path::new)),
            ["front/live", "back/live"]
        );
    }
}
