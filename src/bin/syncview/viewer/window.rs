//! The event loop: window events become actions, and changes become redraws.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use syncview::render::Backend;
use syncview::{Error, ErrorKind, Result};
use winit::application::ApplicationHandler;
use winit::dpi::{LogicalSize, PhysicalSize};
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::keyboard::{ModifiersState, NamedKey};
use winit::window::{Fullscreen, Window, WindowId};

use super::ViewerEvent;
use super::actions::{self, Action};
use super::screen::{Screen, SurfaceChoice};
use super::state::ViewerState;
use super::ui::{self, UserInterface};
use crate::{console, names};

/// If this is set, each set that is drawn is reported on stderr.
const TRACE_VARIABLE: &str = "SYNCVIEW_TRACE";
/// If this is set, F12 destroys the GPU device. That lets tests try the recovery from a driver
/// reset in any build.
const DEVICE_LOSS_VARIABLE: &str = "SYNCVIEW_TEST_DEVICE_LOSS";

/// Drawing gives up after the screen has been rebuilt this many times in a row.
const MAX_REBUILDS: u32 = 3;

/// On a surface that does not wait for the display, the controls are drawn at most this often. A
/// moving mouse would otherwise take a whole core from the decoders. Sets never wait for this.
const MIN_REPAINT_INTERVAL: Duration = Duration::from_micros(16_667);

const MIN_WINDOW_SIZE: LogicalSize<u32> = LogicalSize::new(320, 200);
/// The size taken for the monitor if the system does not name one.
const ASSUMED_MONITOR_SIZE: PhysicalSize<u32> = PhysicalSize::new(1920, 1080);
/// The most of the monitor that a new window covers, which leaves room for title and task bars.
const MAX_WIDTH_SHARE: f64 = 0.9;
const MAX_HEIGHT_SHARE: f64 = 0.85;

pub struct App {
    pub state: ViewerState,
    /// The error that ended the event loop, if one did.
    pub outcome: Result<()>,
    /// What last drew the composite, for the summary.
    pub backend_name: String,
    surface_choice: SurfaceChoice,
    screen: Option<Screen>,
    window: Option<Arc<Window>>,
    interface: UserInterface,
    title: String,
    modifiers: ModifiersState,
    /// Files that are dropped together come as an event each, and are gathered here.
    dropped_files: Vec<PathBuf>,
    /// How often the screen has been rebuilt since it was last drawn.
    rebuild_count: u32,
    /// When the window is to be drawn again, unless a set comes due first.
    repaint_at: Option<Instant>,
    /// The earliest that `repaint_at` may be.
    rests_until: Instant,
    /// When the user last asked for anything, or else when the program started.
    last_action_at: Instant,
    is_tracing: bool,
    /// The player's revision that tracing last reported.
    traced_revision: u64,
}

impl App {
    pub fn new(state: ViewerState, surface_choice: SurfaceChoice, started: Instant) -> Self {
        Self {
            title: state.title(),
            state,
            outcome: Ok(()),
            backend_name: String::new(),
            surface_choice,
            screen: None,
            window: None,
            interface: UserInterface::default(),
            modifiers: ModifiersState::empty(),
            dropped_files: Vec::new(),
            rebuild_count: 0,
            repaint_at: None,
            rests_until: started,
            last_action_at: started,
            is_tracing: std::env::var_os(TRACE_VARIABLE).is_some(),
            traced_revision: 0,
        }
    }

    /// Has the window drawn again as soon as it has rested.
    fn request_repaint(&mut self) {
        self.repaint_at = Some(self.rests_until);
    }

    fn redraw_at_once(&self) {
        if let Some(window) = &self.window {
            window.request_redraw();
        }
    }

    fn fail(&mut self, event_loop: &ActiveEventLoop, error: Error) {
        self.outcome = Err(error);
        event_loop.exit();
    }

    fn on_key(&mut self, event_loop: &ActiveEventLoop, event: &KeyEvent) {
        if event.logical_key == NamedKey::F12
            && std::env::var_os(DEVICE_LOSS_VARIABLE).is_some()
            && let Some(screen) = &self.screen
        {
            screen.surface.lose_device();
            self.request_repaint();
        }

        // A held key waits for each step, so that nothing goes on moving once it is let go.
        if event.repeat && self.state.player.is_busy() {
            return;
        }
        if let Some(action) = actions::for_key(&event.logical_key, self.modifiers) {
            self.on_action(event_loop, action);
        }
    }

    fn on_action(&mut self, event_loop: &ActiveEventLoop, action: Action) {
        let Some(window) = &self.window else { return };
        log::trace!("the user asks for {action:?}");
        self.last_action_at = Instant::now();

        let context = self.screen.as_ref().map(|it| it.egui_state.egui_ctx());
        let with_menu = context.filter(|context| egui::Popup::is_any_open(context));
        match action {
            Action::Escape if let Some(context) = with_menu => egui::Popup::close_all(context),
            Action::Escape if self.state.shows_help => self.state.shows_help = false,
            Action::ToggleFullscreen | Action::Escape if window.fullscreen().is_some() => {
                window.set_fullscreen(None);
            }
            Action::ToggleFullscreen => window.set_fullscreen(Some(Fullscreen::Borderless(None))),
            // One press too many, after closing a menu, must not lose the work on a project.
            Action::Escape if self.state.has_project() => {
                self.state
                    .show_note("Ctrl S saves the project, and q quits".to_owned());
            }
            Action::Escape | Action::Quit => event_loop.exit(),
            action => {
                let height_before = ui::height_for_tools(&self.state);
                self.state.apply(action);
                if let Some(height) = ui::height_for_tools(&self.state)
                    && Some(height) > height_before
                {
                    grow_to(window, height);
                }
            }
        }

        let title = self.state.title();
        if title != self.title {
            window.set_title(&title);
            self.title = title;
        }

        // A step or a jump is drawn when its set arrives, which drawing first would only delay.
        if !matches!(action, Action::Step(_) | Action::Jump(_)) {
            self.request_repaint();
        }
    }

    fn on_redraw(&mut self, event_loop: &ActiveEventLoop, window: Arc<Window>) {
        let error = match self.draw(window) {
            Ok(actions) => {
                self.rebuild_count = 0;
                for action in actions {
                    self.on_action(event_loop, action);
                }
                return;
            }
            Err(error) => error,
        };

        // A lost device or surface is cured by a new screen. If it was making the screen that
        // failed, another try would fail too.
        let had_screen = self.screen.take().is_some();
        if !had_screen || self.rebuild_count >= MAX_REBUILDS {
            return self.fail(event_loop, error);
        }
        self.rebuild_count += 1;
        // Its textures have gone with the screen.
        self.interface = UserInterface::default();
        // The CPU has no device to lose, so it was the display that refused, and it would again.
        // An X server on another machine does so with a picture of over 16 MiB.
        if error.kind() == ErrorKind::Output {
            self.surface_choice.backend = Backend::Gpu;
        }
        let cause = names::worded(&error);
        log::warn!("the display is being rebuilt, since {cause}");
        self.request_repaint();
    }

    /// Draws the window, and returns what the user asked for with the mouse.
    fn draw(&mut self, window: Arc<Window>) -> Result<Vec<Action>> {
        let ready_after = self.last_action_at.elapsed();
        let screen = match &mut self.screen {
            Some(screen) => screen,
            None => self
                .screen
                .insert(Screen::new(window, &self.surface_choice)?),
        };
        self.backend_name = screen.surface.backend_name();

        self.rests_until = Instant::now();
        if !screen.surface.waits_for_display() {
            self.rests_until += MIN_REPAINT_INTERVAL;
        }

        let mut actions = Vec::new();
        let outcome = screen.draw(|ui, surface| {
            self.interface
                .show(ui, surface, &mut self.state, &mut actions)
        })?;
        // The delay that stands for "never" overflows, which gives `None`.
        let wanted_at = Instant::now().checked_add(outcome.repaint_delay);
        self.repaint_at = wanted_at.map(|at| at.max(self.rests_until));

        if outcome.is_shown {
            self.state.player.mark_drawn();
            if self.is_tracing {
                self.trace_drawn_set(ready_after);
            }
        }
        Ok(actions)
    }

    /// Reports the set on show if it is new. The benchmarks and the manual's tests read this.
    fn trace_drawn_set(&mut self, ready_after: Duration) {
        let player = &self.state.player;
        let Some(set) = player.shown() else { return };
        if player.revision() == self.traced_revision {
            return;
        }
        self.traced_revision = player.revision();

        let drawn_ms = self.last_action_at.elapsed().as_secs_f64() * 1e3;
        let ready_ms = ready_after.as_secs_f64() * 1e3;
        console::say(format_args!(
            "drew set {} after {drawn_ms:.1} ms, ready after {ready_ms:.1} ms",
            set.number
        ));
    }

    /// A size that shows the picture at its own size if that fits, and otherwise fills most of the
    /// monitor with it.
    fn initial_size(&mut self, event_loop: &ActiveEventLoop) -> PhysicalSize<f64> {
        let monitor = event_loop
            .primary_monitor()
            .or_else(|| event_loop.available_monitors().next());
        let (monitor_size, pixels_per_point) = match monitor {
            Some(monitor) => (monitor.size(), monitor.scale_factor()),
            None => (ASSUMED_MONITOR_SIZE, 1.0),
        };

        let picture = self.state.natural_size();
        let picture_width = f64::from(picture.width);
        let picture_height = f64::from(picture.height);
        let monitor_height = monitor_size.to_logical::<f32>(pixels_per_point).height;
        let room = egui::vec2(ui::CONTROLS_WIDTH, MAX_HEIGHT_SHARE as f32 * monitor_height);
        let bar_height = ui::bar_height(self.state.inputs().len(), room);
        let bar_height = f64::from(bar_height) * pixels_per_point;
        let controls_width = f64::from(ui::CONTROLS_WIDTH) * pixels_per_point;

        let max_width = MAX_WIDTH_SHARE * f64::from(monitor_size.width);
        let max_height = MAX_HEIGHT_SHARE * f64::from(monitor_size.height) - bar_height;
        let max_scale = (max_width / picture_width).min(max_height / picture_height);
        // A picture that is narrower than the controls is enlarged to their width.
        let wanted_scale = (controls_width / picture_width).max(1.0);
        let scale = max_scale.min(wanted_scale);
        log::debug!("the window opens with its picture of {picture} at a scale of {scale:.2}");

        // A row of small pictures would leave no room for a menu.
        let min_height = f64::from(ui::MENUS_HEIGHT) * pixels_per_point;
        PhysicalSize::new(
            (picture_width * scale).max(controls_width),
            (picture_height * scale + bar_height).max(min_height.min(max_height + bar_height)),
        )
    }
}

/// Makes a window at least this many points high. One that opened to fit a row of pictures is too
/// low for scopes.
fn grow_to(window: &Window, height: f32) {
    let size: LogicalSize<f32> = window.inner_size().to_logical(window.scale_factor());
    if size.height < height && !window.is_maximized() && window.fullscreen().is_none() {
        log::debug!("the window grows to a height of {height}");
        // If the system refuses, the tools share what there is.
        let _ = window.request_inner_size(LogicalSize::new(size.width, height));
    }
}

impl ApplicationHandler<ViewerEvent> for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let attributes = Window::default_attributes()
            .with_title(&self.title)
            .with_inner_size(self.initial_size(event_loop))
            .with_min_inner_size(MIN_WINDOW_SIZE);

        match event_loop.create_window(attributes) {
            Ok(window) => self.window = Some(Arc::new(window)),
            Err(cause) => {
                let message = format!("no window can be opened: {cause}; write a file with -o");
                let error = Error::new(ErrorKind::Output, message).with_source(cause);
                self.fail(event_loop, error);
            }
        }
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, event: ViewerEvent) {
        match event {
            // Waking the loop is enough: `about_to_wait` redraws if the set is due.
            ViewerEvent::SetReady => return,
            ViewerEvent::InputScanned => {}
            ViewerEvent::Note(text) => self.state.show_note(text),
            ViewerEvent::Measured { ticket, text } => self.state.finish_measurement(ticket, text),
            ViewerEvent::Curve { ticket, update } => self.state.extend_curve(ticket, update),
            ViewerEvent::Counted(counts) => self.state.finish_counting(counts),
            ViewerEvent::Surveyed(survey) => self.state.finish_survey(*survey),
            ViewerEvent::Quit => event_loop.exit(),
        }
        self.request_repaint();
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(window) = self.window.clone() else {
            return;
        };
        if let WindowEvent::ModifiersChanged(modifiers) = &event {
            self.modifiers = modifiers.state();
        }
        match &event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => event_loop.exit(),
            // Only a dialog lets egui have keys, since it takes Tab and Space for its own widgets.
            WindowEvent::KeyboardInput {
                event,
                is_synthetic,
                ..
            } if self.state.dialog.is_none() => {
                // A synthetic press is that of a key which was down when the window got the focus.
                if event.state.is_pressed() && !is_synthetic {
                    self.on_key(event_loop, event);
                }
            }
            WindowEvent::DroppedFile(path) => self.dropped_files.push(path.clone()),
            WindowEvent::RedrawRequested => self.on_redraw(event_loop, window),
            event => {
                if let Some(screen) = &mut self.screen
                    && screen.egui_state.on_window_event(&window, event).repaint
                {
                    self.request_repaint();
                }
            }
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if !self.dropped_files.is_empty() {
            let paths = std::mem::take(&mut self.dropped_files);
            self.state.take_dropped(paths);
            self.request_repaint();
        }

        // The clock starts with the first picture, not while the GPU is being opened.
        if self.screen.is_none() {
            return self.redraw_at_once();
        }

        let tick = self.state.tick();
        let due_repaint = self.repaint_at.take_if(|at| *at <= Instant::now());
        if tick.needs_redraw || due_repaint.is_some() {
            self.redraw_at_once();
        }

        let wake_at = tick.next_tick.into_iter().chain(self.repaint_at).min();
        event_loop.set_control_flow(match wake_at {
            Some(instant) => ControlFlow::WaitUntil(instant),
            None => ControlFlow::Wait,
        });
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface has to go while the connection to the display is still there.
        self.screen = None;
        self.window = None;
    }
}
