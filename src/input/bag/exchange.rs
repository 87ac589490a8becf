//! Reading each block once for all the open topics of a recording.
//!
//! Whoever needs a block first reads it, and leaves the other topics' messages in their mailboxes.
//! An exchange belongs to one session, and random access uses none.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::contents::{Batch, Contents};
use super::storage::Message;

/// The most that waits in all mailboxes. A topic that lags further reads its blocks again.
const MAX_WAITING_BYTES: usize = 48 << 20;

#[derive(Default)]
pub(super) struct Exchange(Mutex<Vec<Mailbox>>);

struct Mailbox {
    topic: usize,
    /// How many bytes of each message are wanted.
    limit: u64,
    /// Each with the number of its block, the oldest first.
    waiting: VecDeque<(usize, Batch)>,
    bytes: usize,
}

impl Exchange {
    fn lock(&self) -> MutexGuard<'_, Vec<Mailbox>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a mailbox, and gives its number.
    pub fn subscribe(&self, topic: usize, limit: u64) -> usize {
        let mut mailboxes = self.lock();
        mailboxes.push(Mailbox {
            topic,
            limit,
            waiting: VecDeque::new(),
            bytes: 0,
        });
        mailboxes.len() - 1
    }

    /// A mailbox's messages of a block.
    pub fn take(&self, contents: &Contents, mailbox: usize, block: usize, verifies: bool) -> Batch {
        // The lock is held while reading, since another thread is likely to want the same block.
        let mut mailboxes = self.lock();
        if let Some(batch) = mailboxes[mailbox].remove(block) {
            return batch;
        }

        let mut takers = vec![mailbox];
        let others = (0..mailboxes.len()).filter(|&other| other != mailbox);
        takers.extend(others.filter(|&other| mailboxes[other].place_of(block).is_none()));
        let reader = |&taker: &usize| (mailboxes[taker].topic, mailboxes[taker].limit);
        let readers = Vec::from_iter(takers.iter().map(reader));
        let mut batches = contents.read_block(block, &readers, verifies).into_iter();

        let own = batches.next().unwrap_or_default();
        for (&taker, batch) in takers[1..].iter().zip(batches) {
            if !batch.messages.is_empty() {
                mailboxes[taker].bytes += bytes_of(&batch);
                mailboxes[taker].waiting.push_back((block, batch));
            }
        }
        make_room(&mut mailboxes);
        own
    }
}

/// Drops the oldest batches of the fullest mailboxes, so that pictures never push out rows.
fn make_room(mailboxes: &mut [Mailbox]) {
    while mailboxes.iter().map(|it| it.bytes).sum::<usize>() > MAX_WAITING_BYTES
        && let Some(fullest) = mailboxes.iter_mut().max_by_key(|it| it.bytes)
    {
        let (oldest, _) = fullest.waiting[0];
        log::trace!("block {oldest} has waited too long, and may be read again");
        fullest.remove(oldest);
    }
}

impl Mailbox {
    fn place_of(&self, block: usize) -> Option<usize> {
        self.waiting.iter().position(|(number, _)| *number == block)
    }

    fn remove(&mut self, block: usize) -> Option<Batch> {
        let (_, batch) = self.waiting.remove(self.place_of(block)?)?;
        self.bytes -= bytes_of(&batch);
        Some(batch)
    }
}

fn bytes_of(batch: &Batch) -> usize {
    let bytes = |message: &Message| size_of::<Message>() + message.data.len();
    batch.messages.iter().map(bytes).sum()
}
