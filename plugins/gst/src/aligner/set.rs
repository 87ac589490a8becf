//! A set as the elements see it.

use std::fmt;

use syncview::Time;
use syncview::sync::State;

use crate::timing::BufferTiming;

/// The buffers that belong together. `T` is what the element keeps of each.
pub struct AlignedSet<T> {
    pub number: u64,
    /// The running time at which the set begins to show.
    pub start: Time,
    pub end: Time,
    /// One for each pad, in the order of the pads' numbers.
    pub members: Vec<SetMember<T>>,
}

/// What one pad gives to a set.
pub struct SetMember<T> {
    pub pad_number: u32,
    pub state: State,
    /// `None` exactly when the state is [`State::Missing`].
    pub matched: Option<MatchedBuffer<T>>,
}

pub struct MatchedBuffer<T> {
    pub value: T,
    /// How many buffers its pad had before it, since the last flush.
    pub index: u64,
    pub timing: BufferTiming,
    /// Its start minus the set's.
    pub skew: Time,
}

impl<T> SetMember<T> {
    pub fn missing(pad_number: u32) -> Self {
        Self {
            pad_number,
            state: State::Missing,
            matched: None,
        }
    }
}

/// One line for the debug log.
impl<T> fmt::Display for AlignedSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "set {} at {}", self.number, self.start)?;
        for member in &self.members {
            write!(f, ", sink_{} {}", member.pad_number, member.state.name())?;
            if let Some(matched) = &member.matched {
                write!(f, " #{}", matched.index)?;
            }
        }
        Ok(())
    }
}
