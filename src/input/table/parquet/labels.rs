//! Parquet tables whose rows have starts and ends.

use super::{FlatReader, ParquetFile, ParquetTable, judge_first_rows, pandas};
use crate::Result;
use crate::input::deadline::Deadline;
use crate::input::table::cells::DecimalMark;
use crate::input::table::clock::BadCell;
use crate::input::table::clock::names::edge;
use crate::input::table::labels::{Label, Labels};
use crate::input::table::shape::Columns;

impl ParquetTable {
    /// All rows, if they are labels over time.
    pub(in crate::input::table) fn labels(&self, deadline: Deadline<'_>) -> Result<Option<Labels>> {
        // Most tables are told by their names alone, which spares them a survey of their lists.
        let leaves = &ParquetFile::open(&self.file.path)?.leaves;
        if leaves.iter().all(|leaf| edge(&leaf.name()).is_none()) {
            return Ok(None);
        }
        let table = self.table()?;
        let found = judge_first_rows(&self.file, table, |it| Columns::detect_with_ends(it, ','))?;
        let Some(mut columns) = found else {
            return Ok(None);
        };

        let mut taken = Vec::from_iter(columns.numeric.iter().map(|it| it.column));
        taken.extend(&columns.text);
        if self.file.columns.is_none() {
            taken.retain(|&column| !pandas::is_index(&table.names[column]));
        }
        let mut labels = Labels::new(table.info(&taken, columns.info().clock));
        let end_clock = columns.end.as_mut().expect("labels have ends");
        let all = Vec::from_iter(0..table.names.len());
        let mut reader = FlatReader::new(table, &all, 0);
        while let Some(number) = reader.advance()? {
            deadline.check()?;
            let cells = Vec::from_iter(all.iter().map(|&it| reader.value(it).cell()));
            let bad_time = |BadCell(column)| table.bad_time(number, column, &cells[column]);
            let start = columns.clock.read(&cells, DecimalMark::Point);
            let start = start.map_err(bad_time)?;
            let end = end_clock.read(start, &cells, DecimalMark::Point);
            let label = Label {
                row: reader.row(&taken, start),
                end: end.map_err(bad_time)?,
            };
            labels.push(label).map_err(|error| {
                let cause = error.without_subject();
                self.file.error(format!("row {number}: {cause}"))
            })?;
        }
        Ok(Some(labels))
    }
}
