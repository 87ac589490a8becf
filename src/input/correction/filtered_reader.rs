//! A video whose pictures may depend on the frames around them.
//!
//! Filters that look some frames ahead look as far back. So wherever reading begins, they are first
//! given that many earlier frames, and the pictures are those of a run from the start.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::{Corrector, TimedFrame};
use crate::input::Source;
use crate::input::deadline::Deadline;
use crate::input::index::StampIndex;
use crate::input::kind::Details;
use crate::input::placement::Placement;
use crate::input::reader::{Chosen, Content, Event, InputReader, SeekTarget, StampedFrame};
use crate::{Rate, Result, Time};

/// A frame's number and its stamp.
type Place = (u64, i64);

pub(super) struct FilteredReader {
    video: Box<dyn InputReader>,
    index: Option<Arc<dyn StampIndex>>,
    placement: Placement,
    rate: Rate,
    corrector: Corrector<Place>,
    /// How many frames to each side a picture is made from.
    reach: usize,
    /// The video's latest frames, as they came: enough to begin at the last but one.
    recent: VecDeque<StampedFrame>,
    /// How many of those, at the end, the corrector has yet to be given.
    unfiltered: usize,
    /// The video's end, once it has been read.
    end: Option<i64>,
    /// Frames before this one only lead up to the target of a seek.
    first_wanted: u64,
    ready: VecDeque<TimedFrame<Place>>,
    /// Every frame's stamp. They are listed when frames are first picked.
    stamps: Vec<i64>,
}

impl FilteredReader {
    pub fn new(
        video: Box<dyn InputReader>,
        details: &Details,
        source: &Source,
        reach: usize,
    ) -> Self {
        Self {
            video,
            index: details.index.clone(),
            placement: details.placement,
            rate: details.info.rate,
            corrector: Corrector::new(source, details.info.rate),
            reach,
            recent: VecDeque::new(),
            unfiltered: 0,
            end: None,
            first_wanted: 0,
            ready: VecDeque::new(),
            stamps: Vec::new(),
        }
    }

    /// Where the video has to be read from for the frame at `stamp`. `None` means from where it is.
    fn lead_in(&self, stamp: i64) -> Result<Option<i64>> {
        // One more than the reach allows for a target that is lost.
        let frames_back = self.reach + 1;
        let elapsed = self.placement.elapsed(stamp);
        let Some(index) = &self.index else {
            // A pipe can go back only as far as its reader has kept frames.
            let earlier = elapsed - self.rate.time_of(frames_back as i64);
            return Ok(match self.recent.back() {
                None => Some(i64::MIN),
                Some(latest) if latest.stamp <= stamp => None,
                Some(_) => Some(self.placement.stamp_at(earlier)),
            });
        };
        if elapsed <= Time::ZERO {
            return Ok(Some(i64::MIN));
        }
        let mut start = stamp;
        for _ in 0..frames_back {
            match index.at_or_before(start)? {
                Some(found) => start = found.saturating_sub(1),
                None => break,
            }
        }
        Ok(Some(start))
    }

    /// Reads the video's next frame, or its end.
    fn fetch(&mut self, deadline: Deadline<'_>) -> Result<()> {
        match self.video.read(0, deadline)? {
            Event::End { stamp } => self.end = Some(stamp),
            Event::Frame(frame) => {
                self.recent.push_back(frame);
                self.unfiltered += 1;
                if self.recent.len() > self.reach + 2 {
                    self.recent.pop_front();
                }
            }
        }
        Ok(())
    }

    fn push(&mut self, place: Place, content: &Content) -> Result<Vec<TimedFrame<Place>>> {
        let Content::Video(picture) = content else {
            unreachable!("only videos are corrected");
        };
        self.corrector.push(TimedFrame {
            picture: picture.clone(),
            time: self.placement.elapsed(place.1),
            tag: place,
        })
    }

    /// The numbers of the frames that a picture is made from.
    fn around(&self, number: u64) -> std::ops::Range<u64> {
        let reach = self.reach as u64;
        let end = (number + reach + 1).min(self.stamps.len() as u64);
        number.saturating_sub(reach)..end
    }

    /// Filters one frame afresh, so that it does not depend on what was asked for before.
    fn filter_alone(&mut self, number: u64, frames: &[(Chosen<'_>, Content)]) -> Result<Content> {
        self.corrector.reset();
        let around = self.around(number);
        let mut results = Vec::new();
        for (chosen, content) in frames.iter().filter(|it| around.contains(&it.0.number)) {
            results.extend(self.push((chosen.number, chosen.stamp), content)?);
        }
        let place = (number - around.start) as usize;
        if results.len() <= place {
            results.extend(self.corrector.finish()?);
        }
        Ok(Content::Video(results.swap_remove(place).picture))
    }
}

impl InputReader for FilteredReader {
    /// No frame is passed over, however sparse the sets are, since filters have to see them all.
    fn seek(&mut self, target: SeekTarget, deadline: Deadline<'_>) -> Result<Option<i64>> {
        self.corrector.reset();
        self.ready.clear();
        if let Some(stamp) = self.lead_in(target.stamp)? {
            self.recent.clear();
            self.end = None;
            let schedule = None;
            self.video.seek(SeekTarget { stamp, schedule }, deadline)?;
        }

        let is_reached = |frame: &StampedFrame| frame.stamp <= target.stamp;
        while self.end.is_none() && self.recent.back().is_none_or(is_reached) {
            deadline.check()?;
            self.fetch(deadline)?;
        }
        let wanted = self.recent.iter().rfind(|frame| is_reached(frame));
        self.first_wanted = wanted.map_or(0, |frame| frame.number);
        self.unfiltered = self.recent.len();
        Ok(None)
    }

    fn read(&mut self, _held: usize, deadline: Deadline<'_>) -> Result<Event> {
        loop {
            while let Some(TimedFrame { picture, tag, .. }) = self.ready.pop_front() {
                let (number, stamp) = tag;
                if number >= self.first_wanted {
                    return Ok(Event::Frame(StampedFrame {
                        number,
                        stamp,
                        content: Content::Video(picture),
                        passed_over: 0,
                    }));
                }
            }

            if self.unfiltered > 0 {
                let frame = self.recent[self.recent.len() - self.unfiltered].clone();
                self.unfiltered -= 1;
                self.ready = self
                    .push((frame.number, frame.stamp), &frame.content)?
                    .into();
            } else if let Some(stamp) = self.end {
                self.ready = self.corrector.finish()?.into();
                if self.ready.is_empty() {
                    return Ok(Event::End { stamp });
                }
            } else {
                self.fetch(deadline)?;
            }
        }
    }

    fn pick(&mut self, choices: &[Chosen<'_>], deadline: Deadline<'_>) -> Result<Vec<Content>> {
        let Some(&first) = choices.first() else {
            return Ok(Vec::new());
        };
        if self.stamps.is_empty() {
            let index = self.index.as_ref().expect("frames are chosen by the index");
            self.stamps = index.stamps()?.collect::<Result<_>>()?;
        }
        let numbers = choices.iter().flat_map(|it| self.around(it.number));
        let choose = |number| Chosen {
            number,
            stamp: self.stamps[number as usize],
            ..first
        };
        let needed = Vec::from_iter(BTreeSet::from_iter(numbers).into_iter().map(choose));
        let stored = self.video.pick(&needed, deadline)?;
        let frames = Vec::from_iter(needed.into_iter().zip(stored));

        let mut contents = Vec::new();
        for repeats in choices.chunk_by(|a, b| a.number == b.number) {
            deadline.check()?;
            let content = self.filter_alone(repeats[0].number, &frames)?;
            contents.extend(std::iter::repeat_n(content, repeats.len()));
        }
        Ok(contents)
    }
}
