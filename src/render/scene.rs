//! What a renderer is asked to draw.

use super::sampling::Grid;
use crate::Rect;
use crate::frame::affine::{self, Affine, Light};
use crate::frame::{VideoFormat, VideoFrame};
use crate::layout::{Mix, Tile};

/// As many as a session has inputs.
const MAX_COVERS: usize = 64;

/// How a layer meets what is under it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Blend {
    /// Covers it as far as the layer is opaque.
    #[default]
    Over,
    /// Replaces it, alpha included. On a canvas without alpha, the layer is drawn as if opaque.
    Replace,
    /// As [`Over`](Self::Over), except that the two alphas add up.
    AddAlpha,
}

/// A frame and the rectangle that it is stretched over, upright.
#[derive(Debug, Clone)]
pub(super) struct Placed {
    pub frame: VideoFrame,
    pub rect: Rect,
}

/// One picture of a [`Scene`].
#[derive(Debug, Clone)]
pub struct Layer {
    pub(super) source: Placed,
    /// A second picture, and the gain by which the difference between the two is drawn.
    pub(super) minus: Option<(Placed, f32)>,
    pub(super) clip: Rect,
    pub(super) opacity: f32,
    pub(super) blend: Blend,
}

impl Layer {
    /// Stands `frame` upright and stretches it over `rect`.
    pub fn new(frame: VideoFrame, rect: Rect) -> Self {
        Self {
            source: Placed { frame, rect },
            minus: None,
            clip: rect,
            opacity: 1.0,
            blend: Blend::Over,
        }
    }

    /// Draws nothing outside `clip`.
    pub fn clip(self, clip: Rect) -> Self {
        Self {
            clip: self.clip.intersect(clip),
            ..self
        }
    }

    /// From 0, invisible, to 1.
    pub fn opacity(self, opacity: f32) -> Self {
        Self {
            opacity: if opacity > 0.0 { opacity.min(1.0) } else { 0.0 },
            ..self
        }
    }

    /// How the layer meets what is under it.
    pub fn blend(self, blend: Blend) -> Self {
        Self { blend, ..self }
    }

    pub(super) fn pictures(&self) -> impl Iterator<Item = &Placed> {
        std::iter::once(&self.source).chain(self.minus.as_ref().map(|(other, _)| other))
    }

    /// Whether the frame's own alpha takes part.
    fn uses_frame_alpha(&self) -> bool {
        self.minus.is_none() && self.source.frame.format().pixels.has_alpha()
    }

    /// Whether the layer comes out with full alpha everywhere on this canvas.
    pub(super) fn is_opaque(&self, canvas: &VideoFormat) -> bool {
        (self.opacity == 1.0 && !self.uses_frame_alpha())
            || (self.blend == Blend::Replace && !canvas.pixels.has_alpha())
    }

    /// The one map from the frame's values to the canvas's, unless the layer has to pass through R'G'B'.
    pub(super) fn direct_map(&self, canvas: &VideoFormat) -> Option<Affine> {
        let format = self.source.frame.format();
        (self.minus.is_none() && Light::of(format).is_none())
            .then(|| affine::decode(format).then(affine::encode(canvas)))
    }

    /// Which components of the layer's pictures have a bearing on a grid.
    pub(super) fn components_needed(&self, canvas: &VideoFormat, grid: &Grid) -> [bool; 4] {
        let direct = self.direct_map(canvas);
        let needs = |input| {
            direct.is_none_or(|map| {
                grid.channels
                    .clone()
                    .any(|channel| map.uses(channel, input))
            })
        };
        [
            needs(0),
            needs(1),
            needs(2),
            self.uses_frame_alpha() && !self.is_opaque(canvas),
        ]
    }

    /// Whether nothing of what is under the layer shows.
    fn hides(&self, canvas: &VideoFormat) -> bool {
        self.blend == Blend::Replace || self.is_opaque(canvas)
    }
}

/// A background and the layers on it, bottom first.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Scene {
    /// Red, green, blue and straight alpha. Opaque black by default.
    pub background: [u8; 4],
    /// Bottom first.
    pub layers: Vec<Layer>,
    /// Shows enlarged pixels as squares instead of interpolating.
    pub sharp: bool,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            background: [0, 0, 0, 255],
            layers: Vec::new(),
            sharp: false,
        }
    }
}

impl Scene {
    /// The scene of a layout. `layer` makes an input's layer for the rectangle given, or `None` if it is missing.
    pub fn from_tiles(tiles: &[Tile], mut layer: impl FnMut(usize, Rect) -> Option<Layer>) -> Self {
        let mut layers: Vec<Layer> = Vec::with_capacity(tiles.len());
        for tile in tiles {
            let this = layer(tile.input, tile.picture).map(|layer| layer.clip(tile.cell));
            let mixed = match tile.mix {
                Mix::Cover => this,
                Mix::Average => this.map(|layer| Layer {
                    opacity: layer.opacity / 2.0,
                    ..layer
                }),
                Mix::Difference(gain) => (layers.pop().zip(this)).map(|(under, this)| Layer {
                    minus: Some((this.source, gain)),
                    ..under.clip(this.clip)
                }),
            };
            layers.extend(mixed);
        }
        Self {
            layers,
            ..Self::default()
        }
    }

    /// The layers of which something shows, each with its part of the canvas.
    pub(super) fn visible(&self, canvas: &VideoFormat) -> impl Iterator<Item = (&Layer, Rect)> {
        let (canvas, covers) = (*canvas, self.covers(canvas));
        self.layers
            .iter()
            .enumerate()
            .filter_map(move |(index, layer)| {
                let area = layer.clip.intersect(canvas.size.into());
                let above = covers
                    .iter()
                    .filter(|(other, _)| *other > index)
                    .map(|(_, cover)| *cover);
                let shows = !area.is_empty()
                    && (layer.opacity > 0.0 || layer.hides(&canvas))
                    && !area.uncovered(above).is_empty();
                shows.then_some((layer, area))
            })
    }

    /// The layers that hide what is under them, with their areas. Knowing those only saves drawing, and takes time that
    /// grows with their cube, so just the largest are given.
    pub(super) fn covers(&self, canvas: &VideoFormat) -> Vec<(usize, Rect)> {
        let hiding = self
            .layers
            .iter()
            .enumerate()
            .filter(|(_, layer)| layer.hides(canvas));
        let mut covers: Vec<_> = hiding
            .map(|(index, layer)| (index, layer.clip.intersect(canvas.size.into())))
            .collect();
        covers.sort_by_key(|(_, area)| {
            std::cmp::Reverse(u64::from(area.width) * u64::from(area.height))
        });
        covers.truncate(MAX_COVERS);
        covers
    }
}
