//! The reader of sound as a tensor stream.
//!
//! An hour has too many samples to pair each one. So the synchronizer is given evenly spaced
//! *ticks*, which only say when the sound runs. A set's window depends on the set's own time alone.

use super::samples::Samples;
use crate::input::deadline::Deadline;
use crate::input::index::{StampIndex, Stamps, Totals};
use crate::input::reader::{Chosen, Content, Event, InputReader, SeekTarget, StampedFrame};
use crate::input::table::Tensor;
use crate::{Rate, Result, Time};

const NANOS_A_SECOND: i64 = 1_000_000_000;
const TICKS_A_SECOND: u32 = 100;
const TICK_NANOS: i64 = NANOS_A_SECOND / TICKS_A_SECOND as i64;
/// Times are rounded to nanoseconds, so a set that is at a sample can seem this much before it.
const ROUNDING: Time = Time::from_nanos(2);

/// The frames that stand for a sound. Their stamps are nanoseconds, and there is at least one.
#[derive(Clone, Copy)]
pub(super) struct Ticks {
    first: Time,
    duration: Time,
}

impl Ticks {
    pub fn new(first: Time, duration: Time) -> Self {
        Self {
            first,
            duration: duration.max(Time::NANOSECOND),
        }
    }

    pub fn rate() -> Rate {
        Rate::new(TICKS_A_SECOND, 1).expect("the rate is in range")
    }

    fn last_number(self) -> i64 {
        (self.duration.as_nanos() - 1) / TICK_NANOS
    }

    /// The last tick at or before `stamp`, or else the first.
    fn number_at(self, stamp: i64) -> i64 {
        let elapsed = Time::from_nanos(stamp) - self.first;
        (elapsed.as_nanos() / TICK_NANOS).clamp(0, self.last_number())
    }

    fn stamp(self, number: i64) -> i64 {
        self.first.as_nanos().saturating_add(number * TICK_NANOS)
    }

    fn end_stamp(self) -> i64 {
        (self.first + self.duration).as_nanos()
    }
}

impl StampIndex for Ticks {
    fn stamps(&self) -> Result<Stamps> {
        let ticks = *self;
        let numbers = 0..=ticks.last_number();
        Ok(Box::new(numbers.map(move |number| Ok(ticks.stamp(number)))))
    }

    fn at_or_before(&self, stamp: i64) -> Result<Option<i64>> {
        let found = self.stamp(self.number_at(stamp));
        Ok((found <= stamp).then_some(found))
    }

    fn totals(&self) -> Result<Totals> {
        Ok(Totals {
            frames: self.last_number() as u64 + 1,
            last_stamp: self.stamp(self.last_number()),
            end_stamp: self.end_stamp(),
        })
    }
}

pub(super) struct Windows {
    samples: Samples,
    /// The position of the sample that is at the first tick.
    first_position: i64,
    ticks: Ticks,
    next_tick: i64,
    /// The samples of each channel that a set takes.
    length: usize,
    /// What every tick holds until a set chooses it.
    placeholder: Tensor,
}

impl Windows {
    pub fn new(samples: Samples, first_position: i64, ticks: Ticks, length: usize) -> Self {
        let channels = samples.format().channels;
        Self {
            samples,
            first_position,
            ticks,
            next_tick: 0,
            length,
            placeholder: Tensor::of_sound(&vec![0.0; channels], channels),
        }
    }

    /// The position of the last sample at or before a set's time.
    fn last_position(&self, chosen: Chosen<'_>) -> i64 {
        let placement = chosen.placement;
        let pts = placement.origin() + placement.map.elapsed(chosen.set_time);
        let elapsed = pts - self.ticks.first + ROUNDING;
        let scaled = i128::from(elapsed.as_nanos()) * i128::from(self.samples.format().rate);
        self.first_position + scaled.div_euclid(NANOS_A_SECOND.into()) as i64
    }
}

impl InputReader for Windows {
    fn seek(&mut self, target: SeekTarget, deadline: Deadline<'_>) -> Result<Option<i64>> {
        deadline.check()?;
        self.next_tick = self.ticks.number_at(target.stamp);
        Ok(Some(self.ticks.stamp(self.next_tick)))
    }

    fn read(&mut self, _held: usize, _: Deadline<'_>) -> Result<Event> {
        let number = self.next_tick;
        if number > self.ticks.last_number() {
            let stamp = self.ticks.end_stamp();
            return Ok(Event::End { stamp });
        }
        self.next_tick += 1;
        Ok(Event::Frame(StampedFrame {
            number: number as u64,
            stamp: self.ticks.stamp(number),
            content: Content::Tensor(self.placeholder.clone()),
            passed_over: 0,
        }))
    }

    fn sample(&mut self, content: &mut Content, chosen: Chosen<'_>) -> Result<()> {
        let end = self.last_position(chosen) + 1;
        let window = self.samples.read(end - self.length as i64..end)?;
        *content = Content::Tensor(Tensor::of_sound(&window, self.samples.format().channels));
        Ok(())
    }
}
