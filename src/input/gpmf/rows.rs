//! One stream as a source of rows.

use std::collections::VecDeque;
use std::sync::Arc;

use super::catalogue::Stream;
use super::layout::Layout;
use super::payload::{self, StreamId};
use super::timing::Spacing;
use super::track::{Payload, Payloads};
use crate::input::Source;
use crate::input::table::{Row, RowSource, Rows, TableFile, chosen_columns};
use crate::{Result, TableInfo, Time};

#[derive(Clone)]
pub(super) struct StreamTable {
    source: Source,
    track_id: u32,
    id: StreamId,
    spacings: Arc<[Spacing]>,
    /// The places of the columns that are taken, among the numbers and then the texts.
    chosen: Vec<usize>,
    info: TableInfo,
}

impl StreamTable {
    /// `file` has the caller's choice of columns.
    pub fn new(
        source: Source,
        track_id: u32,
        stream: &Stream,
        spacings: Vec<Spacing>,
        file: &TableFile,
    ) -> Result<Self> {
        let names = [stream.columns.as_slice(), &stream.labels].concat();
        let mut chosen = Vec::from_iter(0..names.len());
        if let Some(wanted) = &file.columns {
            chosen = chosen_columns::by_name(file, wanted, &names, &chosen)?;
        }

        let mut info = TableInfo {
            clock: "the video's".to_owned(),
            ..TableInfo::default()
        };
        for &place in &chosen {
            match stream.columns.get(place) {
                Some(name) => info.columns.push(name.clone()),
                None => info.labels.push(names[place].clone()),
            }
        }
        info.shape = vec![info.columns.len()];
        Ok(Self {
            source,
            track_id,
            id: stream.id,
            spacings: spacings.into(),
            chosen,
            info,
        })
    }

    /// The stream's rows in one payload. `None` if it has none.
    fn rows_in(&self, payload: &Payload) -> Option<VecDeque<Row>> {
        let spacings = &self.spacings;
        let place = spacings.binary_search_by_key(&payload.number, |it| it.payload);
        let spacing = spacings[place.ok()?];
        let chunks = payload::chunks(payload.bytes())?;
        let chunk = chunks.iter().find(|chunk| chunk.id == self.id)?;
        let layout = Layout::of(chunk)?;

        let row_of = |(moment, sample)| self.choose(layout.row(spacing.time_of(moment), sample));
        chunk.samples().map(row_of).collect()
    }

    fn choose(&self, whole: Row) -> Option<Row> {
        let mut row = Row::at(whole.time);
        for &place in &self.chosen {
            match place.checked_sub(whole.values.len()) {
                None => row.values.push(whole.values[place]),
                Some(label) => row.labels.push(whole.labels.get(label)?.clone()),
            }
        }
        (row.values.len() == self.info.columns.len()).then_some(row)
    }
}

impl RowSource for StreamTable {
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        let rows = StreamRows {
            table: self.clone(),
            payloads: Payloads::open(&self.source, self.track_id)?,
            waiting: VecDeque::new(),
            latest: -Time::MAX,
        };
        Ok((Box::new(rows), self.info.clone()))
    }
}

struct StreamRows {
    table: StreamTable,
    payloads: Payloads,
    /// What is left of the payload that was read last.
    waiting: VecDeque<Row>,
    latest: Time,
}

impl Rows for StreamRows {
    fn next(&mut self) -> Result<Option<Row>> {
        loop {
            if let Some(mut row) = self.waiting.pop_front() {
                // An edit list can make payloads overlap, and rows must be in order.
                row.time = row.time.max(self.latest);
                self.latest = row.time;
                return Ok(Some(row));
            }
            let Some(payload) = self.payloads.next()? else {
                return Ok(None);
            };
            self.waiting = self.table.rows_in(&payload).unwrap_or_default();
        }
    }
}
