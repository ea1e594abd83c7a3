//! Upscales part of a picture into an image that stays on the device.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use crate::caps::{Caps, DeviceKind};
use crate::engine::{Gpu, Timing};
use crate::frame::{Frame, PixelFormat, Size};
use crate::kernel::colour::composed_pitch;
use crate::plan::Task;
use crate::tile::{Rect, Window, largest_tile};
use crate::vk::draw::Image;
use crate::vk::{Commands, Device};
use crate::{Edge, Model, Result, Variant};

/// The window's own frames share the queue, and wait this long at worst.
const SUBMISSION_MS: f64 = 40.0;
/// The tile for a variant whose speed is not known yet.
const FIRST_TILE_PIXELS: f64 = 1024.0;

#[derive(Clone)]
pub(super) struct Layer {
    pub image: Arc<Image>,
    /// The part of the picture that it shows.
    pub region: Rect,
    pub variant: Variant,
    pub timing: Timing,
}

/// Whether one image can hold `region` at `scale`, and leave room for the few others in use.
pub(super) fn can_hold(region: Size, scale: u32, caps: &Caps) -> bool {
    let size = region.scaled(scale);
    size.width.max(size.height) <= caps.max_image_side
        && size.area() as u64 <= (caps.memory_bytes / 128).min(40 << 20)
}

pub(super) struct Canvas {
    device: Arc<Device>,
    copy: Commands,
    gpu: Gpu,
    /// Reused once the window has let go of them.
    images: Vec<Arc<Image>>,
    /// Input pixels a millisecond, by model and variant.
    speeds: HashMap<(u64, Variant), f64>,
}

impl Canvas {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            copy: Commands::new(device)?,
            gpu: Gpu::new(device.clone())?,
            images: Vec::new(),
            speeds: HashMap::new(),
        })
    }

    /// Gives up, with `None`, as soon as the result is no longer `wanted`.
    pub fn paint(
        &mut self,
        frame: &Frame,
        region: Rect,
        model: &Model,
        variant: Option<Variant>,
        wanted: &dyn Fn() -> bool,
    ) -> Result<Option<Layer>> {
        // A CPU only emulates half precision and matrices, so there the plain kernel is quickest.
        let on_software = (self.gpu.caps().kind == DeviceKind::Software).then_some(Variant::Packed);
        let variant = self.gpu.choose(model, variant.or(on_software), frame.format().depth)?;
        let (key, scale) = ((model.fingerprint, variant), model.scale());
        let image = self.image(region.size.scaled(scale))?;
        let task = |tile| Task { variant, tile, input: frame.format(), output: PixelFormat::RGBA8 };

        let (mut timing, mut done) = (Timing::default(), 0);
        while done < region.size.height {
            // A power of four, so that the tile, and with it the session, seldom changes.
            let pixels = self
                .speeds
                .get(&key)
                .map_or(FIRST_TILE_PIXELS, |speed| 4f64.powf((speed * SUBMISSION_MS).log(4.0).floor()));
            let side = pixels.max(FIRST_TILE_PIXELS).sqrt() as u32;
            let limit = if region.size.area() as f64 <= pixels {
                region.size
            } else {
                region.size.min(Size::new(side, side))
            };
            let tile = largest_tile(limit, |tile| self.gpu.fits(&model.graph, task(tile)))
                .unwrap_or(Size::new(1, 1));
            let band = Rect {
                y: region.y + done,
                size: Size::new(region.size.width, tile.height.min(region.size.height - done)),
                ..region
            };
            for rect in band.tiles(tile) {
                if !wanted() {
                    return Ok(None);
                }
                let session = self.gpu.session(model, task(tile))?;
                Window {
                    frame,
                    tile: Rect { size: tile, ..rect },
                    halo: model.graph.halo(),
                    edge: Edge::Clamp,
                }
                .copy_to(session.input());
                let place =
                    Rect { x: rect.x - region.x, y: rect.y - region.y, size: rect.size }.scaled(scale);
                let pitch = composed_pitch(tile.scaled(scale), PixelFormat::RGBA8);
                self.copy.record(|commands| image.fill(commands, place, session.output(), pitch))?;
                let start = Instant::now();
                session.run_then(&mut self.copy)?;
                let wall_ms = start.elapsed().as_secs_f64() * 1e3;
                let took = session.timing()?.unwrap_or(Timing { network_ms: wall_ms, gpu_ms: wall_ms });
                self.speeds.insert(key, tile.area() as f64 / took.gpu_ms.max(1e-3));
                timing += took;
            }
            done += band.size.height;
        }
        Ok(Some(Layer { image, region, variant, timing }))
    }

    fn image(&mut self, size: Size) -> Result<Arc<Image>> {
        let is_free = |image: &Arc<Image>| Arc::strong_count(image) == 1;
        if let Some(image) = self.images.iter().find(|image| is_free(image) && image.size == size) {
            return Ok(image.clone());
        }
        self.images.retain(|image| !is_free(image));
        Ok(self.images.push_mut(Arc::new(Image::new(&self.device, size)?)).clone())
    }
}
