//! Canvases of more than 8 bits.

use syncview::frame::{ColorModel, Component, Picture, PixelFormat, VideoFormat};
use syncview::render::{Blend, Layer, Scene};
use syncview::{Rect, Size};

use crate::harness::{BACKENDS, draw, frame, scene};

/// It has as many pixels as there are 10-bit values.
const SIZE: Size = Size::new(64, 16);

fn rgba_64() -> PixelFormat {
    let components = [0, 2, 4, 6].map(|offset| Component {
        plane: 0,
        offset,
        step: 8,
    });
    PixelFormat::new(ColorModel::Rgb, &components, (0, 0), 16, 0).unwrap()
}

fn values(picture: &Picture) -> Vec<u16> {
    let samples = picture.data().as_chunks().0;
    samples.iter().copied().map(u16::from_le_bytes).collect()
}

/// A 10-bit picture whose values count up through its planes.
fn counting() -> Picture {
    let mut picture = Picture::new(VideoFormat::new(SIZE, PixelFormat::I420_10)).unwrap();
    let samples = picture.data_mut().as_chunks_mut().0;
    for (sample, value) in samples.iter_mut().zip((0..1024_u16).cycle()) {
        *sample = value.to_le_bytes();
    }
    picture
}

/// Holds both renderers to a value for each sample, by its index.
fn check_values(
    scene: &Scene,
    pixels: PixelFormat,
    tolerance: f64,
    expected: impl Fn(usize) -> f64,
) {
    let pictures = draw(scene, VideoFormat::new(SIZE, pixels));
    for (picture, backend) in pictures.iter().zip(BACKENDS) {
        for (index, value) in values(picture).into_iter().enumerate() {
            let expected = expected(index);
            assert!(
                (f64::from(value) - expected).abs() <= tolerance,
                "{backend}, sample {index}: {value}, not {expected}"
            );
        }
    }
}

#[test]
fn every_10_bit_value_is_kept() {
    let scene = scene([Layer::new(counting().into(), SIZE.into())]);
    check_values(&scene, PixelFormat::I420_10, 0.0, |index| {
        (index % 1024) as f64
    });
}

#[test]
fn blending_keeps_10_bits() {
    let scene = scene([Layer::new(counting().into(), SIZE.into()).opacity(0.75)]);
    check_values(&scene, PixelFormat::I420_10, 0.6, |index| {
        let black = if index < 1024 { 64.0 } else { 512.0 };
        0.75 * (index % 1024) as f64 + 0.25 * black
    });
}

#[test]
fn a_colour_matrix_keeps_10_bits() {
    // Each column is another shade of grey, and limited-range luma runs from 64 to 940.
    let shade = |column: f64| 4.0 * column.floor();
    let greys = frame(SIZE.width, SIZE.height, |x, _| [shade(64.0 * x); 3]);
    let scene = scene([Layer::new(greys, SIZE.into())]);
    check_values(&scene, PixelFormat::I420_10, 0.6, |index| match index {
        ..1024 => 64.0 + 876.0 * shade((index % 64) as f64) / 255.0,
        _ => 512.0,
    });
}

#[test]
fn white_and_full_alpha_are_the_highest_16_bit_value() {
    let white = frame(8, 8, |_, _| [255.0; 3]);
    let mut scene = scene([Layer::new(white, Rect::new(3, 2, 8, 8)).blend(Blend::Replace)]);
    scene.background = [255; 4];
    check_values(&scene, rgba_64(), 0.0, |_| 65535.0);
}

#[test]
fn alpha_adds_up_in_16_bits() {
    // Half of red over a fifth of blue, in the columns from 3 on.
    let red = frame(61, 16, |_, _| [255.0, 0.0, 0.0]);
    let mut scene = scene([Layer::new(red, Rect::new(3, 0, 61, 16)).opacity(0.5)]);
    scene.background = [0, 0, 255, 51];
    check_values(&scene, rgba_64(), 16.0, |index| {
        let pixel = match index / 4 % 64 {
            ..3 => [0.0, 0.0, 1.0, 0.2],
            _ => [0.5 / 0.6, 0.0, 0.1 / 0.6, 0.6],
        };
        65535.0 * pixel[index % 4]
    });
}
