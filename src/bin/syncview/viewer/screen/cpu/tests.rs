//! Shapes whose pixels are known by construction. `tests/viewer` compares the whole window with
//! the one that the shaders draw.

use egui::epaint::Primitive;
use egui::{ClippedPrimitive, Color32, ColorImage, Mesh, Pos2, Rect, TextureOptions, pos2};

use super::*;

const SIDE: usize = 8;

/// The pixels of a white window after a mesh has been painted on it.
fn painted(mesh: Mesh, clip_rect: Rect) -> Vec<Pixel> {
    painted_with(ColorImage::filled([1, 1], Color32::WHITE), mesh, clip_rect)
}

/// The same, with this texture.
fn painted_with(image: ColorImage, mesh: Mesh, clip_rect: Rect) -> Vec<Pixel> {
    let mut painter = ShapePainter::default();
    let texture = ImageDelta::full(image, TextureOptions::LINEAR);
    painter.update_texture(mesh.texture_id, &texture);

    let frame = WindowFrame {
        size: Size::new(SIDE as u32, SIDE as u32),
        shapes: vec![ClippedPrimitive {
            clip_rect,
            primitive: Primitive::Mesh(mesh),
        }],
        pixels_per_point: 1.0,
    };
    let mut pixels = vec![0xff_ff_ff; SIDE * SIDE];
    painter.paint(&frame, &mut pixels);
    pixels
}

/// The pixels of a white window with a square of another colour in these rows and columns.
fn with_square(extent: std::ops::Range<usize>, color: Pixel) -> Vec<Pixel> {
    let mut pixels = vec![0xff_ff_ff; SIDE * SIDE];
    for row in extent.clone() {
        pixels[row * SIDE..][extent.clone()].fill(color);
    }
    pixels
}

#[test]
fn triangles_that_share_edges_paint_each_pixel_once() {
    // Every edge runs through pixels' centres, and the triangles go both ways round.
    let mut mesh = Mesh::default();
    for (x, y) in [(3.5, 3.5), (1.5, 1.5), (5.5, 1.5), (5.5, 5.5), (1.5, 5.5)] {
        mesh.colored_vertex(pos2(x, y), Color32::from_black_alpha(0x80));
    }
    mesh.indices = vec![0, 1, 2, 0, 3, 2, 0, 3, 4, 0, 1, 4];

    let pixels = painted(mesh, Rect::EVERYTHING);
    assert_eq!(pixels, with_square(1..5, 0x7f_7f_7f));
}

#[test]
fn a_shape_of_any_size_is_cut_to_its_clip_and_to_the_window() {
    let mut mesh = Mesh::default();
    mesh.add_colored_rect(Rect::EVERYTHING, Color32::from_rgb(0x12, 0x34, 0x56));

    let clip = Rect::from_min_max(pos2(2.0, 2.0), pos2(100.0, 100.0));
    let pixels = painted(mesh.clone(), clip);
    assert_eq!(pixels, with_square(2..SIDE, 0x12_34_56));

    let beside_the_window = Rect::from_min_max(pos2(-9.0, -9.0), Pos2::ZERO);
    for clip in [beside_the_window, Rect::NOTHING] {
        assert_eq!(painted(mesh.clone(), clip), [0xff_ff_ff; SIDE * SIDE]);
    }
}

#[test]
fn an_image_at_its_own_size_is_copied_and_cut_like_any_shape() {
    let image = ColorImage::filled([4, 4], Color32::from_rgb(0x12, 0x34, 0x56));
    let square = |from: f32, to: f32| Rect::from_min_max(pos2(from, from), pos2(to, to));
    for (corner, clip, extent) in [
        (1.0, Rect::EVERYTHING, 1..5),
        (1.0, square(2.0, 4.0), 2..4),
        (6.0, Rect::EVERYTHING, 6..SIDE),
    ] {
        let mut mesh = Mesh::default();
        let place = square(corner, corner + 4.0);
        mesh.add_rect_with_uv(place, square(0.0, 1.0), Color32::WHITE);
        let pixels = painted_with(image.clone(), mesh, clip);
        assert_eq!(pixels, with_square(extent, 0x12_34_56));
    }
}

#[test]
fn a_composite_of_another_size_than_the_window_is_cut_or_has_black_around_it() {
    let format = VideoFormat::new(Size::new(2, 2), PixelFormat::BGRA);
    let mut composite = Picture::new(format).unwrap();
    let mut scene = Scene::default();
    scene.background = [0x12, 0x34, 0x56, 0xff];
    let mut renderer = Renderer::new(Backend::Cpu).unwrap();
    renderer.render(scene, &mut composite.canvas()).unwrap();
    let color = 0x12_34_56;

    let mut larger = [1; 9];
    copy_composite(Some(&composite), &mut larger, 3);
    assert_eq!(larger, [color, color, 0, color, color, 0, 0, 0, 0]);

    let mut smaller = [1];
    copy_composite(Some(&composite), &mut smaller, 1);
    assert_eq!(smaller, [color]);
}
