//! Which columns of a table are taken, and that their numbers stay exact.

use serde_json::json;
use syncview::{Session, ValueType};

use crate::support::{Folder, H264, SYNCVIEW};

/// The first integer that a 64-bit float does not hold.
const LARGE: i64 = (1 << 53) + 1;

fn mixed_table() -> Folder {
    let folder = Folder::new();
    let rows = [
        "time_ns,id,acc.x,acc.y,accuracy,note".to_owned(),
        format!("0,{LARGE},0.5,2,1e18,a"),
        format!("100000000,{},1.5,{},3,b", u64::MAX, i64::MIN),
    ];
    folder.write("t.csv", rows.join("\n"));
    folder
}

#[test]
fn lists_of_sets_have_large_integers_exactly_and_other_numbers_as_floats() {
    let folder = mixed_table();
    let sets = folder.json("sets t.csv --sample 0=window:2");
    let rows = json!([[LARGE, 0.5, 2.0, 1e18], [u64::MAX, 1.5, i64::MIN, 3.0]]);
    assert_eq!(sets[1]["inputs"][0]["values"], rows);

    let csv = folder.syncview("sets t.csv --format csv");
    let last_cells = format!(",{},1.5,{},3,b\n", u64::MAX, i64::MIN);
    assert!(csv.ends_with(&last_cells), "{csv}");
}

#[test]
fn tensors_warn_once_where_they_round() {
    let folder = mixed_table();
    let report = folder.report("tensors t.csv -o all");
    assert_eq!(report.matches("beyond 2^53").count(), 1, "{report}");
    let report = folder.report("tensors t.csv --columns 0=acc -o exact");
    assert!(!report.contains("beyond 2^53"), "{report}");
}

#[test]
fn a_recording_names_the_columns_that_floats_round() {
    let folder = mixed_table();
    let builder = Session::builder().input(folder.path("t.csv"));
    let mut recording = builder.open_recording().unwrap();
    let table = recording.inputs().next().unwrap().table.clone().unwrap();
    assert_eq!(table.value_type, ValueType::F64);
    let rounded = [(0, ValueType::U64), (2, ValueType::I64)];
    assert_eq!(table.rounded_columns, rounded);

    let set = recording.get(0).unwrap();
    let tensor = set.slots[0].value().unwrap().tensor().unwrap();
    let integers = [0, 1, 2, 3, 4].map(|index| tensor.integer(index));
    assert_eq!(integers, [Some(LARGE.into()), None, Some(2), None, None]);
}

#[test]
fn columns_come_in_the_order_that_they_are_named() {
    let folder = mixed_table();
    let header_for = |names: &str| {
        let csv = folder.syncview(&format!("sets t.csv --format csv --columns 0={names}"));
        let header = csv.lines().next().unwrap();
        header.split_once("skew_ns_0,").unwrap().1.replace("_0", "")
    };
    assert_eq!(header_for("acc,id"), "acc.x,acc.y,id");
    assert_eq!(header_for("note,acc.y,acc"), "acc.y,acc.x,note");
    assert_eq!(header_for("4,time_ns"), "accuracy,time_ns");

    let sets = folder.json("sets t.csv --columns 0=acc.x,id");
    assert_eq!(sets[0]["inputs"][0]["values"], json!([0.5, LARGE]));
}

#[test]
fn columns_and_rotations_that_are_not_there_are_refused() {
    let folder = mixed_table();
    folder.clip(0..2, "25", &format!("{H264} a.mp4"));
    for (options, expected) in [
        (
            "t.csv --columns 0=ac",
            "are id, acc.x, acc.y, accuracy, note",
        ),
        ("t.csv --columns 0=id,", "no column \"\""),
        ("a.mp4 --columns 0=id", "only tables have columns"),
        (
            "t.csv --columns 0=acc --sample 0=slerp",
            "quaternion, not 2",
        ),
        ("t.csv --sample 0=slerp --unique", "cannot be interpolated"),
    ] {
        let mut command = folder.command(SYNCVIEW, &format!("sets {options}"));
        let output = command.output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success(), "{options}");
        assert!(message.contains(expected), "{options}: {message}");
    }
}
