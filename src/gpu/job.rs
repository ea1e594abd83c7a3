//! One pass of a model over a picture, tile by tile, on either back end.

use std::ops::Range;

use rayon::prelude::*;

use super::{Backend, Gpu, Timing};
use crate::gpu::kernel::Setup;
use crate::gpu::kernel::colour::composed_pitch;
use crate::gpu::plan::Task;
use crate::image::Rect;
use crate::image::tile::{BYTES_A_THREAD, Patch, largest_tile};
use crate::image::{Frame, PixelFormat, Size};
use crate::{Edge, Error, Model, Result, Variant, cpu};

/// In pixels. Below this a tile is mostly halo, and a smaller one would save nothing.
const SMALLEST_TILE: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub model: &'a Model,
    /// `None` picks the fastest.
    pub variant: Option<Variant>,
    pub edge: Edge,
    /// The longest side that a tile may have. The device's limits may demand less.
    pub tile: Option<u32>,
}

/// A back end that is ready for one job.
pub(crate) enum Worker<'a> {
    Cpu(&'a mut cpu::Network),
    Gpu(&'a mut Gpu, Setup),
}

/// Where `place` starts in a row, and its length.
fn byte_columns(place: Rect, format: PixelFormat) -> (usize, usize) {
    (place.x as usize * format.bytes(), place.size.width as usize * format.bytes())
}

/// Copies a finished tile into its place among full-width `rows`.
fn copy_tile(tile: &[u8], pitch: usize, place: Rect, format: PixelFormat, rows: &mut [u8], row_bytes: usize) {
    let (start, length) = byte_columns(place, format);
    let rows = rows[place.y as usize * row_bytes..]
        .par_chunks_exact_mut(row_bytes)
        .zip(tile.par_chunks_exact(pitch));
    rows.take(place.size.height as usize)
        .with_min_len(BYTES_A_THREAD / length + 1)
        .for_each(|(row, source)| row[start..][..length].copy_from_slice(&source[..length]));
}

impl Job<'_> {
    fn tile(&self, worker: &Worker, frame: &Frame) -> Result<Size> {
        let graph = &self.model.graph;
        let limit = self.tile.map_or(frame.size(), |side| frame.size().min(Size::new(side, side)));
        let tile = match worker {
            Worker::Cpu(_) => cpu::Network::tile(graph, limit),
            Worker::Gpu(gpu, setup) => {
                largest_tile(limit, |tile| gpu.fits(graph, Task::new(*setup, tile, frame.format())))
            }
        };
        tile.ok_or_else(|| Error::Device(format!("{} is too large for this device", self.model.name())))
    }

    /// How many input rows, from `top`, make one row of tiles.
    pub fn band_height(&self, worker: &Worker, frame: &Frame, top: u32) -> Result<u32> {
        Ok(self.tile(worker, frame)?.height.min(frame.height() - top))
    }

    /// Upscales `rows` of the input into the start of `result`, in smaller tiles if memory runs
    /// out. Returns the device's time, if it has a clock.
    pub fn fill_rows(
        &self,
        worker: &mut Worker,
        frame: &Frame,
        rows: Range<u32>,
        result: &mut [u8],
    ) -> Result<Option<Timing>> {
        let band = Rect { x: 0, y: rows.start, size: Size::new(frame.width(), rows.end - rows.start) };
        loop {
            let tile = self.tile(worker, frame)?;
            match (self.fill_band(worker, frame, band, tile, result), &mut *worker) {
                (Err(Error::DeviceMemory(_)), Worker::Gpu(gpu, _)) if tile.area() > SMALLEST_TILE => {
                    gpu.make_do_with_less(tile)
                }
                (outcome, _) => return outcome,
            }
        }
    }

    fn fill_band(
        &self,
        worker: &mut Worker,
        frame: &Frame,
        band: Rect,
        tile: Size,
        result: &mut [u8],
    ) -> Result<Option<Timing>> {
        let (format, scale) = (frame.format(), self.model.scale());
        let (row_bytes, mut total) = (frame.row_bytes() * scale as usize, None);
        let patch = |tile| Patch { frame, tile, halo: self.model.graph.halo(), edge: self.edge };
        let place_of = |rect: Rect| Rect { y: rect.y - band.y, ..rect }.scaled(scale);
        match worker {
            Worker::Cpu(network) => {
                network.run(&band.tiles(tile).map(patch).collect::<Vec<_>>(), |rect, pixels| {
                    // No threads here: one that waited for its helpers could come back for this lock.
                    let place = place_of(rect);
                    let (start, length) = byte_columns(place, format);
                    let rows = result[place.y as usize * row_bytes..].chunks_exact_mut(row_bytes);
                    rows.zip(pixels.chunks_exact(length))
                        .for_each(|(row, source)| row[start..][..length].copy_from_slice(source));
                })?;
            }
            Worker::Gpu(gpu, setup) => {
                let pitch = composed_pitch(tile.scaled(scale), format);
                for rect in band.tiles(tile) {
                    // Every tile is run at full size, so that one session serves them all.
                    let session = gpu.session(self.model, Task::new(*setup, tile, format))?;
                    patch(Rect { size: tile, ..rect }).copy_to(session.input());
                    let place = place_of(rect);
                    session.run(pitch, |first, rows| {
                        if let Some(height) =
                            place.size.height.checked_sub(first as u32).filter(|&height| height > 0)
                        {
                            let rest = Rect {
                                y: place.y + first as u32,
                                size: Size { height, ..place.size },
                                ..place
                            };
                            copy_tile(rows, pitch, rest, format, result, row_bytes);
                        }
                    })?;
                    if let Some(timing) = session.timing()? {
                        *total.get_or_insert_default() += timing;
                    }
                }
            }
        }
        Ok(total)
    }

    /// `result` must have the input's format, and its size times the model's scale.
    pub fn fill(&self, worker: &mut Worker, frame: &Frame, result: &mut Frame) -> Result<Option<Timing>> {
        self.fill_rows(worker, frame, 0..frame.height(), result.data_mut())
    }

    pub fn to_frame(self, worker: &mut Worker, frame: &Frame) -> Result<Frame> {
        let mut result = Frame::blank(frame.size().scaled(self.model.scale()), frame.format());
        self.fill(worker, frame, &mut result)?;
        Ok(result)
    }

    /// The fp32 result that GPU variants are judged against.
    pub fn on_cpu(self, frame: &Frame) -> Result<Frame> {
        let job = Self { variant: None, ..self };
        job.to_frame(&mut Backend::Cpu(None).worker(&job, frame.format())?, frame)
    }
}
