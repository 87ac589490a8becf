//! NumPy's `.npy` arrays, whose first axis counts rows.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use super::{MAX_VALUES, Row, Rows, TableFile, TableInfo, TimeUnit};
use crate::{Result, Time};

/// Rows are read in blocks of about this many bytes.
const BLOCK: usize = 1 << 22;

struct Array {
    spec: TableFile,
    file: File,
    start: u64,
    /// `f`, `i`, `u` or `b`.
    kind: u8,
    item: usize,
    big_endian: bool,
    rows: u64,
    shape: Vec<usize>,
    width: usize,
    /// Whether the first axis varies fastest.
    fortran: bool,
    block: Vec<u8>,
    /// The rows in the block, and the next one to hand out.
    loaded: std::ops::Range<u64>,
    next: u64,
}

/// What follows a key in the header's dictionary.
fn field<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    Some(header.split_once(key)?.1.split_once(':')?.1.trim_start())
}

impl Array {
    fn open(spec: &TableFile) -> Result<Self> {
        let mut file = spec.open_file()?;
        let mut head = Vec::new();
        file.by_ref()
            .take(1 << 16)
            .read_to_end(&mut head)
            .map_err(|error| spec.error(None, format!("cannot be read: {error}")))?;
        let parse = || {
            let (start, length) = match *head.strip_prefix(b"\x93NUMPY")? {
                [1, _, a, b, ..] => (10_usize, u16::from_le_bytes([a, b]).into()),
                [2 | 3, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
                _ => return None,
            };
            let header = str::from_utf8(head.get(start..start.checked_add(length)?)?).ok()?;
            let sides = field(header, "shape")?
                .strip_prefix('(')?
                .split_once(')')?
                .0
                .split(',')
                .map(str::trim);
            let shape: Vec<u64> = sides
                .filter(|side| !side.is_empty())
                .map(|side| side.parse().ok())
                .collect::<Option<_>>()?;
            let kind = field(header, "descr")?
                .get(1..)?
                .split(['\'', '"'])
                .next()?;
            Some((
                (start + length) as u64,
                shape,
                kind,
                field(header, "fortran_order")?.starts_with('T'),
            ))
        };
        let (start, shape, kind, fortran) =
            parse().ok_or_else(|| spec.error(None, "not an array that numpy.save wrote"))?;
        let (order, kind, item) = match *kind.as_bytes() {
            [order, kind @ b'f', item @ (b'2' | b'4' | b'8')]
            | [
                order,
                kind @ (b'i' | b'u' | b'b'),
                item @ (b'1' | b'2' | b'4' | b'8'),
            ] => (order, kind, usize::from(item - b'0')),
            _ => {
                return Err(spec.error(
                    None,
                    "its items are not plain numbers; save it with .astype('float32')",
                ));
            }
        };
        let (&rows, shape) = shape
            .split_first()
            .ok_or_else(|| spec.error(None, "has no axis of rows; save it as [rows, ...]"))?;
        let width = shape.iter().try_fold(1_u64, |width, &side| {
            width
                .checked_mul(side)
                .filter(|&width| width <= MAX_VALUES as u64)
        });
        let width = width.ok_or_else(|| {
            spec.error(
                None,
                format!("a row of {shape:?} is past the limit of {MAX_VALUES} numbers"),
            )
        })?;
        let needed = rows
            .saturating_mul(width * item as u64)
            .saturating_add(start);
        if let Some(length) = file
            .metadata()
            .ok()
            .map(|metadata| metadata.len())
            .filter(|&length| length < needed)
        {
            return Err(spec.error(
                None,
                format!("the file is truncated: it has {length} of {needed} bytes; save it again"),
            ));
        }
        let (shape, width) = (
            shape.iter().map(|&side| side as usize).collect(),
            width as usize,
        );
        let big_endian = order == b'>';
        Ok(Self {
            spec: spec.clone(),
            file,
            start,
            kind,
            item,
            big_endian,
            rows,
            shape,
            width,
            fortran,
            block: Vec::new(),
            loaded: 0..0,
            next: 0,
        })
    }

    fn load(&mut self) -> std::io::Result<()> {
        let count =
            ((BLOCK / (self.width * self.item).max(1)).max(1) as u64).min(self.rows - self.next);
        self.loaded = self.next..self.next + count;
        self.block
            .resize(count as usize * self.width * self.item, 0);
        let run = if self.fortran {
            count as usize * self.item
        } else {
            self.block.len().max(1)
        };
        for (column, bytes) in (0..).zip(self.block.chunks_mut(run)) {
            let first = if self.fortran {
                column * self.rows + self.next
            } else {
                self.next * self.width as u64
            };
            self.file
                .seek(SeekFrom::Start(self.start + first * self.item as u64))?;
            self.file.read_exact(bytes)?;
        }
        Ok(())
    }

    /// The bits of each item of the next row, in C order.
    fn row(&mut self) -> Result<Option<impl Iterator<Item = u64>>> {
        if self.next == self.rows {
            return Ok(None);
        }
        if !self.loaded.contains(&self.next) {
            self.load()
                .map_err(|error| self.spec.error(None, format!("reading failed: {error}")))?;
        }
        self.next += 1;
        let this = &*self;
        let (row, count) = (
            (this.next - 1 - this.loaded.start) as usize,
            (this.loaded.end - this.loaded.start) as usize,
        );
        Ok(Some((0..this.width).map(move |n| {
            let reversed = || {
                this.shape
                    .iter()
                    .rev()
                    .fold((n, 0), |(rest, place), side| {
                        (rest / side, place * side + rest % side)
                    })
                    .1
            };
            let bytes = &this.block[if this.fortran {
                reversed() * count + row
            } else {
                row * this.width + n
            } * this.item..][..this.item];
            let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
            if this.big_endian {
                bytes.iter().fold(0, append)
            } else {
                bytes.iter().rev().fold(0, append)
            }
        })))
    }
}

fn integer(kind: u8, item: usize, bits: u64) -> i128 {
    if kind == b'i' {
        ((bits << (64 - 8 * item)) as i64 >> (64 - 8 * item)).into()
    } else {
        bits.into()
    }
}

fn number(kind: u8, item: usize, bits: u64) -> f64 {
    match (kind, item) {
        (b'f', 2) => half::f16::from_bits(bits as u16).into(),
        (b'f', 4) => f32::from_bits(bits as u32).into(),
        (b'f', _) => f64::from_bits(bits),
        _ => integer(kind, item, bits) as f64,
    }
}

struct Timed(Array, Box<dyn Rows>);

impl Rows for Timed {
    fn next(&mut self) -> Result<Option<Row>> {
        let (kind, item) = (self.0.kind, self.0.item);
        let Some(time) = self.1.next()? else {
            return Ok(None);
        };
        Ok(self.0.row()?.map(|row| Row {
            time: time.time,
            values: row.map(|bits| number(kind, item, bits)).collect(),
            labels: Vec::new(),
        }))
    }
}

pub(super) fn open(spec: &TableFile, times: &TableFile) -> Result<(Box<dyn Rows>, TableInfo)> {
    let array = Array::open(spec)?;
    let (mut counted, mut count) = (times.times()?.0, 0);
    while counted.next()?.is_some() {
        count += 1;
    }
    if count != array.rows {
        let name = crate::error::shown(&times.path);
        return Err(spec.error(
            None,
            format!(
                "has {} rows, but {name} has {count} timestamps; there must be one a row",
                array.rows
            ),
        ));
    }
    let (rows, TableInfo { clock, .. }) = times.times()?;
    let single_precision = array.item <= if array.kind == b'f' { 4 } else { 2 };
    let info = TableInfo {
        shape: array.shape.clone(),
        clock,
        single_precision,
        ..TableInfo::default()
    };
    Ok((Box::new(Timed(array, rows)), info))
}

struct Times(Array, TimeUnit, Option<Time>);

impl Rows for Times {
    fn next(&mut self) -> Result<Option<Row>> {
        let Self(array, unit, last) = self;
        let Some(bits) = array.row()?.and_then(|mut row| row.next()) else {
            return Ok(None);
        };
        let text = if array.kind == b'f' {
            number(b'f', array.item, bits).to_string()
        } else {
            integer(array.kind, array.item, bits).to_string()
        };
        let time = unit.read(&text).filter(|&time| Some(time) >= *last);
        let time = time.ok_or_else(|| {
            array.spec.error(
                None,
                format!(
                    "item {} ({text}) is not a time, or runs backwards",
                    array.next - 1
                ),
            )
        })?;
        *last = Some(time);
        Ok(Some(Row {
            time,
            ..Row::default()
        }))
    }
}

/// A one-dimensional array of timestamps.
pub(super) fn times(spec: &TableFile) -> Result<(Box<dyn Rows>, TableInfo)> {
    let (mut array, mut first) = (Array::open(spec)?, Vec::new());
    if array.width != 1 {
        return Err(spec.error(None, "an array of timestamps must have one number a row"));
    }
    let (kind, item) = (array.kind, array.item);
    while let Some(bits) = array
        .row()?
        .and_then(|mut row| row.next())
        .filter(|_| first.len() < 400)
    {
        first.push(number(kind, item, bits));
    }
    array.next = 0;
    let unclear = || {
        spec.error(
            None,
            format!(
                "its unit is not clear; give it with --time-unit {}=s, ms, us or ns",
                spec.input
            ),
        )
    };
    let unit = spec
        .time_unit
        .or_else(|| TimeUnit::of_values(&first, kind == b'f'))
        .ok_or_else(unclear)?;
    Ok((
        Box::new(Times(array, unit, None)),
        TableInfo {
            clock: format!("an array, in {unit}"),
            ..TableInfo::default()
        },
    ))
}
