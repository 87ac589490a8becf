//! The options of the composite and its sound.

use clap::Args;
use syncview::layout::{Layout, View};
pub use syncview::output::Audio;
use syncview::output::ExporterBuilder;
use syncview::render::Backend;
use syncview::{Composer, Length, Rate, Result, Session, Size, Time};

use super::inputs::numbered;
use super::timeline::parse_seconds;
use super::{Encoding, check_input};
use crate::names::choice;
use crate::usage;

const DEFAULT_WIPE: f64 = 0.5;
const DEFAULT_GAIN: f64 = 1.0;
const MAX_GAIN: f64 = 256.0;
pub const MAX_ZOOM: f64 = 256.0;

// The doc comments of the fields are the text of `--help`.
#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Picture")]
pub struct Picture {
    /// [default: row for up to three inputs, else grid]
    #[arg(long, value_parser = choice::<Layout>())]
    pub layout: Option<Layout>,

    /// The canvas; tiles are equal and keep each picture's shape [default: the largest input keeps
    /// its size]
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,

    /// Shows each input's name, time, frame number and state [default: in the window only]
    #[arg(long, overrides_with = "no_labels")]
    pub labels: bool,

    /// Opens the window without labels
    #[arg(long)]
    pub no_labels: bool,

    /// The two inputs of a wipe, blend or diff; the first is also the large one of a pip
    /// [default: 0,1]
    #[arg(long, value_name = "N,M", value_parser = parse_pair)]
    pub pair: Option<(usize, usize)>,

    /// The wipe line's place, from 0 at the left to 1 at the right
    #[arg(long, value_name = "PLACE", default_value_t = DEFAULT_WIPE)]
    #[arg(value_parser = within(0.0, 1.0))]
    pub wipe: f64,

    /// Multiplies a diff
    #[arg(long, value_name = "TIMES", default_value_t = DEFAULT_GAIN)]
    #[arg(value_parser = within(1.0, MAX_GAIN))]
    pub gain: f64,

    /// Shows input N alone
    #[arg(long, value_name = "N")]
    pub solo: Option<usize>,

    /// Magnifies every picture within its tile
    #[arg(long, value_name = "TIMES", default_value_t = 1.0)]
    #[arg(value_parser = within(1.0, MAX_ZOOM))]
    pub zoom: f64,

    /// The point of the pictures that a zoom has in the middle, from 0 to 1 across and down
    /// [default: 0.5,0.5]
    #[arg(long, value_name = "X,Y", value_parser = parse_pan)]
    pub pan: Option<(f64, f64)>,

    /// How fast an export or the window runs, as in 0.25; an export still shows every set
    #[arg(long, value_name = "TIMES", default_value_t = 1.0)]
    #[arg(value_parser = within(0.01, 100.0))]
    pub speed: f64,

    /// Marks these two times: the window repeats what is between them, and an export has only that
    #[arg(long = "loop", value_name = "FROM,TO", value_parser = parse_loop)]
    pub loop_marks: Option<[Time; 2]>,

    /// Cuts to input N at this time; repeated, it is a switch list, which shows one input at a time
    /// unless there is a --layout
    #[arg(long, value_name = "N=TIME", value_parser = numbered::<Length>)]
    pub switch: Vec<(usize, Length)>,

    /// Takes the sound from input N [default: at each moment, an input that is sound alone, or else
    /// the first that has any]
    #[arg(long, value_name = "N|none")]
    pub audio: Option<Audio>,

    /// What draws the picture; auto is a hardware GPU for the window, and for frames that are on it
    /// or are HDR, else the CPU
    #[arg(long, value_parser = choice::<Backend>(), default_value = "auto")]
    pub backend: Backend,

    #[command(flatten)]
    pub encoding: Encoding,
}

impl Picture {
    /// This layout and size, with every other option at its default.
    pub fn plain(layout: Option<Layout>, size: Option<Size>) -> Self {
        Self {
            layout,
            size,
            labels: false,
            no_labels: false,
            pair: None,
            wipe: DEFAULT_WIPE,
            gain: DEFAULT_GAIN,
            audio: None,
            backend: Backend::Auto,
            solo: None,
            zoom: 1.0,
            pan: None,
            speed: 1.0,
            loop_marks: None,
            switch: Vec::new(),
            encoding: Encoding::default(),
        }
    }

    /// Each input that an option wants to show, with that option.
    fn shown_inputs(&self) -> Vec<(&'static str, usize)> {
        let pair = self.pair.into_iter().flat_map(<[usize; 2]>::from);
        let mut inputs = Vec::from_iter(pair.map(|input| ("--pair", input)));
        inputs.extend(self.solo.map(|input| ("--solo", input)));
        inputs.extend(self.switch.iter().map(|(input, _)| ("--switch", *input)));
        inputs
    }

    /// Fails if any option names an input that is not there.
    pub fn check(&self, input_count: usize) -> Result<()> {
        if let Some(Audio::Input(input)) = self.audio {
            check_input("--audio", input, input_count)?;
        }
        let mut shown = self.shown_inputs().into_iter();
        shown.try_for_each(|(option, input)| check_input(option, input, input_count))
    }

    /// The view of a session's inputs. Fails if any option names one that cannot be shown.
    pub fn view(&self, session: &Session) -> Result<View> {
        self.check(session.inputs().len())?;
        for (option, input) in self.shown_inputs() {
            if session.inputs().nth(input).is_some_and(|it| it.is_sound()) {
                return Err(usage(format!(
                    "{option} names input {input}, which is only sound; choose it with --audio"
                )));
            }
        }

        let mut view = Composer::new(session).view;
        view.layout = self.layout.unwrap_or(view.layout);
        view.pair = self.pair.unwrap_or(view.pair);
        view.wipe = self.wipe;
        view.gain = self.gain as f32;
        view.solo = self.solo;
        view.zoom = self.zoom;
        view.focus = self.pan.unwrap_or(view.focus);
        keep_pictures_in_view(&mut view);
        Ok(view)
    }

    /// Whether there is a switch list, and no layout is asked for in its place.
    pub fn shows_cuts(&self) -> bool {
        !self.switch.is_empty() && self.layout.is_none() && self.solo.is_none()
    }

    /// The switch list, where sets come at this rate.
    pub fn cuts(&self, rate: Rate) -> Vec<(Time, usize)> {
        let cut = |&(input, at): &(usize, Length)| (at.at(rate), input);
        self.switch.iter().map(cut).collect()
    }

    /// The settings of an export, but for its [view](Self::view) and its cuts, which take a
    /// session.
    pub fn exporter(&self) -> ExporterBuilder {
        let mut builder = self
            .encoding
            .exporter()
            .labels(self.labels)
            .speed(self.speed)
            .backend(self.backend);
        if let Some(size) = self.size {
            builder = builder.size(size);
        }
        if let Some(audio) = self.audio {
            builder = builder.audio(audio);
        }
        builder
    }
}

/// Stops the focus where the pictures' edges meet those of their tiles.
pub fn keep_pictures_in_view(view: &mut View) {
    let margin = 0.5 / view.zoom;
    let (x, y) = &mut view.focus;
    *x = x.clamp(margin, 1.0 - margin);
    *y = y.clamp(margin, 1.0 - margin);
}

fn parse_pan(text: &str) -> Result<(f64, f64), String> {
    let (x, y) = text
        .split_once(',')
        .ok_or("write two numbers, as in 0.5,0.25")?;
    let share = within(0.0, 1.0);
    Ok((share(x)?, share(y)?))
}

fn parse_loop(text: &str) -> Result<[Time; 2], &'static str> {
    let times = text
        .split_once(',')
        .and_then(|(from, to)| Some([parse_seconds(from)?, parse_seconds(to)?]));
    let in_order = times.filter(|&[from, to]| Time::ZERO <= from && from <= to);
    in_order.ok_or("write two times in seconds, the earlier first, as in 1.5,4")
}

fn parse_pair(text: &str) -> Result<(usize, usize), &'static str> {
    if let Some((first, second)) = text.split_once(',')
        && let Ok(first) = first.parse()
        && let Ok(second) = second.parse()
    {
        return Ok((first, second));
    }
    Err("write two inputs' numbers, as in 0,2")
}

/// A parser of numbers from `min` to `max`.
pub(super) fn within(min: f64, max: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| match text.parse() {
        Ok(number) if (min..=max).contains(&number) => Ok(number),
        _ => Err(format!("write a number from {min} to {max}")),
    }
}
