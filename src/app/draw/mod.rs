//! What the window needs of Vulkan: images, a swapchain, and drawing.

mod image;
mod painter;
mod swapchain;

pub(crate) use image::{Image, RenderTarget};
pub(crate) use painter::{Interface, Painter};
pub(crate) use swapchain::{Surface, Swapchain};
