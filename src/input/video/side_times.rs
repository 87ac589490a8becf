//! A video whose frames take their times from another file, one row a frame.

use std::sync::Arc;

use crate::error::shown;
use crate::input::Source;
use crate::input::deadline::Deadline;
use crate::input::index::{StampIndex, Stamps, Totals};
use crate::input::inspection::FindingKind;
use crate::input::kind::Opened;
use crate::input::placement::Placement;
use crate::input::reader::{Chosen, Content, Event, InputReader, SeekTarget};
use crate::input::table::{MeasuredRate, TableFile};
use crate::{Result, Time};

/// The time of each of a video's frames. Its stamps are nanoseconds.
#[derive(Clone)]
pub(super) struct SideTimes {
    /// By frame number. Never empty.
    times: Arc<[Time]>,
    rate: MeasuredRate,
    /// The video's own stamps, which its decoder seeks by.
    packets: super::Index,
}

impl SideTimes {
    /// Reads the whole file. Fails unless it has exactly one row for each frame of the video.
    pub fn read(file: &TableFile, video: &Source, packets: super::Index) -> Result<Self> {
        let (mut rows, _) = file.times()?;
        let mut times = Vec::new();
        while let Some(row) = rows.next()? {
            times.push(row.time);
        }

        let frames = packets.totals()?.frames;
        if frames != times.len() as u64 || frames == 0 {
            let error = video.error(format!(
                "has {frames} frames, but {} has {} timestamps; there must be one a frame",
                shown(&file.path),
                times.len()
            ));
            video
                .inspection
                .report_error(FindingKind::Count, None, &error);
            return Err(error);
        }
        log::debug!(
            "{}: its {frames} frames take their times from {}",
            shown(&video.path),
            shown(&file.path)
        );
        Ok(Self {
            rate: MeasuredRate::of(&times),
            times: times.into(),
            packets,
        })
    }

    /// The same video, with these times in place of its own.
    pub fn apply_to(self, video: Opened) -> Opened {
        let first = self.times[0];
        let mut details = video.details;
        details.info.rate = self.rate.usual;
        details.info.variable_rate = self.rate.varies;
        details.info.first_pts = first;
        details.info.stated_duration = Some(self.last() - first + self.rate.usual.interval());
        details.placement = Placement::in_nanoseconds(first);
        details.index = Some(Arc::new(self.clone()));

        let reader = RetimedReader {
            video: video.reader,
            times: self,
        };
        Opened {
            reader: Box::new(reader),
            details,
        }
    }

    fn last(&self) -> Time {
        self.times[self.times.len() - 1]
    }

    fn end_stamp(&self) -> i64 {
        let interval = self.rate.usual.interval();
        self.last().as_nanos().saturating_add(interval.as_nanos())
    }

    /// The number of the last frame at or before `stamp`, or 0 if there is none.
    fn number_at(&self, stamp: i64) -> usize {
        let count = self.times.partition_point(|time| time.as_nanos() <= stamp);
        count.saturating_sub(1)
    }

    fn stamp_of(&self, number: u64) -> i64 {
        // A damaged video can give more frames than it has packets.
        let time = self.times.get(number as usize).copied();
        time.unwrap_or(self.last()).as_nanos()
    }
}

impl StampIndex for SideTimes {
    fn stamps(&self) -> Result<Stamps> {
        let times = self.times.clone();
        let stamps = (0..times.len()).map(move |number| Ok(times[number].as_nanos()));
        Ok(Box::new(stamps))
    }

    fn at_or_before(&self, stamp: i64) -> Result<Option<i64>> {
        let found = self.times[self.number_at(stamp)].as_nanos();
        Ok((found <= stamp).then_some(found))
    }

    fn bytes(&self) -> Result<Option<u64>> {
        self.packets.bytes()
    }

    fn totals(&self) -> Result<Totals> {
        Ok(Totals {
            frames: self.times.len() as u64,
            last_stamp: self.last().as_nanos(),
            end_stamp: self.end_stamp(),
        })
    }
}

struct RetimedReader {
    video: Box<dyn InputReader>,
    times: SideTimes,
}

impl InputReader for RetimedReader {
    fn pick(&mut self, choices: &[Chosen<'_>], deadline: Deadline<'_>) -> Result<Vec<Content>> {
        let mut own_choices = choices.to_vec();
        for chosen in &mut own_choices {
            chosen.stamp = self.times.packets.stamp_of(chosen.number as usize);
        }
        self.video.pick(&own_choices, deadline)
    }

    fn seek(&mut self, target: SeekTarget, deadline: Deadline<'_>) -> Result<Option<i64>> {
        let number = self.times.number_at(target.stamp);
        let own_target = SeekTarget {
            stamp: self.times.packets.stamp_of(number),
            // The schedule is in the side file's times, which the video knows nothing of.
            schedule: None,
        };
        self.video.seek(own_target, deadline)?;
        Ok(Some(self.times.stamp_of(number as u64)))
    }

    fn read(&mut self, held: usize, deadline: Deadline<'_>) -> Result<Event> {
        let mut event = self.video.read(held, deadline)?;
        match &mut event {
            Event::Frame(frame) => frame.stamp = self.times.stamp_of(frame.number),
            Event::End { stamp } => *stamp = self.times.end_stamp(),
        }
        Ok(event)
    }
}
