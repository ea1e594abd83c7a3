//! Upscales part of a picture into pixels that stay on the device.

use std::sync::Arc;
use std::time::Instant;

use super::recipe::{Key, Recipe, for_display};
use crate::app::engine::Engine;
use crate::gpu::caps::{Caps, DeviceKind};
use crate::gpu::{ResidentImage, Timing};
use crate::image::{Frame, Rect, Size};
use crate::{Control, Device, DeviceChoice, Options, Result, Upscaler, Variant};

/// Enough for every variant of one model.
const KEPT_UPSCALERS: usize = 10;

#[derive(Clone)]
pub(crate) struct Rendering {
    pub pixels: Arc<ResidentImage>,
    /// The part of the picture that it shows.
    pub region: Rect,
    /// `None` if no GPU made it.
    pub variant: Option<Variant>,
    pub timing: Timing,
}

/// Whether one buffer can hold `size`, and leave room for the few others in use.
pub(crate) fn can_hold(size: Size, caps: &Caps) -> bool {
    ResidentImage::bytes(size) <= (caps.memory_bytes / 32).min(caps.max_buffer_bytes).min(160 << 20)
}

pub(super) struct Canvas {
    engine: Engine,
    device: Device,
    /// The most recently used comes last.
    upscalers: Vec<(Key, Upscaler)>,
    /// Reused once the window has let go of them.
    images: Vec<Arc<ResidentImage>>,
}

impl Canvas {
    /// `device` is the window's own.
    pub fn new(engine: &Engine, device: &Device) -> Self {
        Self { engine: engine.clone(), device: device.clone(), upscalers: Vec::new(), images: Vec::new() }
    }

    pub fn paint(
        &mut self,
        frame: &Frame,
        region: Rect,
        recipe: &Recipe,
        control: &Control,
    ) -> Result<Rendering> {
        let is_in_place = self.engine.other_gpu.is_none() && !self.engine.uses_cpu(recipe.variant);
        let Some(model) = recipe.lone_pass().filter(|_| is_in_place) else {
            return self.paint_through_host(frame, region, recipe, control);
        };
        let is_software = self.engine.caps().kind == DeviceKind::Software;
        let filter_variant =
            if is_software || model.scale() == 1 { Variant::Packed } else { Variant::Blocked };
        let variant = if recipe.passes.is_empty() { Some(filter_variant) } else { recipe.variant };
        let pixels = self.image(region.size.scaled(model.scale()))?;
        let lone = Recipe { models: model.clone().into(), passes: vec![model], variant, ..*recipe };
        let (variant, timing) = self.upscaler(&lone).draw(frame.plane(), region, &pixels, control)?;
        Ok(Rendering { pixels, region, variant, timing })
    }

    /// For what takes more than one network's pass. A small region is also cheap this way, whatever the model.
    pub fn paint_through_host(
        &mut self,
        frame: &Frame,
        region: Rect,
        recipe: &Recipe,
        control: &Control,
    ) -> Result<Rendering> {
        let upscaler = self.upscaler(recipe);
        let (variant, start) = (upscaler.variant(&recipe.passes, frame.format().depth)?, Instant::now());
        let result = recipe.make(upscaler, frame, region, control)?;
        let ms = start.elapsed().as_secs_f64() * 1e3;
        Ok(Rendering { variant, timing: Timing { network_ms: ms, gpu_ms: ms }, ..self.copy(result, region)? })
    }

    /// Shows `pixels` as they are, in the place of `region`.
    pub fn copy(&mut self, pixels: Frame, region: Rect) -> Result<Rendering> {
        let image = self.image(pixels.size())?;
        image.upload(&self.engine.window, for_display(pixels)?.plane())?;
        Ok(Rendering {
            pixels: image,
            region,
            variant: None,
            timing: Timing { network_ms: 0.0, gpu_ms: 0.0 },
        })
    }

    fn upscaler(&mut self, recipe: &Recipe) -> &Upscaler {
        let key = recipe.key();
        let known = self.upscalers.extract_if(.., |entry| entry.0 == key).next();
        // Only one model's weights are kept, since they may be large.
        self.upscalers.retain(|entry| entry.0.0 == key.0);
        self.upscalers.drain(..self.upscalers.len().saturating_sub(KEPT_UPSCALERS - 1));
        let entry = known.unwrap_or_else(|| {
            let (device, variant) = match (self.engine.caps().kind, recipe.variant) {
                _ if self.engine.uses_cpu(recipe.variant) => (Device::on_demand(DeviceChoice::Cpu), None),
                (_, variant) if let Some((device, _)) = &self.engine.other_gpu => (device.clone(), variant),
                // A CPU only emulates half precision and matrices, so there the plain kernel is quickest.
                (DeviceKind::Software, None) => (self.device.clone(), Some(Variant::Packed)),
                (_, variant) => (self.device.clone(), variant),
            };
            let options = Options { variant, ..Options::default() };
            (key, Upscaler::on(&device, recipe.models.clone(), options).interactive())
        });
        &self.upscalers.push_mut(entry).1
    }

    fn image(&mut self, size: Size) -> Result<Arc<ResidentImage>> {
        let is_free = |image: &Arc<ResidentImage>| Arc::strong_count(image) == 1;
        if let Some(image) = self.images.iter().find(|image| is_free(image) && image.size == size) {
            return Ok(image.clone());
        }
        self.images.retain(|image| !is_free(image));
        Ok(self.images.push_mut(Arc::new(ResidentImage::new(&self.engine.window, size)?)).clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::OutputSize;
    use crate::gpu::vk::{Buffer, Commands, Memory, Recorder};
    use crate::image::PixelFormat;
    use crate::model::filters::bicubic;
    use crate::testing::{device, noise, on_cpu};

    #[test]
    fn both_routes_leave_the_whole_result_on_the_device() {
        let (device, model) = (device(), bicubic(2));
        let engine = Engine::for_tests(&device);
        let mut frame = noise(Size::new(64, 64), PixelFormat::RGBA8, 1);
        frame.data_mut().iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = 255);
        let recipe = Recipe::new(&model.clone().into(), frame.size(), OutputSize::Scale(2.0));
        for route in [Canvas::paint, Canvas::paint_through_host] {
            let mut canvas = Canvas::new(&engine, &device);
            let painted =
                route(&mut canvas, &frame, Rect::whole(frame.size()), &recipe, &Control::default()).unwrap();
            let copy = Buffer::new(&engine.window, 128 * 128 * 4, Memory::Host).unwrap();
            let read = |commands: &Recorder| {
                commands.barrier();
                commands.copy_spans(&painted.pixels.buffer, &copy, [[0, 0, copy.bytes]]);
                commands.barrier();
            };
            let mut commands = Commands::new(&engine.window).unwrap();
            commands.record(read).and_then(|()| commands.run(None)).unwrap();
            let shown = Frame::new(128, 128, PixelFormat::RGBA8, copy.mapped().into()).unwrap();
            assert!(shown.max_difference(&on_cpu(&model, &frame)) <= 1);
        }
    }
}
