//! Bars that an encode has over two opposite edges of the picture, which is otherwise in its place.

use super::Framing;
use crate::{Rect, Size};

/// A bar is widened by up to this many pixels, so that it ends on a pixel of the reference too.
const MAX_WIDENING: u32 = 16;

/// The parts of both pictures between an encode's bars, if it has any. `lit` is the part of it that
/// is not black.
pub(super) fn between_mattes(reference: Size, other: Size, lit: Rect) -> Option<Framing> {
    // A dark scene can make one bar seem wider than it is.
    let narrower_bar = |start: i32, length: u32, side: u32| {
        let before = start as u32;
        before.min(side - before - length)
    };
    let across = narrower_bar(lit.x, lit.width, other.width);
    let down = narrower_bar(lit.y, lit.height, other.height);
    if across == 0 && down == 0 {
        return None;
    }

    let [reference_x, other_x] = margins(across, reference.width, other.width);
    let [reference_y, other_y] = margins(down, reference.height, other.height);
    Some(Framing {
        reference: inset(reference, reference_x, reference_y)?,
        other: inset(other, other_x, other_y)?,
    })
}

/// Even margins of the reference and of the encode that cover a bar and are the same share of each.
fn margins(bar: u32, reference_side: u32, other_side: u32) -> [u32; 2] {
    let in_reference =
        |margin: u32| f64::from(margin) * f64::from(reference_side) / f64::from(other_side);
    let nearest_even = |value: f64| (value / 2.0).round() * 2.0;
    let rounding = |margin: u32| (in_reference(margin) - nearest_even(in_reference(margin))).abs();

    let least = bar.next_multiple_of(2);
    let candidates = (least..=least + MAX_WIDENING).step_by(2);
    let best = candidates.min_by(|&a, &b| rounding(a).total_cmp(&rounding(b)));
    let margin = best.unwrap_or(least);
    [nearest_even(in_reference(margin)) as u32, margin]
}

/// What is left of a picture without these margins on both sides, if anything is.
fn inset(size: Size, x: u32, y: u32) -> Option<Rect> {
    let left = |side: u32, margin: u32| side.checked_sub(2 * margin).filter(|&left| left > 0);
    let (width, height) = (left(size.width, x)?, left(size.height, y)?);
    Some(Rect::new(x as i32, y as i32, width, height))
}
