//! The thread that measures the curve, from the inputs opened a second time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use syncview::compare::{Comparison, Slip};
use syncview::sync::{Cadence, Rules};
use syncview::{Align, Error, Hwaccel, Result, SessionBuilder, Time};

use super::CurvePoint;
use crate::args::Inputs;
use crate::viewer::{EventSender, ViewerEvent, spawn};

/// Measuring waits for this long after the last request, since nudges come in bursts.
const SETTLING_TIME: Duration = Duration::from_millis(200);
/// Points are handed over no more often than this, since that redraws the window.
const UPDATE_INTERVAL: Duration = Duration::from_millis(250);

/// Where the viewer has an input on its timeline.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PlacedInput {
    pub number: usize,
    /// The time of its first frame.
    pub start: Time,
    pub drift_ppm: f64,
}

/// All that a curve depends on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CurveSubject {
    /// The reference, and the input that is measured against it.
    pub pair: [PlacedInput; 2],
    /// The viewer's own, so that the pairs are those which it shows.
    pub rules: Rules,
}

impl CurveSubject {
    /// Which of the pair makes the viewer's sets, if one does.
    pub fn leader(&self) -> Option<usize> {
        match self.rules.cadence {
            Cadence::Lead { input, .. } => self.pair.iter().position(|it| it.number == input),
            _ => None,
        }
    }

    /// A session of the pair alone, with these offsets.
    fn session(&self, inputs: &Inputs, offsets: [Time; 2]) -> Result<SessionBuilder> {
        let all = inputs.list()?;
        let mut pair = Vec::new();
        for (placed, offset) in self.pair.iter().zip(offsets) {
            let input = all[placed.number].clone();
            pair.push(input.offset(offset).drift(placed.drift_ppm));
        }

        let rules = self.rules;
        let mut builder = inputs.builder(pair).align(Align::Start);
        builder = builder.matching(rules.matching).start(rules.start);
        if rules.end != Time::MAX {
            builder = builder.duration((rules.end - rules.start).max(Time::ZERO));
        }
        if let Some(tolerance) = rules.tolerance {
            builder = builder.tolerance(tolerance);
        }
        Ok(match (rules.cadence, self.leader()) {
            (Cadence::Rate(rate), _) => builder.fps(rate),
            (Cadence::Unique { .. }, _) => builder.unique(),
            (_, Some(leader)) => builder.lead(leader),
            (_, None) => builder.lead_fastest(),
        })
    }
}

/// What the thread has found since it last reported.
pub enum CurveUpdate {
    Points(Vec<CurvePoint>),
    /// The last points, and the slips or what went wrong.
    End(Vec<CurvePoint>, Result<Vec<Slip>>),
}

struct CurveRequest {
    ticket: u64,
    subject: CurveSubject,
    inputs: Inputs,
    interrupt: Arc<AtomicBool>,
}

/// Measures one curve at a time. Its thread sleeps until one is asked for.
pub struct CurveMeter {
    requests: Sender<CurveRequest>,
    thread: JoinHandle<()>,
    /// Goes up with each change of mind, so that a late answer about an earlier curve is ignored.
    ticket: u64,
    /// Ends the latest request.
    interrupt: Arc<AtomicBool>,
    has_used_hardware: bool,
}

impl CurveMeter {
    pub fn new(events: EventSender) -> Result<Self> {
        let (requests, receiver) = unbounded();
        Ok(Self {
            requests,
            thread: spawn("curve", move || serve(&receiver, &events))?,
            ticket: 0,
            interrupt: Arc::default(),
            has_used_hardware: false,
        })
    }

    pub fn ticket(&self) -> u64 {
        self.ticket
    }

    /// Answered by [`ViewerEvent::Curve`] with the present ticket, until it ends or is stopped.
    pub fn start(&mut self, subject: CurveSubject, inputs: Inputs) {
        self.stop();
        self.interrupt = Arc::default();
        self.has_used_hardware |= inputs.hwaccel != Hwaccel::None;
        // This cannot fail, since the thread only ends after `self` has been dropped.
        let _ = self.requests.send(CurveRequest {
            ticket: self.ticket,
            subject,
            inputs,
            interrupt: self.interrupt.clone(),
        });
    }

    pub fn stop(&mut self) {
        self.ticket += 1;
        self.interrupt.store(true, Ordering::Relaxed);
    }

    pub fn close(mut self) {
        self.stop();
        drop(self.requests);
        // A driver can crash if the program ends while it decodes. Nothing else is waited for.
        if self.has_used_hardware {
            // A thread that panicked has already printed why.
            let _ = self.thread.join();
        }
    }
}

fn serve(requests: &Receiver<CurveRequest>, events: &EventSender) {
    crate::viewer::give_way_to_playing();
    while let Ok(mut request) = requests.recv() {
        while let Ok(later) = requests.recv_timeout(SETTLING_TIME) {
            request = later;
        }
        if !request.interrupt.load(Ordering::Relaxed) {
            let ticket = request.ticket;
            request.measure(|update| events.send(ViewerEvent::Curve { ticket, update }));
        }
    }
}

impl CurveRequest {
    fn measure(&self, report: impl Fn(CurveUpdate)) {
        log::debug!("measuring the curve of {:?}", self.subject);
        let mut points = Vec::new();
        let outcome = self.open().and_then(|mut comparison| {
            let mut reported_at = Instant::now();
            comparison.run(|_, pairs| {
                points.extend(pairs.iter().map(CurvePoint::of));
                if reported_at.elapsed() >= UPDATE_INTERVAL {
                    reported_at = Instant::now();
                    report(CurveUpdate::Points(std::mem::take(&mut points)));
                }
                Ok(())
            })
        });

        log::debug!("the curve has ended");
        let slips = outcome.map(|scores| scores.into_iter().flat_map(|it| it.slips).collect());
        let slips = slips.map_err(|error| self.renumbered(error));
        report(CurveUpdate::End(points, slips));
    }

    /// Opens the pair on the viewer's own timeline.
    fn open(&self) -> Result<Comparison> {
        let open_with = |offsets| {
            let session = self.subject.session(&self.inputs, offsets)?;
            Comparison::builder(session.interrupt(self.interrupt.clone())).open()
        };
        let starts = self.subject.pair.map(|placed| placed.start);
        let comparison = open_with(starts)?;

        // Streams of one recording keep their distance, which the starts include already.
        let excess = [0, 1].map(|input| comparison.session().start_of(input) - starts[input]);
        if excess == [Time::ZERO; 2] {
            return Ok(comparison);
        }
        log::debug!("the pair is opened again, since it begins {excess:?} too late");
        drop(comparison);
        open_with([0, 1].map(|input| starts[input] - excess[input]))
    }

    /// An error about one of the pair, with the number that the user knows that input by.
    fn renumbered(&self, error: Error) -> Error {
        match error.input().and_then(|it| self.subject.pair.get(it)) {
            Some(placed) => error.with_input(placed.number),
            None => error,
        }
    }
}
