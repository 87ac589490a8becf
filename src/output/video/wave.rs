//! An input's sound as a WAV file, at its own rate and with all its channels.

use super::encoded::write_error;
use super::sound_feed::SoundFeed;
use crate::ffmpeg::writing::{
    AudioEncoder, AudioEncoding, EmptyContainer, EncoderConfig, SoundMuxer,
};
use crate::input::Recording;
use crate::{Destination, Result, SoundTrack, Time};

const SAMPLES_PER_WRITE: usize = 4096;
/// A file that outgrows WAV's 4 GiB becomes RF64.
const MUXER_OPTIONS: &[(&str, &str)] = &[("rf64", "auto")];

pub(super) struct WaveFile {
    // This comes first, so that the file is closed before it is removed.
    muxer: SoundMuxer,
    destination: Destination,
    feed: SoundFeed,
}

impl WaveFile {
    pub fn open(destination: Destination, track: &SoundTrack) -> Result<Self> {
        let mut reader = track.open()?;
        let first_file = track.first_file().map(|it| Recording::open(&it.source));
        let own = first_file.transpose()?.and_then(|file| file.sound);
        if let Some(own) = &own {
            reader.convert_to(own.sample_rate, own.channels)?;
        }
        let encoder = match own.as_ref().map(|own| own.codec.as_str()) {
            Some("pcm_s16le" | "pcm_s16be" | "pcm_u8") => "pcm_s16le",
            // Recorders use floats for sound that goes above full scale.
            Some("pcm_f32le" | "pcm_f32be" | "pcm_f64le" | "pcm_s32le") => "pcm_f32le",
            _ => "pcm_s24le",
        };
        let config = EncoderConfig::find(encoder)
            .ok_or_else(|| destination.error(format!("this FFmpeg has no encoder {encoder}")))?;

        let encoding = AudioEncoding {
            sample_rate: reader.rate(),
            channels: reader.channels(),
            bits_per_second: 0,
            global_header: false,
        };
        let start = || {
            let container = EmptyContainer::create(destination.path(), c"wav")?;
            SoundMuxer::start(
                container,
                AudioEncoder::open(config, encoding)?,
                MUXER_OPTIONS,
            )
        };
        Ok(Self {
            muxer: start().map_err(|error| write_error(&destination, error))?,
            destination,
            feed: SoundFeed::new(reader, SAMPLES_PER_WRITE),
        })
    }

    /// Has the file begin at this time on the timeline.
    pub fn begin_at(&mut self, time: Time) -> Result<()> {
        self.feed.reader.seek(time)
    }

    /// Makes the file this long.
    pub fn write_up_to(&mut self, length: Time) -> Result<()> {
        while let Some(samples) = self.feed.read_frame(length)? {
            let written = self.muxer.write_samples(samples);
            written.map_err(|error| write_error(&self.destination, error))?;
        }
        Ok(())
    }

    /// Completes the file, which has yet to get its name.
    pub fn close(self) -> Result<Destination> {
        match self.muxer.finish() {
            Ok(()) => Ok(self.destination),
            Err(error) => Err(write_error(&self.destination, error)),
        }
    }
}
