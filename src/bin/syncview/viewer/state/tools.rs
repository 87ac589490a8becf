//! Which measuring tools are on, and keeping the scopes up with the set on show.

use syncview::Result;
use syncview::frame::VideoFrame;

use super::ViewerState;
use crate::viewer::actions::Tool;
use crate::viewer::scopes::FrameCounts;
use crate::viewer::scopes::plots::Plot;

/// The tools that are on show. None costs anything while it is off.
#[derive(Default)]
pub struct ShownTools(Vec<Tool>);

impl ShownTools {
    pub fn has(&self, tool: Tool) -> bool {
        self.0.contains(&tool)
    }

    pub fn plots(&self) -> Vec<Plot> {
        let histogram = self.has(Tool::Histogram).then_some(Plot::Histogram);
        let waveform = self.has(Tool::Waveform).then_some(Plot::Waveform);
        histogram.into_iter().chain(waveform).collect()
    }
}

impl ViewerState {
    pub(super) fn toggle_tool(&mut self, tool: Tool) -> Result<()> {
        if self.tools.has(tool) {
            self.tools.0.retain(|&shown| shown != tool);
            return Ok(());
        }
        if tool == Tool::Curve {
            self.check_can_measure_curve()?;
        } else if self.inspected_inputs().is_empty() {
            return Err(crate::usage(
                "neither the pair nor the selected input is a video",
            ));
        }
        self.tools.0.push(tool);
        Ok(())
    }

    /// The videos that the scopes and the readout are of: the pair, the selected input, and one
    /// that is shown alone.
    pub fn inspected_inputs(&self) -> Vec<usize> {
        let (first, second) = self.settings.view.pair;
        let candidates = [first, second, self.settings.selected].into_iter();
        let mut numbers = Vec::new();
        for number in candidates.chain(self.settings.view.solo) {
            let is_video = self.inputs().get(number).is_some_and(|it| it.is_video);
            if is_video && !numbers.contains(&number) {
                numbers.push(number);
            }
        }
        numbers
    }

    /// The frame that an input has in the set on show.
    pub fn frame_of(&self, input: usize) -> Option<&VideoFrame> {
        self.player.shown()?.slots.get(input)?.value()?.video()
    }

    /// The frames that the inspected inputs have on show, each with its input's number.
    pub fn inspected_frames(&self) -> Vec<(usize, VideoFrame)> {
        let numbered = |input| Some((input, self.frame_of(input)?.clone()));
        let inputs = self.inspected_inputs().into_iter();
        inputs.filter_map(numbered).collect()
    }

    pub(super) fn update_scopes(&mut self) {
        if self.tools.plots().is_empty() {
            return self.scopes.clear();
        }
        let frames = self.inspected_frames();
        let player = &self.player;
        self.scopes
            .follow(player.revision(), frames, player.is_playing());
    }

    pub fn finish_counting(&mut self, counts: Result<Vec<FrameCounts>>) {
        match counts {
            Ok(counts) => self.scopes.take(counts),
            Err(error) => {
                // The same would go wrong with every set.
                let is_plot = |tool: &Tool| matches!(tool, Tool::Histogram | Tool::Waveform);
                self.tools.0.retain(|tool| !is_plot(tool));
                self.report(&error);
            }
        }
    }
}
