//! An ImageNet classifier on two synced videos: `classify MODEL.onnx LEFT RIGHT`.

use syncview::infer::{ClassOptions, Model, ModelOptions};
use syncview::{Session, batch::Fit};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [model, left, right] = [1, 2, 3].map(|n| {
        std::env::args_os()
            .nth(n)
            .ok_or("usage: classify MODEL LEFT RIGHT")
    });
    let session = Session::builder().input(left?).input(right?).open()?;
    let mut options = ModelOptions::new(model?);
    (options.fit, options.mean, options.std) =
        (Fit::Crop, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]);
    let model = Model::open(&options, &session)?;
    eprintln!("running on {}", model.provider());
    let mut best_only = ClassOptions::default();
    best_only.top = 1;
    for outcome in model.run(session)? {
        let (set, prediction) = outcome?;
        let classes: Vec<_> = prediction?
            .classes(&best_only)?
            .iter()
            .map(|best| best.class)
            .collect();
        println!("set {}: classes {classes:?}", set.number);
    }
    Ok(())
}
