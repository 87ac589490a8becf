//! The row of buttons and the status line.

use egui::{Align, Color32, Layout as Flow, Rect, RichText, Sense, Shape, Stroke, Ui, vec2};
use syncview::layout::Layout;

use super::{ACCENT, FAINT, TEXT, WELL, input_color};
use crate::viewer::actions::{Action, Change};
use crate::viewer::model::Model;
use syncview::Choice;

pub const BUTTONS_HEIGHT: f32 = 26.0;
pub const STATUS_HEIGHT: f32 = 16.0;

/// A row of exactly this height, filled from the right by `right` and then from the left by `left`, which is cut off
/// where they meet.
fn row<T>(
    ui: &mut Ui,
    height: f32,
    shared: &mut T,
    right: impl FnOnce(&mut Ui, &mut T),
    left: impl FnOnce(&mut Ui, &mut T),
) {
    let (mut area, _) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover());
    let child =
        |ui: &mut Ui, area, flow| ui.new_child(egui::UiBuilder::new().max_rect(area).layout(flow));
    let mut part = child(ui, area, Flow::right_to_left(Align::Center));
    right(&mut part, shared);
    area.max.x = part.min_rect().left().max(area.min.x);
    let mut part = child(ui, area, Flow::left_to_right(Align::Center));
    part.set_clip_rect(area.expand2(vec2(0.0, 2.0)));
    left(&mut part, shared);
}

/// A transport button. Its icon is upright bars at these offsets from its middle, and a triangle pointing this way.
fn icon(ui: &mut Ui, bars: &[f32], direction: f32, hint: &str) -> bool {
    let (area, response) = ui.allocate_exact_size(vec2(28.0, BUTTONS_HEIGHT), Sense::click());
    let (painter, middle) = (ui.painter(), area.center());
    painter.rect_filled(
        area,
        4.0,
        if response.hovered() {
            WELL
        } else {
            Color32::TRANSPARENT
        },
    );
    let half = if bars.len() == 1 { 5.0 } else { 7.0 };
    for &offset in bars {
        painter.rect_filled(
            Rect::from_center_size(middle + vec2(offset, 0.0), vec2(half / 2.0, 2.0 * half)),
            1.0,
            TEXT,
        );
    }
    if direction != 0.0 {
        let corners = [(-0.8, -1.0), (0.9, 0.0), (-0.8, 1.0)]
            .map(|(x, y)| middle + vec2(x, y) * direction * half);
        painter.add(Shape::convex_polygon(corners.to_vec(), TEXT, Stroke::NONE));
    }
    response.on_hover_text(hint).clicked()
}

fn switch(ui: &mut Ui, asked: &mut Vec<Action>, on: bool, text: &str, hint: &str, action: Action) {
    if ui.selectable_label(on, text).on_hover_text(hint).clicked() {
        asked.push(action);
    }
}

pub fn buttons(ui: &mut Ui, model: &Model, asked: &mut Vec<Action>) {
    let (player, view) = (&model.player, model.look.view);
    let right = |ui: &mut Ui, asked: &mut Vec<Action>| {
        switch(ui, asked, model.help, "?", "All the keys (?)", Action::Help);
        if let Some(input) = model.sound_input() {
            let text = if model.muted {
                "muted".to_owned()
            } else {
                format!("sound {input}")
            };
            switch(
                ui,
                asked,
                model.muted,
                &text,
                "Mute (m); # takes the next input's sound",
                Action::Mute,
            );
        }
        ui.add_space(12.0);
        let room = ui.available_width() > 720.0;
        for &(name, layout) in Layout::NAMES
            .iter()
            .rev()
            .filter(|_| model.look.inputs > 1 && room)
        {
            let chosen = layout == view.layout && view.solo.is_none();
            switch(
                ui,
                asked,
                chosen,
                name,
                "Layout (v)",
                Action::Look(Change::Layout(layout)),
            );
        }
    };
    let left = |ui: &mut Ui, asked: &mut Vec<Action>| {
        let back = icon(ui, &[-6.0], -1.0, "One frame back (,)");
        let toggle = if player.is_playing() {
            icon(ui, &[-3.5, 3.5], 0.0, "Pause (Space)")
        } else {
            icon(ui, &[], 1.0, "Play (Space)")
        };
        let forward = icon(ui, &[6.0], 1.0, "One frame forward (.)");
        let clicks = [
            (back, Action::Step(false)),
            (toggle, Action::Toggle),
            (forward, Action::Step(true)),
        ];
        asked.extend(
            clicks
                .into_iter()
                .filter_map(|(clicked, action)| clicked.then_some(action)),
        );
        ui.add_space(8.0);
        let time = player.shown().map_or(player.time(), |set| set.time);
        ui.label(RichText::new(time.to_string()).monospace().size(14.0));
        ui.label(
            RichText::new(format!("/ {}", model.span().1))
                .monospace()
                .size(14.0)
                .color(FAINT),
        );
        ui.add_space(8.0);
        let speed = player.speed();
        let text = if speed < 1.0 {
            format!("1/{}×", speed.recip())
        } else {
            format!("{speed}×")
        };
        switch(
            ui,
            asked,
            speed != 1.0,
            &text,
            "Normal speed (Backspace); [ and ] change it",
            Action::Speed(0),
        );
        switch(
            ui,
            asked,
            player.looping,
            "loop",
            "Loop everything (L)",
            Action::Loop,
        );
        let marks = if matches!(player.marks(), (Some(_), None)) {
            "A-"
        } else {
            "A-B"
        };
        switch(
            ui,
            asked,
            player.marks().0.is_some(),
            marks,
            "Mark the loop's start, its end, or clear it (l)",
            Action::Mark,
        );
    };
    row(ui, BUTTONS_HEIGHT, asked, right, left);
}

pub fn status(ui: &mut Ui, model: &Model, under_cursor: &[(usize, String)]) {
    let (player, view) = (&model.player, model.look.view);
    let text = |ui: &mut Ui, text: &str, color| {
        ui.label(RichText::new(text).monospace().color(color));
        ui.add_space(12.0);
    };
    let right = |ui: &mut Ui, (): &mut ()| {
        if let Some(figures) = model.figures() {
            text(
                ui,
                &format!("{} against {}: {figures}", view.pair.1, view.pair.0),
                TEXT,
            );
        }
        let facts = [
            (player.dropped() > 0).then(|| format!("{} dropped", player.dropped())),
            (view.zoom > 1.0).then(|| format!("zoom {:.1}×", view.zoom)),
            (view.layout == Layout::Diff).then(|| format!("gain {}×", view.gain)),
        ];
        facts
            .iter()
            .flatten()
            .for_each(|fact| text(ui, fact, FAINT));
    };
    let left = |ui: &mut Ui, (): &mut ()| match model.note() {
        Some(note) => text(ui, note, ACCENT),
        None if under_cursor.is_empty() => {
            let (input, offset) = (
                model.look.selected,
                model.lanes()[model.look.selected].describe_offset(),
            );
            player
                .shown()
                .inspect(|set| text(ui, &format!("set {}", set.number), FAINT));
            if model.look.inputs > 1 {
                text(
                    ui,
                    format!("+ and - move {input}: {}  {offset}", model.names()[input]).trim_end(),
                    input_color(input),
                );
            }
        }
        None => under_cursor
            .iter()
            .for_each(|(input, values)| text(ui, values, input_color(*input))),
    };
    row(ui, STATUS_HEIGHT, &mut (), right, left);
}
