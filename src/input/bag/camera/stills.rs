//! Raw and compressed images, each of which is decoded by itself and only if a set can take it.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use ffmpeg_next::codec;

use super::decoding::PictureDecoder;
use super::index::{self, Listing, PictureIndex};
use super::tracks_of;
use crate::error::without_password;
use crate::frame::VideoFrame;
use crate::input::bag::contents::WHOLE;
use crate::input::bag::cursor::{Address, Cursor, Stamped};
use crate::input::bag::storage::Message;
use crate::input::bag::topic::{Reading, Topic};
use crate::input::deadline::Deadline;
use crate::input::inspection::FindingKind;
use crate::input::kind::{Access, Details, Kind, OpenOptions, Opened};
use crate::input::placement::Placement;
use crate::input::reader::{
    Chosen, Content, Event, InputReader, Schedule, SeekTarget, StampedFrame,
};
use crate::input::{DamageCount, InputInfo, VideoInfo, usual_rate};
use crate::{Error, Result, Time};

/// The rate is measured on this many pictures, unless they take more than so many bytes.
const PICTURES_FOR_RATE: usize = 120;
const MAX_BYTES_FOR_RATE: u64 = 16 << 20;
const MIN_PICTURES_FOR_RATE: usize = 8;
/// Lost pictures after this many get no warning of their own.
const MAX_WARNINGS: usize = 3;

pub(super) fn kind(topic: Arc<Topic>, codec: codec::Id, needs_pixels: bool) -> Box<dyn Kind> {
    let limit = if needs_pixels {
        WHOLE
    } else {
        topic.beginning.stamp_bytes
    };
    let reading = topic.subscribe(limit);
    Box::new(Stills {
        cursor: Cursor::new(&topic, reading),
        topic,
        codec,
        reading,
        needs_pixels,
        schedule: None,
        last_stamp: None,
        interval: 0,
        decoder: PictureDecoder::default(),
        stand_in: None,
        listing: None,
        last_block: None,
        lost: BTreeSet::new(),
        damage: DamageCount::default(),
    })
}

struct Stills {
    topic: Arc<Topic>,
    codec: codec::Id,
    reading: Reading,
    needs_pixels: bool,
    cursor: Cursor,
    schedule: Option<Schedule>,
    /// That of the latest message that was read, unless there has been a seek since.
    last_stamp: Option<i64>,
    /// The usual nanoseconds from one picture to the next.
    interval: i64,
    decoder: PictureDecoder,
    /// If no pixels are needed, the first picture, which is given for all, and its message's size.
    stand_in: Option<(VideoFrame, u64)>,
    /// Made for random access.
    listing: Option<Listing>,
    /// The block that a whole message was last fetched from, with its number.
    last_block: Option<(usize, Vec<Message>)>,
    /// The numbers of the pictures that cannot be decoded.
    lost: BTreeSet<u64>,
    damage: DamageCount,
}

impl Kind for Stills {
    fn decodes(&self) -> bool {
        // A thread would cost more than reading the stamps does.
        self.needs_pixels
    }

    fn open(mut self: Box<Self>, options: OpenOptions, deadline: Deadline<'_>) -> Result<Opened> {
        if options.access == Access::Random {
            self.listing = Some(index::list(&self.topic)?);
            self.reading = self.topic.for_stamps();
            self.cursor = Cursor::new(&self.topic, self.reading);
        }
        let times = self.first_times()?;
        let usual = usual_rate(&times, &[]);
        self.interval = usual.rate.interval().as_nanos();
        let first = self.first_picture(deadline)?;

        let first_pts = times[0];
        let video = VideoInfo {
            container: self.topic.contents.format.name().to_owned(),
            tracks: tracks_of(self.codec),
            track: 0,
            format: *first.format(),
            pixel_format: self.decoder.pixel_format.clone(),
            interlaced: false,
            color_tags: None,
            uncorrected_size: None,
            hardware: None,
            device: None,
            first_pts,
        };
        let info = InputInfo {
            path: without_password(&self.topic.source.path),
            label: None,
            clips: Vec::new(),
            video: Some(video),
            table: None,
            sound: None,
            rate: usual.rate,
            variable_rate: usual.is_variable,
            still: self.topic.entry().count == 1,
            live: false,
            first_pts,
            stated_duration: None,
        };
        let mut details = Details::new(info, Placement::in_nanoseconds(first_pts));
        details.damage = Some(self.damage.clone());
        details.index = Some(Arc::new(PictureIndex {
            topic: self.topic.clone(),
            listing: self.listing.clone(),
            first_stamp: first_pts.as_nanos(),
            interval: self.interval,
        }));
        Ok(Opened {
            reader: self,
            details,
        })
    }
}

impl Stills {
    /// The times of enough pictures to show the rate, of which there is at least one. They stay to
    /// be read.
    fn first_times(&mut self) -> Result<Vec<Time>> {
        let mut first = Vec::new();
        let mut bytes = 0;
        while first.len() < PICTURES_FOR_RATE
            && (bytes < MAX_BYTES_FOR_RATE || first.len() < MIN_PICTURES_FOR_RATE)
            && let Some(next) = self.cursor.next()?
        {
            bytes = next.message.size.saturating_add(bytes);
            first.push(next);
        }
        if first.is_empty() {
            return Err(self.topic.source.error("holds no whole message"));
        }
        let mut times = Vec::from_iter(first.iter().map(|it| Time::from_nanos(it.stamp)));
        // In a check they come as they are stored.
        times[1..].sort();
        self.cursor.put_back(first);
        Ok(times)
    }

    /// The first that can be decoded. It stays to be read.
    fn first_picture(&mut self, deadline: Deadline<'_>) -> Result<VideoFrame> {
        let mut first_error = None;
        while let Some(next) = self.cursor.next()? {
            deadline.check()?;
            match self.decode(&next) {
                Ok(frame) => {
                    self.stand_in =
                        (!self.needs_pixels).then(|| (frame.clone(), next.message.size));
                    self.cursor.put_back(vec![next]);
                    return Ok(frame);
                }
                Err(error) => {
                    self.note_loss(&next, &error);
                    first_error.get_or_insert(error);
                }
            }
        }
        let cause = first_error.map(|error| error.without_subject());
        Err(self.topic.source.error(cause.unwrap_or_default()))
    }

    fn decode(&mut self, stamped: &Stamped) -> Result<VideoFrame> {
        let is_whole = match self.reading {
            Reading::Shared(_) => self.needs_pixels,
            Reading::Alone(limit) => limit == WHOLE,
        };
        if is_whole {
            return self.decoder.decode(&self.topic, &stamped.message.data);
        }
        let data = self.fetch(stamped.address)?;
        self.decoder.decode(&self.topic, &data)
    }

    /// The whole of a message.
    fn fetch(&mut self, address: Address) -> Result<Bytes> {
        let (_, messages) = match &mut self.last_block {
            Some(last) if last.0 == address.block => last,
            other => {
                let messages = self.topic.read(address.block, Reading::Alone(WHOLE))?;
                other.insert((address.block, messages))
            }
        };
        let data = messages.get(address.place).map(|it| it.data.clone());
        data.ok_or_else(|| self.topic.source.error("changed while being read"))
    }

    fn picture_of(&mut self, stamped: &Stamped) -> Result<VideoFrame> {
        if let Some((frame, size)) = &self.stand_in {
            // A raw picture that is shorter than the first may be cut short, and is then no frame.
            let is_doubtful = self.codec == codec::Id::RAWVIDEO && stamped.message.size < *size;
            if !is_doubtful && !self.lost.contains(&stamped.number) {
                return Ok(frame.clone());
            }
        }
        let frame = self.decode(stamped)?;
        if let Some((_, size)) = &mut self.stand_in {
            *size = stamped.message.size;
        }
        Ok(frame)
    }

    fn note_loss(&mut self, lost: &Stamped, error: &Error) {
        let source = &self.topic.source;
        if source.is_stopped() || !self.lost.insert(lost.number) {
            return;
        }
        self.damage.add_lost_frames(1);
        let cause = error.without_subject();
        let message = format!("frame {} is skipped: {cause}", lost.number);
        if self.lost.len() <= MAX_WARNINGS {
            log::warn!("{}: {message}", source.name());
        }
        let time = Some(Time::from_nanos(lost.stamp));
        source.inspection.report(FindingKind::Damage, time, message);
    }

    /// Passes over the pictures that no set can take, and says how many those were.
    fn pass_over(&mut self) -> Result<u64> {
        let (Some(schedule), Some(last_stamp)) = (self.schedule, self.last_stamp) else {
            return Ok(0);
        };
        let Some(before) = self.cursor.peek()?.map(|next| next.number) else {
            return Ok(0);
        };
        self.cursor.advance_to(schedule.next_set(last_stamp))?;
        Ok(self.cursor.peek()?.map_or(0, |next| next.number - before))
    }
}

impl InputReader for Stills {
    fn seek(&mut self, target: SeekTarget, _: Deadline<'_>) -> Result<Option<i64>> {
        self.schedule = target.schedule;
        let has_read = self.last_stamp.take().is_some();
        // A session begins with a seek to the start, for which all has been read already.
        let is_at_start = |next: &Stamped| next.number == 0 && next.stamp >= target.stamp;
        if has_read || !self.cursor.peek()?.is_some_and(is_at_start) {
            self.cursor = Cursor::at_stamp(&self.topic, self.reading, target.stamp)?;
        }
        Ok(None)
    }

    fn read(&mut self, _held: usize, deadline: Deadline<'_>) -> Result<Event> {
        deadline.check()?;
        let passed_over = self.pass_over()?;
        while let Some(next) = self.cursor.next()? {
            self.last_stamp = Some(next.stamp);
            match self.picture_of(&next) {
                Ok(frame) => {
                    return Ok(Event::Frame(StampedFrame {
                        number: next.number,
                        stamp: next.stamp,
                        content: Content::Video(frame),
                        passed_over,
                    }));
                }
                Err(error) => self.note_loss(&next, &error),
            }
        }
        let last_stamp = self.last_stamp.unwrap_or(i64::MIN);
        let stamp = last_stamp.saturating_add(self.interval);
        Ok(Event::End { stamp })
    }

    fn pick(&mut self, choices: &[Chosen<'_>], deadline: Deadline<'_>) -> Result<Vec<Content>> {
        let listing = self.listing.clone().expect("it is open for random access");
        let mut contents = Vec::new();
        for repeats in choices.chunk_by(|a, b| a.number == b.number) {
            deadline.check()?;
            let number = repeats[0].number;
            let data = self.fetch(listing[number as usize].1)?;
            let frame = self.decoder.decode(&self.topic, &data).map_err(|error| {
                self.topic.source.error(format!(
                    "frame {number} is damaged ({}); leave out its sets, or replace the file",
                    error.without_subject()
                ))
            })?;
            contents.extend(std::iter::repeat_n(Content::Video(frame), repeats.len()));
        }
        Ok(contents)
    }
}
