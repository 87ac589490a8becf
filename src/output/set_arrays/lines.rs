//! The file that has a line of JSON for each row of the arrays.

use super::arrays::table_file_name;
use crate::output::job::{Store, Stream};
use crate::output::json;
use crate::{FrameSet, Session};

const NAME: &str = "sets.jsonl";

/// An input that gives a set more numbers than this is large. They are in its array already, and
/// would take several times the room as text.
const MAX_INLINE_NUMBERS: usize = 1024;

// About what the parts of a line take.
const SET_BYTES: usize = 45;
const SLOT_BYTES: usize = 70;
const TENSOR_BYTES: usize = 25;
/// A number that was read from text has few digits, and one from an array has all.
const CELL_BYTES: usize = 10;
const ELEMENT_BYTES: usize = 19;

#[derive(Debug)]
pub(super) struct LinesFile {
    /// For each input, the file that its slot names in place of its values.
    files: Vec<Option<String>>,
}

impl LinesFile {
    pub fn plan(session: &Session, store: &mut Store) -> Self {
        let mut files = Vec::new();
        for input in 0..session.inputs().len() {
            let is_large = number_count(session, input) > MAX_INLINE_NUMBERS;
            let is_left_out = is_large && store.leave_out_large_values();
            if is_large {
                log::debug!("input {input} is large; left out of the lines: {is_left_out}");
            }
            files.push(is_left_out.then(|| table_file_name(input)));
        }
        Self { files }
    }

    pub fn stream(&self) -> Stream {
        Stream::new(NAME, None)
    }

    pub fn write_line(&self, line: &mut Vec<u8>, set: &FrameSet) {
        json::write_line_naming(line, set, &self.files);
    }

    /// About how long a line is.
    pub fn usual_bytes(&self, session: &Session) -> u64 {
        let mut bytes = SET_BYTES;
        for (input, info) in session.inputs().enumerate() {
            bytes += SLOT_BYTES;
            let Some(table) = &info.table else { continue };
            bytes += TENSOR_BYTES + CELL_BYTES * table.labels.len();

            if self.files[input].is_none() {
                let is_array = table.columns.is_empty();
                let number_bytes = if is_array { ELEMENT_BYTES } else { CELL_BYTES };
                bytes += number_bytes * number_count(session, input);
            }
        }
        bytes as u64
    }
}

/// How many numbers a set takes of an input; none of a video.
fn number_count(session: &Session, input: usize) -> usize {
    let shape = session.tensor_shape(input);
    shape.map_or(0, |shape| shape.iter().product())
}
