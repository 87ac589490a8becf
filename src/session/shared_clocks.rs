//! Inputs that are on one clock of one recording, and so move together.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::open_input::from_input;
use crate::align::{Estimate, keep_first_in_place};
use crate::error::shown;
use crate::input::collection::MAX_GAP_ON_ONE_CLOCK;
use crate::input::location::file_of_sound;
use crate::input::streams::Address;
use crate::input::{Input, MessageClock, kind};
use crate::{Error, ErrorKind, Result, Setting, Time};

/// One of a recording's clocks, as an input is on it.
struct RecordedClock {
    recording: PathBuf,
    name: String,
    /// False for the pictures and the sound of a video that has telemetry.
    is_of_a_stream: bool,
}

impl RecordedClock {
    fn of(input: &Input) -> Option<Self> {
        if input.pushed.is_some() || input.timestamps.is_some() {
            return None;
        }
        let of_name = |name: &Path| {
            let address = Address::if_readable(name)?;
            Some(Self {
                recording: address.recording.to_owned(),
                name: address.clock_name(),
                is_of_a_stream: address.stream.is_some(),
            })
        };
        of_name(&input.path).or_else(|| of_name(&file_of_sound(&input.path)?))
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.name == other.name
            && same_file::is_same_file(&self.recording, &other.recording).unwrap_or(false)
    }
}

/// For each clock that several inputs are on, their numbers.
pub(super) struct SharedClocks(Vec<Vec<usize>>);

impl SharedClocks {
    pub fn of(inputs: &[Input]) -> Self {
        let mut clocks: Vec<(RecordedClock, Vec<usize>)> = Vec::new();
        for (number, input) in inputs.iter().enumerate() {
            let Some(clock) = RecordedClock::of(input) else {
                continue;
            };
            match clocks.iter_mut().find(|(it, _)| it.is_same_as(&clock)) {
                Some((known, members)) => {
                    known.is_of_a_stream |= clock.is_of_a_stream;
                    members.push(number);
                }
                None => clocks.push((clock, vec![number])),
            }
        }
        clocks.retain(|(clock, members)| clock.is_of_a_stream && members.len() > 1);
        Self(clocks.into_iter().map(|(_, members)| members).collect())
    }

    /// For each input that shares its clock, the earliest of the `first_times` on that.
    pub fn starts(&self, inputs: &[Input], first_times: &[Time]) -> Result<Vec<Option<Time>>> {
        let mut starts = vec![None; inputs.len()];
        for members in &self.0 {
            let earliest = members.iter().min_by_key(|&&number| first_times[number]);
            let earliest = *earliest.expect("a shared clock has inputs");
            log::debug!("inputs {members:?} share a clock, and {earliest} begins first");
            for &number in members {
                if first_times[number] - first_times[earliest] > MAX_GAP_ON_ONE_CLOCK {
                    return Err(years_apart(&inputs[earliest], &inputs[number]));
                }
                starts[number] = Some(first_times[earliest]);
            }
        }
        Ok(starts)
    }

    /// Of these inputs only the first on each clock, unless that leaves nothing to compare.
    pub fn one_of_each(&self, numbers: Vec<usize>) -> Vec<usize> {
        let is_first = |number: &usize| {
            let members = self.0.iter().find(|members| members.contains(number));
            members.is_none_or(|it| numbers.iter().find(|n| it.contains(n)) == Some(number))
        };
        let firsts: Vec<usize> = numbers.iter().copied().filter(is_first).collect();
        if firsts.len() < 2 { numbers } else { firsts }
    }

    /// Gives the estimate of a clock's first `surveyed` input to those on it that were not.
    ///
    /// The estimates come counted from each input's own first frame. They leave counted as the
    /// timeline does, from the earliest first frame on the clock.
    pub fn carry(
        &self,
        estimates: &mut [Estimate],
        surveyed: &[usize],
        inputs: &[Input],
        interrupt: &Arc<AtomicBool>,
    ) -> Result<()> {
        let mut first_times = vec![Time::ZERO; inputs.len()];
        for &number in self.0.iter().flatten() {
            let first = first_time(&inputs[number], interrupt);
            first_times[number] = first.map_err(|error| from_input(error, number))?;
        }
        let starts = self.starts(inputs, &first_times)?;

        for &number in surveyed {
            if let Some(start) = starts[number] {
                let clock = estimates[number].clock;
                let lead = clock.place(first_times[number] - start) - clock.offset();
                estimates[number].clock = clock.delayed(-lead);
            }
        }
        for members in &self.0 {
            let Some(&leader) = members.iter().find(|it| surveyed.contains(it)) else {
                continue;
            };
            for &number in members.iter().filter(|it| !surveyed.contains(it)) {
                log::debug!("input {number} is on the clock of input {leader}, and moves with it");
                estimates[number] = estimates[leader];
            }
        }

        keep_first_in_place(estimates);
        Ok(())
    }

    pub fn has(&self, number: usize) -> bool {
        self.0.iter().any(|members| members.contains(&number))
    }
}

fn first_time(input: &Input, interrupt: &Arc<AtomicBool>) -> Result<Time> {
    // A video's sound begins with its pictures.
    let video = file_of_sound(&input.path).filter(|_| Address::if_readable(&input.path).is_none());
    let input = video.map_or_else(|| input.clone(), Input::new);
    Ok(kind::open_alone(&input, 1, interrupt)?
        .details
        .info
        .first_pts)
}

fn years_apart(early: &Input, late: &Input) -> Error {
    let mut cause = format!(
        "begins more than a year after {}, so they share no clock",
        shown(&early.path)
    );
    let are_log_times = [early, late].iter().all(|it| it.clock == MessageClock::Log);
    if are_log_times {
        cause += "; read them one at a time";
    }
    let error = Error::new(ErrorKind::Input, cause).with_path(&late.path);
    if are_log_times {
        return error;
    }
    error.with_cure("take the recorder's times with {}", &[Setting::Clock])
}
