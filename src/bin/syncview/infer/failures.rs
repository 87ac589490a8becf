//! The sets that failed.

use syncview::{Error, Result};

use crate::{Ending, console, summary};

/// If this many fail before any succeeds, the fault is not in the sets.
const HOPELESS: u64 = 100;
/// The failures that are told of as they happen, and the stretches that the summary lists.
const TOLD: (u64, usize) = (3, 50);

#[derive(Default)]
pub struct Failures {
    first: Option<Error>,
    failed: u64,
    succeeded: u64,
    /// The first and last number of each unbroken stretch.
    stretches: Vec<(u64, u64)>,
}

impl Failures {
    /// Fails if going on is of no use.
    pub fn note(&mut self, set: u64, failure: Option<&Error>) -> Result<()> {
        let Some(error) = failure else {
            self.succeeded += 1;
            return Ok(());
        };
        self.failed += 1;
        if self.failed <= TOLD.0 && (self.succeeded > 0 || self.first.is_none()) {
            log::warn!("set {set} failed: {error}");
        }
        self.first.get_or_insert_with(|| error.clone());
        let full = self.stretches.len() > TOLD.1;
        match self.stretches.last_mut() {
            Some((_, last)) if *last + 1 == set => *last = set,
            _ if full => {}
            _ => self.stretches.push((set, set)),
        }
        if self.failed == HOPELESS { self.check() } else { Ok(()) }
    }

    /// Fails if every set has.
    pub fn check(&self) -> Result<()> {
        let Some(first) = self.first.as_ref().filter(|_| self.succeeded == 0) else { return Ok(()) };
        Err(Error::new(first.kind(), format!("every set fails ({} tried): {first}", self.failed)))
    }

    /// Lists them, if there are any.
    pub fn report(&self) -> Ending {
        if self.failed == 0 {
            return Ending::Done;
        }
        let stretch =
            |&(first, last): &(u64, u64)| if first == last { first.to_string() } else { format!("{first}-{last}") };
        let listed = self.stretches.iter().take(TOLD.1).map(stretch).collect::<Vec<_>>().join(", ");
        let more = if self.stretches.len() > TOLD.1 { " and more" } else { "" };
        console::say(format_args!("syncview: {} failed: {listed}{more}", summary::count(self.failed, "set")));
        Ending::SomeSetsFailed
    }
}
