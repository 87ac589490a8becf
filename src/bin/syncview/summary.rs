//! The closing summary: how a run has ended, and what became of each input.

use syncview::cuda::Device;
use syncview::output::JobReport;
use syncview::{Composer, Error, ErrorKind, Link, Result, Session};

use crate::{Ending, console};

/// How many stretches of failed sets are listed.
const MAX_LISTED_STRETCHES: usize = 50;
/// A live input's own clock is mentioned if its pace is off by more than this fraction.
const NOTABLE_PACE_ERROR: f64 = 0.02;

/// Warns of each input whose pictures will show combs wherever something moves.
pub fn warn_of_interlacing(session: &Session) {
    for (number, info) in session.inputs().enumerate() {
        if info.video.as_ref().is_some_and(|video| video.interlaced) {
            log::warn!(
                "{} is interlaced, so what moves is combed; --deinterlace {number} mends that",
                info.path.display()
            );
        }
    }
}

/// Warns of each input whose depths are floats, since no picture holds those.
pub fn warn_of_float_depth(session: &Session) {
    for (number, info) in session.inputs().enumerate() {
        let pixels = info.video.as_ref().map(|video| video.format.pixels);
        if pixels.is_some_and(|pixels| pixels.is_float_depth()) {
            log::warn!(
                "{} is depth in floats, whose values are lost in a picture; syncview tensors \
                 keeps them with --channels {number}=depth",
                info.path.display()
            );
        }
    }
}

/// Lists the sets that failed, if any did.
pub fn list_failures(report: &JobReport) -> Ending {
    if report.failed.is_empty() {
        return Ending::Done;
    }

    let mut stretches = Vec::new();
    for stretch in report.failed.iter().take(MAX_LISTED_STRETCHES) {
        if stretch.start() == stretch.end() {
            stretches.push(stretch.start().to_string());
        } else {
            stretches.push(format!("{}-{}", stretch.start(), stretch.end()));
        }
    }
    let mut listed = stretches.join(", ");
    if report.failed.len() > MAX_LISTED_STRETCHES {
        listed.push_str(" and more");
    }

    let sets = count(report.failure_count(), "set");
    console::say(format_args!("syncview: {sets} failed: {listed}"));
    Ending::SomeSetsFailed
}

/// What a command returns once its output is in place.
pub fn ended(is_complete: bool) -> Result<()> {
    if is_complete {
        return Ok(());
    }
    let message = "interrupted; the output ends here";
    Err(Error::new(ErrorKind::Interrupted, message))
}

/// What made the batches.
pub fn backend(device: Option<&Device>) -> String {
    match device {
        Some(device) => format!("cuda, on {device}"),
        None => "cpu".to_owned(),
    }
}

/// A number with its noun, as in `1 set` and `2 sets`.
pub fn count(count: u64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// A table with a row for each input.
pub fn table(session: &Session) -> String {
    let mut inputs = 0..session.inputs().len();
    let has_damage =
        inputs.any(|input| session.damaged_stretches(input) + session.lost_frames(input) > 0);

    let mut headings = vec![
        "input",
        "fresh",
        "held",
        "ended",
        "skipped",
        "missing",
        "worst skew",
    ];
    if has_damage {
        headings.extend(["lost frames", "damaged stretches"]);
    }
    if session.is_live() {
        headings.extend(["clock", "dropouts"]);
    }
    let mut rows = vec![headings.into_iter().map(String::from).collect()];

    for (input, name) in Composer::new(session).names().iter().enumerate() {
        let mut row = vec![format!("{input}: {name}")];
        row.extend(tally_cells(session, input));
        if has_damage {
            row.push(session.lost_frames(input).to_string());
            row.push(session.damaged_stretches(input).to_string());
        }
        if let Some(link) = session.link(input) {
            row.extend([clock_cell(&link), link.dropouts.to_string()]);
        } else if session.is_live() {
            // A file beside live inputs has nothing in their columns.
            row.extend([String::new(), String::new()]);
        }
        rows.push(row);
    }

    let table = console::table(&rows, &[0]);
    match session.lost() {
        0 => table,
        lost => {
            let sets = count(lost, "set");
            format!("{table}\n{sets} lost, for not being taken in time")
        }
    }
}

fn tally_cells(session: &Session, input: usize) -> [String; 6] {
    let tally = session.tally(input);
    if session.inputs().nth(input).is_some_and(|it| it.is_sound()) {
        // Sound has no frames to hold or to skip, and no skew.
        let runs = tally.fresh + tally.held;
        let [runs, ended, missing] = [runs, tally.ended, tally.missing].map(|it| it.to_string());
        return [runs, "-".into(), ended, "-".into(), missing, "-".into()];
    }
    let worst_skew_us = tally.worst_skew.as_nanos() / 1000;
    [
        tally.fresh.to_string(),
        tally.held.to_string(),
        tally.ended.to_string(),
        tally.skipped.to_string(),
        tally.missing.to_string(),
        format!("{:.3} ms", worst_skew_us as f64 / 1e3),
    ]
}

/// What places a live input's frames, and how far its own clock is off if that is much.
fn clock_cell(link: &Link) -> String {
    if (link.pace - 1.0).abs() > NOTABLE_PACE_ERROR {
        format!("{} (its own runs at {:.2})", link.clock, link.pace.recip())
    } else {
        link.clock.to_string()
    }
}
