//! What a set takes of a tensor stream.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

const WINDOW_PREFIX: &str = "window:";

/// What a set takes of a tensor stream. As text it is `hold`, `linear`, `slerp` or `window:ROWS`.
///
/// ```
/// use syncview::Sampling;
///
/// assert_eq!("window:8".parse(), Ok(Sampling::Window(8)));
/// assert_eq!(Sampling::Linear.to_string(), "linear");
/// assert!("window:0".parse::<Sampling>().is_err());
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sampling {
    /// The matched row.
    #[default]
    Hold,
    /// The rows on either side of the set's time, interpolated; past either end, the row there.
    Linear,
    /// This many rows, up to the matched one. Before there are that many, the first is repeated.
    Window(usize),
    /// As `Linear`, for four columns that are a quaternion: the rotation along the shortest way
    /// between the two rows, with a length of 1.
    Slerp,
}

impl Sampling {
    /// The shape that a set gets of rows of this shape.
    pub(super) fn shape(self, row_shape: &[usize]) -> Vec<usize> {
        match self {
            Self::Window(rows) => [&[rows], row_shape].concat(),
            Self::Hold | Self::Linear | Self::Slerp => row_shape.to_vec(),
        }
    }

    /// How many rows' worth of numbers a set gets.
    pub(super) fn rows(self) -> usize {
        match self {
            Self::Window(rows) => rows,
            Self::Hold | Self::Linear | Self::Slerp => 1,
        }
    }

    /// Whether a set may get numbers that are in no row.
    pub(crate) fn interpolates(self) -> bool {
        matches!(self, Self::Linear | Self::Slerp)
    }
}

impl FromStr for Sampling {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let window = text.strip_prefix(WINDOW_PREFIX).map(str::parse);
        match (text, window) {
            ("hold", _) => Ok(Self::Hold),
            ("linear", _) => Ok(Self::Linear),
            ("slerp", _) => Ok(Self::Slerp),
            (_, Some(Ok(rows @ 1..))) => Ok(Self::Window(rows)),
            _ => Err(Error::usage(format!(
                "{text:?} is not a way to sample; write hold, linear, slerp or window:ROWS"
            ))),
        }
    }
}

impl fmt::Display for Sampling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hold => f.write_str("hold"),
            Self::Linear => f.write_str("linear"),
            Self::Slerp => f.write_str("slerp"),
            Self::Window(rows) => write!(f, "{WINDOW_PREFIX}{rows}"),
        }
    }
}
