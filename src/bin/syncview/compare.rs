//! `syncview compare`: PSNR, SSIM and VMAF over aligned frames.

use std::path::Path;

use syncview::compare::{Comparison, InputScore, PairBy, PairScore, Statistic};
use syncview::metrics::Metric;
use syncview::output::report;
use syncview::{Composer, Destination, Result};

use crate::args::Compare;
use crate::console::{self, Progress};
use crate::{Ending, slips, summary};

/// The scores in the table, each with its heading and its decimals.
const COLUMNS: [(Metric, &str, usize); 5] = [
    (Metric::Vmaf, "VMAF", 3),
    (Metric::PsnrY, "PSNR Y", 3),
    (Metric::Psnr, "PSNR", 3),
    (Metric::SsimY, "SSIM Y", 5),
    (Metric::Ssim, "SSIM", 5),
];

/// The rows that follow an input's mean scores.
const STATISTICS: [(Statistic, &str); 4] = [
    (Statistic::HarmonicMean, "harmonic mean"),
    (Statistic::P5, "5th percentile"),
    (Statistic::P1, "1st percentile"),
    (Statistic::Min, "minimum"),
];

pub fn run(args: &Compare) -> Result<Ending> {
    let mut comparison = open(args)?;
    let progress = Progress::new(comparison.session());
    let scores = comparison.run(|time, _| {
        progress.reach(time);
        Ok(())
    })?;
    drop(progress);

    let session = comparison.session();
    // The table counts the timeline's sets, which the other pairings do not make.
    if args.by == PairBy::Time {
        console::say(summary::table(session));
    }
    let composer = Composer::new(session);
    let names = composer.names();
    slips::warn(&scores, names, args.by);
    if !args.fail_under.is_empty() {
        warn_of_unmeasured_sets(&scores, names);
    }
    let report = if args.json {
        report::scores(session, &scores).to_string()
    } else {
        text_report(&scores, names)
    };

    // Standard output holds one thing only, so the report gives way to the CSV rows.
    if args.csv.as_deref() == Some(Path::new("-")) {
        console::say(report);
    } else {
        console::print(format!("{report}\n"))?;
    }

    let mut ending = Ending::Done;
    for score in &scores {
        for shortfall in &score.shortfalls {
            console::say(format_args!("{}: {shortfall}", names[score.input]));
            ending = Ending::FoundFaults;
        }
    }
    Ok(ending)
}

/// An encode that was cut short can meet every limit, and a pipeline does not read the report.
fn warn_of_unmeasured_sets(scores: &[InputScore], names: &[String]) {
    for score in scores.iter().filter(|score| score.left_out > 0) {
        let name = &names[score.input];
        let sets = summary::count(score.left_out, "set");
        log::warn!(
            "{name} has no pair in {sets}, which --fail-under does not judge; check that it is as \
             long as the reference"
        );
    }
}

fn open(args: &Compare) -> Result<Comparison> {
    let inputs = args.timeline.builder()?.interrupt(console::interrupt());
    let mut builder = Comparison::builder(inputs).by(args.by);
    let destination = |path| Destination::new(path, args.overwrite, args.timeline.inputs.files());
    if let Some(path) = &args.csv {
        builder = builder.csv(destination(path)?);
    }
    if let Some(path) = &args.plot {
        builder = builder.plot(destination(path)?);
    }
    if let Some(model) = &args.vmaf {
        builder = builder.vmaf(model.clone());
    }
    for &threshold in &args.fail_under {
        builder = builder.fail_under(threshold);
    }
    builder.open()
}

/// A table with a row for each input, and then a paragraph on each.
fn text_report(scores: &[InputScore], names: &[String]) -> String {
    let is_measured = |metric| scores[0].total.get(metric).is_some();
    let columns = COLUMNS.iter().filter(|column| is_measured(column.0));
    let headings: Vec<String> = columns.map(|column| column.1.to_owned()).collect();

    let against = format!("against {}", names[0]);
    let first_headings = [&against, "frames", "MB", "kbit/s"].map(String::from);
    let mut rows = vec![[&first_headings[..], &headings].concat()];
    let mut paragraphs = String::new();
    for score in scores {
        let name = format!("{}: {}", score.input, names[score.input]);
        let statistics = statistics_table(score, &name, &headings);
        paragraphs += &format!("\n\n{statistics}\n  {}", notes(score).join("\n  "));

        let megabytes = score
            .bytes
            .map(|bytes| format!("{:.3}", bytes as f64 / 1e6));
        let kilobits = score.bitrate.map(|bitrate| format!("{:.1}", bitrate / 1e3));
        let mut row = vec![name, score.total.frames().to_string()];
        row.extend([megabytes, kilobits].map(|cell| cell.unwrap_or_else(|| "-".to_owned())));
        row.extend(score_cells(|metric| score.total.get(metric)));
        rows.push(row);
    }
    console::table(&rows, &[0]) + &paragraphs
}

fn statistics_table(score: &InputScore, name: &str, headings: &[String]) -> String {
    let mut rows = vec![[&[name.to_owned()], headings].concat()];
    for (statistic, label) in STATISTICS {
        let mut row = vec![format!("  {label}")];
        row.extend(score_cells(|metric| score.statistic(metric, statistic)));
        rows.push(row);
    }
    console::table(&rows, &[0])
}

/// A cell for each score that has a value.
fn score_cells(value_of: impl Fn(Metric) -> Option<f64>) -> Vec<String> {
    let cell = |(metric, _, decimals)| Some(format!("{:.decimals$}", value_of(metric)?));
    COLUMNS.into_iter().filter_map(cell).collect()
}

fn notes(score: &InputScore) -> Vec<String> {
    let mut notes = Vec::new();
    if score.worst.is_empty() {
        notes.push("identical".to_owned());
    } else {
        let worst: Vec<String> = score.worst.iter().map(pair_text).collect();
        notes.push(format!("worst: {}", worst.join(", ")));
    }

    notes.extend(slips::notes(&score.slips));
    notes.extend(score.conversions.iter().cloned());
    if score.left_out > 0 {
        let sets = summary::count(score.left_out, "set");
        notes.push(format!("{sets} left out, where only one of the two runs"));
    }
    notes
}

fn pair_text(pair: &PairScore) -> String {
    let psnr = pair.score.psnr();
    format!("frame {} at {} ({psnr:.2} dB)", pair.frame, pair.time)
}
