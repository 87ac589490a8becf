//! The reader over a source that is no file. Row `n` holds `n`, and has it as its label too.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::*;
use crate::input::placement::Placement;
use crate::input::table::{RowSource, TableInfo};

const ROW_COUNT: u64 = 10_000;

#[derive(Clone, Default)]
struct Counting {
    next: u64,
    /// How many more rows have the time of each. The times are a second apart.
    repeats: u64,
    bad_row: Option<u64>,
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
        if self.bad_row == Some(number) {
            return Err(Error::new(ErrorKind::Input, "a bad row"));
        }
        Ok(Some(Row {
            values: vec![number as f64],
            labels: vec![number.to_string()],
            ..Row::at(seconds(number / (self.repeats + 1)))
        }))
    }
}

impl RowSource for Counting {
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        let table = TableInfo {
            shape: vec![1],
            labels: vec!["number".to_owned()],
            ..TableInfo::default()
        };
        Ok((Box::new(self.clone()), table))
    }
}

static GO_ON: AtomicBool = AtomicBool::new(false);
static STOP: AtomicBool = AtomicBool::new(true);

fn never() -> Deadline<'static> {
    Deadline::never(&GO_ON)
}

impl Counting {
    fn stream(&self, access: Access, sampling: Sampling) -> Stream {
        let source = IndexedSource::new(Arc::new(self.clone()));
        let (rows, _) = source.open(access, never()).unwrap();
        Stream::new(source, rows, &[1], sampling, false).unwrap()
    }

    fn rows_read(&self) -> u64 {
        self.rows_read.load(Ordering::Relaxed)
    }
}

fn seek(stream: &mut Stream, time: Time, deadline: Deadline<'_>) -> Result<Option<i64>> {
    let target = SeekTarget {
        stamp: time.as_nanos(),
        schedule: None,
    };
    stream.seek(target, deadline)
}

/// The values that a set at `set_time` gets if it takes the next row.
fn read(stream: &mut Stream, set_time: Time) -> Vec<f64> {
    let Event::Frame(frame) = stream.read(0, never()).unwrap() else {
        panic!("the stream ended before {set_time}");
    };
    let Content::Tensor(mut tensor) = frame.content else {
        panic!("a row is a tensor");
    };
    let chosen = Chosen {
        stamp: frame.stamp,
        number: frame.number,
        set_time,
        placement: &Placement::in_nanoseconds(Time::ZERO),
    };
    stream.complete(&mut tensor, chosen).unwrap();
    assert_eq!(tensor.labels(), [frame.number.to_string()]);
    tensor.values().to_vec()
}

fn window_up_to(number: u64) -> [f64; 3] {
    [number - 2, number - 1, number].map(|value| value as f64)
}

fn assert_seeks_to(stream: &mut Stream, number: u64) {
    seek(stream, seconds(number), never()).unwrap();
    assert_eq!(read(stream, seconds(number)), window_up_to(number));
}

#[test]
fn a_source_is_read_once_more_at_the_first_seek_back_and_then_never_again() {
    let source = Counting::default();
    let mut stream = source.stream(Access::Forwards, Sampling::Window(3));
    assert_seeks_to(&mut stream, 9000);
    // The row after the target shows that to be the last.
    assert_eq!(source.rows_read(), 9002);

    assert!(seek(&mut stream, seconds(5000), Deadline::never(&STOP)).is_err());
    let read_before = source.rows_read();
    for number in [5000, 7000, 2, ROW_COUNT - 1]
        .into_iter()
        .chain((2..400).rev())
    {
        assert_seeks_to(&mut stream, number);
    }
    assert_eq!(source.rows_read() - read_before, ROW_COUNT);
}

#[test]
fn a_bad_row_fails_only_the_seeks_that_reach_it() {
    let source = Counting {
        bad_row: Some(800),
        ..Counting::default()
    };
    let mut stream = source.stream(Access::Forwards, Sampling::Window(3));
    for number in [700, 300, 798] {
        assert_seeks_to(&mut stream, number);
        for _ in 0..2 {
            assert!(seek(&mut stream, seconds(900), never()).is_err());
        }
    }
}

#[test]
fn picks_read_no_row_of_the_source_again_and_go_on_after_an_interruption() {
    let source = Counting::default();
    let mut stream = source.stream(Access::Random, Sampling::Window(3));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let start = random.u64(2..ROW_COUNT - 10);
        for number in [start, start + 1, start + random.u64(..10)] {
            let chosen = Chosen {
                number,
                stamp: seconds(number).as_nanos(),
                set_time: seconds(number),
                placement: &Placement::in_nanoseconds(Time::ZERO),
            };
            if let Err(error) = stream.pick_one(chosen, Deadline::never(&STOP)) {
                assert_eq!(error.kind(), ErrorKind::Interrupted);
            }
            let tensor = stream.pick_one(chosen, never()).unwrap();
            assert_eq!(tensor.values(), window_up_to(number));
        }
    }
    assert_eq!(source.rows_read(), ROW_COUNT);
}

#[test]
fn interpolation_reaches_back_over_any_number_of_rows_that_share_a_time() {
    let source = Counting {
        repeats: 9,
        ..Counting::default()
    };
    // The set is between rows 19 and 20, and takes the last of the rows at the later time.
    let chosen = Chosen {
        number: 29,
        stamp: seconds(2).as_nanos(),
        set_time: Time::from_millis(1750),
        placement: &Placement::in_nanoseconds(Time::ZERO),
    };
    let mut played = source.stream(Access::Forwards, Sampling::Linear);
    for _ in 0..chosen.number {
        played.read(0, never()).unwrap();
    }
    assert_eq!(read(&mut played, chosen.set_time), [19.75]);

    let mut picked = source.stream(Access::Random, Sampling::Linear);
    assert_eq!(picked.pick_one(chosen, never()).unwrap().values(), [19.75]);
}
