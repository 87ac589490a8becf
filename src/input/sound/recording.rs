//! What a file, which may be sound alone, says about when it was recorded.

use ffmpeg_next::{Rational, Stream, media};

use crate::input::Reader;
use crate::input::SoundReader;
use crate::input::SoundTrack;
use crate::input::Source;
use crate::input::location::Location;
use crate::input::video::container::Container;
use crate::{ClockMap, Result, Time};

pub(crate) struct Recording {
    pub source: Source,
    /// The frames a second that its video declares, if it has video.
    pub rate: Option<f64>,
    /// Its sound's track and sample rate.
    pub sound: Option<(usize, u32)>,
    /// With the frames a second that it counts.
    pub timecode: Option<(String, f64)>,
    pub duration: Option<Time>,
    /// The file's tags, then its tracks'.
    tags: Vec<(String, String)>,
}

fn rate_of(stream: &Stream<'_>) -> Option<f64> {
    let sane = |rate: &Rational| rate.1 > 0 && (0.001..=1000.0).contains(&f64::from(*rate));
    [stream.rate(), stream.avg_frame_rate()]
        .into_iter()
        .find(sane)
        .map(f64::from)
}

impl Recording {
    pub fn open(source: &Source) -> Result<Self> {
        if !Location::of(source)?.can_reopen() {
            return Err(source
                .error("can be read only once, so it cannot be aligned first; save it to a file"));
        }
        let container = Container::open(source)?;
        if matches!(container.location, Location::Url(_)) && !container.is_remote_file() {
            return Err(source.error(
                "is live, so it cannot be aligned first; record it, or give it an --offset",
            ));
        }
        let (input, has_video) = (
            &container.input,
            container.default_track(media::Type::Video).is_some(),
        );
        let video = (has_video || source.track.is_some())
            .then(|| container.video_track())
            .transpose()?;
        let rate = video
            .and_then(|track| input.stream(track))
            .map(|stream| rate_of(&stream).unwrap_or(25.0));
        let sample_rate = |stream: Stream<'_>| {
            // SAFETY: the stream and its parameters are valid.
            unsafe { (*(*stream.as_ptr()).codecpar).sample_rate }.max(0) as u32
        };
        let sound = container
            .default_track(media::Type::Audio)
            .and_then(|it| Some((it, sample_rate(input.stream(it)?))));

        let mut tags = container.tags(None);
        input
            .streams()
            .for_each(|stream| tags.extend(container.tags(Some(stream.index()))));
        let duration = container.duration();
        let mut this = Self {
            source: source.clone(),
            rate,
            sound,
            timecode: None,
            duration,
            tags,
        };
        // A timecode track may count at half the video's rate.
        let is_timecode = |it: &Stream<'_>| {
            it.parameters().medium() == media::Type::Data && it.metadata().get("timecode").is_some()
        };
        let counted = input
            .streams()
            .find(is_timecode)
            .and_then(|stream| rate_of(&stream))
            .or(rate);
        this.timecode = this.tag("timecode").map(String::from).zip(counted);
        Ok(this)
    }

    pub fn tag(&self, name: &str) -> Option<&str> {
        self.tags
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// Its sound in mono, with 0 at the first frame, or at the first sample if it has no video.
    pub fn open_sound(&self, rate: u32) -> Result<SoundReader> {
        let (track, _) = self
            .sound
            .ok_or_else(|| self.source.error("has no sound"))?;
        let open = |origin| {
            SoundTrack {
                source: self.source.clone(),
                track,
                origin,
                map: ClockMap::default(),
            }
            .open()
        };
        let origin = match self.rate {
            Some(_) => Reader::open(&self.source, 1, 0)?.1.first_pts,
            None => {
                let mut sound = open(Time::ZERO)?;
                Time::from_ticks(
                    sound.next_block()?.map_or(0, |(start, _)| start),
                    1,
                    sound.rate(),
                )
            }
        };
        let mut sound = open(origin)?;
        sound.convert_to(rate, 1).map(|()| sound)
    }
}
