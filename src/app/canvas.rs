//! Upscales part of a picture into pixels that stay on the device.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use crate::gpu::caps::{Caps, DeviceKind};
use crate::gpu::kernel::Setup;
use crate::gpu::kernel::colour::composed_pitch;
use crate::gpu::plan::Task;
use crate::gpu::vk::{Buffer, Commands, LogicalDevice, Memory};
use crate::gpu::{Gpu, Timing};
use crate::image::Rect;
use crate::image::tile::{Patch, largest_tile};
use crate::image::{Frame, PixelFormat, Size};
use crate::{Edge, Model, Result, Variant};

/// The patch's own frames share the queue, and wait this long at worst.
const SUBMISSION_MS: f64 = 40.0;
/// The tile for a variant whose speed is not known yet.
const FIRST_TILE_PIXELS: f64 = 1024.0;

/// Eight-bit RGBA, in rows of whole fours of pixels.
pub(super) struct Pixels {
    pub buffer: Buffer,
    pub size: Size,
}

pub(super) struct Rendering {
    pub pixels: Arc<Pixels>,
    /// The part of the picture that it shows.
    pub region: Rect,
    pub variant: Variant,
    pub timing: Timing,
}

/// Whether one buffer can hold `region` at `scale`, and leave room for the few others in use.
pub(super) fn can_hold(region: Size, scale: u32, caps: &Caps) -> bool {
    let size = region.scaled(scale);
    let bytes = composed_pitch(size, PixelFormat::RGBA8).saturating_mul(size.height as usize);
    bytes as u64 <= (caps.memory_bytes / 32).min(caps.max_buffer_bytes).min(160 << 20)
}

pub(super) struct Canvas {
    device: Arc<LogicalDevice>,
    copy: Commands,
    gpu: Gpu,
    /// Reused once the patch has let go of them.
    buffers: Vec<Arc<Pixels>>,
    /// Input pixels a millisecond, by model and variant.
    speeds: HashMap<(u64, Variant), f64>,
}

impl Canvas {
    pub fn new(device: &Arc<LogicalDevice>) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            copy: Commands::new(device)?,
            gpu: Gpu::new(device.clone())?,
            buffers: Vec::new(),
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
    ) -> Result<Option<Rendering>> {
        // A CPU only emulates half precision and matrices, so there the plain kernel is quickest.
        let on_software = (self.gpu.caps().kind == DeviceKind::Software).then_some(Variant::Packed);
        let setup @ Setup { variant, .. } =
            self.gpu.choose(model, variant.or(on_software), frame.format().depth)?;
        let (key, scale) = ((model.fingerprint, variant), model.scale());
        let pixels = self.buffer(region.size.scaled(scale))?;
        let task = |tile| Task { setup, tile, input: frame.format(), output: PixelFormat::RGBA8 };

        let (mut timing, mut done) = (Timing::default(), 0);
        while done < region.size.height {
            // A power of four, so that the tile, and with it the session, seldom changes.
            let budget = self
                .speeds
                .get(&key)
                .map_or(FIRST_TILE_PIXELS, |speed| 4f64.powf((speed * SUBMISSION_MS).log(4.0).floor()));
            let side = budget.max(FIRST_TILE_PIXELS).sqrt() as u32;
            let limit = if region.size.area() as f64 <= budget {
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
                Patch {
                    frame,
                    tile: Rect { size: tile, ..rect },
                    halo: model.graph.halo(),
                    edge: Edge::Clamp,
                }
                .copy_to(session.input());
                let start = Instant::now();
                if rect == region && tile == region.size {
                    session.run_into(&pixels.buffer)?;
                } else {
                    let place =
                        Rect { x: rect.x - region.x, y: rect.y - region.y, size: rect.size }.scaled(scale);
                    let pitches = [tile.scaled(scale), pixels.size]
                        .map(|size| composed_pitch(size, PixelFormat::RGBA8) as u64);
                    let spans = spans(place, pixels.size, pitches);
                    self.copy
                        .record(|commands| commands.copy_spans(session.output(), &pixels.buffer, spans))?;
                    session.run_then(&mut self.copy)?;
                }
                let wall_ms = start.elapsed().as_secs_f64() * 1e3;
                let took = session.timing()?.unwrap_or(Timing { network_ms: wall_ms, gpu_ms: wall_ms });
                self.speeds.insert(key, tile.area() as f64 / took.gpu_ms.max(1e-3));
                timing += took;
            }
            done += band.size.height;
        }
        Ok(Some(Rendering { pixels, region, variant, timing }))
    }

    fn buffer(&mut self, size: Size) -> Result<Arc<Pixels>> {
        let is_free = |pixels: &Arc<Pixels>| Arc::strong_count(pixels) == 1;
        if let Some(pixels) = self.buffers.iter().find(|pixels| is_free(pixels) && pixels.size == size) {
            return Ok(pixels.clone());
        }
        self.buffers.retain(|pixels| !is_free(pixels));
        let bytes = composed_pitch(size, PixelFormat::RGBA8) as u64 * u64::from(size.height);
        Ok(self
            .buffers
            .push_mut(Arc::new(Pixels { buffer: Buffer::new(&self.device, bytes, Memory::Device)?, size }))
            .clone())
    }
}

/// The copies that put a tile in its place: one for each row, or just one if it spans the layer.
fn spans(place: Rect, layer: Size, [from, to]: [u64; 2]) -> impl Iterator<Item = [u64; 3]> {
    let (start, rows) = (u64::from(place.y) * to + u64::from(place.x) * 4, u64::from(place.size.height));
    let (count, bytes) = if place.size.width == layer.width && from == to {
        (1, rows * to)
    } else {
        (rows, u64::from(place.size.width) * 4)
    };
    (0..count).map(move |row| [row * from, start + row * to, bytes])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::filters::bicubic;
    use crate::testing::{device, noise};

    #[test]
    fn a_tile_that_grows_to_the_whole_picture_half_way_lands_in_its_place() {
        let (device, frame) = (device(), noise(Size::new(64, 64), PixelFormat::RGB8, 1));
        let mut canvas = Canvas::new(&device).unwrap();
        let mut paint = |speed: Option<f64>| {
            let model = bicubic(2);
            canvas.speeds =
                speed.map(|speed| ((model.fingerprint, Variant::Packed), speed)).into_iter().collect();
            let layer =
                canvas.paint(&frame, Rect::whole(frame.size()), &model, Some(Variant::Packed), &|| true);
            let (layer, copy) =
                (layer.unwrap().unwrap(), Buffer::new(&device, 128 * 128 * 4, Memory::Host).unwrap());
            let read = |commands: &crate::gpu::vk::Recorder| {
                commands.barrier();
                commands.copy(&layer.pixels.buffer, 0, &copy);
                commands.barrier();
            };
            canvas.copy.record(read).and_then(|()| canvas.copy.run(None)).unwrap();
            copy.mapped().to_vec()
        };
        let at_once = paint(Some(1e9));
        assert!((0..4).all(|_| paint(None) == at_once));
    }
}
