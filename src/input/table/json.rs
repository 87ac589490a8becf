//! A line of JSON as named cells. Numbers stay text, so that timestamps lose no digit.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

/// Nested objects and arrays are flattened into names such as `pose.xyz[0]`.
pub(super) fn flatten(line: &str) -> Result<Vec<(String, String)>, String> {
    let mut cells = Vec::new();
    let explain = |error: serde_json::Error| {
        format!(
            "this is not a whole JSON object (column {}); write one object a line",
            error.column()
        )
    };
    let line = quote_non_numbers(line);
    let value: &RawValue = serde_json::from_str(&line).map_err(explain)?;
    add(String::new(), value, &mut cells).map_err(explain)?;
    Ok(cells)
}

/// Python writes `NaN` and `Infinity` bare, which JSON does not allow.
fn quote_non_numbers(line: &str) -> Cow<'_, str> {
    if !line.contains("NaN") && !line.contains("Infinity") {
        return Cow::Borrowed(line);
    }
    let (mut quoted, mut rest, mut in_string) = (String::new(), line, false);
    while let Some(first) = rest.chars().next() {
        let word = ["NaN", "Infinity", "-Infinity"]
            .into_iter()
            .find(|word| !in_string && rest.starts_with(word));
        let escaped = rest.starts_with("\\\"") || rest.starts_with("\\\\");
        let taken;
        (taken, rest) =
            rest.split_at(word.map_or(if escaped { 2 } else { first.len_utf8() }, str::len));
        in_string ^= first == '"';
        quoted += &if word.is_some() {
            format!("\"{taken}\"")
        } else {
            taken.to_owned()
        };
    }
    Cow::Owned(quoted)
}

fn add(
    name: String,
    value: &RawValue,
    cells: &mut Vec<(String, String)>,
) -> serde_json::Result<()> {
    let text = value.get();
    let cell = match text.as_bytes().first() {
        // The recursion is bounded: each level lengthens the name.
        Some(b'{' | b'[') if name.len() > 200 => text.to_owned(),
        Some(b'{') => {
            let mut members: Vec<_> = serde_json::from_str::<BTreeMap<String, &RawValue>>(text)?
                .into_iter()
                .collect();
            // Values point into the line, which gives their order.
            members.sort_by_key(|(_, value)| value.get().as_ptr());
            let inner = |key: String| {
                if name.is_empty() && !key.is_empty() {
                    key
                } else {
                    format!("{name}.{key}")
                }
            };
            return members
                .into_iter()
                .try_for_each(|(key, value)| add(inner(key), value, cells));
        }
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            return items
                .into_iter()
                .enumerate()
                .try_for_each(|(n, value)| add(format!("{name}[{n}]"), value, cells));
        }
        Some(b'"') => serde_json::from_str(text)?,
        Some(b't') => "1".to_owned(),
        Some(b'f') => "0".to_owned(),
        Some(b'n') => String::new(),
        _ => text.to_owned(),
    };
    cells.push((name, cell));
    Ok(())
}
