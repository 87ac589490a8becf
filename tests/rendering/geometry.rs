//! Layouts, orientations and scaling.

use syncview::frame::{Orientation, Picture, PixelFormat, VideoFormat, VideoFrame};
use syncview::layout::{Layout, View};
use syncview::render::{Layer, Scene};
use syncview::{Rect, Size};

use crate::harness::{Rgb, check, check_frame, draw, frame, other_ramp, paint, ramp, scene};

/// A picture's colour at a pixel position, if it is drawn there.
fn within(
    [left, top, width, height]: [f64; 4],
    picture: fn(f64, f64) -> Rgb,
    x: f64,
    y: f64,
) -> Option<Rgb> {
    let (x, y) = ((x - left) / width, (y - top) / height);
    ((0.0..1.0).contains(&x) && (0.0..1.0).contains(&y)).then(|| picture(x, y))
}

#[test]
fn all_seven_layouts() {
    let frames = [
        frame(320, 240, ramp),
        frame(200, 150, other_ramp),
        frame(90, 90, ramp),
    ];
    let size = Size::new(384, 288);
    let laid_out = |view: View, inputs: usize| {
        let sizes: Vec<_> = frames[..inputs]
            .iter()
            .map(|frame| frame.format().size)
            .collect();
        Scene::from_tiles(&view.tiles(size, &sizes), |input, rect| {
            Some(Layer::new(frames[input].clone(), rect))
        })
    };
    let tiled: [(Layout, &[[f64; 4]]); 4] = [
        (
            Layout::Row,
            &[[0.0, 72.0, 192.0, 144.0], [192.0, 72.0, 192.0, 144.0]],
        ),
        (
            Layout::Column,
            &[[96.0, 0.0, 192.0, 144.0], [96.0, 144.0, 192.0, 144.0]],
        ),
        (
            Layout::Grid,
            &[
                [0.0, 0.0, 192.0, 144.0],
                [192.0, 0.0, 192.0, 144.0],
                [24.0, 144.0, 144.0, 144.0],
            ],
        ),
        (
            Layout::Pip,
            &[[0.0, 0.0, 384.0, 288.0], [290.0, 218.0, 85.0, 64.0]],
        ),
    ];
    for (layout, places) in tiled {
        let top = |x, y| {
            places
                .iter()
                .zip([ramp, other_ramp, ramp])
                .rev()
                .find_map(|(&place, picture)| within(place, picture, x, y))
        };
        check(
            &format!("{layout:?}"),
            &laid_out(View::new(layout), places.len()),
            size,
            4.0,
            |x, y| top(x, y).unwrap_or_default(),
        );
    }
    type Mix = fn(f64, f64, f64) -> f64;
    let paired: [(Layout, Mix); 3] = [
        (Layout::Wipe, |x, a, b| if x < 96.0 { a } else { b }),
        (Layout::Blend, |_, a, b| (a + b) / 2.0),
        (Layout::Diff, |_, a, b| ((a - b).abs() * 1.5).min(255.0)),
    ];
    for (layout, mix) in paired {
        let mut view = View::new(layout);
        (view.wipe, view.gain) = (0.25, 1.5);
        let expected = |x, y| {
            [0, 1, 2].map(|n| {
                mix(
                    x,
                    ramp(x / 384.0, y / 288.0)[n],
                    other_ramp(x / 384.0, y / 288.0)[n],
                )
            })
        };
        check(
            &format!("{layout:?}"),
            &laid_out(view, 2),
            size,
            4.0,
            expected,
        );
    }
}

#[test]
fn all_eight_orientations_with_subsampled_chroma() {
    // Where each upright point is stored.
    type Stored = fn(f64, f64) -> (f64, f64);
    let orientations: [(Orientation, Stored); 8] = [
        (Orientation::Upright, |x, y| (x, y)),
        (Orientation::Rotate90, |x, y| (y, 1.0 - x)),
        (Orientation::Rotate180, |x, y| (1.0 - x, 1.0 - y)),
        (Orientation::Rotate270, |x, y| (1.0 - y, x)),
        (Orientation::FlipHorizontal, |x, y| (1.0 - x, y)),
        (Orientation::FlipVertical, |x, y| (x, 1.0 - y)),
        (Orientation::Transpose, |x, y| (y, x)),
        (Orientation::Transverse, |x, y| (1.0 - y, 1.0 - x)),
    ];
    let size = Size::new(201, 151);
    let rgba = paint(VideoFormat::new(size, PixelFormat::RGBA), ramp);
    let [nv12, _] = draw(
        &scene([Layer::new(rgba.clone().into(), size.into())]),
        VideoFormat::new(size, PixelFormat::NV12),
    );
    for (orientation, stored) in orientations {
        for source in [&rgba, &nv12] {
            let mut format = *source.format();
            format.orientation = orientation;
            let mut turned = Picture::new(format).unwrap();
            turned.data_mut().copy_from_slice(source.data());
            let expected = |x, y| ramp(stored(x, y).0, stored(x, y).1);
            check_frame(
                &format!("{orientation:?}"),
                &turned.into(),
                format.display_size(),
                4.5,
                expected,
            );
        }
    }
}

#[test]
fn fine_stripes_shrink_to_grey_without_aliasing() {
    let stripes = |x: f64, y: f64| {
        [if ((x * 1920.0) as u32 + (y * 1080.0) as u32).is_multiple_of(2) {
            255.0
        } else {
            0.0
        }; 3]
    };
    let lines = |x: f64, _| {
        [if ((x * 1920.0) as u32).is_multiple_of(2) {
            255.0
        } else {
            0.0
        }; 3]
    };
    for (name, source) in [
        ("checks", frame(1920, 1080, stripes)),
        ("lines", frame(1920, 1080, lines)),
    ] {
        for (width, height) in [(480, 270), (427, 241), (100, 57), (14, 10)] {
            // The edges repeat, which tints the outermost pixels, so they are left off the canvas.
            let shrunk = scene([Layer::new(source.clone(), Rect::new(-2, -2, width, height))]);
            check(
                &format!("{name} at {width}"),
                &shrunk,
                Size::new(width - 4, height - 4),
                7.0,
                |_, _| [127.5; 3],
            );
        }
    }
}

#[test]
fn zoomed_pixels_are_sharp_when_asked() {
    let quarters = |x: f64, y: f64| {
        [
            if x < 0.5 { 200.0 } else { 40.0 },
            if y < 0.5 { 40.0 } else { 200.0 },
            90.0,
        ]
    };
    let source: VideoFrame = frame(2, 2, quarters);
    let mut zoomed = scene([Layer::new(
        source,
        Rect::new(-10_000, -9_980, 20_064, 20_000),
    )]);
    zoomed.sharp = true;
    check("sharp", &zoomed, Size::new(64, 64), 2.0, |x, y| {
        quarters(x / 64.0, y / 40.0)
    });
}
