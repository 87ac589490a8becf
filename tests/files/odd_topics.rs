//! Topics that would give wrong sets if they were taken as they come.

use serde_json::{Value, json};

use crate::parquet::each;
use crate::support::{Folder, tools};

/// A folder with these topics of `tests/python/odd_topics.py` in `a.bag`.
fn bag(topics: &[&str]) -> Folder {
    let folder = Folder::new();
    let path = folder.path("a.bag");
    tools::python(
        "odd_topics.py",
        &[&[path.to_str().unwrap()], topics].concat(),
    );
    folder
}

#[test]
fn dated_labels_are_on_the_recordings_clock_whichever_stream_comes_first() {
    let folder = bag(&["/camera", "/late"]);
    folder.write(
        "l.csv",
        "start,end,label\n1700000001.0,1700000001.05,reach\n",
    );
    for inputs in ["a.bag#late a.bag#camera", "a.bag#camera a.bag#late"] {
        let sets = folder.json(&format!("sets {inputs} l.csv --complete"));
        let stamps = Vec::from_iter(sets.iter().map(|set| &set["inputs"][0]["pts_ns"]));
        assert_eq!(stamps, [1_700_000_001_000_000_000_i64], "{inputs}");
    }
}

#[test]
fn each_joint_keeps_its_column() {
    let folder = bag(&["/joints", "/more"]);
    let rows = each(&folder, "a.bag#joints --duration 0.3", "values");
    let arm = json!([1.0, 2.0, null]);
    assert_eq!(rows, json!([arm, arm, [null, null, 3.0]]));

    folder.syncview("lerobot a.bag#joints --task pick -o set");
    let info: Value = serde_json::from_slice(&folder.read("set/meta/info.json")).unwrap();
    let names = json!(["position.shoulder", "position.elbow", "position.gripper"]);
    assert_eq!(info["features"]["observation.state"]["names"], names);

    assert_eq!(each(&folder, "a.bag#more", "values")[69], json!([2.0]));
    let report = folder.report("sets a.bag#more");
    assert!(report.contains("with .wheel after it"), "{report}");
    let cured = "a.bag#more --columns 0=position,position.wheel";
    assert_eq!(each(&folder, cured, "values")[69], json!([2.0, 4.0]));
}

#[test]
fn topics_on_other_clocks_are_found_and_warned_of() {
    for (topic, distance) in [("/ahead", "37.00"), ("/boot", "1699999500.00")] {
        let folder = bag(&["/camera", topic]);
        let findings = folder.findings("a.bag");
        assert!(
            findings.contains(&format!("{distance} s ahead")),
            "{findings}"
        );
        folder.syncview("check a.bag --clock log");
    }

    let folder = bag(&["/camera", "/ahead"]);
    let report = |words| folder.report(&format!("sets a.bag a.bag#ahead {words}"));
    assert!(report("").contains("37.000 s off that of /camera; set the clock"));
    assert!(!report("--clock log").contains("warning"));
    assert!(!report("--offset 1=-37").contains("warning"));
}

#[test]
fn a_stamp_that_never_changes_is_warned_of_with_a_cure() {
    let folder = bag(&["/stuck"]);
    let report = folder.report("sets a.bag#stuck");
    assert_eq!(
        report.matches("set the clock to log").count(),
        1,
        "{report}"
    );
    assert_eq!(folder.json("sets a.bag#stuck --lead 0").len(), 20);
    assert_eq!(folder.json("sets a.bag#stuck --clock log").len(), 20);
    assert!(folder.findings("a.bag").contains("the same stamp"));
}

#[test]
fn a_jpeg_that_is_cut_off_is_damage() {
    let folder = bag(&["/jpeg"]);
    assert!(folder.findings("a.bag").contains("frame 7 is skipped"));

    std::fs::create_dir(folder.path("p")).unwrap();
    folder.clip(0..3, "10", "p/%d.jpg");
    let whole = folder.read("p/2.jpg");
    folder.write("p/2.jpg", &whole[..whole.len() - 60]);
    assert!(folder.findings("p").contains("2.jpg"));
    // Some cameras leave out the mark of the end.
    folder.write("p/2.jpg", &whole[..whole.len() - 2]);
    folder.syncview("check p");
}

#[test]
fn what_is_not_read_does_not_spoil_a_bag() {
    let folder = bag(&["/camera", "/masks", "/cloud"]);
    for command in ["sets", "check"] {
        let report = folder.report(&format!("{command} a.bag"));
        assert!(report.contains("/masks is left out"), "{report}");
        assert_eq!(report.matches("warning").count(), 1, "{report}");
    }
}
