//! The reader over a source that is no file: row `n` is at `n` seconds, and holds `n`.

use std::sync::atomic::{AtomicU64, Ordering};

use super::*;
use crate::input::placement::Placement;
use crate::input::table::TableInfo;

const ROW_COUNT: u64 = 10_000;

#[derive(Clone)]
struct Counting {
    next: u64,
    can_jump: bool,
    rows_read: Arc<AtomicU64>,
}

fn seconds(count: u64) -> Time {
    Time::from_millis(1000 * count as i64)
}

impl Rows for Counting {
    fn next(&mut self) -> Result<Option<Row>> {
        let number = self.next;
        if number == ROW_COUNT {
            return Ok(None);
        }
        self.next += 1;
        self.rows_read.fetch_add(1, Ordering::Relaxed);
        Ok(Some(Row {
            time: seconds(number),
            values: vec![number as f64],
            labels: Vec::new(),
        }))
    }
}

impl RowSource for Counting {
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        Ok((Box::new(self.clone()), TableInfo::default()))
    }

    fn seek(&self, time: Time, margin: usize) -> Result<Option<RowsFrom>> {
        let number = (time.as_secs_f64() as u64).saturating_sub(margin as u64);
        let mut rows = Box::new(self.clone());
        rows.next = number;
        Ok(self.can_jump.then_some(RowsFrom { number, rows }))
    }
}

/// Takes a window of three at rows far apart, checks each, and returns how many rows were read.
fn rows_read_for_far_windows(can_jump: bool) -> u64 {
    let source = Counting {
        next: 0,
        can_jump,
        rows_read: Arc::default(),
    };
    let rows_read = source.rows_read.clone();
    let rows = Box::new(source.clone());
    let mut stream = Stream::new(Arc::new(source), rows, &[1], Sampling::Window(3), false).unwrap();
    let flag = AtomicBool::new(false);
    let deadline = Deadline::never(&flag);

    for number in [9000, 5000, 7000] {
        let target = SeekTarget {
            stamp: seconds(number).as_nanos(),
            schedule: None,
        };
        stream.seek(target, deadline).unwrap();
        let Event::Frame(mut frame) = stream.read(0, deadline).unwrap() else {
            panic!("the stream ended before row {number}");
        };
        assert_eq!(frame.number, number);

        let chosen = Chosen {
            stamp: frame.stamp,
            number,
            set_time: seconds(number),
            placement: &Placement::in_nanoseconds(Time::ZERO),
        };
        stream.sample(&mut frame.content, chosen).unwrap();
        let Content::Tensor(tensor) = frame.content else {
            panic!("a row is a tensor");
        };
        let expected = [number - 2, number - 1, number].map(|value| value as f64);
        assert_eq!(tensor.values(), expected);
    }
    rows_read.load(Ordering::Relaxed)
}

#[test]
fn a_source_that_can_jump_is_read_only_near_each_target() {
    // Each seek reads the margin of four rows, the target, and the row that shows it to be last.
    assert_eq!(rows_read_for_far_windows(true), 3 * 6);
}

#[test]
fn a_source_that_cannot_jump_is_read_again_only_to_go_back() {
    // Rows 0 to 9001, and then rows 0 to 7001.
    assert_eq!(rows_read_for_far_windows(false), 9002 + 7002);
}
