//! The process that decodes, batches and runs the model.
//!
//! It writes no file but a drawn one, so losing it loses nothing.

use std::io::{self, BufWriter, Write};

use syncview::infer::{Prediction, Stepper};
use syncview::output::{Exporter, ModelResults, Repeatability, ResultsFolder, SetEntry};
use syncview::{Destination, Error, ErrorKind, FrameSet, Result, Session};

use super::protocol::{self, Orders, WorkerStatus, WorkerSummary};
use super::{detector, open_model};
use crate::args::{Infer, Results};
use crate::console::{self, Progress};
use crate::job::Assignment;
use crate::{export, names, summary};

/// How many runs' worth of sets are run one at a time after a restart. It is more than are ever
/// under way at once, so the set that the last worker was lost over is among them.
const LONE_RUNS_AFTER_RESTART: usize = 8;

pub fn run(args: &Infer, orders: &Orders) -> Result<()> {
    let out = connect(orders.supervisor_id).map_err(|error| {
        let message = format!("the worker cannot start: {error}");
        Error::new(ErrorKind::Output, message).with_source(error)
    })?;
    // The first worker has said all that is no warning. Whoever asks for debug lines gets those of
    // every worker.
    if orders.is_restart && log::max_level() == log::LevelFilter::Info {
        log::set_max_level(log::LevelFilter::Warn);
    }

    let mut worker = ModelWorker {
        args,
        orders,
        results: args.results()?,
        out: BufWriter::new(out),
        exporter: None,
        stack: None,
        keeps_drawing: false,
    };
    let last_status = match worker.run() {
        Ok(summary) => WorkerStatus::Ended(summary),
        Err(error) => WorkerStatus::Failed(error.into()),
    };
    // The supervisor kills a worker that has ended, so an unfinished drawing is removed first.
    worker.exporter = None;
    worker.send_status(last_status)
}

/// Ties this process to its supervisor, and gives the pipe for messages to it.
#[cfg(unix)]
fn connect(supervisor_id: u32) -> io::Result<Box<dyn Write>> {
    use std::os::fd::AsFd;
    use std::time::Duration;

    const PARENT_POLL_INTERVAL: Duration = Duration::from_millis(100);

    // What libraries print on standard output would garble the messages. So the pipe gets another
    // descriptor, and standard output leads to standard error.
    let pipe = std::fs::File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // SAFETY: both are open descriptors, and standard output stays open.
    unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };

    // This is how the supervisor passes Ctrl-C on.
    signal_hook::flag::register(signal_hook::consts::SIGUSR1, console::interrupt())?;

    let end_with_supervisor = move || {
        while std::os::unix::process::parent_id() == supervisor_id {
            std::thread::sleep(PARENT_POLL_INTERVAL);
        }
        console::remove_unfinished_files();
        // This runs no exit handlers, which might wait for a device that hangs.
        signal_hook::low_level::exit(1)
    };
    std::thread::Builder::new()
        .name("orphan".into())
        .spawn(end_with_supervisor)?;
    Ok(Box::new(pipe))
}

#[cfg(not(unix))]
fn connect(_supervisor_id: u32) -> io::Result<Box<dyn Write>> {
    Ok(Box::new(io::stdout()))
}

struct ModelWorker<'a> {
    args: &'a Infer,
    orders: &'a Orders,
    results: Results,
    out: BufWriter<Box<dyn Write>>,
    /// What draws the sets, with `--draw`.
    exporter: Option<Exporter>,
    /// The arrays that the outputs go into, with `--stack`.
    stack: Option<ResultsFolder>,
    /// Whether there has been a set that keeps the run from failing as a whole.
    keeps_drawing: bool,
}

impl ModelWorker<'_> {
    fn run(&mut self) -> Result<WorkerSummary> {
        let assignment = Assignment::take_up(&self.args.job)?;

        // A name that cannot be drawn to is refused before any input is opened.
        let mut show = self.args.show();
        show.output = show.output.map(|path| assignment.output_name(&path));
        show.picture.check(self.args.timeline.inputs.paths.len())?;
        let destination = export::destination(&show)?;
        if destination.is_some() {
            let files = Destination::unfinished_files().into_iter().map(Into::into);
            self.send_status(WorkerStatus::Drawing(files.collect()))?;
        }

        let session = self.open_session(&assignment)?;
        self.send_status(WorkerStatus::Opened(Repeatability::of(&session)))?;

        let (mut model, options) = open_model(&self.args.model, &session)?;
        match self.results {
            Results::Raw => {}
            Results::Classes => model.check_classes(&self.args.model.classifying())?,
            Results::Detections => model.check_detections(&self.args.model.detecting())?,
        }
        if destination.is_some() {
            let exporter = export::open_exporter(&show, &session, destination)?;
            self.exporter = Some(exporter);
        }
        let folder = if self.args.stack {
            let stacked = ResultsFolder::stacked(&mut model, &options, &session)?;
            self.stack.insert(stacked).clone()
        } else {
            ResultsFolder::beside_lines(&model, &options, &session)
        };

        let backend = summary::backend(model.device());
        let backends = format!("back end {backend}, provider {}", model.provider());
        let progress = Progress::new(&session);
        let mut stepper = model.step_through(session)?;
        self.send_status(WorkerStatus::Loaded(folder))?;

        if self.orders.is_restart {
            self.run_lone_sets(&mut stepper)?;
        }
        self.run_overlapping(stepper, backends, &progress)
    }

    /// Opens the sets of this shard that are still to be done.
    fn open_session(&self, assignment: &Assignment) -> Result<Session> {
        let backend = self.args.model.batching.backend;
        let mut builder = assignment.session(&self.args.timeline, backend)?;
        if let Some(shard) = assignment.shard {
            builder = builder.shard(shard.index(), shard.count());
        }
        if let Some(last) = self.orders.after {
            builder = builder.after(last.number, last.time());
        }
        let session = builder
            .interrupt(console::interrupt())
            .plots(self.args.draw.is_some())
            .open()?;
        crate::summary::warn_of_interlacing(&session);
        Ok(session)
    }

    /// Runs the first sets one at a time, so that a fault can be put down to one of them.
    fn run_lone_sets(&mut self, stepper: &mut Stepper) -> Result<()> {
        let count = LONE_RUNS_AFTER_RESTART * stepper.sets_per_run();
        log::debug!("running {count} sets one at a time, after a restart");
        for _ in 0..count {
            let Some(mut set) = stepper.next_set()? else {
                break;
            };
            self.send_status(WorkerStatus::Alone(set.number))?;
            let prediction = match self.orders.failed_sets.get(&set.number) {
                Some(reason) => Err(Error::new(ErrorKind::Model, reason)),
                None => stepper.predict(),
            };
            self.finish_set(&mut set, prediction)?;
        }
        Ok(())
    }

    /// Runs the rest of the sets, with several under way at once.
    fn run_overlapping(
        &mut self,
        stepper: Stepper,
        backends: String,
        progress: &Progress,
    ) -> Result<WorkerSummary> {
        self.send_status(WorkerStatus::Overlapping(stepper.sets_per_run()))?;

        let mut inference = stepper.run()?;
        let mut is_complete = true;
        for outcome in &mut inference {
            match outcome {
                Ok((mut set, prediction)) => {
                    progress.reach(set.time);
                    self.finish_set(&mut set, prediction)?;
                    if !self.wants_more_sets() {
                        break;
                    }
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => is_complete = false,
                Err(error) => return Err(error),
            }
        }
        let session = inference.finish();

        // If every set has failed, so does the run, and the drawing is not kept.
        if let Some(exporter) = self.exporter.take()
            && self.keeps_drawing
        {
            exporter.finish()?;
        }
        Ok(WorkerSummary {
            backends,
            table: summary::table(&session),
            is_complete,
        })
    }

    /// False once a still picture is drawn, if that is all that is written.
    fn wants_more_sets(&self) -> bool {
        let is_drawing_done = self.exporter.as_ref().is_some_and(Exporter::is_full);
        self.args.output.is_some() || !is_drawing_done
    }

    /// Sends a set to the supervisor, and draws it.
    fn finish_set(&mut self, set: &mut FrameSet, prediction: Result<Prediction>) -> Result<()> {
        // A shard may be nothing but a bad stretch of the recording.
        self.keeps_drawing |= self.args.job.shard.is_some();
        let results = match prediction.map(|prediction| self.interpret(prediction)) {
            // What only an option settles is in doubt for every set.
            Ok(Err(error)) if !error.settings().is_empty() => return Err(error),
            results => results.flatten(),
        };
        let entry = match results {
            Ok(results) => {
                self.keeps_drawing = true;
                if let ModelResults::Detections(detections) = &results {
                    detector::mark(set, detections);
                }
                self.entry(set, results)?
            }
            Err(error) if error.kind() == ErrorKind::DeviceFault => return Err(error),
            Err(error) => match &self.stack {
                Some(stack) => stack.failed_entry(set, names::worded(&error)),
                None => SetEntry::failed(set, names::worded(&error)),
            },
        };
        protocol::send_set(&mut self.out, &entry).map_err(supervisor_gone)?;

        if let Some(exporter) = &mut self.exporter {
            exporter.draw(set)?;
        }
        Ok(())
    }

    /// The kind of results that were asked for.
    fn interpret(&self, prediction: Prediction) -> Result<ModelResults> {
        let modelling = &self.args.model;
        Ok(match self.results {
            Results::Raw => ModelResults::Raw(prediction.into_outputs()),
            Results::Classes => {
                ModelResults::Classes(prediction.classes(&modelling.classifying())?)
            }
            Results::Detections => {
                ModelResults::Detections(prediction.detections(&modelling.detecting())?)
            }
        })
    }

    fn entry(&self, set: &FrameSet, results: ModelResults) -> Result<SetEntry> {
        Ok(match (&self.stack, results) {
            // The supervisor only counts the set.
            _ if self.args.output.is_none() => SetEntry::new(set.number, set.time),
            (Some(stack), ModelResults::Raw(outputs)) => stack.entry(set, outputs)?,
            (_, results) if self.orders.arrays_in_files => results.entry_with_files(set),
            (_, results) => results.entry(set),
        })
    }

    fn send_status(&mut self, status: WorkerStatus) -> Result<()> {
        protocol::send_status(&mut self.out, status).map_err(supervisor_gone)
    }
}

fn supervisor_gone(source: io::Error) -> Error {
    Error::new(ErrorKind::BrokenPipe, "the supervisor has gone").with_source(source)
}
