//! From a project file to its inputs and options.

use std::path::{Path, PathBuf};

use syncview::{Error, ErrorKind, Result};
use toml::{Table, Value};

use super::paths::{ProjectFolder, is_gone};
use super::{FORMAT, INPUT_KEYS, PATH_KEYS, TIMELINE_KEYS, VIEW_KEYS};
use crate::args::GivenOption;

/// This is room for 64 cameras of a thousand clips each.
const MAX_BYTES: u64 = 16 << 20;

/// A project file, as it has been read.
#[derive(Debug, Clone)]
pub struct Project {
    pub path: PathBuf,
    /// Each input's first file.
    pub inputs: Vec<PathBuf>,
    /// All of it, for the parts that a command has no options for and yet saves again.
    pub(super) table: Table,
}

impl Project {
    /// Fails if it is not a project, or names a file that is gone.
    pub fn read(path: &Path) -> Result<Self> {
        let mut project = Self {
            path: path.to_owned(),
            inputs: Vec::new(),
            table: parse(path)?,
        };
        project.check_format()?;
        project.check_keys(
            &project.table,
            &[&["format", "input", "timeline", "view"]],
            "it",
        )?;

        let folder = ProjectFolder::of(path);
        let mut gone = Vec::new();
        for input in project.list_of_tables(&project.table, "input")? {
            for (clip, (file, place)) in project.clips_of(&input)?.into_iter().enumerate() {
                let file = folder.resolve(&file);
                // A clip that is left out is never read, and may well have been deleted.
                if is_gone(&file) && place.as_deref() != Some("none") {
                    gone.push(file.display().to_string());
                }
                if clip == 0 {
                    project.inputs.push(file);
                }
            }
        }
        if project.inputs.is_empty() {
            return Err(project.error("has no inputs; add an [[input]] with a path"));
        }
        if !gone.is_empty() {
            let verb = if gone.len() == 1 { "is" } else { "are" };
            return Err(project.error(format!(
                "{} {verb} gone; put back what was moved, or change its path in the project",
                gone.join(", ")
            )));
        }
        Ok(project)
    }

    fn error(&self, cause: impl Into<String>) -> Error {
        Error::new(ErrorKind::Input, cause).with_path(&self.path)
    }

    fn check_format(&self) -> Result<()> {
        match self.table.get("format").and_then(Value::as_integer) {
            Some(1..=FORMAT) => Ok(()),
            Some(newer @ 1..) => Err(self.error(format!(
                "is a project of format {newer}, and this syncview reads up to {FORMAT}; get a \
                 later one"
            ))),
            _ => Err(self.error(format!(
                "is not a project, which begins with format = {FORMAT}"
            ))),
        }
    }

    /// A key that is misspelt must not pass unnoticed. `owner` names the table.
    fn check_keys(&self, table: &Table, known: &[&[&str]], owner: &str) -> Result<()> {
        let known = known.concat();
        match table.keys().find(|key| !known.contains(&key.as_str())) {
            None => Ok(()),
            Some(key) => Err(self.error(format!(
                "{owner} cannot have {key:?}; it can have {}",
                known.join(", ")
            ))),
        }
    }

    fn list_of_tables(&self, table: &Table, key: &str) -> Result<Vec<Table>> {
        let Some(value) = table.get(key) else {
            return Ok(Vec::new());
        };
        let tables = value.clone().try_into();
        tables.map_err(|_| {
            self.error(format!(
                "each {key} needs two pairs of brackets around its heading"
            ))
        })
    }

    /// An input's files, each with its place if it has one. There is at least one.
    fn clips_of(&self, input: &Table) -> Result<Vec<(String, Option<String>)>> {
        self.check_keys(input, &[&["path", "clip"], INPUT_KEYS], "an [[input]]")?;
        let clips = self.list_of_tables(input, "clip")?;
        for clip in &clips {
            self.check_keys(clip, &[&["path", "place"]], "an [[input.clip]]")?;
        }

        let has_own = input.contains_key("path") || clips.is_empty();
        let mut files = Vec::new();
        for table in has_own.then_some(input).into_iter().chain(&clips) {
            let path = table
                .get("path")
                .and_then(Value::as_str)
                .filter(|it| !it.is_empty());
            let path =
                path.ok_or_else(|| self.error("each input or clip needs a path, in quotes"))?;
            let place = table.get("place").map(|place| self.text("place", place));
            files.push((path.to_owned(), place.transpose()?));
        }
        Ok(files)
    }

    fn text(&self, key: &str, value: &Value) -> Result<String> {
        match value {
            Value::String(text) => Ok(text.clone()),
            Value::Integer(number) => Ok(number.to_string()),
            Value::Float(number) => Ok(number.to_string()),
            _ => Err(self.error(format!("{key} takes a number, or a text in quotes"))),
        }
    }

    /// The options that a table has of those that are `known`.
    fn options_in(
        &self,
        table: &Table,
        known: &[&'static str],
        input: Option<usize>,
    ) -> Result<Vec<GivenOption>> {
        let mut options = Vec::new();
        for &name in known {
            let values = match table.get(name) {
                None | Some(Value::Boolean(false)) => continue,
                Some(Value::Array(values)) if name == "switch" => values.as_slice(),
                Some(value) => std::slice::from_ref(value),
            };
            for value in values {
                let text = (*value != Value::Boolean(true)).then(|| self.text(name, value));
                let mut value = text.transpose()?;
                if PATH_KEYS.contains(&name) {
                    value = value.map(|stored| self.resolved(&stored)).transpose()?;
                }
                options.push(GivenOption { name, input, value });
            }
        }
        Ok(options)
    }

    /// A path of the project's, as an option's value.
    fn resolved(&self, stored: &str) -> Result<String> {
        let path = ProjectFolder::of(&self.path)
            .resolve(stored)
            .into_os_string();
        let refusal = |_| self.error("is in a folder whose name is not UTF-8; run it from there");
        path.into_string().map_err(refusal)
    }

    fn options_of_section(&self, key: &str, known: &[&'static str]) -> Result<Vec<GivenOption>> {
        let Some(section) = self.table.get(key) else {
            return Ok(Vec::new());
        };
        let table = section.as_table();
        let table =
            table.ok_or_else(|| self.error(format!("write {key} as a heading: [{key}]")))?;
        self.check_keys(table, &[known], &format!("[{key}]"))?;
        self.options_in(table, known, None)
    }

    pub(super) fn options(&self, wants_view: bool) -> Result<Vec<GivenOption>> {
        let mut options = Vec::new();
        for (number, table) in self
            .list_of_tables(&self.table, "input")?
            .iter()
            .enumerate()
        {
            let input = Some(number);
            options.extend(self.options_in(table, INPUT_KEYS, input)?);
            for (clip, (file, place)) in self.clips_of(table)?.into_iter().enumerate() {
                let mut add = |name, text| {
                    options.push(GivenOption {
                        name,
                        input,
                        value: Some(text),
                    })
                };
                if clip > 0 {
                    add("append", self.resolved(&file)?);
                }
                if let Some(place) = place {
                    add("place", format!("{clip}:{place}"));
                }
            }
        }
        options.extend(self.options_of_section("timeline", TIMELINE_KEYS)?);
        let view = self.options_of_section("view", VIEW_KEYS)?;
        options.extend(view.into_iter().filter(|_| wants_view));
        Ok(options)
    }
}

fn parse(path: &Path) -> Result<Table> {
    let refusal = |cause: String| Error::new(ErrorKind::Input, cause).with_path(path);
    let unreadable = |error: std::io::Error| match error.kind() {
        std::io::ErrorKind::NotFound => refusal("no such file; check the path".to_owned()),
        _ => refusal(format!("cannot be read: {error}")),
    };
    let metadata = path.metadata().map_err(unreadable)?;
    if metadata.len() > MAX_BYTES || !metadata.is_file() {
        let cause = format!(
            "is not a project, which is a file of up to {} MiB",
            MAX_BYTES >> 20
        );
        return Err(refusal(cause));
    }

    let bytes = std::fs::read(path).map_err(unreadable)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(refusal("is not text in UTF-8; save it as that".to_owned()));
    }
    text.parse().map_err(|error: toml::de::Error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        let cause = error.message().replace('\n', "; ");
        refusal(format!(
            "line {line} is not TOML, which a project is: {cause}"
        ))
    })
}
