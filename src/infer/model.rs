//! A model, opened for certain inputs.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use ort::session::builder::SessionBuilder;

use super::plan::FeedingPlan;
use super::prepare::InputPreparer;
use super::runner::{self, ModelRunner};
use super::{Feed, ModelOptions, Prediction, Value, across_time, model_error, ort_errors, runtime};
use crate::batch::BatchOptions;
use crate::cuda::{Backend, Device};
use crate::steps::BatchPlace;
use crate::{Error, ErrorKind, Result, Workload};

const NO_CUDA_PROVIDER: &str = "this ONNX Runtime has no CUDA provider; for one, \
                                `pip install 'onnxruntime-gpu[cuda,cudnn]'`";

/// An ONNX model with everything that it takes to run it on sets. It can be moved to any thread.
///
/// Cameras are its batch, or the view axis of an input with five axes, or one to each input if
/// several take pictures. A model with a fixed batch is run as often as that takes, with black
/// pictures filling it up. A tensor stream feeds the input that has its name, or the only one left.
/// An input that has [steps](ModelOptions::steps) is fed with an axis of time.
pub struct Model {
    pub(super) plan: Arc<FeedingPlan>,
    pub(super) runner: ModelRunner,
    pub(super) preparer: InputPreparer,
    pub(super) asked_sets_per_run: Option<usize>,
    batch_device: Option<Device>,
}

/// What makes a model's batches, and what runs it.
struct Processors {
    /// What loads the model onto `batch_device`. Without it, the model runs on the CPU.
    cuda_builder: Option<SessionBuilder>,
    /// Without it, the CPU makes the batches.
    batch_device: Option<Device>,
}

impl Processors {
    const CPU: Self = Self {
        cuda_builder: None,
        batch_device: None,
    };

    fn choose(options: &ModelOptions, feeds: &[Feed]) -> Result<Self> {
        let runtime = runtime()?;
        let is_automatic = options.backend == Backend::Auto;

        // Uploading frames only to read their batches back is no gain, so it has to be asked for.
        let workload = Workload {
            frames_on_device: feeds.iter().any(|feed| feed.is_on_device),
            result_on_device: runtime.has_cuda,
            ..Workload::default()
        };
        if is_automatic && !workload.suits_gpu("make the model's batches") {
            log::info!("using the CPU: {NO_CUDA_PROVIDER}");
            return Ok(Self::CPU);
        }
        let Some(device) = options.backend.open(options.device)? else {
            return Ok(Self::CPU);
        };
        if !runtime.has_cuda {
            log::warn!(
                "batches are made by CUDA, but the model runs on the CPU: {NO_CUDA_PROVIDER}"
            );
            return Ok(Self {
                cuda_builder: None,
                batch_device: Some(device),
            });
        }

        match runner::cuda_builder(runtime, &device) {
            Ok(builder) => Ok(Self {
                cuda_builder: Some(builder),
                batch_device: Some(device),
            }),
            Err(error) if is_automatic => {
                log::warn!("using the CPU: {error}");
                Ok(Self::CPU)
            }
            Err(error) => Err(error),
        }
    }
}

impl Model {
    /// Opens a model for streams that do not come from a session. Fails if they do not fit its
    /// inputs.
    ///
    /// With the CUDA provider it is run once on a blank set, since some faults of an installation
    /// show only then.
    pub fn open_for(options: &ModelOptions, feeds: &[Feed]) -> Result<Self> {
        check_readable(&options.path).map_err(|error| error.with_path(&options.path))?;

        let processors = Processors::choose(options, feeds)?;
        let may_fall_back = options.backend == Backend::Auto && processors.batch_device.is_some();
        let opened = Self::open_on(processors, options, feeds);
        match opened.and_then(|model| model.warmed_up(options)) {
            Err(cuda_error) if may_fall_back => {
                // If the CPU cannot take the model either, its error is the one to give.
                let model = Self::open_on(Processors::CPU, options, feeds)?;
                log::warn!("using the CPU: {cuda_error}");
                Ok(model)
            }
            opened => opened,
        }
    }

    fn open_on(processors: Processors, options: &ModelOptions, feeds: &[Feed]) -> Result<Self> {
        // A device's fault is not the file's.
        let name_the_file = |error: Error| match error.kind() {
            ErrorKind::DeviceFault => error,
            _ => error.with_path(&options.path),
        };

        let batch_device = processors.batch_device;
        let runner = match processors.cuda_builder {
            Some(builder) => ModelRunner::load(builder, &options.path, batch_device.clone()),
            None => ModelRunner::load(runner::cpu_builder(runtime()?)?, &options.path, None),
        };
        let mut runner = runner.map_err(name_the_file)?;
        let plan = FeedingPlan::new(options, feeds, &runner.input_ports, &runner.output_ports);
        let plan = Arc::new(plan.map_err(name_the_file)?);
        runner.keep(&options.outputs).map_err(name_the_file)?;

        let asked_sets_per_run = options.batch_sets.map(usize::from);
        let sets_per_run = asked_sets_per_run.unwrap_or(1);
        across_time::check(&plan, &runner.output_ports, sets_per_run).map_err(name_the_file)?;

        let place = batch_place(batch_device.as_ref(), &runner);
        let model = Self {
            preparer: InputPreparer::new(plan.clone(), &place, sets_per_run)?,
            asked_sets_per_run,
            plan,
            runner,
            batch_device,
        };
        log::debug!(
            "the model runs on {}, with batches made by {} (asked for {})",
            model.provider(),
            model
                .device()
                .map_or("the CPU".to_owned(), Device::to_string),
            options.backend
        );
        Ok(model)
    }

    /// Fails if the CUDA provider cannot run the model. It loads libraries and kernels only when it
    /// first needs them, so that cannot be known without a run.
    fn warmed_up(mut self, options: &ModelOptions) -> Result<Self> {
        if self.runner.device.is_none() {
            return Ok(self);
        }
        let Err(error) = self.try_blank_set() else {
            log::debug!("the CUDA provider has run the model on a blank set");
            return Ok(self);
        };
        if error.kind() != ErrorKind::Model {
            return Err(error);
        }

        // The model itself may refuse black pictures or zeros, which says nothing of the provider.
        let on_cpu = Self::open_on(Processors::CPU, options, &self.plan.feeds);
        match on_cpu.and_then(|mut model| model.try_blank_set()) {
            Ok(()) => Err(ort_errors::blame_provider(error)),
            Err(cpu_error) => {
                log::debug!("keeping the CUDA provider, since the CPU does no better: {cpu_error}");
                Ok(self)
            }
        }
    }

    fn try_blank_set(&mut self) -> Result<()> {
        let values = vec![Value::Missing; self.plan.feeds.len()];
        self.preparer.push(&values)?;
        let inputs = self.preparer.inputs();
        self.preparer.restart();
        self.runner.try_out(&self.plan, &inputs?)
    }

    #[cfg(feature = "ffmpeg")]
    pub(super) fn batch_place(&self) -> BatchPlace {
        batch_place(self.device(), &self.runner)
    }

    /// Runs it on a value for each of the feeds that it was opened for. After an error it can be
    /// run again, unless that was a [`DeviceFault`](ErrorKind::DeviceFault).
    ///
    /// Each call is the next set, so past steps and outputs that are fed back come from the calls
    /// before. Steps into the future need a [`SetPreparer`](super::SetPreparer) or a session.
    pub fn predict_from(&mut self, values: &[Value<'_>]) -> Result<Prediction> {
        let inputs = self.preparer.next_inputs(values);
        self.runner.run(&self.plan, &[inputs], 1).remove(0)
    }

    /// The options of the batches of its first input for pictures, with what was read from the
    /// model.
    pub fn batch_options(&self) -> &BatchOptions {
        &self.plan.batch_options
    }

    /// Those of one feed, if the model takes its pictures.
    pub fn camera_options(&self, feed: usize) -> Option<&BatchOptions> {
        let mut cameras = self.plan.picture_supplies().flat_map(|it| &it.cameras);
        let (_, options) = cameras.find(|(camera, _)| *camera == feed)?;
        Some(options)
    }

    /// The feed of each row of the outputs, where cameras are the batch.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn row_feeds(&self) -> Option<Vec<usize>> {
        self.plan.row_feeds()
    }

    /// ONNX Runtime's name for the provider that runs it.
    pub fn provider(&self) -> &'static str {
        match self.runner.device {
            Some(_) => "CUDAExecutionProvider",
            None => "CPUExecutionProvider",
        }
    }

    /// The device that makes its batches, unless the CPU does.
    pub fn device(&self) -> Option<&Device> {
        self.batch_device.as_ref()
    }
}

fn batch_place(batch_device: Option<&Device>, runner: &ModelRunner) -> BatchPlace {
    match (batch_device, &runner.device) {
        (None, _) => BatchPlace::Host,
        (Some(device), None) => BatchPlace::ByWayOf(device.clone()),
        (Some(device), Some(_)) => BatchPlace::Device(device.clone()),
    }
}

/// Catches the plain faults of a path before ONNX Runtime is loaded, which words them poorly.
fn check_readable(path: &Path) -> Result<()> {
    let metadata = std::fs::File::open(path).and_then(|file| file.metadata());
    match metadata {
        Ok(metadata) if metadata.is_file() => Ok(()),
        Ok(_) => Err(model_error("is not a file; name the .onnx file")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(model_error("no such file; check the path").with_source(error))
        }
        Err(error) => Err(model_error(format!("cannot be opened: {error}")).with_source(error)),
    }
}

/// What feeds each of its inputs, for people.
impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.plan, f)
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
