//! The timeline: a lane for each input and one for the quality curve, with the loop and the
//! playhead over them.

use std::ops::Range;

use egui::{Color32, FontId, Painter, Rangef, Rect, Sense, StrokeKind, Ui, Vec2, pos2, vec2};
use syncview::Time;

use super::curve::{self, CurveLane};
use super::{ACCENT, BACKGROUND, LINE_WIDTH, RAISED, SMALL_TEXT_SIZE, TEXT, input_color};
use crate::viewer::actions::Action;
use crate::viewer::player::LoopMarks;
use crate::viewer::state::ViewerState;

/// The height of a lane that carries its input's name. Lower ones carry no text.
const NAMED_LANE_HEIGHT: f32 = 16.0;
/// With more inputs than this the lanes are thin, so that the timeline grows no higher.
const MAX_NAMED_LANES: usize = 4;
const THIN_LANE_HEIGHT: f32 = 5.0;
const MIN_HEIGHT_OF_THIN_LANES: f32 = 40.0;
/// A fifth of each lane's height is left empty to part it from the next, up to a limit.
const LANE_HEIGHT_PER_GAP: f32 = 5.0;
const MAX_LANE_GAP: f32 = 2.0;
const LANE_CORNER_RADIUS: f32 = 3.0;
/// How much of its colour an input keeps while it is not selected.
const UNSELECTED_STRENGTH: f32 = 0.45;

const NAME_PADDING: f32 = 6.0;
/// How far the loop and the playhead reach above and below the lanes.
const OVERHANG: f32 = 3.0;
/// Keeps an empty timeline from dividing by zero.
const MIN_LENGTH_SECONDS: f64 = 1e-3;

pub fn height(input_count: usize) -> f32 {
    if input_count <= MAX_NAMED_LANES {
        return NAMED_LANE_HEIGHT * input_count as f32;
    }
    let max_height = NAMED_LANE_HEIGHT * MAX_NAMED_LANES as f32;
    (THIN_LANE_HEIGHT * input_count as f32).clamp(MIN_HEIGHT_OF_THIN_LANES, max_height)
}

/// Converts between times and places across the timeline's area.
pub struct TimelineScale {
    area: Rect,
    start: Time,
    length_seconds: f64,
}

impl TimelineScale {
    fn new(area: Rect, span: Range<Time>) -> Self {
        let length_seconds = (span.end - span.start).as_secs_f64();
        Self {
            area,
            start: span.start,
            length_seconds: length_seconds.max(MIN_LENGTH_SECONDS),
        }
    }

    pub fn x_of(&self, time: Time) -> f32 {
        let fraction = (time - self.start).as_secs_f64() / self.length_seconds;
        self.area.left() + self.area.width() * fraction.clamp(0.0, 1.0) as f32
    }

    pub fn time_at(&self, x: f32) -> Time {
        let fraction = (x - self.area.left()) / self.area.width();
        self.start + Time::from_secs_f64(f64::from(fraction) * self.length_seconds)
    }

    fn rect_of(&self, times: Range<Time>, y_range: Rangef) -> Rect {
        Rect::from_x_y_ranges(self.x_of(times.start)..=self.x_of(times.end), y_range)
    }
}

/// `curve_height` is 0 while the curve is hidden.
pub fn show(
    ui: &mut Ui,
    state: &ViewerState,
    curve_lane: &mut CurveLane,
    curve_height: f32,
    actions: &mut Vec<Action>,
) {
    let input_count = state.inputs().len();
    let size = vec2(ui.available_width(), curve_height + height(input_count));
    let (area, response) = ui.allocate_exact_size(size, Sense::click_and_drag());
    let (curve_area, lanes_area) = area.split_top_bottom_at_y(area.top() + curve_height);
    let scale = TimelineScale::new(lanes_area, state.span());

    let shows_curve = curve_height > 0.0;
    if shows_curve {
        curve_lane.paint(ui.painter(), curve_area, &scale, state);
    }
    for input in 0..input_count {
        paint_lane(ui.painter(), &scale, state, input);
    }
    let y_range = area.expand(OVERHANG).y_range();
    paint_loop(ui.painter(), &scale, state.player.loop_marks(), y_range);
    paint_playhead(ui.painter(), scale.x_of(state.player.time()), y_range);
    if let Some(pointer) = response.hover_pos()
        && shows_curve
    {
        curve::paint_hint(ui.painter(), curve_area, &scale, state, pointer.x);
    }

    // Each seek redraws the window. So a button that is merely held must not seek again, or that
    // would never end.
    let is_just_pressed = ui.input(|input| input.pointer.any_pressed());
    let has_moved = ui.input(|input| input.pointer.delta() != Vec2::ZERO);
    if let Some(pointer) = response.interact_pointer_pos()
        && (is_just_pressed || has_moved)
    {
        actions.push(Action::Seek(scale.time_at(pointer.x)));
    }
}

fn paint_lane(painter: &Painter, scale: &TimelineScale, state: &ViewerState, number: usize) {
    let inputs = state.inputs();
    let lane_height = scale.area.height() / inputs.len() as f32;
    let top = scale.area.top() + lane_height * number as f32;
    let gap = (lane_height / LANE_HEIGHT_PER_GAP).min(MAX_LANE_GAP);
    let y_range = Rangef::new(top, top + lane_height - gap);
    let lane = Rect::from_x_y_ranges(scale.area.x_range(), y_range);
    let span = scale.rect_of(inputs[number].span(), y_range);

    let color = input_color(number);
    let is_selected = number == state.settings.selected;
    let span_color = if is_selected {
        color
    } else {
        BACKGROUND.lerp_to_gamma(color, UNSELECTED_STRENGTH)
    };
    painter.rect_filled(lane, LANE_CORNER_RADIUS, RAISED);
    painter.rect_filled(span, LANE_CORNER_RADIUS, span_color);
    if lane_height < NAMED_LANE_HEIGHT {
        return;
    }

    let name = &state.input_names()[number];
    let text = format!("{number}: {name}  {}", inputs[number].describe_offset());
    let text = painter.layout_no_wrap(
        text,
        FontId::monospace(SMALL_TEXT_SIZE),
        Color32::PLACEHOLDER,
    );
    let text_width = text.size().x + 2.0 * NAME_PADDING;

    // A name that does not fit in its span goes after it, or else before it.
    let (text_left, text_color) = if span.width() >= text_width {
        (span.left(), if is_selected { Color32::BLACK } else { TEXT })
    } else if lane.right() - span.right() >= text_width {
        (span.right(), color)
    } else {
        (span.left() - text_width, color)
    };
    let text_top = span.center().y - text.size().y / 2.0;
    let corner = pos2(text_left + NAME_PADDING, text_top);
    let lane_painter = painter.with_clip_rect(lane);
    lane_painter.galley(corner, text, text_color);
}

fn paint_loop(painter: &Painter, scale: &TimelineScale, marks: LoopMarks, y_range: Rangef) {
    let times = match marks {
        LoopMarks::Unset => return,
        LoopMarks::One(time) => time..time,
        LoopMarks::Both { first, last } => first..last,
    };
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
