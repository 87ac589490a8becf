//! The list of keys.

use egui::{Align2, Area, Context, Frame, Grid, RichText, ScrollArea, vec2};

use super::{ACCENT, FAINT, PANEL, WELL};
use crate::viewer::actions::HELP;

pub fn show(context: &Context) {
    let room = context.content_rect().size() - vec2(0.0, 44.0);
    Area::new(egui::Id::unique("help"))
        .anchor(Align2::CENTER_CENTER, [0.0, 0.0])
        .show(context, |ui| {
            Frame::NONE
                .fill(PANEL)
                .stroke((1.0, WELL))
                .corner_radius(8)
                .inner_margin(18)
                .show(ui, |ui| {
                    ScrollArea::vertical()
                        .min_scrolled_height(room.y)
                        .max_height(room.y)
                        .show(ui, |ui| {
                            ui.horizontal_top(|ui| {
                                for column in 0..2 {
                                    Grid::new(column)
                                        .spacing([14.0, 3.0])
                                        .min_row_height(16.0)
                                        .show(ui, |ui| {
                                            for (topic, keys) in HELP.iter().skip(column).step_by(2)
                                            {
                                                ui.label(
                                                    RichText::new(topic.to_uppercase())
                                                        .size(11.0)
                                                        .color(FAINT),
                                                );
                                                ui.end_row();
                                                for (key, effect) in *keys {
                                                    ui.label(
                                                        RichText::new(*key)
                                                            .monospace()
                                                            .color(ACCENT),
                                                    );
                                                    ui.label(*effect);
                                                    ui.end_row();
                                                }
                                            }
                                        });
                                    ui.add_space(16.0);
                                }
                            });
                        });
                });
        });
}
