//! The back end for machines without a GPU: the same graph in fp32, on threads and vectors.

mod colour;
mod conv;
mod features;
mod filters;
mod ops;

use std::sync::Arc;

use crate::frame::Size;
use crate::model::graph::{Graph, Op, Shape};
use crate::tile::{Rect, Window};
use conv::PackedConv;
use features::Features;

pub(crate) struct Network {
    graph: Arc<Graph>,
    /// For each node that is a convolution.
    packed: Vec<Option<PackedConv>>,
    /// Kept between tiles, because the system hands out fresh memory slowly.
    spare: Vec<Vec<f32>>,
    spare_window: Vec<Vec<f32>>,
    pixels: Vec<u8>,
    /// Once set, it follows the largest magnitude that any layer has produced.
    pub largest: Option<f32>,
}

impl Network {
    pub fn new(graph: &Arc<Graph>) -> Self {
        let pack = |op: &Op| if let Op::Conv(conv) = op { Some(PackedConv::new(conv)) } else { None };
        let packed = graph.nodes.iter().map(|node| pack(&node.op)).collect();
        Self {
            graph: graph.clone(),
            packed,
            spare: Vec::new(),
            spare_window: Vec::new(),
            pixels: Vec::new(),
            largest: None,
        }
    }

    /// Whether a tile's largest layer is small enough. A deep model gets larger tiles, or it would
    /// spend its time on halos.
    pub fn fits(graph: &Graph, tile: Size) -> bool {
        let widest =
            graph.shapes.iter().map(|shape| (shape.channels * shape.scale * shape.scale) as usize).max();
        let budget = (graph.halo().clamp(4, 24) as usize) << 20;
        tile.width <= 1024 && tile.area().saturating_mul(widest.unwrap_or(1)) <= budget
    }

    /// Upscales one tile. The result has the window's format, and no gaps between its rows.
    pub fn run(&mut self, window: &Window) -> &[u8] {
        let (format, tile) = (window.frame.format(), window.tile.size);
        self.pixels.resize(window.size().area() * format.bytes(), 0);
        window.copy_to(&mut self.pixels);
        let mut rgba =
            Features::new(Shape { channels: 4, ..self.graph.shapes[0] }, tile, &mut self.spare_window);
        let width = rgba.size.width as usize;
        rgba.fill(|x, y, pixel| {
            pixel.copy_from_slice(&format.unpack(&self.pixels[(y * width + x) * format.bytes()..]))
        });

        let colour = self.evaluate(&rgba, false, window.tile);
        let alpha = format.has_alpha().then(|| self.evaluate(&rgba, true, window.tile));
        self.pixels.resize(colour.size.area() * format.bytes(), 0);
        colour::compose(&rgba, &colour, alpha.as_ref(), format, &mut self.pixels);
        self.spare.extend([Some(colour), alpha].into_iter().flatten().map(|features| features.values));
        self.spare_window.push(rgba.values);
        &self.pixels
    }

    fn evaluate(&mut self, rgba: &Features, for_alpha: bool, place: Rect) -> Features {
        let (graph, tile) = (&self.graph, place.size);
        let mut newest = Features::new(graph.shapes[0], tile, &mut self.spare);
        colour::prepare(rgba.view(graph.halo()), for_alpha, &mut newest);
        let mut values: Vec<Option<Features>> = Vec::new();
        for (index, node) in graph.nodes.iter().enumerate() {
            values.push(Some(newest));
            newest = Features::new(graph.shapes[index + 1], tile, &mut self.spare);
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
            if let Some(largest) = &mut self.largest {
                *largest = largest.max(newest.largest());
            }
            for &operand in node.operands.iter().filter(|&&operand| graph.last_use(operand) == Some(index)) {
                self.spare.extend(values[operand].take().map(|features| features.values));
            }
        }
        newest
    }
}
