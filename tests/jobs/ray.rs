//! The launcher `python/syncview_ray.py`.

use std::process::Command;

use crate::support::{Folder, tools};
use crate::{DONE, Outcome, USAGE};

/// The line of a manifest that writes to `out/COMMAND`.
fn manifest_line(job: &str) -> String {
    let arguments: Vec<&str> = job.split(' ').collect();
    let output = format!("out/{}", arguments[0]);
    let entry = serde_json::json!({ "output": output, "arguments": arguments });
    format!("{entry}\n")
}

/// The launcher on `manifest.jsonl`, with a Ray of its own.
fn launcher(folder: &Folder, options: &str) -> Command {
    let python = tools::venv("python");
    let script = tools::source("python/syncview_ray.py");
    let words = format!("{} manifest.jsonl {options}", script.display());
    folder.command_with_ray(python.to_str().unwrap(), &words)
}

#[test]
fn a_bad_manifest_is_refused_with_its_line_before_ray_is_started() {
    let folder = Folder::new();
    let good_line = manifest_line("sets a.mp4");
    let not_a_list = r#"{"output": "x", "arguments": "sets a.mp4"}"#;

    for (second_line, expected) in [
        (not_a_list, "manifest.jsonl:2: a line must have"),
        ("[1]", "manifest.jsonl:2: not a JSON object"),
        (&good_line, "manifest.jsonl:2: an earlier line has the same"),
    ] {
        folder.write("manifest.jsonl", format!("{good_line}{second_line}"));
        Outcome::of(&mut launcher(&folder, "")).assert(USAGE, expected);
    }
}

/// Stands in for Ray, and says what it is started with.
const RAY_THAT_TELLS: &str = "import os, pathlib, sys
def init(address, include_dashboard):
    is_loopback = os.environ.get('RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER') == '0'
    has_config = (pathlib.Path.home() / 'ray_bootstrap_config.yaml').exists()
    print(address, include_dashboard, is_loopback, has_config, file=sys.stderr)
";

#[test]
fn a_ray_of_its_own_keeps_to_the_machine_however_it_is_asked_for() {
    let folder = Folder::new();
    folder.write("manifest.jsonl", "");
    folder.write("ray.py", RAY_THAT_TELLS);
    let own = "local False True True";

    for (options, variable, expected) in [
        ("", "", own),
        ("--address local", "", own),
        ("", "local", own),
        ("--address local", "127.0.0.1:1", own),
        ("", "127.0.0.1:1", "127.0.0.1:1 None False False"),
    ] {
        let mut command = launcher(&folder, options);
        command.env("RAY_ADDRESS", variable);
        command.envs(["PYTHONPATH", "HOME"].map(|name| (name, folder.path(""))));
        Outcome::of(&mut command).assert(DONE, expected);
    }
}

/// These start a real local Ray.
mod slow {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::{launcher, manifest_line};
    use crate::support::{Folder, H264, SYNCVIEW, tools};
    use crate::{COPIES, Outcome, USAGE, assert_same, build_disk};

    /// Notes its arguments and runs the program. The first try of shard 1 of `infer` gets a slow
    /// disk, and at its first checkpoint Ray's worker, which is the parent, is killed.
    const WRAPPER: &str = r#"#!/bin/sh
echo "$*" >>calls
if [ "$1 $2" = "infer --shard=1/2" ] && mkdir killed 2>/dev/null; then
    record="$5.job.json"
    (until [ -e "$record" ]; do sleep 0.01; done; cp "$record" killed/record; kill -9 $PPID) &
    export LD_PRELOAD="$DISK" DISK_DELAY_MS=400
fi
exec "$PROGRAM" "$@"
"#;

    #[test]
    fn a_manifest_is_sharded_resumed_after_a_worker_dies_and_merged() {
        let infer = "infer a.mp4 --model m.onnx";
        let tensors = "tensors a.mp4 --size 8x8 --duration 2";
        let refused = "sets a.mp4 --fps never";

        let folder = Folder::new();
        folder.clip(0..300, "30", &format!("{H264} -g 30 a.mp4"));
        tools::model(&folder.path("m.onnx"), COPIES);
        let manifest = [infer, tensors, refused].map(manifest_line).concat();
        folder.write("manifest.jsonl", manifest);
        // An empty folder must not pass for a finished output.
        std::fs::create_dir_all(folder.path("out/tensors")).unwrap();

        let wrapper = folder.path("wrapper");
        folder.write("wrapper", WRAPPER);
        std::fs::set_permissions(&wrapper, Permissions::from_mode(0o755)).unwrap();
        let options = format!("--shards 2 --cpus 1 --syncview {}", wrapper.display());
        let mut command = launcher(&folder, &options);
        command.env("PROGRAM", SYNCVIEW);
        command.env("DISK", build_disk(&folder));

        Outcome::of(&mut command).assert(USAGE, "out/sets: syncview: invalid value 'never'");
        let was_midway = folder.text("killed/record").contains("\"running\"");
        assert!(was_midway, "the worker was not killed midway");
        assert_eq!(folder.text("calls").matches("infer --shard=1/2").count(), 2);

        assert!(folder.text("calls").contains(" --cores=1 "));

        folder.syncview(&format!("{infer} -o whole-infer"));
        assert_same(&folder, "out/infer", "whole-infer", infer);
        folder.syncview(&format!("{tensors} -o whole-tensors"));
        assert_same(&folder, "out/tensors", "whole-tensors", tensors);
    }
}
