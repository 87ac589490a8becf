//! Each kind of head, with boxes placed by construction.

use serde_json::{Value, json};

use crate::results;
use crate::support::{Folder, tools};

/// An output's name, its shape after the batch's axis, and its numbers.
type Tensor = (&'static str, [usize; 2], Vec<f32>);

/// A graph that gives constants for a 64x64 picture.
fn detector(outputs: &[Tensor]) -> String {
    let kind = |[rows, columns]: &[usize; 2]| format!("float[1,{rows},{columns}]");
    let ports: Vec<_> = outputs
        .iter()
        .map(|(name, shape, _)| format!("{} {name}", kind(shape)))
        .collect();
    let constant = |(name, shape, numbers): &Tensor| {
        let numbers = format!("{numbers:?}").replace('[', "{").replace(']', "}");
        format!("{name} = Constant<value={} {numbers}>() ", kind(shape))
    };
    format!(
        "(float[1,3,64,64] x) => ({}) {{ {} }}",
        ports.join(", "),
        outputs.iter().map(constant).collect::<String>()
    )
}

/// These rows, then `filler` until there are `count`.
fn rows<const N: usize>(
    name: &'static str,
    given: &[[f32; N]],
    filler: [f32; N],
    count: usize,
) -> Tensor {
    (
        name,
        [count, N],
        given
            .iter()
            .copied()
            .chain(std::iter::repeat(filler))
            .take(count)
            .flatten()
            .collect(),
    )
}

fn transposed((name, [rows, columns], numbers): Tensor) -> Tensor {
    (
        name,
        [columns, rows],
        (0..rows * columns)
            .map(|n| numbers[n % rows * columns + n / rows])
            .collect(),
    )
}

/// In the batch: class 1 from (8, 24) to (24, 40) at 0.9, and class 0 from (48, 8) to (72, 32) at 0.6.
fn heads() -> Vec<(&'static str, Vec<Tensor>)> {
    // A near twin of the first, a box below the threshold, and one that is all in the padding.
    let anchors = [
        [60.0, 20.0, 24.0, 24.0, 0.6, 0.1, 0.0],
        [17.0, 32.0, 16.0, 16.0, 0.0, 0.8, 0.0],
        [16.0, 32.0, 16.0, 16.0, 0.2, 0.9, 0.0],
        [40.0, 40.0, 8.0, 8.0, 0.4, 0.0, 0.0],
        [30.0, 6.0, 8.0, 8.0, 0.0, 0.0, 0.7],
    ];
    let with_objectness =
        anchors.map(|[x, y, w, h, a, b, c]| [x, y, w, h, 0.95, a / 0.95, b / 0.95, c / 0.95]);
    let places = [[60.0, 20.0, 24.0, 24.0], [16.0, 32.0, 16.0, 16.0]]
        .map(|place: [f32; 4]| place.map(|it| it / 64.0));
    let boxes = || rows("pred_boxes", &places, [0.5; 4], 10);
    let chances = [[0.6, 0.1, 0.1, 0.2], [0.02, 0.9, 0.03, 0.05]];
    let logs = chances.map(|row: [f32; 4]| row.map(f32::ln));
    let odds = chances.map(|row| row.map(|chance| (chance / (1.0 - chance)).ln()));
    let joined: [[f32; 8]; 2] =
        [0, 1].map(|n| [places[n], chances[n]].concat().try_into().unwrap());
    let corners = [
        [8.0, 24.0, 24.0, 40.0, 0.9, 1.0],
        [48.0, 8.0, 72.0, 32.0, 0.6, 0.0],
    ];
    vec![
        ("yolo", vec![transposed(rows("y", &anchors, [0.0; 7], 84))]),
        ("yolov5", vec![rows("y", &with_objectness, [0.0; 8], 1008)]),
        ("yolo-end2end", vec![rows("y", &corners, [0.0; 6], 300)]),
        (
            "detr",
            vec![rows("logits", &logs, [-5.0, -5.0, -5.0, 4.0], 10), boxes()],
        ),
        (
            "detr-sigmoid",
            vec![boxes(), rows("logits", &odds, [-4.0, -3.0, -5.0, -6.0], 10)],
        ),
        ("detr-sigmoid", vec![rows("y", &joined, [0.01; 8], 300)]),
    ]
}

/// Each detection's input, class, score in hundredths, and box.
fn brief(results: &Value) -> Vec<Value> {
    let one = |it: &Value| {
        json!([
            it["input"],
            it["class"],
            (it["score"].as_f64().unwrap() * 100.0).round() as u8,
            it["box"]
        ])
    };
    results["detections"]
        .as_array()
        .unwrap()
        .iter()
        .map(one)
        .collect()
}

fn clips() -> Folder {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i color=black:s=512x256:d=0.08 -c:v ffv1 wide.mkv");
    folder
}

#[test]
fn every_head_is_recognised_and_its_boxes_come_back_in_source_pixels() {
    let folder = clips();
    // The picture is shrunk eight times, and lies from y = 16 to 48.
    let expected = [
        json!([1, 1, 90, [64.0, 64.0, 192.0, 192.0]]),
        json!([1, 0, 60, [384.0, 0.0, 512.0, 128.0]]),
    ];
    for (head, outputs) in heads() {
        for options in ["--results detections".to_owned(), format!("--head {head}")] {
            let sets = results(
                &folder,
                &detector(&outputs),
                &format!("wide.mkv wide.mkv --offset 0=1f {options}"),
            );
            assert_eq!(
                (brief(&sets[0]), brief(&sets[1]).len()),
                (expected.to_vec(), 4),
                "{head} with {options}"
            );
        }
    }
    let yolo = detector(&heads()[0].1);
    assert_eq!(
        brief(&results(&folder, &yolo, "wide.mkv --threshold 0.3 --overlap 0.95")[0]).len(),
        4
    );
    assert_eq!(
        brief(&results(&folder, &yolo, "wide.mkv --head yolo --fit stretch")[0])[0][3],
        json!([64.0, 96.0, 192.0, 160.0])
    );

    // Stored 256 wide and 512 high, and turned upright.
    folder.ffmpeg("-f lavfi -i color=black:s=256x512:d=0.04 tall.mp4");
    folder.orient("tall.mp4", crate::support::CLOCKWISE, "turned.mp4");
    tools::python(
        "model.py",
        &[
            folder.path("named.onnx").to_str().unwrap(),
            &yolo,
            "{0: 'cat', 1: 'dog'}",
        ],
    );
    let found = &folder.json("infer turned.mp4 --model named.onnx --head yolo -o -")[0]["results"]
        ["detections"][0];
    assert_eq!(
        (&found["box"], &found["label"]),
        (&expected[0][3], &json!("dog"))
    );
}

#[test]
fn thousands_of_boxes_are_all_listed_and_can_be_drawn() {
    let (folder, mut random) = (clips(), fastrand::Rng::with_seed(1));
    let row = |_| {
        [0.0, 16.0, 33.0, 33.0]
            .map(|from| from + f32::from(random.u8(..14)))
            .into_iter()
            .chain([0.9, 0.0])
    };
    let graph = detector(&[("y", [3000, 6], (0..3000).flat_map(row).collect())]);
    let sets = results(
        &folder,
        &graph,
        "wide.mkv wide.mkv --head yolo-end2end --draw out.png",
    );
    assert_eq!(
        (
            brief(&sets[0]).len(),
            folder.ffprobe("out.png", "stream=width")
        ),
        (6000, "1024".into())
    );
}

#[test]
fn boxes_are_drawn_where_the_picture_is_on_the_composite() {
    let folder = clips();
    tools::model(&folder.path("m.onnx"), &detector(&heads()[0].1));
    for name in ["out.png", "out.y4m"] {
        folder.syncview(&format!(
            "infer wide.mkv wide.mkv --model m.onnx --canvas 512x256 --draw {name}"
        ));
        let pixels = folder.ffmpeg(&format!(
            "-i {name} -frames:v 1 -pix_fmt gray -f rawvideo -"
        ));
        let lit = |x: usize, y: usize| pixels[y * 512 + x] > 100;
        // Each picture is halved, and lies from y = 64 to 192.
        for left in [32, 256 + 32] {
            assert_eq!(
                (0..70)
                    .filter(|x| lit(left - 3 + x, 140))
                    .collect::<Vec<_>>(),
                [3, 4, 65, 66],
                "{name}"
            );
            assert_eq!(
                (96..256).filter(|&y| lit(left + 60, y)).collect::<Vec<_>>(),
                [96, 97, 158, 159],
                "{name}"
            );
            assert!(
                (80..96).any(|y| (left..left + 50).any(|x| lit(x, y))),
                "{name} has no caption"
            );
        }
    }
}
