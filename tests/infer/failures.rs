//! Models that do not fit, sets that fail, and a runtime that is not there.

use std::process::Command;

use crate::cameras;
use crate::support::{Folder, MEANS, SYNCVIEW, tools};

fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8_lossy(&output.stderr).into_owned(),
    )
}

#[test]
fn what_does_not_fit_says_what_was_asked_for_and_what_was_there() {
    let folder = cameras();
    folder.write("imu.csv", "time_s,x,y\n0,1,2\n0.5,3,4\n");
    let taking = |inputs: &str| format!("({inputs}) => (int64[r] y) {{ y = Shape(x) }}");
    let picky = "(float[n,3,h,w] x) => (float[1,77] y) { s = Constant<value=int64[2] {1, 77}>() y = Reshape(x, s) }";
    let usual = taking("float[n,3,8,8] x");
    for (graph, words, status, expected) in [
        (
            usual.clone(),
            "--size 9x7",
            1,
            r#"takes "x" float32 [?, 3, 8, 8], but the cameras give float32 [1, 3, 7, 9]"#,
        ),
        (
            usual.clone(),
            "--dtype u8",
            1,
            "the cameras give uint8 [1, 3, 8, 8]",
        ),
        (
            usual.clone(),
            "--bind 0=z",
            2,
            r#"no input named "z"; its inputs are "x" float32"#,
        ),
        (usual.clone(), "--bind 4=x", 2, "no input 4"),
        (
            usual.clone(),
            "--draw out.png",
            1,
            "detections need [cameras, 4 + classes, anchors]",
        ),
        (
            usual.clone(),
            "--top 3",
            1,
            "classes need an output of [1, classes], but the model gives y [4]",
        ),
        (
            usual.clone(),
            "--top 3 --threshold 0.2",
            2,
            "one kind of results",
        ),
        (
            usual.clone(),
            "--class-names none.txt",
            1,
            "none.txt: cannot be read",
        ),
        (
            usual.clone(),
            "--model a.mkv",
            1,
            "a.mkv: not an ONNX model",
        ),
        (
            usual.clone(),
            "--model none.onnx",
            1,
            "none.onnx: no such file",
        ),
        (usual, "-y -o m.onnx", 1, "is also an input"),
        (
            taking("float[1,4,3,8,8] x"),
            "b.mkv",
            1,
            "[1, 4, 3, 8, 8], but the cameras give float32 [1, 2, 3, 8, 8]",
        ),
        (
            taking("float[n,1,28,28] x"),
            "",
            1,
            r#"videos need an input of [batch, 3, height, width] or [batch, height, width, 3], but it takes "x" float32 [?, 1, 28, 28]"#,
        ),
        (
            taking("int64[n,3,8,8] x"),
            "",
            1,
            "pictures can only be float32, float16 or uint8",
        ),
        (
            taking("float[1000000,3,999,999] x"),
            "",
            2,
            "past the limit",
        ),
        (
            taking("float[n,3,8,8] x, float[n,6] gps"),
            "",
            1,
            r#"nothing feeds its input "gps" float32 [?, 6]"#,
        ),
        (
            taking("float[n,3,8,8] x, float[1,8,2] imu"),
            "imu.csv",
            1,
            "[1, 8, 2], but input 1 (imu) gives float32 [1, 1, 2]",
        ),
        (
            picky.to_owned(),
            "",
            1,
            r#"every set fails (3 tried): the model failed on "x" [1, 3, 12, 16]"#,
        ),
    ] {
        tools::model(&folder.path("m.onnx"), &graph);
        let (got, report) = outcome(&mut folder.command(
            SYNCVIEW,
            &format!("infer a.mkv --model m.onnx -o out.jsonl {words}"),
        ));
        assert!(
            got == status && report.lines().last().unwrap().contains(expected),
            "{words}: {got}: {report}"
        );
        assert!(
            !report.contains(".h:") && !report.contains(".cc:"),
            "{report}"
        );
        assert_eq!(
            folder.names(),
            ["a.mkv", "b.mkv", "c.mkv", "imu.csv", "m.onnx"]
        );
    }
}

#[test]
fn a_set_that_the_model_fails_on_is_recorded_and_the_run_goes_on() {
    let folder = Folder::new();
    folder.levels(0..12, "a.mkv");
    // It looks its level up in a table, by way of an index that is out of range for 0, 5 and 6.
    let graph = "(uint8[n,3,2,2] x) => (int64[n] level) {
        m = ReduceMax<axes=[1,2,3], keepdims=0>(x) i = Cast<to=7>(m)
        places = Constant<value=int64[12] {99, 1, 2, 3, 4, 99, 99, 7, 8, 9, 10, 11}>() j = Gather(places, i) level = Gather(places, j) }";
    tools::model(&folder.path("m.onnx"), graph);
    let (status, report) =
        outcome(&mut folder.command(SYNCVIEW, "infer a.mkv --model m.onnx -o out.jsonl"));
    assert!(
        status == 3 && report.ends_with("3 sets failed: 0, 5-6\n"),
        "{report}"
    );
    assert_eq!(
        folder.means("out.jsonl"),
        (0..12)
            .map(|n| (![0, 5, 6].contains(&n)).then_some(n))
            .collect::<Vec<_>>()
    );
    let line = &folder.lines("out.jsonl")[5];
    assert!(
        line["set"] == 5
            && line["error"]
                .as_str()
                .unwrap()
                .contains("out of data bounds"),
        "{line}"
    );
}

#[test]
fn the_runtime_is_found_among_pythons_packages_and_its_absence_has_a_cure() {
    let folder = cameras();
    tools::model(&folder.path("m.onnx"), MEANS);
    let own = folder
        .syncview("doctor")
        .lines()
        .find_map(|line| Some(line.strip_prefix("ONNX Runtime")?.trim().to_owned()));
    let own = std::path::PathBuf::from(own.unwrap());

    // An environment as `pip install onnxruntime` leaves it, with only a versioned name for the library.
    folder.run("/usr/bin/python3", "-m venv --without-pip env");
    let lib = std::fs::read_dir(folder.path("env/lib"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let wheel = lib.join("site-packages/onnxruntime/capi/libonnxruntime.so.1.99.0");
    std::fs::create_dir_all(wheel.parent().unwrap())
        .and_then(|()| std::os::unix::fs::symlink(own, &wheel))
        .unwrap();
    let doctor = folder
        .command(SYNCVIEW, "doctor")
        .env("PATH", folder.path("env/bin"))
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&doctor.stdout).contains(wheel.to_str().unwrap()),
        "{doctor:?}"
    );

    let infer = || folder.command(SYNCVIEW, "infer a.mkv --model m.onnx --discard");
    assert_eq!(outcome(infer().env("PATH", folder.path("env/bin"))).0, 0);
    for wrong in ["none.so", "a.mkv"] {
        let (status, report) = outcome(infer().env("ORT_DYLIB_PATH", wrong));
        assert!(
            status == 1 && report.contains(wrong) && report.contains("pip install onnxruntime"),
            "{report}"
        );
    }
}
