//! The border with ONNX Runtime: loading a model, and running it on memory that is not copied.

use std::path::Path;
use std::sync::Arc;

use ort::ep::CUDA;
use ort::memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType};
use ort::session::builder::SessionBuilder;
use ort::session::{Session, SessionInputValue};
use ort::value::{DynValue, Outlet, Shape, TensorRefMut, ValueType};

use super::assemble::PortMemory;
use super::description::Description;
use super::number::with_type;
use super::port::Port;
use super::running::RunState;
use super::{Number, Output, Runtime, comma_separated, model_error, ort_errors};
use crate::Result;
use crate::cuda::Device;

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
    /// Those that are kept.
    pub output_ports: Vec<Port>,
    pub description: Arc<Description>,
    pub state: RunState,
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
            state: RunState::default(),
        })
    }

    /// Leaves out all outputs but these, unless none is named.
    pub fn keep(&mut self, names: &[String]) -> Result<()> {
        for name in names {
            Port::output_named(&self.output_ports, name)?;
        }
        if !names.is_empty() {
            self.output_ports.retain(|port| names.contains(&port.name));
        }
        Ok(())
    }

    /// Runs the model once, and gives the outputs that are kept, followed by `other_outputs`.
    ///
    /// # Safety
    ///
    /// There must be memory for each input, which is aligned, holds its shape in the input's type,
    /// and stays so during the call.
    pub unsafe fn run_on<'a>(
        &mut self,
        inputs: &[PortMemory],
        other_outputs: impl Iterator<Item = &'a Port>,
    ) -> ort::Result<Vec<Output>> {
        let mut views = Vec::with_capacity(inputs.len());
        for (port, memory) in self.input_ports.iter().zip(inputs) {
            // SAFETY: the caller vouches for the memory, and the views are dropped with this call.
            views.push(unsafe { tensor_view(port, memory) }?);
        }

        let values = self.session.run(views.as_slice())?;
        let copy = |port: &Port| copy_output(port, &values[port.name.as_str()]);
        let kept = self.output_ports.iter().map(copy);
        kept.chain(other_outputs.map(copy)).collect()
    }
}

/// Lends memory to ONNX Runtime as one of a model's inputs.
///
/// # Safety
///
/// The memory must be aligned, hold its shape in the port's type, and outlive the view.
unsafe fn tensor_view<'a>(port: &Port, memory: &PortMemory) -> ort::Result<SessionInputValue<'a>> {
    let kind = match memory.device {
        Some(_) => AllocationDevice::CUDA,
        None => AllocationDevice::CPU,
    };
    let device_id = memory.device.unwrap_or(0) as i32;
    let info = MemoryInfo::new(kind, device_id, AllocatorType::Device, MemoryType::Default)?;
    let shape = Shape::new(memory.shape.iter().map(|&length| length as i64));
    let address = memory.address.cast_mut().cast();

    with_type!(port.number, T => {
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
