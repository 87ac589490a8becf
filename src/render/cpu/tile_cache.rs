//! Tiles whose frame is held from one scene to the next, kept as drawn so that they need only be
//! copied.
//!
//! That happens whenever an input has fewer frames a second than the output.

use std::collections::HashMap;

use super::plan::Filter;
use super::target::Target;
use crate::Rect;
use crate::frame::VideoFormat;
use crate::render::Layer;

/// Drawing from fewer pixels than this is not worth saving.
const MIN_FRAME_AREA: u64 = 64 * 64;

#[derive(Default)]
pub(super) struct TileCache {
    /// The canvas and the filter that the tiles were drawn with.
    drawn_with: Option<(VideoFormat, Filter)>,
    tiles: HashMap<TileKey, CachedTile>,
}

/// Where a tile is drawn.
#[derive(PartialEq, Eq, Hash)]
struct TileKey {
    /// The rectangle that the whole picture is stretched over.
    picture: Rect,
    /// The samples of the grid that are drawn.
    samples: Rect,
    /// This tells the grids apart.
    first_channel: usize,
}

#[derive(Default)]
struct CachedTile {
    /// The frame that was last drawn here.
    frame_id: Option<u64>,
    /// Whether that frame has been drawn more than once. If so, the next is likely to be too.
    was_repeated: bool,
    /// The canvas's bytes with that frame drawn, or nothing if they were not saved.
    bytes: Vec<u8>,
    /// Whether the current scene has this tile.
    in_use: bool,
}

impl TileCache {
    /// Forgets the tiles that the scene before did not have, or all if they would look different.
    pub fn begin_scene(&mut self, canvas: VideoFormat, filter: Filter) {
        let drawn_with = Some((canvas, filter));
        if self.drawn_with != drawn_with {
            self.drawn_with = drawn_with;
            self.tiles.clear();
        }
        self.tiles
            .retain(|_, tile| std::mem::take(&mut tile.in_use));
    }

    /// Puts a layer on the target: from the cache if it is there, else by calling `draw`.
    pub fn copy_or_draw(
        &mut self,
        layer: &Layer,
        target: &mut Target<'_, '_>,
        draw: impl FnOnce(&mut Target<'_, '_>),
    ) {
        if !is_worth_caching(layer, &target.canvas.format) {
            return draw(target);
        }
        let key = TileKey {
            picture: layer.source.rect,
            samples: target.samples,
            first_channel: target.grid.channels().start,
        };
        let tile = self.tiles.entry(key).or_default();
        let frame_id = Some(layer.source.frame.id());
        let is_repeat = tile.frame_id == frame_id;

        if is_repeat && !tile.bytes.is_empty() {
            tile.restore(target);
        } else {
            draw(target);
            tile.bytes.clear();
            // Saving costs a copy, which is wasted on an input whose frames never repeat.
            if is_repeat || tile.was_repeated {
                tile.save(target);
            }
        }

        tile.frame_id = frame_id;
        tile.was_repeated = is_repeat;
        tile.in_use = true;
    }
}

impl CachedTile {
    /// Saves nothing if memory is short, since the tile can always be drawn again.
    fn save(&mut self, target: &mut Target<'_, '_>) {
        let mut length = 0;
        target.for_each_row(|row| length += row.len());
        if self.bytes.try_reserve(length).is_ok() {
            target.for_each_row(|row| self.bytes.extend_from_slice(row));
        }
    }

    fn restore(&self, target: &mut Target<'_, '_>) {
        let mut rest = self.bytes.as_slice();
        target.for_each_row(|row| {
            let (saved, after) = rest.split_at(row.len());
            row.copy_from_slice(saved);
            rest = after;
        });
    }
}

fn is_worth_caching(layer: &Layer, canvas: &VideoFormat) -> bool {
    // Otherwise the bytes also depend on a second frame, or on what is under the layer.
    let depends_on_frame_alone = layer.difference.is_none() && layer.is_opaque(canvas);

    // At its own size and in the canvas's light, drawing costs little more than a copy.
    let size = layer.source.frame.format().size;
    let is_cheap = size == layer.source.rect.size() && layer.direct_map(canvas).is_some();

    depends_on_frame_alone && !is_cheap && size.area() >= MIN_FRAME_AREA
}
