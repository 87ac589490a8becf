//! What a file, which may be sound alone, says about when it was recorded.

use std::ops::RangeInclusive;

use ffmpeg_next::{Stream, media};

use super::FileSound;
use super::decoder::{SoundDecoder, SoundFormat};
use crate::ffmpeg::demuxer::MetadataTag;
use crate::ffmpeg::fields;
use crate::input::location::Location;
use crate::input::video::container::Container;
use crate::input::{Reader, Source, TrackKind};
use crate::{Result, Setting, Time};

/// A declared rate outside this range is a time base, or nonsense.
const PLAUSIBLE_RATES: RangeInclusive<f64> = 0.001..=1000.0;
/// The frames a second of a video that declares no plausible rate.
const FALLBACK_RATE: f64 = 25.0;
const TIMECODE_TAG: &str = "timecode";

pub(crate) struct RecordedSound {
    /// All its tracks, with the default one first.
    pub tracks: Vec<usize>,
    /// That of the default track.
    pub sample_rate: u32,
    pub channels: usize,
    /// FFmpeg's name for its codec.
    pub codec: String,
}

pub(crate) struct StatedTimecode {
    /// As in `01:00:00:00`.
    pub text: String,
    /// The frames a second that it counts.
    pub frame_rate: f64,
}

pub(crate) struct Recording {
    pub source: Source,
    /// Among recordings that are aligned, those with one number never run together.
    pub camera: usize,
    /// Whether the others are aligned without one that matches none, and need not all be of one
    /// take. That is so where a camera has several clips, or where it has been allowed.
    pub is_of_shoot: bool,
    /// The frames a second that its video declares, if it has video.
    pub rate: Option<f64>,
    pub sound: Option<RecordedSound>,
    pub timecode: Option<StatedTimecode>,
    pub duration: Option<Time>,
    /// The file's tags, and then those of its tracks.
    tags: Vec<MetadataTag>,
}

impl Recording {
    /// Reads the file's headers. It must be one that can be read again afterwards.
    pub fn open(source: &Source) -> Result<Self> {
        if source.stands_for.is_some() {
            return Self::of_stream(source);
        }
        let container = open_finished(source)?;

        // Asking for a video track of a file that has none is an error, as it is for playing.
        let has_video = container.default_track(TrackKind::Video).is_some();
        let rate = if has_video || source.track.is_some() {
            let video = container.stream(container.video_track()?);
            Some(declared_rate(&video).unwrap_or(FALLBACK_RATE))
        } else {
            None
        };

        let tags = container.demuxer.tags();
        // A timecode track may count at half the video's rate.
        let timecode_rate = timecode_track_rate(&container).or(rate);
        let timecode = find_tag(&tags, TIMECODE_TAG).and_then(|text| {
            Some(StatedTimecode {
                text: text.to_owned(),
                frame_rate: timecode_rate?,
            })
        });

        Ok(Self {
            source: source.clone(),
            camera: 0,
            is_of_shoot: false,
            rate,
            sound: recorded_sound(&container),
            timecode,
            duration: container.duration(),
            tags,
        })
    }

    fn of_stream(source: &Source) -> Result<Self> {
        let info = source.open_alone(1)?.details.info;
        Ok(Self {
            source: source.clone(),
            camera: 0,
            is_of_shoot: false,
            rate: info.video.is_some().then(|| info.rate.as_f64()),
            sound: None,
            timecode: None,
            duration: info.stated_duration,
            tags: Vec::new(),
        })
    }

    /// The value of the first tag with this name, in any case.
    pub fn tag(&self, name: &str) -> Option<&str> {
        find_tag(&self.tags, name)
    }

    /// The timestamp of its first frame, or of its first sample if it has no video.
    pub fn first_time(&self) -> Result<Time> {
        if let (None, Some(sound)) = (self.rate, &self.sound) {
            let track = FileSound::new(&self.source, sound.tracks[0], Time::ZERO);
            let mut decoder = SoundDecoder::open(&track)?;
            let position = decoder.next_block()?.map_or(0, |block| block.start);
            return Ok(decoder.format().time_of(position));
        }
        let (_, info) = Reader::open(&self.source, 1, 0)?;
        Ok(info.first_pts)
    }

    /// Every channel of one of its sound tracks, with 0 at the timestamp `origin`.
    pub fn open_sound(&self, track: usize, origin: Time, rate: u32) -> Result<SoundDecoder> {
        let mut decoder = SoundDecoder::open(&FileSound::new(&self.source, track, origin))?;
        decoder.set_format(SoundFormat {
            rate,
            ..decoder.format()
        });
        decoder.resample_roughly();
        Ok(decoder)
    }
}

fn recorded_sound(container: &Container) -> Option<RecordedSound> {
    let default = container.default_track(TrackKind::Audio)?;
    let mut tracks = vec![default];
    for (number, track) in container.tracks().iter().enumerate() {
        if track.kind == TrackKind::Audio && number != default {
            tracks.push(number);
        }
    }
    let parameters = container.stream(default).parameters();
    Some(RecordedSound {
        tracks,
        sample_rate: fields::sample_rate(&parameters),
        channels: fields::stated_channel_count(&parameters),
        codec: parameters.id().name().to_owned(),
    })
}

/// Opens the container, unless it is a pipe or a live stream.
fn open_finished(source: &Source) -> Result<Container> {
    if !Location::of(source)?.can_reopen() {
        let cause = "can be read only once, so it cannot be aligned first; save it to a file";
        return Err(source.error(cause));
    }

    let container = Container::open(source)?;
    if container.location.is_web() && !container.is_remote_file() {
        let error = source.error("is live, so it cannot be aligned first");
        return Err(error.with_cure("record it, or place it with {}", &[Setting::Offset]));
    }
    Ok(container)
}

fn find_tag<'a>(tags: &'a [MetadataTag], name: &str) -> Option<&'a str> {
    let tag = tags
        .iter()
        .find(|tag| tag.name.eq_ignore_ascii_case(name))?;
    Some(&tag.value)
}

fn declared_rate(stream: &Stream<'_>) -> Option<f64> {
    [stream.rate(), stream.avg_frame_rate()]
        .into_iter()
        .filter(|rate| rate.denominator() > 0)
        .map(f64::from)
        .find(|rate| PLAUSIBLE_RATES.contains(rate))
}

fn timecode_track_rate(container: &Container) -> Option<f64> {
    let timecode_track = container.demuxer.streams().find(|stream| {
        let is_data = stream.parameters().medium() == media::Type::Data;
        is_data && stream.metadata().get(TIMECODE_TAG).is_some()
    })?;
    declared_rate(&timecode_track)
}
