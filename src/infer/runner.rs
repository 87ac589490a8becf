//! The border with ONNX Runtime: loading a model, and running it on memory that is not copied.

use std::path::Path;
use std::sync::Arc;

use ort::ep::CUDA;
use ort::memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType};
use ort::session::builder::SessionBuilder;
use ort::session::{Session, SessionInputValue};
use ort::value::{DynValue, Outlet, Shape, TensorRefMut, ValueType};

use super::description::Description;
use super::gather::{GatheredOutputs, row_subjects};
use super::number::with_type;
use super::plan::{FeedingPlan, PortBinding, PortSupply};
use super::port::Port;
use super::prepare::{ModelBatch, PreparedInputs, picture_offset};
use super::{Number, Output, Prediction, Runtime, comma_separated, model_error, ort_errors};
use crate::cuda::Device;
use crate::{Error, Result};

/// At 0, this keeps NVIDIA's libraries from using TF32, whatever they are asked.
const TF32_VARIABLE: &str = "NVIDIA_TF32_OVERRIDE";

/// A builder whose model runs on the CPU.
pub(super) fn cpu_builder(runtime: &Runtime) -> Result<SessionBuilder> {
    // Left alone, ONNX Runtime takes a thread for each of the machine's cores, however few this
    // process was given. Its idle threads would also spin on the cores that the decoders need.
    let thread_count = crate::cores::count();
    log::debug!("ONNX Runtime gets {thread_count} threads");
    Session::builder(&runtime.environment)
        .map_err(ort_errors::cannot_start)?
        .with_intra_threads(thread_count)
        .map_err(ort_errors::cannot_start)?
        .with_intra_op_spinning(false)
        .map_err(ort_errors::cannot_start)
}

/// A builder whose model runs on a device's own stream.
pub(super) fn cuda_builder(runtime: &Runtime, device: &Device) -> Result<SessionBuilder> {
    runtime.load_cuda_wheels();
    let provider = CUDA::default().with_device_id(device.number() as i32);
    // SAFETY: the runner keeps the device, and so its stream, for longer than the session.
    let provider = unsafe { provider.with_compute_stream(device.raw_stream().cast()) };

    // TF32 is on by default, whatever ort's documentation says. It keeps 10 of a float's 23 bits,
    // so results would not be the CPU's.
    let added = match add_provider(cpu_builder(runtime)?, provider.clone().with_tf32(false)) {
        Err(error) if ort_errors::lacks_tf32_option(&error) => {
            warn_of_tf32();
            add_provider(cpu_builder(runtime)?, provider)
        }
        added => added,
    };
    added.map_err(ort_errors::cuda_cannot_start)
}

fn add_provider(builder: SessionBuilder, provider: CUDA) -> ort::Result<SessionBuilder> {
    // Unless it is told to fail, a provider that cannot start leaves the model on the CPU.
    let provider = provider.build().error_on_failure();
    Ok(builder.with_execution_providers([provider])?)
}

fn warn_of_tf32() {
    if std::env::var_os(TF32_VARIABLE).is_some_and(|value| value == "0") {
        log::debug!("this ONNX Runtime cannot turn TF32 off, but {TF32_VARIABLE} has done so");
        return;
    }
    log::warn!(
        "this ONNX Runtime cannot turn TF32 off, so results may differ from the CPU's; update it \
         to 1.18 or later, or set {TF32_VARIABLE}=0"
    );
}

/// A model that ONNX Runtime has loaded.
pub(super) struct ModelRunner {
    /// Declared before the device, so that it is dropped before the stream that it runs on.
    session: Session,
    /// Where it runs, unless that is the CPU.
    pub device: Option<Device>,
    pub input_ports: Vec<Port>,
    pub output_ports: Vec<Port>,
    pub description: Arc<Description>,
    has_predicted: bool,
}

/// Where the numbers for one of a model's inputs are.
struct TensorMemory {
    address: *const u8,
    /// The number of the CUDA device that holds them, unless the host does.
    device: Option<usize>,
}

impl ModelRunner {
    /// `device` is the one that the builder was made for.
    pub fn load(mut builder: SessionBuilder, path: &Path, device: Option<Device>) -> Result<Self> {
        let session = builder
            .commit_from_file(path)
            .map_err(|error| ort_errors::load_failure(error, device.as_ref()))?;

        let input_ports = input_ports(&session)?;
        let output_ports = output_ports(&session)?;
        let description = Description::read(&session, path, &input_ports, &output_ports);
        log::debug!(
            "the model takes {} and gives {}",
            comma_separated(&input_ports),
            comma_separated(&output_ports)
        );
        Ok(Self {
            session,
            device,
            input_ports,
            output_ports,
            description: description.into(),
            has_predicted: false,
        })
    }

    /// Runs the model once, only to see whether it can.
    pub fn try_out(&mut self, plan: &FeedingPlan, inputs: &PreparedInputs) -> Result<()> {
        wait_for_batch(inputs)?;
        match self.run_once(plan, inputs, 0) {
            Ok(_) => Ok(()),
            Err(error) => Err(ort_errors::trial_failure(error, self.device.as_ref())),
        }
    }

    /// Runs the model as often as one set takes.
    pub fn run(&mut self, plan: &FeedingPlan, inputs: &PreparedInputs) -> Result<Prediction> {
        wait_for_batch(inputs)?;
        let mut runs_of_each_port = vec![Vec::new(); self.output_ports.len()];
        for run in 0..plan.layout.runs {
            let outputs = self.run_once(plan, inputs, run);
            let outputs = outputs.map_err(|error| self.run_failure(plan, error))?;
            for (runs, output) in runs_of_each_port.iter_mut().zip(outputs) {
                runs.push(output);
            }
        }

        let subjects = row_subjects(plan, inputs);
        let mut gathered = GatheredOutputs::new(&self.description);
        for (port, runs) in self.output_ports.iter().zip(runs_of_each_port) {
            gathered.add(plan, port, runs, subjects.len());
        }

        let log_level = if self.has_predicted {
            log::Level::Trace
        } else {
            log::Level::Debug
        };
        self.has_predicted = true;
        Ok(gathered.into_prediction(plan, subjects, log_level))
    }

    /// Gives an output for each output port.
    fn run_once(
        &mut self,
        plan: &FeedingPlan,
        inputs: &PreparedInputs,
        run: usize,
    ) -> ort::Result<Vec<Output>> {
        let mut views = Vec::with_capacity(plan.bindings.len());
        for (binding, words) in plan.bindings.iter().zip(&inputs.tensors) {
            let memory = match &binding.supply {
                PortSupply::Pictures(pictures) => {
                    let first_picture = plan.pictures_of_run(pictures, run).start;
                    self.picture_memory(plan, &inputs.batch, first_picture)
                }
                PortSupply::Tensor(_) | PortSupply::Ones => TensorMemory {
                    address: words.as_ptr().cast(),
                    device: None,
                },
            };
            // SAFETY: the inputs were allocated and filled by this plan, so they hold the binding's
            // shape and type, aligned. They are borrowed until the views are dropped.
            views.push(unsafe { tensor_view(binding, memory) }?);
        }

        let values = self.session.run(views.as_slice())?;
        let copy = |port: &Port| copy_output(port, &values[port.name.as_str()]);
        self.output_ports.iter().map(copy).collect()
    }

    /// Where a batch's pictures are, from one of them on.
    fn picture_memory(&self, plan: &FeedingPlan, batch: &ModelBatch, first: usize) -> TensorMemory {
        let options = &plan.batch_options;
        match batch {
            ModelBatch::Host(batch) => TensorMemory {
                address: batch.bytes()[picture_offset(options, first)..].as_ptr(),
                device: None,
            },
            ModelBatch::Device(batch) => {
                // A session on the CPU would take the device's address for one of the host's.
                let own_stream = self.device.as_ref().map(Device::raw_stream);
                assert_eq!(own_stream, Some(batch.device().raw_stream()));
                TensorMemory {
                    address: batch.address_of(options, first) as *const u8,
                    device: Some(batch.device().number()),
                }
            }
        }
    }

    fn run_failure(&self, plan: &FeedingPlan, error: ort::Error) -> Error {
        let describe =
            |binding: &PortBinding| format!("{:?} {:?}", binding.port.name, binding.shape);
        let shapes = comma_separated(plan.bindings.iter().map(describe));
        let what_failed = format!("the model failed on {shapes}");
        ort_errors::model_failure(&what_failed, error, self.device.as_ref())
    }
}

/// Sharing the batch's stream is not enough. For a node that runs on the CPU, ONNX Runtime copies
/// the input to the host outside that stream.
fn wait_for_batch(inputs: &PreparedInputs) -> Result<()> {
    match &inputs.batch {
        ModelBatch::Device(batch) => batch.wait(),
        ModelBatch::Host(_) => Ok(()),
    }
}

/// Lends memory to ONNX Runtime as one of a model's inputs.
///
/// # Safety
///
/// The memory must be aligned, hold the binding's shape and type, and outlive the view.
unsafe fn tensor_view<'a>(
    binding: &PortBinding,
    memory: TensorMemory,
) -> ort::Result<SessionInputValue<'a>> {
    let kind = match memory.device {
        Some(_) => AllocationDevice::CUDA,
        None => AllocationDevice::CPU,
    };
    let device_id = memory.device.unwrap_or(0) as i32;
    let info = MemoryInfo::new(kind, device_id, AllocatorType::Device, MemoryType::Default)?;
    let shape = Shape::new(binding.shape.iter().map(|&length| length as i64));
    let address = memory.address.cast_mut().cast();

    with_type!(binding.port.number, T => {
        // SAFETY: the caller vouches for the memory, and `info` says where it is. The view is
        // mutable only in name, since ONNX Runtime does not write to its inputs.
        let view = unsafe { TensorRefMut::<T>::from_raw(info, address, shape) }?;
        Ok(view.into())
    })
}

fn copy_output(port: &Port, value: &DynValue) -> ort::Result<Output> {
    with_type!(port.number, T => {
        let (shape, numbers) = value.try_extract_tensor::<T>()?;
        let source: &[u8] = bytemuck::cast_slice(numbers);
        let mut bytes = Vec::new();
        // These words are among those by which ONNX Runtime's own shortages are known.
        let shortage = |_| ort::Error::new(format!("out of memory for its output {:?}", port.name));
        bytes.try_reserve_exact(source.len()).map_err(shortage)?;
        bytes.extend_from_slice(source);
        Ok(Output {
            name: port.name.clone(),
            shape: shape.iter().map(|&length| length as usize).collect(),
            number: port.number,
            bytes,
        })
    })
}

/// An input or output as a port, if it is a tensor of numbers.
fn as_port(outlet: &Outlet) -> Option<Port> {
    let ValueType::Tensor {
        ty,
        shape,
        dimension_symbols,
    } = outlet.dtype()
    else {
        return None;
    };
    // An axis of any length is declared as -1.
    let shape = shape.iter().map(|&length| length.try_into().ok());
    Some(Port {
        name: outlet.name().to_owned(),
        number: Number::from_onnx(*ty)?,
        shape: shape.collect(),
        axis_names: dimension_symbols.to_vec(),
    })
}

fn input_ports(session: &Session) -> Result<Vec<Port>> {
    let mut ports = Vec::new();
    for outlet in session.inputs() {
        let Some(port) = as_port(outlet) else {
            return Err(model_error(format!(
                "its input {:?} is {}, but only numbers can be fed",
                outlet.name(),
                outlet.dtype()
            )));
        };
        ports.push(port);
    }
    Ok(ports)
}

/// The outputs that are tensors of numbers. Fails if there is none.
fn output_ports(session: &Session) -> Result<Vec<Port>> {
    let ports: Vec<Port> = session.outputs().iter().filter_map(as_port).collect();
    if ports.is_empty() {
        return Err(model_error(
            "none of its outputs is a tensor of numbers; export it with one that is",
        ));
    }

    for outlet in session.outputs() {
        if as_port(outlet).is_none() {
            log::warn!(
                "the model's output {:?} is {}, not numbers, and is left out",
                outlet.name(),
                outlet.dtype()
            );
        }
    }
    Ok(ports)
}
