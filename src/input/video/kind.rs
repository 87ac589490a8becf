//! Video as a kind of input.

use std::sync::Arc;

use super::SavedTrack;
use super::container_track::{ContainerTrack, WantedTrack};
use super::packet_source::PacketOpener;
use super::picking::{Picker, WantedFrame};
use super::side_times::SideTimes;
use crate::Result;
use crate::input::Source;
use crate::input::deadline::Deadline;
use crate::input::kind::{Access, Details, Kind, OpenOptions, Opened, Request};
use crate::input::reader::{
    Chosen, Content, Event, InputReader, Schedule, SeekTarget, StampedFrame,
};
use crate::input::sound::{Sound, SoundPart};
use crate::input::table::{Sampling, TableFile, explain_if_table};

/// Takes any input for a video. Fails if it has an option that only a tensor stream takes.
pub(crate) fn recognise(request: &Request<'_>) -> Result<Box<dyn Kind>> {
    let input = request.input;
    let as_table = request.table_file(&input.path);
    let refusal = |cause| explain_if_table(&as_table, request.refusal(cause));
    let has_time_options = input.time_unit.is_some() || input.date_order.is_some();
    if has_time_options && input.timestamps.is_none() {
        return Err(refusal(
            "is not a table and has no timestamps file, so it takes no time unit or date order",
        ));
    }
    if input.sampling != Sampling::Hold {
        return Err(refusal("is a video, and only tensor streams are sampled"));
    }
    if input.columns.is_some() {
        return Err(refusal("is a video, and only tables have columns"));
    }
    Ok(Box::new(Video {
        source: request.source(&input.path),
        timestamps: request.timestamps(),
        as_table,
        as_sound: Sound::new(request, &input.path),
        saved: input.saved_track.clone(),
    }))
}

struct Video {
    source: Source,
    /// A file that gives the frames' times in place of their own.
    timestamps: Option<TableFile>,
    /// The same file, in case it turns out to be a table.
    as_table: TableFile,
    /// And in case it has only sound.
    as_sound: Sound,
    saved: Option<Arc<SavedTrack>>,
}

impl Kind for Video {
    fn decodes(&self) -> bool {
        true
    }

    fn source(&self) -> Option<&Source> {
        Some(&self.source)
    }

    // The source's own stop flag ends a slow open, from inside FFmpeg.
    fn open(self: Box<Self>, options: OpenOptions, deadline: Deadline<'_>) -> Result<Opened> {
        let packets = ContainerTrack::opener(&self.source, WantedTrack::Video);
        let timestamps = self.timestamps.as_ref();
        let saved = self.saved.as_deref();
        let opened = packets.and_then(|packets| open_packets(&packets, timestamps, saved, options));
        if opened.is_err() && self.as_sound.is_all_there_is() {
            return Box::new(self.as_sound).open(options, deadline);
        }
        let mut opened = opened.map_err(|error| explain_if_table(&self.as_table, error))?;

        let info = &opened.details.info;
        if let (Some(track), Some(video)) = (info.sound, &info.video) {
            // The sound keeps its place against the first picture, even where another file gives
            // that picture's time.
            let length = info.stated_duration.unwrap_or_default();
            let part = SoundPart::of_file(&self.source, track, video.first_pts, length);
            opened.details.sounds.push(part);
        }
        Ok(opened)
    }
}

/// Opens a video whose packets come from anywhere. If there is a `timestamps` file, it gives the
/// frames' times in place of their own.
pub(crate) fn open_packets(
    packets: &PacketOpener,
    timestamps: Option<&TableFile>,
    saved: Option<&SavedTrack>,
    options: OpenOptions,
) -> Result<Opened> {
    let (mut frames, info) =
        super::Reader::from_packets(packets, options.decoder_threads, options.cache_bytes)?;
    let packet_index = frames.index.clone();

    let mut details = Details::new(info, frames.placement());
    details.damage = Some(frames.damage());
    if let Some(index) = &packet_index {
        details.index = Some(Arc::new(index.clone()));
        details.track_index = Some(index.clone());
        if let Some(saved) = saved {
            index.restore(saved);
        }
    }
    if options.access == Access::Random {
        frames.list_from_table()?;
    }
    let reader = VideoReader {
        frames,
        schedule: None,
        previous: None,
        picker: Picker::default(),
    };
    let opened = Opened {
        reader: Box::new(reader),
        details,
    };

    let Some(file) = timestamps else {
        return Ok(opened);
    };
    let Some(packet_index) = packet_index else {
        let cause = "a pipe cannot take timestamps; save it to a file";
        return Err(packets.source.error(cause));
    };
    let side_times = SideTimes::read(file, &packets.source, packet_index)?;
    Ok(side_times.apply_to(opened))
}

/// A video's frames, without those that the sets to come cannot take.
struct VideoReader {
    frames: super::Reader,
    schedule: Option<Schedule>,
    /// The frame that was handed out last, unless there has been a seek since.
    previous: Option<Position>,
    picker: Picker,
}

#[derive(Clone, Copy)]
struct Position {
    number: u64,
    stamp: i64,
}

impl InputReader for VideoReader {
    fn pick(&mut self, choices: &[Chosen<'_>], deadline: Deadline<'_>) -> Result<Vec<Content>> {
        let wanted_frame = |chosen: &Chosen<'_>| WantedFrame {
            number: chosen.number,
            stamp: chosen.stamp,
        };
        let mut wanted: Vec<WantedFrame> = choices.iter().map(wanted_frame).collect();
        wanted.dedup_by_key(|frame| frame.number);

        let frames = self.picker.pick(&mut self.frames, &wanted, deadline)?;
        let content_for = |chosen: &Chosen<'_>| {
            let place = frames.partition_point(|frame| frame.number < chosen.number);
            Content::Video(frames[place].frame.clone())
        };
        Ok(choices.iter().map(content_for).collect())
    }

    fn seek(&mut self, target: SeekTarget, deadline: Deadline<'_>) -> Result<Option<i64>> {
        self.schedule = target.schedule;
        self.previous = None;
        self.frames.seek(target.stamp, || deadline.is_cancelled())?;
        deadline.check()?;
        Ok(None)
    }

    fn read(&mut self, _held: usize, deadline: Deadline<'_>) -> Result<Event> {
        let mut skipped_after = None;
        if let (Some(previous), Some(schedule)) = (self.previous, self.schedule) {
            let next_set = schedule.next_set(previous.stamp);
            if self.frames.skip_to(next_set, || deadline.is_cancelled())? {
                skipped_after = Some(previous.number);
            }
        }
        deadline.check()?;

        let Some(decoded) = self.frames.next()? else {
            let stamp = self.frames.end();
            return Ok(Event::End { stamp });
        };
        self.previous = Some(Position {
            number: decoded.number,
            stamp: decoded.stamp,
        });
        // A gap in the numbers that was not skipped on purpose is damage, and is not counted here.
        let passed_over = match skipped_after {
            Some(previous) => decoded.number.saturating_sub(previous + 1),
            None => 0,
        };
        Ok(Event::Frame(StampedFrame {
            number: decoded.number,
            stamp: decoded.stamp,
            content: Content::Video(decoded.frame),
            passed_over,
        }))
    }
}
