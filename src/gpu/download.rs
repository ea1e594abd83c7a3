//! Brings pixels from device memory to the host, a part at a time, so that copying overlaps the bus.

use super::Gpu;
use super::kernel::colour::pitch_of;
use super::vk::{Buffer, Commands, Memory};
use super::workspace::grow;
use crate::{PlaneMut, Rect, Result, Size};

/// A result comes down in equal parts of about this size.
const PART_BYTES: usize = 6 << 20;
/// The host has room for so many parts. Later ones take the place of earlier ones.
const PARTS_AT_ONCE: usize = 8;

/// Pixels in device memory, and where on the host they go. Any that `place` has no room for are left out.
pub(super) struct Download<'a> {
    pub buffer: &'a Buffer,
    pub width: u32,
    pub target: PlaneMut<'a>,
    pub place: Rect,
}

#[derive(Default)]
pub(super) struct Downloader {
    staging: Option<Buffer>,
    copies: Vec<Commands>,
    /// The buffers and the span that each of `copies` was recorded for.
    recorded: Vec<([u64; 2], [u64; 3])>,
}

impl Downloader {
    /// Submits `first` with the first part, so that the device does not wait for the host in between.
    pub fn run(
        &mut self,
        gpu: &Gpu,
        mut first: Vec<&mut Commands>,
        downloads: &mut [Download],
    ) -> Result<()> {
        #[cfg(test)]
        gpu.pixels_downloaded.fetch_add(
            downloads.iter().map(|download| download.place.size.area()).sum(),
            std::sync::atomic::Ordering::Relaxed,
        );
        // Each part is a download's index, its pitch, and the part's first row and its number of rows.
        let mut parts = Vec::new();
        for (index, Download { width, target, place, .. }) in downloads.iter().enumerate() {
            let (pitch, height) = (pitch_of(Size::new(*width, 1), target.format), place.size.height as usize);
            let rows = height.div_ceil(((pitch * height + PART_BYTES / 2) / PART_BYTES).max(1));
            parts.extend((0..height).step_by(rows).map(|top| [index, pitch, top, rows.min(height - top)]));
        }
        let bytes = |&[_, pitch, _, rows]: &[usize; 4]| pitch * rows;
        for round in parts.chunks(PARTS_AT_ONCE) {
            let start = |part: usize| round[..part].iter().map(bytes).sum::<usize>();
            grow(&mut self.staging, gpu, start(round.len()) as u64, Memory::Host)?;
            let staging = self.staging.as_ref().expect("it was just made");
            for (part, own @ &[index, pitch, top, _]) in round.iter().enumerate() {
                let source = downloads[index].buffer;
                let span = [pitch * top, start(part), bytes(own)].map(|bytes| bytes as u64);
                if part == self.copies.len() {
                    self.copies.push(Commands::new(&gpu.device)?);
                    self.recorded.push(Default::default());
                }
                let key = ([source.id, staging.id], span);
                if std::mem::replace(&mut self.recorded[part], key) != key {
                    self.copies[part].record(|commands| {
                        commands.copy_spans(source, staging, [span]);
                        commands.barrier();
                    })?;
                }
            }
            Commands::run_in_turn(std::mem::take(&mut first), &mut self.copies[..round.len()], |part| {
                let [index, pitch, top, rows] = round[part];
                let Download { target, place, .. } = &mut downloads[index];
                let size = Size { height: rows as u32, ..place.size };
                let place = Rect { y: place.y + top as u32, size, ..*place };
                target.paste(place, &staging.mapped()[start(part)..], pitch);
            })?;
        }
        Ok(())
    }
}
