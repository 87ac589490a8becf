//! ResNet-18 on real footage, beside FFmpeg, Pillow and NumPy doing the same.

use serde_json::Value;

use crate::support::{Folder, SYNCVIEW, tools};

/// The logits spread over about 12.
const TOLERANCE: f64 = 0.02;

fn best(logits: &[f64]) -> usize {
    (0..logits.len())
        .max_by(|&a, &b| logits[a].total_cmp(&logits[b]))
        .unwrap()
}

#[test]
fn resnet_18_gives_the_classes_and_logits_of_an_independent_run() {
    let folder = Folder::new();
    std::fs::copy(tools::footage("bikes.mp4"), folder.path("a.mp4")).unwrap();
    tools::python(
        "resnet.py",
        &["export", folder.path("m.onnx").to_str().unwrap()],
    );
    let frames = ["10", "60", "110", "160", "210"];
    let printed = tools::python(
        "resnet.py",
        &[
            &["logits", folder.path("a.mp4").to_str().unwrap()],
            &frames[..],
        ]
        .concat(),
    );
    let expected: Vec<Vec<f64>> = serde_json::from_str(&printed).unwrap();
    assert!(
        expected
            .iter()
            .any(|logits| best(logits) != best(&expected[0]))
    );

    let words = "infer a.mp4 --offset 0=-10f --fps 0.5 --model m.onnx --fit stretch --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225";
    folder.syncview(&format!("{words} --backend cpu -o cpu.jsonl"));
    let mut on_cuda = folder.command(SYNCVIEW, &format!("{words} --backend cuda -o cuda.jsonl"));
    assert!(
        tools::with_stand_in(&mut on_cuda, &folder.path("log"))
            .output()
            .unwrap()
            .status
            .success()
    );
    for name in ["cpu.jsonl", "cuda.jsonl"] {
        let logits = |line: &Value| {
            serde_json::from_value(line["results"]["logits"]["values"][0].clone()).unwrap()
        };
        let got: Vec<Vec<f64>> = folder.lines(name).iter().map(logits).collect();
        let pairs = got.iter().flatten().zip(expected.iter().flatten());
        let worst = pairs
            .map(|(got, expected)| (got - expected).abs())
            .fold(0.0, f64::max);
        println!("{name}: the logits are within {worst:.3}");
        assert!(got.len() == 5 && worst < TOLERANCE, "{name}: {worst}");
    }
    let classes: Vec<_> = folder
        .json(&format!("{words} --top 1 -o -"))
        .iter()
        .map(|it| it["results"]["classes"][0]["class"].clone())
        .collect();
    assert_eq!(
        classes,
        expected
            .iter()
            .map(|logits| best(logits))
            .collect::<Vec<_>>()
    );

    // A square clip is not cropped by the example.
    folder.ffmpeg("-i a.mp4 -vf select=eq(n\\,10),scale=224:224:flags=bilinear,setsar=1 -frames:v 1 -pix_fmt yuv444p -c:v ffv1 one.mkv");
    let output = folder.run(
        tools::example("classify").to_str().unwrap(),
        "m.onnx one.mkv one.mkv",
    );
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        format!("set 0: classes {:?}\n", [best(&expected[0]); 2])
    );
}
