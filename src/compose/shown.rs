//! Which inputs a view shows. A layout knows only pictures, and sound alone is none.

use crate::layout::{Layout, View};
use crate::sync::State;
use crate::{FrameSet, Time};

/// Containers round to milliseconds, so a set may be this much before the cut that it is meant for.
const ROUNDING: Time = Time::from_millis(1);

/// The numbers of the inputs that have tiles, in order.
#[derive(Debug)]
pub(super) struct TiledInputs(pub Vec<usize>);

impl TiledInputs {
    pub fn default_view(&self) -> View {
        let mut view = View::new(Layout::default_for(self.0.len()));
        if let [first, second, ..] = self.0[..] {
            view.pair = (first, second);
        }
        view
    }

    /// The same view, with the inputs numbered among those that have tiles.
    pub fn for_layout(&self, mut view: View) -> View {
        let place = |input: usize| self.0.partition_point(|&tiled| tiled < input);
        view.pair = (place(view.pair.0), place(view.pair.1));
        view.solo = view.solo.map(place);
        view
    }

    /// The input that a switch list shows in a set. Another stands in for one that is not running.
    pub fn switched(&self, cuts: &[(Time, usize)], set: &FrameSet) -> Option<usize> {
        let made = cuts.iter().filter(|(time, _)| *time - ROUNDING <= set.time);
        let latest = made.max_by_key(|(time, _)| *time).map(|(_, input)| *input);
        let chosen = latest.or(self.0.first().copied())?;

        let slot_of = |input: usize| set.slots.get(input);
        let is_running = |input: &usize| {
            slot_of(*input).is_some_and(|slot| matches!(slot.state, State::Fresh | State::Held))
        };
        let is_video = |input: &usize| {
            let frame = slot_of(*input).and_then(|slot| slot.value());
            frame.is_some_and(|frame| frame.video().is_some())
        };
        let videos = self.0.iter().copied().filter(is_video);
        let mut candidates = std::iter::once(chosen).chain(videos);
        Some(candidates.find(is_running).unwrap_or(chosen))
    }
}
