//! When sets are made and which samples go in.

use crate::choice::named_choices;
use crate::{Rate, Time};

/// When a set is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cadence {
    /// Sets come at a fixed rate: set `n` is at `n / rate`. A slower input's samples are repeated,
    /// and a faster one's are skipped.
    Rate(Rate),
    /// A set is at each sample of one input, and takes that sample's index as its number. The other
    /// inputs are matched to it.
    Lead {
        /// The input that leads.
        input: usize,
        /// Its usual rate, which gives the set interval that [`Match::Display`] needs.
        rate: Rate,
    },
    /// Each set is the unused samples, one of every input, that lie closest together in time. No
    /// sample is used twice, and one without partners is left out. This is ROS's ApproximateTime
    /// with no age penalty.
    ///
    /// A set's time is its latest member's, and sets are numbered as they come. The tolerance is
    /// the most that its members may be apart. The match rule, the span and deadlines do not apply.
    Unique {
        /// The usual number of sets a second, for those who need one. Grouping does not use it.
        rate: Rate,
    },
}

impl Cadence {
    /// The usual number of sets a second.
    pub fn rate(self) -> Rate {
        match self {
            Self::Rate(rate) | Self::Lead { rate, .. } | Self::Unique { rate } => rate,
        }
    }
}

/// Which sample of an input goes into a set.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Match {
    /// The latest at or before the set's time, unless the next is closer and less than half a set
    /// interval ahead.
    ///
    /// This is the frame that a player would show. Looking a little ahead keeps a timestamp that
    /// was rounded up from coming a set late. Looking no further keeps a long pause from showing
    /// what comes after it.
    #[default]
    Display,
    /// The closest on either side; a tie goes to the earlier. An input that has not begun is
    /// missing until its first sample is less than half a set interval ahead, or within the
    /// tolerance.
    Nearest,
    /// The latest at or before the set's time, so that a set never holds anything from its future.
    Previous,
}

named_choices!(Match, "match rule", {
    "display" => Match::Display,
    "nearest" => Match::Nearest,
    "previous" => Match::Previous,
});

/// Which part of the timeline has sets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Span {
    /// From 0 to the last input's end.
    #[default]
    All,
    /// Only while every input runs.
    Overlap,
}

named_choices!(Span, "span", {
    "all" => Span::All,
    "overlap" => Span::Overlap,
});

/// The settings of a [`Synchronizer`](super::Synchronizer).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rules {
    /// When a set is made.
    pub cadence: Cadence,
    /// Which sample goes in.
    pub matching: Match,
    /// A sample farther than this from the set's time counts as missing.
    pub tolerance: Option<Time>,
    /// Leaves out sets in which an input is missing. The other sets are not changed by it.
    pub complete: bool,
    /// Which part of the timeline has sets.
    pub span: Span,
    /// Sets before this time are not handed out.
    pub start: Time,
    /// Sets at or after this time are not made.
    pub end: Time,
    /// How long after its time a set may wait for late inputs. `None` waits for ever.
    pub latency: Option<Time>,
}

impl Rules {
    /// The default rules at the given cadence.
    pub fn new(cadence: Cadence) -> Self {
        Self {
            cadence,
            matching: Match::default(),
            tolerance: None,
            complete: false,
            span: Span::default(),
            start: Time::ZERO,
            end: Time::MAX,
            latency: None,
        }
    }

    /// The match rule as one number. The first sample after a set goes into it if it is less than
    /// this far ahead. Otherwise the latest sample at or before the set does.
    ///
    /// `age` is how far behind the set that latest sample is, or `None` if the input has not begun.
    pub(super) fn look_ahead(&self, age: Option<Time>, half_interval: Time) -> Time {
        match (self.matching, age) {
            (Match::Previous, _) => Time::ZERO,
            (Match::Display, Some(age)) => age.min(half_interval),
            (Match::Display, None) => half_interval,
            (Match::Nearest, Some(age)) => age,
            (Match::Nearest, None) => match self.tolerance {
                // A sample exactly at the tolerance is within it.
                Some(tolerance) => half_interval.max(tolerance + Time::NANOSECOND),
                None => half_interval,
            },
        }
    }
}
