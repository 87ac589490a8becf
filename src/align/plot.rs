//! A picture of how well each pair agrees at each offset.

use super::Survey;
use super::pair::{Pair, Verdict};
use crate::chart::{CURSOR, Chart, INKS, RULE};
use crate::render::{Labeller, Layer, Scene};
use crate::{Error, Rect, Result, Size};

const PANEL: Size = Size::new(1280, 240);
const MAX_PANELS: usize = 28;

impl Pair {
    fn describe(&self) -> String {
        let [first, second] = self.inputs;
        let outcome = match self.verdict {
            Verdict::Found(found, confidence) => {
                format!("{:+.4} s, confidence {confidence:.2}", found.line.offset)
            }
            Verdict::Ambiguous([one, other]) => {
                format!("as good at {one:+.3} s as at {other:+.3} s")
            }
            Verdict::Unrelated => "no match".to_owned(),
            Verdict::TooShort => "too short".to_owned(),
        };
        format!("input {second} against {first}: {outcome}")
    }

    /// Draws the curve with a rule at round offsets and a cursor at each answer. Returns the rules' places and texts.
    fn draw(&self, chart: &mut Chart, top: i32) -> Vec<(i32, String)> {
        let (curve, floor) = (&self.curve, top + PANEL.height as i32 - 30);
        let (count, width) = (curve.values.len(), PANEL.width as usize);
        let span = curve.step * count.max(1) as f64;
        let across = |offset: f64| {
            (((offset - curve.start + curve.step / 2.0) / span) * width as f64) as i32
        };
        let decade = 10_f64.powf((span / 10.0).log10().floor());
        let step = [1.0, 2.0, 5.0, 10.0]
            .map(|times| times * decade)
            .into_iter()
            .find(|step| span / step <= 10.0);
        let rule = |step: f64| {
            let (first, digits) = (
                (curve.start / step).ceil(),
                (-step.log10()).ceil().max(0.0) as usize,
            );
            (0..10)
                .map(move |n| (first + f64::from(n)) * step)
                .map(move |at| (across(at), format!("{at:.digits$} s")))
        };
        let rules: Vec<_> = step
            .into_iter()
            .flat_map(rule)
            .filter(|(x, _)| count > 0 && *x < width as i32 - 60)
            .collect();
        rules
            .iter()
            .for_each(|(x, _)| chart.fill(Rect::new(*x, top, 1, PANEL.height), RULE));
        chart.fill(Rect::new(0, floor, PANEL.width, 1), RULE);
        let answers = match self.verdict {
            Verdict::Found(found, _) => vec![found.line.at(found.middle) - found.middle],
            Verdict::Ambiguous(offsets) => offsets.into(),
            _ => Vec::new(),
        };
        answers
            .into_iter()
            .for_each(|offset| chart.fill(Rect::new(across(offset) - 3, top + 30, 7, 7), CURSOR));
        let highest = curve.values.iter().copied().fold(1e-6, f32::max);
        for x in (0..width).filter(|_| count > 0) {
            let values = &curve.values[x * count / width..((x + 1) * count).div_ceil(width)];
            let height = (values.iter().copied().fold(0.0, f32::max) / highest
                * (PANEL.height - 70) as f32) as u32;
            chart.fill(
                Rect::new(x as i32, floor - height as i32, 1, height),
                INKS[self.inputs[1] % INKS.len()],
            );
        }
        rules
    }
}

impl Survey {
    /// The correlation of up to 28 pairs against their offset, one below another, and the size to draw that at. Fails
    /// for a method that correlates nothing.
    pub fn plot(&self) -> Result<(Scene, Size)> {
        let pairs = &self.pairs[..self.pairs.len().min(MAX_PANELS)];
        if pairs.is_empty() {
            return Err(Error::usage(format!(
                "{} has no correlation to plot; audio and motion have",
                self.method
            )));
        }
        let size = Size::new(PANEL.width, PANEL.height * pairs.len() as u32);
        let (mut chart, mut scene, mut labeller) =
            (Chart::new(size)?, Scene::default(), Labeller::default());
        for (pair, top) in pairs.iter().zip((0..).step_by(PANEL.height as usize)) {
            // Text is sized to its cell, and goes above the place given.
            let cell = Rect::new(0, top, PANEL.width, 2 * PANEL.height);
            let rules = pair
                .draw(&mut chart, top)
                .into_iter()
                .map(|(x, text)| (x + 2, PANEL.height as i32 - 2, text));
            for (x, y, text) in
                rules.chain([(4, 28, format!("{}, {}", self.method, pair.describe()))])
            {
                labeller.tag(&mut scene, 0, &text, Rect::new(x, top + y, 1, 1), cell);
            }
        }
        scene
            .layers
            .insert(0, Layer::new(chart.into(), size.into()));
        Ok((scene, size))
    }
}
