//! ResNet-18 on real footage, beside FFmpeg, Pillow and NumPy doing the same.

use serde_json::Value;

use crate::support::{Folder, SYNCVIEW, tools};

/// The frames that [`INFER`] takes: one every two seconds, from frame 10 on.
const FRAMES: [&str; 5] = ["10", "60", "110", "160", "210"];

/// Runs the model on pictures that are prepared as `resnet.py` does it.
const INFER: &str = "infer a.mp4 --offset 0=-10f --fps 0.5 --model m.onnx --fit stretch \
                     --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225";

/// The logits spread over about 12.
const TOLERANCE: f64 = 0.02;

/// A folder with the footage and a model, and what NumPy makes of them.
struct Reference {
    folder: Folder,
    /// For each of [`FRAMES`].
    logits: Vec<Vec<f64>>,
}

impl Reference {
    /// `weights` is `pretrained` or `random`.
    fn new(weights: &str) -> Self {
        Self::of_footage("bikes.mp4", &FRAMES, weights, "floats")
    }

    /// `frames` are those of [`FRAMES`] that the footage has, and `pictures` is one of the ways in
    /// which `resnet.py` makes them.
    fn of_footage(name: &str, frames: &[&str], weights: &str, pictures: &str) -> Self {
        let folder = Folder::new();
        let video = folder.path("a.mp4");
        let model = folder.path("m.onnx");
        std::fs::copy(tools::footage(name), &video).unwrap();

        let mut arguments = vec![weights, model.to_str().unwrap(), video.to_str().unwrap()];
        arguments.extend(frames);
        arguments.extend(["--pictures", pictures]);
        let printed = tools::python("resnet.py", &arguments);
        let logits = serde_json::from_str(&printed).unwrap();
        Self { folder, logits }
    }

    /// Checks the logits in a file of results.
    fn assert_logits_match(&self, name: &str) {
        let lines = self.folder.lines(name);
        assert_eq!(lines.len(), self.logits.len(), "{name}");

        for (line, expected) in lines.iter().zip(&self.logits) {
            let values = line["results"]["logits"]["values"][0].clone();
            let logits: Vec<f64> = serde_json::from_value(values).unwrap();
            let difference = largest_difference(&logits, expected);
            println!("{name}: the logits are within {difference:.4}");
            assert!(difference < TOLERANCE, "{name}: {difference}");
        }
    }

    fn best_classes(&self) -> Vec<usize> {
        let best = |logits: &Vec<f64>| {
            let classes = 0..logits.len();
            classes.max_by(|&a, &b| logits[a].total_cmp(&logits[b]))
        };
        self.logits.iter().filter_map(best).collect()
    }

    fn assert_best_classes_match(&self) {
        let lines = self.folder.json(&format!("{INFER} --top 1 -o -"));
        let best = |line: &Value| line["results"]["classes"][0]["class"].clone();
        let classes: Vec<Value> = lines.iter().map(best).collect();
        assert_eq!(classes, self.best_classes());
    }
}

fn largest_difference(first: &[f64], second: &[f64]) -> f64 {
    assert_eq!(first.len(), second.len());
    let differences = first.iter().zip(second).map(|(a, b)| (a - b).abs());
    differences.fold(0.0, f64::max)
}

#[test]
fn a_narrow_resnet_with_random_weights_gives_the_logits_of_an_independent_run() {
    let reference = Reference::new("random");
    // The comparison says something only if another frame would fail it.
    for pair in reference.logits.windows(2) {
        assert!(largest_difference(&pair[0], &pair[1]) > 10.0 * TOLERANCE);
    }

    let arguments = format!("{INFER} --backend cpu -o cpu.jsonl");
    reference.folder.syncview(&arguments);

    reference.assert_logits_match("cpu.jsonl");
    reference.assert_best_classes_match();
}

mod slow {
    use super::*;

    /// What the manual says of other ways to make the pictures, on HD video that has no tags.
    #[test]
    fn pictures_of_eight_bits_move_the_logits_far_more_than_syncview_does() {
        let made = |way| Reference::of_footage("bigbuckbunny.mp4", &FRAMES[..3], "pretrained", way);
        let exact = made("floats");
        exact
            .folder
            .syncview(&format!("{INFER} --backend cpu -o cpu.jsonl"));
        exact.assert_logits_match("cpu.jsonl");

        for way in ["rounded", "usual"] {
            let other = made(way);
            let pairs = exact.logits.iter().zip(&other.logits);
            let differences = pairs.map(|(exact, other)| largest_difference(exact, other));
            let difference = differences.fold(0.0, f64::max);
            println!("{way}: the logits are within {difference:.3}");
            assert!(
                (5.0 * TOLERANCE..1.5).contains(&difference),
                "{way}: {difference}"
            );
        }
    }

    #[test]
    fn resnet_18_gives_the_classes_and_logits_of_an_independent_run() {
        let reference = Reference::new("pretrained");
        let folder = &reference.folder;
        // The comparison says something only if the frames are not all of one class.
        let classes = reference.best_classes();
        assert!(classes.iter().any(|&class| class != classes[0]));

        folder.syncview(&format!("{INFER} --backend cpu -o cpu.jsonl"));
        reference.assert_logits_match("cpu.jsonl");
        reference.assert_best_classes_match();

        let mut on_cuda =
            folder.command(SYNCVIEW, &format!("{INFER} --backend cuda -o cuda.jsonl"));
        tools::with_stand_in(&mut on_cuda, &folder.path("log"));
        let output = on_cuda.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        reference.assert_logits_match("cuda.jsonl");

        // The example crops its pictures, so it is given the first frame as a square.
        folder.ffmpeg(
            "-i a.mp4 -vf select=eq(n\\,10),scale=224:224:flags=bilinear,setsar=1 -frames:v 1 \
             -pix_fmt yuv444p -c:v ffv1 one.mkv",
        );
        let example = tools::example("classify");
        let output = folder.run(example.to_str().unwrap(), "m.onnx one.mkv one.mkv");
        let expected = format!("set 0: classes {:?}\n", [classes[0]; 2]);
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    }
}
