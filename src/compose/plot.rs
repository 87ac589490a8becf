//! A tensor stream's tile: a lane for each of its first columns, scrolling past a cursor at the set's time.

use crate::chart::{CURSOR, Chart, INKS, RULE};
use crate::frame::VideoFrame;
use crate::input::table::stream::{PLOTTED, Tensor};
use crate::{Rect, Size};

const MAX_LANES: usize = 8;

/// The lanes of a tile, top first.
pub(super) fn lanes(tensor: &Tensor, tile: Rect) -> impl Iterator<Item = Rect> + use<> {
    let columns = tensor
        .trace
        .iter()
        .flat_map(|trace| trace.first())
        .map(|(_, row)| row.values.len())
        .sum::<usize>();
    let count = columns
        .min(MAX_LANES)
        .min(tile.height as usize / 24)
        .max(columns.min(1)) as u32;
    let edge = move |lane: u32| tile.y.saturating_add_unsigned(tile.height * lane / count);
    (0..count).map(move |lane| Rect::between(tile.x, edge(lane), tile.right(), edge(lane + 1)))
}

/// Each lane is scaled to the values on show. A table with no numbers shows a tick for each row.
pub(super) fn draw(tensor: &Tensor, size: Size) -> Option<VideoFrame> {
    let (mut chart, trace) = (Chart::new(size).ok()?, tensor.trace.as_deref()?);
    let mut fill = |area, ink| chart.fill(area, ink);
    let [past, future] = PLOTTED.map(|reach| reach.as_secs_f64() as f32);
    let x = |seconds: f32| (seconds + past) / (past + future) * size.width as f32;
    let pen = (size.height / 360).max(1) + 1;
    (1..(past + future) as i32).for_each(|second| {
        fill(
            Rect::new(x(second as f32 - past) as i32, 0, 1, size.height),
            RULE,
        )
    });

    for (column, lane) in lanes(tensor, size.into()).enumerate() {
        fill(Rect::new(0, lane.bottom() - 1, size.width, 1), RULE);
        let values = || {
            trace
                .iter()
                .map(|(_, row)| row.values[column])
                .filter(|value| value.is_finite())
        };
        let (low, high) = (
            values().fold(f64::MAX, f64::min),
            values().fold(f64::MIN, f64::max),
        );
        let share = |value: f64| {
            if high > low {
                (value - low) / (high - low)
            } else {
                0.5
            }
        };
        let y =
            |value: f64| lane.y as f32 + lane.height as f32 * (0.88 - 0.76 * share(value) as f32);
        for pair in trace.windows(2) {
            let [(x0, a), (x1, b)] =
                [&pair[0], &pair[1]].map(|(seconds, row)| (x(*seconds), row.values[column]));
            let at =
                |x: f32| y(a) + (y(b) - y(a)) * ((x - x0) / (x1 - x0).max(1e-6)).clamp(0.0, 1.0);
            for across in (x0.max(0.0) as i32..=x1.min(size.width as f32) as i32)
                .filter(|_| a.is_finite() && b.is_finite())
            {
                let (from, to) = (at(across as f32) as i32, at(across as f32 + 1.0) as i32);
                fill(
                    Rect::new(across, from.min(to), pen - 1, from.abs_diff(to) + pen),
                    INKS[column % INKS.len()],
                );
            }
        }
    }
    for (seconds, _) in trace.iter().filter(|(_, row)| row.values.is_empty()) {
        fill(
            Rect::new(
                x(*seconds) as i32,
                size.height as i32 * 2 / 5,
                1,
                size.height / 5,
            ),
            INKS[0],
        );
    }
    fill(
        Rect::new(x(0.0) as i32 - pen as i32 / 2, 0, pen, size.height),
        CURSOR,
    );
    Some(chart.into())
}
