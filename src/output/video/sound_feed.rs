//! Sound on its way into a file.

use crate::{Result, SoundReader, Time};

/// Cuts an input's sound into the frames that its encoder takes. Times are those of the file.
pub(super) struct SoundFeed {
    pub reader: SoundReader,
    samples_per_frame: usize,
    /// The samples of each channel that have been read.
    position: i64,
    /// The latest frame, interleaved.
    buffer: Vec<f32>,
}

impl SoundFeed {
    pub fn new(reader: SoundReader, samples_per_frame: usize) -> Self {
        Self {
            reader,
            samples_per_frame,
            position: 0,
            buffer: Vec::new(),
        }
    }

    /// The samples of each channel that are still to be read before `end`.
    fn samples_before(&self, end: Time) -> usize {
        let end_position = (end.as_secs_f64() * f64::from(self.reader.rate())).round() as i64;
        (end_position - self.position).max(0) as usize
    }

    /// The next frame, if all of it comes before `end`.
    pub fn read_whole_frame(&mut self, end: Time) -> Result<Option<&[f32]>> {
        if self.samples_before(end) < self.samples_per_frame {
            return Ok(None);
        }
        self.read_frame(end)
    }

    /// As much of the next frame as comes before `end`, if any does.
    pub fn read_frame(&mut self, end: Time) -> Result<Option<&[f32]>> {
        let length = self.samples_before(end).min(self.samples_per_frame);
        if length == 0 {
            return Ok(None);
        }
        self.buffer.resize(length * self.reader.channels(), 0.0);
        self.reader.read(&mut self.buffer)?;
        self.position += length as i64;
        Ok(Some(&self.buffer))
    }
}
