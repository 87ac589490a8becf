//! From a set of frames to the scene that shows it.

mod plot;

use std::path::Path;
use std::sync::Arc;

use crate::layout::{Layout, Tile, View};
use crate::render::{Labeller, Layer, Scene};
use crate::session::{FrameSet, Hub, MAX_INPUTS, Session};
use crate::{InputInfo, Rect, Size, Time};

/// A plot's size where there is no video to match.
const PLOT_SIZE: Size = Size::new(640, 360);

/// A live input that is missing before this is likely to be just beginning.
const SETTLING: Time = Time::from_millis(200);

/// Lays out a session's sets. A tensor stream is a plot, if the session was opened with
/// [`plots`](crate::SessionBuilder::plots).
#[derive(Debug)]
pub struct Composer {
    /// The layout and its settings.
    pub view: View,
    /// Whether each tile shows its input's name, time, frame number and state. That of a live input which
    /// is missing says why in any case.
    pub labels: bool,
    names: Vec<String>,
    /// Each input's first display size, which stands in while it is missing.
    sizes: Vec<Size>,
    /// The names of each table's numeric columns.
    columns: Vec<Vec<String>>,
    labeller: Labeller,
    hub: Option<Arc<Hub>>,
}

impl Composer {
    /// The default layout for a session's inputs, without labels.
    pub fn new(session: &Session) -> Self {
        let size = |input: &InputInfo| {
            input
                .video
                .as_ref()
                .map(|video| video.format.display_size())
        };
        let plot_size = session
            .inputs()
            .filter_map(size)
            .max_by_key(|size| size.area())
            .unwrap_or(PLOT_SIZE);
        Self {
            view: View::new(Layout::default_for(session.inputs().len())),
            labels: false,
            names: short_names(
                &session
                    .inputs()
                    .map(|input| input.path.as_path())
                    .collect::<Vec<_>>(),
            ),
            sizes: session
                .inputs()
                .map(|input| size(input).unwrap_or(plot_size))
                .collect(),
            columns: session
                .inputs()
                .map(|input| {
                    input
                        .table
                        .iter()
                        .flat_map(|table| table.columns.clone())
                        .collect()
                })
                .collect(),
            labeller: Labeller::default(),
            hub: session.hub.clone(),
        }
    }

    /// Each input's file name, with as many folders as it takes to tell it from the others; or its address.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The canvas on which the largest input keeps its size. See [`View::natural_size`].
    pub fn natural_size(&self) -> Size {
        self.view.natural_size(&self.sizes)
    }

    /// Where a set's pictures go on a canvas.
    pub fn tiles(&self, set: &FrameSet, canvas: Size) -> Vec<Tile> {
        let shown = |input: usize| {
            Some(
                set.slots
                    .get(input)?
                    .value()?
                    .video()?
                    .format()
                    .display_size(),
            )
        };
        let sizes: Vec<_> = self
            .sizes
            .iter()
            .enumerate()
            .map(|(input, &first)| shown(input).unwrap_or(first))
            .collect();
        self.view.tiles(canvas, &sizes)
    }

    /// The scene of a set on a canvas.
    pub fn scene(&mut self, set: &FrameSet, canvas: Size) -> Scene {
        let tiles = self.tiles(set, canvas);
        let layer = |input: usize, rect: Rect| {
            let frame = set.slots.get(input)?.value()?;
            let Some(tensor) = frame.tensor() else {
                return Some(Layer::new(frame.video()?.clone(), rect));
            };
            // A plot fills its cell, and is not zoomed.
            let cell = tiles.iter().find(|tile| tile.input == input)?.cell;
            Some(Layer::new(
                plot::draw(tensor, Size::new(cell.width, cell.height))?,
                cell,
            ))
        };
        let mut scene = Scene::from_tiles(&tiles, layer);
        for tile in &tiles {
            let Some(frame) = set.slots.get(tile.input).and_then(|slot| slot.value()) else {
                continue;
            };
            let keys = (1..).map(|mark| tile.input + MAX_INPUTS * mark);
            if let Some(marked) = frame.video().zip(frame.marks.as_deref()) {
                self.labeller
                    .mark(&mut scene, keys, marked, tile.picture, tile.cell);
            }
        }
        for tile in &tiles {
            let Some(slot) = set.slots.get(tile.input) else {
                continue;
            };
            let link = self
                .hub
                .as_ref()
                .filter(|_| slot.sample.is_none())
                .and_then(|hub| hub.link(tile.input));
            let problem = link.and_then(|link| {
                link.problem
                    .or((set.time >= SETTLING).then(|| "no frames are coming".into()))
            });
            if !self.labels && problem.is_none() {
                continue;
            }
            let frame = slot
                .sample
                .as_ref()
                .map(|sample| (sample.value.elapsed(), sample.index));
            let lines = [
                format!("{}: {}", tile.input, self.names[tile.input]),
                problem.unwrap_or_else(|| Labeller::describe(slot.state, frame)),
            ];
            self.labeller.label(
                &mut scene,
                tile.input,
                [&lines[0], &lines[1]],
                tile.cell,
                tile.label_right,
            );
            let Some(tensor) = slot.value().and_then(|frame| frame.tensor()) else {
                continue;
            };
            for (column, lane) in plot::lanes(tensor, tile.cell).enumerate() {
                let name = self.columns[tile.input]
                    .get(column)
                    .cloned()
                    .unwrap_or_else(|| format!("[{column}]"));
                let value = format!("{:.4}", tensor.current()[column]);
                self.labeller.label(
                    &mut scene,
                    tile.input + MAX_INPUTS * (column + 1),
                    [&name, &value],
                    lane,
                    true,
                );
            }
        }
        scene
    }
}

fn short_names(paths: &[&Path]) -> Vec<String> {
    let tail = |path: &Path, parts: usize| -> std::path::PathBuf {
        path.components()
            .skip(path.components().count().saturating_sub(parts))
            .collect()
    };
    let name = |&path: &&Path| {
        // Cameras differ by their hosts more than by their paths.
        if let Some((_, address)) = path.to_str().and_then(|path| path.split_once("://")) {
            return address
                .rsplit_once('@')
                .map_or(address, |(_, place)| place)
                .to_owned();
        }
        let unique = |&parts: &usize| {
            paths
                .iter()
                .all(|&other| other == path || tail(other, parts) != tail(path, parts))
        };
        crate::error::shown(
            &(1..path.components().count())
                .find(unique)
                .map_or(path.to_owned(), |parts| tail(path, parts)),
        )
    };
    paths.iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_only_the_folders_that_tell_them_apart() {
        let paths = [
            "/v/x264/out.mp4",
            "/v/av1/out.mp4",
            "/v/source.mov",
            "/v/source.mov",
        ]
        .map(Path::new);
        assert_eq!(
            short_names(&paths),
            ["x264/out.mp4", "av1/out.mp4", "source.mov", "source.mov"]
        );
    }
}
