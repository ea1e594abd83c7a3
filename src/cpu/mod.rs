//! The back end for machines without a GPU: the same graph in fp32, on threads and vectors.

mod attention;
mod colour;
mod conv;
mod depthwise;
mod evaluate;
mod features;
mod filters;
mod gather;
mod kernel;
mod math;
mod mix;
mod ops;
mod resample;
mod statistics;
mod warp;
mod winograd;

use std::sync::{Arc, Mutex};

use rayon::prelude::*;

pub(crate) use evaluate::Store;

use crate::host::{lock, memory};
use crate::image::tile::{Patch, largest_tile};
use crate::model::graph::Graph;
use crate::model::stream::kept_values;
use crate::model::tile::{Footprint, Piece, Tile};
use crate::{Control, Model, Plane, PlaneMut, Result, Size};
use evaluate::Evaluation;
use features::Spare;
use kernel::Kernel;
use winograd::Grids;

/// The most that all the tiles under way may hold.
const VALUES_AT_ONCE: usize = 64 << 20;

pub(crate) struct Network {
    pub model: Model,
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

/// Estimates the most memory that `graph` takes for a picture of `size`. Spare buffers double what is alive,
/// and a picture that is streamed keeps as much again in strips. A shift-invariant graph takes little.
pub(crate) fn working_bytes(graph: &Graph, size: Size) -> usize {
    const ALIVE_AT_ONCE: usize = 3;
    let widths = graph.shapes.iter().map(|shape| shape.values() as usize);
    let widest = widths.max().filter(|_| !graph.is_shift_invariant());
    let alive = size.area().saturating_mul(ALIVE_AT_ONCE * widest.unwrap_or(0));
    let kept = (kept_values(graph) * size.area() as f64) as usize;
    (2 * alive.min(2 * VALUES_AT_ONCE)).saturating_add(kept).saturating_mul(size_of::<f32>())
}

impl Network {
    pub fn new(model: &Model) -> Self {
        let takes_small_blocks = winograd::takes_small_blocks(&model.graph);
        let kernels =
            model.graph.nodes.par_iter().map(|node| kernel::for_op(&node.op, takes_small_blocks)).collect();
        Self { model: model.clone(), kernels, workspaces: Mutex::default() }
    }

    fn peak_values(&self, tile: Tile) -> usize {
        Footprint::new(&self.model.graph, tile).peak_values(&self.model.graph, tile.section)
    }

    pub fn fits(&self, tile: Tile) -> bool {
        self.peak_values(tile) <= VALUES_AT_ONCE
    }

    /// Returns a tile that divides `picture` evenly, and is small enough to stay in the caches. A deep model
    /// gets a larger one, or it would spend its time on halos.
    pub fn tile(&self, picture: Size) -> Option<Size> {
        let side = 32 * self.model.graph.halo().clamp(5, 18);
        let even = |length: u32| length.div_ceil(length.div_ceil(side));
        let widest = self.model.graph.shapes.iter().map(|shape| shape.values() as usize).max().unwrap_or(1);
        largest_tile(Size::new(even(picture.width), even(picture.height)), |tile| {
            tile.area() * widest <= 64 * side.pow(2) as usize
                && self.fits(Tile::whole(&self.model.graph, tile))
        })
    }

    /// How many tiles of this size are worth handing to [`Self::run`] together.
    pub fn tiles_at_once(&self, tile: Size) -> usize {
        (VALUES_AT_ONCE / self.peak_values(Tile::whole(&self.model.graph, tile)))
            .clamp(1, rayon::current_num_threads())
    }

    /// Runs `pieces`, and pastes the results of the last section into `target`. Only a lone piece may use `store`.
    ///
    /// A thread that has a tile to itself waits for no other, and finds each layer in its own cache.
    /// Threads that are left without one help the others, row by row.
    pub fn run(
        &self,
        pictures: &[Plane],
        pieces: &[Piece],
        store: &mut Store,
        target: &mut PlaneMut,
        control: &Control,
    ) -> Result<()> {
        let mut workspaces: Vec<_> =
            pieces.iter().map(|_| lock(&self.workspaces).pop().unwrap_or_default()).collect();
        if let [piece] = pieces {
            self.upscale(pictures, piece, store, &mut workspaces[0], control)?;
            store.release(piece.spent);
        } else {
            workspaces.par_iter_mut().zip(pieces).with_max_len(1).try_for_each(|(workspace, piece)| {
                self.upscale(pictures, piece, &mut Store::default(), workspace, control)
            })?;
        }
        let finished =
            pieces.iter().zip(&workspaces).filter(|(piece, _)| piece.tile.section.is_last(&self.model.graph));
        target.paste_all(&Vec::from_iter(
            finished.map(|(piece, workspace)| (piece.place, &workspace.pixels[..])),
        ));
        lock(&self.workspaces).extend(workspaces);
        Ok(())
    }

    /// Returns the largest magnitude that any layer produces from an opaque `picture`.
    pub fn largest_value(&self, picture: Plane) -> Result<f32> {
        let graph = &self.model.graph;
        let mut workspace = Workspace { largest: Some(0.0), ..Workspace::default() };
        let (pictures, piece) = (vec![picture; graph.inputs as usize], Piece::whole(graph, picture.size));
        self.upscale(&pictures, &piece, &mut Store::default(), &mut workspace, &Control::default())?;
        Ok(workspace.largest.unwrap_or_default())
    }

    fn upscale(
        &self,
        pictures: &[Plane],
        &Piece { tile, has_alpha_pass, moment, .. }: &Piece,
        store: &mut Store,
        workspace: &mut Workspace,
        control: &Control,
    ) -> Result<()> {
        let (graph, format) = (&*self.model.graph, pictures[0].format);
        let (grids, Workspace { spare, pixels, largest }) = (&Grids::new(graph, tile), workspace);
        let needed = |index, position, area| grids.needed(graph, tile, index, position, area);
        let footprint = &Footprint::where_nodes_need(graph, tile, needed);
        let area = footprint.read[0];
        memory::resize(pixels, area.size().area() * format.bytes())?;
        let mut unpacked = Vec::new();
        for &picture in pictures {
            let patch = Patch { picture, area, border: tile.border(graph) };
            patch.copy_to(pixels, area.size().width as usize * format.bytes());
            colour::unpack(pixels, format, graph.is_rgb(), unpacked.push_mut(spare.features(4, area)?));
        }

        let mut results = Vec::new();
        for for_alpha in [false, true].into_iter().take(1 + usize::from(has_alpha_pass)) {
            let mut input = spare.features(graph.shapes[0].channels as usize, area)?;
            let views = Vec::from_iter(unpacked.iter().map(|patch| patch.view(area)));
            colour::prepare(&views, for_alpha, moment, &mut input);
            let kernels = &self.kernels;
            let evaluation =
                Evaluation { graph, kernels, tile, footprint, grids, for_alpha, store, spare, largest };
            results.extend(evaluation.run(input, control)?);
        }
        if let Some(result) = results.first() {
            memory::resize(pixels, tile.area.size().scaled(graph.scale()).area() * format.bytes())?;
            let alpha = results.get(1).map(|alpha| &**alpha);
            colour::compose(&unpacked[0], tile.area, graph.scale(), result, alpha, format, pixels);
        }
        spare.take_back(results.into_iter().chain(unpacked.into_iter().map(Arc::new)));
        Ok(())
    }
}
