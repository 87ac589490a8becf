//! The choice of the input whose sound goes with the pictures.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, Session, Setting};

/// Whose sound goes with a composite. Parses from an input's number, or `none`.
///
/// ```
/// use syncview::output::Audio;
///
/// assert_eq!("1".parse(), Ok(Audio::Input(1)));
/// assert_eq!("none".parse(), Ok(Audio::None));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audio {
    /// No sound.
    None,
    /// The sound of the input with this number.
    Input(usize),
}

impl Audio {
    /// The first of [`inputs_in_turn`](Self::inputs_in_turn), if there is one.
    pub fn default_for(session: &Session) -> Self {
        let first = Self::inputs_in_turn(session).first().copied();
        first.map_or(Self::None, Self::Input)
    }

    /// The inputs that have sound. Unless one is chosen, each is heard where none before it has
    /// any. Those that are sound alone come first, since a recorder is there to be heard.
    pub fn inputs_in_turn(session: &Session) -> Vec<usize> {
        let infos: Vec<_> = session.inputs().collect();
        let mut inputs = Vec::from_iter((0..infos.len()).filter(|&it| session.sound(it).is_some()));
        inputs.sort_by_key(|&input| !infos[input].is_sound());
        inputs
    }

    /// The number of the chosen input. Fails if it has no sound, or is not in the session.
    pub fn input_of(self, session: &Session) -> Result<Option<usize>> {
        let Self::Input(input) = self else {
            return Ok(None);
        };
        let cause = if input >= session.inputs().len() {
            "does not exist"
        } else if session.sound(input).is_none() {
            "has no sound"
        } else {
            return Ok(Some(input));
        };
        let error = Error::usage(cause).with_input(input);
        Err(error.with_cure("choose another, or none, with {}", &[Setting::Audio]))
    }
}

impl FromStr for Audio {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "none" {
            return Ok(Self::None);
        }
        match text.parse() {
            Ok(input) => Ok(Self::Input(input)),
            Err(error) => Err(Error::usage("write an input's number, or none").with_source(error)),
        }
    }
}

impl fmt::Display for Audio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.pad("none"),
            Self::Input(input) => input.fmt(f),
        }
    }
}
