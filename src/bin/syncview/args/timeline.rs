//! The options that every command has: the inputs and how they are paired.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::Args;
use syncview::sync::{Match, Span};
use syncview::{
    Align, Hwaccel, Input, Length, Rate, Result, RtspTransport, Sampling, Session, SessionBuilder,
    Time, TimeUnit,
};

use super::check_input;
use crate::names::choice;
use crate::usage;

/// Parses `N=VALUE`.
pub(super) fn numbered<T: FromStr<Err: Display>>(text: &str) -> Result<(usize, T), String> {
    let parts = text
        .split_once('=')
        .and_then(|(input, value)| Some((input.parse().ok()?, value)));
    let (input, value) = parts.ok_or("write the input's number first, as in 1=VALUE")?;
    Ok((
        input,
        value.parse().map_err(|error: T::Err| error.to_string())?,
    ))
}

/// A length that parses back to exactly itself.
pub fn exact(length: &Length) -> String {
    let Length::Frames(frames) = length else {
        let time = length.at(Default::default());
        let (nanos, sign) = (
            time.as_nanos().unsigned_abs(),
            if time < Time::ZERO { "-" } else { "" },
        );
        let seconds = format!("{}.{:09}", nanos / 1_000_000_000, nanos % 1_000_000_000);
        return format!(
            "{sign}{}",
            seconds.trim_end_matches('0').trim_end_matches('.')
        );
    };
    format!("{frames}f")
}

fn sampling(text: &str) -> Result<(usize, Sampling), String> {
    let (input, how) = numbered::<String>(text)?;
    let window = how
        .strip_prefix("window:")
        .and_then(|rows| rows.parse().ok())
        .filter(|&rows| rows > 0)
        .map(Sampling::Window);
    let named = [("hold", Sampling::Hold), ("linear", Sampling::Linear)]
        .into_iter()
        .find(|(name, _)| *name == how);
    Ok((
        input,
        named
            .map(|(_, how)| how)
            .or(window)
            .ok_or("write hold, linear or window:ROWS")?,
    ))
}

/// Applies an option to the inputs that it names.
fn apply<T: Clone>(
    inputs: &mut [Input],
    option: &str,
    values: &[(usize, T)],
    set: fn(Input, T) -> Input,
) -> Result<()> {
    for (place, (input, value)) in values.iter().cloned().enumerate() {
        check_input(option, input, inputs.len())?;
        if values[..place].iter().any(|(earlier, _)| *earlier == input) {
            return Err(usage(format!(
                "{option} is given twice for input {input}; keep one"
            )));
        }
        inputs[input] = set(inputs[input].clone(), value);
    }
    Ok(())
}

#[derive(Debug, Clone, Args)]
pub struct Inputs {
    /// Videos, numbered images (frame%04d.png), URLs, cameras (/dev/video0), - for standard input, tables (.csv .tsv .txt .jsonl) or arrays (.npy)
    #[arg(value_name = "INPUT", required = true)]
    pub paths: Vec<PathBuf>,
    /// Reads this track of input N, as `probe` numbers them
    #[arg(long, value_name = "N=INDEX", value_parser = numbered::<usize>)]
    pub stream: Vec<(usize, usize)>,
    /// The frame rate of numbered images or a raw stream [default: 25]
    #[arg(long, value_name = "N=R", value_parser = numbered::<Rate>)]
    pub input_rate: Vec<(usize, Rate)>,
    /// What decodes video: none, auto, or hardware such as cuda, vaapi, videotoolbox or d3d11va
    #[arg(long, value_name = "NAME", default_value = "none")]
    pub hwaccel: Hwaccel,
    /// How RTSP cameras send their packets; auto prefers TCP
    #[arg(long, value_name = "HOW", value_parser = choice::<RtspTransport>(), default_value = "auto", help_heading = "Live")]
    pub rtsp_transport: RtspTransport,
    /// Takes the times of input N's frames, or of an array's rows, from a table with one row each
    #[arg(long, value_name = "N=FILE", value_parser = numbered::<PathBuf>, help_heading = "Tables")]
    pub timestamps: Vec<(usize, PathBuf)>,
    /// The time column of table N, or of its timestamps, by name or number
    #[arg(long, value_name = "N=NAME", value_parser = numbered::<String>, help_heading = "Tables")]
    pub time_column: Vec<(usize, String)>,
    /// That column's unit: s, ms, us or ns
    #[arg(long, value_name = "N=UNIT", value_parser = numbered::<TimeUnit>, help_heading = "Tables")]
    pub time_unit: Vec<(usize, TimeUnit)>,
    /// What a set takes of table N: hold (the matched row), linear, or window:K (the last K rows)
    #[arg(long, value_name = "N=HOW", value_parser = sampling, help_heading = "Tables")]
    pub sample: Vec<(usize, Sampling)>,
}

impl Inputs {
    pub fn list(&self) -> Result<Vec<Input>> {
        if self
            .paths
            .iter()
            .filter(|path| path.as_os_str() == "-")
            .count()
            > 1
        {
            return Err(usage("standard input can be read only once; name - once"));
        }
        let mut inputs: Vec<_> = self
            .paths
            .iter()
            .map(|path| {
                Input::new(path)
                    .hwaccel(self.hwaccel.clone())
                    .rtsp_transport(self.rtsp_transport)
            })
            .collect();
        apply(&mut inputs, "--stream", &self.stream, Input::track)?;
        apply(&mut inputs, "--input-rate", &self.input_rate, Input::rate)?;
        apply(
            &mut inputs,
            "--timestamps",
            &self.timestamps,
            Input::timestamps,
        )?;
        apply(
            &mut inputs,
            "--time-column",
            &self.time_column,
            Input::time_column,
        )?;
        apply(
            &mut inputs,
            "--time-unit",
            &self.time_unit,
            Input::time_unit,
        )?;
        apply(&mut inputs, "--sample", &self.sample, Input::sample)?;
        Ok(inputs)
    }

    /// Every file that is read, and so must not be written.
    pub fn files(&self) -> impl Iterator<Item = &Path> + Clone {
        self.paths
            .iter()
            .chain(self.timestamps.iter().map(|(_, path)| path))
            .map(PathBuf::as_path)
    }
}

#[derive(Debug, Clone, Args)]
pub struct Timeline {
    #[command(flatten)]
    pub inputs: Inputs,
    /// What is at 0: each input's first frame; or the earliest, by a shared clock or as `offsets` finds it
    #[arg(long, value_parser = choice::<Align>(), default_value = "start", help_heading = "Timeline")]
    pub align: Align,
    /// Delays input N; a negative time cuts off its head
    #[arg(long, value_name = "N=TIME", value_parser = numbered::<Length>, help_heading = "Timeline")]
    pub offset: Vec<(usize, Length)>,
    /// Stretches input N's clock by parts per million
    #[arg(long, value_name = "N=PPM", value_parser = numbered::<f64>, help_heading = "Timeline")]
    pub drift: Vec<(usize, f64)>,
    /// Begins with the first set at or after this time
    #[arg(
        long,
        value_name = "TIME",
        allow_hyphen_values = true,
        help_heading = "Timeline"
    )]
    pub start: Option<Length>,
    /// Ends this long after the start
    #[arg(
        long,
        value_name = "TIME",
        allow_hyphen_values = true,
        help_heading = "Timeline"
    )]
    pub duration: Option<Length>,
    /// Until the last input ends, or only while every input runs
    #[arg(long, value_parser = choice::<Span>(), default_value = "all", help_heading = "Timeline")]
    pub span: Span,
    /// Makes R sets a second [default: the highest video rate, or a set at each row of input 0]
    #[arg(
        long,
        value_name = "R",
        allow_hyphen_values = true,
        help_heading = "Pairing"
    )]
    pub fps: Option<Rate>,
    /// Makes a set at each frame of input N
    #[arg(
        long,
        value_name = "N",
        conflicts_with = "fps",
        help_heading = "Pairing"
    )]
    pub lead: Option<usize>,
    /// Makes a set whenever one unused frame of every input groups most tightly; --tolerance bounds its spread
    #[arg(long, conflicts_with_all = ["fps", "lead", "matching"], help_heading = "Pairing")]
    pub unique: bool,
    /// Which frame goes into a set: the one on display, the nearest, or the latest at or before
    #[arg(long = "match", value_name = "RULE", value_parser = choice::<Match>(), default_value = "display", help_heading = "Pairing")]
    pub matching: Match,
    /// A frame farther than this from the set's time counts as missing
    #[arg(
        long,
        value_name = "TIME",
        allow_hyphen_values = true,
        help_heading = "Pairing"
    )]
    pub tolerance: Option<Length>,
    /// Leaves out sets in which an input is missing
    #[arg(long, help_heading = "Pairing")]
    pub complete: bool,
    /// How long a set waits for a live input that is late; also makes pipes live [default: 300ms]
    #[arg(
        long,
        value_name = "TIME",
        allow_hyphen_values = true,
        help_heading = "Live"
    )]
    pub latency: Option<Length>,
}

impl Timeline {
    /// A session of these options.
    pub fn builder(&self) -> Result<SessionBuilder> {
        let mut inputs = self.inputs.list()?;
        apply(&mut inputs, "--offset", &self.offset, Input::offset)?;
        apply(&mut inputs, "--drift", &self.drift, Input::drift)?;
        let mut builder = inputs
            .into_iter()
            .fold(Session::builder(), SessionBuilder::input);
        builder = builder
            .align(self.align)
            .span(self.span)
            .matching(self.matching)
            .complete(self.complete);
        builder = self.fps.into_iter().fold(builder, SessionBuilder::fps);
        builder = self.lead.into_iter().fold(builder, SessionBuilder::lead);
        builder = self
            .tolerance
            .into_iter()
            .fold(builder, SessionBuilder::tolerance);
        builder = self.start.into_iter().fold(builder, SessionBuilder::start);
        builder = self
            .duration
            .into_iter()
            .fold(builder, SessionBuilder::duration);
        if let Some(Length::Frames(_)) = self.latency {
            return Err(usage("--latency takes a time, as in 200ms, and not frames"));
        }
        builder = self
            .latency
            .map(|latency| latency.at(Rate::default()))
            .into_iter()
            .fold(builder, SessionBuilder::latency);
        Ok(if self.unique {
            builder.unique()
        } else {
            builder
        })
    }

    pub fn has_cadence(&self) -> bool {
        self.fps.is_some() || self.lead.is_some() || self.unique
    }
}
