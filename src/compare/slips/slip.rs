//! A place where an input is out of step with the reference, as it is reported.

use std::fmt;

use crate::Time;
use crate::choice::named_choices;

/// How an input is out of step with the reference.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SlipKind {
    /// It lacks frames of the reference.
    Dropped,
    /// It shows frames of the reference again.
    Repeated,
    /// It shows the reference's frames earlier or later than the reference does.
    Shifted,
    /// It has another rate: the same frames under other stamps, or fewer or more of them.
    Rate,
}

named_choices!(SlipKind, "kind of slip", {
    "dropped" => SlipKind::Dropped,
    "repeated" => SlipKind::Repeated,
    "shifted" => SlipKind::Shifted,
    "rate" => SlipKind::Rate,
});

/// A place where an input is out of step with the reference. It displays as a phrase.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slip {
    /// What has happened.
    pub kind: SlipKind,
    /// The first frame of the reference that is concerned. Where the picture stands still, it is
    /// the first that may be.
    pub reference_frame: u64,
    /// How many frames are dropped or repeated, or by how many the input is shifted. For another
    /// rate, it is how many of the reference's frames that goes on for.
    pub frames: u64,
    /// Where that first frame is on the timeline.
    pub time: Time,
    pub(super) phrase: String,
}

impl fmt::Display for Slip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.phrase)
    }
}
