//! The list of keys, in a panel over the middle of the window.

use egui::{Align2, Area, Context, Frame, Grid, RichText, ScrollArea, Ui};

use super::{ACCENT, BACKGROUND, FAINT_TEXT, RAISED};
use crate::viewer::actions::{HELP, HelpTopic};

const COLUMN_COUNT: usize = 2;
const COLUMN_GAP: f32 = 16.0;
const TITLE_SIZE: f32 = 11.0;
/// The window's height that the list cannot use: the panel's margins, and a little around them.
const RESERVED_HEIGHT: f32 = 44.0;

pub fn show(context: &Context) {
    let area = Area::new(egui::Id::unique("help")).anchor(Align2::CENTER_CENTER, [0.0, 0.0]);
    let panel = Frame::NONE
        .fill(BACKGROUND)
        .stroke((1.0, RAISED))
        .corner_radius(8)
        .inner_margin(18);

    // The list scrolls only if the window is too low for it.
    let max_height = context.content_rect().height() - RESERVED_HEIGHT;
    let scroll_area = ScrollArea::vertical()
        .min_scrolled_height(max_height)
        .max_height(max_height);

    area.show(context, |ui| {
        panel.show(ui, |ui| scroll_area.show(ui, show_columns));
    });
}

fn show_columns(ui: &mut Ui) {
    ui.horizontal_top(|ui| {
        for column in 0..COLUMN_COUNT {
            let grid = Grid::new(column).spacing([14.0, 3.0]).min_row_height(16.0);
            grid.show(ui, |ui| {
                // The topics go to the columns in turn.
                for topic in HELP.iter().skip(column).step_by(COLUMN_COUNT) {
                    show_topic(ui, topic);
                }
            });
            ui.add_space(COLUMN_GAP);
        }
    });
}

fn show_topic(ui: &mut Ui, topic: &HelpTopic) {
    let title = RichText::new(topic.title.to_uppercase());
    ui.label(title.size(TITLE_SIZE).color(FAINT_TEXT));
    ui.end_row();

    for &(keys, effect) in topic.keys {
        ui.label(RichText::new(keys).monospace().color(ACCENT));
        ui.label(effect);
        ui.end_row();
    }
}
