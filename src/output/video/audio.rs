//! Sound to packets.

use ffmpeg_next::format::sample::{Sample, Type};
use ffmpeg_next::{ChannelLayout, Dictionary, codec, encoder, frame};

use super::pictures::Choice;
use crate::ffmpeg::AvError;
use crate::{Result, SoundReader, Time};

pub(super) const AAC: &[Choice] = &[("aac", &[("aac_coder", "fast")])];
pub(super) const OPUS: &[Choice] = &[("libopus", &[]), ("libvorbis", &[])];

const BITS_A_SECOND_A_CHANNEL: usize = 96_000;

pub(super) struct AudioEncoder {
    pub encoder: encoder::Audio,
    pub reader: SoundReader,
    /// The samples of each channel sent so far.
    sent: i64,
    /// What is added to every timestamp.
    delay: i64,
    samples: Vec<f32>,
}

impl AudioEncoder {
    pub fn open(
        (codec, options): (ffmpeg_next::Codec, Dictionary<'_>),
        reader: SoundReader,
        global_header: bool,
    ) -> Result<Self, AvError> {
        let mut settings = codec::Context::new_with_codec(codec).encoder().audio()?;
        settings.set_format(Sample::F32(if codec.name() == "libopus" {
            Type::Packed
        } else {
            Type::Planar
        }));
        settings.set_rate(reader.rate() as i32);
        settings.set_time_base((1, reader.rate() as i32));
        settings.set_channel_layout(ChannelLayout::default(reader.channels() as i32));
        settings.set_bit_rate(BITS_A_SECOND_A_CHANNEL * reader.channels());
        if global_header {
            settings.set_flags(codec::Flags::GLOBAL_HEADER);
        }
        let encoder = settings.open_with(options)?;
        // WebM readers take Opus's delay off every timestamp, but only FFmpeg 6 and later add it when writing.
        let uncompensated = codec.name() == "libopus" && ffmpeg_next::format::version() >> 16 < 60;
        let delay = if uncompensated {
            // SAFETY: the context is valid.
            unsafe { (*encoder.as_ptr()).initial_padding }.into()
        } else {
            0
        };
        Ok(Self {
            encoder,
            reader,
            sent: 0,
            delay,
            samples: Vec::new(),
        })
    }

    /// The next frame of the sound before `until`, which counts from the start of the file. Only the `last` may be short.
    pub fn next_frame(&mut self, until: Time, last: bool) -> Result<Option<frame::Audio>> {
        let wanted =
            (until.as_secs_f64() * f64::from(self.reader.rate())).round() as i64 - self.sent;
        let whole = i64::from(self.encoder.frame_size().max(1));
        if wanted < if last { 1 } else { whole } {
            return Ok(None);
        }
        let (count, channels) = (wanted.min(whole) as usize, self.reader.channels());
        self.samples.resize(count * channels, 0.0);
        self.reader.read(&mut self.samples)?;
        let mut frame =
            frame::Audio::new(self.encoder.format(), count, self.encoder.channel_layout());
        frame.set_rate(self.reader.rate());
        frame.set_pts(Some(self.sent + self.delay));
        if frame.is_packed() {
            frame.data_mut(0)[..4 * self.samples.len()]
                .copy_from_slice(bytemuck::cast_slice(&self.samples));
        } else {
            for channel in 0..channels {
                let samples = self.samples[channel..].iter().step_by(channels);
                frame
                    .plane_mut::<f32>(channel)
                    .iter_mut()
                    .zip(samples)
                    .for_each(|(to, from)| *to = *from);
            }
        }
        self.sent += count as i64;
        Ok(Some(frame))
    }
}
