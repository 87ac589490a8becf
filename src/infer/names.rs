//! The names of a model's classes, from a file or from the model's own metadata.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::Chars;

use saphyr_parser::{Event, Parser};
use serde_json::Value;

use crate::text::TextReader;
use crate::{Error, ErrorKind, Result};

/// Far more than any classifier has.
const MAX_CLASSES: usize = 1 << 22;
const MAX_FILE_MEBIBYTES: u64 = 256;

/// Reads a file of class names, in the order of the classes' numbers.
///
/// The file has one name a line, or is JSON: a list, a map from numbers to names, or a Hugging Face
/// `config.json`. Or it is YAML with such a list or map as `names`, like Ultralytics' `data.yaml`.
/// A class that it leaves out gets an empty name. The text may be in UTF-8, Windows-1252, or UTF-16
/// with a byte order mark.
///
/// ```no_run
/// # fn name(model: &mut syncview::infer::Model) -> syncview::Result<()> {
/// let names = syncview::infer::read_class_names("imagenet.txt")?;
/// model.name_classes(names);
/// # Ok(())
/// # }
/// ```
pub fn read_class_names(path: impl AsRef<Path>) -> Result<Vec<String>> {
    let path = path.as_ref();
    let file = File::open(path).map_err(unreadable);
    let names = file.and_then(|file| read_names(file, path));
    names.map_err(|error| error.with_path(path))
}

fn unreadable(error: io::Error) -> Error {
    Error::new(ErrorKind::Input, format!("cannot be read: {error}")).with_source(error)
}

fn malformed(cause: &str) -> Error {
    let message = format!("{cause}; write one name a line, beginning with class 0");
    Error::new(ErrorKind::Input, message)
}

fn read_names(source: impl Read, path: &Path) -> Result<Vec<String>> {
    let mut limited = source.take(MAX_FILE_MEBIBYTES << 20);
    let text = io::read_to_string(TextReader::new(&mut limited)).map_err(unreadable)?;
    if limited.limit() == 0 {
        let cause = format!("is past the limit of {MAX_FILE_MEBIBYTES} MiB");
        return Err(malformed(&cause));
    }

    let names = match serde_json::from_str::<Value>(&text) {
        Ok(json) if json.is_array() || json.is_object() => {
            log::debug!("the class names are in JSON");
            from_json(&json).ok_or_else(|| malformed("this JSON is no list of names"))?
        }
        _ if is_meant_as_yaml(path, &text) => {
            log::debug!("the class names are in YAML");
            from_yaml(&text)?
        }
        // The lines of broken JSON must not be taken for names.
        Err(error) if is_meant_as_json(path, &text) => {
            let cause = format!("is not valid JSON ({error})");
            return Err(malformed(&cause).with_source(error));
        }
        _ => {
            log::debug!("the class names are one a line, since they are no JSON list or map");
            from_lines(&text)
        }
    };

    // A file that is not text has NULs in it.
    if names.is_empty() || text.contains('\0') {
        return Err(malformed("holds no names"));
    }
    Ok(names)
}

fn is_meant_as_json(path: &Path, text: &str) -> bool {
    let extension = path.extension().unwrap_or_default();
    // A name may begin with a square bracket, as `[background]` does, but hardly with a brace.
    extension.eq_ignore_ascii_case("json") || text.trim_start().starts_with('{')
}

fn is_meant_as_yaml(path: &Path, text: &str) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    extension == "yaml" || extension == "yml" || text.lines().any(|line| line.starts_with("names:"))
}

/// Reads the list or map under the key `names`.
///
/// It goes by the parser's events, since a name such as `no` or `1` is text here, and so that
/// aliases are never expanded.
fn from_yaml(text: &str) -> Result<Vec<String>> {
    let mut depth = 0;
    // The keys and values of the outermost map alternate.
    let mut is_key = true;
    let mut is_in_names = false;
    let mut is_map = false;
    let mut scalars = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, _) =
            event.map_err(|error| malformed(&format!("is not valid YAML ({error})")))?;
        match event {
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                depth += 1;
                is_map |= is_in_names && matches!(event, Event::MappingStart(..));
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            Event::Scalar(key, ..) if depth == 1 => is_in_names = is_key && key == "names",
            Event::Scalar(text, ..) if depth == 2 && is_in_names => scalars.push(text.to_string()),
            _ => {}
        }
        if depth == 1 {
            is_key = !is_key;
        }
    }

    if !is_map {
        return Ok(scalars);
    }
    let (pairs, _) = scalars.as_chunks::<2>();
    by_number(pairs.iter().map(|[key, name]| (key, Some(name.clone()))))
        .ok_or_else(|| malformed("has names whose keys are not the classes' numbers"))
}

/// An empty line is a class without a name, except at the end of the file.
fn from_lines(text: &str) -> Vec<String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let lines = text.trim_end().lines();
    lines.map(|line| line.trim().to_owned()).collect()
}

fn from_json(json: &Value) -> Option<Vec<String>> {
    // A Hugging Face configuration has the map among its other settings.
    let Some(map) = json.get("id2label").unwrap_or(json).as_object() else {
        return json.as_array()?.iter().map(name_in_json).collect();
    };

    by_number(map.iter().map(|(key, value)| (key, name_in_json(value))))
}

/// Puts each name at the number that its key is.
fn by_number<'a>(pairs: impl Iterator<Item = (&'a String, Option<String>)>) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for (key, name) in pairs {
        let class: usize = key.parse().ok()?;
        if class >= MAX_CLASSES {
            return None;
        }
        if names.len() <= class {
            names.resize(class + 1, String::new());
        }
        names[class] = name?;
    }
    Some(names)
}

/// A name is a string, or a list that ends with one, as in Keras' index of ImageNet.
fn name_in_json(value: &Value) -> Option<String> {
    let name = match value {
        Value::Array(parts) => parts.last()?,
        _ => value,
    };
    name.as_str().map(str::to_owned)
}

/// The names that Ultralytics' exports carry, as a Python dictionary such as
/// `{0: 'person', 1: "driver's seat"}`. They are written in the order of their numbers.
///
/// Only the strings are picked out. A general parser of Python literals takes time that doubles
/// with each level of nesting, so a model's metadata could hang it.
pub(super) fn from_metadata(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut characters = text.chars();
    while let Some(quote) = characters.find(|character| matches!(character, '\'' | '"')) {
        let string = take_string(&mut characters, quote);

        // Where the dictionary is written as JSON, its keys are strings too.
        let is_key = characters.as_str().trim_start().starts_with(':');
        if !is_key {
            names.push(string);
        }
    }
    names
}

/// Reads on to the closing `quote`. A backslash keeps the character after it, whatever that is.
fn take_string(characters: &mut Chars<'_>, quote: char) -> String {
    let mut string = String::new();
    while let Some(character) = characters.next() {
        match character {
            '\\' => string.extend(characters.next()),
            _ if character == quote => break,
            _ => string.push(character),
        }
    }
    string
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_however_they_were_saved() {
        let utf16 = "\u{feff}café\r\n\r\ndog\r\n".encode_utf16();
        let utf16: Vec<u8> = utf16.flat_map(u16::to_le_bytes).collect();
        let files: [&[u8]; 10] = [
            "path: names\nnames:\n  2: dog # woof\n  0: café\nval: [a]\n".as_bytes(),
            "train: [a, b]\r\nnames: ['café', '',\r\n  dog]\r\nnc: 3".as_bytes(),
            "\u{feff}names:\n- café\n- ''\n- \"dog\"\nmore: {names: [a]}".as_bytes(),
            "café\n\ndog".as_bytes(),
            "\u{feff}café \r\rdog\r\r".as_bytes(),
            b"caf\xe9\n\ndog\n",
            &utf16,
            r#"["café", "", "dog"]"#.as_bytes(),
            r#"{"model_type": "detr", "id2label": {"2": "dog", "0": "café"}}"#.as_bytes(),
            r#"{"0": ["n01", "café"], "2": ["n02", "dog"]}"#.as_bytes(),
        ];

        for file in files {
            let names = read_names(file, Path::new("names.txt")).unwrap();
            assert_eq!(names, ["café", "", "dog"]);
        }
    }

    #[test]
    fn a_file_of_something_else_is_refused_with_the_cause() {
        for (file, cause) in [
            ("", "holds no names"),
            ("\0\u{1}", "holds no names"),
            ("names: [cat", "is not valid YAML"),
            ("names: {cat: 0}", "has names whose keys"),
            ("{0: 'cat'}", "is not valid JSON"),
            (r#"{"99999999999": "cat"}"#, "this JSON is no list"),
            (r#"{"size": 3}"#, "this JSON is no list"),
        ] {
            let error = read_names(file.as_bytes(), Path::new("names.txt")).unwrap_err();
            assert!(error.to_string().starts_with(cause), "{file}: {error}");
        }
    }

    #[test]
    fn a_json_file_that_is_broken_is_not_read_as_lines() {
        for file in ["// exported\n{\"0\": \"cat\"}", "[\n\"cat\",\n]"] {
            let error = read_names(file.as_bytes(), Path::new("config.json")).unwrap_err();
            assert!(
                error.to_string().starts_with("is not valid JSON"),
                "{error}"
            );
        }
    }

    #[test]
    fn metadata_may_have_quotes_commas_and_escapes_in_its_names() {
        let names = from_metadata(r#"{0: 'a, b', 1: "it's", "2": 'c\'s "d"'}"#);
        assert_eq!(names, ["a, b", "it's", "c's \"d\""]);
    }
}
