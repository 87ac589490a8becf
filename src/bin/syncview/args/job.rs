//! The options of long jobs.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Arg, ArgMatches, Args};

use super::per_camera;
use crate::job::ShardRequest;

/// The options that are no part of a job's settings, by their long names.
const INCIDENTAL: [&str; 16] = [
    // These do not bear on the results.
    "output",
    "overwrite",
    "resume",
    "save",
    "label",
    "shard",
    "cores",
    "device",
    "stall-timeout",
    "hwaccel",
    "rtsp-transport",
    "verbose",
    // Files count by what is in them, and not by their names.
    "model",
    "class-names",
    "timestamps",
    "append",
];

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Long jobs")]
pub struct Job {
    /// Does part I of N, from 0; auto asks Slurm, PBS, torchrun or Open MPI. {shard} in the
    /// output's name stands for I, padded with zeros to the width of N - 1
    #[arg(long, value_name = "I/N|auto[/N]")]
    pub shard: Option<ShardRequest>,
    /// Goes on from where an earlier run of the same job stopped, or begins it
    #[arg(long, requires = "output")]
    pub resume: bool,
    /// Starts threads for at most N cores [default: a shard's share of its machine, or else all]
    #[arg(long, value_name = "N")]
    pub cores: Option<NonZeroUsize>,
    /// The command, and each option that is not at its default.
    #[arg(skip)]
    pub settings: BTreeMap<String, String>,
}

#[derive(Debug, Args)]
pub struct Merge {
    /// The outputs of all shards of one job, in any order
    #[arg(value_name = "SHARD", required = true)]
    pub shards: Vec<PathBuf>,
    /// The file, or the folder for tensors, that a single run would have written
    #[arg(short, long, value_name = "OUTPUT")]
    pub output: PathBuf,
    /// Replaces the output if it exists
    #[arg(short = 'y', long)]
    pub overwrite: bool,
}

impl Job {
    /// Fills in the settings from a subcommand's options as they were typed.
    ///
    /// They are stored in the job's record, so their names and spelling can never change. Leaving
    /// out the defaults lets a later release add options and still resume this one's jobs.
    pub fn note_settings(&mut self, command: &clap::Command, matches: &ArgMatches) {
        let command_name = command.get_name().to_owned();
        self.settings.insert("the command".to_owned(), command_name);

        for option in command.get_arguments() {
            // The inputs have no long name. They too count by what is in them.
            if let Some(name) = option.get_long()
                && !INCIDENTAL.contains(&name)
                && let Some(value) = value_unless_default(option, matches)
            {
                self.settings.insert(format!("--{name}"), value);
            }
        }
    }
}

/// An option's values with spaces between them.
fn value_unless_default(option: &Arg, matches: &ArgMatches) -> Option<String> {
    let raw_values = matches.try_get_raw(option.get_id().as_str()).ok()??;
    let mut values: Vec<&OsStr> = raw_values.collect();
    per_camera::drop_overridden(option, &mut values);
    // An option that is given for several inputs means the same in any order.
    values.sort();

    let is_default = values.iter().eq(option.get_default_values());
    // This is the default too. It is left unset only so that the library can tell it from a choice.
    let is_default_align = option.get_long() == Some("align") && values == ["start"];
    let is_switched_off = values == ["false"];
    if values.is_empty() || is_default || is_default_align || is_switched_off {
        return None;
    }
    Some(values.join(OsStr::new(" ")).to_string_lossy().into_owned())
}
