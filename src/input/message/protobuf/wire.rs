//! Walking through a Protobuf message.

use prost_reflect::prost::encoding::decode_varint;

use crate::input::message::definitions::{Count, Definitions, Element, Field, Number, Unset};
use crate::input::message::visitor::{Allowance, TOO_SHORT, Value, Visitor, Walked};

// The wire types, which say how long a field is.
const VARINT: u64 = 0;
const EIGHT_BYTES: u64 = 1;
const COUNTED: u64 = 2;
const FOUR_BYTES: u64 = 5;

pub(in crate::input::message) fn walk<'a, V: Visitor<'a>>(
    definitions: &Definitions,
    message: &'a [u8],
    visitor: &mut V,
    root: V::Place,
) -> Walked {
    let mut walk = Walk {
        definitions,
        visitor,
        allowance: Allowance::for_message(message),
        open_types: Vec::new(),
        counts: Vec::new(),
    };
    walk.message(0, message, root)
}

enum Payload<'a> {
    Bits(u64),
    Bytes(&'a [u8]),
}

struct Walk<'v, V> {
    definitions: &'v Definitions,
    visitor: &'v mut V,
    allowance: Allowance,
    /// The types of the messages that have been entered and not left.
    open_types: Vec<usize>,
    /// How often each field of each of those has occurred.
    counts: Vec<usize>,
}

impl<'a, V: Visitor<'a>> Walk<'_, V> {
    fn message(&mut self, own_type: usize, mut rest: &'a [u8], place: V::Place) -> Walked {
        let fields = &self.definitions.structs[own_type];
        self.allowance.enter(self.open_types.len(), fields.len())?;
        self.open_types.push(own_type);
        let first_count = self.counts.len();
        self.counts.resize(first_count + fields.len(), 0);

        while !rest.is_empty() && !self.visitor.is_done() {
            let key = varint(&mut rest)?;
            let payload = take_payload(key & 7, &mut rest)?;
            // Descriptors give their fields in the order of their numbers.
            let found = fields.binary_search_by_key(&(key >> 3), |field| field.number.into());
            if let Ok(index) = found
                && let Some(child) = self.visitor.field(place, index, &fields[index].name)
            {
                self.occurrence(&fields[index], payload, child, first_count + index)?;
            }
        }
        for (index, field) in fields.iter().enumerate() {
            if !self.visitor.is_done() {
                self.complete(field, index, place, self.counts[first_count + index])?;
            }
        }

        self.counts.truncate(first_count);
        self.open_types.pop();
        Ok(())
    }

    /// One occurrence of a field, which may hold many numbers. `counter` is its place in `counts`.
    fn occurrence(
        &mut self,
        field: &Field,
        payload: Payload<'a>,
        place: V::Place,
        counter: usize,
    ) -> Walked {
        if let (Element::Number(number), Count::Variable, &Payload::Bytes(mut packed)) =
            (field.element, field.count, &payload)
        {
            while !packed.is_empty() {
                let item = take_payload(wire_type(number), &mut packed)?;
                self.occurrence(field, item, place, counter)?;
            }
            return Ok(());
        }

        let index = self.counts[counter];
        self.counts[counter] += 1;
        let place = match field.count {
            Count::One => Some(place),
            _ => self.visitor.item(place, index),
        };
        let Some(place) = place else {
            return Ok(());
        };
        let value = match (field.element, payload) {
            (Element::Struct(inner), Payload::Bytes(bytes)) => {
                return self.message(inner, bytes, place);
            }
            (Element::Number(number), Payload::Bits(bits)) => number.value(bits),
            (Element::Text, Payload::Bytes(bytes)) => Value::Text(String::from_utf8_lossy(bytes)),
            (Element::Bytes, Payload::Bytes(bytes)) => Value::Bytes(bytes),
            _ => return Err("a field has another type than its schema says"),
        };
        self.visitor.value(place, value);
        Ok(())
    }

    /// Tells what is known of a field only at the end: its length, or that it has its default.
    fn complete(&mut self, field: &Field, index: usize, parent: V::Place, count: usize) -> Walked {
        let is_list = field.count != Count::One;
        let has_news = match (&field.unset, field.element) {
            (Unset::Absent, _) => is_list && count > 0,
            // The defaults of a type that holds itself have no end.
            (_, Element::Struct(inner)) => count == 0 && !self.open_types.contains(&inner),
            _ => count == 0,
        };
        if has_news && let Some(place) = self.visitor.field(parent, index, &field.name) {
            match (&field.unset, field.element) {
                (Unset::Value(default), _) => self.visitor.value(place, default.clone()),
                (Unset::Empty, Element::Struct(inner)) => self.message(inner, &[], place)?,
                _ => self.visitor.length(place, count),
            }
        }
        Ok(())
    }
}

fn wire_type(number: Number) -> u64 {
    match number {
        Number::Bool | Number::Signed(_) | Number::Unsigned(_) | Number::ZigZag(_) => VARINT,
        _ if number.size() == 4 => FOUR_BYTES,
        _ => EIGHT_BYTES,
    }
}

fn varint(rest: &mut &[u8]) -> Walked<u64> {
    decode_varint(rest).map_err(|_| "a number in it has no end")
}

fn take_payload<'a>(wire_type: u64, rest: &mut &'a [u8]) -> Walked<Payload<'a>> {
    let length = match wire_type {
        VARINT => return varint(rest).map(Payload::Bits),
        FOUR_BYTES => 4,
        EIGHT_BYTES => 8,
        COUNTED => usize::try_from(varint(rest)?).map_err(|_| TOO_SHORT)?,
        _ => return Err("it is damaged, or has a group, which is not supported"),
    };
    let bytes = rest.split_off(..length).ok_or(TOO_SHORT)?;
    if wire_type == COUNTED {
        return Ok(Payload::Bytes(bytes));
    }
    let mut bits = [0; 8];
    bits[..length].copy_from_slice(bytes);
    Ok(Payload::Bits(u64::from_le_bytes(bits)))
}
