//! The quality curve and the slips, in a lane at the top of the timeline.

use std::ops::Range;

use egui::{Color32, FontId, Painter, Pos2, Rect, Shape, Stroke, pos2, vec2};
use syncview::Time;

use super::menus::short_name;
use super::timeline::TimelineScale;
use super::{ACCENT, FAINT_TEXT, MONOSPACE_SIZE, SMALL_TEXT_SIZE, TEXT, input_color, paint_panel};
use crate::summary;
use crate::viewer::actions::Tool;
use crate::viewer::quality::{CurvePoint, CurveProgress};
use crate::viewer::scopes::plots::BACKGROUND;
use crate::viewer::state::ViewerState;

const SLIP_COLOR: Color32 = Color32::from_rgb(255, 84, 84);
/// The lane takes this share of the window's height, within limits.
const HEIGHT_SHARE: f32 = 0.18;
const MIN_HEIGHT: f32 = 40.0;
const MAX_HEIGHT: f32 = 110.0;
const CAPTION_HEIGHT: f32 = 17.0;
/// The space inside the lane's edges, and between it and the next.
const PADDING: f32 = 4.0;
/// The width in which only the worst point is drawn. More would slow the CPU's painting down.
const WIDTH_PER_POINT: f32 = 2.0;
/// The pointer is on a slip's mark from this far away.
const SLIP_REACH: f32 = 5.0;
/// The space between the lane and the text about what the pointer is on.
const HINT_GAP: f32 = 12.0;

pub fn height(state: &ViewerState, window_height: f32) -> f32 {
    if !state.tools.has(Tool::Curve) {
        return 0.0;
    }
    let height = window_height * HEIGHT_SHARE;
    height.clamp(MIN_HEIGHT, MAX_HEIGHT).round()
}

/// All that the drawn points depend on.
#[derive(PartialEq)]
struct OutlineKey {
    revision: (u64, usize),
    span: Range<Time>,
    parts: usize,
}

/// A film has too many points to go through at each redraw, so those that are drawn are kept.
#[derive(Default)]
pub struct CurveLane {
    key: Option<OutlineKey>,
    outline: Vec<CurvePoint>,
    axis: Option<Range<f32>>,
}

impl CurveLane {
    pub fn paint(
        &mut self,
        painter: &Painter,
        area: Rect,
        scale: &TimelineScale,
        state: &ViewerState,
    ) {
        self.update(
            state,
            scale.span(),
            (area.width() / WIDTH_PER_POINT) as usize,
        );
        let lane = area.with_max_y(area.bottom() - PADDING);
        painter.rect_filled(lane, 3.0, BACKGROUND);
        let painter = &painter.with_clip_rect(area.expand2(vec2(PADDING, 0.0)));

        let curve = state.curve();
        let top = lane.top() + CAPTION_HEIGHT;
        let is_on_show = |time: Time| scale.span().contains(&time);
        for slip in curve.slips.iter().filter(|slip| is_on_show(slip.time)) {
            paint_slip(painter, scale.x_of(slip.time), top, lane.bottom());
        }

        let place = |point: &CurvePoint| {
            // Identical frames are at the very top.
            let fraction = match &self.axis {
                Some(axis) => ((point.psnr - axis.start) / (axis.end - axis.start)).min(1.0),
                None => 1.0,
            };
            let y = egui::lerp(lane.bottom() - PADDING..=top, fraction);
            pos2(scale.x_of(point.time), y)
        };
        let color = input_color(state.settings.view.pair.1);
        let places: Vec<Pos2> = self.outline.iter().map(place).collect();
        if let &[only] = places.as_slice() {
            painter.circle_filled(only, 2.0, color);
        }
        // A joined line would grow spikes at its sharp corners.
        for ends in places.windows(2) {
            painter.line_segment([ends[0], ends[1]], (1.0, color));
        }
        if let Some(worst) = curve.current_worst().filter(|worst| is_on_show(worst.time)) {
            painter.circle_stroke(place(&worst), PADDING, (1.0, ACCENT));
        }

        let corner = lane.left_top() + vec2(PADDING + 2.0, 2.0);
        let font = FontId::monospace(SMALL_TEXT_SIZE);
        let color = match curve.progress {
            CurveProgress::Failed(_) => ACCENT,
            _ => FAINT_TEXT,
        };
        let width = lane.right() - PADDING - corner.x;
        let caption = painter.layout(self.caption(state), font, color, width);
        painter.with_clip_rect(lane).galley(corner, caption, color);
    }

    fn update(&mut self, state: &ViewerState, span: Range<Time>, parts: usize) {
        let key = Some(OutlineKey {
            revision: state.curve_revision(),
            span: span.clone(),
            parts,
        });
        if key != self.key {
            self.key = key;
            self.outline = state.curve().thinned(span, parts);
            self.axis = state.curve().axis();
        }
    }

    /// Such as `b.mp4 against a.mp4: PSNR 31 to 44 dB, 2 slips`.
    fn caption(&self, state: &ViewerState) -> String {
        let curve = state.curve();
        let mut parts = Vec::new();
        match &self.axis {
            Some(axis) => parts.push(format!("PSNR {} to {} dB", axis.start, axis.end)),
            None if self.outline.is_empty() => {}
            None => parts.push("identical".to_owned()),
        }
        match &curve.progress {
            CurveProgress::Measuring => parts.push("measuring…".to_owned()),
            CurveProgress::Failed(reason) => parts.push(reason.clone()),
            CurveProgress::Complete if curve.slips.is_empty() => {}
            CurveProgress::Complete => parts.push(summary::count(curve.slips.len() as u64, "slip")),
        }
        let [reference, other] =
            <[usize; 2]>::from(state.settings.view.pair).map(|it| short_name(state, it));
        format!("{other} against {reference}: {}", parts.join(", "))
    }
}

fn paint_slip(painter: &Painter, x: f32, top: f32, bottom: f32) {
    painter.vline(x, top..=bottom, (1.0, SLIP_COLOR));
    let corners = [(-4.0, 0.0), (4.0, 0.0), (0.0, 6.0)].map(|(dx, dy)| pos2(x + dx, top + dy));
    let head = Shape::convex_polygon(corners.to_vec(), SLIP_COLOR, Stroke::NONE);
    painter.add(head);
}

/// Says above the lane what is at the pointer's `x`: any slips, and the score.
pub fn paint_hint(
    painter: &Painter,
    area: Rect,
    scale: &TimelineScale,
    state: &ViewerState,
    x: f32,
) {
    let curve = state.curve();
    let (_, input) = state.settings.view.pair;
    let mut lines = Vec::new();
    for slip in &curve.slips {
        if (scale.x_of(slip.time) - x).abs() <= SLIP_REACH {
            lines.push(format!("{} {slip}", short_name(state, input)));
        }
    }
    let reach = WIDTH_PER_POINT / 2.0;
    let point = curve.worst_within(scale.time_at(x - reach)..scale.time_at(x + reach));
    lines.extend(point.map(CurvePoint::describe));
    if lines.is_empty() {
        return;
    }

    painter.vline(x, area.y_range(), (1.0, FAINT_TEXT));
    let font = FontId::monospace(MONOSPACE_SIZE);
    let text = painter.layout(lines.join("\n"), font, TEXT, area.width());
    let left = (x - text.size().x / 2.0).min(area.right() - text.size().x);
    let top = area.top() - HINT_GAP - text.size().y;
    paint_panel(painter, pos2(left.max(area.left()), top), text);
}
