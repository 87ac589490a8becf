//! Writes the items of GoPro's telemetry format.

/// An item whose body is made of samples of `sample_bytes`.
pub fn item(key: &str, type_code: u8, sample_bytes: usize, body: &[u8]) -> Vec<u8> {
    let count = u16::try_from(body.len() / sample_bytes).unwrap();
    let form = [type_code, sample_bytes as u8];
    let mut bytes = [key.as_bytes(), &form, &count.to_be_bytes(), body].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

pub fn text(key: &str, text: &str) -> Vec<u8> {
    item(key, b'c', 1, text.as_bytes())
}

/// Samples of `width` 16-bit numbers each.
pub fn shorts(key: &str, width: usize, values: &[i16]) -> Vec<u8> {
    let body = Vec::from_iter(values.iter().flat_map(|value| value.to_be_bytes()));
    item(key, b's', 2 * width, &body)
}

pub fn stream(items: &[Vec<u8>]) -> Vec<u8> {
    item("STRM", 0, 4, &items.concat())
}

pub fn device(id: u32, streams: &[Vec<u8>]) -> Vec<u8> {
    let id = item("DVID", b'L', 4, &id.to_be_bytes());
    item("DEVC", 0, 4, &[id, streams.concat()].concat())
}
