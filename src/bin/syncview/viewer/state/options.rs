//! From what is on show to options, and back.

use super::ViewerState;
use crate::args::Show;
use crate::viewer::input::Offset;
use crate::viewer::player::LoopMarks;

impl ViewerState {
    /// The options that give what is on show, with the user's moves and view.
    pub(super) fn current_args(&self) -> Show {
        let mut args = self.args.clone();

        args.timeline.offset.clear();
        for (number, input) in self.inputs().iter().enumerate() {
            if input.offset != Offset::default() {
                args.timeline.offset.push((number, input.offset_length()));
            }
        }

        let view = self.settings.view;
        let usual = self.session.usual_view;
        let picture = &mut args.picture;
        // A switch list is shown unless a layout is named, even if that is the usual one.
        let names_layout = view.layout != usual.layout || !picture.switch.is_empty();
        let names_layout = names_layout && !self.settings.shows_cuts;
        let has_pair = self.settings.tile_count() > 1 && view.pair != usual.pair;
        picture.layout = names_layout.then_some(view.layout);
        picture.pair = has_pair.then_some(view.pair);
        picture.wipe = view.wipe;
        picture.gain = view.gain.into();
        picture.solo = view.solo;
        picture.zoom = view.zoom;
        picture.pan = Some(view.focus).filter(|&focus| focus != usual.focus);
        picture.labels &= self.settings.labels;
        picture.no_labels = !self.settings.labels;
        picture.loop_marks = match self.player.loop_marks() {
            LoopMarks::Both { first, last } => Some([first, last]),
            _ => None,
        };
        args
    }

    /// Shows the inputs as the options say, which is needed once they are other inputs.
    pub(super) fn take_view_from_args(&mut self) {
        self.settings = self.session.settings(&self.args);
    }

    pub(super) fn take_playing_from_args(&mut self) {
        self.player
            .set_speed(self.args.picture.speed, self.clock.now());
        self.player.set_loop(self.args.picture.loop_marks);
    }
}
