//! What the window needs of Vulkan: images, a swapchain, and drawing.

mod image;
mod painter;
mod pane_pipeline;
mod swapchain;

pub(crate) use image::Image;
pub(crate) use painter::{Content, Interface, Painter, Pane, Scene, Target};
pub(crate) use swapchain::{Surface, Swapchain};
