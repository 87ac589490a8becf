//! Rows that the caller's own thread provides.

use std::sync::{Arc, Mutex};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

use super::rows::MIN_ROW_COST;
use super::{Row, RowSource, Rows, TableInfo};
use crate::input::deadline::POLL_INTERVAL;
use crate::{Error, ErrorKind, Result, Time};

/// The numbers that may wait for the session, over all queued rows.
const MAX_QUEUED_VALUES: usize = 1 << 16;

/// Feeds an input made by [`Input::pushed`](crate::Input::pushed). Dropping it ends the input.
#[derive(Debug)]
pub struct RowSender {
    rows: Sender<Row>,
    row_width: usize,
    last_time: Option<Time>,
}

impl RowSender {
    /// Adds a row, waiting while the session is far behind.
    ///
    /// Fails if the row has the wrong size or is earlier than the one before, and with
    /// [`ErrorKind::BrokenPipe`] once the session has gone.
    pub fn push(&mut self, time: Time, values: &[f64]) -> Result<()> {
        if values.len() != self.row_width {
            return Err(Error::usage(format!(
                "a row of this input has {} numbers, not {}",
                self.row_width,
                values.len()
            )));
        }
        if let Some(last) = self.last_time
            && time < last
        {
            return Err(Error::usage(format!(
                "a row at {time} cannot follow one at {last}; push them in time order"
            )));
        }
        self.last_time = Some(time);

        let row = Row {
            values: values.to_vec(),
            ..Row::at(time)
        };
        if self.rows.send(row).is_err() {
            let cause = "the session that took these rows has gone";
            return Err(Error::new(ErrorKind::BrokenPipe, cause));
        }
        Ok(())
    }
}

/// The receiving end of a [`RowSender`].
#[derive(Debug)]
pub(crate) struct Pushed {
    /// Taken by the one session that reads it.
    rows: Mutex<Option<Receiver<Row>>>,
    shape: Vec<usize>,
}

/// Both ends of a queue for rows of this shape.
pub(crate) fn channel(shape: &[usize]) -> (Arc<Pushed>, RowSender) {
    let row_width = shape
        .iter()
        .fold(1_usize, |width, &side| width.saturating_mul(side));
    // Opening a session takes two rows, which must fit however wide they are.
    let capacity = (MAX_QUEUED_VALUES / row_width.max(MIN_ROW_COST)).max(2);
    let (sender, receiver) = bounded(capacity);

    let pushed = Pushed {
        rows: Mutex::new(Some(receiver)),
        shape: shape.to_vec(),
    };
    let row_sender = RowSender {
        rows: sender,
        row_width,
        last_time: None,
    };
    (Arc::new(pushed), row_sender)
}

impl RowSource for Pushed {
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        let Some(rows) = self.rows.lock().ok().and_then(|mut rows| rows.take()) else {
            let cause = "a pushed input can be read only once, and only forwards";
            return Err(Error::usage(cause));
        };
        let info = TableInfo {
            shape: self.shape.clone(),
            clock: "pushed".to_owned(),
            ..TableInfo::default()
        };
        Ok((Box::new(rows), info))
    }

    fn can_reopen(&self) -> bool {
        false
    }
}

impl Rows for Receiver<Row> {
    fn next(&mut self) -> Result<Option<Row>> {
        match self.recv_timeout(POLL_INTERVAL) {
            Ok(row) => Ok(Some(row)),
            Err(RecvTimeoutError::Disconnected) => Ok(None),
            Err(RecvTimeoutError::Timeout) => Err(Error::interrupted()),
        }
    }
}
