//! A file that FFmpeg encodes: pictures, and the sound that keeps pace with them.

use std::io;

use super::encoders;
use super::file_type::ContainerFormat;
use super::frame_times::FrameTimes;
use super::sound_feed::SoundFeed;
use crate::ffmpeg::AvError;
use crate::ffmpeg::color_tags::ColorTags;
use crate::ffmpeg::writing::{
    AudioEncoder, AudioEncoding, CODEC_REFUSED, EmptyContainer, EncoderConfig, EncoderPixels,
    Muxer, VideoEncoder, VideoEncoding,
};
use crate::frame::{Canvas, VideoFormat};
use crate::sync::Cadence;
use crate::{Destination, Error, Result, Setting, SoundReader, Time};

const AUDIO_BITS_PER_SECOND_PER_CHANNEL: usize = 96_000;

/// A player can begin a live file, and go on after damage to it, within this time.
const LIVE_KEYFRAME_INTERVAL: Time = Time::from_millis(2000);

/// A camera's sound can arrive this long after its pictures, so it is written that much later.
const LIVE_SOUND_DELAY: Time = Time::from_millis(700);

/// Moves an MP4 file's index to the front at the end, so that it plays while it downloads.
const INDEX_AT_FRONT: (&str, &str) = ("movflags", "+faststart");
/// Writes an MP4 file in fragments, each of which is complete without going back to it.
const FRAGMENTED: (&str, &str) = ("movflags", "+frag_keyframe+delay_moov");
/// Puts all but the last second of a live file on the disk, in a state that can be played.
const LIVE_MUXER_OPTIONS: &[(&str, &str)] = &[
    FRAGMENTED,
    ("flush_packets", "1"),
    // MP4 counts microseconds, and Matroska milliseconds.
    ("frag_duration", "1000000"),
    ("cluster_time_limit", "1000"),
];

/// What an [`EncodedFile`] is to hold.
pub(super) struct EncodedFileSettings {
    pub container: ContainerFormat,
    pub format: VideoFormat,
    pub color_tags: Option<ColorTags>,
    pub cadence: Cadence,
    pub pixels: EncoderPixels,
    pub encoder: EncoderConfig,
    /// Whether that takes the place of the container's usual video encoder.
    pub is_encoder_named: bool,
    /// Ignored if the container holds none.
    pub sound: Option<SoundReader>,
    pub is_live: bool,
    pub frames_per_keyframe: Option<u32>,
}

pub(super) struct EncodedFile {
    muxer: Muxer,
    sound: Option<SoundFeed>,
    sound_delay: Time,
    frame_interval: Time,
    frame_times: FrameTimes,
    /// The first set's time on the timeline, which is 0 in the file.
    start: Option<Time>,
    /// The latest picture's time in the file.
    latest: Time,
}

impl EncodedFile {
    pub fn open(destination: &Destination, settings: EncodedFileSettings) -> Result<Self> {
        let failed = |error| write_error(destination, error);
        let container = settings.container;
        let rate = settings.cadence.rate();
        let empty = EmptyContainer::create(destination.path(), container.muxer_name);
        let empty = empty.map_err(failed)?;
        let global_header = empty.needs_global_header();

        let is_named = settings.is_encoder_named;
        let config = settings.encoder.clone();
        let name = config.name().to_owned();
        let video_encoder =
            open_video_encoder(config, &settings, global_header).map_err(|error| {
                let size = settings.format.size;
                let cause = format!(
                    "the encoder {name} refuses {size} at {rate} frames a second ({error})"
                );
                let refusal = if is_named {
                    let cure = "check that its hardware and driver are there, or choose another \
                            with {}";
                    destination
                        .error(cause)
                        .with_cure(cure, &[Setting::Encoder])
                } else {
                    destination.error(format!("{cause}; choose a smaller size or rate"))
                };
                refusal.with_source(error)
            })?;

        let mut sound = None;
        let mut audio_encoder = None;
        if let Some(reader) = settings.sound
            && !container.audio_encoders.is_empty()
        {
            let config = encoders::usual(destination, container.audio_encoders)?;
            let encoder = open_audio_encoder(config, &reader, global_header).map_err(failed)?;
            sound = Some(SoundFeed::new(reader, encoder.samples_per_frame()));
            audio_encoder = Some(encoder);
        }

        let options = muxer_options(destination, settings.is_live);
        log::debug!("muxing as {:?} with {options:?}", container.muxer_name);
        let muxer = match empty.start(video_encoder, audio_encoder, options) {
            Ok(muxer) => muxer,
            Err(error @ CODEC_REFUSED) if is_named => {
                let message =
                    format!("this type of file cannot hold what {name} makes; .mkv holds anything");
                return Err(destination.error(message).with_source(error));
            }
            Err(error) => return Err(failed(error)),
        };
        Ok(Self {
            muxer,
            sound,
            sound_delay: match settings.is_live {
                true => LIVE_SOUND_DELAY,
                false => Time::ZERO,
            },
            frame_interval: rate.interval(),
            frame_times: FrameTimes::new(rate),
            start: None,
            latest: Time::ZERO,
        })
    }

    /// Adds the picture of the set at `time`, and the sound before it.
    pub fn write(
        &mut self,
        destination: &Destination,
        time: Time,
        draw: impl FnOnce(&mut Canvas<'_>) -> Result<()>,
    ) -> Result<()> {
        let failed = |error| write_error(destination, error);

        // The sound begins with the first picture.
        if self.start.is_none()
            && let Some(sound) = &mut self.sound
        {
            sound.reader.seek(time)?;
        }
        let start = *self.start.get_or_insert(time);
        self.latest = self.frame_times.next(time - start);

        draw(&mut self.muxer.canvas().map_err(failed)?)?;
        self.muxer.write_picture(self.latest).map_err(failed)?;

        if let Some(sound) = &mut self.sound {
            while let Some(samples) = sound.read_whole_frame(self.latest - self.sound_delay)? {
                self.muxer.write_samples(samples).map_err(failed)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self, destination: &Destination) -> Result<()> {
        let failed = |error| write_error(destination, error);

        // The sound goes on for as long as the last picture is shown.
        if let Some(sound) = &mut self.sound {
            let end = self.latest + self.frame_interval;
            while let Some(samples) = sound.read_frame(end)? {
                self.muxer.write_samples(samples).map_err(failed)?;
            }
        }
        self.muxer.finish().map_err(failed)
    }
}

fn open_video_encoder(
    mut config: EncoderConfig,
    settings: &EncodedFileSettings,
    global_header: bool,
) -> Result<VideoEncoder, AvError> {
    let rate = settings.cadence.rate();
    if settings.is_live {
        let frames_per_keyframe = rate.first_from(LIVE_KEYFRAME_INTERVAL);
        config.set_option("g", &frames_per_keyframe.to_string());
    }
    if let Some(frames) = settings.frames_per_keyframe {
        config.set_option("g", &frames.to_string());
    }
    let encoding = VideoEncoding {
        pixels: &settings.pixels,
        format: settings.format,
        color_tags: settings.color_tags,
        rate,
        is_steady: matches!(settings.cadence, Cadence::Rate(_)),
        global_header,
    };
    log::debug!("encoding pictures with {}", config.name());
    encoders::open_video(config, encoding)
}

fn open_audio_encoder(
    config: EncoderConfig,
    reader: &SoundReader,
    global_header: bool,
) -> Result<AudioEncoder, AvError> {
    let encoding = AudioEncoding {
        sample_rate: reader.rate(),
        channels: reader.channels(),
        bits_per_second: AUDIO_BITS_PER_SECOND_PER_CHANNEL * reader.channels(),
        global_header,
    };
    log::debug!("encoding sound with {}: {encoding:?}", config.name());
    AudioEncoder::open(config, encoding)
}

/// The options of every muxer. Each takes those that it knows, and ignores the rest.
fn muxer_options(
    destination: &Destination,
    is_live: bool,
) -> &'static [(&'static str, &'static str)] {
    if is_live {
        LIVE_MUXER_OPTIONS
    } else if destination.is_regular_file() {
        &[INDEX_AT_FRONT]
    } else {
        // A pipe or a device cannot be rewritten.
        &[FRAGMENTED]
    }
}

pub(super) fn write_error(destination: &Destination, error: AvError) -> Error {
    match error {
        // The system's errors, such as a full disk, have kinds and cures of their own.
        AvError::Other { errno } => destination.failed(&io::Error::from_raw_os_error(errno)),
        error => destination
            .error(format!("cannot be written: {error}"))
            .with_source(error),
    }
}
