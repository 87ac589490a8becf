//! The options of the composite and its sound.

use clap::Args;
use syncview::layout::{Layout, View};
pub use syncview::output::Audio;
use syncview::output::{Exporter, ExporterBuilder};
use syncview::render::Backend;
use syncview::{Result, Size};

use super::check_input;
use crate::names::choice;

const DEFAULT_WIPE: f64 = 0.5;
const DEFAULT_GAIN: f64 = 1.0;
const MAX_GAIN: f64 = 256.0;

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

    /// Takes the sound from input N [default: at each moment, the first input that has sound]
    #[arg(long, value_name = "N|none")]
    pub audio: Option<Audio>,

    /// What draws the picture; auto is a hardware GPU for the window, and for frames that are on it
    /// or are HDR, else the CPU
    #[arg(long, value_parser = choice::<Backend>(), default_value = "auto")]
    pub backend: Backend,

    /// FFmpeg's encoder for the output's video, such as libx265, libsvtav1, prores_ks, dnxhd,
    /// ffv1 or h264_nvenc
    #[arg(long, value_name = "NAME")]
    pub encoder: Option<String>,

    /// The output's pixel format, as FFmpeg names it; with 10 bits, as in yuv420p10le, HDR is kept
    /// [default: yuv420p, or what suits the encoder]
    #[arg(long, value_name = "FORMAT")]
    pub pix_fmt: Option<String>,

    /// The output's quality on its encoder's scale; lower is better [default: 18 for H.264]
    #[arg(long, value_name = "N")]
    pub crf: Option<f32>,

    /// The encoder's profile, such as proxy, hq or 4444 for ProRes, or dnxhr_sq for DNxHR
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,

    /// Tone-maps HDR even where the output could keep it
    #[arg(long)]
    pub sdr: bool,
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
            encoder: None,
            pix_fmt: None,
            crf: None,
            profile: None,
            sdr: false,
        }
    }

    /// The view of this many inputs. Fails if any option names an input that is not there.
    pub fn view(&self, input_count: usize) -> Result<View> {
        if let Some(Audio::Input(input)) = self.audio {
            check_input("--audio", input, input_count)?;
        }

        let layout = self.layout.unwrap_or(Layout::default_for(input_count));
        let mut view = View::new(layout);
        if let Some((first, second)) = self.pair {
            check_input("--pair", first.max(second), input_count)?;
            view.pair = (first, second);
        }
        view.wipe = self.wipe;
        view.gain = self.gain as f32;
        Ok(view)
    }

    /// The input whose sound is wanted.
    #[cfg(feature = "viewer")]
    pub fn sound(&self, session: &syncview::Session) -> Result<Option<usize>> {
        let audio = self.audio.unwrap_or_else(|| Audio::default_for(session));
        audio.input_of(session)
    }

    /// The settings of an export, but for its [view](Self::view), which the window can change.
    pub fn exporter(&self) -> ExporterBuilder {
        let mut builder = Exporter::builder()
            .labels(self.labels)
            .sdr(self.sdr)
            .backend(self.backend);
        if let Some(size) = self.size {
            builder = builder.size(size);
        }
        if let Some(audio) = self.audio {
            builder = builder.audio(audio);
        }
        if let Some(encoder) = &self.encoder {
            builder = builder.encoder(encoder);
        }
        if let Some(format) = &self.pix_fmt {
            builder = builder.pixel_format(format);
        }
        if let Some(crf) = self.crf {
            builder = builder.crf(crf);
        }
        if let Some(profile) = &self.profile {
            builder = builder.profile(profile);
        }
        builder
    }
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
