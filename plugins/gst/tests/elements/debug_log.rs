//! What `GST_DEBUG=sync*:5` shows.

use std::sync::{Arc, Mutex};

use crate::installed::Installation;
use crate::live::{LiveInputs, reach_deadline};
use crate::support::{self, Subject, TestPipeline, endless_source, source};

/// The lines of one category in a debug log, where the category is a word of its own.
fn lines_of<'a>(log: &'a str, category: &str) -> Vec<&'a str> {
    let is_in_category = |line: &&str| line.split_whitespace().any(|word| word == category);
    log.lines().filter(is_in_category).collect()
}

#[track_caller]
fn assert_logged(log: &str, category: &str, text: &str) {
    let is_logged = lines_of(log, category)
        .iter()
        .any(|line| line.contains(text));
    assert!(is_logged, "{category} did not log {text:?}:\n{log}");
}

#[test]
fn each_element_and_the_library_log_to_their_own_category() {
    let camera = "videotestsrc num-buffers=2 ! video/x-raw,width=32,height=32,framerate=25/1";
    let launch = format!(
        "gst-launch-1.0 \
         {camera} ! synccompositor backend=cpu ! fakesink \
         {camera} ! synctensor dtype=u8 ! fakesink \
         {camera} ! syncinfer model=resnet18.onnx ! fakesink"
    );
    let installation = Installation::new();

    let log = installation.run_pipeline(&format!("GST_DEBUG='sync*:5' {launch}"));
    assert_logged(&log, "synccompositor", "drawing on the cpu");
    assert_logged(&log, "synccompositor", "output caps video/x-raw");
    assert_logged(&log, "syncalign", "making 25 sets a second, match display");
    assert_logged(&log, "synctensor", "output caps other/tensors");
    assert_logged(&log, "syncinfer", "running on CPUExecutionProvider");
    // Without a CUDA device, the library says why it uses the CPU.
    assert_logged(&log, "syncview", "CPU");
    assert!(
        !log.contains("sink_0 fresh"),
        "level 5 shows every set:\n{log}"
    );

    let log = installation.run_pipeline(&format!("GST_DEBUG='sync*:6' {launch}"));
    assert_logged(&log, "synccompositor", "sink_0 fresh #1");
    assert_logged(&log, "syncalign", "sink_0 fresh #1");

    let log = installation.run_pipeline(&launch);
    assert_eq!(lines_of(&log, "syncview"), [""; 0]);
}

/// Collects this process's debug log from now on, for decisions that `gst-launch-1.0` cannot cause.
fn capture_log() -> Arc<Mutex<String>> {
    support::init();
    let log = Arc::new(Mutex::new(String::new()));
    let writer = log.clone();
    gst::log::remove_default_log_function();
    gst::log::add_log_function(
        move |category, _level, _file, _function, _line, object, message| {
            let object = object.map(ToString::to_string).unwrap_or_default();
            let line = format!("{} {object} {}\n", category.name(), message.get().unwrap());
            writer.lock().unwrap().push_str(&line);
        },
    );
    gst::log::set_threshold_for_name("sync*", gst::DebugLevel::Debug);
    log
}

#[test]
fn seeks_flushes_timeouts_and_drops_are_logged() {
    let log = capture_log();

    for subject in [Subject::CpuCompositor, Subject::Align] {
        let pipeline = TestPipeline::with_two_inputs(subject, "", [0, 1].map(endless_source));
        pipeline.set_state(gst::State::Paused);
        pipeline.seek(1.0, 2000..2400);

        // The second input never delivers, so the first set waits for one frame and times out.
        let mut inputs = LiveInputs::new(subject, "");
        crate::live::push_frame(&mut inputs.first, 0);
        reach_deadline(&inputs.first, support::FRAME_MILLIS);
        inputs.first.pull().unwrap();
    }

    let sources = [source(0, 20), source(1, 20)];
    let pipeline = TestPipeline::with_two_inputs(Subject::CpuCompositor, "", sources);
    pipeline.set_state(gst::State::Paused);
    crate::flow::report_lateness(&pipeline);
    pipeline.play().unwrap();

    let log = log.lock().unwrap().clone();
    for category in ["synccompositor", "syncalign"] {
        assert_logged(
            &log,
            category,
            "seeking from 0:00:02.000000000 to 0:00:02.400000000",
        );
        assert_logged(&log, category, "sink_1 flush stops");
        assert_logged(&log, category, "sink_1 timeout");
    }
    assert_logged(&log, "synccompositor", "dropping set 1,");
}

#[test]
fn a_program_that_links_the_plugin_can_still_set_its_own_logger() {
    struct Silent;

    impl log::Log for Silent {
        fn enabled(&self, _metadata: &log::Metadata<'_>) -> bool {
            false
        }

        fn log(&self, _record: &log::Record<'_>) {}

        fn flush(&self) {}
    }

    support::init();
    assert!(log::set_logger(&Silent).is_ok());
}
