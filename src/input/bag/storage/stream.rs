//! The bytes of a file or of a chunk, read no further than is needed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use super::{check_size, cut_off, invalid};
use crate::input::table::read_exact_at;

/// Little is read ahead in a file, since most of a large message may be skipped.
const FILE_BUFFER_BYTES: usize = 8 << 10;
const UNPACKED_BUFFER_BYTES: usize = 32 << 10;
/// A stated size is believed up to this much. Beyond it, memory grows only as bytes really come.
const MAX_RESERVED_BYTES: u64 = 32 << 20;

/// A chunk, as its header describes it.
pub(super) struct Chunk {
    /// Where its stored bytes are in the file.
    pub stored: Range<u64>,
    pub compression: String,
    /// Its length when unpacked. It is `u64::MAX` if the writer never came back to state it.
    pub size: u64,
    /// The CRC-32 of what is unpacked, or 0 if there is none.
    pub checksum: u32,
}

/// Part of a file, read without using the file's own position.
struct Span<'a> {
    file: &'a File,
    rest: Range<u64>,
}

impl Read for Span<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.rest.end.saturating_sub(self.rest.start);
        let count = left.min(buffer.len() as u64) as usize;
        read_exact_at(self.file, &mut buffer[..count], self.rest.start)?;
        self.rest.start += count as u64;
        Ok(count)
    }
}

enum Source<'a> {
    Plain(BufReader<Span<'a>>),
    Packed(BufReader<Box<dyn Read + 'a>>),
}

/// Records, one after another. What is left of each is passed over only when the next is asked
/// for, so the picture at the end of a chunk need never be unpacked.
pub(super) struct Stream<'a> {
    source: Source<'a>,
    position: u64,
    /// Where the present record ends.
    record_end: u64,
    end: u64,
}

impl<'a> Stream<'a> {
    /// Some bytes of a file, as far as it has them. Positions are those in the file.
    pub fn of_file(file: &'a File, bytes: Range<u64>) -> io::Result<Self> {
        let span = span_of(file, bytes.clone())?;
        Ok(Self {
            source: Source::Plain(BufReader::with_capacity(FILE_BUFFER_BYTES, span)),
            position: bytes.start,
            record_end: bytes.start,
            end: bytes.end,
        })
    }

    pub fn of_chunk(file: &'a File, chunk: &Chunk) -> io::Result<Self> {
        let span = span_of(file, chunk.stored.clone())?;
        let decoder: Box<dyn Read> = match chunk.compression.as_str() {
            "" | "none" => return Self::of_file(file, chunk.stored.clone()),
            "zstd" => Box::new(zstd::Decoder::new(span)?),
            "lz4" => Box::new(lz4::Decoder::new(span)?),
            "bz2" => Box::new(bzip2::read::BzDecoder::new(span)),
            other => {
                let cause = format!("its compression {other:?} is none of zstd, lz4 and bz2");
                return Err(io::Error::new(io::ErrorKind::Unsupported, cause));
            }
        };
        Ok(Self {
            source: Source::Packed(BufReader::with_capacity(UNPACKED_BUFFER_BYTES, decoder)),
            position: 0,
            record_end: 0,
            end: chunk.size,
        })
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn record_end(&self) -> u64 {
        self.record_end
    }

    /// How much of the present record has not been read.
    pub fn rest_of_record(&self) -> u64 {
        self.record_end.saturating_sub(self.position)
    }

    /// Whether another record follows the present one.
    pub fn has_more(&self) -> bool {
        self.record_end < self.end
    }

    /// Says that the present record goes on for this many bytes.
    pub fn expect(&mut self, bytes: u64) {
        self.record_end = self.position.saturating_add(bytes);
    }

    /// Passes over the rest of the present record. Fails if not all of that is there.
    pub fn finish_record(&mut self) -> io::Result<()> {
        let mut rest = self.rest_of_record();
        match &mut self.source {
            Source::Plain(reader) => {
                if self.record_end > reader.get_ref().rest.end {
                    return Err(cut_off());
                }
                let buffered = rest.min(reader.buffer().len() as u64);
                reader.consume(buffered as usize);
                reader.get_mut().rest.start += rest - buffered;
            }
            Source::Packed(reader) => {
                while rest > 0 {
                    let count = rest.min(reader.fill_buf()?.len() as u64);
                    if count == 0 {
                        return Err(cut_off());
                    }
                    reader.consume(count as usize);
                    rest -= count;
                }
            }
        }
        self.position = self.position.max(self.record_end);
        Ok(())
    }

    fn reader(&mut self) -> &mut dyn BufRead {
        match &mut self.source {
            Source::Plain(reader) => reader,
            Source::Packed(reader) => reader,
        }
    }

    pub fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    pub fn u32(&mut self) -> io::Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> io::Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn bytes(&mut self, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append_to(&mut bytes, count)?;
        Ok(bytes)
    }

    pub fn append_to(&mut self, bytes: &mut Vec<u8>, mut count: u64) -> io::Result<()> {
        if count > self.end.saturating_sub(self.position) {
            return Err(cut_off());
        }
        check_size(count)?;
        while count > 0 {
            let step = count.min(MAX_RESERVED_BYTES);
            let filled = bytes.len();
            bytes.resize(filled + step as usize, 0);
            self.fill(&mut bytes[filled..])?;
            count -= step;
        }
        Ok(())
    }

    fn fill(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        match self.reader().read_exact(bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Err(cut_off()),
            outcome => outcome?,
        }
        self.position += bytes.len() as u64;
        Ok(())
    }

    /// Reads to the end, and compares all that with a CRC-32 unless it is 0.
    pub fn verify(mut self, checksum: u32) -> io::Result<()> {
        let mut hasher = crc32fast::Hasher::new();
        let size = self.end.saturating_sub(self.position);
        let mut reader = self.reader().take(size);
        while let bytes @ [_, ..] = reader.fill_buf()? {
            hasher.update(bytes);
            let count = bytes.len();
            reader.consume(count);
        }
        if checksum != 0 && hasher.finalize() != checksum {
            return Err(invalid("it does not match its checksum"));
        }
        Ok(())
    }
}

fn span_of(file: &File, bytes: Range<u64>) -> io::Result<Span<'_>> {
    let rest = bytes.start..bytes.end.min(file.metadata()?.len());
    Ok(Span { file, rest })
}
