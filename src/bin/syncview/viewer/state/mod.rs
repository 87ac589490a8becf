//! Everything that the window shows and the user changes, without the window itself.

mod aligning;
mod apply;
mod curve;
mod editing;
mod files;
mod moving;
mod opening;
mod options;
mod tools;

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Instant;

use curve::CurveState;
use opening::SessionFacts;
pub use opening::open_session;
use syncview::layout::Tile;
use syncview::render::Scene;
use syncview::{Error, Frame, FrameSet, Result, Session, Size, Time};
use tools::ShownTools;

use super::actions::Action;
use super::dialog::Dialog;
use super::feed::SessionFeed;
use super::input::ViewerInput;
use super::player::{PlaybackAnchor, Player};
use super::quality::CurveMeter;
use super::scopes::ScopeCounter;
use super::sound::{SoundCue, SoundPlayer};
use super::tasks::{BackgroundTasks, MeasureRequest};
use super::view_settings::ViewSettings;
use super::{EventSender, WallClock};
use crate::args::Show;
use crate::{console, names};

const NOTE_DURATION: Time = Time::from_millis(6000);
/// A live input's sound is heard this long after its pictures, by when it has arrived.
const LIVE_SOUND_DELAY: Time = Time::from_millis(400);

/// A message in the status line.
struct StatusNote {
    text: String,
    /// The wall time at which it goes.
    expires: Time,
}

/// One frame of the pair that is measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct MeasuredFrame {
    input: usize,
    number: Option<u64>,
}

/// The PSNR and SSIM of the pair on show.
#[derive(Default)]
struct PairMeasurement {
    /// Goes up with each pair, so that a late answer about an earlier one is ignored.
    ticket: u64,
    frames: Option<[MeasuredFrame; 2]>,
    /// `None` until the answer has come.
    text: Option<String>,
}

/// The parts of the state that change with time alone.
#[derive(PartialEq, Eq)]
struct TimedState {
    revision: u64,
    is_playing: bool,
    has_note: bool,
}

/// What the event loop has to do after a [`ViewerState::tick`].
pub struct TickResult {
    pub needs_redraw: bool,
    /// When to tick again. With `None`, the next event is soon enough.
    pub next_tick: Option<Instant>,
}

pub struct ViewerState {
    /// The options that the session was opened with.
    args: Show,
    session: SessionFacts,
    pub player: Player<Frame, SessionFeed>,
    pub settings: ViewSettings,
    pub shows_help: bool,
    /// The size of the window's picture, once that has been drawn.
    pub canvas: Option<Size>,
    waiting_actions: VecDeque<Action>,
    pub dialog: Option<Dialog>,
    /// The project that was last opened or saved.
    project: Option<PathBuf>,
    pub is_muted: bool,
    pub tools: ShownTools,
    pub scopes: ScopeCounter,
    quality: CurveState,
    sound: SoundPlayer,
    tasks: BackgroundTasks,
    events: EventSender,
    clock: WallClock,
    note: Option<StatusNote>,
    measurement: PairMeasurement,
    /// The inputs whose offsets are being estimated, if any are.
    surveyed: Option<Vec<PathBuf>>,
}

impl ViewerState {
    pub fn new(args: Show, session: Session, events: EventSender) -> Result<Self> {
        let clock = WallClock::start();
        let facts = SessionFacts::of(&session, &args, &events)?;

        let feed = SessionFeed::new(session, &args, events.clone())?;
        let mut player = Player::new(feed, facts.interval);
        player.is_live = facts.is_live;

        let settings = facts.settings(&args);
        let mut state = Self {
            project: opening::project_of(&args),
            args,
            session: facts,
            player,
            settings,
            shows_help: false,
            canvas: None,
            waiting_actions: VecDeque::new(),
            dialog: None,
            is_muted: false,
            tools: ShownTools::default(),
            scopes: ScopeCounter::new(events.clone())?,
            quality: CurveState::new(CurveMeter::new(events.clone())?),
            sound: SoundPlayer::new(clock)?,
            tasks: BackgroundTasks::new(events.clone())?,
            events,
            clock,
            note: None,
            measurement: PairMeasurement::default(),
            surveyed: None,
        };
        state.take_playing_from_args();
        Ok(state)
    }

    pub fn title(&self) -> String {
        match self.project.as_ref().and_then(|path| path.file_name()) {
            Some(name) => format!("syncview: {}", name.display()),
            None => format!("syncview: {}", self.input_names().join(", ")),
        }
    }

    pub fn input_names(&self) -> &[String] {
        self.session.composer.names()
    }

    pub fn inputs(&self) -> &[ViewerInput] {
        &self.session.inputs
    }

    /// The input that is heard unless the sound is muted.
    pub fn sound_input(&self) -> Option<usize> {
        self.session.sound_input
    }

    /// The part of the timeline that can be played.
    pub fn span(&self) -> Range<Time> {
        let allowed = self.session.rules.start..self.session.rules.end;

        // A pipe or a camera states no end, so the span also grows to hold the set on show.
        let bounding = self.inputs().iter().filter(|input| input.bounds_span);
        let input_ends = bounding.map(|input| input.span().end);
        let shown = self.player.shown();
        let shown_end = shown.map(|set| set.time + self.session.interval);
        let end = input_ends.chain(shown_end).max().unwrap_or(allowed.end);

        allowed.start..end.min(allowed.end).max(allowed.start)
    }

    /// The size that was asked for, or else the canvas on which the largest input keeps its size.
    pub fn natural_size(&mut self) -> Size {
        self.update_composer();
        let size = self.args.picture.size;
        size.unwrap_or_else(|| self.session.composer.natural_size())
    }

    fn update_composer(&mut self) {
        let cuts = self.settings.shows_cuts.then(|| self.cuts());
        let composer = &mut self.session.composer;
        composer.view = self.settings.view;
        composer.labels = self.settings.labels;
        composer.cuts = cuts.unwrap_or_default();
    }

    /// Where each input of the set on show goes on a canvas.
    pub fn tiles(&mut self, canvas: Size) -> Vec<Tile> {
        self.update_composer();
        match self.player.shown() {
            Some(set) => self.session.composer.tiles(set, canvas),
            None => Vec::new(),
        }
    }

    /// The set on show, ready to be drawn on a canvas.
    pub fn scene(&mut self, canvas: Size) -> Scene {
        self.update_composer();
        let mut scene = match self.player.shown() {
            Some(set) => self.session.composer.scene(set, canvas),
            None => Scene::default(),
        };

        // People zoom in to look at single pixels, which smoothing would hide.
        scene.sharp = self.settings.view.zoom > 1.0;
        scene
    }

    /// The message for the status line, if there is one.
    pub fn note(&self) -> Option<&str> {
        match &self.note {
            Some(note) => Some(&note.text),
            None if self.surveyed.is_some() => Some("finding the offsets…"),
            None if !self.quality.waiting_jumps.is_empty() => {
                Some("looking for the worst frame… n goes to the worst so far")
            }
            None => None,
        }
    }

    /// Puts a message in the status line for a few seconds.
    pub fn show_note(&mut self, text: String) {
        let expires = self.clock.now() + NOTE_DURATION;
        self.note = Some(StatusNote { text, expires });
    }

    /// Reports an error that the viewer survives. It goes to stderr too, since notes do not last.
    fn report(&mut self, error: &Error) {
        console::say(format_args!("syncview: {}", names::worded(error)));
        self.show_note(super::worded(error));
    }

    /// The PSNR and SSIM of the pair on show, while paused.
    pub fn measurement(&self) -> Option<&str> {
        self.measurement.text.as_deref()
    }

    /// Has all that is on show measured again, since the inputs may be others now.
    fn forget_measurements(&mut self) {
        self.measurement.frames = None;
        self.forget_curve();
    }

    pub fn finish_measurement(&mut self, ticket: u64, text: String) {
        if ticket == self.measurement.ticket {
            self.measurement.text = Some(text);
        }
    }

    /// Brings everything up to the present.
    pub fn tick(&mut self) -> TickResult {
        let now = self.clock.now();
        let before = self.timed_state();

        let next_set_due = self.player.tick(now);
        if let Some(error) = self.player.feed.failure.take() {
            self.report(&error);
        }
        let has_acted = self.apply_waiting();
        self.note.take_if(|note| note.expires <= now);
        self.update_measurement();
        self.update_curve();
        self.update_scopes();
        self.update_sound();

        let note_expires = self.note.as_ref().map(|note| note.expires);
        // The player has yet to see what those actions asked of it.
        let at_once = has_acted.then_some(now);
        let next_tick = [next_set_due, note_expires, at_once]
            .into_iter()
            .flatten()
            .min();
        TickResult {
            needs_redraw: has_acted || self.timed_state() != before,
            next_tick: next_tick.map(|time| self.clock.instant_of(time)),
        }
    }

    fn timed_state(&self) -> TimedState {
        TimedState {
            revision: self.player.revision(),
            is_playing: self.player.is_playing(),
            has_note: self.note.is_some(),
        }
    }

    /// Has the pair on show measured, if the viewer is paused and the pair is a new one.
    fn update_measurement(&mut self) {
        let (first, second) = self.settings.view.pair;
        let has_pair = |set: &&FrameSet| first.max(second) < set.slots.len();
        let paused_set = self.player.shown().filter(|_| !self.player.is_playing());
        let set = paused_set.filter(has_pair);

        let frames = set.map(|set| {
            [first, second].map(|input| MeasuredFrame {
                input,
                number: set.slots[input].sample.as_ref().map(|sample| sample.index),
            })
        });
        if frames == self.measurement.frames {
            return;
        }

        let ticket = self.measurement.ticket + 1;
        self.measurement = PairMeasurement {
            ticket,
            frames,
            text: None,
        };
        let picture_of = |input: usize| set?.slots[input].value()?.video().cloned();
        if let Some(reference) = picture_of(first)
            && let Some(other) = picture_of(second)
        {
            self.tasks.measure(MeasureRequest {
                ticket,
                reference,
                other,
            });
        }
    }

    /// Makes the sound follow the player.
    fn update_sound(&mut self) {
        let is_audible = !self.is_muted && self.player.is_playing() && self.player.speed() == 1.0;
        let Some(number) = self.session.sound_input.filter(|_| is_audible) else {
            return self.sound.close();
        };

        // Unless one input has been chosen, each is heard where those before it have no sound.
        let inputs = &self.session.inputs;
        let heard = match self.args.picture.audio {
            Some(_) => &[number][..],
            None => &self.session.sounds_in_turn,
        };
        let is_live = heard.iter().any(|&input| inputs[input].is_live);
        let delay = if is_live {
            LIVE_SOUND_DELAY
        } else {
            Time::ZERO
        };
        if let Some(anchor) = self.player.sound_anchor() {
            let cue = SoundCue {
                inputs: heard.iter().map(|&it| (it, inputs[it].clock())).collect(),
                anchor: PlaybackAnchor {
                    wall: anchor.wall + delay,
                    ..anchor
                },
                is_live,
            };
            self.sound.play(&cue, |input| inputs[input].sound.clone());
        } else {
            // There is no anchor during a seek, which will soon be over.
            self.sound.pause();
        }
    }

    /// Stops playing, prints the command that shows the same again, and waits for any files that
    /// are being written.
    pub fn close(mut self) -> Result<()> {
        let mut command_line = self.current_args().command_line();
        command_line.push(b'\n');

        // An export can take long to finish, and the sound and the decoders should not outlast the
        // window.
        self.quality.meter.close();
        drop(self.sound);
        drop(self.player);

        let printed = self.tasks.print_command(command_line);
        self.tasks.finish();
        printed
    }
}
