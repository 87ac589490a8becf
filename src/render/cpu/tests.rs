//! The shortcuts give what the plain way gives.

use fastrand::Rng;

use super::CpuRenderer;
use super::x86::{InstructionSet, MAX_INSTRUCTION_SET};
use crate::frame::{Orientation, Picture, PixelFormat, Siting, VideoFormat, VideoFrame};
use crate::render::{Layer, Scene};
use crate::{Rect, Size};

/// The formats that both a frame and a canvas can have.
const FORMATS: [PixelFormat; 5] = [
    PixelFormat::I420,
    PixelFormat::NV12,
    PixelFormat::BGRA,
    PixelFormat::RGBA,
    PixelFormat::I444,
];

fn one_in(rng: &mut Rng, chances: u8) -> bool {
    rng.u8(..chances) == 0
}

/// A frame of random bytes, in a random format.
fn noise(rng: &mut Rng, size: Size) -> VideoFrame {
    // The first formats have the most shortcuts, so they are chosen more often.
    let choice = rng.usize(..FORMATS.len()).min(rng.usize(..9));
    let mut format = VideoFormat::new(size, FORMATS[choice]);
    format.color.siting = [Siting::Left, Siting::Center, Siting::TopLeft][rng.usize(..3)];
    if one_in(rng, 8) {
        format.orientation = Orientation::Rotate180;
    }

    let mut picture = Picture::new(format).unwrap();
    rng.fill(picture.data_mut());
    picture.into()
}

/// A scene that scales a frame of noise to `tile`. Each `case` in turn has another ratio.
fn scaling_scene(rng: &mut Rng, tile: Size, case: usize) -> Scene {
    // The frame's size over the tile's, as a fraction. Each has a kernel of its own.
    let any_ratio = (rng.u32(1..60), rng.u32(1..7));
    let ratios = [(1, 1), (2, 1), (1, 2), (3, 1), (4, 1), (7, 1), any_ratio];
    let (numerator, denominator) = ratios[case % ratios.len()];
    let scaled = |side: u32| (side * numerator).div_ceil(denominator);
    let frame = noise(rng, Size::new(scaled(tile.width), scaled(tile.height)));

    // Some tiles hang over the canvas's edge, or start between two chroma samples.
    let x = if rng.bool() { rng.i32(-3..4) } else { 0 };
    let rect = Rect::new(x, rng.i32(-1..2), tile.width, tile.height);
    Scene {
        layers: vec![Layer::new(frame, rect)],
        sharp: one_in(rng, 8),
        ..Scene::default()
    }
}

fn draw(renderer: &mut CpuRenderer, scene: &Scene, format: VideoFormat) -> Vec<u8> {
    let mut picture = Picture::new(format).unwrap();
    renderer.draw(scene, &mut picture.canvas());
    picture.data().to_vec()
}

/// Draws with each instruction set that this CPU has. They round differently, by up to one step.
fn assert_instruction_sets_agree(scene: &Scene, format: VideoFormat, case: usize) {
    MAX_INSTRUCTION_SET.set(InstructionSet::Avx512);
    let widest = InstructionSet::detect();
    let draw_with = |limit: InstructionSet| {
        MAX_INSTRUCTION_SET.set(limit);
        assert_eq!(InstructionSet::detect(), limit.min(widest));
        draw(&mut CpuRenderer::default(), scene, format)
    };

    let portable = draw_with(InstructionSet::Portable);
    for limit in [InstructionSet::Avx2, InstructionSet::Avx512] {
        let pairs = draw_with(limit).into_iter().zip(&portable);
        let worst = pairs.map(|(wide, &plain)| wide.abs_diff(plain)).max();
        assert!(worst <= Some(1), "case {case}, {limit:?}: {worst:?} apart");
    }
}

#[test]
fn each_instruction_set_of_this_cpu_agrees_with_the_portable_loops() {
    for case in 0..1500 {
        let mut rng = Rng::with_seed(case as u64);
        let tile = Size::new(2 * rng.u32(1..110), 2 * rng.u32(1..5));
        let scene = scaling_scene(&mut rng, tile, case);

        // The canvas is a pixel narrower than the tile, as wide, or a pixel wider.
        let size = Size::new(tile.width + rng.u32(0..3) - 1, tile.height);
        let format = VideoFormat::new(size, FORMATS[case % FORMATS.len()]);
        assert_instruction_sets_agree(&scene, format, case);
    }
}

#[test]
fn instruction_sets_agree_on_a_canvas_that_is_written_past_the_cache() {
    let mut rng = Rng::with_seed(0);
    // With an odd width, only every fourth row is aligned as such writes need.
    for (case, width) in [1920, 1921].into_iter().enumerate() {
        let size = Size::new(width, 1080);
        let mut frame = Picture::new(VideoFormat::new(size, PixelFormat::I420)).unwrap();
        rng.fill(frame.data_mut());
        let scene = Scene {
            layers: vec![Layer::new(frame.into(), size.into())],
            ..Scene::default()
        };
        assert_instruction_sets_agree(&scene, VideoFormat::new(size, PixelFormat::BGRA), case);
    }
}

#[test]
fn video_at_its_own_size_is_the_same_wherever_its_rows_begin_in_a_cache_line() {
    let canvas = Size::new(140, 12);
    for case in 0..600 {
        let mut rng = Rng::with_seed(case as u64);
        let size = Size::new(rng.u32(14..130), canvas.height);
        let mut format = VideoFormat::new(size, FORMATS[case % 2]);
        format.color.siting = [Siting::Left, Siting::Center][rng.usize(..2)];
        let mut frame = Picture::new(format).unwrap();
        rng.fill(frame.data_mut());

        // Some pictures are cut by the canvas's sides.
        let rect = Rect::new(rng.i32(-6..20), 0, size.width, size.height);
        let scene = Scene {
            layers: vec![Layer::new(frame.into(), rect)],
            ..Scene::default()
        };
        let pixels = [PixelFormat::BGRA, PixelFormat::RGBA][rng.usize(..2)];
        assert_instruction_sets_agree(&scene, VideoFormat::new(canvas, pixels), case);
    }
}

#[test]
fn a_renderer_that_keeps_plans_and_tiles_draws_what_a_new_one_does() {
    // This is large enough for its tiles to be cached.
    const FRAME_SIZE: Size = Size::new(96, 64);

    let mut rng = Rng::with_seed(1);
    let mut renderer = CpuRenderer::default();
    let mut frames = [0; 3].map(|_| noise(&mut rng, FRAME_SIZE));
    let mut format = VideoFormat::new(Size::new(150, 40), PixelFormat::I420);
    let mut scene = Scene::default();
    let mut shift = 0;
    let mut opacity = 1.0;

    for step in 0..400 {
        // Change at most one of the things that a kept plan or tile depends on.
        match rng.usize(..24) {
            0 => format.pixels = FORMATS[rng.usize(..FORMATS.len())],
            1 => scene.sharp = !scene.sharp,
            2 => shift = rng.i32(-5..5),
            3 => opacity = if opacity == 1.0 { 0.5 } else { 1.0 },
            choice @ 4..13 => frames[choice % frames.len()] = noise(&mut rng, FRAME_SIZE),
            _ => {}
        }
        scene.layers = vec![
            Layer::new(frames[0].clone(), Rect::new(0, 0, 130, 90)),
            Layer::new(frames[1].clone(), Rect::new(40, 4, 48, 32)).opacity(opacity),
            Layer::new(frames[2].clone(), Rect::new(80 + shift, 0, 48, 32)),
        ];

        let from_kept = draw(&mut renderer, &scene, format);
        let from_new = draw(&mut CpuRenderer::default(), &scene, format);
        assert!(from_kept == from_new, "step {step}");
    }
}
