//! The back end for machines without a GPU: the same graph in fp32, on threads and vectors.

mod colour;
mod conv;
mod features;
mod filters;
mod ops;

use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use crate::host::{lock, memory};
use crate::image::Rect;
use crate::image::Size;
use crate::image::tile::{Patch, largest_tile};
use crate::model::graph::{Graph, Op, Shape};
use crate::{Control, Result};
use conv::PackedConv;
use features::Features;

/// The most that all the tiles under way may hold.
const VALUES_AT_ONCE: usize = 64 << 20;

pub(crate) struct Network {
    graph: Arc<Graph>,
    /// For each node that is a convolution.
    packed: Vec<Option<PackedConv>>,
    /// Kept between runs, because the system hands out fresh memory slowly.
    workspaces: Mutex<Vec<Workspace>>,
}

/// The memory that one tile after another passes through.
#[derive(Default)]
struct Workspace {
    spare: Vec<Vec<f32>>,
    spare_patch: Vec<Vec<f32>>,
    pixels: Vec<u8>,
    /// Once set, it follows the largest magnitude that any layer has produced.
    largest: Option<f32>,
}

fn widest_layer(graph: &Graph, tile: Size) -> usize {
    let values_a_pixel = graph.shapes.iter().map(|shape| shape.channels * shape.scale * shape.scale).max();
    tile.area().saturating_mul(values_a_pixel.unwrap_or(1) as usize)
}

impl Network {
    pub fn new(graph: &Arc<Graph>) -> Self {
        let pack = |op: &Op| if let Op::Conv(conv) = op { Some(PackedConv::new(conv)) } else { None };
        let packed = graph.nodes.iter().map(|node| pack(&node.op)).collect();
        Self { graph: graph.clone(), packed, workspaces: Mutex::default() }
    }

    /// A tile that divides `picture` evenly, and is small enough to stay in the caches. A deep model
    /// gets a larger one, or it would spend its time on halos.
    pub fn tile(&self, picture: Size) -> Option<Size> {
        let graph = &self.graph;
        let side = 32 * graph.halo().clamp(5, 18);
        let even = |length: u32| length.div_ceil(length.div_ceil(side));
        largest_tile(Size::new(even(picture.width), even(picture.height)), |tile| {
            widest_layer(graph, tile) <= 64 * side.pow(2) as usize
                && graph.peak_values(tile) <= VALUES_AT_ONCE
        })
    }

    /// How many tiles of this size are worth handing to [`Self::run`] together.
    pub fn tiles_at_once(&self, tile: Size) -> usize {
        (VALUES_AT_ONCE / self.graph.peak_values(tile)).clamp(1, rayon::current_num_threads())
    }

    /// Upscales `patches`, of which the first is the largest, and hands each result to `accept`.
    /// A result has its patch's format, and no gaps between its rows.
    ///
    /// A thread that has a tile to itself waits for no other, and finds each layer in its own cache.
    /// Threads that are left without one help the others, row by row.
    pub fn run(
        &self,
        patches: &[Patch],
        control: &Control,
        mut accept: impl FnMut(&Patch, &[u8]),
    ) -> Result<()> {
        let mut workspaces: Vec<_> =
            patches.iter().map(|_| lock(&self.workspaces).pop().unwrap_or_default()).collect();
        let held: usize = workspaces.iter().flat_map(|workspace| &workspace.spare).map(Vec::len).sum();
        let needed = patches.len() * self.graph.peak_values(patches[0].tile.size);
        memory::check_room(size_of::<f32>() * (2 * needed).saturating_sub(held))?;
        let work = workspaces.par_iter_mut().zip(patches).with_max_len(1);
        work.try_for_each(|(workspace, patch)| self.upscale(patch, workspace, control))?;
        patches.iter().zip(&workspaces).for_each(|(patch, workspace)| accept(patch, &workspace.pixels));
        lock(&self.workspaces).extend(workspaces);
        Ok(())
    }

    /// The largest magnitude that any layer produces on the way.
    pub fn largest_value(&self, patch: &Patch) -> Result<f32> {
        let mut workspace = Workspace { largest: Some(0.0), ..Workspace::default() };
        self.upscale(patch, &mut workspace, &Control::default())?;
        Ok(workspace.largest.unwrap_or_default())
    }

    fn upscale(&self, patch: &Patch, workspace: &mut Workspace, control: &Control) -> Result<()> {
        let (format, tile) = (patch.picture.format, patch.tile);
        let Workspace { pixels, spare_patch, .. } = workspace;
        pixels.resize(patch.size().area() * format.bytes(), 0);
        patch.copy_to(pixels);
        let mut unpacked =
            Features::new(Shape { channels: 4, ..self.graph.shapes[0] }, tile.size, spare_patch);
        colour::unpack(pixels, format, self.graph.is_rgb(), &mut unpacked);

        let colour = self.evaluate(&unpacked, false, tile, workspace, control)?;
        let alpha = patch
            .has_transparency()
            .then(|| self.evaluate(&unpacked, true, tile, workspace, control))
            .transpose()?;
        workspace.pixels.resize(colour.size.area() * format.bytes(), 0);
        colour::compose(&unpacked, &colour, alpha.as_ref(), format, &mut workspace.pixels);
        workspace.spare.extend([Some(colour), alpha].into_iter().flatten().map(|features| features.values));
        workspace.spare_patch.push(unpacked.values);
        Ok(())
    }

    fn evaluate(
        &self,
        patch: &Features,
        for_alpha: bool,
        place: Rect,
        workspace: &mut Workspace,
        control: &Control,
    ) -> Result<Features> {
        let (graph, tile, Workspace { spare, largest, .. }) = (&self.graph, place.size, workspace);
        let mut newest = Features::new(graph.shapes[0], tile, spare);
        colour::prepare(patch.view(graph.halo()), for_alpha, &mut newest);
        let mut values: Vec<Option<Features>> = Vec::new();
        for (index, node) in graph.nodes.iter().enumerate() {
            control.check()?;
            values.push(Some(newest));
            newest = Features::new(graph.shapes[index + 1], tile, spare);
            let view = |(position, &operand): (usize, &usize)| {
                let operand = values[operand].as_ref().expect("a value is kept until its last use");
                operand.view(node.op.margin_needed(position, newest.shape.margin))
            };
            let operands: Vec<_> = node.operands.iter().enumerate().map(view).collect();
            let (source, second) = (operands[0], operands.get(1).copied());
            match &node.op {
                Op::Conv(conv) => {
                    let packed = self.packed[index].as_ref().expect("every convolution was packed");
                    let top =
                        i64::from(place.y) * i64::from(newest.shape.scale) - i64::from(newest.shape.margin);
                    packed.run(conv, source, second, top, &mut newest);
                }
                Op::Shuffle(shuffle) => ops::shuffle(*shuffle, source, second, &mut newest),
                Op::Map(map) => ops::map(map, source, &mut newest),
                Op::Binary(op) => ops::binary(*op, source, operands[1], &mut newest),
                Op::Concat => ops::concat(source, operands[1], &mut newest),
                Op::Resize(resize) => ops::resize(*resize, source, &mut newest),
            }
            if let Some(largest) = largest {
                *largest = largest.max(newest.largest());
            }
            for &operand in node.operands.iter().filter(|&&operand| graph.last_use(operand) == Some(index)) {
                spare.extend(values[operand].take().map(|features| features.values));
            }
        }
        Ok(newest)
    }
}
