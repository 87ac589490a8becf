//! Which inputs are compared when aligning by how they turn.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::open_input::from_input;
use super::shared_clocks::SharedClocks;
use crate::align;
use crate::error::shown;
use crate::input::kind::{self, Kind};
use crate::input::{Input, Source};
use crate::{Error, Result, Sampling, Setting};

/// The videos and the gyroscopes among some inputs, by their numbers.
#[derive(Default)]
pub(super) struct Turners {
    videos: Vec<usize>,
    gyroscopes: Vec<usize>,
    /// The first table in which no angular rates are found.
    other_table: Option<usize>,
}

impl Turners {
    pub fn among(
        inputs: &[Input],
        kinds: &[Box<dyn Kind>],
        interrupt: &Arc<AtomicBool>,
    ) -> Result<Self> {
        let mut turners = Self::default();
        for (number, (input, kind)) in inputs.iter().zip(kinds).enumerate() {
            let name = shown(&input.path);
            if kind.decodes() {
                turners.videos.push(number);
            } else if kind.source().is_some() || !can_be_read_twice(input) {
                log::info!("input {number} ({name}) is sound or can be read only once");
            } else if is_gyroscope(input, interrupt).map_err(|it| from_input(it, number))? {
                turners.gyroscopes.push(number);
            } else {
                log::info!("input {number} ({name}) has no angular rates, so it is not compared");
                turners.other_table.get_or_insert(number);
            }
        }
        Ok(turners)
    }

    /// Whether there is a gyroscope, and something to compare it with.
    pub fn suffice(&self) -> bool {
        !self.gyroscopes.is_empty() && self.gyroscopes.len() + self.videos.len() >= 2
    }

    /// The inputs to compare. Of a recording's streams that is a gyroscope, if it has one.
    pub fn to_compare(&self, inputs: &[Input], clocks: &SharedClocks) -> Result<Vec<usize>> {
        let mut numbers = clocks.one_of_each([self.gyroscopes.as_slice(), &self.videos].concat());
        numbers.sort_unstable();
        // Pictures alone are not what was meant, if a table of its own was given with them.
        let is_needed = |table| self.gyroscopes.is_empty() && !clocks.has(table);
        match self.other_table {
            Some(table) if numbers.len() < 2 || is_needed(table) => {
                let error = Error::usage("has no three columns that are named as angular rates");
                let error = error.with_path(&inputs[table].path).with_input(table);
                Err(error.with_cure("choose them with {}", &[Setting::Columns]))
            }
            _ if numbers.len() < 2 => Err(Error::usage(
                "finding offsets by gyro takes at least two videos or gyroscopes",
            )),
            _ => Ok(numbers),
        }
    }
}

/// An input as it is compared: by its own rows, and not by what sets would take of them.
pub(super) fn source_of(input: &Input, interrupt: &Arc<AtomicBool>) -> Source {
    Source::standing_for(&as_compared(input, interrupt), interrupt)
}

/// Columns that are chosen for the sets give way to the table's angular rates, if they are none.
fn as_compared(input: &Input, interrupt: &Arc<AtomicBool>) -> Input {
    let chosen = input.clone().sample(Sampling::Hold);
    if input.columns.is_none() || !can_be_read_twice(input) {
        return chosen;
    }
    let mut whole = chosen.clone();
    whole.columns = None;
    // An error is met again when the input is read.
    let shows_rates = |table: &Input| {
        let opened = kind::open_alone(table, 1, interrupt);
        opened.is_ok_and(|it| align::rate_columns(&it.details.info, false).is_some())
    };
    if shows_rates(&chosen) || !shows_rates(&whole) {
        return chosen;
    }
    log::debug!(
        "{}: its rates are not among the chosen columns",
        shown(&input.path)
    );
    whole
}

fn can_be_read_twice(input: &Input) -> bool {
    let path = &input.path;
    let is_pipe = path.as_os_str() == "-" || path.exists() && !path.is_file() && !path.is_dir();
    input.pushed.is_none() && !is_pipe
}

fn is_gyroscope(table: &Input, interrupt: &Arc<AtomicBool>) -> Result<bool> {
    let rows = as_compared(table, interrupt);
    let info = kind::open_alone(&rows, 1, interrupt)?.details.info;
    Ok(align::rate_columns(&info, rows.columns.is_some()).is_some())
}
