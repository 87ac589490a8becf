//! The reader of sound as a tensor stream. A set's window depends on the set's own time alone.

use super::samples::Samples;
use super::ticks::{NANOS_A_SECOND, TickReader, Ticks};
use crate::input::deadline::Deadline;
use crate::input::reader::{Chosen, Content, Event, InputReader, SeekTarget};
use crate::input::table::Tensor;
use crate::{Result, Time};

/// Times are rounded to nanoseconds, so a set that is at a sample can seem this much before it.
const ROUNDING: Time = Time::from_nanos(2);

pub(super) struct Windows {
    samples: Samples,
    /// The position of the sample that is at the first tick.
    first_position: i64,
    reader: TickReader,
    /// The samples of each channel that a set takes.
    length: usize,
}

impl Windows {
    pub fn new(samples: Samples, first_position: i64, ticks: Ticks, length: usize) -> Self {
        let channels = samples.format().channels;
        // A tick holds this until a set chooses it.
        let placeholder = Tensor::of_sound(&vec![0.0; channels], channels);
        Self {
            samples,
            first_position,
            reader: TickReader::new(ticks, Content::Tensor(placeholder)),
            length,
        }
    }

    /// The position of the last sample at or before a set's time.
    fn last_position(&self, chosen: Chosen<'_>) -> i64 {
        let placement = chosen.placement;
        let pts = placement.origin() + placement.map.elapsed(chosen.set_time);
        let elapsed = pts - self.reader.ticks.first + ROUNDING;
        let scaled = i128::from(elapsed.as_nanos()) * i128::from(self.samples.format().rate);
        self.first_position + scaled.div_euclid(NANOS_A_SECOND.into()) as i64
    }
}

impl InputReader for Windows {
    fn seek(&mut self, target: SeekTarget, deadline: Deadline<'_>) -> Result<Option<i64>> {
        self.reader.seek(target, deadline)
    }

    fn read(&mut self, held: usize, deadline: Deadline<'_>) -> Result<Event> {
        self.reader.read(held, deadline)
    }

    fn sample(&mut self, content: &mut Content, chosen: Chosen<'_>) -> Result<()> {
        let end = self.last_position(chosen) + 1;
        let window = self.samples.read(end - self.length as i64..end)?;
        *content = Content::Tensor(Tensor::of_sound(&window, self.samples.format().channels));
        Ok(())
    }
}
