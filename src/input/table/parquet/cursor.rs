//! One stored column, a row at a time. It holds no more than a page and a dictionary.

use std::sync::Arc;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::FileReader;

use super::file::ParquetFile;
use super::guard::{damaged, guarded};
use super::value::{Meaning, Value};
use crate::Result;

/// The most lists that a value may be within.
pub(super) const MAX_DEPTH: usize = 6;

/// Which element a value is of each list that it is within, the outermost first.
pub(super) type Position = [usize; MAX_DEPTH];

pub(crate) struct Cursor {
    file: Arc<ParquetFile>,
    leaf: usize,
    next_row: u64,
    /// The reader of the present row group, and the row before which that ends.
    group: Option<(ColumnReader, u64)>,
    stored: StoredRow,
}

/// A row as Parquet has it: two levels for each value or null, and the values apart from them.
#[derive(Default)]
struct StoredRow {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    values: Vec<Value>,
}

impl Cursor {
    pub fn new(file: &Arc<ParquetFile>, leaf: usize, first_row: u64) -> Self {
        Self {
            file: file.clone(),
            leaf,
            next_row: first_row,
            group: None,
            stored: StoredRow::default(),
        }
    }

    /// The next row's first value, or `None` after the last row.
    pub fn next_value(&mut self) -> Result<Option<Value>> {
        let mut first = None;
        let has_row = self.visit_row(|_, value| _ = first.get_or_insert(value))?;
        Ok(has_row.then(|| first.unwrap_or_default()))
    }

    /// Hands over each value of the next row. Returns false after the last row.
    pub fn visit_row(&mut self, mut visit: impl FnMut(&Position, Value)) -> Result<bool> {
        if self.next_row >= self.file.row_count {
            return Ok(false);
        }
        self.read_row()?;

        let leaf = &self.file.leaves[self.leaf];
        let column = &leaf.descriptor;
        if column.max_rep_level() as usize > MAX_DEPTH {
            return Err(self.file.error(format!(
                "{} has lists more than {MAX_DEPTH} deep; save the table without it",
                leaf.name()
            )));
        }
        let stored = &mut self.stored;
        let mut values = stored.values.drain(..);
        let mut position = Position::default();
        for entry in 0..stored.definitions.len().max(1) {
            // The level of repetition says which list goes on. Those within it begin anew.
            let list = stored.repetitions.get(entry).map_or(0, |&it| it as usize);
            if (1..=MAX_DEPTH).contains(&list) {
                position[list - 1] += 1;
                position[list..].fill(0);
            }
            let definition = stored.definitions.get(entry).copied().unwrap_or(0);
            if definition == column.max_def_level() {
                visit(&position, values.next().unwrap_or_default());
            } else if definition >= column.repeated_ancestor_def_level() {
                visit(&position, Value::Null);
            }
        }
        Ok(true)
    }

    fn read_row(&mut self) -> Result<()> {
        // The reader is put back only if it has not failed.
        let (mut reader, end) = match self.group.take() {
            Some((reader, end)) if self.next_row < end => (reader, end),
            _ => self.open_group()?,
        };
        let meaning = self.file.leaves[self.leaf].meaning;
        let rows = guarded(&self.file.path, || self.stored.read(&mut reader, meaning))?;
        if rows != 1 {
            return Err(damaged(&self.file.path, "a column ends too early"));
        }
        self.group = Some((reader, end));
        self.next_row += 1;
        Ok(())
    }

    fn open_group(&self) -> Result<(ColumnReader, u64)> {
        let file = &self.file;
        let starts = &file.group_starts;
        let number = starts.partition_point(|&start| start <= self.next_row) - 1;
        let end = starts.get(number + 1).copied().unwrap_or(file.row_count);
        let rows_before = (self.next_row - starts[number]) as usize;

        guarded(&file.path, || {
            let group = file.reader.get_row_group(number)?;
            let mut reader = group.get_column_reader(self.leaf)?;
            match &mut reader {
                ColumnReader::BoolColumnReader(it) => it.skip_records(rows_before),
                ColumnReader::Int32ColumnReader(it) => it.skip_records(rows_before),
                ColumnReader::Int64ColumnReader(it) => it.skip_records(rows_before),
                ColumnReader::Int96ColumnReader(it) => it.skip_records(rows_before),
                ColumnReader::FloatColumnReader(it) => it.skip_records(rows_before),
                ColumnReader::DoubleColumnReader(it) => it.skip_records(rows_before),
                ColumnReader::ByteArrayColumnReader(it) => it.skip_records(rows_before),
                ColumnReader::FixedLenByteArrayColumnReader(it) => it.skip_records(rows_before),
            }?;
            Ok((reader, end))
        })
    }
}

impl StoredRow {
    /// Returns how many rows it has read: one, or none at the end.
    fn read(
        &mut self,
        reader: &mut ColumnReader,
        meaning: Meaning,
    ) -> parquet::errors::Result<usize> {
        let signed = |value: i64| meaning.of_integer(value, value as u64);
        match reader {
            ColumnReader::BoolColumnReader(it) => self.read_as(it, |truth| signed(truth.into())),
            ColumnReader::Int32ColumnReader(it) => self.read_as(it, |value| {
                meaning.of_integer(value.into(), (value as u32).into())
            }),
            ColumnReader::Int64ColumnReader(it) => self.read_as(it, signed),
            ColumnReader::Int96ColumnReader(it) => self.read_as(it, |time| signed(time.to_nanos())),
            ColumnReader::FloatColumnReader(it) => {
                self.read_as(it, |single| Value::Float(single.into()))
            }
            ColumnReader::DoubleColumnReader(it) => self.read_as(it, Value::Float),
            ColumnReader::ByteArrayColumnReader(it) => {
                self.read_as(it, |bytes| meaning.of_bytes(bytes))
            }
            ColumnReader::FixedLenByteArrayColumnReader(it) => {
                self.read_as(it, |bytes| meaning.of_bytes(bytes.into()))
            }
        }
    }

    fn read_as<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        convert: impl Fn(T::T) -> Value,
    ) -> parquet::errors::Result<usize> {
        self.definitions.clear();
        self.repetitions.clear();
        let definitions = Some(&mut self.definitions);
        let repetitions = Some(&mut self.repetitions);
        let mut values = Vec::new();
        let (rows, ..) = reader.read_records(1, definitions, repetitions, &mut values)?;
        self.values.clear();
        self.values.extend(values.into_iter().map(convert));
        Ok(rows)
    }
}
