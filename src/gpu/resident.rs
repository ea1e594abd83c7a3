//! A result that stays on the device, to be drawn from there.

use std::sync::Arc;

use super::kernel::colour::composed_pitch;
use super::vk::{Buffer, Commands, LogicalDevice, Memory};
use super::weights::fresh_id;
use crate::Result;
use crate::image::{PixelFormat, Plane, PlaneMut, Rect, Size};

/// In rows of whole fours of pixels.
pub(crate) struct ResidentImage {
    pub(super) id: u64,
    pub buffer: Buffer,
    pub size: Size,
}

impl ResidentImage {
    pub const FORMAT: PixelFormat = PixelFormat::RGBA8;

    pub fn bytes(size: Size) -> u64 {
        composed_pitch(size, Self::FORMAT).saturating_mul(size.height as usize) as u64
    }

    pub fn new(device: &Arc<LogicalDevice>, size: Size) -> Result<Self> {
        Ok(Self { id: fresh_id(), buffer: Buffer::new(device, Self::bytes(size), Memory::Device)?, size })
    }

    /// Fills it with `pixels`, which have its size and format.
    pub fn upload(&self, device: &Arc<LogicalDevice>, pixels: Plane) -> Result<()> {
        let (bytes, pitch) = (Self::bytes(self.size), composed_pitch(self.size, Self::FORMAT));
        let mut staging = Buffer::new(device, bytes, Memory::Host)?;
        PlaneMut::new(self.size.width, self.size.height, Self::FORMAT, pitch, staging.mapped_mut())?
            .copy_from(pixels);
        let mut commands = Commands::new(device)?;
        commands.record(|commands| {
            commands.barrier();
            commands.copy_spans(&staging, &self.buffer, [[0, 0, bytes]]);
            commands.barrier();
        })?;
        commands.run(None)
    }

    /// The copies that fill `place` from a result of `tile`: one for each row, or just one if it spans the image.
    pub(super) fn spans(&self, tile: Size, place: Rect) -> impl Iterator<Item = [u64; 3]> {
        let [from, to] = [tile, self.size].map(|size| composed_pitch(size, Self::FORMAT) as u64);
        let (start, rows) = (u64::from(place.y) * to + u64::from(place.x) * 4, u64::from(place.size.height));
        let (count, bytes) = if place.size.width == self.size.width && from == to {
            (1, rows * to)
        } else {
            (rows, u64::from(place.size.width) * 4)
        };
        (0..count).map(move |row| [row * from, start + row * to, bytes])
    }
}
