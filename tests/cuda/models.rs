//! Models on a device, through the stand-in for ONNX Runtime's CUDA provider in `onnxruntime.c`.

use serde_json::{Value, json};

use crate::programs::Run;
use crate::support::{Folder, MEANS, tools};

const ON_CUDA: &str = "provider CUDAExecutionProvider";
const ON_CPU: &str = "provider CPUExecutionProvider";
/// What the stand-in notes for each input of each run.
const MODEL_INPUT: &str = "model input on device";

/// What the real provider says if cuDNN is there only in part.
const NO_CUDNN: &str = "CUDNN failure 1008: CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED";
/// A message from which it cannot be told whether the model or the provider is at fault.
const UNEXPLAINED: &str = "the node Conv failed";

/// Gives one camera's level, but fails on black: its table has no place -256.
const REFUSES_BLACK: &str = "(uint8[1,3,6,8] x) => (int64[1] level) {
    wide = Cast<to=1>(x)
    brightest = ReduceMax<axes=[1,2,3], keepdims=0>(wide)
    found = Cast<to=7>(brightest)
    sign = Sign(found)
    one = Constant<value=int64[1] {1}>()
    far = Constant<value=int64[1] {256}>()
    is_black = Sub(sign, one)
    place = Mul(is_black, far)
    level = Gather(found, place)
}";

/// A model, and clips whose levels count up from 10 (`a.mkv`), 50 (`b.mkv`) and 90 (`c.mkv`).
struct Job {
    folder: Folder,
    runtime: String,
}

impl Job {
    const SETS: u8 = 12;

    fn new(graph: &str) -> Self {
        let folder = Folder::new();
        for (first, name) in [(10, "a.mkv"), (50, "b.mkv"), (90, "c.mkv")] {
            folder.levels(first..first + Self::SETS, name);
        }
        tools::model(&folder.path("m.onnx"), graph);
        let runtime = tools::stand_in_runtime(&folder.path(""));
        Self { folder, runtime }
    }

    fn infer(&self, words: &str, variables: &[(&str, &str)]) -> Run {
        // It may not be there yet.
        let _ = std::fs::remove_file(self.folder.path("out.jsonl"));
        let words = format!("infer {words} --model m.onnx -o out.jsonl");
        let variables = [variables, &[("ORT_DYLIB_PATH", &self.runtime)]].concat();
        Run::of_syncview(&self.folder, &words, &variables)
    }

    /// Checks that the last run gave the levels of clips that begin with these.
    #[track_caller]
    fn assert_levels(&self, first_levels: &[u8]) {
        let lines = self.folder.lines("out.jsonl");
        let levels_in = |line: &Value| line["results"]["level"]["values"].clone();
        let found: Vec<Value> = lines.iter().map(levels_in).collect();

        let levels_of = |set| json!(Vec::from_iter(first_levels.iter().map(|level| level + set)));
        assert_eq!(found, Vec::from_iter((0..Self::SETS).map(levels_of)));
    }
}

/// The one line in which the stand-in noted the provider's options.
fn provider_options(run: &Run) -> &str {
    let is_options = |line: &&String| line.starts_with("provider ");
    let mut lines: Vec<_> = run.driver_log.iter().filter(is_options).collect();
    lines.dedup();
    assert_eq!(lines.len(), 1, "{lines:?}");
    lines[0]
}

#[test]
fn a_model_reads_each_batch_on_the_device_once_it_is_written() {
    let job = Job::new(MEANS);
    let run = job.infer("a.mkv b.mkv --backend cuda --batch-sets 1", &[]);
    run.expect(0, &[ON_CUDA]);
    job.assert_levels(&[10, 50]);

    let counts = run.call_counts();
    // One is the blank set.
    assert_eq!(counts[MODEL_INPUT], usize::from(Job::SETS) + 1);
    let is_on_host = |call: &&str| call.starts_with("cost: read") || call.ends_with("on host");
    assert_eq!(counts.into_keys().find(is_on_host), None);

    // Nothing waits for the whole stream, on which the next batch may be queued already. Freeing a
    // batch at the end does, and their number depends on how far the threads came to overlap.
    let log = &run.driver_log;
    let first_input = log.iter().position(|call| call == MODEL_INPUT).unwrap();
    let last_input = log.iter().rposition(|call| call == MODEL_INPUT).unwrap();
    let while_running = &log[first_input..last_input];
    let has_stalled = while_running.iter().any(|call| call == "cost: stall");
    assert!(!has_stalled, "{while_running:?}");
}

#[test]
fn sets_share_a_batch_on_the_device() {
    let job = Job::new(MEANS);
    let run = job.infer("a.mkv b.mkv --backend cuda", &[]);
    run.expect(0, &[ON_CUDA, "16 sets at once"]);
    job.assert_levels(&[10, 50]);
    // One is the blank set and three are the trial, which leaves one for all sets.
    assert_eq!(run.call_counts()[MODEL_INPUT], 5);
}

#[test]
fn each_frame_of_a_clip_is_converted_once_and_stays_on_the_device() {
    let first_of_each_clip = "(float[n,3,4,6,8] clip) => (int64[n] level) {
        zero = Constant<value=int64 {0}>()
        x = Gather<axis=2>(clip, zero)";
    let (_, means_of_x) = MEANS.split_once('{').unwrap();
    let job = Job::new(&format!("{first_of_each_clip} {means_of_x}"));
    let words = "a.mkv --steps 0=0,-1,-2,3 --backend cuda --batch-sets 2";
    let short_run = job.infer(&format!("{words} --duration 4f"), &[]);
    let run = job.infer(words, &[]);
    run.expect(0, &[ON_CUDA]);
    job.assert_levels(&[10]);

    let counts = run.call_counts();
    let launches = counts["launch batch"] - short_run.call_counts()["launch batch"];
    assert_eq!(launches, 8);
    assert!(!counts.keys().any(|call| call.starts_with("cost: read")));
}

#[test]
fn cameras_that_take_a_run_each_are_given_aligned() {
    // A picture has 576 bytes, so only every fourth is aligned within the batch.
    let job = Job::new(&MEANS.replace("[n", "[1"));
    let run = job.infer("a.mkv b.mkv c.mkv a.mkv b.mkv --backend cuda", &[]);
    run.expect(0, &[ON_CUDA, "in 5 runs a set"]);
    job.assert_levels(&[10, 50, 90, 10, 50]);
}

#[test]
fn cameras_that_have_an_input_each_are_given_aligned() {
    let joined = "(float[1,3,6,8] a, float[1,3,6,8] b, float[1,3,6,8] c) => (int64[3] level) {
        x = Concat<axis=0>(a, b, c)";
    let (_, means_of_x) = MEANS.split_once('{').unwrap();
    let job = Job::new(&format!("{joined} {means_of_x}"));
    let run = job.infer("a.mkv b.mkv c.mkv --backend cuda", &[]);
    run.expect(0, &[ON_CUDA]);
    job.assert_levels(&[10, 50, 90]);
}

#[test]
fn the_provider_gets_the_device_and_a_stream_and_no_tf32() {
    let job = Job::new(MEANS);
    let run = job.infer("a.mkv --backend cuda --device 1", &[]);
    run.expect(0, &[ON_CUDA]);
    job.assert_levels(&[10]);
    assert!(!run.printed.contains("TF32"), "{}", run.printed);

    let (options, stream) = provider_options(&run).split_once(" stream=").unwrap();
    assert_eq!(options, "provider device=1 use_tf32=0");
    assert_ne!(stream, "0");
}

#[test]
fn a_runtime_that_cannot_turn_tf32_off_is_used_with_a_warning() {
    let job = Job::new(MEANS);
    let old_runtime = ("STAND_IN_NO_TF32", "1");
    let run = job.infer("a.mkv", &[old_runtime, ("NVIDIA_TF32_OVERRIDE", "1")]);
    run.expect(0, &[ON_CUDA, "cannot turn TF32 off"]);
    job.assert_levels(&[10]);

    let run = job.infer("a.mkv", &[old_runtime, ("NVIDIA_TF32_OVERRIDE", "0")]);
    run.expect(0, &[ON_CUDA]);
    assert!(!run.printed.contains("TF32"), "{}", run.printed);
}

#[test]
fn a_provider_that_fails_at_its_first_run_is_replaced_under_auto_and_an_error_under_cuda() {
    let job = Job::new(MEANS);
    for cause in [NO_CUDNN, UNEXPLAINED] {
        let broken = [("STAND_IN_RUN_ERROR", cause)];
        let message = format!("CUDA provider failed at its first run: {cause}; install");

        let run = job.infer("a.mkv", &broken);
        run.expect(0, &["using the CPU", &message, ON_CPU]);
        job.assert_levels(&[10]);

        let run = job.infer("a.mkv --backend cuda", &broken);
        run.expect(1, &[&message]);
        assert_eq!(run.call_counts()[MODEL_INPUT], 1);
        assert!(!job.folder.path("out.jsonl").exists());
    }
}

#[test]
fn a_model_that_fails_on_a_blank_set_anywhere_keeps_its_gpu() {
    let job = Job::new(REFUSES_BLACK);
    job.folder.levels(0..2, "black.mkv");
    let run = job.infer("black.mkv --backend cpu", &[]);
    run.expect(3, &["1 set failed"]);

    for backend in ["auto", "cuda"] {
        let run = job.infer(&format!("a.mkv --backend {backend}"), &[]);
        run.expect(0, &[ON_CUDA]);
        job.assert_levels(&[10]);
    }

    // That does not hide a fault that can only be the installation's.
    let run = job.infer("a.mkv", &[("STAND_IN_RUN_ERROR", NO_CUDNN)]);
    run.expect(0, &[NO_CUDNN, ON_CPU]);
    job.assert_levels(&[10]);
}
