//! Labels over time: rows that have an end as well as a start.
//!
//! They may come in any order and overlap, so all are read when the input is opened. `flatten`
//! makes of them a row for each stretch of time that has a label, and from there on they are a
//! tensor stream like any other, whose rows' [ends](LabelTimes) the session passes on.

mod audacity;
pub(crate) mod cues;
mod flatten;

use std::sync::Arc;

use super::kind::open_rows;
use super::parquet::{ParquetTable, is_parquet};
use super::{Row, RowSource, Rows, TableFile, TableInfo, text};
use crate::input::deadline::Deadline;
use crate::input::kind::{OpenOptions, Opened};
use crate::{Error, ErrorKind, Rate, Result, Time};

/// The most rows, since all are kept in memory.
const MAX_LABELS: usize = 2_000_000;

/// A row that holds from its time up to, but not at, its end.
#[derive(Debug)]
pub(crate) struct Label {
    pub row: Row,
    pub end: Time,
}

impl Label {
    pub fn of_text(start: Time, end: Time, text: String) -> Self {
        let row = Row {
            labels: vec![text],
            ..Row::at(start)
        };
        Self { row, end }
    }
}

/// What a session has to know of labels, beyond what it knows of any rows.
#[derive(Debug)]
pub(crate) struct LabelTimes {
    /// The time on the labels' clock at which their recording begins.
    pub origin: Time,
    /// For each row, the stamp at which it stops.
    pub ends: Vec<i64>,
}

/// All labels of an input, as it lists them.
pub(crate) struct Labels {
    list: Vec<Label>,
    table: TableInfo,
    /// See [`LabelTimes::origin`].
    pub origin: Time,
}

impl Labels {
    pub(super) fn new(table: TableInfo) -> Self {
        Self {
            list: Vec::new(),
            table,
            origin: Time::ZERO,
        }
    }

    /// For labels that are one text each. `clock` says where their times come from.
    pub fn of_texts(column: &str, clock: String) -> Self {
        Self::new(TableInfo {
            shape: vec![0],
            labels: vec![column.to_owned()],
            clock,
            ..TableInfo::default()
        })
    }

    /// The labels in a table, if that has starts and ends and the caller names no time column.
    pub(super) fn in_table(file: &TableFile, deadline: Deadline<'_>) -> Result<Option<Self>> {
        // Looking into a pipe would use up its first rows.
        if file.time_column.is_some() || !file.path.is_file() {
            return Ok(None);
        }
        if is_parquet(&file.path) {
            let labels = ParquetTable::new(file.clone()).labels(deadline);
            return labels.map_err(|error| error.with_input(file.input));
        }
        match audacity::read(file, deadline)? {
            Some(labels) => Ok(Some(labels)),
            None => text::read_labels(file, deadline),
        }
    }

    pub fn push(&mut self, label: Label) -> Result<()> {
        let refusal = |cause: String| Err(Error::new(ErrorKind::Input, cause));
        if label.end < label.row.time {
            let early = (label.row.time - label.end).as_secs_f64();
            return refusal(format!(
                "this label ends {early} s before it starts; mend or remove it"
            ));
        }
        if self.list.len() == MAX_LABELS {
            return refusal(format!(
                "has more than {MAX_LABELS} labels; split it into several files"
            ));
        }
        self.list.push(label);
        Ok(())
    }

    /// Opens them as the input that `file` names.
    pub fn open(
        self,
        file: &TableFile,
        options: OpenOptions,
        deadline: Deadline<'_>,
    ) -> Result<Opened> {
        let flat = flatten::flatten(self.list);
        let (Some(first), Some(last)) = (flat.labels.first(), flat.labels.last()) else {
            return Err(file.error("has no label that lasts any time; give each an end"));
        };
        let duration = last.end - first.row.time;
        let last_lasts = last.end - last.row.time;
        flat.warn(&file.name());

        let texts = flat.labels.iter().flat_map(|label| &label.row.labels);
        let table = TableInfo {
            has_ends: true,
            longest_text: texts.map(|text| text.chars().count()).max().unwrap_or(0),
            ..self.table
        };
        let ends = flat.labels.iter().map(|label| label.end.as_nanos());
        let times = LabelTimes {
            origin: self.origin,
            ends: ends.collect(),
        };
        let rows = flat.labels.into_iter().map(|label| label.row).collect();
        let source = Arc::new(RowList { rows, table });

        let mut opened = open_rows(&file.path, source, last_lasts, options, deadline)?;
        let details = &mut opened.details;
        details.labels = Some(Arc::new(times));
        details.info.stated_duration = Some(duration);
        // The distances between labels are no rate. The session gives them that of its videos.
        details.info.rate = Rate::default();
        details.info.variable_rate = true;
        Ok(opened)
    }
}

/// Rows in memory.
struct RowList {
    rows: Arc<[Row]>,
    table: TableInfo,
}

impl RowSource for RowList {
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        let rows = ListedRows {
            rows: self.rows.clone(),
            next: 0,
        };
        Ok((Box::new(rows), self.table.clone()))
    }
}

struct ListedRows {
    rows: Arc<[Row]>,
    next: usize,
}

impl Rows for ListedRows {
    fn next(&mut self) -> Result<Option<Row>> {
        let row = self.rows.get(self.next).cloned();
        self.next += 1;
        Ok(row)
    }
}
