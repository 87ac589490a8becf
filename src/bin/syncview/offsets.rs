//! `syncview offsets`: how the inputs line up.

use std::path::Path;

use syncview::align::{ClipEstimate, Estimate, Method, Survey};
use syncview::output::{report, write_still};
use syncview::render::Backend;
use syncview::{Destination, ErrorKind, FileType, Result, Time};

use crate::args::{GivenOptions, Offsets, Timeline};
use crate::project::ProjectFile;
use crate::{console, names, usage};

/// A survey knows a clip's length only as its container states it, which can be out by this much.
const STATED_LENGTH_ERROR: Time = Time::from_millis(250);

pub fn run(args: &Offsets) -> Result<()> {
    // A survey takes long, so a bad name for the plot is refused before it.
    let destination = match &args.plot {
        Some(path) => Some(plot_destination(path, args)?),
        None => None,
    };

    let interrupt = console::interrupt();
    let mut timeline = args.timeline()?;
    let claim = |path: &Path| ProjectFile::claim(path, args.overwrite, &timeline);
    let project = args.saving.save.as_deref().map(claim).transpose()?;

    let builder = args.inputs.builder(args.inputs.list()?);
    let survey = builder.interrupt(interrupt).survey(args.by)?;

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

    // Where some inputs match nothing, the others are reported before that is.
    let answer = survey.rest.as_deref().unwrap_or(&survey);
    timeline.keep_answer_of(answer)?;
    warn_of_overlapping_clips(&answer.clips);
    let options = equivalent_options(&timeline);
    if args.json {
        let mut fields = report::offsets(answer)?;
        fields["options"] = options.into();
        console::print(format!("{fields}\n"))?;
    } else {
        console::print(format!("{}\n\n{options}\n", text_report(answer, args)?))?;
    }
    if let Some((project, path)) = project.zip(args.saving.save.as_ref()) {
        project.write(&timeline, None)?;
        console::say(format_args!("saved {}", path.display()));
    }
    survey.estimates.map(drop)
}

/// Such places are right, but every command that reads the camera will refuse them.
fn warn_of_overlapping_clips(clips: &[ClipEstimate]) {
    let mut placed = Vec::from_iter(clips.iter().filter_map(|clip| Some((clip.start?, clip))));
    placed.sort_by_key(|(start, clip)| (clip.input, *start));
    for (&(start, clip), &(next_start, next)) in placed.iter().zip(placed.iter().skip(1)) {
        let overlap = start + clip.duration - next_start;
        if next.input == clip.input && overlap > STATED_LENGTH_ERROR {
            log::warn!(
                "{} begins {:.3} s before {} ends, so they are not of one camera; give it as an \
                 input of its own",
                next.path.display(),
                overlap.as_secs_f64(),
                clip.path.display()
            );
        }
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
fn equivalent_options(timeline: &Timeline) -> String {
    let mut given = GivenOptions::of_timeline(timeline).0;
    given.retain(|option| ["offset", "drift", "place"].contains(&option.name));
    given.sort_by_key(|option| option.input);
    let mut options = Vec::new();
    for option in given {
        options.push(format!("--{}", option.name));
        options.extend(option.argument());
    }
    if options.is_empty() {
        return "--align start".to_owned();
    }
    options.join(" ")
}

fn text_report(survey: &Survey, args: &Offsets) -> Result<String> {
    let headings = ["input", "offset", "drift", "confidence", "against"];
    let mut rows = vec![headings.map(String::from).to_vec()];
    for (input, estimate) in survey.estimates.clone()?.iter().enumerate() {
        rows.push(estimate_row(input, &args.inputs.name_of(input), estimate));
        let clips = survey.clips.iter().filter(|clip| clip.input == input);
        rows.extend(clips.map(|clip| clip_row(clip, estimate)));
    }
    Ok(format!(
        "By {}{}:\n{}",
        survey.method,
        resolution_caveat(survey),
        console::table(&rows, &[0])
    ))
}

fn unplaced_row(name: String) -> Vec<String> {
    let mut row = vec![name, "unplaced".to_owned()];
    row.resize(5, String::new());
    row
}

fn clip_row(clip: &ClipEstimate, camera: &Estimate) -> Vec<String> {
    let file = clip.path.file_name().unwrap_or_default();
    let name = format!("   clip {}: {}", clip.clip, file.display());
    let Some(start) = clip.start else {
        return unplaced_row(name);
    };
    vec![
        name,
        format!("{:+.4} s", camera.clock.place(start).as_secs_f64()),
        String::new(),
        format!("{:.2}", clip.confidence),
        String::new(),
    ]
}

fn estimate_row(input: usize, name: &str, estimate: &Estimate) -> Vec<String> {
    let name = format!("{input}: {name}");
    if !estimate.is_placed {
        return unplaced_row(name);
    }
    // The input that stays where it is was matched with no other.
    let against = if estimate.against == input {
        String::new()
    } else {
        estimate.against.to_string()
    };
    vec![
        name,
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
