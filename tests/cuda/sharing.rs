//! The buffer that CUDA and Vulkan share. A card of the stand-in passes for Mesa's software Vulkan,
//! whose exported memory it can really map.

use cudarc::driver::{CudaContext, DevicePtr};
use syncview::cuda::{Device, DeviceCanvas};
use syncview::frame::{DevicePlane, Picture, PixelFormat, VideoFormat, VideoFrame};
use syncview::render::{Backend, Layer, Renderer, Scene};
use syncview::{Rect, Size, Workload};

use crate::clips::{FRAMES, two_clips};
use crate::driver::{THROUGH_HOST, Traffic, as_adapter, assert_close, driver_log, with_driver};
use crate::programs::Run;
use crate::support::{Folder, tools};

/// Input 1 is late, so the first sets lack it and the last ones hold a frame of input 0.
const EXPORT: &str = "a.mp4 b.mp4 --offset 1=2f --size 300x100 --labels -y";

/// What the shaders make of frames that software has decoded.
fn from_host_frames(folder: &Folder, options: &str) -> Vec<u8> {
    folder.syncview(&format!("{EXPORT} {options} --backend gpu -o host.y4m"));
    folder.read("host.y4m")
}

#[test]
fn decoded_frames_reach_the_shaders_without_crossing_the_bus() {
    let folder = two_clips();
    let uuid = as_adapter(1);
    let variables = [&[("STAND_IN_UUID", uuid.as_str())], &tools::VALIDATION[..]].concat();

    for layout in ["--layout row", "--layout diff"] {
        let words = format!("{EXPORT} {layout} --hwaccel cuda --device 1 -v -o shared.y4m");
        let run = Run::of_syncview(&folder, &words, &variables);
        run.expect(0, &["has the UUID of CUDA device 1", "back end gpu"]);
        tools::assert_valid(&run.printed);
        assert!(!run.printed.contains(THROUGH_HOST), "{}", run.printed);

        assert_eq!(run.call_counts()["decode 1"], 2 * FRAMES);
        assert_eq!(Traffic::in_log(&run.driver_log), Traffic::default());
        // Three scenes are in flight, and their buffers are used again.
        let is_import = |line: &&String| line.starts_with("import");
        let imports = run.driver_log.iter().filter(is_import).count();
        assert!((1..=3).contains(&imports), "{imports}");
        assert_close(
            &folder.read("shared.y4m"),
            &from_host_frames(&folder, layout),
        );
    }
}

#[test]
fn where_nothing_can_be_shared_frames_are_copied_with_one_warning() {
    let folder = two_clips();
    let expected = from_host_frames(&folder, "");
    let assert_copies = |options: &str, variables: &[(&str, &str)], reason: &str| {
        let words = format!("{EXPORT} --backend gpu {options} -o copied.y4m");
        let run = Run::of_syncview(&folder, &words, variables);
        run.expect(0, &[reason]);
        assert_eq!(
            run.printed.matches(THROUGH_HOST).count(),
            1,
            "{}",
            run.printed
        );
        assert_close(&folder.read("copied.y4m"), &expected);
    };

    assert_copies("--hwaccel cuda", &[], "which is no CUDA device");
    let uuid = as_adapter(0);
    let same_card = ("STAND_IN_UUID", uuid.as_str());
    assert_copies("--hwaccel cuda:1 --device 0", &[same_card], "another card");
    let refused = ("STAND_IN_FAIL", "cuImportExternalMemory:1=801");
    assert_copies(
        "--hwaccel cuda",
        &[same_card, refused],
        "no buffer can be shared",
    );
}

#[test]
fn auto_draws_host_frames_on_the_cpu_even_beside_a_card() {
    let folder = two_clips();
    let uuid = as_adapter(0);
    let variables = [("STAND_IN_UUID", uuid.as_str())];

    let run = Run::of_syncview(&folder, "a.mp4 --discard --device 0 -v", &variables);
    run.expect(0, &["auto chooses the CPU to draw", "back end cpu"]);
    assert_eq!(run.driver_log, ["load"]);
    for backend in ["auto", "gpu"] {
        let words = format!("a.mp4 --discard --device 2 --backend {backend}");
        Run::of_syncview(&folder, &words, &variables).expect(2, &["no CUDA device 2"]);
    }
}

const CANVAS: Size = Size::new(50, 21);
/// The canvas's rows are this far apart, and what is between them has this value.
const STRIDE: usize = 64;
const PADDING: u8 = 0xee;

fn scene_of(frame: &VideoFrame) -> Scene {
    let mut scene = Scene::default();
    let layer = Layer::new(frame.clone(), Rect::new(4, 2, 40, 17));
    scene.layers.push(layer);
    scene
}

fn ramp(seed: usize) -> VideoFrame {
    let mut picture = Picture::new(VideoFormat::new(Size::new(33, 19), PixelFormat::I420)).unwrap();
    for (index, byte) in picture.data_mut().iter_mut().enumerate() {
        *byte = (seed + index * 7) as u8;
    }
    picture.into()
}

/// Draws frames of the device onto its memory, and checks each picture against the one that the
/// same renderer draws in host memory. Gives what crossed the bus during the last drawing.
fn draw_on_device(backend: Backend) -> Traffic {
    let device = Device::open(0).unwrap();
    let mut workload = Workload::default();
    workload.device = Some(0);
    workload.result_on_device = true;
    let mut renderer = Renderer::open_for(backend, &workload).unwrap();

    // NV12 of this height has 21 rows of luma and 11 of chroma, each of 50 bytes.
    let format = VideoFormat::new(CANVAS, PixelFormat::NV12);
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    let memory = stream.clone_htod(&[PADDING; 32 * STRIDE]).unwrap();
    stream.synchronize().unwrap();
    let (start, _) = memory.device_ptr(&stream);
    let planes = [0, 21].map(|row| DevicePlane {
        address: start + (row * STRIDE) as u64,
        stride: STRIDE,
    });

    let mut traffic = Traffic::default();
    for seed in 0..3 {
        let frame = ramp(seed);
        let on_device = device.upload(&frame).unwrap();
        // SAFETY: the planes are inside `memory`, which is not used while the canvas lives.
        let mut canvas = unsafe { DeviceCanvas::new(&device, format, &planes) }.unwrap();
        driver_log();
        renderer
            .render_on_device(scene_of(&on_device), &mut canvas)
            .unwrap();
        traffic = Traffic::in_log(&driver_log());
        drop(canvas);

        let mut expected = Picture::new(format).unwrap();
        renderer
            .render(scene_of(&frame), &mut expected.canvas())
            .unwrap();
        let drawn = stream.clone_dtoh(&memory).unwrap();
        for (row, expected_row) in drawn.chunks(STRIDE).zip(expected.data().chunks(50)) {
            assert_eq!(row[..50], *expected_row);
            assert_eq!(row[50..], [PADDING; STRIDE - 50]);
        }
    }
    traffic
}

#[test]
fn a_picture_goes_from_the_shaders_to_cuda_without_crossing_the_bus() {
    with_driver(&[("STAND_IN_UUID", &as_adapter(0))], || {
        assert_eq!(draw_on_device(Backend::Auto), Traffic::default());
    });
}

#[test]
fn a_picture_from_the_cpu_or_another_card_is_uploaded() {
    with_driver(&[("STAND_IN_UUID", &as_adapter(1))], || {
        for backend in [Backend::Cpu, Backend::Gpu] {
            let expected = Traffic {
                to_device: 32 * 50,
                to_host: 33 * 19 + 2 * 17 * 10,
            };
            assert_eq!(draw_on_device(backend), expected);
        }
    });
}
