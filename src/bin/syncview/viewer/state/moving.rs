//! Moving inputs by hand: nudges, drags, and lining up on an event. Each can be undone.

use syncview::{Result, Time};

use super::ViewerState;
use crate::viewer::actions::Nudge;
use crate::viewer::input::Offset;

/// The most moves that can be undone.
const MAX_UNDO: usize = 1000;

impl ViewerState {
    /// Keeps all offsets as they are, for [`undo_move`](Self::undo_move).
    pub(super) fn remember_offsets(&mut self) {
        let offsets = self.inputs().iter().map(|input| input.offset).collect();
        let history = &mut self.session.earlier_offsets;
        history.drain(..history.len().saturating_sub(MAX_UNDO));
        history.push(offsets);
    }

    pub(super) fn undo_move(&mut self) -> Result<()> {
        let earlier = self.session.earlier_offsets.pop();
        let earlier = earlier.ok_or_else(|| crate::usage("there is no move to undo"))?;
        for (input, offset) in self.session.inputs.iter_mut().zip(earlier) {
            input.offset = offset;
        }
        self.show_new_offsets();
        Ok(())
    }

    fn show_new_offsets(&mut self) {
        self.player.feed.clocks = self.inputs().iter().map(|input| input.clock()).collect();
        self.player.refresh();
    }

    pub(super) fn nudge(&mut self, number: usize, nudge: Nudge) {
        self.remember_offsets();
        let input = &mut self.session.inputs[number];
        input.nudge(nudge);
        log::debug!("input {number} is nudged to {:?}", input.offset);
        self.show_new_offsets();
    }

    pub(super) fn reset_offset(&mut self, number: usize) {
        self.remember_offsets();
        self.session.inputs[number].offset = Offset::default();
        self.show_new_offsets();
    }

    /// Puts an input this far from where it was when its lane was grabbed, in whole frames.
    pub(super) fn drag(&mut self, number: usize, distance: Time) {
        let Some(grabbed) = self.session.earlier_offsets.last().map(|it| it[number]) else {
            return;
        };
        let input = &mut self.session.inputs[number];
        let before = std::mem::replace(&mut input.offset, grabbed);
        let frames = (distance.as_secs_f64() * input.rate.as_f64()).round() as i64;
        input.nudge(Nudge::Frames(frames));
        if input.offset != before {
            self.show_new_offsets();
        }
    }

    /// Marks what an input shows now as the event, and moves that input to the others that have it.
    pub(super) fn mark_event(&mut self, number: usize) -> Result<()> {
        let name = self.input_names()[number].clone();
        let slot = self
            .player
            .shown()
            .map(|set| (set.time, &set.slots[number]));
        let time = slot.and_then(|(time, slot)| {
            let sample = slot.sample.as_ref()?;
            Some(if self.inputs()[number].is_video {
                sample.time
            } else {
                time
            })
        });
        let time =
            time.ok_or_else(|| crate::usage(format!("{name} shows nothing at this time")))?;
        self.player.pause();

        let mut others = self
            .inputs()
            .iter()
            .enumerate()
            .filter(|(other, _)| *other != number);
        let target = others.find_map(|(_, other)| other.event());
        self.session.inputs[number].mark_event(time);
        let Some(target) = target else {
            self.show_note(format!(
                "marked in {name}; now find the same event in another input, and mark it there"
            ));
            return Ok(());
        };

        self.remember_offsets();
        let inputs = &mut self.session.inputs;
        inputs[number].move_by(target - time);
        // Nothing plays before 0, so all give way if this input would lose its beginning.
        let lost = (-inputs[number].span().start).max(Time::ZERO);
        inputs.iter_mut().for_each(|input| input.move_by(lost));
        self.show_new_offsets();
        self.player
            .seek(target + lost + Time::from_nanos(self.session.interval.as_nanos() / 2));
        self.show_note(format!("{name} is lined up on the event"));
        Ok(())
    }
}
