//! The list of keys, in a panel over the middle of the window.

use egui::{Align2, Area, Context, Grid, Label, RichText, ScrollArea, Ui, Vec2, vec2};

use super::{ACCENT, FAINT_TEXT, OVERLAY_PADDING, overlay_frame};
use crate::viewer::actions::{HELP, HelpTopic};

const COLUMN_COUNT: usize = 2;
const COLUMN_GAP: f32 = 16.0;
const TITLE_SIZE: f32 = 11.0;
/// A smaller window shows one topic at a time.
const ROOM_FOR_ALL: Vec2 = vec2(960.0, 560.0);
const TOPIC_WIDTH: f32 = 450.0;
const KEYS_WIDTH: f32 = 112.0;

#[derive(Default)]
pub struct KeyList {
    /// The one that a small window shows.
    topic: usize,
}

impl KeyList {
    pub fn show(&mut self, context: &Context) {
        let area = Area::new(egui::Id::unique("help")).anchor(Align2::CENTER_CENTER, [0.0, 0.0]);
        let window = context.content_rect().size();
        area.show(context, |ui| {
            overlay_frame().show(ui, |ui| {
                if window.x >= ROOM_FOR_ALL.x && window.y >= ROOM_FOR_ALL.y {
                    show_columns(ui);
                } else {
                    self.show_one_topic(ui, window - Vec2::splat(3.0 * OVERLAY_PADDING));
                }
            });
        });
    }

    fn show_one_topic(&mut self, ui: &mut Ui, room: Vec2) {
        let width = room.x.min(TOPIC_WIDTH);
        ui.set_width(width);
        let tabs = ui.horizontal_wrapped(|ui| {
            for (number, topic) in HELP.iter().enumerate() {
                ui.selectable_value(&mut self.topic, number, topic.title);
            }
        });

        // The panel keeps its height, so that the topics' buttons stay under the pointer.
        let longest = HELP.iter().map(|topic| topic.keys.len()).max().unwrap_or(0);
        let wanted = longest as f32 * (ui.text_style_height(&egui::TextStyle::Body) + 4.0);
        let height = wanted.min(room.y - tabs.response.rect.height() - OVERLAY_PADDING);
        let list = ScrollArea::vertical().auto_shrink(false);
        list.min_scrolled_height(height)
            .max_height(height)
            .show(ui, |ui| {
                let grid = key_grid(self.topic).max_col_width(width - KEYS_WIDTH);
                grid.show(ui, |ui| show_keys(ui, &HELP[self.topic], true));
            });
    }
}

fn key_grid(id: usize) -> Grid {
    Grid::new(id).spacing([14.0, 3.0]).min_row_height(16.0)
}

fn show_columns(ui: &mut Ui) {
    ui.horizontal_top(|ui| {
        for column in 0..COLUMN_COUNT {
            key_grid(HELP.len() + column).show(ui, |ui| {
                // The topics go to the columns in turn.
                for topic in HELP.iter().skip(column).step_by(COLUMN_COUNT) {
                    let title = RichText::new(topic.title.to_uppercase());
                    ui.label(title.size(TITLE_SIZE).color(FAINT_TEXT));
                    ui.end_row();
                    show_keys(ui, topic, false);
                }
            });
            ui.add_space(COLUMN_GAP);
        }
    });
}

fn show_keys(ui: &mut Ui, topic: &HelpTopic, wraps: bool) {
    for &(keys, effect) in topic.keys {
        ui.add(Label::new(RichText::new(keys).monospace().color(ACCENT)).extend());
        let effect = Label::new(effect);
        ui.add(if wraps {
            effect.wrap()
        } else {
            effect.extend()
        });
        ui.end_row();
    }
}
