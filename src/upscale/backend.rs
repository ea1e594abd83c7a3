//! What the tile loop asks of a back end, and how the CPU and Vulkan answer.

use std::sync::Arc;

use super::Pass;
use crate::gpu::{self, Execution, Gpu, Source, Target, Timing};
use crate::image::Span;
use crate::model::tile::{Piece, Tile};
use crate::{Control, Model, PixelFormat, Result, Size, Variant, cpu};

/// A GPU is handed up to this many tiles of inner sections together.
const INNER_TILES_AT_ONCE: usize = 24;

/// A model with its weights packed for one device. Clones share them.
pub(crate) type Compiled = Arc<dyn Backend>;

/// Runs pieces of one stream in order, and keeps what passes between its sections. It returns the device's
/// time, if that has a clock.
pub(super) type Runner<'a> = Box<dyn FnMut(&[Piece], &mut Target) -> Result<Option<Timing>> + 'a>;

pub(crate) trait Backend: Send + Sync {
    fn model(&self) -> &Model;

    /// Returns the GPU that it runs on, and its variant there.
    fn gpu(&self) -> Option<(&Arc<Gpu>, Variant)>;

    /// Returns the best tile for taking `region` through the whole graph at once, or `None` if none fits.
    fn tile(&self, pass: &Pass, region: Size, output: PixelFormat) -> Result<Option<Size>>;

    /// Whether `tile` is within its limits on memory and time.
    fn fits(&self, pass: &Pass, tile: Tile, output: PixelFormat) -> Result<bool>;

    /// Whether `next` may be handed over together with the `count` tiles from `first` on.
    fn takes_too(&self, first: Tile, count: usize, next: Tile) -> bool;

    /// Returns the host memory that it takes to keep so many numbers between sections.
    fn host_bytes(&self, values: f64) -> usize;

    /// Starts a stream, whose values have these `columns`.
    fn start<'a>(&'a self, pass: &'a Pass, columns: Vec<Span>, control: &'a Control) -> Runner<'a>;
}

impl Backend for cpu::Network {
    fn model(&self) -> &Model {
        &self.model
    }

    fn gpu(&self) -> Option<(&Arc<Gpu>, Variant)> {
        None
    }

    fn tile(&self, _: &Pass, region: Size, _: PixelFormat) -> Result<Option<Size>> {
        Ok(self.tile(region))
    }

    fn fits(&self, _: &Pass, tile: Tile, _: PixelFormat) -> Result<bool> {
        Ok(self.fits(tile))
    }

    fn takes_too(&self, first: Tile, count: usize, _: Tile) -> bool {
        self.model.graph.is_shift_invariant() && count < self.tiles_at_once(first.area.size())
    }

    fn host_bytes(&self, values: f64) -> usize {
        (values * 4.0) as usize
    }

    fn start<'a>(&'a self, pass: &'a Pass, columns: Vec<Span>, control: &'a Control) -> Runner<'a> {
        let on_host =
            |picture: &Source<'a>| if let Source::Host(plane) = *picture { Some(plane) } else { None };
        let planes = Vec::from_iter(pass.pictures.iter().filter_map(on_host));
        let mut store = cpu::Store::new(columns);
        Box::new(move |pieces, target| {
            let Target::Host(target) = target else {
                unreachable!("frames stay on the host if the CPU needs them")
            };
            self.run(&planes, pieces, &mut store, target, control).map(|()| None)
        })
    }
}

impl Backend for gpu::Network {
    fn model(&self) -> &Model {
        &self.model
    }

    fn gpu(&self) -> Option<(&Arc<Gpu>, Variant)> {
        Some((&self.gpu, self.setup.variant))
    }

    fn tile(&self, pass: &Pass, region: Size, output: PixelFormat) -> Result<Option<Size>> {
        self.measure_speed(pass.pace)?;
        Ok(self.tile(region, [pass.pictures[0].format(), output], pass.pace))
    }

    fn fits(&self, pass: &Pass, tile: Tile, output: PixelFormat) -> Result<bool> {
        self.measure_speed(pass.pace)?;
        Ok(self.fits(tile, [pass.pictures[0].format(), output], pass.pace))
    }

    fn takes_too(&self, first: Tile, count: usize, next: Tile) -> bool {
        let graph = &self.model.graph;
        count < INNER_TILES_AT_ONCE && !first.section.is_last(graph) && !next.section.reads_picture(graph)
    }

    fn host_bytes(&self, values: f64) -> usize {
        (values * f64::from(self.setup.element.bytes()) - (self.gpu.device.memory_bytes() / 2) as f64)
            as usize
    }

    fn start<'a>(&'a self, pass: &'a Pass, columns: Vec<Span>, control: &'a Control) -> Runner<'a> {
        let mut execution = Execution::new(self, &pass.pictures, columns, pass.pace, control);
        Box::new(move |pieces, target| execution.run(pieces, target))
    }
}
