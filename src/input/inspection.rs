//! How readers tell a check what they would otherwise refuse, repair or only warn of.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::streams;
use crate::choice::named_choices;
use crate::{Error, Rate, Result, Time};

/// Faults beyond this many are dropped until those before them have been taken.
const MAX_WAITING_FAULTS: usize = 10_000;

/// What is wrong with a recording.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// Frames, rows or sound are missing.
    Gap,
    /// A frame or row has the stamp of the one before.
    RepeatedStamp,
    /// A frame or row has an earlier stamp than the one before.
    Backwards,
    /// The stamps show another rate than the stated one.
    Rate,
    /// The picture stands still while its stamps go on.
    Frozen,
    /// Some or all of it cannot be read.
    Damage,
    /// There are more or fewer frames or rows than something else says.
    Count,
    /// It begins well after the other streams on its clock.
    LateStart,
    /// It ends well before them.
    EarlyEnd,
}

named_choices!(FindingKind, "kind of finding", {
    "gap" => FindingKind::Gap,
    "repeated_stamp" => FindingKind::RepeatedStamp,
    "backwards" => FindingKind::Backwards,
    "rate" => FindingKind::Rate,
    "frozen" => FindingKind::Frozen,
    "damage" => FindingKind::Damage,
    "count" => FindingKind::Count,
    "late_start" => FindingKind::LateStart,
    "early_end" => FindingKind::EarlyEnd,
});

/// Something wrong with one input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Fault {
    pub kind: FindingKind,
    /// On the input's own clock. `None` stands for wherever reading has come to.
    pub pts: Option<Time>,
    pub message: String,
}

/// What readers have said since they were last asked.
#[derive(Debug, Default)]
pub(crate) struct Remarks {
    pub faults: Vec<Fault>,
    pub stated_rate: Option<Rate>,
    /// How much later the latest frame is than it was stamped, if its reader has moved it.
    pub delay: Time,
}

/// Where one input's readers leave their remarks. It is off, and drops them, except in a check.
///
/// While it is on, an input is read once from its start to its end. So rows can be given in the
/// order and with the times that they were stored with, even if those run backwards.
#[derive(Debug, Clone, Default)]
pub(crate) struct Inspection(Option<Arc<Mutex<Remarks>>>);

impl Inspection {
    pub fn on() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Remarks) -> T) -> Option<T> {
        let remarks = self.0.as_ref()?.lock();
        Some(change(&mut remarks.unwrap_or_else(PoisonError::into_inner)))
    }

    pub fn report(&self, kind: FindingKind, pts: Option<Time>, message: impl ToString) {
        self.edit(|remarks| {
            if remarks.faults.len() < MAX_WAITING_FAULTS {
                let message = message.to_string();
                remarks.faults.push(Fault { kind, pts, message });
            }
        });
    }

    /// Reports an error as a fault, which says what kind of fault it is.
    pub fn report_error(&self, kind: FindingKind, pts: Option<Time>, error: &Error) {
        self.report(kind, pts, cause_of(error));
    }

    /// For damage that can be read past. In a check it is reported, and otherwise it is an error.
    pub fn tolerate(&self, error: Error, pts: Option<Time>) -> Result<()> {
        if !self.is_on() {
            return Err(error);
        }
        self.report_error(FindingKind::Damage, pts, &error);
        Ok(())
    }

    /// Reports that the clock jumps by `step` at `pts`, where the reader hides that.
    pub fn report_jump(&self, pts: Time, step: Time) {
        let seconds = step.abs().as_secs_f64();
        let (kind, way) = if step < Time::ZERO {
            (FindingKind::Backwards, "back")
        } else {
            (FindingKind::Gap, "ahead")
        };
        let message = format_args!("its clock jumps {way} by {seconds:.3} s");
        self.report(kind, Some(pts), message);
    }

    /// Notes the rate that the input says it has.
    pub fn state_rate(&self, rate: Option<Rate>) {
        self.edit(|remarks| remarks.stated_rate = rate);
    }

    /// See [`Remarks::delay`].
    pub fn note_delay(&self, delay: Time) {
        self.edit(|remarks| remarks.delay = delay);
    }

    pub fn take(&self) -> Remarks {
        self.edit(std::mem::take).unwrap_or_default()
    }
}

/// An error's message, after the name of the file and the line that it is about. That may be only
/// one of an input's files.
pub(crate) fn cause_of(error: &Error) -> String {
    let cause = error.without_subject();
    let file = error.path().filter(|path| streams::split(path).is_none());
    let Some(name) = file.and_then(Path::file_name) else {
        return cause;
    };
    match error.line() {
        Some(line) => format!("{}:{line}: {cause}", name.display()),
        None => format!("{}: {cause}", name.display()),
    }
}
