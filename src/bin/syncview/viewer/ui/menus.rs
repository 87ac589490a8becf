//! The menus, and what a right click offers for one input. Each entry names its key.

use egui::{Button, Label, Response, RichText, ScrollArea, Ui};
use syncview::layout::Layout;

use super::{FAINT_TEXT, input_color};
use crate::viewer::actions::{
    Action, Direction, InputChange, Nudge, Question, SpeedChange, Tool, ViewChange,
};
use crate::viewer::state::ViewerState;

const MIN_WIDTH: f32 = 230.0;
/// The window's height that a menu leaves free. It scrolls if it needs more.
const RESERVED_HEIGHT: f32 = 76.0;
const MAX_NAME_CHARACTERS: usize = 24;

const LAYOUTS: [(Layout, &str, &str); 7] = [
    (Layout::Row, "Side by side", ""),
    (Layout::Column, "One above the other", ""),
    (Layout::Grid, "Grid", ""),
    (Layout::Pip, "Picture in picture", ""),
    (Layout::Wipe, "Wipe between A and B", "w"),
    (Layout::Blend, "Blend A and B", "b"),
    (Layout::Diff, "Difference of A and B", "d"),
];

/// An open menu.
struct Menu<'a> {
    ui: &'a mut Ui,
    state: &'a ViewerState,
    actions: &'a mut Vec<Action>,
}

type Filling = fn(&mut Menu<'_>);

/// From left to right.
const MENUS: [(&str, Filling); 5] = [
    ("File", |menu| menu.file()),
    ("Align", |menu| menu.align()),
    ("View", |menu| menu.view()),
    ("Play", |menu| menu.play()),
    ("Measure", |menu| menu.measure()),
];

pub fn show_bar(ui: &mut Ui, state: &ViewerState, actions: &mut Vec<Action>) {
    let mut menus = MENUS;
    if ui.layout().prefer_right_to_left() {
        menus.reverse();
    }
    for (title, fill) in menus {
        ui.menu_button(title, |ui| show_menu(ui, state, actions, fill));
    }
}

/// Has a right click on something open the menu of an input.
pub fn offer_for_input(
    response: &Response,
    input: usize,
    state: &ViewerState,
    actions: &mut Vec<Action>,
) {
    if input < state.inputs().len() {
        response.context_menu(|ui| show_menu(ui, state, actions, |menu| menu.input(input)));
    }
}

fn show_menu(
    ui: &mut Ui,
    state: &ViewerState,
    actions: &mut Vec<Action>,
    fill: impl FnOnce(&mut Menu<'_>),
) {
    ui.set_min_width(MIN_WIDTH);
    let max_height = ui.ctx().content_rect().height() - RESERVED_HEIGHT;
    let area = ScrollArea::vertical().min_scrolled_height(max_height);
    area.max_height(max_height).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        fill(&mut Menu { ui, state, actions });
    });
}

/// An input's name, cut short in the middle if it is long.
pub fn short_name(state: &ViewerState, input: usize) -> String {
    let name = state.input_names().get(input).map_or("", String::as_str);
    super::shortened(name, MAX_NAME_CHARACTERS)
}

impl Menu<'_> {
    fn entry(&mut self, text: &str, key: &str, action: Action) {
        self.switch(text, key, false, action);
    }

    /// An entry that is lit while its setting is on.
    fn switch(&mut self, text: &str, key: &str, is_on: bool, action: Action) {
        let key = RichText::new(key).monospace().color(FAINT_TEXT);
        if self
            .ui
            .add(Button::selectable(is_on, text).shortcut_text(key))
            .clicked()
        {
            self.actions.push(action);
        }
    }

    fn file(&mut self) {
        let ask = Action::Ask;
        self.entry("Open…", "Ctrl O", ask(Question::Open));
        self.entry("Add recordings…", "", ask(Question::Add));
        self.entry("Save the project", "Ctrl S", Action::Save);
        self.entry("Save the project as…", "", ask(Question::Save));
        self.ui.separator();
        self.entry("Export a video…", "Ctrl E", ask(Question::Video));
        self.entry(
            "Export a trimmed file for each input…",
            "",
            ask(Question::Trim),
        );
        self.entry(
            "Export for Premiere or Resolve…",
            "",
            ask(Question::Timeline("xml")),
        );
        self.entry(
            "Export for Final Cut Pro…",
            "",
            ask(Question::Timeline("fcpxml")),
        );
        self.entry(
            "Export as OpenTimelineIO…",
            "",
            ask(Question::Timeline("otio")),
        );
        self.entry("Save this picture", "s", Action::Snapshot);
        self.ui.separator();
        self.entry("Quit", "q", Action::Quit);
    }

    fn align(&mut self) {
        self.entry("Find the offsets by sound or motion", "g", Action::Align);
        self.ui.separator();
        self.heading(self.state.settings.selected);
        self.moving(self.state.settings.selected);
        self.ui.separator();
        self.entry("Forget the marked event", "K", Action::ForgetEvents);
        self.entry("Undo the last move", "Ctrl Z", Action::UndoMove);
    }

    fn heading(&mut self, input: usize) {
        let name = RichText::new(short_name(self.state, input)).color(input_color(input));
        self.ui.add(Label::new(name));
    }

    fn moving(&mut self, input: usize) {
        let change = |change| Action::Input(input, change);
        let nudge = |frames| change(InputChange::Nudge(Nudge::Frames(frames)));
        self.entry(
            "Mark the event to line up on",
            "k",
            change(InputChange::MarkEvent),
        );
        self.entry("A frame later", "+", nudge(1));
        self.entry("A frame earlier", "-", nudge(-1));
        self.entry("Back to no offset", "", change(InputChange::ResetOffset));
    }

    fn view(&mut self) {
        let settings = self.state.settings;
        for (layout, text, key) in LAYOUTS {
            let action = Action::View(ViewChange::ToggleLayout(layout));
            self.switch(text, key, settings.shows(layout), action);
        }
        if !self.state.cuts().is_empty() {
            let toggle = Action::View(ViewChange::ToggleCuts);
            self.switch(
                "The cuts, one camera at a time",
                "U",
                settings.shows_cuts,
                toggle,
            );
            self.entry("Remove the cut before here", "Delete", Action::RemoveCut);
        }
        self.ui.separator();
        let zoom = |factor| {
            Action::View(ViewChange::Zoom {
                factor,
                about: None,
            })
        };
        self.entry("Zoom in", "z", zoom(2.0));
        self.entry(
            "Show the whole pictures",
            "r",
            Action::View(ViewChange::ResetZoom),
        );
        self.switch(
            "Labels",
            "t",
            settings.labels,
            Action::View(ViewChange::ToggleLabels),
        );
        self.entry("Fullscreen", "f", Action::ToggleFullscreen);
    }

    fn play(&mut self) {
        let player = &self.state.player;
        self.entry("Half as fast", "[", Action::Speed(SpeedChange::Halve));
        self.entry("Twice as fast", "]", Action::Speed(SpeedChange::Double));
        self.entry(
            "Normal speed",
            "Backspace",
            Action::Speed(SpeedChange::Reset),
        );
        self.ui.separator();
        self.entry(
            super::buttons::next_mark(player.loop_marks()),
            "l",
            Action::MarkLoop,
        );
        self.switch("Loop everything", "L", player.loops_all, Action::ToggleLoop);
        if self.state.sound_input().is_some() {
            self.ui.separator();
            self.switch("Mute", "m", self.state.is_muted, Action::ToggleMute);
            self.entry("Hear the next input", "#", Action::NextSound);
        }
    }

    fn measure(&mut self) {
        for (text, key, tool) in [
            ("Quality of B against A over time", "c", Tool::Curve),
            ("The pixel's values", "i", Tool::Readout),
            ("Histograms", "h", Tool::Histogram),
            ("Waveforms of the pictures", "W", Tool::Waveform),
        ] {
            self.switch(
                text,
                key,
                self.state.tools.has(tool),
                Action::ToggleTool(tool),
            );
        }
        self.entry(
            "Go to the next worst frame",
            "n",
            Action::Worst(Direction::Forward),
        );
    }

    fn input(&mut self, input: usize) {
        let settings = self.state.settings;
        let facts = &self.state.inputs()[input];
        let change = |change| Action::Input(input, change);
        self.heading(input);
        if settings.has_tile(input) && settings.tile_count() > 1 {
            let is_alone = settings.view.solo == Some(input);
            let alone = Action::View(ViewChange::ToggleSolo(input));
            self.switch("Show it alone", "Double click", is_alone, alone);
            let other = settings.partner_of(input);
            let text = format!("Wipe against {}", short_name(self.state, other));
            self.entry(
                &text,
                "",
                Action::View(ViewChange::WipeBetween(other, input)),
            );
            self.entry("Cut to it here", "u", change(InputChange::CutTo));
        }
        if facts.sound.is_some() {
            let is_heard = self.state.sound_input() == Some(input);
            self.switch("Hear its sound", "", is_heard, change(InputChange::Hear));
        }
        self.ui.separator();
        self.moving(input);
        self.ui.separator();
        self.entry("Rename…", "", Action::Ask(Question::Name(input)));
        if facts.is_video {
            self.entry("Turn it clockwise", "", change(InputChange::Rotate));
            self.entry("Mirror it", "", change(InputChange::Mirror));
        }
        if self.state.inputs().len() > 1 {
            self.entry("Remove it", "", change(InputChange::Remove));
        }
    }
}
