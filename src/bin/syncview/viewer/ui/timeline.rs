//! The timeline: the quality curve, a ruler and a lane for each input, with the loop and the
//! playhead over them. The ruler seeks, and a lane can be dragged.

use std::ops::Range;

use egui::{
    Align2, Color32, CursorIcon, FontId, Painter, PointerButton, Rangef, Rect, Response,
    ScrollArea, Sense, StrokeKind, Ui, Vec2, pos2, vec2,
};
use syncview::Time;

use super::curve::{self, CurveLane};
use super::{
    ACCENT, BACKGROUND, FAINT_TEXT, LINE_WIDTH, SMALL_TEXT_SIZE, input_color, lane, menus,
};
use crate::viewer::actions::{Action, InputChange, ViewChange};
use crate::viewer::player::LoopMarks;
use crate::viewer::state::ViewerState;

const RULER_HEIGHT: f32 = 18.0;
/// The lanes share this height, within limits. The least is what a name needs.
const USUAL_LANES_HEIGHT: f32 = 96.0;
const MIN_LANE_HEIGHT: f32 = 15.0;
const MAX_LANE_HEIGHT: f32 = 26.0;
/// Lanes that would take more of the window than this scroll.
const MAX_HEIGHT_SHARE: f32 = 0.3;
const LANE_GAP: f32 = 2.0;
/// The names take this share of the width, within limits.
const NAMES_SHARE: f32 = 0.2;
const MIN_NAMES_WIDTH: f32 = 84.0;
const MAX_NAMES_WIDTH: f32 = 220.0;

/// The seconds between the ruler's figures, which are at least so many points apart.
const RULER_STEPS: [f64; 14] = [
    0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0,
];
const MIN_FIGURE_DISTANCE: f64 = 70.0;
const CUT_HEIGHT: f32 = 4.0;
/// How far the loop and the playhead reach above and below the lanes.
const OVERHANG: f32 = 3.0;
/// Keeps an empty timeline from dividing by zero.
const MIN_LENGTH_SECONDS: f64 = 1e-3;
/// What the lanes leave to the picture and the buttons, in a very low window.
const MIN_HEIGHT_OF_THE_REST: f32 = 200.0;
/// The timeline cannot be zoomed to show less than this.
const MIN_ZOOMED_SECONDS: f64 = 0.5;

fn lane_height(input_count: usize) -> f32 {
    let share = USUAL_LANES_HEIGHT / input_count as f32;
    share.clamp(MIN_LANE_HEIGHT, MAX_LANE_HEIGHT).floor()
}

/// That of the ruler and the lanes.
pub fn height(input_count: usize, window_height: f32) -> f32 {
    let lane = lane_height(input_count);
    let room = (MAX_HEIGHT_SHARE * window_height).min(window_height - MIN_HEIGHT_OF_THE_REST);
    let fitting = (room / lane).floor().max(1.0);
    // Half a lane more shows that there are others to scroll to.
    RULER_HEIGHT + lane * (input_count as f32).min(fitting + 0.5)
}

/// Converts between times and places across the timeline's area.
pub struct TimelineScale {
    x_range: Rangef,
    span: Range<Time>,
    length_seconds: f64,
}

impl TimelineScale {
    fn new(x_range: Rangef, span: Range<Time>) -> Self {
        let length_seconds = (span.end - span.start).as_secs_f64();
        Self {
            x_range,
            span,
            length_seconds: length_seconds.max(MIN_LENGTH_SECONDS),
        }
    }

    pub fn x_range(&self) -> Rangef {
        self.x_range
    }

    /// The times that are on show.
    pub fn span(&self) -> Range<Time> {
        self.span.clone()
    }

    pub fn x_of(&self, time: Time) -> f32 {
        let fraction = (time - self.span.start).as_secs_f64() / self.length_seconds;
        self.x_range.min + self.x_range.span() * fraction.clamp(0.0, 1.0) as f32
    }

    pub fn time_at(&self, x: f32) -> Time {
        let fraction = (x - self.x_range.min) / self.x_range.span();
        self.span.start + Time::from_secs_f64(f64::from(fraction) * self.length_seconds)
    }

    pub fn rect_of(&self, times: Range<Time>, y_range: Rangef) -> Rect {
        Rect::from_x_y_ranges(self.x_of(times.start)..=self.x_of(times.end), y_range)
    }
}

/// A lane that is being dragged.
struct LaneDrag {
    /// The times on show stay as they were, or the lane would slip from under the pointer.
    span: Range<Time>,
    /// The time that the pointer took hold of.
    grabbed: Time,
}

#[derive(Default)]
pub struct Timeline {
    curve: CurveLane,
    /// The times on show, unless they are all.
    zoomed: Option<Range<Time>>,
    drag: Option<LaneDrag>,
    /// Where the playhead was last drawn.
    playhead: Time,
}

impl Timeline {
    /// `curve_height` is 0 while the curve is hidden.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        state: &ViewerState,
        curve_height: f32,
        height: f32,
        actions: &mut Vec<Action>,
    ) {
        let size = vec2(ui.available_width(), curve_height + height);
        let (area, _) = ui.allocate_exact_size(size, Sense::hover());
        let names_width = (area.width() * NAMES_SHARE).clamp(MIN_NAMES_WIDTH, MAX_NAMES_WIDTH);
        let x_range = Rangef::new(area.left() + names_width.round(), area.right());
        self.follow_playhead(state);
        if ui.rect_contains_pointer(area) {
            self.zoom_and_pan(ui, x_range, state);
        }
        let scale = TimelineScale::new(x_range, self.shown_span(state));

        let (top, lanes) = area.split_top_bottom_at_y(area.top() + curve_height + RULER_HEIGHT);
        let top = Rect::from_x_y_ranges(x_range, top.y_range());
        let (curve_area, ruler) = top.split_top_bottom_at_y(top.top() + curve_height);
        let response = ui.interact(top, ui.scope_id().with("ruler"), Sense::click_and_drag());
        seek_with(ui, &response, &scale, actions);
        paint_ruler(ui.painter(), ruler, &scale);
        paint_cuts(ui.painter(), ruler, &scale, state);
        if curve_height > 0.0 {
            self.curve.paint(ui.painter(), curve_area, &scale, state);
        }
        self.show_lanes(ui, lanes, &scale, state, actions);

        let y_range = area.expand(OVERHANG).y_range();
        paint_loop(ui.painter(), &scale, state.player.loop_marks(), y_range);
        if self.zoomed.is_none() || scale.span().contains(&self.playhead) {
            paint_playhead(ui.painter(), scale.x_of(self.playhead), y_range);
        }
        if let Some(pointer) = response.hover_pos().filter(|_| curve_height > 0.0) {
            curve::paint_hint(ui.painter(), curve_area, &scale, state, pointer.x);
        }
    }

    fn shown_span(&self, state: &ViewerState) -> Range<Time> {
        let dragged = self.drag.as_ref().map(|drag| drag.span.clone());
        dragged
            .or(self.zoomed.clone())
            .unwrap_or_else(|| state.span())
    }

    /// Pans a zoomed timeline after a playhead that leaves it.
    fn follow_playhead(&mut self, state: &ViewerState) {
        let time = state.player.time();
        let has_moved = std::mem::replace(&mut self.playhead, time) != time;
        let shown = self.shown_span(state);
        if self.zoomed.is_some() && has_moved && !shown.contains(&time) {
            let seconds = (shown.end - shown.start).as_secs_f64();
            self.zoom_to(time - Time::from_secs_f64(seconds / 10.0), seconds, state);
        }
    }

    /// Ctrl and the wheel zoom about the pointer, and sideways scrolling pans.
    fn zoom_and_pan(&mut self, ui: &Ui, x_range: Rangef, state: &ViewerState) {
        let (factor, sideways) = ui.input(|it| (it.zoom_delta(), it.smooth_scroll_delta().x));
        let is_asked = factor != 1.0 || (sideways != 0.0 && self.zoomed.is_some());
        let Some(pointer) = ui.ctx().pointer_hover_pos().filter(|_| is_asked) else {
            return;
        };
        let shown = self.shown_span(state);
        let before = (shown.end - shown.start).as_secs_f64();
        let after = (before / f64::from(factor)).max(MIN_ZOOMED_SECONDS.min(before));
        let share = |points: f32| f64::from(points / x_range.span());
        let shift = share(pointer.x - x_range.min) * (before - after) - share(sideways) * after;
        self.zoom_to(shown.start + Time::from_secs_f64(shift), after, state);
    }

    fn zoom_to(&mut self, start: Time, seconds: f64, state: &ViewerState) {
        let whole = state.span();
        let length = Time::from_secs_f64(seconds);
        let start = start.min(whole.end - length).max(whole.start);
        self.zoomed = (length < whole.end - whole.start).then_some(start..start + length);
    }

    fn show_lanes(
        &mut self,
        ui: &mut Ui,
        area: Rect,
        scale: &TimelineScale,
        state: &ViewerState,
        actions: &mut Vec<Action>,
    ) {
        let count = state.inputs().len();
        let height = lane_height(count);
        let mut ui = ui.new_child(egui::UiBuilder::new().max_rect(area));
        ui.spacing_mut().item_spacing.y = 0.0;
        let list = ScrollArea::vertical()
            .min_scrolled_height(0.0)
            .max_height(area.height());
        list.show_rows(&mut ui, height, count, |ui, inputs| {
            for input in inputs {
                let (_, row) = ui.allocate_space(vec2(area.width(), height));
                let id = egui::Id::unique("lane").with(input);
                let response = ui.interact(row, id, Sense::click_and_drag());
                let y_range = Rangef::new(row.top(), row.bottom() - LANE_GAP);
                let painter = ui.painter_at(area);
                lane::paint(&painter, scale, row.left(), y_range, state, input);
                self.follow_mouse(ui, &response, scale, state, input, actions);
                menus::offer_for_input(&response, input, state, actions);
            }
        });
        if !ui.input(|input| input.pointer.primary_down()) {
            self.drag = None;
        }
    }

    fn follow_mouse(
        &mut self,
        ui: &Ui,
        response: &Response,
        scale: &TimelineScale,
        state: &ViewerState,
        input: usize,
        actions: &mut Vec<Action>,
    ) {
        let Some(pointer) = response.interact_pointer_pos().or(response.hover_pos()) else {
            return;
        };
        let is_on_lane = scale.x_range().contains(pointer.x);
        if response.double_clicked() {
            actions.push(Action::View(ViewChange::ToggleSolo(input)));
        } else if response.clicked() {
            actions.push(Action::View(ViewChange::Select(input)));
        }
        // A single input has nothing to be moved against.
        if state.inputs().len() == 1 || response.clicked() {
            if is_on_lane || response.dragged() {
                seek_with(ui, response, scale, actions);
            }
            return;
        }

        if is_on_lane {
            ui.ctx().set_cursor_icon(CursorIcon::Grab);
        }
        if response.drag_started_by(PointerButton::Primary) {
            let origin = ui.input(|input| input.pointer.press_origin());
            let grabbed = scale.time_at(origin.unwrap_or(pointer).x);
            let span = scale.span();
            self.drag = Some(LaneDrag { span, grabbed });
            actions.push(Action::Input(input, InputChange::Grab));
        }
        if let Some(drag) = &self.drag
            && (response.drag_delta() != Vec2::ZERO
                || response.drag_started()
                || response.drag_stopped())
        {
            let distance = scale.time_at(pointer.x) - drag.grabbed;
            actions.push(Action::Input(input, InputChange::Drag(distance)));
        }
    }
}

fn seek_with(ui: &Ui, response: &Response, scale: &TimelineScale, actions: &mut Vec<Action>) {
    // Each seek redraws the window. So a button that is merely held must not seek again, or that
    // would never end.
    let is_just_pressed = ui.input(|input| input.pointer.any_pressed());
    let has_moved = ui.input(|input| input.pointer.delta() != Vec2::ZERO);
    let is_secondary = response.secondary_clicked() || ui.input(|it| it.pointer.secondary_down());
    if let Some(pointer) = response.interact_pointer_pos()
        && (is_just_pressed || has_moved || response.clicked())
        && !is_secondary
    {
        actions.push(Action::Seek(scale.time_at(pointer.x)));
    }
}

fn paint_ruler(painter: &Painter, area: Rect, scale: &TimelineScale) {
    let min_step = scale.length_seconds * MIN_FIGURE_DISTANCE / f64::from(area.width().max(1.0));
    let longest = RULER_STEPS[RULER_STEPS.len() - 1];
    let step = RULER_STEPS.into_iter().find(|&step| step >= min_step);
    let step = step.unwrap_or((min_step / longest).ceil() * longest);

    let painter = painter.with_clip_rect(area);
    let [first, last] = [scale.span.start, scale.span.end].map(|it| it.as_secs_f64() / step);
    for number in first.ceil() as i64..=last as i64 {
        let seconds = number as f64 * step;
        let x = scale.x_of(Time::from_secs_f64(seconds));
        painter.vline(x + 0.5, area.y_range().shrink(3.0), (1.0, FAINT_TEXT));
        let font = FontId::monospace(SMALL_TEXT_SIZE - 1.0);
        let text = painter.layout_no_wrap(clock_text(seconds, step), font, FAINT_TEXT);
        let place =
            Align2::LEFT_CENTER.anchor_size(pos2(x + 4.0, area.center().y - 1.0), text.size());
        if place.right() <= area.right() {
            painter.galley(place.min, text, FAINT_TEXT);
        }
    }
}

/// As in `1:05`, `0:02.5` or `1:00:00`.
fn clock_text(seconds: f64, step: f64) -> String {
    let tenths = (seconds * 10.0).round() as i64;
    let [hours, minutes, whole] = [tenths / 36_000, tenths / 600 % 60, tenths / 10 % 60];
    let text = match hours {
        0 => format!("{minutes}:{whole:02}"),
        _ => format!("{hours}:{minutes:02}:{whole:02}"),
    };
    if step < 1.0 {
        format!("{text}.{}", tenths % 10)
    } else {
        text
    }
}

/// The switch list is a strip in the colours of the inputs that it cuts to.
fn paint_cuts(painter: &Painter, ruler: Rect, scale: &TimelineScale, state: &ViewerState) {
    let cuts = state.cuts();
    let y_range = Rangef::new(ruler.bottom() - CUT_HEIGHT - 1.0, ruler.bottom() - 1.0);
    for (number, &(time, input)) in cuts.iter().enumerate() {
        let end = cuts
            .get(number + 1)
            .map_or(scale.span.end, |(next, _)| *next);
        painter.rect_filled(scale.rect_of(time..end, y_range), 0.0, input_color(input));
    }
}

fn paint_loop(painter: &Painter, scale: &TimelineScale, marks: LoopMarks, y_range: Rangef) {
    let times = match marks {
        LoopMarks::Unset => return,
        LoopMarks::One(time) => time..time,
        LoopMarks::Both { first, last } => first..last,
    };
    if times.end < scale.span.start || times.start > scale.span.end {
        return;
    }
    let rect = scale.rect_of(times, y_range);
    let fill = ACCENT.gamma_multiply(0.2);
    painter.rect(rect, 2.0, fill, (LINE_WIDTH, ACCENT), StrokeKind::Outside);
}

fn paint_playhead(painter: &Painter, x: f32, y_range: Rangef) {
    // The dark edge keeps the line visible over light lanes.
    painter.vline(x, y_range, (4.0, BACKGROUND));
    painter.vline(x, y_range, (2.0, Color32::WHITE));
    painter.circle_filled(pos2(x, y_range.min), 4.0, Color32::WHITE);
}
