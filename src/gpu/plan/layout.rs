//! How a tile's values lie in device memory.
//!
//! The parts of a concatenation are made in their places in its buffer, and a slice or a crop is a
//! window on its source's. So in a dense block nothing is ever copied.

use std::ops::Range;

use crate::gpu::kernel::{Binding, Element, FusedShuffle, Layer, Packing, Setup, Site, Tensor};
use crate::image::Area;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::Op;
use crate::model::shape::Shape;
use crate::model::tile::{Footprint, Tile};

/// A value lies in the buffer of `owner`, this many blocks in, and this far right and down.
#[derive(Clone, Copy, PartialEq)]
struct Home {
    owner: ValueId,
    first_block: u32,
    shift: i64,
}

pub(super) struct TensorLayout<'a> {
    graph: &'a Graph,
    pub setup: Setup,
    pub tile: Tile,
    pub footprint: Footprint,
    homes: Vec<Home>,
    /// The area that each value's own buffer holds, which is empty if it has none.
    stored: Vec<Area>,
    /// The channels that each value's own buffer holds.
    stored_channels: Vec<u32>,
    /// The buffer of value 0. Each later value has the next.
    pub first_buffer: usize,
}

impl<'a> TensorLayout<'a> {
    pub fn new(graph: &'a Graph, setup: Setup, tile: Tile) -> Self {
        let homes = (0..=graph.output()).map(|owner| Home { owner, first_block: 0, shift: 0 }).collect();
        let (stored, stored_channels) =
            (vec![Area::default(); graph.shapes.len()], vec![0; graph.shapes.len()]);
        let footprint = Footprint::new(graph, tile);
        let mut layout =
            Self { graph, setup, tile, footprint, homes, stored, stored_channels, first_buffer: 0 };
        // From the end, so that the longest concatenation claims the parts.
        for index in tile.section.nodes().rev() {
            for (part, home) in layout.places(index).into_iter().flatten() {
                let part = layout.overhanging(index, part).unwrap_or(part);
                if part > 0 && layout.homes[part].owner == part && layout.window(part).is_none() {
                    layout.homes[part] = home;
                }
            }
        }
        for value in 0..=tile.section.end {
            if let Some(home) = layout.window(value) {
                layout.homes[value] = home;
            } else {
                let stored = &mut layout.stored[layout.homes[value].owner];
                *stored = stored.around(layout.footprint.read[value]);
                let Home { owner, first_block, .. } = layout.homes[value];
                let end = first_block * layout.block_size() + graph.shapes[value].channels;
                layout.stored_channels[owner] = layout.stored_channels[owner].max(end);
            }
        }
        layout
    }

    fn block_size(&self) -> u32 {
        self.setup.variant.kernel().packing.block_size(self.setup.element)
    }

    /// If node `index` joins whole blocks: its parts, and where in its buffer they belong.
    fn places(&self, index: usize) -> Option<[(ValueId, Home); 2]> {
        let (node, home) = (&self.graph.nodes[index], self.homes[index + 1]);
        let (Op::Concat, &[first, second]) = (&node.op, &node.operands[..]) else { return None };
        let channels = self.graph.shapes[first].channels;
        let after = Home { first_block: home.first_block + channels / self.block_size(), ..home };
        let can_share = channels.is_multiple_of(self.block_size()) && index + 1 < self.graph.output();
        can_share.then_some([(first, home), (second, after)])
    }

    /// If `part` ends the buffer of node `index` and is the first channels of another value, returns that value.
    /// It can be made in the part's place, with its other channels after the concatenation's.
    fn overhanging(&self, index: usize, part: ValueId) -> Option<ValueId> {
        let (nodes, start) = (&self.graph.nodes, self.tile.section.start);
        let slice = nodes.get(part.checked_sub(1)?).filter(|_| part > start)?;
        let is_last = nodes[index].operands[0] != part && self.homes[index + 1].owner == index + 1;
        let is_whole_blocks = matches!(slice.op, Op::Slice(0, end) if end.is_multiple_of(self.block_size()));
        (is_last && is_whole_blocks).then_some(slice.operands[0])
    }

    /// If node `index` joins whole blocks, returns the parts that were made elsewhere, each with the place to
    /// copy it to.
    pub fn missing_parts(&self, index: usize) -> Option<Vec<(Tensor, Tensor)>> {
        let joined = self.tensor(index + 1);
        let missing = self.places(index)?.into_iter().filter(|&(part, home)| self.homes[part] != home);
        let copy = |(part, Home { first_block, .. })| {
            let source = self.tensor(part).over(joined.area);
            (source, Tensor { shape: source.shape, first_block, ..joined })
        };
        Some(missing.map(copy).collect())
    }

    /// If `value` is only a window on its operand.
    fn window(&self, value: ValueId) -> Option<Home> {
        let is_inner = value > self.tile.section.start && value < self.graph.output();
        let node = is_inner.then(|| &self.graph.nodes[value - 1])?;
        let home = self.homes[node.operands[0]];
        match node.op {
            Op::Slice(first, _) if first.is_multiple_of(self.block_size()) => {
                Some(Home { first_block: home.first_block + first / self.block_size(), ..home })
            }
            Op::Crop(shift, _) if self.footprint.read[value] == self.footprint.computed[value] => {
                Some(Home { shift: home.shift + i64::from(shift), ..home })
            }
            _ => None,
        }
    }

    pub fn share_buffer(&self, first: ValueId, second: ValueId) -> bool {
        self.homes[first].owner == self.homes[second].owner
    }

    pub fn is_window(&self, value: ValueId) -> bool {
        self.window(value).is_some()
    }

    pub fn tensor(&self, value: ValueId) -> Tensor {
        let Self { graph, setup, first_buffer, .. } = self;
        let Home { owner, first_block, shift } = self.homes[value];
        // No convolution touches a shuffled output, so nothing is gained by filling up its blocks.
        let is_finished =
            value == graph.output() && graph.nodes.last().is_some_and(|node| !matches!(node.op, Op::Conv(_)));
        let packing = match is_finished {
            true if self.fused_shuffle().is_some() => FusedShuffle::PACKING,
            true => Packing::Nchw,
            false => setup.variant.kernel().packing,
        };
        let (buffer, area) = (Binding::Buffer(first_buffer + owner), self.footprint.computed[value]);
        let own = Tensor::new(buffer, setup.element, packing, graph.shapes[value], area);
        Tensor { stored: self.stored[owner].shifted(-shift), first_block, ..own }
    }

    /// Returns the bytes of the buffer that `value` owns, or 0.
    pub fn buffer_bytes(&self, value: ValueId) -> u64 {
        let own = self.tensor(value);
        let all = Tensor { shape: Shape { channels: self.stored_channels[value], ..own.shape }, ..own };
        if self.stored[value].is_empty() { 0 } else { all.stored_bytes(Tensor::SLACK_ROWS) }
    }

    /// The most that the buffers in use at any one node take.
    pub fn peak_bytes(&self) -> u64 {
        let (section, mut lives) = (self.tile.section, vec![(usize::MAX, 0); self.homes.len()]);
        for (value, home) in self.homes.iter().enumerate().take(section.end + 1) {
            let (first, last) = &mut lives[home.owner];
            (*first, *last) = (value.saturating_sub(1).min(*first), self.graph.last_use(value).max(*last));
        }
        let mut changes = vec![0i128; self.homes.len() + 1];
        for (owner, &(first, last)) in
            lives.iter().enumerate().filter(|(owner, _)| !self.stored[*owner].is_empty())
        {
            changes[first] += i128::from(self.buffer_bytes(owner));
            changes[last + 1] -= i128::from(self.buffer_bytes(owner));
        }
        let totals = changes.iter().scan(0, |total, change| {
            *total += change;
            Some(*total)
        });
        totals.max().unwrap_or(0).try_into().unwrap_or(u64::MAX)
    }

    /// If the last convolution does the last node's work too.
    pub fn fused_shuffle(&self) -> Option<FusedShuffle> {
        FusedShuffle::ending(self.graph, self.setup.variant.kernel().packing)
    }

    /// Chroma and alpha, which wait beside the network.
    pub fn bypass(&self, buffer: usize) -> Tensor {
        let area = self.footprint.read[0];
        Tensor::new(Binding::Buffer(buffer), Element::F32, Packing::Nc4hw4, Shape::of_picture(4), area)
    }

    /// Gathers what a kernel needs to know of `nodes`.
    pub fn site(&self, nodes: Range<usize>) -> Site<'a> {
        let (graph, index, result) = (self.graph, nodes.start, self.tensor(nodes.end));
        let node = &graph.nodes[index];
        let needed = |position| match node.op {
            Op::Statistics(_) => self.tile.counted(graph, index),
            _ => graph.needed(index, position, result.area),
        };
        let operands = node.operands.iter().map(|&value| self.tensor(value)).collect();
        let needed = (0..node.operands.len()).map(needed).collect();
        Site {
            graph,
            op: &node.op,
            operands,
            needed,
            canvas: self.tile.canvas,
            result,
            layers: self.layers(nodes),
        }
    }

    /// Lists the convolutions among `nodes`, with the shuffles that they take over.
    fn layers(&self, nodes: Range<usize>) -> Vec<Layer<'a>> {
        let layer = |index: usize| {
            let node = &self.graph.nodes[index];
            let Op::Conv(conv) = &node.op else { return None };
            let [residual, outer] =
                [1, 2].map(|position| node.operands.get(position).map(|&value| self.tensor(value)));
            let (source, result) = (self.tensor(node.operands[0]), self.tensor(index + 1));
            let (unshuffled, shuffled, fused_shuffle, sums) = (None, None, None, self.setup.sums);
            Some(Layer { conv, source, residual, outer, result, unshuffled, shuffled, fused_shuffle, sums })
        };
        let mut layers: Vec<Layer> = nodes.clone().filter_map(layer).collect();
        if let Some(last) = layers.last_mut() {
            let [first_node, last_node] = [nodes.start, nodes.end - 1].map(|index| &self.graph.nodes[index]);
            if self.graph.is_unshuffled_source(nodes.start + 1) {
                last.unshuffled = Some(self.tensor(first_node.operands[0]));
            }
            if self.graph.is_shuffled_result(nodes.end - 1) {
                last.shuffled = Some(self.tensor(nodes.end));
                last.residual = last_node.operands.get(1).map(|&added| self.tensor(added));
            } else {
                last.result = self.tensor(nodes.end);
            }
            last.fused_shuffle = self.fused_shuffle().filter(|_| nodes.end + 1 == self.graph.output());
            if let Some(fused_shuffle) = last.fused_shuffle {
                last.residual = fused_shuffle.adds_input.then(|| self.tensor(0));
                last.result = FusedShuffle::blocks(last.result, self.tensor(self.graph.output()));
            }
        }
        layers
    }
}
