//! A picture of how well each pair agrees at each offset.

use super::Survey;
use super::pair::{ComparedPair, ScoreCurve, Verdict};
use super::signal::highest;
use crate::chart::{CURSOR, Chart, INKS, RULE, round_step};
use crate::render::{Labeller, Layer, Scene};
use crate::{Error, Rect, Result, Size};

/// Each pair has a panel of this size. All lengths here are in pixels.
const PANEL: Size = Size::new(1280, 240);
const MAX_PANELS: usize = 28;

/// The strips at the top and the bottom of a panel that hold its title and its ticks' labels.
const TEXT_HEIGHT: i32 = 30;
/// The height of the curve's highest value, which leaves room for both strips and the markers.
const CURVE_HEIGHT: u32 = PANEL.height - 70;
/// The side of the square that marks an answer.
const MARKER_SIDE: u32 = 7;
/// The distance of text from a line or an edge.
const TEXT_GAP: i32 = 2;

const MAX_TICKS: u8 = 10;
/// A tick needs this much room to its right for its label.
const TICK_LABEL_WIDTH: i32 = 60;

/// A vertical line at a round offset.
struct OffsetTick {
    x: i32,
    label: String,
}

impl Survey {
    /// The correlation of up to 28 pairs against their offset, one below another, and the size to
    /// draw that at. Fails for a method that correlates nothing.
    pub fn plot(&self) -> Result<(Scene, Size)> {
        let pairs = &self.pairs[..self.pairs.len().min(MAX_PANELS)];
        if pairs.is_empty() {
            return Err(Error::usage(format!(
                "{} has no correlation to plot; audio, motion and gyro have",
                self.method
            )));
        }

        let size = Size::new(PANEL.width, PANEL.height * pairs.len() as u32);
        let mut chart = Chart::new(size)?;
        let mut scene = Scene::default();
        let mut labeller = Labeller::default();
        for (panel, pair) in pairs.iter().enumerate() {
            let top = panel as i32 * PANEL.height as i32;
            let ticks = ticks(&pair.curve);
            draw_grid(&mut chart, top, &ticks);
            draw_answers(&mut chart, top, pair);
            draw_curve(&mut chart, top, pair);

            // The labeller sizes text to its cell, and one panel's height would make it too small.
            // It puts the text above the point given.
            let cell = Rect::new(0, top, PANEL.width, 2 * PANEL.height);
            let mut write = |text: &str, x: i32, y: i32| {
                labeller.tag(&mut scene, 0, text, Rect::new(x, top + y, 1, 1), cell);
            };
            let bottom = PANEL.height as i32 - TEXT_GAP;
            for tick in &ticks {
                write(&tick.label, tick.x + TEXT_GAP, bottom);
            }
            let title = format!("{}, {}", self.method, pair.describe());
            write(&title, 2 * TEXT_GAP, TEXT_HEIGHT - TEXT_GAP);
        }

        let background = Layer::new(chart.into(), size.into());
        scene.layers.insert(0, background);
        Ok((scene, size))
    }
}

/// The range of offsets that a panel shows.
fn span_secs(curve: &ScoreCurve) -> f64 {
    curve.step_secs * curve.values.len().max(1) as f64
}

fn x_of(curve: &ScoreCurve, offset_secs: f64) -> i32 {
    // The panel begins half a step before the first value.
    let from_left_secs = offset_secs - curve.start_secs + curve.step_secs / 2.0;
    (from_left_secs / span_secs(curve) * f64::from(PANEL.width)) as i32
}

/// The line on which the curve stands, in a panel that begins at `top`.
fn baseline(top: i32) -> i32 {
    top + PANEL.height as i32 - TEXT_HEIGHT
}

fn ticks(curve: &ScoreCurve) -> Vec<OffsetTick> {
    if curve.values.is_empty() {
        return Vec::new();
    }

    let step = round_step(span_secs(curve), MAX_TICKS);
    let decimals = (-step.log10()).ceil().max(0.0) as usize;
    let first_multiple = (curve.start_secs / step).ceil();
    let mut ticks = Vec::new();
    for index in 0..MAX_TICKS {
        let offset_secs = (first_multiple + f64::from(index)) * step;
        let x = x_of(curve, offset_secs);
        if x < PANEL.width as i32 - TICK_LABEL_WIDTH {
            let label = format!("{offset_secs:.decimals$} s");
            ticks.push(OffsetTick { x, label });
        }
    }
    ticks
}

fn draw_grid(chart: &mut Chart, top: i32, ticks: &[OffsetTick]) {
    for tick in ticks {
        chart.fill(Rect::new(tick.x, top, 1, PANEL.height), RULE);
    }
    chart.fill(Rect::new(0, baseline(top), PANEL.width, 1), RULE);
}

/// Marks the offset that was found, or the two that are as good as each other.
fn draw_answers(chart: &mut Chart, top: i32, pair: &ComparedPair) {
    let offsets_secs = match pair.verdict {
        // With drift, the curve peaks at the offset that holds in the middle of the overlap.
        Verdict::Found { best, .. } => vec![best.line.offset_at(best.middle_secs)],
        Verdict::Ambiguous {
            best_secs,
            rival_secs,
        } => vec![best_secs, rival_secs],
        _ => Vec::new(),
    };
    for offset_secs in offsets_secs {
        let left = x_of(&pair.curve, offset_secs) - MARKER_SIDE as i32 / 2;
        let marker = Rect::new(left, top + TEXT_HEIGHT, MARKER_SIDE, MARKER_SIDE);
        chart.fill(marker, CURSOR);
    }
}

/// Draws a bar in each column of pixels, as high as the highest value that falls in it.
fn draw_curve(chart: &mut Chart, top: i32, pair: &ComparedPair) {
    let values = &pair.curve.values;
    if values.is_empty() {
        return;
    }

    let width = PANEL.width as usize;
    let ink = INKS[pair.second % INKS.len()];
    // A curve that is flat must not be divided by zero.
    let full_scale = highest(values, 1e-6);
    for x in 0..width {
        let start = x * values.len() / width;
        let end = ((x + 1) * values.len()).div_ceil(width);
        let share = highest(&values[start..end], 0.0) / full_scale;
        let height = (share * CURVE_HEIGHT as f32) as u32;
        let bar = Rect::new(x as i32, baseline(top) - height as i32, 1, height);
        chart.fill(bar, ink);
    }
}
