//! A file that has only sound.

use ffmpeg_next::Dictionary;
use ffmpeg_next::format::context::Output;

use super::muxer::{write_packets, write_trailer};
use super::{AudioEncoder, EmptyContainer};
use crate::ffmpeg::AvError;

const STREAM: usize = 0;

/// A container whose header has been written, and the encoder that fills it.
pub(crate) struct SoundMuxer {
    output: Output,
    audio: AudioEncoder,
}

impl SoundMuxer {
    /// `options` are the muxer's.
    pub fn start(
        container: EmptyContainer,
        audio: AudioEncoder,
        options: &[(&str, &str)],
    ) -> Result<Self, AvError> {
        let mut output = container.output;
        let mut stream = output.add_stream_with(&audio.context)?;
        stream.set_time_base(audio.context.time_base());
        let options: Dictionary<'_> = options.iter().collect();
        output.write_header_with(options)?;
        Ok(Self { output, audio })
    }

    /// Encodes one frame of interleaved samples.
    pub fn write_samples(&mut self, samples: &[f32]) -> Result<(), AvError> {
        self.audio.send(samples)?;
        write_packets(&mut self.audio.context, &mut self.output, STREAM, None)
    }

    pub fn finish(mut self) -> Result<(), AvError> {
        self.audio.context.send_eof()?;
        write_packets(&mut self.audio.context, &mut self.output, STREAM, None)?;
        write_trailer(self.output)
    }
}
