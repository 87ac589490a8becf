//! The options of long jobs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args};

use crate::job::{Request, Shard};

/// What does not bear on the results. Files count by what is in them, and not by their names.
const INCIDENTAL: [&str; 13] = [
    "verbose",
    "output",
    "overwrite",
    "resume",
    "shard",
    "device",
    "stall_timeout",
    "hwaccel",
    "rtsp_transport",
    "paths",
    "path",
    "class_names",
    "timestamps",
];

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Long jobs")]
pub struct Job {
    /// Does part I of N, from 0; auto asks Slurm, PBS, torchrun or Open MPI. {shard} in the output's name stands for I,
    /// padded with zeros to the width of N - 1
    #[arg(long, value_name = "I/N|auto[/N]")]
    pub shard: Option<Request>,
    /// Goes on from where an earlier run of the same job stopped, or begins it
    #[arg(long, requires = "output")]
    pub resume: bool,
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
    pub fn note_settings(&mut self, command: &clap::Command, matches: &ArgMatches) {
        self.settings
            .insert("the command".to_owned(), command.get_name().to_owned());
        for option in command
            .get_arguments()
            .filter(|option| !INCIDENTAL.contains(&option.get_id().as_str()))
        {
            let mut values: Vec<_> = matches
                .try_get_raw(option.get_id().as_str())
                .ok()
                .flatten()
                .into_iter()
                .flatten()
                .collect();
            values.sort();
            let is_default = values.iter().eq(option.get_default_values()) || values == ["false"];
            if let Some(name) = option
                .get_long()
                .filter(|_| !values.is_empty() && !is_default)
            {
                self.settings.insert(
                    format!("--{name}"),
                    values.join(" ".as_ref()).to_string_lossy().into_owned(),
                );
            }
        }
    }
}

/// A name with the shard's number in place of `{shard}`, padded so that the names sort in order.
pub fn for_shard(path: &Path, shard: Option<Shard>) -> PathBuf {
    let number = |shard: Shard| format!("{:01$}", shard.index, (shard.count - 1).to_string().len());
    path.to_str()
        .zip(shard)
        .map_or(path.to_owned(), |(name, shard)| {
            name.replace("{shard}", &number(shard)).into()
        })
}
