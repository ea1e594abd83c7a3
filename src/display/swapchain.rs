//! The window's surface and its images.
//!
//! The host waits for each image to be free and for each frame to be drawn, so there are no
//! semaphores. Drawing takes a fraction of a millisecond, and the upscaler has its own thread.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{khr, vk};
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

use super::RenderTarget;
use super::target::{create_view, extent};
use crate::gpu::vk::{Adapter, Instance, LogicalDevice, Named, fault};
use crate::{Error, Result, Size};

fn no_handle(error: impl std::fmt::Display) -> Error {
    Error::Device(message!("the window cannot be drawn to: {error}"))
}

pub(crate) struct Surface {
    instance: Arc<Instance>,
    window: Arc<Window>,
    functions: khr::surface::Instance,
    raw: vk::SurfaceKHR,
}

impl Surface {
    /// The instance extensions that `window`'s system needs.
    pub fn extensions(window: &Window) -> Result<Vec<&'static CStr>> {
        let names =
            ash_window::enumerate_required_extensions(window.display_handle().map_err(no_handle)?.as_raw());
        // SAFETY: the names are ash's own static strings.
        Ok(names.map_err(no_handle)?.iter().map(|&name| unsafe { CStr::from_ptr(name) }).collect())
    }

    pub fn new(instance: &Arc<Instance>, window: &Arc<Window>) -> Result<Self> {
        let display = window.display_handle().map_err(no_handle)?.as_raw();
        let handle = window.window_handle().map_err(no_handle)?.as_raw();
        // SAFETY: the surface keeps the window alive.
        let raw =
            unsafe { ash_window::create_surface(&instance.entry, &instance.raw, display, handle, None) }
                .named("vkCreateSurfaceKHR")?;
        let functions = khr::surface::Instance::new(&instance.entry, &instance.raw);
        Ok(Self { instance: instance.clone(), window: window.clone(), functions, raw })
    }

    pub fn suits(&self, adapter: &Adapter) -> bool {
        // SAFETY: both come from one instance.
        let supported = unsafe {
            self.functions.get_physical_device_surface_support(adapter.raw, adapter.queue_family, self.raw)
        };
        let supported = fault::on_call("cannot-present", vk::Result::ERROR_SURFACE_LOST_KHR).and(supported);
        adapter.offers(khr::swapchain::NAME) && supported == Ok(true)
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: its swapchain was destroyed first.
        unsafe { self.functions.destroy_surface(self.raw, None) };
    }
}

/// How much must be made again before the next frame.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Damage {
    None,
    Swapchain,
    Surface,
}

pub(crate) struct Swapchain {
    device: Arc<LogicalDevice>,
    functions: khr::swapchain::Device,
    /// The surface is absent only while a lost one is being replaced.
    surface: Option<Surface>,
    format: vk::SurfaceFormatKHR,
    raw: vk::SwapchainKHR,
    targets: Vec<RenderTarget>,
    size: Size,
    /// The window's size when the images were made.
    wanted: Size,
    acquired: vk::Fence,
    damage: Damage,
}

impl Swapchain {
    pub const EXTENSION: &CStr = khr::swapchain::NAME;

    pub fn new(device: &Arc<LogicalDevice>, surface: Surface) -> Result<Self> {
        // SAFETY: the surface suits this device.
        let formats =
            unsafe { surface.functions.get_physical_device_surface_formats(device.adapter.raw, surface.raw) }
                .named("vkGetPhysicalDeviceSurfaceFormatsKHR")?;
        // egui blends best in a plain format.
        let preferred = [
            vk::Format::B8G8R8A8_UNORM,
            vk::Format::R8G8B8A8_UNORM,
            vk::Format::B8G8R8A8_SRGB,
            vk::Format::R8G8B8A8_SRGB,
        ];
        let mut candidates = preferred
            .into_iter()
            .map(|format| vk::SurfaceFormatKHR { format, color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR });
        let format = candidates
            .find(|format| formats.contains(format))
            .ok_or_else(|| no_handle("it has no 8-bit format"))?;
        Ok(Self {
            device: device.clone(),
            functions: khr::swapchain::Device::new(&device.adapter.instance.raw, &device.raw),
            surface: Some(surface),
            format,
            raw: Default::default(),
            targets: Vec::new(),
            size: Size::new(0, 0),
            wanted: Size::new(0, 0),
            // SAFETY: plain creation on a live device.
            acquired: unsafe { device.raw.create_fence(&Default::default(), None) }.named("vkCreateFence")?,
            damage: Damage::Swapchain,
        })
    }

    pub(super) fn format(&self) -> vk::Format {
        self.format.format
    }

    /// Has `draw` fill the next image, and shows it. Returns whether another frame is needed
    /// because this one was lost.
    pub fn present(
        &mut self,
        window_size: Size,
        draw: impl FnOnce(RenderTarget) -> Result<()>,
    ) -> Result<bool> {
        if self.damage != Damage::None || window_size != self.wanted {
            self.rebuild(window_size)?;
        }
        if self.targets.is_empty() {
            return Ok(self.damage == Damage::Surface);
        }
        let acquired = fault::on_call("surface-lost", vk::Result::ERROR_SURFACE_LOST_KHR)
            .and_then(|()| fault::on_call("out-of-date", vk::Result::ERROR_OUT_OF_DATE_KHR))
            // SAFETY: the fence is unsignalled, and the last image was presented.
            .and_then(|()| unsafe {
                self.functions.acquire_next_image(self.raw, u64::MAX, Default::default(), self.acquired)
            });
        let Some((index, _)) = self.note_damage(acquired, "vkAcquireNextImageKHR")? else { return Ok(true) };
        // SAFETY: the fence was just handed to the swapchain.
        unsafe {
            self.device.raw.wait_for_fences(&[self.acquired], true, u64::MAX).named("vkWaitForFences")?;
            self.device.raw.reset_fences(&[self.acquired]).named("vkResetFences")?;
        }
        draw(self.targets[index as usize])?;

        self.surface.iter().for_each(|surface| surface.window.pre_present_notify());
        let (swapchains, indices) = ([self.raw], [index]);
        let info = vk::PresentInfoKHR::default().swapchains(&swapchains).image_indices(&indices);
        // SAFETY: drawing has finished, and left the image ready to present.
        let presented = unsafe { self.functions.queue_present(*self.device.queue(), &info) };
        Ok(self.note_damage(presented, "vkQueuePresentKHR")?.is_none())
    }

    fn note_damage<T>(&mut self, status: ash::prelude::VkResult<T>, call: &str) -> Result<Option<T>> {
        self.damage = match status {
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => Damage::Swapchain,
            Err(vk::Result::ERROR_SURFACE_LOST_KHR) => Damage::Surface,
            other => return other.named(call).map(Some),
        };
        Ok(None)
    }

    /// Makes the images afresh.
    pub fn rebuild(&mut self, window_size: Size) -> Result<()> {
        self.release();
        if let Some(lost) = self.surface.take_if(|_| self.damage == Damage::Surface) {
            // A window may have only one surface at a time.
            let (instance, window) = (lost.instance.clone(), lost.window.clone());
            drop(lost);
            self.surface =
                Some(Surface::new(&instance, &window)?).filter(|surface| surface.suits(&self.device.adapter));
        }
        let surface = self.surface.as_ref().ok_or_else(|| no_handle("its surface was lost"))?;
        let raw_surface = surface.raw;
        // SAFETY: the surface suits this device.
        let limits = unsafe {
            surface.functions.get_physical_device_surface_capabilities(self.device.adapter.raw, raw_surface)
        };
        let Some(limits) = self.note_damage(limits, "vkGetPhysicalDeviceSurfaceCapabilitiesKHR")? else {
            return Ok(());
        };
        let (smallest, largest) = (limits.min_image_extent, limits.max_image_extent);
        self.size = Size::new(window_size.width.max(smallest.width), window_size.height.max(smallest.height))
            .min(Size::new(largest.width, largest.height));
        (self.wanted, self.damage) = (window_size, Damage::Swapchain);
        if self.size.area() == 0 {
            return Ok(()); // Minimised.
        }

        let most_images = if limits.max_image_count == 0 { u32::MAX } else { limits.max_image_count };
        let alphas = limits.supported_composite_alpha.as_raw();
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(raw_surface)
            .min_image_count((limits.min_image_count + 1).min(most_images))
            .image_format(self.format.format)
            .image_color_space(self.format.color_space)
            .image_extent(extent(self.size))
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_DST)
            .pre_transform(limits.current_transform)
            // The lowest bit is "opaque", where that is offered.
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(1 << alphas.trailing_zeros()))
            .present_mode(vk::PresentModeKHR::FIFO)
            .clipped(true);
        // SAFETY: every value is within the limits just read.
        let created = unsafe { self.functions.create_swapchain(&info, None) };
        let Some(raw) = self.note_damage(created, "vkCreateSwapchainKHR")? else { return Ok(()) };
        self.raw = raw;
        // SAFETY: the swapchain is alive.
        for image in unsafe { self.functions.get_swapchain_images(raw) }.named("vkGetSwapchainImagesKHR")? {
            let view = create_view(&self.device, image, self.format.format)?;
            self.targets.push(RenderTarget { image, view, size: self.size });
        }
        self.damage = Damage::None;
        Ok(())
    }

    fn release(&mut self) {
        if self.device.is_hung() {
            std::mem::forget(self.surface.take()); // It may not go before its swapchain.
            return;
        }
        // SAFETY: the queue is idle, or its device is lost, before anything is destroyed.
        unsafe {
            let _ = self.device.raw.queue_wait_idle(*self.device.queue());
            self.targets.drain(..).for_each(|target| self.device.raw.destroy_image_view(target.view, None));
            self.functions.destroy_swapchain(std::mem::take(&mut self.raw), None);
        }
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        self.release();
        // SAFETY: `present` waited for the fence.
        unsafe { self.device.raw.destroy_fence(self.acquired, None) };
    }
}
