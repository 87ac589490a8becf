//! Where ONNX Runtime's library, and the CUDA libraries that it needs, may be.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The CUDA libraries that the CUDA provider needs. Each comes after those that it needs itself.
const CUDA_LIBRARIES: [&str; 8] = [
    "cudart",
    "nvJitLink",
    "nvrtc",
    "cublasLt",
    "cublas",
    "curand",
    "cufft",
    "cudnn",
];

/// The libraries of ONNX Runtime to try, best first.
///
/// Those with a CUDA provider come first. Otherwise the order is that of [`search_folders`], and
/// the system's own are last.
pub(super) fn candidates() -> Vec<PathBuf> {
    let folders = search_folders();
    log::debug!("looking for ONNX Runtime in {folders:?}");
    let found = folders.iter().filter_map(|folder| runtime_in(folder));
    let mut libraries: Vec<PathBuf> = found.collect();
    libraries.sort_by_key(|library| !has_cuda_provider(library));

    // The system's loader looks for a bare name in its own folders.
    let bare_name = format!("{DLL_PREFIX}onnxruntime.{DLL_EXTENSION}");
    libraries.push(format!("{bare_name}.1").into());
    libraries.push(bare_name.into());
    libraries
}

/// ONNX Runtime's library in a folder. Of several, it is the last by name.
pub(super) fn runtime_in(folder: &Path) -> Option<PathBuf> {
    let mut files = sorted_entries(folder).into_iter();
    files.rfind(|file| is_library(file, "onnxruntime"))
}

/// The CUDA libraries that pip installed along with this runtime, in the order to load them in.
pub(super) fn cuda_wheel_libraries(runtime: &Path) -> Vec<PathBuf> {
    // The runtime is `onnxruntime/capi/LIBRARY`, and they are `nvidia/WHEEL/lib/LIBRARY`.
    let site_packages = runtime.ancestors().nth(3).unwrap_or(Path::new("/"));
    let mut files = Vec::new();
    for wheel in sorted_entries(&site_packages.join("nvidia")) {
        files.extend(sorted_entries(&wheel.join("lib")));
    }

    let mut libraries = Vec::new();
    for name in CUDA_LIBRARIES {
        libraries.extend(files.iter().filter(|file| is_library(file, name)).cloned());
    }
    libraries
}

/// Python's packages, conda's libraries, and then the places where syncview installs its own copy.
fn search_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for packages in python_import_folders() {
        folders.push(packages.join("onnxruntime/capi"));
    }
    if let Some(prefix) = std::env::var_os("CONDA_PREFIX") {
        folders.push(Path::new(&prefix).join("lib"));
    }

    let own_files = [own_shared_library(), std::env::current_exe().ok()];
    for file in own_files.into_iter().flatten() {
        folders.extend(folder_installed_with(&file));
    }

    if let Some(home) = std::env::home_dir() {
        folders.push(home.join(".local/lib/syncview"));
    }
    folders.push("/usr/local/lib/syncview".into());
    folders.push("/usr/lib/syncview".into());
    folders
}

/// The folders that the Python on the path imports from, leaving out the current one.
fn python_import_folders() -> Vec<PathBuf> {
    let Some(printed) = ["python3", "python"].into_iter().find_map(print_sys_path) else {
        log::debug!("there is no Python on the path to have ONNX Runtime among its packages");
        return Vec::new();
    };
    let folders = printed.lines().map(PathBuf::from);
    folders.filter(|folder| folder.is_absolute()).collect()
}

fn print_sys_path(python: &str) -> Option<String> {
    let output = Command::new(python)
        .args(["-c", r"import sys; print('\n'.join(sys.path))"])
        .env("PYTHONIOENCODING", "utf-8")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    output.status.success().then(|| printed.into_owned())
}

/// The shared library that this code is in, as it is in the plugin. A program gives `None`.
#[cfg(unix)]
fn own_shared_library() -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: the structure is only pointers, for which zero is valid.
    let mut info: libc::Dl_info = unsafe { std::mem::zeroed() };
    // SAFETY: `dladdr` only looks the address up, and writes to the structure.
    let is_known = unsafe { libc::dladdr(own_shared_library as *const _, &mut info) } != 0;
    if !is_known || info.dli_fname.is_null() {
        return None;
    }
    // SAFETY: the name is a C string that lasts for as long as this code is loaded.
    let name = unsafe { CStr::from_ptr(info.dli_fname) };

    let path = Path::new(OsStr::from_bytes(name.to_bytes()));
    if path.extension()? != DLL_EXTENSION {
        return None;
    }
    path.canonicalize().ok()
}

#[cfg(not(unix))]
fn own_shared_library() -> Option<PathBuf> {
    None
}

/// The folder in which `make build` or `make install` leaves the runtime for a program or plugin.
///
/// That is `PREFIX/lib/syncview`, both for `PREFIX/bin/PROGRAM` and for `PREFIX/lib/FOLDER/PLUGIN`.
fn folder_installed_with(file: &Path) -> Option<PathBuf> {
    let mut folder = file.parent()?;
    // Cargo keeps tests and examples one folder below its programs.
    if folder.ends_with("deps") || folder.ends_with("examples") {
        folder = folder.parent()?;
    }

    let above = folder.parent()?;
    if above.ends_with("lib") {
        Some(above.join("syncview"))
    } else {
        Some(above.join("lib/syncview"))
    }
}

fn has_cuda_provider(runtime: &Path) -> bool {
    let neighbours = sorted_entries(runtime.parent().unwrap_or(runtime));
    let is_provider = |file: &PathBuf| is_library(file, "onnxruntime_providers_cuda");
    neighbours.iter().any(is_provider)
}

/// Whether a file is the library of this name, with or without a version.
fn is_library(path: &Path, name: &str) -> bool {
    // The version comes after the extension on Linux, and before it on macOS.
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut parts = file_name.split('.');
    let stem = parts.next().and_then(|stem| stem.strip_prefix(DLL_PREFIX));
    stem == Some(name) && parts.any(|part| part == DLL_EXTENSION)
}

/// What is in a folder, in order of name. A folder that cannot be read counts as empty.
fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(folder) else {
        return Vec::new();
    };
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
