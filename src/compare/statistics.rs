//! How a score is spread over an input's pairs, and the limits that can be set on that.

use std::fmt;
use std::str::FromStr;

use crate::choice::named_choices;
use crate::metrics::Metric;
use crate::{Error, Result};

/// One figure for the scores of all pairs, besides their mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Statistic {
    /// The lowest.
    Min,
    /// The 1st percentile, which lies on the line between the two nearest scores.
    P1,
    /// The 5th percentile.
    P5,
    /// The harmonic mean as libvmaf takes it, which a score of 0 does not make 0: that of the
    /// scores plus one, less one.
    HarmonicMean,
}

named_choices!(Statistic, "statistic", {
    "min" => Statistic::Min,
    "p1" => Statistic::P1,
    "p5" => Statistic::P5,
    "harmonic_mean" => Statistic::HarmonicMean,
});

impl Statistic {
    /// `None` if there are no values.
    pub(super) fn of(self, mut values: Vec<f64>) -> Option<f64> {
        let last = values.len().checked_sub(1)?;
        let share = match self {
            Self::Min => 0.0,
            Self::P1 => 0.01,
            Self::P5 => 0.05,
            Self::HarmonicMean => {
                let reciprocals: f64 = values.iter().map(|value| (value + 1.0).recip()).sum();
                return Some(values.len() as f64 / reciprocals - 1.0);
            }
        };

        values.sort_unstable_by(f64::total_cmp);
        let rank = share * last as f64;
        let below = values[rank.floor() as usize];
        let above = values[rank.ceil() as usize];
        // PSNR can be infinite, and then the difference would be no number.
        if below == above {
            return Some(below);
        }
        Some(below + (above - below) * rank.fract())
    }
}

/// The lowest that one of an input's figures may be.
///
/// It is parsed from text such as `vmaf=90` or `psnr_y.p5=35`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Threshold {
    /// The score.
    pub metric: Metric,
    /// Which figure of it, unless it is the one over all pairs.
    pub statistic: Option<Statistic>,
    /// The lowest value that passes.
    pub limit: f64,
}

impl Threshold {
    /// The figure's name, such as `psnr_y.p5`.
    pub fn name(&self) -> String {
        match self.statistic {
            Some(statistic) => format!("{}.{statistic}", self.metric),
            None => self.metric.to_string(),
        }
    }
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            Error::usage(format!(
                "{text:?} is not a limit on a score; write vmaf=90 or psnr.min=35"
            ))
        };
        let (name, limit) = text.split_once('=').ok_or_else(malformed)?;
        let limit: f64 = limit.trim().parse().map_err(|_| malformed())?;
        if limit.is_nan() {
            return Err(malformed());
        }

        let name = name.trim().to_lowercase();
        let mut words = name.splitn(2, '.');
        Ok(Self {
            metric: words.next().unwrap_or_default().parse()?,
            statistic: words.next().map(str::parse).transpose()?,
            limit,
        })
    }
}

/// A figure that is below its [`Threshold`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Shortfall {
    /// What was asked for.
    pub threshold: Threshold,
    /// What was measured.
    pub value: f64,
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Threshold { limit, .. } = self.threshold;
        let name = self.threshold.name();
        write!(f, "{name} is {:.5}, which is under {limit}", self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identical_pairs_give_no_figure_that_is_not_a_number() {
        let identical = vec![f64::INFINITY; 3];
        assert_eq!(Statistic::P5.of(identical.clone()), Some(f64::INFINITY));
        assert_eq!(Statistic::HarmonicMean.of(identical), Some(f64::INFINITY));

        let mixed = vec![f64::INFINITY, 29.0];
        assert_eq!(Statistic::Min.of(mixed.clone()), Some(29.0));
        assert_eq!(Statistic::HarmonicMean.of(mixed), Some(59.0));
    }
}
