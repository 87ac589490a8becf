//! MCAP files and the bags of ROS 1 and ROS 2, whose topics are inputs.
//!
//! From the bottom up:
//!
//! - `storage` reads one file of any of the formats, as channels and blocks of messages.
//! - [`Contents`] joins a recording's `files`, and lists each topic's blocks.
//! - The [`Exchange`] reads each block once for all the topics that are open.
//! - A [`Topic`] gives its messages their times, and a `cursor` puts them in order and seeks.
//! - `rows` and `camera` make inputs of that.

mod camera;
mod contents;
mod cursor;
mod exchange;
mod files;
mod rows;
mod storage;
mod topic;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use self::contents::{Contents, WHOLE};
use self::exchange::Exchange;
use self::topic::{Beginning, MAX_DELAY_ON_ONE_CLOCK, Topic};
use super::collection::{Collection, MAX_GAP_ON_ONE_CLOCK, StreamInfo, StreamKind};
use super::inspection::{Fault, FindingKind};
use super::kind::{Kind, Request};
use super::message::MessageType;
use crate::error::shown;
use crate::{Error, Rate, Result, Time};

/// The most topics that an error lists.
const MAX_LISTED_TOPICS: usize = 200;

/// Claims a recording's file, or a bag's folder.
pub(super) fn open(path: &Path) -> Result<Option<Box<dyn Collection>>> {
    let Some(files) = files::of(path) else {
        return Ok(None);
    };
    Ok(Some(Box::new(Bag {
        path: path.to_owned(),
        files,
        contents: OnceCell::new(),
        exchange: Arc::default(),
        warning: Once::new(),
        first_opened: OnceCell::new(),
    })))
}

struct Bag {
    path: PathBuf,
    files: Vec<PathBuf>,
    /// Read when first needed, since that can take a pass over the files.
    contents: OnceCell<Result<Arc<Contents>>>,
    exchange: Arc<Exchange>,
    warning: Once,
    /// The name of the first topic that was opened, and how much later it was logged than paired.
    first_opened: OnceCell<(String, Time)>,
}

impl Bag {
    fn contents(&self) -> Result<Arc<Contents>> {
        let read = || Contents::read(&self.path, &self.files).map(Arc::new);
        self.contents.get_or_init(read).clone()
    }

    fn warn_of_faults(&self, contents: &Contents) {
        self.warning.call_once(|| {
            for fault in &contents.faults {
                log::warn!("{}: {fault}", shown(&self.path));
            }
        });
    }

    /// Warns if a topic's stamps pair it with other moments of the first than it was logged at.
    fn warn_of_other_clock(&self, topic: &Topic, request: &Request<'_>) {
        // A check compares the clocks itself, and a lone message may be stamped long before.
        if request.input.inspection.is_on() || topic.entry().count == 1 {
            return;
        }
        let delay = topic.delay() - request.input.offset.at(Rate::default());
        let own = || (topic.entry().name.clone(), delay);
        let (first, first_delay) = self.first_opened.get_or_init(own);
        let apart = (delay - *first_delay).abs();
        // Clocks that are farther apart still need no warning, since a session refuses them.
        if apart > MAX_DELAY_ON_ONE_CLOCK && apart <= MAX_GAP_ON_ONE_CLOCK {
            log::warn!(
                "{}: by its log times, its clock is {:.3} s off that of {first}; set the clock to \
                 \"log\" to pair them as they were recorded",
                topic.source.name(),
                apart.as_secs_f64()
            );
        }
    }

    /// The number of a topic. Its leading slash may be left out, or added.
    fn find(&self, contents: &Contents, name: &str) -> Result<usize> {
        let names = || contents.topics.iter().map(|topic| topic.name.as_str());
        let is_alike = |other: &str| other.trim_start_matches('/') == name.trim_start_matches('/');
        let exact = names().position(|other| other == name);
        let found = exact.or_else(|| names().position(is_alike));
        found.ok_or_else(|| self.lacks(contents, &format!("has no topic {name:?}")))
    }

    /// An error that goes on to list the topics.
    fn lacks(&self, contents: &Contents, cause: &str) -> Error {
        self.warn_of_faults(contents);
        let mut names = Vec::from_iter(contents.topics.iter().map(|topic| topic.name.as_str()));
        names.sort_unstable();
        let mut list = names[..names.len().min(MAX_LISTED_TOPICS)].join(", ");
        if names.len() > MAX_LISTED_TOPICS {
            list += &format!(" and {} more", names.len() - MAX_LISTED_TOPICS);
        }
        let message = match names.is_empty() {
            true => "holds no messages".to_owned(),
            false => format!("{cause}; name one of these after a #: {list}"),
        };
        Error::usage(message).with_path(&self.path)
    }
}

/// The encoding of a topic's raw pictures, if that of its first is one that cannot be read.
fn foreign_encoding(contents: &Contents, topic: usize, of: &MessageType) -> Option<String> {
    let block = contents.topics[topic].blocks.first();
    let block = block.filter(|_| of.is_raw_picture())?;
    let batch = contents.read_block(block.number, &[(topic, WHOLE)], false);
    of.foreign_encoding(&batch.first()?.messages.first()?.data)
}

impl Collection for Bag {
    fn streams(&self) -> Result<Vec<StreamInfo>> {
        let contents = self.contents()?;
        self.warn_of_faults(&contents);
        let mut streams = Vec::new();
        for (number, topic) in contents.topics.iter().enumerate() {
            let message_type = MessageType::new(&topic.schema).ok();
            let beginning = |message_type| Beginning::of(&contents, number, message_type);
            let message_type = message_type.as_ref();
            let readable =
                message_type.filter(|it| foreign_encoding(&contents, number, it).is_none());
            streams.push(StreamInfo {
                name: topic.name.clone(),
                kind: readable.map_or(StreamKind::Other, MessageType::kind),
                type_name: topic.schema.type_name.clone(),
                count: topic.count,
                log_delay: message_type.and_then(|it| beginning(it).log_delay),
            });
        }
        streams.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(streams)
    }

    fn select(&self, name: Option<&str>) -> Result<Vec<String>> {
        let contents = self.contents()?;
        if let Some(name) = name {
            let topic = &contents.topics[self.find(&contents, name)?];
            return Ok(vec![topic.name.clone()]);
        }

        let mut cameras = Vec::new();
        for (number, topic) in contents.topics.iter().enumerate() {
            let is_camera = |it: &MessageType| topic.count > 0 && it.kind() == StreamKind::Video;
            let Some(message_type) = MessageType::new(&topic.schema).ok().filter(is_camera) else {
                continue;
            };
            match foreign_encoding(&contents, number, &message_type) {
                Some(encoding) => log::warn!(
                    "{}: {} is left out, since pictures in {encoding} are not supported",
                    shown(&self.path),
                    topic.name
                ),
                None => cameras.push(topic.name.clone()),
            }
        }
        if cameras.is_empty() {
            return Err(self.lacks(&contents, "has no camera"));
        }
        cameras.sort();
        Ok(cameras)
    }

    fn kind(&self, name: &str, request: &Request<'_>) -> Result<Box<dyn Kind>> {
        let input = request.input;
        let has_time_options = input.timestamps.is_some()
            || input.rate.is_some()
            || input.time_column.is_some()
            || input.time_unit.is_some()
            || input.date_order.is_some();
        if has_time_options {
            return Err(request.refusal("is a topic, which has its own times and takes no others"));
        }
        if input.track.is_some() {
            return Err(request.refusal("is a topic, so it takes no track"));
        }

        let contents = self.contents()?;
        self.warn_of_faults(&contents);
        let number = self.find(&contents, name)?;
        let source = request.source(&input.path);
        let exchange = self.exchange.clone();
        let topic = Arc::new(Topic::new(source, contents, number, input.clock, exchange)?);
        topic.check_stamps_move()?;
        self.warn_of_other_clock(&topic, request);
        match topic.message_type.kind() {
            StreamKind::Video => camera::kind(topic, request),
            _ => rows::kind(topic, request),
        }
    }

    fn faults(&self, _name: Option<&str>) -> Result<Vec<Fault>> {
        let damage = |message: &String| Fault {
            kind: FindingKind::Damage,
            pts: None,
            message: message.clone(),
        };
        Ok(self.contents()?.faults.iter().map(damage).collect())
    }

    fn files(&self, _name: Option<&str>) -> Vec<PathBuf> {
        let mut files = self.files.clone();
        files.push(self.path.join(files::METADATA));
        files.retain(|file| file.exists());
        files
    }

    fn names_single_streams(&self) -> bool {
        true
    }
}
