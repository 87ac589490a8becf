//! The row of buttons and menus.

use egui::{Rect, RichText, Sense, Shape, Stroke, Ui, vec2};
use syncview::Choice;
use syncview::layout::Layout;

use super::{FAINT_TEXT, GROUP_GAP, RAISED, ROW_GAP, SplitRow, TEXT, TEXT_SIZE, menus};
use crate::viewer::actions::{Action, Direction, SpeedChange, ViewChange};
use crate::viewer::player::LoopMarks;
use crate::viewer::state::ViewerState;

const HEIGHT: f32 = 26.0;

const ICON_BUTTON_WIDTH: f32 = 28.0;
/// The space on either side of the time.
const TIME_GAP: f32 = 8.0;
/// A window that is this wide has room for the layouts' buttons too.
const WIDTH_FOR_LAYOUTS: f32 = 1260.0;
/// In a narrower window than this, the menus have a row of their own.
const WIDTH_FOR_ONE_ROW: f32 = 920.0;

/// A click on the speed halves it down to this, and then goes back to normal.
const SLOWEST_BY_CLICKS: f64 = 0.125;

pub fn height(window_width: f32) -> f32 {
    match window_width < WIDTH_FOR_ONE_ROW {
        true => 2.0 * HEIGHT + ROW_GAP,
        false => HEIGHT,
    }
}

/// A button with a symbol made of upright bars and a triangle.
struct IconButton {
    /// How far each bar is to the right of the middle.
    bars: &'static [f32],
    /// The way that the triangle points, if there is one.
    triangle: Option<Direction>,
    half_height: f32,
    hint: &'static str,
    action: Action,
}

const STEP_BACK: IconButton = IconButton {
    bars: &[-6.0],
    triangle: Some(Direction::Back),
    half_height: 5.0,
    hint: "One frame back (,)",
    action: Action::Step(Direction::Back),
};
const PLAY: IconButton = IconButton {
    bars: &[],
    triangle: Some(Direction::Forward),
    half_height: 7.0,
    hint: "Play (Space)",
    action: Action::PlayOrPause,
};
const PAUSE: IconButton = IconButton {
    bars: &[-3.5, 3.5],
    triangle: None,
    half_height: 7.0,
    hint: "Pause (Space)",
    action: Action::PlayOrPause,
};
const STEP_FORWARD: IconButton = IconButton {
    bars: &[6.0],
    triangle: Some(Direction::Forward),
    half_height: 5.0,
    hint: "One frame forward (.)",
    action: Action::Step(Direction::Forward),
};

impl IconButton {
    /// A triangle that points to the right, in half heights from the middle.
    const TRIANGLE: [egui::Vec2; 3] = [vec2(-0.8, -1.0), vec2(0.9, 0.0), vec2(-0.8, 1.0)];

    fn show(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let size = vec2(ICON_BUTTON_WIDTH, HEIGHT);
        let (area, response) = ui.allocate_exact_size(size, Sense::click());
        let painter = ui.painter();
        if response.hovered() {
            painter.rect_filled(area, 4.0, RAISED);
        }

        let bar_size = vec2(self.half_height / 2.0, 2.0 * self.half_height);
        for &offset in self.bars {
            let bar = Rect::from_center_size(area.center() + vec2(offset, 0.0), bar_size);
            painter.rect_filled(bar, 1.0, TEXT);
        }
        if let Some(direction) = self.triangle {
            let scale = match direction {
                Direction::Forward => self.half_height,
                Direction::Back => -self.half_height,
            };
            let corners = Self::TRIANGLE.map(|corner| area.center() + corner * scale);
            painter.add(Shape::convex_polygon(corners.to_vec(), TEXT, Stroke::NONE));
        }

        if response.on_hover_text(self.hint).clicked() {
            actions.push(self.action);
        }
    }
}

/// A button with a text, which is lit while its setting is on.
struct TextButton<'a> {
    text: &'a str,
    is_on: bool,
    hint: &'a str,
    action: Action,
}

impl TextButton<'_> {
    fn show(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let response = ui.selectable_label(self.is_on, self.text);
        if response.on_hover_text(self.hint).clicked() {
            actions.push(self.action);
        }
    }
}

pub fn show(ui: &mut Ui, state: &ViewerState, window_width: f32, actions: &mut Vec<Action>) {
    let is_one_row = window_width >= WIDTH_FOR_ONE_ROW;
    let mut row = SplitRow::new(ui, HEIGHT);
    if is_one_row {
        show_help(&mut row.right, state, actions);
        menus::show_bar(&mut row.right, state, actions);
        row.right.add_space(GROUP_GAP);
    }
    if window_width >= WIDTH_FOR_LAYOUTS {
        show_layouts(&mut row.right, state, actions);
    }

    let mut left = row.left(ui);
    let is_playing = state.player.is_playing();
    let play_or_pause = if is_playing { PAUSE } else { PLAY };
    for button in [STEP_BACK, play_or_pause, STEP_FORWARD] {
        button.show(&mut left, actions);
    }
    show_time(&mut left, state);
    show_speed(&mut left, state, actions);
    show_loops(&mut left, state, actions);
    show_sound(&mut left, state, actions);

    if !is_one_row {
        let mut left = SplitRow::new(ui, HEIGHT).left(ui);
        // The narrowest window has room for all of them only without gaps.
        left.spacing_mut().button_padding.x = (window_width / 80.0).min(8.0);
        menus::show_bar(&mut left, state, actions);
        show_help(&mut left, state, actions);
    }
}

fn show_help(ui: &mut Ui, state: &ViewerState, actions: &mut Vec<Action>) {
    let help = TextButton {
        text: "Keys",
        is_on: state.shows_help,
        hint: "All the keys (?)",
        action: Action::ToggleHelp,
    };
    help.show(ui, actions);
}

fn show_sound(ui: &mut Ui, state: &ViewerState, actions: &mut Vec<Action>) {
    let Some(input) = state.sound_input() else {
        return;
    };
    let name = menus::short_name(state, input);
    let mute = TextButton {
        text: "mute",
        is_on: state.is_muted,
        hint: &format!("You hear {name}. Mute (m); # hears the next input"),
        action: Action::ToggleMute,
    };
    mute.show(ui, actions);
}

fn show_layouts(ui: &mut Ui, state: &ViewerState, actions: &mut Vec<Action>) {
    if state.settings.tile_count() < 2 {
        return;
    }

    // This end of the row is filled from right to left.
    for &(name, layout) in Layout::NAMES.iter().rev() {
        let button = TextButton {
            text: name,
            is_on: state.settings.shows(layout),
            hint: "Layout (v)",
            action: Action::View(ViewChange::ToggleLayout(layout)),
        };
        button.show(ui, actions);
    }
}

fn show_time(ui: &mut Ui, state: &ViewerState) {
    // During a seek the time goes with the picture, and only the playhead runs ahead.
    let time = match state.player.shown() {
        Some(set) => set.time,
        None => state.player.time(),
    };
    let digits = |text: String| RichText::new(text).monospace().size(TEXT_SIZE);

    ui.add_space(TIME_GAP);
    ui.label(digits(time.to_string()));
    ui.label(digits(format!("/ {}", state.span().end)).color(FAINT_TEXT));
    ui.add_space(TIME_GAP);
}

fn show_speed(ui: &mut Ui, state: &ViewerState, actions: &mut Vec<Action>) {
    let speed = state.player.speed();
    let text = if speed < 1.0 && speed.recip().fract() == 0.0 {
        format!("1/{}×", speed.recip())
    } else {
        format!("{speed}×")
    };
    let button = TextButton {
        text: &text,
        is_on: speed != 1.0,
        hint: "Slow motion, and back; [ and ] change the speed",
        action: Action::Speed(match speed <= 1.0 && speed > SLOWEST_BY_CLICKS {
            true => SpeedChange::Halve,
            false => SpeedChange::Reset,
        }),
    };
    button.show(ui, actions);
}

fn show_loops(ui: &mut Ui, state: &ViewerState, actions: &mut Vec<Action>) {
    let loop_all = TextButton {
        text: "loop",
        is_on: state.player.loops_all,
        hint: "Loop everything (L)",
        action: Action::ToggleLoop,
    };
    loop_all.show(ui, actions);

    let marks = state.player.loop_marks();
    let mark_loop = TextButton {
        text: match marks {
            LoopMarks::Unset => "range from",
            LoopMarks::One(_) => "range to",
            LoopMarks::Both { .. } => "no range",
        },
        is_on: marks != LoopMarks::Unset,
        hint: &format!("{} (l)", next_mark(marks)),
        action: Action::MarkLoop,
    };
    mark_loop.show(ui, actions);
}

/// What marking does next.
pub fn next_mark(marks: LoopMarks) -> &'static str {
    match marks {
        LoopMarks::Unset => "Begin a range to loop and export",
        LoopMarks::One(_) => "End the range here",
        LoopMarks::Both { .. } => "Clear the marked range",
    }
}
