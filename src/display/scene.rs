//! Lays the picture out in the window. Mirrors `shaders/panes.comp`.

use std::sync::Arc;

use super::{Painter, RenderTarget};
use crate::gpu::program::{constants, shader};
use crate::gpu::vk::{Buffer, Descriptors, LogicalDevice, Memory, Pipelines};
use crate::{Layer, Result, Size};

/// The squares behind transparent pixels are this many points wide.
const CHECKER_SIZE: f32 = 8.0;

/// The picture in a frame, and how it is viewed. Positions are in the window's pixels.
pub struct Scene<'a> {
    /// All of the picture, which shows wherever a side has nothing; then the left side; and then the right.
    pub layers: [Option<&'a Layer>; 3],
    /// Where the picture's corner lies, on each side of the divider.
    pub origins: [egui::Pos2; 2],
    /// Where the left side gives way to the right.
    pub divider: f32,
    /// How many of the window's pixels one of the picture's is high.
    pub zoom: f32,
    /// The width of one of the picture's pixels, over its height.
    pub pixel_aspect: f32,
    /// If this is above zero, the sides' difference is shown, multiplied by it.
    pub difference_gain: f32,
    /// The part of the window that the panels leave free.
    pub area: egui::Rect,
}

/// The controls in a frame.
#[derive(Default)]
pub struct Interface {
    /// What egui has tessellated.
    pub primitives: Vec<egui::ClippedPrimitive>,
    /// The scale that egui laid them out for.
    pub pixels_per_point: f32,
    /// The grey around the picture.
    pub background: u8,
    /// The colour behind the controls.
    pub panel_colour: egui::Color32,
}

pub(super) struct Compositor {
    pub painter: Painter,
    pub device: Arc<LogicalDevice>,
    pipelines: Pipelines,
    /// The window without its controls.
    backdrop: Option<(Size, Buffer)>,
    /// The last frame's descriptors are kept to be written over.
    descriptors: Option<Descriptors>,
}

impl Compositor {
    pub fn new(device: &Arc<LogicalDevice>, painter: Painter) -> Result<Self> {
        let pipelines = Pipelines::new(device)?;
        Ok(Self { painter, device: device.clone(), pipelines, backdrop: None, descriptors: None })
    }

    /// The first scene also fills the panels, and the others are laid over it.
    pub fn draw(&mut self, target: RenderTarget, scenes: &[Scene], interface: &Interface) -> Result<()> {
        let size = target.size;
        self.backdrop.take_if(|backdrop| backdrop.0 != size);
        let (_, backdrop) = match &mut self.backdrop {
            Some(backdrop) => backdrop,
            empty => empty.insert((size, Buffer::new(&self.device, size.area() as u64 * 4, Memory::Device)?)),
        };

        // An absent layer covers nothing, so its binding is never read.
        let buffers = Vec::from_iter(scenes.iter().map(|scene| {
            let layers = scene.layers.map(|layer| layer.map_or(&*backdrop, |layer| &layer.pixels.buffer));
            Vec::from_iter(layers.into_iter().chain([&*backdrop]))
        }));
        let pipeline = |is_inset: bool| {
            let constants = constants![BLUE_FIRST: self.painter.is_blue_first(), IS_INSET: is_inset];
            self.pipelines.get([&shader!("panes", "fp32").with(constants)]).map(|pipelines| pipelines[0])
        };
        let pipelines = (0..scenes.len()).map(|index| pipeline(index > 0)).collect::<Result<Vec<_>>>()?;
        let descriptors = Descriptors::new(&self.pipelines, &buffers, self.descriptors.take())?;
        let descriptors = self.descriptors.insert(descriptors);
        self.painter.draw(target, backdrop, interface, |commands| {
            for (index, (scene, pipeline)) in scenes.iter().zip(pipelines).enumerate() {
                if index > 0 {
                    commands.barrier();
                }
                let covered = if index == 0 {
                    size
                } else {
                    Size::new(scene.area.width() as u32, scene.area.height() as u32)
                };
                let groups = [covered.width.div_ceil(32), covered.height.div_ceil(4)];
                commands.dispatch(
                    pipeline,
                    descriptors,
                    index,
                    &scene.push_constants(size, interface),
                    groups,
                );
            }
        })
    }
}

impl Scene<'_> {
    fn push_constants(&self, window: Size, interface: &Interface) -> Vec<u32> {
        let numbers = |&Layer { place: [x, y, width, height], ref pixels, .. }| {
            [
                x * self.pixel_aspect,
                y,
                width * self.pixel_aspect,
                height,
                pixels.size.width as f32,
                pixels.size.height as f32,
            ]
        };
        let mut push =
            Vec::from_iter(self.layers.into_iter().flat_map(|layer| layer.map(numbers).unwrap_or_default()));
        push.extend(self.origins.into_iter().flat_map(|origin| [origin.x, origin.y]));
        let checker = CHECKER_SIZE * interface.pixels_per_point;
        push.extend([window.width as f32, window.height as f32, self.divider, self.zoom, checker]);
        push.extend([self.difference_gain, f32::from(interface.background) / 255.0]);
        let mut push = Vec::from_iter(push.into_iter().map(f32::to_bits));
        push.extend([self.area.min, self.area.max].map(|corner| corner.x as u32 | (corner.y as u32) << 16));
        push.push(u32::from_le_bytes(interface.panel_colour.to_array()));
        push
    }
}
