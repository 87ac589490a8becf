//! The options that every command has: what is read.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;
use syncview::{
    DateOrder, Hwaccel, Input, MessageClock, Rate, Result, RtspTransport, Sampling, Session,
    SessionBuilder, TimeUnit,
};

use super::check_input;
use super::clips::Clips;
use super::corrections::Corrections;
use crate::names::choice;
use crate::project::Project;
use crate::usage;

/// Parses `N=VALUE` into the number of an input and a value for it.
pub(super) fn numbered<T: FromStr<Err: Display>>(text: &str) -> Result<(usize, T), String> {
    const ADVICE: &str = "write the input's number first, as in 1=VALUE";
    let (number, value) = text.split_once('=').ok_or(ADVICE)?;
    let input = number.parse().map_err(|_| ADVICE)?;
    let value = value.parse().map_err(|error: T::Err| error.to_string())?;
    Ok((input, value))
}

/// Gives each of an option's values to the input that it names, through `set`.
pub(super) fn apply<T: Clone>(
    inputs: &mut [Input],
    option: &str,
    values: &[(usize, T)],
    set: fn(Input, T) -> Input,
) -> Result<()> {
    let mut named = Vec::new();
    for (input, value) in values.iter().cloned() {
        check_input(option, input, inputs.len())?;
        if named.contains(&input) {
            return Err(usage(format!(
                "{option} is given twice for input {input}; keep one"
            )));
        }
        named.push(input);
        inputs[input] = set(inputs[input].clone(), value);
    }
    Ok(())
}

#[derive(Debug, Clone, Args)]
pub struct Inputs {
    /// Videos, sound, numbered images (frame%04d.png), folders of clips or pictures, URLs, cameras
    /// (/dev/video0), standard input (-), tables (.csv .tsv .txt .jsonl .parquet), arrays (.npy),
    /// or recordings: one stream (run.mcap#/imu) or all cameras (run.mcap); or one project
    /// (.syncview)
    #[arg(value_name = "INPUT", required = true)]
    pub paths: Vec<PathBuf>,
    /// The project that the inputs come from.
    #[arg(skip)]
    pub project: Option<Project>,
    /// Input N's name in labels, reports and timelines
    #[arg(long, value_name = "N=TEXT", value_parser = numbered::<String>)]
    pub label: Vec<(usize, String)>,
    /// Reads this track of input N, as `probe` numbers them
    #[arg(long, value_name = "N=INDEX", value_parser = numbered::<usize>)]
    pub stream: Vec<(usize, usize)>,
    /// The frame rate of pictures or a raw stream [default: 25], or the samples a second of a
    /// table or an array without times
    #[arg(long, value_name = "N=R", value_parser = numbered::<Rate>)]
    pub input_rate: Vec<(usize, Rate)>,
    /// Which time of a recording's messages is used: the sensor's stamp, or the recorder's
    #[arg(long, value_parser = choice::<MessageClock>(), default_value = "header")]
    pub clock: MessageClock,
    /// What decodes video: none, auto, or hardware such as cuda, vaapi, videotoolbox or d3d11va
    #[arg(long, value_name = "NAME", default_value = "none")]
    pub hwaccel: Hwaccel,
    /// The NVIDIA GPU that decodes, batches, runs a model and draws, among those that
    /// CUDA_VISIBLE_DEVICES shows [default: 0]
    #[arg(long, value_name = "N")]
    pub device: Option<usize>,
    /// How RTSP cameras send their packets; auto prefers TCP
    #[arg(
        long,
        value_name = "HOW",
        value_parser = choice::<RtspTransport>(),
        default_value = "auto",
        help_heading = "Live"
    )]
    pub rtsp_transport: RtspTransport,
    /// Trusts the certificates in this PEM file for input N, in place of the system's
    #[arg(long, value_name = "N=FILE", value_parser = numbered::<PathBuf>, help_heading = "TLS")]
    pub tls_ca: Vec<(usize, PathBuf)>,
    /// The name in input N's certificate, if that is not the host in its address
    #[arg(long, value_name = "N=NAME", value_parser = numbered::<String>, help_heading = "TLS")]
    pub tls_name: Vec<(usize, String)>,
    /// Accepts any certificate, so that anyone on the way can read passwords and replace the video
    #[arg(long, help_heading = "TLS")]
    pub tls_no_verify: bool,
    /// Takes the times of input N's frames, or of an array's rows, from a table with one row each
    #[arg(long, value_name = "N=FILE", value_parser = numbered::<PathBuf>, help_heading = "Tables")]
    pub timestamps: Vec<(usize, PathBuf)>,
    /// The time column of table N, or of its timestamps, by name or number
    #[arg(long, value_name = "N=NAME", value_parser = numbered::<String>, help_heading = "Tables")]
    pub time_column: Vec<(usize, String)>,
    /// That column's unit: s, ms, us, ns, min, h, d (days, or a spreadsheet's dates) or hhmmss
    #[arg(
        long,
        value_name = "N=UNIT",
        value_parser = numbered::<TimeUnit>,
        help_heading = "Tables"
    )]
    pub time_unit: Vec<(usize, TimeUnit)>,
    /// The order of that column's dates, such as 03/04/2025: dmy, mdy or ymd
    #[arg(
        long,
        value_name = "N=ORDER",
        value_parser = numbered::<DateOrder>,
        help_heading = "Tables"
    )]
    pub date_order: Vec<(usize, DateOrder)>,
    /// Only these columns of table N, in this order, by name or number; a prefix takes all under it
    #[arg(long, value_name = "N=A,B", value_parser = numbered::<String>, help_heading = "Tables")]
    pub columns: Vec<(usize, String)>,
    /// What a set takes of table N: hold (the matched row), linear, slerp (for a quaternion), or
    /// window:K (the last K rows)
    #[arg(long, value_name = "N=HOW", value_parser = numbered::<Sampling>, help_heading = "Tables")]
    pub sample: Vec<(usize, Sampling)>,
    #[command(flatten)]
    pub clips: Clips,
    #[command(flatten)]
    pub corrections: Corrections,
}

impl Inputs {
    /// Puts each recording's cameras in its place, which is how all options count the inputs.
    pub fn expand(&mut self) {
        let inputs = self.paths.iter().map(Input::new).flat_map(Input::expand);
        self.paths = inputs.map(|input| input.path().to_owned()).collect();
    }

    /// The inputs, each with its own options.
    pub fn list(&self) -> Result<Vec<Input>> {
        let from_stdin = self.paths.iter().filter(|path| path.as_os_str() == "-");
        if from_stdin.count() > 1 {
            return Err(usage("standard input can be read only once; name - once"));
        }

        let mut list = Vec::new();
        for path in &self.paths {
            let input = Input::new(path)
                .clock(self.clock)
                .hwaccel(self.hwaccel.clone())
                .rtsp_transport(self.rtsp_transport)
                .tls_verify(!self.tls_no_verify);
            list.push(input);
        }
        apply(&mut list, "--label", &self.label, Input::label)?;
        self.clips.apply_to(&mut list)?;
        apply(&mut list, "--tls-ca", &self.tls_ca, Input::tls_ca)?;
        apply(&mut list, "--tls-name", &self.tls_name, Input::tls_name)?;
        apply(&mut list, "--stream", &self.stream, Input::track)?;
        apply(&mut list, "--input-rate", &self.input_rate, Input::rate)?;
        apply(
            &mut list,
            "--timestamps",
            &self.timestamps,
            Input::timestamps,
        )?;
        apply(
            &mut list,
            "--time-column",
            &self.time_column,
            Input::time_column,
        )?;
        apply(&mut list, "--time-unit", &self.time_unit, Input::time_unit)?;
        apply(
            &mut list,
            "--date-order",
            &self.date_order,
            Input::date_order,
        )?;
        let choose = |input: Input, names: String| input.columns(names.split(','));
        apply(&mut list, "--columns", &self.columns, choose)?;
        apply(&mut list, "--sample", &self.sample, Input::sample)?;
        self.corrections.apply_to(&mut list)?;
        Ok(list)
    }

    /// The CUDA device that the options name, if they name one.
    pub fn chosen_device(&self) -> Option<usize> {
        self.device.or(self.hwaccel.device())
    }

    /// A session of these inputs, on the chosen device.
    pub fn builder(&self, inputs: Vec<Input>) -> SessionBuilder {
        let mut builder = Session::builder();
        if let Some(device) = self.chosen_device() {
            builder = builder.device(device);
        }
        inputs.into_iter().fold(builder, SessionBuilder::input)
    }

    /// Every file that is read, and so must not be written.
    pub fn files(&self) -> impl Iterator<Item = &Path> + Clone {
        let side_files = self.timestamps.iter().chain(&self.tls_ca);
        let side_files = side_files.chain(&self.clips.append).map(|(_, path)| path);
        let project = self.project.iter().map(|project| &project.path);
        let files = self.paths.iter().chain(side_files).chain(project);
        files.map(PathBuf::as_path)
    }

    /// An input's label, or else its path.
    pub fn name_of(&self, input: usize) -> String {
        match self.label.iter().find(|(labelled, _)| *labelled == input) {
            Some((_, label)) => label.clone(),
            None => syncview::redact(&self.paths[input].to_string_lossy()),
        }
    }
}
