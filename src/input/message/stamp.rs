//! The time at which a message says that it was measured.

use super::MessageType;
use super::definitions::{Definitions, Element};
use super::visitor::{Value, Visitor};
use crate::{Result, Time};

/// A part of a message on the way to its stamp.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Message,
    Header,
    Stamp,
    Seconds,
    Nanos,
}

impl Part {
    /// What a field of this part is. The names are those of ROS, Protobuf and Foxglove.
    pub fn field(self, name: &str) -> Option<Self> {
        match (self, name) {
            (Self::Message, "header") => Some(Self::Header),
            (Self::Message | Self::Header, "stamp" | "timestamp") => Some(Self::Stamp),
            (Self::Stamp, "sec" | "secs" | "seconds") => Some(Self::Seconds),
            (Self::Stamp, "nanosec" | "nsec" | "nsecs" | "nanos") => Some(Self::Nanos),
            _ => None,
        }
    }

    /// Whether this part, which is of the given type, has a stamp's seconds somewhere in it.
    fn has_seconds(self, definitions: &Definitions, element: Element) -> bool {
        let Element::Struct(index) = element else {
            return self == Self::Seconds;
        };
        definitions.structs[index].iter().any(|field| {
            let part = self.field(&field.name);
            part.is_some_and(|part| part.has_seconds(definitions, field.element))
        })
    }
}

pub(super) fn read(message_type: &MessageType, message: &[u8]) -> Result<Option<Time>> {
    if let Some(definitions) = message_type.definitions()
        && !Part::Message.has_seconds(definitions, Element::Struct(0))
    {
        return Ok(None);
    }
    let mut stamp = Stamp::default();
    message_type.walk(message, &mut stamp, Part::Message)?;

    let nanos = stamp.seconds.unwrap_or(0) * 1_000_000_000 + stamp.nanos.unwrap_or(0);
    let nanos = i64::try_from(nanos).ok().filter(|&nanos| nanos != 0);
    Ok(nanos.map(Time::from_nanos))
}

#[derive(Default)]
struct Stamp {
    seconds: Option<i128>,
    nanos: Option<i128>,
}

impl Visitor<'_> for Stamp {
    type Place = Part;

    fn field(&mut self, parent: Part, _index: usize, name: &str) -> Option<Part> {
        parent.field(name)
    }

    fn value(&mut self, part: Part, value: Value<'_>) {
        let number = match value {
            Value::Integer(integer) => Some(integer),
            // JSON may have 5.0 or "5" for 5.
            Value::Float(float) if float.fract() == 0.0 => Some((float as i64).into()),
            Value::Text(text) => text.parse::<i64>().ok().map(i128::from),
            _ => None,
        };
        match part {
            Part::Seconds => self.seconds = number,
            Part::Nanos => self.nanos = number,
            _ => {}
        }
    }

    fn is_done(&self) -> bool {
        self.seconds.is_some() && self.nanos.is_some()
    }
}
