//! Times at a steady rate, as rows that have no values.

use std::ops::Range;
use std::sync::Arc;

use crate::input::index::Stamps;
use crate::input::table::{Row, RowIndex, Rows, TableInfo};
use crate::{Rate, Result, Time};

pub(super) struct CountedTimes {
    rate: Rate,
    /// Those of the rows to come.
    numbers: Range<u64>,
}

impl CountedTimes {
    pub fn new(rate: Rate, row_count: u64) -> (Self, TableInfo) {
        let info = TableInfo {
            clock: format!("the row's number, at {rate} a second"),
            counted_at: Some(rate),
            ..TableInfo::default()
        };
        let numbers = 0..row_count;
        (Self { rate, numbers }, info)
    }
}

impl Rows for CountedTimes {
    fn next(&mut self) -> Result<Option<Row>> {
        let number = self.numbers.next();
        Ok(number.map(|number| Row::at(self.rate.time_of(number as i64))))
    }
}

impl RowIndex for CountedTimes {
    fn row_count(&self) -> u64 {
        self.numbers.end
    }

    fn number_at(&self, time: Time) -> Result<Option<u64>> {
        if time < Time::ZERO || self.numbers.is_empty() {
            return Ok(None);
        }
        let last = self.numbers.end - 1;
        if time >= self.rate.time_of(last as i64) {
            return Ok(Some(last));
        }
        let first_after = self.rate.first_from(time + Time::NANOSECOND);
        Ok(Some(first_after as u64 - 1))
    }

    fn rows_from(self: Arc<Self>, number: u64) -> Result<Box<dyn Rows>> {
        Ok(Box::new(Self {
            rate: self.rate,
            numbers: number..self.numbers.end,
        }))
    }

    fn stamps_from(self: Arc<Self>, number: u64) -> Result<Stamps> {
        let numbers = number..self.numbers.end;
        let stamp = move |number| Ok(self.rate.time_of(number as i64).as_nanos());
        Ok(Box::new(numbers.map(stamp)))
    }
}
