//! All lanes, and making sets from them. Nothing here waits or calls out.

use syncview::Time;

use super::lane::{Departure, Lane, Outgoing};
use crate::aligner::{Aligner, Step};
use crate::pairing::Pairing;
use crate::seek::Upcoming;
use crate::timing::{self, Segment};

/// The items that may wait for a source pad's thread before sets stop being made.
const OUTBOX: usize = 2;
/// The most items, and the most bytes, that an outbox is let grow to for the sake of another output.
const DEEPEST_OUTBOX: (usize, usize) = (1024, 512 << 20);

#[derive(Debug, Clone, Copy, Default)]
pub struct Settings {
    pub pairing: Pairing,
    pub fps: Option<gst::Fraction>,
    pub latency: gst::ClockTime,
}

pub struct State {
    pub settings: Settings,
    pub lanes: Vec<Lane>,
    pub aligner: Aligner<gst::Buffer>,
    /// The one segment of all outputs, and the event that last announced it.
    pub segment: Segment,
    announcement: gst::Event,
    pub upcoming: Upcoming,
    /// How late live inputs may be; `None` if none is live.
    pub upstream_latency: Option<Time>,
    /// This element's share of the latency that downstream was last told.
    pub reported_latency: Option<Time>,
    /// No set is made while a seek is being passed on, nor until these pads have been flushed by it.
    pub seeking: bool,
    pub unflushed: Vec<u32>,
    /// The wait for the pending set's deadline, and that set's running time.
    pub alarm: Option<(gst::SingleShotClockId, Time)>,
    pub playing: bool,
    /// The items that each outbox may hold just now.
    depth: usize,
    ended: bool,
}

impl Default for State {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            lanes: Vec::new(),
            aligner: Aligner::default(),
            segment: Segment::new(),
            announcement: gst::event::Segment::new(&Segment::new()),
            upcoming: Upcoming::default(),
            upstream_latency: None,
            reported_latency: None,
            seeking: false,
            unflushed: Vec::new(),
            alarm: None,
            playing: false,
            depth: OUTBOX,
            ended: false,
        }
    }
}

impl State {
    pub fn lane(&mut self, pad: &gst::Pad) -> Option<&mut Lane> {
        self.lanes
            .iter_mut()
            .find(|lane| lane.sink == *pad || lane.src == *pad)
    }

    /// How long after its running time a set is made at the latest, if any input is live.
    pub fn patience(&self) -> Option<Time> {
        self.upstream_latency
            .map(|upstream| upstream + self.own_latency())
    }

    pub fn own_latency(&self) -> Time {
        timing::time(self.settings.latency) + self.aligner.interval()
    }

    /// The set that is waiting for an input.
    pub fn pending(&self) -> Option<Time> {
        self.aligner
            .pending()
            .filter(|_| !self.ended && !self.is_suspended() && self.has_room())
    }

    pub fn announce(&mut self, segment: Segment, seqnum: gst::Seqnum) {
        self.announcement = gst::event::Segment::builder(&segment)
            .seqnum(seqnum)
            .build();
        self.segment = segment;
        self.lanes
            .iter_mut()
            .for_each(|lane| lane.needs_segment = true);
    }

    /// Begins again from running time 0.
    pub fn restart(&mut self) {
        self.aligner.restart(Time::ZERO);
        self.lanes.iter_mut().for_each(Lane::forget);
        (self.ended, self.depth, self.upcoming) = (false, OUTBOX, Upcoming::default());
    }

    /// Goes back to how it was made, but for its settings and pads. The totals stay until it is started again.
    pub fn reset(&mut self) {
        let lanes = self
            .lanes
            .drain(..)
            .map(|lane| Lane::new(lane.number, lane.sink, lane.src));
        *self = Self {
            settings: self.settings,
            lanes: lanes.collect(),
            aligner: std::mem::take(&mut self.aligner),
            ..Self::default()
        };
        self.restart();
    }

    /// What an input is told: a failure of any output, or that all are unlinked or have ended.
    pub fn flow(&self) -> Result<gst::FlowSuccess, gst::FlowError> {
        use gst::FlowError::{Eos, Flushing, NotLinked};
        let errors = || self.lanes.iter().filter_map(|lane| lane.flow.err());
        match errors().find(|error| !matches!(error, Eos | Flushing | NotLinked)) {
            Some(failure) => Err(failure),
            None if self.ended && !self.is_suspended() => Err(Eos),
            None if errors().filter(|&error| error != Flushing).count() < self.lanes.len() => {
                Ok(gst::FlowSuccess::Ok)
            }
            None => Err(errors().find(|&error| error == Eos).unwrap_or(NotLinked)),
        }
    }

    fn is_suspended(&self) -> bool {
        self.seeking
            || !self.unflushed.is_empty()
            || self.lanes.is_empty()
            || self.lanes.iter().any(|lane| lane.flushing)
    }

    /// The set that a full outbox is holding up.
    pub fn held_up(&self) -> Option<Option<gst::ClockTime>> {
        (!self.ended && !self.is_suspended() && !self.has_room()).then(|| self.segment.position())
    }

    /// Lets the outboxes hold more, if they may. An output that takes nothing may be waiting for another, as behind a
    /// muxer, or in preroll while an encoder on the other has only had gaps.
    pub fn deepen(&mut self) -> bool {
        let size = |item: &Outgoing| {
            if let Outgoing::Buffer(buffer) = item {
                buffer.size()
            } else {
                0
            }
        };
        let bytes: usize = self
            .lanes
            .iter()
            .flat_map(|lane| &lane.outbox)
            .map(size)
            .sum();
        let may = 2 * self.depth <= DEEPEST_OUTBOX.0 && 2 * bytes <= DEEPEST_OUTBOX.1;
        self.depth *= if may { 2 } else { 1 };
        may
    }

    fn has_room(&self) -> bool {
        self.lanes.iter().all(|lane| lane.outbox.len() < self.depth)
    }

    /// Makes as many sets as the inboxes and outboxes allow.
    pub fn pump(&mut self) {
        while !self.is_suspended() {
            let live = self.upstream_latency.is_some();
            let waiting_for = self.configure();
            self.lanes
                .iter_mut()
                .for_each(|lane| lane.feed(&mut self.aligner, live));
            if self.configure() != waiting_for {
                continue;
            }
            if self.ended {
                return self
                    .lanes
                    .iter_mut()
                    .for_each(|lane| lane.end(&self.announcement));
            }
            if !self.has_room() {
                return self.prime_newcomers();
            }
            match self.aligner.poll() {
                Step::Waiting if self.configure() == waiting_for => return,
                Step::Waiting => {}
                Step::End => self.ended = true,
                Step::Set(set) => {
                    if let Some((segment, seqnum)) = self.upcoming.due(set.start) {
                        self.announce(segment, seqnum);
                    }
                    let Some((pts, duration)) = timing::stamp(&self.segment, set.start, set.end)
                    else {
                        self.ended = !self.segment.flags().contains(gst::SegmentFlags::SEGMENT);
                        continue;
                    };
                    self.segment.set_position(if self.segment.rate() < 0.0 {
                        pts
                    } else {
                        pts + duration
                    });
                    let departure = Departure {
                        pts,
                        duration,
                        record: &self.aligner.account(&set),
                        segment: &self.announcement,
                    };
                    for (lane, member) in self.lanes.iter_mut().zip(&set.members) {
                        lane.flushed = false;
                        lane.send(member, &departure);
                    }
                }
            }
        }
    }

    /// While the other sinks wait in preroll no set is made, so the sink of a pad added then would never preroll.
    fn prime_newcomers(&mut self) {
        if self
            .lanes
            .iter()
            .any(|lane| lane.primed && lane.outbox.len() >= self.depth)
        {
            for lane in self.lanes.iter_mut().filter(|lane| !lane.primed) {
                lane.send_gap(
                    gst::event::Gap::builder(self.segment.position().unwrap_or_default()).build(),
                    &self.announcement,
                );
            }
        }
    }

    /// Brings the aligner up to date with the settings and caps, and returns what it is then waiting for.
    fn configure(&mut self) -> (Option<Time>, usize) {
        let rate = self
            .settings
            .fps
            .and_then(timing::rate)
            .or_else(|| self.lanes.iter().filter_map(|lane| lane.rate).max());
        self.aligner.configure(
            self.settings.pairing,
            rate.map(|rate| timing::sped_up(rate, self.segment.rate())),
        );
        let fed = |lane: &&Lane| self.aligner.needs(lane.number) && !lane.inbox.is_empty();
        (
            self.aligner.pending(),
            self.lanes.iter().filter(fed).count(),
        )
    }
}
