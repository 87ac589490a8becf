//! Reading a camera's clips in turn.

use std::sync::Arc;

use super::chain::Chain;
use crate::Result;
use crate::input::DamageCount;
use crate::input::deadline::Deadline;
use crate::input::kind::OpenOptions;
use crate::input::reader::{Chosen, Content, Event, InputReader, SeekTarget};

struct OpenLink {
    number: usize,
    reader: Box<dyn InputReader>,
}

pub(super) struct ChainReader {
    chain: Arc<Chain>,
    options: OpenOptions,
    /// Only one clip is open, so that memory does not grow with their number.
    open: Option<OpenLink>,
    /// The link that is being read.
    current: usize,
    damage: DamageCount,
}

impl ChainReader {
    pub fn new(chain: Arc<Chain>, options: OpenOptions, damage: DamageCount) -> Self {
        Self {
            chain,
            options,
            open: None,
            current: 0,
            damage,
        }
    }

    /// The reader of the current link.
    fn reader(&mut self, deadline: Deadline<'_>) -> Result<&mut dyn InputReader> {
        let number = self.current;
        let open = match self.open.take().filter(|open| open.number == number) {
            Some(open) => open,
            None => {
                let opened = self.chain.open_link(number, self.options, deadline)?;
                if let Some(damage) = opened.details.damage {
                    self.damage.include(number, damage);
                }
                let reader = opened.reader;
                OpenLink { number, reader }
            }
        };
        Ok(self.open.insert(open).reader.as_mut())
    }

    /// Goes to the current link's last frame at or before one of the chain's stamps.
    fn seek_in_link(&mut self, stamp: i64, deadline: Deadline<'_>) -> Result<()> {
        let target = SeekTarget {
            stamp: self.chain.links[self.current].own_stamp_at(stamp),
            // The schedule is in the chain's stamps, which the clip knows nothing of.
            schedule: None,
        };
        self.reader(deadline)?.seek(target, deadline).map(drop)
    }
}

impl InputReader for ChainReader {
    fn seek(&mut self, target: SeekTarget, deadline: Deadline<'_>) -> Result<Option<i64>> {
        self.current = self.chain.link_at(target.stamp);
        self.seek_in_link(target.stamp, deadline)?;
        Ok(None)
    }

    fn read(&mut self, held: usize, deadline: Deadline<'_>) -> Result<Event> {
        loop {
            let event = self.reader(deadline)?.read(held, deadline)?;
            let link = &self.chain.links[self.current];
            if let Event::Frame(mut frame) = event {
                frame.number += link.first_frame;
                frame.stamp = link.stamp_of(frame.stamp);
                return Ok(Event::Frame(frame));
            }
            if self.current + 1 == self.chain.links.len() {
                return Ok(Event::End { stamp: link.end() });
            }
            self.current += 1;
            self.seek_in_link(i64::MIN, deadline)?;
        }
    }

    fn pick(&mut self, choices: &[Chosen<'_>], deadline: Deadline<'_>) -> Result<Vec<Content>> {
        let chain = self.chain.clone();
        let link_of = |chosen: &Chosen<'_>| chain.link_at(chosen.stamp);
        let mut contents = Vec::new();
        for in_link in choices.chunk_by(|one, next| link_of(one) == link_of(next)) {
            self.current = link_of(&in_link[0]);
            let link = &chain.links[self.current];
            let mut own_choices = in_link.to_vec();
            for chosen in &mut own_choices {
                let near = link.own_stamp_at(chosen.stamp);
                chosen.stamp = link.index.at_or_before(near)?.unwrap_or(near);
                chosen.number -= link.first_frame;
            }
            contents.extend(self.reader(deadline)?.pick(&own_choices, deadline)?);
        }
        Ok(contents)
    }
}
