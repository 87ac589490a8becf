//! Work done beside playing: snapshots, exports, finding offsets, and measuring the pair on show.

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, unbounded};
use syncview::frame::VideoFrame;
use syncview::output::TimelineFormat;
use syncview::render::{Backend, Scene};
use syncview::{Destination, Result, Size, Time, metrics};

use super::quality::describe_scores;
use super::{EventSender, ViewerEvent};
use crate::args::{Show, Timeline, Trim};
use crate::export::{self, Export};
use crate::{console, names, trim};

/// Two frames whose PSNR and SSIM are wanted.
pub struct MeasureRequest {
    /// Comes back with the answer, to say which pair that is for.
    pub ticket: u64,
    pub reference: VideoFrame,
    pub other: VideoFrame,
}

/// Starts work on other threads. Each task reports back with a [`ViewerEvent`].
pub struct BackgroundTasks {
    events: EventSender,
    writers: Vec<JoinHandle<()>>,
    /// The number in the last file name given out. That file may not exist yet.
    last_file_number: u32,
    measure_requests: Sender<MeasureRequest>,
}

impl BackgroundTasks {
    pub fn new(events: EventSender) -> Result<Self> {
        let (measure_requests, receiver) = unbounded();
        let thread_events = events.clone();
        super::spawn("metrics", move || measure_pairs(&receiver, &thread_events))?;

        Ok(Self {
            events,
            writers: Vec::new(),
            last_file_number: 0,
            measure_requests,
        })
    }

    /// Answered by [`ViewerEvent::Measured`], unless a later pair is asked for first.
    pub fn measure(&self, request: MeasureRequest) {
        // This cannot fail, since the thread only ends after `self` has been dropped.
        let _ = self.measure_requests.send(request);
    }

    /// Answered by [`ViewerEvent::Surveyed`]. Nothing waits for it if the window closes first.
    pub fn survey(&self, timeline: &Timeline) -> Result<()> {
        let builder = timeline.builder()?;
        let events = self.events.clone();
        super::spawn("survey", move || {
            let survey = builder.survey(None);
            events.send(ViewerEvent::Surveyed(Box::new(survey)));
        })?;
        Ok(())
    }

    pub fn snapshot(&mut self, scene: Scene, size: Size, backend: Backend) -> Result<()> {
        let path = self.next_free_path("png");
        self.write_file(path, move |path, _| {
            let destination = Destination::new(path, false, [])?;
            syncview::output::write_still(scene, size, backend, destination)
        })
    }

    /// Exports what `args` describe, under a free name if they have none. `span` is only used to
    /// report progress.
    pub fn export(&mut self, mut args: Show, span: Range<Time>) -> Result<()> {
        let extension = args.picture.exporter().usual_extension();
        let path = args
            .output
            .clone()
            .unwrap_or_else(|| self.next_free_path(extension));
        self.write_file(path, move |path, events| {
            if TimelineFormat::of(&path).is_some() {
                return export::write_timeline(&args, &path);
            }
            let on_progress = progress_notes(&path, span, events);
            args.output = Some(path);
            Export::open(&args)?.run(on_progress).map(drop)
        })
    }

    pub fn trim(&mut self, args: Trim, span: Range<Time>) -> Result<()> {
        self.write_file(args.output.clone(), move |path, events| {
            let mut session = trim::open(&args)?;
            let shared = session.span()?.map_or(span, |(start, end)| start..end);
            trim::write(&args, &mut session, progress_notes(&path, shared, events)).map(drop)
        })
    }

    /// Prints the command that shows the same again. If the terminal has hung up, it goes into a
    /// file instead, since it is all that is left of the user's work on the offsets.
    pub fn print_command(&mut self, line: Vec<u8>) -> Result<()> {
        let printed = console::print(&line);
        if printed.is_ok() || !console::interrupt().load(Ordering::Relaxed) {
            return printed;
        }
        let path = self.next_free_path("sh");
        self.write_file(path, move |path, _| {
            let destination = Destination::new(path, false, [])?;
            let written = destination.writer()?.write_all(&line);
            written.map_err(|error| destination.failed(&error))?;
            destination.finish()
        })
    }

    /// Waits for the files that are being written.
    pub fn finish(self) {
        if self.writers.iter().any(|writer| !writer.is_finished()) {
            console::say("finishing the files being written; Ctrl-C ends them where they are");
        }
        for writer in self.writers {
            // A thread that panicked has already printed why.
            let _ = writer.join();
        }
    }

    /// Runs `write` on a thread of its own, and reports how it went.
    fn write_file(
        &mut self,
        path: PathBuf,
        write: impl FnOnce(PathBuf, &EventSender) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        log::debug!("writing {} in the background", path.display());

        let events = self.events.clone();
        let writer = super::spawn("writer", move || {
            let note = match write(path.clone(), &events) {
                Ok(()) => format!("wrote {}", path.display()),
                Err(error) => super::worded(&error),
            };
            console::say(&note);
            events.send(ViewerEvent::Note(note));
        })?;

        self.writers.retain(|writer| !writer.is_finished());
        self.writers.push(writer);
        Ok(())
    }

    /// The next name of the form `syncview-0001.png` that is free in the current folder.
    fn next_free_path(&mut self, extension: &str) -> PathBuf {
        loop {
            self.last_file_number += 1;
            let number = self.last_file_number;
            let path = PathBuf::from(format!("syncview-{number:04}.{extension}"));
            if !path.exists() {
                return path;
            }
        }
    }
}

/// Says in the status line how much of a `span` has been written.
fn progress_notes(
    path: &Path,
    span: Range<Time>,
    events: &EventSender,
) -> impl FnMut(Time) + use<> {
    let name = path.file_name().unwrap_or_default().display().to_string();
    let events = events.clone();
    let length = (span.end - span.start).as_secs_f64();
    let mut reported_percent = None;
    move |time| {
        let percent = (100.0 * (time - span.start).as_secs_f64() / length) as u8;
        // Each note redraws the window, so one for every set would slow playing down.
        if reported_percent.replace(percent) != Some(percent) {
            let note = format!("writing {name}: {}%", percent.min(100));
            events.send(ViewerEvent::Note(note));
        }
    }
}

fn measure_pairs(requests: &Receiver<MeasureRequest>, events: &EventSender) {
    while let Ok(oldest) = requests.recv() {
        // Stepping can be quicker than measuring, and only the pair on show matters.
        let request = requests.try_iter().last().unwrap_or(oldest);
        events.send(ViewerEvent::Measured {
            ticket: request.ticket,
            text: describe_difference(&request.reference, &request.other),
        });
    }
}

fn describe_difference(reference: &VideoFrame, other: &VideoFrame) -> String {
    let mut text = match metrics::score(reference, other) {
        Ok(score) => describe_scores(score.psnr(), score.ssim()),
        Err(error) => names::worded(&error),
    };
    if !metrics::conversions(reference.format(), other.format()).is_empty() {
        text.push_str(" (converted)");
    }
    text
}
