//! `syncview doctor`: what this machine has, and how to get the rest.

use syncview::render::{self, Backend, Renderer};
use syncview::{FileType, Result};

use crate::console;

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

pub fn run() -> Result<()> {
    let mut rows = Vec::new();
    let mut row = |topic: &str, text: String| rows.push(vec![topic.to_owned(), text]);
    row("syncview", env!("CARGO_PKG_VERSION").to_owned());

    row("FFmpeg", syncview::ffmpeg_version());
    let (found, lacking): (Vec<_>, Vec<_>) = DECODERS
        .into_iter()
        .partition(|name| syncview::has_decoder(name));
    row("  reads", found.join(" "));
    if !lacking.is_empty() {
        row(
            "  lacks",
            format!(
                "{}; install your distribution's full FFmpeg",
                lacking.join(" ")
            ),
        );
    }
    let writable = FileType::ALL
        .iter()
        .filter(|(kind, _)| kind.missing_encoder().is_none());
    row(
        "  writes",
        writable
            .map(|(_, extension)| format!(".{extension}"))
            .collect::<Vec<_>>()
            .join(" "),
    );
    for (kind, extension) in FileType::ALL {
        if let Some(encoder) = kind.missing_encoder() {
            row(
                "  lacks",
                format!("{encoder}, for .{extension}; install an FFmpeg that is built with it"),
            );
        }
    }

    row(
        "  hwaccel",
        format!(
            "built for {}; --hwaccel NAME tries one",
            syncview::Hwaccel::names().join(" ")
        ),
    );

    let adapters = render::adapters();
    for adapter in &adapters {
        row(
            "GPU",
            format!(
                "{} ({}){}",
                adapter.name,
                adapter.driver,
                if adapter.software { ", software" } else { "" }
            ),
        );
    }
    if adapters.iter().all(|adapter| adapter.software) {
        let advice = "no hardware found; if there is some, install its Vulkan driver (mesa-vulkan-drivers, or NVIDIA's)";
        row("GPU", advice.to_owned());
    }
    row(
        "  auto",
        format!("draws on the {}", Renderer::new(Backend::Auto)?.describe()),
    );

    match syncview::cuda::devices() {
        Ok(names) => names
            .iter()
            .enumerate()
            .for_each(|(number, name)| row("CUDA", format!("device {number}: {name}"))),
        Err(error) => row("CUDA", format!("{error}; batches are made on the CPU")),
    }
    match syncview::infer::runtime() {
        Ok(runtime) => {
            row("ONNX Runtime", runtime.path.display().to_string());
            let lacking = "CPU; for CUDA, `pip install 'onnxruntime-gpu[cuda,cudnn]'`";
            row(
                "  providers",
                if runtime.has_cuda {
                    "CUDA, CPU"
                } else {
                    lacking
                }
                .to_owned(),
            );
        }
        Err(error) => row("models", error.to_string()),
    }

    #[cfg(feature = "viewer")]
    for (topic, text) in crate::viewer::diagnose(!adapters.is_empty()) {
        row(topic, text);
    }
    #[cfg(not(feature = "viewer"))]
    row(
        "window",
        "not in this build; build with the viewer feature".to_owned(),
    );
    console::print(format!("{}\n", console::table(&rows, &[0, 1])))
}
