//! Pictures with their times, and reading them in any order.

use std::path::PathBuf;
use std::sync::Arc;

use super::decoding::PictureDecoder;
use crate::input::deadline::Deadline;
use crate::input::index::{StampIndex, Stamps, Totals};
use crate::input::inspection::Inspection;
use crate::input::reader::{
    Chosen, Content, Event, InputReader, Schedule, SeekTarget, StampedFrame,
};
use crate::input::table::MeasuredRate;
use crate::{Rate, Result, Time};

/// At least one picture, in the order of their times. Stamps are nanoseconds.
pub(super) struct Pictures {
    pub paths: Vec<PathBuf>,
    pub times: Vec<Time>,
    pub rate: MeasuredRate,
}

impl Pictures {
    pub fn at_times(paths: Vec<PathBuf>, times: Vec<Time>) -> Self {
        let rate = MeasuredRate::of(&times);
        Self { paths, times, rate }
    }

    pub fn at_rate(paths: Vec<PathBuf>, usual: Rate) -> Self {
        let numbers = 0..paths.len() as i64;
        let times = numbers.map(|number| usual.time_of(number)).collect();
        let varies = false;
        let rate = MeasuredRate { usual, varies };
        Self { paths, times, rate }
    }

    fn last(&self) -> Time {
        self.times[self.times.len() - 1]
    }

    /// Where the last picture stops showing.
    pub fn end(&self) -> Time {
        self.last() + self.rate.usual.interval()
    }

    /// The number of the last picture at or before `stamp`.
    fn number_at(&self, stamp: i64) -> Option<usize> {
        let count = self.times.partition_point(|time| time.as_nanos() <= stamp);
        count.checked_sub(1)
    }
}

impl StampIndex for Arc<Pictures> {
    fn stamps(&self) -> Result<Stamps> {
        let pictures = self.clone();
        let stamp_of = move |number: usize| Ok(pictures.times[number].as_nanos());
        Ok(Box::new((0..self.times.len()).map(stamp_of)))
    }

    fn at_or_before(&self, stamp: i64) -> Result<Option<i64>> {
        Ok(self.number_at(stamp).map(|it| self.times[it].as_nanos()))
    }

    fn totals(&self) -> Result<Totals> {
        Ok(Totals {
            frames: self.times.len() as u64,
            last_stamp: self.last().as_nanos(),
            end_stamp: self.end().as_nanos(),
        })
    }
}

pub(super) struct PictureReader {
    pictures: Arc<Pictures>,
    decoder: PictureDecoder,
    inspection: Inspection,
    next_number: usize,
    schedule: Option<Schedule>,
    /// That of the picture that was handed out last, unless there has been a seek since.
    previous_stamp: Option<i64>,
}

impl PictureReader {
    pub fn new(pictures: Arc<Pictures>, decoder: PictureDecoder, inspection: Inspection) -> Self {
        Self {
            pictures,
            decoder,
            inspection,
            next_number: 0,
            schedule: None,
            previous_stamp: None,
        }
    }

    fn content(&mut self, number: usize) -> Result<Content> {
        let decoded = self.decoder.decode(&self.pictures.paths[number])?;
        Ok(Content::Video(decoded.frame))
    }

    /// The first picture from the next on that a set can take.
    fn next_wanted(&self) -> usize {
        let next_set = self.schedule.zip(self.previous_stamp);
        let next_set = next_set.map(|(schedule, stamp)| schedule.next_set(stamp));
        let on_show = next_set.and_then(|stamp| self.pictures.number_at(stamp));
        on_show.unwrap_or(0).max(self.next_number)
    }
}

impl InputReader for PictureReader {
    fn seek(&mut self, target: SeekTarget, _: Deadline<'_>) -> Result<Option<i64>> {
        self.next_number = self.pictures.number_at(target.stamp).unwrap_or(0);
        self.schedule = target.schedule;
        self.previous_stamp = None;
        Ok(Some(self.pictures.times[self.next_number].as_nanos()))
    }

    fn read(&mut self, _held: usize, deadline: Deadline<'_>) -> Result<Event> {
        let mut number = self.next_wanted();
        let (stamp, content) = loop {
            deadline.check()?;
            let Some(&time) = self.pictures.times.get(number) else {
                let stamp = self.pictures.end().as_nanos();
                return Ok(Event::End { stamp });
            };
            match self.content(number) {
                Ok(content) => break (time.as_nanos(), content),
                Err(error) => self.inspection.tolerate(error, Some(time))?,
            }
            number += 1;
        };
        let frame = StampedFrame {
            number: number as u64,
            stamp,
            content,
            passed_over: (number - self.next_number) as u64,
        };
        self.next_number = number + 1;
        self.previous_stamp = Some(stamp);
        Ok(Event::Frame(frame))
    }

    fn pick(&mut self, choices: &[Chosen<'_>], deadline: Deadline<'_>) -> Result<Vec<Content>> {
        let mut contents = Vec::new();
        for same in choices.chunk_by(|a, b| a.number == b.number) {
            deadline.check()?;
            let content = self.content(same[0].number as usize)?;
            contents.extend(std::iter::repeat_n(content, same.len()));
        }
        Ok(contents)
    }
}
