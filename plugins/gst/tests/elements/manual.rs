//! The manual's pipelines run as written, through the plugin's shared library.

use std::path::Path;
use std::process::Command;

#[test]
fn every_pipeline_runs_to_its_end() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let page = std::fs::read_to_string(root.join("docs/gstreamer.md")).unwrap();
    let blocks = page
        .split("```sh\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let pipelines: Vec<_> = blocks.collect();
    assert!(pipelines.len() >= 6, "{pipelines:?}");

    let folder = tempfile::tempdir().unwrap();
    let plugins = folder.path().join("plugins");
    std::fs::create_dir(&plugins).unwrap();
    let library = std::env::current_exe()
        .unwrap()
        .with_file_name("libgstsyncview.so");
    std::os::unix::fs::symlink(library, plugins.join("libgstsyncview.so")).unwrap();
    std::os::unix::fs::symlink(root.join("media"), folder.path().join("media")).unwrap();
    let classifier =
        "(float[n,3,32,32] x) => (float[n,3] y) { y = ReduceMean<axes=[2,3], keepdims=0>(x) }";
    crate::tools::model(&folder.path().join("resnet18.onnx"), classifier);
    for pipeline in pipelines {
        let mut command = Command::new("timeout");
        command
            .args(["120", "sh", "-c", pipeline])
            .current_dir(folder.path())
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        command
            .env("GST_PLUGIN_PATH", &plugins)
            .env("GST_REGISTRY", folder.path().join("registry"))
            .env("G_DEBUG", "fatal-warnings");
        command.env("GST_PLUGIN_FEATURE_RANK", "fakevideosink:MAX");
        command.env(
            "ORT_DYLIB_PATH",
            Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("lib/syncview"),
        );
        let output = command.output().unwrap();
        let log = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .concat();
        assert!(
            output.status.success() && log.contains("Got EOS"),
            "{pipeline}\n{log}"
        );
    }
}
