//! Each input's span, the loop and the playhead.

use egui::{Color32, FontId, Rect, Sense, Ui, pos2, vec2};
use syncview::Time;

use super::{ACCENT, PANEL, TEXT, WELL, input_color};
use crate::viewer::actions::Action;
use crate::viewer::model::Model;

/// Lanes thinner than this carry no text.
const NAMED_LANE: f32 = 16.0;

pub fn height(inputs: usize) -> f32 {
    if inputs <= 4 {
        NAMED_LANE * inputs as f32
    } else {
        (5.0 * inputs as f32).clamp(40.0, 4.0 * NAMED_LANE)
    }
}

pub fn show(ui: &mut Ui, model: &Model, asked: &mut Vec<Action>) {
    let lanes = model.lanes();
    let (area, response) = ui.allocate_exact_size(
        vec2(ui.available_width(), height(lanes.len())),
        Sense::click_and_drag(),
    );
    let (start, end) = model.span();
    let length = (end - start).as_secs_f64().max(1e-3);
    let x = |time: Time| {
        area.left() + area.width() * ((time - start).as_secs_f64() / length).clamp(0.0, 1.0) as f32
    };
    let painter = ui.painter();

    let pitch = area.height() / lanes.len() as f32;
    for (input, lane) in lanes.iter().enumerate() {
        let top = area.top() + pitch * input as f32;
        let rows = top..=top + pitch - (pitch / 5.0).min(2.0);
        let (track, (from, to)) = (
            Rect::from_x_y_ranges(area.x_range(), rows.clone()),
            lane.span(),
        );
        let selected = input == model.look.selected || lanes.len() == 1;
        let color = if selected {
            input_color(input)
        } else {
            PANEL.lerp_to_gamma(input_color(input), 0.45)
        };
        let span = Rect::from_x_y_ranges(x(from)..=x(to), rows);
        painter.rect_filled(track, 3.0, WELL);
        painter.rect_filled(span, 3.0, color);
        if pitch >= NAMED_LANE {
            let text = format!(
                "{input}: {}  {}",
                model.names()[input],
                lane.describe_offset()
            );
            let text = painter.layout_no_wrap(text, FontId::monospace(11.0), Color32::PLACEHOLDER);
            let room = text.size().x + 12.0;
            // A name that its span cannot hold goes beside it.
            let (left, ink) = match () {
                () if span.width() >= room => {
                    (span.left(), if selected { Color32::BLACK } else { TEXT })
                }
                () if track.right() - span.right() >= room => (span.right(), input_color(input)),
                () => (span.left() - room, input_color(input)),
            };
            painter.with_clip_rect(track).galley(
                pos2(left + 6.0, span.center().y - text.size().y / 2.0),
                text,
                ink,
            );
        }
    }

    let rows = area.expand(3.0).y_range();
    if let (Some(first), last) = model.player.marks() {
        let marked = Rect::from_x_y_ranges(x(first)..=x(last.unwrap_or(first)), rows);
        painter.rect(
            marked,
            2.0,
            ACCENT.gamma_multiply(0.2),
            (1.5, ACCENT),
            egui::StrokeKind::Outside,
        );
    }
    let head = x(model.player.time());
    painter.vline(head, rows, (4.0, PANEL));
    painter.vline(head, rows, (2.0, Color32::WHITE));
    painter.circle_filled(pos2(head, rows.min), 4.0, Color32::WHITE);

    let moved =
        ui.input(|input| input.pointer.any_pressed() || input.pointer.delta() != egui::Vec2::ZERO);
    if let Some(point) = response.interact_pointer_pos().filter(|_| moved) {
        asked.push(Action::Seek(
            start + Time::from_secs_f64(f64::from((point.x - area.left()) / area.width()) * length),
        ));
    }
}
