//! CUDA memory, between GStreamer's own `cudaupload` and `cudadownload` on the stand-in driver.
//!
//! Each result is compared with that of the same pipeline in host memory.

mod compositor;
mod tensor;

use gst::prelude::*;

use crate::driver::{self, THROUGH_HOST, Traffic, driver_log};
use crate::infer::{MEANS, ModelFile};
use crate::support::{self, TestPipeline, link_inputs};

const FRAMES: usize = 6;
/// With this width no row in host memory is padded, and every row on the device is.
const WIDTH: usize = 72;
const HEIGHT: usize = 38;
const NV12_BYTES: usize = WIDTH * HEIGHT * 3 / 2;

const CUDA_CAPS: &str = "video/x-raw(memory:CUDAMemory)";
const SINK: &str = "appsink name=out_0 sync=false";

/// Runs `body` in a process that has the stand-in driver, once GStreamer has listed its plugins.
fn with_cuda(variables: &[(&str, &str)], body: impl FnOnce()) {
    driver::with_driver(variables, || {
        support::init();
        assert!(
            gst::ElementFactory::find("cudaupload").is_some(),
            "GStreamer has no cudaupload; try `make setup`"
        );
        driver_log();
        body();
    });
}

/// Two sources in host memory, in which every frame differs from the last. `fields` are in their
/// caps.
fn cameras(fields: &str) -> [String; 2] {
    ["smpte75", "colors"].map(|pattern| {
        format!(
            "videotestsrc num-buffers={FRAMES} pattern={pattern} horizontal-speed=5 \
             ! video/x-raw,width={WIDTH},height={HEIGHT},framerate=25/1,{fields}"
        )
    })
}

fn host_inputs(format: &str) -> String {
    link_inputs(cameras(&format!("format={format}")))
}

/// The same frames in CUDA memory. The uploaders are `upload_0` and `upload_1`, and have `options`.
fn cuda_inputs(format: &str, options: &str) -> String {
    let [first, second] = cameras(&format!("format={format}"));
    link_inputs([
        format!("{first} ! cudaupload name=upload_0 {options} ! {CUDA_CAPS}"),
        format!("{second} ! cudaupload name=upload_1 {options} ! {CUDA_CAPS}"),
    ])
}

/// What came of playing a pipeline to its end.
struct Outcome {
    /// Of all buffers of the first output, one after another.
    bytes: Vec<u8>,
    /// The warnings on the bus.
    warnings: Vec<String>,
    driver_log: Vec<String>,
}

impl Outcome {
    fn of(description: &str) -> Self {
        Self::of_pipeline(&TestPipeline::launch(description))
    }

    fn of_pipeline(pipeline: &TestPipeline) -> Self {
        let warnings = pipeline.watch_warnings();
        let samples = pipeline.play_samples();
        assert!(samples.len() >= FRAMES, "{} buffers", samples.len());
        Self {
            bytes: samples.iter().flat_map(support::bytes).collect(),
            warnings: warnings.try_iter().collect(),
            driver_log: driver_log(),
        }
    }

    fn traffic(&self) -> Traffic {
        Traffic::in_log(&self.driver_log)
    }

    fn count(&self, start: &str) -> usize {
        let lines = self.driver_log.iter();
        lines.filter(|line| line.starts_with(start)).count()
    }

    #[track_caller]
    fn assert_fell_back_once(&self, reason: &str) {
        let [warning] = &self.warnings[..] else {
            panic!("not one warning: {:?}", self.warnings);
        };
        assert!(warning.contains(THROUGH_HOST), "{warning}");
        assert!(warning.contains(reason), "{warning}");
    }
}

#[test]
fn video_in_host_memory_never_loads_the_driver() {
    with_cuda(&[], || {
        let model = ModelFile::new(MEANS);
        let infer = format!("syncinfer model={}", model.path().display());
        for element in ["synccompositor", "synctensor", &infer] {
            for fields in ["format=NV12", "format=P010_10LE,colorimetry=bt2100-pq"] {
                let inputs = link_inputs(cameras(fields));
                let outcome = Outcome::of(&format!("{element} name=e ! {SINK} {inputs}"));
                assert_eq!(outcome.driver_log, [""; 0], "{element} {fields}");
            }
        }
    });
}

#[test]
fn syncalign_passes_cuda_memory_and_its_context_on() {
    with_cuda(&[], || {
        let align = |inputs: &str, download: &str| {
            // The second input is late, so the first has a frame that is sent twice.
            Outcome::of(&format!(
                "syncalign name=e sink_1::ts-offset=40000000 {inputs} \
                 e.src_0 ! {download} ! video/x-raw ! {SINK} \
                 e.src_1 ! {download} ! video/x-raw ! fakesink"
            ))
        };
        let on_host = align(&host_inputs("NV12"), "identity");
        let on_device = align(&cuda_inputs("NV12", ""), "cudadownload");
        assert!(on_device.bytes == on_host.bytes);

        let expected = Traffic {
            to_device: 2 * FRAMES * NV12_BYTES,
            to_host: (2 * FRAMES + 1) * NV12_BYTES,
        };
        assert_eq!(on_device.traffic(), expected);
        assert_eq!(on_device.count("cost: copy"), 0);
    });
}

#[test]
fn syncalign_passes_on_queries_for_a_context_and_for_a_pool() {
    with_cuda(&[], || {
        let [camera, _] = cameras("format=NV12");
        let pipeline = TestPipeline::launch(&format!(
            "{camera} ! cudaupload name=upload ! {CUDA_CAPS} ! syncalign name=e \
             ! cudadownload ! video/x-raw ! {SINK}"
        ));
        let (sender, offered_pools) = std::sync::mpsc::channel();
        let answers = gst::PadProbeType::QUERY_DOWNSTREAM | gst::PadProbeType::PULL;
        let upload_pad = pipeline.element("upload").static_pad("src").unwrap();
        upload_pad.add_probe(answers, move |_, info| {
            if let gst::QueryView::Allocation(query) = info.query().unwrap().view() {
                for pool in query.allocation_pools().filter_map(|offer| offer.0) {
                    sender.send(pool.type_().name()).unwrap();
                }
            }
            gst::PadProbeReturn::Ok
        });
        pipeline.play().unwrap();
        assert_eq!(offered_pools.try_recv(), Ok("GstCudaBufferPool"));

        for name in ["sink_0", "src_0"] {
            let pad = pipeline.element("e").static_pad(name).unwrap();
            let mut query = gst::query::Context::new("gst.cuda.context");
            assert!(pad.query(&mut query) && query.context().is_some(), "{name}");
        }
    });
}
