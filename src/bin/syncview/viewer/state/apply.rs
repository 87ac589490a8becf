//! What each action does to the state.

use syncview::{Result, Time};

use super::{ViewerState, opening};
use crate::args::Audio;
use crate::viewer::actions::{Action, Direction, Nudge};
use crate::viewer::player::LoopMarks;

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
    )
}

/// Whether an action chooses what is on show. A jump that still waits must not undo that.
fn moves_playhead(action: Action) -> bool {
    matches!(
        action,
        Action::PlayOrPause | Action::Step(_) | Action::Jump(_) | Action::Seek(_)
    )
}

impl ViewerState {
    /// Carries out an action. If it fails, the user is told and the viewer goes on.
    pub fn apply(&mut self, action: Action) {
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
            Action::Speed(change) => self.player.change_speed(change, self.clock.now()),
            Action::ToggleLoop => self.player.loops_all = !self.player.loops_all,
            Action::MarkLoop => self.player.mark_loop(),
            Action::View(change) => self.settings.apply(change),
            Action::Nudge(nudge) => self.nudge(nudge),
            Action::Align => self.start_survey()?,
            Action::ToggleTool(tool) => self.toggle_tool(tool)?,
            Action::Worst(direction) => self.jump_to_worst(direction)?,
            Action::ToggleToolButtons => self.shows_tool_buttons = !self.shows_tool_buttons,
            Action::ToggleMute => self.is_muted = !self.is_muted,
            Action::NextSound => self.take_next_sound(),
            Action::Snapshot => self.snapshot()?,
            Action::Export => self.export()?,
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

    fn nudge(&mut self, nudge: Nudge) {
        let number = self.settings.selected;
        let input = &mut self.session.inputs[number];
        input.nudge(nudge);
        log::debug!("input {number} is nudged to {:?}", input.offset());

        self.player.feed.clocks[number] = input.clock();
        self.player.refresh();
    }

    fn take_next_sound(&mut self) {
        let inputs = self.inputs();
        let first_candidate = self.session.sound_input.map_or(0, |current| current + 1);
        let mut candidates = (0..inputs.len()).map(|step| (first_candidate + step) % inputs.len());
        let next = candidates.find(|&number| inputs[number].sound.is_some());

        self.session.sound_input = next;
        // Exports and the command line that is printed at the end take the same sound.
        self.args.picture.audio = next.map(Audio::Input);
        self.is_muted = false;
    }

    fn snapshot(&mut self) -> Result<()> {
        let size = self.natural_size();
        let Some(set) = self.player.shown() else {
            return Ok(());
        };

        // The file is what `-o` would write, whatever the window's zoom and labels.
        let composer = &mut self.session.composer;
        composer.view = self.settings.unzoomed();
        composer.labels = self.args.picture.labels;
        let scene = composer.scene(set, size);

        self.tasks.snapshot(scene, size, self.args.picture.backend)
    }

    fn export(&mut self) -> Result<()> {
        self.check_can_reopen()?;

        let mut args = self.current_args();
        let mut span = self.span();
        if let LoopMarks::Both { first, last } = self.player.loop_marks() {
            // The loop includes its last set, but a duration excludes its end.
            span = first..last + Time::NANOSECOND;
            args.timeline.start = Some(span.start.into());
            args.timeline.duration = Some((span.end - span.start).into());
        }
        // The export has to have the same sets as the window, or the loop's ends would miss them.
        if opening::shows_own_frame_times(&args) {
            args.timeline.lead = Some(0);
        }

        log::debug!("exporting from {} to {}", span.start, span.end);
        self.tasks.export(args, self.settings.unzoomed(), span)
    }
}
