//! Upscales part of a picture into pixels that stay on the device.

use std::sync::Arc;

use crate::gpu::caps::{Caps, DeviceKind};
use crate::gpu::{Gpu, ResidentImage, Timing};
use crate::image::{Frame, Rect, Size};
use crate::{Control, Device, Error, Model, Options, Result, Upscaler, Variant};

/// Enough for every variant of one model, and the overview's filter.
const KEPT_UPSCALERS: usize = 12;

pub(super) struct Rendering {
    pub pixels: Arc<ResidentImage>,
    /// The part of the picture that it shows.
    pub region: Rect,
    pub variant: Variant,
    pub timing: Timing,
}

/// Whether one buffer can hold `region` at `scale`, and leave room for the few others in use.
pub(super) fn can_hold(region: Size, scale: u32, caps: &Caps) -> bool {
    ResidentImage::bytes(region.scaled(scale))
        <= (caps.memory_bytes / 32).min(caps.max_buffer_bytes).min(160 << 20)
}

pub(super) struct Canvas {
    device: Device,
    gpu: Arc<Gpu>,
    /// By a model's fingerprint and a variant. The most recently used comes last.
    upscalers: Vec<((u64, Option<Variant>), Upscaler)>,
    /// Reused once the window has let go of them.
    images: Vec<Arc<ResidentImage>>,
}

impl Canvas {
    pub fn new(device: &Device) -> Result<Self> {
        let gpu = device.gpu()?.expect("a window has a Vulkan device").clone();
        Ok(Self { device: device.clone(), gpu, upscalers: Vec::new(), images: Vec::new() })
    }

    /// Gives up, with `None`, as soon as `control` is cancelled.
    pub fn paint(
        &mut self,
        frame: &Frame,
        region: Rect,
        model: &Model,
        variant: Option<Variant>,
        control: &Control,
    ) -> Result<Option<Rendering>> {
        let pixels = self.image(region.size.scaled(model.scale()))?;
        match self.upscaler(model, variant).draw(frame.plane(), region, &pixels, control) {
            Err(Error::Cancelled) => Ok(None),
            drawn => drawn.map(|(variant, timing)| {
                variant.map(|variant| Rendering { pixels, region, variant, timing })
            }),
        }
    }

    fn upscaler(&mut self, model: &Model, variant: Option<Variant>) -> &Upscaler {
        // A CPU only emulates half precision and matrices, so there the plain kernel is quickest.
        let variant = variant.or((self.gpu.caps().kind == DeviceKind::Software).then_some(Variant::Packed));
        let key = (model.fingerprint, variant);
        let known = self.upscalers.extract_if(.., |entry| entry.0 == key).next();
        self.upscalers.drain(..self.upscalers.len().saturating_sub(KEPT_UPSCALERS - 1));
        let new =
            || (key, Upscaler::on(&self.device, model.clone(), Options { variant, ..Options::default() }));
        let entry = known.unwrap_or_else(new);
        &self.upscalers.push_mut(entry).1
    }

    fn image(&mut self, size: Size) -> Result<Arc<ResidentImage>> {
        let is_free = |image: &Arc<ResidentImage>| Arc::strong_count(image) == 1;
        if let Some(image) = self.images.iter().find(|image| is_free(image) && image.size == size) {
            return Ok(image.clone());
        }
        self.images.retain(|image| !is_free(image));
        Ok(self.images.push_mut(Arc::new(ResidentImage::new(&self.gpu.device, size)?)).clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::vk::{Buffer, Commands, Memory, Recorder};
    use crate::image::PixelFormat;
    use crate::model::filters::bicubic;
    use crate::testing::{device, noise, on_cpu};

    #[test]
    fn a_tile_that_grows_to_the_whole_picture_half_way_lands_in_its_place() {
        let (device, model) = (device(), bicubic(2));
        let mut frame = noise(Size::new(64, 64), PixelFormat::RGBA8, 1);
        frame.data_mut().iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = 255);
        for _ in 0..4 {
            // A new canvas does not know its speed, and starts with a small tile.
            let mut canvas = Canvas::new(&device).unwrap();
            let painted = canvas
                .paint(&frame, Rect::whole(frame.size()), &model, None, &Control::default())
                .unwrap()
                .unwrap();
            let copy = Buffer::new(&canvas.gpu.device, 128 * 128 * 4, Memory::Host).unwrap();
            let read = |commands: &Recorder| {
                commands.barrier();
                commands.copy_spans(&painted.pixels.buffer, &copy, [[0, 0, copy.bytes]]);
                commands.barrier();
            };
            let mut commands = Commands::new(&canvas.gpu.device).unwrap();
            commands.record(read).and_then(|()| commands.run(None)).unwrap();
            let shown = Frame::new(128, 128, PixelFormat::RGBA8, copy.mapped().into()).unwrap();
            assert!(shown.max_difference(&on_cpu(&model, &frame)) <= 1);
        }
    }
}
