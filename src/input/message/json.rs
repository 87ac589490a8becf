//! Walking through a JSON message.
//!
//! serde_json reads only the strings. It cannot stop early, rounds some floats wrongly, and refuses
//! the `NaN` and `Infinity` that Python writes.

use std::borrow::Cow;

use super::visitor::{Allowance, TOO_SHORT, Value, Visitor, Walked};

const MALFORMED: &str = "it is not JSON";

pub(super) fn walk<'a, V: Visitor<'a>>(
    message: &'a [u8],
    visitor: &mut V,
    root: V::Place,
) -> Walked {
    let mut walk = Walk {
        rest: message
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(message),
        allowance: Allowance::for_message(message),
        visitor,
    };
    walk.value(Some(root), 0)?;
    if !walk.visitor.is_done() && !walk.rest.trim_ascii().is_empty() {
        return Err(MALFORMED);
    }
    Ok(())
}

struct Walk<'a, 'v, V> {
    rest: &'a [u8],
    allowance: Allowance,
    visitor: &'v mut V,
}

impl<'a, V: Visitor<'a>> Walk<'a, '_, V> {
    fn value(&mut self, place: Option<V::Place>, depth: usize) -> Walked {
        self.allowance.enter(depth, 0)?;
        let value = match self.peek()? {
            b'{' => return self.object(place, depth),
            b'[' => return self.array(place, depth),
            b'"' => Some(Value::Text(self.string()?)),
            _ => self.word()?,
        };
        if let (Some(place), Some(value)) = (place, value) {
            self.visitor.value(place, value);
        }
        Ok(())
    }

    fn object(&mut self, place: Option<V::Place>, depth: usize) -> Walked {
        self.expect(b'{')?;
        let mut index = 0;
        while !self.visitor.is_done() && self.has_another(index, b'}')? {
            let name = self.string()?;
            self.expect(b':')?;
            let field = place.and_then(|place| self.visitor.field(place, index, &name));
            self.value(field, depth + 1)?;
            index += 1;
        }
        Ok(())
    }

    fn array(&mut self, place: Option<V::Place>, depth: usize) -> Walked {
        self.expect(b'[')?;
        let mut count = 0;
        while self.has_another(count, b']')? {
            let item = place.and_then(|place| self.visitor.item(place, count));
            self.value(item, depth + 1)?;
            count += 1;
        }
        if let Some(place) = place {
            self.visitor.length(place, count);
        }
        Ok(())
    }

    /// Takes the comma before a further member, or else the closing bracket.
    fn has_another(&mut self, members_so_far: usize, closing: u8) -> Walked<bool> {
        if self.peek()? == closing {
            self.expect(closing)?;
            return Ok(false);
        }
        if members_so_far > 0 {
            self.expect(b',')?;
        }
        Ok(true)
    }

    fn string(&mut self) -> Walked<Cow<'a, str>> {
        /// Borrows where there are no escapes, as a bare `Cow` would not.
        #[derive(serde::Deserialize)]
        struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

        let mut strings = serde_json::Deserializer::from_slice(self.rest).into_iter::<Text<'a>>();
        let text = strings.next().ok_or(TOO_SHORT)?.map_err(|_| MALFORMED)?;
        self.rest = &self.rest[strings.byte_offset()..];
        Ok(text.0)
    }

    /// A number or a truth, or `None` for `null`.
    fn word(&mut self) -> Walked<Option<Value<'a>>> {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let length = self.rest.iter().take_while(is_part).count();
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest;

        let word = str::from_utf8(word).map_err(|_| MALFORMED)?;
        let with_64_bits = i128::from(i64::MIN)..=i128::from(u64::MAX);
        Ok(Some(match (word, word.parse()) {
            ("null", _) => return Ok(None),
            ("true" | "false", _) => Value::Integer((word == "true").into()),
            (_, Ok(integer)) if with_64_bits.contains(&integer) => Value::Integer(integer),
            _ => Value::Float(word.parse().map_err(|_| MALFORMED)?),
        }))
    }

    fn peek(&mut self) -> Walked<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.first().copied().ok_or(TOO_SHORT)
    }

    fn expect(&mut self, mark: u8) -> Walked {
        if self.peek()? != mark {
            return Err(MALFORMED);
        }
        self.rest = &self.rest[1..];
        Ok(())
    }
}
