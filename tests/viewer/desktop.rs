//! The real window on a private X server, driven with xdotool and read through screenshots.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{self, ConnectionExt, EventMask};
use x11rb::rust_connection::RustConnection;
use x11rb::wrapper::ConnectionExt as _;

use crate::support::{Folder, HEIGHT, Numbers, Running, SYNCVIEW, WIDTH, eventually, read_number};

/// The points that the bar takes, with a lane for each of up to four inputs.
fn bar(inputs: usize) -> f64 {
    70.0 + 16.0 * inputs as f64
}

pub struct Screenshot {
    pub width: usize,
    pub height: usize,
    pixels: Vec<u8>,
}

impl Screenshot {
    pub fn green(&self, x: f64, y: f64) -> u8 {
        self.pixels[4 * (y as usize * self.width + x as usize) + 1]
    }
}

pub struct Viewer<'a> {
    pub program: Running,
    folder: &'a Folder,
    x: RustConnection,
    display: String,
    window: u32,
    pub inputs: usize,
    pub density: f64,
    _server: Running,
    /// Windows take turns, so that none starves another of the CPU.
    _turn: MutexGuard<'static, ()>,
}

impl<'a> Viewer<'a> {
    pub fn open(
        folder: &'a Folder,
        inputs: &str,
        options: &str,
        environment: &[(&str, &str)],
    ) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (server, display) = folder.screen();
        let (x, _) = x11rb::connect(Some(&display)).unwrap();

        let mut command = folder.command(SYNCVIEW, &format!("{inputs} {options}"));
        command
            .env("DISPLAY", &display)
            .env("WINIT_X11_SCALE_FACTOR", "1")
            .envs(environment.iter().copied());
        let program = Running::start(
            command
                .stdout(folder.create("stdout"))
                .stderr(folder.create("stderr")),
        );
        let window = eventually("the window", || {
            let children = x
                .query_tree(x.setup().roots[0].root)
                .unwrap()
                .reply()
                .unwrap()
                .children;
            let state = |window| {
                Some(
                    x.get_window_attributes(window)
                        .ok()?
                        .reply()
                        .ok()?
                        .map_state,
                )
            };
            children
                .into_iter()
                .find(|&window| state(window) == Some(xproto::MapState::VIEWABLE))
                .ok_or(folder.text("stderr"))
        });
        let inputs = inputs.split_whitespace().count();
        let viewer = Self {
            program,
            folder,
            x,
            display,
            window,
            inputs,
            density: 1.0,
            _server: server,
            _turn: turn,
        };
        viewer.xdotool("windowfocus --sync WINDOW");
        viewer
    }

    /// `WINDOW` stands for the window's id.
    pub fn xdotool(&self, words: &str) {
        let words = words.replace("WINDOW", &self.window.to_string());
        let status = Command::new("xdotool")
            .args(words.split_whitespace())
            .env("DISPLAY", &self.display)
            .status();
        assert!(
            status
                .expect("xdotool cannot be run; try `make setup`")
                .success(),
            "xdotool {words}"
        );
    }

    pub fn keys(&self, keys: &str) {
        self.xdotool(&format!("key {keys}"));
    }

    /// The window's top left corner, up to this size.
    pub fn capture(&self, most: u16) -> Screenshot {
        let size = self.x.get_geometry(self.window).unwrap().reply().unwrap();
        let (width, height) = (size.width.min(most), size.height.min(most));
        let image = self.x.get_image(
            xproto::ImageFormat::Z_PIXMAP,
            self.window,
            0,
            0,
            width,
            height,
            !0,
        );
        Screenshot {
            width: width.into(),
            height: height.into(),
            pixels: image.unwrap().reply().unwrap().data,
        }
    }

    pub fn screenshot(&self) -> Screenshot {
        self.capture(u16::MAX)
    }

    /// The left, top, width and height of one picture in a row of tiles.
    pub fn picture(&self, shot: &Screenshot, tile: usize, tiles: usize) -> [f64; 4] {
        let (across, down) = (
            (shot.width / tiles) as f64,
            shot.height as f64 - bar(self.inputs) * self.density,
        );
        let scale = (across / WIDTH as f64).min(down / HEIGHT as f64);
        let (width, height) = (WIDTH as f64 * scale, HEIGHT as f64 * scale);
        [
            across * tile as f64 + (across - width) / 2.0,
            (down - height) / 2.0,
            width,
            height,
        ]
    }

    pub fn numbers(&self, tiles: usize) -> Numbers {
        let shot = self.screenshot();
        let read = |[left, top, width, height]: [f64; 4]| {
            read_number(|x, y| shot.green(left + x * width, top + y * height))
        };
        (0..tiles)
            .map(|tile| read(self.picture(&shot, tile, tiles)))
            .collect()
    }

    /// Waits until a row of tiles shows these frames; a negative number is background. Before a key that depends on the
    /// position, they must be frames that are not also passed on the way.
    #[track_caller]
    pub fn shows(&self, expected: &[i32]) {
        let expected: Numbers = expected
            .iter()
            .map(|&number| u32::try_from(number).ok())
            .collect();
        eventually(&format!("{expected:?}"), || {
            match self.numbers(expected.len()) {
                numbers if numbers == expected => Ok(()),
                numbers => Err(format!("{numbers:?}\n{}", self.folder.text("stderr"))),
            }
        });
    }

    /// Waits for the first picture, and pauses on the first set.
    pub fn rewind(&self, tiles: usize) {
        eventually("a picture", || {
            self.numbers(tiles)[0].ok_or(self.folder.text("stderr"))
        });
        self.keys("period Home");
    }

    /// The pointer's place for a fraction of the timeline.
    pub fn on_timeline(&self, fraction: f64) -> String {
        let shot = self.screenshot();
        let (x, y) = (
            12.0 + fraction * (shot.width as f64 - 24.0),
            shot.height as f64 - bar(self.inputs) + 18.0,
        );
        format!("mousemove --window WINDOW {x:.0} {y:.0}")
    }

    /// Drops a file on the window, as a file manager does through XDND.
    pub fn drop_file(&self, name: &str) {
        let x = &self.x;
        let atom = |name: &str| {
            x.intern_atom(false, name.as_bytes())
                .unwrap()
                .reply()
                .unwrap()
                .atom
        };
        let (source, root, uris) = (
            x.generate_id().unwrap(),
            x.setup().roots[0].root,
            atom("text/uri-list"),
        );
        x.create_window(
            0,
            source,
            root,
            0,
            0,
            1,
            1,
            0,
            xproto::WindowClass::INPUT_ONLY,
            0,
            &Default::default(),
        )
        .unwrap();
        x.set_selection_owner(source, atom("XdndSelection"), x11rb::CURRENT_TIME)
            .unwrap();
        let tell = |kind: &str, data: [u32; 5]| {
            let message = xproto::ClientMessageEvent::new(32, self.window, atom(kind), data);
            x.send_event(false, self.window, EventMask::NO_EVENT, message)
                .unwrap()
                .check()
                .unwrap();
        };
        tell("XdndEnter", [source, 5 << 24, uris, 0, 0]);
        tell("XdndPosition", [source, 0, 0, 0, atom("XdndActionCopy")]);
        let xproto::SelectionRequestEvent {
            time,
            requestor,
            selection,
            target,
            property,
            ..
        } = eventually("the request for the name", || {
            match x.poll_for_event().unwrap() {
                Some(Event::SelectionRequest(request)) => Ok(request),
                other => Err(format!("{other:?}")),
            }
        });
        let uri = format!("file://{}\r\n", self.folder.path(name).display());
        x.change_property8(
            xproto::PropMode::REPLACE,
            requestor,
            property,
            uris,
            uri.as_bytes(),
        )
        .unwrap();
        let response_type = xproto::SELECTION_NOTIFY_EVENT;
        let answer = xproto::SelectionNotifyEvent {
            response_type,
            sequence: 0,
            time,
            requestor,
            selection,
            target,
            property,
        };
        x.send_event(false, requestor, EventMask::NO_EVENT, answer)
            .unwrap();
        tell("XdndDrop", [source, 0, 0, 0, 0]);
    }

    /// Waits for some words on stderr.
    pub fn says(&self, words: &str) {
        eventually(words, || {
            Some(self.folder.text("stderr"))
                .filter(|log| !log.contains(words))
                .map_or(Ok(()), Err)
        });
    }

    /// Quits, and returns what was printed on stdout.
    pub fn quit(mut self) -> String {
        self.keys("q");
        assert_eq!(
            self.program.status(),
            Some(0),
            "{}",
            self.folder.text("stderr")
        );
        self.folder.text("stdout")
    }
}
