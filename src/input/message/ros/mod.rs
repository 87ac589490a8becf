//! ROS 1 and ROS 2: compiling definitions, and walking through messages.

mod idl;
mod msg;
mod wire;

use std::collections::HashMap;

pub(super) use wire::walk;

use super::definitions::{Count, Definitions, Element, Field, Number, Unset};
use super::{Schema, fault};
use crate::{Error, Result};

/// The types that recordings may use without defining them. A line has a type's name and fields.
const STANDARD_TYPES: &str = include_str!("standard_types.txt");
/// The field that ROS 2 gives to a type that has none.
const PLACEHOLDER: &str = "structure_needs_at_least_one_member";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Ros1,
    Ros2,
}

/// A field as it is written, with its type by name.
#[derive(Debug, Clone)]
struct Declaration {
    name: String,
    type_name: String,
    count: Count,
}

/// The fields of each type, by its [short name](short_name).
type Declarations = HashMap<String, Vec<Declaration>>;

/// A type's name as `package/Type`, however it is written.
pub(super) fn short_name(name: &str) -> String {
    let mut parts = name.split(['/', ':', '.']).filter(|part| !part.is_empty());
    let first = parts.next().unwrap_or_default();
    match parts.next_back() {
        Some(last) => format!("{first}/{last}"),
        None => first.to_owned(),
    }
}

pub(super) fn compile(schema: &Schema, dialect: Dialect) -> Result<Definitions> {
    let root = short_name(&schema.type_name);
    let text = String::from_utf8_lossy(&schema.data);
    let text = text.trim_matches(['\u{feff}', '\0']);
    let declared = if text.is_empty() && dialect == Dialect::Ros2 {
        log::debug!("{root} comes without a definition, so it must be a standard type");
        Declarations::new()
    } else if schema.encoding == "ros2idl" {
        idl::parse(text)?
    } else {
        msg::parse(&root, text)?
    };

    let mut names = vec![root.clone()];
    let mut places = HashMap::from([(root, 0)]);
    let mut definitions = Definitions::default();
    while let Some(owner) = names.get(definitions.structs.len()).cloned() {
        let mut fields = Vec::new();
        for declaration in fields_of(&owner, &declared, dialect)? {
            let element = primitive(&declaration.type_name, dialect).unwrap_or_else(|| {
                let name = full_name(&declaration.type_name, &owner, &declared, dialect);
                Element::Struct(*places.entry(name.clone()).or_insert_with(|| {
                    names.push(name);
                    names.len() - 1
                }))
            });
            fields.push(Field {
                name: declaration.name,
                element,
                count: declaration.count,
                number: 0,
                unset: Unset::Absent,
            });
        }
        fields.retain(|field| field.name != PLACEHOLDER);
        definitions.structs.push(fields);
    }
    Ok(definitions)
}

/// The fields of a type, from the recording or else from those that are built in.
fn fields_of(name: &str, declared: &Declarations, dialect: Dialect) -> Result<Vec<Declaration>> {
    if let Some(fields) = declared.get(name) {
        return Ok(fields.clone());
    }
    let built_in = match (name, dialect) {
        ("time", _) => Some("uint32 sec, uint32 nanosec"),
        ("duration", _) => Some("int32 sec, int32 nanosec"),
        ("std_msgs/Header", Dialect::Ros1) => Some("uint32 seq, time stamp, string frame_id"),
        (_, Dialect::Ros1) => None,
        (_, Dialect::Ros2) => STANDARD_TYPES
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(':')),
    };
    let Some(fields) = built_in else {
        return Err(fault(format!(
            "has no definition of the type {name}, which is not a standard one; \
             convert the recording to MCAP where that type is installed"
        )));
    };
    msg::fields(fields.split(','))
}

/// The type that a field of `owner` means by a name.
fn full_name(written: &str, owner: &str, declared: &Declarations, dialect: Dialect) -> String {
    let name = short_name(written);
    let package = owner.split('/').next().unwrap_or_default();
    let in_package = format!("{package}/{name}");
    match name.as_str() {
        _ if name.contains('/') || declared.contains_key(&name) => name,
        "time" | "duration" => name,
        // ROS 2 lets a package have a `Header` of its own.
        "Header" if dialect == Dialect::Ros1 || !declared.contains_key(&in_package) => {
            "std_msgs/Header".to_owned()
        }
        _ => in_package,
    }
}

/// The type of this name in a `.msg` file or in IDL, unless it has fields.
fn primitive(name: &str, dialect: Dialect) -> Option<Element> {
    Some(Element::Number(match name {
        "string" => return Some(Element::Text),
        "wstring" => return Some(Element::WideText),
        "bool" | "boolean" => Number::Bool,
        "byte" if dialect == Dialect::Ros1 => Number::Signed(1),
        "int8" => Number::Signed(1),
        "uint8" | "byte" | "char" | "octet" => Number::Unsigned(1),
        "int16" | "short" => Number::Signed(2),
        "uint16" | "unsigned short" => Number::Unsigned(2),
        "int32" | "long" => Number::Signed(4),
        "uint32" | "unsigned long" => Number::Unsigned(4),
        "int64" | "long long" => Number::Signed(8),
        "uint64" | "unsigned long long" => Number::Unsigned(8),
        "float32" | "float" => Number::Single,
        "float64" | "double" => Number::Double,
        _ => return None,
    }))
}

fn unreadable_at(text: &str) -> Error {
    let start: String = text.chars().take(60).collect();
    fault(format!(
        "has a type definition that cannot be read at {start:?}"
    ))
}
