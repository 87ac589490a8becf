//! Which of a project's options a command takes, beside those that the user has given.

use std::ffi::{OsStr, OsString};

use clap::ArgMatches;
use clap::parser::ValueSource;
use syncview::{FileType, Result};

use super::{INPUT_KEYS, Project};
use crate::args::GivenOption;

/// An option that the user gives, and those of a project's that it sets aside besides its own.
const OVERRIDES: &[(&str, &[&str])] = &[
    ("fps", &["lead", "unique"]),
    ("lead", &["fps", "unique"]),
    ("unique", &["fps", "lead", "match"]),
    ("match", &["unique"]),
    ("align", &["offset", "drift", "place"]),
    ("start", &["loop"]),
    ("duration", &["loop"]),
    ("layout", &["solo"]),
    ("switch", &["layout", "solo"]),
    ("encoder", &["profile", "pix-fmt", "crf"]),
];
/// The user's are added to the project's. The later of two places for one clip wins.
const ADDING_UP: [&str; 2] = ["append", "place"];
const ENCODING: [&str; 4] = ["encoder", "profile", "pix-fmt", "crf"];

/// A command, and what the user has given it.
struct CommandLine<'a> {
    command: &'a clap::Command,
    given: &'a ArgMatches,
}

impl Project {
    /// The project's options that a command has, and that the user has not `given` in another way.
    ///
    /// Other commands than playing and exporting have options that are named like the view's, and
    /// mean something else.
    pub fn words(
        &self,
        command: &clap::Command,
        given: &ArgMatches,
        wants_view: bool,
    ) -> Result<Vec<OsString>> {
        let line = CommandLine { command, given };
        let mut words = Vec::new();
        for option in self.options(wants_view)? {
            let name = option.name;
            if !line.has_use_for(&option) {
                continue;
            }
            if line.overrides(&option) {
                log::debug!("the project's {name} gives way to the command line");
                continue;
            }
            words.push(match option.argument() {
                Some(argument) => format!("--{name}={argument}").into(),
                None => format!("--{name}").into(),
            });
        }
        Ok(words)
    }
}

impl CommandLine<'_> {
    fn has_use_for(&self, option: &GivenOption) -> bool {
        if self.id_of(option.name).is_none() {
            return false;
        }
        if option.name == "align" && self.command.get_name() == "check" {
            // A check finds no offsets.
            return option.value.as_deref() == Some("timestamps");
        }
        !(ENCODING.contains(&option.name) && self.writes_without_encoder())
    }

    fn writes_without_encoder(&self) -> bool {
        let is_plain = |name: &OsStr| {
            matches!(
                FileType::of(name.as_ref()),
                Ok(FileType::Png | FileType::Y4m)
            )
        };
        self.typed("output")
            .is_some_and(|names| names.into_iter().any(is_plain))
    }

    fn overrides(&self, option: &GivenOption) -> bool {
        let others = OVERRIDES
            .iter()
            .filter(|(_, set_aside)| set_aside.contains(&option.name));
        let own = Some(option.name).filter(|name| !ADDING_UP.contains(name));
        let mut rivals = others.map(|(name, _)| *name).chain(own);
        rivals.any(|name| self.has(name, option.input))
    }

    /// Whether it has an option, and has it for this input if it is one of an input.
    fn has(&self, name: &str, input: Option<usize>) -> bool {
        let Some(values) = self.typed(name) else {
            return false;
        };
        let input_of = |value: &OsStr| value.to_string_lossy().split('=').next()?.parse().ok();
        !INPUT_KEYS.contains(&name) || values.into_iter().any(|value| input_of(value) == input)
    }

    /// An option's values, if the user has typed it.
    fn typed(&self, name: &str) -> Option<Vec<&OsStr>> {
        let id = self.id_of(name)?;
        let is_typed = self.given.value_source(id) == Some(ValueSource::CommandLine);
        is_typed.then(|| self.given.get_raw(id).into_iter().flatten().collect())
    }

    fn id_of(&self, long_name: &str) -> Option<&str> {
        let mut options = self.command.get_arguments();
        let option = options.find(|it| it.get_long() == Some(long_name))?;
        Some(option.get_id().as_str())
    }
}
