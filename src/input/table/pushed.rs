//! Rows that the user's own thread provides.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

use super::{Row, Rows, TableInfo};
use crate::{Error, ErrorKind, Result, Time};

/// The numbers that may wait for the session, over all queued rows.
const BACKLOG: usize = 1 << 16;

/// Feeds an input made by [`Input::pushed`](crate::Input::pushed). Dropping it ends the input.
#[derive(Debug)]
pub struct RowSender {
    rows: Sender<Row>,
    width: usize,
    last: Option<Time>,
}

impl RowSender {
    /// Adds a row, waiting while the session is far behind. Fails if the row has the wrong size or is earlier than the
    /// one before, and with [`ErrorKind::BrokenPipe`] once the session has gone.
    pub fn push(&mut self, time: Time, values: &[f64]) -> Result<()> {
        if values.len() != self.width {
            return Err(Error::usage(format!(
                "a row of this input has {} numbers, not {}",
                self.width,
                values.len()
            )));
        }
        if let Some(last) = self.last.filter(|&last| time < last) {
            return Err(Error::usage(format!(
                "a row at {time} cannot follow one at {last}; push them in time order"
            )));
        }
        self.last = Some(time);
        let row = Row {
            time,
            values: values.to_vec(),
            labels: Vec::new(),
        };
        self.rows.send(row).map_err(|_| {
            Error::new(
                ErrorKind::BrokenPipe,
                "the session that took these rows has gone",
            )
        })
    }
}

#[derive(Debug)]
pub(crate) struct Pushed {
    /// Taken by the one session that reads it.
    rows: Mutex<Option<Receiver<Row>>>,
    shape: Vec<usize>,
}

pub(crate) fn channel(shape: &[usize]) -> (Arc<Pushed>, RowSender) {
    let width = shape
        .iter()
        .fold(1_usize, |width, &side| width.saturating_mul(side));
    let (rows, received) = bounded((BACKLOG / width.max(16)).max(2));
    (
        Arc::new(Pushed {
            rows: Mutex::new(Some(received)),
            shape: shape.to_vec(),
        }),
        RowSender {
            rows,
            width,
            last: None,
        },
    )
}

impl Pushed {
    pub(super) fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        let rows = self.rows.lock().ok().and_then(|mut rows| rows.take());
        let rows = rows.ok_or_else(|| {
            Error::usage("a pushed input can be read only once, and only forwards")
        })?;
        Ok((
            Box::new(rows),
            TableInfo {
                shape: self.shape.clone(),
                clock: "pushed".to_owned(),
                ..TableInfo::default()
            },
        ))
    }
}

/// Says [`ErrorKind::Interrupted`] whenever nothing has come for a moment, so that the caller can look up from waiting.
impl Rows for Receiver<Row> {
    fn next(&mut self) -> Result<Option<Row>> {
        match self.recv_timeout(Duration::from_millis(10)) {
            Ok(row) => Ok(Some(row)),
            Err(RecvTimeoutError::Disconnected) => Ok(None),
            Err(RecvTimeoutError::Timeout) => Err(Error::interrupted()),
        }
    }
}
