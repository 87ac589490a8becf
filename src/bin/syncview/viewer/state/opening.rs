//! Opening the inputs, and opening them again when one is added or their offsets are found.

use std::path::{Path, PathBuf};

use syncview::layout::View;
use syncview::sync::Rules;
use syncview::{Align, Composer, Result, Session, Time};

use super::ViewerState;
use super::moving::Move;
use crate::args::{Audio, Show};
use crate::viewer::EventSender;
use crate::viewer::feed::SessionFeed;
use crate::viewer::input::ViewerInput;
use crate::viewer::view_settings::ViewSettings;

/// How much of the recent frames is kept, so that stepping back and nudging need no decoding.
const CACHE_BYTES: usize = 512 << 20;

/// Opens the inputs. Offsets that are estimated are written into `args`, so that they can be
/// nudged and need not be found again.
pub fn open_session(args: &mut Show) -> Result<Session> {
    let wants_sound = args.picture.audio != Some(Audio::None);
    let mut builder = args.session()?.cache(CACHE_BYTES).live_sound(wants_sound);
    if shows_own_frame_times(args) {
        log::debug!("there is one input and no rate was given, so each of its frames is a set");
        builder = builder.lead_fastest();
    }
    let session = builder.open()?;
    crate::summary::warn_of_interlacing(&session);

    if matches!(args.timeline.align, Some(Align::By(_))) {
        args.timeline.keep_alignment_of(&session);
    }
    Ok(session)
}

/// Whether there is nothing to pair a single input with. Every frame of a variable-rate file can
/// then be shown at its own time.
pub(super) fn shows_own_frame_times(args: &Show) -> bool {
    args.timeline.inputs.paths.len() == 1 && !args.timeline.has_cadence()
}

/// The project that some options come from.
pub(super) fn project_of(args: &Show) -> Option<PathBuf> {
    let project = args.timeline.inputs.project.as_ref();
    project.map(|project| project.path.clone())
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
    /// Those that are heard in turn while none is chosen.
    pub sounds_in_turn: Vec<usize>,
    /// The view that the options ask for, and the one that they would give without any.
    pub opening_view: View,
    pub usual_view: View,
    /// Those that can be undone, the latest last.
    pub moves: Vec<Move>,
}

impl SessionFacts {
    pub fn of(session: &Session, args: &Show, events: &EventSender) -> Result<Self> {
        let rules = session.rules();
        let composer = Composer::new(session);
        let audio = args
            .picture
            .audio
            .unwrap_or_else(|| Audio::default_for(session));
        Ok(Self {
            opening_view: args.picture.view(session)?,
            usual_view: composer.view,
            composer,
            inputs: ViewerInput::all(session, events)?,
            rules: *rules,
            interval: rules.cadence.rate().interval(),
            is_live: session.is_live(),
            can_reopen: !session.inputs().any(|info| is_read_once(&info.path)),
            sound_input: audio.input_of(session)?,
            sounds_in_turn: Audio::inputs_in_turn(session),
            moves: Vec::new(),
        })
    }

    /// How the options that it was opened with show it.
    pub fn settings(&self, args: &Show) -> ViewSettings {
        let has_tile = Vec::from_iter(self.inputs.iter().map(|input| !input.is_sound));
        let mut settings = ViewSettings::new(self.opening_view, !args.picture.no_labels, &has_tile);
        settings.shows_cuts = args.picture.shows_cuts();
        settings
    }
}

impl ViewerState {
    pub(super) fn check_can_reopen(&self) -> Result<()> {
        if self.session.can_reopen {
            return Ok(());
        }
        Err(crate::usage(
            "a pipe or a device cannot be opened again; save it to a file",
        ))
    }

    /// Goes on from the same time under other options. If that fails, nothing changes.
    pub(super) fn reopen(&mut self, args: Show) -> Result<()> {
        self.check_can_reopen()?;
        log::debug!("opening the inputs again at {}", self.player.time());
        let events = Vec::from_iter(self.inputs().iter().map(|it| it.event_since_start));
        let moves = self.session.moves.clone();
        self.open_anew(args)?;
        // Once an input has gone, the others have other numbers.
        if self.inputs().len() >= events.len() {
            self.session.moves = moves;
            for (input, event) in self.session.inputs.iter_mut().zip(events) {
                input.event_since_start = event;
            }
        }
        Ok(())
    }

    pub(super) fn open_anew(&mut self, mut args: Show) -> Result<()> {
        let session = open_session(&mut args)?;
        let facts = SessionFacts::of(&session, &args, &self.events)?;
        let feed = SessionFeed::new(session, &args, self.events.clone())?;

        self.player.replace_feed(feed, facts.interval);
        self.player.is_live = facts.is_live;
        self.forget_measurements();
        self.args = args;
        self.session = facts;
        Ok(())
    }
}
