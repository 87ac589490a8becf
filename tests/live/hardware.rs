//! Choosing decoders and encoders, as far as that can be tried without the hardware.

use crate::support::rtsp::Camera;
use crate::support::{Folder, H264, SYNCVIEW};

#[test]
fn auto_falls_back_to_software_and_named_hardware_that_fails_is_an_error() {
    let (folder, camera) = (Folder::new(), Camera::start(0, ""));
    folder.clip(0..20, "25", &format!("{H264} a.mp4"));
    folder.levels(0..20, "ffv1.mkv");
    // A CUDA driver that agrees to everything that FFmpeg asks, with no decoder behind it. So the device opens, and set-up
    // fails at the first frame.
    let library = String::from_utf8(
        folder
            .run("pkg-config", "--variable=libdir libavutil")
            .stdout,
    )
    .unwrap();
    let bytes = std::fs::read(format!("{}/libavutil.so", library.trim())).unwrap();
    let is_function = |name: &&[u8]| {
        name.starts_with(b"cu")
            && name.get(2).is_some_and(u8::is_ascii_uppercase)
            && name
                .iter()
                .all(|it| it.is_ascii_alphanumeric() || *it == b'_')
    };
    let functions: std::collections::BTreeSet<_> = bytes
        .split(|&byte| byte == 0)
        .filter(is_function)
        .map(String::from_utf8_lossy)
        .collect();
    folder.write(
        "hollow.c",
        functions
            .iter()
            .map(|name| format!("int {name}() {{ return 0; }}\n"))
            .collect::<String>(),
    );
    folder.run("gcc", "-shared -fPIC -o libcuda.so.1 hollow.c");
    folder.write("libnvcuvid.so.1", "");

    let live = format!("sets {} --duration 1", camera.url());
    for (words, status, expected) in [
        (
            "a.mp4 -y -o out.y4m --hwaccel auto".to_owned(),
            0,
            "a.mp4 is decoded in software",
        ),
        (
            "sets a.mp4 --hwaccel cuda".to_owned(),
            1,
            "a.mp4: cuda cannot decode it; choose auto or none",
        ),
        (
            "sets ffv1.mkv --hwaccel cuda".to_owned(),
            1,
            "ffv1.mkv: cuda cannot decode it",
        ),
        (
            "sets a.mp4 --hwaccel vaapi:/dev/null".to_owned(),
            1,
            "no vaapi:/dev/null device can be opened",
        ),
        (
            "sets a.mp4 --hwaccel fast".to_owned(),
            2,
            "write auto, none, ",
        ),
        (
            format!("{live} --hwaccel auto"),
            0,
            "cuda cannot decode it; decoding it in software",
        ),
        (
            format!("{live} --hwaccel cuda"),
            1,
            "cuda cannot decode it; choose auto or none",
        ),
    ] {
        let output = folder
            .command(SYNCVIEW, &words)
            .env("LD_LIBRARY_PATH", folder.path(""))
            .output()
            .unwrap();
        assert!(
            output.status.code() == Some(status)
                && String::from_utf8_lossy(&output.stderr).contains(expected),
            "{words}: {output:?}"
        );
    }
    assert_eq!(
        folder.numbers("out.y4m", 1),
        (0..20).map(|n| vec![Some(n)]).collect::<Vec<_>>()
    );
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
        assert_eq!(
            (
                folder.ffprobe(name, "stream=codec_name"),
                folder.numbers(name, 1)[9][0]
            ),
            (codec.to_owned(), Some(9))
        );
    }
    for (words, status, expected) in [
        ("--encoder aac -o x.mp4", 2, "is no video encoder"),
        ("--encoder libx264 -o x.png", 2, "only for .mp4"),
        (
            "--encoder libx264 -o x.webm",
            1,
            "cannot hold what libx264 makes",
        ),
        (
            "--encoder h264_nvenc -o x.mp4",
            1,
            "check that its hardware and driver are there",
        ),
    ] {
        let output = folder
            .command(SYNCVIEW, &format!("a.mp4 {words}"))
            .env("CUDA_VISIBLE_DEVICES", "")
            .output()
            .unwrap();
        assert!(
            output.status.code() == Some(status)
                && String::from_utf8_lossy(&output.stderr).contains(expected),
            "{words}: {output:?}"
        );
    }
    assert!(
        folder
            .names()
            .iter()
            .all(|name| !name.starts_with(['x', '.']))
    );
}
