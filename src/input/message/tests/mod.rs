//! Messages against what `rosbags`, `protobuf` and Python's `json` read in them.

mod columns;
mod damage;
mod pictures;

use std::collections::BTreeMap;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

/// A line that `tests/python/messages.py` prints.
#[derive(serde::Deserialize)]
struct Topic {
    name: String,
    encodings: [String; 2],
    schema: String,
    messages: Vec<Message>,
}

#[derive(serde::Deserialize)]
struct Message {
    data: String,
    /// The type and value at each path.
    cells: BTreeMap<String, [String; 2]>,
}

impl Topic {
    fn schema(&self) -> Schema {
        let data = BASE64_STANDARD.decode(&self.schema).unwrap();
        schema(&self.name, &self.encodings[0], &data, &self.encodings[1])
    }

    fn payloads(&self) -> Vec<Vec<u8>> {
        let decode = |message: &Message| BASE64_STANDARD.decode(&message.data).unwrap();
        self.messages.iter().map(decode).collect()
    }
}

impl Message {
    fn stamp(&self) -> Option<Time> {
        let sum = |names: &[&str]| -> i64 {
            let paths = ["header.stamp", "timestamp", "stamp"].into_iter();
            let paths = paths.flat_map(|path| names.iter().map(move |it| format!("{path}.{it}")));
            let cells = paths.filter_map(|path| self.cells.get(&path));
            cells.map(|[_, value]| value.parse::<i64>().unwrap()).sum()
        };
        let nanos = sum(&["sec", "seconds"]) * 1_000_000_000 + sum(&["nanosec", "nsec", "nanos"]);
        (nanos != 0).then_some(Time::from_nanos(nanos))
    }
}

fn schema(type_name: &str, encoding: &str, data: &[u8], message_encoding: &str) -> Schema {
    Schema {
        type_name: type_name.to_owned(),
        encoding: encoding.to_owned(),
        data: data.to_owned(),
        message_encoding: message_encoding.to_owned(),
    }
}

fn ros1(definition: &str) -> MessageType {
    MessageType::new(&schema(
        "demo/All",
        "ros1msg",
        definition.as_bytes(),
        "ros1",
    ))
    .unwrap()
}

fn json(type_name: &str) -> MessageType {
    MessageType::new(&schema(type_name, "", b"", "json")).unwrap()
}

/// A list or a string as ROS writes it.
fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

fn topics(group: &str) -> Vec<Topic> {
    // A test program is in `target/debug/deps`.
    let program = std::env::current_exe().unwrap();
    let python = program.ancestors().nth(3).unwrap().join("venv/bin/python");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python/messages.py");
    let output = Command::new(python).args(["-B", script, group]).output();
    let output = output.expect("try `make setup`");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    lines.map(Result::unwrap).collect()
}

/// Every value must have its column, and every other column must be empty.
fn check(topic: &Topic) {
    let name = &topic.name;
    let message_type = MessageType::new(&topic.schema()).unwrap();
    let payloads = topic.payloads();
    let first = Vec::from_iter(payloads.iter().map(Vec::as_slice));
    let paths = topic.messages.iter().flat_map(|it| it.cells.keys());
    let fields = Vec::from_iter(paths.map(|path| path.split('.').next().unwrap().to_owned()));
    let columns = message_type
        .columns(&first)
        .unwrap()
        .choose(&fields)
        .unwrap();
    let info = columns.info();

    for (message, payload) in topic.messages.iter().zip(&payloads) {
        assert_eq!(
            message_type.stamp(payload).unwrap(),
            message.stamp(),
            "{name}"
        );
        let row = columns.row(payload, Time::ZERO).unwrap();
        let mut cells = message.cells.clone();
        for (column, path) in info.columns.iter().enumerate() {
            let value = row.values[column];
            match cells.remove(path) {
                Some([kind, integer]) if kind == "integer" => {
                    let exact = row.large_integer(column).unwrap_or(value as i128);
                    assert_eq!(exact.to_string(), integer, "{name} {path}");
                }
                Some([_, float]) if float != "nan" => {
                    assert_eq!(Ok(value), float.parse(), "{name} {path}");
                }
                _ => assert!(value.is_nan(), "{name} {path}"),
            }
        }
        for (label, path) in row.labels.iter().zip(&info.labels) {
            let [_, text] = cells.remove(path).unwrap_or_default();
            assert_eq!(*label, text, "{name} {path}");
        }
        assert!(cells.is_empty(), "{name} lacks {cells:?}");
    }
}

fn check_group(group: &str, count: usize) {
    let topics = topics(group);
    assert_eq!(topics.len(), count);
    topics.iter().for_each(check);
}

#[test]
fn standard_types_need_no_definitions() {
    check_group("standard", 111);
}

#[test]
fn ros_messages_are_read_by_msg_files_and_idl() {
    check_group("ros", 7);
}

#[test]
fn protobuf_messages_have_their_values_and_defaults() {
    check_group("protobuf", 2);
}

#[test]
fn json_messages_are_exact() {
    check_group("json", 1);
}

#[test]
fn wide_strings_have_four_bytes_a_unit() {
    let wide = schema(
        "demo/Wide",
        "ros2msg",
        b"wstring<=9 text\nint8 after",
        "cdr",
    );
    let mut message = vec![0, 1, 0, 0, 3, 0, 0, 0];
    message.extend(
        "é😀"
            .encode_utf16()
            .flat_map(|unit| u32::from(unit).to_le_bytes()),
    );
    message.push(0xff);

    let columns = MessageType::new(&wide).unwrap().columns(&[]).unwrap();
    let row = columns.row(&message, Time::ZERO).unwrap();
    assert_eq!(row.labels, ["é😀"]);
    assert_eq!(row.values, [-1.0]);
}

#[test]
fn a_stamp_needs_only_the_start_of_its_message() {
    let start = [9_u32, 4_000_000_000, 5].map(u32::to_le_bytes).concat();
    let stamp = ros1("Header header\nuint8[] data").stamp(&start).unwrap();
    assert_eq!(stamp, Some(Time::from_nanos(4_000_000_000_000_000_005)));
    assert_eq!(ros1("Header header").stamp(&[0; 16]), Ok(None));
    assert_eq!(ros1("uint64 timestamp").stamp(&[1; 8]), Ok(None));
}

#[test]
fn what_is_not_supported_is_named() {
    for (schema, words) in [
        (
            schema("a/B", "flatbuffer", b"", "flatbuffer"),
            "\"flatbuffer\"",
        ),
        (
            schema("a/B", "omgidl", b"struct B {};", "cdr"),
            "\"omgidl\"",
        ),
        (
            schema("a/msg/B", "", b"", "cdr"),
            "no definition of the type a/B",
        ),
        (schema("a/B", "ros1msg", b"C c", "ros1"), "the type a/C"),
        (schema("a/B", "ros1msg", b"int8[x] c", "ros1"), "int8[x] c"),
        (schema("a/B", "ros2idl", b"union U", "cdr"), "union U"),
        (
            schema("a.B", "protobuf", b"", "protobuf"),
            "does not define a.B",
        ),
        (
            schema("a.B", "protobuf", b"\x0a\x0a\x62\x08editions", "protobuf"),
            "\"editions\"",
        ),
    ] {
        let error = MessageType::new(&schema).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
