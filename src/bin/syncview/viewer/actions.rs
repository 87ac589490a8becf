//! What the user can ask for, and the keys that ask for it.

use syncview::Time;
use syncview::layout::Layout;
use winit::keyboard::{Key, ModifiersState, NamedKey};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Toggle,
    /// True for forwards.
    Step(bool),
    Jump(Time),
    Seek(Time),
    /// Doublings; 0 goes back to normal.
    Speed(i32),
    Loop,
    Mark,
    Look(Change),
    Nudge(Nudge),
    /// Finds every input's offset.
    Align,
    Mute,
    NextSound,
    Fullscreen,
    Snapshot,
    Export,
    Help,
    /// Closes the help, leaves fullscreen, or quits.
    Escape,
    Quit,
}

/// A change to how the set is shown.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Change {
    Layout(Layout),
    /// True for forwards.
    NextLayout(bool),
    /// Moves the first or second of the pair on to the next input.
    NextInPair(usize),
    Wipe(f64),
    Gain(f32),
    Solo(usize),
    Flip,
    /// By a factor, about a point of the pictures, or else about the middle.
    Zoom(f64, Option<(f64, f64)>),
    /// By a fraction of the pictures' sides.
    Pan(f64, f64),
    ResetZoom,
    Labels,
    Select(usize),
    SelectNext,
}

/// A change to the selected input's offset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nudge {
    Frames(i64),
    Millis(i64),
}

/// Topics, each with its keys and what they do.
pub const HELP: &[(&str, &[(&str, &str)])] = &[
    (
        "Play",
        &[
            ("Space", "Play or pause"),
            (", .", "One frame back or forward"),
            ("Left Right", "One second back or forward"),
            ("Down Up", "Ten seconds back or forward"),
            ("PgDn PgUp", "A minute back or forward"),
            ("Home End", "The first or last set"),
            ("[ ] Backspace", "Half, double or normal speed"),
            ("l", "Mark the loop's start, its end, or clear it"),
            ("L", "Loop everything"),
            ("m #", "Mute; take sound from the next input"),
        ],
    ),
    (
        "Compare",
        &[
            ("v V", "Next or previous layout"),
            ("w b d", "Wipe, blend or diff, and back"),
            ("p P", "Next input as the pair's second or first"),
            ("a A", "Amplify the difference more or less"),
            ("0 to 9", "Show that input alone, and back"),
            ("x", "Flip between the pair in place"),
            ("z Z r", "Zoom in, out, or reset; the wheel zooms too"),
            ("Drag", "Pan, or move the wipe line"),
            ("t", "Labels on or off"),
        ],
    ),
    (
        "Align",
        &[
            ("g", "Find the offsets, by sound, timecode or motion"),
            ("Tab", "Select the next input; a click selects too"),
            ("+ -", "Delay or advance it by a frame"),
            ("Ctrl + -", "By ten frames"),
            ("Alt + -", "By a millisecond"),
        ],
    ),
    (
        "Other",
        &[
            ("s", "Save the picture at full resolution"),
            ("e", "Export the layout and loop as a video"),
            ("f", "Fullscreen"),
            ("? q", "These keys; quit"),
        ],
    ),
];

pub fn for_key(key: &Key, modifiers: ModifiersState) -> Option<Action> {
    let jump = |seconds: i64| Action::Jump(Time::from_millis(1000 * seconds));
    let nudge = |sign: i64| match (modifiers.control_key(), modifiers.alt_key()) {
        (true, _) => Action::Nudge(Nudge::Frames(10 * sign)),
        (false, true) => Action::Nudge(Nudge::Millis(sign)),
        (false, false) => Action::Nudge(Nudge::Frames(sign)),
    };
    Some(match key.as_ref() {
        Key::Named(NamedKey::Space) => Action::Toggle,
        Key::Named(NamedKey::ArrowLeft) => jump(-1),
        Key::Named(NamedKey::ArrowRight) => jump(1),
        Key::Named(NamedKey::ArrowDown) => jump(-10),
        Key::Named(NamedKey::ArrowUp) => jump(10),
        Key::Named(NamedKey::PageDown) => jump(-60),
        Key::Named(NamedKey::PageUp) => jump(60),
        Key::Named(NamedKey::Home) => Action::Seek(Time::ZERO),
        Key::Named(NamedKey::End) => Action::Seek(Time::MAX),
        Key::Named(NamedKey::Backspace) => Action::Speed(0),
        Key::Named(NamedKey::Tab) => Action::Look(Change::SelectNext),
        Key::Named(NamedKey::Escape) => Action::Escape,
        Key::Character(text) => match text {
            "," => Action::Step(false),
            "." => Action::Step(true),
            "[" => Action::Speed(-1),
            "]" => Action::Speed(1),
            "l" => Action::Mark,
            "L" => Action::Loop,
            "g" => Action::Align,
            "m" => Action::Mute,
            "#" => Action::NextSound,
            "+" | "=" => nudge(1),
            "-" => nudge(-1),
            "s" => Action::Snapshot,
            "e" => Action::Export,
            "f" => Action::Fullscreen,
            "?" => Action::Help,
            "q" => Action::Quit,
            _ => Action::Look(change_for(text)?),
        },
        _ => return None,
    })
}

fn change_for(text: &str) -> Option<Change> {
    Some(match text {
        "v" | "V" => Change::NextLayout(text == "v"),
        "w" => Change::Layout(Layout::Wipe),
        "b" => Change::Layout(Layout::Blend),
        "d" => Change::Layout(Layout::Diff),
        "p" => Change::NextInPair(1),
        "P" => Change::NextInPair(0),
        "a" => Change::Gain(2.0),
        "A" => Change::Gain(0.5),
        "x" => Change::Flip,
        "z" => Change::Zoom(2.0, None),
        "Z" => Change::Zoom(0.5, None),
        "r" => Change::ResetZoom,
        "t" => Change::Labels,
        _ => Change::Solo(text.parse().ok()?),
    })
}
