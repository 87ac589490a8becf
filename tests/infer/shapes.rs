//! How cameras and tables reach a model's inputs, and its outputs the lines.

use serde_json::json;

use crate::support::{MEANS, tools};
use crate::{cameras, results};

/// A graph whose output `y` is the brightest value over these axes of `x`, out of 255.
fn brightest(input: &str, output: &str, axes: &str) -> String {
    let scale = if input.starts_with("uint8") {
        "1.0"
    } else {
        "255.0"
    };
    format!(
        "({input} x) => (int32{output} y) {{ f = Cast<to=1>(x) m = ReduceMax<axes={axes}, keepdims=0>(f)
         k = Constant<value=float {{{scale}}}>() s = Mul(m, k) r = Round(s) y = Cast<to=6>(r) }}"
    )
}

#[test]
fn size_type_order_and_batching_are_read_from_the_model() {
    let folder = cameras();
    for (input, output, axes, expected) in [
        ("float[n,3,6,8]", "[n]", "[1,2,3]", json!([11, 51, 0])),
        ("float16[n,6,8,3]", "[n]", "[1,2,3]", json!([11, 51, 0])),
        ("uint8[n,h,w,3]", "[n]", "[1,2,3]", json!([11, 51, 0])),
        ("float[n,c,h,w]", "[n]", "[1,2,3]", json!([11, 51, 0])),
        // Fixed batches: three runs, two runs with one filled up, and one run filled up.
        ("float[1,3,6,8]", "[1]", "[1,2,3]", json!([11, 51, 0])),
        ("float[2,3,6,8]", "[2]", "[1,2,3]", json!([11, 51, 0])),
        ("uint8[8,3,5,7]", "[8]", "[1,2,3]", json!([11, 51, 0])),
        ("float[2,3,6,8]", "[batch]", "[1,2,3]", json!([11, 51, 0])),
        ("float[3,6,8]", "", "[0,1,2]", json!([11, 51, 0])),
        // Views.
        ("float[n,3,3,6,8]", "[n,3]", "[2,3,4]", json!([[11, 51, 0]])),
        ("uint8[2,v,6,8,3]", "[2,v]", "[2,3,4]", json!([[11, 51, 0]])),
    ] {
        let sets = results(
            &folder,
            &brightest(input, output, axes),
            "a.mkv b.mkv c.mkv --offset 2=2f",
        );
        assert_eq!(
            (sets.len(), &sets[1]["y"]["values"], &sets[1]["y"]["dtype"]),
            (5, &expected, &json!("int32")),
            "{input}"
        );
        assert!(
            sets[4]["y"]["values"].to_string().contains("12,52,92"),
            "{input}"
        );
    }
    // An output whose length the model cannot foresee has no batch axis.
    let uneven = "(uint8[1,3,2,2] x) => (int64[4,k] y) { y = NonZero(x) }";
    let set = &results(&folder, uneven, "a.mkv b.mkv --offset 1=1f --fit stretch")[0];
    assert_eq!(
        [&set["y.0"]["shape"], &set["y.1"]["shape"]],
        [&json!([4, 12]), &json!([4, 0])]
    );
    let shape = "(float[n,c,h,w] x) => (int64[4] y) { y = Shape(x) }";
    assert_eq!(
        results(&folder, shape, "a.mkv")[0]["y"]["values"],
        json!([1, 3, 12, 16])
    );
    assert_eq!(
        results(&folder, shape, "a.mkv b.mkv --size 7x5 --order nhwc")[0]["y"]["values"],
        json!([2, 5, 7, 3])
    );
}

#[test]
fn several_inputs_for_pictures_take_a_camera_each_by_name_or_in_order() {
    let folder = cameras();
    let graph = "(uint8[1,3,4,4] left, uint8[1,3,4,4] c) => (uint8[2] y)
                 { both = Concat<axis=0>(left, c) y = ReduceMax<axes=[1,2,3], keepdims=0>(both) }";
    for (words, expected) in [
        ("a.mkv b.mkv", [10, 50]),
        ("c.mkv a.mkv", [10, 90]),
        ("a.mkv b.mkv --bind 1=left", [50, 10]),
    ] {
        assert_eq!(
            results(&folder, graph, words)[0]["y"]["values"],
            json!(expected),
            "{words}"
        );
    }
}

#[test]
fn tables_bind_by_name_in_the_models_type_and_shape() {
    let folder = cameras();
    folder.write(
        "imu.csv",
        "time_s,x,y,z\n0,1,2,3\n0.04,4,5,6\n0.08,7,8,9.5\n",
    );
    folder.write("speed.csv", "time_s,v\n0,20\n0.04,30.4\n");
    let graph =
        "(int64[n] speed, float[n,3,4,4] x, double[1,2,3] imu) => (int64[n] s, double[1,2,3] i)
                 { s = Identity(speed) i = Identity(imu) }";
    let sets = results(
        &folder,
        graph,
        "a.mkv imu.csv b.mkv speed.csv --sample 1=window:2 --offset 3=1f",
    );
    assert_eq!(sets[0]["s"]["values"], json!([0, 0]));
    assert_eq!(sets[2]["s"]["values"], json!([30, 30]));
    assert_eq!(
        sets[2]["i"],
        json!({"dtype": "float64", "shape": [1, 2, 3], "values": [[[4.0, 5.0, 6.0], [7.0, 8.0, 9.5]]]})
    );

    let graph = "(float[3] p, float[1] q) => (float[3] y) { y = Mul(p, q) }";
    for words in [
        "speed.csv imu.csv --bind 0=q --bind 1=p",
        "imu.csv speed.csv --bind 1=q",
    ] {
        assert_eq!(
            results(&folder, graph, words)[0]["y"]["values"],
            json!([20.0, 40.0, 60.0])
        );
    }
    folder.write("x.csv", folder.read("speed.csv"));
    let namesake = "(float[n,3,4,4] x, float[1] v) => (float[1] y) { y = Identity(v) }";
    assert_eq!(
        results(&folder, namesake, "a.mkv x.csv")[0]["y"]["values"],
        json!([20.0])
    );
    let masked = "(float[n,3,4,6] x, int64[n,h,w] pixel_mask) => (int64 y) { y = ReduceSum<keepdims=0>(pixel_mask) }";
    assert_eq!(
        results(&folder, masked, "a.mkv b.mkv")[0]["y"]["values"],
        2 * 4 * 6
    );
}

#[test]
fn a_line_is_that_of_sets_with_results_and_large_outputs_are_files() {
    let folder = cameras();
    let graph = "(float[n,3,40,40] x) => (float[n,3,40,40] y, bool[n] lit)
                 { y = Identity(x) m = ReduceMax<axes=[1,2,3], keepdims=0>(x) lit = Cast<to=9>(m) }";
    tools::model(&folder.path("m.onnx"), graph);
    let report = folder.report("infer a.mkv b.mkv --offset 1=1f --model m.onnx -o run.jsonl");
    assert!(
        report.contains("4 sets") && report.contains("provider CPUExecutionProvider"),
        "{report}"
    );
    let mut lines = folder.lines("run.jsonl");
    assert_eq!(lines[0]["results"]["lit"]["values"], json!([true, false]));
    assert_eq!(
        lines[3]["results"]["y"],
        json!({"dtype": "float32", "shape": [2, 3, 40, 40], "file": "3-0-y.npy"})
    );
    lines
        .iter_mut()
        .for_each(|line| drop(line.as_object_mut().unwrap().remove("results")));
    assert_eq!(lines, folder.json("sets a.mkv b.mkv --offset 1=1f"));
    folder.syncview("tensors a.mkv b.mkv --offset 1=1f --size 40x40 --backend cpu -o out");
    folder.write(
        "check.py",
        "import numpy as np\nassert (np.load('run.jsonl.arrays/3-0-y.npy') == np.load('out/video.npy')[3]).all()",
    );
    folder.run("/usr/bin/python3", "check.py");

    // Replacing a run removes its arrays, and nothing else.
    folder.write("run.jsonl.arrays/notes.npy", "mine");
    tools::model(&folder.path("m.onnx"), MEANS);
    folder.syncview("infer a.mkv --model m.onnx -y -o run.jsonl");
    assert_eq!(
        (
            std::fs::read_dir(folder.path("run.jsonl.arrays"))
                .unwrap()
                .count(),
            folder.text("run.jsonl.arrays/notes.npy")
        ),
        (1, "mine".into())
    );
    assert_eq!(folder.means("run.jsonl"), [Some(10), Some(11), Some(12)]);
}

#[test]
fn classes_are_ranked_probabilities_with_their_names() {
    let folder = cameras();
    folder.write("names.txt", "low\n\"high\"\nmiddle\n");
    let graph = |row: &str| {
        format!(
            "(float[1,3,4,4] x) => (float[1,3] y) {{ y = Constant<value=float[1,3] {{{row}}}>() }}"
        )
    };
    // Three cameras and three classes, from a model with no batch axis.
    let unbatched =
        "(float[3,4,4] x) => (float[3] y) { y = Constant<value=float[3] {0.1, 0.2, 0.7}>() }";
    let best = |input: usize| json!({"input": input, "class": 2, "score": 0.7});
    assert_eq!(
        results(&folder, unbatched, "a.mkv b.mkv c.mkv --top 1")[0]["classes"],
        json!([0, 1, 2].map(best))
    );
    let logits = format!(
        "{}, {}, {}",
        2.0_f32.ln() - 3.0,
        12.0_f32.ln() - 3.0,
        6.0_f32.ln() - 3.0
    );
    for row in [logits.as_str(), "0.1, 0.6, 0.3"] {
        let sets = results(
            &folder,
            &graph(row),
            "a.mkv b.mkv --offset 0=1f --top 2 --class-names names.txt",
        );
        let classes = sets[0]["classes"].as_array().unwrap();
        let seen: Vec<_> = classes
            .iter()
            .map(|it| json!([it["input"], it["class"], it["label"]]))
            .collect();
        assert_eq!(seen, [json!([1, 1, "\"high\""]), json!([1, 2, "middle"])]);
        assert!(
            classes
                .iter()
                .zip([0.6, 0.3])
                .all(|(it, score)| (it["score"].as_f64().unwrap() - score).abs() < 1e-5)
        );
        assert_eq!(sets[1]["classes"].as_array().unwrap().len(), 4);
    }
    // Logits that look like probabilities, and scores that look like logits.
    for (row, scores, best) in [
        (format!("0, 0, {}", 2.0_f32.ln()), "logits", 0.5),
        ("1, 2, 3".into(), "as-is", 3.0),
    ] {
        let sets = results(&folder, &graph(&row), &format!("a.mkv --scores {scores}"));
        assert!(
            (sets[0]["classes"][0]["score"].as_f64().unwrap() - best).abs() < 1e-5,
            "{scores}"
        );
    }
}
