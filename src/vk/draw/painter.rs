//! Draws a frame of the window: the picture's panes, then the controls over them.

use std::sync::Arc;

use ash::vk;
use egui_ash_renderer::allocator::DefaultAllocator;
use egui_ash_renderer::{RenderMode, Renderer, RendererError};

use super::image::extent;
use super::pane_pipeline::PanePipeline;
use super::{Image, Swapchain};
use crate::frame::Size;
use crate::tile::Rect;
use crate::vk::{Commands, Device, Named};
use crate::{Error, Result};

/// The window's background, in sRGB.
const BACKGROUND: f32 = 0.07;

/// An image to draw a frame into.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(super) view: vk::ImageView,
    pub(super) size: Size,
}

impl From<&Image> for Target {
    fn from(image: &Image) -> Self {
        Self { view: image.view, size: image.size }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Left,
    Right,
    Difference,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pane {
    /// In the window's pixels.
    pub clip: egui::Rect,
    /// Where the picture's top left corner lies.
    pub origin: egui::Pos2,
    pub content: Content,
}

pub(crate) struct Scene<'a> {
    pub picture_size: Size,
    /// All of the picture, perhaps shrunk. It shows wherever a side has nothing.
    pub overview: &'a Image,
    /// Each side's image, and the part of the picture that it covers.
    pub sides: [Option<(&'a Image, Rect)>; 2],
    /// Window pixels for each input pixel.
    pub zoom: f32,
    pub panes: Vec<Pane>,
}

/// What egui wants drawn.
pub(crate) struct Interface {
    pub primitives: Vec<egui::ClippedPrimitive>,
    pub pixels_per_point: f32,
}

pub(crate) struct Painter {
    device: Arc<Device>,
    commands: Commands,
    controls: Renderer<DefaultAllocator>,
    panes: PanePipeline,
    pass: RenderPass,
    is_srgb: bool,
}

fn renderer_error(error: RendererError) -> Error {
    Error::Device(format!("cannot draw the controls: {error}"))
}

impl Painter {
    /// For `swapchain`'s images, or else for an [`Image`].
    pub fn new(device: &Arc<Device>, swapchain: Option<&Swapchain>) -> Result<Self> {
        let (format, layout) = match swapchain {
            Some(swapchain) => (swapchain.format(), vk::ImageLayout::PRESENT_SRC_KHR),
            None => (Image::FORMAT, Image::RESTING),
        };
        let is_srgb = matches!(format, vk::Format::B8G8R8A8_SRGB | vk::Format::R8G8B8A8_SRGB);
        let pass = RenderPass::new(device, format, layout)?;
        let options = egui_ash_renderer::Options { srgb_framebuffer: is_srgb, ..Default::default() };
        let (adapter, mode) = (&device.adapter, RenderMode::RenderPass(pass.raw));
        let controls = Renderer::with_default_allocator(
            &adapter.instance.raw,
            adapter.raw,
            device.raw.clone(),
            mode,
            options,
        )
        .map_err(renderer_error)?;
        Ok(Self {
            device: device.clone(),
            commands: Commands::new(device)?,
            controls,
            panes: PanePipeline::new(device, pass.raw, is_srgb)?,
            pass,
            is_srgb,
        })
    }

    /// Takes up egui's changes to its textures. It sends each only once, drawn or not.
    pub fn update_textures(&mut self, changes: &mut egui::TexturesDelta) -> Result<()> {
        for (id, deltas) in changes.set.drain() {
            for delta in deltas {
                self.controls
                    .set_texture(*self.device.queue(), self.commands.pool, id, &delta)
                    .map_err(renderer_error)?;
            }
        }
        changes.free.drain().try_for_each(|id| self.controls.free_texture(id)).map_err(renderer_error)
    }

    /// Returns when the frame is finished.
    pub fn draw(&mut self, target: Target, scene: Option<&Scene>, interface: &Interface) -> Result<()> {
        let (device, views, size) = (&self.device.raw, [target.view], extent(target.size));
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(self.pass.raw)
            .attachments(&views)
            .width(size.width)
            .height(size.height)
            .layers(1);
        // SAFETY: the target has the pass's format.
        let framebuffer = unsafe { device.create_framebuffer(&info, None) }.named("vkCreateFramebuffer")?;
        let grey = if self.is_srgb { egui::ecolor::linear_from_gamma(BACKGROUND) } else { BACKGROUND };
        let clear = [vk::ClearValue { color: vk::ClearColorValue { float32: [grey, grey, grey, 1.0] } }];
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(self.pass.raw)
            .framebuffer(framebuffer)
            .render_area(size.into())
            .clear_values(&clear);

        let mut controls = Ok(());
        let recorded = self.commands.record(|commands| {
            commands.barrier();
            // SAFETY: the buffer is recording.
            unsafe { device.cmd_begin_render_pass(commands.raw, &begin, vk::SubpassContents::INLINE) };
            scene.inspect(|scene| self.panes.draw(commands, target.size, scene, interface.pixels_per_point));
            controls =
                self.controls.cmd_draw(commands.raw, size, interface.pixels_per_point, &interface.primitives);
            // SAFETY: the pass was begun above.
            unsafe { device.cmd_end_render_pass(commands.raw) };
        });
        let drawn = recorded.and(controls.map_err(renderer_error)).and_then(|()| self.commands.run(None));
        // SAFETY: the frame has finished, or never started.
        unsafe { device.destroy_framebuffer(framebuffer, None) };
        drawn
    }
}

struct RenderPass {
    device: Arc<Device>,
    raw: vk::RenderPass,
}

impl RenderPass {
    fn new(device: &Arc<Device>, format: vk::Format, final_layout: vk::ImageLayout) -> Result<Self> {
        let attachments = [vk::AttachmentDescription::default()
            .format(format)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .store_op(vk::AttachmentStoreOp::STORE)
            .final_layout(final_layout)];
        let colour =
            [vk::AttachmentReference { attachment: 0, layout: vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL }];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colour)];
        // Orders the change of layout after whatever last used the target.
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
        // SAFETY: see the note on waiting in `vk`.
        unsafe { self.device.raw.destroy_render_pass(self.raw, None) };
    }
}
