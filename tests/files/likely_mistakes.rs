//! Warnings of what is allowed, and seldom meant.

use crate::support::{Folder, H264};

#[test]
fn a_shared_clock_that_is_set_aside_by_default_is_warned_of_once() {
    let folder = Folder::new();
    for (name, first) in [
        ("a.csv", 1_750_000_000),
        ("b.csv", 1_750_000_003),
        ("c.csv", 1_750_000_001),
        ("next_year.csv", 1_790_000_000),
        ("own.csv", 5),
    ] {
        folder.write(name, format!("time_s,x\n{first}.0,1\n{first}.1,2\n"));
    }
    let report = folder.report("sets a.csv b.csv c.csv");
    assert_eq!(report.matches("share a clock").count(), 1, "{report}");
    assert!(report.contains("3 s later"), "{report}");

    for arguments in [
        "sets a.csv b.csv --align start",
        "sets a.csv b.csv --align timestamps",
        "sets a.csv a.csv",
        "sets a.csv own.csv next_year.csv",
        "probe a.csv b.csv",
    ] {
        assert!(
            !folder.report(arguments).contains("share a clock"),
            "{arguments}"
        );
    }

    // Confirming the default makes no other job of it.
    folder.syncview("sets a.csv b.csv -o sets.jsonl --resume");
    folder.syncview("sets a.csv b.csv -o sets.jsonl --resume --align start");
}

#[test]
fn normalising_on_the_scale_of_255_is_warned_of_once() {
    let folder = Folder::new();
    folder.clip(0..2, "10", &format!("{H264} a.mp4"));
    let report = |options| folder.report(&format!("tensors a.mp4 --size 8x8 --discard {options}"));

    let warned = report("--mean 123.675,116.28,103.53 --std 58.395,57.12,57.375");
    assert_eq!(warned.matches("scale of 255").count(), 1, "{warned}");
    assert!(warned.contains("0.4850,0.4560,0.4060"), "{warned}");
    assert!(warned.contains("0.2290,0.2240,0.2250"), "{warned}");
    assert!(report("--std 255").contains("scale of 255"));
    assert!(!report("--mean 0.5 --std 0.0039").contains("scale of 255"));
}
