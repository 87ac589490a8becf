//! The debug categories, and the bridge from the library's `log` lines to GStreamer's debug log.
//!
//! Decisions are logged at `DEBUG` (5), and whatever happens for every buffer or set at `LOG` (6).

use std::sync::LazyLock;

use gst::glib;
use gst::{DebugCategory, DebugLevel};

pub static COMPOSITOR: LazyLock<DebugCategory> =
    LazyLock::new(|| category("synccompositor", "Frame-exact compositor"));
pub static ALIGN: LazyLock<DebugCategory> =
    LazyLock::new(|| category("syncalign", "Frame-exact aligner"));
pub static TENSOR: LazyLock<DebugCategory> =
    LazyLock::new(|| category("synctensor", "Frame-exact batcher"));
pub static INFER: LazyLock<DebugCategory> =
    LazyLock::new(|| category("syncinfer", "Frame-exact inference"));
pub static CUDA: LazyLock<DebugCategory> =
    LazyLock::new(|| category("synccuda", "CUDA memory in the frame-exact elements"));
static LIBRARY: LazyLock<DebugCategory> =
    LazyLock::new(|| category("syncview", "The library beneath the frame-exact elements"));

fn category(name: &str, description: &str) -> DebugCategory {
    DebugCategory::new(name, gst::DebugColorFlags::empty(), Some(description))
}

/// Registers the categories, and sends the library's lines to the one named `syncview`.
pub fn init(plugin: &gst::Plugin) {
    // `--gst-debug-help` lists only the categories that exist once the plugin has been loaded.
    for category in [&COMPOSITOR, &ALIGN, &TENSOR, &INFER, &CUDA, &LIBRARY] {
        LazyLock::force(category);
    }

    // A plugin that is loaded from a file has its own copy of the `log` crate. One that is linked
    // into a program shares the program's, and must leave the one place for a logger free.
    let is_linked_in = plugin.filename().is_none();
    if is_linked_in || log::set_logger(&LibraryLogger).is_err() {
        return;
    }

    // The limit applies to wgpu too, which prepares many trace lines for every frame. So tracing
    // is only let through if it was asked for from the start.
    let traces = LIBRARY.threshold() >= DebugLevel::Log;
    log::set_max_level(if traces {
        log::LevelFilter::Trace
    } else {
        log::LevelFilter::Debug
    });
}

/// Unlike `gst::log::DebugCategoryLogger`, this leaves out the lines of the library's
/// dependencies, which would bury its own.
struct LibraryLogger;

impl log::Log for LibraryLogger {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with("syncview")
            && LIBRARY.threshold() >= debug_level(metadata.level())
    }

    fn log(&self, record: &log::Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let file = glib::GString::from(record.file().unwrap_or_default());
        LIBRARY.log(
            None::<&glib::Object>,
            debug_level(record.level()),
            file.as_gstr(),
            record.target(),
            record.line().unwrap_or_default(),
            *record.args(),
        );
    }

    fn flush(&self) {}
}

fn debug_level(level: log::Level) -> DebugLevel {
    match level {
        log::Level::Error => DebugLevel::Error,
        log::Level::Warn => DebugLevel::Warning,
        log::Level::Info => DebugLevel::Info,
        log::Level::Debug => DebugLevel::Debug,
        // The library traces what happens for every frame, which GStreamer calls `LOG`.
        log::Level::Trace => DebugLevel::Log,
    }
}
