//! The sound of a live input: its latest packets, and reading them along the timeline.
//!
//! Packets are decoded only when they are read. They are on the clock of their stream's pictures,
//! so the place of the latest picture gives theirs.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ffmpeg_next::{Packet, decoder, frame};

use super::decoder::{SoundFormat, hand_out};
use crate::ffmpeg::resampler::{ResampleTo, SoundResampler};
use crate::input::video::description::TrackDescription;
use crate::input::{Source, TimeBase};
use crate::{Result, Time};

/// Packets are kept this long, which is more than the longest latency.
const MAX_AGE: Time = Time::from_millis(40_000);
const MAX_PACKETS: usize = 8192;
/// A stamp that goes back by more than this begins a new clock.
const MAX_STEP_BACK: Time = Time::from_millis(1000);
/// Sound runs on unbroken until it is this far from its pictures, whose places move in steps.
const MAX_ERROR: Time = Time::from_millis(70);
/// How long before a place decoding begins, for codecs whose frames need earlier ones.
const PREROLL: Time = Time::from_millis(300);

/// What a live input's threads, its session and the readers of its sound share.
#[derive(Default)]
pub(crate) struct LiveSound(Mutex<State>);

#[derive(Default)]
struct State {
    /// That of the present connection.
    track: Option<TrackDescription>,
    connection: u64,
    packets: VecDeque<(Time, Packet)>,
    /// How many packets have come before those.
    dropped: u64,
    /// A place on the timeline less its stamp, once a picture has shown that.
    delay: Option<Time>,
}

impl State {
    fn drop_packets(&mut self, count: usize) {
        self.packets.drain(..count);
        self.dropped += count as u64;
    }
}

impl LiveSound {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says that the packets to come are of a new connection.
    pub fn connect(&self, track: TrackDescription) {
        let mut state = self.lock();
        let count = state.packets.len();
        state.drop_packets(count);
        state.track = Some(track);
        state.connection += 1;
    }

    pub fn push(&self, packet: Packet) {
        let mut state = self.lock();
        let Some(track) = &state.track else { return };
        let previous = state.packets.back().map(|(stamp, _)| *stamp);
        let own = packet
            .pts()
            .map(|pts| TimeBase::new(track.time_base).time(pts));
        let Some(stamp) = own.or(previous) else {
            return;
        };

        let count = state.packets.len();
        let too_old = if previous.is_some_and(|previous| previous > stamp + MAX_STEP_BACK) {
            count
        } else {
            state.packets.partition_point(|it| it.0 < stamp - MAX_AGE)
        };
        state.drop_packets(too_old.max(count.saturating_sub(MAX_PACKETS)));
        state.packets.push_back((stamp, packet));
    }

    /// Says where the picture with this stamp is on the timeline.
    pub fn place(&self, stamp: Time, place: Time) {
        self.lock().delay = Some(place - stamp);
    }
}

/// A packet on its way to the decoder.
struct PlacedPacket {
    packet: Packet,
    /// `None` if it has no stamp of its own.
    place: Option<Time>,
}

/// Decodes a live input's sound as it comes.
pub(super) struct LiveSoundDecoder {
    sound: Arc<LiveSound>,
    /// The decoder, with the number of the connection that it is for.
    decoder: Option<(u64, decoder::Opened)>,
    resampler: SoundResampler,
    next_packet: u64,
    /// What has been decoded and not handed out, with its channels interleaved.
    queue: VecDeque<f32>,
    /// The position just after the queue, once there has been any sound.
    pub queue_end: Option<i64>,
}

impl LiveSoundDecoder {
    pub fn new(sound: Arc<LiveSound>) -> Self {
        Self {
            sound,
            decoder: None,
            resampler: SoundResampler::new(),
            next_packet: 0,
            queue: VecDeque::new(),
            queue_end: None,
        }
    }

    /// Fills the start of `out` with the sound from `position` on, as far as that has come. Returns
    /// how many samples of each channel that is.
    pub fn read(
        &mut self,
        source: &Source,
        position: i64,
        format: SoundFormat,
        out: &mut [f32],
    ) -> Result<usize> {
        let channels = format.channels;
        while self.queue.is_empty() || self.queue_end.is_none_or(|end| end <= position) {
            let Some(packet) = self.take_packet(source, format.time_of(position))? else {
                return Ok(0);
            };
            self.decode(source, &packet, format)?;
        }

        let start = self.queue_end.unwrap_or(position) - (self.queue.len() / channels) as i64;
        if start > position {
            let length = ((start - position) as usize).min(out.len().div_ceil(channels));
            out.iter_mut()
                .take(length * channels)
                .for_each(|it| *it = 0.0);
            return Ok(length);
        }
        self.queue.drain(..(position - start) as usize * channels);
        Ok(hand_out(&mut self.queue, channels, out))
    }

    /// The next packet that bears on the sound at `time`, if it has come and is due.
    fn take_packet(&mut self, source: &Source, time: Time) -> Result<Option<PlacedPacket>> {
        let state = self.sound.lock();
        let (Some(track), Some(delay)) = (&state.track, state.delay) else {
            return Ok(None);
        };
        let too_early = state
            .packets
            .partition_point(|it| it.0 + delay < time - PREROLL);
        let index = too_early.max(self.next_packet.saturating_sub(state.dropped) as usize);
        let is_due = |(stamp, _): &&(Time, Packet)| *stamp + delay <= time + MAX_ERROR;
        let Some((stamp, packet)) = state.packets.get(index).filter(is_due) else {
            return Ok(None);
        };

        if self.decoder.as_ref().map(|it| it.0) != Some(state.connection) {
            self.decoder = Some((state.connection, track.open_decoder(source, 1, None)?));
        }
        self.next_packet = state.dropped + index as u64 + 1;
        Ok(Some(PlacedPacket {
            packet: packet.clone(),
            place: packet.pts().map(|_| *stamp + delay),
        }))
    }

    /// Replaces the queue with a packet's sound. One that is damaged gives none.
    fn decode(&mut self, source: &Source, next: &PlacedPacket, format: SoundFormat) -> Result<()> {
        self.queue.clear();
        let Some((_, decoder)) = &mut self.decoder else {
            return Ok(());
        };
        if let Err(error) = decoder.send_packet(&next.packet) {
            log::trace!("{}: a packet of sound is lost: {error}", source.name());
        }
        let output = ResampleTo {
            rate: format.rate,
            channels: format.channels,
            stretch: 1.0,
        };
        let mut frame = frame::Audio::empty();
        while decoder.receive_frame(&mut frame).is_ok() {
            let samples = self.resampler.convert(&frame, output);
            let failed = |error| source.error_from("its sound cannot be converted", error);
            self.queue.extend(samples.map_err(failed)?);
        }

        let stated = next.place.map(|place| format.samples_in(place));
        let is_near = |end: &i64| {
            stated.is_none_or(|stated| (stated - end).abs() <= format.samples_in(MAX_ERROR))
        };
        let start = self.queue_end.filter(is_near).or(stated);
        self.queue_end = start.map(|start| start + (self.queue.len() / format.channels) as i64);
        Ok(())
    }
}
