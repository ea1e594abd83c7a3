//! Shows layers of pixels and egui's controls on a GPU, in a window or off screen.

mod painter;
mod scene;
mod swapchain;
mod target;

use std::sync::Arc;

use winit::window::Window;

pub use scene::{Interface, Scene};

use crate::gpu::vk::{Adapter, Buffer, Commands, Instance, LogicalDevice, Memory};
use crate::host::advice;
use crate::{Device, DeviceChoice, Error, Frame, PixelFormat, Result, Size};
use painter::Painter;
use scene::Compositor;
use swapchain::{Surface, Swapchain};
use target::{Offscreen, RenderTarget};

/// A GPU with something to draw on.
pub struct Screen {
    /// The GPU that draws. Layers are made on it, and an upscaler on it keeps its submissions short.
    pub device: Device,
    /// The name of the chosen GPU, if that cannot reach the window and this one draws in its place.
    pub other_gpu: Option<String>,
    compositor: Compositor,
    output: Output,
}

enum Output {
    Window(Swapchain),
    Offscreen(Offscreen),
}

impl Screen {
    /// Opens a GPU that can draw in `window`. The chosen one is tried first, since results then never leave it.
    pub fn open(window: &Arc<Window>, choice: &DeviceChoice) -> Result<Self> {
        let advise = |error| Error::Device(message!("{error}. {}", advice::VULKAN));
        let instance = Instance::new(&Surface::extensions(window)?)?;
        let mut adapters = Adapter::all(&instance).map_err(advise)?;
        let chosen = (*choice != DeviceChoice::Cpu).then(|| choice.pick(adapters.clone()));
        let chosen = chosen.transpose().map_err(advise)?;
        let is_chosen = |adapter: &Adapter| chosen.as_ref().is_some_and(|chosen| chosen.raw == adapter.raw);
        adapters.sort_by_key(|adapter| (!is_chosen(adapter), adapter.caps.rank()));
        let open = |adapter: &Adapter| {
            let surface = Surface::new(&instance, window)?;
            if !surface.suits(adapter) {
                return Err(Error::Device(message!("{} cannot draw to this display", adapter.caps.name)));
            }
            let device = LogicalDevice::open(adapter, &[Swapchain::EXTENSION])?;
            let mut swapchain = Swapchain::new(&device, surface)?;
            // Some drivers claim a display, and fail only when they are asked for its images.
            swapchain.rebuild(Size::new(window.inner_size().width, window.inner_size().height))?;
            Ok((device, swapchain))
        };
        let mut first_failure = None;
        for adapter in &adapters {
            match open(adapter) {
                Ok((device, swapchain)) => {
                    let other_gpu = chosen.as_ref().filter(|_| !is_chosen(adapter));
                    let other_gpu = other_gpu.map(|chosen| chosen.caps.name.clone());
                    return Self::new(&device, Output::Window(swapchain), other_gpu);
                }
                Err(error) => drop(first_failure.get_or_insert(error)),
            }
        }
        Err(advise(first_failure.unwrap_or(Error::Device("no Vulkan 1.2 device was found".into()))))
    }

    /// Opens the chosen GPU, to draw on an image of `size` that [`Self::read`] returns.
    pub fn offscreen(choice: &DeviceChoice, size: Size) -> Result<Self> {
        let device = LogicalDevice::open(&choice.pick(Adapter::all(&Instance::new(&[])?)?)?, &[])?;
        if !device.caps().can_show(size) || size.width.max(size.height) > device.caps().max_image_side {
            return Err(Error::Device(message!("{size} is too large to show on {}", device.caps().name)));
        }
        Self::new(&device, Output::Offscreen(Offscreen::new(&device, size)?), None)
    }

    fn new(device: &Arc<LogicalDevice>, output: Output, other_gpu: Option<String>) -> Result<Self> {
        let painter = Painter::new(
            device,
            if let Output::Window(swapchain) = &output { Some(swapchain) } else { None },
        )?;
        let compositor = Compositor::new(device, painter)?;
        Ok(Self { device: Device::wrapping(device)?, other_gpu, compositor, output })
    }

    /// Returns the longest side that one of egui's textures may have.
    pub fn max_texture_side(&self) -> usize {
        self.compositor.device.caps().max_image_side as usize
    }

    /// Takes up egui's changes to its textures. It sends each only once, so call this for every frame, drawn or not.
    pub fn update_textures(&mut self, changes: &mut egui::TexturesDelta) -> Result<()> {
        self.compositor.painter.update_textures(changes)
    }

    /// Draws a frame of `size`: the first scene, any others over it, and the controls. Returns whether the window lost it, so that another is needed.
    pub fn show(&mut self, size: Size, scenes: &[Scene], interface: &Interface) -> Result<bool> {
        match &mut self.output {
            Output::Window(swapchain) => {
                swapchain.present(size, |target| self.compositor.draw(target, scenes, interface))
            }
            Output::Offscreen(image) => {
                self.compositor.draw(image.target(), scenes, interface).map(|()| false)
            }
        }
    }

    /// Returns the last frame that was drawn off screen.
    pub fn read(&self) -> Result<Frame> {
        let Output::Offscreen(image) = &self.output else {
            return Err(Error::Usage("a window cannot be read".into()));
        };
        let (device, bytes) = (&self.compositor.device, image.size.area() * 4);
        let pixels = Buffer::new(device, bytes as u64, Memory::Host)?;
        let mut commands = Commands::new(device)?;
        commands.record(|commands| {
            commands.barrier();
            image.read(commands, &pixels);
            commands.barrier();
        })?;
        commands.run()?;
        Frame::new(image.size.width, image.size.height, PixelFormat::RGBA8, pixels.mapped()[..bytes].into())
    }
}
