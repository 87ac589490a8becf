//! Where ONNX Runtime's library may be.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The files in a folder, in order of name.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| it.path())
        .collect();
    paths.sort();
    paths
}

/// Whether a file is the library of this name, with or without a version.
pub(super) fn is_library(path: &Path, name: &str) -> bool {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let rest = file
        .strip_prefix(DLL_PREFIX)
        .and_then(|file| file.strip_prefix(name));
    rest.is_some_and(|rest| {
        rest.starts_with('.') && rest.split('.').any(|part| part == DLL_EXTENSION)
    })
}

pub(super) fn library_in(folder: &Path) -> Option<PathBuf> {
    entries(folder)
        .into_iter()
        .rfind(|path| is_library(path, "onnxruntime"))
}

pub(super) fn has_cuda_provider(library: &Path) -> bool {
    entries(library.parent().unwrap_or(library))
        .iter()
        .any(|path| is_library(path, "onnxruntime_providers_cuda"))
}

/// The folders that the `python3` on the path imports from, leaving out the current one.
fn python_path() -> Vec<PathBuf> {
    let ask = |program: &str| {
        let mut python = Command::new(program);
        python
            .args(["-c", r"import sys; print('\n'.join(sys.path))"])
            .env("PYTHONIOENCODING", "utf-8");
        python
            .stdin(Stdio::null())
            .output()
            .ok()
            .filter(|output| output.status.success())
    };
    let printed = ["python3", "python"]
        .into_iter()
        .find_map(ask)
        .map(|output| output.stdout)
        .unwrap_or_default();
    String::from_utf8_lossy(&printed)
        .lines()
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// The shared library that this code is in, as it is in the plugin.
#[cfg(unix)]
fn own_library() -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: on success, `dladdr` fills the structure in, with a name that is null or lasts as long as this code.
    let name = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let known =
            libc::dladdr(own_library as *const _, &mut found) != 0 && !found.dli_fname.is_null();
        known.then(|| std::ffi::CStr::from_ptr(found.dli_fname))?
    };
    let path = Path::new(std::ffi::OsStr::from_bytes(name.to_bytes()));
    path.canonicalize().ok().filter(|_| {
        path.extension()
            .is_some_and(|extension| extension == DLL_EXTENSION)
    })
}

#[cfg(not(unix))]
fn own_library() -> Option<PathBuf> {
    None
}

/// The folder in which `make build` or `make install` leaves the runtime for a program or plugin.
fn installed_for(file: &Path) -> Option<PathBuf> {
    // Cargo keeps tests and examples one folder below its programs.
    let nested = ["deps", "examples"]
        .iter()
        .any(|name| file.parent().is_some_and(|folder| folder.ends_with(name)));
    let above = file.ancestors().nth(2 + usize::from(nested))?;
    Some(above.join(if above.ends_with("lib") {
        "syncview"
    } else {
        "lib/syncview"
    }))
}

/// The libraries to try, best first: those with a CUDA provider; then Python's, syncview's own and the system's.
pub(super) fn candidates() -> Vec<PathBuf> {
    let wheels = python_path()
        .into_iter()
        .map(|folder| folder.join("onnxruntime/capi"));
    let own = own_library()
        .into_iter()
        .chain(std::env::current_exe())
        .filter_map(|file| installed_for(&file));
    let prefixes = std::env::home_dir()
        .map(|home| home.join(".local"))
        .into_iter();
    let prefixes = prefixes
        .chain(["/usr/local", "/usr"].map(PathBuf::from))
        .map(|prefix| prefix.join("lib/syncview"));
    let conda = std::env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("lib"));
    let folders = wheels.chain(conda).chain(own).chain(prefixes);
    let mut found: Vec<_> = folders.filter_map(|folder| library_in(&folder)).collect();
    found.sort_by_key(|library| !has_cuda_provider(library));
    // The system's loader looks for a bare name.
    let bare = format!("{DLL_PREFIX}onnxruntime.{DLL_EXTENSION}");
    found.extend([format!("{bare}.1"), bare].map(PathBuf::from));
    found
}
