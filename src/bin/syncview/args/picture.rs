//! The options of the composite and its sound.

use clap::Args;
use syncview::layout::{Layout, View};
use syncview::render::Backend;
use syncview::{Result, Session, Size};

use super::check_input;
use crate::names::choice;
use crate::usage;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audio {
    None,
    Input(usize),
}

fn audio(text: &str) -> Result<Audio, &'static str> {
    if text == "none" {
        Ok(Audio::None)
    } else {
        text.parse()
            .map(Audio::Input)
            .or(Err("write an input's number, or none"))
    }
}

fn pair(text: &str) -> Result<(usize, usize), &'static str> {
    let pair = text
        .split_once(',')
        .and_then(|(first, second)| Some((first.parse().ok()?, second.parse().ok()?)));
    pair.ok_or("write two inputs' numbers, as in 0,2")
}

pub(super) fn within(low: f64, high: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        text.parse()
            .ok()
            .filter(|value| (low..=high).contains(value))
            .ok_or(format!("write a number from {low} to {high}"))
    }
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Picture")]
pub struct Picture {
    /// [default: row for up to three inputs, else grid]
    #[arg(long, value_parser = choice::<Layout>())]
    pub layout: Option<Layout>,
    /// The canvas; tiles are equal and keep each picture's shape [default: the largest input keeps its size]
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,
    /// Shows each input's name, time, frame number and state [default: in the window only]
    #[arg(long, overrides_with = "no_labels")]
    pub labels: bool,
    /// Opens the window without labels
    #[arg(long)]
    pub no_labels: bool,
    /// The two inputs of a wipe, blend or diff; the first is also the large one of a pip [default: 0,1]
    #[arg(long, value_name = "N,M", value_parser = pair)]
    pub pair: Option<(usize, usize)>,
    /// The wipe line's place, from 0 at the left to 1 at the right
    #[arg(long, value_name = "PLACE", value_parser = within(0.0, 1.0), default_value = "0.5")]
    pub wipe: f64,
    /// Multiplies a diff
    #[arg(long, value_name = "TIMES", value_parser = within(1.0, 256.0), default_value = "1")]
    pub gain: f64,
    /// Takes the sound from input N [default: the first input that has sound]
    #[arg(long, value_name = "N|none", value_parser = audio)]
    pub audio: Option<Audio>,
    /// What draws the picture; auto is a hardware GPU if there is one, else the CPU
    #[arg(long, value_parser = choice::<Backend>(), default_value = "auto")]
    pub backend: Backend,
    /// FFmpeg's encoder for the output's video, such as h264_nvenc, h264_vaapi or libx265
    #[arg(long, value_name = "NAME")]
    pub encoder: Option<String>,
}

impl Picture {
    /// With every other option at its default.
    pub fn plain(layout: Option<Layout>, size: Option<Size>) -> Self {
        let (labels, no_labels, pair, audio, backend, encoder) = Default::default();
        Self {
            layout,
            size,
            labels,
            no_labels,
            pair,
            wipe: 0.5,
            gain: 1.0,
            audio,
            backend,
            encoder,
        }
    }

    /// The view of this many inputs. Fails if any option names an input that is not there.
    pub fn view(&self, inputs: usize) -> Result<View> {
        if let Some(Audio::Input(input)) = self.audio {
            check_input("--audio", input, inputs)?;
        }
        let mut view = View::new(self.layout.unwrap_or(Layout::default_for(inputs)));
        if let Some((first, second)) = self.pair {
            check_input("--pair", first.max(second), inputs)?;
            view.pair = (first, second);
        }
        (view.wipe, view.gain) = (self.wipe, self.gain as f32);
        Ok(view)
    }

    /// The input whose sound is wanted.
    pub fn sound(&self, session: &Session) -> Result<Option<usize>> {
        match self.audio {
            None => Ok(session.inputs().position(|input| input.sound.is_some())),
            Some(Audio::None) => Ok(None),
            Some(Audio::Input(input)) if session.sound(input).is_some() => Ok(Some(input)),
            Some(Audio::Input(input)) => Err(usage(format!(
                "--audio names input {input}, which has no sound; choose another, or none"
            ))),
        }
    }
}
