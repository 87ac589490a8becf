//! Sets that share a batch.

use serde_json::{Value, json};

use crate::support::{Folder, MEANS, tools};

/// Runs a model on two cameras of eleven frames. Gives its report, and the values of `level`.
fn run(graph: &str, options: &str) -> (String, Vec<Value>) {
    let folder = Folder::new();
    folder.levels(10..21, "a.mkv");
    folder.levels(50..61, "b.mkv");
    tools::model(&folder.path("m.onnx"), graph);
    let report = folder.report(&format!(
        "infer a.mkv b.mkv --model m.onnx -o out {options}"
    ));
    let level_in = |line: &Value| line["results"]["level"]["values"].clone();
    (report, folder.lines("out").iter().map(level_in).collect())
}

#[test]
fn each_set_gets_its_own_rows_of_the_batch() {
    let levels: Vec<Value> = (0..11).map(|set| json!([10 + set, 50 + set])).collect();
    for (graph, options, said) in [
        (MEANS.to_owned(), "", "4 sets at once"),
        (MEANS.to_owned(), "--batch-sets 5", "5 sets at once"),
        (MEANS.replace("[n", "[7"), "", "3 sets at once"),
    ] {
        let (report, found) = run(&graph, options);
        assert!(report.contains(said), "{report}");
        assert_eq!(found, levels, "{graph} {options}");
    }
}

#[test]
fn the_model_really_sees_one_batch_of_all_those_sets() {
    let batch_length = "(float[n,3,6,8] x) => (int64[n] level) {
        rows = Shape<end=1>(x)
        level = Expand(rows, rows)
    }";
    let (_, found) = run(batch_length, "--batch-sets 3");
    assert_eq!(found, vec![json!([6, 6]); 11]);
}

#[test]
fn a_model_that_compares_its_cameras_gets_one_set_at_a_time() {
    let above_the_darkest = "(uint8[n,3,6,8] x) => (int32[n] level) {
        wide = Cast<to=6>(x)
        own = ReduceMax<axes=[1,2,3], keepdims=0>(wide)
        darkest = ReduceMin(own)
        level = Sub(own, darkest)
    }";
    let above_the_brightest = above_the_darkest.replace("ReduceMin", "ReduceMax");
    for (graph, levels) in [
        (above_the_darkest, [0, 40]),
        (&above_the_brightest, [-40, 0]),
    ] {
        let (report, found) = run(graph, "");
        assert!(report.contains("one set at a time"), "{report}");
        assert_eq!(found, vec![json!(levels); 11]);
    }
}
