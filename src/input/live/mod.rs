//! A live input: one thread takes packets as they come and calls again when they stop, and another decodes them.

mod connection;
mod decoding;

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use connection::{Connection, Unit};
use crossbeam_channel::{Sender, bounded};
use decoding::Setup;

use crate::frame::VideoFrame;
use crate::input::Source;
use crate::input::VideoInfo;
use crate::input::location::Location;
use crate::input::video::network::LOGIN_REFUSED;
use crate::{Error, ErrorKind, Rate, Result, Time};

/// The wait before the first call again, and the longest.
const BACK_OFF: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(4)];
/// The wait after a refused password, since cameras lock out those who keep trying.
const AFTER_REFUSAL: Duration = Duration::from_secs(60);
/// The packets that may wait to be decoded.
const QUEUE: usize = 256;

/// What a live input tells its session.
pub(crate) enum LiveEvent {
    /// Before the first frame of each connection: what it is, its stated rate, and whether it may have capture times.
    Connected(Box<VideoInfo>, Option<Rate>, bool),
    Frame {
        frame: VideoFrame,
        stamp: Time,
        arrival: Instant,
        capture: Option<Time>,
    },
    /// Why there are no frames, and whether calling again soon may help.
    Lost(String, bool),
    /// It has an end, and is better read as a file. Nothing follows if the answer to this is true.
    IsFile,
    /// No connection can ever work.
    Failed(Error),
    Ended,
}

enum Message {
    Opened(Box<Setup>),
    Unit(Unit),
    /// After the connection's last unit.
    LiveEvent(LiveEvent),
}

/// How sure it is that an input is live.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Liveness {
    Never,
    /// A pipe, which may carry a file or a camera.
    IfOthersAre,
    /// A web address, which has to be opened to tell.
    Maybe,
    Always,
}

pub(crate) fn liveness(source: &Source) -> Liveness {
    match Location::of(source) {
        Ok(Location::Url("http" | "https")) => Liveness::Maybe,
        Ok(Location::Url(_) | Location::Camera) => Liveness::Always,
        Ok(Location::Stdin | Location::Stream) => Liveness::IfOthersAre,
        _ => Liveness::Never,
    }
}

/// Starts both threads. They end soon after the source is stopped. `tell` answers [`LiveEvent::IsFile`].
pub(crate) fn spawn(
    number: usize,
    source: Source,
    threads: usize,
    tell: impl Fn(LiveEvent) -> bool + Clone + Send + 'static,
) -> Result<()> {
    let ((messages, received), choices) = (bounded(QUEUE), source.hwaccel.choices()?);
    let start = |name: &str, work: Box<dyn FnOnce() + Send>| {
        let thread = std::thread::Builder::new()
            .name(format!("{name} {number}"))
            .spawn(work);
        thread
            .map(drop)
            .map_err(|error| source.error(format!("no thread could be started for it: {error}")))
    };
    let (decoded, told, received_from) = (source.clone(), tell.clone(), source.clone());
    start(
        "decode",
        Box::new(move || decoding::serve(&decoded, choices, threads, &received, &told)),
    )?;
    start(
        "receive",
        Box::new(move || receive(&received_from, &messages, &tell).unwrap_or(())),
    )
}

/// Calls the source again and again, until it is stopped or the decoder has gone.
fn receive(
    source: &Source,
    messages: &Sender<Message>,
    tell: &dyn Fn(LiveEvent) -> bool,
) -> Option<()> {
    let (mut wait, mut has_run) = (BACK_OFF[0], false);
    let is_pipe = liveness(source) == Liveness::IfOthersAre;
    loop {
        let began = Instant::now();
        let cause = match Connection::open(source) {
            // A live playlist that has been closed is a file from then on.
            Ok(connection) if connection.is_file() && has_run => {
                return messages.send(Message::LiveEvent(LiveEvent::Ended)).ok();
            }
            Ok(connection) if connection.is_file() && tell(LiveEvent::IsFile) => return None,
            Ok(mut connection) => {
                messages
                    .send(Message::Opened(Box::new(connection.setup())))
                    .ok()?;
                has_run = true;
                loop {
                    match connection.next() {
                        Ok(unit) => messages.send(Message::Unit(unit)).ok()?,
                        Err(_) if is_pipe => {
                            return messages.send(Message::LiveEvent(LiveEvent::Ended)).ok();
                        }
                        Err(cause) => break cause,
                    }
                }
            }
            Err(error) if is_pipe || error.kind() == ErrorKind::Usage => {
                return messages
                    .send(Message::LiveEvent(LiveEvent::Failed(error)))
                    .ok();
            }
            Err(error) => source.cause_of(&error),
        };
        if source.stop.load(Ordering::Relaxed) {
            return None;
        }
        let may_pass = cause != LOGIN_REFUSED;
        messages
            .send(Message::LiveEvent(LiveEvent::Lost(cause, may_pass)))
            .ok()?;
        // An attempt that took its time has done the waiting already.
        wait = if began.elapsed() > BACK_OFF[1] {
            BACK_OFF[0]
        } else {
            (2 * wait).min(BACK_OFF[1])
        };
        sleep_until(
            Instant::now() + if may_pass { wait } else { AFTER_REFUSAL },
            source,
        )?;
    }
}

/// `None` if the source is stopped first.
fn sleep_until(time: Instant, source: &Source) -> Option<()> {
    while !source.stop.load(Ordering::Relaxed) {
        let Some(rest) = time.checked_duration_since(Instant::now()) else {
            return Some(());
        };
        std::thread::sleep(rest.min(Duration::from_millis(50)));
    }
    None
}
