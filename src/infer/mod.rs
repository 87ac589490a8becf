//! Running an ONNX model on every set.
//!
//! [ONNX Runtime](https://onnxruntime.ai) is loaded when the first [`Model`] is opened. With its
//! CUDA provider, the model reads each batch where the kernel wrote it, on the same stream.
//! Otherwise it runs on the CPU.
//!
//! ```no_run
//! # #[cfg(feature = "ffmpeg")] {
//! use syncview::Session;
//! use syncview::infer::{Model, ModelOptions};
//!
//! let session = Session::builder().input("media/left.mp4").input("media/right.mp4").open()?;
//! let model = Model::open(&ModelOptions::new("resnet18.onnx"), &session)?;
//! for outcome in model.run(session)? {
//!     let (set, prediction) = outcome?;
//!     println!("{}: {:?}", set.time, prediction?.classes(&Default::default())?);
//! }
//! # }
//! # Ok::<(), syncview::Error>(())
//! ```
//!
//! Microsoft's builds report usage to Microsoft. This library turns off what can be turned off once
//! they are loaded. To stop all of it, set `ORT_DISABLE_TELEMETRY=1` in the environment, as the
//! `syncview` program does.

// Opening a model loads the runtime (`runtime`, `locate`) and the file (`runner`), and then decides
// what feeds each of its inputs (`plan`). For each set, `prepare` converts the frames. `running`
// has `assemble` put those of one or more sets (`across_time`) in place, runs the model, and has
// `gather` join the outputs into a `Prediction`, which `classes` and `detect` interpret by the
// model's `description`. `stepper` does that for a session, and `pipeline` on threads of their own.
// `overlap` lets a caller use its own threads.

mod across_time;
mod assemble;
mod classes;
mod constant;
mod description;
mod detect;
mod gather;
mod graph;
mod heads;
mod locate;
mod mask;
mod model;
mod names;
mod number;
mod options;
mod ort_errors;
mod overlap;
#[cfg(feature = "ffmpeg")]
mod pipeline;
mod plan;
mod port;
mod prediction;
mod prepare;
mod reading;
mod runner;
mod running;
mod runtime;
mod scores;
#[cfg(feature = "ffmpeg")]
mod stepper;
mod suppress;
#[cfg(feature = "ffmpeg")]
mod trial;

pub use classes::{Class, ClassOptions};
pub use constant::Constant;
pub use detect::{DetectOptions, Detection, Keypoint};
pub use heads::{Head, Task};
pub use mask::Mask;
pub use model::Model;
pub use names::read_class_names;
pub use number::Number;
pub use options::{ClipOrder, Feed, ModelOptions, Value};
pub use overlap::{PreparedSet, SetPreparer};
#[cfg(feature = "ffmpeg")]
pub use pipeline::Inference;
pub use prediction::{Output, Prediction};
pub use runtime::{Runtime, runtime};
pub use scores::Scores;
#[cfg(feature = "ffmpeg")]
pub use stepper::Stepper;

use crate::{Error, ErrorKind};

fn model_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Model, message)
}

/// Some items for a message, with commas between them.
fn comma_separated<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let texts: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    texts.join(", ")
}
