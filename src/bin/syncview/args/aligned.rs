//! Writing an alignment into the options, so that it can be changed and need not be found again.

use syncview::align::Survey;
use syncview::{ClockMap, Result, Session, Time};

use super::Timeline;

impl Timeline {
    /// Replaces the alignment, the offsets and the drifts with what they have come to in a session.
    pub fn keep_alignment_of(&mut self, session: &Session) {
        self.set_clocks((0..session.inputs().len()).map(|input| session.clock(input)));
        for (input, info) in session.inputs().enumerate() {
            for (number, clip) in info.clips.iter().enumerate() {
                self.inputs.clips.set_place(input, number, clip.place);
            }
        }
    }

    /// The same, with what a survey has found. An input that it has no place for keeps its own.
    pub fn keep_answer_of(&mut self, survey: &Survey) -> Result<()> {
        let estimates = survey.estimates.as_ref().map_err(Clone::clone)?;
        let is_unplaced = |input: usize| estimates.get(input).is_none_or(|it| !it.is_placed);
        let mut kept_offsets = self.offset.clone();
        kept_offsets.retain(|(input, _)| is_unplaced(*input));
        let mut kept_drifts = self.drift.clone();
        kept_drifts.retain(|(input, _)| is_unplaced(*input));

        self.set_clocks(survey.clocks()?.into_iter());
        self.offset.extend(kept_offsets);
        self.drift.extend(kept_drifts);
        for clip in &survey.clips {
            self.inputs
                .clips
                .set_place(clip.input, clip.clip, clip.place);
        }
        Ok(())
    }

    fn set_clocks(&mut self, clocks: impl Iterator<Item = ClockMap>) {
        self.align = None;
        self.offset.clear();
        self.drift.clear();
        for (input, clock) in clocks.enumerate() {
            log::debug!("input {input} takes the estimated clock {clock:?}");
            if clock.offset() != Time::ZERO {
                self.offset.push((input, clock.offset().into()));
            }
            if clock.drift_ppm() != 0.0 {
                self.drift.push((input, clock.drift_ppm()));
            }
        }
    }
}
