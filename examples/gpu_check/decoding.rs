//! Many inputs from NVDEC into a batch and into a grid, beside decoding alone.

use std::path::Path;
use std::time::{Duration, Instant};

use syncview::cuda::DeviceBatcher;
use syncview::layout::{Layout, View};
use syncview::output::Exporter;
use syncview::render::Backend;
use syncview::{FrameSet, Input, Session};

use crate::options::Options;
use crate::report::{self, Row, Verdict, with_inputs};
use crate::timing::{FULL_HD, batch_options, median};
use crate::{Result, machine};

/// How much longer than decoding alone a job may take.
const TARGET_EXCESS: f64 = 0.1;
const RUNS: usize = 3;
/// A slow card does not go through the whole clip.
const MAX_RUN_TIME: Duration = Duration::from_secs(5);
/// With fewer, there is no time between sets to measure.
const MIN_SETS: usize = 2;

fn open(clip: &Path, options: &Options) -> Result<Session> {
    let mut builder = Session::builder()
        .device(options.device)
        .device_frames(true);
    for _ in 0..options.most_inputs() {
        builder = builder.input(Input::new(clip).hwaccel("cuda".parse()?));
    }
    Ok(builder.open()?)
}

/// The time from one set to the next, in milliseconds.
///
/// The first fifth of the sets is left out: in it decoders start, shaders are compiled, and queues
/// fill. After that as much work is under way at the start as at the end.
fn steady_millis(
    session: &mut Session,
    mut work: impl FnMut(&FrameSet) -> syncview::Result<()>,
) -> Result<f64> {
    let mut times = Vec::new();
    for set in session {
        work(&set?)?;
        times.push(Instant::now());
        if times.len() >= MIN_SETS && times[0].elapsed() > MAX_RUN_TIME {
            break;
        }
    }
    let [first, later @ .., last] = &times[times.len() / 5..] else {
        return Err(format!("the clip has fewer than {MIN_SETS} frames").into());
    };
    Ok((*last - *first).as_secs_f64() * 1e3 / (later.len() + 1) as f64)
}

fn decoding_alone(session: &mut Session, _: &Options) -> Result<f64> {
    steady_millis(session, |_| Ok(()))
}

fn into_batch(session: &mut Session, options: &Options) -> Result<f64> {
    let device = machine::cuda(options)?;
    let mut batcher = DeviceBatcher::new(&device, batch_options())?;
    let mut batch = batcher.batch(options.most_inputs())?;
    let millis = steady_millis(session, |set| {
        batcher.fill(
            &mut batch,
            set.slots.iter().map(|slot| slot.value()?.video()),
        )
    })?;
    device.synchronize()?;
    Ok(millis)
}

fn into_grid(session: &mut Session, _: &Options) -> Result<f64> {
    let mut exporter = Exporter::builder()
        .view(View::new(Layout::Grid))
        .size(FULL_HD)
        .backend(Backend::Gpu)
        .discard(session)?;
    let millis = steady_millis(session, |set| exporter.draw(set))?;
    exporter.finish()?;
    Ok(millis)
}

pub fn many_inputs(options: &Options) -> Result<()> {
    machine::nvdec(options)?;
    let clip = &options.clips()?[0];
    let inputs = options.most_inputs();
    let time = |job: fn(&mut Session, &Options) -> Result<f64>| -> Result<f64> {
        let run = |_| job(&mut open(clip, options)?, options);
        Ok(median(options.turns(RUNS).map(run).collect::<Result<_>>()?))
    };

    let alone = time(decoding_alone)?;
    let name = clip.file_name().unwrap_or_default().display();
    let rate = inputs as f64 * 1e3 / alone;
    let details = format!("{alone:.3} ms a set of {name}, or {rate:.0} frames a second");
    Row::new(
        with_inputs("Decoding alone", inputs),
        Verdict::None,
        details,
    )
    .print();

    let judge = |millis: f64| {
        let excess = millis / alone - 1.0;
        let details = format!(
            "{millis:.3} ms a set, {:+.1}% on decoding alone (target {:+.0}%)",
            excess * 100.0,
            TARGET_EXCESS * 100.0
        );
        (Verdict::of_target(excess <= TARGET_EXCESS), details)
    };
    let batch = time(into_batch).map(judge);
    report::print_outcome(with_inputs("Decoding into a batch", inputs), batch);
    let grid = machine::vulkan(options)
        .and_then(|_| time(into_grid))
        .map(judge);
    report::print_outcome(with_inputs("Decoding into a grid", inputs), grid);
    Ok(())
}
