//! `synccompositor`.

use gst::prelude::*;

use super::{CUDA_CAPS, FRAMES, NV12_BYTES, Outcome, SINK, cuda_inputs, host_inputs, with_cuda};
use crate::driver::{Traffic, as_adapter, assert_close};
use crate::support::TestPipeline;

const DOWNLOAD: &str = "cudadownload ! video/x-raw";

/// The two inputs side by side, sent to `output` and then to a sink.
fn row(options: &str, inputs: &str, output: &str) -> TestPipeline {
    let element = format!("synccompositor name=e layout=row labels=true {options}");
    TestPipeline::launch(&format!("{element} ! {output} ! {SINK} {inputs}"))
}

fn play_row(options: &str, inputs: &str, output: &str) -> Outcome {
    Outcome::of_pipeline(&row(options, inputs, output))
}

fn output_caps(pipeline: &TestPipeline) -> gst::Caps {
    let pad = pipeline.element("e").static_pad("src").unwrap();
    pad.current_caps().unwrap()
}

fn gives_cuda_memory(pipeline: &TestPipeline) -> bool {
    output_caps(pipeline).to_string().starts_with(CUDA_CAPS)
}

#[test]
fn only_the_upload_and_the_download_cross_the_bus() {
    with_cuda(&[("STAND_IN_UUID", &as_adapter(1))], || {
        let expected = play_row("backend=gpu", &host_inputs("NV12"), "identity");
        for backend in ["auto", "gpu"] {
            let options = format!("backend={backend} device=1");
            let pipeline = row(&options, &cuda_inputs("NV12", ""), DOWNLOAD);
            let outcome = Outcome::of_pipeline(&pipeline);
            assert!(outcome.bytes == expected.bytes, "{backend}");
            assert!(gives_cuda_memory(&pipeline));
            let drawn_by: String = pipeline.stats().get("backend").unwrap();
            assert!(drawn_by.starts_with("gpu"), "{drawn_by}");

            let each_way = 2 * FRAMES * NV12_BYTES;
            let traffic = Traffic {
                to_device: each_way,
                to_host: each_way,
            };
            assert_eq!(outcome.traffic(), traffic);
            assert_eq!(outcome.warnings, [""; 0]);
        }
    });
}

#[test]
fn the_picture_is_the_same_where_the_shaders_cannot_reach_the_frames() {
    with_cuda(&[], || {
        let expected = play_row("backend=cpu", &host_inputs("NV12"), "identity");
        // No adapter is the frames' card.
        let copied = play_row("", &cuda_inputs("NV12", ""), DOWNLOAD);
        assert!(copied.bytes == expected.bytes);

        let elsewhere = play_row("", &cuda_inputs("NV12", "cuda-device-id=1"), DOWNLOAD);
        elsewhere.assert_fell_back_once("set device=1");
        assert!(elsewhere.bytes == expected.bytes);

        let by_shaders = play_row("backend=gpu", &cuda_inputs("NV12", ""), DOWNLOAD);
        let expected = play_row("backend=gpu", &host_inputs("NV12"), "identity");
        assert_close(&by_shaders.bytes, &expected.bytes);
    });
}

#[test]
fn cuda_memory_is_given_only_where_downstream_names_it() {
    with_cuda(&[], || {
        let on_host = host_inputs("NV12");
        let on_device = cuda_inputs("NV12", "");
        let demands_cuda = format!("{CUDA_CAPS} ! {DOWNLOAD}");
        let expected = play_row("", &on_host, "identity");
        for (options, inputs, output, is_cuda) in [
            ("", &on_host, DOWNLOAD, false),
            ("", &on_host, &demands_cuda, true),
            ("", &on_device, "identity", false),
            ("", &on_device, "videoconvert", false),
            ("", &on_device, DOWNLOAD, true),
            ("backend=cpu", &on_device, DOWNLOAD, false),
        ] {
            let pipeline = row(options, inputs, output);
            let outcome = Outcome::of_pipeline(&pipeline);
            assert_eq!(gives_cuda_memory(&pipeline), is_cuda, "{inputs} {output}");
            assert!(outcome.bytes == expected.bytes, "{inputs} {output}");
        }
    });
}

#[test]
fn every_format_that_is_offered_in_cuda_memory_has_the_same_picture() {
    with_cuda(&[], || {
        let element = gst::ElementFactory::make("synccompositor").build().unwrap();
        let offered = element.static_pad("src").unwrap().pad_template_caps();
        let offered = offered.intersect(&CUDA_CAPS.parse::<gst::Caps>().unwrap());
        let formats: gst::List = offered.structure(0).unwrap().get("format").unwrap();
        assert!(formats.len() > 20);

        let inputs = host_inputs("NV12");
        for format in formats.iter() {
            let format: &str = format.get().unwrap();
            let expected = play_row("", &inputs, &format!("video/x-raw,format={format}"));
            let output = format!("{CUDA_CAPS},format={format} ! {DOWNLOAD}");
            let outcome = play_row("", &inputs, &output);
            assert!(outcome.bytes == expected.bytes, "{format}");
            if format == "RGB10A2_LE" {
                outcome.assert_fell_back_once("repack");
            }
        }
    });
}

#[test]
fn cuda_output_without_a_device_is_an_error_that_says_why() {
    with_cuda(&[], || {
        let pipeline = row("backend=cpu device=2", &host_inputs("NV12"), CUDA_CAPS);
        let error = pipeline.play().unwrap_err();
        assert!(error.contains("no CUDA device 2"), "{error}");
    });
}
