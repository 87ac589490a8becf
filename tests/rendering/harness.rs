//! Making pictures, drawing a scene in every way, and judging the result.

use std::array::from_fn;
use std::sync::{LazyLock, Mutex, PoisonError};

use syncview::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};
use syncview::render::{Backend, Layer, Renderer, Scene};
use syncview::{Session, Size};

use crate::support::Folder;

/// Red, green and blue from 0 to 255.
pub type Rgb = [f64; 3];

/// The renderers, in the order of what [`draw`] returns.
pub const BACKENDS: [Backend; 2] = [Backend::Cpu, Backend::Gpu];

const CANVASES: [(&str, PixelFormat); 4] = [
    ("rgba", PixelFormat::RGBA),
    ("bgra", PixelFormat::BGRA),
    ("i420", PixelFormat::I420),
    ("nv12", PixelFormat::NV12),
];

/// Subsampled chroma blurs an edge over this many pixels on each side.
const CHROMA_BLUR: usize = 3;

/// Expected colours that are at least this far apart have an edge between them.
const EDGE_CONTRAST: f64 = 30.0;

/// A smooth picture that looks different when flipped or turned, at a point from 0 to 1 across and
/// down.
pub fn ramp(x: f64, y: f64) -> Rgb {
    [
        40.0 + 170.0 * x,
        50.0 + 150.0 * y,
        180.0 - 60.0 * x - 70.0 * y,
    ]
}

/// A second such picture.
pub fn other_ramp(x: f64, y: f64) -> Rgb {
    [200.0 - 120.0 * y, 90.0 + 40.0 * x, 40.0 + 160.0 * x]
}

/// An opaque RGBA picture of a function from 0 to 1 across and down, taken at the pixels' centres.
pub fn paint(size: Size, colour_at: impl Fn(f64, f64) -> Rgb) -> Picture {
    let mut picture = Picture::new(VideoFormat::new(size, PixelFormat::RGBA)).unwrap();
    let pixels = picture.data_mut().as_chunks_mut().0;
    for (pixel, [column, row]) in pixels.iter_mut().zip(positions(size)) {
        let x = (column as f64 + 0.5) / f64::from(size.width);
        let y = (row as f64 + 0.5) / f64::from(size.height);
        let [red, green, blue] = colour_at(x, y).map(|value| value.round() as u8);
        *pixel = [red, green, blue, 255];
    }
    picture
}

/// The same as a frame.
pub fn frame(width: u32, height: u32, colour_at: impl Fn(f64, f64) -> Rgb) -> VideoFrame {
    paint(Size::new(width, height), colour_at).into()
}

/// The frames of a file, as the library decodes them.
pub fn frames_of(folder: &Folder, name: &str) -> impl Iterator<Item = VideoFrame> {
    let session = Session::builder().input(folder.path(name)).open().unwrap();
    session.map(|set| {
        let set = set.unwrap();
        set.slots[0].value().unwrap().video().unwrap().clone()
    })
}

pub fn first_frame(folder: &Folder, name: &str) -> VideoFrame {
    frames_of(folder, name).next().unwrap()
}

pub fn scene(layers: impl IntoIterator<Item = Layer>) -> Scene {
    let mut scene = Scene::default();
    scene.layers.extend(layers);
    scene
}

/// The scene from the CPU, then from the GPU.
pub fn draw(scene: &Scene, format: VideoFormat) -> [Picture; 2] {
    // Opening a GPU takes far longer than drawing, so it is done once.
    static RENDERERS: LazyLock<Mutex<[Renderer; 2]>> =
        LazyLock::new(|| Mutex::new(BACKENDS.map(|backend| Renderer::new(backend).unwrap())));
    // A byte that a renderer fails to write should not happen to be right.
    const UNWRITTEN: u8 = 0x5a;

    let mut renderers = RENDERERS.lock().unwrap_or_else(PoisonError::into_inner);
    renderers.each_mut().map(|renderer| {
        let mut picture = Picture::new(format).unwrap();
        picture.data_mut().fill(UNWRITTEN);
        renderer
            .render(scene.clone(), &mut picture.canvas())
            .unwrap();
        picture
    })
}

/// Holds both renderers, on every kind of canvas, to a function of the position in pixels.
///
/// Where chroma is subsampled, pixels near the function's edges are left out. A failure saves the
/// picture that was drawn and the one that was expected.
pub fn check(
    name: &str,
    scene: &Scene,
    size: Size,
    tolerance: f64,
    expected: impl Fn(f64, f64) -> Rgb,
) {
    let expected_at = |[x, y]: [usize; 2]| expected(x as f64 + 0.5, y as f64 + 0.5);
    let everywhere: Vec<_> = positions(size).collect();
    let away_from_edges: Vec<_> = positions(size)
        .filter(|&position| !is_near_edge(position, expected_at))
        .collect();
    assert!(
        away_from_edges.len() * 2 > everywhere.len(),
        "{name}: too little is checked"
    );

    for (canvas_name, pixels) in CANVASES {
        let checked = match pixels {
            PixelFormat::RGBA | PixelFormat::BGRA => &everywhere,
            _ => &away_from_edges,
        };
        let pictures = draw(scene, VideoFormat::new(size, pixels));
        for (picture, backend) in pictures.iter().zip(BACKENDS) {
            let drawn_at = |position| read_pixel(picture, position);
            for &position in checked {
                let drawn = drawn_at(position);
                let expected = expected_at(position);
                assert!(
                    distance(drawn, expected) <= tolerance,
                    "{name}, {backend} to {canvas_name} at {position:?}: {drawn:.1?}, not \
                     {expected:.1?}; see {} and {}",
                    save(&format!("{name} drawn"), size, drawn_at),
                    save(&format!("{name} expected"), size, expected_at),
                );
            }
        }
    }
}

/// Checks a frame stretched over a whole canvas against a function of the position from 0 to 1.
pub fn check_frame(
    name: &str,
    frame: &VideoFrame,
    size: Size,
    tolerance: f64,
    expected: impl Fn(f64, f64) -> Rgb,
) {
    let stretched = scene([Layer::new(frame.clone(), size.into())]);
    check(name, &stretched, size, tolerance, |x, y| {
        expected(x / f64::from(size.width), y / f64::from(size.height))
    });
}

/// The column and row of every pixel, row by row.
fn positions(size: Size) -> impl Iterator<Item = [usize; 2]> {
    (0..size.height as usize).flat_map(move |y| (0..size.width as usize).map(move |x| [x, y]))
}

/// The largest difference in red, green or blue.
fn distance(first: Rgb, second: Rgb) -> f64 {
    let differences: Rgb = from_fn(|channel| (first[channel] - second[channel]).abs());
    differences.into_iter().fold(0.0, f64::max)
}

fn is_near_edge([x, y]: [usize; 2], colour_at: impl Fn([usize; 2]) -> Rgb) -> bool {
    let left = x.saturating_sub(CHROMA_BLUR);
    let top = y.saturating_sub(CHROMA_BLUR);
    let right = x + CHROMA_BLUR;
    let bottom = y + CHROMA_BLUR;
    let centre = colour_at([x, y]);
    [[left, top], [right, top], [left, bottom], [right, bottom]]
        .into_iter()
        .any(|corner| distance(colour_at(corner), centre) >= EDGE_CONTRAST)
}

/// A pixel of one of the [`CANVASES`].
fn read_pixel(picture: &Picture, [x, y]: [usize; 2]) -> Rgb {
    let data = picture.data();
    let format = picture.format();
    let index = y * format.size.width as usize + x;
    match format.pixels {
        PixelFormat::RGBA => [0, 1, 2].map(|byte| data[4 * index + byte].into()),
        PixelFormat::BGRA => [2, 1, 0].map(|byte| data[4 * index + byte].into()),
        _ => {
            // The canvases are small, so they are limited-range BT.601.
            let luma = (f64::from(data[index]) - 16.0) * 255.0 / 219.0;
            let chroma = read_chroma(picture, [x, y]);
            let [cb, cr] = chroma.map(|value| (value - 128.0) * 255.0 / 224.0);
            let red = luma + 1.402 * cr;
            let green = luma - 0.344136 * cb - 0.714136 * cr;
            let blue = luma + 1.772 * cb;
            [red, green, blue].map(|value| value.clamp(0.0, 255.0))
        }
    }
}

/// The U and V of a pixel of an I420 or NV12 picture, interpolated from the samples around it.
fn read_chroma(picture: &Picture, [x, y]: [usize; 2]) -> [f64; 2] {
    let format = picture.format();
    let width = format.size.width as usize;
    let height = format.size.height as usize;
    let chroma = &picture.data()[width * height..];
    let columns = width.div_ceil(2);
    let rows = height.div_ceil(2);
    let sample = |component: usize, column: usize, row: usize| {
        let index = row.min(rows - 1) * columns + column.min(columns - 1);
        f64::from(match format.pixels {
            PixelFormat::NV12 => chroma[2 * index + component],
            _ => chroma[component * columns * rows + index],
        })
    };

    // Video puts a chroma sample on the left of its two columns, and midway between its two rows.
    let across = x as f64 / 2.0;
    let down = (y as f64 / 2.0 - 0.25).max(0.0);
    let left = across as usize;
    let top = down as usize;
    let between = |from: f64, to: f64, share: f64| from * (1.0 - share) + to * share;
    from_fn(|component| {
        let [upper, lower] = [top, top + 1].map(|row| {
            let [first, second] = [left, left + 1].map(|column| sample(component, column, row));
            between(first, second, across.fract())
        });
        between(upper, lower, down.fract())
    })
}

/// Writes a picture to look at, and returns its path.
fn save(name: &str, size: Size, colour_at: impl Fn([usize; 2]) -> Rgb) -> String {
    let mut bytes = format!("P6 {} {} 255\n", size.width, size.height).into_bytes();
    for position in positions(size) {
        bytes.extend(colour_at(position).map(|value| value as u8));
    }
    let name = name.replace(|character: char| !character.is_alphanumeric(), "-");
    let path = format!("{}/{name}.ppm", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, bytes).unwrap();
    path
}
