//! How the set is shown: layout, pair, zoom and selection.

use syncview::Choice;
use syncview::layout::{Layout, View};

use super::actions::{Direction, ViewChange};

const MAX_ZOOM: f64 = 256.0;
const MAX_GAIN: f32 = 256.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ViewSettings {
    pub view: View,
    pub labels: bool,
    /// The input that nudges move.
    pub selected: usize,
    pub input_count: usize,
    /// The last layout that showed all inputs. Leaving a wipe, blend or diff goes back to it.
    overview: Layout,
}

impl ViewSettings {
    pub fn new(view: View, labels: bool, input_count: usize) -> Self {
        let overview = if view.layout.shows_a_pair() {
            Layout::default_for(input_count)
        } else {
            view.layout
        };
        Self {
            view,
            labels,
            // The first input is usually the reference, so it is the second that gets moved.
            selected: 1.min(input_count - 1),
            input_count,
            overview,
        }
    }

    /// The view of the whole pictures, which is what saved files show.
    pub fn unzoomed(&self) -> View {
        let mut view = self.view;
        view.zoom = 1.0;
        view.focus = (0.5, 0.5);
        view
    }

    pub fn apply(&mut self, change: ViewChange) {
        let view = &mut self.view;
        match change {
            ViewChange::ToggleLayout(layout) => self.toggle_layout(layout),
            ViewChange::CycleLayout(direction) => self.cycle_layout(direction),
            ViewChange::NextFirst => {
                let (first, second) = &mut view.pair;
                advance_in_pair(first, second, self.input_count);
            }
            ViewChange::NextSecond => {
                let (first, second) = &mut view.pair;
                advance_in_pair(second, first, self.input_count);
            }
            ViewChange::MoveWipe(position) => view.wipe = position.clamp(0.0, 1.0),
            ViewChange::MultiplyGain(factor) => {
                view.gain = (view.gain * factor).clamp(1.0, MAX_GAIN);
            }
            ViewChange::ToggleSolo(input) => self.toggle_solo(input),
            ViewChange::Flip => self.flip(),
            ViewChange::Zoom { factor, about } => self.zoom(factor, about),
            ViewChange::Pan { right, down } => {
                // Moving the pictures one way moves the point in focus the other.
                view.focus.0 -= right;
                view.focus.1 -= down;
            }
            ViewChange::ResetZoom => view.zoom = 1.0,
            ViewChange::ToggleLabels => self.labels = !self.labels,
            ViewChange::Select(input) => self.selected = input.min(self.input_count - 1),
            ViewChange::SelectNext => self.selected = (self.selected + 1) % self.input_count,
        }
        self.keep_pictures_in_view();
    }

    fn toggle_layout(&mut self, layout: Layout) {
        let is_on_show = layout == self.view.layout && self.view.solo.is_none();
        self.set_layout(if is_on_show { self.overview } else { layout });
    }

    fn cycle_layout(&mut self, direction: Direction) {
        let layouts = Layout::NAMES;
        let current = layouts
            .iter()
            .position(|(_, layout)| *layout == self.view.layout)
            .unwrap_or(0);
        let step = match direction {
            Direction::Forward => 1,
            Direction::Back => layouts.len() - 1,
        };
        let (_, layout) = layouts[(current + step) % layouts.len()];
        self.set_layout(layout);
    }

    fn set_layout(&mut self, layout: Layout) {
        self.view.layout = layout;
        self.view.solo = None;
        if !layout.shows_a_pair() {
            self.overview = layout;
        }
    }

    fn toggle_solo(&mut self, input: usize) {
        if self.view.solo == Some(input) {
            self.view.solo = None;
        } else if input < self.input_count {
            self.view.solo = Some(input);
        }
    }

    fn flip(&mut self) {
        if self.input_count < 2 {
            return;
        }
        let (first, second) = self.view.pair;
        let shows_first = self.view.solo == Some(first);
        self.view.solo = Some(if shows_first { second } else { first });
    }

    fn zoom(&mut self, factor: f64, about: Option<(f64, f64)>) {
        let view = &mut self.view;
        let old_zoom = view.zoom;
        let new_zoom = (old_zoom * factor).clamp(1.0, MAX_ZOOM);
        let (fixed_x, fixed_y) = about.unwrap_or(view.focus);

        // On screen, a point is `(point - focus) * zoom` from the middle of the tile. The focus
        // moves so that this stays the same for the fixed point.
        let refocus = |focus: f64, fixed: f64| fixed - (fixed - focus) * old_zoom / new_zoom;
        view.focus.0 = refocus(view.focus.0, fixed_x);
        view.focus.1 = refocus(view.focus.1, fixed_y);
        view.zoom = new_zoom;
    }

    /// Stops the focus where the pictures' edges meet those of their tiles.
    fn keep_pictures_in_view(&mut self) {
        let margin = 0.5 / self.view.zoom;
        let (x, y) = &mut self.view.focus;
        *x = x.clamp(margin, 1.0 - margin);
        *y = y.clamp(margin, 1.0 - margin);
    }
}

/// Moves one of a pair on to the next input that is not the other one. If there is no such input,
/// the two change places.
fn advance_in_pair(moved: &mut usize, other: &mut usize, input_count: usize) {
    for step in 1..input_count {
        let candidate = (*moved + step) % input_count;
        if candidate != *other {
            *moved = candidate;
            return;
        }
    }
    std::mem::swap(moved, other);
}

#[cfg(test)]
mod tests {
    use super::ViewChange::{Flip, NextFirst, NextSecond, ResetZoom, ToggleLayout};
    use super::*;

    /// The view after some changes to a column of inputs.
    fn view_after(input_count: usize, changes: &[ViewChange]) -> View {
        let mut settings = ViewSettings::new(View::new(Layout::Column), true, input_count);
        for &change in changes {
            settings.apply(change);
        }
        settings.view
    }

    #[test]
    fn zooming_keeps_the_point_under_the_cursor_and_panning_stops_at_the_edge() {
        let zoom = ViewChange::Zoom {
            factor: 4.0,
            about: Some((0.25, 0.5)),
        };
        // The point is a quarter of the tile left of its middle. At four times the size, that is a
        // sixteenth of the picture.
        assert_eq!(view_after(2, &[zoom]).focus, (0.25 + 1.0 / 16.0, 0.5));

        // The tile shows a quarter of each side, so its middle stops an eighth from the edges.
        let far_pan = ViewChange::Pan {
            right: 5.0,
            down: -5.0,
        };
        assert_eq!(view_after(2, &[zoom, far_pan]).focus, (0.125, 0.875));

        assert_eq!(view_after(2, &[zoom, ResetZoom]), View::new(Layout::Column));
    }

    #[test]
    fn the_pair_never_holds_one_input_twice() {
        assert_eq!(view_after(3, &[NextSecond, NextSecond]).pair, (0, 1));
        assert_eq!(view_after(3, &[NextFirst]).pair, (2, 1));
        assert_eq!(view_after(2, &[NextSecond]).pair, (1, 0));
    }

    #[test]
    fn flipping_alternates_between_the_pair() {
        assert_eq!(view_after(3, &[Flip]).solo, Some(0));
        assert_eq!(view_after(3, &[Flip, Flip]).solo, Some(1));
        assert_eq!(view_after(3, &[Flip, Flip, Flip]).solo, Some(0));
    }

    #[test]
    fn a_layout_key_goes_there_and_back() {
        let wipe = ToggleLayout(Layout::Wipe);
        let diff = ToggleLayout(Layout::Diff);
        assert_eq!(view_after(2, &[Flip, wipe]), View::new(Layout::Wipe));

        let view = view_after(2, &[wipe, diff, wipe, wipe]);
        assert_eq!(view.layout, Layout::Column);
    }
}
