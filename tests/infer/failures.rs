//! Models that do not fit, sets that fail, and a runtime that is not there.

use std::path::PathBuf;
use std::process::Command;

use crate::cameras;
use crate::support::{Folder, MEANS, SYNCVIEW, tools};

/// The program's exit statuses.
const FAILURE: i32 = 1;
const USAGE: i32 = 2;
const SOME_SETS_FAILED: i32 = 3;

/// Runs a command that must end with this status, and gives what it printed on stderr.
#[track_caller]
pub fn stderr_with_status(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{command:?}: {stderr}");
    stderr
}

/// The cameras, a table `imu.csv` of two numbers a row, and `m.onnx` with this graph.
fn folder_with_graph(graph: &str) -> Folder {
    let folder = cameras();
    folder.write("imu.csv", "time_s,x,y\n0,1,2\n0.5,3,4\n");
    tools::model(&folder.path("m.onnx"), graph);
    folder
}

/// The same with a model that takes these inputs, and gives the shape of the one named `x`.
fn model_taking(inputs: &str) -> Folder {
    folder_with_graph(&format!("({inputs}) => (int64[r] y) {{ y = Shape(x) }}"))
}

/// Checks the status and the message of running the model on `a.mkv`, with more arguments.
#[track_caller]
fn assert_fails(folder: &Folder, arguments: &str, status: i32, message: &str) {
    let files_before = folder.names();
    let arguments = format!("infer a.mkv --model m.onnx -o out.jsonl {arguments}");

    let stderr = stderr_with_status(&mut folder.command(SYNCVIEW, &arguments), status);

    assert!(stderr.lines().last().unwrap().contains(message), "{stderr}");
    let names_runtimes_source = stderr.contains(".h:") || stderr.contains(".cc:");
    assert!(!names_runtimes_source, "{stderr}");
    assert_eq!(folder.names(), files_before, "{arguments} leaves files");
}

#[test]
fn batches_that_do_not_fit_say_what_was_asked_for_and_what_was_there() {
    let folder = model_taking("float[n,3,8,8] x");
    let message = "m.onnx: it takes \"x\" float32 [?, 3, 8, 8], but the cameras give float32 \
                   [1, 3, 7, 9]";
    assert_fails(&folder, "--size 9x7", FAILURE, message);
    let message = "the cameras give uint8 [1, 3, 8, 8]";
    assert_fails(&folder, "--dtype u8", FAILURE, message);

    let four_views = model_taking("float[1,4,3,8,8] x");
    let message = "[1, 4, 3, 8, 8], but the cameras give float32 [1, 2, 3, 8, 8]";
    assert_fails(&four_views, "b.mkv", FAILURE, message);
}

#[test]
fn a_model_that_cannot_take_pictures_says_why() {
    let flat = model_taking("float[n,784] x");
    let message = "videos need an input of [batch, 3, height, width] or [batch, height, width, 3], \
                   or of one channel, but it takes \"x\" float32 [?, 784]";
    assert_fails(&flat, "", FAILURE, message);

    let integers = model_taking("int64[n,3,8,8] x");
    let message = "pictures can only be float32, float16, uint8, int8 or uint16";
    assert_fails(&integers, "", FAILURE, message);

    let huge = model_taking("float[1000000,3,999,999] x");
    assert_fails(&huge, "", USAGE, "past the limit");
}

#[test]
fn a_clip_that_does_not_fit_names_the_option_that_cures_it() {
    for clip in ["float[1,8,3,6,6] x", "float[1,3,8,6,6] x"] {
        let folder = model_taking(clip);
        assert_fails(&folder, "", FAILURE, "--steps 0=");
        assert_fails(&folder, "--steps 0=0..4", FAILURE, "--steps 0=");
    }
    let folder = model_taking("float[n,3,3,6,6] x");
    assert_fails(&folder, "--steps 0=0..3", FAILURE, "--clip-order");
    let message = "but not their steps; give each as many with --steps 1=";
    assert_fails(&folder, "b.mkv --steps 0=0..3", FAILURE, message);
    assert_fails(&folder, "--steps 3=0..3", USAGE, "no input 3");
    assert_fails(&folder, "imu.csv --size 1=8x8", USAGE, "is no video");

    let any_clip = model_taking("float[n,t,3,999,999] x");
    assert_fails(&any_clip, "--steps 0=-9999,0", USAGE, "past the limit");
}

#[test]
fn constants_and_outputs_that_do_not_fit_are_refused() {
    let folder = model_taking("float[n,3,8,8] x, float[n,3,3] k");
    assert_fails(&folder, "--constant k=1,2", FAILURE, "its constant is");
    assert_fails(&folder, "--constant k=none.npy", FAILURE, "no such file");
    assert_fails(&folder, "--constant z=1", USAGE, r#"no input named "z""#);
    assert_fails(&folder, "--feed-back y=k", FAILURE, "cannot be fed back");
    assert_fails(&folder, "--feed-back y=k --resume", USAGE, "all before it");
    let message = r#"no output named "z""#;
    assert_fails(&folder, "--constant k=1 --keep z", USAGE, message);
    let message = "cannot take 2 sets at once: its output";
    assert_fails(&folder, "--constant k=1 --batch-sets 2", FAILURE, message);
}

#[test]
fn a_binding_must_name_inputs_that_are_there() {
    let folder = model_taking("float[n,3,8,8] x");

    let message = r#"no input named "z"; its inputs are "x" float32"#;
    assert_fails(&folder, "--bind 0=z", USAGE, message);
    assert_fails(&folder, "--bind 4=x", USAGE, "no input 4");
}

#[test]
fn a_table_that_is_absent_or_too_short_names_the_flag_that_cures_it() {
    let needs_gps = model_taking("float[n,3,8,8] x, float[n,6] gps");
    let message = "nothing feeds its input \"gps\" float32 [?, 6]; add a table or video of that \
                   name, or bind one with --bind N=NAME";
    assert_fails(&needs_gps, "", FAILURE, message);

    let needs_eight_rows = model_taking("float[n,3,8,8] x, float[1,8,2] imu");
    let message = "[1, 8, 2], but input 1 (imu) gives float32 [1, 1, 2]; check its numeric \
                   columns, or take several rows with --sample 1=window:K";
    assert_fails(&needs_eight_rows, "imu.csv", FAILURE, message);
}

#[test]
fn results_that_the_model_cannot_give_are_refused() {
    let folder = model_taking("float[n,3,8,8] x");

    let message = "detections need [cameras, 4 + classes, anchors]";
    assert_fails(&folder, "--draw out.png", FAILURE, message);
    let message = "classes need an output of [1, classes], but the model gives y [4]";
    assert_fails(&folder, "--top 3", FAILURE, message);
    let message = "one kind of results";
    assert_fails(&folder, "--top 3 --threshold 0.2", USAGE, message);
}

#[test]
fn a_file_that_cannot_be_used_is_named() {
    let folder = model_taking("float[n,3,8,8] x");

    for (arguments, message) in [
        ("--class-names none.txt", "none.txt: cannot be read"),
        ("--model a.mkv", "a.mkv: not an ONNX model"),
        ("--model none.onnx", "none.onnx: no such file"),
        ("-y -o m.onnx", "is also an input"),
    ] {
        assert_fails(&folder, arguments, FAILURE, message);
    }
}

#[test]
fn a_model_that_fails_on_every_set_is_an_error() {
    // It claims to take any size, but needs exactly 77 numbers.
    let folder = folder_with_graph(
        "(float[n,3,h,w] x) => (float[1,77] y) {
            shape = Constant<value=int64[2] {1, 77}>()
            y = Reshape(x, shape)
        }",
    );

    let message = r#"every set fails (3 tried): the model failed on "x" [1, 3, 12, 16]"#;
    assert_fails(&folder, "", FAILURE, message);
}

#[test]
fn a_set_that_the_model_fails_on_is_recorded_and_the_run_goes_on() {
    let folder = Folder::new();
    folder.levels(0..12, "a.mkv");
    // It looks its level up in a table twice. For 0, 5 and 6, the first gives an index that is out
    // of range for the second.
    let graph = "(uint8[n,3,2,2] x) => (int64[n] level) {
        highest = ReduceMax<axes=[1,2,3], keepdims=0>(x)
        first_index = Cast<to=7>(highest)
        table = Constant<value=int64[12] {99, 1, 2, 3, 4, 99, 99, 7, 8, 9, 10, 11}>()
        second_index = Gather(table, first_index)
        level = Gather(table, second_index)
    }";
    tools::model(&folder.path("m.onnx"), graph);

    let mut infer = folder.command(SYNCVIEW, "infer a.mkv --model m.onnx -o out.jsonl");
    let stderr = stderr_with_status(&mut infer, SOME_SETS_FAILED);

    assert!(stderr.ends_with("3 sets failed: 0, 5-6\n"), "{stderr}");
    let unless_failed = |level| (![0, 5, 6].contains(&level)).then_some(level);
    let expected: Vec<_> = (0..12).map(unless_failed).collect();
    assert_eq!(folder.means("out.jsonl"), expected);

    let line = &folder.lines("out.jsonl")[5];
    assert_eq!(line["set"], 5);
    let error = line["error"].as_str().unwrap();
    assert!(error.contains("out of data bounds"), "{line}");
}

/// The library of ONNX Runtime that the program finds by itself.
fn usual_runtime(folder: &Folder) -> PathBuf {
    let report = folder.syncview("doctor");
    let mut lines = report.lines();
    let path = lines.find_map(|line| line.strip_prefix("ONNX Runtime"));
    path.unwrap().trim().into()
}

#[test]
fn the_runtime_is_found_among_pythons_packages() {
    let folder = folder_with_graph(MEANS);

    // This is an environment as `pip install onnxruntime` leaves it, with only a versioned name for
    // the library.
    folder.run("/usr/bin/python3", "-m venv --without-pip env");
    let mut python_versions = std::fs::read_dir(folder.path("env/lib")).unwrap();
    let python_folder = python_versions.next().unwrap().unwrap().path();
    let package = python_folder.join("site-packages/onnxruntime/capi");
    let library = package.join("libonnxruntime.so.1.99.0");
    std::fs::create_dir_all(package).unwrap();
    std::os::unix::fs::symlink(usual_runtime(&folder), &library).unwrap();

    let in_environment = |arguments: &str| {
        let mut command = folder.command(SYNCVIEW, arguments);
        command.env("PATH", folder.path("env/bin"));
        command
    };
    let doctor = in_environment("doctor").output().unwrap();
    let report = String::from_utf8_lossy(&doctor.stdout);
    assert!(report.contains(library.to_str().unwrap()), "{doctor:?}");
    let mut infer = in_environment("infer a.mkv --model m.onnx --discard");
    stderr_with_status(&mut infer, 0);
}

#[test]
fn a_runtime_that_cannot_be_loaded_is_named_with_a_cure() {
    let folder = folder_with_graph(MEANS);

    for not_a_library in ["none.so", "a.mkv"] {
        let mut infer = folder.command(SYNCVIEW, "infer a.mkv --model m.onnx --discard");
        infer.env("ORT_DYLIB_PATH", not_a_library);
        let stderr = stderr_with_status(&mut infer, FAILURE);

        assert!(stderr.contains(not_a_library), "{stderr}");
        assert!(stderr.contains("pip install onnxruntime"), "{stderr}");
    }
}
