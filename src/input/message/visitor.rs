//! What a walk through a message tells, whatever its encoding.

use std::borrow::Cow;

use super::MAX_DEPTH;

/// The error says what is wrong with the message.
pub(super) type Walked<T = ()> = Result<T, &'static str>;

pub(super) const TOO_SHORT: &str = "it ends too early";

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Value<'a> {
    /// It has at most 64 bits. Truths are 0 and 1.
    Integer(i128),
    Float(f64),
    Text(Cow<'a, str>),
    /// A whole list of unsigned bytes.
    Bytes(&'a [u8]),
}

/// Takes what it wants of a message. A part for which it gives no place is passed over.
pub(super) trait Visitor<'a> {
    /// The visitor's own name for a part of the message.
    type Place: Copy;

    /// A field, and where it stands among its parent's.
    fn field(&mut self, parent: Self::Place, index: usize, name: &str) -> Option<Self::Place>;

    /// An item of a list. After one that is not wanted, none is.
    fn item(&mut self, _list: Self::Place, _index: usize) -> Option<Self::Place> {
        None
    }

    /// How many items a list has had.
    fn length(&mut self, _list: Self::Place, _count: usize) {}

    fn value(&mut self, place: Self::Place, value: Value<'a>);

    /// Whether the rest of the message is of no use.
    fn is_done(&self) -> bool {
        false
    }
}

/// Bounds the work on one message. Parts that take no bytes could otherwise multiply without end.
pub(super) struct Allowance {
    steps: usize,
}

impl Allowance {
    pub fn for_message(message: &[u8]) -> Self {
        let steps = message.len().saturating_mul(64).saturating_add(1 << 18);
        Self { steps }
    }

    /// Pays for a part at this depth, which has so many fields.
    pub fn enter(&mut self, depth: usize, field_count: usize) -> Walked {
        if depth > MAX_DEPTH {
            return Err("it is nested too deeply");
        }
        let left = self.steps.checked_sub(field_count + 1);
        self.steps = left.ok_or("it has far more parts than bytes")?;
        Ok(())
    }
}
