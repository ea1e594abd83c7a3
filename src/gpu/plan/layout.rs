//! How a graph's values lie in device memory.

use std::ops::Range;

use crate::gpu::kernel::{Element, FusedShuffle, Layer, Packing, Setup, Tensor};
use crate::image::Size;
use crate::model::graph::{Graph, Op, Shape, ValueId};

#[derive(Clone, Copy)]
pub(super) struct TensorLayout<'a> {
    graph: &'a Graph,
    setup: Setup,
    tile: Size,
    /// The buffer of value 0. Each later value has the next.
    pub first_buffer: usize,
}

impl<'a> TensorLayout<'a> {
    pub fn new(graph: &'a Graph, setup: Setup, tile: Size) -> Self {
        Self { graph, setup, tile, first_buffer: 0 }
    }

    pub fn tensor(&self, value: ValueId) -> Tensor {
        let Self { graph, setup, tile, first_buffer } = *self;
        // No convolution touches a shuffled output, so nothing is gained by filling up its blocks.
        let is_finished =
            value == graph.output() && graph.nodes.last().is_some_and(|node| !matches!(node.op, Op::Conv(_)));
        let packing = match is_finished {
            true if self.fused_shuffle().is_some() => FusedShuffle::PACKING,
            true => Packing::Nchw,
            false => setup.variant.kernel().packing,
        };
        Tensor::new(first_buffer + value, setup.element, packing, graph.shapes[value], tile)
    }

    /// If the last convolution does the last node's work too.
    pub fn fused_shuffle(&self) -> Option<FusedShuffle> {
        FusedShuffle::ending(self.graph, self.setup.variant.kernel().packing)
    }

    /// Chroma and alpha, which wait beside the network.
    pub fn bypass(&self, buffer: usize) -> Tensor {
        Tensor::new(
            buffer,
            Element::F32,
            Packing::Nc4hw4,
            Shape { channels: 4, ..self.graph.shapes[0] },
            self.tile,
        )
    }

    /// The convolutions among `nodes`. The last one's result is that of the last node.
    pub fn layers(&self, nodes: Range<usize>) -> Vec<Layer<'a>> {
        let layer = |index: usize| {
            let node = &self.graph.nodes[index];
            let Op::Conv(conv) = &node.op else { return None };
            let (source, residual) =
                (self.tensor(node.operands[0]), node.operands.get(1).map(|&value| self.tensor(value)));
            Some(Layer { conv, source, residual, result: self.tensor(index + 1), fused_shuffle: None })
        };
        let mut layers: Vec<Layer> = nodes.clone().filter_map(layer).collect();
        if let Some(last) = layers.last_mut() {
            last.result = self.tensor(nodes.end);
            last.fused_shuffle = self.fused_shuffle().filter(|_| nodes.end + 1 == self.graph.output());
            if let Some(fused_shuffle) = last.fused_shuffle {
                last.residual = fused_shuffle.adds_input.then(|| self.tensor(0));
                last.result = FusedShuffle::blocks(last.result, self.tensor(self.graph.output()));
            }
        }
        layers
    }
}
