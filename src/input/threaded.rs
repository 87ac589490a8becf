//! Runs any input on a thread of its own, a few frames ahead of its caller.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, select_biased, unbounded};

use super::deadline::{Cancel, Deadline, POLL_INTERVAL};
use super::kind::{Details, Kind, OpenOptions, Opened};
use super::reader::{Event, InputReader, SeekTarget};
use super::thread_watch::ThreadToken;
use crate::error::shown;
use crate::{Error, ErrorKind, Result};

/// The frames that may wait for the caller. This is what bounds a session's memory.
const QUEUE_LENGTH: usize = 3;
/// An input that delivers nothing for this long is named in a warning.
const STALL_TIME: Duration = Duration::from_secs(5);

/// Each seek opens a new epoch, which tells what was read for it from what was queued before.
struct Seek {
    epoch: u64,
    target: SeekTarget,
}

struct Reply {
    epoch: u64,
    event: Result<Event>,
}

/// Work is superseded as soon as another seek is waiting.
impl Cancel for Receiver<Seek> {
    fn is_cancelled(&self) -> bool {
        !self.is_empty()
    }
}

/// An input that its thread is opening. Start all inputs before waiting for any, so that they open
/// side by side.
pub(crate) struct Opening {
    details: Receiver<Result<Details>>,
    reader: ThreadedReader,
}

impl Opening {
    /// Starts the thread. `number` and `path` name the input in messages.
    pub fn start(
        kind: Box<dyn Kind>,
        options: OpenOptions,
        number: usize,
        path: &Path,
        token: ThreadToken,
    ) -> Result<Self> {
        let (details_sender, details) = bounded(1);
        let (seeks, seek_receiver) = unbounded();
        let (reply_sender, replies) = bounded(QUEUE_LENGTH);
        let reader = ThreadedReader {
            number,
            path: path.to_owned(),
            seeks,
            replies,
            epoch: 0,
        };

        let work = move || match kind.open(options, Deadline::never(&seek_receiver)) {
            Ok(mut opened) => {
                if details_sender.send(Ok(opened.details)).is_ok() {
                    serve(opened.reader.as_mut(), &seek_receiver, &reply_sender);
                }
            }
            Err(error) => {
                // If the caller has gone, there is nobody to tell.
                let _ = details_sender.send(Err(error));
            }
        };
        let thread = std::thread::Builder::new().name(format!("decode {number}"));
        if let Err(error) = thread.spawn(move || token.hold_during(work)) {
            let cause = format!("no thread could be started for it: {error}");
            return Err(reader.error(&cause).with_source(error));
        }
        Ok(Self { details, reader })
    }

    /// Waits until the input is open. Its thread ends when the reader is dropped.
    pub fn finish(self, deadline: Deadline<'_>) -> Result<Opened> {
        let details = self.reader.receive(&self.details, deadline)??;
        Ok(Opened {
            reader: Box::new(self.reader),
            details,
        })
    }
}

/// The thread's work: reads on from each seek, until the caller hangs up.
fn serve(reader: &mut dyn InputReader, seeks: &Receiver<Seek>, replies: &Sender<Reply>) {
    let mut next_seek = seeks.recv().ok();
    while let Some(seek) = next_seek {
        // Of several seeks that are waiting, only the last matters.
        let seek = seeks.try_iter().last().unwrap_or(seek);
        next_seek = read_until_next_seek(reader, &seek, seeks, replies);
    }
}

/// Returns the seek that ends this one's epoch, or `None` if the caller has hung up.
fn read_until_next_seek(
    reader: &mut dyn InputReader,
    seek: &Seek,
    seeks: &Receiver<Seek>,
    replies: &Sender<Reply>,
) -> Option<Seek> {
    let until_superseded = Deadline::never(seeks);
    let mut event = reader
        .seek(seek.target, until_superseded)
        .and_then(|_| reader.read(0, until_superseded));
    loop {
        let is_last = !matches!(event, Ok(Event::Frame(_)));
        let reply = Reply {
            epoch: seek.epoch,
            event,
        };
        // Listening for seeks while the queue is full is what keeps a seek from deadlocking.
        select_biased! {
            recv(seeks) -> next_seek => return next_seek.ok(),
            send(replies, reply) -> sent => sent.ok()?,
        }
        if is_last {
            return seeks.recv().ok();
        }
        event = reader.read(0, until_superseded);
    }
}

/// The caller's end of an input's thread.
struct ThreadedReader {
    number: usize,
    path: PathBuf,
    seeks: Sender<Seek>,
    replies: Receiver<Reply>,
    epoch: u64,
}

impl ThreadedReader {
    fn error(&self, cause: &str) -> Error {
        Error::new(ErrorKind::Input, cause)
            .with_path(&self.path)
            .with_input(self.number)
    }

    fn receive<T>(&self, channel: &Receiver<T>, deadline: Deadline<'_>) -> Result<T> {
        let mut waited = Duration::ZERO;
        loop {
            deadline.check()?;
            match channel.recv_timeout(POLL_INTERVAL) {
                Ok(message) => return Ok(message),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(self.error("its decoder stopped unexpectedly"));
                }
                Err(RecvTimeoutError::Timeout) => waited += POLL_INTERVAL,
            }
            deadline.check_time()?;
            if waited == STALL_TIME {
                log::warn!(
                    "input {} ({}) has delivered nothing for {} seconds; still waiting",
                    self.number,
                    shown(&self.path),
                    STALL_TIME.as_secs()
                );
            }
        }
    }
}

impl InputReader for ThreadedReader {
    /// Returns at once. If the seek fails, the next read says so.
    fn seek(&mut self, target: SeekTarget, _: Deadline<'_>) -> Result<Option<i64>> {
        self.epoch += 1;
        let seek = Seek {
            epoch: self.epoch,
            target,
        };
        // A thread that has gone is reported by the next read.
        let _ = self.seeks.send(seek);
        Ok(None)
    }

    fn read(&mut self, _held: usize, deadline: Deadline<'_>) -> Result<Event> {
        loop {
            let reply = self.receive(&self.replies, deadline)?;
            if reply.epoch == self.epoch {
                return reply.event;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::AtomicBool;

    use super::*;
    use crate::Input;
    use crate::input::kind::{Access, recognise_all};

    const OPTIONS: OpenOptions = OpenOptions {
        decoder_threads: 1,
        cache_bytes: 0,
        traces: false,
        access: Access::Forwards,
    };

    fn demo_clip() -> Box<dyn Kind> {
        let inputs = [Input::new("media/left.mp4")];
        let mut kinds = recognise_all(&inputs, &Arc::default()).unwrap();
        kinds.remove(0)
    }

    /// Seeks to each of these frames in turn, and gives the numbers of the three read after each.
    fn numbers_after_seeks(mut opened: Opened, targets: &[usize]) -> Vec<u64> {
        let flag = AtomicBool::new(false);
        let deadline = Deadline::never(&flag);
        let index = opened.details.index.unwrap();
        let stamps: Vec<i64> = index.stamps().unwrap().map(Result::unwrap).collect();

        let mut numbers = Vec::new();
        for &frame in targets {
            let target = SeekTarget {
                stamp: stamps[frame],
                schedule: None,
            };
            opened.reader.seek(target, deadline).unwrap();
            for _ in 0..3 {
                match opened.reader.read(0, deadline).unwrap() {
                    Event::Frame(frame) => numbers.push(frame.number),
                    Event::End { .. } => panic!("the clip ended soon after frame {frame}"),
                }
            }
        }
        numbers
    }

    #[test]
    fn a_video_gives_the_same_frames_with_a_thread_and_without() {
        let flag = AtomicBool::new(false);
        let deadline = Deadline::never(&flag);
        let direct = demo_clip().open(OPTIONS, deadline).unwrap();
        let opening = Opening::start(
            demo_clip(),
            OPTIONS,
            0,
            Path::new("left"),
            ThreadToken::UNWATCHED,
        )
        .unwrap();
        let threaded = opening.finish(deadline).unwrap();

        for opened in [direct, threaded] {
            let numbers = numbers_after_seeks(opened, &[0, 40, 7]);
            assert_eq!(numbers, [0, 1, 2, 40, 41, 42, 7, 8, 9]);
        }
    }
}
