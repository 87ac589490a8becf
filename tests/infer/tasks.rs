//! Poses, masks, oriented boxes and lists of boxes, placed by construction.
//!
//! Each model finds one object from (8, 24) to (24, 40) in its picture of 64x64.

use serde_json::{Value, json};

use crate::detections::{ConstantOutput, STRONG_BOX, detector, wide_clip};
use crate::support::{Folder, tools};

const ONE_CLASS: &str = "names={0: 'person'}";

/// The one detection in `wide.mkv`, which is also drawn at its own size.
fn only_detection(folder: &Folder, graph: &str, metadata: &[&str], options: &str) -> Value {
    tools::model_with(&folder.path("m.onnx"), graph, metadata);
    let command = format!("infer wide.mkv --model m.onnx -o - -y --draw out.png {options}");
    let lines = folder.json(&command);
    let found = lines[0]["results"]["detections"].as_array().unwrap();
    assert_eq!(found.len(), 1, "{found:?}");
    found[0].clone()
}

/// Whether each of these pixels was drawn on.
fn are_lit<const N: usize>(folder: &Folder, points: [[usize; 2]; N]) -> [bool; N] {
    let pixels = folder.ffmpeg("-i out.png -pix_fmt gray -f rawvideo -");
    points.map(|[x, y]| pixels[y * 512 + x] > 40)
}

#[test]
fn keypoints_are_in_the_frame_and_drawn_if_they_show() {
    let folder = wide_clip();
    let anchor = [
        16.0, 32.0, 16.0, 16.0, 0.9, 12.0, 30.0, 0.75, 20.0, 36.0, 0.25,
    ];
    let anchors = detector(&[ConstantOutput::new("y", &[anchor], [0.0; 11], 84).transposed()]);
    let row = [
        8.0, 24.0, 24.0, 40.0, 0.9, 0.0, 12.0, 30.0, 0.75, 20.0, 36.0, 0.25,
    ];
    let rows = detector(&[ConstantOutput::new("y", &[row], [0.0; 12], 30)]);
    let pose = [ONE_CLASS, "task=pose", "kpt_shape=[2, 3]"];

    for (graph, metadata, options) in [
        (&anchors, pose.to_vec(), ""),
        (&anchors, Vec::new(), "--task pose"),
        (&rows, [&pose[..], &["end2end=True"]].concat(), ""),
        (&rows, [&pose[..], &["args={'nms': True}"]].concat(), ""),
    ] {
        let found = only_detection(&folder, graph, &metadata, options);
        assert_eq!(found["box"], json!(STRONG_BOX));
        let expected = json!([[96.0, 112.0, 0.75], [160.0, 160.0, 0.25]]);
        assert_eq!(found["keypoints"], expected);
    }
    assert_eq!(are_lit(&folder, [[96, 112], [160, 160]]), [true, false]);
}

#[test]
fn an_oriented_box_has_corners_and_hides_only_boxes_that_lie_its_way() {
    let folder = wide_clip();
    // Its sine is 0.6 and its cosine 0.8.
    let angle = 0.6_f32.asin();
    let anchors = [
        [32.0, 32.0, 20.0, 10.0, 0.9, angle],
        [
            32.0,
            32.0,
            10.0,
            20.0,
            0.8,
            angle + std::f32::consts::FRAC_PI_2,
        ],
    ];
    let graph = detector(&[ConstantOutput::new("y", &anchors, [0.0; 6], 84).transposed()]);

    let found = only_detection(&folder, &graph, &[ONE_CLASS, "task=obb"], "");

    let corners = json!([
        [216.0, 48.0],
        [344.0, 144.0],
        [296.0, 208.0],
        [168.0, 112.0]
    ]);
    assert_eq!(found["corners"], corners);
    assert_eq!(found["box"], json!([168.0, 48.0, 344.0, 208.0]));
    // The middle of a side is drawn, and the upright box is not.
    assert_eq!(are_lit(&folder, [[280, 96], [343, 200]]), [true, false]);
}

#[test]
fn a_mask_is_run_lengths_of_the_frame_and_is_drawn() {
    let folder = wide_clip();
    // The first prototype is positive in the picture's upper half. The second has no weight.
    let graph = "(float[1,3,64,64] x) => (float[1,1,8] output0, float[1,2,2,1] output1) {
        output0 = Constant<value=float[1,1,8] {8, 24, 24, 40, 0.9, 0, 2, 0}>()
        output1 = Constant<value=float[1,2,2,1] {1, -1, 5, 5}>()
    }";
    let metadata = [ONE_CLASS, "task=segment", "end2end=True"];

    let found = only_detection(&folder, graph, &metadata, "");

    // That leaves rows 64 to 128 of columns 64 to 192.
    let mut counts = [256 - 64, 64].repeat(128);
    counts[0] = 64 * 256 + 64;
    counts.push(128 + 320 * 256);
    assert_eq!(found["mask"], json!({"size": [256, 512], "counts": counts}));
    let points = [[100, 127], [100, 128], [200, 100]];
    assert_eq!(are_lit(&folder, points), [true, false, false]);
}

#[test]
fn lists_of_boxes_labels_and_scores_are_read_with_or_without_a_batch_axis() {
    let folder = wide_clip();
    for (picture, batch) in [("1,3,64,64", "1,"), ("1,3,64,64", ""), ("3,64,64", "")] {
        let graph = format!(
            "(float[{picture}] x) =>
                (int64[{batch}2] labels, float[{batch}2,4] boxes, float[{batch}2] scores) {{
            labels = Constant<value=int64[{batch}2] {{3, 7}}>()
            boxes = Constant<value=float[{batch}2,4] {{0, 20, 9, 29, 8, 24, 24, 40}}>()
            scores = Constant<value=float[{batch}2] {{0.25, 0.75}}>()
        }}"
        );
        let expected = json!({"input": 0, "class": 7, "score": 0.75, "box": STRONG_BOX});
        assert_eq!(only_detection(&folder, &graph, &[], ""), expected);
    }
}

#[test]
fn rt_detr_with_six_fields_has_centres_and_not_corners() {
    let row = [0.25, 0.5, 0.25, 0.25, 0.9, 1.0];
    let graph = detector(&[ConstantOutput::new("y", &[row], [0.0; 6], 300)]);
    let metadata = [
        "names={0: 'a', 1: 'b'}",
        "task=detect",
        "head=RTDETRDecoder",
    ];

    let found = only_detection(&wide_clip(), &graph, &metadata, "");

    assert_eq!(found["box"], json!(STRONG_BOX));
    assert_eq!(found["label"], "b");
}
