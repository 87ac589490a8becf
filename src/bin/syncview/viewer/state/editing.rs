//! Changes to what an input is, and to the switch list.

use syncview::{Flip, Length, Result, Rotation, Time};

use super::ViewerState;
use crate::args::Audio;
use crate::viewer::actions::InputChange;

/// Gives an input this value of an option, or none.
fn set<T>(values: &mut Vec<(usize, T)>, input: usize, value: Option<T>) {
    values.retain(|(own, _)| *own != input);
    values.extend(value.map(|value| (input, value)));
}

fn get<T: Copy>(values: &[(usize, T)], input: usize) -> Option<T> {
    let own = values.iter().find(|(own, _)| *own == input);
    own.map(|(_, value)| *value)
}

/// Adds so many quarters to an input's rotation.
fn turn(rotations: &mut Vec<(usize, Rotation)>, input: usize, quarters: usize) {
    const TURNS: [Rotation; 4] = [
        Rotation::None,
        Rotation::Quarter,
        Rotation::Half,
        Rotation::ThreeQuarters,
    ];

    let before = get(rotations, input).unwrap_or_default();
    let quarters_before = TURNS.iter().position(|it| *it == before).unwrap_or(0);
    let after = TURNS[(quarters_before + quarters) % TURNS.len()];
    set(rotations, input, (after != Rotation::None).then_some(after));
}

impl ViewerState {
    pub(super) fn change_input(&mut self, input: usize, change: InputChange) -> Result<()> {
        // A menu may still be open for an input that has gone.
        if input >= self.inputs().len() {
            return Ok(());
        }
        self.settings.selected = input;
        match change {
            InputChange::Nudge(nudge) => self.nudge(input, nudge),
            InputChange::Grab => self.remember_offsets(),
            InputChange::Drag(distance) => self.drag(input, distance),
            InputChange::ResetOffset => self.reset_offset(input),
            InputChange::MarkEvent => self.mark_event(input)?,
            InputChange::CutTo => self.cut_to(input)?,
            InputChange::Hear => self.hear(Some(input)),
            InputChange::Rotate => self.rotate(input)?,
            InputChange::Mirror => self.mirror(input)?,
            InputChange::Remove => self.remove(input)?,
        }
        Ok(())
    }

    pub(super) fn hear(&mut self, input: Option<usize>) {
        self.session.sound_input = input;
        // Exports and the command line that is printed at the end take the same sound.
        self.args.picture.audio = input.map(Audio::Input);
        self.is_muted = false;
    }

    pub(super) fn rename(&mut self, input: usize, name: String) -> Result<()> {
        let mut args = self.current_args();
        set(
            &mut args.timeline.inputs.label,
            input,
            Some(name).filter(|it| !it.is_empty()),
        );
        self.reopen(args)
    }

    fn rotate(&mut self, input: usize) -> Result<()> {
        let mut args = self.current_args();
        let corrections = &mut args.timeline.inputs.corrections;
        // A picture is mirrored after it is turned, which makes the turn go the other way.
        let is_mirrored = get(&corrections.flip, input).is_some();
        turn(
            &mut corrections.rotate,
            input,
            if is_mirrored { 3 } else { 1 },
        );
        self.reopen(args)
    }

    fn mirror(&mut self, input: usize) -> Result<()> {
        let mut args = self.current_args();
        let corrections = &mut args.timeline.inputs.corrections;
        let before = get(&corrections.flip, input);
        if before == Some(Flip::Vertical) {
            // To flip both ways is to turn by half.
            turn(&mut corrections.rotate, input, 2);
        }
        let after = before.is_none().then_some(Flip::Horizontal);
        set(&mut corrections.flip, input, after);
        self.reopen(args)
    }

    fn remove(&mut self, input: usize) -> Result<()> {
        let mut args = self.current_args();
        args.remove_input(input);
        self.reopen(args)?;
        self.take_view_from_args();
        Ok(())
    }

    /// The switch list, in the order of time.
    pub fn cuts(&self) -> Vec<(Time, usize)> {
        let mut cuts = self.args.picture.cuts(self.session.rules.cadence.rate());
        cuts.sort_by_key(|(time, _)| *time);
        cuts
    }

    pub(super) fn set_cuts(&mut self, cuts: Vec<(Time, usize)>) {
        let switch = cuts
            .iter()
            .map(|&(time, input)| (input, Length::from(time)));
        self.args.picture.switch = switch.collect();
        self.settings.shows_cuts &= !cuts.is_empty();
        self.settings.cuts_revision += 1;
    }

    fn cut_to(&mut self, input: usize) -> Result<()> {
        let name = self.input_names()[input].clone();
        if !self.settings.has_tile(input) {
            return Err(crate::usage(format!("{name} has no picture to cut to")));
        }
        let time = self.player.shown().map_or(Time::ZERO, |set| set.time);
        let mut cuts = self.cuts();
        cuts.retain(|(other, _)| *other != time);
        cuts.push((time, input));
        self.set_cuts(cuts);
        self.show_note(format!("cut to {name} at {time}; U shows the cuts"));
        Ok(())
    }

    /// Removes the last cut at or before the time on show.
    pub(super) fn remove_cut(&mut self) -> Result<()> {
        let mut cuts = self.cuts();
        let last = cuts
            .iter()
            .rposition(|(time, _)| *time <= self.player.time());
        cuts.remove(last.ok_or_else(|| crate::usage("there is no cut before here"))?);
        self.set_cuts(cuts);
        Ok(())
    }
}
