//! Paths in a project count from its own folder, so that the folder can be moved.

use std::io;
use std::path::{Component, Path, PathBuf};

use syncview::{Error, ErrorKind, Result};

/// Whether a name means the same in any folder, as an address or a device does.
fn is_fixed(name: &Path) -> bool {
    name.to_string_lossy().contains("://") || name.starts_with("/dev")
}

pub(super) struct ProjectFolder(PathBuf);

impl ProjectFolder {
    pub fn of(project: &Path) -> Self {
        // A link to a project stands for the project, which is beside its files.
        let target = project.canonicalize().ok().filter(|_| project.is_symlink());
        let project = target.as_deref().unwrap_or(project);
        Self(project.parent().unwrap_or(Path::new("")).to_owned())
    }

    /// The path to open for one that the project has.
    pub fn resolve(&self, stored: &str) -> PathBuf {
        match Path::new(stored) {
            name if is_fixed(name) => name.to_owned(),
            // A bare `-` would be standard input.
            name if stored == "-" => self.0.join(".").join(name),
            name => self.0.join(name),
        }
    }

    /// What the project is to have for a path.
    pub fn store(&self, path: &Path) -> Result<String> {
        let refusal = |cause: String| Error::new(ErrorKind::Output, cause).with_path(path);
        if path == Path::new("-") || path.starts_with("/dev/fd") {
            let cause = "is a pipe, which a project cannot hold; save it to a file";
            return Err(refusal(cause.to_owned()));
        }
        let relative = match is_fixed(path) {
            true => Ok(path.to_owned()),
            false => self.relative(path),
        };
        let relative = relative.map_err(|error| refusal(format!("cannot be found: {error}")))?;
        let Some(text) = relative.to_str() else {
            let cause = "its name is not UTF-8, which a project's text is; rename it";
            return Err(refusal(cause.to_owned()));
        };
        Ok(text.to_owned())
    }

    fn relative(&self, path: &Path) -> io::Result<PathBuf> {
        let folder = std::path::absolute(self.0.join("."))?;
        let path = std::path::absolute(path)?;
        // What is in the folder moves with it, even where that is a link.
        let goes_up = |path: &Path| path.components().any(|it| it == Component::ParentDir);
        if let Ok(inside) = path.strip_prefix(&folder)
            && !goes_up(inside)
            && inside != Path::new("")
        {
            return Ok(inside.to_owned());
        }

        // Going up has to go by the real folders. The end of a name may be a stream's.
        let real_folder = path.ancestors().find(|it| it.is_dir()).unwrap_or(&path);
        let mut real = real_folder.canonicalize()?;
        real.extend(path.strip_prefix(real_folder).unwrap_or(&path));
        let relative = pathdiff::diff_paths(&real, folder.canonicalize()?).unwrap_or(real);
        Ok(match relative == Path::new("") {
            true => PathBuf::from("."),
            false => relative,
        })
    }
}

/// Whether a name is that of a file that is not there. Whether a recording has a stream, or there
/// are numbered pictures, only opening it can tell.
pub(super) fn is_gone(name: &Path) -> bool {
    let text = name.to_string_lossy();
    let mut before_hashes = text
        .match_indices('#')
        .map(|(at, _)| Path::new(&text[..at]));
    let is_stream = before_hashes.any(Path::exists);

    let own_name = name.file_name().unwrap_or_default().to_string_lossy();
    let is_number = |rest: &str| rest.trim_start_matches(char::is_numeric).starts_with('d');
    let is_numbered = own_name.split('%').skip(1).any(is_number);
    !(is_fixed(name) || is_stream || is_numbered || name.exists())
}
