//! Definitions in the language of `.msg` files, joined as recordings join them.

use super::{Declaration, Declarations, short_name, unreadable_at};
use crate::Result;
use crate::input::message::definitions::Count;

/// The first definition is that of `root`. Each further one follows a rule and `MSG: name`.
pub(super) fn parse(root: &str, text: &str) -> Result<Declarations> {
    let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim).collect();
    let mut declared = Declarations::new();
    let mut name = root.to_owned();
    let mut start = 0;
    for (number, line) in lines.iter().enumerate() {
        let Some(next_name) = line.strip_prefix("MSG:") else {
            continue;
        };
        declared.insert(name, fields(lines[start..number].iter().copied())?);
        name = short_name(next_name.trim());
        start = number + 1;
    }
    declared.insert(name, fields(lines[start..].iter().copied())?);
    Ok(declared)
}

/// The fields among the lines of one definition.
pub(super) fn fields<'a>(lines: impl Iterator<Item = &'a str>) -> Result<Vec<Declaration>> {
    let mut fields = Vec::new();
    for line in lines {
        let code = line.split('#').next().unwrap_or_default().trim();
        if code.is_empty() || code.starts_with("==") {
            continue;
        }
        let parts = code.split_once(char::is_whitespace);
        let (written_type, rest) = parts.ok_or_else(|| unreadable_at(line))?;
        let rest = rest.trim_start();
        let name_end = rest.find(|letter: char| letter.is_whitespace() || letter == '=');
        let (name, after_name) = rest.split_at(name_end.unwrap_or(rest.len()));
        // Neither a constant nor a default has any bearing on what a message holds.
        if !after_name.trim_start().starts_with('=') {
            fields.push(declaration(written_type, name).ok_or_else(|| unreadable_at(line))?);
        }
    }
    Ok(fields)
}

/// Reads a type such as `float64[9]` or `string<=10[<=5]`. Bounds do not change the encoding.
fn declaration(written_type: &str, name: &str) -> Option<Declaration> {
    let (element, count) = match written_type.split_once('[') {
        None => (written_type, Count::One),
        Some((element, rest)) => match rest.strip_suffix(']')? {
            length if length.is_empty() || length.starts_with("<=") => (element, Count::Variable),
            length => (element, Count::Fixed(length.parse().ok()?)),
        },
    };
    Some(Declaration {
        name: name.to_owned(),
        type_name: element.split("<=").next()?.to_owned(),
        count,
    })
}
