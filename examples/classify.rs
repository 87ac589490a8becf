//! An ImageNet classifier on two synced videos: `classify MODEL.onnx LEFT RIGHT`.

use syncview::Session;
use syncview::batch::Fit;
use syncview::infer::{ClassOptions, Model, ModelOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [model_path, left, right] = arguments.as_slice() else {
        return Err("usage: classify MODEL LEFT RIGHT".into());
    };
    let session = Session::builder().input(left).input(right).open()?;

    // A model does not say how its pictures were prepared. This is how ImageNet's are.
    let mut options = ModelOptions::new(model_path);
    options.fit = Fit::Crop;
    options.mean = [0.485, 0.456, 0.406];
    options.std = [0.229, 0.224, 0.225];
    let model = Model::open(&options, &session)?;
    eprintln!("running on {}", model.provider());

    let mut best_only = ClassOptions::default();
    best_only.top = 1;
    for outcome in model.run(session)? {
        // The outer error ends the run. The inner one is that of a single set.
        let (set, prediction) = outcome?;
        let best = prediction?.classes(&best_only)?;
        let classes: Vec<_> = best.iter().map(|found| found.class).collect();
        println!("set {}: classes {classes:?}", set.number);
    }
    Ok(())
}
