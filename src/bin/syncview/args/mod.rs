//! The command line.

mod batch;
mod infer;
mod job;
mod picture;
#[cfg(feature = "viewer")]
mod quote;
mod timeline;

use std::path::PathBuf;

pub use batch::Batching;
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
pub use infer::{Infer, Modelling, Results};
pub use job::{Job, Merge, for_shard};
pub use picture::{Audio, Picture};
use syncview::align::Method;
pub use timeline::{Inputs, Timeline, exact};

use crate::names::choice;
use crate::usage;

const AFTER_HELP: &str =
    "Inputs are numbered from 0. TIME is 1.5, 1.5s, -200ms, 00:01:02.5, or 12f (frames).

Examples:
  syncview a.mp4 b.mp4                        play both in a window
  syncview a.mp4 b.mp4 --offset 1=12f         with b.mp4 twelve frames later
  syncview a.mp4 b.mp4 --align audio          lined up by their sound
  syncview a.mp4 b.mp4 --labels -o both.mp4   write them side by side
  syncview sets a.mp4 b.mp4                   list which frames are paired";

/// Plays videos in sync, frame for frame, or writes them into one file.
#[derive(Debug, Parser)]
#[command(name = "syncview", version, after_help = AFTER_HELP, arg_required_else_help = true)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    args_override_self = true
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub show: Show,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Prints which frames belong together, one line a set
    Sets(Sets),
    /// Describes each input as it will be read
    Probe(Probe),
    /// Estimates each input's offset and drift, from sound, motion, timecode or creation time
    Offsets(Offsets),
    /// Measures PSNR and SSIM of each input against the first, over aligned frames
    Compare(Compare),
    /// Writes aligned, preprocessed batches as .npy files
    Tensors(Tensors),
    /// Runs an ONNX model on every set
    Infer(Box<Infer>),
    /// Joins the outputs of a job's shards
    Merge(Merge),
    /// Shows the GPUs, codecs, CUDA and ONNX Runtime found, and how to get what is missing
    Doctor,
    /// Writes the man pages, and completions for bash, zsh and fish
    HelpFiles {
        /// Where man and the shells look, such as ~/.local/share
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

#[derive(Debug, Clone, Args)]
pub struct Show {
    /// Writes the composite instead of playing: .mp4 .mkv .mov .webm .y4m, .png (the first set), or - (y4m on stdout)
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replaces the output if it exists
    #[arg(short = 'y', long)]
    pub overwrite: bool,
    /// Does all the work up to the finished frame and drops it, for measuring
    #[arg(long, conflicts_with = "output")]
    pub discard: bool,
    #[command(flatten)]
    pub timeline: Timeline,
    #[command(flatten)]
    pub picture: Picture,
    /// The model whose detections are drawn.
    #[arg(skip)]
    pub detector: Option<Modelling>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Json,
    Csv,
}

#[derive(Debug, Args)]
pub struct Sets {
    /// Writes the lines to a file instead
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replaces the output if it exists
    #[arg(short = 'y', long)]
    pub overwrite: bool,
    /// One JSON object a line, or CSV with a header
    #[arg(long, value_enum, default_value = "json")]
    pub format: Format,
    #[command(flatten)]
    pub timeline: Timeline,
    #[command(flatten)]
    pub job: Job,
}

#[derive(Debug, Args)]
pub struct Probe {
    /// Prints JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Debug, Args)]
pub struct Offsets {
    /// [default: audio, else timecode, else motion]
    #[arg(long, value_name = "METHOD", value_parser = choice::<Method>())]
    pub by: Option<Method>,
    /// Prints JSON
    #[arg(long)]
    pub json: bool,
    /// Draws how well each pair agrees at each offset into this PNG file, also when there is no answer
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// Replaces the plot if it exists
    #[arg(short = 'y', long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Debug, Args)]
pub struct Compare {
    /// Prints JSON
    #[arg(long)]
    pub json: bool,
    /// Writes every pair's figures to this file; - puts them on stdout and the summary on stderr
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Replaces the CSV file if it exists
    #[arg(short = 'y', long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub timeline: Timeline,
}

#[derive(Debug, Args)]
pub struct Tensors {
    /// The folder to write into, which is made if it is not there
    #[arg(short, long, value_name = "DIR", required_unless_present = "discard")]
    pub output: Option<PathBuf>,
    /// Replaces the files of an earlier run
    #[arg(short = 'y', long)]
    pub overwrite: bool,
    /// Does all the work up to the finished tensors and drops them, for measuring
    #[arg(long, conflicts_with = "output")]
    pub discard: bool,
    #[command(flatten)]
    pub timeline: Timeline,
    #[command(flatten)]
    pub batching: Batching,
    #[command(flatten)]
    pub job: Job,
}

impl Cli {
    pub fn read() -> Result<Self, clap::Error> {
        let mut command = Self::command();
        let matches = command.try_get_matches_from_mut(std::env::args_os())?;
        let mut this = Self::from_arg_matches(&matches)?;
        let job = match &mut this.command {
            Some(Command::Sets(Sets { job, .. }) | Command::Tensors(Tensors { job, .. })) => job,
            Some(Command::Infer(args)) => &mut args.job,
            _ => return Ok(this),
        };
        let own = matches
            .subcommand()
            .and_then(|(name, matches)| Some((command.find_subcommand(name)?, matches)));
        own.into_iter()
            .for_each(|(command, matches)| job.note_settings(command, matches));
        Ok(this)
    }
}

/// A refused command line as one line. Help and the version are printed instead, and end the program.
pub fn explain(error: &clap::Error) -> syncview::Error {
    use ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand, DisplayVersion};
    if matches!(
        error.kind(),
        DisplayHelp | DisplayHelpOnMissingArgumentOrSubcommand | DisplayVersion
    ) {
        error.exit();
    }
    let words = std::env::args_os()
        .filter_map(|word| word.into_string().ok())
        .filter(|word| word.contains("://"));
    // Its text may quote a word whole, or what follows the equals sign in one.
    let urls = words
        .flat_map(|word| [word.split_once('=').map(|it| it.1.to_owned()), Some(word)])
        .flatten();
    let text = urls.fold(error.to_string(), |text, url| {
        text.replace(&url, &syncview::redact(&url))
    });
    let paragraphs = text
        .split("\n\n")
        .take_while(|part| !part.starts_with("Usage") && !part.starts_with("For more"));
    let paragraphs: Vec<_> = paragraphs
        .map(|part| part.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    usage(format!(
        "{}; see --help",
        paragraphs.join("; ").trim_start_matches("error: ")
    ))
}

/// Fails unless an option names an input that is there.
fn check_input(option: &str, input: usize, count: usize) -> syncview::Result<()> {
    match count {
        _ if input < count => Ok(()),
        1 => Err(usage(format!(
            "{option} names input {input}, but there is only input 0"
        ))),
        _ => Err(usage(format!(
            "{option} names input {input}, but the inputs are numbered 0 to {}",
            count - 1
        ))),
    }
}
