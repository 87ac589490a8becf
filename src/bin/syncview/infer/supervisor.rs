//! The process that owns the output, and outlives its workers' faults.
//!
//! Sets overlap in a worker, so when one is lost it is not known which set did it. The next worker runs its first sets
//! one at a time. If it is lost over one of those too, that set is recorded as failed, and a third goes on past it.

use std::time::Duration;

use syncview::{Error, ErrorKind, Result, Time};

use super::child::Child;
use super::protocol::{Failure, Message, Orders, Report};
use crate::args::Infer;
use crate::job::{Record, Store};

/// If this many sets fail before any succeeds, the fault is not in the sets.
const HOPELESS: u64 = 100;
/// The failed sets that are told of as they happen.
const TOLD: u64 = 3;
/// The most workers that may be lost, less one for every so many sets that succeed.
const MAX_LOST: (u64, u64) = (10, 5);

pub struct Supervisor<'a> {
    args: &'a Infer,
    pub store: Option<Store>,
    /// What there is where nothing is stored.
    tally: Record,
    orders: Orders,
    /// Sets that a worker was lost over. They wait for a later one to succeed, since the device may be at fault instead.
    held: Vec<Message>,
    /// In sets that have to succeed to pay it off.
    debt: u64,
    /// Whether the inputs could be read again.
    repeatable: bool,
    at_once: bool,
    first_error: Option<String>,
    pub restarts: u64,
}

/// What ran the model and the table of inputs, and whether the sets went to the end.
pub type Summary = (String, String, bool);

impl<'a> Supervisor<'a> {
    pub fn new(args: &'a Infer, store: Option<Store>) -> Self {
        let (after, in_files) = (
            store.as_ref().and_then(|it| it.record.last),
            store.as_ref().is_some_and(|it| !it.is_pipe()),
        );
        let orders = Orders {
            supervisor: std::process::id(),
            after,
            in_files,
            ..Orders::default()
        };
        let (tally, at_once) = (Record::new(Default::default(), None), !in_files);
        let (held, debt, repeatable, first_error, restarts) = Default::default();
        Self {
            args,
            store,
            tally,
            orders,
            held,
            debt,
            repeatable,
            at_once,
            first_error,
            restarts,
        }
    }

    pub fn record(&self) -> &Record {
        self.store
            .as_ref()
            .map_or(&self.tally, |store| &store.record)
    }

    /// The error of a run in which every set so far has failed.
    pub fn hopeless(&self) -> Option<Error> {
        let (sets, first) = (self.record().sets, self.first_error.as_ref()?);
        (self.record().failures() == sets).then(|| {
            Error::new(
                ErrorKind::Model,
                format!("every set fails ({sets} tried): {first}"),
            )
        })
    }

    fn keep(&mut self, (report, payloads): Message) -> Result<()> {
        let Report::Set {
            number,
            time,
            error,
            arrays,
        } = report
        else {
            return Ok(());
        };
        let record = self
            .store
            .as_mut()
            .map_or(&mut self.tally, |store| &mut store.record);
        if let Some(error) = error {
            record.note_failed((number, number));
            if self.first_error.is_none() || record.failures() <= TOLD.min(record.sets) {
                log::warn!("set {number} failed: {error}");
            }
            self.first_error.get_or_insert(error);
        }
        match &mut self.store {
            None => self.tally.sets += 1,
            Some(store) => {
                arrays
                    .iter()
                    .zip(&payloads[1..])
                    .try_for_each(|(name, bytes)| store.write_array(name, bytes))?;
                store.write(0, &payloads[0])?;
                store.end_set(number, Time::from_nanos(time), self.at_once)?;
            }
        }
        // A later shard may begin in a bad stretch, which a single run would go through.
        let is_first = self.record().shard.is_none_or(|shard| shard.index == 0);
        self.hopeless()
            .filter(|_| is_first && self.record().sets == HOPELESS)
            .map_or(Ok(()), Err)
    }

    fn release(&mut self) -> Result<()> {
        std::mem::take(&mut self.held)
            .into_iter()
            .try_for_each(|message| self.keep(message))
    }

    /// Follows a worker to its end; or until it is lost, which gives the reason and the one set that it was working on.
    fn follow(&mut self) -> Result<Result<Summary, (String, Option<u64>)>> {
        let grace = Duration::from_millis(if self.args.draw.is_some() {
            30_000
        } else {
            700
        });
        let (mut child, mut alone, mut limit) = (Child::start(&self.orders, grace)?, None, None);
        let (mut overlapping, stall) = (false, self.args.stall_limit()?);
        loop {
            let message = child.next(limit);
            match &message.0 {
                &Report::Opened { repeatable, live } => {
                    (self.repeatable, self.at_once) = (repeatable, self.at_once || live);
                    self.store
                        .iter_mut()
                        .filter(|_| !repeatable)
                        .try_for_each(Store::read_once)?;
                    // A model may take much longer to load than to run.
                    limit = stall.map(|stall| stall.max(Duration::from_secs(300)));
                }
                Report::Loaded => limit = None,
                Report::Alone(set) => (alone, limit) = (Some(*set), stall),
                // A pipe or a live input may keep a worker waiting for any time.
                Report::Overlapping => {
                    (overlapping, limit) = (true, stall.filter(|_| self.repeatable))
                }
                &Report::Set { number, time, .. } => {
                    (self.orders.after, alone, limit) =
                        (Some((number, time)), None, limit.filter(|_| overlapping));
                    if self.orders.failed.remove(&number).is_some() {
                        self.held.push(message);
                        continue;
                    }
                    self.debt = self.debt.saturating_sub(1);
                    self.release().and_then(|()| self.keep(message))?;
                }
                Report::Ended {
                    means,
                    table,
                    whole,
                } => {
                    return if *whole { self.release() } else { Ok(()) }
                        .map(|()| Ok((means.clone(), table.clone(), *whole)));
                }
                Report::Failed(Failure::Fault, reason) => return Ok(Err((reason.clone(), alone))),
                Report::Failed(Failure::Usage, text) => {
                    return Err(Error::new(ErrorKind::Usage, text));
                }
                Report::Failed(Failure::Interrupted, text) => {
                    return Err(Error::new(ErrorKind::Interrupted, text));
                }
                Report::Failed(Failure::Other, text) => {
                    return Err(Error::new(ErrorKind::Model, text));
                }
            }
        }
    }

    /// An error of kind [`ErrorKind::DeviceFault`] leaves the sets so far sound.
    pub fn run(&mut self) -> Result<Summary> {
        loop {
            let (reason, alone) = match self.follow()? {
                Ok(summary) => return Ok(summary),
                Err(loss) => loss,
            };
            self.debt += MAX_LOST.1;
            if !self.repeatable || self.args.draw.is_some() {
                return Err(Error::new(ErrorKind::DeviceFault, reason));
            } else if self.debt > MAX_LOST.0 * MAX_LOST.1 {
                let cure = "check the device and its driver";
                return Err(Error::new(
                    ErrorKind::DeviceFault,
                    format!("faults keep coming, the last being: {reason}; {cure}"),
                ));
            }
            match alone {
                Some(set) => drop(self.orders.failed.insert(set, reason)),
                None => log::warn!("{reason}; starting another worker"),
            }
            (self.orders.careful, self.restarts) = (true, self.restarts + 1);
        }
    }
}
