//! The composite, and the mouse over it.

use egui::{
    Align2, Color32, CursorIcon, FontId, Pos2, Rect, Response, Sense, StrokeKind, Ui, pos2, vec2,
};
use syncview::frame::ColorModel;
use syncview::layout::{Layout, Tile};
use syncview::{Result, Size};

use super::{ACCENT, FAINT, PANEL, TEXT, input_color};
use crate::viewer::actions::{Action, Change};
use crate::viewer::look::Look;
use crate::viewer::model::Model;
use crate::viewer::screen::Stage;

/// How near, in points, a drag has to begin to take the wipe line instead of panning.
const GRIP: f32 = 14.0;

#[derive(Default)]
pub struct Picture {
    /// What the texture holds.
    drawn: Option<(u64, Look)>,
    wiping: bool,
}

/// The tiles in points.
struct Tiles {
    tiles: Vec<Tile>,
    corner: Pos2,
    density: f32,
}

impl Tiles {
    fn rect(&self, rect: syncview::Rect) -> Rect {
        let (corner, size) = (
            vec2(rect.x as f32, rect.y as f32),
            vec2(rect.width as f32, rect.height as f32),
        );
        Rect::from_min_size(self.corner + corner / self.density, size / self.density)
    }

    /// The top tile at a point, and where in its picture the point is, from 0 to 1.
    fn at(&self, point: Pos2) -> Option<(&Tile, (f64, f64))> {
        let tile = self
            .tiles
            .iter()
            .rev()
            .find(|tile| self.rect(tile.cell).contains(point))?;
        let picture = self.rect(tile.picture);
        let within = (point - picture.min) / picture.size();
        Some((tile, (within.x.into(), within.y.into())))
    }
}

impl Picture {
    /// Returns each input's values under the cursor.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        area: Rect,
        stage: &mut Stage,
        model: &mut Model,
        asked: &mut Vec<Action>,
    ) -> Result<Vec<(usize, String)>> {
        let density = ui.pixels_per_point();
        let pixels = |points: f32| ((points * density).round() as u32).clamp(1, Size::LONGEST_SIDE);
        let size = Size::new(pixels(area.width()), pixels(area.height()));
        let (texture, is_new) = stage.texture(size);
        let state = Some((model.player.revision(), model.look));
        if std::mem::replace(&mut self.drawn, state) != state || is_new {
            stage.draw(model.scene(size))?;
        }
        let tiles = Tiles {
            tiles: model.tiles(size),
            corner: area.min,
            density,
        };
        let (painter, area) = (ui.painter_at(area), tiles.rect(size.into()));
        painter.image(
            texture,
            area,
            Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0)),
            Color32::WHITE,
        );
        if model.player.shown().is_none() && !model.player.is_busy() && model.player.revision() > 0
        {
            painter.text(
                area.center(),
                Align2::CENTER_CENTER,
                "No set here",
                FontId::proportional(18.0),
                FAINT,
            );
        }

        let view = model.look.view;
        let is_wipe = view.layout == Layout::Wipe && tiles.tiles.len() == 2;
        let line = is_wipe.then(|| area.left() + view.wipe as f32 * area.width());
        if let Some(x) = line {
            painter.vline(x, area.y_range(), (1.5, TEXT));
            painter.circle(pos2(x, area.bottom() - 28.0), 9.0, PANEL, (1.5, ACCENT));
        } else if let Some(tile) = tiles
            .tiles
            .iter()
            .find(|tile| tile.input == model.look.selected)
            && tiles.tiles.len() > 1
            && !view.layout.shows_a_pair()
            && model.look.labels
        {
            let shown = tiles.rect(tile.picture.intersect(tile.cell));
            painter.rect_stroke(
                shown,
                0.0,
                (1.5, input_color(tile.input)),
                StrokeKind::Inside,
            );
        }

        let response = ui.allocate_rect(area, Sense::click_and_drag());
        self.mouse(ui, &response, &tiles, line, view.zoom > 1.0, asked);
        let pointed = response.hover_pos().and_then(|point| tiles.at(point));
        Ok(pointed
            .map(|(tile, point)| values(model, &tiles.tiles, tile.input, point))
            .unwrap_or_default())
    }

    fn mouse(
        &mut self,
        ui: &Ui,
        response: &Response,
        tiles: &Tiles,
        line: Option<f32>,
        zoomed: bool,
        asked: &mut Vec<Action>,
    ) {
        let Some(point) = response.interact_pointer_pos().or(response.hover_pos()) else {
            return;
        };
        let takes_line = |point: Pos2| line.is_some_and(|x| !zoomed || (point.x - x).abs() < GRIP);
        let origin = ui.input(|input| input.pointer.press_origin());
        if response.drag_started() {
            self.wiping = takes_line(origin.unwrap_or(point));
        }
        let dragging = response.dragged() || response.drag_stopped();
        let mut change = |change| asked.push(Action::Look(change));
        if takes_line(point) {
            ui.ctx().set_cursor_icon(CursorIcon::ResizeHorizontal);
        }
        if (dragging && self.wiping) || (response.clicked() && takes_line(point)) {
            change(Change::Wipe(
                ((point.x - response.rect.left()) / response.rect.width()).into(),
            ));
        } else if let Some((tile, within)) = tiles.at(origin.filter(|_| dragging).unwrap_or(point))
        {
            let moved = response.drag_delta() / tiles.rect(tile.picture).size();
            let factor = ui
                .input(|input| input.zoom_delta() * (input.smooth_scroll_delta().y / 120.0).exp2());
            if response.clicked() {
                change(Change::Select(tile.input));
            } else if moved != egui::Vec2::ZERO {
                change(Change::Pan(moved.x.into(), moved.y.into()));
            } else if factor != 1.0 {
                change(Change::Zoom(factor.into(), Some(within)));
            }
        }
    }
}

/// The values at a point of the input under the cursor, and at the same point of the one it is most likely compared to.
fn values(
    model: &Model,
    tiles: &[Tile],
    pointed: usize,
    (x, y): (f64, f64),
) -> Vec<(usize, String)> {
    let (first, second) = model.look.view.pair;
    let other = if pointed == first { second } else { first };
    let mut inputs: Vec<_> = tiles
        .iter()
        .map(|tile| tile.input)
        .filter(|&input| input == pointed || input == other)
        .collect();
    inputs.sort_unstable();
    let describe = |input: usize| {
        let frame = model.player.shown()?.slots.get(input)?.value()?.video()?;
        let pixel = frame.pixel_at([x, y]);
        let ([column, row], [red, green, blue]) = (pixel.position, pixel.rgb);
        let names = if frame.format().pixels.model() == ColorModel::Rgb {
            "RGBA"
        } else {
            "YUVA"
        };
        let stored = names
            .chars()
            .zip(pixel.values)
            .filter_map(|(name, value)| Some(format!(" {name}{}", value?)));
        Some((
            input,
            format!(
                "{input}: {column},{row}{} #{red:02x}{green:02x}{blue:02x}",
                stored.collect::<String>()
            ),
        ))
    };
    let inside = (0.0..1.0).contains(&x) && (0.0..1.0).contains(&y);
    inputs
        .into_iter()
        .filter(|_| inside)
        .filter_map(describe)
        .collect()
}
