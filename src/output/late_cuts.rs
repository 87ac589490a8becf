//! Cuts of a switch list that come too late to be made.

use crate::{Session, Time};

/// Warns of each cut from `end` on, since its time is likely to be mistyped. That is not so where
/// only a part of the session was asked for.
pub(super) fn warn_of_late_cuts(cuts: &[(Time, usize)], end: Time, session: &Session) {
    let is_excerpt = session.rules().end < Time::MAX;
    if is_excerpt {
        return;
    }
    for (time, input) in cuts.iter().filter(|(time, _)| *time >= end) {
        log::warn!("the cut to input {input} at {time} is not made, since all ends at {end}");
    }
}
