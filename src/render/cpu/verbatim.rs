//! Copying 16-bit samples as they are, since the renderer's own samples have only 15 bits.

use super::target::Target;
use crate::render::sampling::{self, Axis};
use crate::render::scene::Placed;

const SAMPLE_BYTES: usize = 2;

/// Copies a picture whose values are the canvas's, and returns true, if both have 16 bits and each
/// of the target's samples is just one of the picture's.
pub(super) fn copy(placed: &Placed, target: &mut Target<'_, '_>) -> bool {
    let format = placed.frame.format();
    let canvas = target.canvas.format.pixels;
    if format.pixels.bits() != 16 || canvas.bits() != 16 {
        return false;
    }

    let grid = target.grid;
    let mut copies = Vec::new();
    for channel in grid.channels() {
        let axes = sampling::axes(placed, channel, grid, target.samples);
        let is_whole = |axis: &Axis| axis.scale.abs() == 1.0 && axis.offset.fract() == 0.0;
        match (
            format.pixels.components[channel],
            canvas.components[channel],
        ) {
            (Some(from), Some(to)) if axes.iter().all(is_whole) => copies.push((from, to, axes)),
            _ => return false,
        }
    }

    // This gives full alpha to a canvas that has any.
    if canvas.has_alpha() {
        target.fill([u16::MAX; 4]);
    }
    for (from, to, [across, down]) in copies {
        let plane = placed.frame.plane(from.plane.into());
        // A row of the upright picture may run down the stored one.
        let stored_steps = [usize::from(from.step), plane.stride];
        let [step_across, step_down] = format.orientation.turn(stored_steps);
        for y in 0..target.height() {
            let line = &plane.data[source_of(down, y) * step_down + usize::from(from.offset)..];
            let row = target.row(to.plane.into(), to.step.into(), y);
            for (x, pixel) in row.chunks_exact_mut(to.step.into()).enumerate() {
                let sample = &line[source_of(across, x) * step_across..][..SAMPLE_BYTES];
                pixel[to.offset.into()..][..SAMPLE_BYTES].copy_from_slice(sample);
            }
        }
    }
    true
}

/// The source sample that an output sample is centred on. The picture's edges repeat.
fn source_of(axis: Axis, output: usize) -> usize {
    let centre = axis.scale as i64 * output as i64 + axis.offset as i64;
    centre.clamp(0, i64::from(axis.length) - 1) as usize
}
