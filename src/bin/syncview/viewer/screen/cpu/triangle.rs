//! Which pixels a triangle covers.
//!
//! The rules are Vulkan's, so that both surfaces look the same. A pixel is covered if its centre
//! is. A centre that lies exactly on an edge counts only if that is a top or a left one, so
//! triangles that share an edge neither overlap nor leave a gap.

use std::ops::Range;

use egui::Pos2;

/// Corners are rounded to this many steps a pixel, after which the arithmetic is exact.
const STEPS_PER_PIXEL: i64 = 256;
const HALF_PIXEL: i64 = STEPS_PER_PIXEL / 2;
/// Corners are kept within this many pixels of the window's, so that no product overflows.
const FARTHEST: f32 = 1e6;

/// A position in steps.
#[derive(Clone, Copy)]
struct Point {
    x: i64,
    y: i64,
}

impl Point {
    fn nearest(pixels: Pos2) -> Self {
        let to_steps = |pixels: f32| {
            let steps = pixels.clamp(-FARTHEST, FARTHEST) * STEPS_PER_PIXEL as f32;
            steps.round() as i64
        };
        Self {
            x: to_steps(pixels.x),
            y: to_steps(pixels.y),
        }
    }

    fn centre_of(column: i64, row: i64) -> Self {
        Self {
            x: column * STEPS_PER_PIXEL + HALF_PIXEL,
            y: row * STEPS_PER_PIXEL + HALF_PIXEL,
        }
    }
}

/// A side of a triangle, going clockwise around it.
#[derive(Clone, Copy)]
struct Edge {
    from: Point,
    to: Point,
}

impl Edge {
    /// Twice the area of the triangle that this makes with a point. It is positive on the inside.
    fn area_with(self, point: Point) -> i64 {
        let Self { from, to } = self;
        (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x)
    }

    /// Those of the columns whose pixels in this row are on the inside.
    fn trim(self, columns: Range<i64>, row: i64) -> Range<i64> {
        let Self { from, to } = self;
        let is_left = to.y < from.y;
        let is_top = to.y == from.y && to.x > from.x;
        let least_area = if is_left || is_top { 0 } else { 1 };

        // A pixel is inside if `surplus + column * gain` is not negative.
        let surplus = self.area_with(Point::centre_of(0, row)) - least_area;
        let gain = (from.y - to.y) * STEPS_PER_PIXEL;
        if gain > 0 {
            columns.start.max(-surplus.div_euclid(gain))..columns.end
        } else if gain < 0 {
            columns.start..columns.end.min(surplus.div_euclid(-gain) + 1)
        } else if surplus >= 0 {
            columns
        } else {
            0..0
        }
    }
}

pub struct Triangle {
    /// The edge opposite each corner.
    edges: [Edge; 3],
    double_area: f32,
    rows: Range<i64>,
}

impl Triangle {
    /// The corners are in pixels, and go either way round. Corners in a line make no triangle.
    pub fn new(corners: [Pos2; 3]) -> Option<Self> {
        let [a, b, c] = corners.map(Point::nearest);
        let mut edges = [(b, c), (c, a), (a, b)].map(|(from, to)| Edge { from, to });
        let double_area = edges[0].area_with(a);
        if double_area == 0 {
            return None;
        }
        if double_area < 0 {
            for edge in &mut edges {
                std::mem::swap(&mut edge.from, &mut edge.to);
            }
        }

        let top_row = a.y.min(b.y).min(c.y).div_euclid(STEPS_PER_PIXEL);
        let bottom_row = a.y.max(b.y).max(c.y).div_euclid(STEPS_PER_PIXEL);
        Some(Self {
            edges,
            double_area: double_area.abs() as f32,
            rows: top_row..bottom_row + 1,
        })
    }

    /// Each row in which pixels are covered within `clip`, with their columns.
    pub fn spans(&self, clip: syncview::Rect) -> impl Iterator<Item = (usize, Range<usize>)> {
        let first_row = self.rows.start.max(clip.y.into());
        let end_row = self.rows.end.min(clip.bottom().into());
        (first_row..end_row).filter_map(move |row| {
            let mut columns = clip.x.into()..clip.right().into();
            for edge in self.edges {
                columns = edge.trim(columns, row);
            }
            let span = columns.start as usize..columns.end as usize;
            (!columns.is_empty()).then_some((row as usize, span))
        })
    }

    /// Each corner's share in a pixel. The shares add up to 1.
    pub fn weights(&self, column: usize, row: usize) -> [f32; 3] {
        let centre = Point::centre_of(column as i64, row as i64);
        std::array::from_fn(|corner| self.edges[corner].area_with(centre) as f32 / self.double_area)
    }
}
