//! A line of JSON as named cells. Numbers stay text, so that timestamps lose no digit.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

/// A value under a longer name is not flattened further. Each level of nesting lengthens the
/// name, so this also bounds the recursion.
const MAX_NAME_BYTES: usize = 200;

/// What Python writes without quotes, although JSON does not allow it.
const NON_FINITE_NUMBERS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// One value of a line, as a delimited table would have it.
pub(super) struct Field {
    /// The path to the value, such as `pose.xyz[0]`.
    pub name: String,
    pub cell: String,
    /// Whether it is `[]` or `{}`, which only holds the place of what other lines have there.
    pub is_empty_container: bool,
}

/// A line's values in the order in which they are written, with objects and arrays flattened.
pub(super) fn flatten(line: &str) -> serde_json::Result<Vec<Field>> {
    let line = quote_non_finite_numbers(line);
    let value: &RawValue = serde_json::from_str(&line)?;

    let mut fields = Vec::new();
    add_value(String::new(), value, &mut fields)?;
    Ok(fields)
}

/// Puts quotes around each `NaN` and `Infinity` that is not in a string, to make the line JSON.
fn quote_non_finite_numbers(line: &str) -> Cow<'_, str> {
    if !line.contains("NaN") && !line.contains("Infinity") {
        return Cow::Borrowed(line);
    }

    let mut quoted = String::new();
    let mut rest = line;
    let mut in_string = false;
    while let Some(character) = rest.chars().next() {
        let is_next = |number: &&str| !in_string && rest.starts_with(number);
        if let Some(number) = NON_FINITE_NUMBERS.into_iter().find(is_next) {
            quoted.extend(["\"", number, "\""]);
            rest = &rest[number.len()..];
            continue;
        }

        // An escape is copied whole, so that an escaped quote does not end its string.
        let is_escape = rest.starts_with("\\\"") || rest.starts_with("\\\\");
        let length = if is_escape { 2 } else { character.len_utf8() };
        quoted.push_str(&rest[..length]);
        rest = &rest[length..];
        if character == '"' {
            in_string = !in_string;
        }
    }
    Cow::Owned(quoted)
}

fn add_value(name: String, value: &RawValue, fields: &mut Vec<Field>) -> serde_json::Result<()> {
    let text = value.get();
    let is_empty_container = matches!(text, "[]" | "{}");
    // The text is valid JSON, so its first byte gives its type.
    let cell = match text.as_bytes().first() {
        _ if is_empty_container => String::new(),
        Some(b'{' | b'[') if name.len() > MAX_NAME_BYTES => text.to_owned(),
        Some(b'{') => return add_object(&name, text, fields),
        Some(b'[') => return add_array(&name, text, fields),
        Some(b'"') => serde_json::from_str(text)?,
        // True and false are numbers, and null is an empty cell.
        Some(b't') => "1".to_owned(),
        Some(b'f') => "0".to_owned(),
        Some(b'n') => String::new(),
        _ => text.to_owned(),
    };
    fields.push(Field {
        name,
        cell,
        is_empty_container,
    });
    Ok(())
}

fn add_object(name: &str, text: &str, fields: &mut Vec<Field>) -> serde_json::Result<()> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;

    // The map has sorted the keys. The values point into the line, which gives their order back.
    let mut members = Vec::from_iter(members);
    members.sort_by_key(|(_, value)| value.get().as_ptr());

    for (key, value) in members {
        // An empty key still adds its dot, so that every level lengthens the name.
        let member_name = if name.is_empty() && !key.is_empty() {
            key
        } else {
            format!("{name}.{key}")
        };
        add_value(member_name, value, fields)?;
    }
    Ok(())
}

fn add_array(name: &str, text: &str, fields: &mut Vec<Field>) -> serde_json::Result<()> {
    let items: Vec<&RawValue> = serde_json::from_str(text)?;
    for (index, value) in items.into_iter().enumerate() {
        add_value(format!("{name}[{index}]"), value, fields)?;
    }
    Ok(())
}
