//! The status line, at the bottom of the window.

use egui::{Color32, FontId, Label, LayerId, Order, RichText, Ui, pos2};
use syncview::layout::Layout;

use super::menus::short_name;
use super::picture::PixelReadout;
use super::{
    ACCENT, FAINT_TEXT, GROUP_GAP, MONOSPACE_SIZE, SplitRow, TEXT, input_color, paint_panel,
};
use crate::viewer::state::ViewerState;

pub const HEIGHT: f32 = 16.0;
/// A narrower line gives the pair's scores without their names.
const WIDTH_FOR_NAMES: f32 = 900.0;

pub fn show(ui: &mut Ui, state: &ViewerState, readouts: &[PixelReadout]) {
    let mut row = SplitRow::new(ui, HEIGHT);
    if let Some(note) = state.note() {
        return show_note(&mut row.left(ui), note);
    }
    show_figures(&mut row.right, state);

    // The left end has room for only one of these.
    let mut left = row.left(ui);
    if readouts.is_empty() {
        show_selection(&mut left, state);
    }
    for readout in readouts {
        show_item(&mut left, &readout.text, input_color(readout.input));
    }
}

/// One that is too long for the line goes over the top of the picture, where it has room.
fn show_note(ui: &mut Ui, note: &str) {
    let font = FontId::monospace(MONOSPACE_SIZE);
    let text = ui
        .painter()
        .layout(note.to_owned(), font, ACCENT, ui.available_width());
    if text.rows.len() == 1 {
        return show_item(ui, note, ACCENT);
    }
    let painter = ui
        .ctx()
        .layer_painter(LayerId::new(Order::Foreground, ui.scope_id()));
    paint_panel(&painter, pos2(ui.max_rect().left(), GROUP_GAP), text);
}

fn show_figures(ui: &mut Ui, state: &ViewerState) {
    let view = state.settings.view;
    if let Some(measurement) = state.measurement() {
        let [reference, other] = <[usize; 2]>::from(view.pair).map(|it| short_name(state, it));
        let with_names = format!("{other} against {reference}: {measurement}");
        let has_room = ui.available_width() >= WIDTH_FOR_NAMES;
        show_item(ui, if has_room { &with_names } else { measurement }, TEXT);
    }

    let dropped = state.player.dropped();
    if dropped > 0 {
        show_item(ui, &format!("{dropped} skipped to keep up"), FAINT_TEXT);
    }
    if view.zoom > 1.0 {
        show_item(ui, &format!("zoom {:.1}×", view.zoom), FAINT_TEXT);
    }
    if view.layout == Layout::Diff {
        show_item(ui, &format!("gain {}×", view.gain), FAINT_TEXT);
    }
}

fn show_selection(ui: &mut Ui, state: &ViewerState) {
    if state.settings.input_count > 1 {
        let selected = state.settings.selected;
        let name = short_name(state, selected);
        let offset = state.inputs()[selected].describe_offset();
        show_item(
            ui,
            format!("{name} {offset}").trim_end(),
            input_color(selected),
        );
    }
    if !state.player.is_playing() && state.measurement().is_some() {
        return;
    }
    show_item(ui, "Right-click a picture or a lane for more", FAINT_TEXT);
}

fn show_item(ui: &mut Ui, text: &str, color: Color32) {
    ui.add(Label::new(RichText::new(text).monospace().color(color)).truncate());
    ui.add_space(GROUP_GAP);
}
