//! The pixel readout: a table over a corner of the picture.

use egui::text::{LayoutJob, TextFormat};
use egui::{Align2, Color32, FontId, Painter, Pos2, Rect};

use super::{MONOSPACE_SIZE, TEXT, input_color, paint_panel};
use crate::viewer::scopes::readout::PixelReading;
use crate::viewer::state::ViewerState;

/// The space between the table and the picture's edges.
const MARGIN: f32 = 12.0;

struct Row {
    cells: Vec<String>,
    color: Color32,
}

/// Shows the values at `point` of the inspected inputs, in a corner away from the pointer.
pub fn paint(painter: &Painter, state: &ViewerState, point: [f64; 2], pointer: Option<Pos2>) {
    let rows = rows(state, point);
    if rows.is_empty() {
        return;
    }
    let table = painter.layout_job(table(&rows));

    let area = painter.clip_rect().shrink(MARGIN);
    let place = |corner: Align2| corner.align_size_within_rect(table.size(), area);
    let is_free = |place: &Rect| pointer.is_none_or(|it| !place.expand(MARGIN).contains(it));
    let corners = [Align2::RIGHT_BOTTOM, Align2::LEFT_BOTTOM, Align2::RIGHT_TOP].map(place);
    let free_corner = corners.into_iter().find(is_free).unwrap_or(corners[0]);
    // A table that does not fit keeps its first rows and columns.
    paint_panel(painter, free_corner.min.max(area.min), table);
}

/// A row for each input, and then one for each difference from the first.
fn rows(state: &ViewerState, point: [f64; 2]) -> Vec<Row> {
    let frames = state.inspected_frames().into_iter();
    let read = |(input, frame)| (input, PixelReading::at(&frame, point));
    let readings: Vec<_> = frames.map(read).collect();

    let mut rows = Vec::new();
    for (input, reading) in &readings {
        let cells = [vec![format!("{input}:")], reading.words()].concat();
        let color = input_color(*input);
        rows.push(Row { cells, color });
    }
    if let Some(((first, reference), others)) = readings.split_first() {
        for (input, reading) in others {
            // A difference has no position.
            let heading = vec![format!("{input}-{first}"), String::new()];
            let cells = [heading, reading.minus(reference)].concat();
            rows.push(Row { cells, color: TEXT });
        }
    }
    rows
}

fn table(rows: &[Row]) -> LayoutJob {
    let column_width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.cells.get(column));
        cells.map(String::len).max().unwrap_or(0)
    };
    let pad = |(column, cell): (usize, &String)| {
        let width = column_width(column);
        format!("{cell:width$}")
    };

    let mut table = LayoutJob::default();
    for (index, row) in rows.iter().enumerate() {
        let cells: Vec<_> = row.cells.iter().enumerate().map(pad).collect();
        let line_break = if index == 0 { "" } else { "\n" };
        let line = format!("{line_break}{}", cells.join(" "));
        let format = TextFormat::simple(FontId::monospace(MONOSPACE_SIZE), row.color);
        table.append(&line, 0.0, format);
    }
    table
}
