//! The real window on a private X server, driven with xdotool and read through screenshots.

use std::process::Command;

use x11rb::connection::Connection;
use x11rb::protocol::xproto::{self, ConnectionExt};
use x11rb::rust_connection::RustConnection;

use crate::support::{Folder, HEIGHT, Numbers, Running, SYNCVIEW, WIDTH, eventually, read_number};

/// Stands for a tile that shows no frame number, as background does not.
pub const BLANK: i32 = -1;

// The bar under the picture, in points.
const BAR_HEIGHT_WITHOUT_LANES: f64 = 88.0;
const RULER_HEIGHT: f64 = 18.0;
const LANE_HEIGHT: f64 = 26.0;
/// What the menus add to it in a window that is narrower than this.
const MENU_ROW_HEIGHT: f64 = 32.0;
const WIDTH_FOR_ONE_ROW: f64 = 920.0;
const BAR_SIDE_MARGIN: f64 = 12.0;
const BAR_TOP_MARGIN: f64 = 10.0;
const PANEL_GREEN: u8 = 24;

pub struct Screenshot {
    pub width: usize,
    /// Four bytes a pixel: blue, green, red and one unused.
    pub pixels: Vec<u8>,
}

impl Screenshot {
    fn green(&self, x: f64, y: f64) -> u8 {
        self.pixels[4 * (y as usize * self.width + x as usize) + 1]
    }
}

/// A part of the window, in pixels.
pub struct WindowRect {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

/// A place for the pointer, in pixels from the window's top left corner.
#[derive(Clone, Copy)]
pub struct WindowPoint {
    pub x: f64,
    pub y: f64,
}

/// The program with its window. Its output goes to the files `stdout` and `stderr`.
pub struct Viewer<'a> {
    pub program: Running,
    pub folder: &'a Folder,
    pub x11: RustConnection,
    pub window: xproto::Window,
    /// The bar's height depends on these two, and the tests keep them up to date.
    pub input_count: usize,
    pub pixels_per_point: f64,
    display: String,
    _server: Running,
}

impl<'a> Viewer<'a> {
    /// Opens a window without labels, which would cover the frames' numbers.
    pub fn open(folder: &'a Folder, inputs: &str, options: &str) -> Self {
        Self::open_with_environment(folder, inputs, options, &[])
    }

    pub fn open_with_environment(
        folder: &'a Folder,
        inputs: &str,
        options: &str,
        environment: &[(&str, &str)],
    ) -> Self {
        Self::open_on(folder.screen(), folder, inputs, options, environment)
    }

    /// Opens it on an X server that has been started, and whose display has this name.
    pub fn open_on(
        (server, display): (Running, String),
        folder: &'a Folder,
        inputs: &str,
        options: &str,
        environment: &[(&str, &str)],
    ) -> Self {
        let (x11, _) = x11rb::connect(Some(&display)).unwrap();

        // On a busy machine xdotool can hold a key down for long enough to make it repeat.
        let no_repeat =
            xproto::ChangeKeyboardControlAux::new().auto_repeat_mode(xproto::AutoRepeatMode::OFF);
        let request = x11.change_keyboard_control(&no_repeat).unwrap();
        request.check().unwrap();

        let mut command = folder.command(SYNCVIEW, &format!("{inputs} {options} --no-labels"));
        command
            .env("DISPLAY", &display)
            .env("WINIT_X11_SCALE_FACTOR", "1")
            .envs(environment.iter().copied())
            .stdout(folder.create("stdout"))
            .stderr(folder.create("stderr"));
        let program = Running::start(&mut command);
        let window = eventually("the window", || {
            visible_window(&x11).ok_or_else(|| folder.text("stderr"))
        });

        let viewer = Self {
            program,
            folder,
            x11,
            window,
            input_count: inputs.split_whitespace().count(),
            pixels_per_point: 1.0,
            display,
            _server: server,
        };
        // There is no window manager to give it the keyboard.
        viewer.xdotool(&format!("windowfocus --sync {window}"));
        viewer
    }

    fn xdotool(&self, words: &str) {
        let status = Command::new("xdotool")
            .args(words.split_whitespace())
            .env("DISPLAY", &self.display)
            .status()
            .expect("xdotool cannot be run; try `make setup`");
        assert!(status.success(), "xdotool {words}");
    }

    /// Presses keys one after another, by their X11 names.
    pub fn press(&self, keys: &str) {
        self.xdotool(&format!("key {keys}"));
    }

    pub fn move_pointer(&self, point: WindowPoint) {
        self.xdotool(&self.move_command(point));
    }

    /// Presses the button at the first point, moves through the others, and lets go.
    pub fn drag(&self, path: &[WindowPoint]) {
        let moves: Vec<_> = path.iter().map(|&point| self.move_command(point)).collect();
        let (first, rest) = moves.split_first().unwrap();
        self.xdotool(&format!("{first} mousedown 1 {} mouseup 1", rest.join(" ")));
    }

    /// As a hand does it, with time for the window to be drawn at each point.
    pub fn drag_slowly(&self, path: &[WindowPoint]) {
        let moves = path
            .iter()
            .map(|&point| self.move_command(point) + " sleep 0.2");
        let moves: Vec<_> = moves.collect();
        let (first, rest) = moves.split_first().unwrap();
        self.xdotool(&format!(
            "{first} mousedown 1 sleep 0.2 {} mouseup 1",
            rest.join(" ")
        ));
    }

    pub fn double_click(&self, point: WindowPoint) {
        self.xdotool(&format!(
            "{} click --repeat 2 --delay 1 1",
            self.move_command(point)
        ));
    }

    pub fn right_click(&self, point: WindowPoint) {
        self.xdotool(&format!("{} click 3", self.move_command(point)));
    }

    /// Waits until a menu or a dialog covers a point. Nothing else there has the colour of the bar.
    pub fn wait_for_panel_at(&self, point: WindowPoint) {
        eventually("a panel", || {
            match self.screenshot().green(point.x, point.y) {
                PANEL_GREEN => Ok(()),
                other => Err(format!("a green of {other}")),
            }
        });
    }

    /// Types into the dialog that has been asked for, and confirms that.
    pub fn answer(&self, text: &str) {
        let window = self.geometry();
        self.wait_for_panel_at(WindowPoint {
            x: f64::from(window.width) / 2.0 + 200.0,
            y: f64::from(window.height) / 2.0 - 100.0,
        });
        self.xdotool(&format!("type {text}"));
        self.press("Return");
    }

    fn move_command(&self, WindowPoint { x, y }: WindowPoint) -> String {
        format!("mousemove --window {} {x:.0} {y:.0}", self.window)
    }

    pub fn resize(&self, width: u16, height: u16) {
        let window = self.window;
        self.xdotool(&format!("windowsize --sync {window} {width} {height}"));
    }

    pub fn geometry(&self) -> xproto::GetGeometryReply {
        self.x11.get_geometry(self.window).unwrap().reply().unwrap()
    }

    pub fn screenshot(&self) -> Screenshot {
        let xproto::GetGeometryReply { width, height, .. } = self.geometry();
        let format = xproto::ImageFormat::Z_PIXMAP;
        let all_planes = u32::MAX;
        let request = self
            .x11
            .get_image(format, self.window, 0, 0, width, height, all_planes);
        Screenshot {
            width: width.into(),
            pixels: request.unwrap().reply().unwrap().data,
        }
    }

    /// How far down the window the bar begins. This holds for up to three inputs.
    fn bar_top(&self) -> f64 {
        let mut bar_height = BAR_HEIGHT_WITHOUT_LANES + LANE_HEIGHT * self.input_count as f64;
        if f64::from(self.geometry().width) < WIDTH_FOR_ONE_ROW * self.pixels_per_point {
            bar_height += MENU_ROW_HEIGHT;
        }
        f64::from(self.geometry().height) - bar_height * self.pixels_per_point
    }

    /// Where one picture is in a row of tiles. It is as large as fits, and in its tile's middle.
    pub fn picture(&self, tile: usize, tile_count: usize) -> WindowRect {
        let tile_width = (usize::from(self.geometry().width) / tile_count) as f64;
        let tile_height = self.bar_top();

        let scale = (tile_width / WIDTH as f64).min(tile_height / HEIGHT as f64);
        let width = WIDTH as f64 * scale;
        let height = HEIGHT as f64 * scale;
        WindowRect {
            left: tile_width * tile as f64 + (tile_width - width) / 2.0,
            top: (tile_height - height) / 2.0,
            width,
            height,
        }
    }

    /// The point on the ruler at a fraction of the timeline.
    pub fn on_timeline(&self, fraction: f64) -> WindowPoint {
        let width = f64::from(self.geometry().width) - 2.0 * BAR_SIDE_MARGIN;
        let names_width = (width / 5.0).clamp(84.0, 220.0).round();
        WindowPoint {
            x: BAR_SIDE_MARGIN + names_width + fraction * (width - names_width),
            y: self.bar_top() + BAR_TOP_MARGIN + RULER_HEIGHT / 2.0,
        }
    }

    /// The same on an input's lane.
    pub fn on_lane(&self, input: usize, fraction: f64) -> WindowPoint {
        let mut point = self.on_timeline(fraction);
        point.y += RULER_HEIGHT / 2.0 + LANE_HEIGHT * (input as f64 + 0.5);
        point
    }

    /// The frame numbers in a row of tiles. A screenshot can catch the window half drawn, so tests
    /// wait for the right numbers and conclude nothing from wrong ones.
    pub fn frame_numbers(&self, tile_count: usize) -> Numbers {
        let screenshot = self.screenshot();
        let read_tile = |tile| {
            let picture = self.picture(tile, tile_count);
            read_number(|across, down| {
                let x = picture.left + across * picture.width;
                let y = picture.top + down * picture.height;
                screenshot.green(x, y)
            })
        };
        (0..tile_count).map(read_tile).collect()
    }

    /// Waits until a row of tiles shows these frames.
    ///
    /// If the next key depends on the position, they must not be frames that the viewer also passes
    /// on its way to them.
    #[track_caller]
    pub fn wait_for_frames(&self, expected: &[i32]) {
        let expected: Numbers = expected
            .iter()
            .map(|&number| (number != BLANK).then_some(number as u32))
            .collect();
        eventually(&format!("{expected:?}"), || {
            let shown = self.frame_numbers(expected.len());
            if shown != expected {
                return Err(format!("{shown:?}\n{}", self.stderr()));
            }
            Ok(())
        });
    }

    /// Waits until the first input shows a frame other than this one, and returns its number.
    pub fn wait_for_frame_other_than(&self, old: Option<u32>) -> u32 {
        eventually(&format!("a frame other than {old:?}"), || {
            let shown = self.frame_numbers(self.input_count)[0];
            let new = shown.filter(|_| shown != old);
            new.ok_or_else(|| self.stderr())
        })
    }

    /// Waits for the first picture, and pauses on the first set.
    pub fn rewind(&self) {
        self.wait_for_frame_other_than(None);
        // A step pauses whatever the state, but Space would restart a clip that has ended.
        self.press("period Home");
    }

    /// The frame numbers in the snapshot with this number, once it has been written. Unlike a
    /// screenshot, it always shows one whole set.
    pub fn snapshot_numbers(&self, number: usize) -> Numbers {
        let name = format!("syncview-{number:04}.png");
        self.wait_for_message(&format!("wrote {name}"));
        self.folder.numbers(&name, self.input_count).remove(0)
    }

    pub fn stderr(&self) -> String {
        self.folder.text("stderr")
    }

    pub fn wait_for_message(&self, words: &str) {
        self.folder.wait_for_text("stderr", words);
    }

    /// Quits, and returns the command line that the viewer prints.
    pub fn quit(mut self) -> String {
        self.press("q");
        assert_eq!(self.program.status(), Some(0), "{}", self.stderr());
        self.folder.text("stdout")
    }
}

fn visible_window(x11: &RustConnection) -> Option<xproto::Window> {
    let root = x11.setup().roots[0].root;
    let tree = x11.query_tree(root).unwrap().reply().unwrap();
    tree.children.into_iter().find(|&window| {
        // A window can go between the two requests.
        let attributes = x11.get_window_attributes(window).unwrap().reply();
        attributes.is_ok_and(|attributes| attributes.map_state == xproto::MapState::VIEWABLE)
    })
}
