//! Bytes to text, for every text file that a user gives.
//!
//! `encoding_rs_io` obeys a byte order mark, and `chardetng` says whether a file without one is in
//! UTF-8 or in a legacy encoding.

use std::io::{self, Chain, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{UTF_8, WINDOWS_1252};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// The most bytes that are read at once before the encoding is known.
const BLOCK_BYTES: usize = 8 << 10;

/// Reads text in UTF-8, UTF-16 or Windows-1252, and gives valid UTF-8 with no byte order mark.
///
/// ASCII is the same in UTF-8 and in Windows-1252, and a long table may have its first accent
/// anywhere. So the encoding is chosen where the text first leaves ASCII, which takes no extra pass
/// over the file and no more memory than a few blocks.
pub(crate) struct TextReader<R> {
    /// The source, for as long as it has given only ASCII.
    ascii: Option<R>,
    /// The rest of the source, from the first block that is not ASCII.
    decoder: Option<DecodingReader<R>>,
}

type DecodingReader<R> = DecodeReaderBytes<Chain<Cursor<Vec<u8>>, R>, Vec<u8>>;

impl<R: Read> TextReader<R> {
    pub fn new(source: R) -> Self {
        Self {
            ascii: Some(source),
            decoder: None,
        }
    }
}

impl<R: Read> Read for TextReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(source) = &mut self.ascii {
            let block_length = buffer.len().min(BLOCK_BYTES);
            let length = source.read(&mut buffer[..block_length])?;
            let block = &buffer[..length];
            if block.is_ascii() {
                return Ok(length);
            }
            if let Some(source) = self.ascii.take() {
                self.decoder = Some(decoder(block, source)?);
            }
        }
        match &mut self.decoder {
            Some(decoder) => decoder.read(buffer),
            None => Err(io::Error::other("an earlier read failed")),
        }
    }
}

/// Decodes `block` and then `rest`, in the encoding that their beginning shows.
fn decoder<R: Read>(block: &[u8], mut rest: R) -> io::Result<DecodingReader<R>> {
    // The block may end with its only accent, or inside a character, so another is read.
    let mut sample = block.to_vec();
    let mut next_block = rest.by_ref().take(BLOCK_BYTES as u64);
    let is_whole_text = next_block.read_to_end(&mut sample)? < BLOCK_BYTES;

    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, is_whole_text);
    let is_utf8 = detector.guess(None, Utf8Detection::Allow) == UTF_8;

    // Only one legacy encoding is read. The detector tells them apart by their prose, and takes a
    // header such as `µT,µT,µT` for Chinese.
    let encoding = if is_utf8 { UTF_8 } else { WINDOWS_1252 };
    log::debug!(
        "the text is not ASCII; unless it has a byte order mark, it is read as {}",
        encoding.name()
    );

    Ok(DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .bom_override(true)
        .strip_bom(true)
        .build(Cursor::new(sample).chain(rest)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(bytes: &[u8]) -> String {
        let mut text = String::new();
        TextReader::new(bytes).read_to_string(&mut text).unwrap();
        text
    }

    #[test]
    fn a_byte_order_mark_is_obeyed_and_dropped() {
        let marked = "\u{feff}café";
        let little_endian: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big_endian: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();

        for bytes in [marked.as_bytes(), &little_endian, &big_endian] {
            assert_eq!(decoded(bytes), "café");
        }
    }

    #[test]
    fn the_units_and_names_of_western_files_need_no_mark() {
        let texts = [
            "time [µs],x\n1,2\n",
            "t,temperature (°C),a (m/s²),angle °\n",
            "s,µT,µT,µT\n",
            "Zeit;Höhe;Größe;Maß\n",
            "durée,à côté,€,±1,“so”\n",
            "año,São Paulo,Århus,smørbrød\n",
        ];
        for text in texts {
            let (legacy, ..) = WINDOWS_1252.encode(text);
            assert_eq!(decoded(&legacy), text);
            assert_eq!(decoded(text.as_bytes()), text);
        }
    }

    #[test]
    fn the_first_accent_may_come_late_and_at_the_edge_of_a_block() {
        for spaces in 3 * BLOCK_BYTES - 6..3 * BLOCK_BYTES {
            let text = " ".repeat(spaces) + "café";
            let (legacy, ..) = WINDOWS_1252.encode(&text);
            assert!(decoded(&legacy) == text, "Windows-1252 after {spaces}");
            assert!(decoded(text.as_bytes()) == text, "UTF-8 after {spaces}");
        }
    }
}
