//! The composite of the inputs, and the mouse over it.

use egui::{
    Align2, CursorIcon, FontId, Painter, Pos2, Rect, Response, Sense, StrokeKind, Ui, Vec2, pos2,
    vec2,
};
use syncview::layout::{Layout, Tile};
use syncview::{Result, Size};

use super::{ACCENT, BACKGROUND, FAINT_TEXT, LINE_WIDTH, TEXT, input_color, menus, readout};
use crate::viewer::actions::{Action, Tool, ViewChange};
use crate::viewer::scopes::readout::PixelReading;
use crate::viewer::screen::WindowSurface;
use crate::viewer::state::ViewerState;
use crate::viewer::view_settings::ViewSettings;

/// When zoomed in, a drag that begins this near the wipe line moves the line instead of panning.
const WIPE_GRAB_DISTANCE: f32 = 14.0;
const WIPE_HANDLE_RADIUS: f32 = 9.0;
/// How far the handle on the wipe line is above the picture's lower edge.
const WIPE_HANDLE_HEIGHT: f32 = 28.0;
/// Scrolling by this much doubles the zoom.
const SCROLL_PER_DOUBLING: f32 = 120.0;
const BADGE_SIDE: f32 = 18.0;
const NO_SET_TEXT_SIZE: f32 = 18.0;
/// The ring around the place that the pixel readout is of.
const PROBE_RADIUS: f32 = 6.0;

/// One input's values under the cursor, for the status line.
pub struct PixelReadout {
    pub input: usize,
    pub text: String,
}

/// All that the composite depends on, apart from its size.
#[derive(Clone, Copy, PartialEq)]
struct CompositeKey {
    revision: u64,
    settings: ViewSettings,
}

#[derive(Default)]
pub struct PictureArea {
    /// What the composite shows. Most redraws are for the controls, and leave it as it is.
    drawn: Option<CompositeKey>,
    /// Whether the latest drag moves the wipe line.
    drags_wipe_line: bool,
    /// The input that was last clicked with the right button.
    menu_input: Option<usize>,
    /// Where in the pictures the pointer last was, from 0 to 1 across and down.
    probe: Option<[f64; 2]>,
}

/// The composite's tiles, which are in pixels, placed in the window.
struct PlacedTiles {
    tiles: Vec<Tile>,
    top_left: Pos2,
    pixels_per_point: f32,
}

/// A point on one of the tiles.
struct TilePoint<'a> {
    tile: &'a Tile,
    /// Where it is in the tile's picture, from 0 to 1 across and down.
    x: f64,
    y: f64,
}

impl TilePoint<'_> {
    fn is_on_picture(&self) -> bool {
        (0.0..1.0).contains(&self.x) && (0.0..1.0).contains(&self.y)
    }
}

impl PlacedTiles {
    /// Where a rectangle of the composite is in the window.
    fn place(&self, pixels: syncview::Rect) -> Rect {
        let offset = vec2(pixels.x as f32, pixels.y as f32) / self.pixels_per_point;
        let size = vec2(pixels.width as f32, pixels.height as f32) / self.pixels_per_point;
        Rect::from_min_size(self.top_left + offset, size)
    }

    /// What is at a point of the window. Of tiles that overlap, the last is on top.
    fn at(&self, point: Pos2) -> Option<TilePoint<'_>> {
        let contains_point = |tile: &&Tile| self.place(tile.cell).contains(point);
        let tile = self.tiles.iter().rfind(contains_point)?;

        let picture = self.place(tile.picture);
        let fraction = (point - picture.min) / picture.size();
        Some(TilePoint {
            tile,
            x: fraction.x.into(),
            y: fraction.y.into(),
        })
    }
}

struct WipeLine {
    x: f32,
    is_zoomed: bool,
}

impl WipeLine {
    /// The line across `area`, if a wipe is on show.
    fn of(settings: &ViewSettings, tiles: &PlacedTiles, area: Rect) -> Option<Self> {
        let view = settings.view;
        if view.layout != Layout::Wipe || tiles.tiles.len() != 2 {
            return None;
        }
        Some(Self {
            x: area.left() + view.wipe as f32 * area.width(),
            is_zoomed: view.zoom > 1.0,
        })
    }

    /// Without zoom there is nothing to pan, so the line can be taken from anywhere.
    fn is_grabbed_at(&self, point: Pos2) -> bool {
        !self.is_zoomed || (point.x - self.x).abs() < WIPE_GRAB_DISTANCE
    }

    fn paint(&self, painter: &Painter, area: Rect) {
        painter.vline(self.x, area.y_range(), (LINE_WIDTH, TEXT));
        let handle = pos2(self.x, area.bottom() - WIPE_HANDLE_HEIGHT);
        painter.circle(handle, WIPE_HANDLE_RADIUS, BACKGROUND, (LINE_WIDTH, ACCENT));
    }
}

impl PictureArea {
    /// Draws the set on show in `room`, and returns the values under the cursor.
    ///
    /// `room` begins at the window's top left corner, where the surface puts the composite.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        room: Rect,
        surface: &mut dyn WindowSurface,
        state: &mut ViewerState,
        actions: &mut Vec<Action>,
    ) -> Result<Vec<PixelReadout>> {
        let pixels_per_point = ui.pixels_per_point();
        let size = size_in_pixels(room, pixels_per_point);
        self.update_composite(surface, state, size)?;

        let tiles = PlacedTiles {
            tiles: state.tiles(size),
            top_left: room.min,
            pixels_per_point,
        };
        // This differs from `room` by the rounding to whole pixels.
        let area = tiles.place(size.into());

        let painter = ui.painter_at(room);
        paint_notice_if_no_set(&painter, area, state);
        let wipe_line = WipeLine::of(&state.settings, &tiles, area);
        match &wipe_line {
            Some(line) => line.paint(&painter, area),
            None => paint_selection(&painter, &tiles, &state.settings),
        }

        let response = ui.allocate_rect(area, Sense::click_and_drag());
        if let Some(change) = self.follow_mouse(ui, &response, &tiles, wipe_line.as_ref()) {
            actions.push(Action::View(change));
        }
        let point = response.hover_pos().and_then(|point| tiles.at(point));
        if response.secondary_clicked() {
            let clicked = response.interact_pointer_pos().and_then(|it| tiles.at(it));
            self.menu_input = clicked.map(|point| point.tile.input);
        }
        if let Some(input) = self.menu_input {
            menus::offer_for_input(&response, input, state, actions);
        }
        let point = point.filter(TilePoint::is_on_picture);
        if let Some(point) = &point {
            self.probe = Some([point.x, point.y]);
        }

        if state.tools.has(Tool::Readout) {
            let probe = self.probe.unwrap_or(state.settings.view.focus.into());
            paint_probe(&painter, &tiles, state, probe);
            readout::paint(&painter, state, probe, response.hover_pos());
            return Ok(Vec::new());
        }
        Ok(point.map_or_else(Vec::new, |point| read_pixels(state, &tiles.tiles, &point)))
    }

    fn update_composite(
        &mut self,
        surface: &mut dyn WindowSurface,
        state: &mut ViewerState,
        size: Size,
    ) -> Result<()> {
        let key = CompositeKey {
            revision: state.player.revision(),
            settings: state.settings,
        };
        // The size also differs after the screen has been rebuilt, which leaves no composite.
        if self.drawn == Some(key) && surface.composite_size() == Some(size) {
            return Ok(());
        }
        self.drawn = Some(key);
        state.canvas = Some(size);
        surface.draw_composite(state.scene(size), size)
    }

    /// What the mouse asks for in this frame.
    fn follow_mouse(
        &mut self,
        ui: &Ui,
        response: &Response,
        tiles: &PlacedTiles,
        wipe_line: Option<&WipeLine>,
    ) -> Option<ViewChange> {
        let pointer = response.interact_pointer_pos().or(response.hover_pos())?;
        let pressed_at = ui.input(|input| input.pointer.press_origin());
        let pressed_at = pressed_at.unwrap_or(pointer);
        let is_dragging = response.dragged() || response.drag_stopped();

        let grabs_line = |point| wipe_line.is_some_and(|line| line.is_grabbed_at(point));
        if grabs_line(pointer) {
            ui.ctx().set_cursor_icon(CursorIcon::ResizeHorizontal);
        }
        if response.drag_started() {
            self.drags_wipe_line = grabs_line(pressed_at);
        }
        if response.double_clicked() && wipe_line.is_none() {
            return Some(ViewChange::ToggleSolo(tiles.at(pointer)?.tile.input));
        }
        if (is_dragging && self.drags_wipe_line) || (response.clicked() && grabs_line(pointer)) {
            let position = (pointer.x - response.rect.left()) / response.rect.width();
            return Some(ViewChange::MoveWipe(position.into()));
        }

        // A drag stays with the tile that it began on, wherever the pointer goes.
        let point = tiles.at(if is_dragging { pressed_at } else { pointer })?;
        if response.clicked() {
            return Some(ViewChange::Select(point.tile.input));
        }

        let dragged_by = response.drag_delta() / tiles.place(point.tile.picture).size();
        if dragged_by != Vec2::ZERO {
            return Some(ViewChange::Pan {
                right: dragged_by.x.into(),
                down: dragged_by.y.into(),
            });
        }

        let pinch_factor = ui.input(|input| input.zoom_delta());
        let scrolled = ui.input(|input| input.smooth_scroll_delta().y);
        let factor = pinch_factor * (scrolled / SCROLL_PER_DOUBLING).exp2();
        (factor != 1.0).then_some(ViewChange::Zoom {
            factor: factor.into(),
            about: Some((point.x, point.y)),
        })
    }
}

fn size_in_pixels(area: Rect, pixels_per_point: f32) -> Size {
    let to_pixels = |points: f32| {
        let pixels = (points * pixels_per_point).round() as u32;
        pixels.clamp(1, Size::LONGEST_SIDE)
    };
    Size::new(to_pixels(area.width()), to_pixels(area.height()))
}

/// Explains a picture that is empty for good, and not just because its first set is on the way.
fn paint_notice_if_no_set(painter: &Painter, area: Rect, state: &ViewerState) {
    let player = &state.player;
    let notice = match player.shown() {
        Some(_) if state.settings.tile_count() == 0 => "There is only sound",
        None if !player.is_busy() && player.revision() > 0 => "Nothing plays at this time",
        _ => return,
    };
    painter.text(
        area.center(),
        Align2::CENTER_CENTER,
        notice,
        FontId::proportional(NO_SET_TEXT_SIZE),
        FAINT_TEXT,
    );
}

/// Outlines the selected input and letters the pair, where inputs have tiles of their own. Turning
/// the labels off hides these too, so that nothing covers the pictures.
fn paint_selection(painter: &Painter, tiles: &PlacedTiles, settings: &ViewSettings) {
    if tiles.tiles.len() < 2 || settings.view.layout.shows_a_pair() || !settings.labels {
        return;
    }
    let is_selected = |tile: &&Tile| tile.input == settings.selected;
    if let Some(tile) = tiles.tiles.iter().find(is_selected) {
        let visible = tiles.place(tile.picture.intersect(tile.cell));
        let stroke = (LINE_WIDTH, input_color(tile.input));
        painter.rect_stroke(visible, 0.0, stroke, StrokeKind::Inside);
    }

    // Of two inputs, it is plain which are the pair.
    let (first, second) = settings.view.pair;
    for tile in tiles.tiles.iter().filter(|_| tiles.tiles.len() > 2) {
        let letter = match tile.input {
            input if input == first => "A",
            input if input == second => "B",
            _ => continue,
        };
        let corner = tiles
            .place(tile.picture.intersect(tile.cell))
            .right_bottom();
        let badge = Rect::from_min_size(corner - Vec2::splat(BADGE_SIDE), Vec2::splat(BADGE_SIDE));
        painter.rect_filled(badge, 0.0, input_color(tile.input));
        let font = FontId::monospace(BADGE_SIDE * 0.7);
        painter.text(
            badge.center(),
            Align2::CENTER_CENTER,
            letter,
            font,
            BACKGROUND,
        );
    }
}

/// Rings the place that the pixel readout is of, in each input that it lists.
fn paint_probe(painter: &Painter, tiles: &PlacedTiles, state: &ViewerState, [x, y]: [f64; 2]) {
    let inputs = state.inspected_inputs();
    for tile in tiles.tiles.iter().filter(|it| inputs.contains(&it.input)) {
        let picture = tiles.place(tile.picture);
        let place = picture.min + picture.size() * vec2(x as f32, y as f32);
        let painter = painter.with_clip_rect(tiles.place(tile.cell));
        // The dark edge keeps the ring visible over light pictures.
        painter.circle_stroke(place, PROBE_RADIUS - 1.0, (LINE_WIDTH + 2.0, BACKGROUND));
        painter.circle_stroke(place, PROBE_RADIUS, (LINE_WIDTH, TEXT));
    }
}

/// The values at a point of the input under the cursor, and at the same point of the input that it
/// is most likely being compared with.
fn read_pixels(state: &ViewerState, tiles: &[Tile], point: &TilePoint<'_>) -> Vec<PixelReadout> {
    let pointed = point.tile.input;
    let (first, second) = state.settings.view.pair;
    let compared = if pointed == first { second } else { first };

    let mut readouts = Vec::new();
    for &Tile { input, .. } in tiles {
        if (input == pointed || input == compared)
            && let Some(frame) = state.frame_of(input)
        {
            let words = PixelReading::at(frame, [point.x, point.y]).words();
            let text = format!("{input}: {}", words.join(" "));
            readouts.push(PixelReadout { input, text });
        }
    }
    readouts.sort_unstable_by_key(|readout| readout.input);
    readouts
}
