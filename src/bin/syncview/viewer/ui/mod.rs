//! What is drawn in the window: the picture, and under it a bar with the timeline, the buttons,
//! the menus and the status line. It reads the viewer's state, and answers the mouse with actions.
//!
//! Lengths are in egui's points unless they are said to be in pixels.

mod buttons;
mod curve;
mod dialog;
mod help;
mod lane;
mod menus;
mod picture;
mod readout;
mod scopes;
mod status;
mod timeline;

use std::sync::Arc;

use egui::{
    Align, Color32, FontData, FontDefinitions, FontFamily, Frame, Galley, Layout, Margin, Painter,
    Pos2, Rect, Sense, StrokeKind, Style, TextStyle, Ui, UiBuilder, Vec2, vec2,
};
use help::KeyList;
use picture::PictureArea;
use scopes::ScopeStrip;
use syncview::Result;
use timeline::Timeline;

use super::actions::{Action, Tool};
use super::screen::WindowSurface;
use super::state::ViewerState;

/// The width that all the controls need.
pub const CONTROLS_WIDTH: f32 = 960.0;
/// The height of a window in which no menu has to scroll.
pub const MENUS_HEIGHT: f32 = 440.0;

const BACKGROUND: Color32 = Color32::from_rgb(22, 24, 29);
/// What stands out a little from the background: empty lanes, borders and hovered buttons.
const RAISED: Color32 = Color32::from_rgb(38, 42, 51);
const TEXT: Color32 = Color32::from_rgb(226, 229, 236);
const FAINT_TEXT: Color32 = Color32::from_rgb(139, 147, 163);
const ACCENT: Color32 = Color32::from_rgb(255, 190, 92);
const INPUT_COLORS: [Color32; 6] = [
    Color32::from_rgb(96, 165, 250),
    Color32::from_rgb(74, 201, 160),
    Color32::from_rgb(192, 140, 247),
    Color32::from_rgb(244, 132, 160),
    Color32::from_rgb(168, 204, 96),
    Color32::from_rgb(92, 200, 226),
];

const BAR_MARGIN: Margin = Margin {
    left: 12,
    right: 12,
    top: 10,
    bottom: 6,
};
/// The space between the bar's rows.
const ROW_GAP: f32 = 6.0;
/// The space between groups within a row.
const GROUP_GAP: f32 = 12.0;
const TEXT_SIZE: f32 = 14.0;
const MONOSPACE_SIZE: f32 = 12.0;
const SMALL_TEXT_SIZE: f32 = 11.0;
const LINE_WIDTH: f32 = 1.5;
/// The margin inside a dialog or the list of keys.
const OVERLAY_PADDING: f32 = 12.0;
const PANEL_PADDING: f32 = 5.0;

fn input_color(input: usize) -> Color32 {
    INPUT_COLORS[input % INPUT_COLORS.len()]
}

/// A name of at most so many characters, with its middle left out if it has more.
fn shortened(name: &str, max_length: usize) -> String {
    let name: Vec<char> = name.chars().collect();
    if name.len() <= max_length {
        return String::from_iter(name);
    }
    let kept = max_length.saturating_sub(1);
    let start = String::from_iter(&name[..kept / 2]);
    let end = String::from_iter(&name[name.len() - kept.div_ceil(2)..]);
    format!("{start}…{end}")
}

/// What a dialog or the list of keys is drawn in.
fn overlay_frame() -> Frame {
    Frame::NONE
        .fill(BACKGROUND)
        .stroke((1.0, RAISED))
        .corner_radius(8)
        .inner_margin(OVERLAY_PADDING)
}

/// Paints a text on a background of its own, so that it can be read over anything.
fn paint_panel(painter: &Painter, corner: Pos2, text: Arc<Galley>) {
    let panel = Rect::from_min_size(corner, text.size()).expand(PANEL_PADDING);
    painter.rect(panel, 4.0, BACKGROUND, (1.0, RAISED), StrokeKind::Inside);
    painter.galley(corner, text, TEXT);
}

/// The height of everything under the picture, until a measuring tool adds to it.
pub fn bar_height(input_count: usize, window: Vec2) -> f32 {
    let rows = timeline::height(input_count, window.y) + buttons::height(window.x) + status::HEIGHT;
    BAR_MARGIN.sum().y + rows + 2.0 * ROW_GAP
}

/// The height of a window in which the tools on show can be read, if any of them takes room.
pub fn height_for_tools(state: &ViewerState) -> Option<f32> {
    const PICTURE: f32 = 200.0;
    const CURVE: f32 = 80.0;
    const SCOPES: f32 = 150.0;

    let curve = state.tools.has(Tool::Curve).then_some(CURVE);
    let scopes = (!state.tools.plots().is_empty()).then_some(SCOPES);
    let tools = curve.into_iter().chain(scopes).reduce(|a, b| a + b)?;
    Some(PICTURE + tools + bar_height(state.inputs().len(), vec2(CONTROLS_WIDTH, MENUS_HEIGHT)))
}

/// A context with the viewer's fonts and colours.
pub fn context() -> egui::Context {
    let context = egui::Context::default();
    context.set_fonts(fonts());
    context.set_theme(egui::Theme::Dark);
    context.all_styles_mut(set_style);
    context
}

fn fonts() -> FontDefinitions {
    const PROPORTIONAL: &str = "text";
    const MONOSPACE: &str = "figures";

    let mut fonts = FontDefinitions::empty();
    for (name, bytes) in [
        (PROPORTIONAL, epaint_default_fonts::UBUNTU_LIGHT),
        (MONOSPACE, epaint_default_fonts::HACK_REGULAR),
    ] {
        let data = FontData::from_static(bytes);
        fonts.font_data.insert(name.to_owned(), data.into());
    }

    // Each font supplies the characters that the other lacks.
    for (family, names) in [
        (FontFamily::Proportional, [PROPORTIONAL, MONOSPACE]),
        (FontFamily::Monospace, [MONOSPACE, PROPORTIONAL]),
    ] {
        let names = names.map(String::from).to_vec();
        fonts.families.insert(family, names);
    }
    fonts
}

fn set_style(style: &mut Style) {
    // An animation would redraw the window many times for each movement of the pointer.
    style.animation_time = 0.0;
    style.interaction.selectable_labels = false;
    style.spacing.item_spacing = vec2(4.0, ROW_GAP);
    style.spacing.scroll = egui::style::ScrollStyle::thin();
    style.spacing.button_padding = vec2(8.0, 4.0);

    for (text_style, size) in [
        (TextStyle::Body, TEXT_SIZE),
        (TextStyle::Button, TEXT_SIZE),
        (TextStyle::Monospace, MONOSPACE_SIZE),
    ] {
        if let Some(font) = style.text_styles.get_mut(&text_style) {
            font.size = size;
        }
    }

    let visuals = &mut style.visuals;
    visuals.window_fill = BACKGROUND;
    // Soft shadows cost the CPU much to paint, and a blinking cursor would keep it awake.
    visuals.popup_shadow = egui::Shadow::NONE;
    visuals.text_cursor.blink = false;
    visuals.widgets.inactive.weak_bg_fill = RAISED;
    visuals.selection.bg_fill = RAISED;
    visuals.selection.stroke.color = ACCENT;
    visuals.widgets.hovered.weak_bg_fill = RAISED;
    visuals.widgets.noninteractive.fg_stroke.color = TEXT;
    visuals.widgets.inactive.fg_stroke.color = TEXT;
}

/// What the interface remembers from one frame to the next.
#[derive(Default)]
pub struct UserInterface {
    picture: PictureArea,
    scopes: ScopeStrip,
    timeline: Timeline,
    keys: KeyList,
}

impl UserInterface {
    /// Draws the whole window, and adds to `actions` what the user asks for with the mouse.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        surface: &mut dyn WindowSurface,
        state: &mut ViewerState,
        actions: &mut Vec<Action>,
    ) -> Result<()> {
        let window = ui.max_rect();
        let curve_height = curve::height(state, window.height());
        let timeline_height = timeline::height(state.inputs().len(), window.height());
        let bar_height = bar_height(state.inputs().len(), window.size()) + curve_height;

        // However low the window is, the picture keeps some height.
        let bar_top = (window.bottom() - bar_height).max(window.top() + 1.0);
        let (room, bar_area) = window.split_top_bottom_at_y(bar_top);
        let scopes_top = room.bottom() - scopes::height(state, room.height());
        let (picture_area, scopes_area) = room.split_top_bottom_at_y(scopes_top);

        let picture = &mut self.picture;
        let readouts = picture.show(ui, picture_area, surface, state, actions)?;

        self.scopes.show(ui, scopes_area, state);

        ui.painter().rect_filled(bar_area, 0.0, BACKGROUND);
        ui.scope_builder(UiBuilder::new().max_rect(bar_area), |ui| {
            Frame::NONE.inner_margin(BAR_MARGIN).show(ui, |ui| {
                self.timeline
                    .show(ui, state, curve_height, timeline_height, actions);
                buttons::show(ui, state, window.width(), actions);
                status::show(ui, state, &readouts);
            });
        });

        if state.shows_help {
            self.keys.show(ui.ctx());
        }
        if let Some(open) = &mut state.dialog {
            dialog::show(ui.ctx(), open, actions);
        }
        Ok(())
    }
}

/// A row of the bar that is filled from both ends. The right end is filled first, and the left end
/// is cut off where the two meet.
struct SplitRow {
    area: Rect,
    right: Ui,
}

impl SplitRow {
    /// How far widgets may draw above and below the row, as the outline of a button does.
    const OVERHANG: f32 = 2.0;

    fn new(ui: &mut Ui, height: f32) -> Self {
        let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover());
        let layout = Layout::right_to_left(Align::Center);
        let right = ui.new_child(UiBuilder::new().max_rect(area).layout(layout));
        Self { area, right }
    }

    /// The part of the row that the right end has left free.
    fn left(&self, ui: &mut Ui) -> Ui {
        let mut area = self.area;
        area.max.x = self.right.min_rect().left().max(area.min.x);

        let layout = Layout::left_to_right(Align::Center);
        let mut left = ui.new_child(UiBuilder::new().max_rect(area).layout(layout));
        left.set_clip_rect(area.expand2(vec2(0.0, Self::OVERHANG)));
        left
    }
}
