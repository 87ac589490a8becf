//! Work done beside playing: snapshots, exports and the figures of the pair on show.

use std::path::PathBuf;
use std::thread::JoinHandle;

use crossbeam_channel::{Sender, unbounded};
use syncview::frame::VideoFrame;
use syncview::layout::View;
use syncview::render::{Backend, Scene};
use syncview::{Destination, Result, Size, Time, metrics};

use super::{Event, Waker};
use crate::args::Show;
use crate::console;
use crate::export::Export;

pub struct Jobs {
    waker: Waker,
    writing: Vec<JoinHandle<()>>,
    /// The number in the last name given out.
    named: u32,
    pairs: Sender<(u64, [VideoFrame; 2])>,
}

impl Jobs {
    pub fn new(waker: Waker) -> Result<Self> {
        let (pairs, asked) = unbounded::<(u64, [VideoFrame; 2])>();
        let answers = waker.clone();
        super::spawn("metrics", move || {
            while let Ok(pair) = asked.recv() {
                let (ticket, [reference, other]) = asked.try_iter().last().unwrap_or(pair);
                let converted =
                    !metrics::conversions(reference.format(), other.format()).is_empty();
                let text = match metrics::score(&reference, &other) {
                    Ok(score) if score.psnr().is_infinite() => "identical".to_owned(),
                    Ok(score) => format!("PSNR {:.2} dB  SSIM {:.4}", score.psnr(), score.ssim()),
                    Err(error) => error.to_string(),
                };
                answers.send(Event::Measured(
                    ticket,
                    if converted {
                        format!("{text} (converted)")
                    } else {
                        text
                    },
                ));
            }
        })?;
        Ok(Self {
            waker,
            writing: Vec::new(),
            named: 0,
            pairs,
        })
    }

    /// Answered by [`Event::Measured`] with the same ticket, unless a later pair is asked for first.
    pub fn measure(&self, ticket: u64, pair: [VideoFrame; 2]) {
        // The thread only ends after this has been dropped.
        let _ = self.pairs.send((ticket, pair));
    }

    /// Answered by [`Event::Surveyed`]. Nothing waits for it if the window closes first.
    pub fn survey(&self, args: &Show) -> Result<()> {
        let (builder, waker) = (args.timeline.builder()?, self.waker.clone());
        super::spawn("survey", move || {
            waker.send(Event::Surveyed(Box::new(builder.survey(None))))
        })
        .map(drop)
    }

    /// Runs a job that writes the first free `syncview-NNNN` file in the current folder, and reports how it went.
    fn write(
        &mut self,
        extension: &str,
        job: impl FnOnce(PathBuf, &Waker) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let name = |number: u32| PathBuf::from(format!("syncview-{number:04}.{extension}"));
        self.named = (self.named + 1..u32::MAX)
            .find(|&number| !name(number).exists())
            .unwrap_or(0);
        let (path, waker) = (name(self.named), self.waker.clone());
        self.writing.retain(|job| !job.is_finished());
        self.writing.push(super::spawn("writer", move || {
            let outcome = job(path.clone(), &waker).map_or_else(
                |error| error.to_string(),
                |()| format!("wrote {}", path.display()),
            );
            console::say(&outcome);
            waker.send(Event::Note(outcome));
        })?);
        Ok(())
    }

    pub fn snapshot(&mut self, scene: Scene, size: Size, backend: Backend) -> Result<()> {
        self.write("png", move |path, _| {
            crate::export::still(scene, size, backend, Destination::new(path, false, [])?)
        })
    }

    /// `span` is only for telling how far it has got.
    pub fn export(&mut self, mut args: Show, view: View, span: (Time, Time)) -> Result<()> {
        self.write("mp4", move |path, waker| {
            let (name, mut told) = (path.display().to_string(), None);
            args.output = Some(path);
            let tell = |time: Time| {
                let percent =
                    (100.0 * (time - span.0).as_secs_f64() / (span.1 - span.0).as_secs_f64()) as u8;
                if told.replace(percent) != Some(percent) {
                    waker.send(Event::Note(format!(
                        "writing {name}: {}%",
                        percent.min(100)
                    )));
                }
            };
            Export::open(&args, view)?.run(tell).map(drop)
        })
    }

    /// Waits for the files that are being written.
    pub fn finish(self) {
        if self.writing.iter().any(|job| !job.is_finished()) {
            console::say("finishing the files being written; Ctrl-C ends them where they are");
        }
        self.writing.into_iter().for_each(|job| drop(job.join()));
    }
}
