//! The thread that owns the session, so that the window never waits for a decoder.

use crossbeam_channel::{Receiver, Sender, bounded, select_biased, unbounded};
use syncview::sync::Cadence;
use syncview::{ClockMap, Error, Frame, FrameSet, Result, Session, Time};

use super::player::{Feed, Sets, Target};
use super::{Event, Waker};
use crate::args::Show;
use crate::infer::Detector;

struct Request {
    epoch: u64,
    target: Target,
    clocks: Vec<ClockMap>,
}

pub struct Feeder {
    requests: Sender<Request>,
    deliveries: Receiver<(u64, Result<Option<FrameSet>>)>,
    epoch: u64,
    /// The offsets and drifts that the next request is answered under.
    pub clocks: Vec<ClockMap>,
    /// Why the sets came to an early end.
    pub failure: Option<Error>,
}

impl Feeder {
    pub fn new(session: Session, args: &Show, waker: Waker) -> Result<Self> {
        let detector = args
            .detector
            .as_ref()
            .map(|model| Detector::open(model, &session))
            .transpose()?;
        let inputs = session.inputs().len();
        // Fast playing takes several sets for each picture drawn, but each one waiting holds a frame of every input.
        let ahead = if detector.is_some() {
            1
        } else {
            (32 / inputs).clamp(2, 8)
        };
        let ((requests, orders), (output, deliveries)) = (unbounded(), bounded(ahead));
        let clocks = (0..inputs).map(|input| session.clock(input)).collect();
        let timeline = Timeline {
            start: session.rules().start,
            session,
            detector,
        };
        super::spawn("feeder", move || serve(timeline, &orders, &output, &waker))?;
        Ok(Self {
            requests,
            deliveries,
            epoch: 0,
            clocks,
            failure: None,
        })
    }
}

impl Feed<Frame> for Feeder {
    fn request(&mut self, target: Target) {
        self.epoch += 1;
        // The thread only ends after this has been dropped.
        let _ = self.requests.send(Request {
            epoch: self.epoch,
            target,
            clocks: self.clocks.clone(),
        });
    }

    fn take(&mut self) -> Option<Option<FrameSet>> {
        let (_, delivery) = self
            .deliveries
            .try_iter()
            .find(|(epoch, _)| *epoch == self.epoch)?;
        Some(delivery.unwrap_or_else(|error| {
            self.failure = Some(error);
            None
        }))
    }
}

struct Timeline {
    session: Session,
    start: Time,
    detector: Option<Detector>,
}

impl Sets<Frame> for Timeline {
    fn cadence(&self) -> Cadence {
        self.session.rules().cadence
    }

    fn start(&self) -> Time {
        self.start
    }

    fn seek(&mut self, time: Time) -> Result<()> {
        self.session.seek(time)
    }

    fn next(&mut self) -> Result<Option<FrameSet>> {
        self.session.next().transpose()
    }
}

fn serve(
    mut timeline: Timeline,
    requests: &Receiver<Request>,
    output: &Sender<(u64, Result<Option<FrameSet>>)>,
    waker: &Waker,
) {
    let mut order = requests.recv();
    while let Ok(Request {
        epoch,
        target,
        clocks,
    }) = order
    {
        clocks
            .into_iter()
            .enumerate()
            .for_each(|(input, clock)| timeline.session.set_clock(input, clock));
        let mut delivery = if timeline.session.is_live() {
            Sets::next(&mut timeline)
        } else {
            target.find(&mut timeline)
        };
        order = loop {
            if let (Ok(Some(set)), Some(detector)) = (&mut delivery, &mut timeline.detector)
                && let Err(error) = detector.mark(set)
            {
                delivery = Err(error);
            }
            let last = !matches!(delivery, Ok(Some(_)));
            select_biased! {
                recv(requests) -> request => break request,
                send(output, (epoch, delivery)) -> _ => waker.send(Event::Wake),
            }
            if last {
                break requests.recv();
            }
            delivery = Sets::next(&mut timeline);
        };
    }
}
