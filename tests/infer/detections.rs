//! Each kind of detector head, with boxes placed by construction.
//!
//! The detectors take 64x64 pictures, and give constants. Each finds the same two objects there:
//!
//! - class 1 from (8, 24) to (24, 40), with a score of 0.9;
//! - class 0 from (48, 8) to (72, 32), with a score of 0.6. It reaches outside the picture.

use serde_json::{Value, json};

use crate::results;
use crate::support::{CLOCKWISE, Folder, tools};

/// The objects as a head with anchors has them: centre, size, and the scores of three classes.
const ANCHORS: [[f32; 7]; 5] = [
    [60.0, 20.0, 24.0, 24.0, 0.6, 0.1, 0.0],
    // A weaker box for the next object, one pixel to its right.
    [17.0, 32.0, 16.0, 16.0, 0.0, 0.8, 0.0],
    [16.0, 32.0, 16.0, 16.0, 0.2, 0.9, 0.0],
    // A box below the threshold.
    [40.0, 40.0, 8.0, 8.0, 0.4, 0.0, 0.0],
    // A box that is all in the padding.
    [30.0, 6.0, 8.0, 8.0, 0.0, 0.0, 0.7],
];

/// The objects as a DETR has them: centre and size from 0 to 1, and four classes' probabilities.
const QUERY_BOXES: [[f32; 4]; 2] = [
    [60.0 / 64.0, 20.0 / 64.0, 24.0 / 64.0, 24.0 / 64.0],
    [16.0 / 64.0, 32.0 / 64.0, 16.0 / 64.0, 16.0 / 64.0],
];
const QUERY_PROBABILITIES: [[f32; 4]; 2] = [[0.6, 0.1, 0.1, 0.2], [0.02, 0.9, 0.03, 0.05]];

/// The stronger object's box in `wide.mkv`, which is shrunk eight times and lies from y = 16 to 48.
pub const STRONG_BOX: [f32; 4] = [64.0, 64.0, 192.0, 192.0];
/// The weaker one's, which is cut off at the top and the right.
const WEAK_BOX: [f32; 4] = [384.0, 0.0, 512.0, 128.0];

/// One of a detector's outputs, for a batch of one picture.
pub struct ConstantOutput {
    name: &'static str,
    rows: Vec<Vec<f32>>,
}

impl ConstantOutput {
    /// These rows, and then `filler` until there are `row_count`.
    pub fn new<const N: usize>(
        name: &'static str,
        given: &[[f32; N]],
        filler: [f32; N],
        row_count: usize,
    ) -> Self {
        let mut rows: Vec<Vec<f32>> = given.iter().map(Vec::from).collect();
        rows.resize(row_count, filler.to_vec());
        Self { name, rows }
    }

    pub fn transposed(self) -> Self {
        let column = |index: usize| self.rows.iter().map(|row| row[index]).collect();
        Self {
            name: self.name,
            rows: (0..self.rows[0].len()).map(column).collect(),
        }
    }
}

/// A graph that gives these outputs for any picture.
pub fn detector(outputs: &[ConstantOutput]) -> String {
    let mut ports = Vec::new();
    let mut nodes = Vec::new();
    for ConstantOutput { name, rows } in outputs {
        let kind = format!("float[1,{},{}]", rows.len(), rows[0].len());
        let numbers: Vec<String> = rows.iter().flatten().map(|x| format!("{x:?}")).collect();
        let numbers = numbers.join(", ");
        ports.push(format!("{kind} {name}"));
        nodes.push(format!("{name} = Constant<value={kind} {{{numbers}}}>()"));
    }

    let ports = ports.join(", ");
    let nodes = nodes.join(" ");
    format!("(float[1,3,64,64] x) => ({ports}) {{ {nodes} }}")
}

pub fn yolo() -> String {
    detector(&[ConstantOutput::new("y", &ANCHORS, [0.0; 7], 84).transposed()])
}

fn detr_boxes() -> ConstantOutput {
    ConstantOutput::new("pred_boxes", &QUERY_BOXES, [0.5; 4], 10)
}

/// A folder with `wide.mkv`, which is two black frames of 512x256.
pub fn wide_clip() -> Folder {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i color=black:s=512x256:d=0.08 -c:v ffv1 wide.mkv");
    folder
}

fn detections(set: &Value) -> &[Value] {
    set["detections"].as_array().unwrap()
}

/// A detection's input, class, score in hundredths, and box.
fn summarise(detection: &Value) -> Value {
    let percent = (detection["score"].as_f64().unwrap() * 100.0).round() as u8;
    json!([
        detection["input"],
        detection["class"],
        percent,
        detection["box"]
    ])
}

/// Checks that a graph gives the two objects, both when its head is named and when it is not.
fn assert_finds_the_objects(head: &str, graph: &str) {
    let folder = wide_clip();
    let expected = [json!([1, 1, 90, STRONG_BOX]), json!([1, 0, 60, WEAK_BOX])];

    for options in ["--results detections", &format!("--head {head}")] {
        let arguments = format!("wide.mkv wide.mkv --offset 0=1f {options}");
        let sets = results(&folder, graph, &arguments);

        // Input 0 is missing from the first set, and has the same objects in the second.
        let found: Vec<Value> = detections(&sets[0]).iter().map(summarise).collect();
        assert_eq!(found, expected, "{options}");
        assert_eq!(detections(&sets[1]).len(), 4, "{options}");
    }
}

#[test]
fn a_yolo_head_is_recognised() {
    assert_finds_the_objects("yolo", &yolo());
}

#[test]
fn a_yolov5_head_is_recognised() {
    const OBJECTNESS: f32 = 0.95;
    let rows = ANCHORS.map(|[x, y, width, height, scores @ ..]| {
        let [first, second, third] = scores.map(|score| score / OBJECTNESS);
        [x, y, width, height, OBJECTNESS, first, second, third]
    });

    let output = ConstantOutput::new("y", &rows, [0.0; 8], 1008);
    assert_finds_the_objects("yolov5", &detector(&[output]));
}

#[test]
fn an_end_to_end_yolo_head_is_recognised() {
    let corners_score_and_class = [
        [8.0, 24.0, 24.0, 40.0, 0.9, 1.0],
        [48.0, 8.0, 72.0, 32.0, 0.6, 0.0],
    ];

    let output = ConstantOutput::new("y", &corners_score_and_class, [0.0; 6], 300);
    assert_finds_the_objects("yolo-end2end", &detector(&[output]));
}

#[test]
fn a_detr_head_with_a_softmax_is_recognised() {
    let logits = QUERY_PROBABILITIES.map(|query| query.map(f32::ln));
    let no_object = [-5.0, -5.0, -5.0, 4.0];

    let logits = ConstantOutput::new("logits", &logits, no_object, 10);
    assert_finds_the_objects("detr", &detector(&[logits, detr_boxes()]));
}

#[test]
fn a_detr_head_with_sigmoids_is_recognised() {
    let log_odds = |probability: f32| (probability / (1.0 - probability)).ln();
    let logits = QUERY_PROBABILITIES.map(|query| query.map(log_odds));
    let no_object = [-4.0, -3.0, -5.0, -6.0];

    let logits = ConstantOutput::new("logits", &logits, no_object, 10);
    assert_finds_the_objects("detr-sigmoid", &detector(&[detr_boxes(), logits]));
}

#[test]
fn a_detr_head_with_one_output_is_recognised() {
    let rows: [[f32; 8]; 2] = std::array::from_fn(|query| {
        let joined = [QUERY_BOXES[query], QUERY_PROBABILITIES[query]].concat();
        joined.try_into().unwrap()
    });

    let output = ConstantOutput::new("y", &rows, [0.01; 8], 300);
    assert_finds_the_objects("detr-sigmoid", &detector(&[output]));
}

#[test]
fn the_threshold_and_the_overlap_can_let_more_boxes_through() {
    let arguments = "wide.mkv --threshold 0.3 --overlap 0.95";

    let sets = results(&wide_clip(), &yolo(), arguments);

    // Only the box in the padding is left out.
    assert_eq!(detections(&sets[0]).len(), ANCHORS.len() - 1);
}

#[test]
fn boxes_follow_a_picture_that_is_stretched() {
    let sets = results(&wide_clip(), &yolo(), "wide.mkv --head yolo --fit stretch");

    // The picture is shrunk eight times across and four times down.
    let strongest = &detections(&sets[0])[0];
    assert_eq!(strongest["box"], json!([64.0, 96.0, 192.0, 160.0]));
}

#[test]
fn boxes_are_in_the_upright_picture_and_have_the_models_own_labels() {
    let folder = Folder::new();
    // It is stored 256 wide and 512 high, and has the size of `wide.mkv` once it is turned upright.
    folder.ffmpeg("-f lavfi -i color=black:s=256x512:d=0.04 tall.mp4");
    folder.orient("tall.mp4", CLOCKWISE, "turned.mp4");
    let names = "names={0: 'cat', 1: 'dog', 2: 'cow'}";
    tools::model_with(&folder.path("named.onnx"), &yolo(), &[names]);

    let lines = folder.json("infer turned.mp4 --model named.onnx --head yolo -o -");

    let strongest = &detections(&lines[0]["results"])[0];
    assert_eq!(strongest["box"], json!(STRONG_BOX));
    assert_eq!(strongest["label"], "dog");
}

#[test]
fn thousands_of_boxes_are_all_listed_and_can_be_drawn() {
    const BOX_COUNT: usize = 3000;
    let folder = wide_clip();
    let mut random = fastrand::Rng::with_seed(1);
    let random_box = |_| {
        // Wherever they fall, these edges make a box inside the picture.
        let edges = [0.0, 16.0, 33.0, 33.0].map(|least| least + f32::from(random.u8(..14)));
        let score_and_class = [0.9, 0.0];
        [edges.as_slice(), &score_and_class].concat()
    };
    let rows = (0..BOX_COUNT).map(random_box).collect();
    let graph = detector(&[ConstantOutput { name: "y", rows }]);

    let arguments = "wide.mkv wide.mkv --head yolo-end2end --draw out.png";
    let sets = results(&folder, &graph, arguments);

    assert_eq!(detections(&sets[0]).len(), 2 * BOX_COUNT);
    assert_eq!(folder.ffprobe("out.png", "stream=width"), "1024");
}

#[test]
fn boxes_are_drawn_where_the_picture_is_on_the_composite() {
    const CANVAS_WIDTH: usize = 512;
    let folder = wide_clip();
    tools::model(&folder.path("m.onnx"), &yolo());

    for name in ["out.png", "out.y4m"] {
        folder.syncview(&format!(
            "infer wide.mkv wide.mkv --model m.onnx --canvas {CANVAS_WIDTH}x256 --draw {name}"
        ));
        let pixels = folder.ffmpeg(&format!(
            "-i {name} -frames:v 1 -pix_fmt gray -f rawvideo -"
        ));
        let is_lit = |x: usize, y: usize| pixels[y * CANVAS_WIDTH + x] > 100;

        // Each picture is halved, and lies from y = 64 to 192. So the stronger box is 64 pixels
        // square, 32 from its picture's left and at y = 96. Its lines are two pixels thick.
        for left in [32, CANVAS_WIDTH / 2 + 32] {
            let across: Vec<_> = (left - 3..left + 67).filter(|&x| is_lit(x, 140)).collect();
            assert_eq!(across, [left, left + 1, left + 62, left + 63], "{name}");

            let down: Vec<_> = (96..256).filter(|&y| is_lit(left + 60, y)).collect();
            assert_eq!(down, [96, 97, 158, 159], "{name}");

            let has_caption = (80..96).any(|y| (left..left + 50).any(|x| is_lit(x, y)));
            assert!(has_caption, "{name}");
        }
    }
}
