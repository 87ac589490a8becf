//! An episode's part of a video. Its frame n has the time of row n, whatever the video says.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::info::file_error;
use crate::error::shown;
use crate::input::deadline::Deadline;
use crate::input::index::{StampIndex, Stamps, Totals};
use crate::input::inspection::Inspection;
use crate::input::kind::{Access, Details, Kind, OpenOptions, Opened, Request};
use crate::input::placement::Placement;
use crate::input::reader::{Chosen, Content, Event, InputReader, SeekTarget};
use crate::input::video;
use crate::{Rate, Result, Time};

/// The video in a file, with the request's options.
pub(super) fn whole_video(request: &Request<'_>, path: &Path) -> Result<Box<dyn Kind>> {
    let mut input = request.input.clone();
    input.path = path.to_owned();
    video::recognise(&Request {
        input: &input,
        ..*request
    })
}

/// The stamps of a video's frames.
pub(super) struct VideoStamps {
    stamps: Vec<i64>,
    placement: Placement,
}

impl VideoStamps {
    pub fn open(
        video: Box<dyn Kind>,
        mut options: OpenOptions,
        deadline: Deadline<'_>,
    ) -> Result<(Self, Opened)> {
        // That takes them from the container's table, so other episodes' packets are not read.
        options.access = Access::Random;
        let opened = video.open(options, deadline)?;
        let Details { index, info, .. } = &opened.details;
        let unlisted = || file_error(&info.path, "is a pipe; save it to a file");
        let stamps = index.as_ref().ok_or_else(unlisted)?.stamps()?;
        let stamps = stamps.collect::<Result<_>>()?;
        let placement = opened.details.placement;
        Ok((Self { stamps, placement }, opened))
    }

    /// The frames between two times in seconds, either of which may have been rounded.
    pub fn between(&self, [from, to]: [Option<f64>; 2], rate: Rate) -> Range<usize> {
        let frames_before = |seconds: f64| {
            let limit = seconds - 0.5 / rate.as_f64();
            let is_before = |&stamp: &i64| self.placement.pts(stamp).as_secs_f64() < limit;
            self.stamps.partition_point(is_before)
        };
        let start = from.map_or(0, frames_before);
        start..to.map_or(self.stamps.len(), frames_before).max(start)
    }
}

pub(super) struct Excerpt {
    /// As the caller named it.
    pub name: PathBuf,
    pub video: Box<dyn Kind>,
    /// Where the episode is said to begin and end in the video.
    pub span: [Option<f64>; 2],
    pub row_count: u64,
    pub inspection: Inspection,
    pub rate: Rate,
}

impl Kind for Excerpt {
    fn decodes(&self) -> bool {
        true
    }

    fn open(self: Box<Self>, options: OpenOptions, deadline: Deadline<'_>) -> Result<Opened> {
        let (all, video) = VideoStamps::open(self.video, options, deadline)?;
        let stated = all.between(self.span, self.rate);
        // The stated end may be the last frame's own time.
        let limit = all.stamps.len().min(stated.end + 1);
        let count = (limit - stated.start).min(self.row_count as usize);
        let name = shown(&self.name);
        log::debug!("{name}: {count} frames from frame {} on", stated.start);
        if count == 0 {
            let cause = format!("ends before {name} begins; fetch it again");
            return Err(file_error(&video.details.info.path, cause));
        }
        if count as u64 != self.row_count || stated.len() > count {
            log::warn!(
                "{name}: the video has {} frames for {} rows; they are paired from the first on",
                stated.len(),
                self.row_count
            );
        }

        let frames = Frames {
            first: stated.start as u64,
            stamps: all.stamps[stated.start..][..count].into(),
            rate: self.rate,
        };
        let mut info = video.details.info;
        info.path = self.name;
        info.rate = self.rate;
        info.variable_rate = false;
        info.still = count == 1;
        info.sound = None;
        info.first_pts = Time::ZERO;
        info.stated_duration = Some(self.rate.time_of(count as i64));
        let mut details = Details::new(info, Placement::in_nanoseconds(Time::ZERO));
        details.damage = video.details.damage;
        details.index = Some(Arc::new(frames.clone()));
        self.inspection.state_rate(Some(self.rate));
        let reader = Box::new(ExcerptReader {
            placement: all.placement,
            inspection: self.inspection,
            video: video.reader,
            frames,
        });
        Ok(Opened { reader, details })
    }
}

/// The frames of an excerpt. Its own stamps are nanoseconds.
#[derive(Clone)]
struct Frames {
    /// The video's number for the first.
    first: u64,
    /// The video's stamps for them. Never empty.
    stamps: Arc<[i64]>,
    rate: Rate,
}

impl Frames {
    fn count(&self) -> u64 {
        self.stamps.len() as u64
    }

    fn stamp_of(&self, number: u64) -> i64 {
        self.rate.time_of(number as i64).as_nanos()
    }

    /// The last frame at or before a stamp, or else the first.
    fn number_at(&self, stamp: i64) -> u64 {
        let within = stamp.clamp(0, self.stamp_of(self.count() - 1));
        let next = self.rate.first_from(Time::from_nanos(within + 1));
        next as u64 - 1
    }
}

impl StampIndex for Frames {
    fn stamps(&self) -> Result<Stamps> {
        let frames = self.clone();
        let numbers = 0..self.count();
        Ok(Box::new(numbers.map(move |it| Ok(frames.stamp_of(it)))))
    }

    fn totals(&self) -> Result<Totals> {
        Ok(Totals {
            frames: self.count(),
            last_stamp: self.stamp_of(self.count() - 1),
            end_stamp: self.stamp_of(self.count()),
        })
    }
}

struct ExcerptReader {
    video: Box<dyn InputReader>,
    /// For the video's own stamps.
    placement: Placement,
    inspection: Inspection,
    frames: Frames,
}

impl InputReader for ExcerptReader {
    fn seek(&mut self, target: SeekTarget, deadline: Deadline<'_>) -> Result<Option<i64>> {
        let number = self.frames.number_at(target.stamp);
        let stamp = self.frames.stamps[number as usize];
        let schedule = None;
        self.video.seek(SeekTarget { stamp, schedule }, deadline)?;
        Ok(Some(self.frames.stamp_of(number)))
    }

    fn read(&mut self, held: usize, deadline: Deadline<'_>) -> Result<Event> {
        let frames = &self.frames;
        while let Event::Frame(mut frame) = self.video.read(held, deadline)? {
            // Where the first frame is lost, a seek finds one of the episode before.
            let Some(number) = frame.number.checked_sub(frames.first) else {
                continue;
            };
            if number >= frames.count() {
                break;
            }
            let stored = self.placement.pts(frame.stamp) - self.placement.pts(frames.stamps[0]);
            let given = frames.rate.time_of(number as i64);
            self.inspection.note_delay(given - stored);
            frame.number = number;
            frame.stamp = frames.stamp_of(number);
            return Ok(Event::Frame(frame));
        }
        let stamp = frames.stamp_of(frames.count());
        Ok(Event::End { stamp })
    }

    fn pick(&mut self, choices: &[Chosen<'_>], deadline: Deadline<'_>) -> Result<Vec<Content>> {
        let in_video = choices.iter().map(|&chosen| Chosen {
            number: self.frames.first + chosen.number,
            stamp: self.frames.stamps[chosen.number as usize],
            ..chosen
        });
        self.video.pick(&Vec::from_iter(in_video), deadline)
    }
}
