//! A renderer that draws only what has changed gives the picture that drawing everything does.

use fastrand::Rng;
use syncview::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};
use syncview::render::{Layer, Renderer, Scene};
use syncview::{Rect, Size};

use crate::harness::BACKENDS;

/// Its sides are odd, so that edges fall between chroma samples and inside words.
const CANVAS_SIZE: Size = Size::new(151, 67);
const STEPS: usize = 120;

fn noise(rng: &mut Rng) -> VideoFrame {
    let format = VideoFormat::new(Size::new(48, 32), PixelFormat::I420);
    let mut picture = Picture::new(format).unwrap();
    rng.fill(picture.data_mut());
    picture.into()
}

fn random_layer(rng: &mut Rng) -> Layer {
    // Layers overlap each other and the canvas's edges, at their own size or at another.
    let (width, height) = if rng.bool() { (48, 32) } else { (37, 21) };
    let rect = Rect::new(rng.i32(-9..130), rng.i32(-9..50), width, height);
    let opacity = if rng.bool() { 1.0 } else { 0.5 };
    Layer::new(noise(rng), rect).opacity(opacity)
}

/// Changes one thing in the scene, or now and then nothing.
fn change(scene: &mut Scene, rng: &mut Rng) {
    let place = rng.usize(..scene.layers.len());
    match rng.usize(..12) {
        0 => scene.background = [rng.u8(..), rng.u8(..), rng.u8(..), 255],
        1 => scene.sharp = !scene.sharp,
        2 | 3 => scene.layers.insert(place, random_layer(rng)),
        4 | 5 if scene.layers.len() > 1 => drop(scene.layers.remove(place)),
        6 => scene.layers.swap(0, place),
        7 => scene.layers[place] = scene.layers[place].clone().opacity(rng.f32()),
        8..11 => scene.layers[place] = random_layer(rng),
        _ => {}
    }
}

fn draw(renderer: &mut Renderer, scene: &Scene, format: VideoFormat) -> Picture {
    let mut picture = Picture::new(format).unwrap();
    let drawn = renderer.render(scene.clone(), &mut picture.canvas());
    drawn.unwrap();
    picture
}

fn check_changing_scene(pixels: PixelFormat) {
    let format = VideoFormat::new(CANVAS_SIZE, pixels);
    let other_format = VideoFormat::new(Size::new(4, 4), pixels);
    for backend in BACKENDS {
        let mut rng = Rng::with_seed(3);
        let mut scene = Scene::default();
        scene.layers = (0..4).map(|_| random_layer(&mut rng)).collect();
        let mut keeping = Renderer::new(backend).unwrap();
        let mut forgetting = Renderer::new(backend).unwrap();

        for step in 0..STEPS {
            change(&mut scene, &mut rng);
            let from_kept = draw(&mut keeping, &scene, format);
            // A canvas of another format in between leaves nothing to build on.
            draw(&mut forgetting, &Scene::default(), other_format);
            let from_nothing = draw(&mut forgetting, &scene, format);
            assert!(
                from_kept.data() == from_nothing.data(),
                "{backend}, step {step}"
            );
        }
    }
}

#[test]
fn on_a_planar_canvas() {
    check_changing_scene(PixelFormat::I420);
}

#[test]
fn on_a_packed_canvas() {
    check_changing_scene(PixelFormat::BGRA);
}
