//! What is drawn in the window. It reads the model, and answers the mouse with actions.

mod controls;
mod help;
mod stage;
mod timeline;

use egui::{Color32, FontData, FontDefinitions, FontFamily, Frame, Margin, TextStyle, Ui, vec2};
use syncview::Result;

use super::actions::Action;
use super::model::Model;
use super::screen::Stage;

/// The width, in points, that the controls need.
pub const NARROWEST: f32 = 960.0;

const PANEL: Color32 = Color32::from_rgb(22, 24, 29);
const WELL: Color32 = Color32::from_rgb(38, 42, 51);
const TEXT: Color32 = Color32::from_rgb(226, 229, 236);
const FAINT: Color32 = Color32::from_rgb(139, 147, 163);
const ACCENT: Color32 = Color32::from_rgb(255, 190, 92);
const INPUT_COLORS: [Color32; 6] = [
    Color32::from_rgb(96, 165, 250),
    Color32::from_rgb(74, 201, 160),
    Color32::from_rgb(192, 140, 247),
    Color32::from_rgb(244, 132, 160),
    Color32::from_rgb(168, 204, 96),
    Color32::from_rgb(92, 200, 226),
];

const MARGIN: Margin = Margin {
    left: 12,
    right: 12,
    top: 10,
    bottom: 6,
};
const GAP: f32 = 6.0;

fn input_color(input: usize) -> Color32 {
    INPUT_COLORS[input % INPUT_COLORS.len()]
}

/// The height of everything under the picture, in points.
pub fn bar_height(inputs: usize) -> f32 {
    MARGIN.sum().y
        + timeline::height(inputs)
        + controls::BUTTONS_HEIGHT
        + controls::STATUS_HEIGHT
        + 2.0 * GAP
}

pub fn context() -> egui::Context {
    let mut fonts = FontDefinitions::empty();
    for (name, font) in [
        ("text", epaint_default_fonts::UBUNTU_LIGHT),
        ("figures", epaint_default_fonts::HACK_REGULAR),
    ] {
        fonts
            .font_data
            .insert(name.to_owned(), FontData::from_static(font).into());
    }
    fonts.families.insert(
        FontFamily::Proportional,
        vec!["text".to_owned(), "figures".to_owned()],
    );
    fonts.families.insert(
        FontFamily::Monospace,
        vec!["figures".to_owned(), "text".to_owned()],
    );
    let context = egui::Context::default();
    context.set_fonts(fonts);
    context.set_theme(egui::Theme::Dark);
    context.all_styles_mut(|style| {
        style.animation_time = 0.0;
        style.interaction.selectable_labels = false;
        style.spacing.item_spacing = vec2(4.0, GAP);
        style.spacing.button_padding = vec2(8.0, 4.0);
        for (kind, size) in [
            (TextStyle::Body, 14.0),
            (TextStyle::Button, 14.0),
            (TextStyle::Monospace, 12.0),
        ] {
            style
                .text_styles
                .entry(kind)
                .and_modify(|font| font.size = size);
        }
        let visuals = &mut style.visuals;
        (visuals.selection.bg_fill, visuals.selection.stroke.color) = (WELL, ACCENT);
        (visuals.window_fill, visuals.widgets.hovered.weak_bg_fill) = (PANEL, WELL);
        (
            visuals.widgets.noninteractive.fg_stroke.color,
            visuals.widgets.inactive.fg_stroke.color,
        ) = (TEXT, TEXT);
    });
    context
}

#[derive(Default)]
pub struct Interface {
    picture: stage::Picture,
}

impl Interface {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        stage: &mut Stage,
        model: &mut Model,
        asked: &mut Vec<Action>,
    ) -> Result<()> {
        let mut picture = ui.max_rect();
        let mut bar = picture;
        picture.max.y = (picture.max.y - bar_height(model.lanes().len())).max(picture.min.y + 1.0);
        bar.min.y = picture.max.y;
        let under_cursor = self.picture.show(ui, picture, stage, model, asked)?;

        ui.painter().rect_filled(bar, 0.0, PANEL);
        ui.scope_builder(egui::UiBuilder::new().max_rect(bar), |ui| {
            Frame::NONE.inner_margin(MARGIN).show(ui, |ui| {
                timeline::show(ui, model, asked);
                controls::buttons(ui, model, asked);
                controls::status(ui, model, &under_cursor);
            });
        });
        if model.help {
            help::show(ui.ctx());
        }
        Ok(())
    }
}
