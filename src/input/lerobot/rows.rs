//! One feature of an episode as a table.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::episodes::EpisodeRows;
use super::info::Feature;
use crate::input::table::parquet::{FlatReader, FlatTable};
use crate::input::table::{Row, RowSource, Rows, TableFile, TableInfo, chosen_columns};
use crate::{Rate, Result, Time};

#[derive(Clone)]
pub(super) struct FeatureTable {
    table: Arc<FlatTable>,
    range: Range<u64>,
    taken: Vec<usize>,
    rate: Rate,
    info: TableInfo,
    /// Whether the one column has the rows' stored times, and a check is to be given those.
    gives_stored_times: bool,
    /// Set if the one column numbers tasks, and the rows are to have their texts instead.
    tasks: Option<Arc<BTreeMap<u64, String>>>,
}

impl FeatureTable {
    /// `options` has the caller's choice of columns.
    pub fn new(
        rows: EpisodeRows,
        feature: &Feature,
        rate: Rate,
        options: &TableFile,
    ) -> Result<Self> {
        let key = &feature.key;
        let mut table = FlatTable::new(&rows.file, |leaf| leaf.root() == key)?;
        let width = table.names.len();
        if width == 0 {
            let cause = format!("has no values of {key}, which the dataset lists; fetch it again");
            return Err(rows.file.error(cause));
        }
        if feature.names.len() == width && feature.data_type != "string" {
            table.names = feature.names.clone();
        }
        let all = Vec::from_iter(0..width);
        let taken = match &options.columns {
            Some(wanted) => chosen_columns::by_name(options, wanted, &table.names, &all)?,
            None => all,
        };

        let mut info = table.info(&taken, format!("the row's number, at {rate} a second"));
        info.counted_at = Some(rate);
        let mut sides = feature.shape.iter();
        let stated_width = sides.try_fold(1_usize, |width, &side| width.checked_mul(side));
        let is_whole = options.columns.is_none() && stated_width == Some(info.columns.len());
        if feature.shape.len() > 1 && is_whole {
            info.shape = feature.shape.clone();
            info.columns.clear();
        }
        options.inspection.state_rate(Some(rate));
        Ok(Self {
            gives_stored_times: options.inspection.is_on() && key == "timestamp",
            table: Arc::new(table),
            range: rows.range,
            taken,
            rate,
            info,
            tasks: None,
        })
    }

    /// Turns a table of tasks' numbers into one of their texts.
    pub fn with_texts(mut self, column: &str, tasks: BTreeMap<u64, String>) -> Self {
        self.info.shape = vec![0];
        self.info.columns.clear();
        self.info.labels = vec![column.to_owned()];
        self.tasks = Some(Arc::new(tasks));
        self
    }
}

impl RowSource for FeatureTable {
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        let rows = FeatureRows {
            reader: FlatReader::new(&self.table, &self.taken, self.range.start),
            source: self.clone(),
            remaining: self.range.clone(),
        };
        Ok((Box::new(rows), self.info.clone()))
    }
}

struct FeatureRows {
    source: FeatureTable,
    reader: FlatReader,
    remaining: Range<u64>,
}

impl Rows for FeatureRows {
    fn next(&mut self) -> Result<Option<Row>> {
        let Some(number) = self.remaining.next() else {
            return Ok(None);
        };
        self.reader.advance()?;
        let source = &self.source;
        let mut time = source.rate.time_of((number - source.range.start) as i64);
        if source.gives_stored_times {
            let seconds = self.reader.value(0).number().filter(|it| it.is_finite());
            let cause = || format!("row {number} has no timestamp; mend it");
            time = Time::from_secs_f64(seconds.ok_or_else(|| source.table.file.error(cause()))?);
        }
        let Some(tasks) = &source.tasks else {
            return Ok(Some(self.reader.row(&source.taken, time)));
        };

        let task = self.reader.value(0);
        let Some(text) = task.index().and_then(|task| tasks.get(&task)) else {
            return Err(source.table.file.error(format!(
                "row {number} has task {}, which the dataset does not list; add it to its tasks",
                task.cell()
            )));
        };
        let mut row = Row::at(time);
        row.labels.push(text.clone());
        Ok(Some(row))
    }
}
