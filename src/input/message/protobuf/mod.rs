//! Protobuf: compiling a set of file descriptors, and walking through messages.

mod wire;

use std::collections::{HashMap, HashSet};

use prost_reflect::prost::Message;
use prost_reflect::prost_types::FileDescriptorSet;
use prost_reflect::{DescriptorPool, FieldDescriptor, Kind, MessageDescriptor};

pub(super) use wire::walk;

use super::definitions::{Count, Definitions, Element, Field, Number, Unset};
use super::visitor::Value;
use super::{Schema, fault};
use crate::Result;

pub(super) fn compile(schema: &Schema) -> Result<Definitions> {
    let name = schema.type_name.trim_start_matches('.');
    let root = pool(&schema.data)?.get_message_by_name(name);
    let root = root.ok_or_else(|| fault(format!("has a schema that does not define {name}")))?;

    let mut used = UsedTypes::default();
    used.place_of(root);
    let mut definitions = Definitions::default();
    while let Some(message) = used.messages.get(definitions.structs.len()).cloned() {
        let fields = message.fields().map(|field| used.field(&field));
        definitions.structs.push(fields.collect());
    }
    Ok(definitions)
}

fn pool(descriptors: &[u8]) -> Result<DescriptorPool> {
    let unreadable = |cause: String| fault(format!("has an invalid Protobuf schema: {cause}"));
    let mut set =
        FileDescriptorSet::decode(descriptors).map_err(|error| unreadable(error.to_string()))?;
    // Some writers list a file once for each that imports it.
    let mut names = HashSet::new();
    set.file.retain(|file| names.insert(file.name.clone()));
    // prost-reflect panics while it words its own error for these.
    for file in &set.file {
        let syntax = file.syntax.as_deref().unwrap_or("proto2");
        if !["proto2", "proto3"].contains(&syntax) {
            return Err(fault(format!(
                "has a Protobuf schema in the syntax {syntax:?}; proto2 and proto3 are supported"
            )));
        }
    }
    DescriptorPool::from_file_descriptor_set(set).map_err(|error| unreadable(error.to_string()))
}

/// The types that have been met, in that order.
#[derive(Default)]
struct UsedTypes {
    messages: Vec<MessageDescriptor>,
    places: HashMap<String, usize>,
}

impl UsedTypes {
    fn place_of(&mut self, message: MessageDescriptor) -> usize {
        let name = message.full_name().to_owned();
        *self.places.entry(name).or_insert_with(|| {
            self.messages.push(message);
            self.messages.len() - 1
        })
    }

    fn field(&mut self, field: &FieldDescriptor) -> Field {
        let is_repeated = field.is_list() || field.is_map();
        // An `optional` field is alone in a `oneof`.
        let may_be_absent = is_repeated || field.containing_oneof().is_some();
        Field {
            name: field.name().to_owned(),
            element: self.element(field.kind()),
            count: if is_repeated {
                Count::Variable
            } else {
                Count::One
            },
            number: field.number(),
            unset: if may_be_absent {
                Unset::Absent
            } else {
                default_of(field)
            },
        }
    }

    fn element(&mut self, kind: Kind) -> Element {
        Element::Number(match kind {
            Kind::Message(message) => return Element::Struct(self.place_of(message)),
            Kind::String => return Element::Text,
            Kind::Bytes => return Element::Bytes,
            Kind::Bool => Number::Bool,
            Kind::Float => Number::Single,
            Kind::Double => Number::Double,
            Kind::Int32 | Kind::Enum(_) => Number::Signed(4),
            Kind::Int64 => Number::Signed(8),
            Kind::Uint32 => Number::Unsigned(4),
            Kind::Uint64 => Number::Unsigned(8),
            Kind::Sint32 => Number::ZigZag(4),
            Kind::Sint64 => Number::ZigZag(8),
            Kind::Fixed32 => Number::FixedUnsigned(4),
            Kind::Fixed64 => Number::FixedUnsigned(8),
            Kind::Sfixed32 => Number::FixedSigned(4),
            Kind::Sfixed64 => Number::FixedSigned(8),
        })
    }
}

fn default_of(field: &FieldDescriptor) -> Unset {
    use prost_reflect::Value as Stated;

    Unset::Value(match field.default_value() {
        Stated::Bool(truth) => Value::Integer(truth.into()),
        Stated::I32(integer) | Stated::EnumNumber(integer) => Value::Integer(integer.into()),
        Stated::I64(integer) => Value::Integer(integer.into()),
        Stated::U32(integer) => Value::Integer(integer.into()),
        Stated::U64(integer) => Value::Integer(integer.into()),
        Stated::F32(float) => Value::Float(float.into()),
        Stated::F64(float) => Value::Float(float),
        Stated::String(text) => Value::Text(text.into()),
        Stated::Message(_) => return Unset::Empty,
        Stated::Bytes(_) | Stated::List(_) | Stated::Map(_) => return Unset::Absent,
    })
}
