//! The process that decodes, batches and runs the model. It writes no file but a drawn one, so losing it loses nothing.

use std::io::{BufWriter, Write};

use syncview::infer::{Output, Prediction};
use syncview::{Error, ErrorKind, FrameSet, Result, Time};

use super::protocol::{self, Failure, Orders, Report};
use super::results::{self, Found};
use super::{detector, open_model};
use crate::args::{Infer, Results};
use crate::console::{self, Progress};
use crate::export::Painter;
use crate::job::{self, Job};
use crate::{npy, sets, summary};

/// More sets than are ever under way at once.
const CAREFUL: usize = 8;

/// Standard output, for reports alone. What libraries print there goes to standard error instead.
#[cfg(unix)]
fn attach(supervisor: u32) -> std::io::Result<Box<dyn Write>> {
    use std::os::fd::AsFd;
    let own = std::fs::File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
    // SAFETY: both are open descriptors.
    unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
    signal_hook::flag::register(signal_hook::consts::SIGUSR1, console::interrupt())?;
    std::thread::Builder::new()
        .name("orphan".into())
        .spawn(move || {
            while std::os::unix::process::parent_id() == supervisor {
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
            // Exit handlers might wait for a device that hangs.
            signal_hook::low_level::exit(1)
        })?;
    Ok(Box::new(own))
}

#[cfg(not(unix))]
fn attach(_: u32) -> std::io::Result<Box<dyn Write>> {
    Ok(Box::new(std::io::stdout()))
}

fn array(output: &Output) -> Vec<u8> {
    [
        npy::header(npy::kind(output.number), &output.shape).as_slice(),
        &output.bytes,
    ]
    .concat()
}

struct Worker<'a> {
    args: &'a Infer,
    orders: &'a Orders,
    out: BufWriter<Box<dyn Write>>,
    painter: Option<Painter>,
    has_results: bool,
}

impl Worker<'_> {
    fn report(&mut self, report: &Report, payloads: &[Vec<u8>]) -> Result<()> {
        protocol::send(&mut self.out, report, payloads).or(Err(Error::new(
            ErrorKind::BrokenPipe,
            "the supervisor has gone",
        )))
    }

    /// Reports a set and draws it. Returns whether more are wanted.
    fn finish_set(&mut self, mut set: FrameSet, prediction: Result<Prediction>) -> Result<bool> {
        let (model, in_files, kind) =
            (&self.args.model, self.orders.in_files, self.args.results()?);
        let found = prediction.and_then(|prediction| match kind {
            Results::Raw => Ok(Found::Raw(prediction.into_outputs())),
            Results::Classes => prediction.classes(&model.classifying()).map(Found::Classes),
            Results::Detections => prediction
                .detections(&model.detecting())
                .map(Found::Detections),
        });
        let (mut arrays, mut payloads) = (Vec::new(), vec![Vec::new()]);
        match &found {
            Err(error) if error.kind() == ErrorKind::DeviceFault => return Err(error.clone()),
            Ok(Found::Detections(detections)) => detector::mark(&mut set, detections),
            Ok(Found::Raw(outputs)) if in_files => {
                for (index, output) in outputs
                    .iter()
                    .enumerate()
                    .filter(|(_, output)| results::is_large(output))
                {
                    arrays.push(results::file_name(set.number, index, output));
                    payloads.push(array(output));
                }
            }
            _ => {}
        }
        let line = sets::json_with(&mut payloads[0], &set, |out| match &found {
            _ if self.args.output.is_none() => Ok(()),
            Ok(found) => {
                write!(out, r#","results":"#).and_then(|()| found.write(out, set.number, in_files))
            }
            Err(error) => write!(
                out,
                r#","results":null,"error":{}"#,
                serde_json::json!(error.to_string())
            ),
        });
        line.expect("memory takes every write");
        self.has_results |= found.is_ok();
        let error = found.err().map(|error| error.to_string());
        self.report(
            &Report::Set {
                number: set.number,
                time: set.time.as_nanos(),
                error,
                arrays,
            },
            &payloads,
        )?;
        self.painter
            .iter_mut()
            .try_for_each(|painter| painter.draw(&set))?;
        Ok(self.args.output.is_some() || !self.painter.as_ref().is_some_and(Painter::is_full))
    }

    fn run(&mut self) -> Result<Report> {
        let (args, orders) = (self.args, self.orders);
        let (job, mut show, mut modelling) = (args.job(false)?, args.show(), args.model.clone());
        show.output = args.draw.as_deref().map(|path| job.name(path));
        let (view, destination) = (
            show.picture.view(args.timeline.inputs.paths.len())?,
            Painter::destination(&show)?,
        );
        let after = orders
            .after
            .map(|(number, time)| (number, Time::from_nanos(time)));
        let mut session = Job::builder(&job, after)?
            .plots(args.draw.is_some())
            .open()?;
        self.report(
            &Report::Opened {
                repeatable: job::is_repeatable(&session),
                live: session.is_live(),
            },
            &[],
        )?;
        modelling.batching.device = Some(job.device(&args.model.batching));
        let mut model = open_model(&modelling, &session)?;
        self.painter = destination
            .map(|file| Painter::new(&show, view, &session, Some(file)))
            .transpose()?;
        let means = format!(
            "back end {}, provider {}",
            summary::backend(model.device()),
            model.provider()
        );
        self.report(&Report::Loaded, &[])?;

        let progress = Progress::new(&session);
        for set in session
            .by_ref()
            .take(if orders.careful { CAREFUL } else { 0 })
        {
            let set = set?;
            self.report(&Report::Alone(set.number), &[])?;
            let failed = orders
                .failed
                .get(&set.number)
                .map(|reason| Err(Error::new(ErrorKind::Model, reason)));
            let prediction = failed.unwrap_or_else(|| model.predict(&set));
            self.finish_set(set, prediction)?;
        }
        self.report(&Report::Overlapping, &[])?;
        let (mut inference, mut whole) = (model.run(session)?, true);
        for outcome in &mut inference {
            match outcome {
                Ok((set, prediction)) => {
                    progress.reach(set.time);
                    if !self.finish_set(set, prediction)? {
                        break;
                    }
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => whole = false,
                Err(error) => return Err(error),
            }
        }
        let session = inference.finish();
        self.painter
            .take()
            .filter(|_| self.has_results)
            .map(Painter::finish)
            .transpose()?;
        Ok(Report::Ended {
            means,
            table: summary::table(&session),
            whole,
        })
    }
}

pub fn run(args: &Infer, orders: &Orders) -> Result<()> {
    let out = attach(orders.supervisor).map_err(|error| {
        Error::new(
            ErrorKind::Output,
            format!("the worker cannot start: {error}"),
        )
    })?;
    if orders.careful {
        // The first worker has said all that is no warning.
        log::set_max_level(log::LevelFilter::Warn);
    }
    let mut worker = Worker {
        args,
        orders,
        out: BufWriter::new(out),
        painter: None,
        has_results: false,
    };
    let report = worker.run().unwrap_or_else(|error| {
        let failure = match error.kind() {
            ErrorKind::Usage => Failure::Usage,
            ErrorKind::Interrupted => Failure::Interrupted,
            ErrorKind::DeviceFault => Failure::Fault,
            _ => Failure::Other,
        };
        Report::Failed(failure, error.to_string())
    });
    worker.painter = None;
    worker.report(&report, &[])
}
