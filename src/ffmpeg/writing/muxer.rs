//! Encoded video and sound in a container.

use std::ffi::CStr;
use std::path::Path;
use std::ptr;

use ffmpeg_next::format::context::Output;
use ffmpeg_next::{Dictionary, Packet, encoder, format};

use super::{AudioEncoder, VideoEncoder};
use crate::Time;
use crate::ffmpeg::{self, AvError, ffi};
use crate::frame::Canvas;

const VIDEO_STREAM: usize = 0;
const AUDIO_STREAM: usize = 1;

/// What [`EmptyContainer::start`] fails with if the container cannot hold a stream's codec.
pub(crate) const CODEC_REFUSED: AvError = AvError::Other {
    errno: ffmpeg_next::error::EINVAL,
};

/// A container whose file is open, and has nothing in it yet.
pub(crate) struct EmptyContainer {
    pub(super) output: Output,
}

impl EmptyContainer {
    /// Opens `path` for the muxer of this name.
    pub fn create(path: &Path, muxer_name: &CStr) -> Result<Self, AvError> {
        ffmpeg::init();
        let url = ffmpeg::file_url(path)?;

        let mut context = ptr::null_mut();
        // SAFETY: both names are C strings, and the muxer may be null where it is named.
        ffmpeg::check(unsafe {
            ffi::avformat_alloc_output_context2(
                &mut context,
                ptr::null(),
                muxer_name.as_ptr(),
                url.as_ptr(),
            )
        })?;
        // SAFETY: the context is new. `Output` owns it from here on, and closes its file.
        let output = unsafe { Output::wrap(context) };

        // SAFETY: `output` keeps the context alive, and the context has no file yet.
        ffmpeg::check(unsafe {
            ffi::avio_open(&mut (*context).pb, url.as_ptr(), ffi::AVIO_FLAG_WRITE)
        })?;
        Ok(Self { output })
    }

    /// Whether codecs' parameters go in the container's header, rather than before each keyframe.
    /// Encoders have to know this when they are opened.
    pub fn needs_global_header(&self) -> bool {
        let flags = self.output.format().flags();
        flags.contains(format::Flags::GLOBAL_HEADER)
    }

    /// Adds a stream for each encoder, and writes the header. `options` are the muxer's.
    pub fn start(
        self,
        video: VideoEncoder,
        audio: Option<AudioEncoder>,
        options: &[(&str, &str)],
    ) -> Result<Muxer, AvError> {
        let mut output = self.output;
        let is_mp4 = matches!(output.format().name(), "mp4" | "mov");

        let mut video_stream = output.add_stream_with(&video.context)?;
        video_stream.set_time_base(video.time_base);
        video_stream.set_avg_frame_rate(video.frame_rate);
        // SAFETY: the stream and the context are valid. Muxers read the stream's own field.
        unsafe {
            let aspect = (*video.context.as_ptr()).sample_aspect_ratio;
            if aspect.num != aspect.den {
                (*video_stream.as_mut_ptr()).sample_aspect_ratio = aspect;
            }
        }
        if is_mp4 && video.name == "libx265" {
            // Apple's players take HEVC only under this tag.
            // SAFETY: the stream is valid, and owns its parameters.
            unsafe {
                (*(*video_stream.as_mut_ptr()).codecpar).codec_tag = u32::from_le_bytes(*b"hvc1")
            };
        }
        if let Some(audio) = &audio {
            let mut audio_stream = output.add_stream_with(&audio.context)?;
            audio_stream.set_time_base(audio.context.time_base());
        }

        let options: Dictionary<'_> = options.iter().collect();
        output.write_header_with(options)?;
        Ok(Muxer {
            output,
            video,
            audio,
            earliest_next_pts: 0,
        })
    }
}

/// A container whose header has been written, and the encoders that fill it.
pub(crate) struct Muxer {
    output: Output,
    video: VideoEncoder,
    audio: Option<AudioEncoder>,
    earliest_next_pts: i64,
}

impl Muxer {
    /// The next picture, to draw on.
    pub fn canvas(&mut self) -> Result<Canvas<'_>, AvError> {
        self.video.canvas()
    }

    /// Encodes what was drawn on the canvas, to be shown this long after the start of the file.
    pub fn write_picture(&mut self, time: Time) -> Result<(), AvError> {
        // Two times may round to the same timestamp, and timestamps must rise.
        let pts = self.video.pts_of(time).max(self.earliest_next_pts);
        self.earliest_next_pts = pts + 1;

        self.video.send(pts)?;
        self.write_video_packets()
    }

    /// Encodes one frame of interleaved samples. See [`AudioEncoder::samples_per_frame`].
    pub fn write_samples(&mut self, samples: &[f32]) -> Result<(), AvError> {
        let audio = self.audio.as_mut().ok_or(AvError::StreamNotFound)?;
        audio.send(samples)?;
        write_packets(&mut audio.context, &mut self.output, AUDIO_STREAM, None)
    }

    /// Writes what the encoders still hold, and the container's trailer.
    pub fn finish(mut self) -> Result<(), AvError> {
        if let Some(audio) = &mut self.audio {
            audio.context.send_eof()?;
            write_packets(&mut audio.context, &mut self.output, AUDIO_STREAM, None)?;
        }
        self.video.context.send_eof()?;
        self.write_video_packets()?;
        write_trailer(self.output)
    }

    fn write_video_packets(&mut self) -> Result<(), AvError> {
        let video = &mut self.video;
        let duration = Some(video.frame_duration);
        write_packets(&mut video.context, &mut self.output, VIDEO_STREAM, duration)
    }
}

/// Ends a container whose header has been written.
pub(super) fn write_trailer(mut output: Output) -> Result<(), AvError> {
    // SAFETY: the context has its file and its header. Taking it ensures that the trailer is
    // written once.
    unsafe {
        let context = output.as_mut_ptr();
        ffmpeg::check(ffi::av_write_trailer(context))?;

        // The last bytes may still be in FFmpeg's buffer, and closing the file would not say
        // if writing them failed.
        let file = (*context).pb;
        ffi::avio_flush(file);
        ffmpeg::check((*file).error)
    }
}

/// FFmpeg's encoder of DNxHR says BT.709 in every frame's header, and decoders believe that over
/// the container. This corrects it where the video is BT.2020, and leaves any other packet alone.
fn mark_dnxhr_as_bt2020(encoder: &encoder::Encoder, packet: &mut Packet) {
    const COLOR_BYTE: usize = 0x2c;
    const BT2020_BIT: u8 = 1 << 1;

    // SAFETY: the wrapper always holds a context.
    let matrix = unsafe { (*encoder.as_ptr()).colorspace };
    if encoder.id() == ffmpeg_next::codec::Id::DNXHD
        && matrix == ffi::AVColorSpace::AVCOL_SPC_BT2020_NCL
        && let Some(byte) = packet.data_mut().and_then(|data| data.get_mut(COLOR_BYTE))
    {
        *byte |= BT2020_BIT;
    }
}

/// Writes the packets that an encoder has ready. A `duration` replaces each packet's own.
pub(super) fn write_packets(
    encoder: &mut encoder::Encoder,
    output: &mut Output,
    stream_index: usize,
    duration: Option<i64>,
) -> Result<(), AvError> {
    // Writing the header may have given the stream another time base than was asked for.
    let stream = output.stream(stream_index).ok_or(AvError::StreamNotFound)?;
    let stream_time_base = stream.time_base();

    loop {
        let mut packet = Packet::empty();
        match encoder.receive_packet(&mut packet) {
            Ok(()) => {}
            Err(AvError::Eof | ffmpeg::AGAIN) => return Ok(()),
            Err(error) => return Err(error),
        }

        packet.set_stream(stream_index);
        mark_dnxhr_as_bt2020(encoder, &mut packet);
        if let Some(duration) = duration {
            packet.set_duration(duration);
        }
        packet.rescale_ts(encoder.time_base(), stream_time_base);
        packet.write_interleaved(output)?;
    }
}
