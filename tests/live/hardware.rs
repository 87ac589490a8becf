//! Choosing decoders and encoders, as far as that can be tried without the hardware.

use std::process::Command;

use crate::run::{LiveRun, assert_outcome};
use crate::support::rtsp::Camera;
use crate::support::{Folder, H264, SYNCVIEW, tools};

/// A card that opens, but refuses to make a decoder.
const NO_DECODER: &str = "cuvidCreateDecoder:1=801";
/// A card whose decoder fails at every picture.
const FAILING_DECODER: &str = "cuvidDecodePicture:1=1";

/// The program, with a stand-in for NVIDIA's driver that has this fault.
fn with_driver(folder: &Folder, arguments: &str, fault: &str) -> Command {
    let mut command = folder.command(SYNCVIEW, arguments);
    tools::with_stand_in(&mut command, &folder.path("log")).env("STAND_IN_FAIL", fault);
    command
}

#[test]
fn a_file_falls_back_to_software_unless_the_hardware_was_named() {
    let folder = Folder::new();
    folder.clip(0..20, "25", &format!("{H264} a.mp4"));
    folder.levels(0..20, "ffv1.mkv");

    let mut automatic = with_driver(&folder, "a.mp4 -o out.y4m --hwaccel auto", NO_DECODER);
    assert_outcome(&mut automatic, 0, "a.mp4 is decoded in software");
    let expected: Vec<_> = (0..20).map(|frame| [Some(frame)]).collect();
    assert_eq!(folder.numbers("out.y4m", 1), expected);

    let assert_refused = |arguments: &str, status: i32, message: &str| {
        let mut command = with_driver(&folder, &format!("sets {arguments}"), NO_DECODER);
        assert_outcome(&mut command, status, message);
    };
    let cannot_decode = "a.mp4: cuda cannot decode it; choose auto or none";
    assert_refused("a.mp4 --hwaccel cuda", 1, cannot_decode);
    // No hardware has a decoder for this codec.
    let no_decoder = "ffv1.mkv: cuda cannot decode it";
    assert_refused("ffv1.mkv --hwaccel cuda", 1, no_decoder);
    let no_device = "no vaapi:/dev/null device can be opened";
    assert_refused("a.mp4 --hwaccel vaapi:/dev/null", 1, no_device);
    assert_refused("a.mp4 --hwaccel fast", 2, "write auto, none, ");
}

#[test]
fn a_camera_falls_back_to_software_unless_the_hardware_was_named() {
    let folder = Folder::new();
    let camera = Camera::start(0, "");
    for (fault, cause, cure) in [
        (NO_DECODER, "cuda cannot decode it", "choose auto or none"),
        (
            FAILING_DECODER,
            "the cuda decoder failed",
            "decode in software, with --hwaccel",
        ),
    ] {
        let command = |hwaccel: &str| {
            let arguments = format!("sets {} --hwaccel {hwaccel}", camera.url());
            with_driver(&folder, &arguments, fault)
        };

        let mut run = LiveRun::start_command(&folder, &mut command("auto"));
        run.wait_for_message(&format!("{cause}; decoding it in software"));
        run.wait_for_all_inputs();
        run.interrupt();

        let mut run = LiveRun::start_command(&folder, &mut command("cuda"));
        assert_eq!(run.program.status(), Some(1), "{}", run.stderr());
        run.wait_for_message(&format!("{cause}; {cure}"));
    }
}

#[test]
fn an_encoder_is_chosen_by_name() {
    let folder = Folder::new();
    folder.clip(0..10, "25", &format!("{H264} a.mp4"));

    for (encoder, name, codec) in [
        ("mpeg4", "out.mp4", "mpeg4"),
        ("ffv1", "out.mkv", "ffv1"),
        ("libx264", "out.mov", "h264"),
    ] {
        folder.syncview(&format!("a.mp4 --encoder {encoder} -o {name}"));
        assert_eq!(folder.ffprobe(name, "stream=codec_name"), codec);
        assert_eq!(folder.numbers(name, 1)[9], [Some(9)]);
    }
}

#[test]
fn a_vaapi_encoder_gets_a_bit_rate_if_its_driver_takes_one_and_else_a_constant_qp() {
    let folder = Folder::new();
    let source = tools::source("tests/live/libva.c");
    let flags = "-Wall -Werror -shared -fPIC -o libva.so";
    folder.run("gcc", &format!("{flags} {}", source.display()));
    // Picture N has the luma 40 + N.
    let ramp = "color=s=64x48:d=0.2,format=yuv420p,geq=lum=40+N:cb=128:cr=128";
    folder.ffmpeg(&format!("-f lavfi -i {ramp} a.y4m"));
    // Without a GPU's device node, FFmpeg reaches VA-API only through X11.
    let (_server, display) = folder.screen();

    let export = |modes: &str, status: i32, message: &str| {
        folder.write("log", "");
        let arguments = format!("a.y4m --backend cpu --encoder vp8_vaapi -o {modes}.mkv");
        let mut command = folder.command(SYNCVIEW, &arguments);
        command
            .env("DISPLAY", &display)
            .env("LD_PRELOAD", folder.path("libva.so"))
            .env("STAND_IN_MODES", modes)
            .env("STAND_IN_LOG", folder.path("log"));
        assert_outcome(&mut command, status, message);
        folder.text("log")
    };
    assert_eq!(export("CQP,VBR", 0, ""), "VBR\n");
    assert_eq!(export("CQP", 0, "uses a constant QP"), "CQP\n");
    assert_eq!(export("none", 1, "the encoder vp8_vaapi refuses"), "");

    // The stand-in's packets have 16 bytes, the first of which is the picture's.
    let packets = folder.ffmpeg("-i CQP.mkv -map 0:v -c copy -copyinkf -f data -");
    let levels: Vec<u8> = packets.into_iter().step_by(16).collect();
    assert_eq!(levels, [40, 41, 42, 43, 44]);
}

#[test]
fn an_encoder_that_cannot_do_the_job_is_refused_and_leaves_no_file() {
    let folder = Folder::new();
    folder.clip(0..10, "25", &format!("{H264} a.mp4"));

    let assert_refused = |options: &str, status: i32, message: &str| {
        let mut command = folder.command(SYNCVIEW, &format!("a.mp4 --encoder {options}"));
        // This hides any GPU that the machine has.
        command.env("CUDA_VISIBLE_DEVICES", "");
        assert_outcome(&mut command, status, message);
    };
    assert_refused("aac -o x.mp4", 2, "is no video encoder");
    assert_refused("libx264 -o x.png", 2, "only for .mp4");
    assert_refused("libx264 -o x.webm", 1, "cannot hold what libx264 makes");
    let no_hardware = "check that its hardware and driver are there";
    assert_refused("h264_nvenc -o x.mp4", 1, no_hardware);

    assert_eq!(folder.names(), ["a.mp4"]);
}
