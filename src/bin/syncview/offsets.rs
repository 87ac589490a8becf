//! `syncview offsets`: how the inputs line up.

use serde_json::json;
use syncview::align::{Estimate, Method, Survey};
use syncview::render::Backend;
use syncview::{Destination, FileType, Result, Session, SessionBuilder, Time};

use crate::args::{self, Offsets};
use crate::{console, usage};

fn plot(survey: &Survey, destination: Destination) -> Result<()> {
    let (scene, size) = survey.plot()?;
    crate::export::still(scene, size, Backend::Cpu, destination)
}

/// The options that give the same timeline as `--align`.
fn options(survey: &Survey) -> String {
    let mut options = Vec::new();
    for (input, clock) in survey.clocks().into_iter().flatten().enumerate() {
        options.extend(
            (clock.offset() != Time::ZERO)
                .then(|| format!("--offset {input}={}", args::exact(&clock.offset().into()))),
        );
        options.extend(
            (clock.drift_ppm() != 0.0).then(|| format!("--drift {input}={}", clock.drift_ppm())),
        );
    }
    if options.is_empty() {
        "--align start".to_owned()
    } else {
        options.join(" ")
    }
}

fn as_text(args: &Offsets, survey: &Survey, estimates: &[Estimate]) -> String {
    let mut rows = vec![
        ["input", "offset", "drift", "confidence", "against"]
            .map(String::from)
            .to_vec(),
    ];
    for (
        input,
        (
            Estimate {
                clock,
                confidence,
                against,
                ..
            },
            path,
        ),
    ) in estimates.iter().zip(&args.inputs.paths).enumerate()
    {
        rows.push(vec![
            format!("{input}: {}", syncview::redact(&path.to_string_lossy())),
            format!("{:+.4} s", clock.offset().as_secs_f64()),
            format!("{:+.1} ppm", clock.drift_ppm()),
            format!("{confidence:.2}"),
            if *against == input {
                String::new()
            } else {
                against.to_string()
            },
        ]);
    }
    let caveat = match (
        survey.method,
        survey.resolution.map(|step| step.as_secs_f64()),
    ) {
        (Method::Created, Some(step)) => {
            format!(", which is stated in steps of {step} s by clocks that may be further apart")
        }
        (_, Some(step)) => format!(", which is stated in steps of {step:.4} s"),
        (_, None) => String::new(),
    };
    format!(
        "By {}{caveat}:\n{}\n\n{}\n",
        survey.method,
        console::table(&rows, &[0]),
        options(survey)
    )
}

pub fn run(args: &Offsets) -> Result<()> {
    let claim = |path: &std::path::PathBuf| match FileType::of(path) {
        Ok(FileType::Png) => Destination::new(path, args.overwrite, args.inputs.files()),
        _ => Err(usage(format!(
            "{}: the plot's name must end in .png",
            path.display()
        ))),
    };
    let destination = args.plot.as_ref().map(claim).transpose()?;
    let builder = args
        .inputs
        .list()?
        .into_iter()
        .fold(Session::builder(), SessionBuilder::input);
    let survey = builder.interrupt(console::interrupt()).survey(args.by)?;
    if let Some(Err(error)) = destination.map(|destination| plot(&survey, destination)) {
        match error.kind() {
            syncview::ErrorKind::Usage => log::warn!("{error}"),
            _ => return Err(error),
        }
    }
    let estimates = survey.estimates.clone()?;
    if !args.json {
        return console::print(as_text(args, &survey, &estimates));
    }
    let input = |Estimate {
                     clock,
                     confidence,
                     against,
                     ..
                 }: &Estimate| {
        let confidence = (confidence * 1e3).round() / 1e3;
        json!({ "offset_ns": clock.offset().as_nanos(), "drift_ppm": clock.drift_ppm(), "confidence": confidence, "against": against })
    };
    let report = json!({
        "inputs": estimates.iter().map(input).collect::<Vec<_>>(),
        "method": survey.method.to_string(),
        "resolution_ns": survey.resolution.map(Time::as_nanos),
        "options": options(&survey),
    });
    console::print(format!("{report}\n"))
}
