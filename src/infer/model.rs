//! A model, opened for certain inputs.

use std::fmt;
use std::sync::Arc;

use ort::session::builder::SessionBuilder;

use super::plan::{Plan, Supply};
use super::prepare::{Prepared, Preparer};
use super::runner::{self, Runner};
use super::{Feed, ModelOptions, Prediction, Value, runtime, unfit};
use crate::batch::BatchOptions;
use crate::cuda::{Backend, Device};
use crate::{Error, ErrorKind, Result};

/// An ONNX model with everything that it takes to run it on sets. It can be moved to any thread.
///
/// Cameras are its batch, or the view axis of an input with five axes, or one to each input if several take pictures.
/// A model with a fixed batch is run as often as that takes, with black pictures filling it up. A tensor stream feeds
/// the input that has its name, or the only one left.
pub struct Model {
    pub(super) plan: Arc<Plan>,
    pub(super) runner: Runner,
    pub(super) preparer: Preparer,
    pub(super) prepared: Prepared,
    batches_on: Option<Device>,
}

/// The device that makes the batches, and the builder for a model on it if there can be one.
fn choose(options: &ModelOptions) -> Result<(Option<Device>, Option<SessionBuilder>)> {
    let runtime = runtime()?;
    let lacking = "this ONNX Runtime has no CUDA provider; for one, `pip install 'onnxruntime-gpu[cuda,cudnn]'`";
    if options.backend == Backend::Auto && !runtime.has_cuda {
        log::info!("using the CPU: {lacking}");
        return Ok((None, None));
    }
    let Some(device) = options.backend.open(options.device)? else {
        return Ok((None, None));
    };
    if !runtime.has_cuda {
        log::warn!("batches are made by CUDA, but the model runs on the CPU: {lacking}");
        return Ok((Some(device), None));
    }
    match runner::cuda_builder(runtime, &device) {
        Err(error) if options.backend == Backend::Auto => {
            log::warn!("using the CPU: {error}");
            Ok((None, None))
        }
        builder => Ok((Some(device), Some(builder?))),
    }
}

impl Model {
    /// Opens a model for streams that do not come from a session. Fails if they do not fit its inputs.
    pub fn open_for(options: &ModelOptions, feeds: &[Feed]) -> Result<Self> {
        let about_the_file = |error: Error| match error.kind() {
            ErrorKind::DeviceFault => error,
            kind => Error::new(
                kind,
                format!("{}: {error}", crate::error::shown(&options.path)),
            ),
        };
        match std::fs::File::open(&options.path).and_then(|file| file.metadata()) {
            Ok(metadata) if metadata.is_file() => Ok(()),
            Ok(_) => Err(unfit("is not a file; name the .onnx file")),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Err(unfit("no such file; check the path"))
            }
            Err(error) => Err(unfit(format!("cannot be opened: {error}"))),
        }
        .map_err(about_the_file)?;
        let open = |batches_on: Option<Device>,
                    on_device: Option<SessionBuilder>|
         -> Result<Self> {
            let device = batches_on.clone().filter(|_| on_device.is_some());
            let builder = on_device.map_or_else(|| runner::builder(runtime()?), Ok)?;
            let runner = Runner::load(builder, &options.path, device).map_err(about_the_file)?;
            let plan = Arc::new(Plan::new(options, feeds, &runner.inputs).map_err(about_the_file)?);
            let mut preparer =
                Preparer::new(plan.clone(), batches_on.as_ref(), runner.device.is_some())?;
            Ok(Self {
                prepared: preparer.allocate()?,
                plan,
                runner,
                preparer,
                batches_on,
            })
        };
        let (batches_on, on_device) = choose(options)?;
        let may_fall_back = options.backend == Backend::Auto && batches_on.is_some();
        match open(batches_on, on_device) {
            // If the CPU cannot take the model either, its error is the one to give.
            Err(error) if may_fall_back => {
                open(None, None).inspect(|_| log::warn!("using the CPU: {error}"))
            }
            opened => opened,
        }
    }

    /// Runs it on a value for each of the feeds that it was opened for. After an error it can be run again, unless that
    /// was a [`DeviceFault`](ErrorKind::DeviceFault).
    pub fn predict_from(&mut self, values: &[Value<'_>]) -> Result<Prediction> {
        self.preparer.fill(&mut self.prepared, values)?;
        self.runner.run(&self.plan, &self.prepared)
    }

    /// Names the classes in the order of their numbers, in place of any names that the model carries.
    pub fn name_classes(&mut self, names: Vec<String>) {
        self.runner.names = names.into();
    }

    /// The options of its batches, with what was read from the model.
    pub fn batch_options(&self) -> &BatchOptions {
        &self.plan.options
    }

    /// ONNX Runtime's name for the provider that runs it.
    pub fn provider(&self) -> &'static str {
        if self.runner.device.is_some() {
            "CUDAExecutionProvider"
        } else {
            "CPUExecutionProvider"
        }
    }

    /// The device that makes its batches, unless the CPU does.
    pub fn device(&self) -> Option<&Device> {
        self.batches_on.as_ref()
    }
}

/// What feeds each of its inputs, for people.
impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Plan {
            bindings,
            cameras,
            runs,
            ..
        } = &*self.plan;
        let each = cameras.len()
            / bindings
                .iter()
                .filter(|it| matches!(it.supply, Supply::Cameras(_)))
                .count()
                .max(1);
        for (index, binding) in bindings.iter().enumerate() {
            let feeds: Vec<_> = match binding.supply {
                Supply::Cameras(first) => cameras[first..][..each]
                    .iter()
                    .flatten()
                    .map(usize::to_string)
                    .collect(),
                Supply::Tensor(feed) => vec![feed.to_string()],
                Supply::Ones => Vec::new(),
            };
            let (port, separator) = (&binding.port, if index > 0 { "; " } else { "" });
            write!(
                f,
                "{separator}{:?} {} {:?} ",
                port.name, port.number, binding.shape
            )?;
            match feeds.as_slice() {
                [] => write!(f, "is all ones"),
                [one] => write!(f, "from input {one}"),
                several => write!(f, "from inputs {}", several.join(", ")),
            }?;
        }
        if *runs > 1 {
            write!(f, ", in {runs} runs a set")
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("provider", &self.provider())
            .field("inputs", &self.to_string())
            .finish()
    }
}
