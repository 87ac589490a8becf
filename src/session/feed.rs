//! A video's thread, and the session's end of its channels.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, select_biased, unbounded};

use crate::input::deadline::Deadline;
use crate::input::placement::Placement;
use crate::input::{DamageCount, Decoded, Index, InputInfo, Reader, Source};
use crate::{Rate, Result};

/// The decoded frames that may wait for the synchronizer, for each input.
const QUEUE: usize = 3;
/// How often a wait looks at the interrupt flag.
const TICK: Duration = Duration::from_millis(10);
/// An input that delivers nothing for this long is named in a warning.
const STALL: Duration = Duration::from_secs(5);

pub(super) enum Event {
    /// With the number of frames before it that were passed over because no set can take them.
    Frame(Decoded, u64),
    /// The stamp at which the last frame stops showing.
    End(i64),
}

/// The times of the sets, where they are known ahead.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub rate: Rate,
    pub placement: Placement,
}

impl Schedule {
    /// Where the first set at or after a frame is. Of the frames from that one to there, only the last can be taken.
    fn next_set(&self, stamp: i64) -> i64 {
        self.placement.stamp_at(
            self.rate
                .time_of(self.rate.first_from(self.placement.place(stamp))),
        )
    }
}

/// Each seek opens a new epoch, which tells what was decoded for it from what was queued before.
struct Seek {
    epoch: u64,
    stamp: i64,
    schedule: Option<Schedule>,
}

struct Opened {
    info: InputInfo,
    placement: Placement,
    index: Option<Index>,
    damage: DamageCount,
}

/// A thread that is opening its input.
pub(super) struct Worker {
    number: usize,
    source: Source,
    opened: Receiver<Result<Opened>>,
    seeks: Sender<Seek>,
    events: Receiver<(u64, Result<Event>)>,
}

impl Worker {
    pub fn spawn(number: usize, source: Source, threads: usize, cache: usize) -> Result<Self> {
        let ((report, opened), (seeks, orders), (output, events)) =
            (bounded(1), unbounded(), bounded(QUEUE));
        let input = source.clone();
        let work = move || match Reader::open(&input, threads, cache) {
            Ok((reader, info)) => {
                let (placement, index, damage) = (
                    Placement::new(reader.clock()),
                    reader.index.clone(),
                    reader.damage(),
                );
                if report
                    .send(Ok(Opened {
                        info,
                        placement,
                        index,
                        damage,
                    }))
                    .is_ok()
                {
                    serve(reader, &orders, &output);
                }
            }
            Err(error) => drop(report.send(Err(error))),
        };
        let thread = std::thread::Builder::new().name(format!("decode {number}"));
        thread
            .spawn(work)
            .map_err(|error| source.error(format!("no thread could be started for it: {error}")))?;
        Ok(Self {
            number,
            source,
            opened,
            seeks,
            events,
        })
    }

    pub fn opened(self, interrupt: &AtomicBool) -> Result<(Feed, InputInfo, Placement)> {
        let Opened {
            info,
            placement,
            index,
            damage,
        } = self.wait(&self.opened, Deadline::never(interrupt))??;
        Ok((
            Feed {
                worker: self,
                index,
                damage,
                epoch: 0,
            },
            info,
            placement,
        ))
    }

    fn wait<T>(&self, channel: &Receiver<T>, deadline: Deadline<'_>) -> Result<T> {
        let mut waited = Duration::ZERO;
        loop {
            deadline.check()?;
            match channel.recv_timeout(TICK) {
                Ok(message) => return Ok(message),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(self.source.error("its decoder stopped unexpectedly"));
                }
                Err(RecvTimeoutError::Timeout) => waited += TICK,
            }
            deadline.check_time()?;
            if waited == STALL {
                let (number, name) = (self.number, crate::error::shown(&self.source.path));
                log::warn!(
                    "input {number} ({name}) has delivered nothing for {} seconds; still waiting",
                    STALL.as_secs()
                );
            }
        }
    }
}

/// Decodes from each seek's target onwards, until the session hangs up.
fn serve(mut reader: Reader, seeks: &Receiver<Seek>, events: &Sender<(u64, Result<Event>)>) {
    let mut next = seeks.recv().ok();
    while let Some(seek) = next.take() {
        let Seek {
            epoch,
            stamp,
            schedule,
        } = seeks.try_iter().last().unwrap_or(seek);
        let (superseded, mut before) = (|| !seeks.is_empty(), None);
        while next.is_none() {
            let moved = match (before, schedule) {
                (None, _) => reader.seek(stamp, superseded).map(|()| false),
                (Some((_, stamp)), Some(schedule)) => {
                    reader.skip_to(schedule.next_set(stamp), superseded)
                }
                (Some(_), None) => Ok(false),
            };
            if superseded() {
                next = seeks.recv().ok();
                break;
            }
            let event = moved.and_then(|skipped| {
                let Some(decoded) = reader.next()? else {
                    return Ok(Event::End(reader.end()));
                };
                let before = before
                    .replace((decoded.number, decoded.stamp))
                    .filter(|_| skipped);
                let passed =
                    before.map_or(0, |(number, _)| decoded.number.saturating_sub(number + 1));
                Ok(Event::Frame(decoded, passed))
            });
            let last = !matches!(event, Ok(Event::Frame(..)));
            // Listening for seeks while the queue is full is what keeps a seek from deadlocking.
            let order = select_biased! {
                recv(seeks) -> seek => seek,
                send(events, (epoch, event)) -> sent => if sent.is_ok() && !last { continue } else { seeks.recv() },
            };
            let Ok(order) = order else { return };
            next = Some(order);
        }
    }
}

/// An open video.
pub(super) struct Feed {
    worker: Worker,
    pub damage: DamageCount,
    pub index: Option<Index>,
    epoch: u64,
}

impl Feed {
    pub fn source(&self) -> &Source {
        &self.worker.source
    }

    pub fn seek(&mut self, stamp: i64, schedule: Option<Schedule>) {
        self.epoch += 1;
        // A thread that has gone is reported by the next `receive`.
        let _ = self.worker.seeks.send(Seek {
            epoch: self.epoch,
            stamp,
            schedule,
        });
    }

    pub fn receive(&self, deadline: Deadline<'_>) -> Result<Event> {
        loop {
            let (epoch, event) = self.worker.wait(&self.worker.events, deadline)?;
            if epoch == self.epoch {
                return event;
            }
        }
    }
}
