//! What the viewer knows about each input: its offset, its span and its sound.

use std::sync::{Arc, OnceLock};

use syncview::{ClockMap, Extent, Length, Rate, Result, Session, SoundTrack, Time};

use super::actions::Nudge;
use super::{Event, Waker};

pub struct Lane {
    pub sound: Option<SoundTrack>,
    pub rate: Rate,
    /// The offset, in two parts so that whole frames stay exact.
    frames: i64,
    rest: Time,
    /// The clock that the session was opened with, under which the rest were measured.
    opened: ClockMap,
    start: Time,
    stated_end: Time,
    /// Filled in by a thread that reads through the file.
    extent: Arc<OnceLock<Extent>>,
}

impl Lane {
    /// `offsets` are the ones that the session was opened with.
    pub fn all(session: &Session, offsets: &[(usize, Length)], waker: &Waker) -> Result<Vec<Self>> {
        let lane = |(input, info): (usize, &syncview::InputInfo)| {
            let (opened, start) = (session.clock(input), session.start_of(input));
            let frames = match offsets.iter().find(|(named, _)| *named == input) {
                Some(&(_, Length::Frames(frames))) => frames,
                _ => 0,
            };
            Self {
                sound: session.sound(input),
                rate: info.rate,
                frames,
                rest: opened.offset() - info.rate.time_of(frames),
                opened,
                start,
                stated_end: start + info.stated_duration.unwrap_or_default(),
                extent: Arc::default(),
            }
        };
        let lanes: Vec<_> = session.inputs().enumerate().map(lane).collect();
        let scans = lanes
            .iter()
            .enumerate()
            .filter_map(|(input, lane)| Some((session.index(input)?, lane.extent.clone())));
        let (scans, waker) = (scans.collect::<Vec<_>>(), waker.clone());
        super::spawn("extents", move || {
            // A file that cannot be read to its end is reported when playing gets there.
            for (index, known) in scans {
                if let Ok(extent) = index.extent() {
                    known.get_or_init(|| extent);
                }
                waker.send(Event::Redraw);
            }
        })?;
        Ok(lanes)
    }

    pub fn nudge(&mut self, nudge: Nudge) {
        match nudge {
            Nudge::Frames(frames) => self.frames += frames,
            Nudge::Millis(millis) => self.rest = self.rest + Time::from_millis(millis),
        }
    }

    /// In frames, if it is whole frames.
    pub fn offset(&self) -> Length {
        if self.rest == Time::ZERO {
            Length::Frames(self.frames)
        } else {
            Length::Time(self.clock().offset())
        }
    }

    fn moved(&self) -> Time {
        self.rate.time_of(self.frames) + self.rest - self.opened.offset()
    }

    pub fn clock(&self) -> ClockMap {
        self.opened.delayed(self.moved())
    }

    /// Where the input begins and ends on the timeline. The end is the container's claim until the file has been read.
    pub fn span(&self) -> (Time, Time) {
        (
            self.start + self.moved(),
            self.extent
                .get()
                .map_or(self.stated_end, |extent| extent.end)
                + self.moved(),
        )
    }

    /// The offset for people, such as `+12 f` or `+1 f -3 ms`; empty if there is none.
    pub fn describe_offset(&self) -> String {
        let frames = (self.frames != 0).then(|| format!("{:+} f", self.frames));
        let rest = (self.rest != Time::ZERO)
            .then(|| format!("{:+} ms", (self.rest.as_nanos() / 1000) as f64 / 1e3));
        frames.into_iter().chain(rest).collect::<Vec<_>>().join(" ")
    }
}
