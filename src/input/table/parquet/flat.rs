//! Lists and structs as plain columns, named as in `pose.xyz[0]`.

use std::sync::Arc;

use super::cursor::{Cursor, MAX_DEPTH, Position};
use super::file::{Leaf, ParquetFile, Step};
use super::value::{Meaning, Value};
use crate::input::table::{Row, TableInfo, ValueType};
use crate::{Error, Result, Time};

/// The most columns, counting each element of a list.
const MAX_COLUMNS: usize = 1 << 20;
/// Lists are taken to be of one length if this many are, and the count of all values agrees.
const SURVEYED_ROWS: u64 = 100;

/// Some of a file's leaves, with a column for each element of their longest lists.
pub(crate) struct FlatTable {
    pub file: Arc<ParquetFile>,
    pub names: Vec<String>,
    places: Vec<Place>,
    parts: Vec<Part>,
}

/// Where a column's value is.
#[derive(Clone, Copy)]
struct Place {
    part: usize,
    offset: usize,
}

#[derive(Clone)]
struct Part {
    leaf: usize,
    /// The longest of its lists at each depth.
    shape: Vec<usize>,
}

impl FlatTable {
    /// Takes the leaves that are `wanted`, unless they hold plain bytes.
    pub fn new(file: &Arc<ParquetFile>, wanted: impl Fn(&Leaf) -> bool) -> Result<Self> {
        let mut parts = Vec::new();
        let mut columns = Vec::new();
        for (number, leaf) in file.leaves.iter().enumerate() {
            if !wanted(leaf) || leaf.meaning == Meaning::Binary {
                continue;
            }
            let part = Part::survey(file, number)?;
            if part.width() > MAX_COLUMNS - columns.len() {
                return Err(file.error(format!(
                    "has more than {MAX_COLUMNS} values in a row; save {} as a .npy array",
                    leaf.name()
                )));
            }
            for offset in 0..part.width() {
                let (order, name) = part.describe(leaf, offset);
                let part = parts.len();
                columns.push((order, name, Place { part, offset }));
            }
            parts.push(part);
        }

        // The fields of a list's structs are stored apart, but belong together.
        columns.sort_by(|one, other| one.0.cmp(&other.0));
        let named_places = columns.into_iter().map(|(_, name, place)| (name, place));
        let (names, places) = named_places.unzip();
        Ok(Self {
            file: file.clone(),
            names,
            places,
            parts,
        })
    }

    fn meaning(&self, column: usize) -> Meaning {
        let part = &self.parts[self.places[column].part];
        self.file.leaves[part.leaf].meaning
    }

    pub(super) fn bad_time(&self, row: u64, column: usize, cell: &str) -> Error {
        self.file.error(format!(
            "row {row} has {cell:?} in {}, which is not a time; mend or remove the row",
            self.names[column]
        ))
    }

    /// Describes the rows that are made of these columns.
    pub fn info(&self, taken: &[usize], clock: String) -> TableInfo {
        let is_number = |column: &usize| self.meaning(*column).is_number();
        let (numbers, texts): (Vec<usize>, Vec<usize>) = taken.iter().copied().partition(is_number);
        let is_single = |&it: &usize| matches!(self.meaning(it), Meaning::Half | Meaning::Single);
        let single_precision = !numbers.is_empty() && numbers.iter().all(is_single);
        let name = |&column: &usize| self.names[column].clone();
        TableInfo {
            shape: vec![numbers.len()],
            columns: numbers.iter().map(name).collect(),
            labels: texts.iter().map(name).collect(),
            clock,
            single_precision,
            value_type: match single_precision {
                true => ValueType::F32,
                false => ValueType::F64,
            },
            ..TableInfo::default()
        }
    }
}

impl Part {
    fn survey(file: &Arc<ParquetFile>, leaf: usize) -> Result<Self> {
        let depth = file.leaves[leaf].descriptor.max_rep_level() as usize;
        let shape = vec![0; depth.min(MAX_DEPTH)];
        let mut part = Self { leaf, shape };
        if depth == 0 {
            return Ok(part);
        }

        let mut cursor = Cursor::new(file, leaf, 0);
        let mut values = 0;
        for rows in 1..=file.row_count {
            cursor.visit_row(|position, _| {
                values += 1;
                for (length, element) in part.shape.iter_mut().zip(position) {
                    *length = (*length).max(element + 1);
                }
            })?;
            if rows == SURVEYED_ROWS {
                let width = part.width() as i128;
                let are_alike = width > 0 && values == width * i128::from(rows);
                let expected_values = width.saturating_mul(file.row_count.into());
                if are_alike && file.stated_values(leaf) == expected_values {
                    break;
                }
                let name = file.leaves[leaf].name();
                log::debug!("the lists of {name} vary, so all are read to find the longest");
            }
        }
        Ok(part)
    }

    fn width(&self) -> usize {
        let sides = self.shape.iter();
        sides.fold(1, |width, &side| side.saturating_mul(width))
    }

    fn offset(&self, position: &Position) -> Option<usize> {
        let mut sides = self.shape.iter().zip(position);
        sides.try_fold(0, |offset, (&side, &element)| {
            (element < side).then_some(offset * side + element)
        })
    }

    /// What the column at this offset is sorted by, and its name.
    fn describe(&self, leaf: &Leaf, offset: usize) -> (Vec<usize>, String) {
        let mut order = Vec::new();
        let mut name = String::new();
        let mut sides = self.shape.iter();
        let mut stride = self.width();
        for step in &leaf.steps {
            match step {
                Step::Field(place, field) => {
                    order.push(*place);
                    name += if name.is_empty() { "" } else { "." };
                    name += field;
                }
                Step::Element => {
                    let side = sides.next().copied().unwrap_or(1);
                    stride /= side;
                    let element = offset / stride % side;
                    order.push(element);
                    name += &format!("[{element}]");
                }
            }
        }
        (order, name)
    }
}

/// Reads some columns of a table, a row at a time.
pub(crate) struct FlatReader {
    table: Arc<FlatTable>,
    /// For each part that is read, its cursor and its values in the present row.
    parts: Vec<Option<(Cursor, Vec<Value>)>>,
    next_row: u64,
}

impl FlatReader {
    pub fn new(table: &Arc<FlatTable>, columns: &[usize], first_row: u64) -> Self {
        let mut parts = Vec::from_iter(table.parts.iter().map(|_| None));
        for &column in columns {
            let number = table.places[column].part;
            let part = &table.parts[number];
            parts[number].get_or_insert_with(|| {
                let cursor = Cursor::new(&table.file, part.leaf, first_row);
                (cursor, vec![Value::Null; part.width()])
            });
        }
        Self {
            table: table.clone(),
            parts,
            next_row: first_row,
        }
    }

    /// Goes to the next row, and gives its number. `None` at the end.
    pub fn advance(&mut self) -> Result<Option<u64>> {
        let file = &self.table.file;
        let row = self.next_row;
        if row >= file.row_count {
            return Ok(None);
        }
        for (part, reading) in self.table.parts.iter().zip(&mut self.parts) {
            let Some((cursor, values)) = reading else {
                continue;
            };
            values.fill(Value::Null);
            let mut fits = true;
            cursor.visit_row(|position, value| match part.offset(position) {
                Some(offset) => values[offset] = value,
                None => fits = false,
            })?;
            if !fits {
                return Err(file.error(format!(
                    "row {row} has a longer list in {} than the first rows; pad the lists to one \
                     length",
                    file.leaves[part.leaf].name()
                )));
            }
        }
        self.next_row += 1;
        Ok(Some(row))
    }

    /// The present row's value in a column. It is null in one that is not read.
    pub fn value(&self, column: usize) -> &Value {
        let place = self.table.places[column];
        match &self.parts[place.part] {
            Some((_, values)) => &values[place.offset],
            None => &Value::Null,
        }
    }

    /// The present row, as [`FlatTable::info`] describes it.
    pub fn row(&self, taken: &[usize], time: Time) -> Row {
        let mut row = Row::at(time);
        row.has_only_integers = true;
        for &column in taken {
            let value = self.value(column);
            match self.table.meaning(column).is_number() {
                true => value.add_to(&mut row),
                false => row.labels.push(value.cell()),
            }
        }
        row
    }
}
