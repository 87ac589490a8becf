//! How cameras and tables reach a model's inputs, and how its outputs reach the lines of JSON.

use serde_json::{Value, json};

use crate::support::{Folder, MEANS, tools};
use crate::{cameras, results};

/// The values of the output `y` in the first set.
fn first_y(folder: &Folder, graph: &str, arguments: &str) -> Value {
    results(folder, graph, arguments)[0]["y"]["values"].clone()
}

/// A graph whose output `y` is the brightest value over these axes of its input, out of 255.
fn brightest(input_type: &str, output_shape: &str, axes: &str) -> String {
    let is_in_bytes = input_type.starts_with("uint8");
    let scale = if is_in_bytes { "1.0" } else { "255.0" };
    format!(
        "({input_type} x) => (int32{output_shape} y) {{
            floats = Cast<to=1>(x)
            highest = ReduceMax<axes={axes}, keepdims=0>(floats)
            scale = Constant<value=float {{{scale}}}>()
            scaled = Mul(highest, scale)
            rounded = Round(scaled)
            y = Cast<to=6>(rounded)
        }}"
    )
}

/// Checks that a [`brightest`] graph sees each of three cameras. `nest` puts their levels in the
/// shape of its output.
fn assert_sees_cameras(folder: &Folder, graph: &str, nest: fn([u8; 3]) -> Value) {
    let sets = results(folder, graph, "a.mkv b.mkv c.mkv --offset 2=2f");

    assert_eq!(sets.len(), 5, "{graph}");
    assert_eq!(sets[1]["y"]["dtype"], "int32", "{graph}");
    // The third camera is black until it begins, and the others then hold their last frames.
    assert_eq!(sets[1]["y"]["values"], nest([11, 51, 0]), "{graph}");
    assert_eq!(sets[4]["y"]["values"], nest([12, 52, 92]), "{graph}");
}

#[test]
fn size_type_and_order_are_read_from_the_model() {
    let folder = cameras();
    for input in [
        "float[n,3,6,8]",
        "float16[n,6,8,3]",
        "uint8[n,h,w,3]",
        "float[n,c,h,w]",
    ] {
        let graph = brightest(input, "[n]", "[1,2,3]");
        assert_sees_cameras(&folder, &graph, |levels| json!(levels));
    }
}

#[test]
fn a_model_with_a_fixed_batch_is_run_as_often_as_it_takes() {
    let folder = cameras();
    for graph in [
        // Three runs.
        brightest("float[1,3,6,8]", "[1]", "[1,2,3]"),
        // Two runs, of which the second is filled up.
        brightest("float[2,3,6,8]", "[2]", "[1,2,3]"),
        // The same, where the output does not declare the batch's length.
        brightest("float[2,3,6,8]", "[batch]", "[1,2,3]"),
        // One run, filled up.
        brightest("uint8[8,3,5,7]", "[8]", "[1,2,3]"),
        // Three runs with no batch axis.
        brightest("float[3,6,8]", "", "[0,1,2]"),
    ] {
        assert_sees_cameras(&folder, &graph, |levels| json!(levels));
    }
}

#[test]
fn a_model_with_a_view_axis_takes_all_cameras_in_one_row() {
    let folder = cameras();
    for graph in [
        brightest("float[n,3,3,6,8]", "[n,3]", "[2,3,4]"),
        brightest("uint8[2,v,6,8,3]", "[2,v]", "[2,3,4]"),
    ] {
        assert_sees_cameras(&folder, &graph, |levels| json!([levels]));
    }
}

#[test]
fn an_output_with_no_batch_axis_is_given_for_each_run() {
    // It lists the four indices of each number that is not 0.
    let graph = "(uint8[1,3,2,2] x) => (int64[4,k] y) { y = NonZero(x) }";

    let sets = results(&cameras(), graph, "a.mkv b.mkv --offset 1=1f --fit stretch");

    // All 12 numbers of the first camera are lit, and the second is missing.
    assert_eq!(sets[0]["y.0"]["shape"], json!([4, 12]));
    assert_eq!(sets[0]["y.1"]["shape"], json!([4, 0]));
}

#[test]
fn a_model_that_takes_any_shape_gets_the_cameras_own_or_the_one_asked_for() {
    let folder = cameras();
    let graph = "(float[n,c,h,w] x) => (int64[4] y) { y = Shape(x) }";

    assert_eq!(first_y(&folder, graph, "a.mkv"), json!([1, 3, 12, 16]));
    let arguments = "a.mkv b.mkv --size 7x5 --order nhwc";
    assert_eq!(first_y(&folder, graph, arguments), json!([2, 5, 7, 3]));
}

#[test]
fn several_inputs_for_pictures_take_a_camera_each_by_name_or_in_order() {
    let folder = cameras();
    // It gives the level of `left`, and then that of `c`.
    let graph = "(uint8[1,3,4,4] left, uint8[1,3,4,4] c) => (uint8[2] y) {
        both = Concat<axis=0>(left, c)
        y = ReduceMax<axes=[1,2,3], keepdims=0>(both)
    }";

    for (arguments, levels) in [
        ("a.mkv b.mkv", [10, 50]),
        ("c.mkv a.mkv", [10, 90]),
        ("a.mkv b.mkv --bind 1=left", [50, 10]),
    ] {
        let found = first_y(&folder, graph, arguments);
        assert_eq!(found, json!(levels), "{arguments}");
    }
}

/// The cameras, and two tables with a row for each of their frames.
fn cameras_and_tables() -> Folder {
    let folder = cameras();
    let imu = "time_s,x,y,z\n0,1,2,3\n0.04,4,5,6\n0.08,7,8,9.5\n";
    folder.write("imu.csv", imu);
    folder.write("speed.csv", "time_s,v\n0,20\n0.04,30.4\n");
    folder
}

#[test]
fn tables_bind_by_name_in_the_models_type_and_shape() {
    let graph = "(int64[n] speed, float[n,3,4,4] x, double[1,2,3] imu)
        => (int64[n] s, double[1,2,3] i) { s = Identity(speed) i = Identity(imu) }";
    let arguments = "a.mkv imu.csv b.mkv speed.csv --sample 1=window:2 --offset 3=1f";

    let sets = results(&cameras_and_tables(), graph, arguments);

    // The speed is zero while it is missing, and is rounded and repeated for each camera.
    assert_eq!(sets[0]["s"]["values"], json!([0, 0]));
    assert_eq!(sets[2]["s"]["values"], json!([30, 30]));
    let last_two_rows = json!({
        "dtype": "float64",
        "shape": [1, 2, 3],
        "values": [[[4.0, 5.0, 6.0], [7.0, 8.0, 9.5]]],
    });
    assert_eq!(sets[2]["i"], last_two_rows);
}

#[test]
fn tables_bind_as_asked_and_the_last_takes_the_input_that_is_left() {
    let folder = cameras_and_tables();
    let graph = "(float[3] p, float[1] q) => (float[3] y) { y = Mul(p, q) }";

    for arguments in [
        "speed.csv imu.csv --bind 0=q --bind 1=p",
        "imu.csv speed.csv --bind 1=q",
    ] {
        let imu_times_speed = first_y(&folder, graph, arguments);
        assert_eq!(imu_times_speed, json!([20.0, 40.0, 60.0]), "{arguments}");
    }
}

#[test]
fn a_table_does_not_take_the_only_input_for_pictures_by_its_name() {
    let folder = cameras();
    folder.write("x.csv", "time_s,v\n0,20\n0.04,30.4\n");
    let graph = "(float[n,3,4,4] x, float[1] v) => (float[1] y) { y = Identity(v) }";

    assert_eq!(first_y(&folder, graph, "a.mkv x.csv"), json!([20.0]));
}

#[test]
fn a_pixel_mask_is_all_ones() {
    let graph = "(float[n,3,4,6] x, int64[n,h,w] pixel_mask) => (int64 y) {
        y = ReduceSum<keepdims=0>(pixel_mask)
    }";

    assert_eq!(first_y(&cameras(), graph, "a.mkv b.mkv"), 2 * 4 * 6);
}

#[test]
fn a_line_is_that_of_sets_with_results_and_large_outputs_are_files() {
    let folder = cameras();
    // `y` is the whole batch, which is large, and `lit` says whether each picture is not black.
    let graph = "(float[n,3,40,40] x) => (float[n,3,40,40] y, bool[n] lit) {
        y = Identity(x)
        highest = ReduceMax<axes=[1,2,3], keepdims=0>(x)
        lit = Cast<to=9>(highest)
    }";
    tools::model(&folder.path("m.onnx"), graph);
    let inputs = "a.mkv b.mkv --offset 1=1f";

    let report = folder.report(&format!("infer {inputs} --model m.onnx -o run.jsonl"));
    assert!(report.contains("4 sets"), "{report}");
    assert!(report.contains("provider CPUExecutionProvider"), "{report}");

    let mut lines = folder.lines("run.jsonl");
    assert_eq!(lines[0]["results"]["lit"]["values"], json!([true, false]));
    let in_a_file = json!({"dtype": "float32", "shape": [2, 3, 40, 40], "file": "3-0-y.npy"});
    assert_eq!(lines[3]["results"]["y"], in_a_file);

    // Apart from the results, the lines are those of `sets`.
    for line in &mut lines {
        line.as_object_mut().unwrap().remove("results");
    }
    assert_eq!(lines, folder.json(&format!("sets {inputs}")));

    // The file holds the batch that `tensors` writes for that set.
    folder.syncview(&format!(
        "tensors {inputs} --size 40x40 --backend cpu -o out"
    ));
    let check = "import numpy as np\n\
                 batch = np.load('out/video.npy')[3]\n\
                 assert (np.load('run.jsonl.arrays/3-0-y.npy') == batch).all()";
    folder.write("check.py", check);
    folder.run("/usr/bin/python3", "check.py");

    // Replacing a run removes its arrays, and nothing else.
    folder.write("run.jsonl.arrays/notes.npy", "mine");
    tools::model(&folder.path("m.onnx"), MEANS);
    folder.syncview("infer a.mkv --model m.onnx -y -o run.jsonl");
    let arrays = std::fs::read_dir(folder.path("run.jsonl.arrays")).unwrap();
    assert_eq!(arrays.count(), 1);
    assert_eq!(folder.text("run.jsonl.arrays/notes.npy"), "mine");
    assert_eq!(folder.means("run.jsonl"), [Some(10), Some(11), Some(12)]);
}
