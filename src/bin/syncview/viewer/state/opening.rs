//! Opening the inputs, and opening them again when one is added or their offsets are found.

use std::path::{Path, PathBuf};

use syncview::align::Survey;
use syncview::layout::Layout;
use syncview::sync::Rules;
use syncview::{Align, ClockMap, Composer, Length, Rate, Result, Session, Time};

use super::ViewerState;
use crate::args::Show;
use crate::viewer::EventSender;
use crate::viewer::feed::SessionFeed;
use crate::viewer::input::ViewerInput;
use crate::viewer::view_settings::ViewSettings;

/// How much of the recent frames is kept, so that stepping back and nudging need no decoding.
const CACHE_BYTES: usize = 512 << 20;
/// An offset this close to a whole number of frames counts as that. It is about a sample of sound.
const WHOLE_FRAME_TOLERANCE: Time = Time::from_nanos(20_000);

/// Opens the inputs. Offsets that are estimated are written into `args`, so that they can be
/// nudged and need not be found again.
pub fn open_session(args: &mut Show) -> Result<Session> {
    let mut builder = args.session()?.cache(CACHE_BYTES);
    if shows_own_frame_times(args) {
        log::debug!("there is one input and no rate was given, so each of its frames is a set");
        builder = builder.lead_fastest();
    }
    let session = builder.open()?;
    crate::summary::warn_of_interlacing(&session);

    if matches!(args.timeline.align, Some(Align::By(_))) {
        let inputs = session.inputs().enumerate();
        let clocks = inputs.map(|(input, info)| (session.clock(input), info.rate));
        write_clocks(args, clocks);
    }
    Ok(session)
}

/// Whether there is nothing to pair a single input with. Every frame of a variable-rate file can
/// then be shown at its own time.
pub(super) fn shows_own_frame_times(args: &Show) -> bool {
    args.timeline.inputs.paths.len() == 1 && !args.timeline.has_cadence()
}

/// Replaces the alignment in `args` with an offset and a drift for each input's clock.
fn write_clocks(args: &mut Show, clocks: impl Iterator<Item = (ClockMap, Rate)>) {
    let timeline = &mut args.timeline;
    timeline.align = None;
    timeline.offset.clear();
    timeline.drift.clear();

    for (input, (clock, rate)) in clocks.enumerate() {
        log::debug!("input {input} takes the estimated clock {clock:?}");
        let offset = offset_in_frames_if_whole(clock, rate);
        timeline.offset.push((input, offset));
        if clock.drift_ppm() != 0.0 {
            timeline.drift.push((input, clock.drift_ppm()));
        }
    }
}

fn offset_in_frames_if_whole(clock: ClockMap, rate: Rate) -> Length {
    let offset = clock.offset();
    let frame_seconds = clock.length(Length::Frames(1), rate).as_secs_f64();
    let frames = Length::Frames((offset.as_secs_f64() / frame_seconds).round() as i64);
    if (clock.length(frames, rate) - offset).abs() <= WHOLE_FRAME_TOLERANCE {
        frames
    } else {
        offset.into()
    }
}

/// Whether a second reader would take bytes from the first, as with a pipe or a device.
fn is_read_once(path: &Path) -> bool {
    path.as_os_str() == "-" || (path.exists() && !path.is_file() && !path.is_dir())
}

/// What the window needs to know of a session, which itself moves to the feed's thread.
pub(super) struct SessionFacts {
    pub composer: Composer,
    pub inputs: Vec<ViewerInput>,
    /// How sets are made, and which times `--start` and `--duration` allow.
    pub rules: Rules,
    /// The usual time between sets.
    pub interval: Time,
    pub is_live: bool,
    can_reopen: bool,
    /// The input that is heard unless the sound is muted.
    pub sound_input: Option<usize>,
}

impl SessionFacts {
    pub fn of(session: &Session, args: &Show, events: &EventSender) -> Result<Self> {
        let rules = session.rules();
        Ok(Self {
            composer: Composer::new(session),
            inputs: ViewerInput::all(session, &args.timeline.offset, events)?,
            rules: *rules,
            interval: rules.cadence.rate().interval(),
            is_live: session.is_live(),
            can_reopen: !session.inputs().any(|info| is_read_once(&info.path)),
            sound_input: args.picture.sound(session)?,
        })
    }
}

impl ViewerState {
    /// The options that give what is on show, with the user's nudges and layout.
    pub(super) fn current_args(&self) -> Show {
        let mut args = self.args.clone();

        args.timeline.offset.clear();
        for (number, input) in self.inputs().iter().enumerate() {
            if input.offset() != Length::Frames(0) {
                args.timeline.offset.push((number, input.offset()));
            }
        }

        let view = self.settings.view;
        args.picture.layout = Some(view.layout);
        args.picture.pair = (self.settings.input_count > 1).then_some(view.pair);
        args.picture.wipe = view.wipe;
        args.picture.gain = view.gain.into();
        args
    }

    pub(super) fn check_can_reopen(&self) -> Result<()> {
        if self.session.can_reopen {
            return Ok(());
        }
        Err(crate::usage(
            "a pipe or a device cannot be opened again; save it to a file",
        ))
    }

    /// Goes on from the same time under other options. If that fails, nothing changes.
    fn reopen(&mut self, mut args: Show) -> Result<()> {
        self.check_can_reopen()?;
        log::debug!("opening the inputs again at {}", self.player.time());
        let session = open_session(&mut args)?;
        let facts = SessionFacts::of(&session, &args, &self.events)?;
        let feed = SessionFeed::new(session, &args, self.events.clone())?;

        self.player.replace_feed(feed, facts.interval);
        self.player.is_live = facts.is_live;
        self.args = args;
        self.session = facts;
        Ok(())
    }

    /// Adds files as further inputs.
    pub fn add_inputs(&mut self, paths: Vec<PathBuf>) {
        let mut args = self.current_args();
        args.timeline.inputs.paths.extend(paths);
        args.timeline.inputs.expand();
        if let Err(error) = self.reopen(args) {
            return self.report(&error);
        }

        // The default layout depends on the number of inputs. One that the user chose stays.
        let input_count = self.inputs().len();
        let mut view = self.settings.view;
        if view.layout == Layout::default_for(self.settings.input_count) {
            view.layout = Layout::default_for(input_count);
        }
        self.settings = ViewSettings::new(view, self.settings.labels, input_count);
        self.settings.selected = input_count - 1;
    }

    /// Starts to look for the offsets, unless that is under way.
    pub(super) fn start_survey(&mut self) -> Result<()> {
        if self.is_surveying {
            return Ok(());
        }
        // An older note would hide the one that says that the search is on.
        self.note = None;
        self.check_can_reopen()?;
        self.tasks.survey(&self.args)?;
        self.is_surveying = true;
        Ok(())
    }

    /// Puts the estimated offsets in place of those so far.
    pub fn finish_survey(&mut self, survey: Result<Survey>) {
        self.is_surveying = false;
        if let Err(error) = survey.and_then(|survey| self.apply_survey(&survey)) {
            self.report(&error);
        }
    }

    fn apply_survey(&mut self, survey: &Survey) -> Result<()> {
        // An input that was added during the survey has no estimate, so its offset goes to 0.
        let rates = self.inputs().iter().map(|input| input.rate);
        let clocks = survey.clocks()?.into_iter().zip(rates);

        let mut args = self.current_args();
        write_clocks(&mut args, clocks);
        self.reopen(args)?;

        self.show_note(format!(
            "aligned by {}, with a confidence of {:.2}",
            survey.method,
            survey.confidence()
        ));
        Ok(())
    }
}
