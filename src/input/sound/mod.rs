//! An input's sound, placed on the timeline with its pictures.

mod recording;

pub(crate) use recording::Recording;

use std::collections::VecDeque;
use std::ptr;

use ffmpeg_next::{decoder, frame};

use crate::ffmpeg::{self, AvError, ffi};
use crate::input::Source;
use crate::input::video::container::Container;
use crate::input::video::packets::Packets;
use crate::{ClockMap, Error, Result, Time};

/// Sound runs on unbroken until its timestamps are this far off; then silence is put in, or samples are left out.
const SLACK: Time = Time::from_millis(20);
/// How much earlier than a seek's target decoding begins, for codecs that need a run-up.
const RUN_UP: Time = Time::from_millis(500);

/// Converts decoded sound to interleaved floats at one rate, following changes of format.
struct Resampler {
    context: *mut ffi::SwrContext,
    /// The sample format, rate and channel count that the context takes.
    from: (i32, i32, i32),
}

impl Resampler {
    /// `stretch` makes the sound that many times longer.
    fn run(
        &mut self,
        frame: &frame::Audio,
        rate: u32,
        channels: usize,
        stretch: f64,
    ) -> Result<Vec<f32>, AvError> {
        // SAFETY: the frame is a decoded one, the context is set up for its format, and the output has the room that
        // the context asks for.
        unsafe {
            let frame = &*frame.as_ptr();
            let from = (frame.format, frame.sample_rate, frame.ch_layout.nb_channels);
            if from != self.from {
                let [mut stored, mut wanted]: [ffi::AVChannelLayout; 2] = std::mem::zeroed();
                ffi::av_channel_layout_default(&mut wanted, channels as i32);
                match frame.ch_layout.order {
                    ffi::AVChannelOrder::AV_CHANNEL_ORDER_NATIVE => stored = frame.ch_layout,
                    _ => ffi::av_channel_layout_default(&mut stored, from.2),
                }
                // Only the ratio of the rates matters, so both are multiplied to give a drift enough digits.
                let digits = if stretch == 1.0 { 1.0 } else { 200.0 };
                let (to_rate, from_rate) = (
                    (f64::from(rate) * digits) as i32,
                    (f64::from(from.1) * digits / stretch).round() as i32,
                );
                let format = std::mem::transmute::<i32, ffi::AVSampleFormat>(from.0);
                let float = ffi::AVSampleFormat::AV_SAMPLE_FMT_FLT;
                ffmpeg::check(ffi::swr_alloc_set_opts2(
                    &mut self.context,
                    &mut wanted,
                    float,
                    to_rate,
                    &mut stored,
                    format,
                    from_rate,
                    0,
                    ptr::null_mut(),
                ))?;
                // Many channels mixed into few must not clip.
                ffmpeg::check(ffi::av_opt_set_double(
                    self.context.cast(),
                    c"rematrix_maxval".as_ptr(),
                    1.0,
                    0,
                ))?;
                ffmpeg::check(ffi::swr_init(self.context))?;
                self.from = from;
            }
            let room = ffi::swr_get_out_samples(self.context, frame.nb_samples).max(0);
            let mut samples = vec![0.0_f32; room as usize * channels];
            let mut out = samples.as_mut_ptr().cast::<u8>();
            let made = ffi::swr_convert(
                self.context,
                &raw mut out,
                room,
                frame.extended_data.cast(),
                frame.nb_samples,
            );
            ffmpeg::check(made)?;
            samples.truncate(made as usize * channels);
            Ok(samples)
        }
    }
}

impl Drop for Resampler {
    fn drop(&mut self) {
        // SAFETY: null or this resampler's own context.
        unsafe { ffi::swr_free(&mut self.context) };
    }
}

// SAFETY: the context is owned, and tied to no thread.
unsafe impl Send for Resampler {}

/// An input's sound and its place on the timeline. It does not depend on the session that it came from.
#[derive(Debug, Clone)]
pub struct SoundTrack {
    pub(crate) source: Source,
    pub(crate) track: usize,
    /// The timestamp that the clock map counts from.
    pub(crate) origin: Time,
    pub(crate) map: ClockMap,
}

impl SoundTrack {
    /// The same sound under another offset and drift.
    pub fn with_clock(self, map: ClockMap) -> Self {
        Self { map, ..self }
    }

    /// Opens it at the start of the timeline.
    pub fn open(&self) -> Result<SoundReader> {
        SoundReader::open(self)
    }
}

/// Reads one input's sound as it falls on the timeline: offset, stretched, and silent where the input has none.
pub struct SoundReader {
    packets: Packets,
    codec: decoder::Opened,
    resampler: Resampler,
    origin: Time,
    map: ClockMap,
    rate: u32,
    channels: usize,
    /// The next sample to hand out, counting from 0 on the timeline.
    position: i64,
    /// Decoded and not yet handed out.
    queue: VecDeque<f32>,
    /// The place on the timeline just after the queue; `None` until something has been decoded.
    queue_end: Option<i64>,
    /// Whether anything has been read since the file was opened.
    touched: bool,
    drained: bool,
}

impl SoundReader {
    fn open(
        &SoundTrack {
            ref source,
            track,
            origin,
            map,
        }: &SoundTrack,
    ) -> Result<Self> {
        let packets = Packets::new(Container::open(source)?, track)?;
        let codec = crate::input::video::decoder::open_codec(&packets, 1, None)?;
        // SAFETY: the context is valid.
        let channels = unsafe { (*codec.as_ptr()).ch_layout.nb_channels }.clamp(1, 2) as usize;
        let resampler = Resampler {
            context: ptr::null_mut(),
            from: (0, 0, 0),
        };
        let (queue, rate) = (VecDeque::new(), 48_000);
        Ok(Self {
            packets,
            codec,
            resampler,
            origin,
            map,
            rate,
            channels,
            position: 0,
            queue,
            queue_end: None,
            touched: false,
            drained: false,
        })
    }

    /// The samples a second of each channel: 48,000 unless [`convert_to`](Self::convert_to) says otherwise.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// One for mono sound and two for any other, unless [`convert_to`](Self::convert_to) says otherwise.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// Changes the rate and the number of channels, and goes back to the start of the timeline.
    pub fn convert_to(&mut self, rate: u32, channels: usize) -> Result<()> {
        if !(1000..=768_000).contains(&rate) || !(1..=64).contains(&channels) {
            return Err(Error::usage(format!(
                "sound cannot have {channels} channels at {rate} Hz"
            )));
        }
        (self.rate, self.channels) = (rate, channels);
        self.seek(Time::ZERO)
    }

    fn samples_in(&self, time: Time) -> i64 {
        (time.as_secs_f64() * f64::from(self.rate)).round() as i64
    }

    /// Goes on from `time` on the timeline.
    pub fn seek(&mut self, time: Time) -> Result<()> {
        let elapsed = self.map.elapsed(time) - RUN_UP;
        // Where the clock may restart, a timestamp names no one place in the file.
        let sought = elapsed > Time::ZERO
            && !self.packets.may_restart()
            && self
                .packets
                .seek(self.packets.base.ticks(self.origin + elapsed), false);
        if sought || self.touched {
            if !sought {
                self.packets.reopen()?;
            }
            self.codec = crate::input::video::decoder::open_codec(&self.packets, 1, None)?;
        }
        self.queue.clear();
        self.resampler.from = (0, 0, 0);
        (self.position, self.queue_end, self.touched, self.drained) =
            (self.samples_in(time), None, sought, false);
        Ok(())
    }

    /// Fills `out` with the next samples, channels interleaved.
    pub fn read(&mut self, out: &mut [f32]) -> Result<()> {
        for sample in out.chunks_mut(self.channels) {
            while !self.drained && self.queue_end.is_none_or(|end| end <= self.position) {
                self.decode()?;
            }
            let start = self.queue_end.unwrap_or(0) - (self.queue.len() / self.channels) as i64;
            if start <= self.position {
                self.queue.drain(
                    ..((self.position - start) as usize * self.channels).min(self.queue.len()),
                );
                sample.fill_with(|| self.queue.pop_front().unwrap_or(0.0));
            } else {
                sample.fill(0.0);
            }
            self.position += 1;
        }
        Ok(())
    }

    /// The next samples as they were decoded, with the place of the first; `None` at the end. Not to be mixed with `read`.
    pub(crate) fn next_block(&mut self) -> Result<Option<(i64, Vec<f32>)>> {
        self.decode()?;
        if self
            .packets
            .container
            .source
            .stop
            .load(std::sync::atomic::Ordering::Relaxed)
        {
            return Err(Error::interrupted());
        }
        let samples = Vec::from(std::mem::take(&mut self.queue));
        Ok(self
            .queue_end
            .filter(|_| !self.drained)
            .map(|end| (end - (samples.len() / self.channels) as i64, samples)))
    }

    /// Replaces the queue, which has been used up, with the next frame. Damaged packets become silence.
    fn decode(&mut self) -> Result<()> {
        self.touched = true;
        self.queue.clear();
        let mut frame = frame::Audio::empty();
        while let Err(error) = self.codec.receive_frame(&mut frame) {
            let refused = match self.packets.next()? {
                Some(marked) if self.is_long_past(&marked.packet) => continue,
                Some(marked) => self.codec.send_packet(&marked.packet) == Err(AvError::Eof),
                None => self.codec.send_eof().is_err(),
            };
            if refused || error == AvError::Eof {
                self.drained = true;
                return Ok(());
            }
        }
        let stretch = 1.0 + self.map.drift_ppm() / 1e6;
        let samples = self
            .resampler
            .run(&frame, self.rate, self.channels, stretch);
        let source = &self.packets.container.source;
        self.queue = samples
            .map_err(|error| source.error(format!("its sound cannot be converted: {error}")))?
            .into();
        let stated = frame.timestamp().map(|stamp| self.place(stamp));
        let start = match (stated, self.queue_end) {
            (Some(stated), Some(end)) if (stated - end).abs() <= self.samples_in(SLACK) => end,
            (stated, end) => stated.or(end).unwrap_or(0),
        };
        self.queue_end = Some(start + (self.queue.len() / self.channels) as i64);
        Ok(())
    }

    fn place(&self, stamp: i64) -> i64 {
        self.samples_in(self.map.place(self.packets.base.time(stamp) - self.origin))
    }

    fn is_long_past(&self, packet: &ffmpeg_next::Packet) -> bool {
        let end = packet
            .pts()
            .map(|pts| self.place(pts.saturating_add(packet.duration())));
        self.queue_end.is_none()
            && end.is_some_and(|end| end < self.position - 2 * self.samples_in(RUN_UP))
    }
}

impl std::fmt::Debug for SoundReader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SoundReader")
            .field("source", &self.packets.container.source)
            .finish_non_exhaustive()
    }
}
