//! How one input's lane is painted: its name, its clips, its waveform and its marked event.

use std::ops::Range;

use egui::text::{LayoutJob, TextWrapping};
use egui::{Color32, FontId, Mesh, Painter, Rangef, Rect, Shape, Stroke, pos2};
use syncview::Time;

use super::timeline::TimelineScale;
use super::{ACCENT, BACKGROUND, FAINT_TEXT, RAISED, SMALL_TEXT_SIZE, TEXT, input_color};
use crate::viewer::input::ViewerInput;
use crate::viewer::state::ViewerState;

const CORNER_RADIUS: f32 = 3.0;
const NAME_PADDING: f32 = 6.0;
/// How much of its colour a clip has, while its input is selected and while it is not.
const SELECTED_STRENGTH: f32 = 0.6;
const UNSELECTED_STRENGTH: f32 = 0.3;
/// The width of each bar of a waveform. Narrower ones would slow the CPU's painting down.
const BAR_WIDTH: f32 = 2.0;
const MARK_WIDTH: f32 = 5.0;

/// Paints a lane and, to the left of that as far as `left`, its name.
pub fn paint(
    painter: &Painter,
    scale: &TimelineScale,
    left: f32,
    y_range: Rangef,
    state: &ViewerState,
    number: usize,
) {
    let input = &state.inputs()[number];
    let lane = Rect::from_x_y_ranges(scale.x_range(), y_range);
    let color = input_color(number);
    let is_selected = number == state.settings.selected;
    let strength = if is_selected {
        SELECTED_STRENGTH
    } else {
        UNSELECTED_STRENGTH
    };

    painter.rect_filled(lane, CORNER_RADIUS, RAISED);
    for times in input.clips() {
        let mut clip = scale.rect_of(times, y_range);
        // A line of background parts one chapter from the next.
        clip.max.x -= 1.0;
        if clip.is_positive() {
            painter.rect_filled(
                clip,
                CORNER_RADIUS,
                BACKGROUND.lerp_to_gamma(color, strength),
            );
            paint_waveform(
                painter,
                scale,
                clip,
                input,
                color.lerp_to_gamma(TEXT, strength - UNSELECTED_STRENGTH),
            );
        }
    }
    if let Some(event) = input.event().filter(|&time| scale.span().contains(&time)) {
        paint_mark(painter, scale.x_of(event), y_range);
    }

    let heading = Rect::from_x_y_ranges(left..=lane.left() - NAME_PADDING / 2.0, y_range);
    if is_selected {
        painter.rect_filled(heading, CORNER_RADIUS, RAISED);
    }
    paint_name(
        painter,
        heading,
        &state.input_names()[number],
        &input.describe_offset(),
        color,
    );
}

/// The name comes first, and its offset has whatever room is left.
fn paint_name(painter: &Painter, area: Rect, name: &str, offset: &str, color: Color32) {
    let font = FontId::monospace(SMALL_TEXT_SIZE);
    let width = area.width() - 2.0 * NAME_PADDING;
    let mut job =
        LayoutJob::simple_singleline(fitted(painter, name, width, &font), font.clone(), color);
    job.wrap = TextWrapping::truncate_at_width(width);
    let name = painter.layout_job(job);
    let offset = painter.layout_no_wrap(offset.to_owned(), font, FAINT_TEXT);

    let top = area.center().y - name.size().y / 2.0;
    if name.size().x + offset.size().x + NAME_PADDING <= width {
        let left = area.right() - NAME_PADDING - offset.size().x;
        painter.galley(pos2(left, top), offset, FAINT_TEXT);
    }
    painter.galley(pos2(area.left() + NAME_PADDING, top), name, color);
}

/// Files of one shoot differ at their ends as often as at their starts, so the middle is left out.
fn fitted(painter: &Painter, name: &str, width: f32, font: &FontId) -> String {
    let letter = painter.layout_no_wrap("0".to_owned(), font.clone(), TEXT);
    super::shortened(name, (width / letter.size().x) as usize)
}

fn paint_waveform(
    painter: &Painter,
    scale: &TimelineScale,
    clip: Rect,
    input: &ViewerInput,
    color: Color32,
) {
    if input.sound.is_none() {
        return;
    }
    let lefts =
        (0..(clip.width() / BAR_WIDTH) as usize).map(|it| clip.left() + it as f32 * BAR_WIDTH);
    let start = input.span().start;
    let times = |left: f32| -> Range<Time> {
        scale.time_at(left) - start..scale.time_at(left + BAR_WIDTH) - start
    };
    let levels = input.peaks.levels(lefts.clone().map(times));

    let mut mesh = Mesh::default();
    for (left, level) in lefts.zip(levels).filter(|(_, level)| *level > 0.0) {
        let reach = (level * (clip.height() / 2.0 - 1.0)).max(0.5);
        let y_range = Rangef::point(clip.center().y).expand(reach);
        mesh.add_colored_rect(
            Rect::from_x_y_ranges(left..=left + BAR_WIDTH, y_range),
            color,
        );
    }
    painter.add(mesh);
}

/// A diamond on a line.
fn paint_mark(painter: &Painter, x: f32, y_range: Rangef) {
    let y = y_range.center();
    let corners = vec![
        pos2(x, y - MARK_WIDTH),
        pos2(x + MARK_WIDTH, y),
        pos2(x, y + MARK_WIDTH),
        pos2(x - MARK_WIDTH, y),
    ];
    painter.vline(x, y_range, (1.5, ACCENT));
    painter.add(Shape::convex_polygon(
        corners,
        ACCENT,
        Stroke::new(1.0, BACKGROUND),
    ));
}
