//! What a recording holds, over all its files: topics, and the blocks that each is in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::storage::{self, Block, Format, Layout, Message, Storage, Wanted};
use crate::error::shown;
use crate::input::message::Schema;
use crate::{Error, ErrorKind, Result};

/// Asks for the whole of each message.
pub(super) const WHOLE: u64 = u64::MAX;

/// One of a recording's files.
struct Part {
    storage: Box<dyn Storage>,
    /// The number of each channel's topic.
    topics: BTreeMap<u32, usize>,
}

pub(super) struct TopicEntry {
    pub name: String,
    pub schema: Schema,
    pub count: u64,
    /// In the order in which they are stored.
    pub blocks: Vec<TopicBlock>,
}

/// One topic's share of a block.
#[derive(Clone, Copy)]
pub(super) struct TopicBlock {
    /// The block's number in the recording.
    pub number: usize,
    pub count: u64,
    /// The lowest and the highest log time of any topic in the block.
    pub start: i64,
    pub end: i64,
}

/// One topic's messages of one block, in the order in which they are stored.
#[derive(Default)]
pub(super) struct Batch {
    pub messages: Vec<Message>,
    /// What was wrong with the block. Some messages may then be missing.
    pub fault: Option<String>,
}

pub(super) struct Contents {
    pub format: Format,
    pub topics: Vec<TopicEntry>,
    /// What cannot be read, in words that follow the recording's name.
    pub faults: Vec<String>,
    parts: Vec<Part>,
    /// Each with the number of its part.
    blocks: Vec<(usize, Block)>,
}

impl Contents {
    /// Fails only if none of the files can be read.
    pub fn read(recording: &Path, files: &[PathBuf]) -> Result<Self> {
        let mut contents = Self {
            format: Format::Mcap,
            topics: Vec::new(),
            faults: Vec::new(),
            parts: Vec::new(),
            blocks: Vec::new(),
        };
        for file in files {
            let subject = match file.file_name() {
                Some(name) if file != recording => format!("its file {} ", name.display()),
                _ => String::new(),
            };
            let (format, storage, mut layout) = match storage::open(file) {
                Ok(opened) => opened,
                Err(error) => {
                    let fault = format!("{subject}cannot be read: {error}");
                    contents.faults.push(fault);
                    continue;
                }
            };
            if let Some(error) = layout.fault.take() {
                contents.faults.push(format!(
                    "{subject}is cut off or damaged ({error}); what it still holds is read"
                ));
            }
            contents.format = format;
            contents.add_part(storage, layout);
        }

        if contents.parts.is_empty() {
            let error = Error::new(ErrorKind::Input, contents.faults.remove(0));
            return Err(error.with_path(recording));
        }
        log::debug!(
            "{}: has {} topics in {} blocks",
            shown(recording),
            contents.topics.len(),
            contents.blocks.len()
        );
        Ok(contents)
    }

    fn add_part(&mut self, storage: Box<dyn Storage>, layout: Layout) {
        let mut topics = BTreeMap::new();
        for (id, channel) in layout.channels {
            let name = self.name_for(channel.topic, &channel.schema);
            let known = self.topics.iter().position(|topic| topic.name == name);
            topics.insert(id, known.unwrap_or(self.topics.len()));
            if known.is_none() {
                self.topics.push(TopicEntry {
                    name,
                    schema: channel.schema,
                    count: 0,
                    blocks: Vec::new(),
                });
            }
        }

        for block in layout.blocks {
            let number = self.blocks.len();
            for &(channel, count) in block.counts.iter().filter(|(_, count)| *count > 0) {
                let Some(&topic) = topics.get(&channel) else {
                    continue;
                };
                let topic = &mut self.topics[topic];
                topic.count += count;
                match topic.blocks.last_mut() {
                    Some(last) if last.number == number => last.count += count,
                    _ => topic.blocks.push(TopicBlock {
                        number,
                        count,
                        start: block.start,
                        end: block.end,
                    }),
                }
            }
            self.blocks.push((self.parts.len(), block));
        }
        self.parts.push(Part { storage, topics });
    }

    /// Messages of another type than their topic's first are a stream of their own.
    fn name_for(&self, topic: String, schema: &Schema) -> String {
        let first = self.topics.iter().find(|known| known.name == topic);
        match first.map(|first| &first.schema) {
            Some(first) if first.type_name != schema.type_name => {
                format!("{topic}:{}", schema.type_name)
            }
            Some(first) if first.message_encoding != schema.message_encoding => {
                format!("{topic}:{}", schema.message_encoding)
            }
            _ => topic,
        }
    }

    /// Reads a block once, and gives a batch for each of `readers`. Those are pairs of a topic and
    /// how many bytes of each message are wanted.
    pub fn read_block(
        &self,
        number: usize,
        readers: &[(usize, u64)],
        verifies: bool,
    ) -> Vec<Batch> {
        let (part, block) = &self.blocks[number];
        let part = &self.parts[*part];
        let mut limits = BTreeMap::new();
        for (channel, _) in &block.counts {
            let topic = part.topics.get(channel);
            let of_topic = readers.iter().filter(|(wanted, _)| Some(wanted) == topic);
            if let Some(limit) = of_topic.map(|&(_, limit)| limit).max() {
                limits.insert(*channel, limit);
            }
        }

        log::trace!("reading block {number} for {} channels", limits.len());
        let mut messages = Vec::new();
        let wanted = Wanted { limits, verifies };
        let outcome = part.storage.read(block, &wanted, &mut messages);
        let fault = outcome.err().map(|error| error.to_string());

        let batch_for = |(topic, _): &(usize, u64)| {
            let is_own = |message: &&Message| part.topics.get(&message.channel) == Some(topic);
            Batch {
                messages: messages.iter().filter(is_own).cloned().collect(),
                fault: fault.clone(),
            }
        };
        readers.iter().map(batch_for).collect()
    }
}
