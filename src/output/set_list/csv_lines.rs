//! A set as a line of CSV.

use std::cell::RefCell;
use std::fmt::{Display, Write as _};
use std::io;

use crate::sync::Slot;
use crate::{Frame, FrameSet, InputInfo, Session};

/// The columns that every input has.
const SLOT_COLUMNS: [&str; 4] = ["state", "frame", "pts_ns", "skew_ns"];
/// A spreadsheet runs a cell that begins with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
const WRITES_SUCCEED: &str = "memory takes every write";

/// Makes the lines for one session's sets.
pub(crate) struct CsvLines {
    /// The number of each input that is listed, and the names of its columns.
    columns: Vec<(usize, Vec<String>)>,
    cells: CellWriter,
}

impl CsvLines {
    pub fn new(session: &Session) -> Self {
        let mut columns = Vec::new();
        for (input, info) in session.inputs().enumerate() {
            columns.push((input, column_names(info, session.tensor_shape(input))));
        }
        Self {
            columns,
            cells: CellWriter::new(),
        }
    }

    /// The same, with the columns of only one input.
    pub fn of_input(session: &Session, input: usize) -> Self {
        let mut lines = Self::new(session);
        lines.columns.retain(|(listed, _)| *listed == input);
        lines
    }

    /// Adds the header to `line`.
    pub fn write_header(&mut self, line: &mut Vec<u8>) {
        self.cells.text("set");
        self.cells.text("time_ns");
        for (input, names) in &self.columns {
            for name in names {
                self.cells.text(&format!("{name}_{input}"));
            }
        }
        self.cells.end_line(line);
    }

    /// Adds a set's line to `line`.
    pub fn write_line(&mut self, line: &mut Vec<u8>, set: &FrameSet) {
        self.cells.value(set.number);
        self.cells.value(set.time.as_nanos());
        for (input, names) in &self.columns {
            write_slot(&mut self.cells, &set.slots[*input], names.len());
        }
        self.cells.end_line(line);
    }
}

fn column_names(info: &InputInfo, tensor_shape: Option<Vec<usize>>) -> Vec<String> {
    let mut names = Vec::from(SLOT_COLUMNS.map(String::from));
    let Some((table, shape)) = info.table.as_ref().zip(tensor_shape) else {
        return names;
    };

    // The table's own names fit only where a set takes one plain row of it.
    if shape == [table.columns.len()] {
        names.extend_from_slice(&table.columns);
    } else {
        let value_count: usize = shape.iter().product();
        names.extend((0..value_count).map(|index| format!("value{index}")));
    }
    names.extend_from_slice(&table.labels);
    names
}

fn write_slot(cells: &mut CellWriter, slot: &Slot<Frame>, column_count: usize) {
    cells.value(slot.state);
    let Some(sample) = &slot.sample else {
        for _ in 1..column_count {
            cells.empty();
        }
        return;
    };
    cells.value(sample.index);
    cells.value(sample.value.pts().as_nanos());
    cells.value(slot.skew.as_nanos());

    let Some(tensor) = sample.value.tensor() else {
        return;
    };
    for (index, value) in tensor.values().iter().enumerate() {
        if let Some(integer) = tensor.large_integer(index) {
            cells.value(integer);
        } else if value.is_nan() {
            cells.empty();
        } else {
            cells.value(value);
        }
    }
    for label in tensor.labels() {
        cells.text(label);
    }
}

/// Joins cells into lines, with buffers that are kept from one line to the next.
struct CellWriter {
    writer: csv::Writer<LineBuffer>,
    cell: String,
}

impl CellWriter {
    fn new() -> Self {
        let writer = csv::WriterBuilder::new()
            .flexible(true)
            .from_writer(LineBuffer::default());
        Self {
            writer,
            cell: String::new(),
        }
    }

    fn empty(&mut self) {
        self.writer.write_field("").expect(WRITES_SUCCEED);
    }

    fn value(&mut self, value: impl Display) {
        self.cell.clear();
        write!(self.cell, "{value}").expect(WRITES_SUCCEED);
        self.writer.write_field(&self.cell).expect(WRITES_SUCCEED);
    }

    /// Writes text that comes from an input, with an apostrophe before what looks like a formula.
    fn text(&mut self, text: &str) {
        if text.starts_with(FORMULA_STARTS) {
            self.value(format_args!("'{text}"));
        } else {
            self.writer.write_field(text).expect(WRITES_SUCCEED);
        }
    }

    /// Ends the line, and moves it to the end of `line`.
    fn end_line(&mut self, line: &mut Vec<u8>) {
        let no_more_cells: [&str; 0] = [];
        self.writer
            .write_record(no_more_cells)
            .expect(WRITES_SUCCEED);
        self.writer.flush().expect(WRITES_SUCCEED);
        line.append(&mut self.writer.get_ref().0.borrow_mut());
    }
}

/// Bytes that can be taken through a shared reference, which is all that a `csv::Writer` gives.
#[derive(Default)]
struct LineBuffer(RefCell<Vec<u8>>);

impl io::Write for LineBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::CellWriter;

    #[test]
    fn text_is_quoted_only_where_needed_and_never_runs_as_a_formula() {
        let mut cells = CellWriter::new();
        let mut lines = Vec::new();

        cells.value(-1.5);
        for text in ["plain", "a,b", "say \"hi\"", "two\nlines", "=1+1", "\rx"] {
            cells.text(text);
        }
        cells.end_line(&mut lines);
        cells.value(2);
        cells.empty();
        cells.end_line(&mut lines);

        let expected = "-1.5,plain,\"a,b\",\"say \"\"hi\"\"\",\"two\nlines\",'=1+1,\"'\rx\"\n2,\n";
        assert_eq!(String::from_utf8(lines).unwrap(), expected);
    }
}
