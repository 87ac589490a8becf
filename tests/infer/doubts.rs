//! A model is read by what it says of itself, and refused where that leaves doubt.

use serde_json::{Value, json};

use crate::detections::{ConstantOutput, detector, yolo};
use crate::failures::stderr_with_status;
use crate::support::{Folder, SYNCVIEW, tools};
use crate::{cameras, results};

/// Checks that the run is refused as a whole, with these words.
#[track_caller]
fn assert_refused(folder: &Folder, graph: &str, options: &str, words: &str) {
    tools::model(&folder.path("m.onnx"), graph);
    let arguments = format!("infer a.mkv --model m.onnx -o out.jsonl {options}");
    let stderr = stderr_with_status(&mut folder.command(SYNCVIEW, &arguments), 1);
    assert!(stderr.contains(words), "{stderr}");
    assert!(!stderr.contains("every set fails"), "{stderr}");
}

fn best_class(folder: &Folder, graph: &str, options: &str) -> Value {
    results(folder, graph, &format!("a.mkv --top 1 {options}"))[0]["classes"][0].clone()
}

/// The best of the first output is number 3, and that of the second is number 1.
fn two_outputs(first: &str, second: &str) -> String {
    format!(
        "(float[1,3,4,4] x) => (float[1,4] {first}, float[1,3] {second}) {{
            {first} = Constant<value=float[1,4] {{0, 0, 0, 5}}>()
            {second} = Constant<value=float[1,3] {{0, 4, 0}}>()
        }}"
    )
}

#[test]
fn classes_come_from_the_output_that_is_named_for_them() {
    let folder = cameras();
    let named = two_outputs("embedding", "logits");
    assert_eq!(best_class(&folder, &named, "")["class"], 1);

    let unnamed = two_outputs("p", "q");
    assert_refused(
        &folder,
        &unnamed,
        "--top 1",
        "p, q); name one with --class-output",
    );
    assert_eq!(
        best_class(&folder, &unnamed, "--class-output q")["class"],
        1
    );
}

#[test]
fn scores_that_could_be_logits_are_settled_by_the_last_operator_or_refused() {
    let folder = cameras();
    let ending_with = |operator: &str| {
        format!(
            "(float[1,3,4,4] x) => (float[1,2] y) {{
                numbers = Constant<value=float[1,2] {{0, 0.25}}>()
                last = {operator}(numbers)
                y = Flatten(last)
            }}"
        )
    };

    let score = best_class(&folder, &ending_with("Sigmoid"), "")["score"].as_f64();
    assert!((score.unwrap() - 1.0 / (1.0 + (-0.25_f64).exp())).abs() < 1e-5);
    assert_refused(&folder, &ending_with("Relu"), "--top 1", "set --scores to");
}

#[test]
fn quantised_scores_are_shares_of_their_range() {
    let folder = cameras();
    for (number, bytes) in [("uint8", "0, 204, 51"), ("int8", "-128, 76, -77")] {
        let graph = format!(
            "(float[1,3,4,4] x) => ({number}[1,3] y) {{
                y = Constant<value={number}[1,3] {{{bytes}}}>()
            }}"
        );
        let expected = json!({"input": 0, "class": 1, "score": 0.8});
        assert_eq!(best_class(&folder, &graph, ""), expected);
    }
}

#[test]
fn class_names_must_be_as_many_as_the_classes() {
    let folder = cameras();
    let classifier = two_outputs("embedding", "logits");
    folder.write("two.txt", "cat\ndog\n");
    let words = "has 3 classes, but there are 2 class names";
    assert_refused(&folder, &classifier, "--class-names two.txt", words);
    assert_refused(&folder, &yolo(), "--class-names two.txt --head yolo", words);

    // A class without a name has the same keys as the others.
    folder.write("data.yaml", "path: pets\nnames:\n  0: cat\n  2: cow\n");
    let best = best_class(&folder, &classifier, "--class-names data.yaml");
    assert_eq!(best.get("label"), Some(&Value::Null));
}

#[test]
fn a_detector_whose_numbers_fit_no_head_or_several_is_refused() {
    let folder = cameras();
    let pose = [16.0, 32.0, 16.0, 16.0, 0.9, 12.0, 30.0, 0.75];
    let pose = || ConstantOutput::new("y", &[pose], [0.0; 8], 84).transposed();
    // With a row for each cell, the fifth field may be a class or the objectness.
    let turned = ConstantOutput::new(
        "y",
        &[[16.0, 32.0, 16.0, 16.0, 0.9, 0.8, 0.1]],
        [0.0; 7],
        84,
    );
    let logits = ConstantOutput::new("logits", &[], [2.0, 0.0, 1.0], 10);
    let boxes = ConstantOutput::new("pred_boxes", &[], [0.5; 4], 10);

    for outputs in [vec![pose()], vec![turned], vec![logits, boxes]] {
        let graph = detector(&outputs);
        assert_refused(&folder, &graph, "--results detections", "with --head");
    }

    // Naming the head does not make scores of keypoints.
    assert_refused(
        &folder,
        &detector(&[pose()]),
        "--head yolo",
        "a score of 30",
    );
}

#[test]
fn a_yolov5_is_not_told_by_its_number_of_rows() {
    let row = [16.0, 32.0, 16.0, 16.0, 0.5, 0.1, 1.0];
    let graph = detector(&[ConstantOutput::new("y", &[row], [0.0; 7], 252)]);

    let sets = results(&cameras(), &graph, "a.mkv --results detections");

    let found = json!({"input": 0, "class": 1, "score": 0.5, "box": [2.0, 4.0, 6.0, 8.0]});
    assert_eq!(sets[0]["detections"], json!([found]));
}

#[test]
fn an_output_of_varying_length_keeps_its_rows_and_its_keys() {
    let folder = cameras();
    // It lists each picture's channels that are above 11. In `a.mkv` none is until the last set.
    let listing = |batch: usize| {
        format!(
            "(uint8[{batch},3,2,2] x) => (int64[k,2] found) {{
                levels = ReduceMax<axes=[2,3], keepdims=0>(x)
                limit = Constant<value=uint8 {{11}}>()
                is_bright = Greater(levels, limit)
                places = NonZero(is_bright)
                found = Transpose(places)
            }}"
        )
    };

    // The three rows are as many as the batch has, one of which only fills it up.
    let sets = results(&folder, &listing(3), "a.mkv b.mkv");
    assert_eq!(sets[0]["found"]["values"], json!([[1, 0], [1, 1], [1, 2]]));

    for set in results(&folder, &listing(1), "a.mkv b.mkv") {
        let keys: Vec<&String> = set.as_object().unwrap().keys().collect();
        assert_eq!(keys, ["found.0", "found.1"]);
    }
}
