//! What the viewer knows about each input: its offset, its span and its sound.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use syncview::{ClockMap, Extent, Length, Rate, Result, Session, SoundTrack, Time};

use super::actions::Nudge;
use super::{EventSender, ViewerEvent};
use crate::names;

pub struct ViewerInput {
    pub is_video: bool,
    pub sound: Option<SoundTrack>,
    /// Whether playing goes on to its end.
    pub bounds_span: bool,
    pub rate: Rate,
    /// The offset is the sum of these two. They are kept apart so that whole frames stay exact.
    offset_frames: i64,
    offset_rest: Time,
    /// The clock that the session was opened with. The times below were measured under it.
    opening_clock: ClockMap,
    start: Time,
    /// The end that the container claims.
    stated_end: Time,
    /// The true extent, once a thread has read through the file.
    extent: Arc<OnceLock<Extent>>,
}

impl ViewerInput {
    /// All of a session's inputs. `offsets` are the ones that it was opened with.
    pub fn all(
        session: &Session,
        offsets: &[(usize, Length)],
        events: &EventSender,
    ) -> Result<Vec<Self>> {
        let mut inputs = Vec::new();
        for (number, info) in session.inputs().enumerate() {
            let given_offset = offsets.iter().find(|(input, _)| *input == number);
            let offset_frames = match given_offset {
                Some(&(_, Length::Frames(frames))) => frames,
                _ => 0,
            };
            let opening_clock = session.clock(number);
            let in_frames = opening_clock.length(Length::Frames(offset_frames), info.rate);
            let start = session.start_of(number);

            inputs.push(Self {
                is_video: info.video.is_some(),
                sound: session.sound(number),
                bounds_span: session.bounds_span(number),
                rate: info.rate,
                offset_frames,
                offset_rest: opening_clock.offset() - in_frames,
                opening_clock,
                start,
                stated_end: start + info.stated_duration.unwrap_or_default(),
                extent: Arc::default(),
            });
        }

        scan_extents(session, &inputs, events.clone())?;
        Ok(inputs)
    }

    pub fn nudge(&mut self, nudge: Nudge) {
        match nudge {
            Nudge::Frames(frames) => self.offset_frames += frames,
            Nudge::Millis(millis) => {
                self.offset_rest = self.offset_rest + Time::from_millis(millis);
            }
        }
    }

    /// The offset, in frames if it is a whole number of them.
    pub fn offset(&self) -> Length {
        if self.offset_rest == Time::ZERO {
            Length::Frames(self.offset_frames)
        } else {
            Length::Time(self.clock().offset())
        }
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

    /// The offset for people, such as `+12 f` or `+1 f -3 ms`. It is empty if there is none.
    pub fn describe_offset(&self) -> String {
        let mut parts = Vec::new();
        if self.offset_frames != 0 {
            parts.push(format!("{:+} f", self.offset_frames));
        }
        if self.offset_rest != Time::ZERO {
            let whole_micros = self.offset_rest.as_nanos() / 1000;
            parts.push(format!("{:+} ms", whole_micros as f64 / 1e3));
        }
        parts.join(" ")
    }

    /// How far the input has been moved since the session was opened.
    fn nudged_by(&self) -> Time {
        let frames = Length::Frames(self.offset_frames);
        let offset = self.opening_clock.length(frames, self.rate) + self.offset_rest;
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
