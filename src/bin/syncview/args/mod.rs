//! The command line.

mod aligned;
mod batch;
mod clips;
mod corrections;
mod encoding;
mod feeding;
mod given;
mod infer;
mod inputs;
mod job;
mod lerobot;
mod per_camera;
mod picture;
#[cfg(feature = "viewer")]
mod quote;
mod reading;
mod refusal;
#[cfg(feature = "viewer")]
mod removing;
mod timeline;

use std::ffi::OsString;
use std::path::PathBuf;

pub use batch::Batching;
use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
pub use encoding::Encoding;
pub use given::{GivenOption, GivenOptions};
pub use infer::{Infer, Modelling, Results};
pub use inputs::Inputs;
pub use job::{Job, Merge};
pub use lerobot::Lerobot;
pub use picture::{Audio, Picture};
#[cfg(feature = "viewer")]
pub use picture::{MAX_ZOOM, keep_pictures_in_view};
use syncview::SessionBuilder;
use syncview::align::Method;
use syncview::compare::{PairBy, Threshold};
use syncview::metrics::VmafModel;
use syncview::output::ListFormat;
use syncview::render::Backend;
pub use timeline::{Timeline, exact};

use crate::names::choice;
use crate::project::{self, Project};
use crate::usage;

const AFTER_HELP: &str =
    "Inputs are numbered from 0. TIME is 1.5, 1.5s, -200ms, 00:01:02.5, or 12f (frames).

Examples:
  syncview a.mp4 b.mp4                        play both in a window
  syncview a.mp4 b.mp4 --offset 1=12f         with b.mp4 twelve frames later
  syncview a.mp4 b.mp4 --align audio          lined up by their sound
  syncview a.mp4 b.mp4 --labels -o both.mp4   write them side by side
  syncview camA camB rec.wav --align audio --save shoot.syncview
  syncview shoot.syncview -o shoot.otio       hand a shoot to an editor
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
    /// Says on stderr which track, seek, fallback and device is chosen, and why; twice for more
    #[arg(short, long, action = ArgAction::Count, global = true)]
    pub verbose: u8,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Prints which frames belong together, one line a set
    Sets(Sets),
    /// Describes each input as it will be read
    Probe(Probe),
    /// Looks for gaps, bad stamps, frozen pictures and damage; the exit status is 3 if it finds any
    Check(Check),
    /// Estimates each input's offset and drift, from sound, motion, gyroscopes or stated times
    Offsets(Offsets),
    /// Measures PSNR, SSIM and VMAF of each input against the first, over aligned frames
    Compare(Compare),
    /// Writes a file for each input, all beginning at one instant and equally long
    Trim(Trim),
    /// Writes aligned, preprocessed batches as .npy files
    Tensors(Tensors),
    /// Writes aligned inputs as an episode of a LeRobot dataset
    Lerobot(Lerobot),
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
    /// Writes the composite instead of playing: .mp4 .mkv .mov .webm .y4m, .png (the first set),
    /// or - (y4m on stdout); or the timeline for an editor: .otio .xml .fcpxml
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replaces the output if it exists
    #[arg(short = 'y', long)]
    pub overwrite: bool,
    /// Does all the work up to the finished frame and drops it, for measuring
    #[arg(long, conflicts_with = "output")]
    pub discard: bool,
    #[command(flatten)]
    pub saving: Saving,
    #[command(flatten)]
    pub timeline: Timeline,
    #[command(flatten)]
    pub picture: Picture,
    /// The model whose detections are drawn.
    #[arg(skip)]
    pub detector: Option<Modelling>,
}

#[derive(Debug, Clone, Default, Args)]
pub struct Saving {
    /// Saves the inputs, their offsets and the view as a project, whose name ends in .syncview; no
    /// window opens
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Trim {
    /// The folder to write into, which is made if it is not there
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// Replaces the files of an earlier run
    #[arg(short = 'y', long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub saving: Saving,
    #[command(flatten)]
    pub timeline: Timeline,
    #[command(flatten)]
    pub encoding: Encoding,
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
    #[arg(long, value_parser = choice::<ListFormat>(), default_value = "json")]
    pub format: ListFormat,
    #[command(flatten)]
    pub saving: Saving,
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
pub struct Check {
    /// Prints JSON
    #[arg(long)]
    pub json: bool,
    /// start, or timestamps if all inputs share a clock, and so should begin and end together
    #[arg(long, value_name = "HOW", default_value = "start")]
    pub align: syncview::Align,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Debug, Args)]
pub struct Offsets {
    /// [default: audio, else timecode, else motion; gyro if only that can be used]
    #[arg(long, value_name = "METHOD", value_parser = choice::<Method>())]
    pub by: Option<Method>,
    /// Prints JSON
    #[arg(long)]
    pub json: bool,
    /// Draws how well each pair agrees at each offset into this PNG file, also when there is no
    /// answer
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// Replaces the plot and the project if they exist
    #[arg(short = 'y', long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub saving: Saving,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Debug, Args)]
pub struct Compare {
    /// Pairs frames by the timeline, by their numbers, or by following dropped and repeated ones
    #[arg(long, value_name = "HOW", default_value_t, value_parser = choice::<PairBy>())]
    pub by: PairBy,
    /// Prints JSON
    #[arg(long)]
    pub json: bool,
    /// Writes every pair's figures to this file; - puts them on stdout and the summary on stderr
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Also measures VMAF, by the model default, 4k, neg, 4k-neg or phone, or one in a .json file
    #[arg(long, value_name = "MODEL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "default")]
    pub vmaf: Option<VmafModel>,
    /// Exits with status 3 if an input scores lower, as in vmaf=90 or psnr.min=35; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub fail_under: Vec<Threshold>,
    /// Draws each input's quality over time into this .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// Replaces the CSV file and the plot if they exist
    #[arg(short = 'y', long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub saving: Saving,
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
    pub saving: Saving,
    #[command(flatten)]
    pub timeline: Timeline,
    #[command(flatten)]
    pub batching: Batching,
    #[command(flatten)]
    pub job: Job,
}

impl Show {
    /// A session of these options, for drawing.
    pub fn session(&self) -> syncview::Result<SessionBuilder> {
        let may_use_gpu = self.picture.backend != Backend::Cpu;
        let builder = self.timeline.builder()?;
        Ok(builder.plots(true).device_frames(may_use_gpu))
    }
}

impl Offsets {
    /// Its inputs on a timeline: that of their project, or else the usual one.
    pub fn timeline(&self) -> syncview::Result<Timeline> {
        // This command has no options for a timeline, so they are parsed as those of playing.
        let project = self.inputs.project.as_ref();
        let stand_in = project.map_or("input".into(), |it| it.path.clone().into_os_string());
        let mut timeline = Cli::from_words(vec!["syncview".into(), "--".into(), stand_in])?
            .show
            .timeline;
        timeline.inputs = self.inputs.clone();
        Ok(timeline)
    }
}

impl Cli {
    /// Parses this process's arguments. Help and the version are printed, and end the program.
    pub fn read() -> syncview::Result<Self> {
        Self::from_words(with_command_first(std::env::args_os().collect()))
    }

    /// Parses a command line, and reads the project that it names.
    pub fn from_words(mut words: Vec<OsString>) -> syncview::Result<Self> {
        let mut command = Self::command();
        let mut matches = command
            .try_get_matches_from_mut(&words)
            .map_err(refusal::explain)?;
        let mut cli = Self::from_arg_matches(&matches).map_err(refusal::explain)?;

        let paths = cli.inputs_as_typed().map(|inputs| inputs.paths.clone());
        if let Some(path) = project::among(&paths.unwrap_or_default())? {
            let project = Project::read(path)?;
            insert_options(&mut words, &project, &command, &matches)?;

            // The user's own words have passed already.
            let in_project = |error| refusal::explain(error).with_path(path);
            matches = command
                .try_get_matches_from_mut(&words)
                .map_err(in_project)?;
            cli = Self::from_arg_matches(&matches).map_err(in_project)?;
            if let Some(inputs) = cli.inputs_as_typed() {
                inputs.paths = project.inputs.clone();
                inputs.project = Some(project);
            }
        }

        // A job records the options that it was given, so that it is only ever resumed with them.
        if let Some(job) = cli.job()
            && let Some((name, own_matches)) = matches.subcommand()
            && let Some(own_command) = command.find_subcommand(name)
        {
            job.note_settings(own_command, own_matches);
        }
        Ok(cli)
    }

    /// Puts each recording's cameras in its place. `probe` and `check` need the inputs as typed.
    pub fn expand_inputs(&mut self) {
        if !matches!(self.command, Some(Command::Probe(_) | Command::Check(_)))
            && let Some(inputs) = self.inputs_as_typed()
        {
            inputs.expand();
        }
    }

    fn inputs_as_typed(&mut self) -> Option<&mut Inputs> {
        let Some(command) = &mut self.command else {
            return Some(&mut self.show.timeline.inputs);
        };
        match command {
            Command::Sets(args) => Some(&mut args.timeline.inputs),
            Command::Probe(args) => Some(&mut args.inputs),
            Command::Check(args) => Some(&mut args.inputs),
            Command::Offsets(args) => Some(&mut args.inputs),
            Command::Trim(args) => Some(&mut args.timeline.inputs),
            Command::Compare(args) => Some(&mut args.timeline.inputs),
            Command::Tensors(args) => Some(&mut args.timeline.inputs),
            Command::Lerobot(args) => Some(&mut args.timeline.inputs),
            Command::Infer(args) => Some(&mut args.timeline.inputs),
            _ => None,
        }
    }

    fn job(&mut self) -> Option<&mut Job> {
        match self.command.as_mut()? {
            Command::Sets(args) => Some(&mut args.job),
            Command::Tensors(args) => Some(&mut args.job),
            Command::Infer(args) => Some(&mut args.job),
            _ => None,
        }
    }
}

/// Turns `syncview -v sets ...` into `syncview sets -v ...`.
///
/// After any option, clap takes a command's name for the name of an input. That is right for the
/// options of playing, but `-v` belongs to every command.
fn with_command_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_verbose = |word: &&OsString| matches!(word.to_str(), Some("-v" | "-vv" | "--verbose"));
    let next = 1 + words.iter().skip(1).take_while(is_verbose).count();
    let next_word = words.get(next).and_then(|word| word.to_str());
    if next_word.is_some_and(Command::has_subcommand) {
        words[1..=next].rotate_right(1);
    }
    words
}

/// Puts a project's options in front of the user's, in words that have been parsed as `matches`.
fn insert_options(
    words: &mut Vec<OsString>,
    project: &Project,
    program: &clap::Command,
    matches: &clap::ArgMatches,
) -> syncview::Result<()> {
    let (command, given) = match matches.subcommand() {
        Some((name, given)) => (program.find_subcommand(name).expect("it was parsed"), given),
        None => (program, matches),
    };
    let has_subcommand = matches.subcommand().is_some();
    let wants_view = !has_subcommand;
    let after_names = 1 + usize::from(has_subcommand);
    words.splice(
        after_names..after_names,
        project.words(command, given, wants_view)?,
    );
    Ok(())
}

/// Fails unless an option names an input that is there.
fn check_input(option: &str, input: usize, count: usize) -> syncview::Result<()> {
    if input < count {
        return Ok(());
    }
    let known = match count {
        1 => "there is only input 0".to_owned(),
        _ => format!("the inputs are numbered 0 to {}", count - 1),
    };
    Err(usage(format!("{option} names input {input}, but {known}")))
}
