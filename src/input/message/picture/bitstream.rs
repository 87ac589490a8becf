//! What the first bytes of a frame of video show: its codec, and whether decoding can begin at it.

use ffmpeg_next::codec::Id;

/// `format` is in lower case, and may be the name of an encoder, such as `hevc_nvenc`.
pub(super) fn codec(format: &str, data: &[u8]) -> Option<Id> {
    let says = |words: &[&str]| words.iter().any(|word| format.contains(word));
    let has_start_code = matches!(data, [0, 0, 1, ..] | [0, 0, 0, 1, ..]);
    let first_unit = has_start_code.then(|| units(data).next()).flatten();
    Some(match first_unit {
        // Parameter sets and delimiters, each of which the other codec would not begin with.
        Some([0x40 | 0x46, 1, ..]) => Id::HEVC,
        Some([0x67 | 0x27 | 0x09, ..]) => Id::H264,
        _ if says(&["265", "hevc"]) => Id::HEVC,
        _ if says(&["264", "avc"]) => Id::H264,
        _ if says(&["av1", "rav1e"]) => Id::AV1,
        _ if says(&["vp9"]) => Id::VP9,
        _ if says(&["vp8", "libvpx"]) => Id::VP8,
        Some([header, 1, ..]) if header & 1 == 0 => Id::HEVC,
        Some(_) => Id::H264,
        None => return None,
    })
}

pub(super) fn is_key(codec: Id, data: &[u8]) -> bool {
    let found = match codec {
        Id::H264 => is_h264_key(data),
        Id::HEVC => {
            let mut types = units(data).map(|unit| unit[0] >> 1 & 63);
            let first_slice = types.find(|&unit_type| unit_type < 32);
            first_slice.map(|unit_type| (16..=21).contains(&unit_type))
        }
        Id::AV1 => is_av1_key(data),
        Id::VP9 => data.first().map(|header| {
            // The two bits that show an old frame or a predicted one come later in profile 3.
            let flags = if header & 0x30 == 0x30 { 0x06 } else { 0x0c };
            header & flags == 0
        }),
        _ => data.first().map(|header| header & 1 == 0),
    };
    found.unwrap_or(false)
}

/// What follows each start code of H.264 or H.265. None is empty.
fn units(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    let places = data.windows(4).enumerate();
    let starts = places.filter(|(_, bytes)| matches!(bytes, [0, 0, 1, _]));
    starts.map(|(start, _)| &data[start + 3..])
}

/// An IDR picture, or an intra picture that comes with the parameters to decode it.
fn is_h264_key(data: &[u8]) -> Option<bool> {
    let mut has_parameters = false;
    for unit in units(data) {
        match unit[0] & 31 {
            5 => return Some(true),
            7 => has_parameters = true,
            1 => {
                // Macroblock 0, then the slice type 7 or 2, in Exp-Golomb code.
                let is_intra = matches!(unit.get(1)?, 0x88 | 0xb0..=0xbf);
                return Some(has_parameters && is_intra);
            }
            _ => {}
        }
    }
    None
}

/// A key frame after a sequence header.
fn is_av1_key(mut rest: &[u8]) -> Option<bool> {
    const SEQUENCE_HEADER: u8 = 1;
    const FRAME_HEADER: u8 = 3;
    const FRAME: u8 = 6;

    let mut has_sequence_header = false;
    loop {
        let header = *rest.split_off_first()?;
        let has_extension = header & 4 != 0;
        let has_size = header & 2 != 0;
        rest = rest.get(usize::from(has_extension)..)?;
        // The size is written as Protobuf writes its integers.
        let size = match has_size {
            true => prost_reflect::prost::encoding::decode_varint(&mut rest).ok()?,
            false => rest.len() as u64,
        };
        let payload = rest.split_off(..usize::try_from(size).ok()?)?;
        match header >> 3 & 15 {
            SEQUENCE_HEADER => has_sequence_header = true,
            // Its first bit would show an old frame, and the next two are its type.
            FRAME_HEADER | FRAME => return Some(has_sequence_header && payload.first()? >> 5 == 0),
            _ => {}
        }
    }
}
