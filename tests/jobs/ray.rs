//! The launcher, on a real local Ray.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Folder, H264, SYNCVIEW, tools};
use crate::{COPIES, assert_same, outcome};

/// Runs the program. The first time that shard 1 of `infer` has made progress, it kills Ray's worker, which is its parent.
const SABOTEUR: &str = r#"#!/bin/sh
echo "$*" >>calls
if [ "$1 $2" = "infer --shard=1/2" ] && mkdir killed 2>/dev/null; then
    (until [ -e "$5.job.json" ]; do sleep 0.01; done; cp "$5.job.json" killed/record; kill -9 $PPID) &
fi
exec "$PROGRAM" "$@"
"#;

#[test]
fn a_manifest_is_sharded_resumed_after_a_worker_dies_and_merged() {
    let folder = Folder::new();
    folder.clip(0..4000, "30", &format!("{H264} -g 30 a.mp4"));
    tools::model(&folder.path("m.onnx"), COPIES);
    folder.write("saboteur", SABOTEUR);
    std::fs::set_permissions(
        folder.path("saboteur"),
        std::fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let jobs = [
        "infer a.mp4 --model m.onnx",
        "tensors a.mp4 --size 8x8 --duration 2",
        "sets a.mp4 --fps never",
    ];
    let line = |words: &str| {
        let arguments: Vec<_> = words.split(' ').collect();
        format!(
            "{}\n",
            serde_json::json!({ "output": format!("out/{}", arguments[0]), "arguments": arguments })
        )
    };
    folder.write("manifest.jsonl", jobs.map(line).concat());
    std::fs::create_dir_all(folder.path("out/tensors")).unwrap();
    let launch = |manifest: &str| {
        let launcher = tools::source("python/syncview_ray.py");
        let words = format!(
            "{} {manifest} --shards 2 --cpus 1 --syncview {}",
            launcher.display(),
            folder.path("saboteur").display()
        );
        let mut command = folder.command(tools::venv("python").to_str().unwrap(), &words);
        outcome(
            command
                .env("PROGRAM", SYNCVIEW)
                .env("RAY_TMPDIR", folder.path(""))
                .env_remove("RAY_ADDRESS"),
        )
    };

    let (status, report) = launch("manifest.jsonl");
    assert!(
        status == 2 && report.contains("out/sets: syncview: invalid value 'never'"),
        "{report}"
    );
    assert!(
        folder.text("killed/record").contains("\"running\""),
        "the worker was not killed midway"
    );
    assert_eq!(folder.text("calls").matches("infer --shard=1/2").count(), 2);
    for (words, name) in jobs.iter().zip(["infer", "tensors"]) {
        folder.syncview(&format!("{words} -o whole-{name}"));
        assert_same(
            &folder,
            &format!("out/{name}"),
            &format!("whole-{name}"),
            words,
        );
    }

    folder.write(
        "bad.jsonl",
        line(jobs[0]) + r#"{"output": "x", "arguments": "sets a.mp4"}"#,
    );
    assert!(
        launch("bad.jsonl")
            .1
            .contains("bad.jsonl:2: a line must have")
    );
}
