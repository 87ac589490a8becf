//! Which parts of the canvas differ from one scene to the next.

use std::cmp::Reverse;

use super::UploadedLayer;
use crate::Rect;
use crate::frame::VideoFormat;
use crate::render::scene::Placed;
use crate::render::{Blend, Scene};

/// With more changed areas than this, sorting them out would cost more than it saves.
const MAX_AREAS: usize = 512;

/// All that bears on a scene's picture. It holds no frame, so the decoders get theirs back.
pub(super) struct SceneSummary {
    background: [u8; 4],
    sharp: bool,
    layers: Vec<LayerSummary>,
}

#[derive(PartialEq)]
struct LayerSummary {
    picture: PictureSummary,
    /// The other picture of a difference, and the gain.
    difference: Option<(PictureSummary, f32)>,
    area: Rect,
    opacity: f32,
    blend: Blend,
}

#[derive(PartialEq)]
struct PictureSummary {
    frame_id: u64,
    format: VideoFormat,
    rect: Rect,
}

impl PictureSummary {
    fn of(placed: &Placed) -> Self {
        Self {
            frame_id: placed.frame.id(),
            format: *placed.frame.format(),
            rect: placed.rect,
        }
    }
}

impl LayerSummary {
    fn of(uploaded: &UploadedLayer<'_>) -> Self {
        let layer = uploaded.layer;
        let difference = layer.difference.as_ref();
        Self {
            picture: PictureSummary::of(&layer.source),
            difference: difference.map(|it| (PictureSummary::of(&it.other), it.gain)),
            area: uploaded.area,
            opacity: layer.opacity,
            blend: layer.blend,
        }
    }
}

impl SceneSummary {
    /// `layers` are those of the scene that show.
    pub fn of(scene: &Scene, layers: &[UploadedLayer<'_>]) -> Self {
        Self {
            background: scene.background,
            sharp: scene.sharp,
            layers: layers.iter().map(LayerSummary::of).collect(),
        }
    }

    /// The areas that have to be drawn again, on a canvas that shows `before`. They may overlap.
    pub fn changes_since(&self, before: &Self, canvas: Rect) -> Vec<Rect> {
        if self.background != before.background || self.sharp != before.sharp {
            return vec![canvas];
        }

        // Outside these areas, each pixel has the same layers on it in the same order.
        let mut changed = Vec::new();
        for index in 0..self.layers.len().max(before.layers.len()) {
            let new = self.layers.get(index);
            let old = before.layers.get(index);
            if new != old {
                changed.extend(new.into_iter().chain(old).map(|layer| layer.area));
            }
        }
        if changed.len() > MAX_AREAS {
            return vec![canvas];
        }

        let areas = without_contained(changed);
        let pixels: u64 = areas.iter().map(|area| area.size().area()).sum();
        if pixels >= canvas.size().area() {
            return vec![canvas];
        }
        areas
    }
}

/// Leaves out each area that lies inside another, as a label does in its tile.
fn without_contained(mut areas: Vec<Rect>) -> Vec<Rect> {
    areas.sort_by_key(|area| Reverse(area.size().area()));
    let mut kept: Vec<Rect> = Vec::new();
    for area in areas {
        if !kept.iter().any(|larger| larger.intersect(area) == area) {
            kept.push(area);
        }
    }
    kept
}
