//! Putting a stream's threads to sleep, and waking only those that can go on.
//!
//! There are two threads for each stream, and about three changes of state for each buffer. Waking
//! all threads at every change would cost time that grows with the square of the streams.

use std::sync::{Arc, Condvar, MutexGuard, PoisonError};

use syncview::Time;

use super::state::State;
use super::stream::Stream;
use crate::timing::BufferTiming;

/// What an input's thread waits for.
#[derive(Clone, Copy)]
pub enum InputWait {
    /// Room in the input queue for a buffer of this timing, or a flow error to return.
    Room(BufferTiming),
    /// That downstream has had the caps which are on their way.
    CapsSent,
}

/// What a source pad's task waits for.
#[derive(Clone, Copy, PartialEq)]
pub enum OutputWait {
    /// Something to push.
    Item,
    /// That, or the start of a [stall](Stream::is_stalled).
    ItemOrStall,
}

/// Where one thread sleeps. A flush wakes it, whatever it waits for.
pub struct Sleeper<Wait> {
    /// `None` once the thread has been woken.
    wait: Option<Wait>,
    alarm: Arc<Condvar>,
}

impl<Wait: Copy> Sleeper<Wait> {
    pub fn new() -> Self {
        Self {
            wait: None,
            alarm: Arc::default(),
        }
    }

    /// Notes what the thread is about to wait for, and returns what it has to wait on.
    pub fn expect(&mut self, wait: Wait) -> Arc<Condvar> {
        self.wait = Some(wait);
        self.alarm.clone()
    }

    fn take_alarm(&mut self) -> Arc<Condvar> {
        self.wait = None;
        self.alarm.clone()
    }
}

/// Unlocks the state until an alarm is notified.
pub fn wait<'a>(alarm: &Condvar, state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
    alarm.wait(state).unwrap_or_else(PoisonError::into_inner)
}

/// What the waits of all streams depend on.
struct Circumstances {
    has_failed: bool,
    is_blocked_by_output: bool,
    max_wait: Option<Time>,
}

impl Circumstances {
    fn end_input_wait(&self, stream: &Stream) -> bool {
        match stream.input_sleeper.wait {
            None => false,
            Some(_) if stream.flushing => true,
            Some(InputWait::Room(timing)) => {
                self.has_failed || stream.has_room_for(&timing, self.max_wait)
            }
            Some(InputWait::CapsSent) => !stream.is_sending_caps(),
        }
    }

    fn end_output_wait(&self, stream: &Stream) -> bool {
        match stream.output_sleeper.wait {
            None => false,
            Some(_) if stream.flushing || !stream.output_queue.is_empty() => true,
            Some(OutputWait::Item) => false,
            Some(OutputWait::ItemOrStall) => stream.is_stalled(self.is_blocked_by_output),
        }
    }
}

/// The alarms of the threads whose waits are over. Notify them once the state is unlocked.
pub fn take_due_alarms(state: &mut State, max_wait: Option<Time>) -> Vec<Arc<Condvar>> {
    let circumstances = Circumstances {
        has_failed: state.combined_flow().is_err(),
        is_blocked_by_output: state.is_blocked_by_output(),
        max_wait,
    };
    let mut alarms = Vec::new();
    for stream in &mut state.streams {
        if circumstances.end_input_wait(stream) {
            alarms.push(stream.input_sleeper.take_alarm());
        }
        if circumstances.end_output_wait(stream) {
            alarms.push(stream.output_sleeper.take_alarm());
        }
    }
    alarms
}
