//! `syncview tensors`: aligned batches as `.npy` files.

use indicatif::HumanBytes;
use syncview::Result;
use syncview::output::SetArrays;

use crate::args::Tensors;
use crate::console::{self, Progress};
use crate::job::Assignment;
use crate::summary;

pub fn run(args: &Tensors) -> Result<()> {
    let assignment = Assignment::take_up(&args.job)?;
    assignment.announce();
    let job = assignment
        .job(args.output.as_deref(), &args.job, &args.timeline)
        .overwrite(args.overwrite);

    let backend = args.batching.backend;
    let session = assignment.session(&args.timeline, backend)?;
    let session = session.interrupt(console::interrupt());
    let cameras = args.batching.cameras()?;
    let steps = args.batching.steps()?;
    let options = |session: &_| args.batching.arrays(session, &cameras, steps);
    let opened = SetArrays::open_with(&job, session, options)?;
    let Some(mut arrays) = opened else {
        return Ok(());
    };

    summary::warn_of_interlacing(arrays.session());

    // Tables alone need no device.
    let has_video = arrays.session().inputs().any(|info| info.video.is_some());
    let device = if has_video {
        backend.open_for(&arrays.session().workload())?
    } else {
        None
    };
    if let Some(device) = &device {
        arrays.use_device(device)?;
    }
    if args.output.is_some() {
        announce_size(&arrays);
    }

    let progress = Progress::new(arrays.session());
    let report = arrays.run(|time| progress.reach(time))?;
    drop(progress);

    let done = match job.output() {
        Some(folder) => format!("wrote {}:", folder.display()),
        None => "discarded".to_owned(),
    };
    let sets = summary::count(report.sets, "set");
    let backend = summary::backend(device.as_ref());
    let table = summary::table(&report.session);
    console::say(format_args!("{done} {sets}, back end {backend}\n{table}"));
    summary::ended(report.is_complete)
}

/// Says how large the output will be, since that is easy to underestimate.
fn announce_size(arrays: &SetArrays) {
    let shapes: Vec<String> = arrays
        .row_shapes()
        .map(|(name, shape)| format!("{name} {shape:?}"))
        .collect();
    let shapes = shapes.join(", ");

    let bytes_per_set = arrays.bytes_per_set() + arrays.bytes_per_line();
    let line = match arrays.expected_sets() {
        Some(set_count) => {
            let total = HumanBytes(bytes_per_set.saturating_mul(set_count));
            let sets = summary::count(set_count, "set");
            format!("writing about {total} for {sets}, each with {shapes}")
        }
        None => format!("writing {} a set: {shapes}", HumanBytes(bytes_per_set)),
    };
    console::say(line);
}
