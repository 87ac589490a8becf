//! MCAP files.
//!
//! The `mcap` crate reads the summary and the definitions. Its readers of messages take in all of
//! each one, so chunks are walked here, where most of a picture can be passed over.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use mcap::records::{self, ChunkIndex, op};
use mcap::sans_io::{SummaryReadEvent, SummaryReader, SummaryReaderOptions};
use mcap::{MAGIC, Summary};

use super::records::{Record, RecordFile};
use super::stream::{Chunk, Stream};
use super::{Block, Channel, Layout, MAX_RECORD_BYTES, Place, Storage, invalid};
use crate::input::message::Schema;

/// A message's channel, sequence number, log time and time of publishing.
const MESSAGE_HEADER_BYTES: u64 = 2 + 4 + 8 + 8;
/// A message index's opcode, length, channel and length of entries.
const INDEX_HEADER_BYTES: u64 = 1 + 8 + 2 + 4;
const INDEX_ENTRY_BYTES: u64 = 16;

pub(super) fn open(file: File) -> io::Result<(Box<dyn Storage>, Layout)> {
    let file = RecordFile { file, read_record };
    let layout = match read_summary(&file.file).and_then(|summary| layout_of(&summary)) {
        Ok(layout) => layout,
        Err(error) => {
            log::debug!("reading all of an MCAP file, since its index is of no use: {error}");
            file.scan(MAGIC.len() as u64)?
        }
    };
    Ok((Box::new(file), layout))
}

fn read_summary(file: &File) -> io::Result<Summary> {
    let options = SummaryReaderOptions::default()
        .with_file_size(file.metadata()?.len())
        .with_record_length_limit(MAX_RECORD_BYTES as usize);
    let mut reader = SummaryReader::new_with_options(options);
    let mut file = BufReader::new(file);
    while let Some(event) = reader.next_event() {
        match event.map_err(invalid)? {
            SummaryReadEvent::ReadRequest(wanted) => {
                let count = file.read(reader.insert(wanted))?;
                reader.notify_read(count);
            }
            SummaryReadEvent::SeekRequest(to) => reader.notify_seeked(file.seek(to)?),
        }
    }
    reader.finish().ok_or_else(|| invalid("there is none"))
}

/// Fails unless the summary accounts for every message, since each of its parts is optional.
fn layout_of(summary: &Summary) -> io::Result<Layout> {
    let mut layout = Layout::default();
    for (&id, channel) in &summary.channels {
        let mut schema = untyped(&channel.message_encoding);
        if let Some(stated) = &channel.schema {
            schema.type_name = stated.name.clone();
            schema.encoding = stated.encoding.clone();
            schema.data = stated.data.to_vec();
        }
        let topic = channel.topic.clone();
        layout.channels.insert(id.into(), Channel { topic, schema });
    }

    let mut chunks = Vec::from_iter(&summary.chunk_indexes);
    chunks.sort_by_key(|chunk| chunk.chunk_start_offset);
    let mut total = 0;
    for chunk in chunks {
        let block = block_of(chunk).ok_or_else(|| invalid("a chunk's entry is damaged"))?;
        for (channel, count) in &block.counts {
            if !layout.channels.contains_key(channel) {
                return Err(invalid("it lacks a channel"));
            }
            total += count;
        }
        layout.blocks.push(block);
    }

    let is_complete = match &summary.stats {
        Some(stats) => stats.message_count == total,
        None => total > 0,
    };
    if !is_complete {
        return Err(invalid("it does not list every message"));
    }
    Ok(layout)
}

/// Each channel's index follows the chunk, and its length shows how many messages it lists.
fn block_of(chunk: &ChunkIndex) -> Option<Block> {
    let chunk_end = chunk.chunk_start_offset.checked_add(chunk.chunk_length)?;
    let mut end = chunk_end.checked_add(chunk.message_index_length)?;
    let mut indexes = Vec::from_iter(&chunk.message_index_offsets);
    indexes.sort_by_key(|&(_, start)| start);

    let mut counts = Vec::new();
    for (&channel, &start) in indexes.into_iter().rev() {
        let entry_bytes = end.checked_sub(start)?.checked_sub(INDEX_HEADER_BYTES)?;
        let count = u32::try_from(entry_bytes / INDEX_ENTRY_BYTES).ok()?;
        counts.push((channel.into(), count.into()));
        end = start;
    }
    Some(Block {
        place: Place::Chunk(chunk.chunk_start_offset),
        start: log_time(chunk.message_start_time),
        end: log_time(chunk.message_end_time),
        counts,
    })
}

fn log_time(nanoseconds: u64) -> i64 {
    i64::try_from(nanoseconds).unwrap_or(i64::MAX)
}

/// The schema of a channel that names none.
fn untyped(message_encoding: &str) -> Schema {
    Schema {
        type_name: String::new(),
        encoding: String::new(),
        data: Vec::new(),
        message_encoding: message_encoding.to_owned(),
    }
}

fn read_record(stream: &mut Stream<'_>) -> io::Result<Record> {
    let [opcode] = stream.array()?;
    let length = stream.u64()?;
    stream.expect(length);
    match opcode {
        op::MESSAGE if length >= MESSAGE_HEADER_BYTES => {
            let channel = u16::from_le_bytes(stream.array()?).into();
            let _sequence = stream.u32()?;
            let log_time = log_time(stream.u64()?);
            let _publish_time = stream.u64()?;
            Ok(Record::Message { channel, log_time })
        }
        op::CHUNK => read_chunk_header(stream).map(Record::Chunk),
        op::SCHEMA | op::CHANNEL => definition(opcode, &stream.bytes(length)?),
        op::DATA_END | op::FOOTER => Ok(Record::End),
        // A crash can leave zeros where the file had been given room.
        0 | op::MESSAGE => Err(invalid("a record is damaged")),
        _ => Ok(Record::Other),
    }
}

fn read_chunk_header(stream: &mut Stream<'_>) -> io::Result<Chunk> {
    let _times: [u8; 16] = stream.array()?;
    let size = stream.u64()?;
    let checksum = stream.u32()?;
    let name_length = stream.u32()?;
    if name_length > u8::MAX.into() {
        return Err(invalid("a chunk's header is damaged"));
    }
    let compression = String::from_utf8_lossy(&stream.bytes(name_length.into())?).into_owned();
    let stored_size = stream.u64()?;
    let start = stream.position();
    Ok(Chunk {
        stored: start..start.saturating_add(stored_size),
        compression,
        size,
        checksum,
    })
}

fn definition(opcode: u8, body: &[u8]) -> io::Result<Record> {
    Ok(match mcap::parse_record(opcode, body).map_err(invalid)? {
        records::Record::Schema { header, data } => {
            let schema = Schema {
                type_name: header.name,
                encoding: header.encoding,
                data: data.into_owned(),
                message_encoding: String::new(),
            };
            Record::Schema(header.id, schema)
        }
        records::Record::Channel(stated) => {
            let channel = Channel {
                topic: stated.topic,
                schema: untyped(&stated.message_encoding),
            };
            Record::Channel(stated.id.into(), channel, Some(stated.schema_id))
        }
        _ => Record::Other,
    })
}
