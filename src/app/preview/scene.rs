//! Lays the picture out in the window. Mirrors `shaders/panes.comp`.

use std::sync::Arc;

use super::canvas::Rendering;
use super::view::{Layout, View};
use crate::Result;
use crate::app::draw::{Interface, Painter, RenderTarget};
use crate::gpu::program::{constants, shader};
use crate::gpu::vk::{Buffer, Descriptors, LogicalDevice, Memory, Pipelines};
use crate::image::Rect;
use crate::image::Size;

pub(crate) const DIFFERENCE_GAIN: f32 = 8.0;
/// In points.
const CHECKER_SIZE: f32 = 8.0;

#[derive(Default)]
pub(crate) struct Scene<'a> {
    /// All of the picture, perhaps shrunk, and its true size. It shows wherever a side has nothing.
    pub overview: Option<(&'a Rendering, Size)>,
    pub sides: [Option<&'a Rendering>; 2],
}

pub(crate) struct Screen {
    pub painter: Painter,
    device: Arc<LogicalDevice>,
    pipelines: Pipelines,
    /// The window without its controls.
    backdrop: Option<(Size, Buffer)>,
    /// The last frame's, to be written over.
    descriptors: Option<Descriptors>,
}

impl Screen {
    pub fn new(device: &Arc<LogicalDevice>, painter: Painter) -> Result<Self> {
        Ok(Self {
            painter,
            device: device.clone(),
            pipelines: Pipelines::new(device)?,
            backdrop: None,
            descriptors: None,
        })
    }

    pub fn draw(
        &mut self,
        target: RenderTarget,
        scene: &Scene,
        view: &View,
        interface: &Interface,
    ) -> Result<()> {
        let size = target.size;
        self.backdrop.take_if(|backdrop| backdrop.0 != size);
        let (_, backdrop) = match &mut self.backdrop {
            Some(backdrop) => backdrop,
            empty => empty.insert((size, Buffer::new(&self.device, size.area() as u64 * 4, Memory::Device)?)),
        };
        let overview = scene.overview.map(|(layer, picture)| (layer, Rect::whole(picture)));
        let [left, right] = scene.sides.map(|side| side.map(|layer| (layer, layer.region)));

        let (mut buffers, mut push) = (Vec::new(), Vec::new());
        for entry in [overview, left, right] {
            // An absent layer covers nothing, so its binding is never read.
            buffers.push(entry.map_or(&*backdrop, |(layer, _)| &layer.pixels.buffer));
            let numbers = entry.map(|(layer, Rect { x, y, size })| {
                let (stretched, pixels) =
                    (|length: u32| length as f32 * view.pixel_aspect, layer.pixels.size);
                [
                    stretched(x),
                    y as f32,
                    stretched(size.width),
                    size.height as f32,
                    pixels.width as f32,
                    pixels.height as f32,
                ]
            });
            push.extend(numbers.unwrap_or_default());
        }
        buffers.push(backdrop);
        push.extend(view.origins().into_iter().flat_map(|origin| [origin.x, origin.y]));
        let gain = if view.layout == Layout::Difference { DIFFERENCE_GAIN } else { 0.0 };
        push.extend([
            size.width as f32,
            size.height as f32,
            view.divider(),
            view.zoom(),
            CHECKER_SIZE * interface.pixels_per_point,
            gain,
            f32::from(interface.background) / 255.0,
        ]);
        let mut push = Vec::from_iter(push.into_iter().map(f32::to_bits));
        push.extend([view.area.min, view.area.max].map(|corner| corner.x as u32 | (corner.y as u32) << 16));
        push.push(u32::from_le_bytes(interface.panel_colour.to_array()));

        let program = shader!("panes", "fp32").with(constants![BLUE_FIRST: self.painter.is_blue_first()]);
        let pipeline = self.pipelines.get([&program])?[0];
        let descriptors = Descriptors::new(&self.pipelines, &[buffers], self.descriptors.take())?;
        let descriptors = self.descriptors.insert(descriptors);
        let groups = [size.width.div_ceil(32), size.height.div_ceil(4)];
        self.painter.draw(target, backdrop, interface, |commands| {
            commands.dispatch(pipeline, descriptors, 0, &push, groups)
        })
    }
}
