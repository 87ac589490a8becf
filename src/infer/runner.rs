//! The border with ONNX Runtime: loading a model, and running it on memory that is not copied.

use std::path::Path;
use std::sync::Arc;

use ort::memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType};
use ort::session::builder::SessionBuilder;
use ort::session::{Session, SessionInputValue};
use ort::value::{DynValue, Outlet, Shape, TensorRefMut};

use super::plan::{Binding, Plan, Port, Supply};
use super::prediction::{Subject, with_type};
use super::prepare::{Pictures, Prepared};
use super::{Number, Output, Prediction, Runtime, names, unfit};
use crate::cuda::Device;
use crate::{Error, ErrorKind, Result};

/// ONNX Runtime's message on one line, without the places in its source that it names.
fn in_words<R>(error: &ort::Error<R>) -> String {
    let text = error
        .message()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let is_place = |word: &&str| word.contains(".cc:") || word.contains(".h:");
    let Some(place) = text
        .split(' ')
        .rfind(is_place)
        .and_then(|place| text.rfind(place))
    else {
        return text;
    };
    // A function's signature follows each place, and the message follows that.
    let mut depth = 0;
    let end = text[place..].find(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ')' && depth == 0
    });
    let first = text
        .split(' ')
        .find(is_place)
        .and_then(|place| text.find(place))
        .unwrap_or(0);
    end.map_or(text.clone(), |end| {
        format!("{}{}", &text[..first], text[place + end + 1..].trim_start())
    })
}

pub(super) fn builder(runtime: &Runtime) -> Result<SessionBuilder> {
    let failed = |error: String| unfit(format!("ONNX Runtime cannot start: {error}"));
    let builder =
        Session::builder(&runtime.environment).map_err(|error| failed(in_words(&error)))?;
    // Left alone, it takes a thread for each of the machine's cores, whatever this process was given, and its idle
    // threads spin on the cores that the decoders need.
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let builder = builder
        .with_intra_threads(threads)
        .map_err(|error| failed(in_words(&error)))?;
    builder
        .with_intra_op_spinning(false)
        .map_err(|error| failed(in_words(&error)))
}

/// A builder whose model runs on a device's own stream.
pub(super) fn cuda_builder(runtime: &Runtime, device: &Device) -> Result<SessionBuilder> {
    runtime.load_cuda_wheels();
    let provider = ort::ep::CUDA::default().with_device_id(device.number() as i32);
    // SAFETY: the runner keeps the device, and so its stream, for longer than the session.
    let provider = unsafe { provider.with_compute_stream(device.raw_stream().cast()) };
    builder(runtime)?.with_execution_providers([provider.build().error_on_failure()]).map_err(|error| {
        let cure = "install the CUDA and cuDNN that it needs, as with `pip install 'onnxruntime-gpu[cuda,cudnn]'`";
        Error::new(ErrorKind::Gpu, format!("ONNX Runtime's CUDA provider cannot start: {}; {cure}", in_words(&error)))
    })
}

/// The error for what a model did, unless its device has been lost over it.
fn failure(doing: &str, error: &ort::Error, device: Option<&Device>) -> Error {
    if let Some(Err(fault)) = device.map(Device::synchronize) {
        return fault;
    }
    let cause = format!("{doing}: {}", in_words(error));
    match ["Failed to allocate memory", "out of memory", "bad_alloc"]
        .iter()
        .any(|sign| cause.contains(sign))
    {
        true => {
            let room = device.map_or(String::new(), |device| {
                format!("; {device} has {}", device.room())
            });
            Error::new(
                ErrorKind::OutOfMemory,
                format!("{cause}{room}; choose a smaller size, or fewer cameras"),
            )
        }
        false => unfit(cause),
    }
}

fn port(outlet: &Outlet) -> Option<Port> {
    let shape = outlet
        .dtype()
        .tensor_shape()?
        .iter()
        .map(|&side| side.try_into().ok())
        .collect();
    Some(Port {
        name: outlet.name().to_owned(),
        number: Number::of(outlet.dtype().tensor_type()?)?,
        shape,
    })
}

pub(super) struct Runner {
    /// Declared before the device, so that it is dropped before the stream that it runs on.
    session: Session,
    /// Where it runs, unless that is the CPU.
    pub device: Option<Device>,
    pub inputs: Vec<Port>,
    outputs: Vec<Port>,
    pub names: Arc<[String]>,
}

impl Runner {
    pub fn load(mut builder: SessionBuilder, path: &Path, device: Option<Device>) -> Result<Self> {
        let session = builder
            .commit_from_file(path)
            .map_err(|error| match error.code() {
                ort::ErrorCode::InvalidProtobuf => {
                    unfit("not an ONNX model, or one that is cut short; export it as .onnx")
                }
                _ => failure("cannot be loaded", &error, device.as_ref()),
            })?;
        let input = |outlet: &Outlet| {
            let (name, kind) = (outlet.name(), outlet.dtype());
            port(outlet).ok_or_else(|| {
                unfit(format!(
                    "its input {name:?} is {kind}, but only numbers can be fed"
                ))
            })
        };
        let inputs = session.inputs().iter().map(input).collect::<Result<_>>()?;
        let outputs: Vec<_> = session.outputs().iter().filter_map(port).collect();
        if outputs.is_empty() {
            return Err(unfit(
                "none of its outputs is a tensor of numbers; export it with one that is",
            ));
        }
        for outlet in session
            .outputs()
            .iter()
            .filter(|outlet| port(outlet).is_none())
        {
            log::warn!(
                "the model's output {:?} is {}, not numbers, and is left out",
                outlet.name(),
                outlet.dtype()
            );
        }
        let names = session
            .metadata()
            .ok()
            .and_then(|metadata| metadata.custom("names"))
            .unwrap_or_default();
        Ok(Self {
            names: names::from_metadata(&names).into(),
            session,
            device,
            inputs,
            outputs,
        })
    }

    /// One of the model's inputs for a run, as a view of `prepared`.
    fn view<'a>(
        &self,
        prepared: &'a Prepared,
        binding: (usize, &Binding),
        plan: &Plan,
        run: usize,
    ) -> ort::Result<SessionInputValue<'a>> {
        let (
            index,
            Binding {
                port,
                shape,
                supply,
            },
        ) = binding;
        let camera_bytes = plan.options.shape(1).iter().product::<usize>() * port.number.bytes();
        let skipped = |first: usize| (first + run * plan.rows) * camera_bytes;
        let (address, device) = match (*supply, &prepared.pictures) {
            (Supply::Cameras(first), Pictures::Host(batch)) => {
                (batch.bytes()[skipped(first)..].as_ptr(), None)
            }
            (Supply::Cameras(first), Pictures::Device(batch)) => {
                // A session on the CPU would take the device's address for one of the host's.
                assert!(
                    self.device
                        .as_ref()
                        .is_some_and(|own| own.raw_stream() == batch.stream())
                );
                (
                    (batch.pointer() as usize + skipped(first)) as *const u8,
                    Some(batch.device().number() as i32),
                )
            }
            _ => (prepared.tensors[index].as_ptr().cast(), None),
        };
        let place = if device.is_some() {
            AllocationDevice::CUDA
        } else {
            AllocationDevice::CPU
        };
        let memory = MemoryInfo::new(
            place,
            device.unwrap_or(0),
            AllocatorType::Device,
            MemoryType::Default,
        )?;
        let shape = Shape::new(shape.iter().map(|&side| side as i64));
        // SAFETY: the memory is where `memory` says, is aligned, holds this shape of this type and outlives the view.
        // ONNX Runtime does not write to its inputs.
        with_type!(port.number, T => Ok(unsafe { TensorRefMut::<T>::from_raw(memory, address.cast_mut().cast(), shape) }?.into()))
    }

    fn run_once(
        &mut self,
        plan: &Plan,
        prepared: &Prepared,
        run: usize,
    ) -> ort::Result<Vec<Output>> {
        let views = plan
            .bindings
            .iter()
            .enumerate()
            .map(|binding| self.view(prepared, binding, plan, run));
        let views = views.collect::<ort::Result<Vec<_>>>()?;
        let given = self.session.run(views.as_slice())?;
        let copy = |Port { name, number, .. }: &Port, value: &DynValue| {
            with_type!(number, T => value.try_extract_tensor::<T>().map(|(shape, numbers)| {
                let (shape, bytes) = (shape.iter().map(|&side| side as usize).collect(), bytemuck::cast_slice(numbers).to_vec());
                Output { name: name.clone(), shape, number: *number, bytes }
            }))
        };
        self.outputs
            .iter()
            .map(|port| copy(port, &given[port.name.as_str()]))
            .collect()
    }

    pub fn run(&mut self, plan: &Plan, prepared: &Prepared) -> Result<Prediction> {
        let runs = (0..plan.runs)
            .map(|run| self.run_once(plan, prepared, run))
            .collect::<ort::Result<Vec<_>>>();
        let mut runs: Vec<_> = (runs.map_err(|error| {
            let shapes: Vec<_> = plan
                .bindings
                .iter()
                .map(|it| format!("{:?} {:?}", it.port.name, it.shape))
                .collect();
            failure(
                &format!("the model failed on {}", shapes.join(", ")),
                &error,
                self.device.as_ref(),
            )
        })?)
        .into_iter()
        .map(Vec::into_iter)
        .collect();
        let subjects: Vec<_> = match plan.row_a_camera {
            true => plan
                .cameras
                .iter()
                .flatten()
                .zip(0..)
                .map(|(&feed, n)| Subject::Camera(feed, prepared.mapping(n)))
                .collect(),
            false => vec![Subject::Set],
        };
        let (mut outputs, mut batched) = (Vec::new(), Vec::new());
        for port in &self.outputs {
            let mut parts: Vec<_> = runs.iter_mut().filter_map(Iterator::next).collect();
            if plan.unbatched && port.shape.iter().all(Option::is_some) {
                parts.iter_mut().for_each(|part| part.shape.insert(0, 1));
            }
            if parts
                .iter()
                .all(|part| part.shape == parts[0].shape && part.shape.first() == Some(&plan.rows))
            {
                batched.push(outputs.len());
                outputs.push(join(parts, subjects.len()));
                continue;
            }
            for (run, part) in parts.into_iter().enumerate() {
                outputs.push(if plan.runs > 1 {
                    Output {
                        name: format!("{}.{run}", part.name),
                        ..part
                    }
                } else {
                    part
                });
            }
        }
        Ok(Prediction {
            outputs,
            batched,
            subjects,
            size: plan.options.size,
            names: self.names.clone(),
        })
    }
}

/// One output of every run, joined along the batch's axis and cut to the rows that were `used`.
fn join(mut parts: Vec<Output>, used: usize) -> Output {
    let mut whole = parts.remove(0);
    let length = whole.bytes.len() / whole.shape[0] * used;
    parts
        .iter()
        .for_each(|part| whole.bytes.extend_from_slice(&part.bytes));
    whole.bytes.truncate(length);
    whole.shape[0] = used;
    whole
}
