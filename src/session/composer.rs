//! From a set of frames to the scene that shows it.

use std::path::Path;

use super::{FrameSet, MOST_INPUTS, Session, plot};
use crate::layout::{Layout, Tile, View};
use crate::render::{Labeller, Layer, Scene};
use crate::{InputInfo, Rect, Size};

/// A plot's size where there is no video to match.
const PLOT_SIZE: Size = Size::new(640, 360);

/// Lays out a session's sets. A tensor stream is a plot, if the session was opened with
/// [`plots`](super::SessionBuilder::plots).
#[derive(Debug)]
pub struct Composer {
    /// The layout and its settings.
    pub view: View,
    /// Whether each tile shows its input's name, time, frame number and state.
    pub labels: bool,
    names: Vec<String>,
    /// Each input's first display size, which stands in while it is missing.
    sizes: Vec<Size>,
    /// The names of each table's numeric columns.
    columns: Vec<Vec<String>>,
    labeller: Labeller,
}

impl Composer {
    /// The default layout for a session's inputs, without labels.
    pub fn new(session: &Session) -> Self {
        let size = |input: &InputInfo| input.video.as_ref().map(|video| video.format.display_size());
        let plot_size = session.inputs().filter_map(size).max_by_key(|size| size.area()).unwrap_or(PLOT_SIZE);
        Self {
            view: View::new(Layout::default_for(session.inputs().len())),
            labels: false,
            names: short_names(&session.inputs().map(|input| input.path.as_path()).collect::<Vec<_>>()),
            sizes: session.inputs().map(|input| size(input).unwrap_or(plot_size)).collect(),
            columns: session
                .inputs()
                .map(|input| input.table.iter().flat_map(|table| table.columns.clone()).collect())
                .collect(),
            labeller: Labeller::default(),
        }
    }

    /// Each input's file name, with as many folders as it takes to tell it from the others.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The canvas on which the largest input keeps its size. See [`View::natural_size`].
    pub fn natural_size(&self) -> Size {
        self.view.natural_size(&self.sizes)
    }

    /// Where a set's pictures go on a canvas.
    pub fn tiles(&self, set: &FrameSet, canvas: Size) -> Vec<Tile> {
        let shown = |input: usize| Some(set.slots.get(input)?.value()?.video()?.format().display_size());
        let sizes: Vec<_> =
            self.sizes.iter().enumerate().map(|(input, &first)| shown(input).unwrap_or(first)).collect();
        self.view.tiles(canvas, &sizes)
    }

    /// The scene of a set on a canvas.
    pub fn scene(&mut self, set: &FrameSet, canvas: Size) -> Scene {
        let tiles = self.tiles(set, canvas);
        let layer = |input: usize, rect: Rect| {
            let frame = set.slots.get(input)?.value()?;
            let Some(tensor) = frame.tensor() else { return Some(Layer::new(frame.video()?.clone(), rect)) };
            // A plot fills its cell, and is not zoomed.
            let cell = tiles.iter().find(|tile| tile.input == input)?.cell;
            Some(Layer::new(plot::draw(tensor, Size::new(cell.width, cell.height))?, cell))
        };
        let mut scene = Scene::from_tiles(&tiles, layer);
        for tile in &tiles {
            let Some(frame) = set.slots.get(tile.input).and_then(|slot| slot.value()) else { continue };
            let keys = (1..).map(|mark| tile.input + MOST_INPUTS * mark);
            if let Some(marked) = frame.video().zip(frame.marks.as_deref()) {
                self.labeller.mark(&mut scene, keys, marked, tile.picture, tile.cell);
            }
        }
        for tile in tiles.iter().filter(|_| self.labels) {
            let Some(slot) = set.slots.get(tile.input) else { continue };
            let frame = slot.sample.as_ref().map(|sample| (sample.value.elapsed(), sample.index));
            let lines = [format!("{}: {}", tile.input, self.names[tile.input]), Labeller::describe(slot.state, frame)];
            self.labeller.label(&mut scene, tile.input, [&lines[0], &lines[1]], tile.cell, tile.label_right);
            let Some(tensor) = slot.value().and_then(|frame| frame.tensor()) else { continue };
            for (column, lane) in plot::lanes(tensor, tile.cell).enumerate() {
                let name = self.columns[tile.input].get(column).cloned().unwrap_or_else(|| format!("[{column}]"));
                let value = format!("{:.4}", tensor.current()[column]);
                self.labeller.label(&mut scene, tile.input + MOST_INPUTS * (column + 1), [&name, &value], lane, true);
            }
        }
        scene
    }
}

fn short_names(paths: &[&Path]) -> Vec<String> {
    let tail = |path: &Path, parts: usize| -> std::path::PathBuf {
        path.components().skip(path.components().count().saturating_sub(parts)).collect()
    };
    let name = |&path: &&Path| {
        let unique =
            |&parts: &usize| paths.iter().all(|&other| other == path || tail(other, parts) != tail(path, parts));
        crate::error::shown(
            &(1..path.components().count()).find(unique).map_or(path.to_owned(), |parts| tail(path, parts)),
        )
    };
    paths.iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_only_the_folders_that_tell_them_apart() {
        let paths = ["/v/x264/out.mp4", "/v/av1/out.mp4", "/v/source.mov", "/v/source.mov"].map(Path::new);
        assert_eq!(short_names(&paths), ["x264/out.mp4", "av1/out.mp4", "source.mov", "source.mov"]);
    }
}
