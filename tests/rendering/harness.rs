//! Drawing a scene in every way, and judging the result.

use std::sync::{LazyLock, Mutex, PoisonError};

use syncview::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};
use syncview::render::{Backend, Layer, Renderer, Scene};
use syncview::{Session, Size};

use crate::support::Folder;

/// From 0 to 255.
pub type Rgb = [f64; 3];

/// Two smooth pictures that look different when flipped or turned, at a point from 0 to 1 across and down.
pub fn ramp(x: f64, y: f64) -> Rgb {
    [
        40.0 + 170.0 * x,
        50.0 + 150.0 * y,
        180.0 - 60.0 * x - 70.0 * y,
    ]
}

pub fn other_ramp(x: f64, y: f64) -> Rgb {
    [200.0 - 120.0 * y, 90.0 + 40.0 * x, 40.0 + 160.0 * x]
}

/// A picture of a function, sampled at the pixels' centres.
pub fn paint(format: VideoFormat, pixel: impl Fn(f64, f64) -> Rgb) -> Picture {
    let (mut picture, Size { width, height }) = (Picture::new(format).unwrap(), format.size);
    for (at, out) in (0..).zip(picture.data_mut().chunks_mut(4)) {
        let rgb = pixel(
            (f64::from(at % width) + 0.5) / f64::from(width),
            (f64::from(at / width) + 0.5) / f64::from(height),
        );
        out.copy_from_slice(&[rgb[0], rgb[1], rgb[2], 255.0].map(|value| value.round() as u8));
    }
    picture
}

pub fn frame(width: u32, height: u32, pixel: impl Fn(f64, f64) -> Rgb) -> VideoFrame {
    paint(
        VideoFormat::new(Size::new(width, height), PixelFormat::RGBA),
        pixel,
    )
    .into()
}

pub fn first_frame(folder: &Folder, name: &str) -> VideoFrame {
    let set = Session::builder()
        .input(folder.path(name))
        .open()
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    set.slots[0].value().unwrap().video().unwrap().clone()
}

pub fn scene(layers: impl IntoIterator<Item = Layer>) -> Scene {
    let mut scene = Scene::default();
    scene.layers.extend(layers);
    scene
}

/// The scene from the CPU, then from the GPU.
pub fn draw(scene: &Scene, format: VideoFormat) -> [Picture; 2] {
    static RENDERERS: LazyLock<Mutex<[Renderer; 2]>> = LazyLock::new(|| {
        Mutex::new([Backend::Cpu, Backend::Gpu].map(|backend| Renderer::new(backend).unwrap()))
    });
    RENDERERS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .each_mut()
        .map(|renderer| {
            let mut picture = Picture::new(format).unwrap();
            picture.data_mut().fill(0x5a);
            renderer
                .render(scene.clone(), &mut picture.canvas())
                .unwrap();
            picture
        })
}

/// A pixel of a small canvas, which is BT.601 if it is YUV. Chroma is interpolated from where video puts it.
fn read(picture: &Picture, x: usize, y: usize) -> Rgb {
    let (data, format) = (picture.data(), picture.format());
    let (width, height) = (format.size.width as usize, format.size.height as usize);
    let (across, down) = (width.div_ceil(2), height.div_ceil(2));
    let chroma = |start: usize, step: usize| {
        let (u, v) = (x as f64 / 2.0, (y as f64 / 2.0 - 0.25).max(0.0));
        let at = |i: usize, j: usize| {
            f64::from(
                data[start
                    + ((v as usize + j).min(down - 1) * across + (u as usize + i).min(across - 1))
                        * step],
            )
        };
        let row = |j| at(0, j) * (1.0 - u.fract()) + at(1, j) * u.fract();
        (row(0) * (1.0 - v.fract()) + row(1) * v.fract() - 128.0) * 255.0 / 224.0
    };
    let (cb, cr) = match format.pixels {
        PixelFormat::RGBA => return [0, 1, 2].map(|n| data[4 * (y * width + x) + n].into()),
        PixelFormat::BGRA => return [2, 1, 0].map(|n| data[4 * (y * width + x) + n].into()),
        PixelFormat::NV12 => (chroma(width * height, 2), chroma(width * height + 1, 2)),
        _ => (
            chroma(width * height, 1),
            chroma(width * height + across * down, 1),
        ),
    };
    let luma = (f64::from(data[y * width + x]) - 16.0) * 255.0 / 219.0;
    [
        luma + 1.402 * cr,
        luma - 0.344136 * cb - 0.714136 * cr,
        luma + 1.772 * cb,
    ]
    .map(|value| value.clamp(0.0, 255.0))
}

/// Holds both renderers, on every kind of canvas, to a function of the position in pixels. Pixels near the function's
/// jumps are left out. A failure saves both pictures.
pub fn check(
    name: &str,
    scene: &Scene,
    size: Size,
    within: f64,
    expected: impl Fn(f64, f64) -> Rgb,
) {
    let distance = |a: Rgb, b: Rgb| (0..3).map(|n| (a[n] - b[n]).abs()).fold(0.0, f64::max);
    let (width, height) = (size.width as usize, size.height as usize);
    let points = || (0..width * height).map(|at| (at % width, at / width));
    let wanted = |(x, y): (usize, usize)| expected(x as f64 + 0.5, y as f64 + 0.5);
    for (kind, pixels) in [
        ("rgba", PixelFormat::RGBA),
        ("bgra", PixelFormat::BGRA),
        ("i420", PixelFormat::I420),
        ("nv12", PixelFormat::NV12),
    ] {
        let reach = if pixels.planes() == 1 { 0 } else { 3 };
        let smooth = |&(x, y): &(usize, usize)| {
            let corners = [x.saturating_sub(reach), x + reach]
                .map(|x| [y.saturating_sub(reach), y + reach].map(|y| (x, y)));
            corners
                .as_flattened()
                .iter()
                .all(|&near| distance(wanted(near), wanted((x, y))) < 30.0)
        };
        assert!(
            points().filter(smooth).count() * 2 > width * height,
            "{name}: too little is checked"
        );
        for (picture, backend) in draw(scene, VideoFormat::new(size, pixels))
            .iter()
            .zip(["cpu", "gpu"])
        {
            let got = |(x, y)| read(picture, x, y);
            let Some(point) = points()
                .filter(smooth)
                .find(|&point| distance(got(point), wanted(point)) > within)
            else {
                continue;
            };
            let save = |role: &str, pixel: &dyn Fn((usize, usize)) -> Rgb| {
                let path = format!(
                    "{}/{}-{role}.ppm",
                    env!("CARGO_TARGET_TMPDIR"),
                    name.replace(|c: char| !c.is_alphanumeric(), "-")
                );
                let header = format!("P6 {width} {height} 255\n")
                    .into_bytes()
                    .into_iter();
                std::fs::write(
                    &path,
                    header
                        .chain(points().flat_map(pixel).map(|value| value as u8))
                        .collect::<Vec<_>>(),
                )
                .unwrap();
                path
            };
            let (got_file, wanted_file) = (save("got", &got), save("wanted", &wanted));
            panic!(
                "{name}, {backend} to {kind} at {point:?}: {:.1?}, not {:.1?}; see {got_file} and {wanted_file}",
                got(point),
                wanted(point)
            );
        }
    }
}

/// Checks a frame stretched over a whole canvas against a function of the position from 0 to 1.
pub fn check_frame(
    name: &str,
    frame: &VideoFrame,
    size: Size,
    within: f64,
    expected: impl Fn(f64, f64) -> Rgb,
) {
    let expected = |x: f64, y: f64| expected(x / f64::from(size.width), y / f64::from(size.height));
    check(
        name,
        &scene([Layer::new(frame.clone(), size.into())]),
        size,
        within,
        expected,
    );
}
