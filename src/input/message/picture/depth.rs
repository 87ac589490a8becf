//! ROS's `compressedDepth`: twelve bytes of parameters, and 16-bit values as PNG or RVL.
//!
//! The values are the depths themselves, unless those were floats. Then they are inverse depths.

use bytes::Bytes;
use ffmpeg_next::format::Pixel;
use ffmpeg_next::{Packet, codec, decoder, frame};

use super::{CodedPicture, raw, still_codec};
use crate::input::message::fault;
use crate::{Error, Result, Size, memory};

const PARAMETER_BYTES: usize = 12;

/// `None` if it is something else. `format` is in lower case.
pub(super) fn picture(format: &str, data: &Bytes) -> Option<Result<CodedPicture>> {
    let is_png = still_codec(data.get(PARAMETER_BYTES..)?) == Some(codec::Id::PNG);
    (is_png || format.contains("rvl")).then(|| unpack(format, data, is_png))
}

fn unpack(format: &str, data: &Bytes, is_png: bool) -> Result<CodedPicture> {
    let coded = data.slice(PARAMETER_BYTES..);
    let is_inverse = format.contains("32fc1");
    if is_png && !is_inverse {
        return Ok(CodedPicture {
            codec: codec::Id::PNG,
            raw: None,
            data: coded,
            is_key: true,
        });
    }

    let (size, values) = if is_png {
        from_png(&coded)?
    } else {
        from_rvl(&coded)?
    };
    if !is_inverse {
        let pixels = Bytes::from_iter(values.into_iter().flat_map(u16::to_le_bytes));
        return Ok(raw::of_pixels(size, Pixel::GRAY16LE, pixels));
    }
    let scale = f32::from_le_bytes(word(data, 1)?);
    let offset = f32::from_le_bytes(word(data, 2)?);
    let depths = values.into_iter().map(|value| match value {
        0 => f32::NAN,
        _ => scale / (f32::from(value) - offset),
    });
    let pixels = Bytes::from_iter(depths.flat_map(f32::to_le_bytes));
    Ok(raw::of_pixels(size, Pixel::GRAYF32LE, pixels))
}

fn from_png(png: &[u8]) -> Result<(Size, Vec<u16>)> {
    let width = u32::from_be_bytes(word(png, 4)?);
    let height = u32::from_be_bytes(word(png, 5)?);
    let size = raw::checked_size(width, height)?;

    let mut frame = frame::Video::empty();
    let mut decode = || {
        let unopened = codec::Context::new().decoder();
        let mut decoder = unopened.open_as(decoder::find(codec::Id::PNG))?;
        decoder.send_packet(&Packet::copy(png))?;
        decoder.send_eof()?;
        decoder.receive_frame(&mut frame)
    };
    decode().map_err(|error| damaged().with_source(error))?;
    if frame.format() != Pixel::GRAY16BE || Size::new(frame.width(), frame.height()) != size {
        return Err(damaged());
    }

    let rows = frame.data(0).chunks(frame.stride(0));
    let pixels = rows.flat_map(|row| row.as_chunks().0.iter().take(width as usize));
    Ok((size, pixels.copied().map(u16::from_be_bytes).collect()))
}

/// RVL has the size, and then by turns a count of zeros, a count of other values, and those values
/// as differences.
fn from_rvl(rvl: &[u8]) -> Result<(Size, Vec<u16>)> {
    let width = u32::from_le_bytes(word(rvl, 0)?);
    let height = u32::from_le_bytes(word(rvl, 1)?);
    let size = raw::checked_size(width, height)?;
    let mut values: Vec<u16> = memory::zeroed(size.area() as usize, "a picture of depths")?;

    let words = rvl[8..]
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes);
    let mut nibbles = words.flat_map(|word| (0..8).rev().map(move |at| word >> (4 * at) & 15));
    let mut number = || rvl_number(&mut nibbles).ok_or_else(damaged);
    let mut rest = &mut values[..];
    let mut previous = 0_u16;
    while !rest.is_empty() {
        rest.split_off_mut(..number()?).ok_or_else(damaged)?;
        for value in rest.split_off_mut(..number()?).ok_or_else(damaged)? {
            // The sign is in the lowest bit.
            let coded = number()?;
            let difference = (coded >> 1) ^ (coded & 1).wrapping_neg();
            previous = previous.wrapping_add(difference as u16);
            *value = previous;
        }
    }
    Ok((size, values))
}

/// Each nibble has three bits of the number, the lowest first, and one that says that more follow.
fn rvl_number(nibbles: &mut impl Iterator<Item = u32>) -> Option<usize> {
    let mut number = 0;
    for shift in (0..30).step_by(3) {
        let nibble = nibbles.next()?;
        number |= (nibble as usize & 7) << shift;
        if nibble < 8 {
            return Some(number);
        }
    }
    None
}

/// The four bytes that have this index.
fn word(bytes: &[u8], index: usize) -> Result<[u8; 4]> {
    bytes.as_chunks().0.get(index).copied().ok_or_else(damaged)
}

fn damaged() -> Error {
    fault("has a damaged picture of compressed depths")
}
