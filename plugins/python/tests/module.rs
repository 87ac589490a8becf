//! Runs each of the module's Python tests on the library that has just been built.

#![cfg(target_os = "linux")]

#[allow(dead_code)]
#[path = "../../../tests/support/tools.rs"]
mod tools;

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

/// Makes the package in a folder, of links to its sources and to the library.
fn install(folder: &Path, build_folder: &Path) {
    let package = folder.join("syncview");
    std::fs::create_dir(&package).unwrap();
    for entry in std::fs::read_dir(tools::source("python/syncview")).unwrap() {
        let source = entry.unwrap();
        symlink(source.path(), package.join(source.file_name())).unwrap();
    }
    let library = build_folder.join("libsyncview_native.so");
    assert!(library.exists(), "{library:?} has not been built");
    symlink(library, package.join("_native.abi3.so")).unwrap();
}

fn run_pytest(file: &str) {
    let folder = tempfile::tempdir().unwrap();
    let test_program = std::env::current_exe().unwrap();
    let deps = test_program.parent().unwrap();
    install(folder.path(), deps);

    let status = Command::new(tools::venv("python"))
        .args([
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            "--basetemp",
        ])
        .arg(folder.path().join("tmp"))
        .arg(tools::source("plugins/python/tests").join(file))
        .env("PYTHONPATH", folder.path())
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .env("SYNCVIEW_PROGRAM", deps.with_file_name("syncview"))
        .env("LD_LIBRARY_PATH", tools::stand_in())
        .status()
        .expect("Python cannot be run; try `make setup`");
    assert!(status.success(), "{file} has failed");
}

#[test]
fn samples() {
    run_pytest("test_samples.py");
}

#[test]
fn tables() {
    run_pytest("test_tables.py");
}

#[test]
fn depth_and_sound() {
    run_pytest("test_depth_and_sound.py");
}

#[test]
fn corrections() {
    run_pytest("test_corrections.py");
}

#[test]
fn lerobot() {
    run_pytest("test_lerobot.py");
}

#[test]
fn failures() {
    run_pytest("test_failures.py");
}

#[test]
fn processes() {
    run_pytest("test_processes.py");
}

#[test]
fn reports() {
    run_pytest("test_reports.py");
}

#[test]
fn streams() {
    run_pytest("test_streams.py");
}

#[test]
fn cuda() {
    run_pytest("test_cuda.py");
}

mod slow {
    use super::*;

    #[test]
    fn ray_data() {
        run_pytest("test_ray.py");
    }

    #[test]
    fn memory() {
        run_pytest("test_memory.py");
    }
}
