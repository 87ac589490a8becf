//! Walking through a message of ROS 1, or one of ROS 2 in CDR.
//!
//! Both are their fields one after another. CDR also states its byte order, aligns each number to
//! its size, ends strings with a zero, and has one byte for a type without fields.

use super::Dialect;
use crate::input::message::definitions::{Count, Definitions, Element, Field, Number};
use crate::input::message::visitor::{Allowance, TOO_SHORT, Value, Visitor, Walked};

pub(in crate::input::message) fn walk<'a, V: Visitor<'a>>(
    definitions: &Definitions,
    dialect: Dialect,
    message: &'a [u8],
    visitor: &mut V,
    root: V::Place,
) -> Walked {
    let (body, is_big_endian) = match (dialect, message) {
        (Dialect::Ros1, _) => (message, false),
        (Dialect::Ros2, [0, order @ (0 | 1), _, _, body @ ..]) => (body, *order == 0),
        (Dialect::Ros2, [0, 2..=11, _, _, ..]) => {
            return Err("it is in XCDR2 or a parameter list, and only plain CDR is supported");
        }
        (Dialect::Ros2, _) => return Err("it does not begin as CDR does"),
    };
    let mut walk = Walk {
        definitions,
        visitor,
        allowance: Allowance::for_message(message),
        body,
        position: 0,
        is_cdr: dialect == Dialect::Ros2,
        is_big_endian,
    };
    walk.structure(0, Some(root), 0)
}

struct Walk<'a, 'v, V> {
    definitions: &'v Definitions,
    visitor: &'v mut V,
    allowance: Allowance,
    body: &'a [u8],
    position: usize,
    is_cdr: bool,
    is_big_endian: bool,
}

impl<'a, V: Visitor<'a>> Walk<'a, '_, V> {
    fn structure(&mut self, own_type: usize, place: Option<V::Place>, depth: usize) -> Walked {
        let fields = &self.definitions.structs[own_type];
        self.allowance.enter(depth, fields.len())?;
        // A whole message without fields may lack its byte.
        if fields.is_empty() && self.is_cdr && depth > 0 {
            self.take(1, 1)?;
        }
        for (index, field) in fields.iter().enumerate() {
            if self.visitor.is_done() {
                break;
            }
            let child = place.and_then(|place| self.visitor.field(place, index, &field.name));
            self.field(field, child, depth)?;
        }
        Ok(())
    }

    fn field(&mut self, field: &Field, place: Option<V::Place>, depth: usize) -> Walked {
        let count = match field.count {
            Count::One => return self.element(field.element, place, depth),
            Count::Fixed(count) => count,
            Count::Variable => self.length()?,
        };
        if let Element::Number(number) = field.element {
            let bytes = self.take(count, number.size())?;
            if let Some(list) = place {
                self.numbers(number, bytes, list);
            }
            return Ok(());
        }
        for index in 0..count {
            let item = place.and_then(|list| self.visitor.item(list, index));
            self.element(field.element, item, depth)?;
        }
        if let Some(list) = place {
            self.visitor.length(list, count);
        }
        Ok(())
    }

    fn numbers(&mut self, number: Number, bytes: &'a [u8], list: V::Place) {
        if number == Number::Unsigned(1) {
            return self.visitor.value(list, Value::Bytes(bytes));
        }
        for (index, stored) in bytes.chunks_exact(number.size()).enumerate() {
            let Some(item) = self.visitor.item(list, index) else {
                break;
            };
            self.visitor.value(item, number.value(self.bits(stored)));
        }
        self.visitor.length(list, bytes.len() / number.size());
    }

    fn element(&mut self, element: Element, place: Option<V::Place>, depth: usize) -> Walked {
        let stored = match element {
            Element::Struct(inner) => return self.structure(inner, place, depth + 1),
            Element::Number(number) => self.take(1, number.size())?,
            Element::Text | Element::Bytes => self.counted(1)?,
            Element::WideText => self.counted(4)?,
        };
        let Some(place) = place else {
            return Ok(());
        };
        let value = match element {
            Element::Number(number) => number.value(self.bits(stored)),
            Element::WideText => {
                // ROS 2 gives each unit of UTF-16 four bytes.
                let units = Vec::from_iter(stored.chunks(4).map(|unit| self.bits(unit) as u16));
                Value::Text(String::from_utf16_lossy(&units).into())
            }
            _ => {
                let ended = stored.strip_suffix(&[0]).filter(|_| self.is_cdr);
                Value::Text(String::from_utf8_lossy(ended.unwrap_or(stored)))
            }
        };
        self.visitor.value(place, value);
        Ok(())
    }

    fn length(&mut self) -> Walked<usize> {
        let stored = self.take(1, 4)?;
        Ok(self.bits(stored) as usize)
    }

    /// Takes a length, and as many things of this size.
    fn counted(&mut self, size: usize) -> Walked<&'a [u8]> {
        let count = self.length()?;
        self.take(count, size)
    }

    /// Takes so many things of this size, which is a power of two.
    #[inline]
    fn take(&mut self, count: usize, size: usize) -> Walked<&'a [u8]> {
        if self.is_cdr && count > 0 {
            self.position += self.position.wrapping_neg() & (size - 1);
        }
        let rest = self.body.get(self.position..).ok_or(TOO_SHORT)?;
        let taken = rest.get(..count.saturating_mul(size)).ok_or(TOO_SHORT)?;
        self.position += taken.len();
        Ok(taken)
    }

    #[inline]
    fn bits(&self, stored: &[u8]) -> u64 {
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        if self.is_big_endian {
            stored.iter().fold(0, append)
        } else {
            stored.iter().rev().fold(0, append)
        }
    }
}
