//! Any stretch of a track's own samples, the same in whatever order they are asked for.
//!
//! What a lossy decoder gives depends a little on where it began: AAC, for one, fills bands with
//! noise from a running generator. So the track is cut into *chunks* of a second, and each is
//! always decoded afresh from the same place shortly before it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use super::FileSound;
use super::decoder::{SoundDecoder, SoundFormat};
use super::reader::MAX_RATE;
use super::survey::Survey;
use crate::input::deadline::Deadline;
use crate::{Result, memory};

pub(super) struct Samples {
    chunks: ChunkDecoder,
    /// The chunks that the last stretch needed, by their numbers.
    kept: BTreeMap<i64, Vec<f32>>,
}

impl Samples {
    pub fn open(track: FileSound, deadline: Deadline<'_>) -> Result<Self> {
        let source = &track.source;
        let no_sound = || source.error("holds no sound that can be decoded; it may be damaged");
        let mut decoder = SoundDecoder::open(&track)?;
        let format = decoder.take_own_format()?.ok_or_else(no_sound)?;
        if !(1..=MAX_RATE).contains(&format.rate) {
            return Err(source.error(format!(
                "its sound has {} samples a second, and only 1 to {MAX_RATE} can be read; make a \
                 copy at another rate",
                format.rate
            )));
        }
        let survey = Survey::of(&mut decoder, deadline)?.ok_or_else(no_sound)?;
        let method = match survey.landmarks {
            Some(_) => "by counting them all, since its timestamps are not exact",
            None => "by their timestamps",
        };
        log::debug!("{}: its samples are found {method}", source.name());

        let chunks = ChunkDecoder {
            track,
            format,
            survey,
            decoders: [Some(decoder), None],
        };
        Ok(Self {
            chunks,
            kept: BTreeMap::new(),
        })
    }

    /// The track's own rate and channels.
    pub fn format(&self) -> SoundFormat {
        self.chunks.format
    }

    /// The positions over which the sound runs.
    pub fn span(&self) -> Range<i64> {
        self.chunks.survey.decoded.start..self.chunks.survey.end
    }

    /// The samples at these positions, channels interleaved, with silence where there are none.
    pub fn read(&mut self, positions: Range<i64>) -> Result<Vec<f32>> {
        let channels = self.format().channels;
        let mut stretch = Stretch::silent(positions.clone(), channels)?;
        let numbers = self.chunks.numbers_for(positions);
        self.kept.retain(|number, _| numbers.contains(number));
        for number in numbers {
            let chunk = match self.kept.entry(number) {
                Entry::Occupied(kept) => kept.into_mut(),
                Entry::Vacant(absent) => absent.insert(self.chunks.decode(number)?),
            };
            stretch.overlay(self.chunks.start_of(number), chunk);
        }
        Ok(stretch.values)
    }
}

struct ChunkDecoder {
    track: FileSound,
    format: SoundFormat,
    survey: Survey,
    /// Between landmarks, one takes the even chunks and one the odd. Reading in order then never
    /// has to go back, which some containers can do only from their start.
    decoders: [Option<SoundDecoder>; 2],
}

impl ChunkDecoder {
    fn start_of(&self, number: i64) -> i64 {
        self.survey.decoded.start + number * i64::from(self.format.rate)
    }

    /// The chunks that have samples at any of these positions.
    fn numbers_for(&self, positions: Range<i64>) -> Range<i64> {
        let decoded = &self.survey.decoded;
        let first = positions.start.max(decoded.start);
        let last = positions.end.min(decoded.end) - 1;
        if last < first {
            return 0..0;
        }
        let number_of = |position| (position - decoded.start) / i64::from(self.format.rate);
        number_of(first)..number_of(last) + 1
    }

    fn decode(&mut self, number: i64) -> Result<Vec<f32>> {
        let turn = match self.survey.landmarks {
            Some(_) => number as usize % 2,
            None => 0,
        };
        // A decoder that fails is not put back, since its position is unknown.
        let mut decoder = match self.decoders[turn].take() {
            Some(decoder) => decoder,
            None => SoundDecoder::open(&self.track)?,
        };
        decoder.set_format(self.format);

        let positions = self.start_of(number)..self.start_of(number + 1);
        self.approach(&mut decoder, positions.start)?;
        let mut chunk = Stretch::silent(positions.clone(), self.format.channels)?;
        while let Some(block) = decoder.next_block()? {
            chunk.overlay(block.start, &block.samples);
            if block.end(self.format) >= positions.end {
                break;
            }
        }
        self.decoders[turn] = Some(decoder);
        Ok(chunk.values)
    }

    /// Moves a decoder to far enough before `position` for it to have settled there.
    fn approach(&self, decoder: &mut SoundDecoder, position: i64) -> Result<()> {
        if position == self.survey.decoded.start {
            return decoder.rewind();
        }
        let Some(landmarks) = &self.survey.landmarks else {
            return decoder.seek(self.format.time_of(position), self.format);
        };
        let passed = landmarks.partition_point(|landmark| landmark.start <= position);
        match landmarks[..passed] {
            // The very first packet says what to skip only when the file has just been opened.
            [_, .., lead_in, landmark] => decoder.resume(lead_in.packet, landmark),
            _ => decoder.rewind(),
        }
    }
}

/// The samples at some positions, while they are put together.
struct Stretch {
    positions: Range<i64>,
    channels: usize,
    values: Vec<f32>,
}

impl Stretch {
    fn silent(positions: Range<i64>, channels: usize) -> Result<Self> {
        let count = (positions.end - positions.start) as usize;
        let values = memory::zeroed(count * channels, format_args!("{count} samples of sound"))?;
        Ok(Self {
            positions,
            channels,
            values,
        })
    }

    /// Copies in whatever it has room for of samples that begin at `start`.
    fn overlay(&mut self, start: i64, values: &[f32]) {
        let end = start + (values.len() / self.channels) as i64;
        let shared = start.max(self.positions.start)..end.min(self.positions.end);
        if shared.is_empty() {
            return;
        }
        let places_from = |first: i64| {
            let place = |position: i64| (position - first) as usize * self.channels;
            place(shared.start)..place(shared.end)
        };
        let own_places = places_from(self.positions.start);
        self.values[own_places].copy_from_slice(&values[places_from(start)]);
    }
}
