//! What MCAP files and ROS 1 bags share: both are records, most of which are gathered in chunks.

use std::collections::HashMap;
use std::fs::File;
use std::io;

use super::stream::{Chunk, Stream};
use super::{
    BLOCK_BYTES, Block, Channel, Layout, Message, Place, Storage, Wanted, cut_off, invalid,
    is_packed, unpack,
};
use crate::input::message::Schema;

pub(super) enum Record {
    /// Its data is the rest of the record.
    Message {
        channel: u32,
        log_time: i64,
    },
    Chunk(Chunk),
    /// A type that channels refer to by this number.
    Schema(u16, Schema),
    /// A channel, and the number of its type unless it comes with that.
    Channel(u32, Channel, Option<u16>),
    /// No message comes after it.
    End,
    Other,
}

/// Reads as much of the next record as says what it is, and tells the stream how long it is.
pub(super) type ReadRecord = fn(&mut Stream<'_>) -> io::Result<Record>;

pub(super) struct RecordFile {
    pub file: File,
    pub read_record: ReadRecord,
}

impl RecordFile {
    fn next(&self, stream: &mut Stream<'_>) -> io::Result<Record> {
        stream.finish_record()?;
        (self.read_record)(stream)
    }

    fn chunk_at(&self, byte: u64) -> io::Result<Chunk> {
        match self.next(&mut Stream::of_file(&self.file, byte..u64::MAX)?)? {
            Record::Chunk(chunk) => Ok(chunk),
            _ => Err(invalid("there is no chunk where the index says")),
        }
    }

    /// Lists what a file holds by reading all records from this byte on.
    pub fn scan(&self, start: u64) -> io::Result<Layout> {
        let mut scan = Scan {
            file: self,
            layout: Layout::default(),
            schemas: HashMap::new(),
        };
        let outcome = scan.read_file(start);
        let mut layout = scan.layout;
        layout.fault = layout.fault.or(outcome.err());
        let is_unsupported = |fault: &mut io::Error| fault.kind() == io::ErrorKind::Unsupported;
        match layout.fault.take_if(is_unsupported) {
            Some(error) => Err(error),
            None => Ok(layout),
        }
    }
}

impl Storage for RecordFile {
    fn read(&self, block: &Block, wanted: &Wanted, messages: &mut Vec<Message>) -> io::Result<()> {
        let mut verified = Ok(());
        let mut stream = match &block.place {
            Place::Chunk(byte) => {
                let chunk = self.chunk_at(*byte)?;
                if wanted.verifies {
                    verified = Stream::of_chunk(&self.file, &chunk)?.verify(chunk.checksum);
                }
                Stream::of_chunk(&self.file, &chunk)?
            }
            Place::Records(bytes) => Stream::of_file(&self.file, bytes.clone())?,
            Place::Rows { .. } => unreachable!("only a database has rows"),
        };

        let counts = block.counts.iter();
        let counts = counts.filter(|(channel, _)| wanted.limits.contains_key(channel));
        let total: u64 = counts.map(|(_, count)| count).sum();
        while (messages.len() as u64) < total {
            if !stream.has_more() {
                return Err(invalid("it has fewer messages than the index says"));
            }
            if let Record::Message { channel, log_time } = self.next(&mut stream)?
                && let Some(&limit) = wanted.limits.get(&channel)
            {
                let size = stream.rest_of_record();
                let mut data = stream.bytes(size.min(limit))?;
                if is_packed(&data) {
                    let rest = stream.rest_of_record();
                    stream.append_to(&mut data, rest)?;
                }
                messages.push(Message {
                    channel,
                    log_time,
                    data: unpack(data, limit)?,
                    size,
                });
            }
        }
        verified
    }
}

/// One pass over a file that has no index.
struct Scan<'a> {
    file: &'a RecordFile,
    layout: Layout,
    schemas: HashMap<u16, Schema>,
}

impl Scan<'_> {
    fn read_file(&mut self, start: u64) -> io::Result<()> {
        let file = self.file;
        let mut stream = Stream::of_file(&file.file, start..file.file.metadata()?.len())?;
        while stream.has_more() {
            let byte = stream.record_end();
            match file.next(&mut stream)? {
                Record::Message { channel, log_time } => {
                    stream.finish_record()?;
                    let block = self.block_for(byte, stream.position());
                    block.count_message(channel, log_time);
                }
                Record::Chunk(chunk) => {
                    let mut block = Block::empty(Place::Chunk(byte));
                    // The chunks after a damaged one may be whole.
                    if let Err(error) = self.read_chunk(&chunk, &mut block) {
                        self.layout.fault.get_or_insert(error);
                    }
                    self.layout.blocks.push(block);
                }
                Record::End => return Ok(()),
                other => self.define(other),
            }
        }
        Err(cut_off())
    }

    fn read_chunk(&mut self, chunk: &Chunk, block: &mut Block) -> io::Result<()> {
        let file = self.file;
        let mut stream = Stream::of_chunk(&file.file, chunk)?;
        while stream.has_more() {
            match file.next(&mut stream)? {
                Record::Message { channel, log_time } => {
                    stream.finish_record()?;
                    block.count_message(channel, log_time);
                }
                other => self.define(other),
            }
        }
        Ok(())
    }

    /// The block for a message between these bytes, which is in no chunk.
    fn block_for(&mut self, start: u64, end: u64) -> &mut Block {
        let blocks = &mut self.layout.blocks;
        match blocks.last_mut().map(|last| &mut last.place) {
            Some(Place::Records(bytes)) if start - bytes.start < BLOCK_BYTES => bytes.end = end,
            _ => blocks.push(Block::empty(Place::Records(start..end))),
        }
        blocks.last_mut().expect("there is one by now")
    }

    fn define(&mut self, record: Record) {
        match record {
            Record::Schema(id, schema) => {
                self.schemas.insert(id, schema);
            }
            Record::Channel(id, mut channel, schema_id) => {
                if let Some(schema) = schema_id.and_then(|id| self.schemas.get(&id)) {
                    channel.schema = Schema {
                        message_encoding: channel.schema.message_encoding,
                        ..schema.clone()
                    };
                }
                self.layout.channels.entry(id).or_insert(channel);
            }
            _ => {}
        }
    }
}
