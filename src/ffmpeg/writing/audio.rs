//! An encoder of sound.

use ffmpeg_next::format::sample::{Sample, Type};
use ffmpeg_next::{ChannelLayout, codec, encoder, frame};

use super::EncoderConfig;
use crate::ffmpeg::AvError;

/// The major version of libavformat in FFmpeg 6.
const AVFORMAT_OF_FFMPEG_6: u32 = 60;

/// The sound that an [`AudioEncoder`] is opened for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct AudioEncoding {
    pub sample_rate: u32,
    pub channels: usize,
    pub bits_per_second: usize,
    /// See [`EmptyContainer::needs_global_header`](super::EmptyContainer::needs_global_header).
    pub global_header: bool,
}

/// Encodes interleaved `f32` samples.
pub(crate) struct AudioEncoder {
    pub(super) context: encoder::Audio,
    sample_rate: u32,
    channels: usize,
    /// The next frame's timestamp, in samples.
    next_pts: i64,
}

impl AudioEncoder {
    pub fn open(config: EncoderConfig, encoding: AudioEncoding) -> Result<Self, AvError> {
        let is_opus = config.name() == "libopus";
        let sample_format = match config.name() {
            "pcm_s16le" => Sample::I16(Type::Packed),
            "pcm_s24le" => Sample::I32(Type::Packed),
            "pcm_f32le" | "libopus" => Sample::F32(Type::Packed),
            _ => Sample::F32(Type::Planar),
        };

        let unopened = codec::Context::new_with_codec(config.codec);
        let mut unopened = unopened.encoder().audio()?;
        unopened.set_format(sample_format);
        unopened.set_rate(encoding.sample_rate as i32);
        unopened.set_time_base((1, encoding.sample_rate as i32));
        unopened.set_channel_layout(ChannelLayout::default(encoding.channels as i32));
        unopened.set_bit_rate(encoding.bits_per_second);
        if encoding.global_header {
            unopened.set_flags(codec::Flags::GLOBAL_HEADER);
        }
        let context = unopened.open_with(config.options)?;

        // Readers of WebM subtract Opus's delay from every timestamp, but only FFmpeg 6 and later
        // add it when writing.
        let avformat_major = ffmpeg_next::format::version() >> 16;
        let mut first_pts = 0;
        if is_opus && avformat_major < AVFORMAT_OF_FFMPEG_6 {
            // SAFETY: `context` owns the structure that the pointer leads to.
            first_pts = unsafe { (*context.as_ptr()).initial_padding };
            log::debug!("adding Opus's delay of {first_pts} samples, as this FFmpeg does not");
        }

        Ok(Self {
            context,
            sample_rate: encoding.sample_rate,
            channels: encoding.channels,
            next_pts: first_pts.into(),
        })
    }

    /// The samples of each channel that make a frame. Only the last frame may have fewer.
    pub fn samples_per_frame(&self) -> usize {
        self.context.frame_size().max(1) as usize
    }

    /// Sends one frame's interleaved samples.
    pub(super) fn send(&mut self, samples: &[f32]) -> Result<(), AvError> {
        let length = samples.len() / self.channels;
        let channel_layout = self.context.channel_layout();
        let mut frame = frame::Audio::new(self.context.format(), length, channel_layout);
        frame.set_rate(self.sample_rate);
        frame.set_pts(Some(self.next_pts));
        self.next_pts += length as i64;

        if frame.is_packed() {
            let bytes = packed(samples, self.context.format());
            frame.data_mut(0)[..bytes.len()].copy_from_slice(&bytes);
        } else {
            for channel in 0..self.channels {
                let channel_samples = samples[channel..].iter().step_by(self.channels);
                let plane = frame.plane_mut::<f32>(channel);
                for (target, sample) in plane.iter_mut().zip(channel_samples) {
                    *target = *sample;
                }
            }
        }
        self.context.send_frame(&frame)
    }
}

/// Samples as the bytes of a packed format. Integers that were decoded come back exactly.
fn packed(samples: &[f32], format: Sample) -> Vec<u8> {
    const FULL_16: f32 = (1 << 15) as f32;
    const FULL_32: f32 = (1_u32 << 31) as f32;

    // Casting to an integer clips.
    let as_16 = |sample: &f32| ((sample * FULL_16).round() as i16).to_ne_bytes();
    let as_32 = |sample: &f32| ((sample * FULL_32).round() as i32).to_ne_bytes();
    match format {
        Sample::I16(_) => samples.iter().flat_map(as_16).collect(),
        Sample::I32(_) => samples.iter().flat_map(as_32).collect(),
        _ => bytemuck::cast_slice(samples).to_vec(),
    }
}
