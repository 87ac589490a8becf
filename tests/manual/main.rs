//! The manual's commands run as written, and what it shows and names is there.

#![cfg(all(target_os = "linux", feature = "viewer"))]

mod page;
mod reader;
#[path = "../support/mod.rs"]
mod support;

use page::Page;
use reader::Reader;
use serde_json::Value;
use support::{Folder, tools};

/// Whether two values are the same, but for last digits that depend on the decoders' versions.
fn alike(shown: &Value, printed: &Value) -> bool {
    match (shown, printed) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.iter().all(|(name, value)| alike(value, &b[name]))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() => {
            (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 0.05
        }
        _ => shown == printed,
    }
}

/// Whether a block is run by something else, or is no code.
fn is_exempt(page: &str, language: &str) -> bool {
    match (page, language) {
        // The plugin's tests run these.
        ("docs/gstreamer.md", "sh") => true,
        // scripts/ship.sh runs these.
        ("docs/install.md", "sh") => true,
        // The Python module's tests and the wheel's run these.
        ("README.md" | "docs/python.md", "python") => true,
        // This is a doctest.
        ("README.md", "rust") => true,
        // This is a drawing.
        ("docs/architecture.md", "text") => true,
        _ => false,
    }
}

#[test]
fn every_block_runs_and_prints_what_is_shown_after_it() {
    let reader = Reader::new();
    let mut blocks_run = 0;
    for page in Page::all() {
        let name = &page.name;
        let mut printed = String::new();
        for block in page.blocks() {
            match block.language {
                language if is_exempt(name, language) => {}
                "sh" => {
                    printed = reader.run(block.text);
                    blocks_run += 1;
                }
                "json" => {
                    let shown = serde_json::from_str(block.text).unwrap();
                    let mut lines = printed.lines().flat_map(serde_json::from_str);
                    let is_printed = lines.any(|line| alike(&shown, &line));
                    assert!(is_printed, "{name}: {shown} is not among {printed}");
                }
                language => panic!(
                    "{name}: nothing runs this block of {language}: {}",
                    block.text
                ),
            }
        }
    }
    assert!(blocks_run >= 15, "only {blocks_run} blocks were found");
}

#[test]
fn the_examples_print_what_they_promise() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(tools::source("media"), folder.path("media")).unwrap();
    for (example, expected) in [("camera_imu", "[8, 3]"), ("pushed", "set 179")] {
        let output = folder.run(tools::example(example).to_str().unwrap(), "");
        let printed = String::from_utf8(output.stdout).unwrap();
        let last_line = printed.lines().last().unwrap();
        assert!(last_line.contains(expected), "{printed}");
    }
}

fn read_source(name: &str) -> String {
    std::fs::read_to_string(tools::source(name)).unwrap()
}

/// The words such as `--offset` in a text.
fn options_in(text: &str) -> Vec<String> {
    text.split(|letter: char| !letter.is_ascii_lowercase() && letter != '-')
        .filter(|word| word.starts_with("--") && word.ends_with(char::is_alphabetic))
        .map(String::from)
        .collect()
}

/// Every option of the program, as its completions list them.
fn program_options() -> Vec<String> {
    let folder = Folder::new();
    folder.syncview("help-files share");
    options_in(&folder.text("share/bash-completion/completions/syncview"))
}

#[test]
fn the_help_files_are_sound() {
    let folder = Folder::new();
    folder.syncview("help-files share");
    folder.run("bash", "-n share/bash-completion/completions/syncview");
    let man_page = folder.text("share/man/man1/syncview-sets.1");
    assert!(man_page.contains(r"\-\-format"), "{man_page}");
}

#[test]
fn the_options_and_targets_in_the_prose_exist() {
    let makefile = read_source("Makefile");
    let mut known = program_options();
    known.extend(options_in(&read_source("python/syncview_ray.py")));
    let gpu_check = Folder::new().run(tools::example("gpu_check").to_str().unwrap(), "--help");
    known.extend(options_in(&String::from_utf8_lossy(&gpu_check.stdout)));
    // That of `cargo doc`.
    known.push("--open".to_owned());

    for page in Page::all() {
        for quoted in page.quoted_words() {
            for option in options_in(&quoted) {
                assert!(known.contains(&option), "{}: {quoted}", page.name);
            }
            if let Some((_, target)) = quoted.split_once("make ") {
                let rule = format!("\n{target}:");
                assert!(makefile.contains(&rule), "{}: {quoted}", page.name);
            }
        }
    }
}

#[test]
fn no_option_goes_unmentioned() {
    // These need no telling, or are told by their short names.
    let mut mentioned = options_in("--help --version --output --overwrite");
    for page in Page::all() {
        mentioned.extend(options_in(&page.text));
    }
    let mut unmentioned = program_options();
    unmentioned.retain(|option| !mentioned.contains(option));
    assert_eq!(unmentioned, [""; 0]);
}

#[test]
fn the_links_lead_to_files_and_headings_that_are_there() {
    for page in Page::all() {
        let own_path = tools::source(&page.name);
        for link in page.local_links() {
            let (file, heading) = link.split_once('#').unwrap_or((&link, ""));
            let path = match file {
                "" => own_path.clone(),
                _ => own_path.with_file_name(file),
            };
            assert!(path.exists(), "{}: {link}", page.name);
            if !heading.is_empty() {
                let target = std::fs::read_to_string(path).unwrap();
                let as_anchors = target.to_lowercase().replace(' ', "-");
                let is_there = as_anchors.contains(&format!("#-{heading}\n"));
                assert!(is_there, "{}: {link}", page.name);
            }
        }
    }
}
