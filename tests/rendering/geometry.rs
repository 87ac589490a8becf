//! Layouts, orientations and scaling.

use std::array::from_fn;

use syncview::frame::{Orientation, Picture, PixelFormat, VideoFormat, VideoFrame};
use syncview::layout::{Layout, View};
use syncview::render::{Layer, Scene};
use syncview::{Rect, Size};

use crate::harness::{Rgb, check, check_frame, draw, frame, other_ramp, paint, ramp, scene};

const CANVAS: Size = Size::new(384, 288);
const BLACK: Rgb = [0.0; 3];
const WHITE: Rgb = [255.0; 3];

/// A picture to lay out.
struct Input {
    size: Size,
    colour_at: fn(f64, f64) -> Rgb,
}

/// Two inputs have the canvas's shape, and the third is square.
const INPUTS: [Input; 3] = [
    Input {
        size: Size::new(320, 240),
        colour_at: ramp,
    },
    Input {
        size: Size::new(200, 150),
        colour_at: other_ramp,
    },
    Input {
        size: Size::new(90, 90),
        colour_at: ramp,
    },
];

impl Input {
    /// The colour at a position on the canvas, if the input is stretched over `rect` and is there.
    fn colour_on(&self, rect: Rect, x: f64, y: f64) -> Option<Rgb> {
        let x = (x - f64::from(rect.x)) / f64::from(rect.width);
        let y = (y - f64::from(rect.y)) / f64::from(rect.height);
        let is_inside = (0.0..1.0).contains(&x) && (0.0..1.0).contains(&y);
        is_inside.then(|| (self.colour_at)(x, y))
    }
}

fn lay_out(view: View, inputs: &[Input]) -> Scene {
    let sizes: Vec<_> = inputs.iter().map(|input| input.size).collect();
    Scene::from_tiles(&view.tiles(CANVAS, &sizes), |input, rect| {
        let picture = paint(inputs[input].size, inputs[input].colour_at);
        Some(Layer::new(picture.into(), rect))
    })
}

/// Checks that a layout puts the first inputs on these rectangles, each over those before it.
fn check_places(layout: Layout, places: &[Rect]) {
    let scene = lay_out(View::new(layout), &INPUTS[..places.len()]);
    check(&layout.to_string(), &scene, CANVAS, 4.0, |x, y| {
        let mut top_first = INPUTS.iter().zip(places).rev();
        let colour = top_first.find_map(|(input, &place)| input.colour_on(place, x, y));
        colour.unwrap_or(BLACK)
    });
}

/// Checks a view of two inputs. `mix` takes a pixel's x and the two inputs' values in one channel.
fn check_pair(view: View, mix: impl Fn(f64, f64, f64) -> f64) {
    let scene = lay_out(view, &INPUTS[..2]);
    check(&view.layout.to_string(), &scene, CANVAS, 4.0, |x, y| {
        let across = x / f64::from(CANVAS.width);
        let down = y / f64::from(CANVAS.height);
        let first = (INPUTS[0].colour_at)(across, down);
        let second = (INPUTS[1].colour_at)(across, down);
        from_fn(|channel| mix(x, first[channel], second[channel]))
    });
}

#[test]
fn rows_columns_and_grids_centre_each_picture_in_its_cell() {
    let half_size = |x, y| Rect::new(x, y, 192, 144);
    check_places(Layout::Row, &[half_size(0, 72), half_size(192, 72)]);
    check_places(Layout::Column, &[half_size(96, 0), half_size(96, 144)]);

    let square = Rect::new(24, 144, 144, 144);
    check_places(Layout::Grid, &[half_size(0, 0), half_size(192, 0), square]);
}

#[test]
fn a_pip_has_the_second_picture_small_in_the_corner() {
    let inset = Rect::new(290, 218, 85, 64);
    check_places(Layout::Pip, &[CANVAS.into(), inset]);
}

#[test]
fn wipes_blends_and_diffs_combine_a_pair() {
    let mut wipe = View::new(Layout::Wipe);
    wipe.wipe = 0.25;
    let line = 0.25 * f64::from(CANVAS.width);
    check_pair(wipe, |x, left, right| if x < line { left } else { right });

    let blend = View::new(Layout::Blend);
    check_pair(blend, |_, first, second| (first + second) / 2.0);

    let mut diff = View::new(Layout::Diff);
    diff.gain = 1.5;
    check_pair(diff, |_, first, second| {
        ((first - second).abs() * 1.5).min(255.0)
    });
}

/// Where a point of the upright picture is stored, from 0 to 1 across and down.
fn stored_point(orientation: Orientation, x: f64, y: f64) -> [f64; 2] {
    match orientation {
        Orientation::Upright => [x, y],
        Orientation::Rotate90 => [y, 1.0 - x],
        Orientation::Rotate180 => [1.0 - x, 1.0 - y],
        Orientation::Rotate270 => [1.0 - y, x],
        Orientation::FlipHorizontal => [1.0 - x, y],
        Orientation::FlipVertical => [x, 1.0 - y],
        Orientation::Transpose => [y, x],
        Orientation::Transverse => [1.0 - y, 1.0 - x],
    }
}

/// The same bytes, tagged with an orientation.
fn with_orientation(picture: &Picture, orientation: Orientation) -> VideoFrame {
    let mut format = *picture.format();
    format.orientation = orientation;
    let mut tagged = Picture::new(format).unwrap();
    tagged.data_mut().copy_from_slice(picture.data());
    tagged.into()
}

#[test]
fn all_eight_orientations_with_subsampled_chroma() {
    // With odd sides, the last chroma samples stand for one pixel only, which mirroring must mind.
    let size = Size::new(201, 151);
    let rgba = paint(size, ramp);
    let copy = scene([Layer::new(rgba.clone().into(), size.into())]);
    let [nv12, _] = draw(&copy, VideoFormat::new(size, PixelFormat::NV12));

    for orientation in [
        Orientation::Upright,
        Orientation::Rotate90,
        Orientation::Rotate180,
        Orientation::Rotate270,
        Orientation::FlipHorizontal,
        Orientation::FlipVertical,
        Orientation::Transpose,
        Orientation::Transverse,
    ] {
        for picture in [&rgba, &nv12] {
            let frame = with_orientation(picture, orientation);
            let upright = frame.format().display_size();
            check_frame(&format!("{orientation:?}"), &frame, upright, 4.5, |x, y| {
                let [stored_x, stored_y] = stored_point(orientation, x, y);
                ramp(stored_x, stored_y)
            });
        }
    }
}

/// Shrinks a 1080p pattern that is half white and half black, and checks that it comes out grey.
fn check_shrinks_to_grey(name: &str, is_white: impl Fn(u32, u32) -> bool) {
    // The edges repeat, which tints the outermost pixels, so they are left off the canvas.
    const BORDER: u32 = 2;

    let pattern = frame(1920, 1080, |x, y| {
        let column = (x * 1920.0) as u32;
        let row = (y * 1080.0) as u32;
        if is_white(column, row) { WHITE } else { BLACK }
    });
    for (width, height) in [(480, 270), (427, 241), (100, 57), (14, 10)] {
        let corner = -(BORDER as i32);
        let rect = Rect::new(corner, corner, width, height);
        let shrunk = scene([Layer::new(pattern.clone(), rect)]);
        let canvas = Size::new(width - 2 * BORDER, height - 2 * BORDER);
        let name = format!("{name} at {width}");
        check(&name, &shrunk, canvas, 7.0, |_, _| [127.5; 3]);
    }
}

#[test]
fn fine_checks_shrink_to_grey_without_aliasing() {
    check_shrinks_to_grey("checks", |column, row| (column + row).is_multiple_of(2));
}

#[test]
fn fine_stripes_shrink_to_grey_without_aliasing() {
    check_shrinks_to_grey("stripes", |column, _| column.is_multiple_of(2));
}

#[test]
fn zoomed_pixels_are_sharp_when_asked() {
    let four_pixels = |x: f64, y: f64| {
        let red = if x < 0.5 { 200.0 } else { 40.0 };
        let green = if y < 0.5 { 40.0 } else { 200.0 };
        [red, green, 90.0]
    };
    // The four meet at (32, 20) on the canvas.
    let rect = Rect::new(-10_000, -9_980, 20_064, 20_000);
    let mut zoomed = scene([Layer::new(frame(2, 2, four_pixels), rect)]);
    zoomed.sharp = true;

    check("sharp", &zoomed, Size::new(64, 64), 2.0, |x, y| {
        four_pixels(x / 64.0, y / 40.0)
    });
}
