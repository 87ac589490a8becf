//! One of a session's inputs, of whatever kind: it turns a reader's stamps into places on the
//! timeline.

use super::Frame;
use super::lost_frames::LostFrames;
use super::one_by_one::Watcher;
use crate::input::deadline::Deadline;
use crate::input::index::FrameIndex;
use crate::input::kind::{Details, Opened};
use crate::input::placement::Placement;
use crate::input::reader::{Chosen, Content, Event, InputReader, Schedule, SeekTarget};
use crate::input::sound::SoundPart;
use crate::input::{InputInfo, SoundTrack, Source};
use crate::sync::{Cadence, Rules, Sample, Synchronizer};
use crate::{Error, ErrorKind, Rate, Result, Time};

/// Passing over frames pays only if an input has more than this many for each set.
const MIN_FRAMES_A_SET_TO_SKIP: f64 = 2.0;

pub(super) struct OpenInput {
    number: usize,
    pub details: Details,
    /// `None` for a live input, whose frames arrive at the session's hub.
    reader: Option<Box<dyn InputReader>>,
    /// Frames before the one of this number are read, but kept from the synchronizer.
    pub first_wanted: u64,
    lost: LostFrames,
}

/// One of an input's frames, and the time of a set that takes it.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub number: u64,
    pub stamp: i64,
    pub set_time: Time,
}

/// Adds to an error which input it came from. An interruption is no input's fault.
pub(super) fn from_input(error: Error, number: usize) -> Error {
    match error.kind() {
        ErrorKind::Interrupted => error,
        _ => error.with_input(number),
    }
}

/// A synchronizer for these inputs, which knows which of them are labels.
pub(super) fn synchronizer_for<T: Clone>(inputs: &[OpenInput], rules: Rules) -> Synchronizer<T> {
    let mut sync = Synchronizer::new(inputs.len(), rules);
    for (number, input) in inputs.iter().enumerate() {
        if input.details.labels.is_some() {
            sync.take_as_labels(number);
        }
    }
    sync
}

impl OpenInput {
    pub fn new(number: usize, opened: Opened) -> Self {
        Self {
            number,
            details: opened.details,
            reader: Some(opened.reader),
            first_wanted: 0,
            lost: LostFrames::default(),
        }
    }

    pub fn live(number: usize, info: InputInfo, source: Option<&Source>) -> Self {
        let placement = Placement::in_nanoseconds(info.first_pts);
        let sound = source.filter(|_| info.sound.is_some()).cloned();
        let mut details = Details::new(info, placement);
        details.sounds.extend(sound.map(SoundPart::Live));
        Self {
            number,
            details,
            reader: None,
            first_wanted: 0,
            lost: LostFrames::default(),
        }
    }

    /// A copy under another number, which can only [pass on](Self::pass_on) what this one reads.
    pub fn without_reader(&self, number: usize) -> Self {
        Self {
            details: self.details.clone(),
            ..Self::live(number, self.details.info.clone(), None)
        }
    }

    /// The first frame's time, counted from the origin of the input's clock map.
    fn first_since_origin(&self) -> Time {
        self.details.info.first_pts - self.details.placement.origin()
    }

    /// The first frame's place on the timeline.
    pub fn start(&self) -> Time {
        self.details.placement.map.place(self.first_since_origin())
    }

    fn frame(&self, content: Content, stamp: i64) -> Frame {
        let placement = &self.details.placement;
        let mut frame = Frame::stamped(content, stamp, placement);
        if self.details.labels.is_some() {
            frame.elapsed = frame.pts() - placement.origin();
        }
        frame
    }

    /// The frame with this number and stamp, as a synchronizer takes it.
    pub fn sample<T>(&self, number: u64, stamp: i64, value: T) -> Sample<T> {
        let Details {
            placement,
            labels,
            pauses,
            ..
        } = &self.details;
        let mut sample = Sample::new(number, placement.place(stamp), value);
        let end = match labels {
            Some(labels) => Some(labels.ends[number as usize]),
            None => {
                let next_pause = pauses.get(pauses.partition_point(|it| it.end <= stamp));
                next_pause.map(|pause| pause.start)
            }
        };
        sample.end = end.map(|end| placement.place(end));
        sample
    }

    pub fn index(&self) -> Option<FrameIndex> {
        Some(FrameIndex {
            index: self.details.index.clone()?,
            placement: self.details.placement,
        })
    }

    pub fn sound(&self) -> Option<SoundTrack> {
        let start = self.first_since_origin();
        let parts = self.details.sounds.iter().map(|part| part.delayed(start));
        SoundTrack::new(parts.collect(), self.details.placement.map)
    }

    /// Goes on from the last frame placed at or before `time`, and returns that frame's place if
    /// the reader has found it out.
    ///
    /// If sets come at a fixed `set_rate`, the frames that none of them can take may be passed
    /// over.
    pub fn seek(
        &mut self,
        time: Time,
        set_rate: Option<Rate>,
        deadline: Deadline<'_>,
    ) -> Result<Option<Time>> {
        let Some(reader) = &mut self.reader else {
            return Ok(None);
        };
        self.lost = LostFrames::default();
        let placement = self.details.placement;
        let frame_rate = self.details.info.rate.as_f64();
        let schedule = set_rate
            .filter(|rate| rate.as_f64() * MIN_FRAMES_A_SET_TO_SKIP < frame_rate)
            .map(|rate| Schedule { rate, placement });
        if let Some(Schedule { rate, .. }) = schedule {
            let number = self.number;
            log::debug!("input {number}: may pass over the frames between {rate} sets a second");
        }

        let target = SeekTarget {
            stamp: placement.stamp_at(time),
            schedule,
        };
        let found = reader
            .seek(target, deadline)
            .map_err(|error| from_input(error, self.number))?;
        Ok(found.map(|stamp| placement.place(stamp)))
    }

    /// The place of the last frame at or before `time`, or of the first if there is none, by the
    /// index. `None` if the input has no index.
    pub fn frame_at(&self, time: Time) -> Result<Option<Time>> {
        let Some(index) = &self.details.index else {
            return Ok(None);
        };
        let placement = &self.details.placement;
        let found = index
            .at_or_before(placement.stamp_at(time))
            .map_err(|error| from_input(error, self.number))?;
        Ok(Some(match found {
            Some(stamp) => placement.place(stamp),
            None => placement.start(),
        }))
    }

    /// Gives the synchronizer this input's next frame, or its end.
    pub fn deliver(
        &mut self,
        sync: &mut Synchronizer<Frame>,
        deadline: Deadline<'_>,
        watcher: Option<&mut Watcher<'_>>,
    ) -> Result<()> {
        match self.read(sync.held(self.number), deadline, watcher)? {
            Some(event) => self.pass_on(event, sync),
            None => Ok(()),
        }
    }

    /// The next frame or the end, unless the input is live. The last `held` frames are in use.
    pub fn read(
        &mut self,
        held: usize,
        deadline: Deadline<'_>,
        watcher: Option<&mut Watcher<'_>>,
    ) -> Result<Option<Event>> {
        let reader = self.reader.as_mut();
        let event = reader.map(|reader| reader.read(held, deadline)).transpose();
        let event = event.map_err(|error| from_input(error, self.number))?;
        if let (Some(watcher), Some(event)) = (watcher, &event) {
            watcher(self.number, self.sample_in(event).as_ref())?;
        }
        Ok(event)
    }

    /// The frame that has been read, on the timeline; `None` for the end.
    pub fn sample_in(&self, event: &Event) -> Option<Sample<Frame>> {
        let Event::Frame(read) = event else {
            return None;
        };
        let frame = self.frame(read.content.clone(), read.stamp);
        Some(self.sample(read.number, read.stamp, frame))
    }

    /// Places what has been read on the timeline, and gives it to the synchronizer.
    pub fn pass_on(&mut self, event: Event, sync: &mut Synchronizer<Frame>) -> Result<()> {
        let placement = self.details.placement;
        match event {
            Event::End { stamp } => {
                let end = placement.place(stamp);
                log::debug!("input {}: ends at {end}", self.number);
                self.push_lost_before(None, sync)?;
                sync.finish(self.number, end);
            }
            Event::Frame(read) => {
                sync.pass_over(self.number, read.passed_over);
                let frame = self.frame(read.content, read.stamp);
                let sample = self.sample(read.number, read.stamp, frame);
                self.push_lost_before(Some(&sample), sync)?;
                if read.number >= self.first_wanted {
                    sync.push(self.number, sample);
                }
            }
        }
        Ok(())
    }

    /// With unique sets, fills the places of a video's lost frames before the `next`, or the end.
    fn push_lost_before(
        &mut self,
        next: Option<&Sample<Frame>>,
        sync: &mut Synchronizer<Frame>,
    ) -> Result<()> {
        let is_unique = matches!(sync.rules().cadence, Cadence::Unique { .. });
        let Some(damage) = self.details.damage.as_ref().filter(|_| is_unique) else {
            return Ok(());
        };
        // Looking for frames after the last would read the whole of an undamaged file again.
        let may_be_lost = next.is_some() || damage.lost_frames() > 0;
        let Some(index) = self.index().filter(|_| may_be_lost) else {
            return Ok(());
        };
        self.lost
            .push_before(next, self.first_wanted, &index, (sync, self.number))
            .map_err(|error| from_input(error, self.number))
    }

    /// Reads just these frames, which come in the order of the timeline.
    pub fn pick(&mut self, choices: &[Choice], deadline: Deadline<'_>) -> Result<Vec<Frame>> {
        let reader = self.reader.as_mut().expect("a recording has no live input");
        let placement = &self.details.placement;
        let chosen = |choice: &Choice| Chosen {
            number: choice.number,
            stamp: choice.stamp,
            set_time: choice.set_time,
            placement,
        };
        let all_chosen: Vec<Chosen<'_>> = choices.iter().map(chosen).collect();
        let contents = reader
            .pick(&all_chosen, deadline)
            .map_err(|error| from_input(error, self.number))?;

        let frame = |(content, choice): (_, &Choice)| self.frame(content, choice.stamp);
        Ok(contents.into_iter().zip(choices).map(frame).collect())
    }

    /// Fills in what could not be known of a frame until it was chosen for the set at `set_time`.
    pub fn complete(&mut self, sample: &mut Sample<Frame>, set_time: Time) -> Result<()> {
        let Some(reader) = &mut self.reader else {
            // A live input has no first frame to count from, as it may connect many times.
            sample.value.elapsed = sample.time;
            return Ok(());
        };
        let chosen = Chosen {
            number: sample.index,
            stamp: sample.value.stamp,
            set_time,
            placement: &self.details.placement,
        };
        reader
            .sample(&mut sample.value.content, chosen)
            .map_err(|error| from_input(error, self.number))
    }
}
