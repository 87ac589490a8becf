//! The window.
//!
//! The event loop owns a [`model::Model`] and only ever draws. Decoding, sound, measuring and writing files each have a
//! thread, which wakes the loop when it has news, so a paused viewer does nothing at all.

mod actions;
mod feeder;
mod jobs;
mod lanes;
mod look;
mod model;
mod player;
mod screen;
mod sound;
mod ui;
mod window;

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use syncview::align::Survey;
use syncview::{Error, ErrorKind, Result, Time};
use winit::event_loop::{EventLoop, EventLoopProxy};

use crate::args::Show;
use crate::{console, summary};

/// News from another thread.
enum Event {
    /// A set is ready.
    Wake,
    Redraw,
    Note(String),
    /// The figures of the pair that was given this ticket.
    Measured(u64, String),
    Surveyed(Box<Result<Survey>>),
    Quit,
}

#[derive(Clone)]
struct Waker(EventLoopProxy<Event>);

impl Waker {
    fn send(&self, event: Event) {
        // Once the window has closed, nobody needs to know.
        let _ = self.0.send_event(event);
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let thread = std::thread::Builder::new()
        .name(name.to_owned())
        .spawn(work);
    thread.map_err(|error| {
        Error::new(
            ErrorKind::Output,
            format!("the {name} thread cannot be started: {error}"),
        )
    })
}

fn wall(elapsed: Duration) -> Time {
    Time::from_nanos(elapsed.as_nanos() as i64)
}

const NO_DISPLAY: &str =
    "there is no display to play on; write a file instead with -o FILE, as in -o out.mp4";

pub fn run(mut args: Show) -> Result<()> {
    let started = Instant::now();
    args.picture.view(args.timeline.inputs.paths.len())?;
    let session = model::open(&mut args)?;
    let event_loop = EventLoop::with_user_event()
        .build()
        .or(Err(Error::new(ErrorKind::Output, NO_DISPLAY)))?;
    let (waker, backend) = (Waker(event_loop.create_proxy()), args.picture.backend);
    quit_on_signals(waker.clone())?;
    let mut app = window::App::new(model::Model::new(args, session, waker)?, backend, started);
    let ran = event_loop
        .run_app(&mut app)
        .map_err(|error| Error::new(ErrorKind::Output, format!("the display failed: {error}")));
    let outcome = app.outcome.and(ran);
    if outcome.is_ok() {
        console::say(format_args!(
            "{} dropped, back end {}",
            summary::count(app.model.player.dropped(), "set"),
            app.drawn_by
        ));
    }
    outcome.and(app.model.close())
}

#[cfg(unix)]
fn quit_on_signals(waker: Waker) -> Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    console::interrupt();
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else {
        return Ok(());
    };
    spawn("signals", move || {
        signals.forever().for_each(|_| waker.send(Event::Quit))
    })
    .map(drop)
}

#[cfg(not(unix))]
fn quit_on_signals(_: Waker) -> Result<()> {
    Ok(())
}

/// What `doctor` says about the window and sound.
pub fn diagnose(has_adapter: bool) -> [(&'static str, String); 2] {
    let window = match EventLoop::new() {
        Err(_) => "no display; -o writes files without one",
        Ok(_) if has_adapter => "ready",
        Ok(_) => "needs a Vulkan driver, if only a software one (mesa-vulkan-drivers)",
    };
    let sound =
        sound::device_name().unwrap_or_else(|error| format!("{error}; the window plays silently"));
    [("window", window.to_owned()), ("sound", sound)]
}
