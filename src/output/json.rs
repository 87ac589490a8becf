//! A set as a line of JSON.
//!
//! The line is written piece by piece, since building a value first would allocate for every
//! number of every set.

use std::io::{self, Write};

use crate::sync::Slot;
use crate::{Frame, FrameSet, Tensor};

/// Adds a set's line to `line`.
pub(super) fn write_line(line: &mut Vec<u8>, set: &FrameSet) {
    write_line_naming(line, set, &[]);
}

/// Adds a set's line to `line`. An input for which `files` has a name gets that in place of its
/// values.
pub(super) fn write_line_naming(line: &mut Vec<u8>, set: &FrameSet, files: &[Option<String>]) {
    write_fields(line, set, files).expect("memory takes every write");
    line.extend_from_slice(b"}\n");
}

/// Adds a set's line to `line`, with whatever `write_more` writes after its last field.
pub(super) fn write_line_with(
    line: &mut Vec<u8>,
    set: &FrameSet,
    write_more: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
) {
    write_fields(line, set, &[])
        .and_then(|()| write_more(line))
        .expect("memory takes every write");
    line.extend_from_slice(b"}\n");
}

fn write_fields(out: &mut Vec<u8>, set: &FrameSet, files: &[Option<String>]) -> io::Result<()> {
    let time_ns = set.time.as_nanos();
    write!(out, r#"{{"set":{},"time_ns":{time_ns},"#, set.number)?;
    out.extend_from_slice(br#""inputs":"#);
    write_list(out, set.slots.iter().enumerate(), |out, (input, slot)| {
        write_slot(out, slot, files.get(input).and_then(Option::as_deref))
    })
}

fn write_slot(out: &mut Vec<u8>, slot: &Slot<Frame>, file: Option<&str>) -> io::Result<()> {
    write!(out, r#"{{"state":"{}""#, slot.state)?;
    if let Some(sample) = &slot.sample {
        write!(out, r#","frame":{}"#, sample.index)?;
        write!(out, r#","pts_ns":{}"#, sample.value.pts().as_nanos())?;
        write!(out, r#","skew_ns":{}"#, slot.skew.as_nanos())?;
        if let Some(tensor) = sample.value.tensor() {
            write_tensor(out, tensor, file)?;
        }
    }
    out.push(b'}');
    Ok(())
}

fn write_tensor(out: &mut Vec<u8>, tensor: &Tensor, file: Option<&str>) -> io::Result<()> {
    if let Some(file) = file {
        out.extend_from_slice(br#","file":"#);
        write_value(out, file)?;
    } else {
        let values = tensor.values();
        out.extend_from_slice(br#","values":"#);
        write_nested(out, tensor.view().shape(), 0, &|out, index| {
            // Smaller integers are exact as floats, and keep the spelling that stored jobs have.
            match tensor.large_integer(index) {
                Some(integer) => write!(out, "{integer}"),
                None => write_value(out, &values[index]),
            }
        })?;
    }

    out.extend_from_slice(br#","labels":"#);
    write_value(out, tensor.labels())
}

/// Writes any value. A float that is not finite becomes `null`.
pub(super) fn write_value<T>(out: &mut Vec<u8>, value: &T) -> io::Result<()>
where
    T: serde::Serialize + ?Sized,
{
    Ok(serde_json::to_writer(out, value)?)
}

/// Writes items in brackets, with commas between them.
pub(super) fn write_list<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    mut write_item: impl FnMut(&mut Vec<u8>, T) -> io::Result<()>,
) -> io::Result<()> {
    out.push(b'[');
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            out.push(b',');
        }
        write_item(out, item)?;
    }
    out.push(b']');
    Ok(())
}

/// Writes an array of this shape as lists within lists.
///
/// `write_number` is given the index of each number in C order, counting from `first_index`.
pub(super) fn write_nested(
    out: &mut Vec<u8>,
    shape: &[usize],
    first_index: usize,
    write_number: &dyn Fn(&mut Vec<u8>, usize) -> io::Result<()>,
) -> io::Result<()> {
    let Some((&row_count, row_shape)) = shape.split_first() else {
        return write_number(out, first_index);
    };
    let row_length: usize = row_shape.iter().product();
    write_list(out, 0..row_count, |out, row| {
        write_nested(out, row_shape, first_index + row * row_length, write_number)
    })
}
