//! The process that owns the output, and outlives its workers' faults.
//!
//! Sets overlap in a worker, so when one is lost it is not known which set was the cause. The next
//! worker runs its first sets one at a time. If it is lost over one of those too, that set is
//! recorded as failed, and a third worker goes on past it.

use std::collections::BTreeMap;
use std::time::Duration;

use syncview::output::{JobWriter, Repeatability, SetEntry, Shard};
use syncview::{Error, ErrorKind, Result};

use super::child::WorkerProcess;
use super::protocol::{FailureKind, Orders, SetStamp, WorkerMessage, WorkerStatus, WorkerSummary};
use crate::args::Infer;

/// If this many sets fail before any succeeds, the fault is not in the sets.
const MAX_FAILURES_AT_START: u64 = 100;
/// How many failed sets are warned of as they happen. The summary lists them all.
const MAX_WARNINGS: u64 = 3;
/// The most workers that may be lost, less one for every [`SETS_PER_LOST_WORKER`] that succeed.
const MAX_LOST_WORKERS: u64 = 10;
const SETS_PER_LOST_WORKER: u64 = 5;
/// The least time that a model has to load, which may take much longer than running it.
const MIN_LOADING_LIMIT: Duration = Duration::from_secs(300);
/// How long a worker has to wind up after Ctrl-C.
const GRACE_PERIOD: Duration = Duration::from_millis(700);
/// The same for one that draws, and has a video to finish.
const GRACE_PERIOD_WHEN_DRAWING: Duration = Duration::from_secs(30);

pub struct Supervisor<'a> {
    args: &'a Infer,
    writer: &'a mut JobWriter,
    /// What the next worker is told.
    orders: Orders,
    /// Sets that a worker was lost over. They are written only once a later one has succeeded,
    /// since the device may be at fault instead.
    suspects: Vec<SetEntry>,
    /// How many sets have yet to succeed to make up for the workers lost so far.
    sets_owed: u64,
    /// Whether the inputs could be read again, as far as a worker has said.
    is_repeatable: bool,
    /// Whether to give up if the first sets all fail.
    gives_up_early: bool,
    first_error: Option<String>,
    restart_count: u64,
}

/// How a worker has ended, short of an error that ends the run.
enum WorkerEnd {
    Finished(WorkerSummary),
    Lost {
        reason: String,
        /// The set that it was working on, if that was only one.
        set: Option<u64>,
    },
}

impl<'a> Supervisor<'a> {
    pub fn new(args: &'a Infer, shard: Option<Shard>, writer: &'a mut JobWriter) -> Self {
        let last_set = writer.last_set();
        let orders = Orders {
            supervisor_id: std::process::id(),
            after: last_set.map(|last| SetStamp::new(last.number, last.time)),
            is_restart: false,
            failed_sets: BTreeMap::new(),
            arrays_in_files: writer.takes_arrays(),
        };
        // A later shard may begin in a bad stretch that a single run would go through, and its
        // output has to match that run's.
        let is_later_shard = shard.is_some_and(|shard| shard.index() > 0);
        Self {
            args,
            writer,
            orders,
            suspects: Vec::new(),
            sets_owed: 0,
            is_repeatable: false,
            gives_up_early: !is_later_shard,
            first_error: None,
            restart_count: 0,
        }
    }

    /// Starts workers until one reaches the end, and gives that one's summary.
    ///
    /// After an error of kind [`ErrorKind::DeviceFault`], the sets so far are sound.
    pub fn run(&mut self) -> Result<WorkerSummary> {
        loop {
            match self.follow_worker()? {
                WorkerEnd::Finished(summary) => return Ok(summary),
                WorkerEnd::Lost { reason, set } => self.prepare_restart(reason, set)?,
            }
        }
    }

    pub fn restart_count(&self) -> u64 {
        self.restart_count
    }

    /// The error of a run in which every set so far has failed.
    pub fn every_set_fails(&self) -> Option<Error> {
        let first_error = self.first_error.as_ref()?;
        let set_count = self.writer.set_count();
        if self.writer.failure_count() != set_count {
            return None;
        }
        let message = format!("every set fails ({set_count} tried): {first_error}");
        Some(Error::new(ErrorKind::Model, message))
    }

    /// Starts a worker, and writes its sets until it ends.
    fn follow_worker(&mut self) -> Result<WorkerEnd> {
        let stall_limit = self.args.stall_limit()?;
        let grace_period = match self.args.draw {
            Some(_) => GRACE_PERIOD_WHEN_DRAWING,
            None => GRACE_PERIOD,
        };
        let mut worker = WorkerProcess::start(&self.orders, grace_period)?;

        // How long the worker may be silent depends on what it has last said.
        let mut limit = None;
        let mut lone_set = None;
        loop {
            let status = match worker.next_message(limit) {
                WorkerMessage::Status(status) => status,
                WorkerMessage::Set(entry) => {
                    // After a lone set it waits for its inputs, which is no stall.
                    if lone_set.take().is_some() {
                        limit = None;
                    }
                    self.receive_set(entry)?;
                    continue;
                }
            };
            log::debug!("the worker reports {status:?}");

            match status {
                WorkerStatus::Drawing(files) => worker.hidden_files = files,
                WorkerStatus::Opened(repeatability) => {
                    self.is_repeatable = repeatability == Repeatability::Repeatable;
                    self.writer.set_repeatability(repeatability)?;
                    limit = stall_limit.map(|limit| limit.max(MIN_LOADING_LIMIT));
                }
                WorkerStatus::Loaded(folder) => {
                    self.writer.lay_out(&folder)?;
                    limit = None;
                }
                WorkerStatus::Alone(number) => {
                    lone_set = Some(number);
                    limit = stall_limit;
                }
                // A pipe or a live input may keep a worker waiting for any time.
                WorkerStatus::Overlapping(sets_per_run) => {
                    let for_a_run = stall_limit.map(|it| it.saturating_mul(sets_per_run as u32));
                    limit = for_a_run.filter(|_| self.is_repeatable);
                }
                WorkerStatus::Ended(summary) => {
                    if summary.is_complete {
                        self.write_suspects()?;
                    }
                    return Ok(WorkerEnd::Finished(summary));
                }
                WorkerStatus::Failed(failure) if failure.kind == FailureKind::Fault => {
                    return Ok(WorkerEnd::Lost {
                        reason: failure.message,
                        set: lone_set,
                    });
                }
                WorkerStatus::Failed(failure) => return Err(failure.into()),
            }
        }
    }

    /// Makes the orders for the next worker, or fails if there is to be none.
    fn prepare_restart(&mut self, reason: String, lone_set: Option<u64>) -> Result<()> {
        // A new worker could not read these inputs again, go on with a drawn video, or know what
        // was to be fed back.
        let has_state = self.args.model.feeding.has_state();
        if !self.is_repeatable || self.args.draw.is_some() || has_state {
            return Err(Error::new(ErrorKind::DeviceFault, reason));
        }
        self.sets_owed += SETS_PER_LOST_WORKER;
        if self.sets_owed > MAX_LOST_WORKERS * SETS_PER_LOST_WORKER {
            let message = format!(
                "faults keep coming, the last being: {reason}; check the device and its driver"
            );
            return Err(Error::new(ErrorKind::DeviceFault, message));
        }

        match lone_set {
            Some(number) => {
                log::debug!("the worker was lost over set {number} alone, so the next skips it");
                self.orders.failed_sets.insert(number, reason);
            }
            None => log::warn!("{reason}; starting another worker"),
        }
        self.orders.is_restart = true;
        self.restart_count += 1;
        Ok(())
    }

    fn receive_set(&mut self, entry: SetEntry) -> Result<()> {
        self.orders.after = Some(SetStamp::new(entry.number, entry.time));
        if self.orders.failed_sets.remove(&entry.number).is_some() {
            self.suspects.push(entry);
            return Ok(());
        }
        self.sets_owed = self.sets_owed.saturating_sub(1);
        self.write_suspects()?;
        self.write(&entry)
    }

    fn write_suspects(&mut self) -> Result<()> {
        for entry in std::mem::take(&mut self.suspects) {
            self.write(&entry)?;
        }
        Ok(())
    }

    fn write(&mut self, entry: &SetEntry) -> Result<()> {
        if let Some(error) = &entry.error {
            self.report_failure(entry.number, error);
        }
        self.writer.write(entry)?;

        if self.gives_up_early
            && self.writer.set_count() == MAX_FAILURES_AT_START
            && let Some(error) = self.every_set_fails()
        {
            return Err(error);
        }
        Ok(())
    }

    /// Warns of a set that has failed and is about to be written.
    fn report_failure(&mut self, number: u64, error: &str) {
        // While no set has succeeded, one warning is enough: the cause is likely the same.
        let earlier_failures = self.writer.failure_count();
        let any_succeeded = earlier_failures < self.writer.set_count();
        if self.first_error.is_none() || (any_succeeded && earlier_failures < MAX_WARNINGS) {
            log::warn!("set {number} failed: {error}");
        }
        self.first_error.get_or_insert_with(|| error.to_owned());
    }
}
