//! A topic's messages in the order of their times, from any point.
//!
//! Blocks may overlap, so their messages are first merged by log time. Stamps are nearly in that
//! order too, and a short window sorts them the rest of the way.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::storage::Message;
use super::topic::{Reading, Topic};
use crate::input::StreamKind;
use crate::input::index::Stamps;
use crate::{Result, Time};

/// How many places a row can be moved to put it in order.
const ROW_WINDOW: u64 = 64;
/// The same for a picture, which takes more memory.
const PICTURE_WINDOW: u64 = 3;
/// The window spans no more log time than this, or a slow topic would read far ahead of the others.
const WINDOW_LENGTH: Time = Time::from_millis(250);

/// Where a message is stored. These order as the messages do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address {
    pub block: usize,
    /// Its place among its topic's messages in that block.
    pub place: usize,
}

pub(super) struct Stamped {
    pub number: u64,
    pub stamp: i64,
    pub address: Address,
    pub message: Message,
}

pub(super) struct Cursor {
    topic: Arc<Topic>,
    reading: Reading,
    /// The place among the topic's blocks of the next one to read.
    next_block: usize,
    /// Messages with an earlier log time than this are only counted.
    first_log_time: i64,
    /// What has been read of the blocks, by log time.
    merged: BTreeMap<(i64, Address), Message>,
    /// How many messages come before those in `merged`.
    merged_count: u64,
    /// By stamp, and then by rank in log time.
    window: BTreeMap<(i64, u64), (Address, Message)>,
    /// The log time of the latest message to enter the window.
    latest_log_time: i64,
    last_stamp: i64,
    /// What has been looked at, and is to be given first. The next is at the end.
    put_back: Vec<Stamped>,
}

impl Cursor {
    /// At the first message.
    pub fn new(topic: &Arc<Topic>, reading: Reading) -> Self {
        Self {
            topic: topic.clone(),
            reading,
            next_block: 0,
            first_log_time: i64::MIN,
            merged: BTreeMap::new(),
            merged_count: 0,
            window: BTreeMap::new(),
            latest_log_time: i64::MIN,
            last_stamp: i64::MIN,
            put_back: Vec::new(),
        }
    }

    /// At the last message at or before `stamp`, or at the first if there is none.
    pub fn at_stamp(topic: &Arc<Topic>, reading: Reading, stamp: i64) -> Result<Self> {
        let mut block = match stamp {
            i64::MIN => 0,
            _ => topic.block_near(&topic.blocks, stamp)?,
        };
        let mut steps_back = 1;
        loop {
            let mut cursor = Self::after_start_of(topic, reading, block)?;
            if block == 0 || cursor.peek()?.is_some_and(|next| next.stamp <= stamp) {
                cursor.advance_to(stamp)?;
                return Ok(cursor);
            }
            block = block.saturating_sub(steps_back);
            steps_back *= 2;
        }
    }

    /// At the message with this number.
    pub fn at_number(topic: &Arc<Topic>, reading: Reading, number: u64) -> Result<Self> {
        let mut counted = window_of(topic);
        let is_earlier = |count| {
            counted += count;
            counted <= number
        };
        let counts = topic.blocks.iter().map(|block| block.count);
        let block = counts.map(is_earlier).take_while(|&it| it).count();
        let block = block.min(topic.blocks.len() - 1);

        let mut cursor = Self::after_start_of(topic, reading, block)?;
        while cursor.peek()?.is_some_and(|next| next.number < number) {
            cursor.next()?;
        }
        Ok(cursor)
    }

    /// A window's length after the log time at which a block begins. The index counts the messages
    /// of the blocks before that, so they are not read.
    fn after_start_of(topic: &Arc<Topic>, reading: Reading, block: usize) -> Result<Self> {
        let mut cursor = Self::new(topic, reading);
        if block > 0 {
            log::debug!("{}: seeking to its block {block}", topic.source.name());
            cursor.first_log_time = topic.blocks[block].start;
            // These may have changed places with messages that were not read.
            for _ in 0..window_of(topic) {
                cursor.next()?;
            }
        }
        Ok(cursor)
    }

    /// Makes the last message at or before `stamp` the next, unless the next is later than that.
    pub fn advance_to(&mut self, stamp: i64) -> Result<()> {
        let Some(mut found) = self.next()? else {
            return Ok(());
        };
        while let Some(next) = self.next()? {
            if next.stamp > stamp {
                self.put_back.push(next);
                break;
            }
            found = next;
        }
        self.put_back.push(found);
        Ok(())
    }

    /// Has messages that were taken, in this order, come again.
    pub fn put_back(&mut self, messages: Vec<Stamped>) {
        self.put_back.extend(messages.into_iter().rev());
    }

    pub fn peek(&mut self) -> Result<Option<&Stamped>> {
        let next = self.next()?;
        self.put_back.extend(next);
        Ok(self.put_back.last())
    }

    pub fn next(&mut self) -> Result<Option<Stamped>> {
        if let Some(next) = self.put_back.pop() {
            return Ok(Some(next));
        }
        while !self.is_window_full()
            && let Some((address, message)) = self.next_by_log_time()?
        {
            self.latest_log_time = message.log_time;
            let key = (self.topic.stamp_of(&message), self.merged_count);
            self.window.insert(key, (address, message));
            self.merged_count += 1;
        }

        let number = self.merged_count - self.window.len() as u64;
        let Some(((stamp, rank), (address, message))) = self.window.pop_first() else {
            return Ok(None);
        };
        let is_in_order = stamp >= self.last_stamp && number <= rank + window_of(&self.topic);
        if !is_in_order && !self.topic.source.inspection.is_on() {
            return Err(self.topic.disorder(rank));
        }
        self.last_stamp = stamp;
        Ok(Some(Stamped {
            number,
            stamp,
            address,
            message,
        }))
    }

    /// The times of the messages to come.
    pub fn stamps(mut self) -> Stamps {
        let messages = std::iter::from_fn(move || self.next().transpose());
        Box::new(messages.map(|message| Ok(message?.stamp)))
    }

    fn is_window_full(&self) -> bool {
        let Some((_, (_, first))) = self.window.first_key_value() else {
            return false;
        };
        let length = self.latest_log_time.saturating_sub(first.log_time);
        self.window.len() as u64 > window_of(&self.topic) || length > WINDOW_LENGTH.as_nanos()
    }

    fn next_by_log_time(&mut self) -> Result<Option<(Address, Message)>> {
        while let Some(&block) = self.topic.blocks.get(self.next_block) {
            let earliest = self.merged.first_key_value().map(|(&(time, _), _)| time);
            if earliest.is_some_and(|earliest| earliest <= block.start) {
                break;
            }
            if block.end < self.first_log_time {
                self.merged_count += block.count;
            } else {
                self.merge(block.number)?;
            }
            self.next_block += 1;
        }
        let next = self.merged.pop_first();
        Ok(next.map(|((_, address), message)| (address, message)))
    }

    fn merge(&mut self, block: usize) -> Result<()> {
        for (place, message) in (0..).zip(self.topic.read(block, self.reading)?) {
            if message.log_time < self.first_log_time {
                self.merged_count += 1;
            } else {
                let address = Address { block, place };
                self.merged.insert((message.log_time, address), message);
            }
        }
        Ok(())
    }
}

fn window_of(topic: &Topic) -> u64 {
    match topic.message_type.kind() {
        // A check has to see the stamps as they are.
        _ if topic.source.inspection.is_on() => 0,
        StreamKind::Video => PICTURE_WINDOW,
        _ => ROW_WINDOW,
    }
}
