//! `syncview compare`: PSNR and SSIM over aligned frames.

use std::path::Path;

use syncview::compare::{Comparison, InputScore, PairScore};
use syncview::output::report;
use syncview::{Composer, Destination, Result};

use crate::args::Compare;
use crate::console::{self, Progress};
use crate::summary;

pub fn run(args: &Compare) -> Result<()> {
    let mut comparison = open(args)?;
    let progress = Progress::new(comparison.session());
    let scores = comparison.run(|time, _| {
        progress.reach(time);
        Ok(())
    })?;
    drop(progress);

    let session = comparison.session();
    console::say(summary::table(session));
    let report = if args.json {
        report::scores(session, &scores).to_string()
    } else {
        text_report(&scores, Composer::new(session).names())
    };

    // Standard output holds one thing only, so the report gives way to the CSV rows.
    if args.csv.as_deref() == Some(Path::new("-")) {
        console::say(report);
        return Ok(());
    }
    console::print(format!("{report}\n"))
}

fn open(args: &Compare) -> Result<Comparison> {
    let inputs = args.timeline.builder()?.interrupt(console::interrupt());
    let mut builder = Comparison::builder(inputs);
    if let Some(path) = &args.csv {
        let destination = Destination::new(path, args.overwrite, args.timeline.inputs.files())?;
        builder = builder.csv(destination);
    }
    builder.open()
}

/// A table of every input's figures, and then a paragraph of notes on each.
fn text_report(scores: &[InputScore], names: &[String]) -> String {
    let against = format!("against {}", names[0]);
    let headings = [&against, "frames", "PSNR Y", "PSNR", "SSIM Y", "SSIM"];
    let mut rows = vec![headings.map(String::from).to_vec()];
    let mut paragraphs = String::new();

    for score in scores {
        let name = format!("{}: {}", score.input, names[score.input]);
        paragraphs += &format!("\n\n{name}\n  {}", notes(score).join("\n  "));
        let total = &score.total;
        rows.push(vec![
            name,
            total.frames().to_string(),
            format!("{:.3}", total.psnr_y()),
            format!("{:.3}", total.psnr()),
            format!("{:.5}", total.ssim_y()),
            format!("{:.5}", total.ssim()),
        ]);
    }
    console::table(&rows, &[0]) + &paragraphs
}

fn notes(score: &InputScore) -> Vec<String> {
    let mut notes = Vec::new();
    if score.worst.is_empty() {
        notes.push("identical".to_owned());
    } else {
        let worst: Vec<String> = score.worst.iter().map(pair_text).collect();
        notes.push(format!("worst: {}", worst.join(", ")));
    }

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
