//! Decoding a sound track to the samples that fall at each place on the timeline.
//!
//! A *position* here is a place on the timeline, counted in samples of the output from its 0.

use std::collections::VecDeque;

use ffmpeg_next::{Packet, decoder, frame};

use super::FileSound;
use crate::ffmpeg::resampler::{MAX_CHANNELS, ResampleTo, SoundResampler};
use crate::ffmpeg::{AvError, fields};
use crate::input::inspection::{FindingKind, Inspection};
use crate::input::video::container_track::{ContainerTrack, WantedTrack};
use crate::input::video::packet_source::SeekPosition;
use crate::input::video::packets::{PacketBookmark, Packets};
use crate::{ClockMap, Error, Result, Time};

pub(super) const DEFAULT_RATE: u32 = 48_000;

/// The sound that is handed out.
#[derive(Clone, Copy)]
pub(crate) struct SoundFormat {
    pub rate: u32,
    pub channels: usize,
}

impl SoundFormat {
    pub fn samples_in(self, time: Time) -> i64 {
        (time.as_secs_f64() * f64::from(self.rate)).round() as i64
    }

    pub fn time_of(self, position: i64) -> Time {
        Time::from_ticks(position, 1, self.rate)
    }
}

/// Moves interleaved samples from the front of `queue` to the start of `out`. Returns how many of
/// each channel that is.
pub(super) fn hand_out(queue: &mut VecDeque<f32>, channels: usize, out: &mut [f32]) -> usize {
    let value_count = queue.len().min(out.len().next_multiple_of(channels));
    for (slot, value) in out.iter_mut().zip(queue.drain(..value_count)) {
        *slot = value;
    }
    value_count / channels
}

/// The samples of one decoded frame.
pub(crate) struct SoundBlock {
    /// The position of the first.
    pub start: i64,
    pub samples: Vec<f32>,
}

impl SoundBlock {
    /// The position just after its last sample.
    pub(super) fn end(&self, format: SoundFormat) -> i64 {
        self.start + (self.samples.len() / format.channels) as i64
    }
}

/// A packet, and the position that its sound has when the track is decoded from its start.
#[derive(Clone, Copy)]
pub(super) struct Landmark {
    pub packet: PacketBookmark,
    pub start: i64,
}

/// FFmpeg's names for the containers whose timestamps can count samples, also after a seek.
const COUNTING_CONTAINERS: [&str; 5] = ["mov", "wav", "w64", "aiff", "flac"];
/// A position before any sound, from which a little can still be subtracted.
const BEFORE_ALL: i64 = i64::MIN / 2;

/// Sound runs on unbroken until its timestamps are this far off. Then silence is put in, or samples
/// are left out.
const MAX_TIMESTAMP_ERROR: Time = Time::from_millis(20);
/// How long before a seek's target decoding begins, for codecs whose frames need earlier ones.
const PREROLL: Time = Time::from_millis(500);
/// A position that is farther ahead than this is reached by a seek.
const MAX_DECODED_AHEAD: Time = Time::from_millis(10_000);

/// Decodes one track, offset and stretched.
pub(crate) struct SoundDecoder {
    packets: Packets,
    decoder: decoder::Opened,
    resampler: SoundResampler,
    /// The timestamp that the clock map counts from.
    origin: Time,
    map: ClockMap,
    format: SoundFormat,
    /// The position of the next sample to hand out.
    position: i64,
    /// What has been decoded and not yet handed out, with its channels interleaved.
    queue: VecDeque<f32>,
    /// The position just after the queue. It is `None` until something has been decoded.
    queue_end: Option<i64>,
    /// Whether nothing has been read or sought since the file was opened.
    is_at_start: bool,
    has_ended: bool,
    /// The packet that was last given to the decoder.
    last_packet: Option<PacketBookmark>,
    /// A packet to come whose position is known better than its timestamp says.
    awaited: Option<Landmark>,
    /// Whether any frame has been stamped elsewhere than at the end of the one before.
    has_uneven_stamps: bool,
}

impl SoundDecoder {
    /// Saves time on sound that is only analysed. It must come before any is read.
    pub(super) fn resample_roughly(&mut self) {
        self.resampler = SoundResampler::rough();
    }

    /// It gives all the track's channels at 48 kHz, until it is told otherwise.
    pub(super) fn open(track: &FileSound) -> Result<Self> {
        log::debug!(
            "{}: reading sound from track {}",
            track.source.name(),
            track.track
        );
        let opener = ContainerTrack::opener(&track.source, WantedTrack::Number(track.track))?;
        let packets = Packets::open(&opener)?;
        let decoder = packets.open_decoder(1, None)?;
        let channels = fields::channel_count(&decoder).max(1);
        if channels > MAX_CHANNELS {
            return Err(track.source.error(format!(
                "its sound has {channels} channels, and only {MAX_CHANNELS} can be read; make a \
                 copy with fewer"
            )));
        }
        Ok(Self {
            packets,
            decoder,
            resampler: SoundResampler::new(),
            origin: track.origin,
            map: track.map,
            format: SoundFormat {
                rate: DEFAULT_RATE,
                channels,
            },
            position: 0,
            queue: VecDeque::new(),
            queue_end: None,
            is_at_start: true,
            has_ended: false,
            last_packet: None,
            awaited: None,
            has_uneven_stamps: false,
        })
    }

    pub fn format(&self) -> SoundFormat {
        self.format
    }

    pub(super) fn inspection(&self) -> &Inspection {
        &self.packets.source().inspection
    }

    /// Chooses the format before anything has been read.
    pub fn set_format(&mut self, format: SoundFormat) {
        self.format = format;
    }

    /// Chooses the rate and the channels of the first frame, which headers can state wrongly.
    /// Gives `None` if there is no frame. A seek or a rewind has to come before the next read.
    pub(super) fn take_own_format(&mut self) -> Result<Option<SoundFormat>> {
        self.position = BEFORE_ALL;
        self.is_at_start = false;
        let Some(frame) = self.decode_frame()? else {
            return Ok(None);
        };
        self.format = SoundFormat {
            rate: frame.rate(),
            channels: fields::of_frame(&frame).ch_layout.nb_channels.max(1) as usize,
        };
        Ok(Some(self.format))
    }

    /// The length that the track states, if what has been decoded so far shows that a
    /// [`seek`](Self::seek) is exact to the sample.
    pub(super) fn length_if_seeks_are_exact(&self) -> Option<Time> {
        let summary = self.packets.summary();
        let mut names = summary.container.split(',');
        let counts_samples = names.any(|name| COUNTING_CONTAINERS.contains(&name));
        let is_exact = counts_samples && !self.has_uneven_stamps;
        summary.stated_duration.filter(|_| is_exact)
    }

    /// The packet that the latest block came from.
    pub(super) fn last_packet(&self) -> Option<PacketBookmark> {
        self.last_packet
    }

    /// Goes back to the track's first block, wherever that is on the timeline.
    pub(super) fn rewind(&mut self) -> Result<()> {
        if !self.is_at_start {
            self.packets.reopen()?;
            self.decoder = self.packets.open_decoder(1, None)?;
        }
        self.begin_at(BEFORE_ALL);
        self.is_at_start = true;
        Ok(())
    }

    /// Decodes afresh from the packet `lead_in`. From `landmark` on, blocks have the very positions
    /// that they have when the track is decoded from its start.
    pub(super) fn resume(&mut self, lead_in: PacketBookmark, landmark: Landmark) -> Result<()> {
        self.is_at_start = false;
        self.packets.go_to(lead_in)?;
        self.decoder = self.packets.open_decoder(1, None)?;
        self.begin_at(BEFORE_ALL);
        self.awaited = Some(landmark);
        Ok(())
    }

    /// Goes on from `time` on the timeline, in this format.
    pub fn seek(&mut self, time: Time, format: SoundFormat) -> Result<()> {
        let has_sought = self.seek_packets(time);
        log::debug!(
            "{}: sound goes on from {time}, {}",
            self.packets.source().name(),
            if has_sought {
                "by a seek"
            } else {
                "by reading from its start"
            }
        );
        if !has_sought && !self.is_at_start {
            self.packets.reopen()?;
        }
        if has_sought || !self.is_at_start {
            self.decoder = self.packets.open_decoder(1, None)?;
        }

        self.format = format;
        self.begin_at(self.samples_in(time));
        self.is_at_start = !has_sought;
        Ok(())
    }

    /// Forgets what has been decoded, once the packets have moved.
    fn begin_at(&mut self, position: i64) {
        self.resampler.reset();
        self.queue.clear();
        self.queue_end = None;
        self.position = position;
        self.has_ended = false;
        self.awaited = None;
    }

    /// Tries to move the packets to a little before `time`. Returns whether they have moved.
    fn seek_packets(&mut self, time: Time) -> bool {
        let elapsed = self.map.elapsed(time) - PREROLL;
        // Where the clock may restart, a timestamp names no single place in the file.
        if elapsed <= Time::ZERO || self.packets.clock_may_restart() {
            return false;
        }
        let stamp = self.packets.time_base().ticks(self.origin + elapsed);
        self.packets.seek(SeekPosition::Stamp(stamp))
    }

    /// Goes forwards to `position`, and returns the first from there on at which there is sound.
    pub fn find_sound(&mut self, position: i64) -> Result<Option<i64>> {
        let ahead = position.saturating_sub(self.queue_end.unwrap_or(position));
        if ahead > self.samples_in(MAX_DECODED_AHEAD) && !self.has_ended {
            self.seek(self.format.time_of(position), self.format)?;
        }

        self.position = position;
        while !self.has_ended {
            if let Some(end) = self.queue_end
                && end > position
                && !self.queue.is_empty()
            {
                let start = end - self.queued_samples();
                let overdue = (position - start).max(0) as usize;
                self.queue.drain(..overdue * self.format.channels);
                return Ok(Some(start.max(position)));
            }
            self.refill_queue()?;
        }
        Ok(None)
    }

    /// Fills the start of `out` with the sound that has been [found](Self::find_sound), channels
    /// interleaved. Returns how many samples of each channel that is.
    pub fn read(&mut self, out: &mut [f32]) -> usize {
        hand_out(&mut self.queue, self.format.channels, out)
    }

    /// The next samples as they were decoded; `None` at the end.
    ///
    /// It cannot be mixed with [`read`](Self::read).
    pub fn next_block(&mut self) -> Result<Option<SoundBlock>> {
        self.refill_queue()?;
        if self.packets.source().is_stopped() {
            return Err(Error::interrupted());
        }
        let Some(end) = self.queue_end.filter(|_| !self.has_ended) else {
            return Ok(None);
        };

        let start = end - self.queued_samples();
        let samples = Vec::from(std::mem::take(&mut self.queue));
        Ok(Some(SoundBlock { start, samples }))
    }

    /// Replaces the queue, which has been used up, with the next frame.
    fn refill_queue(&mut self) -> Result<()> {
        self.is_at_start = false;
        self.queue.clear();
        let Some(frame) = self.decode_frame()? else {
            self.has_ended = true;
            return Ok(());
        };

        let output = ResampleTo {
            rate: self.format.rate,
            channels: self.format.channels,
            stretch: 1.0 + self.map.drift_ppm() / 1e6,
        };
        let source = self.packets.source();
        let samples = self
            .resampler
            .convert(&frame, output)
            .map_err(|error| source.error_from("its sound cannot be converted", error))?;
        self.queue = samples.into();
        self.queue_end = Some(self.start_of(&frame) + self.queued_samples());
        Ok(())
    }

    /// The next frame, or `None` at the end. A damaged packet gives none, and so becomes silence.
    fn decode_frame(&mut self) -> Result<Option<frame::Audio>> {
        let mut frame = frame::Audio::empty();
        while let Err(error) = self.decoder.receive_frame(&mut frame) {
            let takes_no_more = match self.packets.next()? {
                Some(next) if self.is_before_preroll(&next.packet) => continue,
                Some(next) => {
                    self.last_packet = Some(next.bookmark);
                    let outcome = self.decoder.send_packet(&next.packet);
                    if next.is_damaged || outcome.is_err_and(|error| error != AvError::Eof) {
                        self.report_damage();
                    }
                    outcome == Err(AvError::Eof)
                }
                None => self.decoder.send_eof().is_err(),
            };
            if takes_no_more || error == AvError::Eof {
                return Ok(None);
            }
        }
        Ok(Some(frame))
    }

    /// Failures before any sound are no damage: those packets only lack the ones before them.
    fn report_damage(&self) {
        if let Some(position) = self.queue_end {
            let pts = Some(self.pts_at(position));
            let message = "its sound is damaged or cut off";
            self.inspection().report(FindingKind::Damage, pts, message);
        }
    }

    /// The position of a frame that has just been decoded.
    fn start_of(&mut self, frame: &frame::Audio) -> i64 {
        let packet_number = self.last_packet.map(|packet| packet.number);
        let has_come = |landmark: &mut Landmark| packet_number == Some(landmark.packet.number);
        if let Some(landmark) = self.awaited.take_if(has_come) {
            return landmark.start;
        }

        let stated = frame.timestamp().map(|stamp| self.position_of(stamp));
        self.has_uneven_stamps |= self.queue_end.is_some() && stated != self.queue_end;
        // Timestamps are rounded, and following them exactly would click at every frame.
        if let (Some(stated), Some(previous_end)) = (stated, self.queue_end) {
            let jump = stated - previous_end;
            if jump.abs() <= self.samples_in(MAX_TIMESTAMP_ERROR) {
                return previous_end;
            }
            let step = self.format.time_of(jump);
            self.inspection()
                .report_jump(self.pts_at(previous_end), step);
        }
        stated.or(self.queue_end).unwrap_or(0)
    }

    /// Whether decoding has yet to begin, and this packet is too early to have any effect on it.
    fn is_before_preroll(&self, packet: &Packet) -> bool {
        let (None, Some(pts)) = (self.queue_end, packet.pts()) else {
            return false;
        };
        let end = self.position_of(pts.saturating_add(packet.duration()));
        end < self.position - 2 * self.samples_in(PREROLL)
    }

    /// How many samples of each channel the queue holds.
    fn queued_samples(&self) -> i64 {
        (self.queue.len() / self.format.channels) as i64
    }

    fn position_of(&self, stamp: i64) -> i64 {
        let elapsed = self.packets.time_base().time(stamp) - self.origin;
        self.samples_in(self.map.place(elapsed))
    }

    fn pts_at(&self, position: i64) -> Time {
        self.origin + self.map.elapsed(self.format.time_of(position))
    }

    fn samples_in(&self, time: Time) -> i64 {
        self.format.samples_in(time)
    }
}
