//! What this machine has. Each function that opens something fails with [`Absent`] if it is not
//! there.

use syncview::Workload;
use syncview::cuda::Device;
use syncview::infer::Runtime;
use syncview::render::{self, Backend, Renderer};

use crate::Result;
use crate::options::Options;
use crate::report::{Absent, Row, Verdict};

/// The part of NVIDIA's driver that decodes. Containers often lack it.
const NVDEC_LIBRARY: &str = "libnvcuvid.so.1";

pub fn cuda(options: &Options) -> Result<Device> {
    Device::open(options.device).map_err(Absent::error)
}

/// The device, if its driver can decode.
pub fn nvdec(options: &Options) -> Result<Device> {
    let device = cuda(options)?;
    // SAFETY: this only loads NVIDIA's library, as FFmpeg will.
    let library = unsafe { libloading::Library::new(NVDEC_LIBRARY) }.map_err(|_| {
        Absent::error(format!(
            "the driver's {NVDEC_LIBRARY} cannot be loaded; a container needs `video` in \
             NVIDIA_DRIVER_CAPABILITIES"
        ))
    })?;
    // Drivers can fail when they are unloaded and loaded again.
    std::mem::forget(library);
    Ok(device)
}

/// A renderer with shaders, on the card of the chosen CUDA device if there is one.
pub fn vulkan(options: &Options) -> Result<Renderer> {
    if render::adapters().is_empty() {
        return Err(Absent::error(
            "no Vulkan driver was found; a container needs `graphics` in \
             NVIDIA_DRIVER_CAPABILITIES",
        ));
    }
    let mut workload = Workload::default();
    workload.device = Some(options.device);
    Ok(Renderer::open_for(Backend::Gpu, &workload)?)
}

/// What a verdict on this renderer's pictures says of the card.
pub fn verdict_on_card(verdict: Verdict, renderer: &Renderer) -> Verdict {
    let description = renderer.describe();
    let mut adapters = render::adapters().into_iter();
    let is_software = adapters.any(|it| it.software && description.contains(&it.name));
    if is_software && verdict == Verdict::Passed {
        Verdict::PassedInSoftware
    } else {
        verdict
    }
}

pub fn onnx_runtime() -> Result<&'static Runtime> {
    syncview::infer::runtime().map_err(Absent::error)
}

/// The file of the driver's library, once that has been loaded. Its name ends in the version.
fn driver_file() -> Result<String> {
    let maps = std::fs::read_to_string("/proc/self/maps")?;
    let mut paths = maps
        .lines()
        .filter_map(|line| Some(&line[line.find('/')?..]));
    let path = paths.find(|path| path.contains("/libcuda.so"));
    Ok(path.ok_or("libcuda was not found")?.to_owned())
}

fn print_fact(subject: &str, fact: Result<String>) {
    let details = fact.unwrap_or_else(|error| format!("none: {error}"));
    Row::new(subject, Verdict::None, details).print();
}

pub fn describe(options: &Options) -> Result<()> {
    print_fact("Card", cuda(options).map(|device| device.to_string()));
    print_fact("Driver", driver_file());
    print_fact("NVDEC", nvdec(options).map(|_| NVDEC_LIBRARY.to_owned()));

    let mut adapters = Vec::new();
    for adapter in render::adapters() {
        let kind = if adapter.software { ", software" } else { "" };
        adapters.push(format!("{} ({}){kind}", adapter.name, adapter.driver));
    }
    print_fact("Vulkan", vulkan(options).map(|_| adapters.join("; ")));

    let runtime = onnx_runtime().map(|runtime| {
        let provider = if runtime.has_cuda { "with" } else { "without" };
        format!("{}, {provider} CUDA", runtime.path.display())
    });
    print_fact("ONNX Runtime", runtime);
    print_fact("FFmpeg", Ok(syncview::ffmpeg_version()));
    let cores = std::thread::available_parallelism()?;
    print_fact("CPU cores", Ok(cores.to_string()));
    Ok(())
}
