//! When a source's rows are indexed, and their stamps with or without that.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use super::{RowIndex, RowSource, Rows, TableInfo};
use crate::input::deadline::Deadline;
use crate::input::index::{StampIndex, Stamps, Totals, last_up_to};
use crate::input::kind::Access;
use crate::{ErrorKind, Result, Time};

/// A source, and its index once that has been needed. A reader and its stamps share one.
pub(super) struct IndexedSource {
    source: Arc<dyn RowSource>,
    /// Holds `None` if indexing has failed.
    index: OnceLock<Option<Arc<dyn RowIndex>>>,
}

impl IndexedSource {
    pub fn new(source: Arc<dyn RowSource>) -> Arc<Self> {
        let index = OnceLock::new();
        Arc::new(Self { source, index })
    }

    pub fn can_reopen(&self) -> bool {
        self.source.can_reopen()
    }

    /// The rows from the first on. For random access they are indexed at once.
    pub fn open(
        &self,
        access: Access,
        deadline: Deadline<'_>,
    ) -> Result<(Box<dyn Rows>, TableInfo)> {
        if access == Access::Forwards || !self.can_reopen() {
            return self.source.open();
        }
        let (index, table) = self.source.index(deadline)?;
        self.index.get_or_init(|| Some(index.clone()));
        Ok((index.rows_from(0)?, table))
    }

    /// The index, which is made if it has not been. Without one, the source has to be read from its
    /// start.
    pub fn index(&self, deadline: Deadline<'_>) -> Result<Option<Arc<dyn RowIndex>>> {
        if let Some(index) = self.index.get() {
            return Ok(index.clone());
        }
        let index = match self.source.index(deadline) {
            Ok((index, _)) => Some(index),
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            // A bad row may lie beyond all that will be read, so it is reported only when reached.
            Err(error) => {
                log::debug!("reading on without an index of the rows: {error}");
                None
            }
        };
        Ok(self.index.get_or_init(|| index).clone())
    }

    /// The index, unless making it would take as long as reading all rows.
    pub fn index_at_hand(&self, deadline: Deadline<'_>) -> Result<Option<Arc<dyn RowIndex>>> {
        if self.index.get().is_none() && !self.source.is_quick_to_index() {
            return Ok(None);
        }
        self.index(deadline)
    }
}

/// The rows' times, from their index or else by reading them again, which keeps nothing in memory.
pub(super) struct RowStamps {
    pub source: Arc<IndexedSource>,
    pub first: Time,
    pub last_row_lasts: Time,
}

impl RowStamps {
    fn index(&self) -> Result<Option<Arc<dyn RowIndex>>> {
        let never_cancelled = AtomicBool::new(false);
        self.source.index_at_hand(Deadline::never(&never_cancelled))
    }

    /// The stamps from the last one at or before `time` on, or from an earlier one, and how many
    /// come before them.
    fn stamps_near(&self, time: Time) -> Result<(u64, Stamps)> {
        if let Some(index) = self.index()? {
            let number = index.number_at(time)?.unwrap_or(0);
            return Ok((number, index.stamps_from(number)?));
        }
        let (mut rows, _) = self.source.source.open()?;
        let rows = std::iter::from_fn(move || rows.next().transpose());
        Ok((0, Box::new(rows.map(|row| Ok(row?.time.as_nanos())))))
    }
}

impl StampIndex for RowStamps {
    fn stamps(&self) -> Result<Stamps> {
        let (_, stamps) = self.stamps_near(Time::from_nanos(i64::MIN))?;
        Ok(stamps)
    }

    fn at_or_before(&self, stamp: i64) -> Result<Option<i64>> {
        let (_, stamps) = self.stamps_near(Time::from_nanos(stamp))?;
        last_up_to(stamps, stamp)
    }

    fn totals(&self) -> Result<Totals> {
        let (mut frames, stamps) = self.stamps_near(Time::MAX)?;
        let mut last_stamp = self.first.as_nanos();
        for stamp in stamps {
            frames += 1;
            last_stamp = stamp?;
        }
        Ok(Totals {
            frames,
            last_stamp,
            end_stamp: last_stamp.saturating_add(self.last_row_lasts.as_nanos()),
        })
    }
}
