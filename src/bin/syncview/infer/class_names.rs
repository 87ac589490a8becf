//! Files of class names.

use std::path::Path;

use serde_json::Value;
use syncview::Result;

/// Far more than any classifier has.
const MAX_CLASSES: usize = 1 << 22;
const MAX_BYTES: u64 = 256 << 20;

/// A list, a map from numbers to names, or a Hugging Face configuration that has such a map. A name may be a list that
/// ends with it, as in Keras' index of ImageNet.
fn from_json(json: &Value) -> Option<Vec<String>> {
    let name = |value: &Value| {
        Some(
            value
                .as_array()
                .map_or(Some(value), |parts| parts.last())?
                .as_str()?
                .to_owned(),
        )
    };
    let Some(map) = json.get("id2label").unwrap_or(json).as_object() else {
        return json.as_array()?.iter().map(name).collect();
    };
    let mut names = Vec::new();
    for (key, value) in map {
        let class = key
            .parse::<usize>()
            .ok()
            .filter(|&class| class < MAX_CLASSES)?;
        names.resize(names.len().max(class + 1), String::new());
        names[class] = name(value)?;
    }
    Some(names)
}

fn parse(bytes: &[u8]) -> Result<Vec<String>, &'static str> {
    let likely = if std::str::from_utf8(bytes).is_ok() {
        encoding_rs::UTF_8
    } else {
        encoding_rs::WINDOWS_1252
    };
    let text = likely
        .decode(bytes)
        .0
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let names = match serde_json::from_str::<Value>(&text) {
        Ok(json) if json.is_array() || json.is_object() => {
            from_json(&json).ok_or("this JSON is no list of names")?
        }
        Err(_) if text.trim_start().starts_with('{') => {
            return Err("begins like JSON, but is not valid JSON");
        }
        _ => text
            .trim_end()
            .lines()
            .map(|line| line.trim().to_owned())
            .collect(),
    };
    if names.is_empty() || text.contains('\0') {
        Err("holds no names")
    } else {
        Ok(names)
    }
}

pub fn read(path: &Path) -> Result<Vec<String>> {
    use std::io::Read;
    let refuse = |cause: String| crate::bad_file(path, cause);
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
    let names = match read.map_err(|error| refuse(format!("cannot be read: {error}")))? as u64 {
        MAX_BYTES => Err("is past the limit of 256 MiB"),
        _ => parse(&bytes),
    };
    names.map_err(|cause| {
        refuse(format!(
            "{cause}; write one name a line, beginning with class 0"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn names_are_read_however_they_were_saved() {
        let utf16: Vec<u8> = "\u{feff}café\r\n\r\ndog\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let files: [&[u8]; 7] = [
            "café\n\ndog".as_bytes(),
            "\u{feff}café \r\rdog\r\r".as_bytes(),
            b"caf\xe9\n\ndog\n",
            &utf16,
            r#"["café", "", "dog"]"#.as_bytes(),
            r#"{"model_type": "detr", "id2label": {"2": "dog", "0": "café"}}"#.as_bytes(),
            r#"{"0": ["n01", "café"], "2": ["n02", "dog"]}"#.as_bytes(),
        ];
        files
            .iter()
            .for_each(|file| assert_eq!(parse(file).unwrap(), ["café", "", "dog"]));
        for file in [
            "",
            "{0: 'cat'}",
            r#"{"99999999999": "cat"}"#,
            r#"{"size": 3}"#,
            "\0\u{1}",
        ] {
            assert!(parse(file.as_bytes()).is_err(), "{file}");
        }
    }
}
