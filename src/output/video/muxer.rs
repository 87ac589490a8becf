//! Encoded video and sound in a container.

use std::ffi::CStr;
use std::ptr;

use ffmpeg_next::{Dictionary, Packet, Rational, codec, encoder, format};

use super::audio::AudioEncoder;
use super::pictures::{self, Choice, VideoEncoder};
use super::{Destination, Draw, WriterOptions};
use crate::ffmpeg::{self, AvError, ffi};
use crate::frame::VideoFormat;
use crate::sync::Cadence;
use crate::{Error, Result, SoundReader, Time};

/// The ticks a second of a file whose frames come at uneven times.
const FINE_CLOCK: i32 = 90_000;

/// A container and what goes in it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Recipe {
    pub muxer: &'static CStr,
    pub video: &'static [Choice],
    pub audio: &'static [Choice],
}

pub(super) struct Muxer {
    output: format::context::Output,
    video: VideoEncoder,
    audio: Option<AudioEncoder>,
    cadence: Cadence,
    time_base: Rational,
    /// The first set's time, and the last one's with its timestamp in the file.
    times: Option<(Time, Time, i64)>,
}

fn failed(destination: &Destination, error: AvError) -> Error {
    match error {
        AvError::Other { errno } => destination.failed(&std::io::Error::from_raw_os_error(errno)),
        error => destination.error(format!("cannot be written: {error}")),
    }
}

impl Muxer {
    pub fn open(
        to: &Destination,
        recipe: Recipe,
        format: VideoFormat,
        cadence: Cadence,
        sound: Option<SoundReader>,
        WriterOptions { encoder, live }: &WriterOptions,
    ) -> Result<Self> {
        ffmpeg::init();
        let find = |choices: &[Choice]| {
            let lacking = format!(
                "this FFmpeg lacks the {} encoder; choose another type of file",
                choices[0].0
            );
            pictures::find(choices).ok_or_else(|| to.error(lacking))
        };
        let io = |error| failed(to, error);
        let mut output = create(to, recipe.muxer).map_err(io)?;
        let global_header = output
            .format()
            .flags()
            .contains(format::Flags::GLOBAL_HEADER);
        let rate = cadence.rate();
        let frame_rate = Rational(rate.numerator() as i32, rate.denominator() as i32);
        let time_base = if matches!(cadence, Cadence::Rate(_)) {
            frame_rate.invert()
        } else {
            Rational(1, FINE_CLOCK)
        };

        let named = encoder.as_deref().map(|name| {
            Ok((
                pictures::named(name)?.0,
                pictures::options_of(name, format, rate),
            ))
        });
        let (codec, mut settings) = named.unwrap_or_else(|| find(recipe.video))?;
        if *live {
            // A player can then begin, and a damaged file go on, within two seconds.
            settings.set("g", &rate.first_from(Time::from_millis(2000)).to_string());
        }
        let video = VideoEncoder::open((codec, settings), format, rate, time_base, global_header)
            .map_err(|error| {
            let (name, size) = (codec.name(), format.size);
            let cure = if encoder.is_some() {
                "check that its hardware and driver are there, or choose another"
            } else {
                "choose a smaller size or rate"
            };
            to.error(format!(
                "the encoder {name} refuses {size} at {rate} frames a second ({error}); {cure}"
            ))
        })?;
        add_stream(&mut output, &video.encoder, time_base)
            .map_err(io)?
            .set_avg_frame_rate(frame_rate);
        let mut audio = None;
        if let Some(sound) = sound.filter(|_| !recipe.audio.is_empty()) {
            let opened =
                AudioEncoder::open(find(recipe.audio)?, sound, global_header).map_err(io)?;
            add_stream(&mut output, &opened.encoder, opened.encoder.time_base()).map_err(io)?;
            audio = Some(opened);
        }
        let mut options = Dictionary::new();
        options.set(
            "movflags",
            if to.is_regular_file() && !live {
                "+faststart"
            } else {
                "+frag_keyframe+delay_moov"
            },
        );
        for (name, value) in [
            ("flush_packets", "1"),
            ("frag_duration", "1000000"),
            ("cluster_time_limit", "1000"),
        ]
        .iter()
        .filter(|_| *live)
        {
            options.set(name, value);
        }
        output
            .write_header_with(options)
            .map_err(|error| match error {
                AvError::Other {
                    errno: ffmpeg_next::error::EINVAL,
                } if encoder.is_some() => to.error(format!(
                    "this type of file cannot hold what {} makes; .mkv holds anything",
                    codec.name()
                )),
                error => io(error),
            })?;
        Ok(Self {
            output,
            video,
            audio,
            cadence,
            time_base,
            times: None,
        })
    }

    fn ticks(&self, time: Time) -> i64 {
        (time.as_secs_f64() / f64::from(self.time_base)).round() as i64
    }

    pub fn write(&mut self, to: &Destination, time: Time, draw: Draw<'_>) -> Result<()> {
        let io = |error| failed(to, error);
        if let (None, Some(audio)) = (self.times, &mut self.audio) {
            audio.reader.seek(time)?;
        }
        let (first, _, last_pts) = self.times.unwrap_or((time, time, -1));
        let pts = self.ticks(time - first).max(last_pts + 1);
        self.times = Some((first, time, pts));
        draw(&mut self.video.canvas().map_err(io)?)?;
        self.video.send(pts).map_err(io)?;
        self.drain_video().map_err(io)?;
        self.write_sound(to, time - first, false)
    }

    fn drain_video(&mut self) -> Result<(), AvError> {
        let duration = self.ticks(self.cadence.rate().interval());
        drain(&mut self.video.encoder, &mut self.output, 0, Some(duration))
    }

    fn write_sound(&mut self, to: &Destination, until: Time, last: bool) -> Result<()> {
        let Some(audio) = &mut self.audio else {
            return Ok(());
        };
        loop {
            let frame = audio.next_frame(until, last)?;
            let sent = match &frame {
                Some(frame) => audio.encoder.send_frame(frame),
                None if last => audio.encoder.send_eof(),
                None => return Ok(()),
            };
            sent.and_then(|()| drain(&mut audio.encoder, &mut self.output, 1, None))
                .map_err(|error| failed(to, error))?;
            if frame.is_none() {
                return Ok(());
            }
        }
    }

    pub fn finish(mut self, to: &Destination) -> Result<()> {
        let (first, last, _) = self.times.unwrap_or_default();
        self.write_sound(to, last - first + self.cadence.rate().interval(), true)?;
        let flushed = self
            .video
            .encoder
            .send_eof()
            .and_then(|()| self.drain_video());
        // SAFETY: the header has been written, so the context has its file.
        let closed = flushed.and_then(|()| unsafe {
            let context = self.output.as_mut_ptr();
            ffmpeg::check(ffi::av_write_trailer(context))?;
            // The last bytes may still be in FFmpeg's buffer, and closing would not say if writing them failed.
            ffi::avio_flush((*context).pb);
            ffmpeg::check((*(*context).pb).error)
        });
        closed.map_err(|error| failed(to, error))
    }
}

fn create(to: &Destination, muxer: &CStr) -> Result<format::context::Output, AvError> {
    let url = ffmpeg::file_url(to.path())?;
    // SAFETY: `Output` owns the context from the moment it exists, and closes its file.
    unsafe {
        let mut context = ptr::null_mut();
        ffmpeg::check(ffi::avformat_alloc_output_context2(
            &mut context,
            ptr::null(),
            muxer.as_ptr(),
            url.as_ptr(),
        ))?;
        let output = format::context::Output::wrap(context);
        ffmpeg::check(ffi::avio_open(
            &mut (*context).pb,
            url.as_ptr(),
            ffi::AVIO_FLAG_WRITE,
        ))?;
        Ok(output)
    }
}

fn add_stream<'a>(
    output: &'a mut format::context::Output,
    encoder: &codec::Context,
    time_base: Rational,
) -> Result<format::stream::StreamMut<'a>, AvError> {
    let mut stream = output.add_stream_with(encoder)?;
    stream.set_time_base(time_base);
    Ok(stream)
}

/// Writes the packets that an encoder has ready.
fn drain(
    encoder: &mut encoder::Encoder,
    output: &mut format::context::Output,
    stream: usize,
    duration: Option<i64>,
) -> Result<(), AvError> {
    let time_base = output
        .stream(stream)
        .ok_or(AvError::StreamNotFound)?
        .time_base();
    loop {
        let mut packet = Packet::empty();
        match encoder.receive_packet(&mut packet) {
            Err(AvError::Eof | ffmpeg::AGAIN) => return Ok(()),
            received => received?,
        }
        packet.set_stream(stream);
        packet.set_duration(duration.unwrap_or(packet.duration()));
        packet.rescale_ts(encoder.time_base(), time_base);
        packet.write_interleaved(output)?;
    }
}
