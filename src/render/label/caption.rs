//! Running text in the middle of a tile.

use super::{Labeller, MAX_LINE_HEIGHT, MIN_LINE_HEIGHT, TextStyle};
use crate::Rect;
use crate::geometry::round_down_to_even;
use crate::render::{Layer, Scene};

/// A caption's lines are at most this many times as high as a label's.
const MAX_ENLARGEMENT: u32 = 3;

impl Labeller {
    /// Adds text to the middle of `cell`, in lines that fit it. Long text is made smaller, and then
    /// cut short.
    pub(crate) fn caption(&mut self, scene: &mut Scene, key: usize, text: &str, cell: Rect) {
        let mut style = TextStyle::for_cell(cell);
        style.line_height = (style.line_height * MAX_ENLARGEMENT).min(MAX_LINE_HEIGHT);
        let lines = loop {
            let mut lines = wrap(text, self.max_chars(style, cell).max(1));
            let room = (cell.height.saturating_sub(style.margin) / style.line_height) as usize;
            if lines.len() <= room || style.line_height <= MIN_LINE_HEIGHT {
                lines.truncate(room);
                break lines;
            }
            style.line_height -= 2;
        };
        let Some(frame) = self.kept_or_drawn(key, lines, style) else {
            return;
        };

        let size = frame.format().size;
        let centred = |room: u32, side: u32| round_down_to_even(room.saturating_sub(side) / 2);
        let x = cell
            .x
            .saturating_add_unsigned(centred(cell.width, size.width));
        let y = cell
            .y
            .saturating_add_unsigned(centred(cell.height, size.height));
        let rect = Rect::new(x, y, size.width, size.height);
        scene.layers.push(Layer::new(frame, rect).clip(cell));
    }
}

/// Breaks text between its words, and within those that are longer than a line.
fn wrap(text: &str, max_chars: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let characters: Vec<char> = paragraph.chars().collect();
        let mut rest = &characters[..];
        while !rest.is_empty() {
            let length = match rest.get(..=max_chars) {
                Some(too_long) => too_long.iter().rposition(|&it| it == ' '),
                None => Some(rest.len()),
            };
            let (line, after) = rest.split_at(length.unwrap_or(max_chars));
            lines.push(line.iter().collect());
            rest = after.strip_prefix(&[' ']).unwrap_or(after);
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_broken_between_words_where_it_can_be() {
        let lines = super::wrap("pick up the cup\nimmediately", 7);
        assert_eq!(lines, ["pick up", "the cup", "immedia", "tely"]);
    }
}
