//! The files of a recording. Whatever its format, each is a list of channels and of blocks, and a
//! block is a run of messages that can be read by itself.

mod mcap;
mod records;
mod ros1;
mod sqlite;
mod stream;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;

use crate::input::message::Schema;

/// The most bytes in one message, or in any other record that is read.
const MAX_RECORD_BYTES: u64 = 1 << 30;
/// Messages that are in no chunk are taken in blocks of about this size.
const BLOCK_BYTES: u64 = 1 << 20;
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

/// How a file stores its messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Mcap,
    Ros1,
    Sqlite,
}

impl Format {
    /// The format that a file's name says it has, and whether it is compressed as a whole.
    pub fn by_name(path: &Path) -> Option<(Self, bool)> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let mut endings = name.rsplit('.').peekable();
        let is_packed = endings.next_if(|it| ["zstd", "zst"].contains(it)).is_some();
        // A recorder adds this to the name of the file that it is still writing.
        endings.next_if_eq(&"active");
        let format = match endings.next()? {
            "mcap" => Self::Mcap,
            "bag" => Self::Ros1,
            "db3" => Self::Sqlite,
            _ => return None,
        };
        endings.next().map(|_| (format, is_packed))
    }

    /// The format that a file's first bytes show.
    pub fn by_content(path: &Path) -> Option<Self> {
        let mut start = Vec::new();
        let file = File::open(path).ok()?;
        file.take(16).read_to_end(&mut start).ok()?;
        let signs = [
            (::mcap::MAGIC, Self::Mcap),
            (ros1::MAGIC, Self::Ros1),
            (sqlite::MAGIC, Self::Sqlite),
        ];
        let found = signs.into_iter().find(|(sign, _)| start.starts_with(sign));
        found.map(|(_, format)| format)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Mcap => "mcap",
            Self::Ros1 => "rosbag",
            Self::Sqlite => "db3",
        }
    }
}

/// One publisher's messages on one topic.
pub(super) struct Channel {
    pub topic: String,
    pub schema: Schema,
}

/// Where a block is in its file.
#[derive(Clone)]
enum Place {
    /// In the chunk whose record begins at this byte.
    Chunk(u64),
    /// In the records between these bytes.
    Records(Range<u64>),
    /// In the rows with these keys.
    Rows { first: i64, last: i64 },
}

#[derive(Clone)]
pub(super) struct Block {
    place: Place,
    /// The lowest log time in it.
    pub start: i64,
    /// The highest.
    pub end: i64,
    /// How many messages each channel has in it.
    pub counts: Vec<(u32, u64)>,
}

impl Block {
    fn empty(place: Place) -> Self {
        Self {
            place,
            start: i64::MAX,
            end: i64::MIN,
            counts: Vec::new(),
        }
    }

    fn count_message(&mut self, channel: u32, log_time: i64) {
        self.start = self.start.min(log_time);
        self.end = self.end.max(log_time);
        match self.counts.iter_mut().find(|(id, _)| *id == channel) {
            Some((_, count)) => *count += 1,
            None => self.counts.push((channel, 1)),
        }
    }
}

/// What a file holds.
#[derive(Default)]
pub(super) struct Layout {
    pub channels: BTreeMap<u32, Channel>,
    /// In the order in which they are stored.
    pub blocks: Vec<Block>,
    /// Why some of it cannot be read, if that is so.
    pub fault: Option<io::Error>,
}

#[derive(Clone)]
pub(super) struct Message {
    pub channel: u32,
    pub log_time: i64,
    /// As much of its start as was asked for.
    pub data: Bytes,
    /// The length of the whole, as it is stored.
    pub size: u64,
}

/// What is to be read of a block.
pub(super) struct Wanted {
    /// For each channel, how many bytes of each message.
    pub limits: BTreeMap<u32, u64>,
    /// Whether all of a chunk is read, to compare it with its checksum.
    pub verifies: bool,
}

/// An open file.
pub(super) trait Storage: Send + Sync {
    /// Adds a block's messages in the order in which they are stored. Those that come before any
    /// damage are added even if it fails.
    fn read(&self, block: &Block, wanted: &Wanted, messages: &mut Vec<Message>) -> io::Result<()>;
}

/// Opens a file, and lists what it holds: from its index, or else by reading it through.
pub(super) fn open(path: &Path) -> io::Result<(Format, Box<dyn Storage>, Layout)> {
    let is_packed = Format::by_name(path).is_some_and(|(_, is_packed)| is_packed);
    if !is_packed {
        return open_plain(path);
    }

    log::debug!("{}: unpacking it into a temporary file", path.display());
    // Its name is removed as soon as it is open, so that nothing is left behind.
    let mut copy = tempfile::NamedTempFile::new()?;
    let unpacked = zstd::stream::copy_decode(File::open(path)?, &mut copy);
    match (open_plain(copy.path()), unpacked) {
        (_, Err(error)) if error.kind() == io::ErrorKind::StorageFull => Err(io::Error::other(
            "there is no room to unpack it; set TMPDIR to a folder that has",
        )),
        (Ok((format, storage, mut layout)), unpacked) => {
            layout.fault = unpacked.err().or(layout.fault);
            Ok((format, storage, layout))
        }
        (Err(error), unpacked) => Err(unpacked.err().unwrap_or(error)),
    }
}

fn open_plain(path: &Path) -> io::Result<(Format, Box<dyn Storage>, Layout)> {
    let file = File::open(path)?;
    let Some(format) = Format::by_content(path) else {
        return Err(invalid(
            "it does not begin as an MCAP file, a ROS 1 bag of version 2.0 or a database does",
        ));
    };
    let (storage, layout) = match format {
        Format::Mcap => mcap::open(file)?,
        Format::Ros1 => ros1::open(file)?,
        Format::Sqlite => sqlite::open(path)?,
    };
    Ok((format, storage, layout))
}

/// Whether a message seems to have been compressed by itself, as ROS 2 can do.
fn is_packed(message: &[u8]) -> bool {
    message.starts_with(ZSTD_MAGIC)
}

/// The first `limit` bytes of a message that may have been compressed by itself.
fn unpack(mut message: Vec<u8>, limit: u64) -> io::Result<Bytes> {
    if is_packed(&message) {
        let decoder = zstd::Decoder::with_buffer(&message[..])?;
        let mut unpacked = Vec::new();
        let most = limit.min(MAX_RECORD_BYTES + 1);
        // A message of ROS 1 can begin with any bytes, so one that does not unpack is left as it is.
        if decoder.take(most).read_to_end(&mut unpacked).is_ok() {
            check_size(unpacked.len() as u64)?;
            message = unpacked;
        }
    }
    Ok(message.into())
}

fn check_size(bytes: u64) -> io::Result<()> {
    if bytes > MAX_RECORD_BYTES {
        return Err(invalid("a record is larger than the limit of 1 GiB"));
    }
    Ok(())
}

fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

fn cut_off() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "it ends too early")
}
