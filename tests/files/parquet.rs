//! Parquet tables, which pyarrow writes.

use serde_json::{Value, json};
use syncview::Session;

use crate::support::{Folder, H264, SYNCVIEW};

fn tables() -> Folder {
    let folder = Folder::new();
    folder.script("parquet.py", "");
    folder
}

/// One key of the first input, over all sets.
pub fn each(folder: &Folder, words: &str, key: &str) -> Value {
    let sets = folder.json(&format!("sets {words} --lead 0"));
    sets.iter().map(|it| it["inputs"][0][key].clone()).collect()
}

#[test]
fn every_type_and_compression_gives_what_pyarrow_reads() {
    let folder = tables();
    let expected = &folder.lines("expected.json")[0];
    for name in ["types", "none", "snappy", "gzip", "brotli", "lz4", "zstd"] {
        let values = each(&folder, &format!("{name}.parquet"), "values");
        assert_eq!(&values, expected, "{name}");
    }
    let csv = folder.syncview("sets types.parquet --columns 0=note --format csv");
    assert!(
        csv.contains(",12\n") && csv.ends_with(",\"a, b\"\n"),
        "{csv}"
    );
}

#[test]
fn lists_and_structs_are_flattened() {
    let folder = tables();
    let values = |columns| {
        let words = format!("nested.parquet --columns 0={columns}");
        each(&folder, &words, "values").to_string()
    };
    assert_eq!(values("fixed"), "[[1.0,2.0],[3.0,4.0],[5.0,null]]");
    assert_eq!(values("ragged.1"), "[[null],[null],[8.0]]");
    assert!(values("points").starts_with("[[1.0,2.0,3.0,4.0],[null,null,null,null]"));
    assert_eq!(values("pose.grid.1"), "[[3.0,null],[null,null],[4.0,5.0]]");

    // Only the last list is long, and the first set is in a later row group.
    let words = "untimed.parquet --input-rate 0=100 --start 9.98";
    let expected = json!([[998.0, null], [999.0, 1000.0]]);
    assert_eq!(each(&folder, words, "values"), expected);
    assert!(
        folder
            .failure("sets untimed.parquet", 1)
            .contains("--input-rate")
    );
}

#[test]
fn timestamps_of_each_unit_time_rows_and_frames() {
    const START: i64 = 1_750_000_000_000_000_000;
    let folder = tables();
    folder.clip(0..3, "25", &format!("{H264} a.mp4"));
    let ticks = [1_000_000_000, 1_000_000, 1_000, 1, 1];
    for (name, tick) in ["s", "ms", "us", "ns", "int96"].into_iter().zip(ticks) {
        let expected = json!([START, START + tick, START + 2 * tick]);
        let stamps = each(&folder, &format!("{name}.parquet"), "pts_ns");
        assert_eq!(stamps, expected, "{name}");
    }
    let stamps = each(&folder, "a.mp4 --timestamps 0=types.parquet", "pts_ns");
    assert_eq!(stamps, json!([0, 100_000_000, 200_000_000]));
}

#[test]
fn rows_with_ends_are_labels_over_time() {
    let folder = tables();
    folder.clip(0..4, "4", &format!("{H264} a.mp4"));
    let sets = folder.json("sets a.mp4 labels.parquet");
    let labels = sets.iter().map(|set| set["inputs"][1]["labels"][0].clone());
    assert_eq!(Value::from_iter(labels), json!(["a", null, "b", null]));
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    let folder = tables();
    let mut random = fastrand::Rng::with_seed(7);
    let mut refused = 0;
    for name in ["none.parquet", "nested.parquet", "types.parquet"] {
        let whole = folder.read(name);
        for _ in 0..150 {
            let mut bytes = whole.clone();
            for _ in 0..3 {
                bytes[random.usize(..whole.len())] = random.u8(..);
            }
            folder.write("bad.parquet", bytes);
            let builder = Session::builder().input(folder.path("bad.parquet"));
            refused += usize::from(builder.lead(0).open_recording().is_err());
        }
    }
    assert!(refused > 100, "{refused}");

    folder.write("cut.parquet", &folder.read("zstd.parquet")[..500]);
    let output = folder.command(SYNCVIEW, "sets cut.parquet").output();
    let report = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(report.contains("cut.parquet") && report.contains("cut short"));
}

#[test]
fn what_pandas_adds_is_understood() {
    let folder = tables();
    let times = json!([0, 50_000_000, 100_000_000]);
    assert_eq!(each(&folder, "pandas.parquet", "pts_ns"), times);
    assert_eq!(each(&folder, "pandas.parquet", "values")[1], json!([2.0]));
    let error = folder.failure("sets .", 1);
    assert!(error.contains("a folder of Parquet files"), "{error}");
}
