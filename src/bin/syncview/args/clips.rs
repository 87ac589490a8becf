//! The options that make one camera of several files.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use syncview::{ClipPlace, Input, Result};

use super::inputs::numbered;
use super::timeline::parse_seconds;
use super::{check_input, exact};

const HEADING: &str = "Several files as one camera";

#[derive(Debug, Clone, Args)]
pub struct Clips {
    /// A further file of camera N, which follows on directly unless --align places it; may be
    /// repeated
    #[arg(long, value_name = "N=FILE", value_parser = numbered::<PathBuf>, help_heading = HEADING)]
    pub append: Vec<(usize, PathBuf)>,
    /// Puts a clip of camera N, counted from 0, this long after the camera's first frame; next
    /// joins it to the one before, and none leaves it out
    #[arg(
        long,
        value_name = "N=CLIP:TIME",
        value_parser = numbered::<PlacedClip>,
        help_heading = HEADING
    )]
    pub place: Vec<(usize, PlacedClip)>,
}

impl Clips {
    /// Gives each input its own.
    pub(super) fn apply_to(&self, inputs: &mut [Input]) -> Result<()> {
        for (input, file) in &self.append {
            check_input("--append", *input, inputs.len())?;
            inputs[*input] = inputs[*input].clone().append(file);
        }
        for &(input, PlacedClip { clip, place }) in &self.place {
            check_input("--place", input, inputs.len())?;
            inputs[input] = inputs[input].clone().place(clip, place);
        }
        Ok(())
    }

    /// Says where a clip goes, in place of what was said of it before.
    pub fn set_place(&mut self, input: usize, clip: usize, place: ClipPlace) {
        self.place
            .retain(|(own, it)| (*own, it.clip) != (input, clip));
        // A first clip at 0 is where it would be anyway.
        let is_usual =
            place == ClipPlace::Next || (clip, place) == (0, ClipPlace::At(Default::default()));
        if !is_usual {
            self.place.push((input, PlacedClip { clip, place }));
        }
    }
}

/// What follows `N=` in `--place`.
#[derive(Debug, Clone, Copy)]
pub struct PlacedClip {
    pub clip: usize,
    pub place: ClipPlace,
}

impl PlacedClip {
    /// What follows the clip's number.
    pub fn place_text(self) -> String {
        match self.place {
            ClipPlace::At(time) => exact(&time.into()),
            ClipPlace::LeftOut => "none".to_owned(),
            _ => "next".to_owned(),
        }
    }
}

impl FromStr for PlacedClip {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const ADVICE: &str =
            "write a clip's number and a time in seconds, next or none, as in 2:95.5";
        let (clip, place) = text.split_once(':').ok_or(ADVICE)?;
        let place = match place {
            "next" => ClipPlace::Next,
            "none" => ClipPlace::LeftOut,
            time => ClipPlace::At(parse_seconds(time).ok_or(ADVICE)?),
        };
        let clip = clip.parse().map_err(|_| ADVICE)?;
        Ok(Self { clip, place })
    }
}

impl fmt::Display for PlacedClip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.clip, self.place_text())
    }
}
