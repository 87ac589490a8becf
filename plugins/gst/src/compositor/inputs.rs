//! Moving buffers from the sink pads into the aligner.
//!
//! `Aggregator` calls `aggregate` whenever every pad has a buffer, and again at once if none was taken. So a buffer that
//! has gone into the aligner stays on its pad until the aligner wants the one after: then each call either makes a set
//! or takes a buffer, and a pad is empty only while it is really being waited for.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_base::prelude::*;
use syncview::Time;
use syncview::sync::State;

use super::SinkPad;
use super::pad::PadSettings;
use crate::aligner::{Aligned, Aligner};
use crate::timing::time;
use crate::video::{Input, Stream};
use crate::{lock, pad_number};

pub type Set = Aligned<Arc<Input>>;

struct Lane {
    pad: SinkPad,
    number: u32,
    /// The buffer on the pad that the aligner has already.
    seen: Option<gst::Buffer>,
    /// What the last frame in a set held.
    shown: Option<Arc<Stream>>,
    /// Whether the aligner has been told not to wait for it.
    ignored: bool,
    /// Whether a deadline has passed since it was added, and whether it has had a buffer since the last flush.
    waited_for: bool,
    delivered: bool,
}

/// A pad as one set shows it.
pub struct Source {
    pub number: u32,
    pub settings: PadSettings,
    /// What its frame holds or last held, or else what its caps say.
    pub stream: Option<Arc<Stream>>,
}

#[derive(Default)]
pub struct Inputs {
    pub aligner: Aligner<Arc<Input>>,
    lanes: Vec<Lane>,
}

impl Inputs {
    /// Catches up with pads that were added, released or flushed.
    pub fn follow(&mut self, pads: &[SinkPad]) {
        for gone in self.lanes.extract_if(.., |lane| !pads.contains(&lane.pad)) {
            self.aligner.remove(gone.number);
        }
        for pad in pads {
            if let Some(number) =
                pad_number(&pad.name()).filter(|_| self.lanes.iter().all(|lane| lane.pad != *pad))
            {
                self.aligner.add(number);
                self.lanes.push(Lane {
                    pad: pad.clone(),
                    number,
                    seen: None,
                    shown: None,
                    ignored: false,
                    waited_for: false,
                    delivered: false,
                });
            }
        }
        for lane in self
            .lanes
            .iter_mut()
            .filter(|lane| lane.pad.imp().flushed.swap(false, Ordering::SeqCst))
        {
            self.aligner.clear(lane.number);
            (lane.seen, lane.ignored, lane.delivered) = (None, false, false);
        }
    }

    pub fn restart(&mut self, origin: Time) {
        self.aligner.restart(origin);
        self.lanes
            .iter_mut()
            .for_each(|lane| (lane.seen, lane.ignored, lane.delivered) = (None, false, false));
    }

    /// Lets go of every buffer and pad, when the element stops. The totals stay.
    pub fn release(&mut self) {
        self.restart(Time::ZERO);
        self.lanes.iter_mut().for_each(|lane| lane.shown = None);
    }

    /// Gives the aligner what it needs and the pads have. Returns whether a buffer left a pad that is still needed, so
    /// that the base class may have events and more buffers for it.
    pub fn feed(&mut self, live: bool, ignore_inactive: bool) -> Result<bool, String> {
        let is_inactive = |lane: &Lane| live && ignore_inactive && lane.is_silent();
        let others_ended = self.lanes.iter().any(|lane| lane.pad.is_eos())
            && self
                .lanes
                .iter()
                .all(|lane| lane.pad.is_eos() || is_inactive(lane));
        let mut stirred = false;
        for lane in &mut self.lanes {
            let inactive = is_inactive(lane);
            if std::mem::replace(&mut lane.ignored, inactive) != inactive
                || (inactive && others_ended)
            {
                self.aligner.clear(lane.number);
            }
            match inactive {
                true if others_ended => self.aligner.finish(lane.number),
                true => self.aligner.advance(lane.number, Time::MAX),
                false => {
                    stirred |= lane
                        .feed(&mut self.aligner, live)
                        .map_err(|cause| format!("{}: {cause}", lane.pad.name()))?
                }
            }
        }
        Ok(stirred)
    }

    pub fn note_timeout(&mut self) {
        self.lanes
            .iter_mut()
            .for_each(|lane| lane.waited_for = true);
    }

    /// The pads in the order of their numbers.
    pub fn sources(&self) -> Vec<Source> {
        let source = |lane: &Lane| Source {
            number: lane.number,
            settings: lock(&lane.pad.imp().settings).clone(),
            stream: lane.shown.clone().or_else(|| lane.pad.imp().stream()),
        };
        let mut sources: Vec<_> = self.lanes.iter().map(source).collect();
        sources.sort_by_key(|source| source.number);
        sources
    }

    /// Hides the frames that their pads' settings do not let stay, and notes what the rest hold.
    pub fn present(&mut self, set: &mut Set) {
        for member in &mut set.members {
            let Some((lane, taken)) = self
                .lanes
                .iter_mut()
                .find(|lane| lane.number == member.pad)
                .zip(member.taken.as_ref())
            else {
                continue;
            };
            lane.shown = Some(taken.value.stream.clone());
            let settings = lock(&lane.pad.imp().settings);
            let stays = match member.state {
                State::Ended => settings.repeat_after_eos,
                _ => settings
                    .max_last_buffer_repeat
                    .is_none_or(|limit| set.start - taken.timing.end <= time(limit)),
            };
            if !stays {
                member.hide();
            }
        }
    }
}

impl Lane {
    /// What the base class calls inactive. Asking it aborts the program if the pad has just been released.
    fn is_silent(&self) -> bool {
        self.waited_for && !self.delivered && !self.pad.has_buffer() && !self.pad.is_eos()
    }

    fn feed(
        &mut self,
        aligner: &mut Aligner<Arc<Input>>,
        live: bool,
    ) -> Result<bool, &'static str> {
        let mut took = false;
        while aligner.needs(self.number) {
            if self.seen.take().is_some() {
                took = true;
                self.pad.drop_buffer();
            }
            match self.pad.peek_buffer() {
                Some(buffer) => self.push(aligner, buffer, live)?,
                None if self.pad.is_eos() => aligner.finish(self.number),
                None => return Ok(took),
            }
        }
        Ok(false)
    }

    fn push(
        &mut self,
        aligner: &mut Aligner<Arc<Input>>,
        buffer: gst::Buffer,
        live: bool,
    ) -> Result<(), &'static str> {
        let segment = self.pad.segment();
        let timing =
            lock(&self.pad.imp().clock).place(&segment, buffer.pts(), buffer.duration())?;
        let is_gap = buffer.flags().contains(gst::BufferFlags::GAP) && buffer.size() == 0;
        let input = match self.pad.imp().stream() {
            _ if is_gap => None,
            None => return Err("a buffer came before any caps"),
            Some(stream) => {
                let stream_time = segment
                    .downcast_ref::<gst::ClockTime>()
                    .and_then(|segment| segment.to_stream_time(timing.pts));
                Some(Arc::new(Input::new(buffer.clone(), stream, stream_time)))
            }
        };
        aligner.push(self.number, timing, input, live);
        (self.seen, self.delivered) = (Some(buffer), true);
        Ok(())
    }
}
