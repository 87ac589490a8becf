//! Everything that the window shows and the user changes, without the window.

mod inputs;

use std::time::Instant;

use inputs::Inputs;
pub use inputs::open;
use syncview::layout::Tile;
use syncview::render::Scene;
use syncview::{Frame, Result, Session, Size, Time};

use super::actions::Action;
use super::feeder::Feeder;
use super::jobs::Jobs;
use super::lanes::Lane;
use super::look::Look;
use super::player::{Player, picture_of};
use super::sound::{Cue, Sound};
use super::{Waker, wall};
use crate::args::{Audio, Show};
use crate::console;

/// How long a note stays.
const NOTE_TIME: Time = Time::from_millis(4000);

/// The pair last sent for measuring.
#[derive(Default)]
struct Measured {
    ticket: u64,
    /// Each of the two inputs, with its frame number.
    pair: Vec<(usize, Option<u64>)>,
    figures: Option<String>,
}

pub struct Model {
    args: Show,
    inputs: Inputs,
    pub player: Player<Frame, Feeder>,
    pub look: Look,
    pub help: bool,
    pub muted: bool,
    sound: Sound,
    jobs: Jobs,
    waker: Waker,
    epoch: Instant,
    /// A message, and when it goes.
    note: Option<(String, Time)>,
    measured: Measured,
    /// Whether offsets are being estimated.
    surveying: bool,
}

impl Model {
    pub fn new(args: Show, session: Session, waker: Waker) -> Result<Self> {
        let (count, epoch) = (session.inputs().len(), Instant::now());
        let inputs = Inputs::of(&session, &args, &waker)?;
        let mut player = Player::new(Feeder::new(session, &args, waker.clone())?, inputs.interval);
        player.live = inputs.live;
        Ok(Self {
            player,
            look: Look::new(args.picture.view(count)?, !args.picture.no_labels, count),
            help: false,
            muted: false,
            sound: Sound::new(epoch)?,
            jobs: Jobs::new(waker.clone())?,
            note: None,
            measured: Measured::default(),
            surveying: false,
            args,
            inputs,
            waker,
            epoch,
        })
    }

    pub fn names(&self) -> &[String] {
        self.inputs.composer.names()
    }

    pub fn lanes(&self) -> &[Lane] {
        &self.inputs.lanes
    }

    /// The input that is heard unless muted.
    pub fn sound_input(&self) -> Option<usize> {
        self.inputs.sound
    }

    /// The part of the timeline that can be played.
    pub fn span(&self) -> (Time, Time) {
        let (start, end) = self.inputs.window;
        let shown = self
            .player
            .shown()
            .map(|set| set.time + self.inputs.interval);
        (
            start,
            self.lanes()
                .iter()
                .map(|lane| lane.span().1)
                .chain(shown)
                .max()
                .unwrap_or(end)
                .min(end)
                .max(start),
        )
    }

    /// The canvas on which the largest input keeps its size, or the one asked for.
    pub fn natural_size(&mut self) -> Size {
        self.inputs.composer.view = self.look.unzoomed();
        self.args
            .picture
            .size
            .unwrap_or_else(|| self.inputs.composer.natural_size())
    }

    pub fn tiles(&mut self, canvas: Size) -> Vec<Tile> {
        self.inputs.composer.view = self.look.view;
        self.player
            .shown()
            .map(|set| self.inputs.composer.tiles(set, canvas))
            .unwrap_or_default()
    }

    pub fn scene(&mut self, canvas: Size) -> Scene {
        let composer = &mut self.inputs.composer;
        (composer.view, composer.labels) = (self.look.view, self.look.labels);
        let mut scene = self
            .player
            .shown()
            .map(|set| composer.scene(set, canvas))
            .unwrap_or_default();
        scene.sharp = self.look.view.zoom > 1.0;
        scene
    }

    pub fn note(&self) -> Option<&str> {
        self.note
            .as_ref()
            .map(|(text, _)| text.as_str())
            .or(self.surveying.then_some("finding the offsets…"))
    }

    pub fn say(&mut self, text: String) {
        self.note = Some((text, wall(self.epoch.elapsed()) + NOTE_TIME));
    }

    fn report(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            console::say(format_args!("syncview: {error}"));
            self.say(error.to_string());
        }
    }

    /// PSNR and SSIM of the pair on show, while paused.
    pub fn figures(&self) -> Option<&str> {
        self.measured.figures.as_deref()
    }

    pub fn measured(&mut self, ticket: u64, text: String) {
        if ticket == self.measured.ticket {
            self.measured.figures = Some(text);
        }
    }

    fn measure(&mut self) {
        let (first, second) = self.look.view.pair;
        let set = self
            .player
            .shown()
            .filter(|set| !self.player.is_playing() && first.max(second) < set.slots.len());
        let pair = set.map_or(Vec::new(), |set| {
            [first, second]
                .map(|input| (input, picture_of(set)[input]))
                .to_vec()
        });
        if pair != self.measured.pair {
            self.measured = Measured {
                ticket: self.measured.ticket + 1,
                pair,
                figures: None,
            };
            let frame = |input: usize| set?.slots[input].value()?.video().cloned();
            if let Some(frames) = frame(first).zip(frame(second)) {
                self.jobs.measure(self.measured.ticket, frames.into());
            }
        }
    }

    /// Brings everything up to the present. Returns whether what is shown has changed, and when to call again.
    pub fn tick(&mut self) -> (bool, Option<Instant>) {
        let now = wall(self.epoch.elapsed());
        let state = |this: &Self| {
            (
                this.player.revision(),
                this.player.is_playing(),
                this.note.is_some(),
            )
        };
        let before = state(self);
        let due = self.player.tick(now);
        if let Some(error) = self.player.feed.failure.take() {
            self.report(Err(error));
        }
        self.note.take_if(|(_, until)| *until <= now);
        self.measure();

        let heard = self
            .inputs
            .sound
            .filter(|_| !self.muted && self.player.is_playing() && self.player.speed() == 1.0);
        let cue = heard
            .zip(self.player.sound_anchor())
            .and_then(|(input, anchor)| {
                let lane = &self.inputs.lanes[input];
                Some((
                    Cue {
                        input,
                        clock: lane.clock(),
                        anchor,
                    },
                    lane.sound.as_ref()?,
                ))
            });
        self.sound.follow(cue, heard.is_some());

        let wake = due
            .into_iter()
            .chain(self.note.as_ref().map(|(_, until)| *until))
            .min();
        (
            state(self) != before,
            wake.map(|wall| self.epoch + std::time::Duration::from_nanos(wall.as_nanos() as u64)),
        )
    }

    pub fn apply(&mut self, action: Action) {
        let (start, end) = self.span();
        let within = |time: Time| time.min(end - Time::NANOSECOND).max(start);
        match action {
            Action::Step(false)
            | Action::Jump(_)
            | Action::Seek(_)
            | Action::Speed(_)
            | Action::Loop
            | Action::Mark
            | Action::Export
                if self.inputs.live =>
            {
                self.say("live inputs can only be paused; record them with -o".to_owned());
            }
            Action::Toggle => self.player.toggle(),
            Action::Step(forward) => self.player.step(forward),
            Action::Jump(by) => {
                // Aiming between two sets keeps rounding from landing on the earlier.
                let nearest = if self.player.is_busy() {
                    0
                } else {
                    self.inputs.interval.as_nanos() / 2
                };
                self.player
                    .seek(within(self.player.time() + by + Time::from_nanos(nearest)));
            }
            Action::Seek(time) => self.player.seek(within(time)),
            Action::Speed(doublings) => self
                .player
                .change_speed(doublings, wall(self.epoch.elapsed())),
            Action::Loop => self.player.looping = !self.player.looping,
            Action::Mark => self.player.mark(),
            Action::Look(change) => self.look.apply(change),
            Action::Nudge(nudge) => {
                let input = self.look.selected;
                self.inputs.lanes[input].nudge(nudge);
                self.player.feed.clocks[input] = self.inputs.lanes[input].clock();
                self.player.refresh();
            }
            Action::Align if self.surveying => {}
            Action::Align => {
                let started = self
                    .check_reopening()
                    .and_then(|()| self.jobs.survey(&self.args));
                (self.surveying, self.note) = (started.is_ok(), None);
                self.report(started);
            }
            Action::Mute => self.muted = !self.muted,
            Action::NextSound => {
                let (count, from) = (
                    self.lanes().len(),
                    self.inputs.sound.map_or(0, |input| input + 1),
                );
                self.inputs.sound = (from..from + count)
                    .map(|n| n % count)
                    .find(|&input| self.lanes()[input].sound.is_some());
                self.args.picture.audio = self.inputs.sound.map(Audio::Input);
                self.muted = false;
            }
            Action::Snapshot => {
                let size = self.natural_size();
                self.inputs.composer.labels = self.args.picture.labels;
                let Some(scene) = self
                    .player
                    .shown()
                    .map(|set| self.inputs.composer.scene(set, size))
                else {
                    return;
                };
                let started = self.jobs.snapshot(scene, size, self.args.picture.backend);
                self.report(started);
            }
            Action::Export => {
                let (mut args, mut span) = (self.settings(), (start, end));
                if let (Some(first), Some(last)) = self.player.marks() {
                    span = (first, last + Time::NANOSECOND);
                    (args.timeline.start, args.timeline.duration) =
                        (Some(first.into()), Some((span.1 - first).into()));
                }
                if inputs::leads_itself(&args) {
                    args.timeline.lead = Some(0);
                }
                let started = self
                    .check_reopening()
                    .and_then(|()| self.jobs.export(args, self.look.unzoomed(), span));
                self.report(started);
            }
            Action::Help => self.help = !self.help,
            Action::Fullscreen | Action::Escape | Action::Quit => {}
        }
    }

    /// Stops playing, prints the command that shows the same again, and waits for files that are being written.
    pub fn close(self) -> Result<()> {
        let line = [self.settings().command_line(), b"\n".to_vec()].concat();
        drop((self.sound, self.player));
        let printed = console::print(line);
        self.jobs.finish();
        printed
    }
}
