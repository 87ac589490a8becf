//! The key-length-value items that GPMF is made of.

/// An item begins with its key, its type, the size of one sample and their count.
const HEADER_BYTES: usize = 8;
/// Each item is padded to a multiple of this.
const ALIGNMENT: usize = 4;

/// The type of an item that holds other items.
pub(super) const NESTED: u8 = 0;

pub(super) type Key = [u8; 4];

/// One item. Its body has exactly `sample_count` samples of `sample_bytes`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Item<'a> {
    pub key: Key,
    pub type_code: u8,
    pub sample_bytes: usize,
    pub sample_count: usize,
    pub body: &'a [u8],
}

/// The items that follow each other in some bytes. `None` if one is damaged.
pub(super) fn items(mut bytes: &[u8]) -> Option<Vec<Item<'_>>> {
    let mut items = Vec::new();
    while let Some((header, rest)) = bytes.split_first_chunk::<HEADER_BYTES>() {
        let [key @ .., type_code, sample_bytes, count_high, count_low] = *header;
        // What is left is padding.
        if key == [0; 4] {
            break;
        }
        if !key.iter().all(|byte| (b' '..=b'~').contains(byte)) {
            return None;
        }

        let sample_bytes = usize::from(sample_bytes);
        let sample_count = usize::from(u16::from_be_bytes([count_high, count_low]));
        let body = rest.get(..sample_bytes * sample_count)?;
        items.push(Item {
            key,
            type_code,
            sample_bytes,
            sample_count,
            body,
        });
        let padded_length = body.len().next_multiple_of(ALIGNMENT);
        bytes = rest.get(padded_length..).unwrap_or_default();
    }
    Some(items)
}

/// Text as GPMF writes it: in Latin-1, and perhaps ended by a zero.
pub(super) fn text(bytes: &[u8]) -> String {
    let written = bytes.iter().take_while(|&&byte| byte != 0);
    written.map(|&byte| char::from(byte)).collect()
}

/// The bytes that one value of a type takes, if the type is a plain one.
pub(super) fn size_of_type(type_code: u8) -> Option<usize> {
    match type_code {
        b'b' | b'B' | b'c' => Some(1),
        b's' | b'S' => Some(2),
        b'l' | b'L' | b'f' | b'q' | b'F' => Some(4),
        b'j' | b'J' | b'd' | b'Q' => Some(8),
        b'G' | b'U' => Some(16),
        _ => None,
    }
}

/// The number at the start of some bytes, if the type is one of numbers.
pub(super) fn number(type_code: u8, bytes: &[u8]) -> Option<f64> {
    Some(match type_code {
        b'b' => i8::from_be_bytes(*bytes.first_chunk()?).into(),
        b'B' => u8::from_be_bytes(*bytes.first_chunk()?).into(),
        b's' => i16::from_be_bytes(*bytes.first_chunk()?).into(),
        b'S' => u16::from_be_bytes(*bytes.first_chunk()?).into(),
        b'l' => i32::from_be_bytes(*bytes.first_chunk()?).into(),
        b'L' => u32::from_be_bytes(*bytes.first_chunk()?).into(),
        b'j' => i64::from_be_bytes(*bytes.first_chunk()?) as f64,
        b'J' => u64::from_be_bytes(*bytes.first_chunk()?) as f64,
        b'f' => f32::from_be_bytes(*bytes.first_chunk()?).into(),
        b'd' => f64::from_be_bytes(*bytes.first_chunk()?),
        // These are fixed-point, with half of their bits after the point.
        b'q' => number(b'l', bytes)? / 2_f64.powi(16),
        b'Q' => number(b'j', bytes)? / 2_f64.powi(32),
        _ => return None,
    })
}

impl<'a> Item<'a> {
    /// All the numbers that it holds.
    pub fn numbers(self) -> impl Iterator<Item = f64> + use<'a> {
        let values = self.body.chunks(size_of_type(self.type_code).unwrap_or(1));
        values.map_while(move |bytes| number(self.type_code, bytes))
    }
}
