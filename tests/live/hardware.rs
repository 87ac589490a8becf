//! Choosing decoders and encoders, as far as that can be tried without the hardware.

use std::collections::BTreeSet;

use crate::run::{LiveRun, assert_outcome};
use crate::support::rtsp::Camera;
use crate::support::{Folder, H264, SYNCVIEW};

/// The names of the CUDA functions that FFmpeg looks up, such as `cuInit`. They are among the
/// strings in its library.
fn cuda_functions_of_ffmpeg(folder: &Folder) -> BTreeSet<String> {
    let output = folder.run("pkg-config", "--variable=libdir libavutil");
    let library_folder = String::from_utf8(output.stdout).unwrap();
    let library = std::fs::read(format!("{}/libavutil.so", library_folder.trim())).unwrap();

    let is_in_identifier = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut names = BTreeSet::new();
    for string in library.split(|&byte| byte == 0) {
        if let [b'c', b'u', b'A'..=b'Z', rest @ ..] = string
            && rest.iter().all(is_in_identifier)
        {
            names.insert(String::from_utf8_lossy(string).into_owned());
        }
    }
    assert!(names.contains("cuInit"), "this FFmpeg has no CUDA support");
    names
}

/// A folder with a CUDA driver that agrees to everything, but has no decoder behind it. So the
/// device opens, and decoding fails at the first frame.
fn folder_with_useless_driver() -> Folder {
    let folder = Folder::new();
    let mut source = String::new();
    for name in cuda_functions_of_ffmpeg(&folder) {
        source.push_str(&format!("int {name}() {{ return 0; }}\n"));
    }
    folder.write("driver.c", source);
    folder.run("gcc", "-shared -fPIC -o libcuda.so.1 driver.c");
    folder.write("libnvcuvid.so.1", "");
    folder
}

/// The program, with the driver that is in the folder.
fn with_driver(folder: &Folder, arguments: &str) -> std::process::Command {
    let mut command = folder.command(SYNCVIEW, arguments);
    command.env("LD_LIBRARY_PATH", folder.path(""));
    command
}

#[test]
fn a_file_falls_back_to_software_unless_the_hardware_was_named() {
    let folder = folder_with_useless_driver();
    folder.clip(0..20, "25", &format!("{H264} a.mp4"));
    folder.levels(0..20, "ffv1.mkv");

    let mut automatic = with_driver(&folder, "a.mp4 -o out.y4m --hwaccel auto");
    assert_outcome(&mut automatic, 0, "a.mp4 is decoded in software");
    let expected: Vec<_> = (0..20).map(|frame| [Some(frame)]).collect();
    assert_eq!(folder.numbers("out.y4m", 1), expected);

    let assert_refused = |arguments: &str, status: i32, message: &str| {
        let mut command = with_driver(&folder, &format!("sets {arguments}"));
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
    let folder = folder_with_useless_driver();
    let camera = Camera::start(0, "");
    let command = |hwaccel: &str| {
        let arguments = format!("sets {} --hwaccel {hwaccel}", camera.url());
        with_driver(&folder, &arguments)
    };

    let mut run = LiveRun::start_command(&folder, &mut command("auto"));
    run.wait_for_message("cuda cannot decode it; decoding it in software");
    run.wait_for_all_inputs();
    run.interrupt();

    let mut run = LiveRun::start_command(&folder, &mut command("cuda"));
    assert_eq!(run.program.status(), Some(1), "{}", run.stderr());
    run.wait_for_message("cuda cannot decode it; choose auto or none");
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
