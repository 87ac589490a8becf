//! The manual's commands run as written, and what it shows and names is there.

#![cfg(all(target_os = "linux", feature = "viewer"))]

mod reader;
#[path = "../support/mod.rs"]
mod support;

use reader::Reader;
use serde_json::Value;
use support::{Folder, tools};

/// Each page's name and text.
fn pages() -> Vec<(String, String)> {
    let names = std::fs::read_dir(tools::source("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let names = names
        .map(|name| format!("docs/{}", name.display()))
        .filter(|name| name.ends_with(".md"));
    let read = |name: String| {
        (
            name.clone(),
            std::fs::read_to_string(tools::source(&name)).unwrap(),
        )
    };
    names.chain(["README.md".to_owned()]).map(read).collect()
}

/// Whether two values are the same, but for last digits that depend on the decoders' versions.
fn alike(shown: &Value, printed: &Value) -> bool {
    match (shown, printed) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.iter().all(|(name, it)| alike(it, &b[name]))
        }
        _ if shown.is_f64() => printed
            .as_f64()
            .is_some_and(|it| (it - shown.as_f64().unwrap()).abs() < 0.05),
        _ => shown == printed,
    }
}

#[test]
fn every_block_runs_and_prints_what_is_shown_after_it() {
    let (reader, mut ran) = (Reader::new(), 0);
    for (page, text) in pages() {
        let mut printed = String::new();
        for (language, block) in text
            .split("```")
            .skip(1)
            .step_by(2)
            .map(|block| block.split_once('\n').unwrap())
        {
            match (page.as_str(), language) {
                // These are run by the plugin's tests, by scripts/ship.sh, and as a doctest. The last is a drawing.
                ("docs/gstreamer.md" | "docs/install.md", "sh")
                | ("README.md", "rust")
                | ("docs/architecture.md", "text") => {}
                (_, "sh") => (printed, ran) = (reader.run(block), ran + 1),
                (_, "json") => {
                    let shown = serde_json::from_str(block).unwrap();
                    let mut lines = printed
                        .lines()
                        .filter_map(|line| serde_json::from_str(line).ok());
                    assert!(
                        lines.any(|line| alike(&shown, &line)),
                        "{page}: {block} is not among {printed}"
                    );
                }
                _ => panic!("{page}: nothing runs this block of {language}: {block}"),
            }
        }
    }
    assert!(ran >= 15, "only {ran} blocks were found");
}

#[test]
fn the_examples_print_what_they_promise() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(tools::source("media"), folder.path("media")).unwrap();
    for (example, expected) in [("camera_imu", "[8, 3]"), ("pushed", "set 179")] {
        let printed = String::from_utf8(
            folder
                .run(tools::example(example).to_str().unwrap(), "")
                .stdout,
        )
        .unwrap();
        assert!(
            printed.lines().last().unwrap().contains(expected),
            "{printed}"
        );
    }
}

#[test]
fn the_options_targets_and_links_in_the_prose_exist_and_no_option_goes_unmentioned() {
    let folder = Folder::new();
    folder.syncview("help-files share");
    let completions = folder.text("share/bash-completion/completions/syncview");
    folder.run("bash", "-n share/bash-completion/completions/syncview");
    assert!(
        folder
            .text("share/man/man1/syncview-sets.1")
            .contains(r"\-\-format")
    );
    let options = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_ascii_lowercase() && c != '-');
        words
            .filter(|word| word.starts_with("--") && word.ends_with(char::is_alphabetic))
            .map(String::from)
            .collect()
    };
    let [makefile, launcher] = ["Makefile", "python/syncview_ray.py"]
        .map(|name| std::fs::read_to_string(tools::source(name)).unwrap());
    let known = [
        options(&completions),
        options(&launcher),
        vec!["--open".to_owned()],
    ]
    .concat();

    let mut mentioned = ["--help", "--version", "--output", "--overwrite"]
        .map(String::from)
        .to_vec();
    for (page, text) in pages() {
        mentioned.extend(options(&text));
        let prose: String = text.split("```").step_by(2).collect();
        for quoted in prose.split('`').skip(1).step_by(2) {
            assert!(
                options(quoted).iter().all(|option| known.contains(option)),
                "{page}: {quoted}"
            );
            let target = quoted
                .split_once("make ")
                .map(|(_, target)| format!("\n{target}:"));
            assert!(
                target.is_none_or(|target| makefile.contains(&target)),
                "{page}: {quoted}"
            );
        }
        for link in prose
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|it| !it.contains("://"))
        {
            let (file, heading) = link
                .split_once('#')
                .map_or((link, None), |(file, heading)| (file, Some(heading)));
            let path = if file.is_empty() {
                tools::source(&page)
            } else {
                tools::source(&page).with_file_name(file)
            };
            let target = String::from_utf8_lossy(&std::fs::read(path).expect(link))
                .to_lowercase()
                .replace(' ', "-");
            assert!(
                heading.is_none_or(|heading| target.contains(&format!("#-{heading}\n"))),
                "{page}: {link}"
            );
        }
    }
    let unmentioned: Vec<_> = options(&completions)
        .into_iter()
        .filter(|option| !mentioned.contains(option))
        .collect();
    assert!(unmentioned.is_empty(), "{unmentioned:?}");
}
