//! What a renderer is asked to draw.

use std::cmp::Reverse;

use super::sampling::Grid;
use crate::Rect;
use crate::frame::affine::{self, Affine, Light};
use crate::frame::{VideoFormat, VideoFrame};
use crate::layout::{Mix, Tile};

/// How many layers are checked for hiding others: as many as a session can have inputs.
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

/// A second picture. A layer that has one shows the absolute difference between the two.
#[derive(Debug, Clone)]
pub(super) struct Difference {
    pub other: Placed,
    /// What the difference is multiplied by.
    pub gain: f32,
}

/// One picture of a [`Scene`].
#[derive(Debug, Clone)]
pub struct Layer {
    pub(super) source: Placed,
    pub(super) difference: Option<Difference>,
    pub(super) clip: Rect,
    pub(super) opacity: f32,
    pub(super) blend: Blend,
}

impl Layer {
    /// Stands `frame` upright and stretches it over `rect`.
    pub fn new(frame: VideoFrame, rect: Rect) -> Self {
        Self {
            source: Placed { frame, rect },
            difference: None,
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
        // Unlike `clamp`, this takes NaN to 0.
        let opacity = if opacity > 0.0 { opacity.min(1.0) } else { 0.0 };
        Self { opacity, ..self }
    }

    /// How the layer meets what is under it.
    pub fn blend(self, blend: Blend) -> Self {
        Self { blend, ..self }
    }

    /// The layer's own picture, and then the other one of a difference.
    pub(super) fn pictures(&self) -> impl Iterator<Item = &Placed> {
        let other = self.difference.as_ref().map(|difference| &difference.other);
        std::iter::once(&self.source).chain(other)
    }

    /// The difference between this layer and another, where both are drawn.
    fn minus(self, other: Self, gain: f32) -> Self {
        let difference = Difference {
            other: other.source,
            gain,
        };
        Self {
            difference: Some(difference),
            ..self.clip(other.clip)
        }
    }

    /// Whether the frame's own alpha takes part.
    fn uses_frame_alpha(&self) -> bool {
        self.difference.is_none() && self.source.frame.format().pixels.has_alpha()
    }

    /// Whether the layer comes out with full alpha everywhere on this canvas.
    pub(super) fn is_opaque(&self, canvas: &VideoFormat) -> bool {
        let has_full_alpha = self.opacity == 1.0 && !self.uses_frame_alpha();
        let alpha_is_dropped = self.blend == Blend::Replace && !canvas.pixels.has_alpha();
        has_full_alpha || alpha_is_dropped
    }

    /// The one map from the frame's values to the canvas's, unless the layer has to pass through
    /// R'G'B'.
    pub(super) fn direct_map(&self, canvas: &VideoFormat) -> Option<Affine> {
        let format = self.source.frame.format();
        // Neither an absolute difference nor a transfer curve can be folded into a matrix.
        if self.difference.is_some() || Light::onto(format, canvas).is_some() {
            return None;
        }
        Some(affine::decode(format).then(affine::encode(canvas)))
    }

    /// Which components of the layer's pictures have a bearing on a grid, alpha last.
    ///
    /// For example, the luma of a YUV canvas needs only the luma of a frame with the same matrix.
    pub(super) fn components_needed(&self, canvas: &VideoFormat, grid: &Grid) -> [bool; 4] {
        let direct_map = self.direct_map(canvas);
        let needs = |component| match direct_map {
            Some(map) => grid.channels().any(|channel| map.uses(channel, component)),
            None => true,
        };
        let needs_alpha = self.uses_frame_alpha() && !self.is_opaque(canvas);
        [needs(0), needs(1), needs(2), needs_alpha]
    }

    /// Whether nothing of what is under the layer shows.
    fn hides(&self, canvas: &VideoFormat) -> bool {
        self.blend == Blend::Replace || self.is_opaque(canvas)
    }

    /// The part of the canvas that the layer is drawn on.
    fn area(&self, canvas: &VideoFormat) -> Rect {
        self.clip.intersect(canvas.size.into())
    }
}

/// A layer that hides what is under it.
struct Cover {
    /// Its index in the scene.
    layer: usize,
    area: Rect,
}

/// A background and the layers on it, bottom first.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Scene {
    /// Red, green, blue and straight alpha, in SDR. Opaque black by default.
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
    /// The scene of a layout.
    ///
    /// `layer` makes an input's layer for the rectangle given, or `None` if the input is missing.
    pub fn from_tiles(tiles: &[Tile], mut layer: impl FnMut(usize, Rect) -> Option<Layer>) -> Self {
        let mut layers: Vec<Layer> = Vec::with_capacity(tiles.len());
        for tile in tiles {
            let top = layer(tile.input, tile.picture).map(|layer| layer.clip(tile.cell));
            match tile.mix {
                Mix::Cover => layers.extend(top),
                Mix::Average => {
                    if let Some(mut top) = top {
                        top.opacity /= 2.0;
                        layers.push(top);
                    }
                }
                Mix::Difference(gain) => {
                    // If either of the two is missing, neither is drawn.
                    let under = layers.pop();
                    if let Some((under, top)) = under.zip(top) {
                        layers.push(under.minus(top, gain));
                    }
                }
            }
        }
        Self {
            layers,
            ..Self::default()
        }
    }

    /// The frames of all layers, to be replaced by the same pictures in other memory.
    pub(super) fn frames_mut(&mut self) -> impl Iterator<Item = &mut VideoFrame> {
        self.layers.iter_mut().flat_map(|layer| {
            let other = layer.difference.as_mut().map(|it| &mut it.other.frame);
            std::iter::once(&mut layer.source.frame).chain(other)
        })
    }

    /// The layers of which something shows, each with its part of the canvas.
    pub(super) fn visible(&self, canvas: &VideoFormat) -> impl Iterator<Item = (&Layer, Rect)> {
        let covers = self.covers(canvas);
        let layers = self.layers.iter().enumerate();
        layers.filter_map(move |(index, layer)| {
            let area = layer.area(canvas);
            // Even an invisible layer has an effect if it replaces what is under it.
            let has_effect = layer.opacity > 0.0 || layer.hides(canvas);
            if area.is_empty() || !has_effect {
                return None;
            }
            let above = covers.iter().filter(|cover| cover.layer > index);
            let showing = area.uncovered(above.map(|cover| cover.area));
            (!showing.is_empty()).then_some((layer, area))
        })
    }

    /// The parts of the canvas where the background may show.
    pub(super) fn background_areas(&self, canvas: &VideoFormat) -> Vec<Rect> {
        let covers = self.covers(canvas);
        Rect::from(canvas.size).uncovered(covers.iter().map(|cover| cover.area))
    }

    /// The largest of the layers that hide what is under them.
    ///
    /// Knowing them only saves drawing, and takes time that grows with the cube of their number,
    /// so the small ones are left out.
    fn covers(&self, canvas: &VideoFormat) -> Vec<Cover> {
        let mut covers = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            if layer.hides(canvas) {
                covers.push(Cover {
                    layer: index,
                    area: layer.area(canvas),
                });
            }
        }
        covers.sort_by_key(|cover| Reverse(cover.area.size().area()));
        covers.truncate(MAX_COVERS);
        covers
    }
}
