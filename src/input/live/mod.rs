//! Live inputs: cameras and network streams.
//!
//! Each has two threads. One takes packets as they come and connects again when they stop, so that
//! arrival times do not depend on how long decoding takes. The other decodes them.

mod connection;
mod decoder;
mod decoding;
mod receiving;
mod rtp;

use std::time::{Duration, Instant};

use connection::{ReceivedPacket, StreamDescription};

use crate::frame::VideoFrame;
use crate::input::location::Location;
use crate::input::thread_watch::ThreadToken;
pub(crate) use crate::input::video::network::Outlook;
use crate::input::{Source, VideoInfo};
use crate::{Error, Rate, Result, Time};

/// How many packets may wait to be decoded.
const MAX_QUEUED_PACKETS: usize = 256;
/// How often a sleeping thread looks at whether its source has been stopped.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// What a live input reports to its session.
pub(crate) enum LiveEvent {
    /// Comes before the first frame of each connection.
    Connected {
        video: Box<VideoInfo>,
        sound_track: Option<usize>,
        stated_rate: Option<Rate>,
        may_have_capture_times: bool,
    },
    Frame {
        frame: VideoFrame,
        /// Its time on the stream's own clock.
        stamp: Time,
        arrival: Instant,
        /// When it was taken, since 1970, if the camera says.
        capture: Option<Time>,
    },
    /// A connection has broken off, or could not be made.
    Lost {
        error: Error,
        outlook: Outlook,
    },
    /// It has been opened, and is no file.
    IsLive,
    /// It has an end, and is better read as a file. Nothing follows if the answer to this is true.
    IsFile,
    /// No connection can ever work.
    Failed(Error),
    Ended,
}

/// Passes an event to the session. Only the answer to [`LiveEvent::IsFile`] matters.
type ReportEvent<'a> = &'a dyn Fn(LiveEvent) -> bool;

/// What the receiving thread sends to the decoding thread.
enum DecoderMessage {
    Opened(Box<StreamDescription>),
    Packet(ReceivedPacket),
    /// There is no connection. The event is reported after the frames that are still being decoded.
    Closed(LiveEvent),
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
        Ok(location) if location.is_web() => Liveness::Maybe,
        Ok(Location::Url(_) | Location::Camera) => Liveness::Always,
        Ok(Location::Stdin | Location::Stream) => Liveness::IfOthersAre,
        // An error is reported when the input is opened as a file.
        Ok(Location::File { .. } | Location::Sequence { .. }) | Err(_) => Liveness::Never,
    }
}

/// Starts both threads of the input with this number. They end soon after the source is stopped.
///
/// `report` is given each event, and answers [`LiveEvent::IsFile`].
pub(crate) fn spawn(
    number: usize,
    source: Source,
    threads: usize,
    token: ThreadToken,
    report: impl Fn(LiveEvent) -> bool + Clone + Send + 'static,
) -> Result<()> {
    let choices = source.decoder_choices()?;
    let (sender, receiver) = crossbeam_channel::bounded(MAX_QUEUED_PACKETS);

    let report_decoded = report.clone();
    start_thread(
        format!("decode {number}"),
        &source,
        token.clone(),
        move |source| {
            decoding::run(source, choices, threads, &receiver, &report_decoded);
        },
    )?;
    start_thread(format!("receive {number}"), &source, token, move |source| {
        receiving::run(source, &sender, &report);
    })
}

fn start_thread(
    name: String,
    source: &Source,
    token: ThreadToken,
    work: impl FnOnce(&Source) + Send + 'static,
) -> Result<()> {
    let own_source = source.clone();
    std::thread::Builder::new()
        .name(name)
        .spawn(move || token.hold_during(|| work(&own_source)))
        .map_err(|error| source.error_from("no thread could be started for it", error))?;
    Ok(())
}

/// Fails as interrupted if the source is stopped first.
fn sleep_until(time: Instant, source: &Source) -> Result<()> {
    while !source.is_stopped() {
        let Some(remaining) = time.checked_duration_since(Instant::now()) else {
            return Ok(());
        };
        std::thread::sleep(remaining.min(STOP_CHECK_INTERVAL));
    }
    Err(Error::interrupted())
}
