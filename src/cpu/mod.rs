//! The back end for machines without a GPU: the same graph in fp32, on threads and vectors.

mod colour;
mod conv;
mod features;
mod filters;
mod ops;

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use crate::image::Rect;
use crate::image::Size;
use crate::image::tile::{Patch, largest_tile};
use crate::model::graph::{Graph, Op, Shape};
use conv::PackedConv;
use features::Features;

/// The most that all the tiles under way may hold.
const VALUES_AT_ONCE: usize = 64 << 20;

pub(crate) struct Network {
    graph: Arc<Graph>,
    /// For each node that is a convolution.
    packed: Vec<Option<PackedConv>>,
    /// Kept between runs, because the system hands out fresh memory slowly.
    workspaces: Vec<Workspace>,
    /// Once set, it follows the largest magnitude that any layer has produced.
    pub largest: Option<f32>,
}

/// The memory that one tile after another passes through.
#[derive(Default)]
struct Workspace {
    spare: Vec<Vec<f32>>,
    spare_patch: Vec<Vec<f32>>,
    pixels: Vec<u8>,
    largest: f32,
}

fn widest_layer(graph: &Graph, tile: Size) -> usize {
    let values_a_pixel = graph.shapes.iter().map(|shape| shape.channels * shape.scale * shape.scale).max();
    tile.area().saturating_mul(values_a_pixel.unwrap_or(1) as usize)
}

impl Network {
    pub fn new(graph: &Arc<Graph>) -> Self {
        let pack = |op: &Op| if let Op::Conv(conv) = op { Some(PackedConv::new(conv)) } else { None };
        let packed = graph.nodes.iter().map(|node| pack(&node.op)).collect();
        Self { graph: graph.clone(), packed, workspaces: Vec::new(), largest: None }
    }

    /// A tile that divides `picture` evenly, and is small enough to stay in the caches. A deep model
    /// gets a larger one, or it would spend its time on halos.
    pub fn tile(graph: &Graph, picture: Size) -> Option<Size> {
        let side = 32 * graph.halo().clamp(5, 18);
        let even = |length: u32| length.div_ceil(length.div_ceil(side));
        largest_tile(Size::new(even(picture.width), even(picture.height)), |tile| {
            widest_layer(graph, tile) <= 64 * side.pow(2) as usize
                && graph.peak_values(tile) <= VALUES_AT_ONCE
        })
    }

    /// Upscales `patches`, of which the first is the largest, and hands each result to `deliver`.
    /// A result has its patch's format, and no gaps between its rows.
    ///
    /// A thread that has a tile to itself waits for no other, and finds each layer in its own cache.
    /// Threads that are left without one help the others, row by row.
    pub fn run(&mut self, patches: &[Patch], deliver: impl FnMut(Rect, &[u8]) + Send) -> crate::Result<()> {
        let Some(first) = patches.first() else { return Ok(()) };
        let at_once =
            (VALUES_AT_ONCE / self.graph.peak_values(first.tile.size)).clamp(1, rayon::current_num_threads());
        let mut workspaces = std::mem::take(&mut self.workspaces);
        workspaces.resize_with(at_once.min(patches.len()), Workspace::default);
        let held: usize = workspaces.iter().flat_map(|workspace| &workspace.spare).map(Vec::len).sum();
        let needed = workspaces.len() * self.graph.peak_values(first.tile.size);
        crate::host::memory::check_room(size_of::<f32>() * (2 * needed).saturating_sub(held))?;
        let (waiting, deliver) = (Mutex::new(patches.iter()), Mutex::new(deliver));
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
        workspaces.par_iter_mut().with_max_len(1).for_each(|workspace| {
            while let Some(patch) = next() {
                self.upscale(patch, workspace);
                deliver.lock().unwrap_or_else(PoisonError::into_inner)(patch.tile, &workspace.pixels);
            }
        });
        if let Some(largest) = &mut self.largest {
            *largest = workspaces.iter().map(|workspace| workspace.largest).fold(*largest, f32::max);
        }
        self.workspaces = workspaces;
        Ok(())
    }

    fn upscale(&self, patch: &Patch, workspace: &mut Workspace) {
        let (format, tile) = (patch.frame.format(), patch.tile.size);
        let Workspace { pixels, spare_patch, .. } = workspace;
        pixels.resize(patch.size().area() * format.bytes(), 0);
        patch.copy_to(pixels);
        let mut rgba = Features::new(Shape { channels: 4, ..self.graph.shapes[0] }, tile, spare_patch);
        let width = rgba.size.width as usize;
        rgba.fill(|x, y, pixel| {
            pixel.copy_from_slice(&format.unpack(&pixels[(y * width + x) * format.bytes()..]))
        });

        let colour = self.evaluate(&rgba, false, patch.tile, workspace);
        let alpha = format.has_alpha().then(|| self.evaluate(&rgba, true, patch.tile, workspace));
        workspace.pixels.resize(colour.size.area() * format.bytes(), 0);
        colour::compose(&rgba, &colour, alpha.as_ref(), format, &mut workspace.pixels);
        workspace.spare.extend([Some(colour), alpha].into_iter().flatten().map(|features| features.values));
        workspace.spare_patch.push(rgba.values);
    }

    fn evaluate(&self, rgba: &Features, for_alpha: bool, place: Rect, workspace: &mut Workspace) -> Features {
        let (graph, tile, Workspace { spare, largest, .. }) = (&self.graph, place.size, workspace);
        let mut newest = Features::new(graph.shapes[0], tile, spare);
        colour::prepare(rgba.view(graph.halo()), for_alpha, &mut newest);
        let mut values: Vec<Option<Features>> = Vec::new();
        for (index, node) in graph.nodes.iter().enumerate() {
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
            if self.largest.is_some() {
                *largest = largest.max(newest.largest());
            }
            for &operand in node.operands.iter().filter(|&&operand| graph.last_use(operand) == Some(index)) {
                spare.extend(values[operand].take().map(|features| features.values));
            }
        }
        newest
    }
}
