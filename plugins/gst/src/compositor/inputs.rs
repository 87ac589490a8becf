//! Moving buffers from the sink pads into the aligner.
//!
//! `Aggregator` calls `aggregate` whenever every pad has a buffer, and again at once if none was
//! taken. So a buffer that has gone into the aligner also stays on its pad, until the aligner wants
//! the one after it. That way each call either makes a set or takes a buffer, and a pad is empty
//! only while it is really being waited for.

use std::sync::Arc;

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_base::prelude::*;
use syncview::Time;
use syncview::sync::State;

use super::pad_settings::PadSettings;
use super::{CAT, SinkPad};
use crate::aligner::{AlignedSet, Aligner, SetMember};
use crate::lock;
use crate::pads::pad_number;
use crate::timing::to_time;
use crate::video::{StreamFormat, VideoBuffer};

/// How the base class marks a gap that stands for lost data.
const MISSING_DATA_META: &str = "GstAggregatorMissingDataMeta";

pub type FrameSet = AlignedSet<Arc<VideoBuffer>>;
type FrameAligner = Aligner<Arc<VideoBuffer>>;

/// A pad as it is for one set. Its properties may change while that set is drawn.
pub struct PadSnapshot {
    pub number: u32,
    pub settings: PadSettings,
    /// That of its latest frame in a set or, before there is one, of its caps.
    pub format: Option<Arc<StreamFormat>>,
}

#[derive(Default)]
pub struct Inputs {
    pub aligner: FrameAligner,
    pub is_live: bool,
    /// Whether sets do not wait for pads that are [inactive](PadReader::is_inactive).
    pub ignores_inactive: bool,
    readers: Vec<PadReader>,
}

impl Inputs {
    /// Catches up with pads that were added, released or flushed.
    pub fn update_pads(&mut self, pads: &[SinkPad]) {
        let is_released = |reader: &mut PadReader| !pads.contains(&reader.pad);
        for released in self.readers.extract_if(.., is_released) {
            self.aligner.remove_pad(released.number);
        }

        for pad in pads {
            let is_new = self.readers.iter().all(|reader| reader.pad != *pad);
            if is_new && let Some(number) = pad_number(&pad.name()) {
                self.aligner.add_pad(number);
                self.readers.push(PadReader::new(pad.clone(), number));
            }
        }

        for reader in &mut self.readers {
            if reader.pad.imp().take_flushed() {
                self.aligner.clear_pad(reader.number);
                reader.restart();
            }
        }
    }

    /// Forgets all buffers, and begins again with set 0 at this running time.
    pub fn restart(&mut self, origin: Time) {
        self.aligner.restart(origin);
        for reader in &mut self.readers {
            reader.restart();
        }
    }

    /// Lets go of every buffer and its format, when the element stops. The totals stay.
    pub fn release_buffers(&mut self) {
        self.restart(Time::ZERO);
        for reader in &mut self.readers {
            reader.shown_format = None;
        }
    }

    /// Gives the aligner what it needs and the pads have.
    ///
    /// Returns whether it has emptied a pad that is still needed. The base class may have events
    /// and more buffers queued for such a pad, which only show once `aggregate` has returned.
    pub fn feed(&mut self) -> Result<bool, String> {
        let is_ignored = |reader: &PadReader| self.ignores_inactive && reader.is_inactive();
        let is_eos = |reader: &PadReader| reader.pad.is_eos();
        let active_pads_ended = self.readers.iter().any(is_eos)
            && self
                .readers
                .iter()
                .all(|reader| is_eos(reader) || is_ignored(reader));

        let mut more_may_be_queued = false;
        for reader in &mut self.readers {
            let ignored = is_ignored(reader);
            reader.set_ignored(&mut self.aligner, ignored);

            if !ignored {
                more_may_be_queued |= reader
                    .feed(&mut self.aligner, self.is_live)
                    .map_err(|cause| format!("{}: {cause}", reader.pad.name()))?;
            } else if active_pads_ended {
                // An ignored pad must not keep the output going.
                self.aligner.clear_pad(reader.number);
                self.aligner.finish(reader.number);
            } else {
                self.aligner.advance(reader.number, Time::MAX);
            }
        }
        Ok(more_may_be_queued)
    }

    /// Takes note that every pad has now been waited for until a deadline.
    pub fn note_timeout(&mut self) {
        for reader in &mut self.readers {
            reader.has_seen_timeout = true;
        }
    }

    /// Has the sets up to this running time made from what has arrived.
    pub fn stop_waiting(&mut self, deadline: Time) {
        for reader in &self.readers {
            if self.aligner.needs(reader.number) {
                let pad = &reader.pad;
                gst::debug!(
                    CAT,
                    obj = pad,
                    "timeout: too late for the set at {deadline}"
                );
            }
        }
        self.aligner.timeout(deadline);
    }

    /// In the order of the pads' numbers, as the members of a set are.
    pub fn snapshots(&self) -> Vec<PadSnapshot> {
        let mut snapshots: Vec<_> = self.readers.iter().map(PadReader::snapshot).collect();
        snapshots.sort_by_key(|snapshot| snapshot.number);
        snapshots
    }

    /// Notes the format of each frame in a set, and takes out the frames that their pads' settings
    /// do not allow to be repeated.
    pub fn apply_pad_settings(&mut self, set: &mut FrameSet) {
        for member in &mut set.members {
            let is_own = |reader: &&mut PadReader| reader.number == member.pad_number;
            let Some(reader) = self.readers.iter_mut().find(is_own) else {
                continue;
            };
            let Some(matched) = &member.matched else {
                continue;
            };
            reader.shown_format = Some(matched.value.format.clone());

            let settings = lock(&reader.pad.imp().settings);
            let is_shown = match (member.state, settings.max_last_buffer_repeat) {
                (State::Ended, _) => settings.repeat_after_eos,
                (_, Some(limit)) => set.start - matched.timing.end <= to_time(limit),
                (_, None) => true,
            };
            if !is_shown {
                *member = SetMember::missing(member.pad_number);
            }
        }
    }
}

/// Takes one pad's buffers to the aligner.
struct PadReader {
    pad: SinkPad,
    number: u32,
    /// The buffer that is still on the pad although the aligner has it.
    peeked: Option<gst::Buffer>,
    /// That of the pad's latest frame in a set.
    shown_format: Option<Arc<StreamFormat>>,
    /// Whether the aligner has been told not to wait for the pad.
    ignored: bool,
    /// Whether a deadline has passed since the pad was added.
    has_seen_timeout: bool,
    /// Whether the pad has had a buffer since the last flush.
    has_delivered: bool,
}

impl PadReader {
    fn new(pad: SinkPad, number: u32) -> Self {
        Self {
            pad,
            number,
            peeked: None,
            shown_format: None,
            ignored: false,
            has_seen_timeout: false,
            has_delivered: false,
        }
    }

    /// Call this whenever the aligner forgets the pad's buffers.
    fn restart(&mut self) {
        self.peeked = None;
        self.ignored = false;
        self.has_delivered = false;
    }

    fn snapshot(&self) -> PadSnapshot {
        let pad = self.pad.imp();
        let settings = lock(&pad.settings).clone();
        PadSnapshot {
            number: self.number,
            settings,
            format: self.shown_format.clone().or_else(|| pad.format()),
        }
    }

    /// Whether the pad has been waited for, and has never had a buffer.
    ///
    /// The base class knows this too, but asking it aborts the program if the pad has just been
    /// released.
    fn is_inactive(&self) -> bool {
        self.has_seen_timeout && !self.has_delivered && !self.pad.has_buffer() && !self.pad.is_eos()
    }

    fn set_ignored(&mut self, aligner: &mut FrameAligner, ignored: bool) {
        if self.ignored == ignored {
            return;
        }
        if ignored {
            gst::debug!(CAT, obj = self.pad, "inactive; no longer waited for");
        } else {
            gst::debug!(CAT, obj = self.pad, "active; waited for again");
        }
        self.ignored = ignored;
        // An ignored pad has promised the aligner that it has no buffers, which this takes back.
        aligner.clear_pad(self.number);
    }

    /// Returns whether it has taken a buffer off the pad and still needs another.
    fn feed(&mut self, aligner: &mut FrameAligner, is_live: bool) -> Result<bool, &'static str> {
        let mut took_buffer = false;
        while aligner.needs(self.number) {
            if self.peeked.take().is_some() {
                self.pad.drop_buffer();
                took_buffer = true;
            }
            match self.pad.peek_buffer() {
                Some(buffer) => {
                    self.push(aligner, &buffer, is_live)?;
                    self.peeked = Some(buffer);
                    self.has_delivered = true;
                }
                None if self.pad.is_eos() => aligner.finish(self.number),
                None => return Ok(took_buffer),
            }
        }
        Ok(false)
    }

    fn push(
        &self,
        aligner: &mut FrameAligner,
        buffer: &gst::Buffer,
        is_live: bool,
    ) -> Result<(), &'static str> {
        let pad = self.pad.imp();
        let segment = self.pad.segment();
        let timing = lock(&pad.offset).place(&segment, buffer.pts(), buffer.duration())?;
        gst::log!(
            CAT,
            obj = self.pad,
            "buffer {} shows at {}",
            timing.pts,
            timing.start
        );

        // The base class turns a GAP event into an empty buffer.
        if buffer.flags().contains(gst::BufferFlags::GAP) && buffer.size() == 0 {
            // A frame that was lost on its way is no reason to stop showing the one before.
            if gst::meta::CustomMeta::from_buffer(buffer, MISSING_DATA_META).is_ok() {
                gst::debug!(CAT, obj = self.pad, "data is missing at {}", timing.pts);
                aligner.advance(self.number, timing.end);
            } else {
                aligner.push_gap(self.number, timing);
            }
            return Ok(());
        }

        let format = pad.format().ok_or("a buffer came before any caps")?;
        let stream_time = segment
            .downcast_ref::<gst::ClockTime>()
            .and_then(|segment| segment.to_stream_time(timing.pts));
        let frame = Arc::new(VideoBuffer::new(buffer.clone(), format, stream_time));
        aligner.push_buffer(self.number, timing, frame, is_live);
        Ok(())
    }
}
