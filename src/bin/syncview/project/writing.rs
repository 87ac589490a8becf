//! From options to a project file.

use std::io::Write;
use std::path::Path;

use syncview::{Destination, Error, ErrorKind, Input, Result};
use toml::{Table, Value};

use super::paths::{ProjectFolder, is_gone};
use super::{EXTENSION, FORMAT, INPUT_KEYS, PATH_KEYS, TIMELINE_KEYS, VIEW_KEYS, is_project};
use crate::args::{GivenOption, GivenOptions, Picture, Timeline};
use crate::usage;

/// A project file that has been claimed, and is yet to be written.
pub struct ProjectFile {
    destination: Destination,
    folder: ProjectFolder,
}

impl ProjectFile {
    /// Checks and claims a project's file, which is worth doing before the inputs are aligned.
    ///
    /// It may take the place of the project that the inputs come from, but of none of their files.
    pub fn claim(path: &Path, overwrite: bool, timeline: &Timeline) -> Result<Self> {
        if !is_project(path) {
            return Err(usage(format!("a project's name must end in .{EXTENSION}")).with_path(path));
        }
        let files = timeline.inputs.files().filter(|file| !is_project(file));
        // Those of a project have been looked for already.
        let mut gone = files
            .clone()
            .filter(|file| is_gone(file) && *file != Path::new("-"));
        if let Some(gone) = gone.next().filter(|_| timeline.inputs.project.is_none()) {
            return Err(
                Error::new(ErrorKind::Input, "no such file; check the path").with_path(gone)
            );
        }
        Ok(Self {
            destination: Destination::new(path, overwrite, files)?,
            folder: ProjectFolder::of(path),
        })
    }

    /// With no `picture`, the view is that of the project that the inputs come from, if any.
    pub fn write(self, timeline: &Timeline, picture: Option<&Picture>) -> Result<()> {
        // This refuses an option that names no input.
        drop(timeline.builder()?);
        let options = GivenOptions::of_timeline(timeline).0;
        let mut inputs = Vec::new();
        for (number, input) in timeline.inputs.list()?.iter().enumerate() {
            let mut table = self.files_of(number, input, timeline)?;
            let own = options.iter().filter(|it| it.input == Some(number));
            for option in own.filter(|it| INPUT_KEYS.contains(&it.name)) {
                table.insert(option.name.to_owned(), self.value_of(option)?);
            }
            inputs.push(Value::Table(table));
        }

        let opened = timeline.inputs.project.as_ref();
        let view = match picture {
            Some(picture) => Some(section(&GivenOptions::of_picture(picture).0, VIEW_KEYS)),
            None => opened.and_then(|project| project.table.get("view")?.as_table().cloned()),
        };
        let mut project = Table::new();
        project.insert("format".to_owned(), FORMAT.into());
        project.insert("input".to_owned(), inputs.into());
        for (key, table) in [
            ("timeline", Some(section(&options, TIMELINE_KEYS))),
            ("view", view),
        ] {
            if let Some(table) = table.filter(|table| !table.is_empty()) {
                project.insert(key.to_owned(), table.into());
            }
        }

        let text = format!("# A syncview project. Paths count from this file's folder.\n{project}");
        let written = self.destination.writer()?.write_all(text.as_bytes());
        written.map_err(|error| self.destination.failed(&error))?;
        self.destination.finish()
    }

    /// An input's `path`, or its clips. Those of a folder are listed, so that one that goes is
    /// missed, and one that comes moves no other.
    fn files_of(&self, number: usize, input: &Input, timeline: &Timeline) -> Result<Table> {
        // A password that was written into the project by hand stays.
        let opened = timeline.inputs.project.as_ref();
        let with_path = |path: &Path| -> Result<Table> {
            let mut path = self.folder.store(path)?;
            if !opened.is_some_and(|project| project.inputs.contains(&path.clone().into())) {
                path = without_password(path);
            }
            Ok(Table::from_iter([("path".to_owned(), path.into())]))
        };
        let files = input.clips();
        let lists_clips = files.len() > 1 || (input.path().is_dir() && !files.is_empty());
        if !lists_clips {
            return with_path(input.path());
        }

        let mut clips = Vec::new();
        for (clip, file) in files.iter().enumerate() {
            let mut table = with_path(file)?;
            let mut places = timeline.inputs.clips.place.iter();
            let own = places.rfind(|(input, it)| (*input, it.clip) == (number, clip));
            if let Some((_, placed)) = own.filter(|_| files.len() > 1) {
                table.insert("place".to_owned(), placed.place_text().into());
            }
            clips.push(Value::Table(table));
        }

        let mut table = Table::new();
        if let Some(name) = input.path().file_name().filter(|_| input.path().is_dir()) {
            let name = name.to_string_lossy().replace(char::is_control, " ");
            table.insert("label".to_owned(), name.into());
        }
        table.insert("clip".to_owned(), clips.into());
        Ok(table)
    }

    fn value_of(&self, option: &GivenOption) -> Result<Value> {
        Ok(match &option.value {
            Some(path) if PATH_KEYS.contains(&option.name) => {
                self.folder.store(Path::new(path))?.into()
            }
            Some(text) => text.as_str().into(),
            None => true.into(),
        })
    }
}

/// Those of the options that have these `keys`. One that names inputs becomes a list.
fn section(options: &[GivenOption], keys: &[&str]) -> Table {
    let mut table = Table::new();
    for same in options.chunk_by(|one, next| one.name == next.name) {
        let value_of = |option: &GivenOption| option.argument().map_or(true.into(), Value::from);
        let value = match same[0].input {
            Some(_) => Vec::from_iter(same.iter().map(value_of)).into(),
            None => value_of(&same[0]),
        };
        if keys.contains(&same[0].name) {
            table.insert(same[0].name.to_owned(), value);
        }
    }
    table
}

fn without_password(address: String) -> String {
    let stored = syncview::redact(&address);
    if stored != address {
        log::warn!("{stored} is saved without its password; write that in by hand");
    }
    stored
}
