//! The command line, and the parts that it chooses among.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};

use crate::Result;
use crate::report::Absent;

/// They run in this order. Those that need no NVDEC come first, in case that hangs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Part {
    Machine,
    Cuda,
    Shaders,
    KernelSpeed,
    ShaderSpeed,
    Download,
    Tensors,
    Export,
    Infer,
    DecodingSpeed,
}

impl Part {
    /// What the report calls it.
    pub fn subject(self) -> &'static str {
        match self {
            Self::Machine => "The machine",
            Self::Cuda => "The kernel",
            Self::Shaders => "The shaders",
            Self::KernelSpeed => "The kernel's speed",
            Self::ShaderSpeed => "The shaders' speed",
            Self::Download => "NVDEC to the host",
            Self::Tensors => "NVDEC to the kernel",
            Self::Export => "NVDEC to the shaders",
            Self::Infer => "NVDEC to a model",
            Self::DecodingSpeed => "The speed of many inputs",
        }
    }

    fn is_timing(self) -> bool {
        matches!(
            self,
            Self::KernelSpeed | Self::ShaderSpeed | Self::DecodingSpeed
        )
    }
}

/// Checks syncview on this machine's GPU against the CPU's results, and times it.
#[derive(Parser)]
#[command(name = "gpu-check", args_override_self = true)]
pub struct Options {
    /// Runs these parts and no others
    #[arg(long, value_name = "PART,...", value_delimiter = ',')]
    only: Vec<Part>,
    /// The CUDA device
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub device: usize,
    /// The time for the whole check
    #[arg(long, value_name = "N", default_value_t = 460)]
    seconds: u32,
    /// The rounds of synthetic frames, each with other sizes and options
    #[arg(long, value_name = "N", default_value = "60")]
    pub rounds: NonZeroU16,
    /// How many frames of each clip to compare
    #[arg(long, value_name = "N", default_value = "48")]
    pub frames: NonZeroU16,
    /// The numbers of inputs to time. The targets are for the largest
    #[arg(long, value_name = "N,...|none", default_value = "2,32", value_parser = parse_counts)]
    inputs: Counts,
    /// A folder of videos to check. The first by name is also timed
    #[arg(long, value_name = "FOLDER")]
    clips: Option<PathBuf>,
    /// The syncview to check
    #[arg(long, value_name = "FILE", default_value = "syncview")]
    pub program: PathBuf,
    /// A model that takes a batch of pictures, and gives at most 4096 numbers from 0 to 1
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Runs one part in this process, and prints only its rows
    #[arg(long, hide = true)]
    pub part: Option<Part>,
    #[arg(skip = Instant::now())]
    began: Instant,
}

/// In rising order.
#[derive(Clone)]
struct Counts(Vec<usize>);

fn parse_counts(text: &str) -> std::result::Result<Counts, String> {
    const MAX_INPUTS: usize = 64;
    let mut counts = Vec::new();
    if text != "none" {
        for word in text.split(',') {
            match word.parse() {
                Ok(count @ 1..=MAX_INPUTS) => counts.push(count),
                _ => return Err(format!("write numbers from 1 to {MAX_INPUTS}, or none")),
            }
        }
    }
    counts.sort_unstable();
    Ok(Counts(counts))
}

impl Options {
    /// The parts to run. Every report describes the machine.
    pub fn parts(&self) -> Vec<Part> {
        let is_named = |part: &Part| self.only.is_empty() || self.only.contains(part);
        let mut parts = Part::value_variants().to_vec();
        parts.retain(|part| *part == Part::Machine || is_named(part));
        parts.retain(|part| !(part.is_timing() && self.input_counts().is_empty()));
        parts
    }

    pub fn input_counts(&self) -> &[usize] {
        &self.inputs.0
    }

    /// The number of inputs that the speed targets are for.
    pub fn most_inputs(&self) -> usize {
        self.input_counts().last().copied().unwrap_or(1)
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_secs(self.seconds.into()).saturating_sub(self.began.elapsed())
    }

    /// Counts up to `most`. A slow machine gets fewer turns, but at least one: none begins once
    /// half of the time has gone.
    pub fn turns(&self, most: usize) -> impl Iterator<Item = usize> {
        (0..most).take_while(|&turn| turn == 0 || self.began.elapsed() < self.time_left())
    }

    /// The clips in order of their names. There is at least one.
    pub fn clips(&self) -> Result<Vec<PathBuf>> {
        let Some(folder) = &self.clips else {
            return Err(Absent::error(
                "no clips were given; name their folder with --clips",
            ));
        };
        let unreadable = |error| format!("{}: {error}", folder.display());
        let mut clips = Vec::new();
        for entry in std::fs::read_dir(folder).map_err(unreadable)? {
            clips.push(std::path::absolute(entry?.path())?);
        }
        if clips.is_empty() {
            return Err(format!("{} has no clips in it", folder.display()).into());
        }
        clips.sort();
        Ok(clips)
    }
}
