//! One topic as an input reads it: its blocks, and the time that each message is given.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::contents::{Contents, TopicBlock, TopicEntry, WHOLE};
use super::exchange::Exchange;
use super::storage::Message;
use crate::input::inspection::FindingKind;
use crate::input::message::MessageType;
use crate::input::{MessageClock, Source, StreamKind};
use crate::{Error, Result, Setting, Time};

/// A stamp is within this many bytes of its message's start, in the encodings that put it first.
const HEAD_BYTES: u64 = 512;
/// How many blocks are looked at for a message that has a stamp.
const BLOCKS_FOR_DELAY: usize = 2;
/// Two clocks that differ by less than this are taken for one.
pub(super) const MAX_DELAY_ON_ONE_CLOCK: Time = Time::from_millis(1000);
/// A stamp is stuck if this many messages at the start have it, and the last one too.
const MESSAGES_FOR_STUCK_STAMP: usize = 8;
/// Damaged blocks after this many get no warning of their own.
const MAX_WARNINGS: usize = 3;

/// How a topic's blocks are read.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    /// Through this mailbox, together with the other open topics.
    Shared(usize),
    /// By itself, and this many bytes of each message.
    Alone(u64),
}

/// What the first messages of a topic show.
pub(super) struct Beginning {
    /// How much of a message shows its stamp.
    pub stamp_bytes: u64,
    pub log_delay: Option<Time>,
}

impl Beginning {
    pub fn of(contents: &Contents, topic: usize, message_type: &MessageType) -> Self {
        let entry = &contents.topics[topic];
        let stamp_of = |data: &[u8]| message_type.stamp(data).ok().flatten();
        let is_camera = message_type.kind() == StreamKind::Video;
        let is_ros = ["ros1", "cdr"].contains(&entry.schema.message_encoding.as_str());
        let mut beginning = Self {
            stamp_bytes: if is_camera && is_ros {
                HEAD_BYTES
            } else {
                WHOLE
            },
            log_delay: None,
        };

        let reader = [(topic, beginning.stamp_bytes)];
        let blocks = by_log_time(&entry.blocks)
            .into_iter()
            .take(BLOCKS_FOR_DELAY);
        let batches = blocks.flat_map(|block| contents.read_block(block.number, &reader, false));
        let mut messages = batches.flat_map(|batch| batch.messages);
        if let Some((stamp, first)) = messages.find_map(|it| Some((stamp_of(&it.data)?, it))) {
            beginning.log_delay = Some(Time::from_nanos(first.log_time) - stamp);
            // Protobuf may have its fields in any order, but a writer keeps to one.
            let head = first.data.get(..HEAD_BYTES as usize);
            let is_protobuf = entry.schema.message_encoding == "protobuf";
            if is_camera && is_protobuf && head.and_then(stamp_of) == Some(stamp) {
                beginning.stamp_bytes = HEAD_BYTES;
            }
        }
        beginning
    }
}

fn by_log_time(blocks: &[TopicBlock]) -> Vec<TopicBlock> {
    let mut blocks = blocks.to_vec();
    blocks.sort_by_key(|block| block.start);
    blocks
}

pub(super) struct Topic {
    /// What errors are reported against.
    pub source: Source,
    pub contents: Arc<Contents>,
    pub message_type: MessageType,
    pub clock: MessageClock,
    pub beginning: Beginning,
    /// In the order of their lowest log times.
    pub blocks: Vec<TopicBlock>,
    number: usize,
    exchange: Arc<Exchange>,
    damaged_blocks: Mutex<HashSet<usize>>,
    has_warned_of_unstamped: AtomicBool,
}

impl Topic {
    pub fn new(
        source: Source,
        contents: Arc<Contents>,
        number: usize,
        clock: MessageClock,
        exchange: Arc<Exchange>,
    ) -> Result<Self> {
        let entry = &contents.topics[number];
        if entry.count == 0 {
            return Err(source.error("has no messages"));
        }
        let message_type = MessageType::new(&entry.schema);
        let message_type = message_type.map_err(|error| error.with_path(&source.path))?;
        Ok(Self {
            beginning: Beginning::of(&contents, number, &message_type),
            blocks: by_log_time(&entry.blocks),
            source,
            contents,
            message_type,
            clock,
            number,
            exchange,
            damaged_blocks: Mutex::default(),
            has_warned_of_unstamped: AtomicBool::new(false),
        })
    }

    pub fn entry(&self) -> &TopicEntry {
        &self.contents.topics[self.number]
    }

    /// Has this many bytes of each message kept for it when another topic reads a block.
    pub fn subscribe(&self, limit: u64) -> Reading {
        Reading::Shared(self.exchange.subscribe(self.number, limit))
    }

    /// For a pass that needs only the times.
    pub fn for_stamps(&self) -> Reading {
        Reading::Alone(self.beginning.stamp_bytes)
    }

    /// Its messages of a block, as far as that is whole.
    pub fn read(&self, block: usize, reading: Reading) -> Result<Vec<Message>> {
        if self.source.is_stopped() {
            return Err(Error::interrupted());
        }
        // Only a check compares checksums.
        let verifies = self.source.inspection.is_on();
        let batch = match reading {
            Reading::Shared(mailbox) => {
                self.exchange.take(&self.contents, mailbox, block, verifies)
            }
            Reading::Alone(limit) => {
                let reader = [(self.number, limit)];
                self.contents.read_block(block, &reader, verifies).remove(0)
            }
        };
        if let Some(fault) = batch.fault {
            self.report_damage(block, &fault);
        }
        Ok(batch.messages)
    }

    fn report_damage(&self, block: usize, fault: &str) {
        let damaged = self.damaged_blocks.lock();
        let mut damaged = damaged.unwrap_or_else(PoisonError::into_inner);
        if !damaged.insert(block) {
            return;
        }
        let message = format!("chunk {block} is damaged ({fault}); what cannot be read is skipped");
        if damaged.len() <= MAX_WARNINGS {
            log::warn!("{}: {message}", self.source.name());
        }
        let inspection = &self.source.inspection;
        inspection.report(FindingKind::Damage, None, message);
    }

    /// A message's time on the chosen clock, in nanoseconds.
    pub fn stamp_of(&self, message: &Message) -> i64 {
        if self.clock == MessageClock::Log {
            return message.log_time;
        }
        // A message that is too damaged to show its stamp is reported when it is decoded.
        if let Ok(Some(stamp)) = self.message_type.stamp(&message.data) {
            return stamp.as_nanos();
        }
        let log_delay = self.beginning.log_delay;
        let Some(delay) = log_delay.filter(|delay| delay.abs() > MAX_DELAY_ON_ONE_CLOCK) else {
            return message.log_time;
        };
        if !self.has_warned_of_unstamped.swap(true, Ordering::Relaxed) {
            log::warn!(
                "{}: some messages have no stamp, so their log times are moved to the others' clock",
                self.source.name()
            );
        }
        message.log_time.saturating_sub(delay.as_nanos())
    }

    /// The stamp of a block's first message, or `i64::MAX` if it cannot be read.
    fn first_stamp_in(&self, block: &TopicBlock) -> Result<i64> {
        let messages = self.read(block.number, self.for_stamps())?;
        Ok(messages.first().map_or(i64::MAX, |it| self.stamp_of(it)))
    }

    /// The place among `blocks` of about the last that begins at or before `stamp`. The index has
    /// only log times, so the stamps of a few blocks are read.
    pub fn block_near(&self, blocks: &[TopicBlock], stamp: i64) -> Result<usize> {
        let mut candidates = 0..blocks.len();
        while candidates.len() > 1 {
            let middle = candidates.start + candidates.len() / 2;
            if self.first_stamp_in(&blocks[middle])? <= stamp {
                candidates.start = middle;
            } else {
                candidates.end = middle;
            }
        }
        Ok(candidates.start)
    }

    /// How much later the recorder's clock is than the chosen one.
    pub fn delay(&self) -> Time {
        match self.clock {
            MessageClock::Header => self.beginning.log_delay.unwrap_or_default(),
            _ => Time::ZERO,
        }
    }

    /// Warns if its messages' stamp never changes, as some drivers leave it. In a check that is a
    /// finding.
    pub fn check_stamps_move(&self) -> Result<()> {
        if self.clock == MessageClock::Log || !self.is_stamp_stuck()? {
            return Ok(());
        }
        let cause = "all its messages have the same stamp";
        let inspection = &self.source.inspection;
        if inspection.is_on() {
            inspection.report(FindingKind::RepeatedStamp, None, cause);
            return Ok(());
        }
        let name = self.source.name();
        log::warn!("{name}: {cause}; set the clock to log for the recorder's times");
        Ok(())
    }

    fn is_stamp_stuck(&self) -> Result<bool> {
        let stamp_of = |message: &Message| self.message_type.stamp(&message.data).ok().flatten();
        let mut stamps = Vec::new();
        for block in &self.blocks {
            let messages = self.read(block.number, self.for_stamps())?;
            stamps.extend(messages.iter().map(stamp_of));
            if stamps.iter().any(|it| it.is_none() || *it != stamps[0]) {
                return Ok(false);
            }
            if stamps.len() >= MESSAGES_FOR_STUCK_STAMP {
                let last_block = self.blocks[self.blocks.len() - 1].number;
                let last_messages = self.read(last_block, self.for_stamps())?;
                return Ok(last_messages.last().and_then(stamp_of) == stamps[0]);
            }
        }
        Ok(false)
    }

    /// The error for stamps that are too far out of order to be sorted.
    pub fn disorder(&self, message_number: u64) -> Error {
        with_log_cure(self.source.error(format!(
            "its stamps jump back or are far out of order near message {message_number}"
        )))
    }
}

/// Adds the cure for stamps that are of no use.
fn with_log_cure(error: Error) -> Error {
    error.with_cure("take the recorder's times with {}", &[Setting::Clock])
}
