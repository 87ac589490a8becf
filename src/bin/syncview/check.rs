//! `syncview check`: whether recordings are fit to use.

use syncview::Result;
use syncview::check::{Check, Report};
use syncview::output::report;

use crate::{Ending, args, console, summary};

/// The text lists this many findings at most.
const MAX_LISTED: usize = 60;

pub fn run(args: &args::Check) -> Result<Ending> {
    let check = Check::new()
        .align(args.align)
        .interrupt(console::interrupt());
    let inputs = args.inputs.list()?;
    let report = inputs.into_iter().fold(check, Check::input).run()?;

    if args.json {
        console::print(format!("{}\n", report::findings(&report)))?;
    } else {
        console::print(text(&report))?;
    }
    Ok(match report.findings.len() {
        0 => Ending::Done,
        _ => Ending::FoundFaults,
    })
}

/// A paragraph for each input that has findings, and then the verdict.
fn text(report: &Report) -> String {
    let inputs = summary::count(report.inputs.len() as u64, "input");
    if report.findings.is_empty() {
        return format!("no faults in {inputs}\n");
    }

    let listed = &report.findings[..report.findings.len().min(MAX_LISTED)];
    let mut text = String::new();
    for findings in listed.chunk_by(|one, next| one.input == next.input) {
        let input = findings[0].input;
        text += &format!("{input}: {}\n", report.inputs[input].path.display());
        let rows = findings.iter().map(|finding| {
            let time = format!("  {}", finding.time);
            vec![time, finding.kind.to_string(), finding.message.clone()]
        });
        text += &console::table(&rows.collect::<Vec<_>>(), &[1, 2]);
        text += "\n\n";
    }

    let total = report.findings.len() as u64 + report.left_out;
    text += &format!("{} in {inputs}", summary::count(total, "finding"));
    if report.findings.len() > MAX_LISTED {
        text += &format!("; these are the first {MAX_LISTED}, and --json lists more");
    }
    text + "\n"
}
