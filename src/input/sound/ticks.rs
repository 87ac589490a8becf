//! The frames that stand for a sound.
//!
//! An hour has too many samples to pair each one. So the synchronizer is given evenly spaced
//! *ticks*, which only say when the sound runs.

use crate::input::deadline::Deadline;
use crate::input::index::{StampIndex, Stamps, Totals};
use crate::input::reader::{Content, Event, InputReader, SeekTarget, StampedFrame};
use crate::{Rate, Result, Time};

pub(super) const NANOS_A_SECOND: i64 = 1_000_000_000;
const TICKS_A_SECOND: u32 = 100;
const TICK_NANOS: i64 = NANOS_A_SECOND / TICKS_A_SECOND as i64;

/// The frames that stand for a sound. Their stamps are nanoseconds, and there is at least one.
#[derive(Clone, Copy)]
pub(super) struct Ticks {
    pub first: Time,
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

pub(super) struct TickReader {
    pub ticks: Ticks,
    next_tick: i64,
    /// What every tick holds.
    content: Content,
}

impl TickReader {
    pub fn new(ticks: Ticks, content: Content) -> Self {
        Self {
            ticks,
            next_tick: 0,
            content,
        }
    }
}

impl InputReader for TickReader {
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
            content: self.content.clone(),
            passed_over: 0,
        }))
    }
}
