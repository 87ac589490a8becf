//! The plugin's shared library, as GStreamer's own programs load it.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use crate::tools;

const LIBRARY: &str = "libgstsyncview.so";
/// Only keeps a fault from hanging the tests.
const TIMEOUT_SECONDS: &str = "120";

/// Stands in for the manual's classifier. Its three scores are the means of the channels.
const CLASSIFIER: &str = "(float[n,3,32,32] x) => (float[n,3] y) {
    y = ReduceMean<axes=[2,3], keepdims=0>(x)
}";

/// A folder with the plugin, the repository's `media` and a model named `resnet18.onnx`.
pub struct Installation {
    folder: tempfile::TempDir,
}

impl Installation {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let plugins = folder.path().join("plugins");
        std::fs::create_dir(&plugins).unwrap();

        let library = std::env::current_exe().unwrap().with_file_name(LIBRARY);
        assert!(library.exists(), "{library:?} has not been built");
        symlink(library, plugins.join(LIBRARY)).unwrap();
        symlink(tools::source("media"), folder.path().join("media")).unwrap();
        tools::model(&folder.path().join("resnet18.onnx"), CLASSIFIER);
        Self { folder }
    }

    /// Runs a shell command with a `gst-launch-1.0` that has to reach the end of its stream.
    /// Returns all that it printed.
    pub fn run_pipeline(&self, script: &str) -> String {
        let folder = self.folder.path();
        let onnx_runtime = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("lib/syncview");
        let output = Command::new("timeout")
            .args([TIMEOUT_SECONDS, "sh", "-c", script])
            .current_dir(folder)
            .env("GST_PLUGIN_PATH", folder.join("plugins"))
            .env("GST_REGISTRY", folder.join("registry"))
            .env("ORT_DYLIB_PATH", onnx_runtime)
            .env("G_DEBUG", "fatal-warnings")
            .env("GST_DEBUG_NO_COLOR", "1")
            .env_remove("GST_DEBUG")
            // `autovideosink` must not open a window.
            .env("GST_PLUGIN_FEATURE_RANK", "fakevideosink:MAX")
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .output()
            .unwrap();

        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            output.status.success() && printed.contains("Got EOS"),
            "{script}\n{printed}"
        );
        printed
    }
}
