//! Telling the user of `compare` where inputs are out of step with the reference.

use syncview::compare::{InputScore, PairBy, Slip};

use crate::summary;

/// The text report names at most this many of an input's slips.
const MAX_LISTED: usize = 10;

/// Warns once of each input that has slips.
pub fn warn(scores: &[InputScore], names: &[String], by: PairBy) {
    let advice = match by {
        PairBy::Content => "--by content has followed that",
        _ => "--by content scores the true pairs",
    };
    for score in scores {
        let Some((first, others)) = score.slips.split_first() else {
            continue;
        };
        let name = &names[score.input];
        let more = match others.len() {
            0 => String::new(),
            count => format!(", and has {}", summary::count(count as u64, "more slip")),
        };
        log::warn!("{name} {first}{more}; {advice}");
    }
}

/// The text report's lines on an input's slips.
pub fn notes(slips: &[Slip]) -> Vec<String> {
    let line = |slip: &Slip| format!("slip at {}: {slip}", slip.time);
    let mut notes: Vec<String> = slips.iter().take(MAX_LISTED).map(line).collect();
    if slips.len() > MAX_LISTED {
        let more = summary::count((slips.len() - MAX_LISTED) as u64, "more slip");
        notes.push(format!("{more}, which --json lists"));
    }
    notes
}
