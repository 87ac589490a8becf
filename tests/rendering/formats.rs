//! Every pixel format, as FFmpeg writes it.

use syncview::Size;

use crate::harness::{Rgb, check_frame, first_frame, paint, ramp};
use crate::support::Folder;

const SIZE: Size = Size::new(192, 144);

/// The picture's own size, half of it, and a size at odd ratios. Each takes other loops.
const DRAWN_SIZES: [Size; 3] = [SIZE, Size::new(96, 72), Size::new(131, 201)];

/// Keeps the errors of FFmpeg's own conversion small.
const ACCURATE: &str = "-sws_flags bilinear+accurate_rnd+full_chroma_int+full_chroma_inp";

const OPAQUE: u8 = 255;

/// Has FFmpeg convert [`ramp`] with this alpha to each of the formats, and checks how it is drawn.
fn check_formats(formats: &str, alpha: u8, tolerance: f64, expected: impl Fn(f64, f64) -> Rgb) {
    let folder = Folder::new();
    let mut source = paint(SIZE, ramp);
    for pixel in source.data_mut().chunks_mut(4) {
        pixel[3] = alpha;
    }
    folder.write("source", source.data());

    for format in formats.split_whitespace() {
        folder.ffmpeg(&format!(
            "-f rawvideo -pix_fmt rgba -s {SIZE} -i source \
             {ACCURATE} -pix_fmt {format} -c:v rawvideo a.nut"
        ));
        // The file has to hold the very format that was asked for.
        assert_eq!(folder.ffprobe("a.nut", "stream=pix_fmt"), format);

        let frame = first_frame(&folder, "a.nut");
        for size in DRAWN_SIZES {
            let name = format!("{format} at {size}");
            check_frame(&name, &frame, size, tolerance, &expected);
        }
    }
}

#[test]
fn yuv_planar() {
    check_formats("yuv420p yuv422p yuv444p yuv440p", OPAQUE, 4.5, ramp);
    // With a chroma sample for every four columns, more is lost.
    check_formats("yuv411p yuv410p", OPAQUE, 6.0, ramp);
}

#[test]
fn yuv_semi_planar_and_packed() {
    check_formats("nv12 nv21 yuyv422 uyvy422", OPAQUE, 4.5, ramp);
}

#[test]
fn yuv_of_more_than_8_bits() {
    let formats = "yuv420p10le yuv422p10le yuv444p12le yuv420p16le";
    check_formats(formats, OPAQUE, 4.5, ramp);
}

#[test]
fn rgb_packed() {
    let formats = "rgb24 bgr24 rgba bgra argb abgr rgb0 0bgr rgb48le";
    check_formats(formats, OPAQUE, 4.0, ramp);
}

#[test]
fn rgb_planar() {
    check_formats("gbrp gbrp10le", OPAQUE, 4.0, ramp);
}

#[test]
fn grey() {
    // FFmpeg makes grey with the weights of BT.601.
    let luma = |x, y| {
        let [red, green, blue] = ramp(x, y);
        [0.299 * red + 0.587 * green + 0.114 * blue; 3]
    };
    check_formats("gray gray10le gray16le gray16be", OPAQUE, 2.5, luma);
}

#[test]
fn rare_formats_are_converted() {
    check_formats("yuv420p10be rgb48be", OPAQUE, 4.5, ramp);
    // Five bits are steps of eight.
    check_formats("rgb565le", OPAQUE, 13.0, ramp);
}

#[test]
fn alpha_lets_the_background_through() {
    const ALPHA: u8 = 102;
    let over_black = |x, y| ramp(x, y).map(|value| value * f64::from(ALPHA) / 255.0);
    let formats = "rgba yuva420p yuva444p10le gbrap rgba64be";
    check_formats(formats, ALPHA, 3.5, over_black);
}

#[test]
fn the_alpha_of_webm_is_read() {
    let folder = Folder::new();
    folder.ffmpeg(
        "-f lavfi -i color=white@0.5:s=64x48:d=0.1,format=yuva420p \
         -c:v libvpx-vp9 -lossless 1 a.webm",
    );
    // Half of white shows over the black background.
    let frame = first_frame(&folder, "a.webm");
    check_frame("webm alpha", &frame, SIZE, 2.0, |_, _| [127.5; 3]);
}

#[test]
fn a_palette_is_read() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i color=red:s=64x48,format=rgb24 -frames:v 1 -pix_fmt pal8 a.png");
    // FFmpeg's conversions leave the red just short of 255.
    let frame = first_frame(&folder, "a.png");
    check_frame("palette", &frame, SIZE, 4.0, |_, _| [253.0, 0.0, 0.0]);
}
