//! The back end for machines without a GPU: the same graph in fp32, on threads and vectors.

mod colour;
mod conv;
mod evaluate;
mod features;
mod filters;
mod kernel;
mod ops;
mod resample;
mod statistics;

use std::sync::{Arc, Mutex};

use rayon::prelude::*;

pub(crate) use evaluate::Store;

use crate::host::{lock, memory};
use crate::image::Size;
use crate::image::tile::largest_tile;
use crate::model::graph::Graph;
use crate::model::tile::{Footprint, Piece, Tile};
use crate::{Control, Result};
use evaluate::Evaluation;
use features::Spare;
use kernel::Kernel;

/// The most that all the tiles under way may hold.
const VALUES_AT_ONCE: usize = 64 << 20;

pub(crate) struct Network {
    graph: Arc<Graph>,
    kernels: Vec<Option<Kernel>>,
    workspaces: Mutex<Vec<Workspace>>,
}

/// The memory that one tile after another passes through.
#[derive(Default)]
struct Workspace {
    spare: Spare,
    pixels: Vec<u8>,
    largest: Option<f32>,
}

/// About the most memory that `graph` takes for a picture of `size`. Spare buffers double what is alive, and
/// a picture that is streamed keeps as much again in strips. A graph that is padded once takes little.
pub(crate) fn working_bytes(graph: &Graph, size: Size) -> usize {
    const ALIVE_AT_ONCE: usize = 3;
    let widest = graph
        .shapes
        .iter()
        .map(|shape| shape.values() as usize)
        .max()
        .filter(|_| !graph.is_shift_invariant());
    let alive = size.area().saturating_mul(ALIVE_AT_ONCE * widest.unwrap_or(0));
    2 * alive.min(2 * VALUES_AT_ONCE) * size_of::<f32>()
}

impl Network {
    pub fn new(graph: &Arc<Graph>) -> Self {
        Self {
            graph: graph.clone(),
            kernels: graph.nodes.par_iter().map(|node| kernel::for_op(&node.op)).collect(),
            workspaces: Mutex::default(),
        }
    }

    fn peak_values(&self, tile: Tile) -> usize {
        Footprint::new(&self.graph, tile).peak_values(&self.graph, tile.stage)
    }

    pub fn fits(&self, tile: Tile) -> bool {
        self.peak_values(tile) <= VALUES_AT_ONCE
    }

    /// For a graph that is padded once: a tile that divides `picture` evenly, and is small enough to
    /// stay in the caches. A deep model gets a larger one, or it would spend its time on halos.
    pub fn tile(&self, picture: Size) -> Option<Size> {
        let side = 32 * self.graph.halo().clamp(5, 18);
        let even = |length: u32| length.div_ceil(length.div_ceil(side));
        let widest = self.graph.shapes.iter().map(|shape| shape.values() as usize).max().unwrap_or(1);
        largest_tile(Size::new(even(picture.width), even(picture.height)), |tile| {
            tile.area() * widest <= 64 * side.pow(2) as usize && self.fits(Tile::whole(&self.graph, tile))
        })
    }

    /// How many tiles of this size are worth handing to [`Self::run`] together.
    pub fn tiles_at_once(&self, tile: Size) -> usize {
        (VALUES_AT_ONCE / self.peak_values(Tile::whole(&self.graph, tile)))
            .clamp(1, rayon::current_num_threads())
    }

    /// Takes `pieces` through the whole graph, and hands their results to `accept`. A result has its
    /// picture's format, and no gaps between its rows.
    ///
    /// A thread that has a tile to itself waits for no other, and finds each layer in its own cache.
    /// Threads that are left without one help the others, row by row.
    pub fn run(&self, pieces: &[Piece], control: &Control, accept: impl FnOnce(Vec<&[u8]>)) -> Result<()> {
        let mut workspaces: Vec<_> =
            pieces.iter().map(|_| lock(&self.workspaces).pop().unwrap_or_default()).collect();
        let work = workspaces.par_iter_mut().zip(pieces).with_max_len(1);
        work.try_for_each(|(workspace, piece)| {
            self.upscale(piece, &mut Store::default(), workspace, control)
        })?;
        accept(workspaces.iter().map(|workspace| &workspace.pixels[..]).collect());
        lock(&self.workspaces).extend(workspaces);
        Ok(())
    }

    /// The same for one piece of any stage. Only the last stage has a result.
    pub fn run_stage(
        &self,
        piece: &Piece,
        store: &mut Store,
        control: &Control,
        accept: impl FnOnce(&[u8]),
    ) -> Result<()> {
        let mut workspace = lock(&self.workspaces).pop().unwrap_or_default();
        self.upscale(piece, store, &mut workspace, control)?;
        if piece.tile.stage.is_last(&self.graph) {
            accept(&workspace.pixels);
        }
        lock(&self.workspaces).push(workspace);
        Ok(())
    }

    /// The largest magnitude that any layer produces on the way.
    pub fn largest_value(&self, piece: &Piece) -> Result<f32> {
        let mut workspace = Workspace { largest: Some(0.0), ..Workspace::default() };
        self.upscale(piece, &mut Store::default(), &mut workspace, &Control::default())?;
        Ok(workspace.largest.unwrap_or_default())
    }

    fn upscale(
        &self,
        piece: &Piece,
        store: &mut Store,
        workspace: &mut Workspace,
        control: &Control,
    ) -> Result<()> {
        let (graph, Piece { picture, tile, has_alpha_pass }) = (&*self.graph, *piece);
        let (footprint, Workspace { spare, pixels, largest }) = (&Footprint::new(graph, tile), workspace);
        let area = footprint.read[0];
        memory::resize(pixels, area.size().area() * picture.format.bytes())?;
        piece.patch(graph, area).copy_to(pixels);
        let mut unpacked = spare.features(4, area)?;
        colour::unpack(pixels, picture.format, graph.is_rgb(), &mut unpacked);

        let mut results = Vec::new();
        for for_alpha in [false, true].into_iter().take(1 + usize::from(has_alpha_pass)) {
            let mut input = spare.features(graph.shapes[0].channels as usize, area)?;
            colour::prepare(unpacked.view(area), for_alpha, &mut input);
            let evaluation = Evaluation {
                graph,
                kernels: &self.kernels,
                tile,
                footprint,
                for_alpha,
                store,
                spare,
                largest,
            };
            results.extend(evaluation.run(input, control)?);
        }
        if let Some(result) = results.first() {
            memory::resize(pixels, tile.area.size().scaled(graph.scale()).area() * picture.format.bytes())?;
            colour::compose(
                &unpacked,
                tile.area,
                graph.scale(),
                result,
                results.get(1).map(|alpha| &**alpha),
                picture.format,
                pixels,
            );
        }
        spare.take_back(results.into_iter().chain([unpacked.into()]));
        Ok(())
    }
}
