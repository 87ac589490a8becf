//! Moving inputs by hand: nudges, drags, and lining up on an event. Each can be undone.

use syncview::{Result, Time};

use super::ViewerState;
use crate::args::Timeline;
use crate::viewer::actions::Nudge;
use crate::viewer::input::Offset;
use crate::viewer::player::LoopMarks;

/// The most moves that can be undone.
const MAX_UNDO: usize = 1000;

/// What it takes to undo a move.
#[derive(Clone)]
pub(super) struct Move {
    offsets_before: Vec<Offset>,
    /// How far the cuts and the marked range were moved along.
    delay_of_marks: Time,
    /// Kept by a search for offsets, which also changes the drifts and the places of clips.
    timeline_before: Option<Box<Timeline>>,
}

impl ViewerState {
    /// Keeps all offsets as they are, for [`undo_move`](Self::undo_move).
    pub(super) fn remember_offsets(&mut self) {
        let offsets_before = self.inputs().iter().map(|input| input.offset).collect();
        let moves = &mut self.session.moves;
        moves.drain(..moves.len().saturating_sub(MAX_UNDO));
        moves.push(Move {
            offsets_before,
            delay_of_marks: Time::ZERO,
            timeline_before: None,
        });
    }

    /// The same, with all else that says where the inputs are.
    pub(super) fn remember_alignment(&mut self) {
        self.remember_offsets();
        if let Some(this_move) = self.session.moves.last_mut() {
            this_move.timeline_before = Some(Box::new(self.args.timeline.clone()));
        }
    }

    pub(super) fn undo_move(&mut self) -> Result<()> {
        let last = self.session.moves.pop();
        let last = last.ok_or_else(|| crate::usage("there is no move to undo"))?;
        for (input, offset) in self.session.inputs.iter_mut().zip(last.offsets_before) {
            input.offset = offset;
        }
        self.delay_marks(-last.delay_of_marks);
        self.show_new_offsets();

        let Some(before) = last.timeline_before else {
            return Ok(());
        };
        // Unlike an offset, these take effect only as the inputs are opened.
        let mut args = self.current_args();
        args.timeline.align = before.align;
        args.timeline.drift = before.drift;
        args.timeline.inputs.clips.place = before.inputs.clips.place;
        self.reopen(args)
    }

    /// Moves the cuts and the marked range.
    fn delay_marks(&mut self, delay: Time) {
        let delayed = |time: Time| (time + delay).max(Time::ZERO);
        let cuts = self.cuts().into_iter();
        self.set_cuts(cuts.map(|(time, input)| (delayed(time), input)).collect());
        if let LoopMarks::Both { first, last } = self.player.loop_marks() {
            self.player.set_loop(Some([first, last].map(delayed)));
        }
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
        let last_move = self.session.moves.last();
        let Some(&grabbed) = last_move.and_then(|it| it.offsets_before.get(number)) else {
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

    /// The time of a video's frame on show. Sound and tables go on between frames, so theirs is the
    /// playhead's.
    fn time_shown_by(&self, input: usize) -> Option<Time> {
        let set = self.player.shown()?;
        let sample = set.slots.get(input)?.sample.as_ref()?;
        let is_video = self.inputs()[input].is_video;
        Some(if is_video { sample.time } else { set.time })
    }

    /// Marks what an input shows now as the event, and moves that input to the others that have it.
    pub(super) fn mark_event(&mut self, number: usize) -> Result<()> {
        let name = self.input_names()[number].clone();
        let Some(time) = self.time_shown_by(number) else {
            return Err(crate::usage(format!("{name} shows nothing at this time")));
        };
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
        self.delay_marks(lost);
        if let Some(this_move) = self.session.moves.last_mut() {
            this_move.delay_of_marks = lost;
        }
        self.show_new_offsets();
        self.player
            .seek(target + lost + Time::from_nanos(self.session.interval.as_nanos() / 2));
        self.show_note(format!("{name} is lined up on the event"));
        Ok(())
    }
}
