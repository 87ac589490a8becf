//! `syncview doctor`: what this machine has, and how to get the rest.

use syncview::render::{self, Adapter, Backend, Renderer};
use syncview::{FileType, Hwaccel, Result};

use crate::{console, names};

/// The decoders that common files need.
const DECODERS: [&str; 10] = [
    "h264",
    "hevc",
    "av1",
    "vp9",
    "libvpx-vp9",
    "vp8",
    "mpeg2video",
    "mpeg4",
    "prores",
    "mjpeg",
];

/// A table of topics and what was found about each.
#[derive(Default)]
struct Findings {
    rows: Vec<Vec<String>>,
}

impl Findings {
    fn add(&mut self, topic: &str, text: impl Into<String>) {
        self.rows.push(vec![topic.to_owned(), text.into()]);
    }

    /// Adds an indented row, which belongs to the topic above it.
    fn add_detail(&mut self, topic: &str, text: impl Into<String>) {
        self.add(&format!("  {topic}"), text);
    }
}

pub fn run() -> Result<()> {
    let mut findings = Findings::default();
    findings.add("syncview", env!("CARGO_PKG_VERSION"));

    findings.add("FFmpeg", syncview::ffmpeg_version());
    check_decoders(&mut findings);
    check_encoders(&mut findings);
    let hardware = Hwaccel::names().join(" ");
    let text = format!("built for {hardware}; --hwaccel NAME tries one");
    findings.add_detail("hwaccel", text);

    let adapters = render::adapters();
    check_gpus(&mut findings, &adapters)?;
    check_cuda(&mut findings);
    check_onnx_runtime(&mut findings);

    #[cfg(feature = "viewer")]
    for (topic, text) in crate::viewer::diagnose() {
        findings.add(topic, text);
    }
    #[cfg(not(feature = "viewer"))]
    findings.add("window", "not in this build; build with the viewer feature");

    console::print(format!("{}\n", console::table(&findings.rows, &[0, 1])))
}

fn check_decoders(findings: &mut Findings) {
    let (found, missing): (Vec<&str>, Vec<&str>) = DECODERS
        .into_iter()
        .partition(|name| syncview::has_decoder(name));
    findings.add_detail("reads", found.join(" "));
    if !missing.is_empty() {
        let missing = missing.join(" ");
        let text = format!("{missing}; install your distribution's full FFmpeg");
        findings.add_detail("lacks", text);
    }
}

fn check_encoders(findings: &mut Findings) {
    let mut writable = Vec::new();
    let mut problems = Vec::new();
    for (file_type, extension) in FileType::ALL {
        match file_type.missing_encoder() {
            None => writable.push(format!(".{extension}")),
            Some(encoder) => problems.push(format!(
                "{encoder}, for .{extension}; install an FFmpeg that is built with it"
            )),
        }
    }

    findings.add_detail("writes", writable.join(" "));
    for problem in problems {
        findings.add_detail("lacks", problem);
    }
}

fn check_gpus(findings: &mut Findings, adapters: &[Adapter]) -> Result<()> {
    for adapter in adapters {
        let kind = if adapter.software { ", software" } else { "" };
        let text = format!("{} ({}){kind}", adapter.name, adapter.driver);
        findings.add("GPU", text);
    }
    if adapters.iter().all(|adapter| adapter.software) {
        let advice = "no hardware found; if there is some, install its Vulkan driver \
                      (mesa-vulkan-drivers, or NVIDIA's)";
        findings.add("GPU", advice);
    }

    let renderer = Renderer::new(Backend::Auto)?;
    findings.add_detail("auto", format!("draws on the {}", renderer.describe()));
    Ok(())
}

fn check_cuda(findings: &mut Findings) {
    match syncview::cuda::devices() {
        Ok(devices) => {
            for (number, name) in devices.iter().enumerate() {
                findings.add("CUDA", format!("device {number}: {name}"));
            }
        }
        Err(error) => {
            let cause = names::worded(&error);
            findings.add("CUDA", format!("{cause}; batches are made on the CPU"));
        }
    }
}

fn check_onnx_runtime(findings: &mut Findings) {
    match syncview::infer::runtime() {
        Ok(runtime) => {
            findings.add("ONNX Runtime", runtime.path.display().to_string());
            let providers = if runtime.has_cuda {
                "CUDA, CPU"
            } else {
                "CPU; for CUDA, `pip install 'onnxruntime-gpu[cuda,cudnn]'`"
            };
            findings.add_detail("providers", providers);
        }
        Err(error) => findings.add("models", names::worded(&error)),
    }
}
