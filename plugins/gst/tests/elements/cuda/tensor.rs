//! `synctensor` and `syncinfer`.

use gst::prelude::*;

use super::{
    CUDA_CAPS, FRAMES, NV12_BYTES, Outcome, SINK, cameras, cuda_inputs, host_inputs, with_cuda,
};
use crate::driver::{DESCRIPTION_BYTES, Traffic, assert_close, driver_log};
use crate::infer::ModelFile;
use crate::support::{TestPipeline, wait_until};
use crate::tools;

/// The second input is late, so the first set lacks it and the last holds a frame of the first.
const OPTIONS: &str = "name=e size=20x12 dtype=u8 sink_1::ts-offset=40000000";
const SETS: usize = FRAMES + 1;
const BATCH_BYTES: usize = 2 * 3 * 20 * 12;

/// What `cudaupload` sends for NV12, and the kernel's list of cameras for each set.
const BYTES_TO_DEVICE: usize = 2 * FRAMES * NV12_BYTES + SETS * 2 * DESCRIPTION_BYTES;

/// Gives its batch.
const IDENTITY: &str = "(uint8[n,3,12,20] x) => (uint8[n,3,12,20] y) { y = Identity(x) }";

fn synctensor(options: &str, inputs: &str) -> TestPipeline {
    TestPipeline::launch(&format!("synctensor {OPTIONS} {options} ! {SINK} {inputs}"))
}

fn batches(options: &str, inputs: &str) -> Outcome {
    Outcome::of_pipeline(&synctensor(options, inputs))
}

fn syncinfer(model: &ModelFile, options: &str, inputs: &str) -> TestPipeline {
    let path = model.path();
    let element = format!("syncinfer {OPTIONS} model={}", path.display());
    TestPipeline::launch(&format!("{element} {options} ! {SINK} {inputs}"))
}

/// Has `change` see each buffer that the first uploader gives.
fn change_uploads(pipeline: &TestPipeline, change: fn(&mut gst::Buffer)) {
    let pad = pipeline.element("upload_0").static_pad("src").unwrap();
    pad.add_probe(gst::PadProbeType::BUFFER, move |_, info| {
        change(info.buffer_mut().unwrap());
        gst::PadProbeReturn::Ok
    });
}

#[test]
fn cuda_frames_are_batched_where_they_lie_on_the_chosen_device() {
    with_cuda(&[], || {
        let on_host = batches("", &host_inputs("NV12"));
        let pipeline = synctensor("device=1", &cuda_inputs("NV12", ""));
        // GStreamer has opened every device, to load its plugin.
        driver_log();

        let on_device = Outcome::of_pipeline(&pipeline);
        assert_close(&on_device.bytes, &on_host.bytes);
        let expected = Traffic {
            to_device: BYTES_TO_DEVICE,
            to_host: SETS * BATCH_BYTES,
        };
        assert_eq!(on_device.traffic(), expected);
        assert_eq!(on_device.warnings, [""; 0]);
        assert_eq!(on_device.count("new context"), 0);
        assert_eq!(on_device.count("open 0"), 0);
    });
}

#[test]
fn every_format_and_back_end_gives_the_same_batches() {
    with_cuda(&[], || {
        for format in [
            "I420",
            "YV12",
            "P010_10LE",
            "Y444",
            "YUY2",
            "BGRA",
            "RGB",
            "GBR",
        ] {
            let expected = batches("", &host_inputs(format));
            let on_device = batches("", &cuda_inputs(format, ""));
            assert_close(&on_device.bytes, &expected.bytes);
            assert_eq!(on_device.traffic().to_host, SETS * BATCH_BYTES, "{format}");
        }

        let expected = batches("", &host_inputs("NV12"));
        let uploaded = batches("backend=cuda", &host_inputs("NV12"));
        assert_close(&uploaded.bytes, &expected.bytes);
        assert_eq!(uploaded.count("launch batch"), SETS);

        let fetched = batches("backend=cpu", &cuda_inputs("NV12", ""));
        assert!(fetched.bytes == expected.bytes);
        assert_eq!(fetched.count("launch batch"), 0);
    });
}

#[test]
fn frames_of_another_device_or_context_are_copied_with_one_warning() {
    with_cuda(&[], || {
        let expected = batches("", &host_inputs("NV12"));
        let elsewhere = batches("", &cuda_inputs("NV12", "cuda-device-id=1"));
        elsewhere.assert_fell_back_once("set device=1");
        assert_close(&elsewhere.bytes, &expected.bytes);

        // Uploaders whose queries go unanswered make a context of their own.
        let pipeline = synctensor("", &cuda_inputs("NV12", ""));
        for name in ["upload_0", "upload_1"] {
            let pad = pipeline.element(name).static_pad("src").unwrap();
            pad.add_probe(gst::PadProbeType::QUERY_DOWNSTREAM, |_, info| {
                match info.query().unwrap().type_() {
                    gst::QueryType::Context => gst::PadProbeReturn::Drop,
                    _ => gst::PadProbeReturn::Ok,
                }
            });
        }
        let foreign = Outcome::of_pipeline(&pipeline);
        foreign.assert_fell_back_once("primary context");
        assert_close(&foreign.bytes, &expected.bytes);
    });
}

#[test]
fn a_copy_that_upstream_has_only_queued_is_waited_for() {
    with_cuda(&[], || {
        // With one input, no upload comes after the last copy to wait for it in our place.
        let [camera, _] = cameras("format=NV12");
        let batcher = format!("synctensor dtype=u8 ! {SINK}");
        let expected = Outcome::of(&format!("{camera} ! {batcher}"));

        let upload = format!("cudaupload name=upload_0 ! {CUDA_CAPS}");
        let pipeline = TestPipeline::launch(&format!("{camera} ! {upload} ! {batcher}"));
        change_uploads(&pipeline, |buffer| *buffer = buffer.copy_deep().unwrap());
        let copied = Outcome::of_pipeline(&pipeline);
        assert_eq!(copied.count("cost: copy"), FRAMES);
        assert_close(&copied.bytes, &expected.bytes);
    });
}

#[test]
fn a_wrong_device_and_a_short_buffer_are_errors() {
    with_cuda(&[], || {
        let inputs = cuda_inputs("NV12", "");
        let error = synctensor("device=2", &inputs).play().unwrap_err();
        assert!(error.contains("no CUDA device 2"), "{error}");

        let pipeline = synctensor("", &inputs);
        change_uploads(&pipeline, |buffer| buffer.make_mut().set_size(NV12_BYTES));
        let error = pipeline.play().unwrap_err();
        assert!(error.contains("sink_0: plane 0 does not fit"), "{error}");
    });
}

#[test]
fn cuda_frames_reach_a_model_on_the_chosen_device_without_crossing_the_bus() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = tools::stand_in_runtime(folder.path());
    with_cuda(&[("ORT_DYLIB_PATH", &runtime)], || {
        let expected = batches("", &host_inputs("NV12"));
        let model = ModelFile::new(IDENTITY);
        let pipeline = syncinfer(&model, "device=1", &cuda_inputs("NV12", ""));
        let outcome = Outcome::of_pipeline(&pipeline);
        assert_close(&outcome.bytes, &expected.bytes);
        assert_eq!(outcome.count("provider device=1"), 1);

        // The model is tried on one blank set when it is loaded.
        let expected = Traffic {
            to_device: BYTES_TO_DEVICE + 2 * DESCRIPTION_BYTES,
            to_host: 0,
        };
        assert_eq!(outcome.traffic(), expected);
    });
}

#[test]
fn later_sets_are_batched_while_the_models_thread_is_busy() {
    with_cuda(&[], || {
        let expected = batches("", &host_inputs("NV12"));
        let model = ModelFile::new(IDENTITY);
        let pipeline = syncinfer(&model, "", &cuda_inputs("NV12", ""));

        // The sink holds the model's thread with the first set. One more is queued, and one waits.
        pipeline.set_state(gst::State::Paused);
        let log_path = std::env::var_os("STAND_IN_LOG").unwrap();
        let launches = || {
            let log = std::fs::read_to_string(&log_path).unwrap();
            log.matches("launch batch").count()
        };
        assert!(wait_until(|| launches() >= 3));
        assert_eq!(launches(), 3);

        assert_close(&Outcome::of_pipeline(&pipeline).bytes, &expected.bytes);
    });
}

#[test]
fn a_fault_of_the_device_is_an_error_that_follows_the_sets_before_it() {
    with_cuda(&[("STAND_IN_FAIL", "cuLaunchKernel:3=700")], || {
        let model = ModelFile::new(IDENTITY);
        let pipeline = syncinfer(&model, "backend=cuda", &host_inputs("NV12"));
        let error = pipeline.play().unwrap_err();
        assert!(error.contains("only a new process recovers"), "{error}");
        assert_eq!(pipeline.pull_samples(0).len(), 2);
    });
}
