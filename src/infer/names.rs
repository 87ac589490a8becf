//! The names of a model's classes, from a file or from the model's own metadata.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::Chars;

use serde_json::Value;

use crate::text::TextReader;
use crate::{Error, ErrorKind, Result};

/// Far more than any classifier has.
const MAX_CLASSES: usize = 1 << 22;
const MAX_FILE_MEBIBYTES: u64 = 256;

/// Reads a file of class names, in the order of the classes' numbers.
///
/// The file has one name a line, or is JSON: a list, a map from numbers to names, or a Hugging Face
/// `config.json`. A class that it leaves out gets an empty name. The text may be in UTF-8,
/// Windows-1252, or UTF-16 with a byte order mark.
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

    let mut names = Vec::new();
    for (key, value) in map {
        let class: usize = key.parse().ok()?;
        if class >= MAX_CLASSES {
            return None;
        }
        if names.len() <= class {
            names.resize(class + 1, String::new());
        }
        names[class] = name_in_json(value)?;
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
        let files: [&[u8]; 7] = [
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
