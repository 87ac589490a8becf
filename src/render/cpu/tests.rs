//! The shortcuts give what the plain way gives.

use super::CpuRenderer;
use super::x86::{self, HIGHEST, Level};
use crate::frame::{Orientation, Picture, PixelFormat, Siting, VideoFormat, VideoFrame};
use crate::render::{Layer, Scene};
use crate::{Rect, Size};

const FORMATS: [PixelFormat; 5] = [
    PixelFormat::I420,
    PixelFormat::NV12,
    PixelFormat::BGRA,
    PixelFormat::RGBA,
    PixelFormat::I444,
];

fn noise(rng: &mut fastrand::Rng, size: Size) -> VideoFrame {
    let mut format = VideoFormat::new(size, FORMATS[rng.usize(..5).min(rng.usize(..9))]);
    format.color.siting = [Siting::Left, Siting::Center, Siting::TopLeft][rng.usize(..3)];
    format.orientation = if rng.u8(..8) == 0 {
        Orientation::Rotate180
    } else {
        Orientation::Upright
    };
    let mut picture = Picture::new(format).unwrap();
    rng.fill(picture.data_mut());
    picture.into()
}

fn drawn(renderer: &mut CpuRenderer, scene: &Scene, format: VideoFormat) -> Vec<u8> {
    let mut picture = Picture::new(format).unwrap();
    renderer.draw(scene, &mut picture.canvas());
    picture.data().to_vec()
}

#[test]
fn each_instruction_set_of_this_cpu_agrees_with_the_portable_loops() {
    let best = x86::level();
    for seed in 0..1500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        // A few are large enough to be written past the cache.
        let tile = if seed % 500 == 0 {
            Size::new(1920, 1080)
        } else {
            Size::new(2 * rng.u32(1..110), 2 * rng.u32(1..5))
        };
        let (over, under) = [
            (1, 1),
            (2, 1),
            (1, 2),
            (3, 1),
            (4, 1),
            (7, 1),
            (rng.u32(1..60), rng.u32(1..7)),
        ][seed as usize % 500 % 7];
        let frame = noise(
            &mut rng,
            Size::new(
                (tile.width * over).div_ceil(under),
                (tile.height * over).div_ceil(under),
            ),
        );
        let rect = Rect::new(
            rng.i32(-3..4) * rng.i32(0..2),
            rng.i32(-1..2),
            tile.width,
            tile.height,
        );
        let scene = Scene {
            layers: vec![Layer::new(frame, rect)],
            sharp: rng.u8(..8) == 0,
            ..Scene::default()
        };
        let format = VideoFormat::new(
            Size::new(tile.width + rng.u32(0..3) - 1, tile.height),
            FORMATS[(seed as usize + 2) % 5],
        );
        let [portable, others @ ..] = [Level::Portable, Level::Avx2, Level::Avx512].map(|level| {
            HIGHEST.set(level);
            assert_eq!(x86::level(), level.min(best));
            drawn(&mut CpuRenderer::default(), &scene, format)
        });
        let worst = others
            .iter()
            .flat_map(|other| other.iter().zip(&portable))
            .map(|(a, b)| a.abs_diff(*b))
            .max();
        assert!(worst <= Some(1), "seed {seed}: {worst:?} apart");
    }
}

#[test]
fn a_renderer_that_keeps_plans_and_tiles_draws_what_a_new_one_does() {
    let (mut rng, mut renderer) = (fastrand::Rng::with_seed(1), CpuRenderer::default());
    let mut frames = [0; 3].map(|_| noise(&mut rng, Size::new(96, 64)));
    let (mut scene, mut format) = (
        Scene::default(),
        VideoFormat::new(Size::new(150, 40), PixelFormat::I420),
    );
    let (mut shift, mut opacity) = (0, 1.0);
    for step in 0..400 {
        match rng.usize(..24) {
            0 => format.pixels = FORMATS[rng.usize(..5)],
            1 => scene.sharp ^= true,
            2 => shift = rng.i32(-5..5),
            3 => opacity = 1.5 - opacity,
            n @ 4..13 => frames[n % 3] = noise(&mut rng, Size::new(96, 64)),
            _ => {}
        }
        let rects = [
            Rect::new(0, 0, 130, 90),
            Rect::new(40, 4, 48, 32),
            Rect::new(80 + shift, 0, 48, 32),
        ];
        scene.layers = frames
            .iter()
            .zip(rects)
            .map(|(frame, rect)| Layer::new(frame.clone(), rect))
            .collect();
        scene.layers[1].opacity = opacity;
        assert!(
            drawn(&mut renderer, &scene, format)
                == drawn(&mut CpuRenderer::default(), &scene, format),
            "step {step}"
        );
    }
}
