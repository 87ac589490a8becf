//! What the user can ask for, and the keys that ask for it.

use syncview::Time;
use syncview::layout::Layout;
use winit::keyboard::{Key, ModifiersState, NamedKey};

/// Something that the user asks for, by key or by mouse.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    PlayOrPause,
    Step(Direction),
    /// Seeks by this much from the time on show.
    Jump(Time),
    Seek(Time),
    Speed(SpeedChange),
    ToggleLoop,
    /// Marks the loop's start, then its end, and then clears it.
    MarkLoop,
    View(ViewChange),
    /// A change to the input with this number, which also selects it.
    Input(usize, InputChange),
    /// The same for the input that is selected.
    Selected(InputChange),
    UndoMove,
    ForgetEvents,
    RemoveCut,
    /// Finds every input's offset.
    Align,
    ToggleTool(Tool),
    /// Goes to the next of the pair's worst frames, or back to the one before.
    Worst(Direction),
    ToggleMute,
    /// Takes the sound from the next input that has any.
    NextSound,
    ToggleFullscreen,
    Snapshot,
    /// Exports a video under a free name.
    Export,
    /// Saves the project, and asks where only the first time.
    Save,
    /// Opens a dialog.
    Ask(Question),
    Answer,
    CloseDialog,
    ToggleHelp,
    /// Closes a menu or the help, leaves fullscreen, or quits.
    Escape,
    Quit,
}

/// What a dialog asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// A project or inputs, in place of those so far.
    Open,
    Add,
    Save,
    Video,
    /// The file for a timeline, which gets this extension if it has none.
    Timeline(&'static str),
    Trim,
    /// This input's label.
    Name(usize),
}

/// Something that is done to one input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InputChange {
    Nudge(Nudge),
    /// Its lane has been taken hold of...
    Grab,
    /// ...and is this far from where that was.
    Drag(Time),
    ResetOffset,
    /// What it shows now is the event that the inputs are lined up on.
    MarkEvent,
    /// Adds a cut to it to the switch list.
    CutTo,
    Hear,
    Rotate,
    Mirror,
    Remove,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Back,
    Forward,
}

/// A way of measuring the inputs, which is off until it is asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Curve,
    Readout,
    Histogram,
    Waveform,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SpeedChange {
    Halve,
    Double,
    Reset,
}

/// A change to how the set is shown.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ViewChange {
    /// Goes to this layout, or back from it if it is on show.
    ToggleLayout(Layout),
    CycleLayout(Direction),
    /// Moves the first of the pair on to the next input.
    NextFirst,
    /// Moves the second of the pair on to the next input.
    NextSecond,
    /// Moves the wipe line, which runs from 0 at the left to 1 at the right.
    MoveWipe(f64),
    MultiplyGain(f32),
    /// Shows this input alone, or goes back from that.
    ToggleSolo(usize),
    /// Shows the two inputs of the pair alone in turn.
    Flip,
    Zoom {
        factor: f64,
        /// The point of the pictures that stays in place, from 0 to 1 across and down. By default
        /// it is the one in the middle of the tile.
        about: Option<(f64, f64)>,
    },
    /// Moves the pictures by fractions of their width and height.
    Pan {
        right: f64,
        down: f64,
    },
    ResetZoom,
    ToggleLabels,
    /// Shows the switch list's input alone, or goes back from that.
    ToggleCuts,
    WipeBetween(usize, usize),
    /// Selects an input. With the one that was selected before, it becomes the pair.
    Select(usize),
    SelectNext,
}

/// A change to an input's offset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nudge {
    Frames(i64),
    Millis(i64),
}

/// A part of the list of keys that the window shows.
pub struct HelpTopic {
    pub title: &'static str,
    /// Keys, and what they do.
    pub keys: &'static [(&'static str, &'static str)],
}

pub const HELP: &[HelpTopic] = &[
    HelpTopic {
        title: "Play",
        keys: &[
            ("Space", "Play or pause"),
            (", .", "One frame back or forward"),
            ("Left Right", "One second back or forward"),
            ("Down Up", "Ten seconds back or forward"),
            ("PgDn PgUp", "A minute back or forward"),
            ("Home End", "The start or the end"),
            ("[ ] Backspace", "Half, double or normal speed"),
            ("l L", "Mark a range to loop and export; loop all"),
            ("m #", "Mute; hear the next input"),
        ],
    },
    HelpTopic {
        title: "View",
        keys: &[
            ("v V", "Next or previous layout"),
            ("w b d", "Wipe, blend or difference, and back"),
            ("p P", "Next input as B, or as A; or click two tiles"),
            ("a A", "Amplify the difference more or less"),
            ("0 to 9", "Show that input alone; or double click it"),
            ("x", "Flip between A and B in place"),
            ("z Z r", "Zoom in, out, or reset; the wheel zooms too"),
            ("Drag", "Pan, or move the wipe line"),
            ("t", "Labels on or off"),
        ],
    },
    HelpTopic {
        title: "Align",
        keys: &[
            ("g", "Find the offsets, by sound, timecode or motion"),
            ("Tab", "Select the next input; a click selects too"),
            ("k K", "Mark the same event in each input; forget it"),
            ("+ -", "Move it a frame later or earlier; or drag its lane"),
            ("Ctrl + -", "By ten frames"),
            ("Alt + -", "By a millisecond"),
            ("Ctrl Z", "Undo the last move"),
            ("Ctrl wheel", "Zoom the timeline"),
        ],
    },
    HelpTopic {
        title: "Measure",
        keys: &[
            ("c", "B's quality against A, and its dropped frames"),
            ("n N", "The next worst frame, or the one before"),
            ("i", "The pixel's values and their difference"),
            ("h W", "Histograms; waveforms of the pictures"),
        ],
    },
    HelpTopic {
        title: "Cut",
        keys: &[
            ("u", "Cut to the selected input here"),
            ("U", "Show the cuts, and back"),
            ("Delete", "Remove the cut before here"),
        ],
    },
    HelpTopic {
        title: "File",
        keys: &[
            ("Ctrl O", "Open a project or recordings"),
            ("Ctrl S", "Save the project"),
            ("Ctrl E", "Export a video of what is on show"),
            ("e s", "Export a video, or this picture, without asking"),
            ("f", "Fullscreen"),
            ("? q", "These keys; quit"),
        ],
    },
];

/// What a key asks for, if anything.
pub fn for_key(key: &Key, modifiers: ModifiersState) -> Option<Action> {
    match key.as_ref() {
        Key::Named(named) => for_named_key(named),
        Key::Character(text) => for_character(text, modifiers),
        _ => None,
    }
}

fn for_named_key(key: NamedKey) -> Option<Action> {
    let jump = |seconds: i64| Action::Jump(Time::from_millis(1000 * seconds));
    let action = match key {
        NamedKey::Space => Action::PlayOrPause,
        NamedKey::ArrowLeft => jump(-1),
        NamedKey::ArrowRight => jump(1),
        NamedKey::ArrowDown => jump(-10),
        NamedKey::ArrowUp => jump(10),
        NamedKey::PageDown => jump(-60),
        NamedKey::PageUp => jump(60),
        NamedKey::Home => Action::Seek(Time::ZERO),
        NamedKey::End => Action::Seek(Time::MAX),
        NamedKey::Backspace => Action::Speed(SpeedChange::Reset),
        NamedKey::Tab => Action::View(ViewChange::SelectNext),
        NamedKey::Delete => Action::RemoveCut,
        NamedKey::Escape => Action::Escape,
        _ => return None,
    };
    Some(action)
}

fn for_character(text: &str, modifiers: ModifiersState) -> Option<Action> {
    let has_control = modifiers.control_key() || modifiers.super_key();
    let action = match text {
        "o" if has_control => Action::Ask(Question::Open),
        "s" if has_control => Action::Save,
        "e" if has_control => Action::Ask(Question::Video),
        "z" if has_control => Action::UndoMove,
        "k" => Action::Selected(InputChange::MarkEvent),
        "K" => Action::ForgetEvents,
        "u" => Action::Selected(InputChange::CutTo),
        "," => Action::Step(Direction::Back),
        "." => Action::Step(Direction::Forward),
        "[" => Action::Speed(SpeedChange::Halve),
        "]" => Action::Speed(SpeedChange::Double),
        "l" => Action::MarkLoop,
        "L" => Action::ToggleLoop,
        "g" => Action::Align,
        "c" => Action::ToggleTool(Tool::Curve),
        "n" => Action::Worst(Direction::Forward),
        "N" => Action::Worst(Direction::Back),
        "i" => Action::ToggleTool(Tool::Readout),
        "h" => Action::ToggleTool(Tool::Histogram),
        "W" => Action::ToggleTool(Tool::Waveform),
        "m" => Action::ToggleMute,
        "#" => Action::NextSound,
        // On many keyboards "=" is "+" without Shift.
        "+" | "=" => Action::Selected(InputChange::Nudge(nudge(1, modifiers))),
        "-" => Action::Selected(InputChange::Nudge(nudge(-1, modifiers))),
        "s" => Action::Snapshot,
        "e" => Action::Export,
        "f" => Action::ToggleFullscreen,
        "?" => Action::ToggleHelp,
        "q" => Action::Quit,
        _ => Action::View(view_change_for(text)?),
    };
    Some(action)
}

fn nudge(sign: i64, modifiers: ModifiersState) -> Nudge {
    if modifiers.control_key() {
        Nudge::Frames(10 * sign)
    } else if modifiers.alt_key() {
        Nudge::Millis(sign)
    } else {
        Nudge::Frames(sign)
    }
}

fn view_change_for(text: &str) -> Option<ViewChange> {
    let zoom = |factor| ViewChange::Zoom {
        factor,
        about: None,
    };
    let change = match text {
        "v" => ViewChange::CycleLayout(Direction::Forward),
        "V" => ViewChange::CycleLayout(Direction::Back),
        "w" => ViewChange::ToggleLayout(Layout::Wipe),
        "b" => ViewChange::ToggleLayout(Layout::Blend),
        "d" => ViewChange::ToggleLayout(Layout::Diff),
        "p" => ViewChange::NextSecond,
        "P" => ViewChange::NextFirst,
        "a" => ViewChange::MultiplyGain(2.0),
        "A" => ViewChange::MultiplyGain(0.5),
        "U" => ViewChange::ToggleCuts,
        "x" => ViewChange::Flip,
        "z" => zoom(2.0),
        "Z" => zoom(0.5),
        "r" => ViewChange::ResetZoom,
        "t" => ViewChange::ToggleLabels,
        digit => ViewChange::ToggleSolo(digit.parse().ok()?),
    };
    Some(change)
}
