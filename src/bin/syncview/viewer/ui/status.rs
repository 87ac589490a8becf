//! The status line, at the bottom of the window.

use egui::{Color32, RichText, Ui};
use syncview::layout::Layout;

use super::picture::PixelReadout;
use super::{ACCENT, FAINT_TEXT, GROUP_GAP, SplitRow, TEXT, input_color};
use crate::viewer::state::ViewerState;

pub const HEIGHT: f32 = 16.0;

pub fn show(ui: &mut Ui, state: &ViewerState, readouts: &[PixelReadout]) {
    let mut row = SplitRow::new(ui, HEIGHT);
    show_figures(&mut row.right, state);

    // The left end has room for only one of these.
    let mut left = row.left(ui);
    if let Some(note) = state.note() {
        show_item(&mut left, note, ACCENT);
    } else if readouts.is_empty() {
        show_set_and_selection(&mut left, state);
    } else {
        for readout in readouts {
            show_item(&mut left, &readout.text, input_color(readout.input));
        }
    }
}

fn show_figures(ui: &mut Ui, state: &ViewerState) {
    let view = state.settings.view;
    if let Some(measurement) = state.measurement() {
        let (reference, other) = view.pair;
        let text = format!("{other} against {reference}: {measurement}");
        show_item(ui, &text, TEXT);
    }

    let dropped = state.player.dropped();
    if dropped > 0 {
        show_item(ui, &format!("{dropped} dropped"), FAINT_TEXT);
    }
    if view.zoom > 1.0 {
        show_item(ui, &format!("zoom {:.1}×", view.zoom), FAINT_TEXT);
    }
    if view.layout == Layout::Diff {
        show_item(ui, &format!("gain {}×", view.gain), FAINT_TEXT);
    }
}

fn show_set_and_selection(ui: &mut Ui, state: &ViewerState) {
    if let Some(set) = state.player.shown() {
        show_item(ui, &format!("set {}", set.number), FAINT_TEXT);
    }
    if state.settings.input_count > 1 {
        let selected = state.settings.selected;
        let name = &state.input_names()[selected];
        let offset = state.inputs()[selected].describe_offset();
        let text = format!("+ and - move {selected}: {name}  {offset}");
        show_item(ui, text.trim_end(), input_color(selected));
    }
}

fn show_item(ui: &mut Ui, text: &str, color: Color32) {
    ui.label(RichText::new(text).monospace().color(color));
    ui.add_space(GROUP_GAP);
}
