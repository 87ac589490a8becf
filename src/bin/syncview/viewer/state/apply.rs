//! What each action does to the state.

use syncview::{Result, Time};

use super::ViewerState;
use crate::viewer::actions::{Action, Direction, InputChange, ViewChange};

/// Whether an action makes no sense for live inputs, which come only once and at their own pace.
fn needs_recorded_inputs(action: Action) -> bool {
    matches!(
        action,
        Action::Step(Direction::Back)
            | Action::Jump(_)
            | Action::Seek(_)
            | Action::Speed(_)
            | Action::ToggleLoop
            | Action::MarkLoop
            | Action::Export
            | Action::Input(_, InputChange::MarkEvent)
            | Action::Selected(InputChange::MarkEvent)
    )
}

/// Whether an action chooses what is on show. A jump that still waits must not undo that.
fn moves_playhead(action: Action) -> bool {
    matches!(
        action,
        Action::PlayOrPause | Action::Step(_) | Action::Jump(_) | Action::Seek(_)
    )
}

/// Whether an action marks the frame on show, which is not known until a seek or a step has ended.
fn marks_frame(action: Action) -> bool {
    match action {
        Action::Input(_, change) | Action::Selected(change) => {
            matches!(change, InputChange::MarkEvent | InputChange::CutTo)
        }
        _ => matches!(action, Action::MarkLoop),
    }
}

impl ViewerState {
    /// Carries out an action. If it fails, the user is told and the viewer goes on.
    ///
    /// A mark waits for its frame, and later actions wait behind it.
    pub fn apply(&mut self, action: Action) {
        self.waiting_actions.push_back(action);
        self.apply_waiting();
    }

    /// Returns whether any action was ready.
    pub(super) fn apply_waiting(&mut self) -> bool {
        let count = self.waiting_actions.len();
        while let Some(&action) = self.waiting_actions.front() {
            if marks_frame(action) && self.player.is_busy() {
                break;
            }
            self.waiting_actions.pop_front();
            self.apply_now(action);
        }
        self.waiting_actions.len() < count
    }

    fn apply_now(&mut self, action: Action) {
        if self.session.is_live && needs_recorded_inputs(action) {
            log::debug!("ignoring {action:?}, since there are live inputs");
            self.show_note("live inputs can only be paused; record them with -o".to_owned());
        } else if let Err(error) = self.try_apply(action) {
            self.report(&error);
        }
    }

    fn try_apply(&mut self, action: Action) -> Result<()> {
        if moves_playhead(action) {
            self.quality.waiting_jumps.clear();
        }
        match action {
            Action::PlayOrPause => self.player.play_or_pause(),
            Action::Step(direction) => self.player.step(direction),
            Action::Jump(distance) => self.jump(distance),
            Action::Seek(time) => self.seek(time),
            Action::Speed(change) => {
                self.player.change_speed(change, self.clock.now());
                self.args.picture.speed = self.player.speed();
            }
            Action::ToggleLoop => self.player.loops_all = !self.player.loops_all,
            Action::MarkLoop => self.player.mark_loop(),
            Action::View(ViewChange::ToggleCuts) if self.cuts().is_empty() => {
                self.show_note("there are no cuts yet; u cuts to the selected input".to_owned());
            }
            Action::View(change) => self.settings.apply(change),
            Action::Input(input, change) => self.change_input(input, change)?,
            Action::Selected(change) => self.change_input(self.settings.selected, change)?,
            Action::UndoMove => self.undo_move()?,
            Action::ForgetEvents => {
                for input in &mut self.session.inputs {
                    input.event_since_start = None;
                }
            }
            Action::RemoveCut => self.remove_cut()?,
            Action::Align => self.start_survey()?,
            Action::ToggleTool(tool) => self.toggle_tool(tool)?,
            Action::Worst(direction) => self.jump_to_worst(direction)?,
            Action::ToggleMute => self.is_muted = !self.is_muted,
            Action::NextSound => self.take_next_sound(),
            Action::Snapshot => self.snapshot()?,
            Action::Export => self.export(None)?,
            Action::Save => self.save()?,
            Action::Ask(question) => self.ask(question),
            Action::Answer => self.take_answer(),
            Action::CloseDialog => self.dialog = None,
            Action::ToggleHelp => self.shows_help = !self.shows_help,
            // The event loop handles these, since they need the window.
            Action::ToggleFullscreen | Action::Escape | Action::Quit => {}
        }
        Ok(())
    }

    fn seek(&mut self, time: Time) {
        let span = self.span();
        let last_moment = span.end - Time::NANOSECOND;
        self.player.seek(time.min(last_moment).max(span.start));
    }

    fn jump(&mut self, distance: Time) {
        // A seek lands on the last set at or before its target. So a jump aims half a set further,
        // or rounding could leave it one set short. During a seek the player's time is such a
        // target already, and adding more for each key would mount up.
        let margin = if self.player.is_busy() {
            Time::ZERO
        } else {
            Time::from_nanos(self.session.interval.as_nanos() / 2)
        };
        self.seek(self.player.time() + distance + margin);
    }

    fn take_next_sound(&mut self) {
        let inputs = self.inputs();
        let first_candidate = self.session.sound_input.map_or(0, |current| current + 1);
        let mut candidates = (0..inputs.len()).map(|step| (first_candidate + step) % inputs.len());
        let next = candidates.find(|&number| inputs[number].sound.is_some());
        self.hear(next);
    }
}
