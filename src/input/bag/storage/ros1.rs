//! ROS 1 bags, of version 2.0.
//!
//! The `rosbag` crate is not used: it allocates the sizes that a file states without checking them,
//! and panics on a bag that has no index.

use std::fs::File;
use std::io;

use super::records::{Record, RecordFile};
use super::stream::{Chunk, Stream};
use super::{Block, Channel, Layout, Place, Storage, invalid};
use crate::input::message::Schema;

pub(super) const MAGIC: &[u8] = b"#ROSBAG V2.0\n";

const MESSAGE: u8 = 2;
const CHUNK: u8 = 5;
const CHUNK_INFO: u8 = 6;
const CONNECTION: u8 = 7;

pub(super) fn open(file: File) -> io::Result<(Box<dyn Storage>, Layout)> {
    let file = RecordFile { file, read_record };
    let layout = match read_index(&file.file) {
        Ok(layout) => layout,
        Err(error) if error.kind() == io::ErrorKind::Unsupported => return Err(error),
        Err(error) => {
            log::debug!("reading all of a bag, since its index is of no use: {error}");
            file.scan(MAGIC.len() as u64)?
        }
    };
    Ok((Box::new(file), layout))
}

fn read_index(file: &File) -> io::Result<Layout> {
    let length = file.metadata()?.len();
    let header = read_header(&mut Stream::of_file(file, MAGIC.len() as u64..length)?)?;
    if header
        .text("encryptor")
        .is_ok_and(|it| !it.contains("NoEnc"))
    {
        let cause = "it is encrypted; run `rosbag decrypt` on it";
        return Err(io::Error::new(io::ErrorKind::Unsupported, cause));
    }
    let start = u64::from_le_bytes(header.array("index_pos")?);
    if start == 0 {
        return Err(invalid("there is none"));
    }

    let mut layout = Layout::default();
    let mut stream = Stream::of_file(file, start..length)?;
    for _ in 0..header.u32("conn_count")? {
        let connection = read_header(&mut stream)?;
        let channel = read_connection(&connection, &mut stream)?;
        layout.channels.insert(connection.u32("conn")?, channel);
    }
    let mut chunks = Vec::new();
    for _ in 0..header.u32("chunk_count")? {
        chunks.push(read_chunk_info(&mut stream)?);
    }
    chunks.sort_by_key(|&(byte, _)| byte);
    layout.blocks = chunks.into_iter().map(|(_, block)| block).collect();
    Ok(layout)
}

/// Where a chunk is, and what it holds.
fn read_chunk_info(stream: &mut Stream<'_>) -> io::Result<(u64, Block)> {
    let info = read_header(stream)?;
    let mut counts = Vec::new();
    while stream.rest_of_record() > 0 {
        counts.push((stream.u32()?, stream.u32()?.into()));
    }
    let byte = u64::from_le_bytes(info.array("chunk_pos")?);
    let block = Block {
        place: Place::Chunk(byte),
        start: info.time("start_time")?,
        end: info.time("end_time")?,
        counts,
    };
    Ok((byte, block))
}

fn read_record(stream: &mut Stream<'_>) -> io::Result<Record> {
    let header = read_header(stream)?;
    Ok(match header.array("op")? {
        [MESSAGE] => Record::Message {
            channel: header.u32("conn")?,
            log_time: header.time("time")?,
        },
        [CHUNK] => {
            let mut size = header.u32("size")?.into();
            // A chunk's sizes are written when it is closed, so an open one lasts to the file's end.
            if stream.rest_of_record() == 0 && size == 0 {
                size = u64::MAX;
                stream.expect(u64::MAX);
            }
            Record::Chunk(Chunk {
                stored: stream.position()..stream.record_end(),
                compression: header.text("compression")?,
                size,
                checksum: 0,
            })
        }
        [CONNECTION] => {
            Record::Channel(header.u32("conn")?, read_connection(&header, stream)?, None)
        }
        [CHUNK_INFO] => Record::End,
        _ => Record::Other,
    })
}

fn read_connection(header: &Fields, stream: &mut Stream<'_>) -> io::Result<Channel> {
    let details = Fields(stream.bytes(stream.rest_of_record())?);
    let schema = Schema {
        type_name: details.text("type")?,
        encoding: "ros1msg".to_owned(),
        data: details.get("message_definition")?.to_vec(),
        message_encoding: "ros1".to_owned(),
    };
    let topic = header.text("topic")?;
    Ok(Channel { topic, schema })
}

/// Reads a record up to its data.
fn read_header(stream: &mut Stream<'_>) -> io::Result<Fields> {
    let header_length = stream.u32()?;
    let header = Fields(stream.bytes(header_length.into())?);
    let data_length = stream.u32()?;
    stream.expect(data_length.into());
    Ok(header)
}

/// Entries of the form `name=value`, each after its length.
struct Fields(Vec<u8>);

impl Fields {
    fn get(&self, name: &str) -> io::Result<&[u8]> {
        let mut rest = &self.0[..];
        while let Some((length, after)) = rest.split_first_chunk()
            && let Some((field, after)) =
                after.split_at_checked(u32::from_le_bytes(*length) as usize)
        {
            if let Some([b'=', value @ ..]) = field.strip_prefix(name.as_bytes()) {
                return Ok(value);
            }
            rest = after;
        }
        Err(invalid(format_args!("a record lacks its field {name}")))
    }

    fn array<const N: usize>(&self, name: &str) -> io::Result<[u8; N]> {
        let value = self.get(name)?.first_chunk().copied();
        value.ok_or_else(|| invalid(format_args!("a record's field {name} is too short")))
    }

    fn u32(&self, name: &str) -> io::Result<u32> {
        self.array(name).map(u32::from_le_bytes)
    }

    fn text(&self, name: &str) -> io::Result<String> {
        Ok(String::from_utf8_lossy(self.get(name)?).into_owned())
    }

    /// Seconds and then nanoseconds, as nanoseconds.
    fn time(&self, name: &str) -> io::Result<i64> {
        let both = u64::from_le_bytes(self.array(name)?);
        let seconds = i64::from(both as u32);
        Ok(seconds * 1_000_000_000 + (both >> 32) as i64)
    }
}
