use egui::{Color32, ColorImage};
use syncview::Size;
use syncview::frame::{Picture, PixelFormat, Range, VideoFormat, VideoFrame};

use super::FrameCounts;
use super::plots::{BACKGROUND, OUT_OF_RANGE, Plot};
use super::readout::PixelReading;

/// A frame of one row. Its samples are listed as they lie in memory.
fn frame(pixels: PixelFormat, range: Range, width: u32, samples: &[u16]) -> VideoFrame {
    let mut format = VideoFormat::new(Size::new(width, 1), pixels);
    format.color.range = range;
    let sample_bytes = usize::from(pixels.bits().div_ceil(8));
    let to_bytes = |sample: &u16| sample.to_le_bytes().into_iter().take(sample_bytes);
    let bytes: Vec<u8> = samples.iter().flat_map(to_bytes).collect();

    let mut picture = Picture::new(format).unwrap();
    picture.data_mut().copy_from_slice(&bytes);
    picture.into()
}

fn is_lit(color: Color32) -> bool {
    color != BACKGROUND && color != OUT_OF_RANGE
}

/// How far above the bottom row each lit pixel of a column is.
fn lit_heights(image: &ColorImage, x: usize) -> Vec<usize> {
    let top = image.height() - 1;
    (0..=top).filter(|y| is_lit(image[(x, top - y)])).collect()
}

#[test]
fn a_histogram_has_a_bar_for_each_value_as_high_as_the_root_of_its_count() {
    let grey = frame(PixelFormat::GRAY, Range::Full, 5, &[0, 0, 255, 0, 0]);
    let counts = FrameCounts::of(0, &grey).unwrap();
    assert_eq!(counts.black_and_white(), [0, 255]);
    assert_eq!(Plot::Histogram.components(&counts), "Y");

    // No value is lost where there are fewer pixels than values.
    for width in [256, 100] {
        let image = Plot::Histogram.draw(&counts, [width, 10]);
        let bars: Vec<_> = (0..width).map(|x| lit_heights(&image, x).len()).collect();
        let mut expected = vec![0; width];
        expected[0] = 10;
        expected[width - 1] = 5;
        assert_eq!(bars, expected);
        assert!(!image.pixels().contains(&OUT_OF_RANGE));
    }
}

#[test]
fn a_waveform_shows_luma_between_the_same_limits_at_8_and_10_bits() {
    for (pixels, samples) in [
        (PixelFormat::I420, [16, 235, 128, 128]),
        (PixelFormat::I420_10, [64, 940, 512, 512]),
    ] {
        let counts = FrameCounts::of(0, &frame(pixels, Range::Limited, 2, &samples)).unwrap();
        let black_and_white = [samples[0], samples[1]].map(u32::from);
        assert_eq!(counts.black_and_white(), black_and_white);

        let image = Plot::Waveform.draw(&counts, [2, 256]);
        assert_eq!(lit_heights(&image, 0), [16]);
        assert_eq!(lit_heights(&image, 1), [235]);
        let is_legal = |value: &usize| image[(0, 255 - value)] != OUT_OF_RANGE;
        assert!((0..256).filter(is_legal).eq(16..=235));
    }
}

#[test]
fn a_waveform_of_rgb_has_a_trace_in_each_colour() {
    let orange = frame(PixelFormat::RGBA, Range::Full, 1, &[250, 120, 5, 255]);
    let image = Plot::Waveform.draw(&FrameCounts::of(0, &orange).unwrap(), [1, 256]);
    assert_eq!(lit_heights(&image, 0), [5, 120, 250]);
    for (channel, value) in [250, 120, 5].into_iter().enumerate() {
        let color = image[(0, 255 - value)];
        assert_eq!((0..3).max_by_key(|&it| color[it]), Some(channel));
    }
}

#[test]
fn a_difference_is_of_stored_values_only_where_they_mean_the_same() {
    let read = |pixels, range, samples: &[u16]| {
        PixelReading::at(&frame(pixels, range, 1, samples), [0.5, 0.5])
    };
    let white = read(PixelFormat::I420, Range::Limited, &[235, 128, 128]);
    assert_eq!(white.words().join(" "), "0,0 Y235 U128 V128 #ffffff");

    let less_white = |pixels, range, samples: &[u16]| {
        let difference = read(pixels, range, samples).minus(&white);
        difference.join(" ")
    };
    let darker = less_white(PixelFormat::NV12, Range::Limited, &[230, 128, 130]);
    assert_eq!(darker, "Y-5 U+0 V+2");
    let deeper = less_white(PixelFormat::I420_10, Range::Limited, &[939, 512, 515]);
    assert_eq!(deeper, "Y-1 U+0 V+3 10 bits");
    let full = less_white(PixelFormat::I420, Range::Full, &[255, 128, 128]);
    assert_eq!(full, "R+0 G+0 B+0 8 bits");
    let rgb = less_white(PixelFormat::RGBA, Range::Full, &[255, 250, 245, 255]);
    assert_eq!(rgb, "R+0 G-5 B-10 8 bits");
}
