//! `syncview compare`: PSNR and SSIM over aligned frames.

use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use serde_json::{Value, json};
use syncview::metrics::{self, Score};
use syncview::sync::State;
use syncview::{Composer, Destination, Error, ErrorKind, FrameSet, Result, Time};

use crate::args::Compare;
use crate::console::{self, Progress};
use crate::{summary, usage};

/// How many of an input's worst frames are named.
const WORST: usize = 3;

#[derive(Clone, Copy)]
struct Pair {
    time: Time,
    /// The reference's frame number, then the input's.
    frames: [u64; 2],
    score: Score,
}

/// One input against the reference.
#[derive(Default)]
struct Report {
    total: Score,
    last: Option<[u64; 2]>,
    /// Lowest PSNR first. Identical pairs are not among them.
    worst: Vec<Pair>,
    conversions: BTreeSet<String>,
    /// Sets in which one of the two had not begun, had ended or was out of tolerance.
    left_out: u64,
}

impl Report {
    /// Measures the set's pair, unless there is none or it has been measured already.
    fn add(&mut self, set: &FrameSet, input: usize) -> Result<Option<Pair>> {
        let running = |input: usize| {
            let sample = set.slots[input]
                .sample
                .as_ref()
                .filter(|_| set.slots[input].state != State::Ended)?;
            Some((sample.index, sample.value.video()?))
        };
        let Some(((ours, reference), (theirs, other))) = running(0).zip(running(input)) else {
            self.left_out += 1;
            return Ok(None);
        };
        if self.last.replace([ours, theirs]) == Some([ours, theirs]) {
            return Ok(None);
        }
        let pair = Pair {
            time: set.time,
            frames: [ours, theirs],
            score: metrics::score(reference, other)?,
        };
        self.conversions
            .extend(metrics::conversions(reference.format(), other.format()));
        self.total += pair.score;
        if pair.score.psnr().is_finite() {
            self.worst.insert(
                self.worst
                    .partition_point(|worse| worse.score.psnr() <= pair.score.psnr()),
                pair,
            );
            self.worst.truncate(WORST);
        }
        Ok(Some(pair))
    }
}

fn figures(score: &Score) -> [String; 4] {
    let (psnr, ssim) = (
        |value: f64| format!("{value:.3}"),
        |value: f64| format!("{value:.5}"),
    );
    [
        psnr(score.psnr_y()),
        psnr(score.psnr()),
        ssim(score.ssim_y()),
        ssim(score.ssim()),
    ]
}

pub fn run(args: &Compare) -> Result<()> {
    let paths = &args.timeline.inputs.paths;
    if paths.len() < 2 {
        return Err(usage(
            "compare needs a reference and at least one more input",
        ));
    }
    let mut builder = args.timeline.builder()?.interrupt(console::interrupt());
    if !args.timeline.has_cadence() {
        // On steady inputs this gives the default sets. On others it also reaches frames that fall between those.
        builder = builder.lead_fastest();
    }
    let inputs = args.timeline.inputs.files();
    let csv = args
        .csv
        .as_ref()
        .map(|path| Destination::new(path, args.overwrite, inputs))
        .transpose()?;
    let mut session = builder.open()?;
    if let Some(table) = session.inputs().find(|input| input.video.is_none()) {
        return Err(usage(format!(
            "{} is not a video, and compare measures pictures; leave it out",
            table.path.display()
        )));
    }
    let mut rows = csv
        .as_ref()
        .map(Destination::writer)
        .transpose()?
        .map(BufWriter::new);
    let mut write = |row: &str| match rows.as_mut().zip(csv.as_ref()) {
        Some((rows, csv)) => writeln!(rows, "{row}")
            .and_then(|()| rows.flush())
            .map_err(|error| csv.failed(&error)),
        None => Ok(()),
    };
    write("set,time_ns,input,reference_frame,frame,psnr_y,psnr,ssim_y,ssim")?;

    let mut reports: Vec<_> = paths[1..].iter().map(|_| Report::default()).collect();
    let progress = Progress::new(&session);
    for set in &mut session {
        let set = set?;
        for (input, report) in (1..).zip(&mut reports) {
            if let Some(Pair {
                time,
                frames: [ours, theirs],
                score,
            }) = report.add(&set, input)?
            {
                write(&format!(
                    "{},{},{input},{ours},{theirs},{}",
                    set.number,
                    time.as_nanos(),
                    figures(&score).join(",")
                ))?;
            }
        }
        progress.reach(set.time);
    }
    drop((progress, rows));
    let names = Composer::new(&session).names().to_vec();
    if let Some(idle) = reports.iter().position(|report| report.total.frames() == 0) {
        let cause = format!(
            "{} and {} never run at the same time; check --offset and --start",
            names[0],
            names[idle + 1]
        );
        return Err(Error::new(ErrorKind::Input, cause));
    }
    csv.map(Destination::finish).transpose()?;

    console::say(summary::table(&session));
    let text = match args.json {
        true => {
            json!({ "inputs": reports.iter().zip(&paths[1..]).map(as_json).collect::<Vec<_>>() })
                .to_string()
        }
        false => as_text(&reports, &names),
    };
    if args
        .csv
        .as_ref()
        .is_some_and(|path| path.as_os_str() == "-")
    {
        console::say(text);
        return Ok(());
    }
    console::print(format!("{text}\n"))
}

/// An infinite PSNR, which JSON cannot hold, becomes null.
fn as_json((report, path): (&Report, &PathBuf)) -> Value {
    let worst = |&Pair {
                     time,
                     frames: [ours, theirs],
                     score,
                 }: &Pair| json!({ "time_ns": time.as_nanos(), "reference_frame": ours, "frame": theirs, "psnr": score.psnr(), "ssim": score.ssim() });
    let total = &report.total;
    json!({
        "frames": total.frames(),
        "psnr_y": total.psnr_y(),
        "psnr": total.psnr(),
        "ssim_y": total.ssim_y(),
        "ssim": total.ssim(),
        "identical": total.psnr().is_infinite(),
        "path": syncview::redact(&path.to_string_lossy()),
        "left_out": report.left_out,
        "conversions": report.conversions,
        "worst": report.worst.iter().map(worst).collect::<Vec<_>>(),
    })
}

fn as_text(reports: &[Report], names: &[String]) -> String {
    let heading = [
        &format!("against {}", names[0]),
        "frames",
        "PSNR Y",
        "PSNR",
        "SSIM Y",
        "SSIM",
    ];
    let (mut rows, mut notes) = (vec![heading.map(String::from).to_vec()], String::new());
    for (input, report) in (1..).zip(reports) {
        let name = format!("{input}: {}", names[input]);
        rows.push(
            [name.clone(), report.total.frames().to_string()]
                .into_iter()
                .chain(figures(&report.total))
                .collect(),
        );
        let worst = |pair: &Pair| {
            format!(
                "frame {} at {} ({:.2} dB)",
                pair.frames[1],
                pair.time,
                pair.score.psnr()
            )
        };
        let mut lines = vec![match report.worst.is_empty() {
            true => "identical".to_owned(),
            false => format!(
                "worst: {}",
                report
                    .worst
                    .iter()
                    .map(worst)
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
        }];
        lines.extend(report.conversions.iter().cloned());
        if report.left_out > 0 {
            lines.push(format!(
                "{} left out, where only one of the two runs",
                summary::count(report.left_out, "set")
            ));
        }
        notes += &format!("\n\n{name}\n  {}", lines.join("\n  "));
    }
    console::table(&rows, &[0]) + &notes
}
