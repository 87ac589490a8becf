//! Rows that have been parsed once, and kept so that any of them is quick to reach.
//!
//! Text cannot be entered in the middle: its encoding, quotes, counters and clocks all depend on
//! what came before. So its rows are copied into small blocks, and only the start of each block
//! is listed.

mod record;
mod store;

use std::sync::Arc;

use record::Record;
use store::Store;

use super::value_type::TypeSurvey;
use super::{Row, RowIndex, Rows, TableInfo};
use crate::input::deadline::Deadline;
use crate::input::index::Stamps;
use crate::{Result, Time};

/// A block ends with the row that makes it this long.
const BLOCK_BYTES: usize = 4096;

pub(super) struct Spool {
    store: Store,
    blocks: Vec<BlockStart>,
    row_count: u64,
    value_count: usize,
    label_count: usize,
}

struct BlockStart {
    number: u64,
    time: Time,
    offset: u64,
}

impl Spool {
    /// Reads all rows. The description comes back with the types that they have shown.
    pub fn fill(
        (mut rows, mut table): (Box<dyn Rows>, TableInfo),
        deadline: Deadline<'_>,
    ) -> Result<(Arc<dyn RowIndex>, TableInfo)> {
        let mut spool = Self {
            store: Store::default(),
            blocks: Vec::new(),
            row_count: 0,
            value_count: table.shape.iter().product(),
            label_count: table.labels.len(),
        };
        let mut survey = TypeSurvey::new(spool.value_count);
        let mut block = Vec::new();
        while let Some(row) = rows.next()? {
            if block.is_empty() {
                deadline.check()?;
                spool.blocks.push(BlockStart {
                    number: spool.row_count,
                    time: row.time,
                    offset: spool.store.len(),
                });
            }
            survey.add(&row);
            record::write(&row, &mut block);
            spool.row_count += 1;
            if block.len() >= BLOCK_BYTES {
                spool.store.append(&block)?;
                block.clear();
            }
        }
        spool.store.append(&block)?;
        survey.describe(&mut table);

        let bytes = spool.store.len();
        log::debug!("spooled {} rows in {bytes} bytes", spool.row_count);
        Ok((Arc::new(spool), table))
    }

    fn read_block(&self, block: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let next = self.blocks.get(block + 1);
        let end = next.map_or(self.store.len(), |next| next.offset);
        self.store.read(self.blocks[block].offset..end, bytes)
    }
}

impl RowIndex for Spool {
    fn row_count(&self) -> u64 {
        self.row_count
    }

    fn number_at(&self, time: Time) -> Result<Option<u64>> {
        let blocks_begun = self.blocks.partition_point(|block| block.time <= time);
        let Some(block) = blocks_begun.checked_sub(1) else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        self.read_block(block, &mut bytes)?;

        let mut rest = &bytes[..];
        let mut rows_up_to_time = self.blocks[block].number;
        while !rest.is_empty() && Record::take(&mut rest).time <= time {
            rows_up_to_time += 1;
        }
        Ok(Some(rows_up_to_time - 1))
    }

    fn rows_from(self: Arc<Self>, number: u64) -> Result<Box<dyn Rows>> {
        Ok(Box::new(Reader::at(self, number)?))
    }

    fn stamps_from(self: Arc<Self>, number: u64) -> Result<Stamps> {
        let mut reader = Reader::at(self, number)?;
        Ok(Box::new(std::iter::from_fn(move || {
            let record = reader.next_record().transpose()?;
            Some(record.map(|record| record.time.as_nanos()))
        })))
    }
}

struct Reader {
    spool: Arc<Spool>,
    next_block: usize,
    /// The block before that one.
    bytes: Vec<u8>,
    /// How many of its last bytes are yet to be read.
    unread: usize,
}

impl Reader {
    fn at(spool: Arc<Spool>, number: u64) -> Result<Self> {
        let blocks_begun = spool.blocks.partition_point(|block| block.number <= number);
        let block = blocks_begun.saturating_sub(1);
        let first_number = spool.blocks.get(block).map_or(0, |block| block.number);
        let mut reader = Self {
            spool,
            next_block: block,
            bytes: Vec::new(),
            unread: 0,
        };
        for _ in first_number..number {
            reader.next_record()?;
        }
        Ok(reader)
    }

    fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        if self.unread == 0 {
            if self.next_block == self.spool.blocks.len() {
                return Ok(None);
            }
            self.spool.read_block(self.next_block, &mut self.bytes)?;
            self.next_block += 1;
            self.unread = self.bytes.len();
        }
        let mut rest = &self.bytes[self.bytes.len() - self.unread..];
        let record = Record::take(&mut rest);
        self.unread = rest.len();
        Ok(Some(record))
    }
}

impl Rows for Reader {
    fn next(&mut self) -> Result<Option<Row>> {
        let value_count = self.spool.value_count;
        let label_count = self.spool.label_count;
        let record = self.next_record()?;
        Ok(record.map(|record| record.into_row(value_count, label_count)))
    }
}
