//! A dataset's `meta/info.json`: its rate, its features, and how its files are named.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::{Error, ErrorKind, Rate, Result};

pub(crate) const INFO_PATH: &str = "meta/info.json";
/// The features that every dataset has, which only say where a row is.
pub(crate) const BOOKKEEPING: [&str; 5] = [
    "timestamp",
    "frame_index",
    "episode_index",
    "index",
    "task_index",
];

const DEFAULT_CHUNK_SIZE: u64 = 1000;
/// The most digits that a template may pad a number to.
const MAX_DIGITS: usize = 32;

pub(crate) struct Info {
    pub root: PathBuf,
    /// The whole file.
    pub json: Value,
    /// From version 3 on, episodes share files.
    pub shares_files: bool,
    pub rate: Rate,
    /// In the order of their keys.
    pub features: Vec<Feature>,
}

#[derive(Debug, Clone)]
pub(crate) struct Feature {
    pub key: String,
    /// `video`, `image`, `string`, or NumPy's name for a type of numbers.
    pub data_type: String,
    pub shape: Vec<usize>,
    /// The names of its numbers, or of a picture's axes. There may be none.
    pub names: Vec<String>,
}

impl Feature {
    pub fn is_video(&self) -> bool {
        self.data_type == "video"
    }

    pub fn is_camera(&self) -> bool {
        self.is_video() || self.data_type == "image"
    }

    pub fn is_numbers(&self) -> bool {
        let kinds = ["float", "int", "uint", "bool"];
        kinds.iter().any(|kind| self.data_type.starts_with(kind))
    }

    fn parse(key: &str, json: &Value) -> Self {
        let sides = json["shape"].as_array().into_iter().flatten();
        let sides = sides.filter_map(whole_number);
        Self {
            key: key.to_owned(),
            data_type: json["dtype"].as_str().unwrap_or_default().to_owned(),
            shape: sides.map(|side| side as usize).collect(),
            names: names_in(&json["names"]),
        }
    }
}

/// Names come as a list, as lists within a list or an object, or as an object of their places.
fn names_in(json: &Value) -> Vec<String> {
    match json {
        Value::String(name) => vec![name.clone()],
        Value::Array(list) => list.iter().flat_map(names_in).collect(),
        Value::Object(places) if places.values().all(Value::is_number) => {
            let mut names = Vec::from_iter(places.keys().cloned());
            names.sort_by_key(|name| whole_number(&places[name]));
            names
        }
        Value::Object(groups) => groups.values().flat_map(names_in).collect(),
        _ => Vec::new(),
    }
}

/// The rate that a float stands for. That may be a ratio whose decimals never end.
fn rate_of(fps: f64) -> Option<Rate> {
    const MAX_DENOMINATOR: u32 = 1_000_000;
    const TOLERANCE: f64 = 1e-10;

    let over = |denominator: u32| {
        let exact = fps * f64::from(denominator);
        let numerator = u32::try_from(exact.round() as i64).ok()?;
        let is_near = (exact - f64::from(numerator)).abs() <= exact * TOLERANCE;
        is_near.then(|| Rate::new(numerator, denominator).ok())?
    };
    let as_written = fps.to_string().parse().ok();
    as_written.or_else(|| (1..=MAX_DENOMINATOR).find_map(over))
}

/// Some programs write whole numbers as floats.
pub(crate) fn whole_number(json: &Value) -> Option<u64> {
    let number = json.as_f64()?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as u64)
}

pub(super) fn file_error(path: &Path, cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, cause).with_path(path)
}

/// The JSON values in a file: one, or one a line.
pub(crate) fn read_json(path: &Path) -> Result<Vec<Value>> {
    let bytes = std::fs::read(path);
    let bytes = bytes.map_err(|error| file_error(path, format!("cannot be read: {error}")))?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let values = serde_json::Deserializer::from_slice(text).into_iter();
    let values: serde_json::Result<_> = values.collect();
    values.map_err(|error| file_error(path, format!("is not JSON ({error}); mend it")))
}

impl Info {
    pub fn read(root: &Path) -> Result<Self> {
        let json = read_json(&root.join(INFO_PATH))?.pop();
        Self::parse(root, json.unwrap_or_default())
    }

    pub fn parse(root: &Path, json: Value) -> Result<Self> {
        let path = root.join(INFO_PATH);
        let lacks = |key: &str| file_error(&path, format!("has no usable {key:?}; mend it"));

        let version = json["codebase_version"].as_str();
        let version = version.ok_or_else(|| lacks("codebase_version"))?;
        let shares_files = match version.trim_start_matches('v').split('.').next() {
            Some("2") => false,
            Some("3") => true,
            _ => {
                let cause = format!("is of LeRobot's version {version}; convert it to 2 or 3");
                return Err(file_error(&path, cause));
            }
        };
        let rate = json["fps"].as_f64().and_then(rate_of);
        let rate = rate.ok_or_else(|| lacks("fps"))?;
        let listed = json["features"].as_object();
        let listed = listed.ok_or_else(|| lacks("features"))?.iter();
        let mut features = Vec::from_iter(listed.map(|(key, it)| Feature::parse(key, it)));
        features.sort_by(|one, other| one.key.cmp(&other.key));

        Ok(Self {
            root: root.to_owned(),
            json,
            shares_files,
            rate,
            features,
        })
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        file_error(&self.root, cause)
    }

    /// How many files a folder takes.
    pub fn chunk_size(&self) -> u64 {
        let stated = whole_number(&self.json["chunks_size"]).filter(|&size| size > 0);
        stated.unwrap_or(DEFAULT_CHUNK_SIZE)
    }

    /// The path within the dataset of an episode's rows, or of its video of a camera.
    pub fn file(&self, camera: Option<&str>, episode: u64, place: FilePlace) -> Result<PathBuf> {
        let key = camera.map_or("data_path", |_| "video_path");
        let template = self.json[key].as_str().unwrap_or_default();
        let filled = fill(template, |name| match name {
            "video_key" | "image_key" | "camera_key" => camera.map(str::to_owned),
            "episode_index" => Some(episode.to_string()),
            "episode_chunk" | "chunk_index" => Some(place.chunk.to_string()),
            "file_index" => Some(place.file.to_string()),
            _ => None,
        });
        filled.and_then(|it| path_within(&it)).ok_or_else(|| {
            let cause = format!("its {key} {template:?} names no file in the dataset; mend it");
            file_error(&self.root.join(INFO_PATH), cause)
        })
    }
}

/// Which of the numbered files of a kind is meant.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FilePlace {
    pub chunk: u64,
    pub file: u64,
}

/// The path, unless it is empty or leads out of the dataset.
pub(super) fn path_within(path: &str) -> Option<PathBuf> {
    let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    let is_within = !path.is_empty() && Path::new(path).components().all(is_plain);
    is_within.then(|| path.into())
}

/// Fills in one of Python's templates, such as `file-{file_index:03d}`.
fn fill(template: &str, value_of: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut pieces = template.split('{');
    let mut filled = pieces.next()?.to_owned();
    for piece in pieces {
        let (field, rest) = piece.split_once('}')?;
        let (name, format) = field.split_once(':').unwrap_or((field, ""));
        let width = format.trim_end_matches('d').parse().unwrap_or(0);
        let width = MAX_DIGITS.min(width);
        filled += &format!("{:0>width$}{rest}", value_of(name)?);
    }
    Some(filled)
}
