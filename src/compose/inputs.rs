//! What a composer keeps of its session. The rest of composing needs only the sets.

use std::sync::Arc;

use super::names::short_names;
use super::shown::TiledInputs;
use crate::session::Hub;
use crate::{InputInfo, Link, Session, Size};

/// A plot's size where there is no video to match.
pub(super) const DEFAULT_PLOT_SIZE: Size = Size::new(640, 360);

/// The names and sizes are lists of their own, since they are lent out as slices.
#[derive(Debug)]
pub(super) struct ComposedInputs {
    pub names: Vec<String>,
    /// What each input's tile is headed with.
    pub titles: Vec<String>,
    pub tiled: TiledInputs,
    /// Each input's first display size, which stands in while it is missing.
    pub first_sizes: Vec<Size>,
    /// The names of each input's numeric columns. A video has none.
    column_names: Vec<Vec<String>>,
    /// Whether each input is labels over time.
    pub are_labels: Vec<bool>,
    /// Knows how live inputs are doing. `None` if there are none.
    hub: Option<Arc<Hub>>,
}

impl ComposedInputs {
    pub fn of(session: &Session) -> Self {
        let paths: Vec<_> = session.inputs().map(|input| input.path.as_path()).collect();

        // A plot has no size of its own, so it takes that of the largest video.
        let video_sizes = session.inputs().filter_map(display_size);
        let largest_video = video_sizes.max_by_key(|size| size.area());
        let plot_size = largest_video.unwrap_or(DEFAULT_PLOT_SIZE);
        let first_size = |input| display_size(input).unwrap_or(plot_size);

        let mut names = short_names(&paths);
        let mut titles = Vec::new();
        let mut tiled = Vec::new();
        for (input, info) in session.inputs().enumerate() {
            let numbered = format!("{input}: {}", names[input]);
            titles.push(info.label.clone().unwrap_or(numbered));
            if let Some(label) = &info.label {
                names[input] = label.clone();
            }
            if !info.is_sound() {
                tiled.push(input);
            }
        }

        Self {
            names,
            titles,
            tiled: TiledInputs(tiled),
            first_sizes: session.inputs().map(first_size).collect(),
            column_names: session.inputs().map(column_names).collect(),
            are_labels: session.inputs().map(InputInfo::is_labels).collect(),
            hub: session.hub.clone(),
        }
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    /// A column's name, or its number in brackets if it has none.
    pub fn column_name(&self, input: usize, column: usize) -> String {
        match self.column_names[input].get(column) {
            Some(name) => name.clone(),
            None => format!("[{column}]"),
        }
    }

    /// How an input is doing at this moment, if it is live.
    pub fn link(&self, input: usize) -> Option<Link> {
        self.hub.as_ref()?.link(input)
    }
}

fn display_size(input: &InputInfo) -> Option<Size> {
    let video = input.video.as_ref()?;
    Some(video.format.display_size())
}

fn column_names(input: &InputInfo) -> Vec<String> {
    match &input.table {
        Some(table) => table.columns.clone(),
        None => Vec::new(),
    }
}
