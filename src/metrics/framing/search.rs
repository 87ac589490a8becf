//! Searching for the whole of one picture, the inner, within another, the outer.
//!
//! Only the few sizes that padding and cropping give are tried, but each at every position.

use super::matte::between_mattes;
use super::{Framing, MAX_ROUNDING};
use crate::metrics::plane::Samples;
use crate::{Rect, Size};

/// Pictures are compared at this many points.
const POINT_COUNT: usize = 4096;
/// The share of each side that has no points at either end. Bars bleed into an encode's picture,
/// which would otherwise count in favour of a part that is too small.
const MARGIN: f64 = 0.02;
/// A match leaves at most this share of the inner picture's variance unexplained.
const MAX_UNEXPLAINED: f32 = 0.2;
/// A part is taken only if its error is below this share of the whole pictures'.
const MAX_SHARE_OF_WHOLE: f32 = 0.5;
/// How much more an error counts for each of a part's numbers that is odd, or not the one that the
/// shapes suggest. This keeps an encode's noise from moving the part by a pixel.
const UNUSUAL_NUMBER_PENALTY: f32 = 0.06;
/// A position is given up once its errors are this many points ahead of twice what a match allows.
const SLACK_POINTS: f32 = 64.0;
/// Bars that leave less of a picture than this many points are no letterbox.
const MIN_POINTS_BETWEEN_MATTES: usize = POINT_COUNT / 4;
/// The brightest that a bar can be, in steps of 8 bits.
const MAX_BAR_LEVEL: f32 = 26.0;

/// An upright picture's brightness.
pub(super) struct Luma<'a> {
    samples: Samples<'a>,
    display_size: Size,
    /// Evenly spread, as is any number of the first ones.
    points: Vec<Point>,
}

struct Point {
    x: u32,
    y: u32,
    level: f32,
}

impl<'a> Luma<'a> {
    pub fn new(samples: Samples<'a>, display_size: Size) -> Self {
        // The powers of the plastic number give steps that never line up.
        const STEPS: [f64; 2] = [0.754_877_666_246_693, 0.569_840_290_998_053];
        let mut luma = Self {
            samples,
            display_size,
            points: Vec::new(),
        };
        let size = luma.size();
        for index in 0..POINT_COUNT {
            let shares = STEPS.map(|step| (0.5 + step * index as f64).fract());
            let [across, down] = shares.map(|share| MARGIN + share * (1.0 - 2.0 * MARGIN));
            let x = (across * f64::from(size.width)) as u32;
            let y = (down * f64::from(size.height)) as u32;
            let level = luma.level(x, y);
            luma.points.push(Point { x, y, level });
        }
        luma
    }

    fn size(&self) -> Size {
        self.samples.size
    }

    /// In steps of 8 bits.
    fn level(&self, x: u32, y: u32) -> f32 {
        f32::from(self.samples.at(x, y)) / (1 << (self.samples.bits - 8)) as f32
    }

    /// The standard deviation.
    pub fn contrast(&self) -> f32 {
        let levels = self.points.iter().map(|point| point.level);
        let mean = levels.clone().sum::<f32>() / POINT_COUNT as f32;
        let squares = levels.map(|level| (level - mean).powi(2));
        (squares.sum::<f32>() / POINT_COUNT as f32).sqrt()
    }

    /// The largest size within this picture that has the shape of `inner`, as both are shown.
    fn fitted(&self, inner: &Self) -> Size {
        let aspect = |size: Size| f64::from(size.width) / f64::from(size.height);
        let widening = aspect(inner.display_size) / aspect(self.display_size);
        let scaled = |side: u32, share: f64| ((f64::from(side) * share).round() as u32).max(1);
        let Size { width, height } = self.size();
        if widening < 1.0 {
            Size::new(scaled(width, widening), height)
        } else {
            Size::new(width, scaled(height, widening.recip()))
        }
    }

    /// What lies between any black bars.
    fn between_bars(&self) -> Rect {
        let Size { width, height } = self.size();
        let is_lit = |x, y| self.level(x, y) > MAX_BAR_LEVEL;
        // An encode's picture bleeds into its bars here and there.
        let is_column_lit =
            |&x: &u32| (0..height).filter(|&y| is_lit(x, y)).count() as u32 > height / 8;
        let is_row_lit = |&y: &u32| (0..width).filter(|&x| is_lit(x, y)).count() as u32 > width / 8;
        let extent = |side: u32, is_lit: &dyn Fn(&u32) -> bool| {
            let first = (0..side).find(is_lit)?;
            Some((first, (0..side).rfind(is_lit)? + 1 - first))
        };
        let (x, width) = extent(width, &is_column_lit).unwrap_or((0, width));
        let (y, height) = extent(height, &is_row_lit).unwrap_or((0, height));
        Rect::new(x as i32, y as i32, width, height)
    }

    /// A part of this size in the middle, at even distances from the top and the left.
    fn middle(&self, size: Size) -> Rect {
        let margin = |side: u32, part: u32| ((side - part) / 4 * 2) as i32;
        let x = margin(self.size().width, size.width);
        let y = margin(self.size().height, size.height);
        Rect::new(x, y, size.width, size.height)
    }
}

/// Where a point of the inner picture falls between two samples of a part, along one axis.
struct Between {
    before: u32,
    after: u32,
    share: f32,
}

impl Between {
    fn new(place: u32, inner_side: u32, part_side: u32) -> Self {
        let scaled = (place as f32 + 0.5) * part_side as f32 / inner_side as f32 - 0.5;
        let before = (scaled as u32).min(part_side - 1);
        Self {
            before,
            after: (before + 1).min(part_side - 1),
            share: (scaled - before as f32).max(0.0),
        }
    }

    fn blend(&self, level_at: impl Fn(u32) -> f32) -> f32 {
        level_at(self.before) * (1.0 - self.share) + level_at(self.after) * self.share
    }
}

/// The inner picture's points, laid over a part of one size.
struct Overlay(Vec<(Between, Between, f32)>);

impl Overlay {
    fn new(inner: &Luma<'_>, part: Size) -> Self {
        let lay = |point: &Point| {
            let across = Between::new(point.x, inner.size().width, part.width);
            let down = Between::new(point.y, inner.size().height, part.height);
            (across, down, point.level)
        };
        Self(inner.points.iter().map(lay).collect())
    }

    /// The mean squared error with the part's corner here. It is infinite if it is above `to_beat`,
    /// or if the first points show that it will be far above `allowed`.
    fn error(&self, outer: &Luma<'_>, [left, top]: [u32; 2], allowed: f32, to_beat: f32) -> f32 {
        let mut sum = 0.0;
        for (count, (across, down, level)) in self.0.iter().enumerate() {
            let found = down.blend(|y| across.blend(|x| outer.level(left + x, top + y)));
            sum += (found - level).powi(2);
            let is_hopeless = sum > allowed * (2.0 * count as f32 + SLACK_POINTS);
            if is_hopeless || sum > to_beat * POINT_COUNT as f32 {
                return f32::INFINITY;
            }
        }
        sum / POINT_COUNT as f32
    }
}

fn error_in(part: Rect, inner: &Luma<'_>, outer: &Luma<'_>) -> f32 {
    let corner = [part.x as u32, part.y as u32];
    Overlay::new(inner, part.size()).error(outer, corner, f32::INFINITY, f32::INFINITY)
}

/// The mean squared error of the points in a part of `other`, with both pictures laid over each other
/// whole. It is infinite if that part has few of them.
fn error_within(part: Rect, other: &Luma<'_>, reference: &Luma<'_>) -> f32 {
    let columns = part.x as u32..part.x as u32 + part.width;
    let rows = part.y as u32..part.y as u32 + part.height;
    let overlay = Overlay::new(other, reference.size());
    let mut squares = Vec::new();
    for (point, (across, down, level)) in other.points.iter().zip(&overlay.0) {
        if columns.contains(&point.x) && rows.contains(&point.y) {
            let found = down.blend(|y| across.blend(|x| reference.level(x, y)));
            squares.push((found - level).powi(2));
        }
    }
    if squares.len() < MIN_POINTS_BETWEEN_MATTES {
        return f32::INFINITY;
    }
    squares.iter().sum::<f32>() / squares.len() as f32
}

/// One of the two ways in which the pictures can lie within each other.
struct Nesting<'a> {
    inner: &'a Luma<'a>,
    outer: &'a Luma<'a>,
    is_reference_inner: bool,
}

impl<'a> Nesting<'a> {
    fn both(reference: &'a Luma<'a>, other: &'a Luma<'a>) -> [Self; 2] {
        [(reference, other, true), (other, reference, false)].map(
            |(inner, outer, is_reference_inner)| Self {
                inner,
                outer,
                is_reference_inner,
            },
        )
    }

    fn framing(&self, part: Rect) -> Framing {
        let whole = self.inner.size().into();
        let [reference, other] = if self.is_reference_inner {
            [whole, part]
        } else {
            [part, whole]
        };
        Framing { reference, other }
    }

    /// The sizes of part to try, each with whether it is just the one that was suggested.
    fn part_sizes(&self) -> Vec<(Size, bool)> {
        let whole = self.outer.size();
        // A side that is all but whole has been rounded, and not cropped.
        let sides_near = |side: u32, whole: u32| match whole - side {
            0..=MAX_ROUNDING => whole..=whole,
            _ => side.saturating_sub(MAX_ROUNDING).max(1)..=side + MAX_ROUNDING,
        };

        // Nobody scales a picture by a pixel or two, but a dim one can seem to fit better that way.
        let unscaled = self.inner.size();
        let fits_unscaled = unscaled.width <= whole.width && unscaled.height <= whole.height;
        let is_all_but_unscaled = |size: Size| {
            fits_unscaled
                && size.width.abs_diff(unscaled.width) <= MAX_ROUNDING
                && size.height.abs_diff(unscaled.height) <= MAX_ROUNDING
        };

        let mut sizes = vec![(unscaled, true)];
        for suggested in [
            self.outer.fitted(self.inner),
            self.outer.between_bars().size(),
        ] {
            for width in sides_near(suggested.width, whole.width) {
                for height in sides_near(suggested.height, whole.height) {
                    let size = Size::new(width, height);
                    let is_new = sizes.iter().all(|(listed, _)| *listed != size);
                    if is_new && !is_all_but_unscaled(size) {
                        sizes.push((size, size == suggested));
                    }
                }
            }
        }
        sizes.retain(|(size, _)| {
            *size != whole && size.width <= whole.width && size.height <= whole.height
        });
        sizes
    }

    /// The part that fits best, with its error, if that is below `allowed`.
    fn best_part(&self, allowed: f32) -> Option<(Rect, f32)> {
        let mut best = None;
        let mut to_beat = allowed;
        for (size, is_suggested) in self.part_sizes() {
            let overlay = Overlay::new(self.inner, size);
            let middle = self.outer.middle(size);
            let middle = [middle.x as u32, middle.y as u32];
            let lefts = 0..=self.outer.size().width - size.width;
            let tops = 0..=self.outer.size().height - size.height;
            let corners = tops.flat_map(|top| lefts.clone().map(move |left| [left, top]));

            // The middle is the likeliest, and a good start cuts the other trials short.
            for corner in std::iter::once(middle).chain(corners) {
                let [left, top] = corner;
                let odd_numbers = left % 2 + top % 2 + size.width % 2 + size.height % 2;
                let unusual = odd_numbers + u32::from(!is_suggested) + u32::from(corner != middle);
                let penalty = 1.0 + UNUSUAL_NUMBER_PENALTY * unusual as f32;
                let error = penalty * overlay.error(self.outer, corner, allowed, to_beat);
                if error < to_beat {
                    to_beat = error;
                    best = Some(Rect::new(left as i32, top as i32, size.width, size.height));
                }
            }
        }
        Some((best?, to_beat))
    }
}

pub(super) struct Found {
    /// `None` stands for the whole of both pictures.
    pub framing: Option<Framing>,
    /// Whether the pictures do show the same there.
    pub is_close: bool,
}

pub(super) fn search(reference: &Luma<'_>, other: &Luma<'_>) -> Found {
    let unexplained = |luma: &Luma<'_>| MAX_UNEXPLAINED * luma.contrast().powi(2);
    let whole_error = error_in(reference.size().into(), other, reference);
    let mut found = Found {
        framing: None,
        is_close: whole_error < unexplained(other),
    };

    let mut to_beat = MAX_SHARE_OF_WHOLE * whole_error;
    for nesting in Nesting::both(reference, other) {
        let allowed = to_beat.min(unexplained(nesting.inner));
        if let Some((part, error)) = nesting.best_part(allowed) {
            to_beat = error;
            found.framing = Some(nesting.framing(part));
            found.is_close = true;
        }
    }

    if let Some(framing) = between_mattes(reference.size(), other.size(), other.between_bars()) {
        let error = error_within(framing.other, other, reference);
        if error < to_beat.min(unexplained(reference)) {
            found.framing = Some(framing);
            found.is_close = true;
        }
    }
    found
}

/// For pictures that cannot be searched: the better of each in the middle of the other, if that is
/// better than the whole of both.
pub(super) fn guess(reference: &Luma<'_>, other: &Luma<'_>) -> Option<Framing> {
    let mut best = None;
    let mut to_beat = MAX_SHARE_OF_WHOLE * error_in(reference.size().into(), other, reference);
    for nesting in Nesting::both(reference, other) {
        let part = nesting.outer.middle(nesting.outer.fitted(nesting.inner));
        let error = error_in(part, nesting.inner, nesting.outer);
        if error < to_beat {
            to_beat = error;
            best = Some(nesting.framing(part));
        }
    }
    best
}
