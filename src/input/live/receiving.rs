//! The thread that connects to a live input again and again, and passes its packets on.

use std::time::{Duration, Instant};

use crossbeam_channel::Sender;

use super::connection::Connection;
use super::{DecoderMessage, LiveEvent, Liveness, ReportEvent, liveness, sleep_until};
use crate::ffmpeg::AvError;
use crate::input::Source;
use crate::input::video::network::{self, Outlook};
use crate::{Error, ErrorKind};

/// The wait before connecting again doubles with each quick failure, between these two.
const MIN_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(4);
/// The wait after a refused password, since cameras lock out those who keep trying.
const LOGIN_RETRY_DELAY: Duration = Duration::from_secs(60);

/// How one try at a connection has ended.
enum ConnectionEnd {
    /// It failed or broke off, and another may work.
    Lost(Error),
    /// There will be no other, for the reason that this event gives.
    Final(LiveEvent),
    /// Nobody wants its packets any more.
    Unwanted,
}

struct LiveReceiver<'a> {
    source: &'a Source,
    messages: &'a Sender<DecoderMessage>,
    report: ReportEvent<'a>,
    /// A pipe cannot be opened a second time.
    is_pipe: bool,
    has_connected: bool,
}

/// Runs until the source is stopped or has ended, or the decoding thread has gone.
pub(super) fn run(source: &Source, messages: &Sender<DecoderMessage>, report: ReportEvent<'_>) {
    let mut receiver = LiveReceiver {
        source,
        messages,
        report,
        is_pipe: liveness(source) == Liveness::IfOthersAre,
        has_connected: false,
    };
    let mut back_off = MIN_RETRY_DELAY;
    loop {
        let began = Instant::now();
        let error = match receiver.receive_one_connection() {
            ConnectionEnd::Lost(error) => error,
            ConnectionEnd::Final(event) => {
                receiver.send(DecoderMessage::Closed(event));
                return;
            }
            ConnectionEnd::Unwanted => return,
        };
        if source.is_stopped() {
            return;
        }

        let outlook = network::outlook(&error, liveness(source) == Liveness::Maybe);
        let event = LiveEvent::Lost { error, outlook };
        if !receiver.send(DecoderMessage::Closed(event)) {
            return;
        }

        // A try that took its time has done the waiting already.
        back_off = if began.elapsed() > MAX_RETRY_DELAY {
            MIN_RETRY_DELAY
        } else {
            (2 * back_off).min(MAX_RETRY_DELAY)
        };
        let delay = if outlook == Outlook::LoginRefused {
            LOGIN_RETRY_DELAY
        } else {
            back_off
        };
        log::debug!("{}: connecting again in {delay:?}", source.name());
        if sleep_until(Instant::now() + delay, source).is_err() {
            return;
        }
    }
}

impl LiveReceiver<'_> {
    /// Returns false if the decoding thread has gone.
    fn send(&self, message: DecoderMessage) -> bool {
        self.messages.send(message).is_ok()
    }

    /// Connects, and passes packets on for as long as they come.
    fn receive_one_connection(&mut self) -> ConnectionEnd {
        let name = self.source.name();
        log::debug!("{name}: connecting");
        let mut connection = match Connection::open(self.source) {
            Ok(connection) => connection,
            Err(error) if self.is_pipe || error.kind() == ErrorKind::Usage => {
                return ConnectionEnd::Final(LiveEvent::Failed(error));
            }
            Err(error) => return ConnectionEnd::Lost(error),
        };

        if connection.is_file() {
            // A live playlist that has been closed is a file from then on.
            if self.has_connected {
                log::debug!("{name}: it has an end now, so the live stream is over");
                return ConnectionEnd::Final(LiveEvent::Ended);
            }
            let is_read_as_file = (self.report)(LiveEvent::IsFile);
            if is_read_as_file {
                log::debug!("{name}: it has an end, so it is read as a file");
                return ConnectionEnd::Unwanted;
            }
        }

        self.has_connected = true;
        (self.report)(LiveEvent::IsLive);
        let mut message = DecoderMessage::Opened(Box::new(connection.describe()));
        while self.send(message) {
            message = match connection.next() {
                Ok(packet) => DecoderMessage::Packet(packet),
                Err(_) if self.is_pipe => return ConnectionEnd::Final(LiveEvent::Ended),
                Err(AvError::Eof) if self.is_finished(&connection) => {
                    log::debug!("{name}: it has been read to its end");
                    return ConnectionEnd::Final(LiveEvent::Ended);
                }
                Err(error) => return ConnectionEnd::Lost(connection.error(error)),
            };
        }
        ConnectionEnd::Unwanted
    }

    /// Whether a connection has no more packets because the stream is over.
    fn is_finished(&self, connection: &Connection) -> bool {
        // FFmpeg gives the same end for a playlist that was closed and for one that it has failed
        // to fetch again. Only the first opens as a file.
        let has_been_closed = || Connection::open(self.source).is_ok_and(|anew| anew.is_file());
        connection.is_file() || (connection.is_playlist() && has_been_closed())
    }
}
