//! The closing summary: what became of each input.

use syncview::cuda::Device;
use syncview::{Composer, Error, ErrorKind, Link, Result, Session};

use crate::job::Record;
use crate::{Ending, console};

pub fn sets(session: &Session) -> u64 {
    let tally = session.tally(0);
    tally.fresh + tally.held + tally.ended + tally.missing
}

pub fn no_sets() -> Error {
    let advice = "check --start, --duration, --offset, --span and --complete";
    Error::new(
        ErrorKind::Input,
        format!("the inputs have no frames in that stretch of time; {advice}"),
    )
}

/// Lists the sets that failed, if any did.
pub fn failures(record: &Record) -> Ending {
    const LISTED: usize = 50;
    if record.failed.is_empty() {
        return Ending::Done;
    }
    let stretch = |&(first, last): &(u64, u64)| {
        if first == last {
            first.to_string()
        } else {
            format!("{first}-{last}")
        }
    };
    let listed = record
        .failed
        .iter()
        .take(LISTED)
        .map(stretch)
        .collect::<Vec<_>>()
        .join(", ");
    let more = if record.failed.len() > LISTED {
        " and more"
    } else {
        ""
    };
    console::say(format_args!(
        "syncview: {} failed: {listed}{more}",
        count(record.failures(), "set")
    ));
    Ending::SomeSetsFailed
}

/// What a command returns once its output is complete.
pub fn ended(whole: bool) -> Result<()> {
    if whole {
        Ok(())
    } else {
        Err(Error::new(
            ErrorKind::Interrupted,
            "interrupted; the output ends here",
        ))
    }
}

/// What made the batches.
pub fn backend(device: Option<&Device>) -> String {
    device.map_or("cpu".to_owned(), |device| format!("cuda, on {device}"))
}

pub fn count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What places a live input's frames, and how far its own clock is off if that is much.
fn clock(link: &Link) -> String {
    let off = (link.pace - 1.0).abs() > 0.02;
    if off {
        format!("{} (its own runs at {:.2})", link.clock, link.pace.recip())
    } else {
        link.clock.to_string()
    }
}

pub fn table(session: &Session) -> String {
    let damaged = (0..session.inputs().len()).any(|input| session.damaged_stretches(input) > 0);
    let columns = [
        "input",
        "fresh",
        "held",
        "ended",
        "skipped",
        "missing",
        "worst skew",
    ];
    let of_links = ["clock", "dropouts"]
        .into_iter()
        .filter(|_| session.is_live());
    let mut rows = vec![
        columns
            .into_iter()
            .chain(damaged.then_some("damaged stretches"))
            .chain(of_links)
            .map(String::from)
            .collect(),
    ];
    for (input, name) in Composer::new(session).names().iter().enumerate() {
        let tally = session.tally(input);
        let mut row = vec![format!("{input}: {name}")];
        row.extend(
            [
                tally.fresh,
                tally.held,
                tally.ended,
                tally.skipped,
                tally.missing,
            ]
            .map(|count| count.to_string()),
        );
        row.push(format!(
            "{:.3} ms",
            (tally.worst_skew.as_nanos() / 1000) as f64 / 1e3
        ));
        row.extend(damaged.then(|| session.damaged_stretches(input).to_string()));
        if session.is_live() {
            row.extend(session.link(input).map_or_else(Default::default, |link| {
                [clock(&link), link.dropouts.to_string()]
            }));
        }
        rows.push(row);
    }
    let lost = (session.lost() > 0).then(|| {
        format!(
            "\n{} lost, for not being taken in time",
            count(session.lost(), "set")
        )
    });
    console::table(&rows, &[0]) + &lost.unwrap_or_default()
}
