//! The thread that owns the session, so that the window never waits for a decoder.

use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded, select_biased, unbounded};
use syncview::sync::Cadence;
use syncview::{ClockMap, Error, Frame, FrameSet, Hwaccel, Result, Session, Time};

use super::player::{NextSet, SeekableSets, SetFeed, SetQuery};
use super::{EventSender, ViewerEvent};
use crate::args::Show;
use crate::infer::Detector;

/// Fast playing takes several sets for each picture drawn, so sets are made ahead. But each one
/// holds a frame of every input, so there are fewer of them where there are many inputs.
const FRAMES_AHEAD: usize = 32;
const MIN_SETS_AHEAD: usize = 2;
const MAX_SETS_AHEAD: usize = 8;

/// A thread that takes this long to end is stuck on an input that has stalled.
const MAX_WAIT_FOR_END: Duration = Duration::from_secs(3);

/// When this is dropped, it waits for the thread to end.
///
/// A GPU's driver can crash if the program exits while a decoder or a model is still closing.
struct WaitForEnd(Receiver<()>);

impl Drop for WaitForEnd {
    fn drop(&mut self) {
        // Whether the thread has ended or is stuck, there is nothing more to do.
        let _ = self.0.recv_timeout(MAX_WAIT_FOR_END);
    }
}

/// Asks for one set and all that follow it.
struct FeedRequest {
    number: u64,
    target: SetQuery,
    clocks: Vec<ClockMap>,
}

struct FeedReply {
    /// The number of the request that this answers.
    request: u64,
    /// `None` at the end.
    set: Result<Option<FrameSet>>,
}

/// The window's end of the thread. The thread ends when this is dropped.
pub struct SessionFeed {
    requests: Sender<FeedRequest>,
    replies: Receiver<FeedReply>,
    latest_request: u64,
    /// Each input's offset and drift, which take effect with the next request.
    pub clocks: Vec<ClockMap>,
    /// Why the sets came to an early end.
    pub failure: Option<Error>,
    /// Declared last, since it is closing the channels that ends the thread.
    _wait_for_end: Option<WaitForEnd>,
}

impl SessionFeed {
    pub fn new(session: Session, args: &Show, events: EventSender) -> Result<Self> {
        let detector = match &args.detector {
            Some(model) => Some(Detector::open(model, &session)?),
            None => None,
        };

        let input_count = session.inputs().len();
        let sets_ahead = if detector.is_some() {
            // A seek throws away the sets made ahead, and each of them has cost a run of the model.
            1
        } else {
            (FRAMES_AHEAD / input_count).clamp(MIN_SETS_AHEAD, MAX_SETS_AHEAD)
        };
        log::debug!("making up to {sets_ahead} sets ahead of the window");

        let may_use_gpu = detector.is_some() || args.timeline.inputs.hwaccel != Hwaccel::None;
        let clocks = (0..input_count).map(|input| session.clock(input)).collect();
        let (request_sender, request_receiver) = unbounded();
        let (reply_sender, reply_receiver) = bounded(sets_ahead);
        let thread = FeedThread {
            sets: SessionSets {
                start: session.rules().start,
                session,
            },
            detector,
            requests: request_receiver,
            replies: reply_sender,
            events,
        };
        let (end_sender, end_receiver) = bounded(0);
        super::spawn("feeder", move || {
            thread.run();
            drop(end_sender);
        })?;

        Ok(Self {
            requests: request_sender,
            replies: reply_receiver,
            latest_request: 0,
            clocks,
            failure: None,
            _wait_for_end: may_use_gpu.then(|| WaitForEnd(end_receiver)),
        })
    }
}

impl SetFeed<Frame> for SessionFeed {
    fn request(&mut self, target: SetQuery) {
        self.latest_request += 1;
        // This cannot fail, since the thread only ends after the feed has been dropped.
        let _ = self.requests.send(FeedRequest {
            number: self.latest_request,
            target,
            clocks: self.clocks.clone(),
        });
    }

    fn take(&mut self) -> NextSet<Frame> {
        for reply in self.replies.try_iter() {
            // Sets that were made ahead before the latest seek are of no use.
            if reply.request != self.latest_request {
                continue;
            }
            return match reply.set {
                Ok(Some(set)) => NextSet::Ready(set),
                Ok(None) => NextSet::End,
                Err(error) => {
                    self.failure = Some(error);
                    NextSet::End
                }
            };
        }
        NextSet::Pending
    }
}

struct SessionSets {
    session: Session,
    /// The start that the session was opened with. Its own moves with every seek.
    start: Time,
}

impl SeekableSets<Frame> for SessionSets {
    fn cadence(&self) -> Cadence {
        self.session.rules().cadence
    }

    fn start(&self) -> Time {
        self.start
    }

    fn seek(&mut self, time: Time) -> Result<()> {
        self.session.seek(time)
    }

    fn next_set(&mut self) -> Result<Option<FrameSet>> {
        self.session.next().transpose()
    }
}

struct FeedThread {
    sets: SessionSets,
    detector: Option<Detector>,
    requests: Receiver<FeedRequest>,
    replies: Sender<FeedReply>,
    events: EventSender,
}

impl FeedThread {
    fn run(mut self) {
        let mut next_request = self.requests.recv().ok();
        while let Some(request) = next_request {
            next_request = self.serve(request);
        }
    }

    /// Sends sets until there is another request, and returns that. Returns `None` once the feed
    /// has been dropped.
    fn serve(&mut self, request: FeedRequest) -> Option<FeedRequest> {
        for (input, clock) in request.clocks.into_iter().enumerate() {
            self.sets.session.set_clock(input, clock);
        }

        let mut next = if self.sets.session.is_live() {
            log::debug!("live inputs cannot seek, so playing goes on from their next set");
            self.sets.next_set()
        } else {
            log::debug!("seeking to {:?}", request.target);
            request.target.find(&mut self.sets)
        };

        loop {
            let reply = FeedReply {
                request: request.number,
                set: self.with_detections(next),
            };
            let is_last = !matches!(reply.set, Ok(Some(_)));

            // The queue stays full while the viewer is paused, and a seek must get through then.
            select_biased! {
                recv(self.requests) -> newer => return newer.ok(),
                send(self.replies, reply) -> _ => self.events.send(ViewerEvent::SetReady),
            }
            if is_last {
                return self.requests.recv().ok();
            }
            next = self.sets.next_set();
        }
    }

    fn with_detections(&mut self, next: Result<Option<FrameSet>>) -> Result<Option<FrameSet>> {
        let mut next = next?;
        if let Some(set) = &mut next
            && let Some(detector) = &mut self.detector
        {
            detector.mark(set)?;
        }
        Ok(next)
    }
}
