//! How the set is shown: layout, pair, zoom and selection.

use syncview::Choice;
use syncview::layout::{Layout, View};

use super::actions::{Direction, ViewChange};
use crate::args::{MAX_ZOOM, keep_pictures_in_view};

const MAX_GAIN: f32 = 256.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ViewSettings {
    pub view: View,
    pub labels: bool,
    /// The input that nudges move.
    pub selected: usize,
    pub input_count: usize,
    /// A bit for each input that has a tile, as all have but sound alone. A session has at most 64.
    tiled: u64,
    /// Whether the switch list says what is shown, in place of the layout.
    pub shows_cuts: bool,
    /// Goes up with each change to that list.
    pub cuts_revision: u64,
    /// The last layout that showed all inputs. Leaving a wipe, blend or diff goes back to it.
    overview: Layout,
}

impl ViewSettings {
    /// `has_tile` says for each input whether it has one.
    pub fn new(view: View, labels: bool, has_tile: &[bool]) -> Self {
        let bits = has_tile.iter().enumerate();
        let tiled: u64 = bits.map(|(input, &it)| u64::from(it) << input).sum();
        let overview = if view.layout.shows_a_pair() {
            Layout::default_for(tiled.count_ones() as usize)
        } else {
            view.layout
        };
        Self {
            view,
            labels,
            // The first input is usually the reference, so it is the second that gets moved.
            selected: view.pair.1.min(has_tile.len() - 1),
            input_count: has_tile.len(),
            tiled,
            shows_cuts: false,
            cuts_revision: 0,
            overview,
        }
    }

    pub fn has_tile(&self, input: usize) -> bool {
        input < self.input_count && self.tiled & (1 << input) != 0
    }

    /// Whether this layout is on show, and not one input alone or the cuts.
    pub fn shows(&self, layout: Layout) -> bool {
        layout == self.view.layout && self.view.solo.is_none() && !self.shows_cuts
    }

    pub fn tile_count(&self) -> usize {
        self.tiled.count_ones() as usize
    }

    /// The input that another would be compared with: the selected one, or else one of the pair.
    pub fn partner_of(&self, input: usize) -> usize {
        let mut candidates = [self.selected, self.view.pair.0, self.view.pair.1].into_iter();
        let found = candidates.find(|&other| other != input && self.has_tile(other));
        found.unwrap_or(input)
    }

    pub fn apply(&mut self, change: ViewChange) {
        let tiled = Vec::from_iter((0..self.input_count).filter(|&it| self.has_tile(it)));
        let view = &mut self.view;
        match change {
            ViewChange::ToggleLayout(layout) => self.toggle_layout(layout),
            ViewChange::CycleLayout(direction) => self.cycle_layout(direction),
            ViewChange::NextFirst => {
                let (first, second) = &mut view.pair;
                advance_in_pair(first, second, &tiled);
            }
            ViewChange::NextSecond => {
                let (first, second) = &mut view.pair;
                advance_in_pair(second, first, &tiled);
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
            ViewChange::ToggleCuts => {
                self.shows_cuts = !self.shows_cuts;
                view.solo = None;
            }
            ViewChange::WipeBetween(first, second) => {
                view.pair = (first, second);
                self.set_layout(Layout::Wipe);
            }
            ViewChange::Select(input) => self.select(input.min(self.input_count - 1)),
            ViewChange::SelectNext => self.selected = (self.selected + 1) % self.input_count,
        }
        keep_pictures_in_view(&mut self.view);
    }

    fn select(&mut self, input: usize) {
        let before = std::mem::replace(&mut self.selected, input);
        // In the other layouts, a new pair would move the tiles from under the pointer.
        let shows_all_alike = matches!(
            self.view.layout,
            Layout::Row | Layout::Column | Layout::Grid
        );
        if shows_all_alike && before != input && self.has_tile(before) && self.has_tile(input) {
            // Of two inputs, the first stays the reference.
            if self.tile_count() > 2 {
                self.view.pair = (before, input);
            }
        }
    }

    fn toggle_layout(&mut self, layout: Layout) {
        let is_on_show = self.shows(layout);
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
        self.shows_cuts = false;
        if !layout.shows_a_pair() {
            self.overview = layout;
        }
    }

    fn toggle_solo(&mut self, input: usize) {
        if self.view.solo == Some(input) {
            self.view.solo = None;
        } else if self.has_tile(input) {
            self.shows_cuts = false;
            self.view.solo = Some(input);
        }
    }

    fn flip(&mut self) {
        if self.tile_count() < 2 {
            return;
        }
        self.shows_cuts = false;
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
}

/// Moves one of a pair on to the next input that is not the other one. If there is no such input,
/// the two change places.
fn advance_in_pair(moved: &mut usize, other: &mut usize, tiled: &[usize]) {
    let later = tiled.iter().filter(|&input| input > moved);
    let earlier = tiled.iter().filter(|&input| input < moved);
    match later.chain(earlier).find(|&input| input != other) {
        Some(&next) => *moved = next,
        None => std::mem::swap(moved, other),
    }
}

#[cfg(test)]
mod tests {
    use super::ViewChange::{Flip, NextFirst, NextSecond, ResetZoom, ToggleLayout};
    use super::*;

    /// The view after some changes to a column of inputs.
    fn view_after(input_count: usize, changes: &[ViewChange]) -> View {
        let mut settings =
            ViewSettings::new(View::new(Layout::Column), true, &vec![true; input_count]);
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
    fn the_last_two_tiles_that_were_clicked_are_the_pair() {
        let clicks = [3, 0, 2].map(ViewChange::Select);
        assert_eq!(view_after(4, &clicks).pair, (0, 2));
    }

    #[test]
    fn sound_alone_is_never_in_the_pair_or_shown_alone() {
        let mut settings =
            ViewSettings::new(View::new(Layout::Row), true, &[true, true, false, true]);
        for change in [ViewChange::Select(2), ViewChange::ToggleSolo(2), NextSecond] {
            settings.apply(change);
        }
        assert_eq!((settings.view.pair, settings.view.solo), ((0, 3), None));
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
