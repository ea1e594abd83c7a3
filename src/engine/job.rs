//! One pass of a model over a picture, tile by tile, on either back end.

use rayon::prelude::*;

use super::{Backend, Gpu, Timing};
use crate::frame::{Frame, Size};
use crate::kernel::colour::composed_pitch;
use crate::plan::{self, Task};
use crate::tile::{Rect, Window, largest_tile};
use crate::{Edge, Error, Model, Result, Variant, cpu};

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
    Gpu(&'a mut Gpu, Variant),
}

/// An upscaled tile, still in its worker's memory.
pub(crate) struct Finished<'a> {
    /// Where it belongs in the result.
    pub place: Rect,
    pixels: &'a [u8],
    pitch: usize,
    pixel_bytes: usize,
}

impl Finished<'_> {
    /// Copies the tile into `rows`, full-width rows of the result that start at the tile's top.
    pub fn copy_into(&self, rows: &mut [u8], row_bytes: usize) {
        let (start, length) =
            (self.place.x as usize * self.pixel_bytes, self.place.size.width as usize * self.pixel_bytes);
        // One core cannot copy as fast as the bus delivers.
        let rows = rows.par_chunks_exact_mut(row_bytes).zip(self.pixels.par_chunks_exact(self.pitch));
        rows.take(self.place.size.height as usize)
            .with_min_len((1 << 19) / length + 1)
            .for_each(|(row, source)| row[start..][..length].copy_from_slice(&source[..length]));
    }
}

impl Job<'_> {
    /// Hands `accept` every tile, row by row. Returns the device's time, if it has a clock.
    pub fn run(
        &self,
        worker: &mut Worker,
        frame: &Frame,
        mut accept: impl FnMut(Finished) -> Result<()>,
    ) -> Result<Option<Timing>> {
        let (graph, format) = (&self.model.graph, frame.format());
        let task = |variant, tile| Task { variant, tile, input: format, output: format };
        let fits = |tile| match worker {
            Worker::Cpu(_) => cpu::Network::fits(graph, tile),
            Worker::Gpu(gpu, variant) => plan::fits(graph, task(*variant, tile), gpu.caps()),
        };
        let limit = self.tile.map_or(frame.size(), |side| frame.size().min(Size::new(side, side)));
        let tile = largest_tile(limit, fits)
            .ok_or_else(|| Error::Device(format!("{} is too large for this device", self.model.name())))?;

        let mut total = None;
        for rect in Rect::whole(frame.size()).tiles(tile) {
            let window =
                |size| Window { frame, tile: Rect { size, ..rect }, halo: graph.halo(), edge: self.edge };
            let scale = graph.scale();
            let place = rect.scaled(scale);
            let pixel_bytes = format.bytes();
            match worker {
                Worker::Cpu(network) => {
                    let pitch = place.size.width as usize * pixel_bytes;
                    accept(Finished { place, pixels: network.run(&window(rect.size)), pitch, pixel_bytes })?;
                }
                Worker::Gpu(gpu, variant) => {
                    // Every tile is run at full size, so that one session serves them all.
                    let session = gpu.session(self.model, task(*variant, tile))?;
                    window(tile).copy_to(session.input());
                    let pitch = composed_pitch(tile.scaled(scale), format);
                    accept(Finished { place, pixels: session.run()?, pitch, pixel_bytes })?;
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
        let row_bytes = result.row_bytes();
        self.run(worker, frame, |tile| {
            tile.copy_into(&mut result.data_mut()[tile.place.y as usize * row_bytes..], row_bytes);
            Ok(())
        })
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
