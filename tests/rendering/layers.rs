//! Blending, canvases, and the two renderers against each other on random scenes.

use fastrand::Rng;
use syncview::frame::{
    Canvas, ColorModel, Component, Orientation, Picture, PixelFormat, PlaneMut, Siting, VideoFormat,
};
use syncview::render::{Backend, Blend, Layer, Renderer};
use syncview::{ErrorKind, Rect, Size};

use crate::harness::{BACKENDS, Rgb, draw, frame, ramp, scene};

const FORMATS: [PixelFormat; 5] = [
    PixelFormat::I420,
    PixelFormat::NV12,
    PixelFormat::I444,
    PixelFormat::BGRA,
    PixelFormat::GRAY,
];

/// A layer of one colour over a whole canvas.
fn flat_layer(size: Size, colour: Rgb) -> Layer {
    Layer::new(frame(size.width, size.height, |_, _| colour), size.into())
}

/// The largest difference between two bytes at the same place.
fn largest_difference(first: &[u8], second: &[u8]) -> u8 {
    assert_eq!(first.len(), second.len());
    let pairs = first.iter().zip(second);
    let differences = pairs.map(|(first, second)| first.abs_diff(*second));
    differences.max().unwrap()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A frame of noise, which may be scaled, clipped, translucent or partly off the canvas.
fn random_layer(rng: &mut Rng) -> Layer {
    use Orientation::{Rotate90, Rotate180, Upright};

    let size = Size::new(rng.u32(1..40), rng.u32(1..40));
    let mut format = VideoFormat::new(size, pick(rng, &FORMATS));
    format.orientation = pick(rng, &[Upright, Rotate90, Rotate180]);
    format.color.siting = pick(rng, &[Siting::Left, Siting::Center, Siting::TopLeft]);
    let mut picture = Picture::new(format).unwrap();
    rng.fill(picture.data_mut());

    // Copying, doubling and halving have loops of their own.
    let [width, height] = [size.width, size.height].map(|side| {
        let any_length = rng.u32(0..90);
        pick(rng, &[side, 2 * side, side.div_ceil(2), any_length])
    });
    let rect = Rect::new(rng.i32(-20..30), rng.i32(-20..30), width, height);
    let opacity = pick(rng, &[1.0, 1.0, 0.3]);
    let clip = Rect::new(rng.i32(-9..9), rng.i32(-9..9), 45, 45);
    Layer::new(picture.into(), rect).opacity(opacity).clip(clip)
}

#[test]
fn blends_on_a_transparent_canvas() {
    let size = Size::new(4, 4);
    let red = flat_layer(size, [240.0, 0.0, 0.0]).opacity(0.5);
    let blue = flat_layer(size, [0.0, 0.0, 240.0]).opacity(0.5);

    // Blue covers a half, and red a half of the rest. So their shares of the colour are two thirds
    // and one third, and together they cover three quarters.
    let cases = [
        (Blend::Over, [80, 0, 160, 191]),
        (Blend::Replace, [0, 0, 240, 128]),
        (Blend::AddAlpha, [80, 0, 160, 255]),
    ];
    for (blend, expected) in cases {
        let mut scene = scene([red.clone(), blue.clone().blend(blend)]);
        scene.background = [0; 4];
        for picture in draw(&scene, VideoFormat::new(size, PixelFormat::RGBA)) {
            let pixel = &picture.data()[..4];
            let difference = largest_difference(pixel, &expected);
            assert!(difference <= 1, "{blend:?}: {pixel:?}");
        }
    }
}

#[test]
fn the_renderers_agree_on_random_scenes() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let layer_count = rng.usize(0..5);
        let scene = scene((0..layer_count).map(|_| random_layer(&mut rng)));
        let size = Size::new(rng.u32(1..50), rng.u32(1..50));
        let format = VideoFormat::new(size, pick(&mut rng, &FORMATS));

        let [cpu, gpu] = draw(&scene, format);
        let difference = largest_difference(cpu.data(), gpu.data());
        assert!(difference <= 2, "seed {seed}: {difference} apart");
    }
}

#[test]
fn scenes_come_back_in_order_and_padding_is_left_alone() {
    const PADDING: [u8; 4] = [9; 4];
    const ROW_BYTES: usize = 3 * 4;
    const STRIDE: usize = ROW_BYTES + PADDING.len();
    let format = VideoFormat::new(Size::new(3, 2), PixelFormat::RGBA);

    for backend in BACKENDS {
        let mut renderer = Renderer::new(backend).unwrap();
        for shade in 0..5 {
            let layer = flat_layer(format.size, [f64::from(shade); 3]);
            renderer.submit(scene([layer]), &format).unwrap();
        }

        for shade in 0..5 {
            // Only the first of the two rows has padding after it.
            let mut memory = [PADDING[0]; STRIDE + ROW_BYTES];
            let plane = PlaneMut {
                data: &mut memory,
                stride: STRIDE,
            };
            let mut canvas = Canvas::new(format, [plane]).unwrap();
            renderer.receive(&mut canvas).unwrap();

            let row = [shade, shade, shade, 255].repeat(3);
            let expected = [&row[..], &PADDING, &row[..]].concat();
            assert_eq!(memory[..], expected, "{backend}");
        }
    }
}

#[test]
fn a_canvas_that_is_a_byte_short_is_refused() {
    let format = VideoFormat::new(Size::new(8, 8), PixelFormat::RGBA);
    let plane = PlaneMut {
        data: &mut [0; 8 * 8 * 4 - 1],
        stride: 8 * 4,
    };
    let error = Canvas::new(format, [plane]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage);
}

#[test]
fn a_canvas_of_three_bytes_a_pixel_is_refused() {
    let size = Size::new(8, 8);
    let components = [0, 1, 2].map(|offset| Component {
        plane: 0,
        offset,
        step: 3,
    });
    let pixels = PixelFormat::new(ColorModel::Rgb, &components, (0, 0), 8, 0).unwrap();
    assert!(!syncview::render::can_draw_on(pixels));
    let mut picture = Picture::new(VideoFormat::new(size, pixels)).unwrap();
    let scene = scene([Layer::new(frame(8, 8, ramp), size.into())]);

    let mut renderer = Renderer::new(Backend::Cpu).unwrap();
    let error = renderer.render(scene, &mut picture.canvas()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage);
}
