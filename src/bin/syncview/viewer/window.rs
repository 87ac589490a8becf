//! The event loop: window events become actions, and changes become redraws.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use syncview::render::Backend;
use syncview::{Error, ErrorKind, Result};
use winit::application::ApplicationHandler;
use winit::dpi::{LogicalSize, PhysicalSize};
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::keyboard::ModifiersState;
use winit::window::{Fullscreen, Window, WindowId};

use super::Event;
use super::actions::{self, Action};
use super::model::Model;
use super::screen::Screen;
use super::ui::{self, Interface};

/// Drawing gives up after this many failures in a row.
const MAX_FAILURES: u32 = 3;

pub struct App {
    pub model: Model,
    pub outcome: Result<()>,
    /// What drew the composite, for the summary.
    pub drawn_by: String,
    backend: Backend,
    screen: Option<Screen>,
    window: Option<Arc<Window>>,
    interface: Interface,
    modifiers: ModifiersState,
    dropped: Vec<PathBuf>,
    failures: u32,
    /// When egui wants to be drawn again.
    repaint: Option<Instant>,
    /// With `SYNCVIEW_TRACE` set: the last revision reported as drawn.
    traced: Option<u64>,
    /// When the user last asked for anything.
    asked: Instant,
}

impl App {
    pub fn new(model: Model, backend: Backend, started: Instant) -> Self {
        Self {
            model,
            outcome: Ok(()),
            drawn_by: String::new(),
            backend,
            screen: None,
            window: None,
            interface: Interface::default(),
            modifiers: ModifiersState::empty(),
            dropped: Vec::new(),
            failures: 0,
            repaint: None,
            asked: started,
            traced: std::env::var_os("SYNCVIEW_TRACE").map(|_| 0),
        }
    }

    fn redraw(&self) {
        self.window
            .iter()
            .for_each(|window| window.request_redraw());
    }

    fn act(&mut self, event_loop: &ActiveEventLoop, action: Action) {
        let Some(window) = &self.window else { return };
        self.asked = Instant::now();
        match action {
            Action::Escape if self.model.help => self.model.help = false,
            Action::Fullscreen | Action::Escape if window.fullscreen().is_some() => {
                window.set_fullscreen(None)
            }
            Action::Fullscreen => window.set_fullscreen(Some(Fullscreen::Borderless(None))),
            Action::Escape | Action::Quit => event_loop.exit(),
            action => self.model.apply(action),
        }
        // A step or seek is drawn when it lands, which drawing now would only delay.
        if !matches!(action, Action::Step(_) | Action::Jump(_)) {
            self.redraw();
        }
    }

    fn key(&mut self, event_loop: &ActiveEventLoop, event: &KeyEvent) {
        #[cfg(debug_assertions)]
        if event.logical_key == winit::keyboard::NamedKey::F12 {
            self.screen.iter().for_each(Screen::lose_device);
            self.redraw();
        }
        // A held key waits for each step, so that nothing goes on moving once it is let go.
        if !(event.repeat && self.model.player.is_busy())
            && let Some(action) = actions::for_key(&event.logical_key, self.modifiers)
        {
            self.act(event_loop, action);
        }
    }

    fn draw(&mut self, window: Arc<Window>) -> Result<Vec<Action>> {
        let ready = self.asked.elapsed();
        let screen = match &mut self.screen {
            Some(screen) => screen,
            None => self.screen.insert(Screen::new(window, self.backend)?),
        };
        self.drawn_by.clone_from(&screen.backend);
        let mut asked = Vec::new();
        let delay =
            screen.draw(|ui, stage| self.interface.show(ui, stage, &mut self.model, &mut asked))?;
        self.repaint = Instant::now().checked_add(delay);

        let player = &self.model.player;
        if let Some((traced, set)) = self
            .traced
            .as_mut()
            .filter(|traced| **traced != player.revision())
            .zip(player.shown())
        {
            *traced = player.revision();
            let [ready, drawn] = [ready, self.asked.elapsed()].map(|time| time.as_secs_f64() * 1e3);
            crate::console::say(format_args!(
                "drew set {} after {drawn:.1} ms, ready after {ready:.1} ms",
                set.number
            ));
        }
        Ok(asked)
    }

    /// The picture's own size where that fits, and otherwise its shape on most of the monitor.
    fn first_size(&mut self, event_loop: &ActiveEventLoop) -> PhysicalSize<f64> {
        let monitor = event_loop
            .primary_monitor()
            .or_else(|| event_loop.available_monitors().next());
        let (room, density) = monitor.map_or((PhysicalSize::new(1920, 1080), 1.0), |it| {
            (it.size(), it.scale_factor())
        });
        let (picture, bar) = (
            self.model.natural_size(),
            f64::from(ui::bar_height(self.model.lanes().len())) * density,
        );
        let (width, height) = (f64::from(picture.width), f64::from(picture.height));
        let fits = (0.9 * f64::from(room.width) / width)
            .min((0.85 * f64::from(room.height) - bar) / height);
        let narrowest = f64::from(ui::NARROWEST) * density;
        let scale = fits.min((narrowest / width).max(1.0));
        PhysicalSize::new((width * scale).max(narrowest), height * scale + bar)
    }
}

impl ApplicationHandler<Event> for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let attributes = Window::default_attributes()
            .with_title(format!("syncview: {}", self.model.names().join(", ")))
            .with_inner_size(self.first_size(event_loop))
            .with_min_inner_size(LogicalSize::new(320, 200));
        match event_loop.create_window(attributes) {
            Ok(window) => self.window = Some(Arc::new(window)),
            Err(error) => {
                self.outcome = Err(Error::new(
                    ErrorKind::Output,
                    format!("no window can be opened: {error}; write a file with -o"),
                ));
                event_loop.exit();
            }
        }
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, event: Event) {
        match event {
            Event::Wake => return,
            Event::Redraw => {}
            Event::Note(text) => self.model.say(text),
            Event::Measured(ticket, text) => self.model.measured(ticket, text),
            Event::Surveyed(survey) => self.model.surveyed(*survey),
            Event::Quit => event_loop.exit(),
        }
        self.redraw();
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(window) = self.window.clone() else {
            return;
        };
        match &event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => event_loop.exit(),
            WindowEvent::ModifiersChanged(modifiers) => self.modifiers = modifiers.state(),
            WindowEvent::KeyboardInput {
                event,
                is_synthetic: false,
                ..
            } if event.state.is_pressed() => self.key(event_loop, event),
            WindowEvent::KeyboardInput { .. } => {}
            WindowEvent::DroppedFile(path) => self.dropped.push(path.clone()),
            WindowEvent::RedrawRequested => match self.draw(window) {
                Ok(asked) => {
                    self.failures = 0;
                    asked
                        .into_iter()
                        .for_each(|action| self.act(event_loop, action));
                }
                Err(error) if self.screen.take().is_some() && self.failures < MAX_FAILURES => {
                    self.failures += 1;
                    log::warn!("the display is being rebuilt, since {error}");
                    self.redraw();
                }
                Err(error) => {
                    self.outcome = Err(error);
                    event_loop.exit();
                }
            },
            event => {
                if self
                    .screen
                    .as_mut()
                    .is_some_and(|screen| screen.input.on_window_event(&window, event).repaint)
                {
                    self.redraw();
                }
            }
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if !self.dropped.is_empty() {
            self.model.add(std::mem::take(&mut self.dropped));
            self.redraw();
        }
        // The clock starts with the first picture, not while the GPU is being opened.
        if self.screen.is_none() {
            return self.redraw();
        }
        let (changed, wake) = self.model.tick();
        if changed | self.repaint.take_if(|due| *due <= Instant::now()).is_some() {
            self.redraw();
        }
        event_loop.set_control_flow(
            wake.into_iter()
                .chain(self.repaint)
                .min()
                .map_or(ControlFlow::Wait, ControlFlow::WaitUntil),
        );
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface has to go while the connection to the display is still there.
        (self.screen, self.window) = (None, None);
    }
}
