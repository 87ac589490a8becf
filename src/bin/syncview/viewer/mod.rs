//! The window.
//!
//! The event loop owns a [`ViewerState`] and does nothing slower than drawing. Decoding, sound,
//! measuring and writing files each have a thread, which wakes the loop with a [`ViewerEvent`].
//! Nothing polls, so a paused viewer uses no CPU at all.
//!
//! | Module | Job |
//! | --- | --- |
//! | `window` | The event loop |
//! | `actions` | What the user can ask for, and the keys for it |
//! | `state` | Everything that is shown, and how actions change it |
//! | `input`, `view_settings` | Its parts: each input's offset; layout and zoom |
//! | `dialog` | What it asks the user |
//! | `player` | Which set is on show at which time |
//! | `quality`, `scopes` | The quality curve; histograms, waveforms and the pixel readout |
//! | `feed`, `sound`, `peaks`, `tasks` | The other threads |
//! | `ui`, `screen` | What is drawn, and the GPU or the CPU drawing it |

mod actions;
mod dialog;
mod feed;
mod input;
mod peaks;
mod player;
mod quality;
mod scopes;
mod screen;
mod sound;
mod state;
mod tasks;
mod ui;
mod view_settings;
mod window;

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use quality::CurveUpdate;
use scopes::FrameCounts;
use screen::SurfaceChoice;
use state::ViewerState;
use syncview::align::Survey;
use syncview::{Error, ErrorKind, Result, Setting, Time};
use winit::event_loop::{EventLoop, EventLoopProxy};

use crate::args::Show;
use crate::{console, names, summary};

/// What another thread has to report to the event loop.
enum ViewerEvent {
    SetReady,
    /// An input has been read through, so its true end or more of its waveform is known.
    InputScanned,
    /// A message for the status line.
    Note(String),
    /// The PSNR and SSIM of the pair that was sent with this ticket.
    Measured {
        ticket: u64,
        text: String,
    },
    /// More of the quality curve that was asked for with this ticket.
    Curve {
        ticket: u64,
        update: CurveUpdate,
    },
    /// The values in the frames that the scopes are of.
    Counted(Result<Vec<FrameCounts>>),
    /// The search for the offsets has ended.
    Surveyed(Box<Result<Survey>>),
    Quit,
}

/// Sends events to the event loop, from any thread.
#[derive(Clone)]
struct EventSender(EventLoopProxy<ViewerEvent>);

impl EventSender {
    fn send(&self, event: ViewerEvent) {
        // This only fails once the window has closed, when the event no longer matters.
        let _ = self.0.send_event(event);
    }
}

/// The wall clock that pictures and sound both follow. It counts from when it was started.
#[derive(Debug, Clone, Copy)]
struct WallClock {
    epoch: Instant,
}

impl WallClock {
    fn start() -> Self {
        Self {
            epoch: Instant::now(),
        }
    }

    fn now(self) -> Time {
        self.after(Duration::ZERO)
    }

    /// What the clock will show once `delay` has passed.
    fn after(self, delay: Duration) -> Time {
        let elapsed = self.epoch.elapsed() + delay;
        Time::from_nanos(elapsed.as_nanos() as i64)
    }

    /// The moment at which the clock shows `time`.
    fn instant_of(self, time: Time) -> Instant {
        self.epoch + Duration::from_nanos(time.as_nanos() as u64)
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let builder = std::thread::Builder::new().name(name.to_owned());
    builder.spawn(work).map_err(|error| {
        let message = format!("the {name} thread cannot be started: {error}");
        Error::new(ErrorKind::Output, message).with_source(error)
    })
}

/// Lowers the priority of this thread, and so of the decoders that it starts. Other systems than
/// Linux would lower that of the whole program.
fn give_way_to_playing() {
    #[cfg(target_os = "linux")]
    {
        const NICENESS: i32 = 15;
        // SAFETY: The call takes no pointer, and only changes how the thread is scheduled.
        let niceness = unsafe { libc::nice(NICENESS) };
        log::debug!("a thread goes on at a niceness of {niceness}");
    }
}

/// An error as the window shows it, which names what can be done there and not by an option.
fn worded(error: &Error) -> String {
    error.worded(|setting| match setting {
        Setting::Offset => Some("the offsets".to_owned()),
        Setting::Start => Some("the marked range".to_owned()),
        other => names::flag(other, error.input()),
    })
}

/// Plays the inputs in a window until the user closes it.
pub fn run(mut args: Show) -> Result<()> {
    let started = Instant::now();

    // Bad options and bad inputs are reported first, so that a missing display does not hide them.
    args.picture.check(args.timeline.inputs.paths.len())?;
    let session = state::open_session(&mut args)?;
    args.picture.view(&session)?;
    let surface_choice = SurfaceChoice::new(args.picture.backend, &session.workload())?;

    let event_loop = open_display()?;
    let events = EventSender(event_loop.create_proxy());
    quit_on_signals(events.clone())?;

    let state = ViewerState::new(args, session, events)?;
    let mut app = window::App::new(state, surface_choice, started);
    let loop_outcome = event_loop.run_app(&mut app).map_err(|error| {
        Error::new(ErrorKind::Output, format!("the display failed: {error}")).with_source(error)
    });

    let outcome = app.outcome.and(loop_outcome);
    if outcome.is_ok() {
        let dropped = summary::count(app.state.player.dropped(), "set");
        console::say(format_args!(
            "{dropped} dropped, back end {}",
            app.backend_name
        ));
    }

    // Even after a failure the user gets the command line, and files being written are finished.
    let closed = app.state.close();
    outcome.and(closed)
}

fn open_display() -> Result<EventLoop<ViewerEvent>> {
    EventLoop::with_user_event().build().map_err(|error| {
        log::debug!("no display could be opened: {error}");
        let message = "there is no display to play on; \
                       write a file instead with -o FILE, as in -o out.mp4";
        Error::new(ErrorKind::Output, message).with_source(error)
    })
}

/// Makes Ctrl-C and the like close the window in good order.
#[cfg(unix)]
fn quit_on_signals(events: EventSender) -> Result<()> {
    // With these handlers, the signal also stops any export, and a second one ends the program.
    console::interrupt();

    let mut signals = match signal_hook::iterator::Signals::new(console::stopping_signals()) {
        Ok(signals) => signals,
        Err(error) => {
            log::debug!("signals will not close the window: {error}");
            return Ok(());
        }
    };
    spawn("signals", move || {
        for signal in signals.forever() {
            log::debug!("closing the window on signal {signal}");
            events.send(ViewerEvent::Quit);
        }
    })?;
    Ok(())
}

#[cfg(not(unix))]
fn quit_on_signals(_: EventSender) -> Result<()> {
    Ok(())
}

/// What `doctor` says about the window and sound: each topic with its finding.
pub fn diagnose() -> [(&'static str, String); 2] {
    let window = match EventLoop::new() {
        Err(_) => "no display; -o writes files without one",
        Ok(_) => "ready",
    };
    let sound = match sound::device_name() {
        Ok(name) => name,
        Err(error) => format!("{error}; the window plays silently"),
    };
    [("window", window.to_owned()), ("sound", sound)]
}
