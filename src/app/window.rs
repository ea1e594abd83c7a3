//! The real window: winit's events in, a swapchain out.

use std::sync::Arc;
use std::time::{Duration, Instant};

use egui_winit::accesskit_winit;
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop, EventLoopProxy};
use winit::keyboard::ModifiersState;
use winit::window::{Fullscreen, Icon, Window, WindowAttributes, WindowId};

use super::action::Effect;
use super::settings::{SMALLEST_WINDOW, Settings};
use super::shell::App;
use super::state::Banner;
use super::{Config, ui};
use crate::display::Screen;
use crate::{DeviceChoice, DeviceKind, Error, Result, Size};

/// At three times this size, the demo fills a new window pixel for pixel.
const DEMO_SIZE: Size = Size::new(333, 225);
const NO_DISPLAY: &str = "the window needs an X11 or Wayland display. Run it on a desktop, or install xvfb and use \
                          `xvfb-run`. X11 also needs libxkbcommon-x11-0, libxcursor1 and libxi6";

/// What other threads and the system tell the event loop.
enum Call {
    RepaintAt(Instant),
    ScreenReader(accesskit_winit::WindowEvent),
    #[cfg(target_os = "macos")]
    Open(Vec<std::path::PathBuf>),
}

impl From<accesskit_winit::Event> for Call {
    fn from(event: accesskit_winit::Event) -> Self {
        Self::ScreenReader(event.window_event)
    }
}

pub(crate) fn run(config: Config) -> Result<()> {
    let events = EventLoop::with_user_event().build().map_err(|_| Error::Device(NO_DISPLAY.into()))?;
    let (context, proxy) = (egui::Context::default(), events.create_proxy());
    context.set_request_repaint_callback(move |request| {
        let _ = Instant::now().checked_add(request.delay).map(|when| proxy.send_event(Call::RepaintAt(when)));
    });
    #[cfg(target_os = "macos")]
    {
        let proxy = std::sync::Mutex::new(events.create_proxy());
        super::finder::listen(move |paths| _ = super::lock(&proxy).send_event(Call::Open(paths)));
    }
    let proxy = events.create_proxy();
    let mut handler =
        Handler { config: Some(config), context, proxy, open: None, repaint_at: None, outcome: Ok(()) };
    events
        .run_app(&mut handler)
        .map_err(|error| Error::Device(format!("the display failed: {error}").into()))?;
    handler.outcome
}

/// For when there is no terminal to read it in.
pub(crate) fn show_error(error: &Error) {
    let dialog = rfd::MessageDialog::new().set_level(rfd::MessageLevel::Error).set_title("vkupscale");
    dialog.set_description(error.to_string()).show();
}

struct Handler {
    config: Option<Config>,
    context: egui::Context,
    proxy: EventLoopProxy<Call>,
    open: Option<Open>,
    repaint_at: Option<Instant>,
    outcome: Result<()>,
}

struct Open {
    app: App,
    input: egui_winit::State,
    window: Arc<Window>,
    title: String,
    is_hidden: bool,
    modifiers: ModifiersState,
    inspector: Option<ui::Inspector>,
}

/// No larger than the screen, which may not be the one that `size` was remembered on.
fn attributes(events: &ActiveEventLoop, size: [u32; 2]) -> WindowAttributes {
    let screen =
        events.primary_monitor().map(|screen| screen.size().to_logical::<u32>(screen.scale_factor()));
    let most = screen.map_or([1 << 13; 2], |screen| [screen.width, screen.height]);
    let [width, height] = [0, 1].map(|axis| size[axis].min(most[axis]).max(SMALLEST_WINDOW[axis]));
    let icon = ui::icon_pixels();
    let attributes = Window::default_attributes()
        // A screen reader must be connected before the window shows.
        .with_visible(false)
        .with_title("vkupscale")
        .with_inner_size(LogicalSize::new(width, height))
        .with_min_inner_size(LogicalSize::<u32>::from(SMALLEST_WINDOW))
        .with_window_icon(Icon::from_rgba(icon.data().into(), icon.width(), icon.height()).ok());
    // This name ties it to its .desktop file, on X11 too.
    #[cfg(target_os = "linux")]
    let attributes =
        winit::platform::wayland::WindowAttributesExtWayland::with_name(attributes, "vkupscale", "vkupscale");
    attributes
}

impl Open {
    fn new(
        events: &ActiveEventLoop,
        config: Config,
        context: &egui::Context,
        proxy: EventLoopProxy<Call>,
    ) -> Result<Self> {
        let remembered = Settings::path().map_or(Ok(Settings::default()), |path| Settings::read(&path));
        let settings = remembered.clone().unwrap_or_default();
        let window = events
            .create_window(attributes(events, settings.window))
            .map_err(|error| Error::Device(format!("{error}: {NO_DISPLAY}").into()))?;
        let window = Arc::new(window);
        let screen = Screen::open(&window, &config.device)?;
        let demo_size = match (screen.device.kind(), &config.device) {
            (Some(DeviceKind::Software), DeviceChoice::Auto | DeviceChoice::Cpu) => DEMO_SIZE,
            (Some(DeviceKind::Software), _) => Size::new(DEMO_SIZE.width / 4, DEMO_SIZE.height / 4),
            _ => DEMO_SIZE.scaled(window.scale_factor().ceil() as u32),
        };
        let mut app = App::new(&config, settings, context, screen, demo_size);
        app.state.message =
            remembered.err().map(|error| Banner::Problem(t!("settings-reset", cause = error.to_string())));
        app.remember();
        let (density, side) = (window.scale_factor() as f32, app.screen.max_texture_side());
        let (root, theme) = (egui::ViewportId::ROOT, window.theme());
        let mut input =
            egui_winit::State::new(context.clone(), root, &window, Some(density), theme, Some(side));
        input.init_accesskit(events, &window, proxy);
        window.set_visible(true);
        let (modifiers, inspector) = (ModifiersState::empty(), ui::Inspector::if_asked_for(context));
        Ok(Self { app, input, window, title: String::new(), is_hidden: false, modifiers, inspector })
    }

    fn hear(&mut self, event: &WindowEvent) {
        match event {
            WindowEvent::Occluded(is_hidden) => self.is_hidden = *is_hidden,
            WindowEvent::ModifiersChanged(modifiers) => self.modifiers = modifiers.state(),
            WindowEvent::Resized(size)
                if self.window.fullscreen().is_none() && !self.window.is_maximized() && size.width > 0 =>
            {
                self.app.state.settings.window = size.to_logical::<u32>(self.window.scale_factor()).into();
            }
            WindowEvent::CloseRequested => {
                self.app.carry_out(Effect::Quit);
                self.window.set_minimized(false); // It may have a question.
            }
            // egui passes this on only if the clipboard holds text.
            WindowEvent::KeyboardInput { event, .. } if self.is_paste(event) => {
                let (key, modifiers) = (egui::Key::Paste, Default::default());
                let paste =
                    egui::Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers };
                self.input.egui_input_mut().events.push(paste);
            }
            _ => {}
        }
        if self.input.on_window_event(&self.window, event).repaint {
            self.window.request_redraw();
        }
    }

    /// The tree of controls is built only while a screen reader wants it.
    fn hear_screen_reader(&mut self, event: accesskit_winit::WindowEvent) {
        match event {
            accesskit_winit::WindowEvent::InitialTreeRequested => self.app.context.enable_accesskit(),
            accesskit_winit::WindowEvent::ActionRequested(request) => {
                self.input.on_accesskit_action_request(request)
            }
            accesskit_winit::WindowEvent::AccessibilityDeactivated => self.app.context.disable_accesskit(),
        }
        self.window.request_redraw();
    }

    fn is_paste(&self, event: &KeyEvent) -> bool {
        let has_command =
            if cfg!(target_os = "macos") { self.modifiers.super_key() } else { self.modifiers.control_key() };
        let letter = event.logical_key.to_text().filter(|text| text.is_ascii());
        let is_v =
            letter.map_or(event.physical_key == winit::keyboard::KeyCode::KeyV, |letter| letter == "v");
        has_command && is_v && event.state.is_pressed() && !event.repeat
    }

    fn is_out_of_sight(&self) -> bool {
        let size = self.window.inner_size();
        size.width == 0 || size.height == 0 || self.is_hidden || self.window.is_minimized() == Some(true)
    }

    /// egui puts a frame's clicks wherever the pointer ends up, and ends a drag where it was a frame before.
    /// So what follows a button waits a frame, and so does a release that follows a move.
    fn take_input(&mut self) -> egui::RawInput {
        let mut input = self.input.take_egui_input(&self.window);
        let button = input.events.iter().position(|event| matches!(event, egui::Event::PointerButton { .. }));
        let next = button.map(|index| {
            let has_moved =
                input.events[..index].iter().any(|event| matches!(event, egui::Event::PointerMoved(_)));
            let is_release = matches!(input.events[index], egui::Event::PointerButton { pressed: false, .. });
            if is_release && has_moved { index } else { index + 1 }
        });
        if let Some(next) = next.filter(|&next| next < input.events.len()) {
            self.input.egui_input_mut().events = input.events.split_off(next);
            self.window.request_redraw();
        }
        input
    }

    /// Returns whether to quit.
    fn redraw(&mut self) -> Result<bool> {
        let size = Size::new(self.window.inner_size().width, self.window.inner_size().height);
        if self.is_out_of_sight() {
            return Ok(self.app.update_unseen());
        }
        let input = self.take_input();
        let wishes = self.app.update(input)?;
        self.inspector.iter_mut().for_each(|inspector| inspector.note(&wishes.platform));
        self.input.handle_platform_output(&self.window, wishes.platform);
        if wishes.toggle_full_screen {
            self.window
                .set_fullscreen(self.window.fullscreen().is_none().then_some(Fullscreen::Borderless(None)));
        }
        if self.title != self.app.title() {
            self.title = self.app.title();
            self.window.set_title(&self.title);
        }
        if self.app.draw(size)? {
            self.window.request_redraw();
        }
        Ok(wishes.quit)
    }
}

impl Handler {
    fn finish(&mut self, events: &ActiveEventLoop, outcome: Result<()>) {
        self.outcome = outcome;
        self.open = None; // While the display is still connected.
        events.exit();
    }
}

impl ApplicationHandler<Call> for Handler {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        match self.config.take().map(|config| Open::new(events, config, &self.context, self.proxy.clone())) {
            Some(Ok(open)) => self.open = Some(open),
            Some(Err(error)) => self.finish(events, Err(error)),
            None => {}
        }
    }

    fn user_event(&mut self, _: &ActiveEventLoop, call: Call) {
        match (call, &mut self.open) {
            (Call::RepaintAt(when), _) => {
                self.repaint_at = Some(self.repaint_at.map_or(when, |sooner| sooner.min(when)))
            }
            (Call::ScreenReader(event), Some(open)) => open.hear_screen_reader(event),
            (Call::ScreenReader(_), None) => {}
            #[cfg(target_os = "macos")]
            (Call::Open(paths), Some(open)) => open.app.add(paths),
            #[cfg(target_os = "macos")]
            (Call::Open(paths), None) => {
                self.config.iter_mut().for_each(|config| config.inputs.extend(paths.clone()))
            }
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(open) = &mut self.open else { return };
        let quits = match event {
            WindowEvent::Destroyed => Ok(true),
            WindowEvent::RedrawRequested => open.redraw(),
            event => {
                open.hear(&event);
                Ok(open.app.wishes.quit)
            }
        };
        if !matches!(quits, Ok(false)) {
            self.finish(events, quits.map(drop));
        }
    }

    /// Sleeps until something happens: a picture at rest costs nothing.
    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if self.repaint_at.take_if(|when| *when <= Instant::now()).is_some() {
            self.open.iter().for_each(|open| open.window.request_redraw());
        }
        // Some systems never redraw a hidden window, and egui wakes it only once between frames.
        if let Some(open) = self.open.as_mut().filter(|open| open.app.worklist.tally.is_some()) {
            if open.app.update_unseen() {
                return self.finish(events, Ok(()));
            }
            self.repaint_at.get_or_insert(Instant::now() + Duration::from_secs(1));
        }
        events.set_control_flow(self.repaint_at.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.open = None;
    }
}
