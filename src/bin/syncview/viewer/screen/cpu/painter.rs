//! Paints egui's triangles, as its shader does.

use std::collections::HashMap;

use egui::epaint::{ImageDelta, Primitive, Vertex};
use egui::{Color32, ColorImage, ImageData, Mesh, Pos2, TextureId, Vec2};
use syncview::Rect;

use super::triangle::Triangle;
use super::{BLACK, Pixel};
use crate::viewer::screen::WindowFrame;

/// Red, green, blue and alpha, from 0 to 255. The colours are sRGB, and multiplied by the alpha.
type Color = [f32; 4];

const FULL: f32 = 255.0;

#[derive(Default)]
pub struct ShapePainter {
    textures: HashMap<TextureId, ColorImage>,
}

impl ShapePainter {
    pub fn update_texture(&mut self, id: TextureId, change: &ImageDelta) {
        let ImageData::Color(image) = &change.image;
        let Some([left, top]) = change.pos else {
            self.textures.insert(id, ColorImage::clone(image));
            return;
        };

        // egui always sends a texture whole before it changes a part.
        if let Some(texture) = self.textures.get_mut(&id) {
            for y in 0..image.height() {
                for x in 0..image.width() {
                    texture[(left + x, top + y)] = image[(x, y)];
                }
            }
        }
    }

    pub fn free_texture(&mut self, id: TextureId) {
        self.textures.remove(&id);
    }

    /// Paints a frame's shapes over its pixels.
    pub fn paint(&self, frame: &WindowFrame, pixels: &mut [Pixel]) {
        for shape in &frame.shapes {
            // The other primitives are for custom widgets, of which the viewer has none.
            if let Primitive::Mesh(mesh) = &shape.primitive
                && let Some(texture) = self.textures.get(&mesh.texture_id)
            {
                let clip = to_pixels(shape.clip_rect, frame);
                if let Some(place) = place_of_plain_image(mesh, texture, frame)
                    && place.intersect(clip) == place
                {
                    paint_image(texture, place, frame, pixels);
                    continue;
                }
                for indices in mesh.triangles() {
                    let corners = indices.map(|index| mesh.vertices[index as usize]);
                    paint_triangle(Shading::new(corners, texture), clip, frame, pixels);
                }
            }
        }
    }
}

/// The pixels of a frame that a rectangle in points covers.
fn to_pixels(points: egui::Rect, frame: &WindowFrame) -> Rect {
    let size = Vec2::new(frame.size.width as f32, frame.size.height as f32);
    let nearest = |point: Pos2| {
        let pixels = (point * frame.pixels_per_point).round();
        pixels.clamp(Pos2::ZERO, size.to_pos2())
    };
    let corner = nearest(points.min);
    let extent = (nearest(points.max) - corner).max(Vec2::ZERO);
    Rect::new(
        corner.x as i32,
        corner.y as i32,
        extent.x as u32,
        extent.y as u32,
    )
}

/// Where a mesh is, if it shows a whole texture untinted and with a pixel for each texel.
fn place_of_plain_image(mesh: &Mesh, texture: &ColorImage, frame: &WindowFrame) -> Option<Rect> {
    let [first, _, _, last] = mesh.vertices.as_slice() else {
        return None;
    };
    let place = to_pixels(egui::Rect::from_min_max(first.pos, last.pos), frame);
    let is_whole = first.uv == Pos2::ZERO && last.uv == Pos2::new(1.0, 1.0);
    let is_untinted = mesh.vertices.iter().all(|it| it.color == Color32::WHITE);
    let is_own_size = [place.width as usize, place.height as usize] == texture.resolution();
    (is_whole && is_untinted && is_own_size).then_some(place)
}

/// Scopes cover much of the window, and sampling each of their pixels would slow playing down.
fn paint_image(image: &ColorImage, place: Rect, frame: &WindowFrame, pixels: &mut [Pixel]) {
    let window_rows = pixels.chunks_exact_mut(frame.size.width as usize);
    let rows = image.pixels().chunks_exact(image.width());
    for (row, window_row) in rows.zip(window_rows.skip(place.y as usize)) {
        for (color, pixel) in row.iter().zip(&mut window_row[place.x as usize..]) {
            *pixel = match color.to_array() {
                [red, green, blue, u8::MAX] => Pixel::from_be_bytes([0, red, green, blue]),
                translucent => blend(translucent.map(f32::from), *pixel),
            };
        }
    }
}

fn paint_triangle(shading: Shading<'_>, clip: Rect, frame: &WindowFrame, pixels: &mut [Pixel]) {
    let place = |corner: Vertex| corner.pos * frame.pixels_per_point;
    let Some(triangle) = Triangle::new(shading.corners.map(place)) else {
        return;
    };
    let solid_pixel = shading.solid_pixel();
    let width = frame.size.width as usize;

    for (row, columns) in triangle.spans(clip) {
        let span = &mut pixels[row * width..][columns.clone()];
        // Backgrounds and panels have nearly all of the pixels, and need only this.
        if let Some(pixel) = solid_pixel {
            span.fill(pixel);
            continue;
        }
        for (column, pixel) in columns.zip(span) {
            let color = shading.color_at(triangle.weights(column, row));
            *pixel = blend(color, *pixel);
        }
    }
}

/// What gives a triangle its colours.
struct Shading<'a> {
    corners: [Vertex; 3],
    texture: &'a ColorImage,
    /// The texture's colour, if that is the same all over. It is for everything but text and dots.
    only_texel: Option<Color>,
}

impl<'a> Shading<'a> {
    fn new(corners: [Vertex; 3], texture: &'a ColorImage) -> Self {
        let point = corners[0].uv;
        let has_one_texel = corners.iter().all(|corner| corner.uv == point);
        Self {
            corners,
            texture,
            only_texel: has_one_texel.then(|| sample(texture, point)),
        }
    }

    /// The pixel that the triangle is filled with, if it is opaque and the same all over.
    fn solid_pixel(&self) -> Option<Pixel> {
        let tint = self.corners[0].color;
        let has_one_tint = self.corners.iter().all(|corner| corner.color == tint);
        if !has_one_tint || self.only_texel.is_none() {
            return None;
        }
        let color @ [.., alpha] = self.color_at([1.0, 0.0, 0.0]);
        (to_byte(alpha) == u8::MAX).then(|| blend(color, BLACK))
    }

    /// The colour at the point in which the corners have these shares.
    #[inline]
    fn color_at(&self, weights: [f32; 3]) -> Color {
        let mut tint = Color::default();
        let mut texture_point = Pos2::ZERO;
        for (corner, weight) in self.corners.iter().zip(weights) {
            add_share(&mut tint, corner.color, weight);
            texture_point += corner.uv.to_vec2() * weight;
        }
        let texel = match self.only_texel {
            Some(texel) => texel,
            None => sample(self.texture, texture_point),
        };
        std::array::from_fn(|channel| tint[channel] * texel[channel] / FULL)
    }
}

/// A texture's colour at a point from 0 to 1 across and down, interpolated between four texels.
fn sample(texture: &ColorImage, point: Pos2) -> Color {
    let columns = neighbours(point.x, texture.width());
    let rows = neighbours(point.y, texture.height());

    let mut color = Color::default();
    for (row, row_weight) in rows {
        for (column, column_weight) in columns {
            let weight = row_weight * column_weight;
            add_share(&mut color, texture[(column, row)], weight);
        }
    }
    color
}

/// The two texels around a fraction of the way along `count` of them, each with its weight.
fn neighbours(fraction: f32, count: usize) -> [(usize, f32); 2] {
    let last = count - 1;
    let position = (fraction * count as f32 - 0.5).clamp(0.0, last as f32);
    let before = position as usize;
    let after = last.min(before + 1);
    let share_of_after = position - before as f32;
    [(before, 1.0 - share_of_after), (after, share_of_after)]
}

fn add_share(sum: &mut Color, color: Color32, weight: f32) {
    for (total, value) in sum.iter_mut().zip(color.to_array()) {
        *total += weight * f32::from(value);
    }
}

/// A pixel with a colour painted over it.
fn blend([red, green, blue, alpha]: Color, under: Pixel) -> Pixel {
    let [_, under_red, under_green, under_blue] = under.to_be_bytes();
    let transparency = 1.0 - alpha / FULL;
    let mix = |over: f32, under: u8| to_byte(over + transparency * f32::from(under));
    Pixel::from_be_bytes([
        0,
        mix(red, under_red),
        mix(green, under_green),
        mix(blue, under_blue),
    ])
}

/// Rounds to the nearest byte. `f32::round` would be a call to the C library.
fn to_byte(value: f32) -> u8 {
    (value + 0.5) as u8
}
