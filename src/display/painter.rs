//! Draws a frame of the window: a backdrop of finished pixels, then the controls over it.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use ash::vk;
use egui_ash_renderer::allocator::DefaultAllocator;
use egui_ash_renderer::{RenderMode, Renderer, RendererError};

use super::target::extent;
use super::{Interface, Offscreen, RenderTarget, Swapchain};
use crate::gpu::vk::{Buffer, Commands, LogicalDevice, Named, Recorder};
use crate::{Error, Result};

pub(crate) struct Painter {
    device: Arc<LogicalDevice>,
    commands: Commands,
    controls: ManuallyDrop<Renderer<DefaultAllocator>>,
    pass: RenderPass,
    format: vk::Format,
}

fn renderer_error(error: RendererError) -> Error {
    Error::Device(message!("cannot draw the controls: {error}"))
}

impl Painter {
    /// Makes a painter for `swapchain`'s images, or else for an [`Offscreen`].
    pub fn new(device: &Arc<LogicalDevice>, swapchain: Option<&Swapchain>) -> Result<Self> {
        let (format, layout) = match swapchain {
            Some(swapchain) => (swapchain.format(), vk::ImageLayout::PRESENT_SRC_KHR),
            None => (Offscreen::FORMAT, vk::ImageLayout::TRANSFER_SRC_OPTIMAL),
        };
        let is_srgb = matches!(format, vk::Format::B8G8R8A8_SRGB | vk::Format::R8G8B8A8_SRGB);
        let pass = RenderPass::new(device, format, layout)?;
        let options = egui_ash_renderer::Options { srgb_framebuffer: is_srgb, ..Default::default() };
        let (adapter, mode) = (&device.adapter, RenderMode::RenderPass(pass.raw));
        let (instance, raw) = (&adapter.instance.raw, device.raw.clone());
        let controls = Renderer::with_default_allocator(instance, adapter.raw, raw, mode, options)
            .map_err(renderer_error)?;
        let controls = ManuallyDrop::new(controls);
        Ok(Self { device: device.clone(), commands: Commands::new(device)?, controls, pass, format })
    }

    /// Takes up egui's changes to its textures. It sends each only once, drawn or not.
    pub fn update_textures(&mut self, changes: &mut egui::TexturesDelta) -> Result<()> {
        self.device.check_responding()?;
        for (id, deltas) in changes.set.drain() {
            for delta in deltas {
                self.controls
                    .set_texture(*self.device.queue(), self.commands.pool, id, &delta)
                    .map_err(renderer_error)?;
            }
        }
        changes.free.drain().try_for_each(|id| self.controls.free_texture(id)).map_err(renderer_error)
    }

    /// The order of a backdrop's bytes.
    pub fn is_blue_first(&self) -> bool {
        matches!(self.format, vk::Format::B8G8R8A8_UNORM | vk::Format::B8G8R8A8_SRGB)
    }

    /// `paint` records the making of `backdrop`. Returns when the frame is finished.
    pub fn draw(
        &mut self,
        target: RenderTarget,
        backdrop: &Buffer,
        interface: &Interface,
        paint: impl FnOnce(&Recorder),
    ) -> Result<()> {
        let (device, views, size) = (&self.device.raw, [target.view], extent(target.size));
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(self.pass.raw)
            .attachments(&views)
            .width(size.width)
            .height(size.height)
            .layers(1);
        // SAFETY: the target has the pass's format.
        let framebuffer = unsafe { device.create_framebuffer(&info, None) }.named("vkCreateFramebuffer")?;
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(self.pass.raw)
            .framebuffer(framebuffer)
            .render_area(size.into());

        let mut controls = Ok(());
        let recorded = self.commands.record(|commands| {
            commands.barrier();
            paint(commands);
            commands.barrier();
            target.fill(commands, backdrop);
            // SAFETY: the buffer is recording.
            unsafe { device.cmd_begin_render_pass(commands.raw, &begin, vk::SubpassContents::INLINE) };
            controls =
                self.controls.cmd_draw(commands.raw, size, interface.pixels_per_point, &interface.primitives);
            // SAFETY: the pass was begun above.
            unsafe { device.cmd_end_render_pass(commands.raw) };
        });
        let drawn = recorded.and(controls.map_err(renderer_error)).and_then(|()| self.commands.run());
        self.device.check_responding()?;
        // SAFETY: the frame has finished, or never started.
        unsafe { device.destroy_framebuffer(framebuffer, None) };
        drawn
    }
}

impl Drop for Painter {
    fn drop(&mut self) {
        if !self.device.is_hung() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.controls) };
        }
    }
}

struct RenderPass {
    device: Arc<LogicalDevice>,
    raw: vk::RenderPass,
}

impl RenderPass {
    fn new(device: &Arc<LogicalDevice>, format: vk::Format, final_layout: vk::ImageLayout) -> Result<Self> {
        let attachments = [vk::AttachmentDescription::default()
            .format(format)
            .samples(vk::SampleCountFlags::TYPE_1)
            .initial_layout(vk::ImageLayout::TRANSFER_DST_OPTIMAL)
            .load_op(vk::AttachmentLoadOp::LOAD)
            .store_op(vk::AttachmentStoreOp::STORE)
            .final_layout(final_layout)];
        let colour =
            [vk::AttachmentReference { attachment: 0, layout: vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL }];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colour)];
        // Orders the change of layout after the copy of the backdrop.
        let dependencies = [vk::SubpassDependency::default()
            .src_subpass(vk::SUBPASS_EXTERNAL)
            .src_stage_mask(vk::PipelineStageFlags::ALL_COMMANDS)
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
            .dst_access_mask(
                vk::AccessFlags::COLOR_ATTACHMENT_READ | vk::AccessFlags::COLOR_ATTACHMENT_WRITE,
            )];
        let info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&dependencies);
        // SAFETY: plain creation on a live device.
        let raw = unsafe { device.raw.create_render_pass(&info, None) }.named("vkCreateRenderPass")?;
        Ok(Self { device: device.clone(), raw })
    }
}

impl Drop for RenderPass {
    fn drop(&mut self) {
        if self.device.is_hung() {
            return;
        }
        // SAFETY: see the note on waiting in `vk`.
        unsafe { self.device.raw.destroy_render_pass(self.raw, None) };
    }
}
