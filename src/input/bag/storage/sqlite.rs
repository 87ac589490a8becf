//! The databases of ROS 2 bags.

use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use super::{
    BLOCK_BYTES, Block, Channel, Layout, Message, Place, Storage, Wanted, invalid, is_packed,
    unpack,
};
use crate::input::message::Schema;

pub(super) const MAGIC: &[u8] = b"SQLite format 3\0";
/// A message takes memory besides its data, so a smaller one counts as this large.
const MIN_MESSAGE_BYTES: u32 = 256;

struct Database {
    connection: Mutex<Connection>,
    /// Holds the copy that is read, if the original has a journal.
    _copy: Option<TempDir>,
}

pub(super) fn open(path: &Path) -> io::Result<(Box<dyn Storage>, Layout)> {
    let copy = copy_with_journal(path)?;
    let connection = match &copy {
        Some(folder) => Connection::open(folder.path().join("bag")),
        None => {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            Connection::open_with_flags(immutable(&std::path::absolute(path)?), flags)
        }
    };
    let connection = connection.map_err(invalid)?;
    // Without this, SQLite refuses all of a file that is shorter than its header says.
    let lenient = connection.execute_batch("PRAGMA writable_schema = ON");
    lenient.map_err(invalid)?;

    let mut layout = Layout::default();
    read_topics(&connection, &mut layout).map_err(invalid)?;
    layout.fault = list_blocks(&connection, &mut layout.blocks)
        .err()
        .map(invalid);
    let database = Database {
        connection: Mutex::new(connection),
        _copy: copy,
    };
    Ok((Box::new(database), layout))
}

/// After a crash the last messages are in a journal beside the database. SQLite cannot take them
/// in without writing there, so it is given a copy of both.
fn copy_with_journal(path: &Path) -> io::Result<Option<TempDir>> {
    let mut journal = path.as_os_str().to_owned();
    journal.push("-wal");
    let journal = PathBuf::from(journal);
    if !journal.metadata().is_ok_and(|it| it.len() > 0) {
        return Ok(None);
    }
    log::debug!("{}: reading a copy, with its journal", path.display());
    let folder = tempfile::tempdir()?;
    for (from, name) in [(path, "bag"), (&journal, "bag-wal")] {
        let mut copy = std::fs::File::create(folder.path().join(name))?;
        io::copy(&mut std::fs::File::open(from)?, &mut copy)?;
    }
    Ok(Some(folder))
}

/// The address by which SQLite reads a file without locks, and makes no other beside it.
fn immutable(path: &Path) -> String {
    let mut address = "file:".to_owned();
    for byte in path.as_os_str().as_encoded_bytes() {
        write!(address, "%{byte:02x}").expect("a string takes any text");
    }
    address + "?immutable=1"
}

fn read_topics(connection: &Connection, layout: &mut Layout) -> rusqlite::Result<()> {
    let mut topics =
        connection.prepare("SELECT id, name, type, serialization_format FROM topics")?;
    let mut rows = topics.query([])?;
    while let Some(row) = rows.next()? {
        let type_name: String = row.get(2)?;
        // Bags from before ROS 2 Iron have no definitions.
        let definition = connection.query_row(
            "SELECT encoding, encoded_message_definition FROM message_definitions \
             WHERE topic_type = ?1 AND encoded_message_definition != ''",
            [&type_name],
            |row| Ok((row.get(0)?, row.get_ref(1)?.as_bytes()?.to_vec())),
        );
        let (encoding, data) = definition.unwrap_or_default();
        let schema = Schema {
            type_name,
            encoding,
            data,
            message_encoding: row.get(3)?,
        };
        let topic = row.get(1)?;
        layout
            .channels
            .insert(row.get(0)?, Channel { topic, schema });
    }
    Ok(())
}

/// Goes through the rows without reading their data.
fn list_blocks(connection: &Connection, blocks: &mut Vec<Block>) -> rusqlite::Result<()> {
    let query = "SELECT id, topic_id, timestamp, length(data) FROM messages ORDER BY id";
    let mut statement = connection.prepare(query)?;
    let mut rows = statement.query([])?;
    let mut block_bytes = 0;
    while let Some(row) = rows.next()? {
        let (id, channel, log_time, size): (i64, u32, i64, u32) = row.try_into()?;
        match blocks.last_mut().map(|block| &mut block.place) {
            Some(Place::Rows { last, .. }) if block_bytes < BLOCK_BYTES => *last = id,
            _ => {
                let first = id;
                blocks.push(Block::empty(Place::Rows { first, last: id }));
                block_bytes = 0;
            }
        }
        block_bytes += u64::from(size.max(MIN_MESSAGE_BYTES));
        let block = blocks.last_mut().expect("there is one by now");
        block.count_message(channel, log_time);
    }
    Ok(())
}

impl Storage for Database {
    fn read(&self, block: &Block, wanted: &Wanted, messages: &mut Vec<Message>) -> io::Result<()> {
        let Place::Rows { first, last } = block.place else {
            unreachable!("a database has only rows");
        };
        let channels = Vec::from_iter(wanted.limits.keys().map(u32::to_string)).join(",");
        let query = format!(
            "SELECT topic_id, timestamp, data FROM messages \
             WHERE id BETWEEN ?1 AND ?2 AND topic_id IN ({channels}) ORDER BY id"
        );
        let connection = self.connection.lock();
        let connection = connection.unwrap_or_else(PoisonError::into_inner);
        let mut statement = connection.prepare(&query).map_err(invalid)?;
        let mut rows = statement.query([first, last]).map_err(invalid)?;
        while let Some(row) = rows.next().map_err(invalid)? {
            let channel = row.get(0).map_err(invalid)?;
            let limit = wanted.limits.get(&channel).copied().unwrap_or(0);
            let stored = row.get_ref(2).map_err(invalid)?;
            let mut data = stored.as_bytes().map_err(invalid)?;
            let size = data.len() as u64;
            if !is_packed(data) {
                data = &data[..size.min(limit) as usize];
            }
            messages.push(Message {
                channel,
                log_time: row.get(1).map_err(invalid)?,
                data: unpack(data.to_vec(), limit)?,
                size,
            });
        }
        Ok(())
    }
}
