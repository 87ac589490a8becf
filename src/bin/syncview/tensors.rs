//! `syncview tensors`: aligned batches as `.npy` files.

use std::path::Path;

use indicatif::HumanBytes;
use syncview::batch::{Batch, BatchOptions, Batcher, DataType};
use syncview::cuda::{Backend, DeviceBatcher};
use syncview::sync::{Cadence, Span};
use syncview::{Destination, Error, ErrorKind, FrameSet, Result, Session, Time};

use crate::args::Tensors;
use crate::console::{self, Progress};
use crate::npy::{Array, Output};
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
        let plan = |name: &str, kind, shape, content| Self { name: format!("{name}.npy"), kind, shape, content };
        let kind = (if options.data_type == DataType::U8 { 'u' } else { 'f' }, options.data_type.bytes());
        let video = (cameras > 0).then(|| plan("video", kind, options.shape(cameras).to_vec(), Content::Video));
        let tables = session.inputs().enumerate().filter_map(|(input, info)| {
            let kind = ('f', if info.table.as_ref()?.single_precision { 4 } else { 8 });
            Some(plan(&format!("input{input}"), kind, session.tensor_shape(input)?, Content::Table(input)))
        });
        let rest = [
            plan("present", ('b', 1), vec![session.inputs().len()], Content::Present),
            plan("time_ns", ('i', 8), vec![], Content::Time),
        ];
        video.into_iter().chain(tables).chain(rest).collect()
    }

    fn bytes(&self) -> usize {
        self.kind.1 * self.shape.iter().product::<usize>()
    }

    fn write(&self, array: &mut Array, set: &FrameSet, batch: &Batch) -> Result<()> {
        match self.content {
            Content::Video => array.push(batch.bytes()),
            Content::Time => array.push(&set.time.as_nanos().to_ne_bytes()),
            Content::Present => {
                array.push(&set.slots.iter().map(|slot| u8::from(slot.sample.is_some())).collect::<Vec<_>>())
            }
            Content::Table(input) => {
                match set.slots[input].value().and_then(|frame| frame.tensor()).map(|tensor| tensor.values()) {
                    None => array.push(&vec![0; self.bytes()]),
                    Some(values) if self.kind.1 == 8 => array.push(bytemuck::cast_slice(values)),
                    Some(values) => {
                        array.push(&values.iter().flat_map(|&value| (value as f32).to_ne_bytes()).collect::<Vec<_>>())
                    }
                }
            }
        }
    }
}

/// About how many sets there will be, or a few more; unknown if an input is a pipe.
fn expected_sets(session: &Session) -> Result<Option<u64>> {
    let extents = (0..session.inputs().len()).map(|input| session.index(input).map(|index| index.extent()).transpose());
    let Some(extents) = extents.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
    let (rules, starts, ends) =
        (session.rules(), extents.iter().map(|extent| extent.start), extents.iter().map(|extent| extent.end));
    let (start, end) = if rules.span == Span::Overlap { (starts.max(), ends.min()) } else { (None, ends.max()) };
    let (start, end) = (start.unwrap_or_default().max(rules.start), end.unwrap_or_default().min(rules.end));
    let within = |extent: &syncview::Extent| {
        let shared = (extent.end.min(end) - extent.start.max(start)).max(Time::ZERO);
        (extent.frames as f64 * shared.as_secs_f64() / (extent.end - extent.start).as_secs_f64()).round() as u64
    };
    Ok(match rules.cadence {
        Cadence::Rate(rate) => Some(((end - start).as_secs_f64() * rate.as_f64() - 0.1).ceil() as u64),
        Cadence::Lead { input, .. } => Some(within(&extents[input])),
        _ => extents.iter().map(within).min(),
    })
}

/// Says how large the output will be, and refuses one that the disk cannot hold.
fn check_room(folder: &Path, session: &Session, plans: &[Plan]) -> Result<()> {
    let each = plans.iter().map(|plan| plan.bytes() as u64).sum::<u64>();
    let shapes = plans.iter().map(|plan| format!("{} {:?}", plan.name, plan.shape)).collect::<Vec<_>>().join(", ");
    let Some(sets) = expected_sets(session)? else {
        console::say(format_args!("writing {} a set: {shapes}", HumanBytes(each)));
        return Ok(());
    };
    let (total, sets) = (each.saturating_mul(sets), summary::count(sets, "set"));
    let nearest = folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    if let Some(free) = fs4::available_space(nearest).ok().filter(|&free| free < total) {
        let (folder, total, free) = (folder.display(), HumanBytes(total), HumanBytes(free));
        let cure = "choose a smaller --size, --dtype, --fps or --duration, or another disk";
        return Err(Error::new(
            ErrorKind::Output,
            format!("{folder}: {sets} need {total}, but only {free} is free; {cure}"),
        ));
    }
    console::say(format_args!("writing about {} for {sets}, each with {shapes}", HumanBytes(total)));
    Ok(())
}

struct Files {
    arrays: Vec<Array>,
    lines: Output,
}

impl Files {
    fn create(folder: &Path, args: &Tensors, plans: &[Plan]) -> Result<Self> {
        let unusable =
            |error| Error::new(ErrorKind::Output, format!("{}: cannot be made a folder: {error}", folder.display()));
        std::fs::create_dir_all(folder).map_err(unusable)?;
        let destination =
            |name: &str| Destination::new(folder.join(name), args.overwrite, args.timeline.inputs.files());
        let arrays = plans.iter().map(|plan| Array::new(destination(&plan.name)?, plan.kind, plan.shape.clone()));
        Ok(Self { arrays: arrays.collect::<Result<_>>()?, lines: Output::new(destination("sets.jsonl")?)? })
    }

    /// No file gets its name before all are written.
    fn finish(self) -> Result<()> {
        let closed: Vec<_> =
            self.arrays.into_iter().map(Array::close).chain([self.lines.close()]).collect::<Result<_>>()?;
        closed.into_iter().try_for_each(Destination::finish)
    }
}

pub fn run(args: &Tensors) -> Result<()> {
    let mut session = args.timeline.builder()?.interrupt(console::interrupt()).open()?;
    let cameras: Vec<_> =
        session.inputs().enumerate().filter(|(_, info)| info.video.is_some()).map(|(input, _)| input).collect();
    let options = args.batching.options(&session);
    options.bytes(cameras.len())?;
    let plans = Plan::all(&session, &options, cameras.len());
    let backend = if cameras.is_empty() { Backend::Cpu } else { args.batching.backend };
    let device = backend.open(args.batching.device.unwrap_or(0))?;
    let on_device = |device| DeviceBatcher::new(device, options).and_then(|it| Ok((it.batch(cameras.len())?, it)));
    let mut on_device = device.as_ref().map(on_device).transpose()?;
    let create = |folder| check_room(folder, &session, &plans).and_then(|()| Files::create(folder, args, &plans));
    let mut files = args.output.as_deref().map(create).transpose()?;
    let mut batcher = Batcher::new(options)?;
    let mut batch = batcher.batch(cameras.len())?;

    let progress = Progress::new(&session);
    let written = session.by_ref().try_for_each(|set| {
        let set = set?;
        let frames = cameras.iter().map(|&input| set.slots[input].value()?.video());
        match &mut on_device {
            Some((there, batcher)) => batcher.fill(there, frames).and_then(|()| there.download(&mut batch))?,
            None => batcher.fill(&mut batch, frames)?,
        }
        progress.reach(set.time);
        let Some(files) = &mut files else { return Ok(()) };
        plans.iter().zip(&mut files.arrays).try_for_each(|(plan, array)| plan.write(array, &set, &batch))?;
        files.lines.write(|out| sets::json(out, &set))
    });
    drop(progress);
    let whole = summary::outcome(&session, written)?;
    files.map(Files::finish).transpose()?;
    let place = args.output.as_ref().map_or("discarded".to_owned(), |folder| format!("wrote {}:", folder.display()));
    console::say(format_args!(
        "{place} {}, back end {}\n{}",
        summary::count(summary::sets(&session), "set"),
        summary::backend(device.as_ref()),
        summary::table(&session)
    ));
    summary::ended(whole)
}
