//! `syncview tensors`: aligned batches as `.npy` files.

use std::borrow::Cow;
use std::path::Path;

use indicatif::HumanBytes;
use syncview::batch::{Batch, BatchOptions, Batcher};
use syncview::cuda::DeviceBatcher;
use syncview::sync::Cadence;
use syncview::{Error, ErrorKind, FrameSet, Result, Session, Time};

use crate::args::Tensors;
use crate::console::{self, Progress};
use crate::job::{self, Job, Stage, Store, Stream};
use crate::{sets, summary};

/// An array to write: its name, NumPy's type, and the shape of one set's part.
struct Plan {
    name: String,
    kind: (char, usize),
    shape: Vec<usize>,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    Video,
    Table(usize),
    Present,
    Time,
}

impl Plan {
    fn all(session: &Session, options: &BatchOptions, cameras: usize) -> Vec<Self> {
        let plan = |name: &str, kind, shape, content| Self {
            name: format!("{name}.npy"),
            kind,
            shape,
            content,
        };
        let kind = crate::npy::kind(options.data_type.into());
        let video = (cameras > 0).then(|| {
            plan(
                "video",
                kind,
                options.shape(cameras).to_vec(),
                Content::Video,
            )
        });
        let tables = session.inputs().enumerate().filter_map(|(input, info)| {
            let kind = (
                'f',
                if info.table.as_ref()?.single_precision {
                    4
                } else {
                    8
                },
            );
            Some(plan(
                &format!("input{input}"),
                kind,
                session.tensor_shape(input)?,
                Content::Table(input),
            ))
        });
        let rest = [
            plan(
                "present",
                ('b', 1),
                vec![session.inputs().len()],
                Content::Present,
            ),
            plan("time_ns", ('i', 8), vec![], Content::Time),
        ];
        video.into_iter().chain(tables).chain(rest).collect()
    }

    fn bytes(&self) -> usize {
        self.kind.1 * self.shape.iter().product::<usize>()
    }

    /// One set's part.
    fn row<'a>(&self, set: &'a FrameSet, batch: &'a Batch) -> Cow<'a, [u8]> {
        match self.content {
            Content::Video => batch.bytes().into(),
            Content::Time => set.time.as_nanos().to_ne_bytes().to_vec().into(),
            Content::Present => set
                .slots
                .iter()
                .map(|slot| u8::from(slot.sample.is_some()))
                .collect(),
            Content::Table(input) => {
                match set.slots[input].value().and_then(|frame| frame.tensor()) {
                    None => vec![0; self.bytes()].into(),
                    Some(tensor) if self.kind.1 == 8 => {
                        Cow::Borrowed(bytemuck::cast_slice(tensor.values()))
                    }
                    Some(tensor) => tensor
                        .values()
                        .iter()
                        .flat_map(|&value| (value as f32).to_ne_bytes())
                        .collect(),
                }
            }
        }
    }
}

/// About how many sets there will be, or a few more; unknown if an input is a pipe.
fn expected_sets(session: &Session) -> Result<Option<u64>> {
    let Some((start, end)) = session.span()? else {
        return Ok(None);
    };
    let within =
        |input: usize| {
            let Some(extent) = session
                .index(input)
                .map(|index| index.extent())
                .transpose()?
            else {
                return Ok(0);
            };
            let shared = (extent.end.min(end) - extent.start.max(start)).max(Time::ZERO);
            Ok((extent.frames as f64 * shared.as_secs_f64()
                / (extent.end - extent.start).as_secs_f64())
            .round() as u64)
        };
    Ok(match session.rules().cadence {
        Cadence::Rate(rate) => {
            Some(((end - start).as_secs_f64() * rate.as_f64() - 0.1).ceil() as u64)
        }
        Cadence::Lead { input, .. } => Some(within(input)?),
        _ => (0..session.inputs().len())
            .map(within)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .min(),
    })
}

/// Says how large the output will be, and refuses one that the disk cannot hold.
fn check_room(folder: &Path, session: &Session, plans: &[Plan]) -> Result<()> {
    let each = plans.iter().map(|plan| plan.bytes() as u64).sum::<u64>();
    let shapes = plans
        .iter()
        .map(|plan| format!("{} {:?}", plan.name, plan.shape))
        .collect::<Vec<_>>()
        .join(", ");
    let Some(sets) = expected_sets(session)? else {
        console::say(format_args!("writing {} a set: {shapes}", HumanBytes(each)));
        return Ok(());
    };
    let (total, sets) = (each.saturating_mul(sets), summary::count(sets, "set"));
    let nearest = folder
        .ancestors()
        .find(|folder| folder.is_dir())
        .unwrap_or(Path::new("."));
    if let Some(free) = fs4::available_space(nearest)
        .ok()
        .filter(|&free| free < total)
    {
        let (folder, total, free) = (folder.display(), HumanBytes(total), HumanBytes(free));
        let cure = "choose a smaller --size, --dtype, --fps or --duration, or another disk";
        return Err(Error::new(
            ErrorKind::Output,
            format!("{folder}: {sets} need {total}, but only {free} is free; {cure}"),
        ));
    }
    console::say(format_args!(
        "writing about {} for {sets}, each with {shapes}",
        HumanBytes(total)
    ));
    Ok(())
}

pub fn run(args: &Tensors) -> Result<()> {
    let job = Job::new(&args.job, &args.timeline, &[], true)?;
    let mut store = args
        .output
        .as_deref()
        .map(|folder| job.store(folder, true, args.overwrite))
        .transpose()?;
    if let Some(mut store) = store.take_if(|store| store.record.stage == Stage::Complete) {
        return store
            .begin(Vec::new(), &[])
            .and_then(|()| store.finish(Stage::Complete))
            .map(drop);
    }
    let mut session = job.builder(store.as_ref().and_then(Store::last))?.open()?;
    let cameras: Vec<_> = session
        .inputs()
        .enumerate()
        .filter(|(_, info)| info.video.is_some())
        .map(|(input, _)| input)
        .collect();
    let options = args.batching.options(&session);
    options.bytes(cameras.len())?;
    let plans = Plan::all(&session, &options, cameras.len());
    let device = if cameras.is_empty() {
        None
    } else {
        args.batching.backend.open(job.device(&args.batching))?
    };
    let on_device = |device| {
        DeviceBatcher::new(device, options).and_then(|it| Ok((it.batch(cameras.len())?, it)))
    };
    let mut on_device = device.as_ref().map(on_device).transpose()?;
    let folder = args.output.as_deref().map(|folder| job.name(folder));
    if let Some((store, folder)) = store.as_mut().zip(folder.as_deref()) {
        check_room(folder, &session, &plans)?;
        if !job::is_repeatable(&session) {
            store.read_once()?;
        }
        let arrays = plans.iter().map(|plan| {
            Stream::new(
                &plan.name,
                Some((plan.kind.0, plan.kind.1, plan.shape.clone())),
            )
        });
        store.begin(
            arrays.chain([Stream::new("sets.jsonl", None)]).collect(),
            &job.inputs(),
        )?;
    }
    let mut batcher = Batcher::new(options)?;
    let mut batch = batcher.batch(cameras.len())?;

    let (progress, is_live) = (Progress::new(&session), session.is_live());
    let written = session.by_ref().try_for_each(|set| {
        let set = set?;
        let frames = cameras
            .iter()
            .map(|&input| set.slots[input].value()?.video());
        match &mut on_device {
            Some((there, batcher)) => batcher
                .fill(there, frames)
                .and_then(|()| there.download(&mut batch))?,
            None => batcher.fill(&mut batch, frames)?,
        }
        progress.reach(set.time);
        let (Some(store), mut line) = (&mut store, Vec::new()) else {
            return Ok(());
        };
        plans
            .iter()
            .enumerate()
            .try_for_each(|(stream, plan)| store.write(stream, &plan.row(&set, &batch)))?;
        sets::json(&mut line, &set).expect("memory takes every write");
        store
            .write(plans.len(), &line)
            .and_then(|()| store.end_set(set.number, set.time, is_live))
    });
    drop(progress);
    let sets = store
        .as_ref()
        .map_or(summary::sets(&session), |store| store.record.sets);
    let stage = job.stage(written, sets)?;
    store.map(|store| store.finish(stage)).transpose()?;
    let place = folder.map_or("discarded".to_owned(), |folder| {
        format!("wrote {}:", folder.display())
    });
    let (sets, backend) = (
        summary::count(sets, "set"),
        summary::backend(device.as_ref()),
    );
    console::say(format_args!(
        "{place} {sets}, back end {backend}\n{}",
        summary::table(&session)
    ));
    job::ended(stage)
}
