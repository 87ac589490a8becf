//! What the viewer knows about each input: its offset, its span and its sound.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use syncview::{ClipInfo, ClockMap, Extent, Length, Rate, Result, Session, SoundTrack, Time};

use super::actions::Nudge;
use super::peaks::{self, Peaks};
use super::{EventSender, ViewerEvent};
use crate::names;

/// An offset this close to a whole number of frames counts as that. It is about a sample of sound.
const WHOLE_FRAME_TOLERANCE: Time = Time::from_nanos(20_000);
/// A longer offset is shown in seconds.
const MAX_SECONDS_IN_FRAMES: f64 = 2.0;

/// The sum of these two. They are kept apart so that whole frames stay exact.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Offset {
    frames: i64,
    rest: Time,
}

impl Offset {
    /// That of a clock, in frames at this rate if it is a whole number of them.
    fn of(clock: ClockMap, rate: Rate) -> Self {
        let rest = clock.offset();
        let frame_seconds = clock.length(Length::Frames(1), rate).as_secs_f64();
        let frames = (rest.as_secs_f64() / frame_seconds).round() as i64;
        if (clock.length(Length::Frames(frames), rate) - rest).abs() <= WHOLE_FRAME_TOLERANCE {
            let rest = Time::ZERO;
            return Self { frames, rest };
        }
        Self { frames: 0, rest }
    }
}

pub struct ViewerInput {
    pub is_video: bool,
    pub is_sound: bool,
    pub is_live: bool,
    pub peaks: Peaks,
    pub sound: Option<SoundTrack>,
    /// Whether playing goes on to its end.
    pub bounds_span: bool,
    pub rate: Rate,
    pub offset: Offset,
    /// The event that it is lined up on, and the times of its clips if it has any. All count from
    /// its start.
    pub event_since_start: Option<Time>,
    clips: Vec<Range<Time>>,
    /// The clock that the session was opened with. The times below were measured under it.
    opening_clock: ClockMap,
    start: Time,
    /// The end that the container claims.
    stated_end: Time,
    /// The true extent, once a thread has read through the file.
    extent: Arc<OnceLock<Extent>>,
}

impl ViewerInput {
    /// All of a session's inputs.
    pub fn all(session: &Session, events: &EventSender) -> Result<Vec<Self>> {
        let mut inputs = Vec::new();
        for (number, info) in session.inputs().enumerate() {
            let opening_clock = session.clock(number);
            let start = session.start_of(number);
            let stretched = |time: Time| opening_clock.place(time) - opening_clock.offset();
            let times_of = |clip: &ClipInfo| {
                let start = clip.start?;
                Some(stretched(start)..stretched(start + clip.duration))
            };
            // Sound has no frames of its own, so it is moved by those of the timeline.
            let rate = match info.is_sound() {
                true => session.rules().cadence.rate(),
                false => info.rate,
            };
            inputs.push(Self {
                is_video: info.video.is_some(),
                is_sound: info.is_sound(),
                is_live: info.live,
                peaks: Peaks::default(),
                sound: session.sound(number),
                bounds_span: session.bounds_span(number),
                rate,
                offset: Offset::of(opening_clock, rate),
                event_since_start: None,
                clips: info.clips.iter().filter_map(times_of).collect(),
                opening_clock,
                start,
                stated_end: start + stretched(info.stated_duration.unwrap_or_default()),
                extent: Arc::default(),
            });
        }

        scan_extents(session, &inputs, events.clone())?;
        let request =
            |it: &Self| Some(it.peaks.request(it.sound.clone()?, it.start..it.stated_end));
        let recorded = inputs.iter().filter(|input| !input.is_live);
        peaks::read_all(recorded.filter_map(request).collect(), events.clone())?;
        Ok(inputs)
    }

    pub fn nudge(&mut self, nudge: Nudge) {
        match nudge {
            Nudge::Frames(frames) => self.offset.frames += frames,
            Nudge::Millis(millis) => {
                self.offset.rest = self.offset.rest + Time::from_millis(millis)
            }
        }
    }

    pub fn move_by(&mut self, delay: Time) {
        self.offset = Offset::of(self.clock().delayed(delay), self.rate);
    }

    /// The offset as an option has it, which is in frames if it is a whole number of its own.
    pub fn offset_length(&self) -> Length {
        if self.offset.rest == Time::ZERO && !self.is_sound {
            Length::Frames(self.offset.frames)
        } else {
            Length::Time(self.clock().offset())
        }
    }

    pub fn mark_event(&mut self, time: Time) {
        self.event_since_start = Some(time - self.span().start);
    }

    /// Where its marked event is on the timeline.
    pub fn event(&self) -> Option<Time> {
        Some(self.span().start + self.event_since_start?)
    }

    /// Where each of its files is on the timeline.
    pub fn clips(&self) -> Vec<Range<Time>> {
        let span = self.span();
        if self.clips.is_empty() {
            return vec![span];
        }
        let placed = |clip: &Range<Time>| span.start + clip.start..span.start + clip.end;
        self.clips.iter().map(placed).collect()
    }

    pub fn clock(&self) -> ClockMap {
        self.opening_clock.delayed(self.nudged_by())
    }

    /// Where the input begins and ends on the timeline.
    pub fn span(&self) -> Range<Time> {
        let end = match self.extent.get() {
            Some(extent) => extent.end,
            None => self.stated_end,
        };
        let shift = self.nudged_by();
        self.start + shift..end + shift
    }

    /// The offset for people, such as `+12 f`, `+1 f -3 ms` or `+95.250 s`. It is empty if there is
    /// none.
    pub fn describe_offset(&self) -> String {
        let Offset { frames, rest } = self.offset;
        let seconds = self.clock().offset().as_secs_f64();
        if seconds.abs() >= MAX_SECONDS_IN_FRAMES || rest.abs() >= Time::from_millis(1000) {
            return format!("{seconds:+.3} s");
        }
        let mut parts = Vec::new();
        if frames != 0 {
            parts.push(format!("{frames:+} f"));
        }
        if rest != Time::ZERO {
            let tenths = (rest.as_secs_f64() * 1e4).round();
            parts.push(format!("{:+} ms", tenths / 10.0));
        }
        parts.join(" ")
    }

    /// How far the input has been moved since the session was opened.
    fn nudged_by(&self) -> Time {
        let frames = Length::Frames(self.offset.frames);
        let offset = self.opening_clock.length(frames, self.rate) + self.offset.rest;
        offset - self.opening_clock.offset()
    }
}

/// Starts a thread that reads through each file for its true end, since containers can be wrong.
fn scan_extents(session: &Session, inputs: &[ViewerInput], events: EventSender) -> Result<()> {
    let mut scans = Vec::new();
    for (number, input) in inputs.iter().enumerate() {
        if let Some(index) = session.index(number) {
            scans.push((index, input.extent.clone()));
        }
    }

    super::spawn("extents", move || {
        for (index, known_extent) in scans {
            match index.extent() {
                Ok(extent) => {
                    known_extent.get_or_init(|| extent);
                }
                // The user hears of this when playing gets to the fault.
                Err(error) => log::debug!("keeping the stated end: {}", names::worded(&error)),
            }
            events.send(ViewerEvent::InputScanned);
        }
    })?;
    Ok(())
}
