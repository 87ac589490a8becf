//! FFmpeg on the stand-in driver. Other tests rest on its being taken for the real one.

use crate::support::{Folder, tools};

const FRAMES: usize = 5;

/// What FFmpeg's NVDEC decoder gives for `a.mp4`, and the driver's log.
fn decode_on_card(folder: &Folder, format: &str, failures: &str) -> (Vec<u8>, String) {
    let options = "-hwaccel cuda -hwaccel_device 1";
    let words = format!("-v error {options} -i a.mp4 -pix_fmt {format} -f rawvideo -");
    let mut ffmpeg = folder.command("ffmpeg", &words);
    tools::with_stand_in(&mut ffmpeg, &folder.path("log")).env("STAND_IN_FAIL", failures);
    (ffmpeg.output().unwrap().stdout, folder.text("log"))
}

/// Makes `a.y4m`, and gives its pixels.
fn raw_clip(folder: &Folder, format: &str) -> Vec<u8> {
    let source = "-f lavfi -i testsrc2=s=202x118:r=30000/1001";
    folder.ffmpeg(&format!(
        "{source} -frames {FRAMES} -pix_fmt {format} -strict -1 a.y4m"
    ));
    folder.ffmpeg("-i a.y4m -f rawvideo -")
}

#[test]
fn a_clip_for_nvdec_decodes_to_its_own_pixels_on_a_card_and_in_software() {
    for format in ["yuv420p", "yuv420p10le"] {
        let folder = Folder::new();
        let pixels = raw_clip(&folder, format);
        folder.nvdec_clip("a.y4m", "a.mp4");
        let rate = folder.ffprobe("a.mp4", "stream=avg_frame_rate");
        assert_eq!(rate, "30000/1001");
        assert!(folder.ffmpeg("-i a.mp4 -f rawvideo -") == pixels);

        let (decoded, log) = decode_on_card(&folder, format, "");
        assert!(decoded == pixels, "{format}: {log}");
        assert_eq!(log.matches("decode 1").count(), FRAMES, "{log}");

        folder.cropped_nvdec_clip("a.y4m", "cropped.mp4", 6, 4);
        assert!(folder.ffmpeg("-flags unaligned -i cropped.mp4 -f rawvideo -") == pixels);
    }
}

#[test]
fn a_function_fails_from_the_call_that_a_test_names() {
    let folder = Folder::new();
    raw_clip(&folder, "yuv420p");
    folder.nvdec_clip("a.y4m", "a.mp4");
    let (_, log) = decode_on_card(&folder, "yuv420p", "cuvidDecodePicture:3=1");
    assert_eq!(log.matches("decode 1").count(), 2, "{log}");
}
