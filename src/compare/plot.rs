//! A picture of each input's quality over time.

use super::InputScore;
use crate::chart::{Chart, INKS, RULE, round_step};
use crate::metrics::Metric;
use crate::render::{Labeller, Layer, Scene};
use crate::{Rect, Result, Size};

/// Each score has a panel of this size. All lengths here are in pixels.
const PANEL: Size = Size::new(1280, 300);
/// Where the curves are within a panel. Around that are its title and its ticks' labels.
const CURVES: Rect = Rect::new(80, 44, 1170, 220);
/// The height of a line of text, and the size of cell that makes the labeller write it so.
const LINE_HEIGHT: i32 = 24;
const TEXT_CELL_HEIGHT: u32 = 480;
const MARGIN: i32 = 8;
const STROKE: u32 = 2;

const MAX_TIME_TICKS: u8 = 10;
const MAX_VALUE_TICKS: u8 = 5;

/// The colours of the inputs that [`INKS`] does not reach.
const MORE_INKS: [[u8; 4]; 4] = [
    [181, 140, 255, 255],
    [235, 235, 235, 255],
    [190, 220, 70, 255],
    [240, 90, 70, 255],
];

/// The scores that are plotted, with their titles and the least range that their axes have.
const PANELS: [(Metric, &str, f64); 3] = [
    (Metric::Vmaf, "VMAF", 1.0),
    (Metric::Psnr, "PSNR, dB", 1.0),
    (Metric::Ssim, "SSIM", 0.001),
];

/// A panel for each score, with a curve for each input, and below those the inputs' `names`.
pub(super) fn draw(scores: &[InputScore], names: &[String]) -> Result<(Scene, Size)> {
    let is_measured = |metric| scores.iter().any(|score| score.total.get(metric).is_some());
    let panels: Vec<_> = PANELS.iter().filter(|it| is_measured(it.0)).collect();
    let legend_top = panels.len() as i32 * PANEL.height as i32 + MARGIN;
    let height = legend_top + scores.len() as i32 * LINE_HEIGHT + MARGIN;
    let size = Size::new(PANEL.width, height as u32);

    let mut plot = Plot {
        chart: Chart::new(size)?,
        scene: Scene::default(),
        labeller: Labeller::default(),
    };
    for (index, &(metric, title, least_range)) in (0..).zip(panels) {
        let curves: Vec<Curve> = scores.iter().map(|it| curve_of(it, metric)).collect();
        let top = index * PANEL.height as i32;
        plot.write(title, CURVES.x, top + MARGIN);
        plot.draw_panel(top, &curves, least_range);
    }
    for (index, score) in scores.iter().enumerate() {
        let top = legend_top + index as i32 * LINE_HEIGHT;
        let swatch = Rect::new(
            CURVES.x - 40,
            top + LINE_HEIGHT / 2 - STROKE as i32,
            32,
            2 * STROKE,
        );
        plot.chart.fill(swatch, ink(index));
        let name = format!("{}: {}", score.input, names[score.input]);
        plot.write(&name, CURVES.x, top);
    }

    let background = Layer::new(plot.chart.into(), size.into());
    plot.scene.layers.insert(0, background);
    Ok((plot.scene, size))
}

/// Seconds, and the score then.
type Curve = Vec<[f64; 2]>;

fn curve_of(score: &InputScore, metric: Metric) -> Curve {
    let points = score.curve(metric);
    points
        .map(|(time, value)| [time.as_secs_f64(), value])
        .collect()
}

fn ink(index: usize) -> [u8; 4] {
    let inks = [INKS, MORE_INKS].concat();
    inks[index % inks.len()]
}

/// A range of values, with the distance between its ticks.
struct Axis {
    low: f64,
    high: f64,
    step: f64,
}

impl Axis {
    /// The range of the finite values. One below `least_range` is widened downwards.
    fn over(values: impl Iterator<Item = f64> + Clone, least_range: f64, max_ticks: u8) -> Self {
        let finite = values.filter(|value| value.is_finite());
        let high = finite.clone().reduce(f64::max).unwrap_or(100.0);
        let low = finite.fold(high - least_range, f64::min);
        let step = round_step(high - low, max_ticks);
        Self { low, high, step }
    }

    /// The same, widened to end at ticks.
    fn rounded(self) -> Self {
        Self {
            low: (self.low / self.step).floor() * self.step,
            high: (self.high / self.step).ceil() * self.step,
            ..self
        }
    }

    /// How far along `length` pixels a value is. An infinite PSNR is at the end.
    fn pixels(&self, value: f64, length: u32) -> i32 {
        let share = (value - self.low) / (self.high - self.low);
        (share.clamp(0.0, 1.0) * f64::from(length)).round() as i32
    }

    /// Each tick's value and label.
    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        // Ticks at the ends must not be lost to rounding.
        const SLACK: f64 = 1e-6;
        let first = (self.low / self.step - SLACK).ceil() as i64;
        let last = (self.high / self.step + SLACK).floor() as i64;
        let decimals = (-self.step.log10() - SLACK).ceil().max(0.0) as usize;
        let values = (first..=last).map(|multiple| multiple as f64 * self.step);
        values.map(move |value| (value, format!("{value:.decimals$}")))
    }
}

struct Plot {
    chart: Chart,
    scene: Scene,
    labeller: Labeller,
}

impl Plot {
    /// Writes a line whose top left corner is here.
    fn write(&mut self, text: &str, x: i32, y: i32) {
        let cell = Rect::new(0, y, PANEL.width, TEXT_CELL_HEIGHT);
        let corner = Rect::new(x, y, 1, 1);
        self.labeller.tag(&mut self.scene, 0, text, corner, cell);
    }

    fn draw_panel(&mut self, top: i32, curves: &[Curve], least_range: f64) {
        let area = Rect {
            y: top + CURVES.y,
            ..CURVES
        };
        let points = curves.iter().flatten();
        let times = Axis::over(points.clone().map(|it| it[0]), 1e-3, MAX_TIME_TICKS);
        let values = Axis::over(points.map(|it| it[1]), least_range, MAX_VALUE_TICKS).rounded();
        let x_of = |secs| area.x + times.pixels(secs, area.width);
        let y_of = |value| area.bottom() - values.pixels(value, area.height);

        for (secs, label) in times.ticks() {
            let x = x_of(secs);
            self.chart.fill(Rect::new(x, area.y, 1, area.height), RULE);
            self.write(&format!("{label} s"), x, area.bottom() + MARGIN);
        }
        for (value, label) in values.ticks() {
            let y = y_of(value);
            self.chart.fill(Rect::new(area.x, y, area.width, 1), RULE);
            self.write(&label, MARGIN, y - LINE_HEIGHT / 2);
        }

        for (index, curve) in curves.iter().enumerate() {
            let ink = ink(index);
            let mut previous = None;
            for &[secs, value] in curve {
                let point = [x_of(secs), y_of(value)];
                self.draw_line(previous.unwrap_or(point), point, ink);
                previous = Some(point);
            }
        }
    }

    /// Every point is drawn, so one bad frame shows however many share its column.
    fn draw_line(&mut self, [x, y]: [i32; 2], [to_x, to_y]: [i32; 2], ink: [u8; 4]) {
        let steps = (to_x - x).abs().max((to_y - y).abs()).max(1);
        for step in 0..=steps {
            let left = x + (to_x - x) * step / steps;
            let top = y + (to_y - y) * step / steps;
            self.chart.fill(Rect::new(left, top, STROKE, STROKE), ink);
        }
    }
}
