//! `syncview offsets`: how the inputs line up.

use std::path::Path;

use syncview::align::{Estimate, Method, Survey};
use syncview::output::{report, write_still};
use syncview::render::Backend;
use syncview::{Destination, ErrorKind, FileType, Result, Time};

use crate::args::{self, Offsets};
use crate::{console, names, usage};

pub fn run(args: &Offsets) -> Result<()> {
    // A survey takes long, so a bad name for the plot is refused before it.
    let destination = match &args.plot {
        Some(path) => Some(plot_destination(path, args)?),
        None => None,
    };

    let builder = args.inputs.builder(args.inputs.list()?);
    let survey = builder.interrupt(console::interrupt()).survey(args.by)?;

    // The plot is written even if there is no answer, since it shows why.
    if let Some(destination) = destination {
        match write_plot(&survey, destination) {
            // The answer is worth having even from a method that has nothing to plot.
            Err(error) if error.kind() == ErrorKind::Usage => {
                log::warn!("{}", names::worded(&error));
            }
            written => written?,
        }
    }

    let estimates = survey.estimates.clone()?;
    if args.json {
        let mut fields = report::offsets(&survey)?;
        fields["options"] = equivalent_options(&survey).into();
        console::print(format!("{fields}\n"))
    } else {
        console::print(text_report(&survey, &estimates, args))
    }
}

fn plot_destination(path: &Path, args: &Offsets) -> Result<Destination> {
    if FileType::of(path) != Ok(FileType::Png) {
        return Err(usage("the plot's name must end in .png").with_path(path));
    }
    Destination::new(path, args.overwrite, args.inputs.files())
}

fn write_plot(survey: &Survey, destination: Destination) -> Result<()> {
    let (scene, size) = survey.plot()?;
    write_still(scene, size, Backend::Cpu, destination)
}

/// The options that give the same timeline as `--align`.
fn equivalent_options(survey: &Survey) -> String {
    let mut options = Vec::new();
    for (input, clock) in survey.clocks().unwrap_or_default().iter().enumerate() {
        if clock.offset() != Time::ZERO {
            let offset = args::exact(&clock.offset().into());
            options.push(format!("--offset {input}={offset}"));
        }
        if clock.drift_ppm() != 0.0 {
            options.push(format!("--drift {input}={}", clock.drift_ppm()));
        }
    }
    if options.is_empty() {
        return "--align start".to_owned();
    }
    options.join(" ")
}

fn text_report(survey: &Survey, estimates: &[Estimate], args: &Offsets) -> String {
    let headings = ["input", "offset", "drift", "confidence", "against"];
    let mut rows = vec![headings.map(String::from).to_vec()];
    for (input, estimate) in estimates.iter().enumerate() {
        rows.push(estimate_row(input, &args.inputs.paths[input], estimate));
    }
    format!(
        "By {}{}:\n{}\n\n{}\n",
        survey.method,
        resolution_caveat(survey),
        console::table(&rows, &[0]),
        equivalent_options(survey)
    )
}

fn estimate_row(input: usize, path: &Path, estimate: &Estimate) -> Vec<String> {
    // The input that stays where it is was matched with no other.
    let against = if estimate.against == input {
        String::new()
    } else {
        estimate.against.to_string()
    };
    vec![
        format!("{input}: {}", syncview::redact(&path.to_string_lossy())),
        format!("{:+.4} s", estimate.clock.offset().as_secs_f64()),
        format!("{:+.1} ppm", estimate.clock.drift_ppm()),
        format!("{:.2}", estimate.confidence),
        against,
    ]
}

/// How coarse the answer is, for a method that reads the times which files state.
fn resolution_caveat(survey: &Survey) -> String {
    let Some(resolution) = survey.resolution else {
        return String::new();
    };
    let seconds = resolution.as_secs_f64();
    if survey.method == Method::Created {
        format!(", which is stated in steps of {seconds} s by clocks that may be further apart")
    } else {
        format!(", which is stated in steps of {seconds:.4} s")
    }
}
