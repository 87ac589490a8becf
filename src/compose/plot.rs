//! A tensor stream's tile: a strip for each of its first columns, which scrolls past a cursor at
//! the set's time.

use crate::chart::{CURSOR, Chart, INKS, RULE};
use crate::frame::VideoFrame;
use crate::input::table::{TRACE_FUTURE, TRACE_PAST};
use crate::{Rect, Size, Tensor};

const MAX_STRIPS: usize = 8;
/// A tile shows fewer columns rather than strips of fewer pixels than this.
const MIN_STRIP_HEIGHT: usize = 24;
/// Lines are a pixel thicker for every this many pixels of a plot's height.
const HEIGHT_PER_THICKNESS: u32 = 360;

/// Where the lowest value is, and how far above it the highest, in heights of the strip. This
/// leaves equal margins above and below the curve.
const CURVE_BOTTOM: f32 = 0.88;
const CURVE_HEIGHT: f32 = 0.76;
/// Keeps two rows of the same time from causing a division by zero.
const MIN_SEGMENT_WIDTH: f32 = 1e-6;

/// One row of a tensor stream, as it is plotted.
#[derive(Clone, Copy)]
struct PlottedRow<'a> {
    /// The time from the set's, which is negative for the past.
    seconds: f32,
    values: &'a [f64],
}

/// The rows around a tensor's set, oldest first. `None` if the session keeps none for plots.
fn plotted_rows(tensor: &Tensor) -> Option<impl Iterator<Item = PlottedRow<'_>> + Clone> {
    let trace = tensor.trace.as_deref()?;
    Some(trace.iter().map(|point| PlottedRow {
        seconds: point.seconds,
        values: &point.row.values,
    }))
}

/// The strips of a tile, top first.
pub(super) fn strips(tensor: &Tensor, tile: Rect) -> impl Iterator<Item = Rect> + use<> {
    let first_row = plotted_rows(tensor).and_then(|mut rows| rows.next());
    let column_count = first_row.map_or(0, |row| row.values.len());
    // The first column is shown however low the tile is.
    let room = (tile.height as usize / MIN_STRIP_HEIGHT).clamp(1, MAX_STRIPS);
    let count = column_count.min(room) as u32;

    let top = move |strip: u32| tile.y.saturating_add_unsigned(tile.height * strip / count);
    (0..count).map(move |strip| Rect::between(tile.x, top(strip), tile.right(), top(strip + 1)))
}

/// A tensor's plot. Each strip is scaled to the values on show.
pub(super) fn draw(tensor: &Tensor, size: Size) -> Option<VideoFrame> {
    let rows = plotted_rows(tensor)?;
    let mut plot = TensorPlot::new(size)?;

    plot.draw_second_lines();
    for (column, strip) in strips(tensor, size.into()).enumerate() {
        plot.draw_strip(rows.clone(), column, strip);
    }
    // A table with no numbers has no strips, and shows when its rows come instead.
    for row in rows.filter(|row| row.values.is_empty()) {
        plot.draw_tick(row.seconds);
    }
    plot.draw_cursor();
    Some(plot.chart.into())
}

/// A position on a plot, in pixels.
#[derive(Clone, Copy)]
struct PlotPoint {
    x: f32,
    y: f32,
}

/// A chart with time across it.
struct TensorPlot {
    chart: Chart,
    size: Size,
    /// How far the plot reaches before the set's time, and how far it reaches in all.
    past_seconds: f32,
    total_seconds: f32,
    /// That of curves and of the cursor, in pixels.
    thickness: u32,
}

impl TensorPlot {
    fn new(size: Size) -> Option<Self> {
        let past_seconds = TRACE_PAST.as_secs_f64() as f32;
        let future_seconds = TRACE_FUTURE.as_secs_f64() as f32;
        Some(Self {
            chart: Chart::new(size).ok()?,
            size,
            past_seconds,
            total_seconds: past_seconds + future_seconds,
            thickness: (size.height / HEIGHT_PER_THICKNESS).max(1) + 1,
        })
    }

    /// The place of a time that counts from the set's.
    fn x_of(&self, seconds: f32) -> f32 {
        (seconds + self.past_seconds) / self.total_seconds * self.size.width as f32
    }

    fn draw_second_lines(&mut self) {
        for second in 1..self.total_seconds as i32 {
            let x = self.x_of(second as f32 - self.past_seconds) as i32;
            self.chart.fill(Rect::new(x, 0, 1, self.size.height), RULE);
        }
    }

    fn draw_strip<'a>(
        &mut self,
        rows: impl Iterator<Item = PlottedRow<'a>> + Clone,
        column: usize,
        strip: Rect,
    ) {
        let baseline = Rect::new(0, strip.bottom() - 1, self.size.width, 1);
        self.chart.fill(baseline, RULE);

        let scale = ValueScale::fitting(rows.clone().map(|row| row.values[column]), strip);
        let color = INKS[column % INKS.len()];
        let mut previous = None;
        for row in rows {
            // An empty cell leaves a gap in the curve.
            let value = row.values[column];
            if !value.is_finite() {
                previous = None;
                continue;
            }
            let point = PlotPoint {
                x: self.x_of(row.seconds),
                y: scale.y_of(value),
            };
            if let Some(previous) = previous.replace(point) {
                self.draw_segment(previous, point, color);
            }
        }
    }

    /// Draws a straight line from left to right, as an upright bar at each column of pixels.
    fn draw_segment(&mut self, left: PlotPoint, right: PlotPoint, color: [u8; 4]) {
        let width = (right.x - left.x).max(MIN_SEGMENT_WIDTH);
        let y_at = |x: f32| {
            let share = ((x - left.x) / width).clamp(0.0, 1.0);
            (left.y + (right.y - left.y) * share) as i32
        };

        let first_x = left.x.max(0.0) as i32;
        let last_x = right.x.min(self.size.width as f32) as i32;
        for x in first_x..=last_x {
            // The bar reaches to where the next begins, so that a steep line has no gaps.
            let y = y_at(x as f32);
            let next_y = y_at(x as f32 + 1.0);
            let height = y.abs_diff(next_y) + self.thickness;
            let bar = Rect::new(x, y.min(next_y), self.thickness - 1, height);
            self.chart.fill(bar, color);
        }
    }

    /// Draws an upright line over the middle fifth of the plot's height.
    fn draw_tick(&mut self, seconds: f32) {
        let x = self.x_of(seconds) as i32;
        let top = self.size.height as i32 * 2 / 5;
        let tick = Rect::new(x, top, 1, self.size.height / 5);
        self.chart.fill(tick, INKS[0]);
    }

    fn draw_cursor(&mut self) {
        let left = self.x_of(0.0) as i32 - self.thickness as i32 / 2;
        let cursor = Rect::new(left, 0, self.thickness, self.size.height);
        self.chart.fill(cursor, CURSOR);
    }
}

/// Maps the range of a column's values onto its strip.
struct ValueScale {
    lowest: f64,
    highest: f64,
    strip: Rect,
}

impl ValueScale {
    fn fitting(values: impl Iterator<Item = f64>, strip: Rect) -> Self {
        let mut lowest = f64::MAX;
        let mut highest = f64::MIN;
        for value in values.filter(|value| value.is_finite()) {
            lowest = lowest.min(value);
            highest = highest.max(value);
        }
        Self {
            lowest,
            highest,
            strip,
        }
    }

    fn y_of(&self, value: f64) -> f32 {
        // A column that does not change runs along the middle.
        let share = if self.highest > self.lowest {
            (value - self.lowest) / (self.highest - self.lowest)
        } else {
            0.5
        };
        let from_top = CURVE_BOTTOM - CURVE_HEIGHT * share as f32;
        self.strip.y as f32 + self.strip.height as f32 * from_top
    }
}
