//! The real window: winit's events in, a swapchain out.

use std::sync::Arc;
use std::time::Instant;

use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Fullscreen, Window, WindowId};

use super::Config;
use super::shell::App;
use crate::app::draw::{Painter, Surface, Swapchain};
use crate::gpu::caps::DeviceKind;
use crate::gpu::vk::{Adapter, Instance, LogicalDevice};
use crate::host::advice;
use crate::image::Size;
use crate::{Error, Result};

const NO_DISPLAY: &str = "the window needs an X11 or Wayland display. Run it on a desktop, or install xvfb and use \
                          `xvfb-run`. X11 also needs libxkbcommon-x11-0, libxcursor1 and libxi6";

pub(crate) fn run(config: Config) -> Result<()> {
    let events = EventLoop::with_user_event().build().map_err(|_| Error::Device(NO_DISPLAY.into()))?;
    let (context, proxy) = (egui::Context::default(), events.create_proxy());
    context.set_request_repaint_callback(move |request| {
        let _ = Instant::now().checked_add(request.delay).map(|when| proxy.send_event(when));
    });
    let mut handler =
        Handler { config: Some(config), context, open: None, repaint_at: None, outcome: Ok(()) };
    events.run_app(&mut handler).map_err(|error| Error::Device(format!("the display failed: {error}")))?;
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
    open: Option<Open>,
    repaint_at: Option<Instant>,
    outcome: Result<()>,
}

struct Open {
    app: App,
    swapchain: Swapchain,
    input: egui_winit::State,
    window: Arc<Window>,
    title: String,
    is_hidden: bool,
}

impl Open {
    fn new(events: &ActiveEventLoop, config: Config, context: &egui::Context) -> Result<Self> {
        let attributes =
            Window::default_attributes().with_title("vkupscale").with_inner_size(LogicalSize::new(1280, 720));
        let window = events
            .create_window(attributes)
            .map_err(|error| Error::Device(format!("{error}: {NO_DISPLAY}")))?;
        let window = Arc::new(window);
        let instance = Instance::new(&Surface::extensions(&window)?)?;
        let advise = |error| Error::Device(format!("{error}. {}", advice::VULKAN));
        let surface = Surface::new(&instance, &window)?;
        let adapter =
            config.device.pick(Adapter::all(&instance)?, |adapter| surface.suits(adapter)).map_err(advise)?;
        let device = LogicalDevice::open(&adapter, &[Swapchain::EXTENSION])?;
        device.limit_memory(config.max_device_memory);
        let swapchain = Swapchain::new(&device, surface)?;
        let demo_size =
            if adapter.caps.kind == DeviceKind::Software { Size::new(106, 56) } else { Size::new(426, 226) };
        let app = App::new(config, context, &device, Painter::new(&device, Some(&swapchain))?, demo_size)?;
        let (density, side) = (window.scale_factor() as f32, adapter.caps.max_image_side as usize);
        let input = egui_winit::State::new(
            context.clone(),
            egui::ViewportId::ROOT,
            &window,
            Some(density),
            None,
            Some(side),
        );
        Ok(Self { app, swapchain, input, window, title: String::new(), is_hidden: false })
    }

    /// Returns whether to quit.
    fn redraw(&mut self) -> Result<bool> {
        let size = Size::new(self.window.inner_size().width, self.window.inner_size().height);
        if size.area() == 0 || self.is_hidden || self.window.is_minimized() == Some(true) {
            return Ok(false);
        }
        let wishes = self.app.update(self.input.take_egui_input(&self.window))?;
        self.input.handle_platform_output(&self.window, wishes.platform);
        if wishes.toggle_full_screen {
            self.window
                .set_fullscreen(self.window.fullscreen().is_none().then_some(Fullscreen::Borderless(None)));
        }
        if self.title != self.app.title() {
            self.title = self.app.title();
            self.window.set_title(&self.title);
        }
        if self.swapchain.present(size, |target| self.app.draw(target))? {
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

impl ApplicationHandler<Instant> for Handler {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        match self.config.take().map(|config| Open::new(events, config, &self.context)) {
            Some(Ok(open)) => self.open = Some(open),
            Some(Err(error)) => self.finish(events, Err(error)),
            None => {}
        }
    }

    fn user_event(&mut self, _: &ActiveEventLoop, when: Instant) {
        self.repaint_at = Some(self.repaint_at.map_or(when, |sooner| sooner.min(when)));
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(open) = &mut self.open else { return };
        let quits = match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => Ok(true),
            WindowEvent::RedrawRequested => open.redraw(),
            event => {
                if let WindowEvent::Occluded(is_hidden) = event {
                    open.is_hidden = is_hidden;
                }
                if open.input.on_window_event(&open.window, &event).repaint {
                    open.window.request_redraw();
                }
                Ok(false)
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
        events.set_control_flow(self.repaint_at.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.open = None;
    }
}
