//! Tiles whose frame is held from one scene to the next, kept as drawn so that they need only be copied.

use std::collections::HashMap;

use super::target::Target;
use crate::Rect;
use crate::frame::VideoFormat;
use crate::render::Layer;

/// Drawing from fewer pixels than this is not worth saving.
const SMALLEST: u64 = 64 * 64;

#[derive(Default)]
struct Tile {
    frame: Option<u64>,
    /// Whether that frame has been drawn again. If so, the next is likely to be too.
    repeated: bool,
    /// Empty unless they are that frame's.
    bytes: Vec<u8>,
    in_use: bool,
}

#[derive(Default)]
pub(super) struct Held {
    /// The canvas, and whether the scene is sharp.
    setting: Option<(VideoFormat, bool)>,
    /// By the picture's rectangle, the samples drawn, and the first channel of their grid.
    tiles: HashMap<(Rect, Rect, usize), Tile>,
}

impl Held {
    /// Forgets the tiles that the scene before did not have.
    pub fn begin(&mut self, canvas: VideoFormat, sharp: bool) {
        let same = self.setting.replace((canvas, sharp)) == Some((canvas, sharp));
        self.tiles
            .retain(|_, tile| same && std::mem::take(&mut tile.in_use));
    }

    /// Puts a layer on the target, by `draw` unless it has been kept.
    pub fn draw(
        &mut self,
        layer: &Layer,
        target: &mut Target<'_, '_>,
        draw: impl FnOnce(&mut Target<'_, '_>),
    ) {
        let (frame, rect, canvas) = (
            &layer.source.frame,
            layer.source.rect,
            &target.canvas.format,
        );
        let size = frame.format().size;
        // At its own size and in the canvas's light, drawing costs little more than a copy.
        let is_cheap = (size.width, size.height) == (rect.width, rect.height)
            && layer.direct_map(canvas).is_some();
        if is_cheap || size.area() < SMALLEST || layer.minus.is_some() || !layer.is_opaque(canvas) {
            return draw(target);
        }
        let tile = self
            .tiles
            .entry((rect, target.samples, target.grid.channels.start))
            .or_default();
        let repeats = tile.frame.replace(frame.id()) == Some(frame.id());
        let was_repeated = std::mem::replace(&mut tile.repeated, repeats);
        tile.in_use = true;
        if repeats && !tile.bytes.is_empty() {
            let mut rest = tile.bytes.as_slice();
            return target.each_row(|row| {
                row.copy_from_slice(rest.split_off(..row.len()).expect("it was kept whole"))
            });
        }
        draw(target);
        tile.bytes.clear();
        if repeats || was_repeated {
            target.each_row(|row| tile.bytes.extend_from_slice(row));
        }
    }
}
