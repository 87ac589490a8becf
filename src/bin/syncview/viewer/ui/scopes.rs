//! The strip of histograms and waveforms, between the picture and the bar.

use egui::{
    Align2, Color32, FontId, Painter, Pos2, Rect, TextureHandle, TextureOptions, Ui, Vec2, pos2,
    vec2,
};
use syncview::frame::Range;

use super::{BACKGROUND, FAINT_TEXT, SMALL_TEXT_SIZE, input_color};
use crate::viewer::scopes::FrameCounts;
use crate::viewer::scopes::plots::{self, Plot};
use crate::viewer::state::ViewerState;

/// The strip takes this share of the height above the bar, up to a limit.
const HEIGHT_SHARE: f32 = 0.42;
const MAX_HEIGHT: f32 = 280.0;
/// The space around each scope. Two of these make the bar's margin.
const PADDING: Vec2 = vec2(6.0, 0.0);
const TITLE_HEIGHT: f32 = 20.0;
/// A scope that is narrower or lower than this has no room for the values of black and white.
const MIN_SIZE_FOR_LEVELS: Vec2 = vec2(120.0, 70.0);
/// Every GPU takes a texture with sides of this many pixels.
const LONGEST_SIDE: f32 = 2048.0;

pub fn height(state: &ViewerState, room: f32) -> f32 {
    if state.tools.plots().is_empty() {
        return 0.0;
    }
    (room * HEIGHT_SHARE).min(MAX_HEIGHT).floor()
}

/// All that the picture of a scope depends on.
#[derive(Clone, Copy, PartialEq)]
struct PlotKey {
    revision: u64,
    input: usize,
    plot: Plot,
    size: [usize; 2],
}

#[derive(Default)]
pub struct ScopeStrip {
    /// Most redraws leave the scopes as they are.
    drawn: Vec<(PlotKey, TextureHandle)>,
}

impl ScopeStrip {
    pub fn show(&mut self, ui: &Ui, area: Rect, state: &ViewerState) {
        let earlier = std::mem::take(&mut self.drawn);
        let plots = state.tools.plots();
        if plots.is_empty() {
            return;
        }
        ui.painter().rect_filled(area, 0.0, BACKGROUND);

        let inputs = state.inspected_inputs();
        let area = area.shrink2(PADDING);
        let size = area.size() / vec2((inputs.len() * plots.len()) as f32, 1.0);
        let mut cell = Rect::from_min_size(area.min, size);
        for input in inputs {
            for &plot in &plots {
                let painter = ui.painter_at(cell.shrink2(PADDING));
                self.show_scope(&painter, state, input, plot, &earlier);
                cell = cell.translate(vec2(size.x, 0.0));
            }
        }
    }

    /// Fills the painter's area with one scope and its title.
    fn show_scope(
        &mut self,
        painter: &Painter,
        state: &ViewerState,
        input: usize,
        plot: Plot,
        earlier: &[(PlotKey, TextureHandle)],
    ) {
        let cell = painter.clip_rect();
        let (title_area, area) = cell.split_top_bottom_at_y(cell.top() + TITLE_HEIGHT);
        let counts = state.scopes.counts_of(input);
        let titles = titles(input, plot, counts);
        paint_title(painter, title_area, titles, input_color(input));
        let Some(counts) = counts else {
            painter.rect_filled(area, 0.0, plots::BACKGROUND);
            return;
        };

        // The picture has a pixel for each of the window's, so it needs no filtering.
        let scale = painter.pixels_per_point();
        let corner = (area.min * scale).ceil();
        let size = (area.max * scale - corner).floor();
        let size = size.clamp(Vec2::splat(1.0), Vec2::splat(LONGEST_SIDE));
        let area = Rect::from_min_size(corner / scale, size / scale);

        let key = PlotKey {
            revision: state.scopes.revision(),
            input,
            plot,
            size: [size.x as usize, size.y as usize],
        };
        let texture = match earlier.iter().find(|(drawn, _)| *drawn == key) {
            Some((_, texture)) => texture.clone(),
            None => {
                let image = plot.draw(counts, key.size);
                let context = painter.ctx();
                context.load_texture("scope", image, TextureOptions::NEAREST)
            }
        };
        let whole = Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0));
        painter.image(texture.id(), area, whole, Color32::WHITE);
        self.drawn.push((key, texture));
        paint_levels(painter, area, plot, counts);
    }
}

/// A scope's title, such as `1: YUV histogram, 10-bit limited`, and then ever shorter ones.
fn titles(input: usize, plot: Plot, counts: Option<&FrameCounts>) -> Vec<String> {
    let name = match plot {
        Plot::Histogram => "histogram",
        Plot::Waveform => "waveform",
    };
    let Some(counts) = counts else {
        return vec![format!("{input}: {name}"), format!("{input}")];
    };
    let components = plot.components(counts);
    let bits = counts.format.pixels.bits();
    let range = match counts.format.color.range {
        Range::Limited => "limited",
        Range::Full => "full",
    };
    vec![
        format!("{input}: {components} {name}, {bits}-bit {range}"),
        format!("{input}: {components} {name}"),
        format!("{input}: {components}"),
    ]
}

/// Paints the first of the titles that fits.
fn paint_title(painter: &Painter, area: Rect, titles: Vec<String>, color: Color32) {
    let lay_out = |title| painter.layout_no_wrap(title, FontId::monospace(SMALL_TEXT_SIZE), color);
    let mut texts = titles.into_iter().map(lay_out);
    if let Some(text) = texts.find(|text| text.size().x <= area.width()) {
        let place = Align2::LEFT_CENTER.align_size_within_rect(text.size(), area);
        painter.galley(place.min, text, color);
    }
}

/// Writes the stored values of black and white beside their places.
fn paint_levels(painter: &Painter, area: Rect, plot: Plot, counts: &FrameCounts) {
    if area.width() < MIN_SIZE_FOR_LEVELS.x || area.height() < MIN_SIZE_FOR_LEVELS.y {
        return;
    }
    let anchors = match plot {
        Plot::Histogram => [Align2::LEFT_TOP, Align2::RIGHT_TOP],
        Plot::Waveform => [Align2::LEFT_BOTTOM, Align2::LEFT_TOP],
    };
    for (value, anchor) in counts.black_and_white().into_iter().zip(anchors) {
        let fraction = value as f32 / counts.value_count() as f32;
        let place = match plot {
            Plot::Histogram => area.left_top() + vec2(fraction * area.width(), 0.0),
            Plot::Waveform => area.left_bottom() - vec2(0.0, fraction * area.height()),
        };
        let font = FontId::monospace(SMALL_TEXT_SIZE);
        let text = painter.layout_no_wrap(value.to_string(), font, FAINT_TEXT);
        let label = anchor.anchor_size(place, text.size());
        painter.rect_filled(label, 0.0, plots::BACKGROUND.gamma_multiply(0.7));
        painter.galley(label.min, text, FAINT_TEXT);
    }
}
