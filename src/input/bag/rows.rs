//! A topic as a table.

use std::sync::Arc;

use super::contents::WHOLE;
use super::cursor::Cursor;
use super::topic::{Reading, Topic};
use crate::input::MessageClock;
use crate::input::deadline::Deadline;
use crate::input::index::Stamps;
use crate::input::kind::{Access, Kind, OpenOptions, Opened, Request};
use crate::input::message::Columns;
use crate::input::table::kind::tensor_stream;
use crate::input::table::{Row, RowIndex, RowSource, Rows, TableInfo};
use crate::{Error, Result, Time};

/// The columns are worked out from this many messages, as far as the first blocks have them.
const MESSAGES_FOR_COLUMNS: usize = 64;
const BLOCKS_FOR_COLUMNS: usize = 4;

pub(super) fn kind(topic: Arc<Topic>, request: &Request<'_>) -> Result<Box<dyn Kind>> {
    let mut first_messages = Vec::new();
    for block in topic.blocks.iter().take(BLOCKS_FOR_COLUMNS) {
        if first_messages.len() < MESSAGES_FOR_COLUMNS {
            first_messages.extend(topic.read(block.number, Reading::Alone(WHOLE))?);
        }
    }
    first_messages.sort_by_key(|message| message.log_time);
    first_messages.truncate(MESSAGES_FOR_COLUMNS);
    let data = Vec::from_iter(first_messages.iter().map(|message| &message.data[..]));

    let with_path = |error: Error| error.with_path(&topic.source.path);
    let columns = topic.message_type.columns(&data).map_err(with_path)?;
    let mut columns = columns.of_file(request.table_file(&request.input.path));
    if let Some(names) = &request.input.columns {
        columns = columns.choose(names).map_err(with_path)?;
    }

    let alone = Table {
        topic: topic.clone(),
        columns: Arc::new(columns),
        reading: Reading::Alone(WHOLE),
    };
    let shared = Table {
        reading: topic.subscribe(WHOLE),
        ..alone.clone()
    };
    Ok(Box::new(ByAccess {
        forwards: tensor_stream(request, Arc::new(Indexed(shared))),
        random: tensor_stream(request, Arc::new(alone)),
    }))
}

/// The file's index is good for a seek now and then. Random access spools the rows, since it would
/// otherwise unpack a chunk for each.
struct ByAccess {
    forwards: Box<dyn Kind>,
    random: Box<dyn Kind>,
}

impl Kind for ByAccess {
    fn decodes(&self) -> bool {
        false
    }

    fn open(self: Box<Self>, options: OpenOptions, deadline: Deadline<'_>) -> Result<Opened> {
        match options.access {
            Access::Forwards => self.forwards.open(options, deadline),
            Access::Random => self.random.open(options, deadline),
        }
    }
}

#[derive(Clone)]
struct Table {
    topic: Arc<Topic>,
    columns: Arc<Columns>,
    reading: Reading,
}

impl Table {
    fn info(&self) -> TableInfo {
        let has_stamps = self.topic.beginning.log_delay.is_some();
        let clock = match self.topic.clock {
            MessageClock::Header if has_stamps => "the messages' stamps",
            _ => "the recorder's log times",
        };
        TableInfo {
            clock: clock.to_owned(),
            ..self.columns.info()
        }
    }

    fn rows(&self, cursor: Cursor) -> Box<dyn Rows> {
        let table = self.clone();
        Box::new(TableRows { table, cursor })
    }
}

impl RowSource for Table {
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        let cursor = Cursor::new(&self.topic, self.reading);
        Ok((self.rows(cursor), self.info()))
    }
}

struct TableRows {
    table: Table,
    cursor: Cursor,
}

impl Rows for TableRows {
    fn next(&mut self) -> Result<Option<Row>> {
        while let Some(next) = self.cursor.next()? {
            let time = Time::from_nanos(next.stamp);
            let cause = match self.table.columns.row(&next.message.data, time) {
                Ok(row) => return Ok(Some(row)),
                Err(error) => error.without_subject(),
            };
            let source = &self.table.topic.source;
            let error = source.error(format!("message {}: {cause}", next.number));
            source.inspection.tolerate(error, Some(time))?;
        }
        Ok(None)
    }
}

/// A table that seeks by the file's index.
#[derive(Clone)]
struct Indexed(Table);

impl RowSource for Indexed {
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        self.0.open()
    }

    fn index(&self, _: Deadline<'_>) -> Result<(Arc<dyn RowIndex>, TableInfo)> {
        Ok((Arc::new(self.clone()), self.0.info()))
    }

    fn is_quick_to_index(&self) -> bool {
        true
    }
}

impl RowIndex for Indexed {
    fn row_count(&self) -> u64 {
        self.0.topic.entry().count
    }

    fn number_at(&self, time: Time) -> Result<Option<u64>> {
        let topic = &self.0.topic;
        let mut cursor = Cursor::at_stamp(topic, topic.for_stamps(), time.as_nanos())?;
        let found = cursor.next()?.filter(|it| it.stamp <= time.as_nanos());
        Ok(found.map(|found| found.number))
    }

    fn rows_from(self: Arc<Self>, number: u64) -> Result<Box<dyn Rows>> {
        let table = &self.0;
        Ok(table.rows(Cursor::at_number(&table.topic, table.reading, number)?))
    }

    fn stamps_from(self: Arc<Self>, number: u64) -> Result<Stamps> {
        let topic = &self.0.topic;
        Ok(Cursor::at_number(topic, topic.for_stamps(), number)?.stamps())
    }
}
