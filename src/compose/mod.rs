//! From a set of frames to the scene that shows it: the layout, plots, marks and labels.

mod inputs;
mod names;
mod plot;
mod shown;

use inputs::{ComposedInputs, DEFAULT_PLOT_SIZE};

use crate::layout::{Tile, View};
use crate::render::{Labeller, Layer, Scene};
use crate::{Frame, FrameSet, Rect, Session, Size, Tensor, Time};

/// A live input that is missing before this time is likely to be just beginning.
const LIVE_STARTUP_TIME: Time = Time::from_millis(200);

/// Lays out a session's sets.
///
/// A tensor stream is a plot, if the session was opened with
/// [`plots`](crate::SessionBuilder::plots). Labels over time are text, and sound alone has no tile.
#[derive(Debug)]
pub struct Composer {
    /// The layout and its settings.
    pub view: View,
    /// Whether each tile shows its input's name, time, frame number and state. The tile of a live
    /// input that is missing says why in any case.
    pub labels: bool,
    /// A switch list: from each of these times on, that input is shown alone, whatever the view's
    /// layout. The first input comes before them all. While the one that is due does not run, the
    /// first video that does is shown.
    pub cuts: Vec<(Time, usize)>,
    /// Whether pictures are laid out as if their pixels were square.
    pub(crate) ignores_pixel_aspect: bool,
    /// Whether subsampled chroma is drawn as if it sat in the middle of its pixels.
    pub(crate) centres_chroma: bool,
    inputs: ComposedInputs,
    labeller: Labeller,
}

impl Composer {
    /// The default layout for a session's inputs, without labels.
    pub fn new(session: &Session) -> Self {
        let inputs = ComposedInputs::of(session);
        Self {
            view: inputs.tiled.default_view(),
            cuts: Vec::new(),
            labels: false,
            ignores_pixel_aspect: false,
            centres_chroma: false,
            inputs,
            labeller: Labeller::default(),
        }
    }

    /// Each input's label. Or else its file name, with as many folders as it takes to tell it from
    /// the others; or its address.
    pub fn names(&self) -> &[String] {
        &self.inputs.names
    }

    /// The canvas on which the largest input keeps its size. See [`View::natural_size`].
    pub fn natural_size(&self) -> Size {
        let tiled = &self.inputs.tiled;
        let sizes = Vec::from_iter(tiled.0.iter().map(|&it| self.inputs.first_sizes[it]));
        let size_with = |solo| {
            let mut view = self.view;
            view.solo = solo;
            tiled.for_layout(view).natural_size(&sizes)
        };
        if sizes.is_empty() {
            return DEFAULT_PLOT_SIZE;
        }
        let switched = self.cuts.iter().map(|&(_, input)| size_with(Some(input)));
        let largest = switched.max_by_key(|size| size.area());
        largest.unwrap_or_else(|| size_with(self.view.solo))
    }

    /// As [`natural_size`](Self::natural_size), but a picture that fills the canvas keeps its odd
    /// sides.
    pub(crate) fn exact_size(&self) -> Size {
        let natural = self.natural_size();
        let rounds_up = |size: &Size| {
            let sides = [size.width, size.height].map(|side| side.next_multiple_of(2));
            sides == [natural.width, natural.height]
        };
        let sizes = self.inputs.first_sizes.iter().copied();
        let filling = sizes.filter(rounds_up).max_by_key(|size| size.area());
        filling.unwrap_or(natural)
    }

    /// Where a set's pictures go on a canvas.
    pub fn tiles(&self, set: &FrameSet, canvas: Size) -> Vec<Tile> {
        // A video may change its size as it goes.
        let size_of = |&input: &usize| match frame_of(set, input).and_then(Frame::video) {
            Some(video) if self.ignores_pixel_aspect => video.format().upright_size(),
            Some(video) => video.format().display_size(),
            None => self.inputs.first_sizes[input],
        };
        let tiled = &self.inputs.tiled;
        let sizes: Vec<Size> = tiled.0.iter().map(size_of).collect();

        let mut view = self.view;
        if !self.cuts.is_empty() {
            view.solo = tiled.switched(&self.cuts, set);
        }
        let mut tiles = tiled.for_layout(view).tiles(canvas, &sizes);
        for tile in &mut tiles {
            tile.input = tiled.0[tile.input];
        }
        tiles
    }

    /// The scene of a set on a canvas.
    pub fn scene(&mut self, set: &FrameSet, canvas: Size) -> Scene {
        let tiles = self.tiles(set, canvas);
        let picture = |input: usize, rect| self.layer(set, &tiles, input, rect);
        let mut scene = Scene::from_tiles(&tiles, picture);

        // Tiles may overlap, so the marks of all come first, and then none covers a label.
        for tile in &tiles {
            self.add_marks(&mut scene, set, tile);
        }
        for tile in &tiles {
            self.add_caption(&mut scene, set, tile);
            self.add_labels(&mut scene, set, tile);
        }
        scene
    }

    /// An input's picture stretched over `rect`, or its plot. `None` if it is missing, or is text.
    fn layer(&self, set: &FrameSet, tiles: &[Tile], input: usize, rect: Rect) -> Option<Layer> {
        let frame = frame_of(set, input).filter(|_| !self.inputs.are_labels[input])?;
        if let Some(video) = frame.video() {
            let picture = match self.centres_chroma {
                true => video.with_centred_chroma(),
                false => video.clone(),
            };
            return Some(Layer::new(picture, rect));
        }

        // A plot fills its cell, and is not zoomed.
        let cell = tiles.iter().find(|tile| tile.input == input)?.cell;
        let plot = plot::draw(frame.tensor()?, Size::new(cell.width, cell.height))?;
        Some(Layer::new(plot, cell))
    }

    fn add_marks(&mut self, scene: &mut Scene, set: &FrameSet, tile: &Tile) {
        let Some(frame) = frame_of(set, tile.input) else {
            return;
        };
        if let Some(video) = frame.video()
            && let Some(marks) = frame.marks.as_deref()
        {
            let keys = self.extra_label_keys(tile.input);
            self.labeller
                .mark(scene, keys, (video, marks), tile.picture, tile.cell);
        }
    }

    /// Fills the tile of labels over time with the texts and the numbers of the present one.
    fn add_caption(&mut self, scene: &mut Scene, set: &FrameSet, tile: &Tile) {
        let tensor = frame_of(set, tile.input).and_then(Frame::tensor);
        let Some(tensor) = tensor.filter(|_| self.inputs.are_labels[tile.input]) else {
            return;
        };
        let mut lines = tensor.labels().to_vec();
        for (column, value) in tensor.values().iter().enumerate() {
            let name = self.inputs.column_name(tile.input, column);
            lines.push(format!("{name}: {value}"));
        }
        if let Some(key) = self.extra_label_keys(tile.input).next() {
            self.labeller
                .caption(scene, key, &lines.join("\n"), tile.cell);
        }
    }

    fn add_labels(&mut self, scene: &mut Scene, set: &FrameSet, tile: &Tile) {
        let input = tile.input;
        let Some(slot) = set.slots.get(input) else {
            return;
        };
        let problem = match slot.sample {
            Some(_) => None,
            None => self.live_problem(input, set.time),
        };
        let status = match problem {
            Some(problem) => problem,
            None if self.labels => {
                let sample = slot.sample.as_ref();
                let position = sample.map(|sample| (sample.value.elapsed(), sample.index));
                Labeller::describe(slot.state, position)
            }
            None => return,
        };

        let lines = [self.inputs.titles[input].as_str(), status.as_str()];
        // A plot fills its cell, but a picture may have black around it.
        let is_plot = slot.value().and_then(Frame::tensor).is_some();
        let picture = if is_plot {
            tile.cell
        } else {
            tile.picture.intersect(tile.cell)
        };
        self.labeller
            .label_picture(scene, input, lines, tile.cell, picture, tile.label_right);

        if let Some(tensor) = slot.value().and_then(Frame::tensor) {
            self.add_column_labels(scene, tensor, tile);
        }
    }

    /// Labels each strip of a plot with its column's name and present value.
    fn add_column_labels(&mut self, scene: &mut Scene, tensor: &Tensor, tile: &Tile) {
        let on_the_right = true;
        let strips = plot::strips(tensor, tile.cell);
        let keys = self.extra_label_keys(tile.input);
        for (column, (strip, key)) in strips.zip(keys).enumerate() {
            let name = self.inputs.column_name(tile.input, column);
            let value = format!("{:.4}", tensor.current()[column]);
            self.labeller
                .label(scene, key, [&name, &value], strip, on_the_right);
        }
    }

    /// Why an input has no frame at `time`, if it is live and that needs explaining.
    fn live_problem(&self, input: usize, time: Time) -> Option<String> {
        let link = self.inputs.link(input)?;
        if link.problem.is_none() && time >= LIVE_STARTUP_TIME {
            return Some("no frames are coming".to_owned());
        }
        link.problem
    }

    /// The keys under which the labeller keeps the labels of an input's marks or columns.
    ///
    /// The key of a tile's main label is the input's number, and no two inputs share a key.
    fn extra_label_keys(&self, input: usize) -> impl Iterator<Item = usize> + use<> {
        let input_count = self.inputs.count();
        (1..).map(move |label| input + input_count * label)
    }
}

fn frame_of(set: &FrameSet, input: usize) -> Option<&Frame> {
    set.slots.get(input)?.value()
}
