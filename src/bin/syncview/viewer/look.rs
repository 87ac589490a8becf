//! How the set is shown: layout, pair, zoom and selection.

use syncview::layout::{Layout, View};

use super::actions::Change;
use syncview::Choice;

const MAX_ZOOM: f64 = 256.0;
const MAX_GAIN: f32 = 256.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Look {
    pub view: View,
    pub labels: bool,
    /// The input that nudges move.
    pub selected: usize,
    pub inputs: usize,
    /// What choosing a pair's layout a second time goes back to.
    overview: Layout,
}

impl Look {
    pub fn new(view: View, labels: bool, inputs: usize) -> Self {
        let overview = if view.layout.shows_a_pair() {
            Layout::default_for(inputs)
        } else {
            view.layout
        };
        Self {
            view,
            labels,
            selected: 1.min(inputs - 1),
            inputs,
            overview,
        }
    }

    /// The view of the whole pictures, as files get it.
    pub fn unzoomed(&self) -> View {
        let mut view = self.view;
        (view.zoom, view.focus) = (1.0, (0.5, 0.5));
        view
    }

    pub fn apply(&mut self, change: Change) {
        let view = &mut self.view;
        match change {
            Change::Layout(layout) if layout == view.layout && view.solo.is_none() => {
                self.set_layout(self.overview)
            }
            Change::Layout(layout) => self.set_layout(layout),
            Change::NextLayout(forwards) => {
                let all = Layout::NAMES;
                let place = all
                    .iter()
                    .position(|(_, layout)| *layout == view.layout)
                    .unwrap_or(0);
                self.set_layout(
                    all[(place + if forwards { 1 } else { all.len() - 1 }) % all.len()].1,
                );
            }
            Change::NextInPair(which) => {
                let mut pair = [view.pair.0, view.pair.1];
                let others = (1..self.inputs).map(|step| (pair[which] + step) % self.inputs);
                match others.into_iter().find(|&input| input != pair[1 - which]) {
                    Some(input) => pair[which] = input,
                    None => pair.reverse(),
                }
                view.pair = pair.into();
            }
            Change::Wipe(place) => view.wipe = place.clamp(0.0, 1.0),
            Change::Gain(factor) => view.gain = (view.gain * factor).clamp(1.0, MAX_GAIN),
            Change::Solo(input) if input < self.inputs => {
                view.solo = (view.solo != Some(input)).then_some(input)
            }
            Change::Flip if self.inputs > 1 => {
                view.solo = Some(if view.solo == Some(view.pair.0) {
                    view.pair.1
                } else {
                    view.pair.0
                });
            }
            Change::Zoom(factor, about) => {
                let (zoom, about) = (
                    (view.zoom * factor).clamp(1.0, MAX_ZOOM),
                    about.unwrap_or(view.focus),
                );
                let closer = |focus: f64, about: f64| about - (about - focus) * view.zoom / zoom;
                (view.focus, view.zoom) = (
                    (closer(view.focus.0, about.0), closer(view.focus.1, about.1)),
                    zoom,
                );
            }
            Change::Pan(x, y) => view.focus = (view.focus.0 - x, view.focus.1 - y),
            Change::ResetZoom => view.zoom = 1.0,
            Change::Labels => self.labels = !self.labels,
            Change::Select(input) => self.selected = input.min(self.inputs - 1),
            Change::SelectNext => self.selected = (self.selected + 1) % self.inputs,
            Change::Solo(_) | Change::Flip => {}
        }
        let View { focus, zoom, .. } = &mut self.view;
        let margin = 0.5 / *zoom;
        *focus = (
            focus.0.clamp(margin, 1.0 - margin),
            focus.1.clamp(margin, 1.0 - margin),
        );
    }

    fn set_layout(&mut self, layout: Layout) {
        (self.view.layout, self.view.solo) = (layout, None);
        if !layout.shows_a_pair() {
            self.overview = layout;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(inputs: usize, changes: &[Change]) -> View {
        let mut look = Look::new(View::new(Layout::Column), true, inputs);
        changes.iter().for_each(|&change| look.apply(change));
        look.view
    }

    #[test]
    fn zooming_keeps_the_point_under_the_cursor_and_panning_stops_at_the_edge() {
        let zoom = Change::Zoom(4.0, Some((0.25, 0.5)));
        // The point was a quarter of the cell left of the middle, which is now a sixteenth of the picture.
        assert_eq!(after(2, &[zoom]).focus, (0.25 + 1.0 / 16.0, 0.5));
        assert_eq!(
            after(2, &[zoom, Change::Pan(5.0, -5.0)]).focus,
            (0.125, 0.875)
        );
        assert_eq!(
            after(2, &[zoom, Change::ResetZoom]),
            View::new(Layout::Column)
        );
    }

    #[test]
    fn the_pair_never_holds_one_input_twice() {
        assert_eq!(after(3, &[Change::NextInPair(1); 2]).pair, (0, 1));
        assert_eq!(after(3, &[Change::NextInPair(0)]).pair, (2, 1));
        assert_eq!(after(2, &[Change::NextInPair(1)]).pair, (1, 0));
    }

    #[test]
    fn flipping_alternates_and_a_layout_key_goes_there_and_back() {
        assert_eq!(
            [1, 2, 3].map(|flips| after(3, &vec![Change::Flip; flips]).solo),
            [Some(0), Some(1), Some(0)]
        );
        let wipe = Change::Layout(Layout::Wipe);
        assert_eq!(after(2, &[Change::Flip, wipe]), View::new(Layout::Wipe));
        assert_eq!(
            after(2, &[wipe, Change::Layout(Layout::Diff), wipe, wipe]).layout,
            Layout::Column
        );
    }
}
