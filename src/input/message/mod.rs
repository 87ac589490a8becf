//! Messages as rows and pictures, decoded from the schema that a recording gives for them.
//!
//! A schema is compiled once. Each encoding then has one function that walks through a message and
//! tells a [`Visitor`] what it meets, so no tree is built. Stamps, rows and pictures are visitors.
//!
//! Nothing here knows of containers, so errors name no file. The caller adds that.

mod columns;
mod definitions;
mod json;
mod picture;
mod protobuf;
mod ros;
mod stamp;
#[cfg(test)]
mod tests;
mod visitor;

use std::sync::Arc;

use bytes::Bytes;

pub(crate) use columns::Columns;
use definitions::Definitions;
use picture::PictureType;
pub(crate) use picture::{CodedPicture, RawLayout};
use ros::Dialect;
use visitor::Visitor;

use crate::input::StreamKind;
use crate::{Error, ErrorKind, Result, Time};

/// How deeply a message's parts may be nested.
const MAX_DEPTH: usize = 64;

/// What a recording says of a topic's messages.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Schema {
    pub type_name: String,
    /// The language of `data`: `ros1msg`, `ros2msg`, `ros2idl`, `protobuf`, `jsonschema` or none.
    pub encoding: String,
    /// It may be empty for JSON, and for the standard types of ROS 2.
    pub data: Vec<u8>,
    /// `ros1`, `cdr`, `protobuf` or `json`.
    pub message_encoding: String,
}

/// A compiled schema. Clones share it.
#[derive(Debug, Clone)]
pub(crate) struct MessageType {
    name: Arc<str>,
    encoding: Encoding,
    picture_type: Option<PictureType>,
}

#[derive(Debug, Clone)]
enum Encoding {
    Ros(Dialect, Arc<Definitions>),
    Protobuf(Arc<Definitions>),
    Json,
}

impl MessageType {
    pub fn new(schema: &Schema) -> Result<Self> {
        let ros = |dialect| {
            Ok(Encoding::Ros(
                dialect,
                ros::compile(schema, dialect)?.into(),
            ))
        };
        let encoding = match (&*schema.message_encoding, &*schema.encoding) {
            ("ros1", "ros1msg" | "") => ros(Dialect::Ros1),
            ("cdr", "ros2msg" | "ros2idl" | "") => ros(Dialect::Ros2),
            // rosbag2 says `unknown` where it has not found a definition.
            ("cdr", _) if schema.data.is_empty() => ros(Dialect::Ros2),
            ("protobuf", "protobuf") => Ok(Encoding::Protobuf(protobuf::compile(schema)?.into())),
            ("json", _) => Ok(Encoding::Json),
            ("ros1" | "cdr" | "protobuf", other) => Err(fault(format!(
                "has a schema in the encoding {other:?}, which is not supported for {} messages",
                schema.message_encoding
            ))),
            (other, _) => Err(fault(format!(
                "has messages in the encoding {other:?}, which is not supported; \
                 ros1, cdr, protobuf and json are"
            ))),
        }?;
        let picture_type = PictureType::named(&schema.type_name);
        log::debug!(
            "compiled {} for {} messages; as a picture it is {picture_type:?}",
            schema.type_name,
            schema.message_encoding
        );
        Ok(Self {
            name: schema.type_name.as_str().into(),
            encoding,
            picture_type,
        })
    }

    pub fn kind(&self) -> StreamKind {
        match self.picture_type {
            Some(_) => StreamKind::Video,
            None => StreamKind::Table,
        }
    }

    /// The sensor's own stamp, unless it is absent or zero. Nothing after it is read.
    pub fn stamp(&self, message: &[u8]) -> Result<Option<Time>> {
        stamp::read(self, message)
    }

    /// The columns of a topic that begins with these messages, which show how long its lists are.
    pub fn columns(&self, first_messages: &[&[u8]]) -> Result<Columns> {
        Columns::survey(self, first_messages)
    }

    /// The picture in a message of a video. It shares the message's memory where it can.
    pub fn picture(&self, message: &Bytes) -> Result<CodedPicture> {
        picture::read(self, message)
    }

    pub fn is_raw_picture(&self) -> bool {
        self.picture_type == Some(PictureType::Raw)
    }

    /// The encoding that a raw picture states, if that is not supported.
    pub fn foreign_encoding(&self, message: &[u8]) -> Option<String> {
        picture::foreign_encoding(self, message)
    }

    /// JSON has none: each message names its own fields.
    fn definitions(&self) -> Option<&Definitions> {
        match &self.encoding {
            Encoding::Ros(_, definitions) | Encoding::Protobuf(definitions) => Some(definitions),
            Encoding::Json => None,
        }
    }

    /// Shows a message to a visitor, to whom `root` stands for the whole.
    fn walk<'a, V: Visitor<'a>>(
        &self,
        message: &'a [u8],
        visitor: &mut V,
        root: V::Place,
    ) -> Result<()> {
        let walked = match &self.encoding {
            Encoding::Ros(dialect, types) => ros::walk(types, *dialect, message, visitor, root),
            Encoding::Protobuf(types) => protobuf::walk(types, message, visitor, root),
            Encoding::Json => json::walk(message, visitor, root),
        };
        walked.map_err(|cause| {
            let name = &self.name;
            fault(format!("has a message that is no valid {name}: {cause}"))
        })
    }
}

/// An error whose message goes on from the name of the input.
fn fault(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}
