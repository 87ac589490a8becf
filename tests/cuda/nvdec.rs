//! The program with `--hwaccel cuda`: the real FFmpeg, on the stand-in for NVDEC.

use std::collections::BTreeSet;

use crate::clips::{FRAMES, HEIGHT, make_clip, two_clips};
use crate::driver::{DESCRIPTION_BYTES, THROUGH_HOST, Traffic, assert_close};
use crate::programs::Run;
use crate::support::{Folder, MEANS, tools};

const TENSORS: &str = "tensors a.mp4 b.mp4 --size 40x30 --dtype u8 -y";
const BATCH_BYTES: usize = 2 * 3 * 30 * 40;

/// The batches of [`TENSORS`], with no GPU taking part.
fn batches_from_the_cpu(folder: &Folder) -> Vec<u8> {
    folder.syncview(&format!("{TENSORS} --backend cpu -o cpu"));
    folder.read("cpu/video.npy")
}

/// The cards that a run has opened or decoded on.
fn cards_used(run: &Run) -> BTreeSet<&str> {
    let mut cards = BTreeSet::new();
    for line in &run.driver_log {
        if let Some(("open" | "decode" | "new context", card)) = line.rsplit_once(' ') {
            cards.insert(card);
        }
    }
    cards
}

/// Checks that an export of a clip is the same whether NVDEC or software has decoded it.
#[track_caller]
fn assert_decoded_as_in_software(folder: &Folder, clip: &str) {
    let export = format!("{clip} --backend cpu -y");
    folder.syncview(&format!("{export} -o software.y4m"));
    let run = Run::of_syncview(
        folder,
        &format!("{export} --hwaccel cuda -o nvdec.y4m"),
        &[],
    );
    run.expect(0, &[]);
    assert_eq!(run.call_counts()["decode 0"], FRAMES);
    assert!(!run.printed.contains("warning"), "{}", run.printed);
    assert_close(&folder.read("nvdec.y4m"), &folder.read("software.y4m"));
}

#[test]
fn frames_for_the_cpu_are_those_that_software_decodes() {
    let folder = two_clips();
    assert_decoded_as_in_software(&folder, "a.mp4");
    assert_decoded_as_in_software(&folder, "b.mp4");
}

#[test]
fn margins_at_the_left_and_the_top_are_cropped_by_both_decoders() {
    let folder = Folder::new();
    make_clip(&folder, "a", "testsrc2", "yuv420p");
    folder.cropped_nvdec_clip("a.y4m", "cropped.mp4", 6, 4);
    assert_decoded_as_in_software(&folder, "cropped.mp4");

    folder.syncview("a.mp4 --backend cpu -o whole.y4m");
    assert!(folder.read("software.y4m") == folder.read("whole.y4m"));
}

#[test]
fn corrections_hold_for_frames_on_the_device() {
    let folder = two_clips();
    for (corrections, goes_through_host) in [
        ("--crop 0=20:14:6:4 --rotate 0=90 --flip 1=v", false),
        ("--crop 1=20:14:5:3", true),
        ("--deinterlace 0 --filter 1=hflip", true),
    ] {
        let words = format!("{TENSORS} {corrections}");
        folder.syncview(&format!("{words} --backend cpu -o cpu"));
        let on_device = format!("{words} --hwaccel cuda --backend cuda -o gpu");
        let run = Run::of_syncview(&folder, &on_device, &[]);
        run.expect(0, &[]);
        assert_eq!(run.printed.contains(THROUGH_HOST), goes_through_host);
        assert_close(&folder.read("gpu/video.npy"), &folder.read("cpu/video.npy"));
    }
}

#[test]
fn an_odd_height_keeps_its_last_row_of_chroma() {
    // H.264 itself crops in pairs of rows, but FFmpeg also crops to the size that an MP4 file
    // states. That takes a stream with no margins of its own.
    const HEIGHT_IN_SAMPLE_ENTRY: usize = 30;
    let folder = Folder::new();
    let source = "-f lavfi -i testsrc2=s=64x48:r=25 -pix_fmt yuv420p";
    folder.ffmpeg(&format!("{source} -frames {FRAMES} a.y4m"));
    folder.nvdec_clip("a.y4m", "a.mp4");
    let mut bytes = folder.read("a.mp4");
    let entry = bytes.windows(4).rposition(|word| word == b"avc1").unwrap();
    bytes[entry + HEIGHT_IN_SAMPLE_ENTRY..][..2].copy_from_slice(&45_u16.to_be_bytes());
    folder.write("odd.mp4", bytes);
    assert_eq!(folder.ffprobe("odd.mp4", "stream=height"), "45");

    let tensors = "tensors odd.mp4 --dtype u8 -y";
    folder.syncview(&format!("{tensors} --backend cpu -o software"));
    for backend in ["cpu", "cuda"] {
        let words = format!("{tensors} --hwaccel cuda --backend {backend} -o nvdec");
        Run::of_syncview(&folder, &words, &[]).expect(0, &[]);
        let batches = folder.read("nvdec/video.npy");
        assert_close(&batches, &folder.read("software/video.npy"));
    }
}

#[test]
fn tensors_sends_no_pixel_up_and_reads_back_only_its_batches() {
    let folder = two_clips();
    let run = Run::of_syncview(&folder, &format!("{TENSORS} --hwaccel cuda -o gpu"), &[]);
    run.expect(0, &["back end cuda"]);
    assert!(!run.printed.contains("warning"), "{}", run.printed);

    let expected = Traffic {
        to_device: FRAMES * 2 * DESCRIPTION_BYTES,
        to_host: FRAMES * BATCH_BYTES,
    };
    assert_eq!(Traffic::in_log(&run.driver_log), expected);
    assert_close(
        &folder.read("gpu/video.npy"),
        &batches_from_the_cpu(&folder),
    );
}

#[test]
fn no_pixel_crosses_the_bus_on_the_way_to_a_model() {
    let folder = two_clips();
    tools::model(&folder.path("m.onnx"), MEANS);
    let runtime = tools::stand_in_runtime(&folder.path(""));
    // Choosing how many sets share a batch would add the made-up sets of a trial.
    let infer = "infer a.mp4 b.mp4 --model m.onnx --batch-sets 4";
    folder.syncview(&format!("{infer} --backend cpu -o cpu.jsonl"));

    let words = format!("{infer} --hwaccel cuda -o gpu.jsonl");
    let run = Run::of_syncview(&folder, &words, &[("ORT_DYLIB_PATH", &runtime)]);
    run.expect(0, &["provider CUDAExecutionProvider"]);
    // The model is tried on one blank set first.
    let expected = Traffic {
        to_device: (1 + FRAMES) * 2 * DESCRIPTION_BYTES,
        to_host: 0,
    };
    assert_eq!(Traffic::in_log(&run.driver_log), expected);
    assert_eq!(folder.lines("gpu.jsonl"), folder.lines("cpu.jsonl"));

    // For a model on the CPU, the batches still cross in place of the frames.
    let words = format!("{infer} --hwaccel cuda -o mixed.jsonl");
    let run = Run::of_syncview(&folder, &words, &[]);
    run.expect(0, &["back end cuda", "provider CPUExecutionProvider"]);
    let batch_bytes = 2 * 3 * 6 * 8 * size_of::<f32>();
    let traffic = Traffic::in_log(&run.driver_log);
    assert_eq!(traffic.to_host, FRAMES * batch_bytes);
    assert_eq!(folder.lines("mixed.jsonl"), folder.lines("cpu.jsonl"));
}

#[test]
fn listing_sets_fetches_no_frame_and_uses_its_memory_again() {
    let folder = Folder::new();
    folder.clip(0..100, "25", "-pix_fmt yuv420p a.y4m");
    folder.nvdec_clip("a.y4m", "a.mp4");
    let run = Run::of_syncview(&folder, "sets a.mp4 --hwaccel cuda", &[]);
    run.expect(0, &["100 sets"]);
    assert_eq!(Traffic::in_log(&run.driver_log), Traffic::default());
    // A reader keeps a few frames for seeking, and decodes a few ahead.
    let allocations = run.call_counts()["cost: allocation"];
    assert!(allocations < 20, "{allocations}");
}

#[test]
fn every_way_to_choose_a_device_moves_decoder_kernel_and_model_to_it() {
    let folder = two_clips();
    tools::model(&folder.path("m.onnx"), MEANS);
    let runtime = tools::stand_in_runtime(&folder.path(""));
    // Of two devices, the fourth process on a machine takes the second.
    let variables = [
        ("ORT_DYLIB_PATH", runtime.as_str()),
        ("RANK", "3"),
        ("WORLD_SIZE", "4"),
        ("LOCAL_RANK", "3"),
    ];

    for command in [
        "sets a.mp4",
        "tensors a.mp4 --size 8x6 --discard",
        "infer a.mp4 --model m.onnx --discard",
    ] {
        for choice in [
            "--hwaccel cuda --device 1",
            "--hwaccel auto --device 1",
            "--hwaccel cuda:1",
            "--hwaccel cuda --shard auto",
        ] {
            let run = Run::of_syncview(&folder, &format!("{command} {choice}"), &variables);
            run.expect(0, &[]);
            assert_eq!(cards_used(&run), ["1"].into(), "{command} {choice}");
            assert!(run.call_counts()["decode 1"] > 0, "{command} {choice}");
            assert!(!run.printed.contains(THROUGH_HOST), "{}", run.printed);
        }
    }

    for command in ["probe a.mp4", "compare a.mp4 a.mp4", "a.mp4 --discard"] {
        let words = format!("{command} --hwaccel cuda --device 1");
        let run = Run::of_syncview(&folder, &words, &[]);
        run.expect(0, &[]);
        assert_eq!(cards_used(&run), ["1"].into(), "{command}");
    }
    let past_the_last = Run::of_syncview(&folder, "sets a.mp4 --hwaccel cuda --device 2", &[]);
    past_the_last.expect(2, &["no CUDA device 2"]);
}

#[test]
fn where_frames_have_to_be_copied_that_is_said_once_and_the_result_is_the_same() {
    let folder = two_clips();
    let expected = batches_from_the_cpu(&folder);
    let assert_copies = |options: &str, variables: &[(&str, &str)], reason: &str| {
        let run = Run::of_syncview(&folder, &format!("{TENSORS} {options} -o gpu"), variables);
        run.expect(0, &[reason]);
        assert_eq!(
            run.printed.matches(THROUGH_HOST).count(),
            1,
            "{}",
            run.printed
        );
        assert_close(&folder.read("gpu/video.npy"), &expected);
    };

    let two_cards = "--hwaccel cuda:1 --device 0";
    assert_copies(two_cards, &[], "batches are made on CUDA device 0");
    let old_driver = [("STAND_IN_OLD", "1")];
    assert_copies("--hwaccel cuda", &old_driver, "the CPU makes the batches");
}

#[test]
fn frames_that_a_full_device_has_no_room_for_go_to_the_host() {
    let folder = two_clips();
    folder.syncview("a.mp4 --backend cpu -o software.y4m");
    let words = "a.mp4 --hwaccel cuda -o full.y4m";
    // The first frame gets its memory, and no other does.
    let run = Run::of_syncview(&folder, words, &[("STAND_IN_FAIL", "cuMemAlloc_v2:2=2")]);
    run.expect(0, &[]);
    assert_eq!(
        run.printed.matches("has no room").count(),
        1,
        "{}",
        run.printed
    );
    assert!(folder.read("full.y4m") == folder.read("software.y4m"));
}

#[test]
fn auto_chooses_by_where_the_frames_are_and_says_why() {
    let folder = two_clips();
    let hdr = "-color_trc smpte2084 -color_primaries bt2020 -colorspace bt2020nc";
    folder.ffmpeg(&format!("-i b.y4m -frames 2 -c:v ffv1 {hdr} hdr.mkv"));
    let run = |words: &str| {
        let words = format!("tensors {words} --size 8x6 --discard -v");
        Run::of_syncview(&folder, &words, &[])
    };

    let on_host = run("a.mp4");
    on_host.expect(
        0,
        &["frames and the result are in host memory", "back end cpu"],
    );
    assert_eq!(on_host.driver_log, [""; 0]);
    run("a.mp4 --hwaccel cuda").expect(0, &["since the frames are on one", "back end cuda"]);
    run("hdr.mkv").expect(0, &["since HDR or a wide gamut", "back end cuda"]);
}

#[test]
fn a_failing_decoder_or_copy_ends_the_run_and_leaves_no_output() {
    let folder = two_clips();
    let before = folder.names();
    let assert_fails = |backend: &str, failure: &str, message: &str| {
        let words = format!("a.mp4 --hwaccel cuda --backend {backend} -o out.y4m");
        let run = Run::of_syncview(&folder, &words, &[("STAND_IN_FAIL", failure)]);
        run.expect(1, &["a.mp4: ", message]);
        assert!(!run.printed.contains("damage"), "{}", run.printed);
        std::fs::remove_file(folder.path("log")).unwrap();
        assert_eq!(folder.names(), before);
    };

    let decoder_failed = "the cuda decoder failed";
    assert_fails("cpu", "cuvidDecodePicture:5=1", decoder_failed);
    assert_fails("cpu", "cuvidMapVideoFrame64:5=1", decoder_failed);
    assert_fails(
        "cpu",
        "cuvidDecodePicture:5=700",
        "only a new process recovers",
    );
    assert_fails("cpu", "cuMemcpyDtoHAsync_v2:9=1", "reading a frame back");
    assert_fails("auto", "cuMemcpyDtoDAsync_v2:9=1", "copying a frame");
}

#[test]
fn auto_takes_software_if_the_decoder_fails_from_the_start() {
    let folder = two_clips();
    folder.syncview("a.mp4 -o software.y4m");
    let failure = [("STAND_IN_FAIL", "cuvidDecodePicture:1=1")];
    let run = Run::of_syncview(&folder, "a.mp4 --hwaccel auto -o auto.y4m", &failure);
    run.expect(0, &["a.mp4 is decoded in software"]);
    assert!(folder.read("auto.y4m") == folder.read("software.y4m"));
    assert_eq!(
        folder.ffprobe("auto.y4m", "stream=height"),
        HEIGHT.to_string()
    );
}

#[test]
fn infer_goes_on_in_a_new_process_after_a_fault_in_the_decoder() {
    let folder = Folder::new();
    folder.clip(0..40, "25", "-pix_fmt yuv420p a.y4m");
    folder.nvdec_clip("a.y4m", "a.mp4");
    tools::model(&folder.path("m.onnx"), MEANS);
    let infer = "infer a.mp4 --model m.onnx";
    folder.syncview(&format!("{infer} --backend cpu -o cpu.jsonl"));

    let failure = [("STAND_IN_FAIL", "cuvidDecodePicture:35=700")];
    let words = format!("{infer} --hwaccel cuda -o gpu.jsonl");
    Run::of_syncview(&folder, &words, &failure).expect(0, &["after 1 restart"]);
    assert_eq!(folder.lines("gpu.jsonl"), folder.lines("cpu.jsonl"));
}
