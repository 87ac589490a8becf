//! Every pixel format, as FFmpeg writes it.

use syncview::Size;
use syncview::frame::{PixelFormat, VideoFormat};

use crate::harness::{Rgb, check_frame, first_frame, paint, ramp};
use crate::support::Folder;

const SIZE: Size = Size::new(192, 144);

/// Converts a picture with this alpha to each format, and checks it at its own size, halved and at odd ratios.
fn check_formats(formats: &str, alpha: u8, within: f64, expected: impl Fn(f64, f64) -> Rgb) {
    let folder = Folder::new();
    let mut source = paint(VideoFormat::new(SIZE, PixelFormat::RGBA), ramp);
    source
        .data_mut()
        .iter_mut()
        .skip(3)
        .step_by(4)
        .for_each(|value| *value = alpha);
    folder.write("source", source.data());
    for format in formats.split_whitespace() {
        let exact = "-sws_flags bilinear+accurate_rnd+full_chroma_int+full_chroma_inp";
        folder.ffmpeg(&format!(
            "-f rawvideo -pix_fmt rgba -s {SIZE} -i source {exact} -pix_fmt {format} -c:v rawvideo a.nut"
        ));
        assert_eq!(folder.ffprobe("a.nut", "stream=pix_fmt"), format);
        for size in [SIZE, Size::new(96, 72), Size::new(131, 201)] {
            check_frame(
                &format!("{format} at {size}"),
                &first_frame(&folder, "a.nut"),
                size,
                within,
                &expected,
            );
        }
    }
}

#[test]
fn yuv_planar_semi_planar_and_packed() {
    let formats = "yuv420p yuv422p yuv444p yuv440p nv12 nv21 yuyv422 uyvy422 yuv420p10le yuv422p10le yuv444p12le yuv420p16le";
    check_formats(formats, 255, 4.5, ramp);
    check_formats("yuv411p yuv410p", 255, 6.0, ramp);
}

#[test]
fn rgb_planar_and_packed() {
    check_formats(
        "rgb24 bgr24 rgba bgra argb abgr rgb0 0bgr gbrp gbrp10le rgb48le",
        255,
        4.0,
        ramp,
    );
}

#[test]
fn grey() {
    let luma = |x, y| {
        [[0.299, 0.587, 0.114]
            .iter()
            .zip(ramp(x, y))
            .map(|(weight, value)| weight * value)
            .sum(); 3]
    };
    check_formats("gray gray10le gray16le gray16be", 255, 2.5, luma);
}

#[test]
fn rare_formats_are_converted() {
    check_formats("yuv420p10be rgb48be", 255, 4.5, ramp);
    check_formats("rgb565le", 255, 13.0, ramp);
}

#[test]
fn alpha_lets_the_background_through() {
    check_formats(
        "rgba yuva420p yuva444p10le gbrap rgba64be",
        102,
        3.5,
        |x, y| ramp(x, y).map(|value| value * 0.4),
    );
}

#[test]
fn webm_alpha_and_palettes_are_read() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i color=white@0.5:s=64x48:d=0.1,format=yuva420p -c:v libvpx-vp9 -lossless 1 a.webm");
    check_frame(
        "webm alpha",
        &first_frame(&folder, "a.webm"),
        SIZE,
        2.0,
        |_, _| [127.5; 3],
    );
    folder.ffmpeg("-f lavfi -i color=red:s=64x48,format=rgb24 -frames:v 1 -pix_fmt pal8 a.png");
    check_frame(
        "palette",
        &first_frame(&folder, "a.png"),
        SIZE,
        4.0,
        |_, _| [253.0, 0.0, 0.0],
    );
}
