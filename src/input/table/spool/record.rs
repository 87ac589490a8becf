//! A row as bytes, which only this process reads.
//!
//! A record is the time, the length of the rest, the values, each label after its length, and then
//! any remainders.

use crate::Time;
use crate::input::table::Row;

/// Stands for a column that has no remainder. Real ones are far smaller.
const NO_REMAINDER: i16 = i16::MIN;

pub(super) fn write(row: &Row, bytes: &mut Vec<u8>) {
    let label_bytes = |label: &String| size_of::<usize>() + label.len();
    let length = size_of_val(&row.values[..])
        + row.labels.iter().map(label_bytes).sum::<usize>()
        + size_of::<i16>() * row.remainders.len();

    bytes.extend(row.time.as_nanos().to_ne_bytes());
    bytes.extend(length.to_ne_bytes());
    bytes.extend_from_slice(bytemuck::cast_slice(&row.values));
    for label in &row.labels {
        bytes.extend(label.len().to_ne_bytes());
        bytes.extend_from_slice(label.as_bytes());
    }
    for remainder in &row.remainders {
        bytes.extend(remainder.unwrap_or(NO_REMAINDER).to_ne_bytes());
    }
}

pub(super) struct Record<'a> {
    pub time: Time,
    columns: &'a [u8],
}

impl<'a> Record<'a> {
    /// Takes one off the front of `bytes`.
    pub fn take(bytes: &mut &'a [u8]) -> Self {
        let time = Time::from_nanos(i64::from_ne_bytes(take_array(bytes)));
        let columns = take_counted(bytes);
        Self { time, columns }
    }

    pub fn into_row(self, value_count: usize, label_count: usize) -> Row {
        let (values, mut rest) = self.columns.split_at(value_count * size_of::<f64>());
        let mut row = Row::at(self.time);
        row.values = bytemuck::pod_collect_to_vec(values);
        for _ in 0..label_count {
            let label = String::from_utf8_lossy(take_counted(&mut rest));
            row.labels.push(label.into_owned());
        }
        while !rest.is_empty() {
            let remainder = i16::from_ne_bytes(take_array(&mut rest));
            row.remainders
                .push((remainder != NO_REMAINDER).then_some(remainder));
        }
        row
    }
}

fn take_array<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
    let (taken, rest) = bytes.split_first_chunk().expect("records are whole");
    *bytes = rest;
    *taken
}

/// Takes a length, and as many bytes after it.
fn take_counted<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let length = usize::from_ne_bytes(take_array(bytes));
    let (taken, rest) = bytes.split_at(length);
    *bytes = rest;
    taken
}
