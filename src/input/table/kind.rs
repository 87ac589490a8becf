//! Tensor streams as a kind of input.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::indexing::{IndexedSource, RowStamps};
use super::labels::Labels;
use super::parquet::{ParquetTable, is_parquet};
use super::stream::Stream;
use super::{
    MeasuredRate, RowSource, Rows, Sampling, TableFile, TableInfo, ValueType, has_extension, npy,
    text,
};
use crate::input::InputInfo;
use crate::input::deadline::Deadline;
use crate::input::kind::{Access, Details, Kind, OpenOptions, Opened, Request};
use crate::input::placement::Placement;
use crate::{Error, ErrorKind, Result, Setting, Time};

const TEXT_EXTENSIONS: &[&str] = &[
    "csv", "tsv", "tab", "txt", "log", "jsonl", "ndjson", "json", "tum", "gcsv", "mot", "sto",
    "trc",
];

/// Claims pushed rows, arrays and tables.
pub(crate) fn recognise(request: &Request<'_>) -> Result<Option<Box<dyn Kind>>> {
    let input = request.input;
    let Some(source) = row_source(request)? else {
        return Ok(None);
    };
    if input.track.is_some() {
        return Err(request.refusal("is a tensor stream, so it takes no track"));
    }
    let has_times = input.pushed.is_some() || input.timestamps.is_some();
    if input.rate.is_some() && (has_times || input.time_unit.is_some()) {
        let error = request.refusal("is given times or their unit, so it takes no rate");
        return Err(error.with_cure("leave out {}", &[Setting::InputRate]));
    }
    if input.pushed.is_some() && input.columns.is_some() {
        let error = request.refusal("is pushed, so it has no columns to choose from");
        return Err(error.with_cure("leave out {}", &[Setting::Columns]));
    }
    if input.columns.as_ref().is_some_and(Vec::is_empty) {
        let error = request.refusal("is given an empty list of columns");
        return Err(error.with_cure("name at least one with {}", &[Setting::Columns]));
    }
    let stream = tensor_stream(request, source);
    let is_table = input.pushed.is_none() && !has_extension(&input.path, &["npy"]);
    // Labels are neither interpolated nor taken in windows.
    if !is_table || input.sampling != Sampling::Hold {
        return Ok(Some(stream));
    }
    let file = request.table_file(&input.path);
    Ok(Some(Box::new(LabelsOrStream { file, stream })))
}

/// A table, whose columns have yet to show whether its rows have ends.
struct LabelsOrStream {
    file: TableFile,
    stream: Box<dyn Kind>,
}

impl Kind for LabelsOrStream {
    fn decodes(&self) -> bool {
        false
    }

    fn open(self: Box<Self>, options: OpenOptions, deadline: Deadline<'_>) -> Result<Opened> {
        match Labels::in_table(&self.file, deadline)? {
            Some(labels) => labels.open(&self.file, options, deadline),
            None => self.stream.open(options, deadline),
        }
    }
}

/// Opens rows that are not plotted, and of which it is known how long the last one lasts.
pub(super) fn open_rows(
    path: &Path,
    source: Arc<dyn RowSource>,
    last_row_lasts: Time,
    mut options: OpenOptions,
    deadline: Deadline<'_>,
) -> Result<Opened> {
    options.traces = false;
    let stream = TensorStream {
        path: path.to_owned(),
        source: IndexedSource::new(source),
        sampling: Sampling::Hold,
        last_row_lasts: Some(last_row_lasts),
    };
    Box::new(stream).open(options, deadline)
}

/// Makes an input of rows that come from anywhere.
pub(crate) fn tensor_stream(request: &Request<'_>, source: Arc<dyn RowSource>) -> Box<dyn Kind> {
    Box::new(TensorStream {
        path: request.input.path.clone(),
        source: IndexedSource::new(source),
        sampling: request.input.sampling,
        last_row_lasts: None,
    })
}

fn row_source(request: &Request<'_>) -> Result<Option<Arc<dyn RowSource>>> {
    let input = request.input;
    if let Some(pushed) = &input.pushed {
        return Ok(Some(pushed.clone()));
    }

    let file = request.table_file(&input.path);
    if has_extension(&input.path, &["npy"]) {
        let times = match (request.timestamps(), input.rate) {
            (Some(times), _) => npy::Times::File(times),
            (None, Some(rate)) => npy::Times::Rate(rate),
            (None, None) => {
                let error = request.refusal("is an array, which has no times");
                let cure = "give them with {}, or the rows a second with {}";
                return Err(error.with_cure(cure, &[Setting::Timestamps, Setting::InputRate]));
            }
        };
        return Ok(Some(Arc::new(npy::Array { file, times })));
    }

    // Naming a time column makes a table of any file, unless the column is a side file's.
    let names_own_column = input.time_column.is_some() && input.timestamps.is_none();
    let is_parquet = is_parquet(&input.path);
    if !has_extension(&input.path, TEXT_EXTENSIONS) && !is_parquet && !names_own_column {
        return Ok(None);
    }
    if input.timestamps.is_some() {
        return Err(request.refusal("is a table, which has its own times and takes no others"));
    }
    if is_parquet {
        return Ok(Some(Arc::new(ParquetTable::new(file))));
    }
    Ok(Some(Arc::new(TextTable(file))))
}

/// Delimited text or JSON lines.
struct TextTable(TableFile);

impl RowSource for TextTable {
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        text::open(&self.0)
    }
}

/// Any source of rows as an input. Its stamps are nanoseconds.
struct TensorStream {
    path: PathBuf,
    source: Arc<IndexedSource>,
    sampling: Sampling,
    /// `None` if the last row lasts as long as rows usually do.
    last_row_lasts: Option<Time>,
}

impl TensorStream {
    /// A pipe would be used up by the first process that opened it, and hang the next.
    fn check_access(&self, access: Access) -> Result<()> {
        let is_pipe = || self.path.exists() && !self.path.is_file() && !self.path.is_dir();
        if access == Access::Random && is_pipe() {
            let cause = "is a pipe, so it has no sets to choose from; save it to a file";
            return Err(Error::usage(cause).with_path(&self.path));
        }
        Ok(())
    }

    /// Checks that the rows can be sampled as asked, and describes what that makes of their type.
    fn fit_to_sampling(&self, table: &mut TableInfo) -> Result<()> {
        if self.sampling == Sampling::Slerp && table.shape != [4] {
            let found = match table.shape[..] {
                [count] => count.to_string(),
                _ => format!("rows of shape {:?}", table.shape),
            };
            let cause = format!("slerp takes the four columns of a quaternion, not {found}");
            let error = Error::usage(cause).with_path(&self.path);
            if matches!(table.shape[..], [count] if count > 4) && self.source.can_reopen() {
                return Err(error.with_cure("choose them with {}", &[Setting::Columns]));
            }
            return Err(error);
        }
        if self.sampling.interpolates() {
            table.rounded_columns.clear();
            table.value_type = if table.single_precision {
                ValueType::F32
            } else {
                ValueType::F64
            };
        }
        Ok(())
    }
}

impl Kind for TensorStream {
    fn decodes(&self) -> bool {
        false
    }

    fn open(self: Box<Self>, options: OpenOptions, deadline: Deadline<'_>) -> Result<Opened> {
        self.check_access(options.access)?;
        let (rows, mut table) = self.source.open(options.access, deadline)?;
        self.fit_to_sampling(&mut table)?;
        let mut stream = Stream::new(
            self.source.clone(),
            rows,
            &table.shape,
            self.sampling,
            options.traces,
        )?;

        let first_times = stream.read_first_times(deadline)?;
        let Some(&first_pts) = first_times.first() else {
            let error = Error::new(ErrorKind::Input, "holds no row of data");
            return Err(error.with_path(&self.path));
        };
        let mut rate = MeasuredRate::of(&first_times);
        if let Some(counted_at) = table.counted_at {
            rate.prefer(counted_at);
        }
        let last_row_lasts = self.last_row_lasts.unwrap_or(rate.usual.interval());
        stream.last_row_lasts = last_row_lasts;

        let tensor_shape = self.sampling.shape(&table.shape);
        let info = InputInfo {
            path: self.path,
            label: None,
            clips: Vec::new(),
            video: None,
            table: Some(table),
            sound: None,
            rate: rate.usual,
            variable_rate: rate.varies,
            still: first_times.len() == 1,
            live: false,
            first_pts,
            stated_duration: None,
        };
        let mut details = Details::new(info, Placement::in_nanoseconds(first_pts));
        details.tensor_shape = Some(tensor_shape);
        if self.source.can_reopen() {
            details.index = Some(Arc::new(RowStamps {
                source: self.source,
                first: first_pts,
                last_row_lasts,
            }));
        }
        Ok(Opened {
            reader: Box::new(stream),
            details,
        })
    }
}
