//! Finding the offsets in the background.

use syncview::align::Survey;
use syncview::{ClipPlace, Result};

use super::ViewerState;

impl ViewerState {
    /// Starts to look for the offsets, unless that is under way.
    pub(super) fn start_survey(&mut self) -> Result<()> {
        if self.surveyed.is_some() {
            return Ok(());
        }
        // An older note would hide the one that says that the search is on.
        self.note = None;
        self.check_can_reopen()?;
        let mut timeline = self.args.timeline.clone();
        // A clip that was left out may match an input that has been added since.
        let places = &mut timeline.inputs.clips.place;
        places.retain(|(_, it)| it.place != ClipPlace::LeftOut);
        self.tasks.survey(&timeline)?;
        self.surveyed = Some(timeline.inputs.paths);
        Ok(())
    }

    /// Puts the estimated offsets in place of those so far.
    pub fn finish_survey(&mut self, survey: Result<Survey>) {
        let surveyed = self.surveyed.take().unwrap_or_default();
        // An input that was added meanwhile has no estimate, and keeps its offset.
        if !self.args.timeline.inputs.paths.starts_with(&surveyed) {
            return log::debug!("the offsets that were found are of other inputs");
        }
        if let Err(error) = survey.and_then(|survey| self.apply_survey(&survey)) {
            self.report(&error);
        }
    }

    fn apply_survey(&mut self, survey: &Survey) -> Result<()> {
        let survey = survey.rest.as_deref().unwrap_or(survey);
        let mut args = self.current_args();
        args.timeline.keep_answer_of(survey)?;
        self.remember_alignment();
        self.reopen(args)?;

        let estimates = survey.estimates.iter().flatten();
        let inputs = self.input_names().iter().zip(estimates);
        let inputs = inputs.filter(|(_, estimate)| !estimate.is_placed);
        let mut unplaced = Vec::from_iter(inputs.map(|(name, _)| name.clone()));
        for clip in survey.clips.iter().filter(|clip| clip.start.is_none()) {
            let name = clip.path.file_name().unwrap_or_default();
            unplaced.push(name.display().to_string());
        }
        let exceptions = match unplaced.is_empty() {
            true => String::new(),
            false => format!("; nothing matches {}", unplaced.join(", ")),
        };
        self.show_note(format!(
            "aligned by {}, with a confidence of {:.2}{exceptions}",
            survey.method,
            survey.confidence()
        ));
        Ok(())
    }
}
