//! One unbroken stream of sound along the timeline, from one track or from several in turn.
//!
//! A *position* here is a place on the timeline, counted in samples of the output from its 0.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::decoder::{DEFAULT_RATE, SoundDecoder, SoundFormat};
use super::live::LiveSoundDecoder;
use super::{FileSound, SoundPart, SoundTrack};
use crate::ffmpeg::resampler::MAX_CHANNELS;
use crate::input::Source;
use crate::{Error, ErrorKind, Result, Time};

const MIN_RATE: u32 = 1000;
pub(super) const MAX_RATE: u32 = 768_000;

/// A shorter gap in the sound of a camera that is running is left silent. Sound seldom begins and
/// ends exactly with its pictures, and a moment of another camera's would only be a click.
pub(super) const MIN_FILLED_GAP: Time = Time::from_millis(100);
/// A live input is asked this often whether its sound has come...
const LIVE_POLL: Time = Time::from_millis(10);
/// ...and keeps its turn for this long without any.
const LIVE_PATIENCE: Time = Time::from_millis(1000);

/// Reads an input's sound as it falls on the timeline: offset, stretched, and silent where neither
/// the input nor any [fallback](SoundTrack::with_fallback) has any.
pub struct SoundReader {
    /// The first of these that has sound at a position is heard there.
    tracks: Vec<TrackInTurn>,
    format: SoundFormat,
    /// The position of the next sample to hand out.
    position: i64,
}

/// One of the tracks that a reader takes its sound from.
struct TrackInTurn {
    /// It is shared, so that each read can hold it while it changes the rest.
    part: Arc<SoundPart>,
    /// A file has none until it is needed, nor once it has ended.
    decoder: Option<SoundDecoder>,
    live_decoder: Option<LiveSoundDecoder>,
    /// It is known to have no sound from the reader's position up to this one.
    silent_until: i64,
    /// No later track is heard before this position, although this one is silent.
    keeps_turn_until: i64,
}

impl TrackInTurn {
    fn new(part: Arc<SoundPart>) -> Self {
        Self {
            part,
            decoder: None,
            live_decoder: None,
            silent_until: i64::MIN,
            keeps_turn_until: i64::MIN,
        }
    }

    /// Fills the start of `out` with the sound from `position` on, and returns how many samples of
    /// each channel that is. If there is none, it notes how long that lasts.
    fn read(&mut self, position: i64, format: SoundFormat, out: &mut [f32]) -> Result<usize> {
        if position < self.silent_until {
            return Ok(0);
        }
        match &*self.part.clone() {
            SoundPart::File { sound, pictures } => {
                self.read_file(sound, pictures, position, format, out)
            }
            SoundPart::Live(source) => self.read_live(source, position, format, out),
        }
    }

    fn read_live(
        &mut self,
        source: &Source,
        position: i64,
        format: SoundFormat,
        out: &mut [f32],
    ) -> Result<usize> {
        let new_decoder = || LiveSoundDecoder::new(source.live_sound.clone().unwrap_or_default());
        let decoder = self.live_decoder.get_or_insert_with(new_decoder);
        let length = decoder.read(source, position, format, out)?;
        if length == 0 {
            self.silent_until = position + format.samples_in(LIVE_POLL);
            let lately = position - format.samples_in(LIVE_PATIENCE);
            if decoder.queue_end.is_some_and(|end| end > lately) {
                self.keeps_turn_until = self.silent_until;
            }
        }
        Ok(length)
    }

    fn read_file(
        &mut self,
        sound: &FileSound,
        pictures: &Range<Time>,
        position: i64,
        format: SoundFormat,
        out: &mut [f32],
    ) -> Result<usize> {
        let decoder = match &mut self.decoder {
            Some(decoder) => decoder,
            None => {
                let mut decoder = SoundDecoder::open(sound)?;
                decoder.seek(format.time_of(position), format)?;
                self.decoder.insert(decoder)
            }
        };

        let next_sound = decoder.find_sound(position)?.unwrap_or(i64::MAX);
        if next_sound == position {
            return Ok(decoder.read(out));
        }

        self.silent_until = next_sound;
        if next_sound == i64::MAX {
            self.decoder = None;
        }
        let pictures = sound.map.place(pictures.start)..sound.map.place(pictures.end);
        let gap_end = next_sound.min(format.samples_in(pictures.end));
        let is_running = position >= format.samples_in(pictures.start);
        if is_running && gap_end.saturating_sub(position) < format.samples_in(MIN_FILLED_GAP) {
            self.keeps_turn_until = gap_end;
        }
        log::debug!(
            "{}: has no sound at {}",
            sound.source.name(),
            format.time_of(position)
        );
        Ok(0)
    }
}

impl SoundReader {
    pub(super) fn open(track: &SoundTrack) -> Result<Self> {
        let mut reader = Self {
            tracks: track
                .placed_parts()
                .map(Arc::new)
                .map(TrackInTurn::new)
                .collect(),
            format: SoundFormat {
                rate: DEFAULT_RATE,
                channels: 2,
            },
            position: 0,
        };
        let first = &mut reader.tracks[0];
        if let SoundPart::File { sound, .. } = &*first.part {
            let decoder = first.decoder.insert(SoundDecoder::open(sound)?);
            reader.format.channels = decoder.format().channels.min(2);
            decoder.set_format(reader.format);
        }
        Ok(reader)
    }

    /// The samples a second of each channel: 48,000 unless [`convert_to`](Self::convert_to) says
    /// otherwise.
    pub fn rate(&self) -> u32 {
        self.format.rate
    }

    /// One for mono sound and two for any other, unless [`convert_to`](Self::convert_to) says
    /// otherwise.
    pub fn channels(&self) -> usize {
        self.format.channels
    }

    /// Changes the rate and the number of channels, and goes back to the start of the timeline.
    pub fn convert_to(&mut self, rate: u32, channels: usize) -> Result<()> {
        if !(MIN_RATE..=MAX_RATE).contains(&rate) || !(1..=MAX_CHANNELS).contains(&channels) {
            return Err(Error::usage(format!(
                "sound cannot have {channels} channels at {rate} Hz"
            )));
        }
        self.format = SoundFormat { rate, channels };
        self.seek(Time::ZERO)
    }

    /// Goes on from `time` on the timeline.
    pub fn seek(&mut self, time: Time) -> Result<()> {
        let own_decoder = self.tracks[0].decoder.take();
        for in_turn in &mut self.tracks {
            *in_turn = TrackInTurn::new(in_turn.part.clone());
        }
        self.position = self.format.samples_in(time);

        if let Some(mut decoder) = own_decoder {
            decoder.seek(time, self.format)?;
            self.tracks[0].decoder = Some(decoder);
        }
        Ok(())
    }

    /// Fills `out` with the next samples, channels interleaved.
    pub fn read(&mut self, mut out: &mut [f32]) -> Result<()> {
        while !out.is_empty() {
            let length = self.read_stretch(out)?;
            self.position += length as i64;
            let filled = out.len().min(length * self.format.channels);
            out = &mut out[filled..];
        }
        Ok(())
    }

    /// Fills the start of `out` from one track, or with silence. Returns how many samples of each
    /// channel that is, which is at least one.
    fn read_stretch(&mut self, mut out: &mut [f32]) -> Result<usize> {
        let Self {
            format, position, ..
        } = *self;
        for (rank, in_turn) in self.tracks.iter_mut().enumerate() {
            match in_turn.read(position, format, out) {
                Ok(0) => {}
                Err(error) if rank > 0 && error.kind() != ErrorKind::Interrupted => {
                    log::warn!("{error}; its sound is left out");
                    in_turn.silent_until = i64::MAX;
                }
                done => return done,
            }

            // What takes this track's place ends where the track may be heard again.
            let keeps_turn = position < in_turn.keeps_turn_until;
            let end = if keeps_turn {
                in_turn.keeps_turn_until
            } else {
                in_turn.silent_until
            };
            let length = usize::try_from(end.saturating_sub(position)).unwrap_or(usize::MAX);
            let value_count = out.len().min(length.saturating_mul(format.channels));
            out = &mut out[..value_count];
            if keeps_turn {
                break;
            }
        }
        out.fill(0.0);
        Ok(out.len().div_ceil(format.channels))
    }
}

impl fmt::Debug for SoundReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SoundReader")
            .field("first", &self.tracks[0].part)
            .finish_non_exhaustive()
    }
}
