//! Blending, and the two renderers against each other on scenes that nobody would think of.

use syncview::frame::{Canvas, Orientation, Picture, PixelFormat, PlaneMut, Siting, VideoFormat};
use syncview::render::{Backend, Blend, Layer, Renderer};
use syncview::{Rect, Size};

use crate::harness::{draw, frame, ramp, scene};

#[test]
fn blends_on_a_transparent_canvas() {
    let size = Size::new(4, 4);
    let layer = |rgb: [f64; 3]| Layer::new(frame(4, 4, move |_, _| rgb), size.into()).opacity(0.5);
    for (blend, expected) in [
        (Blend::Over, [80, 0, 160, 191]),
        (Blend::Replace, [0, 0, 240, 128]),
        (Blend::AddAlpha, [80, 0, 160, 255]),
    ] {
        let mut scene = scene([
            layer([240.0, 0.0, 0.0]),
            layer([0.0, 0.0, 240.0]).blend(blend),
        ]);
        scene.background = [0; 4];
        for picture in draw(&scene, VideoFormat::new(size, PixelFormat::RGBA)) {
            let got = &picture.data()[..4];
            assert!(
                got.iter()
                    .zip(expected)
                    .all(|(got, expected)| got.abs_diff(expected) <= 1),
                "{blend:?}: {got:?}"
            );
        }
    }
}

#[test]
fn the_renderers_agree_on_random_scenes() {
    let formats = [
        PixelFormat::I420,
        PixelFormat::NV12,
        PixelFormat::I444,
        PixelFormat::BGRA,
        PixelFormat::GRAY,
    ];
    for seed in 0..400 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let layer = |rng: &mut fastrand::Rng| {
            let size = Size::new(rng.u32(1..40), rng.u32(1..40));
            let mut format = VideoFormat::new(size, formats[rng.usize(..5)]);
            format.orientation = [
                Orientation::Upright,
                Orientation::Rotate90,
                Orientation::Rotate180,
            ][rng.usize(..3)];
            format.color.siting = [Siting::Left, Siting::Center, Siting::TopLeft][rng.usize(..3)];
            let mut picture = Picture::new(format).unwrap();
            rng.fill(picture.data_mut());
            let mut side =
                |own: u32| [own, 2 * own, own.div_ceil(2), rng.u32(0..90)][rng.usize(..4)];
            let (width, height) = (side(size.width), side(size.height));
            let rect = Rect::new(rng.i32(-20..30), rng.i32(-20..30), width, height);
            let opacity = [1.0, 1.0, 0.3][rng.usize(..3)];
            Layer::new(picture.into(), rect)
                .opacity(opacity)
                .clip(Rect::new(rng.i32(-9..9), rng.i32(-9..9), 45, 45))
        };
        let scene = scene(
            (0..rng.usize(0..5))
                .map(|_| layer(&mut rng))
                .collect::<Vec<_>>(),
        );
        let [cpu, gpu] = draw(
            &scene,
            VideoFormat::new(
                Size::new(rng.u32(1..50), rng.u32(1..50)),
                formats[rng.usize(..4)],
            ),
        );
        let worst = cpu
            .data()
            .iter()
            .zip(gpu.data())
            .map(|(cpu, gpu)| cpu.abs_diff(*gpu))
            .max();
        assert!(worst <= Some(2), "seed {seed}: {worst:?} apart");
    }
}

#[test]
fn scenes_come_back_in_order_and_padding_is_left_alone() {
    let format = VideoFormat::new(Size::new(3, 2), PixelFormat::RGBA);
    for backend in [Backend::Cpu, Backend::Gpu] {
        let mut renderer = Renderer::new(backend).unwrap();
        for shade in 0..5 {
            let flat = frame(3, 2, |_, _| [f64::from(shade); 3]);
            renderer
                .submit(scene([Layer::new(flat, format.size.into())]), &format)
                .unwrap();
        }
        for shade in 0..5 {
            let mut memory = [9; 16 + 12];
            renderer
                .receive(
                    &mut Canvas::new(
                        format,
                        [PlaneMut {
                            data: &mut memory,
                            stride: 16,
                        }],
                    )
                    .unwrap(),
                )
                .unwrap();
            let row = [shade, shade, shade, 255].repeat(3);
            assert_eq!(
                memory[..],
                [&row[..], &[9; 4], &row[..]].concat(),
                "{backend:?}"
            );
        }
    }
}

#[test]
fn unusable_canvases_are_errors() {
    let format = VideoFormat::new(Size::new(8, 8), PixelFormat::RGBA);
    assert!(
        Canvas::new(
            format,
            [PlaneMut {
                data: &mut [0; 255],
                stride: 32
            }]
        )
        .is_err()
    );
    let mut grey = Picture::new(VideoFormat::new(format.size, PixelFormat::GRAY)).unwrap();
    let scene = scene([Layer::new(frame(8, 8, ramp), format.size.into())]);
    assert!(
        Renderer::new(Backend::Cpu)
            .unwrap()
            .render(scene, &mut grey.canvas())
            .is_err()
    );
}
